"""Compare estimators and parameter values by content."""

from numbers import Number
from typing import Any

from sklearn.frozen import FrozenEstimator


def compute_parameter_key(value: Any) -> Any:
    """Return a hashable key that is equal for equal parameter values.

    An estimator is compared by its type and parameters. Any object that is not a container, a
    number or a string is compared by identity, so it must outlive its key.
    """
    if isinstance(value, dict):
        return tuple((name, compute_parameter_key(entry)) for name, entry in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(compute_parameter_key, value))
    if hasattr(value, "get_params") and not isinstance(value, type | FrozenEstimator):
        return type(value), compute_parameter_key(value.get_params(deep=False))
    if isinstance(value, Number | str | None):
        return type(value), value
    return id(value)
