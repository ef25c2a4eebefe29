"""Axes from a geologist's readings, with x east, y north and z up."""

import numpy as np
from numpy.typing import ArrayLike

from orbweb.arrays import Array
from orbweb.errors import numbers, reject


def lines(*, trend: ArrayLike, plunge: ArrayLike) -> Array:
    """Unit vectors along lines, for `Sphere(axial=True)`.

    Args:
        trend: Degrees clockwise from north.
        plunge: Degrees below the horizontal. A negative plunge points up.

    Examples:
        >>> import orbweb as ow
        >>> ow.lines(trend=[90], plunge=[30]).round(2).tolist()
        [[0.87, 0.0, -0.5]]
    """
    bearing, slope = _paired("trend", trend, "plunge", plunge)
    reject(np.abs(slope) > 90, "plunges must lie between -90 and 90", slope, "Are trend and plunge swapped?")
    bearing = np.radians(bearing)
    slope = np.radians(slope)
    return np.column_stack([np.sin(bearing) * np.cos(slope), np.cos(bearing) * np.cos(slope), -np.sin(slope)])


def poles(*, dip: ArrayLike, strike: ArrayLike | None = None, dip_direction: ArrayLike | None = None) -> Array:
    """The downward normals of planes, for `Sphere(axial=True)`. Give `strike` or `dip_direction`.

    Args:
        dip: Degrees below the horizontal, from 0 to 90.
        strike: Degrees clockwise from north, by the right-hand rule: the plane dips to the right of it.
        dip_direction: Degrees clockwise from north, toward which the plane dips.

    Examples:
        A bed that dips 20° to the east has its pole at trend 270°, plunge 70°.

        >>> import orbweb as ow
        >>> ow.poles(dip=20, strike=0).round(2)[0, [0, 2]].tolist()
        [-0.34, -0.94]
    """
    if strike is not None and dip_direction is None:
        along, slope = _paired("strike", strike, "dip", dip)
        downhill = along + 90
    elif dip_direction is not None and strike is None:
        downhill, slope = _paired("dip_direction", dip_direction, "dip", dip)
    else:
        raise ValueError("give either strike or dip_direction, and not both")
    reject((slope < 0) | (slope > 90), "dips must lie between 0 and 90", slope, "Are the columns swapped?")
    return lines(trend=downhill + 180, plunge=90 - slope)


def _paired(first_name: str, first: ArrayLike, second_name: str, second: ArrayLike) -> tuple[Array, ...]:
    """Two columns of one length. A single value stands for every row."""
    a = numbers(first, first_name, 1)[:, 0]
    b = numbers(second, second_name, 1)[:, 0]
    if len(a) != len(b) and np.ndim(first) and np.ndim(second):
        raise ValueError(f"{first_name} has {len(a):,} values and {second_name} has {len(b):,}")
    return tuple(np.broadcast_arrays(a, b))
