"""The result of an estimate."""

from collections.abc import Callable
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from orbweb.arrays import Array, quantiles
from orbweb.columns import with_columns
from orbweb.core.fields import Field, Known, Mixture
from orbweb.core.space import Cells, Space
from orbweb.data.naming import Naming
from orbweb.data.source import Source
from orbweb.errors import OutOfReach, plural, positive, share, whole
from orbweb.methods.base import Fit, Method
from orbweb.methods.bayes import Posterior
from orbweb.saved import Saved

MOST_DRAWS = 10**8


class Density(Saved):
    """A density on a space, as `estimate` returns it. Printing one says what was fitted and chosen.

    Attributes:
        space: The space that was given.
        method: The method that was given. None for a known function.
    """

    naming = Naming()

    def __init__(
        self, space: Space, method: Method | None, fit: Fit, source: Source | None, naming: Naming | None = None
    ) -> None:
        self.space, self.method, self.fit, self.source = space, method, fit, source
        self.naming = naming or Naming()

    @classmethod
    def from_function(
        cls, space: Space, f: Callable[[Any], Any], *, scale: float | None = None, window: Any = None
    ) -> "Density":
        """Normalise a known function of points, so that it can be sampled and compared.

        Args:
            space: Any space.
            f: Takes points as `space.uniform` returns them, and gives a value, never negative, for each.
            scale: The width of its finest feature. By default it is sampled at about 300,000 nodes.
            window: On an unbounded space, `[(low, high), …]` around its mass. By default it is searched for.
        """
        if not callable(f):
            raise ValueError(f"f must be a function of points, got {type(f).__name__}")
        if scale is not None:
            positive(scale, "scale")
        domain = space.around(lambda points: Known(space, f, 1)(points), window)
        known = Known(
            domain, f, scale or 2 * domain.affordable(domain.diameter / 8000, max(300_000, domain.fewest_nodes))
        )
        values, weights = known.tabulated(domain)
        if not (mass := float(weights @ values[:, 0])) > 0:
            raise ValueError("f is zero wherever it was evaluated. If it is very narrow, give its scale")
        return cls(space, None, Fit(None, Mixture([(1 / mass, known)]), known.scale, domain=domain), None)

    @property
    def domain(self) -> Space:
        """The space, adapted to the data."""
        return self.fit.domain or (self.source.space if self.source else self.space)

    @property
    def field(self) -> Field:
        return self.fit.field

    @property
    def bandwidth(self) -> Any:
        """The bandwidth, or the typical one if there are several. One for each axis where they were scaled."""
        return None if self.method is None else self.domain.lengths(self.fit.scale)

    @property
    def total(self) -> float:
        """The total weight of the events."""
        return self.source.total if self.source else 1.0

    @property
    def shares(self) -> dict[str, float]:
        """The weight of each member of `Auto`'s mixture."""
        return dict(self.fit.shares or {type(self.method).__name__: 1.0})

    def pdf(self, points: Any) -> Array:
        """The density at each point, per unit of the space's measure."""
        return self.field(self.space.check(self.naming.arranged(points)))

    def logpdf(self, points: Any) -> Array:
        """The logarithm of `pdf`: −∞ where that is zero or negative."""
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(self.pdf(points), 0))

    def intensity(self, points: Any) -> Array:
        """Events per unit of measure: `pdf` times the total weight."""
        return self.total * self.pdf(points)

    def local_bandwidth(self, points: Any) -> Array:
        """The bandwidth at each point. Only under `Lepski` does it vary."""
        return self.fit.bandwidths(self.space.check(self.naming.arranged(points)))

    def sample(self, n: int, seed: int = 0) -> Any:
        """`n` independent points, in the form that the space takes. A signed estimate gives its positive part."""
        if whole(n, "n") > MOST_DRAWS:
            raise OutOfReach(f"{n:,} points are too many for one call. Draw {MOST_DRAWS:,} or fewer at a time")
        return self.space.export(self.field.sample(self.domain, n, seed))

    @cached_property
    def _heights(self) -> tuple[Array, Array]:
        """Values of the density, with the mass that each stands for."""
        finest = self.field.finest
        nodes = min(max(1e6, self.domain.fewest_nodes), self.domain.most_nodes)
        if np.isfinite(self.space.volume) and self.domain.node_count(finest) <= nodes:
            grid = self.domain.nodes(min(finest, self.domain.affordable(finest / 16, 1e5)))
            values = self.field(grid.points)
            return values, np.maximum(values, 0) * grid.weights
        values = self.field(self.field.sample(self.domain, 60_000 if self.space.dim <= 2 else 20_000))
        return values, np.ones(len(values))

    def hdr(self, level: float) -> float:
        """The value of `pdf` above which that share of the mass lies."""
        share(level, "level")
        return float(quantiles(*self._heights, 1 - level))

    def interval(self, points: Any, level: float = 0.95) -> tuple[Array, Array]:
        """Pointwise bounds on `pdf`: credible for `Bayes`, and otherwise from resampling the events or groups.

        A resampled interval covers the smoothed density, and so leaves out the bias of smoothing.
        """
        return self.bounds(self.space.check(self.naming.arranged(points)), level)

    def bounds(self, points: Array, level: float) -> tuple[Array, Array]:
        """`interval`, for points in the form that `space.check` returns."""
        share(level, "level")
        if self.source is None or self.fit.recipe is None:
            raise ValueError("a known function has no sampling error, and so no interval")
        sample = self.source.tuning[0]
        if sample.units < 2:
            raise ValueError("an interval needs at least two independent events, sites or groups")
        return self.fit.recipe.interval(sample, points, self.field(points), level)

    @property
    def posterior(self) -> "PosteriorView":
        """The posterior of a `Bayes` fit."""
        if not isinstance(self.fit.recipe, Posterior):
            raise ValueError("only a fit with method=Bayes() has a posterior")
        return PosteriorView(self.space, self.fit.recipe)

    def cells(self, resolution: float | None = None) -> tuple[Cells, Array]:
        """A partition of the space, and the mean density in each cell."""
        if resolution is not None:
            positive(resolution, "resolution")
        cells = self.domain.cells(self.field, resolution)
        return cells, self.averages(cells)

    def averages(self, cells: Cells) -> Array:
        mass = np.zeros(len(cells.size))
        for weight, part in self.field.parts():
            mass += weight * cells.mass(part)
        return mass / mass.sum() / np.where(cells.size > 0, cells.size, np.inf)

    def to_frame(self, resolution: float | None = None, *, interval: float | None = None) -> Any:
        """A row for each cell, with its mean `density` and `intensity` and its `size`.

        It is a GeoDataFrame in the input's CRS where there is geometry, and keeps the input's labels and
        columns. An input column with one of our names gets the prefix `input_`.

        Args:
            resolution: About how wide the cells are.
            interval: A level such as 0.95, to add `density_low` and `density_high`.
        """
        cells, density = self.cells(resolution)
        columns = {"density": density, "intensity": self.total * density, "size": cells.size}
        if interval is not None:
            centres = cells.centres()
            (low, high), middle = self.bounds(centres, interval), self.field(centres)
            # The bounds at a cell's centre, carried over to its mean.
            ratio = np.clip(np.divide(density, middle, out=np.ones(len(middle)), where=middle > 0), 0, 1e3)
            columns["density_low"] = np.where(middle > 0, (low - middle) * ratio, low - middle) + density
            columns["density_high"] = (high - middle) * ratio + density
        if self.fit.local is not None:
            columns["bandwidth"] = self.fit.bandwidths(cells.centres())
        return with_columns(self.naming.labelled(cells.frame()), columns)

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """Draw the density as its field expects, and return the Matplotlib axes. See `orbweb.plot.draw`."""
        from orbweb.plot import draw

        return draw(self, ax, **options)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one self-contained file, which `orbweb.load` reads."""
        from orbweb.io.model import save

        save(self, path)

    def __repr__(self) -> str:
        if self.source is None:
            return f"Density of a known function on {self.space!r}"
        count, lengths = self.source.count, ", ".join(f"{x:.4g}" for x in np.atleast_1d(self.bandwidth))
        weight = f" with total weight {self.total:,.6g}" if self.total != count else ""
        lines = [
            f"Density of {count:,} {plural('event', count)}{weight}, per {self.space.measure}",
            f"space      {'; '.join([repr(self.space), *self.space.notes()])}",
            f"method     {type(self.method).__name__}",
            f"bandwidth  {lengths} {plural(self.space.unit)}",
            *(f"note       {note}" for note in self.fit.notes),
        ]
        return "\n  ".join(lines)


class PosteriorView:
    """The posterior of a `Bayes` fit.

    Attributes:
        time: The likely values of T, in squared units of length.
        probability: The posterior probability of each.
    """

    def __init__(self, space: Space, posterior: Posterior) -> None:
        self._space, self._posterior = space, posterior
        self.time, self.probability = posterior.time, posterior.probability

    def draws(self, points: Any, n: int = 100, seed: int = 0) -> Array:
        """`n` densities from the posterior, at the points: shape `(n, len(points))`."""
        grid, points = self._posterior.grid, self._space.check(points)
        if whole(n, "n", 1) * len(grid.weights) > 2e8:
            raise OutOfReach(
                f"{n:,} draws are too many for one call. Ask for {int(2e8 / len(grid.weights)):,} or fewer"
            )
        return np.exp(grid.gather(self._posterior.log_draws(n, seed), points)).T * grid.covers(points)
