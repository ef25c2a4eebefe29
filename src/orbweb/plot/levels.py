"""The outlines of the smallest sets that hold given shares of the mass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib import colors, patheffects
from matplotlib.axes import Axes
from matplotlib.typing import ColorType

from orbweb.answers.heights import heights
from orbweb.arrays import Array, quantiles
from orbweb.plot.options import Options
from orbweb.plot.picture import Patches
from orbweb.plot.quantity import Quantity
from orbweb.plot.style import tint

USUAL = (0.5, 0.9)
WHOLE = 0.02  # patches whose mass is this near to 1 tell the heights as well as the whole density does
BLUES = colors.LinearSegmentedColormap.from_list("levels", ["#0b2545", "#3d7fbe"])
BAND = "#4a9fe8"
WIDTHS = 1.0, 0.6  # in points, of the innermost outline and of the outermost


@dataclass(frozen=True)
class Level:
    share: float
    height: float  # of the density
    colour: ColorType
    width: float

    @property
    def label(self) -> str:
        return f"{100 * self.share:.4g}% of the mass"

    @property
    def band(self) -> tuple[float, float, float]:
        """The colour of a band under lines or dots, which must not darken them."""
        return tint(BAND, 0.75 * self.width**1.5)

    def trace(self, ax: Axes, x: Array, y: Array, density: Array) -> None:
        if np.nanmin(density) < self.height < np.nanmax(density):
            lines = ax.contour(x, y, density, [self.height], colors=[self.colour], linewidths=self.width, zorder=3)
            lines.set_path_effects([patheffects.withStroke(linewidth=self.width + 1, foreground="white", alpha=0.45)])


def density_of(quantity: Quantity) -> Quantity:
    if "density" not in quantity.result.layers:
        raise ValueError("levels are shares of a density's mass, and this result is not a density")
    return Quantity(quantity.result, "density")


def levels_of(
    quantity: Quantity, options: Options, patches: Callable[[Quantity], Patches], usual: Sequence[float] = ()
) -> list[Level]:
    """Innermost first. They are always of the whole mass, even where the picture shows a part."""
    shares = np.array(options.shares(usual if quantity.name in ("density", "intensity") else ()))
    if not len(shares):
        return []
    values, sizes = patches(density_of(quantity))
    mass = np.maximum(values, 0) * sizes
    if not mass.any():
        return []
    outside = max(1 - mass.sum(), 0)
    if abs(mass.sum() - 1) > WHOLE or outside > (1 - shares.max()) / 2:
        found = quantiles(*heights(quantity.result.domain, quantity.result.field), 1 - shares)
    else:
        found = quantiles(np.append(values, 0), np.append(mass, outside), 1 - shares)
    places = np.linspace(0, 1, len(shares))
    return [
        Level(share, height, BLUES(place), float(np.interp(place, (0, 1), WIDTHS)))
        for share, height, place in zip(shares, found, places, strict=True)
    ]
