"""Bayes with the heat-kernel prior of Castillo, Kerkyacharian and Picard."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from orbweb.arrays import Array, blocks, choose
from orbweb.core.fields import Gridded
from orbweb.core.grid import Grid
from orbweb.data.sample import Sample
from orbweb.data.source import Source
from orbweb.errors import OutOfReach
from orbweb.filters import heat
from orbweb.frozen import Frozen
from orbweb.grids.budget import LOOSE, Budget
from orbweb.methods.base import Fit, Method
from orbweb.methods.gridded import GridRecipe, working_grid
from orbweb.methods.laplace import Model
from orbweb.methods.misfit import misfit
from orbweb.methods.tuning import pilot_bandwidth
from orbweb.progress import report

STEP = 2**0.5  # between the prior's scales
AMPLITUDE, AMPLITUDE_SPREAD = (1.5, 1.5)  # the median of W's standard deviation, and the spread of its logarithm
MOST_AMPLITUDE = 50.0
HOPE = 10.0  # times what one update of the amplitude promises, which is more than all the later ones gain
PAPER_EXPONENT = 2.0
UNEXPOSED = 1e-9  # of the mean exposure, which keeps its logarithm finite under a mask
BASE_WIDTH = 4.0  # the narrowest kernel of a base, in pilot bandwidths
BASE_DECAY = 0.25  # the weight of each next octave
ROUGHER = 1.6  # the error over the posterior's deviation: real densities are rougher than the prior's analytic ones
DRAWS = 200  # behind an interval on a small grid, so that its width is right within 5%
WIDEST_MARGIN = 300.0  # in the logarithm, which keeps a bound finite
MOST_DRAWN = 2e8  # values at the nodes in one call of `draws`, which take 1.6 GB


@dataclass(frozen=True)
class Bayes(Method):
    """A Gaussian process on the log density, whose covariance is the heat kernel at a random time T.

    The estimate is the posterior mean, and `Density.posterior` has the posterior of T and draws.
    `Density.interval` is the credible interval, widened for detail that one scale cannot hold.
    `Density.bandwidth` is the prior's typical σ = √(2T).

    Args:
        prior: "scale-free" is even in log T, with a log-normal amplitude. "paper" has amplitude 1 and
            the density t^−2 exp(−t^(−d/2) log^q(1/t)), in units of the diameter and the volume.

    Examples:
        >>> import orbweb as ow
        >>> night = ow.estimate(ow.Circle(24), ow.Circle(3).uniform(200), ow.Bayes())
        >>> low, high = night.interval([1.5])
    """

    prior: Literal["scale-free", "paper"] = "scale-free"

    def __post_init__(self) -> None:
        if self.prior not in ("scale-free", "paper"):
            raise ValueError(f'prior must be "scale-free" or "paper", got {self.prior!r}')

    def fit(self, source: Source) -> Fit:
        sample, notes = source.tuning
        grid = working_grid(sample, None, Budget.ITERATED, 0.7)
        posterior = Posterior.of(sample, grid, pilot_bandwidth(sample), self.prior == "paper")
        sigmas = np.array([mode.sigma for mode in posterior.modes])
        note = f"the prior's scale, sqrt(2T), is most likely {sigmas[posterior.probability.argmax()]:.3g}"
        fit = posterior.result(sample, posterior.scale, [note, *notes])
        return replace(fit, times=(posterior.time, posterior.probability))


@dataclass(frozen=True, eq=False)
class Mode(Frozen):
    """The posterior's peak at one time T, with the log evidence for that T."""

    sigma: float
    strength: float
    amplitude: float
    log: Array
    dual: Array
    evidence: float


def _scale_free(model: Model, masses: Array, start: Mode | None, slack: float, best: float) -> Mode:
    """Alternate between the peak and MacKay's update of the amplitude, while the evidence could near the `best`."""
    log, dual = (start.log, start.dual) if start else (np.zeros_like(masses),) * 2
    amplitude, centre, precision = (start.amplitude if start else AMPLITUDE, np.log(AMPLITUDE), AMPLITUDE_SPREAD**-2)
    for attempt in range(8):
        strength = model.unit * amplitude**2
        log, dual, height = model.mode(masses, strength, log, dual, slack, 40 if attempt < 2 else 120)
        determinant, parameters = model.complexity(model.density(log)[0])(strength)
        offset, size = np.log(amplitude) - centre, max(float(model.dot(log, dual)[0]), 0)
        slope, bend = size - parameters - offset * precision, size + parameters + precision
        evidence = height[0] - (determinant + offset**2 * precision + np.log(bend) - slope**2 / bend) / 2
        if slope**2 / bend < 50 * slack**2 or evidence + HOPE * (slope**2 / bend + 2) < best:
            break
        if attempt < 7:
            amplitude = min(amplitude * float(np.exp(np.clip(1.3 * slope / bend, -1, 1))), MOST_AMPLITUDE)
    return Mode(model.sigma, strength, amplitude, log, dual, float(evidence))


def _paper(model: Model, masses: Array, sample: Sample, slack: float) -> Mode:
    strength, dim = float(model.w.sum()), sample.space.dim
    log, dual, height = model.mode(masses, strength, np.zeros_like(masses), np.zeros_like(masses), slack)
    t = min(model.sigma**2 / 2 / sample.space.diameter**2, 1)
    prior = (1 - PAPER_EXPONENT) * np.log(t) - t ** (-dim / 2) * np.log(1 / t) ** (1 + dim / 2)
    evidence = height[0] - model.complexity(model.density(log)[0])(strength)[0] / 2 + prior
    return Mode(model.sigma, strength, float(np.sqrt(strength / model.unit)), log, dual, float(evidence))


class Base(NamedTuple):
    """The exposure at each node, and the logarithm of the density that W multiplies."""

    exposure: Array
    offset: Array


def _base(sample: Sample, grid: Grid, pilot: float) -> Base:
    """Events that fill a speck of the space would need a W so large that it swamped their detail.

    So on a grid that follows them, W multiplies a very smooth estimate, whose tails fall as a power of the distance.
    """
    exposure = np.maximum(sample.measure.on(grid), UNEXPOSED)
    if grid.even:
        return Base(exposure, np.log(exposure))
    both = np.column_stack([sample.whole.on(grid), exposure])
    rate = np.full(len(exposure), 1 / (sample.effective * grid.weights.sum()))
    scale = BASE_WIDTH * pilot
    share = 1.0
    while scale < grid.sizes.max():
        events, exposed = grid.pyramid.operator(heat(scale), 2, LOOSE)(both).T
        rate += share * np.maximum(events, 0) / np.maximum(exposed, LOOSE)
        scale *= 2
        share *= BASE_DECAY
    return Base(exposure, np.log(exposure * rate))


def _coarsest(grid: Grid, diameter: float) -> float:
    """The scale past which only the lowest eigenfunctions are left, so that the prior stops changing."""
    (frequency, count), sigma = grid.spectrum, diameter
    while sigma > grid.scale and count @ (heat(sigma)(frequency) * (frequency > 0)) < 0.1:
        sigma /= 1.05
    return sigma


class Posterior(GridRecipe):
    """The peaks at the likely times. `time` and `probability` are the posterior of T."""

    def __init__(self, sample: Sample, grid: Grid, modes: list[Mode], base: Base) -> None:
        best = max(mode.evidence for mode in modes)
        self.modes = sorted((mode for mode in modes if mode.evidence > best - 6), key=lambda mode: mode.sigma)
        self.grid = grid
        self.base = base
        self.sample = sample
        self.n = sample.effective
        self.seed = sample.seed

    @classmethod
    def of(cls, sample: Sample, grid: Grid, pilot: float, paper: bool = False, slack: float = 0.02) -> Posterior:
        """Walk both ways along a ladder of times, from a guess, until the evidence has clearly fallen."""
        masses = sample.whole.on(grid).T / grid.integral(sample.whole.on(grid))
        base = _base(sample, grid, pilot)
        finest = max(1.2 * grid.scale, 1.5 * sample.sharpest)
        coarsest = 2**0.5 * sample.space.diameter if paper else _coarsest(grid, sample.space.diameter)
        rungs = int(np.log(max(coarsest / finest, 1)) / np.log(STEP))
        sigmas = max(coarsest, finest) / STEP ** np.arange(rungs + 1)
        first = int(np.abs(np.log(sigmas / (3 * pilot))).argmin())
        modes: dict[int, Mode] = {}
        for rung, way in ((first, -1), (first + 1, 1)):
            falls = 0.0
            while 0 <= rung <= rungs and falls < 3:
                report(f"fitting the Bayes prior at the scale {sigmas[rung]:.3g}")
                model = Model(grid, float(sigmas[rung]), sample.effective, base.offset)
                near = modes.get(rung - way)
                best = max((mode.evidence for mode in modes.values()), default=-np.inf)
                found = _paper(model, masses, sample, slack) if paper else _scale_free(model, masses, near, slack, best)
                modes[rung] = found
                drop = best - found.evidence
                falls, rung = 3 if drop > 5 else falls + 0.4 * (drop > 1), rung + way
        return cls(sample, grid, list(modes.values()), base)

    @property
    def scale(self) -> float:
        """The prior's typical σ."""
        return float(np.exp(self.probability @ np.log([mode.sigma for mode in self.modes])))

    @property
    def time(self) -> Array:
        return np.array([mode.sigma**2 / 2 for mode in self.modes])

    @property
    def probability(self) -> Array:
        evidence = np.array([mode.evidence for mode in self.modes])
        weights = np.exp(evidence - evidence.max())
        return weights / weights.sum()

    @cached_property
    def _densities(self) -> Array:
        return np.vstack(
            [Model(self.grid, mode.sigma, self.n, self.base.offset).density(mode.log)[0] for mode in self.modes]
        )

    def values(self, sample: Sample, masses: Array, share: float) -> Array:
        """The mean density obeys the same equation as the peak, to first order, so the peak stands for it."""
        if masses.shape[1] == 1:
            return (self.probability @ self._densities / self.base.exposure)[:, None]
        mode = self.modes[self.probability.argmax()]  # replicates make do with the likeliest time
        model, rows = Model(self.grid, mode.sigma, self.n * share, self.base.offset), (masses.shape[1], 1)
        start = np.tile(mode.log, rows), np.tile(mode.dual, rows)
        return (
            model.density(model.mode(np.ascontiguousarray(masses.T), mode.strength, *start, 0.02)[0])[0].T
            / self.base.exposure[:, None]
        )

    def log_draws(self, count: int, seed: int) -> Array:
        """Draws of the log density at the nodes, one in each column."""
        rng = np.random.default_rng(seed)
        picks, draws = choose(self.probability, count, rng), np.empty((len(self.grid.weights), count))
        for index in np.unique(picks):
            mode, f, columns = self.modes[index], self._densities[index, None], np.flatnonzero(picks == index)
            model, spare = Model(self.grid, mode.sigma, self.n, self.base.offset), max(len(columns), 16)
            parts = blocks(spare, max(2e6 / f.size, 4))
            change = np.vstack([model.deviations(f, mode.strength, rows.stop - rows.start, rng) for rows in parts])
            # Lowering the logarithm by half its variance keeps the draws' mean at the estimate.
            log = mode.log + change[: len(columns)] - np.square(change).mean(axis=0) / 2
            draws[:, columns] = np.log(model.density(log)[0]).T
        return draws

    def draws(self, points: Array, estimate: Array, count: int, seed: int) -> Array:
        most = int(MOST_DRAWN / len(self.grid.weights))
        if count > most:
            raise OutOfReach(f"{count:,} draws are too many for one call. Ask for {most:,} or fewer")
        return np.exp(self.grid.gather(self._relative_draws(count, seed), points)).T * estimate

    def _relative_draws(self, count: int, seed: int) -> Array:
        return self.log_draws(count, seed) - np.log(self.probability @ self._densities)[:, None]

    @cached_property
    def _spread(self) -> Gridded:
        """The mean and the standard deviation of the log density, less the logarithm of the estimate."""
        draws = self._relative_draws(
            DRAWS if len(self.grid.weights) < Budget.EIGENPAIRS else self.replicates, self.seed
        )
        return Gridded(self.grid, np.column_stack([draws.mean(axis=1), draws.std(axis=1, ddof=1)]), signed=True)

    @cached_property
    def _misfit(self) -> Gridded:
        rate = Gridded(self.grid, (self.probability @ self._densities / self.base.exposure)[:, None])
        return misfit(self.sample, rate, self.scale, self.grid)

    def interval(self, sample: Sample, points: Array, estimate: Array, level: float) -> tuple[Array, Array]:
        """The posterior's margin and that of any misfit add as independent errors do, on the scale of the root."""
        from scipy.special import ndtri

        z = ndtri(0.5 + level / 2)
        mean, deviation = self._spread.at(points).T
        margin = z * ROUGHER * np.abs(deviation)
        below, above = z * self._misfit.at(points).T
        root = np.sqrt(np.maximum(estimate, 0))
        below = np.hypot(below, root * np.expm1(np.minimum(mean - margin, 0) / 2))
        above = np.hypot(above, root * np.expm1(np.clip(mean + margin, 0, WIDEST_MARGIN) / 2))
        low = np.maximum(root - below, 0) ** 2 * self.grid.covers(points)
        return np.minimum(low, estimate), np.maximum((root + above) ** 2, estimate)
