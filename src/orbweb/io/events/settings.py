"""What a user says about a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from orbweb.io.events.conditions import Condition, conditions
from orbweb.spaces.dates import PERIODS, Cycle

ANGLES = ("degrees", "radians", "hours")
# The settings that only some spaces have a use for, and what each is for.
PARTICULAR = {
    "crs": "places on the ground or the globe",
    "angles": "columns of angles",
    "phase": "rotations",
    "drop_far": "streets, regions and meshes",
    "keep_calms": "a column of directions",
}


@dataclass(frozen=True)
class Settings:
    """The arguments of `read_events`, which says what each means."""

    columns: str | Sequence[str] | Mapping[str, str] | None = None
    weights: str | None = None
    counts: str | None = None
    groups: str | None = None
    order: str | Literal[False] | None = None
    time: str | None = None
    cycle: Cycle | None = None
    dayfirst: bool | None = None
    by: str | None = None
    where: str | Sequence[str] | None = None
    missing: str | float | Sequence[str | float] | None = None
    crs: object = None
    angles: str | None = None
    phase: str | None = None
    drop_far: bool = False
    keep_calms: bool = False
    layer: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be . or , but got {self.decimal!r}")
        if self.cycle not in (None, *PERIODS):
            raise ValueError(f"--cycle must be one of {', '.join(PERIODS)}, got {self.cycle!r}")
        for role, name in {"order": None if self.order is False else self.order, "time": self.time}.items():
            if not isinstance(name, str | None):
                raise ValueError(f"{role} must be the name of a column, got {type(name).__name__}")
        if self.cycle and self.time is None:
            raise ValueError("--cycle goes with --time")
        if self.angles not in (None, *ANGLES):
            raise ValueError(f"--angles must be one of {', '.join(ANGLES)}, got {self.angles!r}")

    @property
    def listed(self) -> list[str]:
        """The entries of `columns`, each a name or MEANING=NAME."""
        if isinstance(self.columns, Mapping):
            return [f"{meaning}={name}" for meaning, name in self.columns.items()]
        if isinstance(self.columns, str):
            return self.columns.split(",")
        return [] if self.columns is None else [str(name) for name in self.columns]

    @property
    def roles(self) -> dict[str, str]:
        """The columns that say something about an event other than its place."""
        names = {"weights": self.weights, "counts": self.counts, "groups": self.groups, "by": self.by}
        for role, name in names.items():
            if not isinstance(name, str | None):
                raise ValueError(f"{role} must be the name of a column, got {type(name).__name__}")
        return {role: name for role, name in names.items() if name}

    @property
    def conditions(self) -> list[Condition]:
        return conditions([self.where] if isinstance(self.where, str) else self.where or [])

    @property
    def codes(self) -> tuple[str, ...]:
        """The missing-value codes, in lower case."""
        if self.missing is None:
            return ()
        given = [self.missing] if isinstance(self.missing, str | float | int) else self.missing
        return tuple(code.strip().lower() for entry in given for code in str(entry).split(","))

    @property
    def particular(self) -> list[str]:
        """Those of `PARTICULAR` that were given."""
        return [name for name in PARTICULAR if getattr(self, name) is not None and getattr(self, name) is not False]
