"""`orbweb compare`."""

from dataclasses import replace
from typing import Any

import orbweb as ow
from orbweb.cli.checks import check_outputs, check_panels
from orbweb.cli.console import finish, progress_bar, within
from orbweb.cli.findings import Findings, hotspot_lines, records, tabulated
from orbweb.cli.lengths import Ruler
from orbweb.cli.options import Options
from orbweb.cli.request import Request, opened
from orbweb.cli.results import write_results
from orbweb.comparison.result import Comparison
from orbweb.io.events.reader import Reader
from orbweb.io.events.reading import TableEvents
from orbweb.io.events.survey import listed
from orbweb.progress import report

MOST_OVERLAPS = 8  # labels, whose 28 pairs still make a table to read


def run(options: Options) -> None:
    if options.plot and options.plot.suffix.lower() == ".gif":
        raise ValueError("a comparison's --plot is one picture, so it must end in .png, .pdf or .svg")
    with progress_bar():
        survey, space = opened(options)
        options = replace(options, by=survey.roles["by"].strip())
        check_outputs(options, space)
        reader = Reader(survey, space)
        request = Request.of(options, Ruler(reader.space, reader.locator.radius))
        events = TableEvents.of(survey, reader)
        labels = list(events.store.tally.categories)
        check_panels(options, len(labels))
        comparison = ow.compare(events.space, events, reference=_reference(options, labels), seed=options.seed)
        findings = Findings({None: comparison})
        lines = [*reader.summary(events.store.tally), repr(comparison)]
        facts: dict[str, Any] = events.facts | _facts(comparison)
        if 2 < len(labels) <= MOST_OVERLAPS:
            report("measuring the overlaps")
            overlaps = comparison.overlaps()
            lines += ["  overlaps   of each pair, with 95% intervals", *tabulated(overlaps)]
            facts["overlaps"] = records(overlaps)
        for label in _searched(comparison) if options.hotspots else ():
            with within(label):
                table = findings.hotspots[label] = comparison.hotspots(label, **request.search)
            lines += hotspot_lines(table, request.hotspot_level, f"{options.by} = {label}")
            facts.setdefault("hotspots", []).extend({"label": label, **row} for row in records(table))
        written = write_results(findings, request)
    finish(facts, lines, written, options.json)


def _reference(options: Options, labels: list[str]) -> str | None:
    """The label that the user means, in any letter case."""
    if options.reference is None:
        return None
    wanted = options.reference.strip()
    found = [label for label in labels if label.casefold() == wanted.casefold()]
    if wanted not in labels and len(found) != 1:
        raise ValueError(f"--reference must be a value of {options.by}: {listed(sorted(labels))}. Got {wanted!r}")
    return wanted if wanted in labels else found[0]


def _searched(comparison: Comparison) -> list[str]:
    """The labels whose risk is mapped."""
    if len(comparison.labels) == 2:
        return [str(comparison.focus)]
    return [str(label) for label in comparison.labels if label != comparison.reference]


def _facts(comparison: Comparison) -> dict[str, Any]:
    facts = {
        "events": comparison.source.count,
        "labels": comparison.counts,
        "reference": comparison.reference,
        "p_value": comparison.p_value,
        "notes": comparison.notes,
    }
    if len(comparison.labels) == 2:
        facts |= {"overlap": comparison.overlap, "overlap_interval": list(comparison.overlap_interval())}
    return facts
