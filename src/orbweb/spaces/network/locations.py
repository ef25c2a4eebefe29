"""Exact places on a network."""

from functools import cached_property
from typing import Any

import numpy as np

from orbweb.arrays import Array
from orbweb.spaces.network.streets import Streets


class Locations(np.lib.mixins.NDArrayOperatorsMixin):
    """Points on a network. They act as an `(n, 2)` array of x and y, and are never snapped again.

    After `Network.snap`, `moved` holds how far each point went, and `dropped` the rows left out.
    """

    ndim = 2

    def __init__(
        self, streets: Streets, places: Array, moved: Array | None = None, dropped: Array | None = None
    ) -> None:
        self.streets = streets
        self.places = places
        self.moved = np.zeros(len(places)) if moved is None else moved
        self.dropped = np.zeros(0, int) if dropped is None else dropped

    @cached_property
    def xy(self) -> Array:
        return self.streets.lines.ground.on_map(self.streets.xy(self.places))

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
        return Locations(self.streets, self.places[rows], self.moved[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.xy, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*(x.xy if isinstance(x, Locations) else x for x in inputs), **options)

    def __repr__(self) -> str:
        dropped = f", {len(self.dropped):,} dropped" if len(self.dropped) else ""
        return f"<{len(self):,} locations on a network{dropped}>"
