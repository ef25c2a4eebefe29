"""The default: the cascade wherever a grid resolves the events, and otherwise a mixture weighed by cross-validation."""

from dataclasses import dataclass

import numpy as np

from orbweb.arrays import quantiles
from orbweb.core.fields import Gridded
from orbweb.core.grid import Grid
from orbweb.data.sample import Sample
from orbweb.data.source import Source
from orbweb.errors import plural, positive
from orbweb.grids.budget import Resolution, focused_grid
from orbweb.methods.base import FLOOR, Fit, Method
from orbweb.methods.blend import Background, Blend
from orbweb.methods.cascade.recipe import Cascade
from orbweb.methods.members import TRUSTED, Member, background_name, kernel_members, weighed
from orbweb.methods.tuning import heat_bandwidth
from orbweb.progress import report

NODES = 30_000
STRAYS = 0.2  # events' worth of the reference density, for those that fall where none did before
MOST_STRAINED = 0.25  # of the events; if more want a finer kernel than the grid holds, kernels without one may help
RANGE = 0.02, 0.98  # the shares of the events between which a summary quotes the scales
SHOWN = 0.005  # a summary names the members with at least this weight


@dataclass(frozen=True)
class Auto(Method):
    """The default, which needs no tuning. It is sharp where many events agree, and smooth or flat elsewhere.

    It is positive everywhere, and its intervals allow for the bias of smoothing. `Density.local_bandwidth` reads the
    scale at each place. In more dimensions than a grid can serve it mixes kernels, with the weights `Density.shares`.

    Args:
        finest: The smallest scale that it may use.

    Examples:
        >>> import orbweb as ow
        >>> night = ow.estimate(ow.Circle(24), ow.Circle(3).uniform(200), ow.Auto(finest=0.1))
        >>> bool(night.pdf([1.5]) > 10 * night.pdf([12]))
        True
    """

    finest: float | None = None

    def __post_init__(self) -> None:
        if self.finest is not None:
            positive(self.finest, "finest")

    def fit(self, source: Source) -> Fit:
        sample, notes = source.tuning
        if self.finest is not None:
            sample = sample._with(finest=max(self.finest, sample.finest))
        cascade = _cascade(sample)
        if cascade is not None and _suffices(sample, cascade):
            return _alone(sample, cascade, notes)
        return _mixed(sample, _members(sample, cascade), notes)


def _grid(sample: Sample) -> Grid | None:
    space = sample.space
    pilot = heat_bandwidth(sample, refine=0)
    wanted = max(min(pilot / 3, space.scales()[1] / 16), sample.finest)
    nodes = min(NODES / space.grids.cost**0.5, 6000 + 10 * sample.effective) + 0.3 * space.grids.fewest
    return focused_grid(space.grids, Resolution(wanted, 3 * pilot, sample.whole, pilot), nodes, space.dim)


def _cascade(sample: Sample) -> Cascade | None:
    grid = _grid(sample)
    if grid is None:
        return None
    report("fitting the cascade")
    return Cascade(sample, grid, max(grid.scale / 2, sample.finest, sample.sharpest))


def _suffices(sample: Sample, cascade: Cascade) -> bool:
    return cascade.finest <= 1.5 * max(sample.finest, sample.sharpest) or cascade.rate.strained <= MOST_STRAINED


def _members(sample: Sample, cascade: Cascade | None) -> list[Member]:
    """Everything that is weighed by held-out likelihood. A new kind of member joins here."""
    members = kernel_members(sample)
    if cascade is not None:
        members.append(Member("cascade", cascade, cascade.held_out(sample), cascade.finest, TRUSTED))
    return members


def _alone(sample: Sample, cascade: Cascade, notes: list[str]) -> Fit:
    rate = cascade.rate
    share = float(np.clip(rate.structure * (1 - STRAYS / (sample.effective + 1)), FLOOR, 1 - FLOOR))
    recipe = Blend([1 - share, share], [Background(), cascade])
    logs = np.log(rate.scale) * rate.structure + np.log(sample.space.scales()[1]) * (1 - rate.structure)
    events = np.maximum(sample.whole.on(cascade.grid)[:, 0], 0) * cascade.grid.weights
    if share < 0.5 and np.isfinite(sample.space.volume):
        told = "chance could explain how the events lie, so the estimate is almost even"
    else:
        low, high = (f"{float(f'{scale:.2g}'):g}" for scale in np.exp(quantiles(logs, events, RANGE)))
        told = f"where the events lie, the scales run from {low} to {high} {plural(sample.space.unit)}"
    return Fit(
        recipe,
        recipe.final(sample),
        float(np.exp(np.average(logs, weights=events))),
        [told, *notes],
        Gridded(cascade.grid, logs[:, None], signed=True),
        _by_weight({"cascade": share, background_name(sample): 1 - share}),
    )


def _mixed(sample: Sample, members: list[Member], notes: list[str]) -> Fit:
    chosen = weighed(sample, members)
    blend = Blend([weight for weight, _ in chosen], [member.recipe for _, member in chosen])
    shares: dict[str, float] = {}
    for weight, member in chosen:
        shares[member.name] = shares.get(member.name, 0) + weight
    shares = _by_weight(shares)
    told = "mixes " + ", ".join(f"{weight:.0%} {name}" for name, weight in shares.items() if weight >= SHOWN)
    kernels = chosen[1:] or chosen
    typical = np.average(np.log([member.scale for _, member in kernels]), weights=[weight for weight, _ in kernels])
    return Fit(blend, blend.final(sample), float(np.exp(typical)), [told, *notes], shares=shares)


def _by_weight(shares: dict[str, float]) -> dict[str, float]:
    return dict(sorted(shares.items(), key=lambda item: -item[1]))
