"""The part of a map where a field is above a threshold, as polygons.

The field is read on a lattice, but only in the tiles that the set reaches. The edges of the map are edges of
tiles, so a polygon that meets the date line is cut there, and one around a pole is closed along it.
"""

from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array, blocks, product
from orbweb.core.fields import Field
from orbweb.spaces.maps.integrals import AT_ONCE
from orbweb.spaces.maps.sheet import Sheet

if TYPE_CHECKING:
    from shapely import Geometry

TILE = 24  # steps of the lattice along each side
STEP = 1 / 3  # in the field's scales: a Gaussian's level sets then have their area within 0.5%
FEWEST_NODES, USUAL_NODES = 20_000, 400_000  # within the set: enough for a smooth outline, and as many as are quick
SURVEYED = 100_000  # nodes at which the map's own scale is read: a world map's mean is then right within 0.2%
MOST_TILES = 6000  # or four million nodes
PASSES = 6  # each finds specks that the lattices before it stepped over
MISSED = 2e-4  # of the mass, that may be left in such specks
SERVED = 0.9  # of the mass gets the spacing that it needs. A map of the world stretches its rim without bound
ALIKE = 16  # one lattice serves places where a step in x is up to this much shorter, as it is towards a pole
DEPTH = 1e-3  # of the threshold: lower values are all alike, so that their logarithms are finite
NEIGHBOURS = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])


class Lattice:
    """Nodes at whole numbers of `step` from an origin. Tiles and nodes are named by pairs of whole numbers."""

    def __init__(self, sheet: Sheet, step: Array) -> None:
        self.sheet = sheet
        self.least, self.most = np.array(sheet.limits).reshape(2, 2)
        if sheet.world:
            self.least[0] = sheet.world.west
            self.most[0] = sheet.world.east
        self.tiles = np.ceil((self.most - self.least) / (TILE * step))  # along each axis, or infinity
        self.closed = np.isfinite(self.tiles)
        self.step = np.where(
            self.closed, (self.most - self.least) / (TILE * np.where(self.closed, self.tiles, 1)), step
        )
        self.origin = np.select([np.isfinite(self.least), np.isfinite(self.most)], [self.least, self.most])

    def to_xy(self, nodes: Array) -> Array:
        far_edge = nodes == TILE * self.tiles
        return np.where(far_edge, self.most, self.origin + nodes * self.step)

    def tiles_at(self, xy: Array) -> Array:
        return np.minimum(np.floor((xy - self.origin) / (TILE * self.step)), self.tiles - 1).astype(np.int64)

    def on_map(self, tiles: Array) -> Array:
        """Past one edge of a closed axis lies the other. Tiles past a wall, or out at sea, are left out."""
        import shapely

        tiles = np.where(self.closed, tiles % np.where(self.closed, self.tiles, 1).astype(np.int64), tiles)
        middle = self.to_xy(TILE * (tiles + 0.5))
        tiles = tiles[((middle > self.least) & (middle < self.most)).all(axis=1)]
        if self.sheet.land is None:
            return tiles
        boxes = shapely.box(*self.to_xy(TILE * tiles).T, *self.to_xy(TILE * (tiles + 1)).T)
        return tiles[shapely.intersects(self.sheet.land, boxes)]

    def heights(self, field: Field, threshold: float, tiles: Array) -> Array:
        """The logarithm of the field over the threshold, with shape (tiles, x, y). It is nearly linear in a tail."""
        within = product([np.arange(TILE + 1)] * 2)
        heights = np.empty((len(tiles), TILE + 1, TILE + 1))
        for rows in blocks(len(tiles), AT_ONCE / len(within)):
            xy = self.to_xy((TILE * tiles[rows, None] + within).reshape(-1, 2))
            values = field(self.sheet.to_points(xy)) * self.sheet.holds(xy)
            heights[rows] = np.log(np.maximum(values / threshold, DEPTH)).reshape(-1, TILE + 1, TILE + 1)
        return heights

    def flood(self, field: Field, threshold: float, seeds: Array) -> dict[tuple[int, int], Array] | None:
        """The heights in the seeds' tiles, and in all that the set runs on into. None if they are too many."""
        found: dict[tuple[int, int], Array] = {}
        tiles = self.tiles_at(seeds)
        while fresh := sorted(set(map(tuple, tiles.tolist())) - found.keys()):
            if len(found) + len(fresh) > MOST_TILES:
                return None
            heights = self.heights(field, threshold, np.array(fresh))
            found.update(zip(fresh, heights, strict=True))
            sides = heights[:, 0], heights[:, -1], heights[:, :, 0], heights[:, :, -1]
            tile, side = np.nonzero(np.column_stack([(edge > 0).any(axis=1) for edge in sides]))
            tiles = self.on_map(np.array(fresh)[tile] + NEIGHBOURS[side])
        return found

    def sees(self, found: dict[tuple[int, int], Array], xy: Array) -> Array:
        """Which places have a node of the set among the four around them."""
        tiles = self.tiles_at(xy)
        numbers = {tile: number for number, tile in enumerate(found)}
        number = np.array([numbers.get(tile, -1) for tile in map(tuple, tiles.tolist())], int)
        i, j = np.clip(((xy - self.origin) / self.step - TILE * tiles).astype(int), 0, TILE - 1).T
        above = np.array(list(found.values())) > 0
        return (number >= 0) & np.any([above[number, i + a, j + b] for a in (0, 1) for b in (0, 1)], axis=0)

    def outline(self, found: dict[tuple[int, int], Array]) -> "Geometry":
        """The tiles' pieces are joined in the lattice's own coordinates, where their shared edges are exact."""
        import contourpy
        import shapely

        pieces = []
        for tile, heights in found.items():
            corner = TILE * np.array(tile)
            if heights.min() > 0:
                pieces.append(shapely.box(*corner, *(corner + TILE)))
            elif heights.max() > 0:
                tracer = contourpy.contour_generator(z=heights.T, fill_type="OuterOffset")
                for xy, starts in zip(*tracer.filled(0, np.inf), strict=True):
                    shell, *holes = np.split(xy + corner, starts[1:-1])
                    pieces.append(shapely.Polygon(shell, holes))
        return shapely.transform(shapely.union_all(repaired(np.array(pieces, object))), self.to_xy)

    def mean_area(self, found: dict[tuple[int, int], Array]) -> float:
        """The measure of a unit of the map's area, averaged over the set."""
        heights = np.array(list(found.values()))
        slope = np.abs(np.gradient(heights, axis=(1, 2))).sum(axis=0)
        covered = np.clip(0.5 + heights / np.maximum(slope, np.finfo(float).eps), 0, 1)  # of the square around a node
        tile, i, j = np.nonzero(covered)
        some = np.random.default_rng(0).choice(len(tile), min(len(tile), SURVEYED), replace=False)
        within = np.column_stack([i, j])[some]
        weights = covered[tile, i, j][some] * np.where(within % TILE, 1, 0.5).prod(axis=1)  # tiles share their edges
        area = self.sheet.metric(self.to_xy(TILE * np.array(list(found))[tile[some]] + within))[1]
        return float(area @ weights / (weights.sum() or 1))


def repaired(shapes: Array) -> Array:
    """Valid polygons. A contour that runs exactly through a node may touch itself."""
    import shapely

    broken = ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    return shapes


def polygons_of(shape: "Geometry") -> "Geometry":
    """A multipolygon, without the lines and points that an overlay leaves where shapes only touch."""
    import shapely

    parts = shapely.get_parts(shapely.get_parts(shape))
    return shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))


def traced(sheet: Sheet, field: Field, threshold: float, seeds: Array, masses: Array) -> "tuple[float, Geometry]":
    """The measure of the set, and its polygons.

    Args:
        sheet: The map.
        field: A density.
        threshold: Its least value in the set.
        seeds: Points of the set, in every piece of it that matters.
        masses: The share of the density that each seed stands for, which may be zero.
    """
    import shapely

    copies = sheet.copies(seeds)
    xy = sheet.to_xy(np.vstack(copies))
    xy = sheet.from_west(xy, sheet.world.west) if sheet.world else xy
    masses = np.tile(masses, len(copies))
    areas = masses / np.tile(field(seeds), len(copies))
    left = np.flatnonzero(np.isfinite(xy).all(axis=1))
    lengths = np.zeros(xy.shape)
    lengths[left] = sheet.metric(xy[left])[0]
    left = left[lengths[left].all(axis=1)]
    size = 0.0
    whole = shapely.MultiPolygon()
    for done in range(PASSES):
        if masses[left].sum() <= MISSED * bool(done):
            break
        longest = np.quantile(lengths[left[masses[left] > 0]], SERVED, axis=0)
        alike = left[lengths[left, 0] > longest[0] / ALIKE]
        spacings = np.sqrt(areas[alike].sum() / np.array([USUAL_NODES, FEWEST_NODES]))
        step = np.clip(STEP * field.scale, *spacings) / longest
        while (found := (lattice := Lattice(sheet, step)).flood(field, threshold, xy[alike])) is None:
            step *= 2**0.5
        piece = repaired(np.array([lattice.outline(found)]))[0]
        piece = polygons_of(piece if sheet.land is None else piece.intersection(sheet.land))
        grown = polygons_of(whole.union(piece)) if done else piece
        size += (grown.area - whole.area) * lattice.mean_area(found)
        whole = grown
        left = left[~lattice.sees(found, xy[left])]
    return size, shapely.orient_polygons(whole)
