"""The saved records that spaces on the ground share."""

from typing import TYPE_CHECKING

from orbweb.core.records import Entries, Record
from orbweb.spaces.ground import Ground

if TYPE_CHECKING:
    from pandas import DataFrame


def ground_record(ground: Ground) -> Entries:
    return {"crs": ground.crs, "plane": ground.local, "unit": ground.unit, "metres": ground.metres}


def restored_ground(record: Record) -> Ground:
    """With the plane that the model was fitted in, whichever one would be chosen today."""
    import pyproj

    crs = record.optional(record.text, "crs")
    local = record.optional(record.text, "plane")
    record.require(crs or not local, "crs", "given with 'plane'")
    for text in filter(None, (crs, local)):
        pyproj.CRS.from_wkt(text)
    metres = record.optional(record.positive, "metres")
    return object.__new__(Ground)._with(crs=crs, local=local, unit=record.text("unit"), metres=metres)


def restored_table(record: Record) -> "DataFrame":
    import pandas as pd

    return record.value("table", pd.DataFrame)
