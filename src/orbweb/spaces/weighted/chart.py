"""A piece of a sphere with a weight, in polar angles."""

from functools import cached_property

import numpy as np
from scipy.special import betaln

from orbweb.arrays import Array, Random
from orbweb.spaces.round.chart import RoundChart

LONGEST_STEP, MOST_STEPS = 0.1, 60  # radians over which the sphere is flat within 1%, and enough of them to cross it
HAIR = 1e-9  # radians from a wall at which a weight that is infinite on it is read


class WeightedChart(RoundChart):
    """Points are unit vectors y = (cos θ₁, sin θ₁ cos θ₂, …). The measure is Π y^powers times the sphere's.

    Attributes:
        powers: One for each coordinate.
        fold: 2 for an orthant, where no coordinate is negative. 1 for a hemisphere, where only the last is not.
            A polynomial of degree k in the user's coordinates has the degree k × fold on the sphere.
        volume: What the measure is scaled to.
    """

    def __init__(self, powers: Array, fold: int, radius: float, volume: float) -> None:
        self.dim = len(powers) - 1
        self.group = np.eye(len(powers))[None]
        self.projective = False
        self.powers = powers
        self._fold = fold
        self.radius = radius
        self._volume = volume

    @property
    def fold(self) -> int:
        return self._fold

    @property
    def volume(self) -> float:
        return self._volume

    @property
    def walled(self) -> Array:
        """Which coordinates are never negative."""
        return np.arange(self.dim + 1) >= (0 if self.fold == 2 else self.dim)

    @property
    def plain(self) -> bool:
        """Whether the measure is the ordinary volume of the user's coordinates."""
        return np.array_equal(self.powers, self.walled)

    def exponents(self, axis: int) -> tuple[float, float]:
        """Those of cos θ and of sin θ in the measure along an axis."""
        return float(self.powers[axis]), float(self.dim - 1 - axis + self.powers[axis + 1 :].sum())

    def _log_integral(self, axis: int) -> float:
        p, q = self.exponents(axis)
        return float(betaln((p + 1) / 2, (q + 1) / 2) - np.log(self.fold))

    @cached_property
    def log_total(self) -> float:
        """The logarithm of the integral of Π y^powers over the piece of the unit sphere."""
        return sum(map(self._log_integral, range(self.dim)))

    def frequency(self, degree: Array) -> Array:
        """√λ for polynomials of these degrees."""
        on_sphere = self.fold * degree
        return np.sqrt(on_sphere * (on_sphere + self.dim - 1 + self.powers.sum())) / self.radius

    def box(self) -> tuple[Array, Array]:
        return np.zeros(self.dim), np.full(self.dim, np.pi / self.fold)

    def jacobian(self, axis: int, x: Array) -> Array:
        p, q = self.exponents(axis)
        log = p * np.log(np.maximum(np.abs(np.cos(x)), HAIR)) + q * np.log(np.maximum(np.sin(x), HAIR))
        return np.exp(log - self._log_integral(axis)) * (self.volume if axis == 0 else 1)

    def to_axes(self, points: Array) -> Array:
        columns = np.ascontiguousarray(points.T)
        angles = np.empty((len(points), self.dim))
        rest = np.zeros(len(points))
        for axis in reversed(range(self.dim)):
            rest += columns[axis + 1] ** 2
            angles[:, axis] = np.arctan2(np.sqrt(rest), columns[axis])
        return angles

    def to_points(self, coordinates: Array) -> Array:
        points = np.ones((len(coordinates), self.dim + 1))
        points[:, 1:] = np.cumprod(np.sin(coordinates), axis=1)
        points[:, :-1] *= np.cos(coordinates)
        return points

    def step(self, points: Array, sigma: Array | float, rng: Random) -> Array:
        """A short diffusion, in radians: a Bessel process in each walled coordinate, taken back to the sphere."""
        spread = np.maximum(np.reshape(sigma, (-1, 1)), HAIR)
        moved = points + spread * rng.standard_normal(points.shape)
        start = np.square(points[:, self.walled] / spread)
        moved[:, self.walled] = spread * np.sqrt(rng.noncentral_chisquare(self.powers[self.walled] + 1, start))
        return moved / np.linalg.norm(moved, axis=1, keepdims=True)

    def diffuse(self, points: Array, sigma: float, rng: Random) -> Array:
        """A step lengthens a vector, and so turns it by less than its size. Larger steps make up for that."""
        sigma /= self.radius
        count = int(np.ceil(min((sigma / LONGEST_STEP) ** 2, MOST_STEPS)))
        size = sigma / np.sqrt(count)
        size *= np.sqrt(1 + min(size**2 * (self.dim + self.powers.sum()) / 4, 1))
        for _ in range(count):
            points = self.step(points, size, rng)
        return points

    def draw(self, n: int, rng: Random) -> Array:
        """Points from the measure."""
        squares = rng.gamma((self.powers + 1) / 2, size=(n, self.dim + 1)) + 1e-300
        signs = np.where(self.walled, 1, rng.choice([-1, 1], squares.shape))
        return signs * np.sqrt(squares / squares.sum(axis=1, keepdims=True))
