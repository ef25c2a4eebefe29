"""Results that are made of several: a product's slices, and a comparison's labels. Each part gets a panel."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from orbweb.answers.layers import Averaged, Bounds, Layer, Multiple, Pointwise
from orbweb.answers.result import Result
from orbweb.arrays import Array
from orbweb.comparison.result import Comparison
from orbweb.core.factors import Factors
from orbweb.core.fields import Field, Mixture, Summary
from orbweb.core.space import Space
from orbweb.data.naming import Naming
from orbweb.density import Density
from orbweb.errors import plural
from orbweb.plot.axes import shared_box
from orbweb.plot.colours import spelled
from orbweb.plot.options import Options
from orbweb.plot.spans import Span, spans
from orbweb.spaces.boxes import ChartCells
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.product.cells import Stretches
from orbweb.spaces.product.sections import marginal, section

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Part:
    result: Result
    title: str | None = None
    hotspots: "DataFrame | None" = None


def factors_of(space: Space) -> Factors[Space]:
    assert space.factors is not None
    return space.factors


def is_line(space: Space) -> bool:
    return isinstance(space, Flat) and space.dim == 1


def _no_interval(points: Array, level: float) -> Bounds:
    raise ValueError("a part of a picture has no interval")


class Margin(Result):
    """A result on a product, seen on the factor `axis` alone."""

    def __init__(self, whole: Result, axis: int) -> None:
        self.whole = whole
        self.axis = axis
        self.factors = factors_of(whole.domain)
        self.space = factors_of(whole.space).spaces[axis]
        self.naming = _naming(whole, axis)

    @property
    def domain(self) -> Space:
        return self.factors.spaces[self.axis]

    @cached_property
    def field(self) -> Field:
        return marginal(self.factors, self.whole.field, self.axis)

    @cached_property
    def layers(self) -> dict[str, Layer]:
        return {"density": Averaged(self.field, _no_interval)}

    @property
    def events(self) -> Summary | None:
        events = self.whole.events
        return events and Summary(self.factors.split(events.points)[self.axis], events.weights)


def _naming(whole: Result, axis: int) -> Naming:
    """The product's columns are the first factor's, and then the second's."""
    naming = whole.naming
    cut = len(naming.columns) - 1 if is_line(factors_of(whole.space).spaces[1]) else 1
    own = slice(cut, None) if axis else slice(cut)
    kept = {name: getattr(naming, name)[own] for name in ("columns", "meanings", "units")}
    return (
        Naming(**kept)
        if is_line(factors_of(whole.space).spaces[axis])
        else Naming(frame=naming.frame, crs=naming.crs, **kept)
    )


class Slice(Margin):
    """Its layers are the whole's means over a span of the other factor. Only its `density` is scaled to mass 1."""

    def __init__(self, whole: Result, axis: int, span: Span) -> None:
        super().__init__(whole, axis)
        self.span = span
        line = self.factors.spaces[1 - axis]
        assert isinstance(line, Flat)
        self.line = line

    def _rule(self, scale: float) -> Summary:
        """Masses that give a mean over the span."""
        span = self.span
        rule = Stretches(ChartCells(self.line.chart, [np.array([span.low, span.high])])).rules(scale)[0]
        return Summary(self.line.chart.to_axes(rule.points), rule.weights / (span.high - span.low))

    @cached_property
    def _section(self) -> tuple[float, Field]:
        field = self.whole.field
        terms = section(self.factors, field, self.axis, self._rule(field.scale * self.factors.stretch[1 - self.axis]))
        mass = sum(weight for weight, _ in terms)
        if not mass > 0:  # the marginal still says where to look
            return 0.0, marginal(self.factors, field, self.axis)
        return mass, Mixture([(weight / mass, part) for weight, part in terms])

    @property
    def field(self) -> Field:  # type: ignore[override]
        return self._section[1]

    def _mean(self, layer: Layer, points: Array) -> Array:
        rule = self._rule(self.span.high - self.span.low)
        values = layer.at(self.factors.pairs(points, rule.points, self.axis))
        return values.reshape(len(points), len(rule.points)) @ rule.weights[:, 0]

    @cached_property
    def layers(self) -> dict[str, Layer]:
        whole = self.whole
        layers: dict[str, Layer] = {
            name: Pointwise(layer.noun, layer.scale, partial(self._mean, layer)) for name, layer in whole.layers.items()
        }
        layers["density"] = Multiple("density", Averaged(self.field, _no_interval), float(self._section[0] > 0))
        if isinstance(whole, Density):
            noun = f"{whole.layers['intensity'].noun} per {self.space.measure} and {self.line.measure}"
            layers["intensity"] = Multiple(noun, layers["density"], whole.total * self._section[0])
            layers["intensity"].per_measure = False  # the noun says what it is per
        return layers

    @property
    def usual_layer(self) -> str:
        return "intensity" if self.whole.usual_layer == "density" else self.whole.usual_layer

    def _offsets(self, x: Array) -> Array:
        return (x - self.span.low) % self.line.volume if self.line.chart.periodic else x - self.span.low

    @cached_property
    def events(self) -> Summary | None:  # type: ignore[override]
        events = self.whole.events
        if events is None:
            return None
        points = self.factors.split(events.points)
        x = points[1 - self.axis][:, 0]
        span = self.span
        offsets = self._offsets(x)
        at_end = (x == span.high) & (span.high == self.line.chart.high[0]) & (not self.line.chart.periodic)
        return Summary(points[self.axis], events.weights)[(offsets >= 0) & (offsets < span.high - span.low) | at_end]

    @property
    def title(self) -> str:
        whole = self.whole
        if self.events is None or not isinstance(whole, Density) or whole.source is None:
            return self.span.name
        total = float(self.events.weights.sum())
        if whole.source.total != whole.source.count:
            return f"{self.span.name} (weight {spelled(total)})"
        return counted(self.span.name, round(total))

    def during(self, table: "DataFrame | None") -> "DataFrame | None":
        """The hotspots that last into the span."""
        if table is None or not len(table) or not {"start", "end"} <= set(table):
            return table
        start, end = (self.line.check(table[name])[:, 0] for name in ("start", "end"))
        if not self.line.chart.periodic:
            return table[(start < self.span.high) & (end > self.span.low)]
        period = self.line.volume
        begins = self._offsets(start)
        length = np.where(end == start + period, period, (end - start) % period)
        return table[(begins < self.span.high - self.span.low) | (begins + length > period)]


def slices(whole: Result, others: list[Result], options: Options, about: int) -> list[Slice]:
    """Along the factor that is a line, and the same for `others` on that space."""
    if whole.space.factors is None:
        raise ValueError(f"only a product, such as streets * Circle(24), has slices, and this is on {whole.space!r}")
    lines = [axis for axis in (1, 0) if is_line(factors_of(whole.space).spaces[axis])]
    if not lines:
        raise ValueError(f"{whole.space!r} has no picture as a whole. Plot marginal(0), marginal(1) or given(value)")
    line = factors_of(whole.domain).spaces[lines[0]]
    assert isinstance(line, Flat)
    ends = shared_box([Margin(each, lines[0]) for each in others])[:, 0]
    return [Slice(whole, 1 - lines[0], span) for span in spans(line, ends, options.slices, about)]


class OneLabel(Result):
    """A comparison, with the layers and the events of one of its labels."""

    def __init__(self, whole: Comparison, label: Hashable) -> None:
        self.whole = whole
        self.label = label
        self.space = whole.space
        self.naming = whole.naming

    @property
    def domain(self) -> Space:
        return self.whole.domain

    @property
    def field(self) -> Field:
        return self.whole.field

    @property
    def layers(self) -> dict[str, Layer]:
        names = {kind: f"{kind}_{self.label}" for kind in ("relative_risk", "probability")}
        return {kind: self.whole.layers[name] for kind, name in names.items() if name in self.whole.layers}

    @property
    def events(self) -> Summary:
        return self.whole.events[self.whole.codes == self.whole.labels.index(self.label)]


def counted(label: Hashable, count: int | None) -> str:
    name = str(label) if label is not None and str(label).strip() else "(empty)"
    return name if count is None else f"{name} ({count:,} {plural('event', count)})"
