"""Maps whose left and right edges are one meridian: cutting shapes there, and joining a region across it.

`turn` is the width of such a map, which is 360 in degrees, and `west` is the x of its left edge.
"""

from collections.abc import Callable

import numpy as np

from orbweb.arrays import Array

SLACK = 6e-7  # of a turn: files end at 179.9999 as well as at 180, which leaves a gap of 0.0002°
AT_POLE = 1e-8  # of a turn, or 40 cm: projections are no more exact than this at a pole


def cut(shapes: Array, west: float = -180.0, turn: float = 360.0) -> Array:
    """The shapes within the map. One that leaves it, or steps from one edge to the other, comes in pieces."""
    import shapely

    xy, owner = shapely.get_coordinates(shapes, return_index=True)
    polar = _at_pole(xy, turn)
    jumps = (np.abs(np.diff(xy[:, 0])) > turn / 2) & (np.diff(owner) == 0) & ~(polar[1:] & polar[:-1])
    outside = (xy[:, 0] < west) | (xy[:, 0] > west + turn)
    shapes = shapes.copy()
    for row in np.union1d(owner[1:][jumps], owner[outside]):
        shapes[row] = cut_one(shapes[row], west, turn)
    return shapes


def cut_one(shape: object, west: float, turn: float) -> object:
    """One shape within the map. A ring that passes through a pole, or goes round one, is closed along it."""
    import shapely

    dimension = shapely.get_dimensions(shape)
    pieces = []
    for part in shapely.get_parts(shape):
        whole = _unwrapped(part, turn)
        left, bottom, right, top = shapely.bounds(whole)
        first = np.floor((left - west) / turn)
        for shift in turn * np.arange(first, max(np.ceil((right - west) / turn), first + 1)):
            piece = shapely.affinity.translate(whole, -shift)
            if left - shift < west or right - shift > west + turn:
                piece = piece.intersection(shapely.box(west, bottom - 1, west + turn, top + 1))
            pieces += [one for one in shapely.get_parts(piece) if shapely.get_dimensions(one) == dimension]
    if len(pieces) == 1:
        return pieces[0]
    return (shapely.multipoints, shapely.multilinestrings, shapely.union_all)[dimension](pieces)


def _at_pole(xy: Array, turn: float) -> Array:
    return np.abs(np.abs(xy[:, 1]) - turn / 4) < AT_POLE * turn


def _unwrapped(part: object, turn: float) -> object:
    import shapely

    if shapely.get_dimensions(part) < 2:
        xy = shapely.get_coordinates(part)
        return shapely.set_coordinates(part, np.column_stack([np.unwrap(xy[:, 0], period=turn), xy[:, 1]]))
    shell, *holes = (_enclosed(shapely.get_coordinates(ring), turn) for ring in shapely.get_rings(part))
    for hole in holes:
        for shift in (-turn, 0, turn):
            shell = shapely.difference(shell, shapely.affinity.translate(hole, shift))
    return shell


def _enclosed(ring: Array, turn: float) -> object:
    import shapely

    polar = _at_pole(ring[:-1], turn)
    if polar.any():  # a pole has no longitude, so open the ring there
        ring = np.roll(ring[:-1], -polar.argmax(), axis=0)[~np.roll(polar, -polar.argmax())]
    x = np.unwrap(ring[:, 0], period=turn)
    ring = np.column_stack([x, ring[:, 1]])
    if polar.any() or abs(x[-1] - x[0]) > turn / 2:
        pole = np.copysign(turn / 4, ring[:, 1].mean())
        ring = np.vstack([ring, [(x[-1], pole), (x[0], pole)]])
    return shapely.make_valid(shapely.polygons(ring), method="structure")


def spans(west: float, east: float, turn: float) -> bool:
    """Whether these are the two edges of the map."""
    return abs(east - west - turn) < SLACK * turn


def projected(area: object, step: float, turn: float, to_plane: Callable[[Array], Array]) -> object:
    """An area on the plane, joined wherever it meets itself at the map's edges or at a pole.

    Args:
        area: A polygon or a multipolygon on the map.
        step: How finely to follow its sides, which are straight on the map and bend on the plane.
        turn: The width of the map.
        to_plane: The projection.
    """
    import shapely

    west, _, east, _ = shapely.bounds(area)
    joined = spans(west, east, turn)
    if not (joined or _at_pole(shapely.get_coordinates(area), turn).any()):
        return shapely.transform(shapely.segmentize(area, step), to_plane)

    def on_edge(xy: Array) -> Array:
        x = np.where(xy[:, 0] < west + SLACK * turn, west, xy[:, 0])
        return np.column_stack([np.where(x > east - SLACK * turn, east, x), xy[:, 1]])

    def move_to(x: float, lines: object) -> object:
        return shapely.transform(lines, lambda xy: np.column_stack([np.full(len(xy), x), xy[:, 1]]))

    def onto_plane(xy: Array) -> Array:
        """One place gets one x, so that the lines meet exactly."""
        polar = _at_pole(xy, turn)
        x = np.where(polar | joined & (xy[:, 0] == east), west, xy[:, 0])
        return to_plane(np.column_stack([x, np.where(polar, np.copysign(turn / 4, xy[:, 1]), xy[:, 1])]))

    border = shapely.boundary(area)
    if joined:
        border = shapely.transform(border, on_edge)
        left, right = (shapely.intersection(border, shapely.LineString([(x, -turn), (x, turn)])) for x in (west, east))
        shared = shapely.get_parts(shapely.intersection(left, move_to(west, right)))
        seam = shapely.multilinestrings(shared[shapely.length(shared) > 0]) or shapely.MultiLineString()
        border = shapely.difference(border, shapely.union(seam, move_to(east, seam)))
    return shapely.build_area(shapely.union_all(shapely.transform(shapely.segmentize(border, step), onto_plane)))
