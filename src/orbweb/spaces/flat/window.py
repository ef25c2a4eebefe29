"""Where in an unbounded flat space the data, or the mass of a function, lie."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from orbweb.arrays import Array, extent, quantiles
from orbweb.core.fields import Field, Summary
from orbweb.core.window import Window
from orbweb.errors import numbers
from orbweb.grids import budget
from orbweb.spaces.flat.chart import FlatChart
from orbweb.spaces.manifold import Manifold

ROOM = 0.25  # of the data's span, left on each side for the tails of an estimate
FENCE = 8  # a point this many 10-to-90% ranges out is an outlier, which no grid should have to reach
NEAR_WALL = 4  # spans; a wall within this reach of the data belongs to the window
SURVEYED, THINNED = 200_000, 5000  # above the first number of points, quantiles come from about the second
PROBES = 400_000  # that look for a function's mass, at each order of magnitude within ±DECADES
DECADES = 7
TAIL = 1e-5  # of a function's mass, which its window may leave out on each side


class FlatWindow[M: Manifold](Window[M]):
    def __init__(self, space: M, chart: FlatChart, scaled: bool) -> None:
        super().__init__(space)
        self.chart = chart
        self.scaled = scaled
        self.linear = not np.isfinite([chart.low, chart.high]).any()

    def around(self, f: Callable[[Array], Array], bounds: ArrayLike | None) -> M:
        chart = self.chart
        if chart.bounded.all():
            return super().around(f, bounds)
        if bounds is None:
            return self.space._with(chart=chart._with(span=_find(chart, f)))
        span = numbers(bounds, "window", 2).T
        if span.shape == chart.span.shape:
            span = np.clip(span, chart.low, chart.high)
        if span.shape != chart.span.shape or (span[0] >= span[1]).any():
            raise ValueError("window must be a (low, high) pair for each axis, with low < high")
        return self.space._with(chart=chart._with(span=span))

    def widened(self, reach: float) -> M:
        return self.space._with(chart=self.chart._with(room=self.chart.room + self._room(reach)))

    def roomy(self, reach: float) -> M:
        chart = self.chart
        room = ROOM * (chart.span[1] - chart.span[0]) + self._room(reach)
        return self.space._with(chart=chart._with(room=np.maximum(chart.room, room)))

    def _room(self, reach: float) -> Array:
        """In many dimensions a kernel's mass lies at a small share of its reach along any one axis."""
        return reach * self.chart.stretch * min(1, 2 / self.chart.dim) ** 0.5

    def support(self, field: Field) -> tuple[Array, Array] | None:
        seen_whole = self.chart.misses(field) or not budget.fits(self.space.grids, 2 * field.scale)
        return None if self.chart.bounded.all() or seen_whole else self.chart.box()

    def lengths(self, scale: float) -> float | Array:
        return scale * self.chart.stretch if self.scaled and self.chart.dim > 1 else float(scale)


def fitted(chart: FlatChart, summary: Summary, stretch: Array | bool) -> FlatChart:
    """The chart with its window around the data, and its axes scaled as `Space.domain_for` says."""
    span = chart.span
    spread = span[1] - span[0]
    if not chart.periodic and (stretch is True or not chart.bounded.all()):
        span, spread = _survey(chart, summary)
    if stretch is False:
        spread = np.ones(chart.dim)
    elif stretch is not True:
        spread = np.asarray(stretch)
        if spread.shape != (chart.dim,):
            raise ValueError(f"give one bandwidth, or one for each of the {chart.dim} axes")
    elif (spread == 0).any():
        where = "all points are equal" if (spread == 0).all() else f"column {np.argmin(spread)} is constant"
        raise ValueError(f"{where}, so no bandwidth can be chosen. Give one, as in Heat(0.1)")
    return chart._with(span=span, room=ROOM * (span[1] - span[0]), stretch=spread / np.exp(np.log(spread).mean()))


def _survey(chart: FlatChart, summary: Summary) -> tuple[Array, Array]:
    """A span that leaves out only far outliers, and each axis's robust spread."""
    step = 1 if len(summary.points) <= SURVEYED else len(summary.points) // THINNED
    weights = np.abs(summary.weights[::step, 0])
    span = np.array(extent(summary.points))
    spread = np.empty(chart.dim)
    for axis, x in enumerate(summary.points[::step].T):
        a, b = quantiles(x, weights, [0.1, 0.9])
        least = a - FENCE * (b - a)
        most = b + FENCE * (b - a)
        if b > a and (span[0, axis] < least or span[1, axis] > most):
            inside = x[(x >= least) & (x <= most)]
            span[:, axis] = inside.min(), inside.max()
        spread[axis] = b - a or span[1, axis] - span[0, axis]
    spread = np.where(chart.bounded & (spread == 0), chart.span[1] - chart.span[0], spread)
    reach = NEAR_WALL * (span[1] - span[0])
    span[0] = np.where(chart.bounded | (span[0] - chart.low <= reach), chart.low, span[0])
    span[1] = np.where(chart.bounded | (chart.high - span[1] <= reach), chart.high, span[1])
    return span, spread


def _find(chart: FlatChart, f: Callable[[Array], Array]) -> Array:
    """A span that holds nearly all of a function's mass, from probes at every order of magnitude."""
    rng = np.random.default_rng(0)
    centre = chart.span.mean(axis=0)
    size = 10 ** rng.uniform(-DECADES, DECADES, (PROBES, 1))
    for _ in range(3):  # each round centres the probes better
        step = size * rng.standard_normal((PROBES, chart.dim)) * ~chart.bounded
        points = chart.folded(np.where(chart.bounded, chart.draw_reference(PROBES, rng), centre + step))
        with np.errstate(over="ignore", under="ignore"):
            mass = f(points) * np.linalg.norm(step, axis=1) ** (~chart.bounded).sum()
        if not mass.any():
            raise ValueError("f is zero wherever it was probed. Give a window around its mass")
        low, centre, high = np.array([quantiles(x, mass, [TAIL, 0.5, 1 - TAIL]) for x in points.T]).T
    room = 0.1 * (high - low)
    return np.where(chart.bounded, chart.span, np.clip([low - room, high + room], chart.low, chart.high))
