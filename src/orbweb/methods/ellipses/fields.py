"""Fields whose kernels need not lie along the axes."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from orbweb.arrays import Array, Random, blocks, choose
from orbweb.core.fields import Field, Integrator, Sampler
from orbweb.core.space import Space
from orbweb.methods.ellipses.quadratics import AT_ONCE, FEWEST_ROWS, coefficients, exponentials, monomials

PARTICLES = 2**19  # that stand for a ridge too thin for the cells, so that one with 1% of the mass is right within 2%
MISFIT = 2.0  # in a cell on average, where the particles' own noise gives about ½
FAINTEST = -700.0  # of an exponent, so that no value is zero
FARTHEST = 1e100  # deviations, whose squares do not overflow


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

    @cached_property
    def _quadratics(self) -> tuple[Array, Array, Array]:
        """A centre and a matrix that whiten the whole mixture, and the Gaussians' coefficients after that."""
        centre = self.shares @ self.means
        spread = np.concatenate([self.roots, (self.means - centre)[..., None]], axis=2)
        root = np.linalg.cholesky(np.einsum("k,kia,kja->ij", self.shares, spread, spread))
        inverse = np.linalg.inv(root)
        roots = inverse @ self.roots
        terms = coefficients(self.shares, (self.means - centre) @ inverse.T, roots @ roots.swapaxes(1, 2))
        terms[:, 0] -= np.log(np.sqrt(2 * np.pi) * root.diagonal()).sum()
        return centre, inverse, terms

    def at(self, points: Array, column: Array | None = None) -> Array:
        centre, inverse, terms = self._quadratics
        values = np.empty(len(points))
        for many in blocks(len(points), 10 * AT_ONCE / terms.shape[1]):
            features = monomials(np.clip((points[many] - centre) @ inverse.T, -FARTHEST, FARTHEST))
            for rows in blocks(len(features), max(AT_ONCE / len(terms), FEWEST_ROWS)):
                top, ratios = exponentials(terms @ features[rows].T)
                values[many][rows] = np.exp(np.maximum(top, FAINTEST)) * ratios.sum(axis=0)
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
