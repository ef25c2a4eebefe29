"""Which columns of a table locate an event."""

import re

from orbweb.cli.options import Options
from orbweb.io.cells import is_clock, is_numeric
from orbweb.io.layout import plain
from orbweb.io.tables import Table, open_table

LON = ("lon", "long", "lng", "longitude", "decimallongitude")
LAT = ("lat", "latitude", "decimallatitude")
RA, DEC = ("ra", "raj2000", "rightascension"), ("dec", "de", "dej2000", "decj2000", "declination")
GLON, GLAT = ("glon",), ("glat",)
TREND, PLUNGE = ("trend", "azimuth"), ("plunge",)
X, Y, Z = ("x", "easting", "east", "xcoord", "pointx"), ("y", "northing", "north", "ycoord", "pointy"), ("z",)
ANGLE = (
    "direction",
    "dir",
    "angle",
    "bearing",
    "azimuth",
    "heading",
    "theta",
    "wd",
    "wdir",
    "winddir",
    "winddirection",
)
TIME = ("time", "hour", "timeofday")
EULER = ("phi1", "euler1", "φ1"), ("phi", "euler2", "φ"), ("phi2", "euler3", "φ2")
VERTEX, PHASE = ("vertex", "node", "nodeid", "vertexid"), ("phase", "phaseid")
SERIAL = ("id", "index", "fid", "objectid", "row", "unnamed1", "no")

# For each kind of space, the sets of names to try, in order.
LAYOUTS: dict[str, list[tuple[tuple[str, ...], ...]]] = {
    "sphere": [(LON, LAT), (RA, DEC), (GLON, GLAT), (X, Y, Z), (TREND, PLUNGE)],
    "ground": [(LON, LAT), (X, Y)],
    "plane": [(X, Y), (LON, LAT)],
    "mesh": [(X, Y, Z)],
    "circle": [(ANGLE,), (TIME,)],
    "clock": [(TIME,), (ANGLE,)],
    "torus": [],
    "euclidean": [(X, Y, Z), (X, Y)],
    "rotations": [EULER],
    "nodes": [(VERTEX,)],
}
WIDTHS = {
    "sphere": (2, 3),
    "ground": (2,),
    "plane": (2,),
    "mesh": (3,),
    "circle": (1,),
    "clock": (1,),
    "rotations": (3,),
    "nodes": (1,),
}


def open_events(options: Options) -> Table:
    asked = [options.weights, options.counts, options.groups, options.by, *(options.columns or "").split(",")]
    known = {name for layouts in LAYOUTS.values() for layout in layouts for names in layout for name in names}
    known |= {plain(name) for name in asked if name and not name.strip().isdigit()}
    return open_table(options.events, known, options.events_layer, options.encoding)


def named(table: Table, name: str) -> str:
    """The column that a user means, in any letter case."""
    for same in (str.strip, lambda text: text.strip().lower(), plain):
        found = [column for column in table.columns if same(str(column)) == same(name)]
        if len(found) == 1:
            return found[0]
        if found:
            raise ValueError(f"{table.path} has several columns named {name!r}. Rename all but one")
    raise ValueError(f"{table.path} has no column {name!r}. It has {_listed(table.columns)}")


def matching(table: Table, names: tuple[str, ...]) -> list[str]:
    return [column for column in table.columns if plain(column) in names]


def unit_of(column: str) -> str | None:
    """ "degrees" or "radians", if the name ends in one."""
    found = re.search(r"[\W_](deg|rad)(s|rees?|ians?)?\W*$|(°)", column.lower())
    return found and ("radians" if found[1] == "rad" else "degrees")


def locating(table: Table, kind: str, options: Options) -> list[str]:
    """The columns that locate an event on that kind of space. Empty if the table's geometry does."""
    widths = WIDTHS.get(kind)
    if options.columns:
        columns = [named(table, name) for name in options.columns.split(",")]
        if widths and len(columns) not in widths:
            raise ValueError(
                f"--columns needs {' or '.join(map(str, widths))} names for this space, got {len(columns)}"
            )
        swapped = len(columns) == 2 and plain(columns[0]) in LAT + DEC + GLAT and plain(columns[1]) in LON + RA + GLON
        return columns[::-1] if swapped and kind in ("sphere", "ground", "plane") else columns
    if table.spatial and kind in ("sphere", "ground", "plane"):
        return []
    taken = [named(table, name) for name in (options.weights, options.counts, options.groups, options.by) if name]
    for layout in LAYOUTS[kind]:
        found = [[column for column in matching(table, names) if column not in taken] for names in layout]
        if all(found):
            if twins := next((columns for columns in found if len(columns) > 1), None):
                raise ValueError(f"{table.path}: any of {_listed(twins)} could be meant. Choose with --columns")
            return [columns[0] for columns in found]
    free = [column for column in table.columns if column not in taken]
    if kind != "nodes":
        usable = lambda column: (
            is_numeric(table.head[column]) or kind in ("circle", "clock") and is_clock(table.head[column])
        )
        free = [column for column in free if plain(column) not in SERIAL and usable(column)]
        free = [column for column in free if unit_of(column) and kind in ("circle", "torus")] or free
    unnamed = all(column.isdigit() for column in free)  # the order of longitude and latitude is never guessed
    if kind in ("circle", "clock", "nodes") and len(free) == 1 or kind in ("torus", "euclidean") and free:
        return free
    if unnamed and widths and len(free) == widths[-1] and kind != "ground":
        return free
    usual = " or ".join(",".join(names[0] for names in layout) for layout in LAYOUTS[kind][:2]) or "numbers"
    raise ValueError(
        f"{table.path}: cannot tell which columns locate the events. Expected {usual}, but it has "
        f"{_listed(table.columns)}. Name them with --columns"
    )


def _listed(columns: list[str]) -> str:
    return ", ".join(repr(str(column).strip()) for column in columns[:20]) + ", …" * (len(columns) > 20) or "no columns"
