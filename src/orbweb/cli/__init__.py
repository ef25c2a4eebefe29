"""The command line. Only this file loads at start-up, so that help is instant."""

from pathlib import Path
from typing import Annotated, Any

import typer

from orbweb import __version__
from orbweb.cli.guard import mistakes, prepare_process
from orbweb.cli.options import Options

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def option(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


On = Annotated[
    str,
    option(
        "A file of streets, polygons, a mesh or a graph's edges; or one of sphere, axes, circle, torus, "
        "euclidean, box and rotations.",
        metavar="SPACE",
    ),
]
Layer = Annotated[str | None, option("The layer of SPACE, if it has several.", metavar="NAME")]
Period = Annotated[str | None, option("Of a circle or torus: 360, 24, 2pi, or one for each axis.", metavar="P[,P]")]
Symmetry = Annotated[str | None, option("The crystal's point group, such as m-3m or 622.", metavar="GROUP")]
Bounds = Annotated[str | None, option("Walls in flat space, such as 0:inf or 0:1,0:5.", metavar="LOW:HIGH")]
Join = Annotated[bool, option("Join streets that cross without a shared vertex.", "--join-crossings")]
Columns = Annotated[
    str | None,
    option("The columns that locate an event, such as lon,lat, or with meanings: strike=S,dip=D.", metavar="A,B"),
]
Where = Annotated[
    list[str] | None,
    option("Use only rows such as 'year>=2020' or species=tiger,leopard. May be repeated.", metavar="CONDITION"),
]
Missing = Annotated[list[str] | None, option("Further codes for a missing value, such as 0,-1,XX.", metavar="CODES")]
KeepCalms = Annotated[bool, option("Keep directions that were read at a speed of zero.", "--keep-calms")]
Crs = Annotated[
    str | None, option("The events' CRS, if the file does not say, such as EPSG:4326.", "--crs", metavar="CRS")
]
EventsLayer = Annotated[str | None, option("The layer or sheet with the events.", metavar="NAME")]
Decimal = Annotated[str | None, option("The decimal mark, where 1,234 is ambiguous.", metavar=".|,")]
Encoding = Annotated[str | None, option("Of text that is not UTF-8, UTF-16 or Windows-1252.", metavar="NAME")]
Angles = Annotated[str | None, option("The unit of columns of angles: degrees, radians or hours.", metavar="UNIT")]
DropFar = Annotated[bool, option("Leave out and count events beyond the greatest distance.", "--drop-far")]
Interval = Annotated[float | None, option("Add bounds at this level, such as 0.95.", metavar="LEVEL")]
Json = Annotated[bool, option("Print the summary as JSON.", "--json")]


def _version(wanted: bool) -> None:
    if wanted:
        print(f"orbweb {__version__}")
        raise typer.Exit()


@app.callback()
def root(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_version)] = False,
) -> None:
    """Estimate where events are dense on streets, graphs, circles, spheres, rotations and surfaces.

    \b
    Examples:
      orbweb demo
      orbweb fit crashes.gpkg --on streets.gpkg -o risk.gpkg --plot risk.png
    """


@app.command()
def fit(
    events: Annotated[Path, typer.Argument(metavar="EVENTS", help="CSV, Excel, Parquet, a GIS file or an EBSD map.")],
    on: On,
    method: Annotated[
        str | None,
        option("auto (the default), heat, littlewood-paley, series, lepski, needlet or bayes.", metavar="NAME"),
    ] = None,
    bandwidth: Annotated[
        str | None, option("A length, such as 300m, 200km or 5deg. Alone, it implies heat.", metavar="B")
    ] = None,
    finest: Annotated[
        str | None, option("The smallest scale that auto, lepski or needlet may use.", metavar="B")
    ] = None,
    output: Annotated[
        Path | None,
        option(
            "The cells: .gpkg .geojson .shp .fgb .parquet .csv .tsv .xlsx .ply .fits", "-o", "--output", metavar="OUT"
        ),
    ] = None,
    plot: Annotated[Path | None, option("A picture: .png, .pdf or .svg.", metavar="PICTURE")] = None,
    save: Annotated[Path | None, option("Save the model, for orbweb score.", metavar="MODEL")] = None,
    resolution: Annotated[str | None, option("The size of the output's cells.", metavar="LENGTH")] = None,
    interval: Interval = None,
    columns: Columns = None,
    weights: Annotated[str | None, option("A column of importance or severity.", metavar="COLUMN")] = None,
    counts: Annotated[str | None, option("A column with the number of events in each row.", metavar="COLUMN")] = None,
    groups: Annotated[str | None, option("A column that labels dependent events.", metavar="COLUMN")] = None,
    order: Annotated[
        str | None, option("A column of times, where rows depend on earlier ones, as GPS fixes do.", metavar="COLUMN")
    ] = None,
    by: Annotated[str | None, option("Fit one density for each value of this column.", metavar="COLUMN")] = None,
    where: Where = None,
    missing: Missing = None,
    crs: Crs = None,
    layer: Layer = None,
    events_layer: EventsLayer = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    period: Period = None,
    bounds: Bounds = None,
    symmetry: Symmetry = None,
    angles: Angles = None,
    keep_calms: KeepCalms = False,
    phase: Annotated[str | None, option("The EBSD phase to use. By default the commonest.", metavar="NAME")] = None,
    join_crossings: Join = False,
    max_distance: Annotated[str | None, option("How far an event may lie from the space.", metavar="LENGTH")] = None,
    drop_far: DropFar = False,
    scheduler: Annotated[str | None, option("A running Dask scheduler to work on.", metavar="ADDRESS")] = None,
    seed: Annotated[int, option("Fixes the folds.", metavar="N")] = 0,
    json: Json = False,
) -> None:
    """Estimate the density of EVENTS on a space.

    \b
    Examples:
      orbweb fit crashes.gpkg --on streets.gpkg -o risk.gpkg --plot risk.png
      orbweb fit quakes.csv --on sphere --bandwidth 200km -o quakes.fits
      orbweb fit wind.csv --on circle --period 360 --plot rose.png
      orbweb fit beds.csv --on axes --where 'unit=shale' --plot stereonet.png
      orbweb fit scan.ctf --on rotations --plot poles.png
      orbweb fit nests.csv --on island.gpkg --by species -o nests.gpkg
    """
    options = Options(**locals())
    with mistakes():
        from orbweb.cli.fit import run

        run(options)


@app.command()
def score(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from orbweb fit --save.")],
    events: Annotated[Path, typer.Argument(metavar="POINTS", help="A table of places.")],
    output: Annotated[Path, option("The table, with the density columns added.", "-o", "--output", metavar="OUT")],
    interval: Interval = None,
    columns: Columns = None,
    where: Where = None,
    missing: Missing = None,
    crs: Crs = None,
    events_layer: EventsLayer = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    angles: Angles = None,
    keep_calms: KeepCalms = False,
    drop_far: DropFar = False,
    json: Json = False,
) -> None:
    """Add a saved model's density to a table of points.

    \b
    Example:
      orbweb score risk.orbweb schools.csv -o scored.csv
    """
    options = Options(**locals())
    with mistakes():
        from orbweb.cli.score import run

        run(options)


@app.command()
def check(
    on: On,
    layer: Layer = None,
    period: Period = None,
    bounds: Bounds = None,
    symmetry: Symmetry = None,
    join_crossings: Join = False,
) -> None:
    """Measure whether a space meets the conditions of the theory.

    \b
    Example:
      orbweb check --on streets.gpkg
    """
    options = Options(**locals())
    with mistakes():
        from orbweb import theory
        from orbweb.cli.spaces import open_space

        print(theory.check(open_space(options, None)))


@app.command()
def demo(
    output: Annotated[
        Path, option("Where to write. The default is orbweb-demo.", "-o", "--output", metavar="FOLDER")
    ] = Path("orbweb-demo"),
) -> None:
    """Spin a web, catch insects on it, and estimate where they strike."""
    with mistakes():
        from orbweb.cli.demo import run

        run(output)


def main() -> None:
    prepare_process()
    app(prog_name="orbweb")
