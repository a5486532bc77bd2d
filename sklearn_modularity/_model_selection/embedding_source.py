"""Compute the embedding that `EmbeddingModularityScorer` scores, without leaking y into it."""

from copy import deepcopy
from typing import Any

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import TargetEncoder

from .._data.containers import check_container
from .._pipeline import adapters
from .._pipeline.adapters import Estimator
from .._pipeline.steps import (
    apply_steps,
    is_fitted,
    is_frozen,
    iter_leaf_estimators,
    list_steps,
    unwrap_frozen_estimator,
)

EMBEDDING_SOURCES = ("auto", "refit", "transform")


def compute_embedding(transformer: Estimator, X: Any, y: Any, source: str) -> tuple[Any, str]:
    """Return the embedding of X, and the one of `EMBEDDING_SOURCES` that was used.

    A search passes y to `fit`, and UMAP then learns from it. So the steps after the last one that
    requires y are refitted without y.
    """
    check_container(X)
    steps = list_steps(transformer)
    n_supervised = max((i + 1 for i, step in enumerate(steps) if _requires_y(step)), default=0)
    can_refit = n_supervised == 0 and not is_frozen(transformer)
    should_refit = source == "refit" or (source == "auto" and can_refit)
    if should_refit and can_refit and hasattr(transformer, "fit_transform"):
        return clone(transformer).fit_transform(deepcopy(X)), "refit"
    if should_refit or not hasattr(transformer, "transform"):
        name = type(unwrap_frozen_estimator(transformer)).__name__
        raise ValueError(
            f"embedding={source!r} cannot be used with {name}. Choose 'refit' for a transformer "
            "that is not frozen and has a fit_transform without y, or 'transform' for one that "
            "has a transform."
        )
    if source == "transform" or is_frozen(transformer):
        return apply_steps(steps, X), "transform"
    X = _apply_supervised_steps(steps[:n_supervised], deepcopy(X), y)
    for step in steps[n_supervised:]:
        X = clone(step).fit_transform(X)
    return X, "transform"


def _requires_y(step: Estimator) -> bool:
    if isinstance(step, FrozenEstimator):
        return False
    return any(map(adapters.requires_y, iter_leaf_estimators(step)))


def _apply_supervised_steps(steps: list[Estimator], X: Any, y: Any) -> Any:
    """Transform X with `steps` as they were fitted. Unfitted steps are cloned and fitted on y."""
    are_fitted = is_fitted(steps[-1])
    for step in steps:
        # A TargetEncoder excludes a row's own y from its encoding only in `fit_transform`.
        is_cross_fitted = any(
            isinstance(leaf, TargetEncoder) for leaf in iter_leaf_estimators(step)
        )
        if are_fitted and not is_cross_fitted:
            X = step.transform(X)
        else:
            X = clone(step).fit_transform(X, y)
    return X
