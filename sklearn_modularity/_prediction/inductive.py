"""A `predict` method for clusterers that have none."""

from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, MetaEstimatorMixin
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import MetadataRouter

from .._data.metric import Metric
from .._data.options import check_count
from .._pipeline import adapters
from .._pipeline.adapters import Estimator
from .._pipeline.meta_estimator import (
    build_metadata_router,
    check_wrapped_estimator,
    copy_input_tags,
    route_fit_params,
)
from .._pipeline.space_inference import check_step_metric, infer_feature_space
from .._pipeline.steps import StepInputs, fit_clusterer, is_frozen, list_steps, resolve_estimator
from .._utils.persistence import VersionedMixin
from .label_source import get_labels
from .mixin import PredictorMixin, restore_state_on_error
from .neighbor_predictor import NeighborPredictor, PredictionOptions
from .training_set import TrainingSet


class InductiveClusterer(
    VersionedMixin, PredictorMixin, MetaEstimatorMixin, ClusterMixin, BaseEstimator
):
    """Give any clusterer a `predict` method.

    A training row gets the label that it got in `fit`. Any other row gets the most frequent
    label among its `k` nearest training rows, noise included. A tie goes to the smallest label.
    The nearest rows are found where the scorer builds its graph: after the preprocessing, before
    any dimensionality reduction, and under the clusterer's own metric.

    Parameters
    ----------
    clusterer : estimator
        Any estimator with `fit_predict`. A `FrozenEstimator` is not fitted again, so its clusters
        do not change. Pass `fit` the rows that it was fitted on.
    k : int, default=15
        Number of training rows that vote.
    reject : float or None, default=None
        Let `predict` return -1 for outliers. `reject=0.05` gives a false rejection rate of 5% on
        inliers.
    n_jobs : int or None, default=None
        Number of threads of the neighbor search. None uses all that the process is allowed.

    Attributes
    ----------
    clusterer_ : estimator
        The fitted clone of `clusterer`.
    labels_ : ndarray of shape (n_samples,)
        Labels of the training rows.

    Examples
    --------
    >>> from sklearn.cluster import DBSCAN
    >>> from sklearn_modularity import InductiveClusterer
    >>> model = InductiveClusterer(DBSCAN(eps=2, min_samples=2), k=1)
    >>> model.fit([[0], [1], [10], [11]]).predict([[0.4], [12]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        clusterer: Estimator,
        k: int = 15,
        *,
        reject: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.clusterer = clusterer
        self.k = k
        self.reject = reject
        self.n_jobs = n_jobs

    @restore_state_on_error
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Cluster X, and store its rows for `predict`.

        Parameters
        ----------
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            The input of the clusterer.
        y : None
            Ignored.
        **params : dict
            Parameters for the `fit` method of the clusterer.

        Returns
        -------
        self : InductiveClusterer
            The fitted estimator.
        """
        self._check_parameters()
        input_schema = self._validate_fit_input(X)

        if is_frozen(self.clusterer):
            clusterer = resolve_estimator(self.clusterer, "InductiveClusterer(clusterer)")
            inputs = StepInputs(list_steps(clusterer), {0: deepcopy(X)})
            labels = _get_frozen_labels(clusterer, inputs)
        else:
            clusterer, labels = fit_clusterer(self.clusterer, X, **route_fit_params(self, params))
            inputs = StepInputs(list_steps(clusterer), {0: deepcopy(X)})

        # A row's similarities to the training rows serve as its features.
        has_similarities = any(map(adapters.requires_similarities, inputs.steps))
        metric = Metric("euclidean") if has_similarities else None
        inferred = infer_feature_space(clusterer, inputs, metric=metric)
        space = replace(inferred.space, input_schema=input_schema)
        training_set = TrainingSet(space, inferred.features.matrix)
        self.clusterer_ = clusterer
        self._set_predictor(NeighborPredictor(training_set, np.asarray(labels)))
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """Get the metadata routing of this object.

        Returns
        -------
        routing : MetadataRouter
            Routes the metadata of `fit`, such as sample weights, to the clusterer.
        """
        return build_metadata_router(self, self.clusterer)

    def __sklearn_tags__(self) -> Tags:
        return copy_input_tags(self.clusterer, super().__sklearn_tags__())

    def _check_parameters(self) -> None:
        check_wrapped_estimator("clusterer", self.clusterer)
        check_step_metric(self.clusterer, "auto", None)
        self._get_prediction_options()

    def _get_prediction_options(self) -> PredictionOptions:
        return PredictionOptions(self.reject, self.n_jobs, check_count("k", self.k))


def build_inductive_clusterer(
    clusterer: Estimator, fitted_clusterer: Estimator, predictor: NeighborPredictor
) -> InductiveClusterer:
    """Return a fitted InductiveClusterer that votes with the samples and labels of `predictor`."""
    model = InductiveClusterer(clusterer, k=predictor.default_vote_count)
    model.clusterer_ = fitted_clusterer
    model._set_predictor(predictor)  # noqa: SLF001
    return model


def _get_frozen_labels(clusterer: Estimator, inputs: StepInputs) -> Any:
    """Return the labels of X. If `clusterer` cannot label rows, X must be its training data."""
    has_stored_samples = any(map(adapters.get_stored_samples, inputs.steps))
    can_label_rows = hasattr(clusterer, "predict") or has_stored_samples
    return get_labels(clusterer, inputs, "auto" if can_label_rows else "fitted").labels
