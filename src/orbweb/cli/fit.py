"""`orbweb fit`."""

from contextlib import ExitStack
from dataclasses import fields, replace
from typing import Any

import numpy as np

import orbweb as ow
from orbweb.cli.console import finish, progress_bar
from orbweb.cli.events import survey_of
from orbweb.cli.options import Options
from orbweb.cli.results import Densities, check_outputs, write_results
from orbweb.cli.spaces import length, open_space
from orbweb.core.space import Space
from orbweb.data.events import Events
from orbweb.data.partitions import Partitions
from orbweb.density import Density
from orbweb.errors import OutOfReach, optional
from orbweb.io.events.reader import Reader
from orbweb.io.events.reading import Reading
from orbweb.io.events.stores import OnCluster, local_store
from orbweb.io.events.survey import listed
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
MOST_CATEGORIES = 1000  # past this, the column is an id
MOST_PANELS = 36  # six by six can still be read


def run(options: Options) -> None:
    for name in ("resolution", "interval"):
        if getattr(options, name) is not None and not options.output:
            raise ValueError(f"--{name} goes with -o")
    with progress_bar(), ExitStack() as stack:
        survey = survey_of(options)
        space = open_space(options, survey)
        check_outputs(options, space)
        reader = Reader(survey, space)
        method = _method(options, space, reader.locator.radius)
        resolution = None
        if options.resolution is not None:
            resolution = length(options.resolution, space, "--resolution", reader.locator.radius)
        if options.scheduler:
            stack.enter_context(optional("distributed", "dask").Client(options.scheduler, timeout=10))
        events = Reading.of(survey, reader, OnCluster if options.scheduler else local_store)
        densities: Densities
        if options.by:
            options = replace(options, by=survey.roles["by"].strip())
            densities = _each_category(events, method, options)
        else:
            densities = {None: ow.estimate(space, events, method, seed=options.seed)}
        written = write_results(densities, options, resolution)
        lines = reader.summary(events.store.tally)
        for category, density in densities.items():
            lines.append(f"{options.by} = {category}: {density!r}" if options.by else repr(density))
        fits = [{"category": category, **_facts(density)} for category, density in densities.items()]
        facts = reader.facts(events.store.tally) | {
            "space": repr(space),
            "unit": space.unit,
            "space_notes": space.notes(),
        }
    finish(facts | ({"fits": fits} if options.by else _facts(densities[None])), lines, written, options.json)


def _each_category(events: Reading, method: Method, options: Options) -> Densities:
    """A category with nothing to tune on borrows the bandwidth of the others, and so stops none of them."""
    count = len(events.store.tally.categories)
    if count > (MOST_PANELS if options.plot else MOST_CATEGORIES):
        raise OutOfReach(
            f"--by {options.by} has {count:,} values. The limit is {MOST_CATEGORIES:,}, or {MOST_PANELS} with --plot"
        )
    parts = events.split()
    check_outputs(options, events.space, list(parts))

    def fitted(category: str, method: Method) -> Density:
        try:
            return ow.estimate(parts[category].space, parts[category], method, seed=options.seed)
        except ValueError as error:
            raise ValueError(f"{options.by} = {category!r}: {error}") from None

    lone = [category for category, part in parts.items() if method.needs.tuning and _is_lone(part.events)]
    densities = {category: fitted(category, method) for category in parts if category not in lone}
    if lone:
        others = list(densities.values()) or [ow.estimate(events.space, events, method, seed=options.seed)]
        borrowed = ow.Heat(np.median([density.bandwidth for density in others], axis=0).tolist())
        densities |= {category: fitted(category, borrowed) for category in lone}
        events.survey.assume(
            f"{options.by} = {listed(lone)} has only one place or group, so it takes the bandwidth of the other events"
        )
    return {category: densities[category] for category in parts}


def _is_lone(events: Events | Partitions) -> bool:
    """Whether all events are at one place or in one group, so that none can be held out."""
    if not isinstance(events, Events):
        return False
    return any(values is not None and (values == values[0]).all() for values in (events.points, events.groups))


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


def _method(options: Options, space: Space, radius: float | None) -> Method:
    name = (options.method or ("heat" if options.bandwidth else "auto")).lower().replace("_", "-")
    if name not in METHODS:
        raise ValueError(f"--method must be one of {', '.join(METHODS)}, got {options.method!r}")
    kind = getattr(ow, METHODS[name])
    settings = {}
    for setting in ("bandwidth", "finest"):
        if (text := getattr(options, setting)) is not None:
            if setting not in [field.name for field in fields(kind)]:
                raise ValueError(f"--method {name} takes no --{setting}")
            each_axis = setting == "bandwidth" and text.count(",") + 1 == np.size(
                getattr(getattr(space, "chart", None), "stretch", ())
            )
            parts = text.split(",") if each_axis else [text]
            lengths = [length(part, space, f"--{setting}", radius) for part in parts]
            settings[setting] = lengths if len(lengths) > 1 else lengths[0]
    return kind(**settings)
