"""From results and their tables to what the page's script reads."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from orbweb.answers.heights import heights
from orbweb.answers.layers import Scale
from orbweb.answers.outlined import Outlined
from orbweb.answers.result import Result
from orbweb.arrays import Array, quantiles
from orbweb.errors import plural
from orbweb.io.page.packing import Packet
from orbweb.io.page.surfaces import Lines, Surface, surface_of
from orbweb.plot.colours import colour_scale, spelled
from orbweb.plot.ordering import naturally
from orbweb.plot.quantity import Quantity

if TYPE_CHECKING:
    from pandas import DataFrame

type Tables = DataFrame | Mapping[Hashable, DataFrame] | None
LEVELS = 65_534  # into which a colour scale is cut, so that hover shows three digits. One more marks no value
MOST_EVENTS = 100_000  # that a page holds; of more, an even selection
MOST_COLUMNS, LONGEST_TEXT = 24, 200  # of the input, on hover
MOMENTS = 24  # about how many steps the slider has
EMPTY = 0.002  # of the events lie where a share or a ratio is too uncertain to colour
FACTS = "observed", "expected", "ratio", "p_value", "start", "end"


@dataclass(frozen=True)
class Group:
    """One result: itself, or on a product its slices in time, with their titles."""

    label: Hashable
    whole: Result
    moments: list[Result]
    titles: list[str]


def _groups(results: Mapping[Hashable, Result]) -> list[Group]:
    groups = []
    for label in naturally(results) if len(results) > 1 else results:
        whole = results[label]
        if whole.domain.factors is None:
            groups.append(Group(label, whole, [whole], [""]))
            continue
        from orbweb.plot.options import Options
        from orbweb.plot.parts import slices

        moments = slices(whole, list(results.values()), Options(), MOMENTS)
        groups.append(Group(label, whole, list(moments), [moment.title for moment in moments]))
    return groups


def content_of(results: Mapping[Hashable, Result], hotspots: Tables, contours: Tables, events: bool) -> Packet:
    groups = _groups(results)
    views = [moment for group in groups for moment in group.moments]
    first = views[0]
    names = [name for name in first.listed if name not in ("bandwidth", "density") and name != first.usual_layer]
    names = [first.usual_layer, *(names if len(groups[0].moments) == 1 else [])]
    surface = surface_of(views, len(views) * len(names))
    packet = Packet()
    space = first.domain
    packet.document = {
        "mercator": surface.plane.crs is not None,
        "unit": plural(space.unit) if surface.plane.own is None and space.unit != "radian" else None,
        "surface": surface.described(packet),
        "columns": _columns(surface.table),
        "moments": groups[0].titles,
        "layers": [_layer(packet, surface, views, name) for name in names],
        "groups": [
            {
                "label": None if group.label is None else str(group.label),
                "summary": repr(group.whole),
                "hotspots": _hotspots(surface, _own(hotspots, group.label)),
                "contours": _contours(surface, _own(contours, group.label)),
                "events": [_events(packet, surface, moment) for moment in group.moments] if events else None,
            }
            for group in groups
        ],
    }
    return packet


def _own(tables: Tables, label: Hashable) -> "DataFrame | None":
    table = tables.get(label) if isinstance(tables, Mapping) else tables
    if table is not None and not hasattr(table, "geometry"):
        return None
    return table


def _layer(packet: Packet, surface: Surface, views: list[Result], name: str) -> dict[str, Any]:
    """One colour scale for all the views, and each cell's place along it."""
    quantities = [Quantity(view, name, views[0]) for view in views]
    layer = quantities[0].layer
    values = [[_values(surface, part, quantity) for part in range(len(surface.parts))] for quantity in quantities]
    every = np.concatenate([part for view in values for part in view])
    sizes = np.tile(np.concatenate([cells.size for cells in surface.parts]), len(views))
    known = np.isfinite(every)
    scale = colour_scale(layer.scale, every[known], sizes[known])
    stops = np.array(scale.stops)
    # The ends of a diverging scale may cap it, but hover shows the true values.
    stops[[0, -1]] = min(stops[0], every[known].min()), max(stops[-1], every[known].max())
    steps = np.linspace(0, LEVELS, len(stops))
    codes = [
        [np.nan_to_num(np.rint(np.interp(part, stops, steps)), nan=LEVELS + 1) for part in view] for view in values
    ]
    described = {
        "name": name.replace("_", " "),
        "unit": quantities[0].unit,
        "stops": stops.tolist(),
        "palette": list(scale.line_palette if isinstance(surface, Lines) else scale.palette),
        "neutral": scale.neutral,
        "fades": layer.scale is Scale.AMOUNT,
        "ticks": [[float(scale.position(np.array(tick))), spelled(tick)] for tick in scale.ticks()],
        "views": [[packet.array(part, np.uint16) for part in view] for view in codes],
    }
    if isinstance(layer, Outlined) and hasattr(areas := layer.areas(), "geometry"):
        shapes = surface.plane.paths(areas.geometry)
        described["areas"] = [
            shape | {"high": way == "high"} for shape, way in zip(shapes, areas.direction, strict=True)
        ]
    return described


def _values(surface: Surface, part: int, quantity: Quantity) -> Array:
    cells = surface.parts[part]
    values = np.where(surface.inside(part), quantity.on(cells), np.nan)
    result = quantity.result
    if quantity.layer.scale is not Scale.AMOUNT and not np.isfinite(result.domain.volume):
        values[result.field(cells.centres()) < quantiles(*heights(result.domain, result.field), EMPTY)] = np.nan
    return values


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.10g}" if np.isfinite(value) else ""
    return str(value)[:LONGEST_TEXT]


def _columns(table: "DataFrame | None") -> list[dict[str, Any]]:
    """Each as its distinct texts, and the number of each row's."""
    columns = []
    for name, column in [] if table is None else list(table.items())[:MOST_COLUMNS]:
        codes, texts = column.map(_text, na_action="ignore").astype(object).factorize()
        columns.append({"name": str(name), "texts": texts.tolist(), "codes": codes.tolist()})
    return columns


def _hotspots(surface: Surface, table: "DataFrame | None") -> list[dict[str, Any]] | None:
    if table is None:
        return None
    labels = [] if surface.table is None else surface.table.select_dtypes(exclude="number").columns
    labels = [name for name in labels if name in table.columns and name not in FACTS]
    named = [name for name in labels if any(word in str(name).lower() for word in ("name", "nom", "street", "road"))]
    spots = []
    for shape, (_, row) in zip(surface.plane.paths(table.geometry), table.iterrows(), strict=True):
        facts = {
            name: spelled(row[name]) if isinstance(row[name], float) else str(row[name])
            for name in FACTS
            if name in row
        }
        name = _text(row[(named or labels)[0]]) if labels else ""
        spots.append(shape | {"name": name, "facts": facts})
    return spots


def _contours(surface: Surface, table: "DataFrame | None") -> list[dict[str, Any]] | None:
    if table is None:
        return None
    shapes = surface.plane.paths(table.geometry)
    return [shape | {"name": f"{100 * level:g}%"} for shape, level in zip(shapes, table.level, strict=True)]


def _events(packet: Packet, surface: Surface, result: Result) -> dict[str, Any]:
    if result.events is None:
        raise ValueError("this model did not keep its events, so the page cannot show them")
    points = result.events.points
    return packet.array(surface.xy(points[:: len(points) // MOST_EVENTS + 1]), np.float64)
