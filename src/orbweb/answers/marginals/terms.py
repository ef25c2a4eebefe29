"""The marginal of each part of a field: in closed form, by quadrature, or from draws."""

import numpy as np

from orbweb.answers.marginals.projections import Projection
from orbweb.arrays import Array, blocks
from orbweb.core.fields import Field, Gridded, Mixture, Summary
from orbweb.core.measure import TimesWeight
from orbweb.core.terms import Reference, Smoothed
from orbweb.filters import Filter, heat
from orbweb.grids import budget
from orbweb.methods.ellipses.fields import Gaussians, Whitened
from orbweb.spaces.flat.base import Flat
from orbweb.spaces.flat.spaces import Euclidean

MOST_INTEGRATED = 4  # dimensions of the whole space, above which a product rule is too coarse
NODES = {1: 400, 2: 30_000, 3: 300_000}  # of a marginal's grid, by its dimension
EVALUATIONS = 1_500_000  # for the whole mass, which take about a second
LIGHT = 0.05  # of the mass: a lighter part gets as much work as one of this weight
FEWEST_ALONG = 12  # nodes on each axis of the fibre
COARSEST = 4  # of a part's scales: a grid for a wider one would show its nodes
MOST_FIBRE = 4000  # nodes; with more, a rule on two axes gains nothing that shows
AT_ONCE = 2**18  # of those evaluations
GUIDES = 2**12  # draws that show where the fibre needs nodes
MISSED = 3e-3  # of the mass; a rule that is further off has stepped over a peak
DRAWS = 2**19  # for the whole mass
BLUR = {1: 0.07, 2: 0.13}  # of the draws' spread, by dimension: about where their noise equals the blur's bias
MOST_BLUR = 0.2  # above those dimensions
WINDOW = 0.25  # of the draws: the narrowest span that holds so many gives their spread, even if they have several peaks
NORMAL_WINDOW = 0.637  # that span for a standard normal


def projected(onto: Projection, field: Field) -> Field:
    """The marginal of a density, relative to the weight of the Laplacian on `onto.domain`."""
    total = sum(weight for weight, _ in field.parts())
    return Mixture([(weight / total, _term(onto, part, weight / total, 1 / total)) for weight, part in field.parts()])


def _term(onto: Projection, part: Field, share: float, mass: float) -> Field:
    """With mass 1, for a part that has that `mass` itself and that `share` of the density's."""
    match part:
        case TimesWeight():
            return _term(onto, part.relative, share, mass)
        case Reference():
            return Reference(onto.domain)
        case Smoothed():
            masses = Summary(onto(part.source.points), part.source.weights / part.source.weights.sum())
            return onto.domain.smooth(masses, Filter(part.g.shape, part.scale * onto.pace))
        case Gaussians():
            roots = part.roots[:, onto.axes]
            roots = np.linalg.cholesky(roots @ roots.swapaxes(1, 2))
            return Gaussians(part.shares, onto(part.means), roots, part.scale * onto.pace)
        case Whitened(field=Smoothed(diffusion=True) as kernels, domain=Flat() as white):
            return _slanted(onto, part, kernels, white.chart.stretch)
    effort = max(share, LIGHT)
    return _integrated(onto, part, mass, effort) or _drawn(onto, part, int(effort * DRAWS))


def _slanted(onto: Projection, part: Whitened, kernels: Smoothed, stretch: Array) -> Field:
    """Gaussians with one covariance, whose marginals are round in some other frame."""
    back = onto(np.linalg.inv(part.matrix))
    steps = kernels.scale * stretch[:, None] * back
    root = np.linalg.cholesky(steps.T @ steps)
    scale = float(np.exp(np.log(root.diagonal()).mean()))
    matrix = scale * np.linalg.inv(root).T
    masses = Summary(kernels.source.points @ back @ matrix, kernels.source.weights)
    white = Euclidean(len(root)).domain_for(masses, False, 3 * scale)
    return Whitened(white.smooth(masses, heat(scale)), white, part.centre[onto.axes], matrix, scale)


def _integrated(onto: Projection, part: Field, mass: float, effort: float) -> Field | None:
    """Along the fibre through each node of a grid. None if that does not resolve the part."""
    grids = onto.domain.grids
    if onto.whole.dim > MOST_INTEGRATED:
        return None
    scale = part.scale * onto.pace
    evaluations = effort * EVALUATIONS
    most = evaluations / FEWEST_ALONG ** (onto.whole.dim - onto.domain.dim)
    ample = budget.affordable(grids, scale / 8, min(NODES[min(onto.domain.dim, 3)], most))
    spacing = min(ample, budget.affordable(grids, scale, evaluations ** (onto.domain.dim / onto.whole.dim)))
    if spacing > COARSEST * scale:
        return None
    grid = grids.make(spacing)
    guides = part.draw(onto.whole, GUIDES, np.random.default_rng(0))
    nodes, weights = onto.fibre(guides, min(evaluations / len(grid.weights), MOST_FIBRE))
    values = np.empty(len(grid.weights))
    for rows in blocks(len(values), AT_ONCE / len(nodes)):
        images = grid.points[rows]
        points = onto.joined(np.repeat(images, len(nodes), axis=0), np.tile(nodes, (len(images), 1)))
        values[rows] = part(points).reshape(len(images), -1) @ weights
    found = grid.weights @ values
    return Gridded(grid, values[:, None] / found) if abs(found / mass - 1) < MISSED / effort**0.5 else None


def _drawn(onto: Projection, part: Field, count: int) -> Field:
    """A narrow kernel on many draws."""
    domain = onto.domain
    assert domain.coordinates is not None
    points = onto(part.draw(onto.whole, count, np.random.default_rng(0)))
    x = np.sort(domain.chart.to_axes(points), axis=0) / domain.chart.pace
    held = int(WINDOW * count)
    spread = (x[held:] - x[:-held]).min() / NORMAL_WINDOW
    scale = max(BLUR.get(domain.dim, MOST_BLUR) * spread, domain.scales()[0])
    masses = Summary(domain.coordinates.bin(points, scale / 2), np.full(count, 1 / count))
    return domain.smooth(masses.merged(), heat(scale))
