"""Fitting all labels together. The pooled events are the exposure of each, and held-out labels tune every step."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from orbweb.arrays import Array
from orbweb.comparison.odds import Balance, Corrections, Odds, Pass, Rung, odds_factor
from orbweb.comparison.pool import Pool
from orbweb.comparison.smoothers import Smooth, Smoother, smoother_for
from orbweb.core.space import Space
from orbweb.errors import OutOfReach
from orbweb.progress import report

FOLDS = 5
ENOUGH_HELD = 20_000  # sites; once so many were held out, more folds change no choice
PROBES = 8  # sites around which a kernel is measured
PRIORS = 2.0 ** np.arange(12, -3, -1)  # events; under the weakest, one scale may change a risk several times over
TRIAL_PRIOR = 16.0  # events; a middling one, under which labels are ranked
STRONG = 4.0  # events; a prior of fewer lets single events show, so it has to earn its place
STRONG_COST = 2.0  # nats, for each e-fold by which it is weaker than that
DECISIVE = 30.0  # nats gained so far, by which that cost is halved: a risk that varies so much may vary more
WORTH = 1.0  # nats of held-out gain, from which a scale is tried again, and finer ones too
MOST_PASSES = 8  # at one scale; each undoes some of the blur of the last
CHANCE_GAIN = 2.5  # nats; shuffled labels gain more than this about one time in fifty
PLENTY = 30.0  # events of the rarest label under a kernel; with so many, the next scale is always tried
SHOWN = 8.0  # events under the narrowest kernel that the pooled density is drawn with
NEIGHBOURS = 4  # of each site, whose residuals show whether a finer scale has anything to find
AGREEMENT = 3.0  # deviations by which they must agree
CROWDED = 20  # events of one label at one site, which may differ from its neighbours all by itself
SCALINGS = 20  # rounds that give each label's density the mass 1, which is then right within about 1e-4


@dataclass(frozen=True, eq=False)
class Trial:
    """Fits that each leave out one fold, and last the fit to all. Arrays run over sites, fits and labels.

    Attributes:
        masses: What each fit sees.
        shares: What it predicts. Every correction changes them in place.
        site, fit, held: The sites that were left out, the fit that left each out, and each label's mass there.
    """

    masses: Array
    shares: Array
    site: Array
    fit: Array
    held: Array

    @classmethod
    def of(cls, pool: Pool, seed: int) -> Self:
        dealt = pool.folds(FOLDS, np.random.default_rng(seed))
        used = min(int(np.ceil(FOLDS * ENOUGH_HELD / len(pool.points))), FOLDS)
        held = np.stack([pool.masses_of(count) for count in dealt.T[:used]], axis=1)
        masses = np.stack([*(pool.masses_of(pool.count - count) for count in dealt.T[:used]), pool.masses], axis=1)
        totals = np.maximum(masses.sum(axis=0), 0.5)  # a rare label may have no event in a fit
        shares = np.tile(totals / totals.sum(axis=1, keepdims=True), (len(masses), 1, 1))
        site, fit = np.nonzero(held.any(axis=2))
        return cls(masses, shares, site, fit, held[site, fit].T.copy())

    @property
    def expected(self) -> Array:
        return (self.masses @ np.ones(self.masses.shape[2]))[:, :, None] * self.shares

    def gains(self, balance: Balance, label: int, priors: Array) -> Array:
        """By how much correcting a label with each prior would raise the likelihood of the held-out labels."""
        sides = tuple(side[self.site, self.fit] for side in balance.sides(label))
        shares = self.shares[self.site, self.fit]
        share = shares[:, label] / (shares @ np.ones(shares.shape[1]))
        together = self.held.sum(axis=0)
        factors = (odds_factor(sides, prior) for prior in priors)
        return np.array([self.held[label] @ np.log(f) - together @ np.log(1 + share * (f - 1)) for f in factors])


@dataclass(frozen=True)
class Kernel:
    """A heat kernel, as the pool's events fill it.

    Attributes:
        smooth: Applies it.
        height: The variance of a smoothed mass over its mean.
        dispersion: That, over what it would be for independent events of weight 1.
        share: Of all the events, under a typical kernel.
    """

    scale: float
    smooth: Smooth
    height: float
    dispersion: float
    share: float

    @classmethod
    def of(cls, smoother: Smoother, pool: Pool, scale: float) -> Self:
        smooth = smoother.heat(scale)
        mass = pool.masses.sum(axis=1)
        probes = np.searchsorted(np.cumsum(mass), (np.arange(PROBES) + 0.5) / PROBES * mass.sum())
        values = smooth(pool.points[probes], np.eye(PROBES)).at(pool.points)
        mean = float((mass @ values).sum())
        variance = float((pool.count @ np.square(pool.table.T @ values)).sum())
        plain = float((mass @ np.square(values)).sum())
        return cls(scale, smooth, variance / mean, variance / plain, min(mean**2 / (PROBES * plain * mass.sum()), 1))


def fitted(space: Space, pool: Pool, seed: int) -> Odds:
    """Go down the scales by octaves, for as long as there may be something to find."""
    together = pool.masses.sum(axis=1, keepdims=True) / pool.totals.sum()
    pool = pool.balanced()
    trial = Trial.of(pool, seed)
    rungs: list[Rung] = []
    gains = np.zeros(pool.labels)
    smoother = smoother_for(space, pool)
    finest = max(pool.finest, smoother.finest)
    scale = max(space.scales()[1], finest)
    while scale >= finest:
        report(f"comparing at the scale {scale:.3g}")
        try:
            kernel = Kernel.of(smoother, pool, scale)
            rung, gain = _rung(pool, trial, kernel, smoother.tolerance, gains)
        except OutOfReach:
            if not rungs:
                raise
            break
        rungs.append(rung)
        gains += gain
        under = kernel.share * pool.totals / kernel.dispersion
        if len(rungs) == 1 or under.sum() >= SHOWN:
            shown = kernel
        if gain.max() < WORTH and under.min() < PLENTY and not _finer_structure(space, pool, trial, under.sum()):
            break
        scale /= 2
    structure = special.expit(gains - CHANCE_GAIN)
    corrections = smoother.settled(Corrections(smoother, pool.points, pool.masses, rungs))
    log = structure * corrections.at(pool.points)[:, : pool.labels]
    return Odds(corrections, structure, _offsets(pool, log), shown.smooth(pool.points, together))


def _rung(pool: Pool, trial: Trial, kernel: Kernel, tolerance: float, earlier: Array) -> tuple[Rung, Array]:
    """Make the corrections at one scale. Returns them, and each label's held-out gain, to add to the `earlier`."""

    def under_kernel(masses: Array) -> Array:
        field = kernel.smooth(pool.points, masses.reshape(len(masses), -1) / kernel.height)
        return np.ascontiguousarray(np.moveaxis(field.at(pool.points).reshape(masses.shape), 2, 0))

    def gains(balance: Balance, label: int, *priors: float) -> Array:
        return trial.gains(balance, label, np.array(priors)) / kernel.dispersion

    observed = under_kernel(trial.masses)
    least = 10 * tolerance * observed.max()  # far from the events, the smoothing's own error must not show
    options = PRIORS * max(observed.max() / PRIORS[0], 1) ** np.linspace(1, 0, len(PRIORS))
    mass = pool.masses.sum(axis=1)
    passes: list[Pass] = []
    total = np.zeros(pool.labels)
    labels: Array = np.arange(pool.labels if pool.labels > 2 else 1)  # of two, one against the other says it all
    while len(labels) and len(passes) < MOST_PASSES:
        masses = trial.expected
        balance = Balance(observed, under_kernel(masses))
        if len(labels) > 1:  # a label that differs goes first, or it would show as a difference in all the others
            labels = labels[np.argsort([-gains(balance, label, TRIAL_PRIOR)[0] for label in labels], kind="stable")]
        priors = np.empty(len(labels))
        gain = np.zeros(pool.labels)
        for turn, label in enumerate(labels):
            _, expected, _, rest = balance.sides(label)
            typical = max(float(np.average(np.minimum(expected[:, -1], rest[:, -1]), weights=mass)), 0.5)
            cost = STRONG_COST / (1 + max(earlier[label] + total[label], 0) / DECISIVE)
            scores = gains(balance, label, *options) - cost * np.log1p(STRONG / options)
            priors[turn] = max(_prior(options, scores, typical, kernel.share), least)
            gain[label] = gains(balance, label, priors[turn])[0]
            trial.shares[:, :, label] *= np.exp(balance.correct(label, priors[turn]))
        trial.shares[:] /= (trial.shares @ np.ones(pool.labels))[:, :, None]
        passes.append(Pass(masses[:, -1].copy(), labels, priors))
        total += gain
        labels = labels[gain[labels] >= WORTH]
    return Rung(kernel.scale, kernel.height, passes), total


def _prior(options: Array, scores: Array, typical: float, share: float) -> float:
    """The prior whose pull on a typical kernel is the mean of the options', each weighed by its score in nats.

    A narrow kernel has more places to fit noise in, so it pays for half the log of their number.
    """
    pulls = typical / (typical + options)
    chances = special.softmax(np.append(scores + pulls * np.log(share) / 2, 0))  # the last option is no correction
    return float(typical / max(chances[:-1] @ pulls, 1e-9) - typical)


def _finer_structure(space: Space, pool: Pool, trial: Trial, under: float) -> bool:
    """Whether the nearest sites share their residuals, for which a kernel with `under` events is too wide."""
    from scipy.spatial import KDTree

    if under < NEIGHBOURS or len(pool.points) <= NEIGHBOURS:
        return False
    if space.coordinates is None or pool.count.max() > CROWDED:
        return True
    residuals = pool.masses - trial.expected[:, -1]
    xy = space.coordinates.embed(pool.points)
    near = KDTree(xy, balanced_tree=False).query(xy, NEIGHBOURS + 1)[1][:, 1:]
    products = np.einsum("ik,ijk->ij", residuals, residuals[near])
    return bool(products.sum() > AGREEMENT * np.sqrt(2 * np.square(products).sum()))


def _offsets(pool: Pool, log: Array) -> Array:
    """Constants to add to each label's log density at the sites, so that it predicts that label's total."""
    offsets = np.zeros(pool.labels)
    mass = pool.masses.sum(axis=1)
    for _ in range(SCALINGS):
        offsets += np.log(pool.totals / (mass @ special.softmax(log + offsets + np.log(pool.totals), axis=1)))
    return offsets
