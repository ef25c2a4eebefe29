"""A scale bar that follows a zoom."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from orbweb.arrays import Array
from orbweb.errors import plural
from orbweb.plot.colours import rounded_down, spelled
from orbweb.plot.quantity import LONG_UNITS
from orbweb.plot.style import INK, SMALL

WIDTH = 0.3  # of the map's, at most


class ScaleBar(AnchoredSizeBar):
    """It is true at the middle of the view. `stretch` gives the true length of a unit of x and of y at a place."""

    def __init__(self, ax: Axes, stretch: Callable[[Array], Array], unit: str) -> None:
        font = {"size": SMALL + 1}
        super().__init__(ax.transData, 1, "", "lower left", 0.3, 0.3, 3, color=INK, fontproperties=font)
        self.patch.set(facecolor="white", edgecolor="none", alpha=0.75)
        self._stretch = stretch
        self._unit = unit
        ax.add_artist(self)
        ax.callbacks.connect("xlim_changed", self.follow)
        ax.callbacks.connect("ylim_changed", self.follow)
        self.follow(ax)

    def follow(self, ax: Axes) -> None:
        across = self._stretch(np.mean([ax.get_xlim(), ax.get_ylim()], axis=1))[0]
        most = WIDTH * np.ptp(ax.get_xlim()) * across
        self.set_visible(bool(0 < most < np.inf))  # not once the view has left the globe
        if not self.get_visible():
            return
        factor, name = LONG_UNITS.get(self._unit, (np.inf, ""))
        if most < factor:
            factor, name = 1.0, self._unit
        count = rounded_down(most / factor)
        self.size_bar.get_children()[0].set_width(count * factor / across)
        self.txt_label.set_text(f"{spelled(count)} {name if name == 'km' else plural(name, count)}")
