"""Pictures of flat spaces: curves, maps and marginals."""

from typing import Any

import numpy as np

from orbweb.arrays import Array
from orbweb.errors import plural
from orbweb.plot.rose import rose
from orbweb.plot.style import COLOURS, CURVE, FILL, INK, Quantity, mass_contours
from orbweb.spaces.boxes import ChartCells


def flat(quantity: Quantity, ax: Any, labels: list[str] | None = None) -> None:
    space = quantity.space
    unit = "" if space.unit == "unit" else f" ({plural(space.unit)})"
    dihedral = space.chart.periodic and space.dim == 2 and unit and space.unit != "hour"
    names = labels or [
        f"{name}{unit}"
        for name in ("φψ" if dihedral else ["x"] if space.dim == 1 else map("x{}".format, range(space.dim)))
    ]
    low, high = space.chart.box()
    if space.dim > 2:
        return marginals(quantity, ax, quantity.draws(200_000), low, high, names, space.chart.periodic)
    if dihedral:  # a Ramachandran map is centred on zero
        low, high = -space.periods / 2, space.periods / 2
    edges = [np.linspace(a, b, 1441 if space.dim == 1 else 301) for a, b in zip(low, high, strict=True)]
    shift = (
        np.rint((space.chart.low - low) / (high - low) * (len(edges[0]) - 1)).astype(int)
        if dihedral
        else np.zeros(space.dim, int)
    )
    cells = ChartCells(space.chart, [np.linspace(a, b, len(edges[0])) for a, b in zip(*space.chart.box(), strict=True)])
    cells.whole = bool(np.isfinite(space.volume))
    values = np.roll(quantity.on(cells).reshape(cells.shape), shift, tuple(range(space.dim)))
    centres = [(e[:-1] + e[1:]) / 2 for e in edges]
    if space.dim == 1 and space.chart.periodic and quantity.show != "bandwidth":
        return rose(quantity, ax, centres[0], values)
    if space.dim == 1:
        ax.fill_between(centres[0], values, color=FILL, alpha=0.6, linewidth=0)
        ax.plot(centres[0], values, color=CURVE)
        rug = space.chart.to_axes(quantity.some_events()[:500])[:, 0]
        ax.plot(rug, np.full(len(rug), 0.015), "|", color=INK, alpha=0.3, transform=ax.get_xaxis_transform())
        ax.set(xlim=(low[0], high[0]), ylabel=quantity.label, ylim=(min(0, 1.1 * values.min()), None))
        ax.spines[["top", "right"]].set_visible(False)
    else:
        image = ax.pcolormesh(
            *edges, values.T, cmap=COLOURS, norm=quantity.scale(values.ravel(), cells.size), rasterized=True
        )
        if quantity.show != "bandwidth":
            mass_contours(ax, centres, values.T, np.ones(1))
        if space.unit == "degree":
            ax.set(xticks=np.linspace(low[0], high[0], 5), yticks=np.linspace(low[1], high[1], 5), aspect=1)
        ax.set_ylabel(names[1], parse_math=False)
        quantity.bar(ax, image, values)
    ax.set_xlabel(names[0], parse_math=False)


def marginals(
    quantity: Quantity, ax: Any, draws: Array, low: Array, high: Array, names: list[str], periodic: bool
) -> None:
    """Each axis and each pair of axes, from draws of the density. Up to eight axes are shown."""
    from scipy.ndimage import gaussian_filter

    if quantity.show == "bandwidth":
        raise ValueError("the bandwidth can be drawn in one or two dimensions. Read it with local_bandwidth")
    count, ends = min(draws.shape[1], 8), "wrap" if periodic else "reflect"
    ax.set_axis_off()
    side = 0.92 / count
    for row in range(count):
        for column in range(row + 1):
            panel = ax.inset_axes([0.08 + column * side, 1 - (row + 0.94) * side, 0.94 * side, 0.94 * side])
            across, up = (low[column], high[column]), (low[row], high[row])
            if row == column:
                heights = gaussian_filter(np.histogram(draws[:, row], 160, across, density=True)[0], 1, mode=ends)
                panel.fill_between(np.linspace(*across, 160), heights, facecolor=FILL, edgecolor=CURVE)
                panel.set(xlim=across, ylim=(0, None), yticks=[])
            else:
                counts = gaussian_filter(
                    np.histogram2d(draws[:, row], draws[:, column], 90, (up, across))[0], 1, mode=ends
                )
                scale = quantity.scale(counts.ravel(), np.ones(counts.size))
                panel.imshow(counts, origin="lower", extent=across + up, aspect="auto", cmap=COLOURS, norm=scale)
            panel.tick_params(labelsize=7, labelbottom=row == count - 1, labelleft=column == 0, length=2)
            panel.set_xlabel(names[column] * (row == count - 1), fontsize=8, parse_math=False)
            panel.set_ylabel(names[row] * (column == 0 and row > 0), fontsize=8, parse_math=False)
    ax.text(0.98, 0.98, "marginal densities", transform=ax.transAxes, ha="right", va="top")
