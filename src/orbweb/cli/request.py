"""What fit and compare share: opening the events and their space, and settling all that is asked before any fit."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from orbweb.cli.lengths import Ruler
from orbweb.cli.options import Options, spelled
from orbweb.cli.spaces import open_space
from orbweb.core.space import Space
from orbweb.data.naming import Naming
from orbweb.io.events.locators.registry import with_time
from orbweb.io.events.settings import Settings
from orbweb.io.events.survey import Survey

LEVELS = (0.5, 0.95)
HOTSPOT_LEVEL = 0.05
LEAST_LEVEL = 1e-4  # which takes ten times the usual simulations
SIMULATIONS = 999
# Each of these options has no effect without the other.
COMPANIONS = {
    "resolution": "output",
    "interval": "output",
    "levels": "contours",
    "hotspot_level": "hotspots",
    "hotspot_radius": "hotspots",
    "exposure_is": "exposure",
    "drop_unexposed": "exposure",
}


def survey_of(options: Options, model: Naming | None = None) -> Survey:
    """Every setting but two has an option of its own name."""
    if options.no_order and options.order:
        raise ValueError("--order and --no-order contradict each other")
    given = {field.name: getattr(options, field.name) for field in fields(Settings)}
    given |= {"layer": options.events_layer, "order": False if options.no_order else options.order}
    return Survey.open(options.events, Settings(**given), model)


def opened(options: Options) -> tuple[Survey, Space]:
    for name, other in COMPANIONS.items():
        if options.given(name) and not options.given(other):
            raise ValueError(f"{spelled(name)} goes with {spelled(other)}")
    for name in ("by", "time", "exposure", "covariates", "order", "weights", "counts", "groups", "on"):
        if options.given(name) and not getattr(options, name).strip():
            raise ValueError(f"{spelled(name)} is empty")
    if options.seed < 0:
        raise ValueError(f"--seed must not be negative, got {options.seed}")
    survey = survey_of(options)
    return survey, with_time(survey, lambda places: open_space(options, places))


@dataclass(frozen=True)
class Request:
    """The options, with those that shape the answers read as numbers in the space's unit."""

    options: Options
    resolution: Any = None
    levels: tuple[float, ...] = LEVELS
    hotspot_level: float = HOTSPOT_LEVEL
    hotspot_radius: float | None = None

    @classmethod
    def of(cls, options: Options, ruler: Ruler) -> Self:
        level = HOTSPOT_LEVEL if options.hotspot_level is None else options.hotspot_level
        if not LEAST_LEVEL <= level < 1:
            raise ValueError(f"--hotspot-level must be at least {LEAST_LEVEL:g} and under 1, got {level:g}")
        levels = LEVELS if options.levels is None else _levels(options.levels)
        if options.plot and options.levels:
            from orbweb.plot.options import MOST_LEVELS

            if len(levels) > MOST_LEVELS:
                raise ValueError(f"--plot can outline at most {MOST_LEVELS} --levels, got {len(levels)}")
        return cls(
            options,
            None if options.resolution is None else ruler.resolution(options.resolution),
            levels,
            level,
            None if options.hotspot_radius is None else ruler.place(options.hotspot_radius, "--hotspot-radius"),
        )

    @property
    def search(self) -> dict[str, Any]:
        """The arguments of `hotspots`, with enough simulations for the level."""
        simulations = max(SIMULATIONS, int(np.ceil(1 / self.hotspot_level)) - 1)
        return {"level": self.hotspot_level, "radius": self.hotspot_radius, "simulations": simulations}


def _levels(text: str) -> tuple[float, ...]:
    parts = [part.strip() for part in text.split(",")]
    try:
        levels = [float(part.removesuffix("%")) / (100 if part.endswith("%") else 1) for part in parts]
    except ValueError:
        levels = []
    if not levels or not all(0 < level < 1 for level in levels):
        raise ValueError(f"--levels must be shares such as 0.5,0.95 or 50%,95%, got {text!r}")
    return tuple(sorted(set(levels)))
