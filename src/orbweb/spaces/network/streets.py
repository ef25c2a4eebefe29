"""The geometry of a network: straight segments, merged into chains between junctions."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from orbweb.arrays import Array
from orbweb.core.records import Entries, Record, alike
from orbweb.frozen import Frozen
from orbweb.spaces.ground import diagonal
from orbweb.spaces.network import topology
from orbweb.spaces.network.lines import Lines
from orbweb.spaces.network.paths import Paths

if TYPE_CHECKING:
    from orbweb.calculus.metric_graph import MetricGraph
    from orbweb.calculus.nearest import Nearest


class Streets(Frozen):
    """A place is a chain's number and an offset along it.

    Attributes:
        lines: The input, as segments.
        kept: Which segments count: not those of no length, nor copies of earlier ones.
        ends, length: Each chain's two junctions, and its length.
        chain, offsets: Each kept segment's chain, and where its two ends lie along that.
    """

    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        self.segment_length = lines.ground.lengths(lines.segments)
        self.kept = topology.once(lines.vertices)
        if not self.kept.any():
            raise ValueError("the lines have no length")
        chains = topology.chains(lines.vertices[self.kept], self.segment_length[self.kept])
        self.ends = chains.ends
        self.length = chains.length
        self.chain = chains.chain
        self.offsets = chains.offsets

    def record(self) -> Entries:
        """The chains are saved too, since places refer to them."""
        chains = {"ends": self.ends, "length": self.length, "chain": self.chain, "offsets": self.offsets}
        return {**self.lines.record(), "segment_length": self.segment_length, "kept": self.kept, **chains}

    @classmethod
    def from_record(cls, record: Record) -> Streets:
        lines = Lines.from_record(record)
        kept = record.array("kept", lines.row.shape, "b")
        length = record.array("length", (None,))
        record.require(len(length) and length.min() > 0, "length", "positive")
        return object.__new__(cls)._with(
            lines=lines,
            segment_length=record.array("segment_length", kept.shape),
            kept=kept,
            ends=record.indices("ends", (len(length), 2), 2 * len(length)),
            length=length,
            chain=record.indices("chain", (kept.sum(),), len(length)),
            offsets=record.array("offsets", (kept.sum(), 2)),
        )

    def same_as(self, other: Streets) -> bool:
        return other is self or alike(self.record(), other.record())

    @cached_property
    def plane(self) -> Array:
        """The kept segments, in coordinates in which lengths are true."""
        return self.lines.ground.to_plane(self.lines.segments[self.kept])

    @cached_property
    def width(self) -> float:
        return diagonal(self.plane.reshape(-1, 2))

    @cached_property
    def _nearest(self) -> "Nearest":
        from orbweb.calculus.nearest import Nearest

        return Nearest(self.plane)

    @cached_property
    def metric_graph(self) -> "MetricGraph":
        from orbweb.calculus.metric_graph import MetricGraph

        return MetricGraph(self.ends, self.length)

    @cached_property
    def paths(self) -> Paths:
        return Paths(self.ends, self.length)

    @cached_property
    def component(self) -> Array:
        """The connected piece that each chain lies in."""
        return topology.labels(self.ends.max() + 1, *self.ends.T)[self.ends[:, 0]]

    def nearest(self, xy: Array) -> tuple[Array, Array]:
        """The nearest place to each pair of coordinates in the input's CRS, and the distance to it."""
        segment, weights, moved = self._nearest.query(self.lines.ground.to_plane(xy))
        return self.place(segment, weights[:, 1]), moved

    def place(self, segment: Array, fraction: Array) -> Array:
        """The places at a fraction of some kept segments."""
        offset = np.minimum(topology.interpolate(self.offsets[segment], fraction), self.length[self.chain[segment]])
        return np.column_stack([self.chain[segment], offset])

    def _order_key(self, chain: Array, offset: Array) -> Array:
        return chain + 0.5 * offset / self.length[chain.astype(int)]

    @cached_property
    def _in_order(self) -> tuple[Array, Array]:
        """The kept segments in order along the chains, and keys by which to search them."""
        keys = self._order_key(self.chain, self.offsets.min(axis=1))
        order = np.argsort(keys)
        return order, keys[order]

    def segment_at(self, places: Array) -> tuple[Array, Array]:
        """The inverse of `place`."""
        order, keys = self._in_order
        chain, offset = places.T
        segment = order[np.searchsorted(keys, self._order_key(chain, offset), "right") - 1]
        start, end = self.offsets[segment].T
        return segment, np.clip((offset - start) / np.where(end == start, 1, end - start), 0, 1)

    def xy(self, places: Array) -> Array:
        """The coordinates of places, in the input's CRS."""
        segment, fraction = self.segment_at(places)
        return topology.interpolate(self.lines.segments[np.flatnonzero(self.kept)[segment]], fraction)


def divisions(length: Array, spacing: float) -> Array:
    """Into how many equal parts each length must be cut, for none to be longer than `spacing`."""
    return np.maximum(np.ceil(length / spacing - 1e-9), 1)
