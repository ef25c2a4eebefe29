"""Turning and scaling a sample until its clusters are round."""

from dataclasses import replace

import numpy as np

from orbweb.arrays import Array
from orbweb.core.fields import Field, Mixture, Summary
from orbweb.core.measure import Volume
from orbweb.data.sample import Replicates, Sample
from orbweb.methods.base import Fit, Recipe
from orbweb.methods.ellipses.fields import Whitened
from orbweb.methods.ellipses.mixture import MOST_COLUMNS, SURVEYED, Ellipses
from orbweb.methods.gridded import with_room

WORTH_WHITENING = 2.0  # the length of the common shape over its width; below, round kernels lose little
ELONGATED = 1.7  # the same for a typical cluster, above which ellipses are worth trying in the plane
FEWEST_EVENTS = 3  # for each column


def shapes(sample: Sample) -> tuple[Array, Array] | None:
    """The shares and covariances of a sample's clusters. None if it cannot be turned, or is too small to tell."""
    space = sample.space
    able = space.window.linear and isinstance(sample.measure, Volume) and 2 <= space.dim <= MOST_COLUMNS
    return Ellipses(sample, SURVEYED).covariances if able and sample.effective > FEWEST_EVENTS * space.dim else None


def _elongation(covariances: Array) -> Array:
    values = np.linalg.eigvalsh(covariances)
    return np.sqrt(values[..., -1] / values[..., 0])


def wants_ellipses(shares: Array, covariances: Array) -> bool:
    return covariances.shape[1] > 2 or shares @ np.log(_elongation(covariances)) > np.log(ELONGATED)


class Whitening(Recipe):
    """A linear map that keeps volumes, and the `sample` under it."""

    def __init__(self, sample: Sample, common: Array) -> None:
        values, vectors = np.linalg.eigh(common)
        self.widths = np.sqrt(values) / np.exp(np.log(values).mean() / 2)
        stretch = np.broadcast_to(sample.space.window.lengths(1.0), len(values))
        self.matrix = vectors / self.widths / stretch[:, None]
        self.centre = sample.whole.weights[:, 0] @ sample.points
        points = self._moved(sample.points)
        space = sample.space.domain_for(Summary(points, sample.whole.weights), stretch=False)
        whitened = sample._with(space=space, points=points, given=None, excess=None, measure=Volume(space))
        self.sample = with_room(whitened)

    @classmethod
    def of(cls, sample: Sample, shares: Array, covariances: Array) -> Whitening | None:
        """None if the clusters have no long axis in common."""
        sizes = np.exp(np.linalg.slogdet(covariances)[1] / covariances.shape[1])
        common = np.einsum("k,kij->ij", shares / sizes, covariances)
        return cls(sample, common) if _elongation(common) > WORTH_WHITENING else None

    def _moved(self, points: Array) -> Array:
        return (points - self.centre) @ self.matrix

    def _restored(self, field: Field) -> Field:
        narrowest = float(self.widths.min())
        return Mixture(
            [
                (weight, Whitened(part, self.sample.space, self.centre, self.matrix, narrowest * part.scale))
                for weight, part in field.parts()
            ]
        )

    def result(self, fit: Fit) -> Fit:
        """From a fit to the whitened sample."""
        assert fit.recipe is not None
        self.recipe = fit.recipe
        note = "the columns are correlated, so they were whitened first, and scales are in whitened units"
        return replace(fit, recipe=self, field=self._restored(fit.field), local=None, notes=[note, *fit.notes])

    def fit(self, sample: Sample, data: Replicates) -> Field:
        return self._restored(self.recipe.fit(self.sample, Replicates(self.sample.points, data.weights, data.share)))

    def interval(self, sample: Sample, points: Array, estimate: Array, level: float) -> tuple[Array, Array]:
        return self.recipe.interval(self.sample, self._moved(points), estimate, level)
