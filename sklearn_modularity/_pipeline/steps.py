"""List the steps of an estimator through pipelines and wrappers, and apply fitted steps."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing  # public and documented, despite its name
from sklearn.utils.validation import check_is_fitted

from .._data.tables import read_numeric_matrix
from .._utils.persistence import register_record
from .._utils.typing import Matrix
from . import adapters
from .adapters import Estimator

_MAX_SPARSE_DENSITY = 0.3  # the default `sparse_threshold` of ColumnTransformer


@register_record
class Branch(NamedTuple):
    """Fitted `steps` that transform `columns` of X (None for all), and a factor for the output."""

    steps: list[Any]
    columns: Any
    weight: float


def resolve_estimator(estimator: Any, expected_call: str) -> Estimator:
    """Return `estimator`, or its best estimator if it is a fitted search that was not edited.

    `expected_call` is the signature that the error message shows.
    """
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        received = "a class" if isinstance(estimator, type) else type(estimator).__name__
        raise TypeError(
            f"The call is {expected_call}, with an estimator instance first, but got {received}. "
            "To score labels, call scorer.score_labels(X, labels)."
        )
    if isinstance(estimator, FrozenEstimator):
        return FrozenEstimator(resolve_estimator(estimator.estimator, expected_call))
    if not adapters.is_search(estimator) or adapters.has_relabeled_clusters(estimator):
        return estimator
    best_estimator = adapters.get_wrapped_estimator(estimator)
    if best_estimator is None:
        raise ValueError("This search has no best_estimator_. Fit it with refit enabled first.")
    return resolve_estimator(best_estimator, expected_call)


def unwrap_frozen_estimator(estimator: Estimator) -> Estimator:
    while isinstance(estimator, FrozenEstimator):
        estimator = estimator.estimator
    return estimator


def is_passthrough(step: Any) -> bool:
    return step is None or isinstance(step, str)


def is_transformer(value: Any) -> bool:
    has_fit_and_transform = hasattr(value, "fit") and hasattr(value, "transform")
    return not isinstance(value, type) and (
        has_fit_and_transform or hasattr(value, "fit_transform")
    )


def list_steps(*estimators: Estimator, recursive: bool = True) -> list[Estimator]:
    """Return the steps of `estimators` in order, without wrappers and passthrough steps.

    The steps of a frozen pipeline stay frozen. With `recursive=False`, the entries of the outermost
    pipeline are returned as they are, so that their indices are those of `pipeline[i]`.
    """
    steps = []
    for estimator in estimators:
        if is_passthrough(estimator):
            continue
        if isinstance(estimator, FrozenEstimator):
            inner_steps = list_steps(estimator.estimator, recursive=recursive)
            steps += [
                step if is_passthrough(step) else FrozenEstimator(step) for step in inner_steps
            ]
        elif isinstance(estimator, Pipeline):
            entries = [step for _, step in estimator.steps]
            steps += list_steps(*entries) if recursive else entries
        elif (wrapped := adapters.get_wrapped_estimator(estimator)) is not None:
            steps += list_steps(wrapped, recursive=recursive)
        else:
            steps.append(estimator)
    return steps


def expand_final_step(steps: list[Estimator]) -> list[Estimator]:
    """Return `steps` with the preprocessing inside the final clusterer as separate steps."""
    if not steps:
        return steps
    parts = adapters.split_preprocessing(unwrap_frozen_estimator(steps[-1]))
    return steps if parts is None else [*steps[:-1], *list_steps(*parts)]


def iter_leaf_estimators(*estimators: Estimator) -> Iterator[Estimator]:
    """Yield every step, and for a column transformer or a union the steps of its branches."""
    for step in map(unwrap_frozen_estimator, list_steps(*estimators)):
        if branches := adapters.get_declared_branches(step):
            yield from iter_leaf_estimators(*branches)
        else:
            yield step


def has_reduction(step: Estimator) -> bool:
    return any(map(adapters.is_reduction, iter_leaf_estimators(step)))


def is_frozen(estimator: Estimator) -> bool:
    return isinstance(list_steps(estimator)[-1], FrozenEstimator)


def is_fitted(estimator: Estimator) -> bool:
    final_step = unwrap_frozen_estimator(list_steps(estimator)[-1])
    if not hasattr(final_step, "__sklearn_tags__"):  # does not inherit from BaseEstimator
        return any(name.endswith("_") for name in vars(final_step))
    try:
        check_is_fitted(final_step)
    except NotFittedError:
        return False
    return True


def fit_transformer(transformer: Estimator, X: Any) -> tuple[Estimator, Any]:
    """Fit a clone of `transformer` on a copy of X. Return the clone and its output."""
    transformer = clone(transformer)
    X = deepcopy(X)
    if hasattr(transformer, "fit_transform"):
        return transformer, transformer.fit_transform(X, None)
    return transformer, transformer.fit(X, None).transform(X)


def fit_clusterer(clusterer: Estimator, X: Any, **fit_params: Any) -> tuple[Estimator, Any]:
    """Fit a clone of `clusterer` on a copy of X. Return the clone and its labels."""
    clusterer = clone(clusterer)
    return clusterer, adapters.fit_predict(clusterer, deepcopy(X), **fit_params)


def predict_labels(estimator: Estimator, X: Any) -> Any:
    """Return `estimator.predict(X)`, with the final step called through its adapter."""
    while isinstance(estimator, Pipeline):
        X = apply_steps(list_steps(*(step for _, step in estimator.steps[:-1])), X)
        estimator = estimator[-1]
    return adapters.predict_labels(estimator, X)


def apply_steps(steps: Sequence[Estimator | list[Branch]], X: Any) -> Any:
    """Transform X with fitted steps. A list of branches concatenates their outputs.

    The steps receive a copy, because a step with `copy=False` would overwrite X.
    """
    if steps:
        X = deepcopy(X)
    for step in steps:
        X = _apply_branches(step, X) if isinstance(step, list) else step.transform(X)
    return X


def select_columns(X: Any, columns: Any) -> Any:
    """Return `columns` of X, as a ColumnTransformer selects them. None selects all."""
    if columns is None:
        return X
    if isinstance(X, list):
        X = np.array(X, dtype=object)
    return _safe_indexing(X, columns, axis=1)


def _apply_branches(branches: list[Branch], X: Any) -> Matrix:
    blocks = []
    for steps, columns, weight in branches:
        output = apply_steps(steps, select_columns(X, columns))
        blocks.append(read_numeric_matrix(output) * weight)
    if not any(map(sparse.issparse, blocks)):
        return np.hstack(blocks)
    stacked = sparse.hstack(blocks, format="csr")
    is_dense = stacked.nnz > _MAX_SPARSE_DENSITY * stacked.shape[0] * stacked.shape[1]
    return stacked.toarray() if is_dense else stacked


class StepInputs:
    """The input of each fitted step for one X, computed on demand and at most once.

    Parameters
    ----------
    steps : list of estimators
        Fitted steps, as `list_steps` returns them.
    known_inputs : dict
        The inputs that are already computed, by step index. Index 0 is X, and is required.
    """

    def __init__(self, steps: list[Estimator], known_inputs: dict[int, Any]) -> None:
        self.steps = steps
        self._inputs = known_inputs

    def __getitem__(self, index: int) -> Any:
        """Return the input of `steps[index]`. Index `len(steps)` is the output of the last step."""
        if index < 0:
            index += len(self.steps)
        start = max(known for known in self._inputs if known <= index)
        self._inputs[index] = apply_steps(self.steps[start:index], self._inputs[start])
        return self._inputs[index]

    def expand_final_step(self) -> StepInputs:
        """Return the inputs for `expand_final_step(self.steps)`."""
        shared = {index: X for index, X in self._inputs.items() if index < max(len(self.steps), 1)}
        steps = expand_final_step(self.steps)
        return self if steps is self.steps else StepInputs(steps, shared)
