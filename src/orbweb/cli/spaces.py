"""From `--on` and its options to a space."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import orbweb as ow
from orbweb.cli.lengths import Ruler
from orbweb.cli.options import Options, spelled
from orbweb.core.space import Space
from orbweb.io.events.locators.earth import is_geographic
from orbweb.io.events.locators.flat import dimension
from orbweb.io.events.locators.ground import crs_for_plain_shapes
from orbweb.io.events.locators.pairs import wind_space
from orbweb.io.events.locators.periods import periodic_space
from orbweb.io.events.locators.registry import space_for
from orbweb.io.events.survey import Survey, listed
from orbweb.io.geometry import GIS, MESH, is_parquet, read_shapes
from orbweb.io.tables import Parquet

# The options that only some spaces have a use for, and what each is for.
PARTICULAR = {
    "period": "--on circle, wind or torus",
    "bounds": "--on euclidean, box or interval",
    "symmetry": "--on rotations",
    "layer": "a GIS file of streets or polygons",
    "join_crossings": "streets",
    "max_distance": "streets, regions and meshes",
}


def _numbers(text: str, option: str, example: str) -> list[float]:
    try:
        parts = [part.strip().lower() for part in re.split("[,:]", text)]
        return [float(p.removesuffix("pi") or 1) * np.pi if p.endswith("pi") else float(p) for p in parts]
    except ValueError:
        raise ValueError(f"{option} must look like {example}, got {text!r}") from None


def _earth(options: Options, events: Survey | None) -> Space:
    return ow.Earth()


def _timeline(options: Options, events: Survey | None) -> Space:
    return ow.Timeline()


def _wind(options: Options, events: Survey | None) -> Space:
    if options.time is not None:
        raise ValueError("--time cannot be combined with --on wind. To compare periods, use --by")
    if events is None:
        raise ValueError("wind is a circle times a half-line. Check each: --on circle, and --on box --bounds 0:inf")
    return wind_space(events, _periods(options))


def _simplex(options: Options, events: Survey | None) -> Space:
    return space_for(events, ow.Simplex) if events else ow.Simplex(3)


def _ball(options: Options, events: Survey | None) -> Space:
    return space_for(events, ow.Ball) if events else ow.Ball(2)


def _interval(options: Options, events: Survey | None) -> Space:
    limits = _numbers(options.bounds or "0:1", "--bounds", "0:100")
    if len(limits) != 2:
        raise ValueError(f"--bounds needs one LOW:HIGH for an interval, got {options.bounds!r}")
    if events and options.bounds is None:
        events.assume("the interval runs from 0 to 1 (see --bounds)")
    return ow.Interval(*limits)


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
    "earth": Named(_earth),
    "sphere": Named(_sphere),
    "axes": Named(_axes),
    "circle": Named(_circle, ("period",)),
    "wind": Named(_wind, ("period",)),
    "torus": Named(_torus, ("period",)),
    "euclidean": Named(_euclidean, ("bounds",)),
    "box": Named(_box, ("bounds",)),
    "interval": Named(_interval, ("bounds",)),
    "ball": Named(_ball),
    "simplex": Named(_simplex),
    "timeline": Named(_timeline),
    "rotations": Named(_rotations, ("symmetry",)),
}
ALIASES = {"so3": "rotations", "globe": "sphere", "sky": "sphere"}


def open_space(options: Options, events: Survey | None) -> Space:
    """The space that `--on` asks for. The events supply what the options leave open, such as a period."""
    if options.on is None and events and not is_geographic(events):
        advice = (
            "For x and y on a map, give their --crs. Otherwise say where the events lie with --on: "
            f"a file of streets or polygons, or one of {', '.join(NAMED)}"
        )
        raise ValueError(
            f"{events.table.path} has no longitudes and latitudes, and no points with a CRS. "
            f"It has {listed(events.table.columns)}. {advice}"
        )
    on = options.on or "earth"
    if named := NAMED.get(ALIASES.get(on.lower(), on.lower())):
        _refuse_all_but(options, *named.takes)
        return named.make(options, events)
    if not Path(on).exists():
        raise ValueError(f"{on}: no such file, and not one of {', '.join(NAMED)}")
    space = _from_file(Path(on), options, events)
    if options.max_distance is None:
        return space
    return space._with(max_distance=Ruler(space).length(options.max_distance, "--max-distance"))


def _refuse_all_but(options: Options, *taken: str) -> None:
    for name, use in PARTICULAR.items():
        if name not in taken and options.given(name):
            raise ValueError(f"{spelled(name)} goes with {use}")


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
