"""Infer the feature space of an estimator: after its preprocessing, before any reduction.

A dimensionality reduction can create separation that the data does not have, so the graph is built
on its input. docs/rules.md states the rules for users.
"""

from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

from scipy.sparse import issparse
from sklearn.preprocessing import Normalizer, StandardScaler

from .._data.features import Features, build_features
from .._data.metric import Metric
from .._data.tables import Table, is_numeric, read_table
from .._preprocessing.scaling import RobustColumnScaler
from . import adapters
from .adapters import Estimator
from .feature_space import FeatureSpace
from .steps import (
    Branch,
    StepInputs,
    apply_steps,
    expand_final_step,
    fit_transformer,
    has_reduction,
    is_transformer,
    list_steps,
    select_columns,
    unwrap_frozen_estimator,
)

type SpaceOption = str | int | Estimator  # the `space` parameter of GraphModularityScorer

_METRICS_WITH_MISSING_VALUES = ("precomputed", "gower", "nan_euclidean")


class InferredSpace(NamedTuple):
    """A feature space, the `features` of X in it, and the rest of the estimator.

    `remaining_input` is the input of `remaining_steps`. It differs from `features` if the space
    follows the branches of the first remaining step, or standardizes its input.
    """

    space: FeatureSpace
    features: Features
    remaining_steps: list[Estimator]
    remaining_input: Any


class _Preprocessing(NamedTuple):
    """Fitted `transformers`, their `output` for X, and the steps that the description names."""

    transformers: list[Estimator | list[Branch]]
    named_steps: list[Estimator]
    output: Any


def check_space(space: SpaceOption) -> None:
    is_integer = isinstance(space, Integral) and not isinstance(space, bool)
    if not (is_auto(space) or is_integer or is_transformer(space)):
        raise ValueError(
            "space must be 'auto', a number of pipeline steps or a transformer instance "
            f"such as StandardScaler(), got {space!r}."
        )


def is_auto(space: SpaceOption) -> bool:
    return isinstance(space, str) and space == "auto"


def check_step_metric(estimator: Estimator, space: SpaceOption, metric: Metric | None) -> None:
    """Raise before `estimator` is fitted if the graph would need a metric that is not supported."""
    steps = expand_final_step(list_steps(estimator))
    if steps and metric is None and not isinstance(space, Integral):
        consumer = next(filter(has_reduction, steps), steps[-1])
        adapters.get_step_metric(unwrap_frozen_estimator(consumer))


def infer_feature_space(
    estimator: Estimator,
    inputs: StepInputs,
    space: SpaceOption = "auto",
    metric: Metric | None = None,
    fitted_space: tuple[Estimator, Any] | None = None,
) -> InferredSpace:
    """Return the feature space that `space` and `metric` select for a fitted estimator.

    Parameters
    ----------
    estimator : estimator or None
        Needed only if `space` is an integer.
    inputs : StepInputs
        The steps of the estimator, and X.
    space : "auto", int or transformer
        As in `GraphModularityScorer`.
    metric : Metric or None
        None infers the metric.
    fitted_space : tuple or None
        The result of `fit_transformer(space, X)`, if the caller has it.
    """
    if is_auto(space):
        inputs = inputs.expand_final_step()
    if isinstance(space, Integral):
        boundary = _count_leading_steps(estimator, int(space))
    else:
        boundary = _find_first_reduction(inputs, stop=max(0, len(inputs.steps) - 1))
    leading_steps = inputs.steps[:boundary]
    remaining_steps = inputs.steps[boundary:]

    if is_transformer(space):
        transformer, remaining_input = fitted_space or fit_transformer(space, inputs[0])
        leading_steps = list_steps(transformer)
        preprocessing = _Preprocessing([transformer], leading_steps, remaining_input)
    else:
        remaining_input = inputs[boundary]
        preprocessing = _Preprocessing(leading_steps, leading_steps, remaining_input)

    prefers_cosine = any(map(_has_only_text_output, leading_steps))
    if is_auto(space) and len(remaining_steps) > 1:
        preprocessing = _append_branches(preprocessing, remaining_steps[0])
        linear_steps = _list_linear_steps(remaining_steps)
        if any(map(adapters.is_standardizer, linear_steps)):
            preprocessing = _append_standard_scaler(preprocessing)
        prefers_cosine |= _has_only_text_output(remaining_steps[0])
        prefers_cosine |= any(map(_uses_angles, linear_steps))

    table = read_table(preprocessing.output)
    consumer = unwrap_frozen_estimator(remaining_steps[0]) if remaining_steps else None
    features = build_features(table, _infer_metric(metric, table, consumer, prefers_cosine))
    feature_space = FeatureSpace(
        preprocessing.transformers,
        table.schema,
        features.metric,
        description=_describe_steps(preprocessing.named_steps),
    )
    return InferredSpace(feature_space, features, remaining_steps, remaining_input)


def _count_leading_steps(estimator: Estimator, space: int) -> int:
    """Return the number of steps in `pipeline[:space]`, with nested pipelines flattened."""
    entries = list_steps(estimator, recursive=False)
    if not -len(entries) <= space < len(entries):
        raise ValueError(
            f"space={space} is out of range for an estimator of {len(entries)} step(s). "
            "Use 0 for X as given, or -1 for the input of the final step."
        )
    return len(list_steps(*entries[:space]))


def _find_first_reduction(inputs: StepInputs, stop: int) -> int:
    """Return the index of the first reduction among `inputs.steps[:stop]`, or `stop`."""
    for index, step in enumerate(inputs.steps[:stop]):
        if not has_reduction(step):
            continue
        unwrapped = unwrap_frozen_estimator(step)
        if not adapters.get_fitted_branches(unwrapped) and not is_numeric(inputs[index]):
            continue  # it encodes non-numeric input, and so is preprocessing
        has_later_preprocessing = index + 1 < stop and not has_reduction(inputs.steps[index + 1])
        if has_later_preprocessing and "passthrough" in adapters.get_declared_branches(unwrapped):
            continue  # the columns that it passes through are not preprocessed yet
        return index
    return stop


def _append_branches(preprocessing: _Preprocessing, step: Estimator) -> _Preprocessing:
    """Append each branch of `step`, if it has any, up to the branch's first reduction."""
    branches, named_steps = _truncate_branches(step, preprocessing.output)
    if not branches:
        return preprocessing
    return _Preprocessing(
        [*preprocessing.transformers, branches],
        preprocessing.named_steps + named_steps,
        apply_steps([branches], preprocessing.output),
    )


def _truncate_branches(step: Estimator, X: Any) -> tuple[list[Branch], list[Estimator]]:
    """Return the branches of `step` up to their first reductions, and the steps that remain."""
    branches = []
    named_steps = [step]
    for transformer, columns, weight in adapters.get_fitted_branches(unwrap_frozen_estimator(step)):
        inputs = StepInputs(list_steps(transformer), {0: select_columns(X, columns)})
        boundary = _find_first_reduction(inputs, stop=len(inputs.steps))
        branch_steps = inputs.steps[:boundary]
        named_steps += branch_steps
        if boundary < len(inputs.steps):
            nested_branches, nested_steps = _truncate_branches(
                inputs.steps[boundary], inputs[boundary]
            )
            if nested_branches:
                branch_steps.append(nested_branches)
                named_steps += nested_steps
        branches.append(Branch(branch_steps, columns, weight))
    return branches, named_steps


def _list_linear_steps(steps: list[Estimator]) -> list[Estimator]:
    """Return the steps from a leading linear reduction through the first nonlinear one.

    Scaling or normalization among these steps also applies to the feature space.
    """
    steps = list(map(unwrap_frozen_estimator, steps))
    if not adapters.is_linear_reduction(steps[0]):
        return []
    for index, step in enumerate(steps):
        if has_reduction(step) and not adapters.is_linear_reduction(step):
            return steps[: index + 1]
    return steps


def _append_standard_scaler(preprocessing: _Preprocessing) -> _Preprocessing:
    """Standardize the output, unless it is sparse or standardized already."""
    transformers, named_steps, output = preprocessing
    last_step = unwrap_frozen_estimator(named_steps[-1]) if named_steps else None
    has_unit_variance = isinstance(last_step, StandardScaler) and last_step.with_std
    if issparse(output) or has_unit_variance or isinstance(last_step, RobustColumnScaler):
        return preprocessing
    scaler, output = fit_transformer(StandardScaler(), output)
    return _Preprocessing([*transformers, scaler], [*named_steps, scaler], output)


def _uses_angles(step: Estimator) -> bool:
    with suppress(ValueError):  # a metric that is not supported is not cosine
        if adapters.get_step_metric(step) == Metric("cosine"):
            return True
    return isinstance(step, Normalizer)


def _has_only_text_output(step: Estimator) -> bool:
    """Return whether all output columns of a fitted step come from text vectorizers.

    The norm of such a row follows the length of its document, so only its direction is relevant.
    """
    step = unwrap_frozen_estimator(step)
    branches = adapters.get_fitted_branches(step)
    if not branches:
        return adapters.is_text_vectorizer(step)
    return all(any(map(_has_only_text_output, list_steps(branch))) for branch, _, _ in branches)


def _infer_metric(
    requested: Metric | None, table: Table, consumer: Estimator | None, prefers_cosine: bool
) -> Metric:
    """Return the metric of the graph. `consumer` is the step that takes `table` as its input."""
    if adapters.requires_similarities(consumer) and (
        requested is None or requested.name == "precomputed"
    ):
        raise ValueError(
            f"{type(consumer).__name__} was given precomputed similarities, and the score "
            "needs distances. Score its labels with scorer.score_labels(features, labels), or "
            "on a graph of your own with NeighborGraph.from_adjacency."
        )
    metric = requested or adapters.get_step_metric(consumer) or Metric("euclidean")
    if requested is None and table.schema.column_types:
        if metric.name not in ("gower", "hamming"):
            metric = Metric("gower")
    elif requested is None and prefers_cosine and metric.name == "euclidean":
        metric = Metric("cosine")
    skips_incomplete = adapters.supports_incomplete_rows(consumer)
    if skips_incomplete and metric.name not in _METRICS_WITH_MISSING_VALUES:
        metric = replace(metric, skips_incomplete=True)
    return metric


def _describe_steps(steps: list[Estimator]) -> str:
    names = ", ".join(type(unwrap_frozen_estimator(step)).__name__ for step in steps)
    return f"X after {names}" if names else "X as given"
