"""A measure whose weight is an exposure times the effects of covariates."""

from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from orbweb.arrays import Array, Random, choose
from orbweb.calculus.threads import threads_for
from orbweb.core.cells import Cells
from orbweb.core.fields import Field, Mixture, Summary
from orbweb.core.grid import Grid
from orbweb.core.measure import Measure
from orbweb.core.space import Space
from orbweb.core.terms import Reference, draws
from orbweb.errors import OutOfReach, rounded_up
from orbweb.exposure.factors import AtJunctions, ByField, ByRow, Factor, Places
from orbweb.exposure.features import Features, Gap, Patches
from orbweb.exposure.fields import Ratio, Weighted, mean_in, thinned
from orbweb.filters import TOLERANCE, Filter, heat

if TYPE_CHECKING:
    from pandas import DataFrame

PROBES = 20_000  # from which a function's mean is found. It only sets a unit, so 1% is enough
PATCHES_PER_KERNEL = 2  # along a line that is four of Gauss's points, which integrate it within 1e-4
MOST_GRIDDED = 3  # dimensions; above, smoothing sums over pairs, and so takes far fewer nodes than a grid has
SCATTERED = 10_000  # those nodes, which are right within a few per cent
CENTRES = 300  # the events that they surround
HAIR = 1e-3  # of the usual error of recording: a centimetre at a junction
REACH = 8  # bandwidths beyond the data to which a weight is smoothed, so that it is whole wherever their kernels are
ROUGHER = 2  # times as far apart as usual, nodes still lie within a bandwidth of each other
WIDEST_PATCH = 3.0  # bandwidths along its longest side; a kernel would show the gaps between wider ones
NOISE = 10 * TOLERANCE  # of the mean weight; a smoothed weight below this is mostly the error of the smoothing


def _wanted(field: Field, rough: bool) -> float:
    """The scale that nodes must resolve."""
    return ROUGHER * field.scale if rough else field.scale


class Exposure(Measure):
    """Its weight is the product of some factors, over its `mean`.

    Attributes:
        level: The exposure itself, in the user's unit. None if only covariates were given.
        effects: The factors by which covariates multiply it.
        table: What to tell about those.
        focus: Some of the events, around which it is integrated most finely.
    """

    def __init__(
        self,
        space: Space,
        features: Features | None,
        level: Factor | None,
        effects: tuple[Factor, ...] = (),
        table: "DataFrame | None" = None,
        mean: float = 1.0,
        focus: Array | None = None,
    ) -> None:
        self.space = space
        self.features = features
        self.level = level
        self.effects = effects
        self.table = table
        self.mean = mean
        self.focus = focus

    def normalised(self) -> Exposure:
        """With the mean weight 1. A function that is zero nearly everywhere takes its unit from the events."""
        if self.features:
            nodes, weight = self.quadrature(Reference(self.space))
            mean = float(np.average(weight, weights=nodes.weights[:, 0]))
        else:
            mean = float(self.at(self.space.draw_reference(PROBES, np.random.default_rng(0))).mean())
        assert self.focus is not None
        return self._with(mean=self.mean * (mean or float(self.at(self.focus[:PROBES]).mean())))

    def broad_field(self) -> Field:
        """One whose `nodes` cover the space, or as much of it as the events do."""
        assert self.focus is not None
        scale = self.space.scales()[1] / 8
        return self.space.smooth(Summary(self.focus, np.full(len(self.focus), 1 / len(self.focus))), heat(scale), True)

    def places(self, points: Array, row: Array | None = None) -> Places:
        return Places(self.space, self.features, points, row)

    def weigh(self, places: Places) -> Array:
        weight = np.full(len(places.points), 1 / self.mean)
        for factor in filter(None, (self.level, *self.effects)):
            weight *= factor.at(places)
        return weight

    def at(self, points: Array) -> Array:
        return self.weigh(self._unmasked(points))

    def _unmasked(self, points: Array) -> Places:
        """A point where a masked row ends belongs to the row that goes on from there."""
        places = self.places(points)
        if not (self.features and isinstance(self.level, ByRow)) or self.level.values.all():
            return places
        masked = np.flatnonzero(self.level.at(places) == 0)
        rivals, owner = self.features.rivals(points[masked], HAIR)
        exposed = self.level.at(self.places(rivals)) > 0
        moved = points.copy()
        moved[masked[owner[exposed]]] = rivals[exposed]
        return self.places(moved) if exposed.any() else places

    def level_at(self, points: Array) -> Array:
        return self.level.at(self._unmasked(points)) if self.level else np.ones(len(points))

    @cached_property
    def _patched(self) -> dict[float, tuple[Patches, Array]]:
        return {}

    @cached_property
    def _gap(self) -> Gap | None:
        from scipy.spatial import KDTree

        coordinates = self.space.coordinates
        if coordinates is None or self.focus is None:
            return None
        tree = KDTree(coordinates.embed(self.focus))
        return lambda points: tree.query(coordinates.embed(points), workers=threads_for(len(points)))[0]

    def _patches(self, scale: float) -> tuple[Patches, Array]:
        """Patches that resolve a scale, and the weight of each. Octaves of scale share them."""
        assert self.features is not None
        spacing = float(2 ** np.floor(np.log2(scale / PATCHES_PER_KERNEL)))
        if spacing not in self._patched:
            patches = self.features.patches(spacing, self._gap)
            self._patched.clear()
            self._patched[spacing] = patches, self.weigh(self.places(patches.points, patches.row))
        return self._patched[spacing]

    def nodes(self, field: Field, rough: bool = False) -> tuple[Places, Array]:
        """Places at which to integrate a field times anything that jumps from row to row, and the size of each."""
        if not self.features and self.space.dim > MOST_GRIDDED:
            return self._scattered(field.scale)
        scale = _wanted(field, rough)
        if not self.features:
            wanted = field._with(scale=scale) if rough else field
            points, size = self.space.window.widened(REACH * field.scale).quadrature(wanted)
            return self.places(points), size
        patches = self._patches(scale)[0]
        return self.places(patches.points, patches.row), patches.size

    def _scattered(self, scale: float) -> tuple[Places, Array]:
        """Importance sampling, around the events and all over the space."""
        assert self.focus is not None
        some = self.focus[:: -(-len(self.focus) // CENTRES)]
        near = self.space.smooth(Summary(some, np.full(len(some), 1 / len(some))), heat(1.5 * scale))
        proposal = Mixture([(0.8, near), (0.2, Reference(self.space))])
        points = draws(self.space, proposal, SCATTERED)
        return self.places(points), 1 / (SCATTERED * proposal(points))

    def quadrature(self, field: Field, rough: bool = False) -> tuple[Summary, Array]:
        """`nodes` with their sizes, and the weight at each."""
        if self.features:
            patches, weight = self._patches(_wanted(field, rough))
            return Summary(patches.points, patches.size), weight
        places, size = self.nodes(field, rough)
        return Summary(places.points, size), self.weigh(places)

    def on(self, grid: Grid) -> Array:
        """Spread as events are, where a node holds a few patches, and otherwise read at the node."""
        values = self.at(grid.points)
        if self.features:
            patches, weight = self._patches(grid.scale / 2)
            held, weighted = grid.spread(patches.points, patches.size[:, None] * np.column_stack([weight**0, weight])).T
            covered = np.abs(held - 1) < 0.25
            values[covered] = np.maximum(weighted[covered], 0) / held[covered]
        return values

    def _means(self, cells: Cells, factors: Exposure) -> Array:
        if not self.features:
            return factors.at(cells.centres())
        patches = self._patches(float(np.median(cells.size)) ** (1 / self.space.dim))[0]
        values = factors.weigh(self.places(patches.points, patches.row))
        return mean_in(cells, patches.points, patches.size, values, factors.at)

    def means(self, cells: Cells) -> Array:
        if cells not in self._cell_means:
            self._cell_means[cells] = self._means(cells, self)
        return self._cell_means[cells]

    @cached_property
    def _cell_means(self) -> WeakKeyDictionary[Cells, Array]:
        return WeakKeyDictionary()

    @property
    def jumps(self) -> bool:
        """Whether the weight is given row by row."""
        return self.features is not None

    def level_means(self, cells: Cells) -> Array:
        return self._means(cells, self._with(effects=(), mean=1.0))

    @property
    def _jumps_only(self) -> bool:
        """Whether the weight is the same all over a patch of any size."""
        return all(isinstance(factor, ByRow | AtJunctions | None) for factor in (self.level, *self.effects))

    def draw(self, n: int, rng: Random) -> Array:
        if self.features:
            patches, weight = self._patches(self.space.scales()[1] if self._jumps_only else self.space.scales()[0])
            return patches.scatter(choose(weight * patches.size, n, rng), rng)
        level = self.level
        if isinstance(level, ByField):  # which may be far too narrow to find by chance
            effects = self._with(level=None)
            return thinned(lambda k: draws(level.domain, level.field, k, int(rng.integers(2**62))), effects.at, n, rng)
        return thinned(lambda count: self.space.draw_reference(count, rng), self.at, n, rng)

    @cached_property
    def _smoothed(self) -> dict[tuple[Filter, bool], Field]:
        return {}

    def relative(self, smoothed: Field, g: Filter, rough: bool) -> Field:
        if (g, rough) not in self._smoothed:
            nodes, weight = self.quadrature(smoothed, rough)
            if self.features and (width := self._patches(_wanted(smoothed, rough))[0].width) > WIDEST_PATCH * g.scale:
                raise OutOfReach(
                    f"a bandwidth of {g.scale:g} is too fine for an exposure around so many events. "
                    f"Use {rounded_up(width)} or more, or Auto"
                )
            self._smoothed.clear()
            self._smoothed[g, rough] = self.space.smooth(Summary(nodes.points, nodes.weights[:, 0] * weight), g, rough)
        # A filter that rings can take the smoothed weight through zero, beside a mask.
        return Ratio(smoothed, self._smoothed[g, rough], NOISE if g.shape.gaussian else NOISE**0.5)

    def _integral(self, relative: Field, power: int = 1, rough: bool = False) -> float:
        nodes, weight = self.quadrature(relative.events if isinstance(relative, Ratio) else relative, rough)
        return float((nodes.weights[:, 0] * weight) @ (relative.at(nodes.points) ** power).mean(axis=1))

    def mass(self, relative: Field) -> float:
        return self._integral(relative, rough=True)

    def square(self, masses: Summary, g: Filter) -> float:
        return self._integral(self.relative(self.space.smooth(masses, g, rough=True), g, rough=True), 2, rough=True)

    def weighted(self, relative: Field, factor: float) -> Weighted:
        """One part of a relative density, times this weight and a constant."""
        return Weighted(relative, self, factor)

    def absolute(self, relative: Field) -> Field:
        terms = []
        for weight, part in relative.parts():
            mass = self._part_mass(part)
            if mass > 0:
                terms.append((weight * mass, self.weighted(part, 1 / mass)))
        total = sum(weight for weight, _ in terms)
        return Mixture([(weight / total, part) for weight, part in terms])

    def _part_mass(self, part: Field) -> float:
        """The reference's is known. Other parts may be far finer than the patches, so their own cells measure them."""
        if isinstance(part, Reference):
            return 1.0
        if not self.features:
            return self._integral(part)
        return float(Weighted(part, self, 1.0).integrals(self.space.cells(part, None)).sum())
