"""Sections of an orientation density at constant φ₂."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from orbweb.answers.result import Result
from orbweb.arrays import Array, product
from orbweb.errors import numbers
from orbweb.plot.axes import asked_box
from orbweb.plot.boxes import spaced
from orbweb.plot.options import Options
from orbweb.plot.picture import Coloured, Patches
from orbweb.plot.quantity import Quantity
from orbweb.plot.stereonets import Multiples
from orbweb.plot.style import INK, SMALL, Style
from orbweb.plot.textures import MRD, rotations_of

if TYPE_CHECKING:
    from pandas import DataFrame

SECTIONS = 6
MOST_SECTIONS = 36
STEP = 0.25  # of the estimate's scale, between pixels
FINEST, COARSEST = 0.75, 2.5  # degrees, likewise
WIDTH = 9.0  # inches that all the sections take


class Sections(Coloured):
    """Bunge's φ₁ runs to the right, and Φ down. No symmetry of the specimen is assumed."""

    noun = "a section of orientations"
    takes = ("cmap", "color", "extent", "vmax")
    layout = "constrained"

    def __init__(self, results: Sequence[Result], options: Options, phi2: ArrayLike | None = None) -> None:
        super().__init__(results, options)
        self.space = rotations_of(results[0])
        chart = self.space.chart
        flips = (self.space.rotations.apply([0, 0, 1])[:, 2] < -0.99).any()  # then Φ past 90° repeats the rest
        self.box = asked_box(options, np.array([[0, 0], [360, 90 if flips else 180]]))
        usual = np.arange(SECTIONS) * 360 / chart.fold / SECTIONS
        self.phi2 = usual if phi2 is None else numbers(phi2, "phi2").ravel()
        if not 0 < len(self.phi2) <= MOST_SECTIONS:
            raise ValueError(f"phi2 must hold from 1 to {MOST_SECTIONS} angles in degrees, got {len(self.phi2)}")
        step = np.clip(STEP * np.degrees(results[0].field.scale), FINEST, COARSEST)
        self.angles = [np.linspace(low, high, 1 + int(np.ceil((high - low) / step))) for low, high in self.box.T]
        across, down = np.ptp(self.box, axis=0)
        self.columns = int(np.clip(np.ceil(np.sqrt(len(self.phi2) * down / across)), 1, len(self.phi2)))
        self.rows = -(-len(self.phi2) // self.columns)
        width = min(WIDTH / self.columns, 4 * across / down)
        self.size = self.columns * width + 1.8, self.rows * (width * down / across + 0.35) + 0.8

    def quantity(self, result: Result, first: Result) -> Quantity:
        usual = super().quantity(result, first)
        return Multiples(result, usual.name) if usual.name == "density" else usual

    @property
    def label(self) -> str:
        return MRD if self.quantities[0].name == "density" else super().label

    @cached_property
    def images(self) -> dict[Quantity, Array]:
        from scipy.spatial.transform import Rotation

        points = self.space.check(Rotation.from_euler("ZXZ", product([*self.angles, self.phi2]), degrees=True))
        return {each: each.at(points).reshape(*map(len, self.angles), -1).T for each in self.quantities}

    def patches(self, quantity: Quantity) -> Patches:
        images = self.images[quantity]
        sizes = np.abs(np.sin(np.radians(self.angles[1])))[:, None]
        return images.ravel(), np.broadcast_to(sizes, images.shape).ravel()

    def paint(self, ax: Axes, quantity: Quantity, hotspots: "DataFrame | None") -> list[Axes]:
        place = ax.get_subplotspec()
        assert place is not None
        grid = place.subgridspec(self.rows, self.columns)
        ax.set_subplotspec(grid[0])
        panels = [ax, *(ax.figure.add_subplot(grid[index]) for index in range(1, len(self.phi2)))]
        colouring = self.colouring
        for index, (panel, image) in enumerate(zip(panels, self.images[quantity], strict=True)):
            style: Style = {"cmap": colouring.areas, "norm": colouring.norm, "shading": "gouraud", "rasterized": True}
            panel.pcolormesh(*self.angles, image, **style)
            if heights := [tick for tick in colouring.scale.ticks() if max(image.min(), 0) < tick < image.max()]:
                panel.contour(*self.angles, image, heights, colors=INK, linewidths=0.3)
            ticks = [spaced(ends, 4 if np.ptp(ends) <= 90 else 7) for ends in self.box.T]
            panel.set(aspect=1, xlim=self.box[:, 0], ylim=self.box[::-1, 1], xticks=ticks[0], yticks=ticks[1])
            panel.set_title(f"φ₂ = {self.phi2[index]:g}°", fontsize=SMALL + 2)
            bottom = index + self.columns >= len(panels)
            left = index % self.columns == 0
            panel.tick_params(labelsize=SMALL, labelbottom=bottom, labelleft=left)
            panel.set(xlabel="φ₁ (degrees)" * bottom, ylabel="Φ" * left)
        return panels
