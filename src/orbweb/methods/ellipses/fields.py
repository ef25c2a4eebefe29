"""Fields whose kernels need not lie along the axes."""

from abc import abstractmethod

import numpy as np

from orbweb.arrays import Array, Random, blocks, choose
from orbweb.core.fields import Field, Integrator, Sampler
from orbweb.core.space import Space

PARTICLES = 2**19  # that stand for a ridge too thin for the cells, so that one with 1% of the mass is right within 2%
MISFIT = 2.0  # in a cell on average, where the particles' own noise gives about ½
AT_ONCE = 6e4  # numbers in one block of work, which stay in the cache
FAINTEST = -700.0  # of an exponent; the exponential of a lower one is far slower


class Slanted(Field):
    """It draws its own points."""

    def integrals(self, cells: Integrator) -> Array:
        """By the cells' simplest rule, which is smooth, unless particles show that it steps over a ridge."""
        counted = cells.count(self.drawn(PARTICLES, np.random.default_rng(0)), np.full(PARTICLES, 1 / PARTICLES))
        mass = cells.mass(self._with(scale=np.inf))
        both = mass + counted
        seen = both > 1 / PARTICLES
        misfit = PARTICLES * np.sum(np.square(mass - counted)[seen] / both[seen])
        return mass if misfit < MISFIT * seen.sum() else counted

    def draw(self, space: Sampler, n: int, rng: Random) -> Array:
        return self.drawn(n, rng)

    @abstractmethod
    def drawn(self, n: int, rng: Random) -> Array: ...


class Gaussians(Slanted):
    """A mixture with `shares`, `means`, and lower triangular `roots` of the covariances."""

    def __init__(self, shares: Array, means: Array, roots: Array, scale: float) -> None:
        self.shares = shares
        self.means = means
        self.roots = roots
        self.scale = scale

    def at(self, points: Array, column: Array | None = None) -> Array:
        dim = self.means.shape[1]
        logs = np.log(self.shares) - np.log(np.sqrt(2 * np.pi) * self.roots.diagonal(axis1=1, axis2=2)).sum(axis=1)
        centre = self.shares @ self.means
        inverses = np.linalg.inv(self.roots)
        stacked = inverses.transpose(2, 1, 0).reshape(dim, -1)  # whitens a point for every Gaussian in one product
        offsets = np.einsum("kij,kj->ik", inverses, self.means - centre).ravel()
        values = np.empty(len(points))
        for rows in blocks(len(points), AT_ONCE / len(offsets)):
            white = ((points[rows] - centre) @ stacked - offsets).reshape(-1, dim, len(logs))
            exponents = logs - 0.5 * np.einsum("nik,nik->nk", white, white)
            values[rows] = np.exp(np.maximum(exponents, FAINTEST, out=exponents), out=exponents).sum(axis=1)
        return values[:, None] if column is None else values

    def drawn(self, n: int, rng: Random) -> Array:
        picks = choose(self.shares, n, rng)
        points = rng.standard_normal((n, self.means.shape[1]))
        for index, rows in enumerate(np.split(np.argsort(picks), np.cumsum(np.bincount(picks))[:-1])):
            points[rows] = points[rows] @ self.roots[index].T + self.means[index]
        return points


class Columns(Field):
    """One field for each column."""

    def __init__(self, fields: list[Field]) -> None:
        self.fields = fields
        self.scale = min(field.scale for field in fields)

    def at(self, points: Array, column: Array | None = None) -> Array:
        if column is None:
            return np.column_stack([field(points) for field in self.fields])
        values = np.empty(len(points))
        for index, field in enumerate(self.fields):
            values[column == index] = field(points[column == index])
        return values


class Whitened(Slanted):
    """One part of a field on `domain`, read at (x − centre) @ matrix. That map keeps volumes."""

    def __init__(self, field: Field, domain: Space, centre: Array, matrix: Array, scale: float) -> None:
        self.field = field
        self.domain = domain
        self.centre = centre
        self.matrix = matrix
        self.scale = scale

    def at(self, points: Array, column: Array | None = None) -> Array:
        return self.field.at((points - self.centre) @ self.matrix, column)

    def drawn(self, n: int, rng: Random) -> Array:
        return self.field.draw(self.domain, n, rng) @ np.linalg.inv(self.matrix) + self.centre
