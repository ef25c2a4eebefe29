"""The default: a mixture of the other methods, weighted by held-out likelihood."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from orbweb.arrays import Array
from orbweb.core.grid import Grid
from orbweb.data.sample import Sample
from orbweb.data.source import Source
from orbweb.errors import OutOfReach, positive
from orbweb.filters import PHI, Filter, heat
from orbweb.grids.budget import Resolution, focused_grid
from orbweb.grids.sparse import SparseGrids
from orbweb.methods.base import FLOOR, Fit, Method, Recipe
from orbweb.methods.bayes import Posterior
from orbweb.methods.blend import Background, Blend
from orbweb.methods.frame import Frame
from orbweb.methods.gridded import GridKernel
from orbweb.methods.kernel import Kernel
from orbweb.methods.lepski import Lepski, LepskiRule
from orbweb.methods.needlet import Needlet, NeedletRule
from orbweb.methods.peaks import Sharpened, SparseMixture
from orbweb.methods.pilot import PilotLed
from orbweb.methods.stacking import stack
from orbweb.methods.tuning import heat_bandwidth, heat_held_out
from orbweb.progress import report

WORK = 60_000  # nodes × effort of the grid that the adaptive members share
MOST_LED = 200_000  # sites × dimension² up to which pilot-led members are tried
FEW = 1000  # sites up to which they are tried beside the members on an irregular grid
NEGLIGIBLE = 0.004  # a member with less weight than this is not fitted, unless a few events need it


@dataclass(frozen=True, eq=False)
class Member:
    name: str
    recipe: Recipe
    held_out: Array
    scale: float
    prior: float = 0.003  # events' worth of belief in it


@dataclass(frozen=True)
class Auto(Method):
    """A mixture of the other methods, weighted by held-out likelihood. It is positive everywhere.

    Members that would be slow are left out, judging by sizes alone. `Density.shares` has the weights.

    Args:
        finest: The smallest scale that it may use.

    Examples:
        >>> import orbweb as ow
        >>> night = ow.estimate(ow.Circle(24), ow.Circle(3).uniform(200), ow.Auto(finest=0.1))
        >>> bool(night.pdf([1.5]) > 10 * night.pdf([12]))
        True
    """

    finest: float | None = None

    def __post_init__(self) -> None:
        if self.finest is not None:
            positive(self.finest, "finest")

    def fit(self, source: Source) -> Fit:
        sample, notes = source.tuning
        if self.finest is not None:
            sample = sample._with(finest=max(self.finest, sample.finest))
        pilot = heat_bandwidth(sample, refine=1)
        members = _ladder(sample, pilot)
        grid = _shared_grid(sample, pilot, members)
        members += _pilot_led(sample, pilot, alone=grid is None)
        members += [] if grid is None else _adaptive(sample, grid, pilot)
        report("weighing the members")
        weights = _weights(sample, members)
        needed = (weights > min(NEGLIGIBLE, 20 / sample.effective)) | (weights == weights.max())
        members = [members[0], *compress(members[1:], needed[1:])]
        weights = np.maximum(_weights(sample, members), FLOOR)
        blend = Blend([float(w) for w in weights / weights.sum()], [member.recipe for member in members])

        shares: dict[str, float] = {}
        for weight, member in zip(blend.weights, members, strict=True):
            shares[member.name] = shares.get(member.name, 0) + weight
        shares = dict(sorted(shares.items(), key=lambda item: -item[1]))
        chosen = "mixes " + ", ".join(f"{weight:.0%} {name}" for name, weight in shares.items() if weight >= 0.005)
        skipped = ["Bayes, needlets and Lepski were left out, as their grid would be too large"] * (grid is None)
        logs = np.log([member.scale for member in members[1:]])
        typical = np.average(logs, weights=weights[1:]) if len(logs) else np.log(pilot)
        return Fit(blend, blend.final(sample), float(np.exp(typical)), [chosen, *skipped, *notes], shares=shares)


def _ratios(members: list[Member]) -> Array:
    """The members' held-out densities, each row scaled to a greatest value of 1."""
    table = np.column_stack([member.held_out for member in members])
    return table / table.max(axis=1, keepdims=True)


def _weights(sample: Sample, members: list[Member]) -> Array:
    prior = np.array([member.prior for member in members]) / sample.effective
    return stack(_ratios(members), sample.held[2], prior)


def _ladder(sample: Sample, pilot: float) -> list[Member]:
    """The reference density, and heat kernels by octaves, down until they add nothing."""
    points, _, weights = sample.held
    coarsest = max(sample.space.scales()[1], sample.finest)
    member = lambda s: Member(f"heat({float(f'{s:.3g}'):g})", Kernel(heat(s), rough=True), heat_held_out(sample, s), s)
    uniform = "uniform" if np.isfinite(sample.space.volume) else "heavy tails"
    members = [Member(uniform, Background(), sample.space.reference(points), coarsest, prior=0.1), member(pilot)]
    scale, idle, mixed, patience = coarsest, 0, None, 2 if len(points) < 50_000 else 1
    while idle < patience and scale >= sample.finest:
        if scale < pilot / 1.01:
            if mixed is None:
                mixed = np.column_stack([m.held_out for m in members]) @ _weights(sample, members)
            try:
                fine = heat_held_out(sample, scale)
            except OutOfReach:
                break
            trials = [(1 - share) * mixed + share * fine for share in (0, 0.002, 0.02, 0.1, 0.4)]
            scores = [weights @ np.log(trial) for trial in trials]
            mixed, idle = (trials[np.argmax(scores)], (idle + 1) * (max(scores) - scores[0] < 1 / sample.effective))
        if abs(scale / pilot - 1) > 0.01 and idle < patience:
            members.append(member(scale))
        scale /= 2
    return members


def _shared_grid(sample: Sample, pilot: float, ladder: list[Member]) -> Grid | None:
    """A grid that resolves the peaks if it can. None if it would be too large to be of use."""
    space = sample.space
    # Squared error is decided where the density is high, so weigh each scale by its height too.
    heights = _weights(sample, ladder) * [sample.held[2] @ member.held_out for member in ladder]
    peaks = np.exp(heights @ np.log([member.scale for member in ladder]) / heights.sum())
    wanted = max(0.5 * min(pilot, max(1.3 * peaks, pilot / 3), space.scales()[1] / 4), sample.finest)
    work = WORK * (2 if sample.effective > 1e5 else 1) * (5 / sample.training.weights.shape[1]) ** 0.5
    nodes = min(work / space.grids.cost, space.grids.fewest + 4000 + 25 * sample.effective)
    return focused_grid(space.grids, Resolution(wanted, 2.5 * pilot, sample.whole, pilot), nodes, space.dim)


def _pilot_led(sample: Sample, pilot: float, alone: bool) -> list[Member]:
    space = sample.space
    most = MOST_LED / space.dim**2 if alone else FEW * isinstance(space.grids, SparseGrids)
    if len(sample.points) > most or space.coordinates is None and space.grids.fewest > 200_000:
        return []
    recipes = [PilotLed(2 * pilot, factor * pilot) for factor in (0.5, 1.2)]
    return [Member("pilot-led heat", recipe, recipe.held_out(sample), recipe.scale, 0.1) for recipe in recipes]


def _adaptive(sample: Sample, grid: Grid, pilot: float) -> list[Member]:
    space, finest = sample.space, max(grid.scale / 2, sample.finest)
    pilot = max(pilot, grid.scale, sample.sharpest / 1.4)
    sharpest = max(0.6 * grid.scale, 0.1 * pilot, sample.finest, sample.sharpest)
    posterior = Posterior.of(sample, grid, pilot, slack=0.05)
    recipes: list[tuple[str, Recipe, float, float]] = [
        ("Bayes", posterior, pilot, 0.5),
        ("sparse mixture", SparseMixture(grid, sharpest, space.scales()[1]), pilot, 0.5),
        ("needlets", NeedletRule(Frame(grid, finest, space.diameter), Needlet(block=True)), pilot, 0.003),
        ("Lepski", LepskiRule(grid, Lepski(), finest), pilot, 0.003),
    ]
    for scale in pilot * np.array([0.6, 0.85, 1.2]):
        if scale >= finest:
            recipes.append(("Littlewood-Paley", GridKernel(grid, Filter(PHI, scale)), scale, 0.003))
    recipes += [("sharpened heat", Sharpened(grid, s), pilot, 0.003) for s in pilot * np.array([1.4, 2, 2.8])]
    return [Member(name, recipe, recipe.held_out(sample), scale, prior) for name, recipe, scale, prior in recipes]
