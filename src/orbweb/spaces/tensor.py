"""Grids that are products of a chart's axes, with cubic interpolation."""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from orbweb.arrays import Array, Sparse, outer, outside, product
from orbweb.calculus.stencil import Axis, interpolation
from orbweb.core.grid import Focus, Grid, Grids, Layout
from orbweb.core.records import Entries, Record
from orbweb.grids import tiling
from orbweb.grids.bisected import Bisected, bisected_grid
from orbweb.grids.tiling import Tiling
from orbweb.spaces.chart import Chart

MOST_DIMENSIONS = 5  # in six, even twelve nodes on each axis pass the limit
WORTH_COARSENING = 0.6  # a coarser grid must have at most this share of the nodes
ENDS: dict[str, Literal["wrap", "mirror", "open"]] = {"wrap": "wrap", "mirror": "mirror", "open": "open"}


class TensorLayout(Layout):
    """Nodes in C order over `axes`. The function is zero past the walls of an axis whose ends mirror."""

    def __init__(self, chart: Chart, axes: list[Axis], scale: float) -> None:
        self.chart = chart
        self.axes = axes
        self.scale = scale
        self.shape = tuple(len(axis.nodes) for axis in axes)
        self.width = 4 ** len(axes)

    @cached_property
    def _walls(self) -> tuple[Array, Array] | None:
        """Half a step past the outer nodes, with a hair to spare for points that lie on a wall."""
        if any(axis.ends != "mirror" for axis in self.axes):
            return None
        first, second, last = np.array([axis.nodes[[0, 1, -1]] for axis in self.axes]).T
        margin = (second - first) * (0.5 + 1e-9) + 4 * np.spacing(np.maximum(np.abs(first), np.abs(last)))
        return first - margin, last + margin

    def covers(self, points: Array) -> Array:
        return super().covers(points) if self._walls is None else ~outside(self.chart.to_axes(points), *self._walls)

    def stencil(self, points: Array) -> Sparse:
        coordinates = self.chart.to_axes(self.chart.canonical(points))
        if self._walls is None:
            return interpolation(self.axes, coordinates)
        matrix = interpolation(self.axes, np.clip(coordinates, *self._walls))
        matrix.data.reshape(len(points), self.width)[outside(coordinates, *self._walls)] = 0
        return matrix

    def record(self, values: Array) -> Entries:
        axes = [{"nodes": axis.nodes, "ends": axis.ends} for axis in self.axes]
        return {"layout": "tensor", "scale": self.scale, "axes": axes, "values": values}


class TensorGrid(TensorLayout, Grid):
    def __init__(self, grids: TensorGrids, axes: list[Axis], scale: float) -> None:
        super().__init__(grids.chart, axes, scale)
        self._grids = grids

    def coarsened(self, scale: float) -> tuple[Grid, list[Sparse]] | None:
        coarse = self._grids.make(scale)
        if len(coarse.weights) > WORTH_COARSENING * len(self.weights):
            return None
        lifts = []
        for axis, (own, other) in enumerate(zip(self.axes, coarse.axes, strict=True)):
            before = sparse.eye_array(math.prod(coarse.shape[:axis]))
            after = sparse.eye_array(math.prod(self.shape[axis + 1 :]))
            along = sparse.kron(interpolation([other], own.nodes[:, None]), after, format="csr")
            lifts.append(sparse.kron(before, along, format="csr"))
        return coarse, lifts

    @cached_property
    def points(self) -> Array:  # type: ignore[override]
        return self.chart.to_points(product([axis.nodes for axis in self.axes]))

    @cached_property
    def weights(self) -> Array:  # type: ignore[override]
        return outer([axis.weights for axis in self.axes])


class TensorGrids(Grids):
    def __init__(self, chart: Chart, name: str, widest: float) -> None:
        self.chart = chart
        self.name = name
        self.widest = widest

    @abstractmethod
    def shape(self, scale: float) -> Array:
        """About how many nodes lie along each axis."""

    @abstractmethod
    def make(self, scale: float) -> TensorGrid: ...

    def count(self, scale: float) -> float:
        return float(np.prod(self.shape(scale), dtype=float)) if self.chart.dim <= MOST_DIMENSIONS else np.inf

    @abstractmethod
    def tiling(self, events: Array) -> Tiling: ...

    @abstractmethod
    def restored_tiling(self, record: Record) -> Tiling: ...

    def graded(self, focus: Focus, nodes: float) -> Grid | None:
        if self.chart.dim > tiling.MOST_DIMENSIONS:
            return None
        return bisected_grid(self.tiling(focus.points), focus, nodes)

    def restore(self, record: Record) -> tuple[Layout, Array]:
        return record.choice("layout", {"tensor": self._tensor, "bisected": self._bisected})(record)

    def _bisected(self, record: Record) -> tuple[Layout, Array]:
        return Bisected.restore(self.restored_tiling(record), record)

    def _tensor(self, record: Record) -> tuple[Layout, Array]:
        axes = []
        for axis in record.records("axes"):
            nodes = axis.array("nodes", (None,))
            axis.require(len(nodes) >= 4 and (np.diff(nodes) > 0).all(), "nodes", "at least four, in rising order")
            axes.append(Axis(nodes, np.zeros(len(nodes)), axis.choice("ends", ENDS)))
        record.require(len(axes) == self.chart.dim <= MOST_DIMENSIONS, "axes", "one for each dimension")
        layout = TensorLayout(self.chart, axes, record.positive("scale"))
        return layout, record.array("values", (math.prod(layout.shape),))
