import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from zoo import CASES

import orbweb as ow
from orbweb.examples import town
from orbweb.sklearn import DensityEstimator

X = np.random.default_rng(0).normal(size=(200, 2))


def test_it_agrees_with_kernel_density_in_a_pipeline():
    ours, theirs = (
        make_pipeline(StandardScaler(), step).fit(X)
        for step in (DensityEstimator(method=ow.Heat(0.4)), KernelDensity(bandwidth=0.4))
    )
    assert ours.score_samples(X) == pytest.approx(theirs.score_samples(X), abs=1e-3)
    assert pickle.loads(pickle.dumps(ours)).score(X) == ours.score(X)


def test_grid_search_over_methods_and_their_settings():
    estimator = DensityEstimator(ow.Euclidean(2), ow.Heat(1.0))
    assert GridSearchCV(estimator, {"method__bandwidth": [0.01, 0.4, 5]}).fit(X).best_estimator_.bandwidth_ == 0.4
    assert GridSearchCV(estimator, {"method": [ow.Heat(5), ow.Heat(0.4)]}).fit(X).best_params_ == {
        "method": ow.Heat(0.4)
    }
    with pytest.raises(NotFittedError):
        clone(estimator.fit(X)).sample()


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_every_space_cross_validates_and_samples(case):
    estimator, events = DensityEstimator(case.space, ow.Heat(case.bandwidth)), case.events()
    events = events.as_matrix() if hasattr(events, "as_matrix") else events
    assert np.isfinite(cross_val_score(estimator, events, cv=2, error_score="raise")).all()
    estimator.fit(events)
    assert estimator.score_samples(estimator.sample(7, random_state=0)).shape == (7,)


def test_exposure_covariates_and_order_reach_the_fit():
    streets = ow.Network(town(4).assign(traffic=lambda table: 1.0 + table.index % 3))
    places = streets.uniform(200).xy
    settings = {"exposure": "traffic", "covariates": ["junction"]}
    model = clone(DensityEstimator(streets, ow.Heat(200), **settings)).fit(places)
    assert model.score_samples(places) == pytest.approx(
        ow.estimate(streets, places, ow.Heat(200), **settings).logpdf(places)
    )
    walk = lfilter([1], [1, -0.9], X[:, :1], axis=0)
    ordered = DensityEstimator(method=ow.Heat()).fit(walk, order=np.arange(200))
    assert ordered.bandwidth_ == ow.estimate(ow.Euclidean(), walk, ow.Heat(), order=np.arange(200)).bandwidth
    assert "depend on those before" in repr(ordered.density_)


@pytest.mark.parametrize("second", [ow.Circle(24), ow.Timeline("2020-01-01", "2022-01-01")], ids=repr)
def test_a_product_takes_its_factors_side_by_side(second):
    table = pd.DataFrame(X, columns=["x", "y"]).assign(t=second.uniform(200))
    estimator = DensityEstimator(ow.Euclidean(2) * second, ow.Heat((0.5, 5)))
    assert np.isfinite(cross_val_score(estimator, table, cv=2, error_score="raise")).all()
    drawn = estimator.fit(table).sample(7, random_state=0)
    assert np.isfinite(estimator.score_samples(pd.DataFrame(drawn, columns=table.columns))).all()
