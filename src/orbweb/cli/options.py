"""Every option of the commands, declared once. Each command takes some of them."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

import typer

from orbweb.cli.guard import mistakes


def option(text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


def flag(text: str, names: str) -> Any:
    return option(text, None, names)


Text = str | None
File = Path | None
SPACES = (
    "A file of streets, polygons, a mesh or a graph's edges; or one of earth, sphere, axes, circle, wind, torus, "
    "euclidean, box, interval, ball, simplex, timeline and rotations."
)


@dataclass(frozen=True)
class Options:
    """What a user asked for."""

    events: Annotated[
        Path, typer.Argument(metavar="EVENTS", help="CSV, Excel, Parquet, GPX, a GIS file or an EBSD map.")
    ] = Path()
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from --save.")] = Path()
    on: Annotated[Text, option(f"{SPACES} Geographic points are on earth by default.", "SPACE")] = None

    output: Annotated[
        list[Path] | None,
        option(
            "Cells (.gpkg .geojson .shp .fgb .parquet .csv .tsv .xlsx .ply .fits), a raster (.tif) or an interactive "
            "map (.html). May be repeated.",
            "OUT",
            "-o",
            "--output",
        ),
    ] = None
    plot: Annotated[File, option("A picture: .png, .pdf or .svg, or .gif with --time or --by.", "PICTURE")] = None
    hotspots: Annotated[File, option("A ranked table of the places that chance cannot explain.", "FILE")] = None
    hotspot_level: Annotated[float | None, option("The largest p-value to list. By default 0.05.", "P")] = None
    hotspot_radius: Annotated[Text, option("The most that a hotspot may reach, such as 100m.", "LENGTH")] = None
    contours: Annotated[File, option("The smallest areas that hold given shares of the mass.", "FILE")] = None
    levels: Annotated[Text, option("Those shares. By default 0.5,0.95.", "A,B")] = None
    save: Annotated[File, option("Save the model, for orbweb score.", "MODEL")] = None
    resolution: Annotated[Text, option("The size of cells and pixels. With --time, such as 50m,1h.", "LENGTH")] = None
    interval: Annotated[float | None, option("Add bounds to the table at this level, such as 0.95.", "LEVEL")] = None
    show_events: Annotated[bool, flag("Put the events' places in the picture and the page.", "--show-events")] = False

    exposure: Annotated[Text, option("A column of SPACE, such as traffic or population.", "COLUMN")] = None
    exposure_is: Annotated[
        Text, option("A row's total (the default for polygons), or a level all over it (for lines).", "total|level")
    ] = None
    drop_unexposed: Annotated[bool, flag("Leave out and count events with no exposure.", "--drop-unexposed")] = False
    covariates: Annotated[Text, option("Columns of SPACE that may change the risk, or junction.", "A,B")] = None
    time: Annotated[Text, option("Estimate over time too. A date and a time may be two columns.", "COLUMN")] = None
    cycle: Annotated[Text, option("Fold the times onto a cycle.", "day|week|year")] = None
    by: Annotated[Text, option("Fit one density for each value of this column.", "COLUMN")] = None
    reference: Annotated[Text, option("The label to compare with. By default, all the others.", "VALUE")] = None

    method: Annotated[
        Text, option("auto (the default), heat, littlewood-paley, series, lepski, needlet or bayes.", "NAME")
    ] = None
    bandwidth: Annotated[
        Text, option("A length, such as 300m or 5deg. With --time, such as 300m,2h. Alone, it implies heat.", "B")
    ] = None
    finest: Annotated[Text, option("The smallest scale that auto, lepski or needlet may use.", "B")] = None

    columns: Annotated[
        Text, option("The columns that locate an event, such as lon,lat, or with meanings: strike=S,dip=D.", "A,B")
    ] = None
    weights: Annotated[Text, option("A column of importance or severity.", "COLUMN")] = None
    counts: Annotated[Text, option("A column with the number of events in each row.", "COLUMN")] = None
    groups: Annotated[Text, option("A column that labels dependent events.", "COLUMN")] = None
    order: Annotated[
        Text,
        option(
            "A column of times, where rows depend on earlier ones, as GPS fixes do. By default, the file's dates "
            "if the rows do depend on each other in time.",
            "COLUMN",
        ),
    ] = None
    no_order: Annotated[bool, flag("Do not look for such dependence.", "--no-order")] = False
    where: Annotated[
        list[str] | None,
        option("Use only rows such as 'year>=2020' or species=tiger,leopard. May be repeated.", "CONDITION"),
    ] = None
    missing: Annotated[list[str] | None, option("Further codes for a missing value, such as 0,-1,XX.", "CODES")] = None
    crs: Annotated[Text, option("The events' CRS, if the file does not say, such as EPSG:4326.", "CRS", "--crs")] = None
    events_layer: Annotated[Text, option("The layer or sheet with the events.", "NAME")] = None
    decimal: Annotated[Text, option("The decimal mark, where 1,234 is ambiguous.", ".|,")] = None
    encoding: Annotated[Text, option("Of text that is not UTF-8, UTF-16 or Windows-1252.", "NAME")] = None
    dayfirst: Annotated[bool | None, flag("How to read 01/02/2021.", "--day-first/--month-first")] = None
    angles: Annotated[Text, option("The unit of columns of angles: degrees, radians or hours.", "UNIT")] = None
    keep_calms: Annotated[bool, flag("Keep directions that were read at a speed of zero.", "--keep-calms")] = False
    drop_far: Annotated[bool, flag("Leave out and count events beyond the greatest distance.", "--drop-far")] = False
    phase: Annotated[Text, option("The EBSD phase to use. By default the commonest.", "NAME")] = None
    max_distance: Annotated[Text, option("How far an event may lie from the space.", "LENGTH")] = None

    layer: Annotated[Text, option("The layer of SPACE, if it has several.", "NAME")] = None
    period: Annotated[Text, option("Of a circle or torus: 360, 24, 2pi, or one for each axis.", "P[,P]")] = None
    bounds: Annotated[Text, option("Walls in flat space, such as 0:inf or 0:1,0:5.", "LOW:HIGH")] = None
    symmetry: Annotated[Text, option("The crystal's point group, such as m-3m or 622.", "GROUP")] = None
    join_crossings: Annotated[bool, flag("Join streets that cross without a shared vertex.", "--join-crossings")] = (
        False
    )

    scheduler: Annotated[Text, option("A running Dask scheduler to work on.", "ADDRESS")] = None
    seed: Annotated[int, option("Fixes the folds and the simulations.", "N")] = 0
    json: Annotated[bool, flag("Print the summary as JSON.", "--json")] = False

    @property
    def outputs(self) -> list[Path]:
        return self.output or []

    @property
    def is_wind(self) -> bool:
        return (self.on or "").lower() == "wind"

    def given(self, name: str) -> bool:
        value = getattr(self, name)
        return value is not None and value is not False


def spelled(name: str) -> str:
    """An option as users type it."""
    return "-o" if name == "output" else f"--{name.replace('_', '-')}"


Run = Callable[[Options], None]


def taking(required: dict[str, object], names: Sequence[str]) -> Callable[[Run], Callable[..., None]]:
    """Make a command of a function of `Options`.

    Args:
        required: The options that must be given, each with a declaration of its own, or None for the usual one.
        names: The others.
    """
    usual = {field.name: field for field in fields(Options)}
    kind = inspect.Parameter.KEYWORD_ONLY
    parameters = [inspect.Parameter(name, kind, annotation=own or usual[name].type) for name, own in required.items()]
    for name in names:
        parameters.append(inspect.Parameter(name, kind, annotation=usual[name].type, default=usual[name].default))

    def command_of(run: Run) -> Callable[..., None]:
        def command(**given: Any) -> None:
            with mistakes():
                run(Options(**given))

        command.__name__ = run.__name__
        command.__doc__ = run.__doc__
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return command

    return command_of
