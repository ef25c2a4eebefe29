"""`orbweb score`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from orbweb.cli.console import finish, progress_bar
from orbweb.cli.events import survey_of
from orbweb.cli.options import Options
from orbweb.cli.results import check_scored, write_scored
from orbweb.columns import with_columns
from orbweb.density import Density
from orbweb.io.events.reader import Batch, Reader
from orbweb.io.events.rows import Tally
from orbweb.io.model import load
from orbweb.progress import report


def run(options: Options) -> None:
    """Every row is written. One that cannot be placed gets empty cells."""
    check_scored(options)
    with progress_bar():
        density = load(options.model)
        survey = survey_of(options, density.naming)
        reader = Reader(survey, density.space)
        tallies = []

        def scored() -> Iterator[pd.DataFrame]:
            for chunk in survey.table.chunks():
                report("scoring")
                batch = reader.read(chunk)
                tallies.append(batch.tally)
                yield _with_scores(chunk, batch, density, options.interval)

        written = write_scored(scored(), options)
    tally = sum(tallies, Tally())
    finish(reader.facts(tally), reader.summary(tally, "no score"), written, options.json)


def _with_scores(chunk: pd.DataFrame, batch: Batch, density: Density, level: float | None) -> pd.DataFrame:
    values = density.field(batch.events.points)
    with np.errstate(divide="ignore"):
        found = {"density": values, "log_density": np.log(np.maximum(values, 0))}
    found["intensity"] = density.total * values
    if level is not None:
        found["density_low"], found["density_high"] = density.bounds(batch.events.points, level)
    columns = {name: np.full(len(chunk), np.nan) for name in found}
    for name, column in columns.items():
        column[batch.rows] = found[name]
    return with_columns(chunk.copy(), columns)
