"""Rasters: the even pixels of a box on a map, as cells."""

from functools import cached_property
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse, blocks
from orbweb.calculus.stencil import Axis, interpolation
from orbweb.core.cells import Cells
from orbweb.core.fields import Field
from orbweb.spaces.maps import integrals
from orbweb.spaces.maps.sheet import Bounds, Sheet, lattice

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

TRUE_ENOUGH = 0.01  # where a projection's scale is this near its nominal one, pixels are round in its own units
STEP = 1 / 3  # in a field's scales: cubics through nodes this far apart are right within 0.1% of a peak
WIDEST_STEP = 0.6  # likewise, for nodes at the pixels' centres, which give their means as well
SURVEY = 48  # nodes along each side, from which the map's own scale is interpolated
BLOCK = 8  # pixels along the squares that are checked together for whether a kernel reaches them
DIGITS = 1e-9  # of a pixel: to reach this far into one more is a rounding error


class Averages(Protocol):
    """What an image needs of a layer."""

    def means(self, cells: Cells) -> Array: ...


def pixel_sides(sheet: Sheet, bounds: Bounds, resolution: float) -> Array:
    """The steps in x and y that are that long, in the box's middle or, on a map of the world, nearest the equator."""
    west, south, east, north = bounds
    y = np.clip(0, south, north) if sheet.world else (south + north) / 2
    lengths = sheet.metric(np.array([[(west + east) / 2, y]]))[0][0]
    if not lengths.all() or np.abs(lengths - sheet.unit).max() < TRUE_ENOUGH * sheet.unit:
        lengths = np.full(2, sheet.unit)
    return resolution / lengths


def true_sides(sheet: Sheet, bounds: Bounds) -> Array:
    """The width and the height of a box on the ground."""
    return np.subtract(bounds[2:], bounds[:2]) / pixel_sides(sheet, bounds, 1)


def box_table(sheet: Sheet, low: Array, high: Array) -> "GeoDataFrame":
    """Boxes as polygons, with their centres. None crosses the date line, so each is moved onto the map whole."""
    import geopandas
    import shapely

    middle = (low + high) / 2
    shift = sheet.from_west(middle, sheet.world.west) - middle if sheet.world else 0
    low, high = low + shift, high + shift
    if sheet.world:
        low, high = (np.clip(c, (sheet.world.west, -np.inf), (sheet.world.east, np.inf)) for c in (low, high))
    centres = dict(zip(("x", "y") if sheet.unit else ("lon", "lat"), (middle + shift).T, strict=True))
    return geopandas.GeoDataFrame(centres, geometry=shapely.box(*low.T, *high.T), crs=sheet.crs)


class Raster(Cells):
    """Pixels in rows from the north down. They ignore a region's border, and `image` masks what lies past it.

    Attributes:
        bounds: West, south, east and north on the sheet.
        shape: The numbers of rows and of columns.
        step: The width and the height of a pixel on the sheet.
    """

    whole = False

    def __init__(self, sheet: Sheet, bounds: Bounds, shape: tuple[int, int]) -> None:
        self.sheet = sheet
        self.bounds = bounds
        self.shape = shape
        self.step = np.subtract(bounds[2:], bounds[:2]) / shape[::-1]

    @cached_property
    def x(self) -> Array:
        """The edges of the columns."""
        return np.linspace(self.bounds[0], self.bounds[2], self.shape[1] + 1)

    @cached_property
    def y(self) -> Array:
        """The edges of the rows, from the north down."""
        return np.linspace(self.bounds[3], self.bounds[1], self.shape[0] + 1)

    @classmethod
    def covering(cls, sheet: Sheet, bounds: Bounds, resolution: float) -> Self:
        """With pixels that wide and on multiples of their width. An edge of the map is always one of theirs."""
        step = pixel_sides(sheet, bounds, resolution)
        low, high = np.reshape(bounds, (2, 2))
        least, most = np.reshape(sheet.limits, (2, 2))
        if world := sheet.world:
            least, most = np.array([world.west, least[1]]), np.array([world.east, most[1]])
        origin = np.zeros(2)
        for axis in range(2):
            for edge in (least[axis], most[axis]):
                if low[axis] - step[axis] < edge < high[axis] + step[axis]:
                    origin[axis] = edge
            if low[axis] - step[axis] < least[axis] and high[axis] + step[axis] > most[axis]:
                whole = most[axis] - least[axis]
                step[axis] = whole / np.ceil(whole / step[axis] - DIGITS)
        first = np.floor((low - origin) / step + DIGITS)
        last = np.maximum(np.ceil((high - origin) / step - DIGITS), first + 1)
        columns, rows = (int(count) for count in last - first)
        west, south = origin + first * step
        east, north = origin + last * step
        return cls(sheet, (float(west), float(south), float(east), float(north)), (rows, columns))

    def strip(self, rows: slice) -> Raster:
        """Some of the rows."""
        bounds = self.bounds[0], self.y[rows.stop], self.bounds[2], self.y[rows.start]
        return Raster(self.sheet, bounds, (rows.stop - rows.start, self.shape[1]))

    # Places

    def lines(self, counts: Array) -> Array:
        """The places that lie whole numbers of pixels east and north of the south-west corner."""
        return np.where(counts == self.shape[::-1], self.bounds[2:], self.bounds[:2] + counts * self.step)

    def corners(self, pixels: Array | None = None) -> tuple[Array, Array]:
        """The south-west and the north-east corner of some pixels, or of all."""
        row, column = np.divmod(np.arange(np.prod(self.shape)) if pixels is None else pixels, self.shape[1])
        counts = np.column_stack([column, self.shape[0] - 1 - row])
        return self.lines(counts), self.lines(counts + 1)

    def middles(self) -> Array:
        return lattice((self.x[1:] + self.x[:-1]) / 2, (self.y[1:] + self.y[:-1]) / 2)

    def centres(self) -> Array:
        return self.sheet.to_points(self.middles())

    def locate(self, xy: Array) -> tuple[Array, Array, Array]:
        """Which places are in a pixel, their coordinates in the raster's own turn, and their pixels."""
        west, south, east, north = self.bounds
        xy = self.sheet.from_west(xy, west)
        inside = np.flatnonzero((xy[:, 0] >= west) & (xy[:, 0] <= east) & (xy[:, 1] >= south) & (xy[:, 1] <= north))
        xy = xy[inside]
        column = np.minimum(((xy[:, 0] - west) / self.step[0]).astype(int), self.shape[1] - 1)
        row = np.minimum(((north - xy[:, 1]) / self.step[1]).astype(int), self.shape[0] - 1)
        return inside, xy, row * self.shape[1] + column

    def count(self, points: Array, weights: Array) -> Array:
        copies = self.sheet.copies(points)
        inside, _, pixel = self.locate(self.sheet.to_xy(np.vstack(copies)))
        return np.bincount(pixel, weights[inside % len(points)] / len(copies), self.shape[0] * self.shape[1])

    def frame(self) -> "GeoDataFrame":
        return box_table(self.sheet, *self.corners())

    @cached_property
    def inside(self) -> Array:
        """Which pixels have their centre in the space."""
        import shapely

        if self.sheet.land is None:
            return np.ones(len(self.size), bool) if self._survey[1].all() else self.sheet.holds(self.middles())
        west = self.sheet.land.bounds[0]
        return shapely.intersects_xy(self.sheet.land, self.sheet.from_west(self.middles(), west))

    def image(self, layer: Averages) -> Array:
        """A layer's mean in each pixel, with the raster's shape. It is NaN outside the space."""
        return np.where(self.inside, layer.means(self), np.nan).reshape(self.shape)

    # Integrals

    @cached_property
    def _survey(self) -> tuple[Array, Array]:
        """The longest that a pixel's sides get, and the measure of the map at a few nodes."""
        lengths, area = self.sheet.metric(lattice(_even(self.x, SURVEY), _even(self.y, SURVEY)))
        return lengths.max(axis=0) * self.step, area.reshape(SURVEY, SURVEY)

    def _areas(self, x: Array, y: Array) -> Array:
        """The measure of a unit of the map's area, on a lattice."""
        area = self._survey[1]
        if not area.all():  # the rim of the map runs through the raster
            return self.sheet.metric(lattice(x, y))[1].reshape(len(y), len(x))
        return _cubics(self.y, SURVEY, y) @ (_cubics(self.x, SURVEY, x) @ area.T).T

    @cached_property
    def size(self) -> Array:  # type: ignore[override]
        (x, across), (y, down) = (_rule(edges, np.inf) for edges in (self.x, self.y))
        return _summed(down, self._areas(x, y), across)

    def _on_lattice(self, field: Field, coarse: Array) -> Array:
        """From the field's values on a lattice that resolves it, if a pixel is `coarse` scales wide and high."""
        (x, across), (y, down) = _rule(self.x, 1 / coarse[0]), _rule(self.y, 1 / coarse[1])
        values = np.empty((len(y), len(x)))
        for rows in blocks(len(y), integrals.AT_ONCE / len(x)):
            values[rows] = field(self.sheet.lattice_points(x, y[rows])).reshape(-1, len(x))
        return _summed(down, values * self._areas(x, y), across)

    def _reached(self, field: Field) -> Array:
        """The pixels that a sum of kernels may reach."""
        rows, columns = (-(-count // BLOCK) for count in self.shape)
        west, _, _, north = self.bounds
        width, height = BLOCK * self.step * (columns, rows)
        low, high = Raster(self.sheet, (west, north - height, west + width, north), (rows, columns)).corners()
        live = integrals.reached(
            self.sheet, field, *(np.clip(c, self.bounds[:2], self.bounds[2:]) for c in (low, high))
        )
        spread = live.reshape(rows, columns).repeat(BLOCK, axis=0).repeat(BLOCK, axis=1)
        return np.flatnonzero(spread[: self.shape[0], : self.shape[1]])

    def mass(self, field: Field) -> Array:
        coarse = np.maximum(self._survey[0] / field.scale, DIGITS)
        pixels = self.shape[0] * self.shape[1]
        each = np.where(coarse > WIDEST_STEP, integrals.order_for(coarse), np.minimum(coarse / STEP, 1))
        if each.prod() * pixels <= max(integrals.AT_ONCE, pixels):
            return self._on_lattice(field, coarse)
        if field.source is not None:
            live = self._reached(field)
            if each.prod() * pixels <= min(integrals.EVALUATIONS + 4 * len(live), 4 * each.prod() * len(live)):
                return self._on_lattice(field, coarse)
            found = integrals.kernel_masses(self.sheet, field, *self.corners(live))
            return (
                integrals.dusted(self.sheet, field, self.count) if found is None else np.bincount(live, found, pixels)
            )
        affordable = np.sqrt(integrals.EVALUATIONS / pixels)
        return self._on_lattice(field, np.minimum(coarse, max(affordable / 2, WIDEST_STEP)))


def _even(edges: Array, count: int) -> Array:
    """The centres of that many equal parts."""
    return edges[0] + (np.arange(count) + 0.5) * ((edges[-1] - edges[0]) / count)


def _cubics(edges: Array, count: int, x: Array) -> Sparse:
    """The matrix that interpolates from `_even` nodes."""
    place = (x - edges[0]) * (count / (edges[-1] - edges[0])) - 0.5
    return interpolation([Axis(np.arange(float(count)), np.ones(count), "open")], place[:, None])


def _rule(edges: Array, scale: float) -> tuple[Array, Sparse]:
    """Nodes for a function whose scale is that many pixels, and the matrix from its values to the pixels' integrals."""
    pixels = len(edges) - 1
    smooth = scale * WIDEST_STEP >= 1 and pixels >= SURVEY
    order = 2 if smooth else max(int(integrals.order_for(np.array(1 / scale))), min(SURVEY // pixels, 4))
    nodes, weights = np.polynomial.legendre.leggauss(order)
    half = np.diff(edges)[:, None] / 2
    x = (edges[:-1, None] + half * (1 + nodes)).ravel()
    sums = sparse.csr_array((np.abs(half * weights).ravel(), np.arange(len(x)), order * np.arange(pixels + 1)))
    if not smooth:
        return x, sums
    count = int(np.clip(np.ceil(pixels / (STEP * scale)), SURVEY, pixels))
    return _even(edges, count), sums @ _cubics(edges, count, x)


def _summed(down: Sparse, values: Array, across: Sparse) -> Array:
    """Each pixel's integral. Cubics dip a little below zero where the values do not."""
    mass = (down @ np.ascontiguousarray((across @ values.T).T)).ravel()
    return mass if values.min() < 0 else np.maximum(mass, 0, out=mass)
