"""`orbweb fit`."""

from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

import orbweb as ow
from orbweb.cli.account import account
from orbweb.cli.columns import open_events
from orbweb.cli.console import check_targets, finish, progress_bar
from orbweb.cli.events import read_events
from orbweb.cli.options import Options
from orbweb.cli.reader import Reader
from orbweb.cli.results import Densities, check_outputs, write_results
from orbweb.cli.spaces import length, open_space
from orbweb.core.space import Space
from orbweb.density import Density
from orbweb.errors import OutOfReach, optional
from orbweb.methods.base import Method

METHODS = {
    "auto": "Auto",
    "heat": "Heat",
    "littlewood-paley": "LittlewoodPaley",
    "series": "Series",
    "lepski": "Lepski",
    "needlet": "Needlet",
    "bayes": "Bayes",
}
MOST_CATEGORIES, MOST_PANELS = 1000, 36


def run(options: Options) -> None:
    targets = [path for path in (options.output, options.plot, options.save) if path]
    check_targets(targets, [options.events, Path(options.on)])
    with progress_bar(), ExitStack() as stack:
        table = open_events(options)
        space = open_space(options, table)
        check_outputs(options, space)
        method, reader = _method(options, space), Reader(table, space, options)
        resolution = length(options.resolution, space, "--resolution") if options.resolution else None
        if options.scheduler:
            stack.enter_context(optional("distributed", "dask").Client(options.scheduler, timeout=10))
        tally, events_of = read_events(table, reader, bool(options.scheduler))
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
        written = write_results(densities, reader, options, resolution)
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
            each_axis = setting == "bandwidth" and text.count(",") + 1 == np.size(
                getattr(getattr(space, "chart", None), "stretch", ())
            )
            parts = text.split(",") if each_axis else [text]
            lengths = [length(part, space, f"--{setting}") for part in parts]
            settings[setting] = lengths if len(lengths) > 1 else lengths[0]
    return kind(**settings)
