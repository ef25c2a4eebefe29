"""`orbweb fit`."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import orbweb as ow
from orbweb.cli import baseline
from orbweb.cli.checks import check_outputs, check_panels
from orbweb.cli.console import finish, progress_bar, within
from orbweb.cli.findings import Findings, contour_lines, hotspot_lines, records, tabulated
from orbweb.cli.lengths import Ruler
from orbweb.cli.options import Options
from orbweb.cli.request import Request, opened
from orbweb.cli.results import write_results
from orbweb.data.events import Events
from orbweb.data.partitions import Partitions
from orbweb.density import Density
from orbweb.errors import OutOfReach, optional
from orbweb.exposure.measure import Exposure
from orbweb.io.events.reader import Reader
from orbweb.io.events.reading import TableEvents
from orbweb.io.events.stores import OnCluster, local_store
from orbweb.io.events.survey import listed
from orbweb.methods.base import Method
from orbweb.methods.names import METHODS
from orbweb.progress import report

MOST_CATEGORIES = 1000  # past this, the column is an id
Parts = dict[str | None, TableEvents]


def run(options: Options) -> None:
    with progress_bar(), ExitStack() as stack:
        survey, space = opened(options)
        check_outputs(options, space)
        reader = Reader(survey, space, baseline.screen_for(options, space))
        ruler = Ruler(reader.space, reader.locator.radius, options.cycle)
        request = Request.of(options, ruler)
        method = _method(options, ruler)
        if options.scheduler:
            stack.enter_context(optional("distributed", "dask").Client(options.scheduler, timeout=10))
        events = TableEvents.of(survey, reader, OnCluster if options.scheduler else local_store)
        if options.by:
            options = replace(options, by=survey.roles["by"].strip())
            request = replace(request, options=options)
        parts = _parts(events, options)
        densities = _fitted(events, parts, method, options)
        findings = _findings(densities, parts, request)
        written = write_results(findings, request)
        lines = reader.summary(events.store.tally)
        for category, density in densities.items():
            lines.append(f"{options.by} = {category}: {density!r}" if options.by else repr(density))
            lines += _lines(density, findings, category, request)
        fits = [_facts(density, findings, category) for category, density in densities.items()]
        facts = events.facts | ({"fits": fits} if options.by else fits[0])
    finish(facts, lines, written, options.json)


def _parts(events: TableEvents, options: Options) -> Parts:
    if not options.by:
        return {None: events}
    count = len(events.store.tally.categories)
    if count > MOST_CATEGORIES:
        raise OutOfReach(f"--by {options.by} has {count:,} values. The limit is {MOST_CATEGORIES:,}")
    check_panels(options, count)
    if count == 1 and options.plot and options.plot.suffix.lower() == ".gif" and not options.time:
        raise ValueError(f"--by {options.by} has one value, so a .gif would have one frame. Use .png")
    parts: Parts = dict(events.split().items())
    check_outputs(options, events.space, list(parts))
    return parts


def _for(options: Options, category: str | None, step: Callable[[], Any]) -> Any:
    """Progress and errors name the category."""
    if category is None:
        return step()
    try:
        with within(f"{options.by} = {category}"):
            return step()
    except ValueError as error:
        raise ValueError(f"{options.by} = {category!r}: {error}") from None


def _fitted(events: TableEvents, parts: Parts, method: Method, options: Options) -> dict[str | None, Density]:
    """A category with nothing to tune on borrows the bandwidth of the others, and so stops none of them."""

    def fitted(part: TableEvents, method: Method) -> Density:
        estimate = partial(ow.estimate, part.space, part, method, seed=options.seed, **baseline.arguments(options))
        return _for(options, part.category, estimate)

    lone = [name for name, part in parts.items() if name is not None and method.needs.tuning and _is_lone(part.events)]
    densities = {category: fitted(part, method) for category, part in parts.items() if category not in lone}
    if lone:
        others = list(densities.values()) or [fitted(events, method)]
        borrowed = ow.Heat(np.median([density.bandwidth for density in others], axis=0).tolist())
        densities |= {category: fitted(parts[category], borrowed) for category in lone}
        events.survey.assume(
            f"{options.by} = {listed(lone)} has only one place or group, so it takes the bandwidth of the other events"
        )
    return {category: densities[category] for category in parts}


def _is_lone(events: Events | Partitions) -> bool:
    """Whether all events are at one place, or in one group with no order, so that none can be held out."""
    if not isinstance(events, Events):
        return False
    groups = events.groups if events.order is None else None
    return any(values is not None and (values == values[0]).all() for values in (events.points, groups))


def _findings(densities: dict[str | None, Density], parts: Parts, request: Request) -> Findings:
    options = request.options
    findings = Findings(dict(densities))
    for category, density in densities.items():
        if options.hotspots:
            findings.hotspots[category] = _for(options, category, partial(density.hotspots, **request.search))
        if options.contours:
            report("tracing the contours")
            findings.contours[category] = _for(options, category, partial(density.contours, request.levels))
        if options.is_wind and parts[category].calms:
            findings.calms[category] = parts[category].calms
    return findings


def _effects(density: Density) -> pd.DataFrame | None:
    measure = density.measure
    return measure.table.reset_index() if isinstance(measure, Exposure) and measure.table is not None else None


def _lines(density: Density, findings: Findings, category: str | None, request: Request) -> list[str]:
    lines = []
    if (effects := _effects(density)) is not None:
        lines += ["  effects    how many times the risk, with 95% intervals", *tabulated(effects)]
    elif request.options.covariates:
        lines.append("  effects    none, since the covariates are the same everywhere")
    if category in findings.calms:
        lines.append(f"  calm       {findings.calms[category]:.1%} of the readings")
    if category in findings.contours:
        lines += contour_lines(findings.contours[category], density)
    if category in findings.hotspots:
        lines += hotspot_lines(findings.hotspots[category], request.hotspot_level)
    return lines


def _facts(density: Density, findings: Findings, category: str | None) -> dict[str, Any]:
    assert density.source is not None
    facts = {
        "events": density.source.count,
        "total_weight": density.total,
        "method": type(density.method).__name__,
        "bandwidth": np.asarray(density.bandwidth).tolist(),
        "shares": density.shares,
        "notes": density.fit.notes,
    }
    tables = {
        "effects": _effects(density),
        "hotspots": findings.hotspots.get(category),
        "contours": findings.contours.get(category),
    }
    facts |= {name: records(table) for name, table in tables.items() if table is not None}
    if category in findings.calms:
        facts["calms"] = findings.calms[category]
    return facts if category is None else {"category": category, **facts}


def _method(options: Options, ruler: Ruler) -> Method:
    name = (options.method or ("auto" if options.bandwidth is None else "heat")).lower().replace("_", "-")
    if name not in METHODS:
        raise ValueError(f"--method must be one of {', '.join(METHODS)}, got {options.method!r}")
    kind = getattr(ow, METHODS[name])
    settings = {}
    for setting, read in (("bandwidth", ruler.bandwidth), ("finest", ruler.place)):
        if (text := getattr(options, setting)) is not None:
            if setting not in [field.name for field in fields(kind)]:
                raise ValueError(f"--method {name} takes no --{setting}")
            settings[setting] = read(text, f"--{setting}")
    return kind(**settings)
