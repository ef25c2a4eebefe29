"""The default: the cascade wherever a grid resolves the events, and otherwise a mixture weighed by cross-validation."""

from dataclasses import dataclass, replace

import numpy as np

from orbweb.arrays import Array, quantiles
from orbweb.core.fields import Gridded, Mixture
from orbweb.data.sample import Sample
from orbweb.data.source import Source
from orbweb.errors import plural, positive
from orbweb.methods.base import FLOOR, Fit, Method, past_floats
from orbweb.methods.blend import Background, Blend
from orbweb.methods.cascade.recipe import Cascade
from orbweb.methods.ellipses.mixture import Ellipses
from orbweb.methods.ellipses.whitening import Whitening, shapes, wants_ellipses
from orbweb.methods.gridded import finest_shown, following_grid, with_room
from orbweb.methods.joint import joint_fit
from orbweb.methods.linear import Heat
from orbweb.methods.members import TRUSTED, Member, background, background_name, kernel_members, weighed
from orbweb.methods.pairing import kernel_share, paired
from orbweb.progress import report

USUAL_EVENTS = 10_000
NODES = 1500, 16_000, 9000, 30_000  # for so many events, by dimension; graded grids in three cost most for each node
NODE_GROWTH = 0.35  # nodes grow as this power of the events, about as the detail that those can show
FEWEST_EVENTS = 100  # a smaller sample gets as many nodes, since it may hold a tight cluster too
MOST_NODES = 120_000  # which take a few seconds
PER_VERTEX = 20  # nodes; lines that branch fill a plane, and get up to as many as one
UNBOUND = 1.5  # a ladder that ends this far above the finest scale allowed was stopped by its grid
STRAYS = 0.2  # events' worth of the reference density, for those that fall where none did before
MOST_STRAINED = 0.25  # of the events; if more want a finer kernel than the grid holds, kernels without one may help
RANGE = 0.02, 0.98  # the shares of the events between which a summary quotes the scales
SHOWN = 0.005  # a summary names the members with at least this weight


@dataclass(frozen=True)
class Auto(Method):
    """The default, which needs no tuning. It is sharp where many events agree, and smooth or flat elsewhere.

    It is positive everywhere, and its intervals allow for the bias of smoothing. `Density.local_bandwidth` reads the
    scale at each place. Where events come in close pairs, or no grid can serve, it mixes in plain kernels, with the
    weights `Density.shares`.

    Args:
        finest: The smallest scale that it may use.

    Examples:
        >>> import orbweb as ow
        >>> night = ow.estimate(ow.Circle(24), ow.Circle(3).uniform(200), ow.Auto(finest=0.1))
        >>> bool(night.pdf([1.5]) > 10 * night.pdf([12]))
        True
    """

    finest: float | None = None
    one_scale = False

    def __post_init__(self) -> None:
        if self.finest is not None:
            positive(self.finest, "finest")

    def fit(self, source: Source) -> Fit:
        if source.measure.on_factors():
            return joint_fit(source, (self, Auto()), self.finest)
        if past_floats(source.space):
            return Heat().fit(source)
        sample, notes = source.tuning
        if self.finest is not None:
            sample = sample._with(finest=max(self.finest, sample.finest))
        clusters = shapes(sample)
        ellipses = clusters is not None and wants_ellipses(*clusters)
        sample = with_room(sample)
        if clusters is not None and (whitening := Whitening.of(sample, *clusters)):
            fit = whitening.result(_fit(whitening.sample, ellipses, notes))
        else:
            fit = _fit(sample, ellipses, notes)
        return replace(fit, domain=sample.space)


def _fit(sample: Sample, ellipses: bool, notes: list[str]) -> Fit:
    finest = finest_shown(sample)
    cascade = cascade_for(sample, finest)
    enough = cascade is not None and _suffices(sample, cascade, finest)
    if cascade is not None and enough and not ellipses:
        typical = float(np.exp(_events(cascade) @ np.log(cascade.rate.scale)))
        if share := kernel_share(sample, cascade.field, typical):
            return _mixed(sample, _beside_kernels(sample, cascade, share), notes)
        return _alone(sample, cascade, notes)
    members = [background(sample)] if enough else kernel_members(sample)
    if cascade is not None:
        members.append(Member("cascade", cascade, cascade.held_out(sample), cascade.finest, TRUSTED))
    return _mixed(sample, weighed(sample, members + (Ellipses(sample).members() if ellipses else [])), notes)


def cascade_for(sample: Sample, finest: float) -> Cascade | None:
    """On the grid that the sample is worth. None if the space has no grid so small."""
    space = sample.space
    usual = max(NODES[np.clip(round(space.dim), 1, len(NODES)) - 1], min(PER_VERTEX * space.grids.fewest, NODES[1]))
    events = max(sample.effective, min(len(sample.points), USUAL_EVENTS), FEWEST_EVENTS)
    nodes = usual * (events / USUAL_EVENTS) ** NODE_GROWTH
    grid = following_grid(sample, min(nodes, MOST_NODES), finest)
    if grid is None:
        return None
    report("fitting the cascade")
    return Cascade(sample, grid, max(grid.scale / 2, finest))


def _suffices(sample: Sample, cascade: Cascade, finest: float) -> bool:
    """Unless the events want finer kernels than its grid holds, in their peaks or around each one of them."""
    if cascade.rate.strained > MOST_STRAINED and cascade.finest > UNBOUND * finest:
        return False
    return not paired(sample, cascade.field)


def _alone(sample: Sample, cascade: Cascade, notes: list[str]) -> Fit:
    rate = cascade.rate
    share = float(np.clip(rate.structure * (1 - STRAYS / (sample.effective + 1)), FLOOR, 1 - FLOOR))
    recipe = Blend([1 - share, share], [Background(), cascade])
    logs = np.log(rate.scale) * rate.structure + np.log(sample.space.scales()[1]) * (1 - rate.structure)
    typical, told = _scales(sample, logs, _events(cascade))
    if rate.structure < 0.5 and np.isfinite(sample.space.volume):
        told = "chance could explain how the events lie, so the estimate is almost even"
    local = Gridded(cascade.grid, logs[:, None], signed=True)
    shares = _by_weight({"cascade": share, background_name(sample): 1 - share})
    return Fit(recipe, recipe.final(sample), typical, [told, *notes], local, shares)


def _beside_kernels(sample: Sample, cascade: Cascade, share: float) -> list[tuple[float, Member]]:
    """The kernels divide their share by held-out likelihood. What chance could explain goes to the reference."""
    (least, reference), *kernels = weighed(sample, kernel_members(sample))
    own = max((1 - share) * cascade.rate.structure, FLOOR)
    chosen = [(share * least + max(1 - share - own, 0), reference)]
    chosen += [(share * weight, member) for weight, member in kernels]
    return [*chosen, (own, Member("cascade", cascade, np.empty(0), cascade.finest))]


def _mixed(sample: Sample, chosen: list[tuple[float, Member]], notes: list[str]) -> Fit:
    report("fitting the chosen members")
    terms = [(weight, member.recipe.final(sample)) for weight, member in chosen]
    shares: dict[str, float] = {}
    used = [np.array([[np.log(chosen[0][1].scale)], [FLOOR]])]  # rows of log scales, and of the mass at each
    for (weight, member), (_, field) in zip(chosen, terms, strict=True):
        shares[member.name] = shares.get(member.name, 0) + weight
        if isinstance(member.recipe, Cascade):
            used.append(np.array([np.log(member.recipe.rate.scale), weight * _events(member.recipe)]))
        elif not isinstance(member.recipe, Background):
            used.append(np.array([(np.log(part.scale), weight * own) for own, part in field.parts()]).T)
    typical, told = _scales(sample, *np.hstack(used))
    shares = _by_weight(shares)
    mixes = "mixes " + ", ".join(f"{weight:.0%} {name}" for name, weight in shares.items() if weight >= SHOWN)
    blend = Blend([weight for weight, _ in chosen], [member.recipe for _, member in chosen])
    return Fit(blend, Mixture(terms), typical, [told, mixes, *notes], shares=shares)


def _events(cascade: Cascade) -> Array:
    """The share of them at each node."""
    masses = np.maximum(cascade.sample.whole.on(cascade.grid)[:, 0], 0) * cascade.grid.weights
    return masses / masses.sum()


def _scales(sample: Sample, logs: Array, masses: Array) -> tuple[float, str]:
    """The typical scale and a note on their range, from the mass at each log scale."""
    ends = np.exp(quantiles(logs, masses, RANGE))
    low, high = (" × ".join(map(_rounded, np.atleast_1d(sample.space.window.lengths(end)))) for end in ends)
    extent = f"the scale is about {low}" if low == high else f"the scales run from {low} to {high}"
    typical = float(np.exp(np.average(logs, weights=masses)))
    return typical, f"where the events lie, {extent} {plural(sample.space.unit)}"


def _rounded(length: float) -> str:
    return f"{float(f'{length:.2g}'):,.12g}"


def _by_weight(shares: dict[str, float]) -> dict[str, float]:
    return dict(sorted(shares.items(), key=lambda item: -item[1]))
