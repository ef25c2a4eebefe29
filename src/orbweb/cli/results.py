"""The files that the commands write: what is checked before the work, and the writing after it."""

import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from orbweb.cli.options import Options
from orbweb.columns import making_room, with_columns, with_labels
from orbweb.core.space import Space
from orbweb.density import Density
from orbweb.errors import OutOfReach, share
from orbweb.io.output import FORMATS, DensityFormat, Format, TableFormat, format_of, write_density, write_table
from orbweb.io.staging import staged, writing
from orbweb.io.targets import check_targets, labelled_paths
from orbweb.progress import report

PICTURES = (".png", ".pdf", ".svg", ".jpg", ".jpeg")
CELL_COLUMNS = ("size", "observed", "geometry", "row")  # those of a table of cells, beside its layers
Densities = dict[str | None, Density]


def _outputs(options: Options) -> list[Path]:
    return [options.output] if isinstance(options.output, Path) else list(options.output or ())


def _models(options: Options, categories: Iterable[str | None]) -> dict[str | None, Path]:
    """Where to save the model of each category."""
    if options.save is None:
        return {}
    values = [category for category in categories if category is not None]
    paths = labelled_paths(options.save, values)
    return {value: paths[value] for value in values} if values else {None: options.save}


def _objection(kind: Format, options: Options, space: Space) -> str | None:
    if isinstance(kind, DensityFormat) and (options.by or options.interval):
        return kind.objection(space) or "it holds one density, so it takes neither --by nor --interval"
    return kind.objection(space)


def check_outputs(options: Options, space: Space, categories: Sequence[str | None] = ()) -> None:
    """Refuse, before the fit, whatever `write_results` is bound to fail on. `categories` are the values of --by."""
    if options.interval is not None:
        share(options.interval, "--interval")
    if options.plot and options.plot.suffix.lower() not in PICTURES:
        raise ValueError(f"--plot must end in one of {', '.join(PICTURES)}")
    for target in _outputs(options):
        kind = FORMATS.get(target.suffix.lower())
        if reason := _objection(kind, options, space) if kind else "its format is not known":
            allowed = [suffix for suffix, other in FORMATS.items() if not _objection(other, options, space)]
            raise ValueError(f"{target} cannot be written: {reason}. Here -o must end in one of {', '.join(allowed)}")
    targets = [*_outputs(options), *filter(None, [options.plot]), *_models(options, categories).values()]
    space_file = Path(options.on or "")
    check_targets(targets, [options.events, space_file] if space_file.suffix else [options.events])


def write_results(densities: Densities, options: Options, resolution: float | None) -> list[Path]:
    """Write all that was asked for, or none of it."""
    check_outputs(options, next(iter(densities.values())).space, list(densities))
    models = _models(options, densities)
    with staged() as stage:
        for target in _outputs(options):
            report(f"writing {target}")
            if isinstance(format_of(target), DensityFormat):
                write_density(densities[None], target, stage, resolution)
            else:
                write_table(_frames(densities, options, resolution), target, stage)
        if options.plot:
            report(f"drawing {options.plot}")
            with writing(options.plot):
                stage(options.plot).write_bytes(_picture(densities, options.plot.suffix[1:].lower()))
        for category, target in models.items():
            with writing(target):
                densities[category].save(stage(target))
    return [*_outputs(options), *filter(None, [options.plot]), *models.values()]


def check_scored(options: Options) -> None:
    """Refuse, before any scoring, whatever `write_scored` is bound to fail on."""
    if options.interval is not None:
        share(options.interval, "--interval")
    allowed = [suffix for suffix, kind in FORMATS.items() if isinstance(kind, TableFormat)]
    if any(target.suffix.lower() not in allowed for target in _outputs(options)):
        raise ValueError(f"-o must end in one of {', '.join(allowed)}")
    check_targets(_outputs(options), [options.events, options.model])


def write_scored(chunks: Iterable[pd.DataFrame], options: Options) -> list[Path]:
    """Write a table, given in chunks, to each output. With one output, the chunks are not held in memory."""
    targets = _outputs(options)
    chunks = list(chunks) if len(targets) > 1 else chunks
    with staged() as stage:
        for target in targets:
            write_table(chunks, target, stage)
    return targets


def _frames(densities: Densities, options: Options, resolution: float | None) -> Iterator[pd.DataFrame]:
    """A table for each category. One with too few events for an interval gets empty bounds, and stops no other."""
    columns = None
    waiting = []  # until a table with bounds has given the columns
    failures = []
    for category, density in densities.items():
        try:
            frame = _labelled(density.to_frame(resolution, interval=options.interval), density, options.by, category)
            columns = frame.columns if columns is None else columns
        except OutOfReach:
            raise
        except ValueError as error:
            failures.append(error)
            bounds = [f"{name}_{end}" for name in density.listed for end in ("low", "high")]
            frame = _labelled(making_room(density.to_frame(resolution), bounds), density, options.by, category)
        waiting.append(frame)
        while waiting and columns is not None:
            yield waiting.pop(0).reindex(columns=columns)
    if waiting:
        raise failures[0]


def _labelled(frame: pd.DataFrame, density: Density, by: str | None, category: str | None) -> pd.DataFrame:
    if any(frame.index.names) or hasattr(density.space, "table"):  # the cells come from the rows of an input
        frame = with_labels(frame)
    if by is None or category is None:
        return frame
    name = by.strip().lower()
    ours = name in CELL_COLUMNS or name.removesuffix("_low").removesuffix("_high") in density.listed
    return with_columns(frame, {"category" if ours else name: category})


def _picture(densities: Densities, kind: str) -> bytes:
    from orbweb.plot import panels

    figure = panels(densities)
    content = io.BytesIO()  # given a path, the JPEG encoder does not notice a write that stops short
    figure.savefig(content, format=kind, dpi=150)
    return content.getvalue()
