"""The result of an estimate."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from orbweb.answers import factors
from orbweb.answers.heights import heights
from orbweb.answers.layers import Averaged, Bounds, Given, Layer, Multiple, Pointwise, Quotient, Scale
from orbweb.answers.result import Result
from orbweb.arrays import Array, quantiles
from orbweb.core.fields import Field, Mixture, Summary
from orbweb.core.measure import Measure, Volume, own_weight
from orbweb.core.space import Space, drawable
from orbweb.core.terms import Known, draws, tabulated
from orbweb.data.naming import Naming
from orbweb.data.source import Source
from orbweb.errors import plural, positive, share, whole
from orbweb.exposure.measure import Exposure
from orbweb.grids import budget
from orbweb.grids.budget import Budget
from orbweb.methods.base import Fit, Method

if TYPE_CHECKING:
    from pandas import DataFrame

    from orbweb.answers.cumulative import Cumulative

FINEST_FEATURE = 1 / 8000  # of the diameter: what `from_function` resolves on a line, where nodes are cheap


class Density(Result):
    """A density on a space, as `estimate` returns it. Printing one says what was fitted and chosen.

    Attributes:
        space: The space that was given.
        method: The method that was given. None for a known function.

    Examples:
        >>> import orbweb as ow
        >>> ow.estimate(ow.Circle(24), [3, 4, 16], ow.Heat(1))
        Density of 3 events, per hour
          space      Circle(period=24)
          method     Heat
          bandwidth  1 hours
    """

    def __init__(
        self, space: Space, method: Method | None, fit: Fit, source: Source | None, naming: Naming | None = None
    ) -> None:
        self.space = space
        self.method = method
        self.fit = fit
        self.source = source
        self.naming = naming or Naming()

    @classmethod
    def from_function(
        cls, space: Space, f: Callable[[Any], ArrayLike], *, scale: float | None = None, window: ArrayLike | None = None
    ) -> Density:
        """Normalise a known function of points, so that it can be sampled and compared.

        Args:
            space: Any space.
            f: Takes points as `space.uniform` returns them, and gives a value, never negative, for each.
            scale: The width of its finest feature. By default it is sampled at about 300,000 nodes.
            window: On an unbounded space, `[(low, high), …]` around its mass. By default it is searched for.

        Examples:
            >>> import orbweb as ow
            >>> ow.Density.from_function(ow.Box([(0, 1)]), lambda x: x).pdf([0.25, 1]).round(3)
            array([0.5, 2. ])
        """
        if not callable(f):
            raise ValueError(f"f must be a function of points, got {type(f).__name__}")
        if scale is not None:
            positive(scale, "scale")
        domain = space.window.around(Known(space, f, 1), window)
        scale = scale or 2 * budget.best_scale(domain.grids, FINEST_FEATURE * domain.diameter, Budget.INTEGRATED)
        known = Known(domain, partial(_relative, domain, f) if domain.weight else f, scale)
        values, weights = tabulated(domain, known)
        mass = float(weights @ values[:, 0])
        if not mass > 0:
            raise ValueError("f is zero wherever it was evaluated. If it is very narrow, give its scale")
        return cls(
            space, None, Fit(None, Volume(domain).absolute(Mixture([(1 / mass, known)])), scale, domain=domain), None
        )

    @property
    def domain(self) -> Space:
        return self.fit.domain or (self.source.space if self.source else self.space)

    @property
    def field(self) -> Field:
        return self.fit.field

    @property
    def events(self) -> Summary | None:
        kept = self.source.kept if self.source else None
        return kept and Summary(kept.points, kept.weights * self.total)

    @cached_property
    def layers(self) -> dict[str, Layer]:
        density = Averaged(self.field, self.bounds)
        weighted = self.source is not None and self.source.total != self.source.count
        noun = "weight" if weighted else "events"
        layers: dict[str, Layer] = {"density": density, "intensity": Multiple(noun, density, self.total)}
        measure = self.measure
        if isinstance(measure, Exposure) and measure.level:
            layers["exposure"] = Given("exposure", measure.level_at, measure.level_means)
            layers["rate"] = Quotient(f"{noun} per {measure.level.per}", layers["intensity"], layers["exposure"])
        layers["bandwidth"] = Pointwise(f"bandwidth ({plural(self.space.unit)})", Scale.LENGTH, self.fit.bandwidths)
        return layers

    @property
    def usual_layer(self) -> str:
        """The rate if there is one. Otherwise, events per kilometre or the like on the ground, and else the density."""
        if "rate" in self.layers:
            return "rate"
        on_ground = hasattr(self.space, "ground") or self.space.unit == "metre"
        return "intensity" if self.source and on_ground else "density"

    @property
    def measure(self) -> Measure:
        return self.source.measure if self.source else super().measure

    @property
    def listed(self) -> list[str]:
        return [name for name in self.layers if name != "bandwidth" or self.fit.local is not None]

    @property
    def bandwidth(self) -> float | Array | None:
        """The bandwidth, or the typical one if there are several. One for each axis where they were scaled."""
        return None if self.method is None else self.domain.window.lengths(self.fit.scale)

    @property
    def total(self) -> float:
        """The total weight of the events."""
        return self.source.total if self.source else 1.0

    @property
    def shares(self) -> dict[str, float]:
        """The weight of each member of `Auto`'s mixture."""
        return dict(self.fit.shares or {type(self.method).__name__: 1.0})

    def pdf(self, points: Any) -> Array:
        """The density at each point, per unit of the space's measure.

        Examples:
            >>> import orbweb as ow
            >>> ow.estimate(ow.Euclidean(), [0], ow.Heat(1)).pdf([0, 1]).round(3)
            array([0.399, 0.242])
        """
        return self.field(self.checked(points))

    def logpdf(self, points: Any) -> Array:
        """The logarithm of `pdf`: −∞ where that is zero or negative. A fixed `Heat` on flat space keeps its tails.

        Examples:
            >>> import orbweb as ow
            >>> ow.estimate(ow.Euclidean(), [0], ow.Heat(1)).logpdf([0, 1]).round(3)
            array([-0.919, -1.419])
        """
        places = self.checked(points)
        return self.field.log_at(places, np.zeros(len(places), int))

    def intensity(self, points: Any) -> Array:
        """Events per unit of measure: `pdf` times the total weight.

        Examples:
            >>> import orbweb as ow
            >>> ow.estimate(ow.Circle(24), [1, 7, 13], ow.Heat(100)).intensity([12]).round(3)
            array([0.125])
        """
        return self.total * self.pdf(points)

    def rate(self, points: Any) -> Array:
        """The intensity over the exposure: events per person, say. It is NaN where a place is masked.

        Examples:
            >>> import orbweb as ow
            >>> watched = lambda hour: 2.0 * (hour < 12)  # two observers, in the morning only
            >>> seen = ow.estimate(ow.Circle(24), range(12), ow.Heat(100), exposure=watched)
            >>> seen.rate([6, 18]).round(2)
            array([0.5, nan])
        """
        if "rate" not in self.layers:
            raise ValueError("a rate needs an exposure. Give one to estimate, or use intensity")
        return self.layers["rate"].at(self.checked(points))

    @property
    def effects(self) -> "DataFrame":
        """A row for each term of the covariates, with the `ratio` by which it multiplies the risk.

        `low` and `high` bound that at 95%. A number's ratio is for one unit of it. A class's is to the first class
        of its covariate, which has the most exposure.

        Examples:
            >>> import orbweb as ow
            >>> from orbweb.examples import town
            >>> streets = ow.Network(town())
            >>> ow.estimate(streets, streets.uniform(300), ow.Heat(200), covariates=["junction"]).effects.columns
            Index(['ratio', 'low', 'high'], dtype=...)
        """
        if not isinstance(self.measure, Exposure) or self.measure.table is None:
            raise ValueError("only a fit with covariates that vary has effects")
        return self.measure.table.copy()

    def local_bandwidth(self, points: Any) -> Array:
        """The bandwidth at each point. Only an adaptive method's varies.

        Examples:
            >>> import orbweb as ow
            >>> ow.estimate(ow.Circle(24), [3, 4, 16], ow.Heat(2)).local_bandwidth([0, 12])
            array([2., 2.])
        """
        return self.fit.bandwidths(self.checked(points))

    def sample(self, n: int, seed: int = 0) -> Any:
        """`n` independent points, in the form that the space takes. A signed estimate gives its positive part.

        Examples:
            >>> import orbweb as ow
            >>> ow.estimate(ow.Sphere(), [(0, 0, 1)], ow.Heat(0.1)).sample(5).shape
            (5, 3)
        """
        return self.space.export(draws(self.domain, self.field, drawable(n), seed))

    @cached_property
    def _heights(self) -> tuple[Array, Array]:
        return heights(self.domain, self.field)

    def hdr(self, level: float | ArrayLike) -> Any:
        """The value of `pdf` above which that share of the mass lies. Several levels give an array.

        Examples:
            >>> import orbweb as ow
            >>> ow.estimate(ow.Circle(24), [12], ow.Heat(1)).hdr([0.6, 0.95]).round(2)
            array([0.28, 0.06])
        """
        levels = np.asarray(level, object)
        for each in levels.flat:
            share(each, "level")
        found = quantiles(*self._heights, 1 - levels.astype(float))
        return found if levels.ndim else float(found)

    def interval(self, points: Any, level: float = 0.95) -> Bounds:
        """Pointwise bounds on `pdf`. The manual's page on methods says what each method's bounds cover.

        Examples:
            >>> import orbweb as ow
            >>> clock = ow.Circle(24)
            >>> low, high = ow.estimate(clock, range(24), ow.Heat(2)).interval([6])
            >>> bool(low[0] < 1 / 24 < high[0])
            True
        """
        return self.bounds(self.checked(points), level)

    def bounds(self, points: Array, level: float) -> Bounds:
        """`interval`, for points in the internal form."""
        share(level, "level")
        if self.source is None or self.fit.recipe is None:
            raise ValueError("a known function has no sampling error, and so no interval")
        sample = self.source.tuning[0]
        if sample.units < 2:
            raise ValueError("an interval needs at least two independent events, sites or groups")
        relative, weight = self.relative(points)
        low, high = self.fit.recipe.interval(sample, points, relative, level)
        return low * weight, high * weight

    def relative(self, points: Array) -> tuple[Array, Array]:
        """The density relative to its measure, and that measure's weight, at points in the internal form."""
        weight = self.measure.at(points) * own_weight(self.domain, points)
        return self.field(points) / np.where(weight > 0, weight, np.inf), weight

    def hotspots(self, level: float = 0.05, radius: float | None = None, *, simulations: int = 999) -> "DataFrame":
        """Separate places with more events than an even risk explains, strongest evidence first.

        Each row has `observed`, `expected`, `ratio`, `size` and `p_value`. It has geometry and the input's
        labels where the space does, and otherwise the peak's coordinates.

        On a product with time, the rows are places that flare up, from `start` to `end`. `expected` is then under
        the product of the two marginals. For places that are always busy, use `marginal(0).hotspots()`.

        Args:
            level: Rows whose `p_value`, which allows for the search over places and sizes, is above this are left out.
            radius: The most that a hotspot may reach from its centre.
            simulations: How many samples with an even risk the search is compared with.

        Examples:
            >>> import orbweb as ow
            >>> clock = ow.Circle(24)
            >>> hours = [*clock.uniform(60), *[8 + minute / 60 for minute in range(30)]]
            >>> ow.estimate(clock, hours, ow.Heat(1)).hotspots()[["start", "end"]].round(1)
               start  end
            0    8.0  8.5
        """
        from orbweb.answers.flares import flares
        from orbweb.answers.hotspots import hotspots

        if self.source is None:
            raise ValueError("a known function has no events, and so no hotspots. Use contours")
        search = hotspots if self.domain.factors is None else flares
        return search(self, self.source, level, radius, simulations)

    def contours(self, levels: ArrayLike = (0.5, 0.95)) -> "DataFrame":
        """For each share of the mass, the smallest set that holds it: its `level`, `threshold`, `size` and geometry."""
        from orbweb.answers.contours import contours

        return contours(self, levels)

    def probability(self, where: Any, *, radius: Any = None) -> Any:
        """The mass in each polygon of a GeoSeries, or where a function of points is true.

        With a `radius`, `where` holds points, and this is the mass within that distance of each. On `SO3`, that is
        the volume fraction around each orientation and its equivalents, and the radius is an angle in radians.

        Examples:
            >>> import orbweb as ow
            >>> from scipy.spatial.transform import Rotation
            >>> cube, goss = (Rotation.from_euler("ZXZ", [0, tilt, 0], degrees=True) for tilt in (0, 45))
            >>> texture = ow.estimate(ow.SO3("m-3m"), Rotation.concatenate([cube, cube, cube, goss]), ow.Heat(0.05))
            >>> texture.probability(goss, radius=0.26).round(2)
            array([0.25])
        """
        from orbweb.answers.nearby import within
        from orbweb.answers.probability import probability

        return probability(self, where) if radius is None else within(self, where, radius)

    def modes(self, *, prominence: float = 0.05, least_share: float | None = None) -> "DataFrame":
        """The peaks of `pdf`, highest first: `rank`, `density`, the `share` of the mass on its slopes, and the place.

        Places are in the terms that were fitted, such as a table's columns, longitude and latitude, strike and dip,
        or Euler angles. It is a GeoDataFrame in the input's CRS where there is geometry. A flat density has no rows.

        Args:
            prominence: A peak is only a ripple on a higher one, unless the density dips by this share of its
                height on every way there.
            least_share: Of the mass. A lighter peak is left out as a stray, unless it is tall and has several events.
                By default it is that of four events, but from 0.5% to 5%.

        Examples:
            >>> import orbweb as ow
            >>> ow.estimate(ow.Circle(24), [3, 4, 16], ow.Heat(1)).modes().round(1)
               rank  density  share     x
            0     1      0.2    0.7   3.5
            1     2      0.1    0.3  16.0
        """
        from orbweb.answers.modes import modes

        return modes(self, self.source.count if self.source else np.inf, prominence, least_share)

    @cached_property
    def _cumulative(self) -> "Cumulative":
        from orbweb.answers.cumulative import cumulative

        return cumulative(self.domain, self.field)

    def cdf(self, x: Any) -> float | Array:
        """On one axis, the share of the mass below each value. A signed estimate gives that of its positive part.

        On a circle it is counted from the circle's `start`. On several axes, take a `marginal` first.

        Examples:
            >>> import orbweb as ow
            >>> ow.estimate(ow.Euclidean(), [0], ow.Heat(1)).cdf([0, 1.96]).round(3)
            array([0.5  , 0.975])
        """
        return self._cumulative.cdf(self.naming.arranged(x))

    def quantile(self, q: ArrayLike) -> Any:
        """The inverse of `cdf`: the value below which each share of the mass lies. On a `Timeline`, dates.

        Examples:
            >>> import orbweb as ow
            >>> ow.estimate(ow.Euclidean(), [10], ow.Heat(1)).quantile([0.025, 0.5]).round(2)
            array([ 8.04, 10.  ])
        """
        return self._cumulative.quantile(q)

    @property
    def _estimate(self) -> factors.Estimate:
        return factors.Estimate(self.space, self.domain, self.method, self.fit, self.source, self.naming)

    def marginal(self, axes: int | str | ArrayLike) -> Density:
        """The density on some axes, whatever the values of the others.

        Args:
            axes: On a flat space, a `Ball` or a `Simplex`: numbers, or names of the fitted table's columns. One part
                of a composition gives a density on an `Interval` from 0 to 1. Several give one on a `Simplex` whose
                last part is the sum of the rest. On a product: a factor, 0 or 1.

        Examples:
            >>> import orbweb as ow
            >>> week = ow.estimate(ow.Circle(24) * ow.Circle(7), ([8, 23], [1, 5]), ow.Heat((1, 0.5)))
            >>> week.marginal(0).pdf([8, 15]).round(2)
            array([0.2, 0. ])
            >>> ow.estimate(ow.Euclidean(2), [(0, 5)], ow.Heat((1, 2))).marginal(1).pdf([5]).round(3)
            array([0.199])
        """
        from orbweb.answers.marginals import marginal

        part = marginal(self._estimate, axes)
        return Density(part.space, part.method, part.fit, part.source, part.naming)

    def given(self, value: Any) -> Density:
        """On a product, the density on the first factor at that value of the second.

        Its `intensity` is the product's there, such as events per metre and hour, so moments can be compared.

        Examples:
            >>> import orbweb as ow
            >>> week = ow.estimate(ow.Circle(24) * ow.Circle(7), ([8, 23], [1, 5]), ow.Heat((1, 0.5)))
            >>> week.given(5).pdf([8, 23]).round(2)
            array([0. , 0.4])
        """
        part = factors.given(self._estimate, value, self.bounds)
        return Density(part.space, part.method, part.fit, part.source, part.naming)

    @property
    def posterior(self) -> PosteriorView:
        """The posterior of a `Bayes` fit."""
        return PosteriorView(self)

    def __repr__(self) -> str:
        if self.source is None:
            return f"Density of a known function on {self.space!r}"
        count = self.source.count
        weight = f" with total weight {self.total:,.6g}" if self.total != count else ""
        lines = [
            f"Density of {count:,} {plural('event', count)}{weight}, per {self.space.measure}",
            f"space      {'; '.join([repr(self.space), *self.space.notes()])}",
            f"method     {type(self.method).__name__}",
            f"bandwidth  {self.domain.window.spelled(self.fit.scale, self.space.unit)}",
            *(f"note       {note}" for note in self.fit.notes),
        ]
        return "\n  ".join(lines)


def _relative(space: Space, f: Callable[[Any], ArrayLike], points: Any) -> Array:
    """A function of a user's points, over the weight of the space's Laplacian."""
    return np.ravel(f(points)) / own_weight(space, space.check(points))


class PosteriorView:
    """The posterior of a `Bayes` fit.

    Attributes:
        time: The likely values of T, in squared units of length.
        probability: The posterior probability of each.
    """

    def __init__(self, density: Density) -> None:
        if density.fit.times is None:
            raise ValueError("only a fit with method=Bayes() has a posterior")
        self._density = density
        self.time, self.probability = density.fit.times

    def draws(self, points: Any, n: int = 100, seed: int = 0) -> Array:
        """`n` densities from the posterior, at the points: shape `(n, len(points))`.

        Examples:
            >>> import orbweb as ow
            >>> clock = ow.Circle(24)
            >>> ow.estimate(clock, clock.uniform(50), ow.Bayes()).posterior.draws([0, 6, 12], n=20).shape
            (20, 3)
        """
        density = self._density
        assert density.fit.recipe is not None
        places = density.checked(points)
        relative, weight = density.relative(places)
        return weight * density.fit.recipe.draws(places, relative, whole(n, "n", 1), seed)
