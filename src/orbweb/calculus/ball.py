"""A sharp cut-off in unbounded flat space, as a Gauss rule over the ball of frequencies.

Its kernel never dies away, so no periodic transform can stand in for it.
"""

import numpy as np

from orbweb.arrays import Array, extent, outer, product
from orbweb.calculus.threads import threads_for
from orbweb.filters import TOLERANCE


class Ball:
    """Σ weights · kernel(x − sources), for the cut-off at frequency 1, in up to three dimensions."""

    def __init__(self, sources: Array, weights: Array) -> None:
        self.sources, self.weights, self.dim = sources, weights, sources.shape[1]

    def _order(self, targets: Array) -> float:
        """The nodes along a radius that resolve the widest gap between any two points."""
        low, high = extent(np.vstack([*extent(self.sources), *extent(targets)]))
        return float(np.ceil(0.3 * np.linalg.norm(high - low) + 12))

    def cost(self, targets: Array) -> float:
        nodes = self._order(targets) ** self.dim * 2 ** (self.dim - 1)
        points = len(targets) + len(self.sources) + 4 * nodes
        return np.inf if nodes > 5e6 else self.weights.shape[1] * (3e6 + 60 * 3**self.dim * points) + 1e3 * nodes

    def _rule(self, order: int) -> tuple[Array, Array]:
        """Half of the ball, with doubled weights, since the other half is its complex conjugate."""
        from scipy.special import roots_legendre

        (radius, along), (height, across) = roots_legendre(order), roots_legendre(2 * order)
        radius, turn = (radius + 1) / 2, np.pi * np.arange(2 * order) / (2 * order)
        axes = [radius, turn, height][: self.dim]
        factors = [along * radius ** (self.dim - 1), np.full(len(turn), turn[1]), across][: self.dim]
        r, angle, z = np.pad(product(axes), ((0, 0), (0, 3 - self.dim))).T
        ring = r * np.sqrt(1 - z * z)
        waves = np.column_stack([ring * np.cos(angle), ring * np.sin(angle), r * z][: self.dim])
        return waves, outer(factors) / (2 * np.pi) ** self.dim

    def at(self, targets: Array, column: Array | None) -> Array:
        from ducc0.nufft.experimental import nu2nu

        waves, rule = self._rule(int(self._order(targets)))
        options = dict(epsilon=TOLERANCE / 10, nthreads=threads_for(len(targets) + len(self.sources)))
        result = np.empty((len(targets), self.weights.shape[1]))
        for c, weights in enumerate(self.weights.T.astype(complex, order="C")):
            spectrum = nu2nu(points_in=weights, coord_in=self.sources, coord_out=waves, forward=True, **options)
            result[:, c] = nu2nu(
                points_in=rule * spectrum, coord_in=waves, coord_out=targets, forward=False, **options
            ).real
        return result if column is None else result[np.arange(len(result)), column]
