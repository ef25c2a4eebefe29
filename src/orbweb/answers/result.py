"""What every result can do with its layers: make a table, a picture or a file."""

from abc import ABC, abstractmethod
from os import PathLike
from typing import TYPE_CHECKING, Any

from orbweb.answers.layers import Layer
from orbweb.arrays import Array
from orbweb.columns import with_columns
from orbweb.core.cells import Cells
from orbweb.core.fields import Field, Summary
from orbweb.core.measure import Measure, Volume
from orbweb.core.space import Space
from orbweb.data.naming import Naming
from orbweb.errors import share
from orbweb.frozen import Frozen

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame


class Result(Frozen, ABC):
    """Named layers on a space.

    Attributes:
        space: The space that was given.
        naming: What the user called the coordinates.
    """

    space: Space
    naming: Naming

    @property
    @abstractmethod
    def domain(self) -> Space:
        """The space, adapted to the data."""

    @property
    @abstractmethod
    def field(self) -> Field:
        """The density of the events, which says where cells are needed and how fine."""

    @property
    @abstractmethod
    def layers(self) -> dict[str, Layer]:
        """Everything that can be drawn, by name."""

    @property
    def usual_layer(self) -> str:
        """The one that a picture shows unless another is asked for."""
        return next(iter(self.layers))

    @property
    def listed(self) -> list[str]:
        """The layers that are columns of the table."""
        return list(self.layers)

    @property
    @abstractmethod
    def events(self) -> Summary | None:
        """The events, or the bins that stand for them, with their own weights. None if they were not kept."""

    @property
    def measure(self) -> Measure:
        """What the events would be proportional to if the risk were even."""
        return Volume(self.domain)

    def checked(self, points: Any) -> Array:
        """A user's points in the internal form."""
        return self.space.check(self.naming.arranged(points))

    def partition(self, resolution: Any = None) -> Cells:
        """Cells of about that width, or of one that suits the result."""
        return self.domain.cells(self.field, self.domain.lengths(resolution, "resolution"))

    def columns(self, cells: Cells, interval: float | None = None) -> dict[str, Array]:
        """Each listed layer on some cells, then their `size` and the events `observed` in them, then any bounds."""
        if interval is not None:
            share(interval, "interval")
        columns = {name: self.layers[name].means(cells) for name in self.listed}
        columns["size"] = cells.size
        if (events := self.events) is not None:
            columns["observed"] = cells.count(events.points, events.weights[:, 0])
        for name in self.listed:
            if interval is not None and (bounds := self.layers[name].bounds(cells, interval)):
                columns[f"{name}_low"], columns[f"{name}_high"] = bounds
        return columns

    def to_frame(self, resolution: Any = None, *, interval: float | None = None) -> "DataFrame":
        """A row for each cell, with its estimates, its `size` and the weight of the events `observed` in it.

        It is a GeoDataFrame in the input's CRS where there is geometry, and keeps the input's labels and
        columns. An input column with one of our names gets the prefix `input_`.

        Args:
            resolution: About how wide the cells are. On a product, a pair; along time, it may be a timedelta.
            interval: A level such as 0.95, to add bounds such as `density_low` and `density_high`.

        Examples:
            >>> import orbweb as ow
            >>> density = ow.estimate(ow.Circle(24), [3, 4, 16], ow.Heat(1))
            >>> density.to_frame(12).round(2)
                  x  density  intensity  size  observed
            0   6.0     0.06       0.17  12.0       2.0
            1  18.0     0.03       0.08  12.0       1.0
        """
        cells = self.partition(resolution)
        return with_columns(self.naming.labelled(cells.frame()), self.columns(cells, interval))

    def plot(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw the result as its field expects, and return the Matplotlib axes. See `orbweb.plot.draw`.

        Examples:
            >>> import orbweb as ow
            >>> ax = ow.estimate(ow.Circle(24), [3, 4, 16], ow.Heat(1)).plot()
            >>> ax.figure.savefig("clock.png")
        """
        from orbweb.plot import draw

        return draw(self, ax, **options)

    def to_raster(
        self,
        path: str | PathLike[str],
        resolution: float | None = None,
        *,
        layers: list[str] | None = None,
        bounds: tuple[float, float, float, float] | None = None,
    ) -> None:
        """Write a GeoTIFF of pixel means in the data's CRS, with no data outside a region.

        Args:
            path: The file, ending in .tif.
            resolution: The width of a pixel, in the space's unit.
            layers: The columns of `to_frame` to write as bands. By default the density, and any rate or risk.
            bounds: West, south, east and north in that CRS. By default they cover the data.

        Examples:
            >>> import orbweb as ow
            >>> nests = ow.estimate(ow.Earth(), [(8.54, 47.37), (8.55, 47.38)], ow.Heat(300))
            >>> nests.to_raster("nests.tif", resolution=50)
        """
        from orbweb.io.raster import write_raster

        write_raster(self, path, resolution, layers=layers, bounds=bounds)

    def to_html(
        self,
        path: str | PathLike[str],
        *,
        hotspots: "DataFrame | bool" = True,
        contours: "DataFrame | bool" = True,
        events: bool = False,
        title: str | None = None,
    ) -> None:
        """Write one page with an interactive map. It needs no network, and contacts no host until a base map is on.

        Args:
            path: The file, ending in .html.
            hotspots: A table from `hotspots`, True to search for them, or False.
            contours: A table from `contours`, True for those of 50% and 95% on an area, or False.
            events: Put the events' own places in the page, where every reader can get at them.
            title: By default, the file's name.

        Examples:
            >>> import orbweb as ow
            >>> nests = ow.estimate(ow.Earth(), [(8.54, 47.37), (8.55, 47.38)], ow.Heat(300))
            >>> nests.to_html("nests.html", hotspots=False)
        """
        from orbweb.io.page import save_page

        save_page(self, path, hotspots, contours, events, title)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one self-contained file, which `orbweb.load` reads.

        Examples:
            >>> import orbweb as ow
            >>> ow.estimate(ow.Circle(24), [3, 4, 16], ow.Heat(1)).save("clock.orbweb")
            >>> ow.load("clock.orbweb").bandwidth
            1.0
        """
        from orbweb.io.model import save

        save(self, path)
