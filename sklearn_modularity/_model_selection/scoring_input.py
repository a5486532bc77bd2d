"""Resolve an estimator and X, or X and labels, to the features and labels that are scored."""

from dataclasses import dataclass, replace
from typing import Any

from .._data.containers import check_container
from .._data.labels import EncodedLabels, check_labels
from .._data.options import Options
from .._graph.cache import GRAPH_CACHE
from .._graph.sample_graph import SampleGraph
from .._metrics.report import ModularityReport, build_report
from .._metrics.score import compute_score
from .._pipeline.adapters import Estimator
from .._pipeline.space_inference import (
    InferredSpace,
    SpaceOption,
    check_step_metric,
    infer_feature_space,
)
from .._pipeline.steps import StepInputs, fit_clusterer, is_fitted, is_transformer, list_steps
from .._prediction.label_source import SourcedLabels, check_label_source, get_labels


@dataclass(frozen=True)
class ScoringInput:
    """The features, labels and options of one score, and where the labels came from."""

    inferred: InferredSpace
    labels: EncodedLabels
    label_source: str
    options: Options

    def compute_score(self) -> float:
        return compute_score(self._get_graph(), self.labels, self.options.score)

    def build_report(self) -> ModularityReport:
        report = build_report(self._get_graph(), self.labels, self.options.score)
        return replace(report, space=self.inferred.space.description, route=self.label_source)

    def _get_graph(self) -> SampleGraph:
        return GRAPH_CACHE.get_graph(self.inferred.features, self.options.graph)


def resolve_estimator_input(
    estimator: Estimator, X: Any, space: SpaceOption, label_source: str, options: Options
) -> ScoringInput:
    """Return what is scored for `estimator` on X. An unfitted one is cloned and fitted on X."""
    check_container(X)
    check_label_source(estimator, label_source)
    sourced = None
    if label_source in ("auto", "refit") and not is_fitted(estimator):
        check_step_metric(estimator, space, options.metric)
        estimator, labels = fit_clusterer(estimator, X)
        sourced = SourcedLabels(labels, "refit")
    inputs = StepInputs(list_steps(estimator), {0: X})
    inferred = infer_feature_space(estimator, inputs, space, options.metric)
    if sourced is None:
        sourced = get_labels(estimator, inputs, label_source)
    encoded_labels = check_labels(sourced.labels, inferred.features.n_samples)
    return ScoringInput(inferred, encoded_labels, sourced.source, options)


def resolve_label_input(
    X: Any, labels: Any, space: SpaceOption, options: Options, negative_is_noise: bool = True
) -> ScoringInput:
    """Return what is scored for given labels. `space` has an effect only if it is a transformer."""
    check_container(X)
    space = space if is_transformer(space) else "auto"
    inferred = infer_feature_space(None, StepInputs([], {0: X}), space, options.metric)
    encoded_labels = check_labels(
        labels, inferred.features.n_samples, negative_is_noise=negative_is_noise
    )
    return ScoringInput(inferred, encoded_labels, "as given", options)
