"""Risks and rates, by simulation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from orbweb.arrays import Array
from orbweb.density import Density
from orbweb.errors import whole
from orbweb.estimation import estimate
from orbweb.filters import Filter
from orbweb.methods.base import Method
from orbweb.methods.linear import Linear
from orbweb.theory.norms import at_nodes, densities, exponent, grid_for, norm, volume

Rule = Method | Callable[[int], Method]


@dataclass(frozen=True)
class Risk:
    """E‖f̂ − f‖ with its standard `error`, the bias ‖E f̂ − f‖, and the stochastic term E‖f̂ − E f̂‖."""

    total: float
    error: float
    bias: float
    stochastic: float


def _is_linear(method: Method) -> bool:
    return (
        isinstance(method, Linear)
        and np.isscalar(method.bandwidth)
        and (method.shape.gaussian or not method.nonnegative)
    )


def _expected(method: Any, truth: Array, grid: Any) -> Array:
    return grid.apply(Filter(method.shape, method.scale), truth[:, None], 1e-7)[:, 0]


def bias(truth: Density, method: Method, p: float = 2) -> float:
    """‖g(√L)f − f‖_p, exactly, for `Heat` or a signed linear method with a fixed bandwidth."""
    densities(truth)
    exponent(p, "p")
    if not _is_linear(method):
        raise ValueError(f"{method!r} is not linear with a fixed bandwidth. Use risk(..., split=True) for its bias")
    grid = grid_for(truth)
    values = at_nodes(truth, grid)
    return norm(_expected(method, values, grid) - values, grid.weights, p, volume(truth))


def simulate(
    truth: Density, rule: Rule, n: int, ps: Sequence[float], repeats: int, seed: int, split: bool
) -> list[Risk]:
    """The risk for each p, from the same samples."""
    densities(truth)
    for p in ps:
        exponent(p, "p")
    method = rule if isinstance(rule, Method) or not callable(rule) or isinstance(rule, type) else rule(n)
    seeds = np.random.default_rng([whole(seed, "seed"), whole(n, "n", 1)]).integers(
        2**32, size=whole(repeats, "repeats", 1)
    )
    fits = (estimate(truth.space, truth.sample(n, int(own)), method) for own in seeds)  # type: ignore[arg-type]
    first = next(fits)
    grid, total = grid_for(truth, first), volume(truth)
    true = at_nodes(truth, grid)
    sizes = lambda values: [norm(values, grid.weights, p, total) for p in ps]
    losses, kept = [], []
    for fit in chain([first], fits):
        values = at_nodes(fit, grid)
        losses.append(sizes(values - true))
        kept += [values.astype(np.float32)] * split
    error = np.std(losses, axis=0, ddof=1) / np.sqrt(repeats) if repeats > 1 else np.full(len(ps), np.nan)
    parts = np.full((2, len(ps)), np.nan)
    if split:
        assert first.method is not None
        mean = _expected(first.method, true, grid) if _is_linear(first.method) else np.mean(kept, axis=0, dtype=float)
        parts[:] = sizes(mean - true), np.mean([sizes(values - mean) for values in kept], axis=0)
    return [Risk(*map(float, row)) for row in zip(np.mean(losses, axis=0), error, *parts, strict=True)]


def risk(
    truth: Density, method: Rule, n: int, p: float = 2, repeats: int = 20, seed: int = 0, *, split: bool = False
) -> Any:
    """E‖f̂ − f‖_p for samples of size n. `method` may be a function from n to a method.

    With `split`, it returns a `Risk` with the bias and the stochastic term. The bias is exact for linear
    methods. For others it is that of the mean over the repeats, which keeps a little noise.
    """
    (found,) = simulate(truth, method, n, [p], repeats, seed, split)
    return found if split else found.total


@dataclass(frozen=True, eq=False)
class Rate:
    """The `risks` at `sizes`, with their standard `errors`. They fall like n to the power `exponent`.

    If `logarithm`, the power is of n / log n. `error` is the exponent's standard error.
    """

    sizes: Array
    risks: Array
    errors: Array
    logarithm: bool = False

    @property
    def _x(self) -> Array:
        return np.log(self.sizes / (np.log(self.sizes) if self.logarithm else 1))

    @property
    def exponent(self) -> float:
        return float(np.polyfit(self._x, np.log(self.risks), 1)[0])

    @property
    def error(self) -> float:
        """From the simulation's noise, or from the scatter about the line if that is larger."""
        x, y = self._x - self._x.mean(), np.log(self.risks)
        scatter = np.square(y - y.mean() - self.exponent * x).sum() / max(len(x) - 2, 1)
        noise = np.nan_to_num(np.square(x * self.errors / self.risks).sum() / (x @ x))
        return float(np.sqrt(max(scatter, noise) / (x @ x)))

    def plot(self, ax: Any = None, label: str = "") -> Any:
        """The risks with error bars, and the fitted line."""
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(layout="constrained")[1]
        text = f"{label} {self.exponent:.2f} ± {self.error:.2f}".strip()
        dots = ax.errorbar(self.sizes, self.risks, np.nan_to_num(self.errors), fmt="o", markersize=4, label=text)
        line = np.exp(np.log(self.risks).mean() + self.exponent * (self._x - self._x.mean()))
        ax.plot(self.sizes, line, color=dots[0].get_color(), linewidth=1)
        ax.set(xscale="log", yscale="log", xlabel="events", ylabel="risk")
        ax.legend(frameon=False, fontsize=8)
        return ax

    def __repr__(self) -> str:
        rows = [
            f"  n = {n:>9,}  risk {r:.4g} ± {e:.2g}"
            for n, r, e in zip(self.sizes, self.risks, self.errors, strict=True)
        ]
        return "\n".join(
            [f"Risk ∝ {'(n / log n)' if self.logarithm else 'n'}^({self.exponent:.3f} ± {self.error:.3f})", *rows]
        )


def rate(
    truth: Density,
    method: Rule,
    sizes: Sequence[int],
    p: float = 2,
    repeats: int = 20,
    seed: int = 0,
    *,
    logarithm: bool | None = None,
) -> Rate:
    """The risk at each size, and its fitted exponent. `logarithm` fits against n / log n, as for p = ∞."""
    if np.ndim(sizes) != 1 or len({whole(n, "each size", 2) for n in sizes}) < 2:
        raise ValueError(f"a rate needs at least two different sizes, got {sizes!r}")
    found = [simulate(truth, method, int(n), [p], repeats, seed, split=False)[0] for n in sizes]
    totals, errors = np.array([(risk.total, risk.error) for risk in found]).T
    return Rate(np.array(sizes), totals, errors, p == np.inf if logarithm is None else logarithm)
