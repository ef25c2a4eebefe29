"""Adding our columns to a user's table."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame


def making_room(table: DataFrame, ours: Iterable[str], among_themselves: bool = False) -> DataFrame:
    """Give the prefix `input_` to each column that has one of our names, in any letter case.

    Args:
        table: A user's table. It is returned itself if no name changes.
        ours: The names to keep free.
        among_themselves: Whether also to rename a column whose name an earlier one has in another case.
    """
    reserved = {name.lower() for name in ours}
    taken = reserved | {str(name).lower() for name in table.columns}
    changes = {}
    for name in table.columns:
        if str(name).lower() in reserved:
            changes[name] = f"input_{name}"
            while changes[name].lower() in taken:
                changes[name] = f"input_{changes[name]}"
            taken.add(changes[name].lower())
        elif among_themselves:
            reserved.add(str(name).lower())
    return table.rename(columns=changes) if changes else table


def with_columns(table: DataFrame, columns: Mapping[str, object]) -> DataFrame:
    """Add columns to a user's table, renaming any of its own that have the same name in any letter case."""
    table = making_room(table, columns)
    for name, values in columns.items():
        table[name] = values
    return table


def with_labels(table: DataFrame) -> DataFrame:
    """Move the index, which holds the input's row labels, into the first columns."""
    names = [str(name or "row") for name in table.index.names]
    labels = {name: table.index.get_level_values(level) for level, name in enumerate(names)}
    table = with_columns(table.reset_index(drop=True), labels)
    return table[names + [name for name in table.columns if name not in names]]
