"""Labels, probabilities and outlier p-values for new rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from .._data.labels import check_labels
from .._data.options import GraphOptions, check_count, check_number
from .._neighbors import NeighborLists
from .._pipeline.adapters import Estimator
from .._pipeline.steps import predict_labels
from .._utils.persistence import register_record
from .._utils.typing import Array
from .label_mapping import LabelMapping, map_labels, map_probabilities
from .outlier_score import OUTLIER_NEIGHBOR_COUNT
from .training_set import TrainingSet
from .voting import DEFAULT_VOTE_COUNT, NOISE_LABEL, NeighborClassifier

_MIN_VOTE_COUNT = 3


@dataclass(frozen=True)
class PredictionOptions:
    """The validated parameters of an estimator that take effect at prediction time.

    Attributes
    ----------
    reject : float or None
        Rows whose outlier p-value is at most `reject` are noise.
    n_jobs : int or None
        Number of threads of the neighbor search.
    k : int or None
        Number of votes. None is `NeighborPredictor.default_vote_count`.
    """

    reject: float | None = None
    n_jobs: int | None = None
    k: int | None = None

    def __post_init__(self) -> None:
        if self.reject is not None:
            check_number(
                "reject", self.reject, Real, min_val=0, max_val=1, include_boundaries="left"
            )
        if self.k is not None:
            check_count("k", self.k)
        GraphOptions(n_jobs=self.n_jobs)  # validates n_jobs


@register_record
@dataclass(eq=False)
class NeighborPredictor:
    """Predict with an estimator's own methods, or else by the nearest training samples.

    `dataclasses.replace(predictor, labels=...)` gives a predictor for other labels on the same
    samples. It shares the neighbor index and the outlier reference.

    Attributes
    ----------
    training_set : TrainingSet or None
        None if the model was fitted without features.
    labels : ndarray of shape (n_samples,)
        The labels of the training samples. Cluster ids need not be consecutive.
    estimator : estimator or None
        A fitted estimator whose `predict` and `predict_proba`, if any, take precedence.
    label_mapping : dict or None
        The current id of each cluster of the original fit, which `estimator` still predicts. None
        if the clusters have not been relabeled.
    reserved_id_count : int
        The ids below this have been used, by this model or by those that it was derived from.
    """

    training_set: TrainingSet | None
    labels: Array
    estimator: Estimator | None = None
    label_mapping: LabelMapping | None = None
    reserved_id_count: int = 0

    def __post_init__(self) -> None:
        self._classifier: NeighborClassifier | None = None

    @cached_property
    def integer_labels(self) -> Array:
        """`labels` as integers, with `NOISE_LABEL` for all negative and missing labels."""
        return _convert_to_integers(self.labels)

    @cached_property
    def cluster_sizes(self) -> dict[int, int]:
        """The number of training samples of each cluster, by ascending id."""
        ids, sizes = np.unique(self.integer_labels[self.integer_labels >= 0], return_counts=True)
        return dict(zip(ids.tolist(), sizes.tolist(), strict=True))

    @property
    def first_unused_id(self) -> int:
        """The id for the next new cluster."""
        return max(self.reserved_id_count, max(self.cluster_sizes, default=NOISE_LABEL) + 1)

    @cached_property
    def default_vote_count(self) -> int:
        """15, or fewer, so that the smallest cluster can have the majority."""
        min_size = min(self.cluster_sizes.values(), default=DEFAULT_VOTE_COUNT)
        return int(np.clip(2 * min_size - 1, _MIN_VOTE_COUNT, DEFAULT_VOTE_COUNT))

    def relabel_clusters(self, mapping: LabelMapping, reserved_id_count: int) -> Self:
        """Return a predictor in which each cluster has its id in `mapping`."""
        total_mapping = mapping
        if self.label_mapping is not None:
            total_mapping = {key: mapping[current] for key, current in self.label_mapping.items()}
        return replace(
            self,
            labels=map_labels(self.integer_labels, mapping),
            label_mapping=total_mapping,
            reserved_id_count=reserved_id_count,
        )

    def predict(self, X: Any, options: PredictionOptions) -> Array:
        if options.reject is None:
            return self._predict_labels(X, options)
        neighbors = self._find_neighbors(X, options)
        is_outlier = self._compute_p_values(neighbors, options) <= options.reject
        return np.where(is_outlier, NOISE_LABEL, self._predict_labels(X, options, neighbors))

    def predict_proba(self, X: Any, options: PredictionOptions) -> Array:
        if self.estimator is not None and hasattr(self.estimator, "predict_proba"):
            probabilities = self.estimator.predict_proba(self.convert_input(X))
            if self.label_mapping is None:
                return probabilities
            has_noise = NOISE_LABEL in self.integer_labels
            return map_probabilities(np.asarray(probabilities), self.label_mapping, has_noise)
        neighbors = self._find_neighbors(X, options)
        labels = self._predict_labels(X, options, neighbors)
        classifier = self._get_classifier(options)
        return classifier.predict_proba(neighbors, self._get_vote_count(options), labels)

    def score_samples(self, X: Any, options: PredictionOptions) -> Array:
        return self._compute_p_values(self._find_neighbors(X, options), options)

    def convert_input(self, X: Any) -> Any:
        """Return X with the column types of the training data, for the methods of `estimator`."""
        return X if self.training_set is None else self.training_set.space.convert_input(X)

    def get_training_set(self) -> TrainingSet:
        if self.training_set is None:
            raise NotFittedError(
                "This model has no training rows to compare new rows with: it was fitted on a "
                "NeighborGraph, or by version 0.2.0. Fit it on X."
            )
        return self.training_set

    def _get_vote_count(self, options: PredictionOptions) -> int:
        return options.k or self.default_vote_count

    def _get_classifier(self, options: PredictionOptions) -> NeighborClassifier:
        if self._classifier is None:
            index = self.get_training_set().get_index(options.n_jobs)
            self._classifier = NeighborClassifier(index, self.integer_labels)
        return self._classifier

    def _find_neighbors(self, X: Any, options: PredictionOptions) -> NeighborLists:
        k = max(self._get_vote_count(options), OUTLIER_NEIGHBOR_COUNT)
        return self.get_training_set().find_neighbors(X, k, options.n_jobs)

    def _predict_labels(
        self, X: Any, options: PredictionOptions, neighbors: NeighborLists | None = None
    ) -> Array:
        """Return the labels before rejection. `neighbors` are those of X, if already found."""
        if hasattr(self.estimator, "predict"):
            labels = np.asarray(predict_labels(self.estimator, self.convert_input(X)))
            if self.label_mapping is None:
                return labels
            return map_labels(_convert_to_integers(labels), self.label_mapping)
        if neighbors is None:
            neighbors = self._find_neighbors(X, options)
        return self._get_classifier(options).predict(neighbors, self._get_vote_count(options))

    def _compute_p_values(self, neighbors: NeighborLists, options: PredictionOptions) -> Array:
        training_set = self.get_training_set()
        reference = training_set.get_outlier_reference(options.n_jobs)
        return reference.compute_p_values(training_set.get_index(options.n_jobs), neighbors)


def _convert_to_integers(labels: Array) -> Array:
    codes, names = check_labels(labels, len(labels))
    return np.append(np.asarray(names, dtype=int), NOISE_LABEL)[codes]
