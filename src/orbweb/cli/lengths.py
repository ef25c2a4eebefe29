"""From lengths with units, such as 300m or 2h, to numbers in a space's own unit."""

import re
from dataclasses import dataclass

import numpy as np

from orbweb.core.space import Space
from orbweb.errors import plural

METRES = {"mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3, "ft": 0.3048, "mi": 1609.344}
TURNS = {"deg": 1 / 360, "°": 1 / 360, "rad": 0.5 / np.pi, "arcmin": 1 / 21_600, "arcsec": 1 / 1_296_000}
HOURS = {"s": 1 / 3600, "min": 1 / 60, "h": 1.0, "d": 24.0, "w": 168.0, "y": 8766.0}
WHOLE_TURN = {"degree": 360.0, "radian": 2 * np.pi}


@dataclass(frozen=True)
class Ruler:
    """Reads lengths on one space.

    Attributes:
        radius: That of a globe, in metres.
        cycle: The user's --cycle, which says what a circle's numbers are.
    """

    space: Space
    radius: float | None = None
    cycle: str | None = None

    @property
    def unit(self) -> str:
        return "day" if self.cycle in ("week", "year") else self.space.unit

    @property
    def _units(self) -> dict[str, float]:
        metres = self.radius or getattr(getattr(self.space, "ground", None), "metres", None) or self.unit == "metre"
        units = {name: size / metres for name, size in METRES.items() if metres}
        if self.unit in WHOLE_TURN:
            units |= {name: turns * WHOLE_TURN[self.unit] for name, turns in TURNS.items()}
        if self.unit in ("hour", "day"):
            units |= {name: hours / HOURS[self.unit[0]] for name, hours in HOURS.items()}
        return units

    def length(self, text: str, option: str) -> float:
        found = re.fullmatch(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([a-z°]*)\s*", text.lower())
        units = self._units
        if not found or found[2] not in ("", *units):
            known = f", or with one of {', '.join(units)}" if units else ""
            raise ValueError(f"{option} must be a number of {plural(self.unit)}{known}, got {text!r}")
        if not 0 < float(found[1]) < np.inf:
            raise ValueError(f"{option} must be positive, got {text!r}")
        return float(found[1]) * units.get(found[2], 1.0)

    def _sides(self) -> tuple[Ruler, Ruler]:
        assert self.space.factors is not None
        first, second = self.space.factors.spaces
        return Ruler(first, self.radius), Ruler(second, cycle=self.cycle)

    def place(self, text: str, option: str) -> float:
        """A length on a product's first factor, or on any other space."""
        return (self._sides()[0] if self.space.factors else self).length(text, option)

    def resolution(self, text: str) -> float | tuple[float | None, float | None]:
        """On a product there is one for each factor, and either may be left out."""
        if self.space.factors is None:
            return self.length(text, "--resolution")
        texts = text.partition(",")[::2]
        first, second = (
            ruler.length(own, "--resolution") if own.strip() else None
            for ruler, own in zip(self._sides(), texts, strict=True)
        )
        return first, second

    def bandwidth(self, text: str, option: str) -> float | list[float]:
        """On a product there is one for each factor, and a flat space may have one for each axis."""
        if self.space.factors:
            first, second = self._sides()
            own, comma, last = text.rpartition(",")
            if not comma:
                raise ValueError(
                    f"{option} needs two lengths here, in {plural(first.unit)} and in {plural(second.unit)}, "
                    f"with a comma between them. Got {text!r}"
                )
            return [*np.ravel(first.bandwidth(own, option)).tolist(), second.length(last, option)]
        axes = np.size(getattr(getattr(self.space, "chart", None), "stretch", ()))
        if axes > 1 and text.count(",") + 1 == axes:
            return [self.length(part, option) for part in text.split(",")]
        return self.length(text, option)
