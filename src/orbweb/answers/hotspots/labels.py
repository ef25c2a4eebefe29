"""The input's own columns, for places that cover several of its rows."""

from typing import TYPE_CHECKING

import numpy as np

from orbweb.answers.hotspots.places import Place
from orbweb.arrays import Array
from orbweb.columns import making_room, with_columns
from orbweb.spaces.crs import parsed

if TYPE_CHECKING:
    from pandas import DataFrame, Series

MOST_NAMES = 5  # in one cell of the table
NAMED = 0.15  # a name is listed if it covers this share of what the first one covers
MOST_ROWS = 20  # whose labels are listed, which fits a Shapefile's 254 characters


def labels(table: "DataFrame", covered: list[tuple[Array, Array]]) -> "DataFrame":
    """A row for each place, from the numbers of the input's rows that it covers and how much of each.

    Text is joined, with what covers most first. Any other column has the value that covers most.
    `rows` lists the labels of the input's index.
    """
    import pandas as pd

    table = table.loc[:, ~table.columns.duplicated()]
    columns = {name: _column(table[name], covered) for name in table.columns}
    index = pd.Series(table.index.to_flat_index())
    rows = [_joined(index, *cover, MOST_ROWS) for cover in covered]
    return with_columns(pd.DataFrame(columns, pd.RangeIndex(len(covered))), {"rows": pd.Series(rows, dtype=object)})


def mapped(table: "DataFrame", peaks: Array, places: list[Place], crs: str | None) -> "DataFrame":
    """A GeoDataFrame of the places, with the coordinates of their peaks in the CRS."""
    import geopandas

    names = ("lon", "lat") if crs and parsed(crs).is_geographic else ("x", "y")
    table = with_columns(table, dict(zip(names, peaks.T, strict=True)))
    geometry = geopandas.GeoSeries([place.geometry for place in places], crs=crs)
    return geopandas.GeoDataFrame(making_room(table, ["geometry"]), geometry=geometry)


def _column(values: "Series", covered: list[tuple[Array, Array]]) -> "Series":
    import pandas as pd

    if values.dtype.kind in "OUS":
        return pd.Series([_joined(values, *cover, MOST_NAMES) for cover in covered], dtype=object)
    leaders = []
    for rows, amounts in covered:
        code = values.iloc[rows].factorize()[0] + 1
        leaders.append(rows[np.argmax(np.bincount(code, amounts)[code] * (code > 0))])
    return values.iloc[leaders].reset_index(drop=True)


def _joined(values: "Series", rows: Array, amounts: Array, most: int) -> str | None:
    """A cell may hold a list, as OSMnx gives for a street with two names."""
    import pandas as pd

    cells = values.iloc[rows].astype(object).reset_index(drop=True)
    names = cells.map(lambda cell: cell if isinstance(cell, list | np.ndarray) else [cell]).explode().dropna()
    names = names.map(str)[lambda text: text.str.strip() != ""] if len(names) else names
    if not len(names):
        return None
    totals = pd.Series(amounts[names.index]).groupby(names.to_numpy()).sum().sort_values(ascending=False, kind="stable")
    named = totals.index[totals >= NAMED * totals.iloc[0]]
    return "; ".join(named[:most]) + "; ..." * (len(named) > most)
