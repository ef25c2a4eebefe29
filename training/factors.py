"""Small spaces to train on: axes, street maps and graphs, each with its coarser levels.

Lengths are in units of the finest spacing. Their kernels are dense matrices, so many samples share one product.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, spatial
from scipy.sparse import csgraph

from orbweb.arrays import Array, Random


def log_uniform(rng: Random, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


@dataclass
class Level:
    """The Laplacian's eigenvalues, with eigenvectors that are orthonormal under the masses."""

    mass: Array
    spacing: Array
    values: Array
    vectors: Array
    lift: Array | None = None  # interpolates to the next finer level

    def heat(self, scale: float) -> Array:
        gain = np.exp(-0.5 * scale**2 * self.values)
        vectors = self.vectors[:, gain > 1e-9]
        return (vectors * gain[gain > 1e-9]) @ vectors.T * self.mass

    def reach(self, scale: float) -> Array:
        """The volume under the kernel at each node: 1 / ∫K²."""
        return 1 / (self.vectors**2 @ np.exp(-(scale**2) * self.values))


@dataclass
class Factor:
    """`core` is the width of the part around the origin in which the nodes are finest."""

    points: Array
    levels: list[Level]
    width: float
    core: float
    periodic: bool = False
    paths: Array | None = None  # distances along the links


def _diffusion(links: Array, mass: Array, spacing: Array) -> Level:
    root = np.sqrt(mass)
    values, vectors = np.linalg.eigh((np.diag(links.sum(axis=1)) - links) / np.outer(root, root))
    return Level(mass, spacing, np.maximum(values, 0), vectors / root[:, None])


def _cubic(fine: int, coarse: int, periodic: bool) -> Array:
    place = (np.arange(fine) + 0.5) * coarse / fine - 0.5
    left = np.floor(place).astype(int)
    lift = np.zeros((fine, coarse))
    for offset in range(-1, 3):
        weight = np.prod([(place - left - k) / (offset - k) for k in range(-1, 3) if k != offset], axis=0)
        index = (left + offset) % (coarse if periodic else 2 * coarse)
        np.add.at(lift, (np.arange(fine), np.minimum(index, 2 * coarse - 1 - index)), weight)
    return lift


def even_axis(count: int, depth: int, periodic: bool, spectral: bool) -> Factor:
    """With exact frequencies, as on a flat or round space, or those of finite differences, as on a graph."""
    levels: list[Level] = []
    for level in range(depth + 1):
        size = -(-count // 2**level)
        step = count / size
        waves = 2 * np.pi * np.fft.fftfreq(size) if periodic else np.pi * np.arange(size) / size
        phase = np.outer(np.arange(size) + 0.5, waves)
        vectors = np.cos(phase) + periodic * np.sin(phase)
        vectors /= np.sqrt(step * (vectors**2).sum(axis=0))
        values = (waves**2 if spectral else 2 - 2 * np.cos(waves)) / step**2
        lift = _cubic(len(levels[-1].mass), size, periodic) if levels else None
        levels.append(Level(np.full(size, step), np.full(size, step), values, vectors, lift))
    return Factor(np.arange(count)[:, None] - (count - 1) / 2, levels, count, count, periodic)


def _merged(rng: Random, points: Array, lengths: Array, depth: int, core: float | None = None) -> Factor:
    """Lines with the given lengths between nodes, whose coarser levels merge neighbours and blur the seams."""
    paths = csgraph.dijkstra(sparse.csr_array(lengths), directed=False)
    joined = lengths > 0
    mass = lengths.sum(axis=1) / 2
    spacing = lengths.sum(axis=1) / joined.sum(axis=1)
    levels = [_diffusion(joined / np.where(joined, lengths, 1), mass, spacing)]
    roots = np.arange(len(mass))
    for level in range(1, depth + 1):
        between, free, kept = paths[np.ix_(roots, roots)], np.ones(len(roots), bool), []
        for node in rng.permutation(len(roots)):
            if free[node]:
                kept.append(node)
                free &= between[node] > 0.7 * 2**level
        member = np.eye(len(kept))[between[:, kept].argmin(axis=1)]
        joined = (member.T @ joined @ member > 0) & ~np.eye(len(kept), dtype=bool)
        roots, finer = roots[kept], levels[-1]
        links = joined / np.where(joined, paths[np.ix_(roots, roots)], 1)
        levels.append(_diffusion(links, finer.mass @ member, np.maximum(finer.spacing[kept], 2**level)))
        levels[-1].lift = finer.heat(0.45 * 2**level) @ member
    width = float(paths[np.isfinite(paths)].max())
    return Factor(points, levels, width, core or width, paths=paths)


def graded_axis(rng: Random, core: int, flank: int, growth: float, depth: int) -> Factor:
    """Fine in the middle and ever coarser outside, as a grid that follows concentrated data is."""
    outer = (1 + growth) ** np.arange(1, flank + 1)
    gaps = np.concatenate([outer[::-1], np.ones(core), outer]) * rng.uniform(0.85, 1.15, core + 2 * flank)
    places = np.append(0, np.cumsum(gaps))
    places -= places[flank + core // 2]
    return _merged(rng, places[:, None], np.diag(gaps, 1) + np.diag(gaps, -1), depth, core)


def plan(rng: Random, junctions: int, extra: float) -> tuple[Array, Array]:
    """Junctions in the unit square, joined by a spanning tree and a share of the other short links."""
    side = int(np.ceil(junctions**0.5))
    points = (np.indices((side, side)).reshape(2, -1).T - (side - 1) / 2) / side
    points = points + rng.normal(size=points.shape) * rng.choice([0.08, 0.4]) / side
    points *= np.linalg.norm(points, axis=1, keepdims=True) ** rng.choice([0, 0.6])  # a town has a dense centre
    corners = spatial.Delaunay(points).simplices
    edges = np.unique(np.sort(np.vstack([corners[:, :2], corners[:, 1:], corners[:, ::2]])), axis=0)
    length = np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)
    tree = csgraph.minimum_spanning_tree(sparse.csr_array((length, edges.T), (len(points),) * 2)).toarray()
    short = length < np.quantile(length, 0.7)
    return points, edges[(tree[edges[:, 0], edges[:, 1]] > 0) | short & (rng.random(len(edges)) < extra)]


def streets(rng: Random, nodes: int, depth: int) -> Factor:
    """From a tree like a river's to a full street plan, cut into about that many pieces."""
    corners, edges = plan(rng, int(log_uniform(rng, 12, 170)), rng.choice([0, 0.4, 0.9, 0.9]))
    length = np.linalg.norm(corners[edges[:, 0]] - corners[edges[:, 1]], axis=1)
    step = length.sum() / nodes
    points, pieces = list(corners / step), []
    for (start, end), span in zip(edges, length / step, strict=True):
        count = max(round(span), 1)
        chain = [start, *range(len(points), len(points) + count - 1), end]
        points += list(np.linspace(points[start], points[end], count + 1)[1:-1])
        pieces += [(a, b, max(span / count, 0.1)) for a, b in zip(chain[:-1], chain[1:], strict=True)]
    lengths = np.zeros((len(points), len(points)))
    for a, b, span in pieces:
        lengths[a, b] = lengths[b, a] = span
    return _merged(rng, np.array(points), lengths, depth)


def graph(rng: Random, nodes: int) -> Factor:
    """A planar graph, sometimes with shortcuts to a few hubs, and sometimes with uneven masses."""
    points, edges = plan(rng, nodes, rng.uniform(0.1, 1))
    count = len(points)
    shortcuts = int(count * rng.choice([0, 0, 0.03, 0.4]))
    hubs = rng.permutation(count)[(count * rng.random(shortcuts) ** 3).astype(int)]
    edges = np.vstack([edges, np.column_stack([hubs, rng.integers(count, size=shortcuts)])])
    links = np.zeros((count, count))
    links[edges[:, 0], edges[:, 1]] = links[edges[:, 1], edges[:, 0]] = 1
    np.fill_diagonal(links, 0)
    mass = np.exp(rng.choice([0, 0.5]) * rng.normal(size=count))
    paths = csgraph.dijkstra(sparse.csr_array(links), directed=False)
    return Factor(points * count**0.5, [_diffusion(links, mass, np.ones(count))], paths.max(), paths.max(), paths=paths)
