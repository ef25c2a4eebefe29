"""`orbweb score`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from orbweb.arrays import Array
from orbweb.cli.checks import check_scored
from orbweb.cli.console import finish, progress_bar
from orbweb.cli.options import Options
from orbweb.cli.request import survey_of
from orbweb.cli.results import write_scored
from orbweb.columns import with_columns
from orbweb.comparison.layers import Contrast
from orbweb.comparison.result import Comparison
from orbweb.density import Density
from orbweb.io.events.reader import Batch, Reader
from orbweb.io.events.rows import Tally
from orbweb.io.model import load
from orbweb.progress import report


def run(options: Options) -> None:
    """Every row is written. One that cannot be placed gets empty cells."""
    check_scored(options)
    with progress_bar():
        model = load(options.model)
        survey = survey_of(options, model.naming)
        reader = Reader(survey, model.space)
        tallies = []

        def scored() -> Iterator[pd.DataFrame]:
            for chunk in survey.table.chunks():
                report("scoring")
                batch = reader.read(chunk)
                tallies.append(batch.tally)
                yield _with_scores(chunk, batch, model, options.interval)

        written = write_scored(scored(), options)
    tally = sum(tallies, Tally())
    finish(reader.facts(tally), reader.summary(tally, "no score"), written, options.json)


def _with_scores(chunk: pd.DataFrame, batch: Batch, model: Density | Comparison, level: float | None) -> pd.DataFrame:
    points = batch.events.points
    found = _densities(model, points, level) if isinstance(model, Density) else _risks(model, points, level)
    columns = {name: np.full(len(chunk), np.nan) for name in found}
    for name, column in columns.items():
        column[batch.rows] = found[name]
    return with_columns(chunk.copy(), columns)


def _densities(density: Density, points: Array, level: float | None) -> dict[str, Array]:
    values = density.field(points)
    with np.errstate(divide="ignore"):
        found = {"density": values, "log_density": np.log(np.maximum(values, 0))}
    found["intensity"] = density.total * values
    found |= {name: density.layers[name].at(points) for name in ("exposure", "rate") if name in density.layers}
    if level is not None:
        found["density_low"], found["density_high"] = density.bounds(points, level)
    if level is not None and "rate" in found:
        per_density = density.total / np.where(found["exposure"] > 0, found["exposure"], np.nan)
        found |= {f"rate_{end}": found[f"density_{end}"] * per_density for end in ("low", "high")}
    return found


def _risks(comparison: Comparison, points: Array, level: float | None) -> dict[str, Array]:
    layers = {name: comparison.layers[name] for name in comparison.listed}
    found = {name: layer.at(points) for name, layer in layers.items()}
    for name, layer in layers.items():
        if level is not None and isinstance(layer, Contrast):
            found[f"{name}_low"], found[f"{name}_high"] = layer.interval(points, level)
    return found
