"""Each input line cut into equal pieces."""

from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array, ranges
from orbweb.core.cells import Cells, limit_cells
from orbweb.core.fields import Field
from orbweb.spaces.network.smoothing import integrals
from orbweb.spaces.network.streets import Streets, divisions
from orbweb.spaces.network.topology import interpolate

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


class Pieces(Cells):
    """Places mark where a piece or a segment ends. A span runs from one place to the next."""

    def __init__(self, streets: Streets, resolution: float) -> None:
        self.streets = streets
        kept = np.flatnonzero(streets.kept)
        length = streets.segment_length[kept]
        row = streets.lines.row[kept]
        vertices = streets.lines.vertices[kept]
        fresh = np.append(True, (row[1:] != row[:-1]) | (vertices[1:, 0] != vertices[:-1, 1]))
        run = np.cumsum(fresh) - 1  # an unbroken stretch of one input line
        total = np.bincount(run, length)
        count = divisions(total, resolution)
        limit_cells(count.sum() - len(count), resolution, 1)
        count = count.astype(int)
        before = np.cumsum(length) - length
        step = (total / count)[run]
        low = (before - before[fresh][run]) / step
        high = low + length / step
        first = np.minimum((low + 1e-7).astype(int), count[run] - 1)
        spans = np.maximum(np.minimum(np.ceil(high - 1e-7).astype(int), count[run]) - first, 1)

        segment, rank = ranges(spans + 1)
        fraction = np.clip(((first - low)[segment] + rank) * (step / length)[segment], 0, 1)
        last = np.cumsum(spans + 1) - 1
        fraction[last - spans], fraction[last] = 0, 1
        self.start = np.delete(np.arange(len(segment)), last)
        self.piece = (((np.cumsum(count) - count)[run] + first)[segment] + rank)[self.start]
        self.chain = streets.chain[segment]
        self.offset = interpolate(streets.offsets[segment], fraction)
        self.segments = streets.lines.segments[kept]
        self.segment = segment
        self.fraction = fraction
        self.size = np.repeat(total / count, count)
        self.row = np.repeat(row[fresh], count)

    def mass(self, field: Field) -> Array:
        return np.bincount(self.piece, integrals(field, self.chain, self.offset, self.start), len(self.size))

    def centres(self) -> Array:
        width = np.abs(self.offset[self.start + 1] - self.offset[self.start])
        reached, half = np.cumsum(width), np.cumsum(self.size) - self.size / 2
        span = np.minimum(np.searchsorted(reached, half), len(width) - 1)
        ends = self.offset[np.column_stack([self.start[span] + 1, self.start[span]])]
        offset = interpolate(ends, np.clip((reached[span] - half) / np.maximum(width[span], 1e-300), 0, 1))
        return np.column_stack([self.chain[self.start[span]], offset])

    def locate(self, points: Array) -> Array:
        """The piece that holds each point."""
        segment, fraction = self.streets.segment_at(points)
        starts = self.segment[self.start] + self.fraction[self.start] / 2
        return self.piece[np.searchsorted(starts, segment + fraction / 2, "right") - 1]

    def count(self, points: Array, weights: Array) -> Array:
        return np.bincount(self.locate(points), weights, len(self.size))

    def paths(self) -> tuple[Array, Array]:
        """The pieces' coordinates, and where each piece begins among them."""
        opens = np.flatnonzero(np.append(True, self.piece[1:] != self.piece[:-1]))
        place = np.insert(self.start + 1, opens, self.start[opens])
        xy = interpolate(self.segments[self.segment[place]], self.fraction[place])
        return xy, np.append(opens + np.arange(len(opens)), len(place))

    def frame(self) -> "GeoDataFrame":
        import geopandas
        import shapely

        xy, starts = self.paths()
        lines = self.streets.lines.ground.cut(shapely.from_ragged_array(shapely.GeometryType.LINESTRING, xy, (starts,)))
        table = self.streets.lines.table.take(self.row)
        table = table.rename(columns={"geometry": "input_geometry"})
        return geopandas.GeoDataFrame(
            table, geometry=geopandas.array.GeometryArray(lines, crs=self.streets.lines.ground.crs)
        )
