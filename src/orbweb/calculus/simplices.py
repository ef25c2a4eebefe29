"""Segments, triangles and tetrahedra: their volumes, their finite elements, and the one that holds a point."""

import itertools
import math
from functools import lru_cache

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse, product
from orbweb.calculus.compiled import compiled

FLATTEST = 1e-10  # of a simplex's squared edges, added to them so that one with no volume has finite links
CANCELLED = 1e-7  # of the links at its two nodes: a link this weak is one that a right angle should have made zero
ON_FACE = 1e-12  # a barycentric coordinate this little below zero is zero


def kuhn(shape: Array) -> Array:
    """The simplices of a lattice of cubes, as whole coordinates with shape (simplices, dim + 1, dim)."""
    dim = len(shape)
    steps = np.eye(dim, dtype=int)[list(itertools.permutations(range(dim)))]
    paths = np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))
    return (product([np.arange(count) for count in shape])[:, None, None] + paths).reshape(-1, dim + 1, dim)


@lru_cache(maxsize=32)
def subdivision(dim: int, parts: int) -> Array:
    """The barycentric coordinates of the corners of the equal simplices that cut each edge into that many parts."""
    corners = kuhn(np.full(dim, parts))
    corners = corners[(np.diff(corners, axis=2) <= 0).all(axis=(1, 2))] / parts
    return -np.diff(corners, axis=2, prepend=1, append=0)


def volumes(corners: Array) -> Array:
    edges = corners[:, 1:] - corners[:, :1]
    result = np.ones(len(edges))
    for rank in range(edges.shape[1]):  # Gram and Schmidt's heights, which stay accurate for a sliver
        edge = edges[:, rank, None]
        square = np.square(edge).sum(axis=2, keepdims=True)
        result *= np.sqrt(square[:, 0, 0]) / (rank + 1)
        rest = edges[:, rank + 1 :]
        rest -= edge * (rest * edge).sum(axis=2, keepdims=True) / np.maximum(square, 1e-300)
    return result


def conductances(corners: Array, vertices: Array, nodes: int, weight: Array | float) -> Sparse:
    """The links of linear finite elements, for div(weight · grad). The weight is a column, for each simplex."""
    values = _elements(corners) * weight
    i, j = np.tril_indices(vertices.shape[1], -1)
    half = sparse.csr_array((values.ravel(), (vertices[:, i].ravel(), vertices[:, j].ravel())), (nodes, nodes))
    return pruned(half + half.T)


def interpolation(parents: Array, kept: Array) -> Sparse:
    """From the kept vertices to all, each of the others lying midway between its two parents."""
    count = len(kept)
    sources = np.where(kept[:, None], np.arange(count)[:, None], parents)
    matrix = sparse.csr_array((np.full(2 * count, 0.5), sources.ravel(), 2 * np.arange(count + 1)), (count, count))
    while not kept[matrix.indices].all():
        matrix = matrix @ matrix
    matrix.sum_duplicates()
    return sparse.csr_array((matrix.data, (np.cumsum(kept) - 1)[matrix.indices], matrix.indptr), (count, kept.sum()))


def pruned(links: Sparse) -> Sparse:
    """Without the diagonal, or links that are only rounding error."""
    links = sparse.csr_array(links)
    _clear(links.indptr, links.indices, links.data)
    links.eliminate_zeros()
    return links


@compiled()
def _clear(starts: Array, columns: Array, data: Array) -> None:
    total = np.zeros(len(starts) - 1)
    for row in range(len(total)):
        for p in range(starts[row], starts[row + 1]):
            data[p] *= columns[p] != row
            total[row] += abs(data[p])
    for row in range(len(total)):
        for p in range(starts[row], starts[row + 1]):
            data[p] *= abs(data[p]) > CANCELLED * min(total[row], total[columns[p]])


@compiled()
def _elements(corners: Array) -> Array:
    """The products of the hat functions' gradients are the inverse of the edges' Gram matrix."""
    count, width, axes = corners.shape
    dim = width - 1
    values = np.empty((count, width * dim // 2))
    gram = np.empty((dim, dim))
    factorial = math.gamma(width)
    for s in range(count):
        for a in range(dim):
            for b in range(a + 1):
                total = 0.0
                for x in range(axes):
                    total += (corners[s, a + 1, x] - corners[s, 0, x]) * (corners[s, b + 1, x] - corners[s, 0, x])
                gram[a, b] = gram[b, a] = total
        square = 1e-200
        for a in range(dim):
            square = max(square, gram[a, a])
        for a in range(dim):
            gram[a, a] += FLATTEST * square
        volume = 1 / factorial
        for a in range(dim):  # Gauss and Jordan's inversion, in place
            pivot = gram[a, a]
            volume *= np.sqrt(pivot)
            gram[a, a] = 1
            for b in range(dim):
                gram[a, b] /= pivot
            for other in range(dim):
                if other != a:
                    factor = gram[other, a]
                    gram[other, a] = 0
                    for b in range(dim):
                        gram[other, b] -= factor * gram[a, b]
        place = 0
        for a in range(dim):
            total = 0.0
            for b in range(dim):
                total += gram[a, b]
            values[s, place] = volume * total
            for b in range(a):
                values[s, place + 1 + b] = -volume * gram[a, b]
            place += a + 1
    return values


def neighbours(simplices: Array) -> Array:
    """The simplex across the face opposite each corner, or -1."""
    width = simplices.shape[1]
    faces = np.sort(np.stack([np.delete(simplices, c, axis=1) for c in range(width)], axis=1), axis=2)
    faces = faces.reshape(-1, width - 1)
    order = np.lexsort(faces.T)
    pair = np.flatnonzero((faces[order[1:]] == faces[order[:-1]]).all(axis=1))
    across = np.full(len(faces), -1)
    across[order[pair]] = order[pair + 1] // width
    across[order[pair + 1]] = order[pair] // width
    return across.reshape(-1, width)


@compiled()
def walk(inverses: Array, across: Array, rays: Array) -> tuple[Array, Array]:
    """The cone that holds each ray, and its barycentric coordinates there. The cones must fill a convex set.

    Each walk starts where the last ended. One that goes round in circles ends by trying every cone.
    """
    count, width = across.shape
    found = np.empty(len(rays), np.int64)
    shares = np.empty(rays.shape)
    cone = 0
    for row in range(len(rays)):
        for step in range(2 * count):
            if step >= count:
                cone = step - count
            least = -ON_FACE
            onward = -1
            for c in range(width):
                share = 0.0
                for x in range(width):
                    share += rays[row, x] * inverses[cone, x, c]
                shares[row, c] = max(share, 0.0)
                if share < least and across[cone, c] >= 0:
                    least = share
                    onward = across[cone, c]
            if onward < 0:
                break
            if step < count:
                cone = onward
        found[row] = cone
        total = 1e-300
        for c in range(width):
            total += shares[row, c]
        for c in range(width):
            shares[row, c] /= total
    return found, shares
