"""Laplace's approximation for a log density with a heat-kernel Gaussian prior, without matrices.

The prior covariance is K = strength · heat(σ). Its inverse is never applied: α = K⁻¹W is carried along,
since the preconditioner M = (K⁻¹ + D̄)⁻¹ is a filter, and K⁻¹M = I − D̄M.
Here arrays have one row for each data set and one column for each node.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.core.grid import Grid
from orbweb.filters import GAUSSIAN, Filter, Wiener, heat

TOLERANCE = 1e-4
MOST_STEPS = 400


class Model:
    """One time T = σ²/2 of the prior, for `n` events on a grid. The density is exp(W + `offset`), normalised."""

    def __init__(self, grid: Grid, sigma: float, n: float, offset: Array) -> None:
        self.grid = grid
        self.sigma = sigma
        self.n = n
        self.offset = offset
        self.w = grid.weights
        frequency, count = grid.spectrum
        self.count = count - (np.arange(len(count)) == np.argmin(frequency))  # a constant changes no density
        self.gain = heat(sigma)(frequency)
        self.unit = self.w.sum() / max(self.count @ self.gain, 1e-3)  # the strength at which W has variance 1
        self._operators: dict[float, Callable[[Array], Array]] = {}

    def dot(self, a: Array, b: Array) -> Array:
        return (a * b) @ self.w

    def density(self, log: Array) -> tuple[Array, Array]:
        """The density for W, and the logarithm of the mass that it was divided by."""
        log = log + self.offset
        top = log.max(axis=1)
        f = np.exp(np.maximum(log - top[:, None], -200))
        mass = f @ self.w
        f /= mass[:, None]
        return f, top + np.log(mass)

    def preconditioner(self, strength: float, f: Array) -> tuple[Callable[[Array], Array], float]:
        """M and D̄, for a precision that is typical of where the events are."""
        typical = self.n * np.exp(self.dot(f, np.log(f)).mean()) * strength / 4
        ratio = 8.0 ** min(round(np.log(typical) / np.log(8)), 4) if typical > 10 else 0.0
        if ratio not in self._operators:
            g = Filter(Wiener(ratio) if ratio else GAUSSIAN, self.sigma)
            self._operators = {ratio: self.grid.operator(g, 100, TOLERANCE / (1 + 9 * (ratio > 100)))}
        apply, gain = self._operators[ratio], strength / (1 + ratio)
        return lambda r: np.multiply(apply(r.T).T, gain, order="C"), ratio / strength

    def mode(
        self, masses: Array, strength: float, log: Array, dual: Array, slack: float, steps: int = MOST_STEPS
    ) -> tuple[Array, Array, Array]:
        """Climb the posterior by nonlinear conjugate gradients. Returns W, α and the log posterior.

        The start may come from another prior. Climbing stops when five steps gain less than `slack`.
        """
        precondition, shift = self.preconditioner(strength, self.density(log)[0])
        pulled = dual + shift * log
        log = precondition(pulled - (pulled @ self.w / self.w.sum())[:, None])
        dual = pulled - (pulled @ self.w / self.w.sum())[:, None] - shift * log
        f, total = self.density(log)
        height = self.n * (self.dot(masses, log) - total) - self.dot(log, dual) / 2
        plain = -self.n * np.log(self.w @ np.exp(self.offset))
        if (poor := height < plain).any():  # worse than W = 0
            log[poor], dual[poor], height[poor] = 0, 0, plain
            f, total = self.density(log)
        gains = [np.inf] * 5
        direction = direction_dual = last = np.zeros_like(log)
        size = np.ones(len(log))
        while len(gains) < steps + 5 and sum(gains[-5:]) > slack:
            gradient = self.n * (masses - f) - dual
            scaled = precondition(gradient)
            size, before = self.dot(gradient, scaled), size
            carry = (np.maximum(size - self.dot(gradient, last), 0) / (np.abs(before) + 1e-300))[:, None]
            direction, last = scaled + carry * direction, scaled
            direction_dual = gradient - shift * scaled + carry * direction_dual
            tilted = f * direction
            mean, stiffness = tilted @ self.w, self.dot(direction, direction_dual)
            bend = self.n * np.maximum(self.dot(tilted, direction) - mean**2, 0) + np.abs(stiffness) + 1e-300
            # Once only the filter's own error is left, it can look like a negative prior variance. Stop there.
            slope = self.dot(gradient, direction) * ((stiffness > 0) & (size > 0))
            step, drift = slope / bend, slope + self.n * mean
            for _ in range(12):
                trial = log + step[:, None] * direction
                f, trial_total = self.density(trial)
                gain = step * drift - self.n * (trial_total - total) - step**2 * stiffness / 2
                if not (overshot := gain < 0.1 * step * slope - 1e-12 * self.n).any():
                    break
                step[overshot] /= 3
            log, total, height = trial, trial_total, height + gain
            dual += step[:, None] * direction_dual
            gains.append(gain.max())
        return log, dual, height

    @cached_property
    def _blur(self) -> Callable[[Array], Array]:
        return self.grid.operator(heat(self.sigma / 4), 10, 1e-3)

    def complexity(self, f: Array) -> Callable[[float], tuple[float, float]]:
        """log det(I + KH) and the effective number of parameters, as a function of the strength.

        Each place counts as if the whole space had its density (Weyl's law). That is exact for a
        uniform density on a homogeneous space.
        """
        precision = np.log(self.n * np.maximum(self._blur(f.T)[:, 0], 1e-6 / self.w.sum()))
        band = (4 * (precision - precision.min())).astype(int)
        volume = np.bincount(band, self.w)
        level = np.exp(np.bincount(band, self.w * precision)[volume > 0] / volume[volume > 0])
        share, signal = volume[volume > 0] / self.w.sum(), np.outer(level, self.gain)
        return lambda strength: (
            float(share @ np.log1p(strength * signal) @ self.count),
            float(share @ (1 - 1 / (1 + strength * signal)) @ self.count),
        )

    def deviations(self, f: Array, strength: float, count: int, rng: Random) -> Array:
        """Draws of log f less its mode: a draw from the prior, corrected by a linear solve."""
        white = lambda: rng.standard_normal((count, len(self.w))) / np.sqrt(self.w * self.grid.copies)
        curvature = lambda x: self.n * f * (x - self.dot(f, x)[:, None])
        draws = np.sqrt(strength) * np.ascontiguousarray(self.grid.apply(heat(self.sigma / 2**0.5), white().T).T)
        noise = np.sqrt(self.n * f) * white()
        residual = noise - f * (noise @ self.w)[:, None] - curvature(draws)
        precondition, shift = self.preconditioner(strength, f)
        direction = direction_dual = np.zeros_like(draws)
        size, aim = np.ones(count), 3e-3 * self.complexity(f)(strength)[1] / self.grid.copies
        for _ in range(MOST_STEPS):
            scaled = precondition(residual)
            size, before = self.dot(residual, scaled), size
            if size.mean() < aim:
                break
            carry = (size / before)[:, None]
            direction = scaled + carry * direction
            direction_dual = residual - shift * scaled + carry * direction_dual
            image = direction_dual + curvature(direction)
            step = (size / self.dot(direction, image))[:, None]
            draws += step * direction
            residual -= step * image
        return draws - self.dot(f, draws)[:, None]
