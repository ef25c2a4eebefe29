"""What a user asked for on the command line. `orbweb fit --help` says what each means."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    events: Path = Path()
    model: Path = Path()
    on: str = ""
    method: str | None = None
    bandwidth: str | None = None
    finest: str | None = None
    output: Path | None = None
    plot: Path | None = None
    save: Path | None = None
    resolution: str | None = None
    interval: float | None = None
    columns: str | None = None
    weights: str | None = None
    counts: str | None = None
    groups: str | None = None
    order: str | None = None
    by: str | None = None
    where: list[str] | None = None
    missing: list[str] | None = None
    keep_calms: bool = False
    crs: str | None = None
    layer: str | None = None
    events_layer: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    period: str | None = None
    bounds: str | None = None
    symmetry: str | None = None
    angles: str | None = None
    phase: str | None = None
    join_crossings: bool = False
    max_distance: str | None = None
    drop_far: bool = False
    scheduler: str | None = None
    seed: int = 0
    json: bool = False
