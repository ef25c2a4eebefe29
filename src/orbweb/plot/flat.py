"""Pictures of flat spaces: curves, roses, maps and marginals."""

from typing import Any

import numpy as np

from orbweb.arrays import Array
from orbweb.errors import plural
from orbweb.plot.style import COLOURS, INK, Quantity, mass_contours
from orbweb.spaces.chart import ChartCells

CURVE, FILL = "#8c2369", "#f6c99b"


def flat(quantity: Quantity, ax: Any, labels: list[str] | None = None) -> None:
    space = quantity.space
    unit = "" if space.unit == "unit" else f" ({plural(space.unit)})"
    dihedral = space.periodic and space.dim == 2 and unit and space.unit != "hour"
    names = labels or [
        f"{name}{unit}"
        for name in ("φψ" if dihedral else ["x"] if space.dim == 1 else map("x{}".format, range(space.dim)))
    ]
    low, high = space.box()
    if space.dim > 2:
        return marginals(quantity, ax, quantity.draws(200_000), low, high, names, space.periodic)
    if dihedral:  # a Ramachandran map is centred on zero
        low, high = -space.periods / 2, space.periods / 2
    edges = [np.linspace(a, b, 1441 if space.dim == 1 else 301) for a, b in zip(low, high, strict=True)]
    shift = (
        np.rint((space.low - low) / (high - low) * (len(edges[0]) - 1)).astype(int)
        if dihedral
        else np.zeros(space.dim, int)
    )
    cells = ChartCells(space, [np.linspace(a, b, len(edges[0])) for a, b in zip(*space.box(), strict=True)])
    mass = sum(weight * cells.mass(part) for weight, part in quantity.density.field.parts())
    values = np.roll(quantity.of(cells, mass / cells.size).reshape(cells.shape), shift, tuple(range(space.dim)))
    centres = [(e[:-1] + e[1:]) / 2 for e in edges]
    if space.dim == 1 and space.periodic and quantity.show != "bandwidth":
        return _rose(quantity, ax, centres[0], values)
    if space.dim == 1:
        ax.fill_between(centres[0], values, color=FILL, alpha=0.6, linewidth=0)
        ax.plot(centres[0], values, color=CURVE)
        rug = space.chart(quantity.some_events()[:500])[:, 0]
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


def _rose(quantity: Quantity, ax: Any, x: Array, values: Array) -> None:
    """Petals for the events and a curve for the estimate. Radius is the root of density, so area is mass."""
    space, period = quantity.space, float(quantity.space.periods[0])
    axial = np.isclose(period, 180) or np.isclose(period, np.pi)  # directions without a sign fill both halves
    turn = period * (1 + axial)

    def place(position: Any, radius: Any) -> tuple[Array, Array]:
        angle = 2 * np.pi * np.asarray(position) / turn
        angle = angle if space.unit == "radian" else np.pi / 2 - angle  # a compass or a clock
        radius = radius * np.ones_like(angle)
        return (angle, radius) if ax.name == "polar" else (radius * np.cos(angle), radius * np.sin(angle))

    points, weights = quantity.events()
    sites = np.unique(np.round(space.chart(points)[:, 0] / period, 9) % 1)
    petals = (
        len(sites)
        if 8 <= len(sites) <= 36 and np.ptp(np.diff(sites)) < 0.01
        else 24
        if period == 24
        else 36 // (1 + axial)
    )
    counts = np.bincount(np.rint(points[:, 0] / period * petals).astype(int) % petals, weights, petals)
    heights = np.tile(np.sqrt(np.maximum(counts, 0) * petals / period * quantity.factor), 1 + axial)
    radius = np.tile(np.sqrt(np.maximum(values, 0)), 1 + axial)
    rim, around = 1.06 * max(radius.max(), heights.max()), np.linspace(0, turn, 361)
    for index, height in enumerate(heights):
        arc = (index + np.linspace(-0.5, 0.5, 8)) * period / petals
        ax.fill(
            *place(np.append(arc, arc[0]), np.append(np.full(8, height), 0)),
            color=FILL,
            edgecolor="white",
            linewidth=0.6,
        )
    ax.plot(
        *place(np.concatenate([x, x + period][: 1 + axial] + [x[:1] + turn]), np.append(radius, radius[0])),
        color=CURVE,
        linewidth=2,
    )
    quiet = x[np.argmin(np.convolve(np.tile(values, 3), np.ones(120), "same")[len(x) : 2 * len(x)])]
    for level in {float(f"{(share * rim) ** 2:.1g}") for share in (0.35, 0.6, 0.82)}:
        ax.plot(*place(around, level**0.5), color="#9aa0a6", linewidth=0.4)
        ax.text(
            *place(quiet, level**0.5),
            f"{level:g}",
            fontsize=7,
            color="#5f6368",
            ha="center",
            va="center",
            bbox=dict(fc="white", ec="none", pad=0.5),
        )
    ax.plot(*place(around, rim), color=INK, linewidth=0.8)
    ticks = (
        np.arange(8) * turn / 8
        if turn % 8 == 0 or space.unit != "unit" or turn > 24
        else np.arange(0, turn, max(1, turn // 8))
        if turn >= 4
        else np.arange(4) * turn / 4
    )
    radians = ["0", "π/4", "π/2", "3π/4", "π", "5π/4", "3π/2", "7π/4"]
    for index, tick in enumerate(ticks):
        ax.plot(*place(np.full(2, tick), np.array([0, rim])), color="#9aa0a6", linewidth=0.4)
        name = {"radian": radians[index % 8], "degree": f"{tick:g}°", "hour": f"{tick:02.0f}:00"}.get(
            space.unit, f"{tick:.4g}"
        )
        ax.text(*place(tick, 1.1 * rim), name, ha="center", va="center")
    if ax.name != "polar":
        ax.set(aspect=1, xlim=(-1.2 * rim, 1.2 * rim), ylim=(-1.25 * rim, 1.2 * rim))
    ax.text(
        0.5,
        0,
        f"{quantity.label}; area is mass",
        transform=ax.transAxes,
        ha="center",
        va="top" if ax.name == "polar" else "bottom",
        fontsize=9,
    )
    ax.set_axis_off()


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
