"""A clusterer that needs no parameters."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy, deepcopy
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from .._data.features import build_features
from .._data.metric import Metric, MetricLike, check_metric_or_auto
from .._data.options import Options, Seed, check_options, check_seed
from .._data.schema import Schema
from .._data.tables import count_rows, read_table
from .._graph.sample_graph import SampleGraph
from .._metrics.functions import check_graph_input
from .._metrics.neighbor_graph import NeighborGraph
from .._model_selection.comparison import ModularityComparison, build_comparison, select_candidate
from .._model_selection.constraints import Constraints, ConstraintsLike, check_constraints
from .._pipeline.adapters import Estimator
from .._pipeline.callbacks import CallbackTask
from .._pipeline.feature_space import FeatureSpace
from .._pipeline.steps import fit_transformer, is_transformer
from .._prediction.editing import ClusterEditingMixin, check_cluster_id
from .._prediction.label_mapping import LabelMapping
from .._prediction.mixin import PredictorMixin, restore_state_on_error
from .._prediction.neighbor_predictor import NeighborPredictor, PredictionOptions
from .._prediction.training_set import TrainingSet, copy_fit_input
from .._preprocessing.encoder import MixedTableEncoder
from .._preprocessing.importance import compute_column_importances
from .._utils.persistence import VersionedMixin
from .._utils.threads import create_thread_pool
from .._utils.typing import Array
from .candidates import CandidateGenerator
from .empty_rows import EmptyRowMasker
from .graph_choice import describe_graph, get_clustering_graph
from .hierarchy_levels import (
    align_coarser_levels,
    assemble_hierarchy,
    build_hierarchy,
    replace_selected_level,
)
from .partitioner import Partitioner
from .splitting import split_rows

# Under `preparation="auto"`, these metrics get encoded input. The others interpret X themselves.
_ENCODED_METRICS = ("euclidean", "manhattan", "chebyshev")
_NON_VECTOR_METRICS = ("precomputed", "gower", "hamming", "nan_euclidean")


class ModularityClustering(
    VersionedMixin, ClusterEditingMixin, CallbackSupportMixin, ClusterMixin, BaseEstimator
):
    """Cluster X without a given cluster count, resolution or cluster size.

    One multilevel pass partitions the neighbor graph by modularity at all resolutions, and the
    partition with the best calibrated score is kept. If no cluster of any partition passes the null
    test, `n_clusters_` is 1.

    Parameters
    ----------
    k : int, default=15
        Number of neighbors of each row.
    n_clusters : int or None, default=None
        The exact number of clusters. None lets the score choose.
    metric : str or callable, default="euclidean"
        As in `modularity_score`. Use "cosine" for text.
    metric_params : dict or None, default=None
        Arguments of the metric, as in `modularity_score`.
    preparation : "auto", transformer or None, default="auto"
        The preprocessing of X. "auto" is `MixedTableEncoder()` under the euclidean, manhattan and
        chebyshev metrics, and None under the others.
    constraints : dict or None, default=None
        Requirements for the partition, as in `ModularitySearch`.
    reject : float or None, default=None
        Let `predict` return -1 for outliers. `reject=0.05` gives a false rejection rate of 5% on
        inliers.
    random_state : int, RandomState or None, default=0
        Seed of the order in which nodes are moved, and of the approximate neighbor search.
    n_jobs : int or None, default=None
        Number of threads, in `fit` and in `predict`. None uses all that the process is allowed.
        The result does not depend on it.
    verbose : int, default=0
        Above 0, show the number of partitions computed so far.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Cluster ids from 0, by descending size. A row without edges, such as an empty row of a table
        or an empty document under cosine, gets -1. The ids of an edited copy can have gaps.
    n_clusters_ : int
        Number of clusters.
    hierarchy_ : ClusterHierarchy
        A few nested partitions from coarse to fine, of which one is `labels_`.
    comparison_ : ModularityComparison
        All partitions that were evaluated, with their labels and scores.
    preparation_ : transformer or None
        The fitted preprocessing.
    alignment_ : dict of arrays
        Only on the result of `align_clusters`, which describes it.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from sklearn_modularity import ModularityClustering
    >>> X, _ = make_moons(500, noise=0.05, random_state=0)
    >>> ModularityClustering().fit(X).n_clusters_
    2
    """

    _graph: SampleGraph | None  # None in a model from version 0.3.0

    def __init__(
        self,
        k: int = 15,
        *,
        n_clusters: int | None = None,
        metric: MetricLike = "euclidean",
        metric_params: dict[str, Any] | None = None,
        preparation: Any = "auto",
        constraints: ConstraintsLike | None = None,
        reject: float | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.k = k
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.preparation = preparation
        self.constraints = constraints
        self.reject = reject
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @restore_state_on_error
    @with_callbacks
    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of X.

        Parameters
        ----------
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features), or \
NeighborGraph
            The rows, or their graph. A table may have categories, dates and missing values.
        y : None
            Ignored.

        Returns
        -------
        self : ModularityClustering
            The fitted estimator.
        """
        is_graph = isinstance(X, NeighborGraph)
        input_schema = self._validate_fit_input(None if is_graph else X)
        options, constraints = self._check_parameters(X.n_samples if is_graph else count_rows(X))
        fit_task = CallbackTask(self._init_callback_context(max_subtasks=None), self)
        fit_task.call_begin_hooks(X)

        if is_graph:
            self.preparation_ = None
            training_set = None
            graph_input = check_graph_input(X, options)
        else:
            training_set = self._fit_preprocessing(X, input_schema, options)
            graph_input = training_set.features
        self._graph = get_clustering_graph(graph_input, options.graph)
        partitioner = self._create_partitioner(training_set)
        comparison = self._compare_partitions(partitioner, constraints, options, fit_task)
        self._set_best_candidate(comparison, training_set, partitioner)

        fit_task.call_end_hooks(X, is_fitted=True)
        return self

    def select(self, key: int) -> Self:
        """Return a fitted copy that has the clusters of another partition.

        Parameters
        ----------
        key : int
            The key of the partition in `comparison_`, such as `comparison_.levels[1]`.

        Returns
        -------
        model : ModularityClustering
            The copy. This estimator is not changed.
        """
        check_is_fitted(self, "labels_")
        selected = copy(self)
        comparison = select_candidate(self.comparison_, key)
        training_set = self._predictor.training_set
        partitioner = None if self._graph is None else self._create_partitioner(training_set)
        selected._set_best_candidate(comparison, training_set, partitioner)
        return selected

    def split_cluster(self, cluster: int, n_clusters: int | None = None) -> Self:
        """Return a fitted copy in which `cluster` is split.

        Its largest part keeps the id, and the other parts get unused ids. The other clusters keep
        their ids, and `predict` and `hierarchy_` follow.

        Parameters
        ----------
        cluster : int
            An id from `labels_`.
        n_clusters : int or None, default=None
            The number of parts, at least 2. None takes the split with the best score, or two parts
            if no split is significant.

        Returns
        -------
        model : ModularityClustering
            The copy. This estimator is not changed.
        """
        check_is_fitted(self, "labels_")
        predictor = self._predictor
        cluster = check_cluster_id(cluster, list(predictor.cluster_sizes), "cluster is")
        partitioner = self._create_partitioner(predictor.training_set)
        is_member = self.labels_ == cluster
        seed = check_seed(self.random_state)
        with create_thread_pool(self.n_jobs) as pool:
            parts = split_rows(partitioner, is_member, n_clusters, seed, pool)
        labels = np.where(parts > 0, predictor.first_unused_id - 1 + parts, self.labels_)

        split = copy(self)
        split._set_predictor(replace(predictor, labels=labels, label_mapping=None))
        split.hierarchy_ = replace_selected_level(self.hierarchy_, labels, self._graph, partitioner)
        return split

    def align_clusters(self, reference: PredictorMixin) -> Self:
        aligned = super().align_clusters(reference)
        if isinstance(reference, ModularityClustering):
            aligned.hierarchy_ = align_coarser_levels(aligned.hierarchy_, reference.hierarchy_)
        return aligned

    align_clusters.__doc__ = ClusterEditingMixin.align_clusters.__doc__

    @property
    def feature_importances_(self) -> Array:
        """Each input column's fraction of the between-cluster variance, after preprocessing.

        It has one entry for each column and sums to 1, or is all 0 for one cluster. It requires
        features, and no other `preparation` than `MixedTableEncoder`.
        """
        check_is_fitted(self, "labels_")
        training_set = self._predictor.training_set
        if training_set is None or training_set.space.metric.name in _NON_VECTOR_METRICS:
            raise AttributeError(
                f"feature_importances_ requires features, and a metric not in "
                f"{_NON_VECTOR_METRICS}."
            )
        if not isinstance(self.preparation_, MixedTableEncoder | None):
            raise AttributeError(
                f"feature_importances_ is not available for preparation={self.preparation!r}."
            )
        return compute_column_importances(training_set.matrix, self.labels_, self.preparation_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.metric == "precomputed"
        is_encoded = self.preparation == "auto" and self.metric in _ENCODED_METRICS
        tags.input_tags.allow_nan = is_encoded or self.metric in ("gower", "nan_euclidean")
        return tags

    def _check_parameters(self, row_count: int) -> tuple[Options, Constraints]:
        """Validate all parameters, and return those of the graph and the constraints."""
        options = check_options(
            self.metric,
            self.metric_params,
            k=self.k,
            calibrated=True,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
        )
        self._get_preprocessor()
        self._get_prediction_options()
        check_scalar(self.verbose, "verbose", Integral, min_val=0)
        return options, check_constraints(self.constraints, row_count, self.n_clusters)

    def _get_prediction_options(self) -> PredictionOptions:
        return PredictionOptions(self.reject, self.n_jobs)

    def _get_preprocessor(self) -> Estimator | None:
        """Return the unfitted transformer that `preparation` selects, or None."""
        if self.preparation is None or is_transformer(self.preparation):
            return self.preparation
        if not isinstance(self.preparation, str) or self.preparation != "auto":
            raise ValueError(
                f"preparation must be 'auto', a transformer or None, got {self.preparation!r}."
            )
        metric = check_metric_or_auto(self.metric, self.metric_params)
        if metric is not None and metric.name not in _ENCODED_METRICS:
            return None
        # Sparse input stays sparse, which `transform_output="pandas"` would refuse.
        return MixedTableEncoder().set_output(transform="default")

    def _split_preprocessing(self) -> tuple[Estimator | None, Self]:
        """Return the preprocessing, fitted if this estimator is, and a copy that has none.

        The scorers take the two as the steps of a pipeline.
        """
        is_fitted = hasattr(self, "preparation_")
        preprocessor = self.preparation_ if is_fitted else self._get_preprocessor()
        clusterer = copy(self)
        clusterer.preparation = None
        if is_fitted:
            clusterer.preparation_ = None
        return preprocessor, clusterer

    def _fit_preprocessing(
        self, X: Any, input_schema: Schema | None, options: Options
    ) -> TrainingSet:
        """Set `preparation_`, and return X in the feature space that it defines."""
        preprocessor = self._get_preprocessor()
        if preprocessor is None:
            self.preparation_ = None
            output = deepcopy(X)
        else:
            self.preparation_, output = fit_transformer(preprocessor, X)
        transformers: list[Any] = [] if self.preparation_ is None else [self.preparation_]
        metric = options.metric
        if isinstance(self.preparation_, MixedTableEncoder):
            masker = EmptyRowMasker(self.preparation_)
            transformers = [masker]
            output = masker.mask_output(X, output)
            metric = replace(
                metric or Metric("euclidean"), skips_incomplete=not sparse.issparse(output)
            )
        table = read_table(output)
        features = build_features(table, metric)
        space = FeatureSpace(transformers, table.schema, features.metric, input_schema)
        return TrainingSet(space, features.matrix, X=copy_fit_input(X, features.matrix))

    def _compare_partitions(
        self,
        partitioner: Partitioner,
        constraints: Constraints,
        options: Options,
        fit_task: CallbackTask,
    ) -> ModularityComparison:
        """Return the candidates, with keys that count from the coarsest."""
        from tqdm.auto import tqdm

        @contextmanager
        def track_partition() -> Iterator[None]:
            subtask = fit_task.create_subtask("partition")
            subtask.call_begin_hooks()
            yield
            subtask.call_end_hooks()
            progress.update()

        name = "min_clusters" if self.n_clusters is None else "n_clusters"
        partitioner.check_cluster_count(name, constraints.min_clusters)
        seed = options.graph.random_state
        generator = CandidateGenerator(partitioner, constraints, seed, track_partition)
        progress = tqdm(disable=not self.verbose, unit="partition")
        with progress, create_thread_pool(self.n_jobs) as pool:
            candidates = dict(enumerate(generator.generate_candidates(pool)))
        return build_comparison(
            {key: candidate.result for key, candidate in candidates.items()},
            {
                key: partitioner.to_row_labels(candidate.labels)
                for key, candidate in candidates.items()
            },
            {key: candidate.params for key, candidate in candidates.items()},
            describe_graph(partitioner.sample_graph),
        )

    def _create_partitioner(self, training_set: TrainingSet | None) -> Partitioner:
        if self._graph is None:
            raise ValueError(
                "This model from version 0.3.0 does not store its graph. Fit it again."
            )
        features = None if training_set is None else training_set.features
        return Partitioner.from_graph(self._graph, features)

    def _set_best_candidate(
        self,
        comparison: ModularityComparison,
        training_set: TrainingSet | None,
        partitioner: Partitioner | None,
    ) -> None:
        self.comparison_ = comparison
        self._set_predictor(NeighborPredictor(training_set, comparison.labels[comparison.best]))
        if partitioner is None:
            self.hierarchy_ = assemble_hierarchy([], self.labels_, [], None)
        else:
            self.hierarchy_ = build_hierarchy(partitioner, comparison)

    def _relabel_clusters(self, mapping: LabelMapping, reserved_id_count: int) -> None:
        super()._relabel_clusters(mapping, reserved_id_count)
        self.hierarchy_ = replace_selected_level(self.hierarchy_, self.labels_, self._graph)

    def _set_predictor(self, predictor: NeighborPredictor) -> None:
        super()._set_predictor(predictor)
        self.n_clusters_ = len(predictor.cluster_sizes)
