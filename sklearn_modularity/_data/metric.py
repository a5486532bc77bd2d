"""The validation of metrics, and the canonical name of each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.neighbors import VALID_METRICS
from sklearn.utils import check_scalar

from .._utils.persistence import register_record

type MetricLike = str | Callable[..., float]

METRIC_NAMES = frozenset([*VALID_METRICS["brute"], "gower", "hellinger", "matching"]) - {"pyfunc"}

# An alias gives the same neighbors as its canonical metric, though not always the same distances.
_METRIC_ALIASES = {
    "l2": "euclidean",
    "sqeuclidean": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "taxicab": "manhattan",
    "infinity": "chebyshev",
    "linf": "chebyshev",
    "linfinity": "chebyshev",
    "linfty": "chebyshev",
    "arccos": "cosine",
    "cosinesimil": "cosine",
    "standardised_euclidean": "seuclidean",
    "p": "minkowski",
    "wminkowski": "minkowski",
    "weighted_minkowski": "minkowski",
}
_PARAMETER_ALIASES = {"vinv": "VI", "sigma": "V"}  # the names that UMAP uses
_VALID_PARAMETERS = {
    "gower": {"weights"},
    "mahalanobis": {"V", "VI"},
    "minkowski": {"p", "w"},
    "nan_euclidean": {"missing_values", "squared"},
    "seuclidean": {"V"},
}
_METRIC_BY_MINKOWSKI_POWER = {1: "manhattan", 2: "euclidean", float("inf"): "chebyshev"}


@register_record
@dataclass(frozen=True)
class Metric:
    """A distance function with its parameters.

    Attributes
    ----------
    name : str or callable
        A canonical name, or a function of two rows.
    params : dict
        The keyword arguments of the metric.
    takes_matrix : bool
        Whether the function takes a matrix of all rows and returns their pairwise distances.
    skips_incomplete : bool
        Whether a row with NaN or infinity has no neighbors, rather than being an error.
    """

    name: MetricLike
    params: dict[str, Any] = field(default_factory=dict)
    takes_matrix: bool = False
    skips_incomplete: bool = False

    def __str__(self) -> str:
        name = getattr(self.name, "__name__", self.name)
        scalars = [f"{key}={value!s}" for key, value in self.params.items() if np.isscalar(value)]
        return f"{name}({', '.join(scalars)})" if scalars else str(name)


def check_metric(metric: MetricLike, params: dict[str, Any] | None = None) -> Metric:
    """Validate `metric` and its parameters, and return it under its canonical name."""
    params = dict(check_scalar(params or {}, "metric_params", Mapping))
    if callable(metric):
        return Metric(metric, params)
    name = _METRIC_ALIASES.get(metric, metric) if isinstance(metric, str) else None
    if name is None or name not in METRIC_NAMES:
        raise ValueError(
            f"metric={metric!r} is not supported. Pass the scorer or function a callable "
            f"or one of: {', '.join(sorted(METRIC_NAMES))}."
        )
    if name == "minkowski" and params.get("w") is None:
        power = params.get("p", 2)
        if power in _METRIC_BY_MINKOWSKI_POWER:
            return Metric(_METRIC_BY_MINKOWSKI_POWER[power])
    params = {_PARAMETER_ALIASES.get(key, key): value for key, value in params.items()}
    invalid_keys = sorted(set(params) - _VALID_PARAMETERS.get(name, set()))
    if invalid_keys:
        raise ValueError(f"metric={metric!r} does not accept the metric_params {invalid_keys}.")
    return Metric(name, params)


def check_metric_or_auto(metric: MetricLike, params: dict[str, Any] | None) -> Metric | None:
    """Validate a metric as `check_metric` does, but return None for "auto"."""
    if metric != "auto":
        return check_metric(metric, params)
    if params:
        raise ValueError(
            f"metric_params={params!r} requires an explicit metric, got metric='auto'."
        )
    return None
