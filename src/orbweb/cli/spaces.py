"""From `--on` and its options to a space, and from lengths with units to numbers."""

import re
from pathlib import Path
from typing import Any

import numpy as np

import orbweb as ow
from orbweb.cli.columns import locating, unit_of
from orbweb.cli.options import Options
from orbweb.core.space import Space
from orbweb.errors import plural
from orbweb.io.cells import decimal_mark, is_clock, numeric
from orbweb.io.geometry import GIS, MESH, PARQUET, read_shapes
from orbweb.io.tables import Parquet, Table
from orbweb.spaces.discrete.base import Discrete
from orbweb.spaces.round.sphere import EARTH_RADIUS

NAMES = ("sphere", "axes", "circle", "torus", "euclidean", "box", "rotations")
METRES = {"mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3, "ft": 0.3048, "mi": 1609.344}
TURNS = {"deg": 1 / 360, "°": 1 / 360, "rad": 0.5 / np.pi, "arcmin": 1 / 21_600, "arcsec": 1 / 1_296_000}
HOURS = {"h": 1.0, "min": 1 / 60, "s": 1 / 3600}
APPLIES = {
    "period": ("circle", "torus"),
    "bounds": ("euclidean", "box"),
    "symmetry": ("rotations",),
    "phase": ("rotations",),
}


def length(text: str, space: Space, option: str) -> float:
    """A length such as 300m or 5deg, in the space's unit."""
    found = re.fullmatch(r"\s*([-+]?[\d.]+(?:e[-+]?\d+)?)\s*([a-z°]*)\s*", text.lower())
    metres = EARTH_RADIUS if isinstance(space, ow.Sphere) else getattr(getattr(space, "ground", None), "metres", None)
    units = {"": 1.0} | {name: size / metres for name, size in METRES.items() if metres}
    if space.unit in ("radian", "degree"):
        units |= {name: turns * (360 if space.unit == "degree" else 2 * np.pi) for name, turns in TURNS.items()}
    units |= HOURS if space.unit == "hour" else {}
    if not found or found[1].count(".") > 1 or found[1] == "." or found[2] not in units:
        known = f", or with one of {', '.join(filter(None, units))}" if len(units) > 1 else ""
        raise ValueError(f"{option} must be a number of {plural(space.unit)}{known}, got {text!r}")
    if not float(found[1]) > 0:
        raise ValueError(f"{option} must be positive, got {text!r}")
    return float(found[1]) * units[found[2]]


def kind_of(space: Any) -> str:
    """Which columns a space takes: a key of `columns.LAYOUTS`."""
    if hasattr(space, "ground"):
        return "ground" if space.ground.crs else "plane"
    if isinstance(space, ow.Circle):
        return "clock" if space.unit == "hour" else "circle"
    kinds = {ow.Sphere: "sphere", ow.Torus: "torus", ow.SO3: "rotations", ow.Mesh: "mesh", Discrete: "nodes"}
    return next((kind for family, kind in kinds.items() if isinstance(space, family)), "euclidean")


def open_space(options: Options, events: Table | None) -> Space:
    name = {"so3": "rotations", "globe": "sphere", "sky": "sphere"}.get(options.on.lower(), options.on.lower())
    for setting, names in APPLIES.items():
        if getattr(options, setting) is not None and name not in names:
            raise ValueError(f"--{setting} goes with --on {' or '.join(names)}")
    if name in ("sphere", "axes"):
        return ow.Sphere(axial=name == "axes")
    if name == "rotations":
        return ow.SO3(options.symmetry)
    if name in ("circle", "torus"):
        return _periodic(name, options, events)
    if name in ("euclidean", "box"):
        return _open_or_walled(name, options, events)
    if not Path(options.on).exists():
        raise ValueError(f"{options.on}: no such file, and not one of {', '.join(NAMES)}")
    space = _from_file(Path(options.on), options)
    if options.max_distance is None:
        return space
    if not hasattr(space, "max_distance"):
        raise ValueError("--max-distance goes with streets, regions and meshes")
    return space._with(max_distance=length(options.max_distance, space, "--max-distance"))


def _numbers(text: str, option: str, example: str) -> list[float]:
    try:
        parts = [part.strip().lower() for part in re.split("[,:]", text)]
        return [float(p.removesuffix("pi") or 1) * np.pi if p.endswith("pi") else float(p) for p in parts]
    except ValueError:
        raise ValueError(f"{option} must look like {example}, got {text!r}") from None


def _periodic(name: str, options: Options, events: Table | None) -> Space:
    periods = _numbers(options.period, "--period", "360") if options.period else []
    if events is None:
        periods = periods or [2 * np.pi]
        return ow.Circle(periods[0]) if name == "circle" else ow.Torus(periods * (2 if len(periods) == 1 else 1))
    columns = locating(events, "clock" if name == "circle" and periods == [24] else name, options)
    if len(periods) not in (0, 1, len(columns)):
        raise ValueError(f"--period has {len(periods)} values for the columns {', '.join(columns)}")
    mark = options.decimal or decimal_mark(events, columns)
    starts = []
    for axis, column in enumerate(columns):
        values = np.nan_to_num(events.explained(numeric, events.head[column], mark))
        if len(periods) <= axis and options.period:
            periods.append(periods[0])
        elif len(periods) <= axis:
            periods.append(24 if is_clock(events.head[column]) else 360 if unit_of(column) == "degrees" else 2 * np.pi)
            if periods[-1] == 2 * np.pi and np.abs(values).max(initial=0) > 6.3 and unit_of(column) is None:
                raise ValueError(
                    f"column {column!r} reaches {np.abs(values).max():g}, so it is hardly in radians. "
                    "Give --period 360 for degrees, --period 24 for hours, or --period 2pi"
                )
        starts.append(-periods[axis] / 2 if values.min(initial=0) < 0 else 0)
    return ow.Circle(periods[0], starts[0]) if name == "circle" else ow.Torus(periods, starts)


def _open_or_walled(name: str, options: Options, events: Table | None) -> Space:
    dim = None if events is None else len(locating(events, "euclidean", options))
    if options.bounds is None:
        if name == "box":
            raise ValueError("--on box needs --bounds, such as 0:1,0:5")
        return ow.Euclidean(dim or 2)
    limits = _numbers(options.bounds, "--bounds", "0:1,0:inf")
    if len(limits) % 2 or dim is not None and len(limits) not in (2, 2 * dim):
        raise ValueError(f"--bounds needs one LOW:HIGH, or one for each of the {dim} columns")
    return ow.Box(np.resize(limits, (dim or len(limits) // 2, 2)).tolist())


def _from_file(path: Path, options: Options) -> Space:
    from orbweb.io.graphs import read_edge_list, read_graphml

    suffix = path.suffix.lower()
    if suffix in MESH:
        return ow.Mesh.from_file(path)
    if suffix == ".graphml":
        return read_graphml(path, join_crossings=options.join_crossings)
    if suffix not in GIS and not (suffix in PARQUET and Parquet(path).spatial):
        return read_edge_list(path, options.encoding)
    shapes = read_shapes(path, options.layer)
    try:
        if shapes.geom_type.str.contains("Polygon").mean() > 0.5:
            return ow.Region(shapes)
        return ow.Network(shapes, join_crossings=options.join_crossings)
    except ow.RowsError as error:
        raise ValueError(f"{path}: {error.describe(np.arange(1, len(shapes) + 1), 'feature')}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
