"""Measuring conditions C1, C1A and C3 to C5 on a space, from a sample of centres."""

from dataclasses import dataclass

import numpy as np

from orbweb.arrays import Array, Random
from orbweb.core.fields import Field, Gridded, Summary
from orbweb.core.space import Space
from orbweb.errors import plural
from orbweb.filters import heat
from orbweb.grids.sparse import LARGE
from orbweb.spaces.discrete.base import Discrete
from orbweb.theory import geometry


@dataclass(frozen=True)
class Report:
    """What `check` measured. Lengths are in the space's unit, and constants do not depend on it.

    Attributes:
        dimension: The growth exponent of ball volume, fitted over `radii`.
        small_scale_dimension: The same over the smallest radii.
        large_scale_dimension: The same over the largest.
        doubling: c₀, the largest ratio of a doubled ball's volume to the ball's.
        ahlfors: c₁ and c₂, the least and greatest volume over r^dimension.
        gaussian: c₄ and c₅.
        holder: The exponent α of C4, and its constant.
        markov: The largest departure of a heat kernel's mass from 1.
        radii: The range of radii behind C1 and C1A.
        scales: The range of √t behind C3 to C5.
        holds: The verdict on each condition.
    """

    space: Space
    dimension: float
    small_scale_dimension: float
    large_scale_dimension: float
    doubling: float
    ahlfors: tuple[float, float]
    gaussian: tuple[float, float]
    holder: tuple[float, float]
    markov: float
    radii: tuple[float, float]
    scales: tuple[float, float]
    holds: dict[str, bool]

    def __repr__(self) -> str:
        verdict = {name: "holds" if holds else "FAILS" for name, holds in self.holds.items()}
        span = lambda pair: f"from {pair[0]:,.3g} to {pair[1]:,.3g} {plural(self.space.unit)}"
        bounds = f"{self.ahlfors[0]:.3g} and {self.ahlfors[1]:.3g} times r^{self.dimension:.2f}"
        small, large = self.small_scale_dimension, self.large_scale_dimension
        shape = f"It is {small:.1f}-dimensional at small scales and {large:.1f}-dimensional at large ones."
        if not self.holds["C1"]:
            shape = (
                "Its balls grow faster than any fixed power, as on a tree, so it is not doubling and has no dimension."
            )
        elif abs(small - large) < 0.4:
            shape = f"It is {self.dimension:.1f}-dimensional at all these scales."
        return f"""Conditions on {self.space!r}
Balls, with radii {span(self.radii)}:
  {shape}
  C1   doubling {verdict["C1"]}: twice the radius holds at most {self.doubling:.3g} times the volume.
  C1A  Ahlfors regularity {verdict["C1A"]}: volumes lie between {bounds}.
The heat kernel, with √t {span(self.scales)}:
  C3   Gaussian localisation {verdict["C3"]}: c₄ = {self.gaussian[0]:.3g} with c₅ = {self.gaussian[1]:.3g}.
  C4   Hölder continuity {verdict["C4"]}: α = {self.holder[0]:.2f}, with the constant {self.holder[1]:.3g}.
  C5   Markov {verdict["C5"]}: its mass is 1 within {self.markov:.1g}.
These come from a sample of places, so they are evidence and not proof."""


def check(space: Space, seed: int = 0) -> Report:
    """Measure whether a space meets the conditions of the theory. An unbounded space is seen through a box."""
    if not isinstance(space, Space):
        raise ValueError(f"expected a space, got {type(space).__name__}")
    rng, work = np.random.default_rng(seed), geometry.enclosed(space)
    large = work.grids.fewest > 20_000
    centres, probes = work.draw_reference(12 if large else 24, rng), geometry.probes(work, rng)
    radii = geometry.radii(work, probes)
    volumes = geometry.ball_volumes(work, centres, radii, probes)
    reach = geometry.ball_reach(work, radii)
    middle = np.median(volumes, axis=0)
    end = min(max(int((middle <= (1 / 3 if work.dim == 1 else 1 / 6) * middle[-1]).sum()), 3), len(radii))
    slope = lambda part: float(np.polyfit(np.log(reach[:end][part]), np.log(middle[:end][part]), 1)[0])
    dimension = slope(slice(None))
    ratios = volumes[:, np.searchsorted(radii, 2 * radii * (1 - 1e-9)).clip(max=len(radii) - 1)] / volumes
    growth = np.log2(np.median(ratios, axis=0))
    constants = volumes[:, :end] / work.volume / (reach[:end] / work.diameter) ** max(dimension, 1e-9)

    least = radii[0] * (2 if isinstance(work, Discrete) else 1)
    if not isinstance(work, Discrete):  # enough probes must fall within a kernel
        least = max(
            least, radii[np.argmax(middle >= min(60 * probes.weights.mean(), middle[-1]))], 2 * work.scales()[0]
        )
    scales = np.geomspace(least, max(radii[end - 1] / 2, 1.5 * least), 3)
    gaussian, holder, markov = _heat(work, centres[: 2 if large else 5], scales, probes, 4 if large else 8, rng)
    doubling = bool(
        growth.max() < max(growth[0], 1) + 1.8 and (end > 3 or growth.max() < 3.2 or not isinstance(work, Discrete))
    )
    holds = {
        "C1": doubling,
        "C1A": doubling and bool(constants.max() < max(12, 2 * 2**dimension) * constants.min()),
        "C3": gaussian[0] < 30 and gaussian[1] > 0.04,
        "C4": holder[0] > 0.2,
        "C5": markov < (1e-3 if work.dim <= 3 or isinstance(work, Discrete) else 0.1),
    }
    return Report(
        space,
        dimension,
        slope(slice(4)),
        slope(slice(-5, None)),
        float(ratios.max()),
        (float(constants.min()), float(constants.max())),
        gaussian,
        holder,
        markov,
        (float(radii[0]), float(radii[end - 1])),
        (float(scales[0]), float(scales[-1])),
        holds,
    )


def _heat(
    space: Space, centres: Array, scales: Array, probes: Summary, partners: int, rng: Random
) -> tuple[tuple[float, float], tuple[float, float], float]:
    """Fit C3 on pairs (x, y), and C4 on the probes y′ near each y. Kernels are scaled by their balls' volumes."""
    distances, markov, pairs, steps = space.between(centres, probes.points), 0.0, [], []
    for root in scales:
        field = _kernels(space, Summary(centres, np.eye(len(centres))), root)
        for column, distance in enumerate(distances):
            near = np.flatnonzero(distance <= 6 * root)
            near = near[np.argsort(rng.random(len(near)) * (distance[near] + root) ** (space.dim - 1))[:20_000]]
            picks = np.unique(
                [np.abs(distance[near] - aim).argmin() for aim in np.linspace(0, 5 * root, partners)]
                if len(near)
                else []
            )
            if not len(picks):
                continue
            points, kernel = probes.points[near], field.at(probes.points[near], np.full(len(near), column))
            volumes = geometry.ball_volumes(
                space, np.vstack([centres[[column]], points[picks]]), np.array([root]), probes
            )[:, 0]
            for pick, volume, gaps in zip(picks, volumes[1:], space.between(points[picks], points) / root, strict=True):
                scaling, far, close = (
                    np.sqrt(volumes[0] * volume),
                    (distance[near[pick]] / root) ** 2,
                    (gaps > 0) & (gaps <= 1 + 1e-9),
                )
                pairs.append((far, max(kernel[pick] * scaling, 1e-12)))
                steps.append(
                    np.column_stack(
                        [np.full(close.sum(), far), gaps[close], np.abs(kernel[close] - kernel[pick]) * scaling]
                    )
                )
        if root == scales[-1] or space.grids.fewest < 20_000:
            markov = max(markov, abs(_mass(space, Summary(centres[:1], np.ones(1)), root, probes) - 1))
    far, height = np.array(pairs).T
    decay = float(np.clip(-0.8 * np.polyfit(far, np.log(height), 1)[0], 0, 0.25)) if np.ptp(far) else 0.0
    far, gap, change = np.vstack(steps).T
    change = change * np.exp(decay * far)
    band = np.floor(2 * np.log2(gap)).clip(-8)
    tops = [(np.log(gap[band == b].max()), np.log(change[band == b].max() + 1e-300)) for b in np.unique(band)]
    alpha = float(np.clip(np.polyfit([x for x, _ in tops], [y for _, y in tops], 1)[0], 0, 1)) if len(tops) > 1 else 1.0
    bound = float((height * np.exp(decay * np.array(pairs)[:, 0])).max())
    return (bound, decay), (alpha, float((change / gap**alpha).max(initial=0))), markov


def _kernels(space: Space, centres: Summary, root: float) -> Field:
    """Heat kernels at √t = `root`. On a large space, rough ones would be those of merged nodes and not its own."""
    return space.smooth(centres, heat(2**0.5 * root), rough=space.grids.fewest <= LARGE)


def _mass(space: Space, centre: Summary, root: float, probes: Summary) -> float:
    field = _kernels(space, centre, root)
    if not isinstance(space, Discrete) and space.dim > 3:
        return float(field(probes.points) @ probes.weights[:, 0])
    if isinstance(field, Gridded) and field.exact_grid:
        return float(field.exact_grid.integral(field.values)[0])
    return float(space.cells(field, max(root / 2, space.diameter / 24)).mass(field).sum())
