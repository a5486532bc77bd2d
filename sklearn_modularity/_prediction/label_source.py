"""Get the labels that a fitted estimator gives to X, whether or not it has `predict`."""

from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone

from .._data.features import build_features
from .._data.metric import Metric
from .._data.tables import count_rows, is_numeric, read_numeric_matrix, read_table
from .._graph.cache import get_auxiliary_cache, hash_matrix
from .._neighbors import NeighborIndex
from .._pipeline import adapters
from .._pipeline.adapters import Estimator
from .._pipeline.steps import (
    StepInputs,
    fit_clusterer,
    is_frozen,
    list_steps,
    unwrap_frozen_estimator,
)
from .._pipeline.tree_cache import TreeCache, fit_predict_with_cache
from .._utils.typing import Matrix
from .voting import DEFAULT_VOTE_COUNT, NOISE_LABEL, NeighborClassifier

LABEL_SOURCES = ("auto", "predict", "refit", "fitted")


class SourcedLabels(NamedTuple):
    """Labels, and the `source` that a report names for them."""

    labels: Any
    source: str


def check_label_source(estimator: Estimator, source: str) -> None:
    """Raise unless `estimator` supports `source`, which is one of `LABEL_SOURCES`."""
    final_step = list_steps(estimator)[-1]
    is_supported = {
        "predict": hasattr(estimator, "predict"),
        "refit": not is_frozen(estimator) and hasattr(estimator, "fit_predict"),
        "fitted": hasattr(final_step, "labels_"),
    }
    has_stored_samples = adapters.get_stored_samples(final_step) is not None
    supports_auto = is_supported["predict"] or is_supported["refit"] or has_stored_samples
    if supports_auto if source == "auto" else is_supported[source]:
        return

    if source == "predict":
        reason = "has no predict"
    elif source == "fitted":
        reason = "has no labels_"
    else:
        reason = "is frozen" if is_frozen(estimator) else "has no fit_predict"
    alternatives = " or ".join(f"labels={name!r}" for name in is_supported if is_supported[name])
    if alternatives:
        hint = f"Choose {alternatives}. 'fitted' is correct only if X is the training data."
    else:
        hint = "Pass a clusterer, or score a transformer with EmbeddingModularityScorer."
    step_name = type(unwrap_frozen_estimator(final_step)).__name__
    raise ValueError(f"labels={source!r} cannot be used: {step_name} {reason}. {hint}")


def get_labels(estimator: Estimator, inputs: StepInputs, source: str) -> SourcedLabels:
    """Return the labels of X from `source`. docs/rules.md lists the order that "auto" tries."""
    X = inputs[0]
    final_step = inputs.steps[-1]
    if source == "refit":
        _, labels = fit_clusterer(estimator, X)
        return SourcedLabels(labels, "refit")
    if source == "predict" or (source == "auto" and _has_wrapper_predict(estimator, final_step)):
        return SourcedLabels(estimator.predict(deepcopy(X)), "predict")

    stored = _label_by_stored_samples(inputs)
    if source == "fitted":
        has_other_rows = stored is not None and stored.source != "fitted"
        if has_other_rows or len(final_step.labels_) != count_rows(X):
            raise ValueError(
                f"labels='fitted' found {len(final_step.labels_)} labels_ for {count_rows(X)} rows "
                "that are not the training data. Use cv=SameRowsSplit(), or labels='auto'."
            )
        # The `labels_` of a wrapper, such as an edited search, take precedence.
        return SourcedLabels(getattr(estimator, "labels_", final_step.labels_), "fitted")

    has_predict = hasattr(final_step, "predict")
    if stored is not None and (stored.source == "fitted" or not has_predict):
        return stored
    if has_predict:
        return SourcedLabels(adapters.predict_labels(final_step, inputs[-1]), "predict")
    return _refit_final_step(final_step, inputs[-1])


def _has_wrapper_predict(estimator: Estimator, final_step: Estimator) -> bool:
    """Return whether `estimator.predict` comes from a wrapper such as InductiveClusterer."""
    is_wrapper = adapters.get_wrapped_estimator(unwrap_frozen_estimator(estimator)) is not None
    return hasattr(estimator, "predict") and (is_wrapper or not hasattr(final_step, "predict"))


def _label_by_stored_samples(inputs: StepInputs) -> SourcedLabels | None:
    """Label X by the training samples of the first step that stores any, or return None.

    X is the training data if it equals the stored samples, or if each row's nearest stored sample
    has that row's entry in `labels_`. The second test is for a reduction whose `transform` differs
    slightly from its `fit_transform`.
    """
    fitted_labels = getattr(inputs.steps[-1], "labels_", None)
    stored_by_step = map(adapters.get_stored_samples, inputs.steps)
    step_index, stored = next((pair for pair in enumerate(stored_by_step) if pair[1]), (0, None))
    if stored is None or fitted_labels is None:
        return None

    X = read_numeric_matrix(inputs[step_index])
    has_training_length = X.shape[0] == len(fitted_labels)
    if has_training_length and _are_equal_matrices(X[stored.indices], stored.X):
        return SourcedLabels(fitted_labels, "fitted")
    if stored.X.shape[0] == 0:
        return SourcedLabels(np.full(X.shape[0], NOISE_LABEL), "nearest training rows")

    step = unwrap_frozen_estimator(inputs.steps[step_index])
    metric = adapters.get_step_metric(step) or Metric("euclidean")
    metric = replace(metric, skips_incomplete=adapters.supports_incomplete_rows(step))
    index = NeighborIndex(build_features(read_table(stored.X), metric))
    stored_labels = fitted_labels[stored.indices].clip(NOISE_LABEL)
    classifier = NeighborClassifier(index, stored_labels)
    neighbors = index.query(X, DEFAULT_VOTE_COUNT)
    distances, _ = neighbors
    is_in_radius = distances[:, 0] <= stored.radius
    labels = np.where(is_in_radius, classifier.predict(neighbors, k=1), NOISE_LABEL)
    if has_training_length and np.array_equal(labels[stored.indices], stored_labels):
        return SourcedLabels(fitted_labels, "fitted")
    if stored.radius == np.inf:
        labels = classifier.predict(neighbors, DEFAULT_VOTE_COUNT)
    return SourcedLabels(labels, "nearest training rows")


def _are_equal_matrices(X: Matrix, stored_X: Matrix) -> bool:
    """Compare two dense or sparse matrices, dense ones in the precision of `stored_X`."""
    if not (sparse.issparse(X) or sparse.issparse(stored_X)):
        return np.array_equal(X.astype(stored_X.dtype, copy=False), stored_X, equal_nan=True)
    if X.shape != stored_X.shape:
        return False
    return (sparse.csr_array(X) != sparse.csr_array(stored_X)).nnz == 0


def _refit_final_step(final_step: Estimator, X: Any) -> SourcedLabels:
    """Fit a clone of `final_step` on its input X."""
    parameter = adapters.get_density_parameter(final_step)
    if parameter is not None and len(final_step.labels_) != count_rows(X):
        raise ValueError(
            f"{type(final_step).__name__} cannot label new rows, and its {parameter} has another "
            f"effect in a refit on {count_rows(X)} rows instead of {len(final_step.labels_)}. Use "
            "cv=SameRowsSplit() or ModularitySearch, or wrap it in InductiveClusterer."
        )
    tree_cache = None
    tree_key = adapters.get_tree_key(final_step)
    if tree_key is not None and is_numeric(X):
        # The candidates of a search then share one tree, instead of building a second one each.
        cache = get_auxiliary_cache((hash_matrix(read_numeric_matrix(X)), tree_key))
        tree_cache = cache.setdefault("tree_cache", TreeCache())
    refitted_step = clone(final_step)
    labels = fit_predict_with_cache(refitted_step, deepcopy(X), tree_cache)
    if adapters.has_same_affinity_matrix(final_step, refitted_step):
        return SourcedLabels(final_step.labels_, "fitted")  # an unseeded refit has other labels
    return SourcedLabels(labels, "refit")
