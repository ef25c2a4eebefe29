"""The mass of a field in boxes of a map, however narrow the field is beside them."""

from collections.abc import Callable

import numpy as np

from orbweb.arrays import Array, blocks, outer, product
from orbweb.core.fields import Field
from orbweb.spaces.maps.sheet import Sheet

type Count = Callable[[Array, Array], Array]  # the weight of some points in each box
EVALUATIONS = 4e6  # the most points at which a field is read for one set of boxes, beyond a few in each
AT_ONCE = 1e6  # of those, in one call
PARTICLES = 2**21  # that stand for kernels too narrow to read: a box with 1% of the mass is right within 0.7%
REACH = {True: 6.0, False: 40.0}  # of a kernel in its scales, by whether it is a Gaussian
SMALL = 1e4  # nudges: in a box no wider than this, the map's scale is as good as constant


def order_for(coarse: Array) -> Array:
    """The nodes along a box that is `coarse` scales wide, for a Gaussian's mass to be right within 0.3%."""
    return np.minimum(np.maximum(1.3 * coarse + 1, 2), EVALUATIONS).astype(int)


def widths(sheet: Sheet, low: Array, high: Array) -> Array:
    """The true length of each box's longer side."""
    return (sheet.metric((low + high) / 2)[0] * (high - low)).max(axis=1)


def gauss(sheet: Sheet, f: Callable[[Array], Array] | None, low: Array, high: Array, orders: Array) -> Array:
    """The integral over each box of a function of points, or of 1, by Gauss's rule of its own order."""
    mass = np.zeros(len(low))
    for order in np.unique(orders):
        nodes, weights = np.polynomial.legendre.leggauss(order)
        nodes, weights = product([(nodes + 1) / 2] * 2), outer([weights / 2] * 2)
        alike = np.flatnonzero(orders == order)
        for part in blocks(len(alike), AT_ONCE / order**2):
            rows = alike[part]
            side = high[rows] - low[rows]
            xy = (low[rows, None] + side[:, None] * nodes).reshape(-1, 2)
            even = side.max() < SMALL * sheet.nudge
            area = sheet.metric(low[rows] + side / 2 if even else xy)[1].reshape(len(rows), -1)
            values = np.ones(len(xy)) if f is None else f(sheet.to_points(xy))
            mass[rows] = (values.reshape(len(rows), -1) * area) @ weights * side.prod(axis=1)
    return mass


def reached(sheet: Sheet, field: Field, low: Array, high: Array) -> Array:
    """Which boxes a sum of kernels may reach."""
    assert field.source is not None
    reach = REACH[field.diffusion] * field.scale + widths(sheet, low, high)
    return sheet.near(field.source.points, sheet.to_points((low + high) / 2), reach)


def kernel_masses(sheet: Sheet, field: Field, low: Array, high: Array) -> Array | None:
    """Of a sum of kernels, read only where they reach. None if that takes too many points."""
    live = np.flatnonzero(reached(sheet, field, low, high))
    orders = order_for(widths(sheet, low[live], high[live]) / field.scale)
    if (
        np.square(orders, dtype=float).sum() > EVALUATIONS + 4 * len(live)
        or orders.max(initial=0) ** 2 > len(low) + 1e4
    ):
        return None
    mass = np.zeros(len(low))
    mass[live] = gauss(sheet, field, low[live], high[live], orders)
    return mass


def dusted(sheet: Sheet, field: Field, count: Count) -> Array:
    """By particles."""
    particles = sheet.particles(field, PARTICLES)
    return count(particles.points, particles.weights[:, 0])


def box_masses(sheet: Sheet, field: Field, low: Array, high: Array, count: Count) -> Array:
    """Of any one part of a field."""
    if field.source is not None:
        found = kernel_masses(sheet, field, low, high)
        return dusted(sheet, field, count) if found is None else found
    orders = order_for(widths(sheet, low, high) / field.scale)
    return gauss(sheet, field, low, high, np.minimum(orders, max(int(np.sqrt(EVALUATIONS / 4 / max(len(low), 1))), 2)))
