"""The distribution function of a density on one axis, and its inverse."""

from typing import Any

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike

from orbweb.arrays import Array
from orbweb.core.fields import Field
from orbweb.core.measure import own_weight
from orbweb.core.space import Space
from orbweb.core.terms import draws
from orbweb.errors import numbers, reject
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.manifold import Manifold
from orbweb.spaces.timeline import Timeline
from orbweb.spaces.weighted.base import WeightedSpace

ORDER = 6  # of the Gauss rule between two knots; a bandwidth apart, they give a Gaussian's integral within 1e-7
KNOTS = 2**12  # evenly spaced, and as many again where the mass is
REACH = 7  # bandwidths around each event that get knots of their own
OUTWARD = np.geomspace(1e-3, 1e6, 200)  # windows; the heaviest tail that a method has leaves 1e-12 beyond these
INWARD = np.geomspace(1e-9, 1e-3, 40)  # likewise toward an end, at which a weight may be infinite
HALVINGS = 45  # of the gap between two knots, which is about all that a float can tell


def cumulative(space: Space, field: Field) -> Cumulative:
    if isinstance(space, Timeline):
        return OverDates(space, field)
    if isinstance(space, Flat) and space.dim == 1:
        return (OnCircle if space.chart.periodic else OnLine)(space, field)
    if isinstance(space, WeightedSpace) and space.dim == 1:
        return OnWeighted(space, field)
    has_axes = space.factors or isinstance(space, Flat | WeightedSpace)
    advice = "Take one first, as in marginal(0)" if has_axes else "Use probability for the mass in a place"
    raise ValueError(f"cdf and quantile need a single axis, and this density is on {space!r}. {advice}")


class Cumulative:
    """The integral of a field's positive part along the axis of a chart, as a polynomial between each two knots.

    Attributes:
        ends: Of the axis. They may be infinite.
    """

    def __init__(self, space: Manifold, field: Field, ends: tuple[float, float]) -> None:
        self.space = space
        self.ends = ends
        self.knots = _knots(space, field, ends)
        nodes, weights = legendre.leggauss(ORDER)
        half = np.diff(self.knots)[:, None] / 2
        x = (self.knots[:-1, None] + half * (1 + nodes)).ravel()
        points = space.chart.to_points(x[:, None])
        values = np.maximum(field(points), 0) / own_weight(space, points) * space.chart.jacobian(0, x)
        values = half * values.reshape(-1, ORDER)
        reached = np.append(0, np.cumsum(values @ weights))
        self.reached = reached / reached[-1]
        series = np.linalg.solve(legendre.legvander(nodes, ORDER - 1), values.T)
        self.series = legendre.legint(series, lbnd=-1) / reached[-1]

    def _within(self, gap: Array, t: Array) -> Array:
        """The integral up to places in gaps, across which `t` runs from −1 to 1."""
        values = self.reached[gap] + legendre.legval(t, self.series[:, gap], tensor=False)
        return values.clip(self.reached[gap], self.reached[gap + 1])

    def _shares(self, places: Array) -> Array:
        places = places.clip(self.knots[0], self.knots[-1])
        gap = np.searchsorted(self.knots[1:-1], places, side="right")
        t = 2 * (places - self.knots[gap]) / (self.knots[gap + 1] - self.knots[gap]) - 1
        return np.select(
            [t <= -1, t >= 1], [self.reached[gap], self.reached[gap + 1]], self._within(gap, t.clip(-1, 1))
        )

    def _places(self, shares: Array) -> Array:
        gap = np.searchsorted(self.reached[1:-1], shares)
        t = np.zeros(len(shares))
        for halving in range(1, HALVINGS):
            t += np.where(self._within(gap, t) < shares, 1, -1) * 0.5**halving
        places = self.knots[gap] + (1 + t) / 2 * (self.knots[gap + 1] - self.knots[gap])
        return np.select([shares == 0, shares == 1], self.ends, places)

    def below(self, x: Any) -> Array:
        """The share of the mass below each of a user's values."""
        return self._shares(_values(x))

    def reaching(self, shares: Array) -> Any:
        """The inverse of `below`."""
        return self.space.export(self._places(shares)[:, None])

    def cdf(self, x: Any) -> float | Array:
        shares = self.below(x)
        return float(shares[0]) if np.ndim(x) == 0 and len(shares) == 1 else shares

    def quantile(self, q: ArrayLike) -> Any:
        shares = numbers(q, "q", 1)[:, 0]
        reject((shares < 0) | (shares > 1), "q must lie between 0 and 1, such as 0.5 for the median", shares)
        found = self.reaching(shares)
        return found if np.ndim(q) else found.tolist()[0]


class OnLine(Cumulative):
    def __init__(self, space: Flat, field: Field) -> None:
        super().__init__(space, field, (space.chart.low[0], space.chart.high[0]))


class OnCircle(OnLine):
    def below(self, x: Any) -> Array:
        """Values wrap, except the end of the first turn."""
        values = self.space.check(x)
        return self._shares(np.where(values == self.ends[1], values, self.space.chart.to_axes(values))[:, 0])


class OverDates(OnLine):
    space: Timeline

    def below(self, x: Any) -> Array:
        endless = Timeline(dayfirst=self.space.dayfirst)._with(zone=self.space.zone)
        return self._shares(endless.check(x)[:, 0])


class OnWeighted(Cumulative):
    """Values are the user's first coordinate, which may fall as the chart's angle grows."""

    space: WeightedSpace

    def __init__(self, space: WeightedSpace, field: Field) -> None:
        (low,), (high,) = space.chart.box()
        super().__init__(space, field, (low, high))
        self.limits = self._readings(np.array(self.ends))

    def _readings(self, angles: Array) -> Array:
        return self.space.coordinates.read(self.space.chart.to_points(angles[:, None]))[:, 0]

    def _turned(self, shares: Array) -> Array:
        return shares if self.limits[0] < self.limits[1] else 1 - shares

    def below(self, x: Any) -> Array:
        values = self.space.coordinates.read(self.space.check(x)) if np.ndim(x) == 2 else _values(x)[:, None]
        points = self.space.coordinates.place(values.clip(self.limits.min(), self.limits.max()))
        return self._turned(self._shares(self.space.chart.to_axes(points)[:, 0]))

    def reaching(self, shares: Array) -> Array:
        return self._readings(self._places(self._turned(shares)))


def _values(x: Any) -> Array:
    """One column of numbers, which may be infinite."""
    values = np.asarray(x)
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, nan=np.nan)
    return numbers(values, "x", 1)[:, 0]


def _knots(space: Manifold, field: Field, ends: tuple[float, float]) -> Array:
    """Places between which the field is smooth, however narrow its peaks are."""
    chart = space.chart
    (low,), (high,) = chart.box()
    found = [np.linspace(low, high, KNOTS), chart.to_axes(draws(space, field, KNOTS))[:, 0]]
    for _, part in field.parts():
        if part.source is not None:
            step = part.scale * chart.pace[0]
            taken = np.unique(np.rint(chart.to_axes(part.source.points)[:, 0] / step))
            lattice = step * np.unique(taken[:, None] + np.arange(-REACH, REACH + 1))
            found += [lattice, chart.to_axes(chart.to_points(lattice[:, None]))[:, 0]]  # also wrapped or reflected
        elif own := part.quadrature(KNOTS):
            found.append(chart.to_axes(own[0])[:, 0])
    knots = np.concatenate(found).clip(*ends)
    beyond = np.ptp(knots) * np.append(OUTWARD, -INWARD)
    return np.unique(np.concatenate([knots, knots.min() - beyond, knots.max() + beyond]).clip(*ends))
