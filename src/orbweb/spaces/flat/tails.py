"""The logarithm of a heat estimate on flat space, where its value is too small for a transform or for a float."""

import numpy as np
from scipy.special import logsumexp

from orbweb.arrays import Array, blocks
from orbweb.core.fields import Summary
from orbweb.spaces.flat.chart import FlatChart

ALL_PAIRS = 3e8  # coordinates of pairs up to which every source is summed, which takes a few seconds
NEAREST = 400  # sources that are summed past that; in a tail the others add little
AT_ONCE = 2e6


def log_heat(chart: FlatChart, source: Summary, scale: float, points: Array, column: Array) -> Array:
    """Each point's own column. Of a source's images in walls and periods, only the nearest count."""
    sigma = scale * chart.stretch
    sources = chart.to_axes(source.points)
    points = chart.to_axes(points)
    with np.errstate(divide="ignore"):
        log_weights = np.log(source.weights)
    open_axes = not np.isfinite([chart.low, chart.high]).any()
    few = len(sources) <= NEAREST or len(points) * len(sources) * (1 if open_axes else chart.dim) <= ALL_PAIRS
    tree = None if few or chart.dim > 8 else _Nearest(chart, sources, sigma)
    logs = np.empty(len(points))
    for rows in blocks(len(points), AT_ONCE / (NEAREST * chart.dim if tree else len(sources))):
        near = tree.query(points[rows]) if tree else np.arange(len(sources))[None]
        if open_axes and not tree:
            exponents = _open((points[rows] - sources[0]) / sigma, (sources - sources[0]) / sigma)
        else:
            along = (_along(chart, i, points[rows, i, None], sources[near, i], sigma[i]) for i in range(chart.dim))
            exponents = np.asarray(sum(along))
        logs[rows] = logsumexp(exponents + log_weights[near, column[rows, None]], axis=1)
    return logs - np.log(np.sqrt(2 * np.pi) * sigma).sum()


def _open(a: Array, b: Array) -> Array:
    from scipy.spatial.distance import cdist

    return -0.5 * cdist(a, b, "sqeuclidean")


def _along(chart: FlatChart, axis: int, x: Array, y: Array, sigma: float) -> Array:
    low = chart.low[axis]
    high = chart.high[axis]
    images = [y - (high - low), y + (high - low)] if chart.periodic else [2 * low - y, 2 * high - y]
    log = -0.5 * np.square((x - y) / sigma)
    for image in images:
        if np.isfinite(image).all():
            log = np.logaddexp(log, -0.5 * np.square((x - image) / sigma))
    return log


class _Nearest:
    def __init__(self, chart: FlatChart, sources: Array, sigma: Array) -> None:
        from scipy.spatial import KDTree

        self.origin = chart.low if chart.periodic else sources[0]
        self.sigma = sigma
        periods = (chart.high - chart.low) / sigma * (1 + 1e-12) if chart.periodic else None
        self.tree = KDTree((sources - self.origin) / sigma, boxsize=periods)

    def query(self, points: Array) -> Array:
        return self.tree.query((points - self.origin) / self.sigma, NEAREST)[1]
