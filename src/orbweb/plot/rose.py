"""The picture of a circle: a rose of the events under the estimate."""

from typing import Any

import numpy as np

from orbweb.arrays import Array
from orbweb.plot.style import CURVE, FILL, INK, Quantity


def rose(quantity: Quantity, ax: Any, x: Array, values: Array) -> None:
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
    sites = np.unique(np.round(space.chart.to_axes(points)[:, 0] / period, 9) % 1)
    compass = 8 <= len(sites) <= 36 and np.ptp(np.diff(sites)) < 0.01  # then each value gets its own petal
    petals = len(sites) if compass else 24 if period == 24 else 36 // (1 + axial)
    counts = np.bincount(np.rint(points[:, 0] / period * petals).astype(int) % petals, weights, petals)
    heights = np.tile(np.sqrt(counts / (counts.sum() or 1) * petals * values.mean()), 1 + axial)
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
    if turn % 8 == 0 or space.unit != "unit" or turn > 24:
        ticks = np.arange(8) * turn / 8
    else:  # a short period in whole units, such as a week
        ticks = np.arange(0, turn, max(1, turn // 8)) if turn >= 4 else np.arange(4) * turn / 4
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
