"""`orbweb fit`."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import fields
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

import orbweb as ow
from orbweb.cli.columns import open_events
from orbweb.cli.console import account, check_targets, finish, progress_bar
from orbweb.cli.options import Options
from orbweb.cli.reader import Reader, Tally
from orbweb.cli.spaces import length, open_space
from orbweb.data.events import Events
from orbweb.data.lazy import Tasks
from orbweb.data.partitions import Chunks, Partitions
from orbweb.density import Density, with_columns
from orbweb.errors import OutOfReach, optional, share
from orbweb.io import output
from orbweb.io.staging import staged
from orbweb.io.tables import Parquet, Table
from orbweb.methods.base import Method
from orbweb.progress import report
from orbweb.spaces.base import Space

METHODS = {
    "auto": "Auto",
    "heat": "Heat",
    "littlewood-paley": "LittlewoodPaley",
    "series": "Series",
    "lepski": "Lepski",
    "needlet": "Needlet",
    "bayes": "Bayes",
}
PICTURES = (".png", ".pdf", ".svg", ".jpg", ".jpeg")
MOST_CATEGORIES, MOST_PANELS = 1000, 36
Densities = dict[str | None, Density]


def run(options: Options) -> None:
    targets = [path for path in (options.output, options.plot, options.save) if path]
    check_targets(targets, [options.events, Path(options.on)])
    with progress_bar(), ExitStack() as stack:
        table = open_events(options)
        space = open_space(options, table)
        _check_outputs(options, space)
        method, reader = _method(options, space), Reader(table, space, options)
        resolution = length(options.resolution, space, "--resolution") if options.resolution else None
        if options.scheduler:
            stack.enter_context(optional("distributed", "dask").Client(options.scheduler, timeout=10))
        tally, events_of = _events(table, reader, bool(options.scheduler))
        if tally.rows == tally.left_out.total():
            reasons = "".join(f"; {count:,} {reason}" for reason, count in tally.left_out.items())
            raise ValueError(f"{table.path} has no events{reasons}")
        most = MOST_PANELS if options.plot else MOST_CATEGORIES
        if len(tally.categories) > most:
            raise OutOfReach(
                f"--by {options.by} has {len(tally.categories):,} values. "
                f"The limit is {MOST_CATEGORIES:,}, or {MOST_PANELS} with --plot"
            )
        densities: Densities = {}
        categories: list[str | None] = [*sorted(tally.categories)] or [None]
        for category in categories:
            try:
                densities[category] = ow.estimate(space, events_of(category), method, seed=options.seed)
            except ValueError as error:
                raise ValueError(f"{options.by} = {category!r}: {error}" if options.by else str(error)) from None
        written = _write(densities, reader, options, resolution)
        facts, lines = account(reader, tally)
        for category, density in densities.items():
            lines.append(f"{options.by} = {category}: {density!r}" if options.by else repr(density))
        fits = [{"category": category, **_facts(density)} for category, density in densities.items()]
        facts |= {"space": repr(space), "unit": space.unit, "space_notes": space.notes()}
    finish(facts | ({"fits": fits} if options.by else _facts(densities[None])), lines, written, options.json)


def _facts(density: Density) -> dict[str, Any]:
    assert density.source is not None
    return {
        "events": density.source.count,
        "total_weight": density.total,
        "method": type(density.method).__name__,
        "bandwidth": np.asarray(density.bandwidth).tolist(),
        "shares": density.shares,
        "notes": density.fit.notes,
    }


def _method(options: Options, space: Space) -> Method:
    name = (options.method or ("heat" if options.bandwidth else "auto")).lower().replace("_", "-")
    if name not in METHODS:
        raise ValueError(f"--method must be one of {', '.join(METHODS)}, got {options.method!r}")
    kind, settings = getattr(ow, METHODS[name]), {}
    for setting in ("bandwidth", "finest"):
        if (text := getattr(options, setting)) is not None:
            if setting not in [field.name for field in fields(kind)]:
                raise ValueError(f"--method {name} takes no --{setting}")
            parts = (
                text.split(",")
                if setting == "bandwidth" and text.count(",") + 1 == getattr(space, "stretch", np.ones(0)).size
                else [text]
            )
            lengths = [length(part, space, f"--{setting}") for part in parts]
            settings[setting] = lengths if len(lengths) > 1 else lengths[0]
    return kind(**settings)


def _check_outputs(options: Options, space: Space) -> None:
    if options.interval is not None:
        share(options.interval, "--interval")
    if options.plot and options.plot.suffix.lower() not in PICTURES:
        raise ValueError(f"--plot must end in one of {', '.join(PICTURES)}")
    mapped = hasattr(space, "ground") or isinstance(space, ow.Sphere)
    whole = [".fits"] * isinstance(space, ow.Sphere) + [".ply"] * isinstance(space, ow.Mesh)
    allowed = [*output.TABLES, *(output.DRIVERS if mapped else ()), *(() if options.by or options.interval else whole)]
    if options.output and options.output.suffix.lower() not in allowed:
        raise ValueError(f"for this space and these options, -o must end in one of {', '.join(allowed)}")


def _piece(table: Parquet | None, reader: Reader, piece: Any) -> Iterator[Any]:
    return map(reader.read, [piece] if table is None else table.read(piece, reader.needed))


def _piece_tally(table: Parquet | None, reader: Reader, piece: Any) -> Tally:
    return sum((batch.tally for batch in _piece(table, reader, piece)), Tally())


def _piece_events(table: Parquet | None, reader: Reader, category: str | None, index: int, piece: Any) -> Events:
    return Events.joined([batch.of(category) for batch in _piece(table, reader, piece)])


def _events(
    table: Table, reader: Reader, on_cluster: bool
) -> tuple[Tally, Callable[[str | None], Events | Partitions]]:
    """Check and count every row. Returns the tally, and a function from a category to its events."""
    if on_cluster:  # workers read Parquet themselves; other formats are read here and sent
        dask = optional("dask", "dask")
        remote = table.shared() if isinstance(table, Parquet) else None
        pieces = [
            dask.delayed(piece, traverse=False) for piece in (remote.pieces if remote else table.chunks(reader.needed))
        ]
        count = dask.delayed(partial(_piece_tally, remote, reader))
        tally = sum(dask.compute(*map(count, pieces)), Tally())
        return tally, lambda category: Tasks(partial(_piece_events, remote, reader, category), [(p,) for p in pieces])

    def batches() -> Iterator[Any]:
        for chunk in table.chunks(reader.needed):
            report(f"reading up to {table.noun} {chunk.index[-1]:,}" if len(chunk) else "reading")
            yield reader.read(chunk)

    stream = batches()
    kept = list(islice(stream, 4))  # a file of this many chunks is simply held in memory
    tally = sum((batch.tally for batch in kept), Tally())
    if (more := next(stream, None)) is None:
        return tally, lambda category: Events.joined([batch.of(category) for batch in kept])
    tally = sum((batch.tally for batch in stream), tally + more.tally)
    return tally, lambda category: Chunks(lambda: (batch.of(category) for batch in batches()))


def _write(densities: Densities, reader: Reader, options: Options, resolution: float | None) -> list[Path]:
    written = []
    with staged() as stage:
        if options.output:
            report(f"writing {options.output}")
            path, suffix = stage(options.output), options.output.suffix.lower()
            if suffix == ".ply":
                output.write_ply(densities[None], path, resolution)
            elif suffix == ".fits":
                output.write_healpix(densities[None], path, resolution, reader.sky)
            else:
                frames = (_frame(density, category, reader, resolution) for category, density in densities.items())
                output.write_table(frames, path, options.output)
            written.append(options.output)
        if options.plot:
            report(f"drawing {options.plot}")
            _picture(densities, reader, stage(options.plot))
            written.append(options.plot)
        for category, density in densities.items() if options.save else ():
            assert options.save is not None
            label = "" if category is None else "-" + re.sub(r"[^\w.-]+", "_", category)[:80]
            written.append(options.save.with_stem(options.save.stem + label))
            check_targets(written, [options.events, Path(options.on)])
            density.save(stage(written[-1]))
    return written


def _frame(density: Density, category: str | None, reader: Reader, resolution: float | None) -> Any:
    frame = density.to_frame(resolution, interval=reader.options.interval)
    if reader.kind in ("circle", "clock", "torus", "euclidean"):  # axes take the names of their columns
        axes = {name.strip(): frame.pop(old) for name, old in zip(reader.columns, list(frame.columns), strict=False)}
        axes = {f"input_{name}" if name.lower() in frame.columns else name: values for name, values in axes.items()}
        frame = frame.assign(**axes)[[*axes, *frame.columns]]
    elif reader.kind != "sphere":
        frame = output.with_labels(frame)
    if category is None:
        return frame
    name = reader.extras["by"].strip()
    return with_columns(
        frame, {"category" if name.lower() in ("density", "intensity", "size", "geometry") else name.lower(): category}
    )


def _picture(densities: Densities, reader: Reader, path: Path) -> None:
    from matplotlib.figure import Figure

    from orbweb.plot import figure_size

    across = int(np.ceil(np.sqrt(len(densities))))
    down, (width, height) = -(-len(densities) // across), figure_size(next(iter(densities.values())))
    shrink = max(across**-0.5, 0.6)
    figure = Figure((width * across * shrink, height * down * shrink), layout="constrained")
    options: dict[str, Any] = {"sky": True} if reader.sky else {}
    if reader.kind in ("torus", "euclidean"):
        options["labels"] = reader.columns
    for place, (category, density) in enumerate(densities.items(), 1):
        ax = density.plot(figure.add_subplot(down, across, place), **options)
        if category is not None:
            ax.set_title(category or "(empty)", parse_math=False, loc="left")
    figure.savefig(path, dpi=150)
