"""The scikit-learn adapter."""

from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from orbweb.arrays import Array
from orbweb.core.space import Space
from orbweb.errors import optional
from orbweb.estimation import estimate
from orbweb.methods.auto import Auto
from orbweb.methods.base import FLOOR, Method
from orbweb.spaces.flat.spaces import Euclidean

if not TYPE_CHECKING:
    optional("sklearn", "sklearn")
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data


class DensityEstimator(DensityMixin, BaseEstimator):
    """`orbweb.estimate` as a scikit-learn estimator.

    A method's settings are nested parameters, so `GridSearchCV` can search `method__bandwidth`.

    Args:
        space: Any space. None is Euclidean space with as many dimensions as X has columns.
        method: Any method. None is `Auto()`.
        seed: As for `estimate`.
        exposure: As for `estimate`. It describes the space and not the rows of X, so it is the same in every fold.
        exposure_is: Likewise.
        drop_unexposed: Likewise.
        covariates: Likewise.

    Attributes:
        density_: The fitted `Density`.
        bandwidth_: Its bandwidth.

    Examples:
        >>> import orbweb as ow
        >>> model = DensityEstimator(ow.Circle(24), ow.Heat(100), exposure=lambda hour: 1.0 * (hour < 12))
        >>> model.fit([[3], [9]]).density_.pdf([6, 18]).round(3)
        array([0.083, 0.   ])
    """

    def __init__(
        self,
        space: Space | None = None,
        method: Method | None = None,
        seed: int = 0,
        *,
        exposure: Any = None,
        exposure_is: Literal["total", "level"] | None = None,
        drop_unexposed: bool = False,
        covariates: Any = None,
    ) -> None:
        self.space = space
        self.method = method
        self.seed = seed
        self.exposure = exposure
        self.exposure_is = exposure_is
        self.drop_unexposed = drop_unexposed
        self.covariates = covariates

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        settings = vars(self.method) if deep and isinstance(self.method, Method) else {}
        return super().get_params(deep) | {f"method__{name}": value for name, value in settings.items()}

    def set_params(self, **params: Any) -> Self:
        settings = {name[8:]: params.pop(name) for name in list(params) if name.startswith("method__")}
        super().set_params(**params)
        if settings:
            method = self.method or Auto()
            if unknown := settings.keys() - vars(method).keys():
                raise ValueError(f"{method!r} has no setting {unknown.pop()!r}")
            self.method = type(method)(**vars(method) | settings)
        return self

    def _points(self, X: Any, reset: bool) -> Any:
        if self.space is None:
            return validate_data(self, X, reset=reset, dtype=float)
        if getattr(X, "ndim", 1) == 2 and not hasattr(X, "geometry"):
            validate_data(self, X, reset=reset, skip_check_array=True)
        return X

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, order: Any = None) -> Self:
        """On a product, the last column of X lies on the second factor. `groups` and `order` are as for `estimate`."""
        points = self._points(X, reset=True)
        space = Euclidean(points.shape[1]) if self.space is None else self.space
        method = Auto() if self.method is None else self.method
        self.density_ = estimate(
            space,
            points,
            method,
            weights=sample_weight,
            groups=groups,
            order=order,
            exposure=self.exposure,
            exposure_is=self.exposure_is,
            drop_unexposed=self.drop_unexposed,
            covariates=self.covariates,
            seed=self.seed,
        )
        self.bandwidth_ = self.density_.bandwidth
        return self

    def score_samples(self, X: Any) -> Array:
        """The log density. Where that is −∞, a billionth of the reference density keeps it finite."""
        check_is_fitted(self)
        density = self.density_
        points = density.checked(self._points(X, reset=False))
        return np.log(np.maximum(density.field(points), FLOOR * density.domain.reference(points)))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The total log density."""
        return float((self.score_samples(X) * (1 if sample_weight is None else np.asarray(sample_weight))).sum())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Any:
        check_is_fitted(self)
        points = self.density_.sample(n_samples, int(check_random_state(random_state).randint(2**31 - 1)))
        if not hasattr(self, "n_features_in_"):
            return points
        if isinstance(points, tuple):  # a product's pair, which X gave side by side
            import pandas as pd

            return pd.concat([pd.DataFrame(np.asarray(side)) for side in points], axis=1).to_numpy()
        return np.asarray(points).reshape(n_samples, -1) if self.n_features_in_ == 1 else points
