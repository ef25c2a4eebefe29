"""Writing what a command found: all that was asked for, or none of it."""

import io
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from orbweb.answers.maps import raster
from orbweb.answers.result import Result
from orbweb.cli.checks import check_outputs, each_path, is_seen, targets
from orbweb.cli.console import within
from orbweb.cli.findings import Findings, Tables
from orbweb.cli.options import Options
from orbweb.cli.request import Request
from orbweb.columns import making_room, with_columns, with_labels
from orbweb.core.cells import Cells
from orbweb.core.fields import Mixture, Summary
from orbweb.core.terms import draws
from orbweb.density import Density
from orbweb.errors import OutOfReach
from orbweb.io.output import (
    PageFormat,
    RasterFormat,
    TableFormat,
    format_of,
    place_of,
    write_density,
    write_pixels,
    write_table,
)
from orbweb.io.staging import Stage, staged, writing
from orbweb.methods.base import Fit
from orbweb.progress import report

OUTLINE = 2000  # draws from each category's density, around which their common window is laid


def write_results(findings: Findings, request: Request) -> list[Path]:
    options = request.options
    results = findings.results
    check_outputs(options, next(iter(results.values())).space, list(results))
    writer = Writer(findings, request)
    with staged() as stage:
        # A raster comes first, since its size is the likeliest thing to be refused.
        for target in sorted(options.outputs, key=lambda path: not isinstance(format_of(path), RasterFormat)):
            report(f"writing {target}")
            writer.output(target, stage)
        for path, tables in ((options.hotspots, findings.hotspots), (options.contours, findings.contours)):
            if path:
                write_table([writer.joined(tables)], path, stage)
        if options.plot:
            report(f"drawing {options.plot}")
            picture = writer.picture(options.plot.suffix[1:].lower())
            with writing(options.plot):
                stage(options.plot).write_bytes(picture)
        for category, target in each_path(options.save, results).items():
            with writing(target):
                results[category].save(stage(target))
    return targets(options, list(results))


def write_scored(chunks: Iterable[pd.DataFrame], options: Options) -> list[Path]:
    """Write a table, given in chunks, to each output. With one output, the chunks are not held in memory."""
    chunks = list(chunks) if len(options.outputs) > 1 else chunks
    with staged() as stage:
        for target in options.outputs:
            write_table(chunks, target, stage)
    return options.outputs


class Writer:
    """Several categories share their cells and their pixels, so that they can be compared row by row."""

    def __init__(self, findings: Findings, request: Request) -> None:
        self.findings = findings
        self.results = findings.results
        self.request = request
        self.options = request.options
        self.first = next(iter(self.results.values()))

    @cached_property
    def common(self) -> Result | None:
        """A result that covers them all, and is as detailed as any. None if each has a space of its own."""
        first = self.first
        if len(self.results) == 1:
            return first
        if any(result.space is not first.space for result in self.results.values()):
            return None
        assert isinstance(first, Density) and first.method is not None
        field = Mixture([(1 / len(self.results), result.field) for result in self.results.values()])
        outline = [draws(result.domain, result.field, OUTLINE) for result in self.results.values()]
        outline += [result.events.points[:OUTLINE] for result in self.results.values() if result.events]
        points = np.vstack(outline)
        needs = first.method.needs
        domain = first.space.domain_for(
            Summary(points, np.full(len(points), 1 / len(points))), needs.stretch, needs.reach
        )
        return Density(first.space, None, Fit(None, field, field.scale, domain=domain), None, first.naming)

    @cached_property
    def cells(self) -> Cells | None:
        return None if self.common is None else self.common.partition(self.request.resolution)

    def output(self, target: Path, stage: Stage) -> None:
        kind = format_of(target)
        if isinstance(kind, TableFormat):
            write_table(self._frames(), target, stage)
        elif isinstance(kind, RasterFormat):
            pixels = raster(self.common or self.first, resolution=self.request.resolution)
            for category, path in each_path(target, self.results).items():
                write_pixels(self.results[category], pixels, path, stage)
        elif isinstance(kind, PageFormat):
            with writing(target):
                kind.write(self._shown, stage(target), **self._page_options())
        else:
            assert isinstance(self.first, Density)
            write_density(self.first, target, stage, self.request.resolution)

    def _frames(self) -> Iterator[pd.DataFrame]:
        """A table for each category. One with too few events for an interval gets empty bounds, and stops no other."""
        level = self.options.interval
        columns = None
        waiting = []  # until a table with bounds has given the columns
        failures = []
        for category, result in self.results.items():
            try:
                with within("the table" if level is None else f"bounds at {level:g}", category):
                    frame = self._labelled(self._frame(result, level), category)
                columns = frame.columns if columns is None else columns
            except OutOfReach:
                raise
            except ValueError as error:
                failures.append(error)
                bounds = [f"{name}_{end}" for name in result.listed for end in ("low", "high")]
                frame = self._labelled(making_room(self._frame(result, None), bounds), category)
            waiting.append(frame)
            while waiting and columns is not None:
                yield waiting.pop(0).reindex(columns=columns)
        if waiting:
            raise failures[0]

    def _frame(self, result: Result, level: float | None) -> pd.DataFrame:
        cells = self.cells or result.partition(self.request.resolution)
        frame = with_columns(result.naming.labelled(cells.frame()), result.columns(cells, level))
        from_rows = any(frame.index.names) or hasattr(place_of(result.space), "table")
        return with_labels(frame) if from_rows else frame

    def _labelled(self, frame: pd.DataFrame, category: str | None, ours: Iterable[str] = ()) -> pd.DataFrame:
        """With a column for the category, under the name of --by unless that is one of our own."""
        if self.options.by is None or category is None:
            return frame
        name = self.options.by.strip().lower()
        taken = ("size", "observed", "geometry", "row", *self.first.listed, *ours)
        clash = name.removesuffix("_low").removesuffix("_high") in taken
        return with_columns(frame, {"category" if clash else name: category})

    def joined(self, tables: Tables) -> pd.DataFrame:
        frames = [self._labelled(table.copy(), label, map(str, table.columns)) for label, table in tables.items()]
        return pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)

    @property
    def _shown(self) -> Result | Mapping[str | None, Result]:
        return self.results.get(None) or self.results

    def _by_label(self, values: Mapping[str | None, Any]) -> Any:
        """As pictures and pages take them: the one value for a lone panel, and otherwise the dict."""
        return next(iter(values.values())) if len(values) == 1 and None in self.results else values or None

    def _page_options(self) -> dict[str, Any]:
        return {
            "hotspots": self._by_label(self.findings.hotspots),
            "contours": self._by_label(self.findings.contours),
            "events": self.options.show_events,
        }

    def picture(self, kind: str) -> bytes:
        from orbweb import plot

        rose = self.options.is_wind and not self.options.show_events  # with its events, it is drawn as a map
        asked: dict[str, Any] = {
            "hotspots": self._by_label(self.findings.hotspots) if is_seen(self.first.space) and not rose else None,
            "calms": self._by_label(self.findings.calms) if rose else None,
            "levels": self.request.levels if self.options.contours and is_seen(self.first.space) else None,
            "events": self.options.show_events or None,
        }
        asked = {name: value for name, value in asked.items() if value is not None}
        if kind == "gif":
            return plot.gif(self._shown, **asked)
        content = io.BytesIO()  # given a path, the JPEG encoder does not notice a write that stops short
        plot.panels(self._shown, **asked).savefig(content, format=kind, dpi=150)
        return content.getvalue()
