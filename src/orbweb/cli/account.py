"""What became of a table's rows."""

from typing import Any

from orbweb.cli.reader import Reader, Tally
from orbweb.errors import plural


def account(reader: Reader, tally: Tally) -> tuple[dict[str, Any], list[str]]:
    """What became of the rows, for scripts and for people."""
    used, columns = tally.rows - tally.left_out.total(), [str(name).strip() for name in reader.columns]
    facts = {"rows": tally.rows, "used": used, "left_out": dict(tally.left_out), "columns": columns}
    unit = f", in {'degrees' if reader.degrees else 'radians'}" if reader.kind == "rotations" else ""
    lines = [
        f"Read {tally.rows:,} {plural('row', tally.rows)} from {reader.path} ({', '.join(columns) or 'geometry'}{unit})"
    ]
    lines += [f"  left out   {count:,} {reason}" for reason, count in tally.left_out.items()]
    if hasattr(reader.space, "snap"):
        facts["furthest_snap"] = tally.moved
        lines.append(f"  snapped    {used:,} to the lines, by at most {tally.moved:.3g} {plural(reader.space.unit)}")
    return facts, lines
