"""The command line. Only this file and the options load at start-up, so that help is instant."""

from pathlib import Path
from typing import Annotated

import typer

from orbweb import __version__
from orbweb.cli.guard import mistakes, prepare_process
from orbweb.cli.options import SPACES, Options, option, taking

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

# Options that several commands share, in the order of their help.
ANSWERS = ("on", "output", "plot", "hotspots", "hotspot_level", "hotspot_radius")
FILES = ("save", "resolution", "interval", "show_events")
ROLES = ("weights", "counts", "groups", "order", "no_order")
TABLE = ("columns", "where", "missing", "crs", "events_layer", "decimal", "encoding", "dayfirst")
PLACES = ("angles", "keep_calms", "drop_far")
SPACE = ("layer", "period", "bounds", "symmetry", "join_crossings")
READING = (*ROLES, *TABLE, *PLACES, "max_distance", "phase", *SPACE)
# Those of fit alone.
MODEL = ("exposure", "exposure_is", "drop_unexposed", "covariates", "time", "cycle", "by")
METHOD = ("method", "bandwidth", "finest")


def _version(wanted: bool) -> None:
    if wanted:
        print(f"orbweb {__version__}")
        raise typer.Exit()


@app.callback()
def root(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_version)] = False,
) -> None:
    """Estimate where events are dense on streets, maps, graphs, circles, spheres, rotations and surfaces.

    \b
    Examples:
      orbweb demo
      orbweb fit sightings.csv -o map.html
      orbweb fit crashes.gpkg --on streets.gpkg --hotspots top.gpkg --plot risk.png
      orbweb compare homes.csv --by status --reference control --plot risk.png
    """


@app.command()
@taking(
    {"events": None}, [*ANSWERS, "contours", "levels", *FILES, *MODEL, *METHOD, *READING, "scheduler", "seed", "json"]
)
def fit(options: Options) -> None:
    """Estimate the density of EVENTS, and find their hotspots.

    \b
    Examples:
      orbweb fit sightings.csv -o heat.tif -o map.html --contours range.gpkg
      orbweb fit crashes.gpkg --on streets.gpkg --exposure AADT --hotspots top.gpkg
      orbweb fit crimes.csv --on streets.gpkg --time when --cycle day --plot hours.png
      orbweb fit nests.csv --on island.gpkg --by species -o nests.gpkg
      orbweb fit quakes.csv --on sphere --bandwidth 200km -o quakes.fits
      orbweb fit station.csv --on wind --plot rose.png
      orbweb fit beds.csv --on axes --where 'unit=shale' --plot stereonet.png
      orbweb fit soils.csv --on simplex --plot ternary.png
      orbweb fit scan.ctf --on rotations --plot poles.png
    """
    from orbweb.cli.fit import run

    run(options)


@app.command()
@taking(
    {"events": None, "by": Annotated[str, option("The column of labels, such as case and control.", "COLUMN")]},
    ["reference", *ANSWERS, *FILES, *READING, "seed", "json"],
)
def compare(options: Options) -> None:
    """Map where each label of EVENTS is more or less common than the others.

    \b
    Examples:
      orbweb compare homes.csv --on county.gpkg --by status --reference control -o risk.gpkg
      orbweb compare cameras.csv --on circle --by species --where species=tiger,tapir
    """
    from orbweb.cli.compare import run

    run(options)


@app.command()
@taking(
    {
        "model": None,
        "events": Annotated[Path, typer.Argument(metavar="POINTS", help="A table of places.")],
        "output": Annotated[list[Path], option("The table, with the estimates added.", "OUT", "-o", "--output")],
    },
    ["interval", "time", *TABLE, *PLACES, "json"],
)
def score(options: Options) -> None:
    """Add a saved model's density, rate or relative risk to a table of points.

    \b
    Example:
      orbweb score risk.orbweb schools.csv -o scored.csv
    """
    from orbweb.cli.score import run

    run(options)


@app.command()
@taking({"on": Annotated[str, option(SPACES, "SPACE")]}, SPACE)
def check(options: Options) -> None:
    """Measure whether a space meets the conditions of the theory.

    \b
    Example:
      orbweb check --on streets.gpkg
    """
    from orbweb import theory
    from orbweb.cli.spaces import open_space

    print(theory.check(open_space(options, None)))


@app.command()
def demo(
    output: Annotated[Path, option("Where to write. The default is orbweb-demo.", "FOLDER", "-o", "--output")] = Path(
        "orbweb-demo"
    ),
) -> None:
    """Spin a web, catch insects on it, and estimate where they strike."""
    with mistakes():
        from orbweb.cli.demo import run

        run(output)


def main() -> None:
    prepare_process()
    app(prog_name="orbweb")
