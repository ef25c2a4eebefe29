"""From what a user passes to the parts that get a panel each, and the picture that they share."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from orbweb.answers.result import Result
from orbweb.comparison.layers import Contrast
from orbweb.comparison.result import Comparison
from orbweb.core.space import Space
from orbweb.density import Density
from orbweb.plot.figures import limit_panels
from orbweb.plot.kinds import needs_slices, picture_of
from orbweb.plot.options import Options
from orbweb.plot.ordering import naturally
from orbweb.plot.parts import OneLabel, Part, counted, slices
from orbweb.plot.picture import Picture
from orbweb.spaces.earth.space import Earth
from orbweb.spaces.round.rotations import SO3
from orbweb.spaces.timeline import Timeline

if TYPE_CHECKING:
    from pandas import DataFrame

type Results = Result | Mapping[Any, Result]
SETTLED_BY_DATA = SO3 | Timeline | Earth  # each phase has its own symmetry, and each sample its own ends or CRS
PANELS, FRAMES = 12, 60  # about the most slices of a product, by default


@dataclass(frozen=True)
class Scene:
    picture: Picture
    parts: list[Part]
    columns: int | None = None  # that the parts call for


def by_label(results: Results, sort: bool = True) -> dict[Hashable, Result]:
    """Results on one space. A lone one has the label None."""
    if isinstance(results, Result):
        return {None: results}
    if not (isinstance(results, Mapping) and results and all(isinstance(each, Result) for each in results.values())):
        raise ValueError("results must be what estimate or compare returns, or a dict of those by label")
    limit_panels(len(results))
    first, *others = (result.space for result in results.values())
    if unlike := [other for other in others if not _alike(first, other)]:
        raise ValueError(f"the results must be on one space, but there are {first!r} and {unlike[0]!r}")
    return {label: results[label] for label in (naturally(results) if sort else results)}


def _alike(first: Space, other: Space) -> bool:
    if first.factors and other.factors:
        return all(map(_alike, first.factors.spaces, other.factors.spaces, strict=True))
    return type(first) is type(other) and (isinstance(first, SETTLED_BY_DATA) or repr(first) == repr(other))


def with_labels_apart(results: dict[Hashable, Result], options: Options) -> dict[Hashable, Result]:
    """A lone comparison of many labels becomes one result for each."""
    whole = results.get(None)
    if not isinstance(whole, Comparison) or len(results) > 1 or options.show in whole.layers:
        return results
    labels = [label for label in whole.labels if label != whole.reference or options.show == "probability"]
    if len(whole.labels) == 2 and options.show != "probability":
        labels = [whole.focus]
    limit_panels(len(labels))
    return {label: OneLabel(whole, label) for label in naturally(labels)}


def scene(results: dict[Hashable, Result], options: Options, most: int = PANELS, sliced: bool = False) -> Scene:
    """A part for each result, or for about that `most` slices of each if they need that or are to be `sliced`."""
    parts = [_part(label, result, options, list(results) != [None]) for label, result in results.items()]
    columns = None
    wholes = [part.result for part in parts]
    if sliced or needs_slices(wholes[0].domain, options):
        rows = [(part, slices(part.result, wholes, options, most)) for part in parts]
        columns = len(rows[0][1]) if len(rows) > 1 and len(rows[0][1]) <= PANELS else None
        names = [f"{counted(label, None)}, " if len(results) > 1 else "" for label in results]
        parts = [
            Part(each, name + each.title, each.during(part.hotspots))
            for name, (part, row) in zip(names, rows, strict=True)
            for each in row
        ]
        limit_panels(len(parts))
        options = replace(options, slices=None)
    if isinstance(options.calms, Mapping):  # a picture knows its results, but not their labels
        options = replace(options, calms={results[label]: options.calms.get(label, 0) for label in results})
    return Scene(picture_of([part.result for part in parts], options), parts, columns)


def _part(label: Hashable, result: Result, options: Options, titled: bool) -> Part:
    count = None
    if isinstance(result, OneLabel):
        count = result.whole.counts[label]
    elif isinstance(result, Density | Comparison) and result.source:
        count = result.source.count
    asked = options.hotspots.get(label) if isinstance(options.hotspots, Mapping) else options.hotspots
    return Part(result, counted(label, count) if titled else None, _hotspots(result, asked, options.show))


def _hotspots(result: Result, asked: object, show: str | None) -> "DataFrame | None":
    from pandas import DataFrame

    if asked is None or asked is False:
        return None
    if isinstance(asked, DataFrame):
        return asked
    if asked is True and isinstance(result, Density):
        return result.hotspots()
    if asked is True and isinstance(result, OneLabel):
        return result.whole.hotspots(result.label)
    if asked is True and isinstance(result, Comparison):
        layer = result.layers.get(show or result.usual_layer)
        return result.hotspots(result.labels[layer.label] if isinstance(layer, Contrast) else None)
    raise ValueError(f"hotspots must be True or the table that hotspots() returns, got {type(asked).__name__}")
