"""`orbweb demo`."""

from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely
from matplotlib.figure import Figure

import orbweb as ow
from orbweb.cli.console import progress_bar
from orbweb.examples import insects, orb_web
from orbweb.io.output import write_table
from orbweb.io.staging import staged
from orbweb.io.targets import check_targets
from orbweb.plot.streets import strokes
from orbweb.plot.style import INK

CATCH = 1500


def run(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    check_targets([folder / name for name in ("demo.png", "web.gpkg", "insects.csv")], [])
    with progress_bar(), staged() as stage:
        web = orb_web()
        truth = insects(web)
        catch = truth.sample(CATCH)
        estimate = ow.estimate(web, catch)

        figure = Figure((13.5, 4.9), layout="constrained")
        left, middle, right = figure.subplots(1, 3)
        top = float(truth.pdf(catch).max())
        truth.plot(left, vmax=top, colorbar=False)
        estimate.plot(right, show="density", vmax=top)
        strokes(middle, web.segments, color="#c3c7cc", linewidth=0.6)
        middle.scatter(*catch.T, s=5, color=INK, linewidths=0, zorder=3)
        middle.set(xlim=left.get_xlim(), ylim=left.get_ylim(), aspect=1)
        middle.set_axis_off()
        for ax, title in (
            (left, "The truth"),
            (middle, f"The catch: {CATCH:,} insects"),
            (right, "The estimate, untuned"),
        ):
            ax.set_title(title)
        figure.savefig(stage(folder / "demo.png"), dpi=110)

        threads = geopandas.GeoDataFrame(geometry=shapely.linestrings(web.segments))
        for name, frame in (
            ("web.gpkg", threads),
            ("insects.csv", pd.DataFrame(np.asarray(catch), columns=["x", "y"])),
        ):
            write_table([frame], folder / name, stage)
    print(estimate)
    print(f"The estimate puts {1 - ow.theory.distance(estimate, truth, 1) / 2:.0%} of its mass where the truth does.")
    print(f"Wrote {folder / 'demo.png'}. To fit the same catch yourself:")
    print(f"  orbweb fit {folder / 'insects.csv'} --on {folder / 'web.gpkg'} --plot {folder / 'fit.png'}")
