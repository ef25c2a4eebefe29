"""Points of a product as a place and a moment each, to which a few functions of the moment are applied at a time."""

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse, gathered, unique
from orbweb.core.fields import Field, Summary

FULL = 0.5  # of the table of places by moments; points that fill so much of it are handled as that table


class Pairs:
    """`places` are distinct, and `place` is each point's row there. Functions have a row for each of `moments`."""

    def __init__(self, places: Array, place: Array, moments: Array) -> None:
        self.places = places
        self.place = place
        self.moments = moments
        self.size = len(moments)  # the values that each function takes

    def laid_out(self, weights: Array) -> Array:
        """Columns with a row for each point, as `columns` takes them and `add` fills them."""
        return weights

    def at_points(self, table: Array) -> Array:
        """The reverse."""
        return table

    def columns(self, functions: Sparse, weights: Array) -> Summary:
        """At the places that some functions reach, the sums of each function times each column of weights."""
        entries = sparse.coo_array(functions)
        near, index = self._used(entries.row)
        shape = len(near) * functions.shape[1], len(weights)
        sums = sparse.coo_array((entries.data, (index * functions.shape[1] + entries.col, entries.row)), shape)
        return Summary(self.places[near], (sums @ weights).reshape(len(near), -1))

    def add(self, field: Field, functions: Sparse, column: Array | None, result: Array) -> None:
        """Add a field of such columns at each point's place, times the functions at its moment.

        If each point wants only its own `column` of weights, the others of `result` may be left out.
        """
        entries = sparse.coo_array(functions)
        count, width = functions.shape[1], result.shape[1]
        used, index = self._used(entries.row)
        if column is None or len(used) * count * width < entries.nnz:
            values = field.at(self.places[used]).reshape(-1, width)
            shape = len(result), len(values)
            result += sparse.coo_array((entries.data, (entries.row, index * count + entries.col)), shape) @ values
        else:
            values = field.at(self.places[used[index]], entries.col * width + column[entries.row])
            result[np.arange(len(result)), column] += np.bincount(entries.row, entries.data * values, len(result))

    def _used(self, rows: Array) -> tuple[Array, Array]:
        """The distinct places of some points, and each point's number among those."""
        seen = np.bincount(self.place[rows]) > 0
        return np.flatnonzero(seen), (np.cumsum(seen) - 1)[self.place[rows]]


class Crossed(Pairs):
    """Nearly every place at every moment, as in a grid. `moments` are distinct too."""

    def __init__(self, places: Array, place: Array, moments: Array, moment: Array) -> None:
        super().__init__(places, place, moments)
        self.cell = moment * len(places) + place
        self.size = len(places)

    def laid_out(self, weights: Array) -> Array:
        cells = len(self.moments) * len(self.places)
        table = np.column_stack([np.bincount(self.cell, own, cells) for own in weights.T])
        return table.reshape(len(self.moments), len(self.places), -1)

    def at_points(self, table: Array) -> Array:
        return table.reshape(-1, table.shape[2])[self.cell]

    def columns(self, functions: Sparse, weights: Array) -> Summary:
        sums = (functions.T @ weights.reshape(len(weights), -1)).reshape(-1, *weights.shape[1:])
        return Summary(self.places, sums.swapaxes(0, 1).reshape(len(self.places), -1))

    def add(self, field: Field, functions: Sparse, column: Array | None, result: Array) -> None:
        values = field.at(self.places).reshape(len(self.places), functions.shape[1], -1).swapaxes(0, 1)
        near = unique(functions.nonzero()[0])
        result[near] += np.tensordot(functions[near].toarray(), values, 1)


def pairs_of(places: Array, moments: Array) -> Pairs:
    first, place = gathered(places)
    earliest, moment = gathered(moments)
    if len(places) > FULL * len(first) * len(earliest):
        return Crossed(places[first], place, moments[earliest], moment)
    return Pairs(places[first], place, moments)
