"""The picture of a circle: a rose of the events under the estimate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike
from scipy.ndimage import uniform_filter1d

from orbweb.arrays import Array
from orbweb.plot import hotspots as marks
from orbweb.plot.boxes import spaced
from orbweb.plot.colours import MASKED, spelled
from orbweb.plot.curves import Curve
from orbweb.plot.levels import density_of, levels_of
from orbweb.plot.picture import NO_EVENTS
from orbweb.plot.quantity import Quantity
from orbweb.plot.spans import landmarks
from orbweb.plot.style import FAINT, GRID, INK, SMALL, tint

if TYPE_CHECKING:
    from pandas import DataFrame

RADIANS = ("0", "π/4", "π/2", "3π/4", "π", "5π/4", "3π/2", "7π/4")
PETALS = 36  # of ten degrees each
CALENDAR_PETALS = {24.0: 24, 7.0: 28}  # of an hour each, and of a quarter of a day
FEWEST_POINTS = 7  # of a compass or a week, whose values get a petal each
RINGS = 0.35, 0.6, 0.82  # about where they lie, as shares of the radius


@dataclass(frozen=True)
class Dial:
    """A circle laid out as a compass or a clock, or in radians as in mathematics. Its rim has radius 1."""

    ax: Axes
    period: float
    unit: str

    @property
    def halves(self) -> int:
        """Directions without a sign fill both halves."""
        return 2 if np.isclose(self.period, (180, np.pi)).any() else 1

    @property
    def turn(self) -> float:
        return self.period * self.halves

    def _angle(self, position: ArrayLike) -> Array:
        angle = 2 * np.pi * np.asarray(position) / self.turn
        return angle if self.unit == "radian" else np.pi / 2 - angle

    def usual_marks(self) -> tuple[Array, list[str], Array]:
        """What `dress` takes."""
        turn = self.turn
        if turn % 8 == 0 or self.unit != "unit" or turn > 24:
            ticks = np.arange(8) * turn / 8
        else:  # a short period in whole units
            ticks = np.arange(0, turn, max(1, turn // 8)) if turn >= 4 else np.arange(4) * turn / 4
        form = {"degree": "{:g}°", "hour": "{:02.0f}:00"}.get(self.unit, "{:.4g}")
        return ticks, list(RADIANS) if self.unit == "radian" else [form.format(tick) for tick in ticks], ticks

    def place(self, position: ArrayLike, radius: ArrayLike) -> tuple[Array, Array]:
        angle, length = np.broadcast_arrays(self._angle(position), radius)
        return (angle, length) if self.ax.name == "polar" else (length * np.cos(angle), length * np.sin(angle))

    def sector(self, start: float, end: float, inner: float, outer: float, colour: ColorType, rim: float = 0.6) -> None:
        arc = np.linspace(start, end, 2 + int(200 * (end - start) / self.turn))
        for shift in self.period * np.arange(self.halves):
            corners = self.place(np.append(arc, arc[::-1]) + shift, np.repeat([outer, inner], len(arc)))
            self.ax.fill(*corners, facecolor=colour, edgecolor="white", linewidth=rim)

    def curve(self, x: Array, radius: Array, colour: ColorType, width: float) -> None:
        position = np.concatenate([x + shift for shift in self.period * np.arange(self.halves)] + [x[:1] + self.turn])
        self.ax.plot(*self.place(position, np.append(np.tile(radius, self.halves), radius[0])), color=colour, lw=width)

    def write(self, position: float, radius: float, text: str, **style: Any) -> None:
        x, y = self.place(position, radius)
        self.ax.text(float(x), float(y), text, **style)

    def ring(self, radius: float, label: str, position: float) -> None:
        self.ax.plot(*self.place(np.linspace(0, self.turn, 361), radius), color=GRID, linewidth=0.4, zorder=0.5)
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
        self.write(position, radius, label, size=SMALL - 1, c=FAINT, ha="center", va="center", bbox=backing)

    def dress(self, ticks: Array, names: Sequence[str], spots: Array, inner: float = 0) -> None:
        """The rim, a spoke at each tick, and each name beside its spot."""
        ax = self.ax
        turn = self.turn
        ax.plot(*self.place(np.linspace(0, turn, 361), 1), color=INK, linewidth=0.8)
        for tick in ticks:
            ax.plot(*self.place(tick, [inner, 1]), color=GRID, linewidth=0.4, zorder=0.5)
        for name, spot in zip(names, spots, strict=True):
            angle = self._angle(spot)
            across, up = 1 + np.sign(np.round([np.cos(angle), np.sin(angle)], 1)).astype(int)
            side = ("right", "center", "left")[across]
            self.write(spot, 1.04, name, ha=side, va=("top", "center", "bottom")[up])
        if ax.name == "polar":
            ax.set_ylim(0, 1.2)
        else:
            ax.set(aspect=1, xlim=(-1.35, 1.35), ylim=(-1.17, 1.17))
        ax.set_axis_off()


class Rose(Curve):
    """The radius is the root of the value, so that area is mass."""

    noun = "a rose"
    takes = ("color", "levels", "vmax", "events", "hotspots", "labels")
    least_shrink = 0.55
    size = (7.2, 7.0)

    @property
    def period(self) -> float:
        return float(np.ptp(self.ends))

    def petals(self, quantity: Quantity) -> Array:
        """The events in equal sectors, in the unit of the curve. None stand beside a rate."""
        events = quantity.result.events
        if self.options.events and events is None:
            raise ValueError(NO_EVENTS)
        if events is None or self.options.events is False or not quantity.layer.per_measure:
            return np.zeros(0)
        turns = events.points[:, 0] / self.period
        sites = np.unique(np.round(turns % 1, 9) % 1)
        compass = FEWEST_POINTS <= len(sites) <= PETALS and np.ptp(np.diff(sites, append=sites[0] + 1)) < 0.01
        axial = np.isclose(self.period, (180, np.pi)).any()
        count = len(sites) if compass else CALENDAR_PETALS.get(self.period, PETALS // (1 + axial))
        weights = np.bincount(np.rint(turns * count).astype(int) % count, events.weights[:, 0], count)
        return weights / weights.mean() * quantity.on(self.cells).mean()

    @cached_property
    def top(self) -> float:
        """The value at the rim."""
        petals = max(self.petals(quantity).max(initial=0) for quantity in self.quantities)
        return self.options.vmax or 1.06 * max(self.heights[1], 1.06 * petals)

    def radius(self, values: ArrayLike) -> Array:
        return np.sqrt(np.clip(np.divide(values, self.top), 0, 1))

    def paint(self, ax: Axes, quantity: Quantity, hotspots: "DataFrame | None") -> list[Axes]:
        dial = Dial(ax, self.period, self.space.unit)
        values = quantity.on(self.cells)
        petals = self.petals(quantity)
        for index, height in enumerate(self.radius(petals)):
            step = self.period / len(petals)
            dial.sector((index - 0.5) * step, (index + 0.5) * step, 0, height, self.fill)
            self.key.area("events", self.fill)
        dial.curve(self.x, self.radius(values), self.colour, 2)
        for rank, level in enumerate(levels_of(quantity, self.options, self.patches)):
            inside = density_of(quantity).on(self.cells) >= level.height
            dial.curve(self.x, np.where(inside, 0.985 - 0.03 * rank, np.nan), level.colour, 3)
            self.key.line(level.label, level.colour, 3)
        steps = np.flatnonzero(np.diff(np.isnan(values), prepend=False, append=False))
        for start, end in spaced(self.ends, len(values) + 1)[steps].reshape(-1, 2):
            dial.sector(start, end, 0, 1, tint(MASKED, 0.5), 0)
            self.key.area("masked", tint(MASKED, 0.5))
        quiet = self.x[np.argmin(uniform_filter1d(np.nan_to_num(values), len(values) // 12, mode="wrap"))]
        for value in {float(f"{share**2 * self.top:.1g}") for share in RINGS}:
            dial.ring(float(self.radius(value)), spelled(value), quiet)
        if calendar := landmarks(self.space):
            starts, names = calendar
            dial.dress(starts, names, (starts[1:] + starts[:-1]) / 2)
        else:
            dial.dress(*dial.usual_marks())
        named = f"{self.name}: " if self.naming.columns or self.options.labels else ""
        self.key.note(f"{named}{quantity.label}{'; area is mass' if quantity.layer.per_measure else ''}")
        if hotspots is not None:
            place, inside = self.places(quantity.result, hotspots)
            dial.curve(self.x, np.where(inside, self.radius(values), np.nan), marks.TEAL, 4)
            marks.number(
                ax,
                hotspots,
                np.column_stack(dial.place(place, self.radius(np.interp(place, self.x, values)))),
                self.key,
            )
        return [ax]
