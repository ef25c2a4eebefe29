"""Exact places on a network."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from orbweb.arrays import Array

if TYPE_CHECKING:
    from orbweb.spaces.network.space import Network


class Locations(np.lib.mixins.NDArrayOperatorsMixin):
    """Points on a network. They act as an `(n, 2)` array of x and y, and are never snapped again.

    After `Network.snap`, `moved` holds how far each point went, and `dropped` the rows left out.
    """

    ndim = 2

    def __init__(
        self, network: "Network", places: Array, moved: Array | None = None, dropped: Array | None = None
    ) -> None:
        self.network, self.places = network, places
        self.moved = np.zeros(len(places)) if moved is None else moved
        self.dropped = np.zeros(0, int) if dropped is None else dropped

    @cached_property
    def xy(self) -> Array:
        return self.network.xy(self.places)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), 2

    @property
    def T(self) -> Array:
        return self.xy.T

    def __len__(self) -> int:
        return len(self.places)

    def __iter__(self) -> Any:
        return iter(self.xy)

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, int | np.integer) or isinstance(rows, tuple) and rows[1:] != (...,):
            return self.xy[rows]
        return Locations(self.network, self.places[rows], self.moved[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.xy, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*(x.xy if isinstance(x, Locations) else x for x in inputs), **options)

    def __repr__(self) -> str:
        dropped = f", {len(self.dropped):,} dropped" if len(self.dropped) else ""
        return f"<{len(self):,} locations on {self.network!r}{dropped}>"
