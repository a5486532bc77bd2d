"""Sparse output under `set_output`, which scikit-learn refuses."""

from collections.abc import Callable
from functools import wraps
from inspect import unwrap
from typing import Any

from scipy import sparse


def bypass_set_output_for_sparse[T: type](transformer_class: T) -> T:
    """Make a transformer return its plain output for sparse input, instead of a frame."""
    for method_name in ("transform", "fit_transform"):
        setattr(
            transformer_class, method_name, _add_bypass(getattr(transformer_class, method_name))
        )
    return transformer_class


def _add_bypass(method: Callable[..., Any]) -> Callable[..., Any]:
    plain_method = unwrap(method)  # without the wrapper that TransformerMixin adds

    @wraps(method)
    def call_method(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        return (plain_method if sparse.issparse(X) else method)(self, X, *args, **kwargs)

    return call_method
