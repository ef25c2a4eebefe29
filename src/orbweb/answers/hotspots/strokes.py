"""Strokes: the chains of a network, joined where a driver would go straight on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from orbweb.arrays import Array, ranges
from orbweb.calculus.compiled import compiled
from orbweb.spaces.network.streets import Streets

STRAIGHT_ON = np.cos(np.radians(40))  # a sharper turn at a junction is another road
SIGHT = 0.2  # of the median chain: the length over which a chain's heading is taken, past any kink at its end
MOST_ARMS = 12  # of a junction that a road can go straight through


@dataclass(frozen=True)
class Strokes:
    """Every chain once, in the order in which the strokes pass them.

    Attributes:
        chain: The chains.
        backward: Whether each is passed from its end to its start.
        stroke: The number of each one's stroke.
    """

    chain: Array
    backward: Array
    stroke: Array

    @classmethod
    def of(cls, streets: Streets) -> Self:
        entry, stroke = _follow(_partners(streets))
        return cls(entry // 2, entry % 2 == 1, stroke)


def _partners(streets: Streets) -> Array:
    """For each end of each chain, the end that continues it, or −1. The straightest pairs are made first."""
    length = streets.length
    sight = np.minimum(SIGHT * np.median(length), length / 2)
    chain = np.repeat(np.arange(len(length)), 2)

    def plane(*offsets: Array) -> Array:
        return streets.lines.ground.to_plane(streets.xy(np.column_stack([chain, np.column_stack(offsets).ravel()])))

    heading = plane(sight, length - sight) - plane(0 * length, length)
    heading /= np.maximum(np.linalg.norm(heading, axis=1, keepdims=True), 1e-300)
    junction = streets.ends.ravel()
    ends = np.argsort(junction, kind="stable")
    arms = np.bincount(junction)
    later = np.cumsum(arms)[junction[ends]] - np.arange(len(ends)) - 1
    first, rank = ranges(later * (arms[junction[ends]] <= MOST_ARMS))
    pairs = np.column_stack([ends[first], ends[first + rank + 1]])
    straightness = -np.einsum("ij,ij->i", heading[pairs[:, 0]], heading[pairs[:, 1]])
    order = np.argsort(-straightness, kind="stable")
    return _match(pairs[order[straightness[order] > STRAIGHT_ON]], len(ends))


@compiled()
def _match(pairs: Array, count: int) -> Array:
    partner = np.full(count, -1)
    for one, other in pairs:
        if partner[one] < 0 and partner[other] < 0:
            partner[one] = other
            partner[other] = one
    return partner


@compiled()
def _follow(partner: Array) -> tuple[Array, Array]:
    """The end by which each chain is entered, and its stroke. Open strokes come first, and then the rings."""
    entry = np.empty(len(partner) // 2, np.int64)
    stroke = np.empty(len(entry), np.int64)
    passed = np.zeros(len(entry), np.bool_)
    count = 0
    for start in np.append(np.flatnonzero(partner < 0), np.arange(len(partner))):
        end = start
        first = count
        while end >= 0 and not passed[end // 2]:
            passed[end // 2] = True
            entry[count] = end
            stroke[count] = first
            count += 1
            end = partner[end ^ 1]
    return entry, stroke
