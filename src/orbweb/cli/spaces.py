"""From `--on` and its options to a space, and from lengths with units to numbers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import orbweb as ow
from orbweb.cli.options import Options
from orbweb.core.space import Space
from orbweb.errors import plural
from orbweb.io.events.locators.flat import dimension
from orbweb.io.events.locators.ground import crs_for_plain_shapes
from orbweb.io.events.locators.periods import periodic_space
from orbweb.io.events.locators.registry import space_for
from orbweb.io.events.survey import Survey
from orbweb.io.geometry import GIS, MESH, is_parquet, read_shapes
from orbweb.io.tables import Parquet

METRES = {"mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3, "ft": 0.3048, "mi": 1609.344}
TURNS = {"deg": 1 / 360, "°": 1 / 360, "rad": 0.5 / np.pi, "arcmin": 1 / 21_600, "arcsec": 1 / 1_296_000}
HOURS = {"h": 1.0, "min": 1 / 60, "s": 1 / 3600}
# The options that only some spaces have a use for, and what each is for.
PARTICULAR = {
    "period": "--on circle or torus",
    "bounds": "--on euclidean or box",
    "symmetry": "--on rotations",
    "layer": "a GIS file of streets or polygons",
    "join_crossings": "streets",
    "max_distance": "streets, regions and meshes",
}


def length(text: str, space: Space, option: str, radius: float | None = None) -> float:
    """A length such as 300m or 5deg, in the space's unit. `radius` is that of a globe, in metres."""
    found = re.fullmatch(r"\s*([-+]?[\d.]+(?:e[-+]?\d+)?)\s*([a-z°]*)\s*", text.lower())
    metres = radius or getattr(getattr(space, "ground", None), "metres", None)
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


def _numbers(text: str, option: str, example: str) -> list[float]:
    try:
        parts = [part.strip().lower() for part in re.split("[,:]", text)]
        return [float(p.removesuffix("pi") or 1) * np.pi if p.endswith("pi") else float(p) for p in parts]
    except ValueError:
        raise ValueError(f"{option} must look like {example}, got {text!r}") from None


def _sphere(options: Options, events: Survey | None) -> Space:
    return ow.Sphere()


def _axes(options: Options, events: Survey | None) -> Space:
    return ow.Sphere(axial=True)


def _rotations(options: Options, events: Survey | None) -> Space:
    return ow.SO3(options.symmetry) if options.symmetry or events is None else space_for(events, ow.SO3)


def _periods(options: Options) -> list[float]:
    return [] if options.period is None else _numbers(options.period, "--period", "360")


def _circle(options: Options, events: Survey | None) -> Space:
    return periodic_space(events, _periods(options), 1) if events else ow.Circle(*_periods(options)[:1])


def _torus(options: Options, events: Survey | None) -> Space:
    if events:
        return periodic_space(events, _periods(options), None)
    periods = _periods(options) or [2 * np.pi]
    return ow.Torus(periods * 2 if len(periods) == 1 else periods)


def _euclidean(options: Options, events: Survey | None) -> Space:
    return ow.Euclidean(dimension(events) if events else 2) if options.bounds is None else _box(options, events)


def _box(options: Options, events: Survey | None) -> Space:
    if options.bounds is None:
        raise ValueError("--on box needs --bounds, such as 0:1,0:5")
    limits = _numbers(options.bounds, "--bounds", "0:1,0:inf")
    dim = dimension(events) if events else len(limits) // 2
    if len(limits) % 2 or len(limits) not in (2, 2 * dim):
        raise ValueError(f"--bounds needs one LOW:HIGH, or one for each of the {dim} columns")
    return ow.Box(np.resize(limits, (dim, 2)).tolist())


@dataclass(frozen=True)
class Named:
    """A space that `--on` names, with those of the particular options that it takes."""

    make: Callable[[Options, Survey | None], Space]
    takes: tuple[str, ...] = ()


NAMED = {
    "sphere": Named(_sphere),
    "axes": Named(_axes),
    "circle": Named(_circle, ("period",)),
    "torus": Named(_torus, ("period",)),
    "euclidean": Named(_euclidean, ("bounds",)),
    "box": Named(_box, ("bounds",)),
    "rotations": Named(_rotations, ("symmetry",)),
}
ALIASES = {"so3": "rotations", "globe": "sphere", "sky": "sphere"}


def open_space(options: Options, events: Survey | None) -> Space:
    """The space that `--on` asks for. The events supply what the options leave open, such as a period."""
    if named := NAMED.get(ALIASES.get(options.on.lower(), options.on.lower())):
        _refuse_all_but(options, *named.takes)
        return named.make(options, events)
    if not Path(options.on).exists():
        raise ValueError(f"{options.on}: no such file, and not one of {', '.join(NAMED)}")
    space = _from_file(Path(options.on), options, events)
    if options.max_distance is None:
        return space
    return space._with(max_distance=length(options.max_distance, space, "--max-distance"))


def _refuse_all_but(options: Options, *taken: str) -> None:
    for name, use in PARTICULAR.items():
        if name not in taken and getattr(options, name) not in (None, False):
            raise ValueError(f"--{name.replace('_', '-')} goes with {use}")


def _from_file(path: Path, options: Options, events: Survey | None) -> Space:
    from orbweb.io.graphs import read_edge_list, read_graphml

    suffix = path.suffix.lower()
    if suffix in MESH:
        _refuse_all_but(options, "max_distance")
        return ow.Mesh.from_file(path)
    if suffix == ".graphml":
        space = read_graphml(path, join_crossings=options.join_crossings)
        _refuse_all_but(options, *(("join_crossings", "max_distance") if isinstance(space, ow.Network) else ()))
        return space
    if suffix in GIS or is_parquet(path) and Parquet(path).spatial:
        return _from_shapes(path, options, events)
    _refuse_all_but(options)
    return read_edge_list(path, options.encoding)


def _from_shapes(path: Path, options: Options, events: Survey | None) -> Space:
    shapes = read_shapes(path, options.layer)
    polygons = shapes.geom_type.str.contains("Polygon").mean() > 0.5
    _refuse_all_but(options, "layer", "max_distance", *(() if polygons else ("join_crossings",)))
    if shapes.crs is None and events and (crs := crs_for_plain_shapes(events, shapes.total_bounds)):
        events.assume(f"{path} has no CRS, so it is in {crs.name}, as the events are")
        shapes = shapes.set_crs(crs)
    try:
        return ow.Region(shapes) if polygons else ow.Network(shapes, join_crossings=options.join_crossings)
    except ow.RowsError as error:
        raise ValueError(f"{path}: {error.describe(np.arange(1, len(shapes) + 1), 'feature')}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
