"""A parameter search that tunes a clustering and keeps the labels of all candidates."""

from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, MetaEstimatorMixin
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.model_selection import ParameterGrid, ParameterSampler
from sklearn.utils import Tags, TransformerTags, check_scalar
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._data.features import build_features
from .._data.labels import check_labels
from .._data.options import Options
from .._data.schema import Schema
from .._data.tables import count_rows
from .._graph.cache import GRAPH_CACHE
from .._metrics.score import compute_score
from .._pipeline.adapters import Estimator
from .._pipeline.callbacks import CallbackTask
from .._pipeline.meta_estimator import (
    FIT_METHODS,
    build_metadata_router,
    check_wrapped_estimator,
    copy_input_tags,
    route_callback_params,
    route_fit_params,
)
from .._prediction.editing import ClusterEditingMixin
from .._prediction.inductive import build_inductive_clusterer
from .._prediction.mixin import restore_state_on_error
from .._prediction.neighbor_predictor import NeighborPredictor, PredictionOptions
from .._prediction.training_set import TrainingSet
from .._utils.persistence import VersionedMixin
from .candidate_steps import Params, build_candidate
from .comparison import (
    ModularityComparison,
    build_comparison,
    build_table,
    get_results,
    select_candidate,
)
from .constraints import ConstraintsLike, check_constraints
from .grid_evaluation import CandidateFit, Grid, GridEvaluator, GridResult
from .scorers import GraphModularityScorer, check_scorer, get_scorer_options
from .search_warnings import warn_failed_fits, warn_unreliable_optimum


def _has_estimator_method(name: str) -> Callable[[ModularitySearch], bool]:
    """Return a check for `available_if`: of the best estimator, or before `fit` of `estimator`."""
    return lambda search: hasattr(getattr(search, "best_estimator_", search.estimator), name)


class ModularitySearch(
    VersionedMixin,
    ClusterEditingMixin,
    MetaEstimatorMixin,
    CallbackSupportMixin,
    ClusterMixin,
    BaseEstimator,
):
    """Fit every candidate once on all rows, keep the best, and compare the others with it.

    Leading steps with equal parameters are fitted once, and clusterers with a `memory` parameter
    share their tree. If the grid varies the scaling, all candidates are scored on one graph, of
    columns that are standardized robustly, after a logarithm if they are skewed. The fitted search
    keeps a copy of X, for `predict`, `select` and `align_clusters`.

    Parameters
    ----------
    estimator : estimator
        A clusterer, or a pipeline that ends in one.
    param_grid : dict, list of dicts, ParameterGrid or ParameterSampler
        The parameters to try. Whole steps can be values.
    scorer : GraphModularityScorer or None, default=None
        Provides `k`, the space, the metric and the other options of the graph. Its `calibrated`
        and `labels` are ignored.
    calibrated : bool, default=True
        False ranks by plain modularity, which favors many clusters.
    constraints : dict or None, default=None
        Any of "min_clusters", "max_clusters", "min_cluster_size" (a row count, or a fraction of
        the rows if it is a float) and "max_noise" (a fraction). A candidate that violates one
        cannot be the best.
    reject : float or None, default=None
        Let `predict` return -1 for outliers. `reject=0.05` gives a false rejection rate of 5% on
        inliers.
    error_score : "raise" or float, default=nan
        The score that is listed for a failed fit, which ranks last. "raise" stops the search.
    n_jobs : int or None, default=None
        Number of fits that joblib runs in parallel. None is 1, and -1 is all cores. Unless it is
        None, it is also the number of threads of `predict`.
    verbose : int, default=0
        Above 0, show a progress bar.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The labels of the best candidate. `merge_clusters` and `align_clusters` change them, but
        not `best_estimator_` or the other attributes.
    best_estimator_ : estimator
        The fit of the best candidate that was scored. There is no refit.
    best_params_ : dict
        Its parameters.
    best_score_ : float
        Its score.
    best_index_ : int
        Its index in the grid.
    comparison_ : ModularityComparison
        All candidates with their labels, and the levels among them. A key is a candidate's
        index in the grid.
    alignment_ : dict of arrays
        Only in the result of `align_clusters`: the clusters that were kept, are new or have gone.

    Examples
    --------
    >>> from sklearn.cluster import KMeans
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_modularity import ModularitySearch
    >>> X, _ = make_blobs(300, centers=[[0, 0], [10, 0], [0, 10]], random_state=0)
    >>> ModularitySearch(KMeans(random_state=0), {"n_clusters": range(2, 9)}).fit(X).best_params_
    {'n_clusters': 3}
    """

    _fit_params: Params  # for `select`

    def __init__(
        self,
        estimator: Estimator,
        param_grid: Any,
        *,
        scorer: GraphModularityScorer | None = None,
        calibrated: bool = True,
        constraints: ConstraintsLike | None = None,
        reject: float | None = None,
        error_score: float | str = np.nan,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.scorer = scorer
        self.calibrated = calibrated
        self.constraints = constraints
        self.reject = reject
        self.error_score = error_score
        self.n_jobs = n_jobs
        self.verbose = verbose

    @restore_state_on_error
    @with_callbacks
    def fit(self, X: Any, y: Any = None, **fit_params: Any) -> Self:
        """Fit and score all candidates.

        Parameters
        ----------
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            The input of the estimator.
        y : None
            Ignored. It is not passed to the estimator.
        **fit_params : dict
            Parameters for the `fit` method of the estimator, such as `dbscan__sample_weight`.

        Returns
        -------
        self : ModularitySearch
            The fitted search.
        """
        input_schema = self._validate_fit_input(X)
        evaluator = self._check_parameters(X, input_schema, route_fit_params(self, fit_params))
        grid = self._list_candidates()
        evaluator = replace(evaluator, X=deepcopy(X))
        callback_context = self._init_callback_context(max_subtasks=1)
        fit_task = CallbackTask(callback_context, self, route_callback_params(self, fit_params))
        fit_task.call_begin_hooks(X)

        result = self._run_search(evaluator, grid, fit_task)
        comparison = build_comparison(result.results, result.labels, grid)
        comparison.graph = result.describe_graph(comparison.best)
        self._fit_params = evaluator.fit_params
        self._set_best_candidate(comparison, *result.fits[comparison.best])

        warn_failed_fits(result.results)
        if self.calibrated and not self.constraints:
            warn_unreliable_optimum(grid, result.results, self.best_index_)
        fit_task.call_end_hooks(X, is_fitted=True)
        return self

    def select(self, key: int) -> Self:
        """Return a fitted copy of this search whose best candidate is another one.

        Its `labels_` are those in `comparison_.labels[key]`. The candidate is fitted again. If
        that gives other labels, as a fit without a seed can, `best_estimator_` is an
        `InductiveClusterer` that holds the stored ones.

        Parameters
        ----------
        key : int
            The candidate's index in the grid, such as `comparison_.levels[1]`.

        Returns
        -------
        search : ModularitySearch
            The copy. This search is not changed.
        """
        check_is_fitted(self, "labels_")
        comparison = select_candidate(self.comparison_, key)
        selected = copy(self)
        if key == self.best_index_:
            selected._set_best_candidate(
                comparison, self.best_estimator_, self._predictor.training_set
            )
        else:
            selected._set_best_candidate(comparison, *self._refit_candidate(key))
        return selected

    def score(self, X: Any, y: Any = None) -> float:
        """Score the labels that `predict` gives X, before `reject`, on the graph of X.

        Parameters
        ----------
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            Rows with the columns that `fit` received.
        y : None
            Ignored.

        Returns
        -------
        score : float
            The score that the search ranks by.
        """
        self._validate_predict_input(X)
        options = self._get_score_options()
        space = self._predictor.get_training_set().space
        features = build_features(space.transform(X), space.metric)
        graph = GRAPH_CACHE.get_graph(features, options.graph)
        labels = self._predictor.predict(X, replace(self._get_prediction_options(), reject=None))
        return compute_score(graph, check_labels(labels, graph.n_samples), options.score)

    @available_if(_has_estimator_method("transform"))
    def transform(self, X: Any) -> Any:
        """Call `transform` of the best estimator, if it has one.

        Parameters
        ----------
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            Rows with the columns that `fit` received.

        Returns
        -------
        X_transformed : array-like of shape (n_samples, n_output_features)
            The output of `best_estimator_`.
        """
        self._validate_predict_input(X)
        return self.best_estimator_.transform(self._predictor.convert_input(X))

    @available_if(_has_estimator_method("transform"))
    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Any:
        """Call `fit` and then `transform`.

        Parameters
        ----------
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            The input of the estimator.
        y : None
            Ignored.
        **fit_params : dict
            Parameters for the `fit` method of the estimator.

        Returns
        -------
        X_transformed : array-like of shape (n_samples, n_output_features)
            The output of `best_estimator_`.
        """
        return self.fit(X, y, **fit_params).transform(X)

    @property
    def cv_results_(self) -> dict[str, Any]:
        """The results under GridSearchCV's names, with the columns of `comparison_.to_frame()`.

        A fit time includes the steps that the candidate shares with others.
        """
        return build_table(self.comparison_).to_cv_results()

    def get_metadata_routing(self) -> MetadataRouter:
        """Get the metadata routing of this object.

        Returns
        -------
        routing : MetadataRouter
            Routes the metadata of `fit`, such as sample weights, to the estimator and the
            callbacks.
        """
        return self._add_callback_routing(build_metadata_router(self, self.estimator), FIT_METHODS)

    def __sklearn_tags__(self) -> Tags:
        tags = copy_input_tags(self.estimator, super().__sklearn_tags__())
        tags.transformer_tags = TransformerTags() if hasattr(self, "transform") else None
        return tags

    def _check_parameters(
        self, X: Any, input_schema: Schema | None, fit_params: Params
    ) -> GridEvaluator:
        """Validate all parameters except the grid, and return the evaluator that they configure."""
        check_wrapped_estimator("estimator", self.estimator)
        check_scalar(self.verbose, "verbose", Integral, min_val=0)
        if self.error_score != "raise":
            check_scalar(self.error_score, "error_score", Real)
        self._get_prediction_options()
        return GridEvaluator(
            estimator=self.estimator,
            X=X,
            input_schema=input_schema,
            fit_params=fit_params,
            space=check_scorer(self.scorer).space,
            options=self._get_score_options(),
            constraints=check_constraints(self.constraints, count_rows(X)),
            error_score=self.error_score,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )

    def _list_candidates(self) -> Grid:
        candidates = self.param_grid
        if not isinstance(candidates, ParameterGrid | ParameterSampler):
            candidates = ParameterGrid(candidates)
        grid = dict(enumerate(candidates))
        if not grid:
            raise ValueError(f"param_grid={self.param_grid!r} has no candidate.")
        return grid

    def _get_score_options(self) -> Options:
        options = get_scorer_options(check_scorer(self.scorer))
        if self.calibrated and options.score.resolution != 1:
            raise ValueError(
                f"The scorer has resolution={options.score.resolution!r}, which requires "
                "calibrated=False in the search."
            )
        return options._replace(score=replace(options.score, calibrated=self.calibrated))

    def _get_prediction_options(self) -> PredictionOptions:
        n_jobs = check_scorer(self.scorer).n_jobs if self.n_jobs is None else self.n_jobs
        return PredictionOptions(self.reject, n_jobs)

    def _run_search(
        self, evaluator: GridEvaluator, grid: Grid, fit_task: CallbackTask
    ) -> GridResult:
        """Evaluate `grid` within callback tasks that have the names of GridSearchCV's."""
        search_task = fit_task.create_subtask(
            "search", max_subtasks=len(grid), sequential_subtasks=False
        )
        search_task.call_begin_hooks()
        candidate_tasks = {}
        if getattr(self, "_skl_callbacks", None):  # a task sends this whole search to its worker
            candidate_tasks = {
                index: search_task.create_subtask("candidate-split-evaluation", task_id=index)
                for index in grid
            }
        result = evaluator.evaluate_grid(grid, candidate_tasks)
        search_task.call_end_hooks()
        return result

    def _refit_candidate(self, index: int) -> CandidateFit:
        """Fit a candidate again. The returned estimator predicts the candidate's stored labels."""
        training_set = self._predictor.get_training_set()
        input_schema = training_set.space.input_schema
        evaluator = self._check_parameters(training_set.X, input_schema, self._fit_params)
        stored_labels = self.comparison_.labels
        successful = {key: self.comparison_.params[key] for key in stored_labels}
        result = evaluator.refit_candidate(successful, index)
        fit = result.fits[index]
        if np.array_equal(result.labels[index], stored_labels[index]):
            return fit
        unfitted = build_candidate(self.estimator, successful[index])
        predictor = NeighborPredictor(fit.training_set, stored_labels[index])
        return fit._replace(estimator=build_inductive_clusterer(unfitted, fit.estimator, predictor))

    def _set_best_candidate(
        self,
        comparison: ModularityComparison,
        estimator: Estimator,
        training_set: TrainingSet | None,
    ) -> None:
        index = comparison.best
        self.comparison_ = comparison
        self.best_estimator_ = estimator
        self.best_index_ = index
        self.best_params_ = comparison.params[index]
        self.best_score_ = get_results(comparison)[index].score
        labels = comparison.labels[index]
        self._set_predictor(NeighborPredictor(training_set, labels, estimator))
