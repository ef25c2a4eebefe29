"""Refusing, before any work, whatever could not be written after it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from orbweb.cli.options import Options
from orbweb.core.space import Space
from orbweb.errors import OutOfReach, share
from orbweb.io.output import FORMATS, DensityFormat, Format, PageFormat, RasterFormat, TableFormat, format_of, place_of
from orbweb.io.targets import check_targets, labelled_paths
from orbweb.spaces.discrete.base import Discrete

PICTURES = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".gif")
MOST_PANELS = 36  # six by six can still be read


def each_path(path: Path | None, categories: Iterable[str | None]) -> dict[str | None, Path]:
    """Where a file that holds one result goes, for each category."""
    if path is None:
        return {}
    values = [category for category in categories if category is not None]
    paths = labelled_paths(path, values)
    return {value: paths[value] for value in values} if values else {None: path}


def targets(options: Options, categories: Sequence[str | None]) -> list[Path]:
    """All the files that will be written."""
    paths: list[Path] = []
    for path in options.outputs:
        paths += each_path(path, categories).values() if isinstance(format_of(path), RasterFormat) else [path]
    paths += filter(None, [options.hotspots, options.contours, options.plot])
    return [*paths, *each_path(options.save, categories).values()]


def check_outputs(options: Options, space: Space, categories: Sequence[str | None] = ()) -> None:
    """`categories` are the values of --by, once they are known, if each has a result of its own."""
    for target in options.outputs:
        _check_format(target, "-o", {suffix: _objection(kind, options, space) for suffix, kind in FORMATS.items()})
    tables = {suffix: kind for suffix, kind in FORMATS.items() if isinstance(kind, TableFormat)}
    for option, path in (("--hotspots", options.hotspots), ("--contours", options.contours)):
        if path:
            _check_format(path, option, {suffix: kind.objection(space) for suffix, kind in tables.items()})
    _check_effects(options, space)
    space_file = Path(options.on or "")
    check_targets(targets(options, categories), [options.events, *[space_file] * bool(space_file.suffix)])


def _objection(kind: Format, options: Options, space: Space) -> str | None:
    if isinstance(kind, DensityFormat) and options.by:
        return kind.objection(space) or "it holds one density, so it takes no --by"
    return kind.objection(space)


def _check_format(target: Path, option: str, objections: dict[str, str | None]) -> None:
    if reason := objections.get(target.suffix.lower(), "its format is not one for this"):
        allowed = ", ".join(suffix for suffix, objection in objections.items() if not objection)
        raise ValueError(f"{target} cannot be written: {reason}. Here {option} must end in one of {allowed}")


def _check_effects(options: Options, space: Space) -> None:
    """Refuse an option that none of the outputs would show."""
    kinds = [format_of(target) for target in options.outputs]
    if options.interval is not None:
        share(options.interval, "--interval")
        if not any(isinstance(kind, TableFormat) for kind in kinds):
            raise ValueError("--interval adds columns to a table, so it needs an -o such as .gpkg or .csv")
    if options.resolution is not None and all(isinstance(kind, PageFormat) for kind in kinds):
        raise ValueError("--resolution has no effect on a page, which chooses its own. It goes with cells or a raster")
    if options.show_events and not (options.plot or any(isinstance(kind, PageFormat) for kind in kinds)):
        raise ValueError("--show-events goes with --plot, or with -o and a page (.html)")
    if options.contours and space.factors:
        raise ValueError("--contours cannot be traced on a product of spaces. To compare periods, use --by")
    if options.plot and options.plot.suffix.lower() not in PICTURES:
        raise ValueError(f"--plot must end in one of {', '.join(PICTURES)}")
    if options.plot and options.plot.suffix.lower() == ".gif" and not (options.time or options.by):
        raise ValueError("a .gif has a frame for each time or category, so it needs --time or --by")


def is_seen(space: Space) -> bool:
    """Whether a picture shows the places themselves, so that it can mark some, and not only their projections."""
    place = place_of(space)
    return isinstance(place, Discrete) or place.dim <= 2


def check_panels(options: Options, count: int) -> None:
    if options.plot and count > MOST_PANELS:
        raise OutOfReach(f"--by {options.by} has {count:,} values, and the limit with --plot is {MOST_PANELS}")


def check_scored(options: Options) -> None:
    if options.interval is not None:
        share(options.interval, "--interval")
    allowed = [suffix for suffix, kind in FORMATS.items() if isinstance(kind, TableFormat)]
    if any(target.suffix.lower() not in allowed for target in options.outputs):
        raise ValueError(f"-o must end in one of {', '.join(allowed)}")
    check_targets(options.outputs, [options.events, options.model])
