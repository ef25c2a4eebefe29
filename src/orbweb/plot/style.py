"""What all pictures share: the quantity shown, its colours and its colour bar."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps, colors, ticker

from orbweb.answers.layers import Layer, Scale
from orbweb.answers.result import Result
from orbweb.arrays import Array, quantiles
from orbweb.core.cells import Cells
from orbweb.core.terms import draws
from orbweb.errors import plural
from orbweb.spaces.ground import Ground

COLOURS = colors.LinearSegmentedColormap.from_list(
    "orbweb", ["#f4f1ea", *colormaps["inferno_r"](np.linspace(0.1, 0.92, 8))]
)
LINE_COLOURS = colors.LinearSegmentedColormap.from_list(
    "orbweb lines", ["#c9cdd2", "#c9c6bd", *COLOURS(np.linspace(0.22, 1, 6))]
)
INK, CURVE, FILL = "#2b2b33", "#8c2369", "#f6c99b"
MOST_EVENTS = 3000  # that a picture shows


def scale_for(values: Array, sizes: Array, vmax: float | None = None) -> Any:
    """A colour scale that a few spikes do not wash out: capped, and the more compressed the more skewed."""
    values = np.maximum(values, 0)
    low, middle, high = quantiles(values, values * sizes + 1e-300, [0.1, 0.5, 0.97])
    top = (values.max() if values.max() < 1.5 * high else min(high, 30 * middle)) or 1.0
    top = vmax or max(top, 1.8 * low)  # so that a nearly uniform density is not all dark
    return colors.PowerNorm(float(np.clip(np.log(0.22) / np.log(np.clip(low / top, 1e-9, 0.5)), 0.45, 1)), 0, top)


@dataclass(frozen=True)
class Quantity:
    """What a picture shows."""

    density: Result
    show: str
    vmax: float | None = None
    colorbar: bool = True

    def __post_init__(self) -> None:
        if self.show not in self.density.layers:
            raise ValueError(f"show must be one of {', '.join(self.density.layers)}, got {self.show!r}")

    @property
    def layer(self) -> Layer:
        return self.density.layers[self.show]

    @property
    def space(self) -> Any:
        return self.density.domain

    @property
    def _per(self) -> tuple[float, str]:
        """Intensities on the ground read better per kilometre or mile."""
        metres = getattr(getattr(self.space, "ground", None), "metres", None)
        if self.show != "intensity" or metres is None:
            return 1.0, self.space.measure
        length, name = (5280.0, "mile") if "foot" in self.space.unit else (1000 / metres, "km")
        return length**self.space.dim, name if self.space.dim == 1 else f"square {name}"

    @property
    def label(self) -> str:
        return f"{self.layer.noun} per {self._per[1]}" if self.layer.per_measure else self.layer.noun

    def at(self, points: Array) -> Array:
        return self._per[0] * self.layer.at(points)

    def cells(self, resolution: float | None = None) -> tuple[Any, Array]:
        cells = self.density.partition(resolution)
        return cells, self.on(cells)

    def on(self, cells: Cells) -> Array:
        return self._per[0] * self.layer.means(cells)

    def scale(self, values: Array, sizes: Array) -> Any:
        if self.layer.scale is Scale.LENGTH:
            return colors.LogNorm(values.min() / 1.01, self.vmax or values.max() * 1.01)
        return scale_for(values, sizes, self.vmax)

    def bar(self, ax: Any, artist: Any, values: Array, label: str | None = None) -> None:
        if self.colorbar:
            capped = values.max() > 1.001 * artist.norm.vmax
            bar = ax.figure.colorbar(
                artist, ax=ax, shrink=0.7, aspect=28, pad=0.02, extend="max" if capped else "neither"
            )
            if isinstance(artist.norm, colors.PowerNorm) and artist.norm.gamma < 0.8:
                bar.set_ticks(sorted({float(f"{tick:.1g}") for tick in artist.norm.inverse(np.linspace(0, 0.95, 7))}))
                bar.ax.set_ylim(0, artist.norm.vmax)
            bar.formatter = ticker.FuncFormatter(lambda value, _: f"{value:,.0f}" if value >= 1000 else f"{value:.3g}")
            bar.set_label(label or self.label)
            bar.outline.set_visible(False)

    def events(self) -> tuple[Array, Array]:
        """The events, or the bins that stand for them, with their weights. Empty if none were kept."""
        summary = self.density.events
        if summary is None:
            return self.space.draw_reference(1, np.random.default_rng(0))[:0], np.zeros(0)
        return summary.points, summary.weights[:, 0]

    def draws(self, n: int) -> Array:
        return draws(self.space, self.density.field, n)

    def some_events(self) -> Array:
        points = self.events()[0]
        return points[np.random.default_rng(0).permutation(len(points))[:MOST_EVENTS]]


def mass_contours(ax: Any, centres: Any, values: Array, sizes: Array) -> None:
    """The outlines of the smallest regions that hold 90% and 50% of the mass, and their legend."""
    levels = quantiles(values.ravel(), np.maximum(values * sizes, 0).ravel(), [0.1, 0.5])
    if values.min() < levels[0] < levels[1] < values.max():
        lines = ax.contour(*centres, values, levels, colors=["#3d6f9e", "#0b2545"], linewidths=[0.55, 0.9])
        options = dict(frameon=False, fontsize=8, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0.1)
        ax.legend(lines.legend_elements()[0][::-1], ["50% of the mass", "90%"], **options)


def as_map(ax: Any, ground: Ground, xy: Array) -> None:
    """True proportions, no frame, and a scale bar."""
    from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

    low, high = xy.min(axis=0), xy.max(axis=0)
    step = float((high - low).max()) / 1000
    across, up = ground.lengths((low + high) / 2 + step * np.array([[[0, 0], [1, 0]], [[0, 0], [0, 1]]])) / step
    margin = 0.02 * (high - low).max()
    ax.set(xlim=(low[0] - margin, high[0] + margin), ylim=(low[1] - 3 * margin, high[1] + margin), aspect=up / across)
    ax.set_axis_off()
    rough = max((high[0] - low[0]) * across, step * across) / 4
    length = max(m * 10 ** np.floor(np.log10(rough)) for m in (1, 2, 5) if m * 10 ** np.floor(np.log10(rough)) <= rough)
    text = (
        f"{length / 1000:g} km"
        if ground.unit == "metre" and length >= 1000
        else f"{length:g} {plural(ground.unit, length)}"
    )
    ax.add_artist(
        AnchoredSizeBar(ax.transData, length / across, text, "lower left", frameon=False, color=INK, sep=3, borderpad=0)
    )
