"""`--exposure` and `--covariates`, checked against the space before any event is read."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from orbweb.arrays import Array
from orbweb.cli.options import Options
from orbweb.core.space import Space
from orbweb.errors import RowsError, reject
from orbweb.exposure.features import features_of
from orbweb.exposure.levels import MEANINGS
from orbweb.exposure.setup import Baseline
from orbweb.io.events.rows import Rows
from orbweb.io.output import place_of


def arguments(options: Options) -> dict[str, Any]:
    """Those of `estimate`."""
    names = [name.strip() for name in options.covariates.split(",")] if options.covariates else None
    return {"exposure": options.exposure, "exposure_is": options.exposure_is, "covariates": names}


@dataclass(frozen=True)
class Exposed:
    """Refuses the rows where there is no exposure, or leaves them out."""

    baseline: Baseline
    name: str
    drop: bool

    def __call__(self, rows: Rows, points: Array) -> Array:
        bad = self.baseline.unexposed(points)
        if not self.drop:
            cause = f"{bad.sum():,} of the events lie where {self.name} is zero or missing"
            reject(bad, cause, advice="To leave them out and count them, give --drop-unexposed")
        return points[rows.leave_out(bad, f"where {self.name} is zero or missing")]


def screen_for(options: Options, space: Space) -> Exposed | None:
    if not (options.exposure or options.covariates):
        return None
    option = "--exposure" if options.exposure else "--covariates"
    if options.exposure_is not in (None, *MEANINGS):
        raise ValueError(f"--exposure-is must be total or level, got {options.exposure_is!r}")
    if features_of(place_of(space)) is None:
        raise ValueError(f"{option} names a column of the space, so it needs --on with streets, polygons or a graph")
    try:
        baseline = Baseline.of(space, *arguments(options).values())
    except RowsError as error:
        raise ValueError(f"{options.on}: {error.describe(np.arange(1, error.rows.max() + 2), 'feature')}") from None
    except ValueError as error:
        raise ValueError(f"{options.on}: {error}") from None
    return Exposed(baseline, options.exposure, options.drop_unexposed) if options.exposure else None
