"""The polar part of harmonic transforms on S³ and on higher spheres.

On S³ a point is (cos η e^{iξ₁}, sin η e^{iξ₂}), and a harmonic of degree |m₁| + |m₂| + 2j is
e^{i(m₁ξ₁ + m₂ξ₂)} times a Jacobi function of η. The three angles used are (η, ξ₁, ξ₂), or on S³/±1
the Euler angles (2η, ξ₁ + ξ₂, ξ₁ − ξ₂), where these harmonics are Wigner's.
"""

import numpy as np
from scipy.special import betaln

from orbweb.arrays import Array
from orbweb.calculus.radial import sphere_degree, sphere_frequency
from orbweb.filters import Filter


def jacobi(alpha: Array, beta: Array, first: Array, x: Array, count: int) -> Array:
    """`first` times the orthonormal Jacobi polynomials, each over the one of degree 0: (orders, count, x)."""
    table = np.empty((len(first), count, len(x)))
    table[:, 0] = first
    a, b = alpha[:, None].astype(float), beta[:, None].astype(float)
    below = np.zeros_like(a)
    for n in range(1, count):
        s = 2 * n + a + b
        centre = (b - a) / s * ((a + b) / (s - 2) if n > 1 else 1)
        above = 2 / s * np.sqrt(n * (n + a) * (n + b) / (s + 1) * ((n + a + b) / (s - 1) if n > 1 else 1))
        table[:, n] = ((x - centre) * table[:, n - 1] - (below * table[:, n - 2] if n > 1 else 0)) / above
        below = above
    return table


class Rings:
    """Filters on S³, one ring of orders |m₁| + |m₂| at a time. `keep` holds on to the Jacobi tables.

    The functions repeat `fold` times around the last angle, so it has only every `fold`th mode.
    """

    def __init__(self, angle: Array, projective: bool, fold: int, degree: int, keep: bool) -> None:
        self.eta = angle / 2 if projective else angle
        self.projective, self.fold, self.degree, self.keep = projective, fold, degree, keep
        self._tables: dict[int, tuple[Array, Array, Array]] = {}

    def _table(self, ring: int) -> tuple[Array, Array, Array]:
        """The modes of the two even angles, in rows that share their Jacobi functions, and those functions."""
        if ring in self._tables:
            return self._tables[ring]
        a = np.arange(ring + 1)
        m1, m2 = a[:, None] * np.array([1, -1, 1, -1]), (ring - a[:, None]) * np.array([1, -1, -1, 1])
        p, q = ((m1 + m2) // 2, (m1 - m2) // 2) if self.projective else (m1, m2)
        if q[0, 2] % self.fold:  # the last two columns have no such mode, and the first two have it in some rows
            a = a[q[:, 0] % self.fold == 0]
            p, q = p[a, :2], q[a, :2]
        elif self.fold > 1:  # the first two columns repeat the last two where they have none
            p[:, :2], q[:, :2] = (np.where(q[:, :2] % self.fold, x[:, 2:], x[:, :2]) for x in (p, q))
        b = ring - a
        first = np.cos(self.eta) ** a[:, None] * np.sin(self.eta) ** b[:, None]
        first *= np.exp(-0.5 * betaln(a + 1, b + 1))[:, None]
        table = p, q // self.fold, jacobi(b, a, first, np.cos(2 * self.eta), (self.degree - ring) // 2 + 1)
        if self.keep:
            self._tables[ring] = table
        return table

    def filter(self, masses: Array, g: Filter) -> Array:
        """From masses (angle, mode, mode, column), with modes in FFT order, to densities laid out alike."""
        degree = min(self.degree, sphere_degree(g, 3))
        gain = g(sphere_frequency(np.arange(degree + 1), 3)) / (np.pi**2 * (1 if self.projective else 2))
        result = np.zeros_like(masses)
        for ring in range(0, degree + 1, 1 + self.projective):
            p, q, table = self._table(ring)
            table = table[:, : len(gain[ring::2])]
            block = np.ascontiguousarray(masses[:, p, q].swapaxes(0, 1))
            coefficients = table @ block.reshape(*block.shape[:2], -1).view(float) * gain[ring::2, None]
            result[:, p, q] = (table.swapaxes(1, 2) @ coefficients).view(complex).reshape(block.shape).swapaxes(0, 1)
        return result


def polar_table(angle: Array, level: int, degree: int) -> Array:
    """The factor of a harmonic on S^level in its polar angle, with mean square 1: (order, degree, angle)."""
    order = np.arange(degree + 1)
    power = order + level / 2 - 1
    norm = np.exp(0.5 * (betaln(0.5, level / 2) - betaln(0.5, power + 1)))
    packed = jacobi(power, power, norm[:, None] * np.sin(angle) ** order[:, None], np.cos(angle), degree + 1)
    table = np.zeros_like(packed)
    for m in order:
        table[m, m:] = packed[m, : degree + 1 - m]
    return table
