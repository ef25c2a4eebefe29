"""The files that `orbweb fit` writes."""

import re
from pathlib import Path
from typing import Any

import numpy as np

import orbweb as ow
from orbweb.cli.console import check_targets
from orbweb.cli.options import Options
from orbweb.cli.reader import Reader
from orbweb.columns import with_columns
from orbweb.core.space import Space
from orbweb.density import Density
from orbweb.errors import share
from orbweb.io import output
from orbweb.io.staging import staged
from orbweb.progress import report

PICTURES = (".png", ".pdf", ".svg", ".jpg", ".jpeg")
Densities = dict[str | None, Density]


def check_outputs(options: Options, space: Space) -> None:
    if options.interval is not None:
        share(options.interval, "--interval")
    if options.plot and options.plot.suffix.lower() not in PICTURES:
        raise ValueError(f"--plot must end in one of {', '.join(PICTURES)}")
    mapped = hasattr(space, "ground") or isinstance(space, ow.Sphere)
    whole = [".fits"] * isinstance(space, ow.Sphere) + [".ply"] * isinstance(space, ow.Mesh)
    allowed = [*output.TABLES, *(output.DRIVERS if mapped else ()), *(() if options.by or options.interval else whole)]
    if options.output and options.output.suffix.lower() not in allowed:
        raise ValueError(f"for this space and these options, -o must end in one of {', '.join(allowed)}")


def write_results(densities: Densities, reader: Reader, options: Options, resolution: float | None) -> list[Path]:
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
