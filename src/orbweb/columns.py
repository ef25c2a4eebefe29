"""Adding our columns to a user's table."""

from typing import Any


def with_columns(table: Any, columns: dict[str, Any]) -> Any:
    """Add columns to a user's table, renaming any of its own that have the same name in any letter case."""
    taken, names = {str(name).lower() for name in table.columns} | set(columns), {}
    for name in table.columns:
        if str(name).lower() in columns:
            names[name] = f"input_{name}"
            while names[name].lower() in taken:
                names[name] = f"input_{names[name]}"
            taken.add(names[name].lower())
    table = table.rename(columns=names) if names else table
    for name, values in columns.items():
        table[name] = values
    return table
