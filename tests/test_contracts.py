"""What every space and every method must do."""

import pickle
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pytest
from zoo import CASES, FINITE

import orbweb as ow
from orbweb.core.fields import Summary
from orbweb.filters import heat
from orbweb.grids.budget import affordable
from orbweb.theory.geometry import enclosed

METHODS = {
    "heat": lambda b: ow.Heat(b),
    "phi": lambda b: ow.LittlewoodPaley(b / 2),
    "series": lambda b: ow.Series(b / 1.5),
    "tuned heat": lambda b: ow.Heat(),
    "tuned phi": lambda b: ow.LittlewoodPaley(),
    "lepski": lambda b: ow.Lepski(finest=b / 1.5),
    "needlet": lambda b: ow.Needlet(finest=b / 1.5),
    "bayes": lambda b: ow.Bayes(),
    "auto": lambda b: ow.Auto(finest=b / 1.5),
}
every_space = pytest.mark.parametrize("case", CASES, ids=repr)
finite_spaces = pytest.mark.parametrize("case", FINITE, ids=repr)


@cache
def fitted(case, name):
    return ow.estimate(case.space, case.events(), METHODS[name](case.bandwidth))


def fine_grid(case, density):
    space = density.domain
    if not np.isfinite(space.volume):
        chart = space.chart
        space = enclosed(space._with(chart=chart._with(room=chart.room + 2 * np.ptp(chart.span, axis=0))))
    return space.grids.make(affordable(space.grids, case.bandwidth / 9, 2e5 / space.grids.cost))


@every_space
@pytest.mark.parametrize("name", METHODS)
def test_an_estimate_is_a_density_that_can_be_used_and_saved(case, name, tmp_path):
    density, events = fitted(case, name), case.events()
    grid = fine_grid(case, density)
    values = density.field(grid.points)
    assert values.min() >= 0
    assert grid.integral(values) == pytest.approx(1, abs=1e-3)
    assert density.intensity(events) == pytest.approx(150 * density.pdf(events))
    if name not in ("heat", "phi", "series"):
        assert values.min() > 0
    # It is higher than its own mean where fresh events fall.
    assert density.pdf(case.events(seed=1)).mean() > 1.1 * grid.integral(values) / grid.weights.sum()

    cells, frame = density.partition(), density.to_frame()
    assert cells.integrate(density.field).sum() == pytest.approx(1, abs=0.01)  # before the table evens it out
    assert frame["density"] @ frame["size"] == pytest.approx(1)
    assert frame["observed"].sum() == pytest.approx(150)
    assert frame["intensity"] @ frame["size"] == pytest.approx(150)
    assert type(density.method).__name__ in repr(density)

    density.save(tmp_path / "model")
    loaded = ow.load(tmp_path / "model")
    assert loaded.pdf(events) == pytest.approx(density.pdf(events), rel=1e-10, abs=1e-12 * values.max())
    assert repr(loaded) == repr(density) and loaded.method == density.method


@every_space
@pytest.mark.parametrize("name", ["heat", "phi"])
def test_samples_cells_and_highest_regions_agree_with_the_pdf(case, name):
    density = fitted(case, name)
    grid = fine_grid(case, density)
    square = grid.integral(density.field(grid.points) ** 2)
    heights = density.pdf(density.sample(4000, seed=3))
    assert heights.mean() == pytest.approx(square, rel=0.06)
    assert (heights > density.hdr(0.7)).mean() == pytest.approx(0.7, abs=0.04)
    frame = density.to_frame()
    assert frame["density"] ** 2 @ frame["size"] == pytest.approx(square, rel=0.06)
    # The events lie in the cells that count them.
    assert frame["observed"] @ frame["density"] / 150 == pytest.approx(density.pdf(case.events()).mean(), rel=0.06)


@every_space
def test_cells_keep_the_mass_of_a_narrow_peak(case):
    events = case.events()[:3]
    density = ow.estimate(case.space, events, ow.Heat(case.bandwidth / (5 if case.name in ("mesh", "region") else 500)))
    cells = density.domain.cells(density.field, None if case.space.coordinates is None else 2 * case.bandwidth)
    assert cells.mass(density.field).sum() == pytest.approx(1, abs=0.02)


@every_space
def test_heat_is_a_symmetric_semigroup(case):
    space, sigma = fitted(case, "heat").domain, case.bandwidth
    points = space.check(case.events()[:6])
    kernel = lambda s: space.smooth(Summary(points, np.eye(6)), heat(s))
    matrix, grid = kernel(sigma).at(points), fine_grid(case, fitted(case, "heat"))
    assert matrix == pytest.approx(matrix.T, abs=1e-4 * matrix.max())
    columns = kernel(sigma).at(grid.points)
    twice = kernel(2**0.5 * sigma).at(points)
    assert columns.T @ (columns * grid.weights[:, None]) == pytest.approx(twice, abs=0.03 * twice.max())


@every_space
def test_needlets_without_a_threshold_are_the_linear_estimate(case):
    events, places = case.events(), case.events(seed=1)
    needlet = ow.estimate(case.space, events, ow.Needlet(nonnegative=False, threshold=0, finest=case.bandwidth))
    linear = ow.estimate(case.space, events, ow.LittlewoodPaley(needlet.bandwidth, nonnegative=False)).pdf(places)
    assert needlet.pdf(places) == pytest.approx(linear, abs=0.02 * linear.max())


@every_space
def test_distance_is_a_metric(case):
    a = case.events()[:12]
    distance = case.space.distance(a, a)
    assert distance.shape == (12, 12) and case.space.distance(a, a[:5]).shape == (12, 5)
    slack = distance.max() * (0.03 if case.name in ("mesh", "region") else 1e-7)
    assert np.abs(distance.diagonal()).max() <= 1e-7 and np.abs(distance - distance.T).max() <= slack
    assert (distance[:, None] <= distance[:, :, None] + distance[None] + slack).all()


@finite_spaces
def test_uniform_points_and_a_very_wide_kernel_are_uniform(case):
    points = case.space.uniform(3000, seed=1)
    wide = ow.estimate(case.space, case.events(), ow.Heat(1000 * case.space.diameter))
    assert wide.pdf(points) * case.space.volume == pytest.approx(1, abs=1e-4)
    assert fitted(case, "heat").pdf(points).mean() * case.space.volume == pytest.approx(1, abs=0.15)


@every_space
def test_row_order_and_counts_change_nothing(case):
    rng, events, method = np.random.default_rng(0), case.events(), ow.Heat()
    counts = rng.integers(0, 3, 150)
    repeated = events[rng.permutation(np.repeat(np.arange(150), counts))]
    counted = ow.estimate(case.space, events, method, counts=counts).pdf(events)
    assert ow.estimate(case.space, repeated, method).pdf(events) == pytest.approx(counted, abs=1e-4 * counted.max())


@every_space
def test_intervals_have_the_width_of_the_sampling_error(case):
    density, places = fitted(case, "heat"), case.events(seed=1)[:10]
    low, high = density.interval(places)
    others = [ow.estimate(case.space, case.events(seed=s), density.method).pdf(places) for s in range(2, 18)]
    assert (low <= density.pdf(places)).all() and (density.pdf(places) <= high).all()
    assert (high - low).mean() == pytest.approx(2 * 1.96 * np.std(others, axis=0, ddof=1).mean(), rel=0.35)


@every_space
def test_plot_and_pickle(case):
    density = fitted(case, "heat")
    other = ow.estimate(case.space, case.events()[:2], ow.Heat(case.bandwidth / 3))
    pictures = []
    for each in (density, other):
        figure = each.plot(plt.subplots()[1], colorbar=False).figure
        figure.canvas.draw()
        pictures.append(np.asarray(figure.canvas.buffer_rgba())[..., :3].astype(int))
    plt.close("all")
    coloured = [np.ptp(picture, axis=2) > 40 for picture in pictures]  # axes, text and empty streets are grey
    assert coloured[0].mean() > 0.005
    assert (np.abs(pictures[0] - pictures[1]).max(axis=2) > 40)[coloured[0]].mean() > 0.1
    assert np.array_equal(pickle.loads(pickle.dumps(density)).pdf(case.events()), density.pdf(case.events()))
    with pytest.raises(AttributeError, match="immutable"):
        case.space.volume = 1


@every_space
def test_few_events_and_bad_amounts(case):
    space, events = case.space, case.events()
    for count in (1, 2):
        if np.isfinite(space.volume) or count == 2:
            assert np.isfinite(ow.estimate(space, events[:count], ow.Heat()).logpdf(events)).all()
    assert fitted(case, "heat").pdf(events[:0]).shape == (0,) and not len(space.check(fitted(case, "heat").sample(0)))
    for options, message in [
        (dict(weights=np.zeros(150)), "zero"),
        (dict(weights=np.append(np.ones(149), -1)), "negative: row 149"),
        (dict(weights=np.append(np.nan, np.ones(149))), "NaN.*row 0"),
        (dict(counts=np.full(150, 0.5)), "whole"),
        (dict(groups=[1, 2]), "2 values for 150"),
        (dict(groups=np.ones(150)), "one group"),
    ]:
        with pytest.raises(ValueError, match=message):
            ow.estimate(space, events, **options)
    with pytest.raises(ValueError, match="no events"):
        ow.estimate(space, events[:0])
