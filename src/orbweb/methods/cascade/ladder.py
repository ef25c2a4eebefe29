"""A ladder of heat kernels, and a set of events as each of its rungs sees them.

The trainer runs this arithmetic on PyTorch's tensors, so it keeps to what those share with NumPy's arrays.
Nodes lie along the last axis. The trainer has one more axis before it, for its many samples.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

from orbweb.arrays import Array
from orbweb.calculus.threads import parallel

RATIO = 2**0.5  # between neighbouring scales; a blend of two rungs then looks like any width between them
UNEXPOSED = 1e-4  # of the mean exposure; with less under a kernel, the data say nothing about the rate


@dataclass(frozen=True, eq=False)
class Rung:
    """One heat kernel, on the level of the pyramid that suits it."""

    level: int
    smooth: Callable[[Array], Array]
    reach: Array  # turns a smoothed intensity into the independent events under the kernel
    active: Array  # 1 at the nodes that resolve the kernel, and 0 elsewhere
    dim: float  # how fast the volume under the kernel grows with its scale


@dataclass(frozen=True, eq=False)
class Ladder:
    """Rungs from the widest to the finest. `move` takes values between levels, of which 0 is the finest."""

    xp: ModuleType  # the array library
    rungs: list[Rung]
    weights: list[Array]  # of the nodes on each level; they sum to 1
    move: Callable[[Array, int, int], Array]
    threaded: bool = False

    def each[Found](self, task: Callable[[int], Found]) -> list[Found]:
        """A task's result for the number of each rung. The finest start first, since they take longest."""
        work = self.threaded * sum(len(self.weights[rung.level]) for rung in self.rungs)
        return parallel(task, range(len(self.rungs))[::-1], work)[::-1]

    def levels(self, values: Array) -> list[Array]:
        """Values on the finest level, averaged to every level."""
        found = [values]
        for level in range(len(self.weights) - 1):
            found.append(self.move(found[-1], level, level + 1))
        return found

    def integral(self, values: Array, level: int = 0) -> Array:
        return (values * self.weights[level]).sum(axis=-1, keepdims=True)


class Evidence:
    """Events per unit of measure, and an exposure with mean 1, on every level and under every kernel."""

    def __init__(self, ladder: Ladder, events: Array, exposure: Array) -> None:
        self.total = ladder.integral(events)
        self.events = ladder.levels(events)
        self.exposure = ladder.levels(exposure)
        self.seen = [rung.smooth(self.events[rung.level]).clip(min=0) for rung in ladder.rungs]
        self.exposed = [rung.smooth(self.exposure[rung.level]).clip(min=0) + UNEXPOSED for rung in ladder.rungs]
