"""SU(2), and the rotations of a crystal with its symmetry."""

from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from orbweb.arrays import Array
from orbweb.core.records import Entries, Record
from orbweb.errors import numbers, reject
from orbweb.spaces.round.base import SLACK, Round
from orbweb.spaces.round.chart import RoundChart
from orbweb.spaces.round.coordinates import RoundCoordinates

if TYPE_CHECKING:
    from pandas import DataFrame
    from scipy.spatial.transform import Rotation

# Each Laue group: its proper rotations, then the other point groups that belong to it.
LAUE = {
    "-1": ("1",),
    "2/m": ("2", "m"),
    "mmm": ("222", "mm2"),
    "4/m": ("4", "-4"),
    "4/mmm": ("422", "4mm", "-42m", "-4m2"),
    "-3": ("3",),
    "-3m": ("32", "3m", "321", "-3m1"),
    "6/m": ("6", "-6"),
    "6/mmm": ("622", "6mm", "-6m2", "-62m"),
    "m-3": ("23", "m3"),
    "m-3m": ("432", "-43m", "m3m"),
}
ORDER = [3, 2, 0, 1]  # SciPy's (x, y, z, w) as (w, z, x, y), whose chart is Bunge's (Φ, φ₁, φ₂)


def _proper_rotations(laue: str) -> "Rotation":
    """With the main axis along z and a two-fold axis along x, as in orix."""
    from scipy.spatial.transform import Rotation

    name = LAUE[laue][0]
    if name in ("23", "432"):
        return Rotation.create_group("T" if name == "23" else "O")
    turns = Rotation.from_rotvec(np.outer(np.arange(int(name[0])) * 2 * np.pi / int(name[0]), [0, 0, 1]))
    return turns if len(name) == 1 else Rotation.concatenate([turns, turns * Rotation.from_rotvec([np.pi, 0, 0])])


def _right_product(q: Array) -> Array:
    """The matrix that takes a row p to the quaternion product pq."""
    a, b, c, d = q
    return np.array([[a, b, c, d], [-b, a, -d, c], [-c, d, a, -b], [-d, -c, b, a]])


class EulerAngles(RoundCoordinates):
    def read(self, points: Array) -> Array:
        return np.degrees(self.chart.to_axes(points))

    def place(self, readings: Array) -> Array:
        return self.chart.to_points(np.radians(readings))


class SU2(Round):
    """The unitary matrices [[a, b], [−b̄, ā]]. Points are `(n, 2, 2)`, or `(n, 4)` as Re a, Im a, Re b, Im b.

    Examples:
        >>> import orbweb as ow
        >>> ow.SU2().uniform(5).shape
        (5, 2, 2)
    """

    def __init__(self) -> None:
        super().__init__(RoundChart(3, np.eye(4)[None]))

    def record(self) -> Entries:
        return {}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls()

    def check(self, points: ArrayLike) -> Array:
        if np.shape(points)[-2:] == (2, 2):
            (a, b), (c, d) = np.asarray(points, complex).reshape(-1, 2, 2).transpose(1, 2, 0)
            reject(np.abs(c + b.conj()) + np.abs(d - a.conj()) > SLACK, "matrices must be unitary with determinant 1")
            points = np.column_stack([a.real, a.imag, b.real, b.imag])
        return self._unit_vectors(points, "Give (n, 2, 2) matrices or (n, 4) unit vectors")

    def export(self, points: Array) -> Array:
        a, b = np.ascontiguousarray(points).view(complex).T
        return np.stack([a, b, -b.conj(), a.conj()], axis=1).reshape(-1, 2, 2)

    def __repr__(self) -> str:
        return "SU2()"


class SO3(Round):
    """Rotations from crystal to specimen axes: a SciPy `Rotation`, or matrices with shape `(n, 3, 3)`.

    `symmetry` names a point group, such as "m-3m" or "622". The proper rotations of its Laue group act on
    the right. Bunge's angles are `Rotation.from_euler("ZXZ", angles, degrees=True)`.

    Examples:
        >>> import orbweb as ow
        >>> len(ow.SO3("m-3m").rotations)
        24
    """

    def __init__(self, symmetry: str | None = None) -> None:
        name = "1" if symmetry is None else str(symmetry).replace(" ", "").lower()
        matches = [laue for laue, members in LAUE.items() if name == laue or name in members]
        if not matches:
            known = ", ".join(f"{laue} ({members[0]})" for laue, members in LAUE.items())
            raise ValueError(f"unknown symmetry {symmetry!r}. The Laue groups are {known}")
        self.symmetry = None if symmetry is None else matches[0]
        quaternions = _proper_rotations(matches[0]).as_quat()[:, ORDER]
        quaternions = quaternions[np.argsort(-np.abs(quaternions[:, 0]), kind="stable")]  # the identity first
        super().__init__(RoundChart(3, np.array([_right_product(q) for q in quaternions]), projective=True))

    def record(self) -> Entries:
        return {"symmetry": self.symmetry}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(record.optional(record.text, "symmetry"))

    @property
    def rotations(self) -> "Rotation":
        """The symmetry's proper rotations."""
        return self.export(self.chart.group[:, 0])

    def check(self, points: "Rotation | Array") -> Array:
        from scipy.spatial.transform import Rotation

        if not isinstance(points, Rotation):
            if np.size(points) == 0:
                return np.zeros((0, 4))
            if np.shape(points)[-2:] != (3, 3):
                raise ValueError(
                    f"points must be a scipy Rotation or (n, 3, 3) matrices, got shape {np.shape(points)}. Conventions "
                    "for quaternions and angles differ, so say which with Rotation.from_quat or from_euler"
                )
            matrices = numbers(np.reshape(points, (-1, 3, 3)), "points")
            skew = np.abs(matrices @ matrices.swapaxes(1, 2) - np.eye(3)).max(axis=(1, 2))
            reject((skew > SLACK) | (np.linalg.det(matrices) < 0), "matrices must be orthogonal with determinant 1")
            points = Rotation.from_matrix(matrices)
        return numbers(points.as_quat().reshape(-1, 4)[:, ORDER], "points")

    def export(self, points: Array) -> "Rotation":
        from scipy.spatial.transform import Rotation

        return Rotation.from_quat(points[:, np.argsort(ORDER)])

    @cached_property
    def coordinates(self) -> RoundCoordinates:
        return EulerAngles(self.chart)

    def _label(self, low: Array, high: Array) -> "DataFrame":
        import pandas as pd

        return pd.DataFrame(np.degrees(low + high)[:, [1, 0, 2]] / 2, columns=["phi1", "Phi", "phi2"])

    def __repr__(self) -> str:
        return f"SO3({self.symmetry!r})" if self.symmetry else "SO3()"
