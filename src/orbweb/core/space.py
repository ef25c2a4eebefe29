"""The interface between spaces and methods."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from orbweb.arrays import Array, Random, half_octaves
from orbweb.errors import OutOfReach, rounded_up, whole
from orbweb.filters import Filter
from orbweb.saved import Saved, alike

if TYPE_CHECKING:
    from orbweb.core.fields import Field, Summary
    from orbweb.core.grid import Grid

MOST_CELLS = 10_000_000
MOST_DISTANCES = 1e9


class Cells(ABC):
    """A partition of a space: the rows of `Density.to_frame`."""

    size: Array

    @abstractmethod
    def mass(self, field: "Field") -> Array:
        """The integral over each cell of one part of a density."""

    @abstractmethod
    def centres(self) -> Array:
        """A point in each cell."""

    @abstractmethod
    def frame(self) -> Any:
        """A DataFrame that says where each cell is."""


def limit_cells(count: float, resolution: float, dim: float) -> None:
    if count > MOST_CELLS:
        raise OutOfReach(
            f"a resolution of {resolution:g} makes {count:.2g} cells, and the limit is {MOST_CELLS:,}. "
            f"Use a resolution of {rounded_up(1.1 * resolution * (count / MOST_CELLS) ** (1 / dim))} or more"
        )


class Space(Saved, ABC):
    """A space with a distance, a measure and a Laplacian.

    Users call `distance` and `uniform`. The other methods serve estimators, and take points in the
    internal form that `check` returns: an array with one row for each point.
    """

    dim: float
    volume: float
    unit = "unit"  # of length
    effort = 1.0  # the cost of a filter at each node of a grid, beside that of an FFT
    mergeable = False  # whether the nodes of its grids can be merged where events are rare
    stepwise = False  # whether distance is counted in steps between neighbouring nodes
    repeats_are_counts = False  # whether events at one point are independent, as on a graph

    @property
    def measure(self) -> str:
        """What a density is per."""
        return self.unit

    def distance(self, a: Any, b: Any) -> Array:
        """The distance from each point of `a` to each point of `b`, with shape `(len(a), len(b))`."""
        a, b = self.check(a), self.check(b)
        if len(a) * len(b) > MOST_DISTANCES:
            raise OutOfReach(f"{len(a):,} × {len(b):,} distances are too many. Ask for 10⁹ or fewer at a time")
        if not len(a) or not len(b):
            return np.zeros((len(a), len(b)))
        return self.between(a, b) if len(a) <= len(b) else self.between(b, a).T

    def uniform(self, n: int, seed: int = 0) -> Any:
        """`n` independent points from the uniform density."""
        if not np.isfinite(self.volume):
            raise ValueError(f"{self!r} has infinite volume, so it has no uniform density")
        return self.export(self.draw_reference(whole(n, "n"), np.random.default_rng(seed)))

    @abstractmethod
    def check(self, points: Any) -> Array:
        """Validate a user's points and put them in the internal form."""

    @abstractmethod
    def export(self, points: Array) -> Any:
        """The inverse of `check`."""

    @abstractmethod
    def between(self, a: Array, b: Array) -> Array:
        """`distance`, in the internal form."""

    @property
    @abstractmethod
    def diameter(self) -> float:
        """About the largest distance within a connected piece, or within the data's window."""

    def scales(self) -> tuple[float, float]:
        """The finest and coarsest bandwidths worth trying."""
        return 1e-6 * self.diameter, self.diameter / 2

    def adapted(self, summary: "Summary", stretch: Array | bool, reach: float = 0) -> Self:
        """The space to work on for these data: if it is unbounded, with a window around them and their kernels' reach.

        `stretch` asks a flat space to scale its axes: to the data if True, or in the given proportions.
        """
        if not isinstance(stretch, bool):
            raise ValueError(f"{self!r} has no axes to scale, so the bandwidth must be one number")
        return self

    def around(self, f: Callable[[Array], Array], window: Any) -> Self:
        """Like `adapted`, for a known function whose mass may be said to lie in a window."""
        if window is not None:
            raise ValueError(f"{self!r} is bounded, so it takes no window")
        return self

    def widened(self, reach: float) -> Self:
        """With room in the window, if there is one, for kernels of that reach."""
        return self

    def support(self, field: "Field") -> tuple[Array, Array] | None:
        """The corners of the window, if `quadrature` sees nothing of the field beyond it."""
        return None

    def lengths(self, scale: float) -> float | Array:
        """A bandwidth as users see it: one length for each axis where they are scaled."""
        return float(scale)

    @abstractmethod
    def smooth(self, summary: "Summary", g: Filter, rough: bool = False) -> "Field":
        """g(√L) applied to each column of point masses. `rough` accepts a coarser mesh, if there is one."""

    @abstractmethod
    def summarise(self, summary: "Summary", finest: float) -> "Summary":
        """Fewer point masses that give the same result under every filter of scale `finest` or more."""

    @abstractmethod
    def bin(self, points: Array, size: float) -> Array:
        """Move each point to the centre of its cell, for cells about `size` wide."""

    @abstractmethod
    def node_count(self, scale: float) -> float:
        """About how many nodes `nodes(scale)` would have."""

    @abstractmethod
    def _nodes(self, scale: float) -> "Grid": ...

    def nodes(self, scale: float) -> "Grid":
        """The space discretised finely enough for a heat kernel of that scale."""
        if self.node_count(scale) > self.most_nodes:
            finest = self.affordable(scale, self.most_nodes)
            fix = f"a scale of {rounded_up(finest)} or more" if finest < np.inf else "fewer dimensions"
            raise OutOfReach(
                f"this needs a grid of {self.node_count(scale):.2g} nodes on {self!r}, and the limit is "
                f"{self.most_nodes:,}. Use Heat, Auto or {fix}"
            )
        return self._nodes(scale)

    @property
    def fewest_nodes(self) -> float:
        """Those of the coarsest grid, which has to follow every vertex that was given. 0 if there is no grid."""
        return count if (count := self.node_count(np.inf)) < np.inf else 0

    @property
    def most_nodes(self) -> int:
        return 4_000_000

    def affordable(self, scale: float, nodes: float) -> float:
        """The finest scale, from `scale` up, whose grid has at most that many nodes. Infinite if none has."""
        while self.node_count(scale) > min(nodes, self.most_nodes):
            scale *= 2**0.125
            if scale > 4 * self.scales()[1]:
                return np.inf
        return scale

    def quadrature(self, field: "Field") -> tuple[Array, Array]:
        """Points and weights that integrate functions of a field, kinks included."""
        scale = self.affordable(field.scale / 8, 300_000)
        scale = min(scale, self.affordable(field.scale / 2, 1_500_000), 2 * field.scale)
        grid = self.nodes(scale)
        return grid.points, grid.weights

    @abstractmethod
    def cells(self, field: "Field", resolution: float | None) -> Cells:
        """Cells of about that width, or of one that suits the field."""

    @abstractmethod
    def draw(self, field: "Field", n: int, rng: Random) -> Array:
        """Points drawn from the positive part of one part of a density."""

    def reference(self, points: Array) -> Array:
        """The uniform density, or a heavy-tailed one around the data if the space is unbounded."""
        return np.full(len(points), 1 / self.volume)

    @abstractmethod
    def draw_reference(self, n: int, rng: Random) -> Array: ...

    def key(self, points: Array) -> Array:
        """Rows that are equal for equal points, and whose order does not depend on how the space was given."""
        return points

    def readings(self, points: Array) -> Array | None:
        """The coordinates in which a user may have rounded the points. None where rounding makes no lattice."""
        return None

    def from_readings(self, readings: Array) -> Array:
        """The inverse of `readings`."""
        return readings

    def cell_length(self, steps: Array) -> float:
        """The width of a cell of the lattice with these steps in the readings."""
        return float(steps.max())

    def enclosed(self, *others: "Space") -> Self:
        """The space itself if it is bounded. Otherwise, the box around its window and those of `others`."""
        return self

    def same_as(self, other: "Space") -> bool:
        return other is self or type(other) is type(self) and alike(self.__getstate__(), other.__getstate__())

    def tiles(self, radius: float) -> float:
        """The size of a regular net of that radius, or infinity if the space knows none."""
        return np.inf

    def probes(self, rng: Random) -> "Summary":
        """Points all over the space, with the measure that each stands for."""
        from orbweb.core.fields import Summary

        count = int(400_000 / self.effort)
        return Summary(self.draw_reference(count, rng), np.full(count, self.volume / count))

    def radii(self, probes: "Summary") -> Array:
        """Radii in half octaves, from the least at which `ball_volumes` is accurate to past the diameter."""
        least = float(np.sort(self.between(probes.points[:3], probes.points), axis=1)[:, 400].mean())
        return half_octaves(least, 2 * self.diameter)

    def ball_volumes(self, centres: Array, radii: Array, probes: "Summary") -> Array:
        """The measure of each ball: one row for each centre."""
        rings = (np.searchsorted(radii * (1 + 1e-9), row) for row in self.between(centres, probes.points))
        volumes = np.cumsum([np.bincount(ring, probes.weights[:, 0], len(radii) + 1)[:-1] for ring in rings], axis=1)
        return np.maximum(volumes, probes.weights.min())

    def notes(self) -> list[str]:
        """What a summary should say about the space."""
        return []
