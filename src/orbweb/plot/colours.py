"""Colour scales. They need only NumPy, so pictures, pages and files can all share them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from orbweb.answers.layers import Scale
from orbweb.arrays import Array, quantiles

type Palette = tuple[str, ...]  # evenly spaced colours, as "#rrggbb"

HEAT = ("#f4f1ea", "#f6d746", "#fb9b06", "#ec6726", "#c83f4b", "#982766", "#65156e", "#320a5e", "#07051b")
HEAT_LINES = ("#c9cdd2", "#cfc6a8", "#fba50a", "#ec6726", "#c83f4b", "#982766", "#65156e", "#320a5e", "#07051b")
DIVERGING = ("#0b3d78", "#2f79b5", "#8fc2dd", "#f2f1ee", "#f4a582", "#cc4637", "#6d0220")
DIVERGING_LINES = ("#0b3d78", "#2f79b5", "#7db4d6", "#cfd0d2", "#ee9470", "#cc4637", "#6d0220")
WIDTHS = ("#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#dfe318")
MASKED = "#9fb0bd"  # where a layer is NaN

STOPS = 257  # between which a scale is linear: more than a screen has shades
FEWEST_TICKS = 3.5  # steps along a bar
EVEN = 0.15  # a scale within this of a linear one gets evenly spaced ticks
TICK_GAP = 0.08  # of a bar's length, which keeps two labels apart
# Levels of the density, by the share of the mass below them: a low one, the middle, and where the peaks begin.
LOW, MIDDLE, HIGH = 0.1, 0.5, 0.97
LOW_POSITION = 0.22  # where the low level should lie, so that it is just visible
LEAST_POWER = 0.45  # a smaller one colours the empty tails
CAPPED_POWER = 0.6  # under a vmax, whatever the values, so that pictures with the same vmax have the same colours
MOST_BODY = 30  # times the middle level: where the peaks begin at the latest
PEAK_SHARE = 0.3  # of the colours, at most, are kept for the peaks
FLAT_ROOM = 1.8  # times the low level: the least top, so that a nearly even density is not all dark
# A scale of ratios reaches the highest one, within these bounds. Low ratios, which fall to 0 where a label is absent,
# widen it only so far.
LEAST_RATIO, MOST_RATIO, MOST_FOR_LOW = 2.0, 1000.0, 10.0


@dataclass(frozen=True, eq=False)
class ColourScale:
    """From values to colours.

    Attributes:
        stops: Rising values, at evenly spaced positions from 0 to 1 along the palette.
        palette: The colours of areas.
        line_palette: The colours of lines and dots, of which even the faintest shows on white.
        neutral: The position of a value that is of no interest.
    """

    stops: Array
    palette: Palette = HEAT
    line_palette: Palette = HEAT_LINES
    neutral: float = 0.0

    @property
    def low(self) -> float:
        return float(self.stops[0])

    @property
    def high(self) -> float:
        return float(self.stops[-1])

    def position(self, values: Array) -> Array:
        """From 0 to 1. Values beyond the scale lie at its ends, and NaN stays NaN."""
        return np.interp(values, self.stops, np.linspace(0, 1, len(self.stops)))

    def value(self, positions: Array) -> Array:
        """The inverse of `position`."""
        return np.interp(positions, np.linspace(0, 1, len(self.stops)), self.stops)

    def emphasis(self, values: Array) -> Array:
        """From 0 to 1: how far each value is from the neutral one, which sets a line's width and what lies on top."""
        return np.nan_to_num(np.abs(self.position(values) - self.neutral) / (1 - self.neutral))

    def colours(self, values: Array, palette: Palette | None = None) -> Array:
        """Red, green, blue and alpha as bytes, along a new last axis. NaN is transparent."""
        table = np.array([list(bytes.fromhex(colour[1:])) for colour in palette or self.palette])
        positions = self.position(values)
        along = np.nan_to_num(positions) * (len(table) - 1)
        channels = [np.interp(along, np.arange(len(table)), channel) for channel in table.T]
        return np.rint(np.stack([*channels, 255 * ~np.isnan(positions)], axis=-1)).astype(np.uint8)

    def ticks(self) -> list[float]:
        """Round values for a legend, spread along it. The rounder a value, the sooner it gets a place."""
        positions = np.linspace(0, 1, len(self.stops))
        step = rounded_down((self.high - self.low) / FEWEST_TICKS)
        even = step * np.arange(np.ceil(self.low / step), self.high / step + 1e-9)
        if not self.neutral and np.abs((self.stops - self.low) / (self.high - self.low) - positions).max() < EVEN:
            return [float(f"{tick:.6g}") for tick in even]
        powers = 10 ** np.unique(np.floor(np.log10(self.stops[self.stops > 0])))[::-1]
        if self.neutral:
            steps = np.outer([1, 2, 5, 4, 1.25], powers[powers >= 1]).ravel()
            wanted = [1.0, *np.column_stack([steps, 1 / steps]).flat]
        else:
            wanted = [0.0, *np.outer([1, 5, 2, 3], powers).flat, even[-1]]
        chosen: list[float] = []
        for tick in (float(f"{tick:.3g}") for tick in wanted):
            apart = np.abs(self.position(np.array(chosen)) - self.position(np.array(tick))) >= TICK_GAP
            if self.low * (1 - 1e-9) <= tick <= self.high * (1 + 1e-9) and apart.all():
                chosen.append(tick)
        return sorted(chosen)


def colour_scale(scale: Scale, values: Array, sizes: Array, vmax: float | None = None) -> ColourScale:
    """The colours that suit a layer. Only a `vmax` caps them, so the highest value alone has the last colour.

    Args:
        scale: The layer's kind of number.
        values: The layer on some cells. NaN is passed over.
        sizes: The measure of each cell.
        vmax: The top of the scale.

    Examples:
        >>> import numpy as np
        >>> from orbweb.answers.layers import Scale
        >>> risk = colour_scale(Scale.RATIO, np.array([0.5, 1, 4]), np.ones(3))
        >>> risk.position(np.array([0.25, 1, 2])).round(2)
        array([0.  , 0.5 , 0.75])
    """
    known = np.isfinite(values)
    if not known.any():
        return SCALES[scale](np.ones(1), np.ones(1), vmax)
    return SCALES[scale](np.maximum(values[known], 0).astype(float), sizes[known], vmax)


def _amounts(values: Array, sizes: Array, vmax: float | None) -> ColourScale:
    """A power of the value for most of the mass, and its logarithm for the peaks, so neither washes the other out."""
    positions = np.linspace(0, 1, STOPS)
    if vmax is not None:
        return ColourScale(vmax * positions ** (1 / CAPPED_POWER))
    low, middle, high = quantiles(values, values * sizes + 1e-300, [LOW, MIDDLE, HIGH])
    top = max(values.max(), FLAT_ROOM * low) or 1.0
    knee = min(max(min(high, MOST_BODY * middle), FLAT_ROOM * low) or top, top)
    power = np.clip(np.log(LOW_POSITION) / np.log(np.clip(low / knee, 1e-9, 0.5)), LEAST_POWER, 1)
    if top < FLAT_ROOM * knee:
        return ColourScale(top * positions ** (1 / power))
    body = max(1 / (1 + power * np.log(top / knee)), 1 - PEAK_SHARE)  # where the two parts meet with one slope
    peaks = knee * (top / knee) ** ((positions - body) / (1 - body))
    return ColourScale(np.where(positions < body, knee * (positions / body) ** (1 / power), peaks))


def _lengths(values: Array, sizes: Array, vmax: float | None) -> ColourScale:
    top = vmax or 1.01 * values.max()
    return ColourScale(np.geomspace(min(values[values > 0].min(), top) / 1.02, top, STOPS), WIDTHS, WIDTHS)


def _ratios(values: Array, sizes: Array, vmax: float | None) -> ColourScale:
    if vmax is not None and vmax <= 1:
        raise ValueError(f"a scale of ratios runs from 1 / vmax to vmax, so vmax must be above 1, got {vmax:g}")
    top = vmax or np.clip(max(values.max(), 1 / max(values.min(), 1 / MOST_FOR_LOW)), LEAST_RATIO, MOST_RATIO)
    return ColourScale(np.geomspace(1 / top, top, STOPS), DIVERGING, DIVERGING_LINES, neutral=0.5)


def _shares(values: Array, sizes: Array, vmax: float | None) -> ColourScale:
    """Up to 1, or to a round share if the label is rare everywhere."""
    most = values.max()
    top = vmax or (1 / rounded_down(1 / most) if 0 < most < 1 else 1.0)
    return ColourScale(np.linspace(0, top, STOPS))


SCALES: dict[Scale, Callable[[Array, Array, float | None], ColourScale]] = {
    Scale.AMOUNT: _amounts,
    Scale.LENGTH: _lengths,
    Scale.RATIO: _ratios,
    Scale.SHARE: _shares,
}


def rounded_down(value: float) -> float:
    """The greatest of 1, 2 and 5 times a power of ten that is at most the value."""
    power = 10 ** np.floor(np.log10(value * (1 + 1e-9)))
    return float(max(digit * power for digit in (1, 2, 5) if digit * power <= value * (1 + 1e-9)))


def spelled(value: float) -> str:
    """A value as a legend shows it."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}".replace("e-0", "e-").replace("e+0", "e")
