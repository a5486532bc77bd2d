"""Scorers for the `scoring` parameter of a search."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

from sklearn.base import BaseEstimator

from .._data.metric import MetricLike
from .._data.options import Options, Seed, check_choice, check_options
from .._metrics.report import ModularityReport
from .._pipeline.adapters import Estimator
from .._pipeline.space_inference import SpaceOption, check_space
from .._pipeline.steps import resolve_estimator
from .._prediction.label_source import LABEL_SOURCES
from .._utils.persistence import VersionedMixin
from .embedding_source import EMBEDDING_SOURCES, compute_embedding
from .scoring_input import ScoringInput, resolve_estimator_input, resolve_label_input

# The parameters that both scorers share with `modularity_score`.
_OPTION_NAMES = (
    "k",
    "metric",
    "metric_params",
    "resolution",
    "calibrated",
    "clip",
    "algorithm",
    "random_state",
    "n_jobs",
)


class _BaseScorer(VersionedMixin, BaseEstimator):
    """The scoring of given labels, and the protocol that searches expect of a scorer."""

    name: str

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        if len(args) > 1 and hasattr(args[0], "fit"):  # a search calls the class as a scorer
            raise TypeError(f"Pass an instance, as in scoring={cls.__name__}(k=15), not the class.")
        return super().__new__(cls)

    @property
    def __name__(self) -> str:
        """The axis label in scikit-learn's displays."""
        return self.name

    def set_params(self, **params: Any) -> Self:
        """Set parameters, after validating them as the constructor does.

        Parameters
        ----------
        **params : dict
            The new values, by parameter name.

        Returns
        -------
        self : scorer
            This scorer.
        """
        current_params = self.get_params(deep=False)
        type(self)(**{name: params.get(name, value) for name, value in current_params.items()})
        super().set_params(**params)
        return self

    def score_labels(self, X: Any, labels: Any) -> float:
        """Score `labels` on the graph of X.

        Parameters
        ----------
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            The rows, as in `modularity_score`.
        labels : array-like of shape (n_samples,)
            The label of each row.

        Returns
        -------
        score : float
            Higher is better.
        """
        return self._resolve_labels(X, labels).compute_score()

    def report_labels(self, X: Any, labels: Any) -> ModularityReport:
        """Break the value of `score_labels` down by cluster and by row.

        Parameters
        ----------
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            The rows, as in `modularity_score`.
        labels : array-like of shape (n_samples,)
            The label of each row.

        Returns
        -------
        report : ModularityReport
            Both scores, with their terms.
        """
        return self._resolve_labels(X, labels).build_report()

    @abstractmethod
    def _resolve_labels(self, X: Any, labels: Any) -> ScoringInput: ...

    def _accept_sample_weight(self) -> bool:
        """Tell a search that has a scoring dict not to pass its sample weights."""
        return False


def get_scorer_options(scorer: _BaseScorer) -> Options:
    """Return the validated options of the graph and the score."""
    return check_options(**{name: getattr(scorer, name) for name in _OPTION_NAMES})


class GraphModularityScorer(_BaseScorer):
    """Score a clusterer by the modularity of its labels on the neighbor graph of X.

    Pass it as `scoring=` to a search, or call it as `scorer(estimator, X)`.

    Parameters
    ----------
    k : int, default=15
        Number of neighbors of each row.
    space : "auto", int or transformer, default="auto"
        The features that the graph is built on. "auto" is X after the pipeline's steps up to the
        first dimensionality reduction, such as PCA or UMAP, standardized if the output of a linear
        reduction is. An integer n is X after `pipeline[:n]`. A transformer is cloned and fitted on
        the scored rows, which gives one space to a search that varies the preprocessing.
    labels : {"auto", "predict", "refit", "fitted"}, default="auto"
        "auto" scores the fitted model: by `labels_` on rows that are known to be its training
        data, else by `predict`, else by the nearest training rows that it stores, else by a refit
        of its final step. "predict" calls `predict(X)`, and "refit" calls `fit_predict(X)` of a
        clone. "fitted" reads `labels_`, which is correct only if X is the training data.
    metric : str or callable, default="auto"
        "auto" is Gower's distance if the space has text, categories or dates. Otherwise it is the
        metric of the step that takes the space as input. Cosine replaces euclidean if all columns
        come from text vectorizers, or if the output of a linear reduction is compared by angles.
    metric_params : dict or None, default=None
        Arguments of the metric, as in `modularity_score`.
    resolution : float, default=1.0
        A value above 1 favors smaller clusters, and a value below 1 larger ones.
    calibrated : bool, default=False
        Return the calibrated score. Use it whenever the number of clusters can vary.
    clip : bool, default=True
        Return 0 in place of a negative value.
    algorithm : {"auto", "exact", "approximate"}, default="auto"
        The neighbor search, as in `modularity_score`.
    random_state : int, RandomState or None, default=0
        Seed of the approximate search.
    n_jobs : int or None, default=None
        Number of threads. None uses all that the process is allowed.

    Examples
    --------
    >>> from sklearn.cluster import KMeans
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn_modularity import GraphModularityScorer, SameRowsSplit
    >>> X, _ = make_blobs(300, centers=[[0, 0], [10, 0], [0, 10]], random_state=0)
    >>> search = GridSearchCV(
    ...     KMeans(random_state=0),
    ...     {"n_clusters": range(2, 9)},
    ...     scoring=GraphModularityScorer(calibrated=True),
    ...     cv=SameRowsSplit(),
    ... )
    >>> search.fit(X).best_params_
    {'n_clusters': 3}
    """

    name = "graph_modularity"

    def __init__(
        self,
        k: int = 15,
        *,
        space: SpaceOption = "auto",
        labels: str = "auto",
        metric: MetricLike = "auto",
        metric_params: dict[str, Any] | None = None,
        resolution: float = 1.0,
        calibrated: bool = False,
        clip: bool = True,
        algorithm: str = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.metric = metric
        self.metric_params = metric_params
        self.resolution = resolution
        self.calibrated = calibrated
        self.clip = clip
        self.algorithm = algorithm
        self.random_state = random_state
        self.n_jobs = n_jobs
        get_scorer_options(self)  # validates now: a search turns later errors into NaN scores
        check_space(space)
        check_choice("labels", labels, LABEL_SOURCES)
        self.space = space
        self.labels = labels

    def __call__(
        self, estimator: Estimator, X: Any, y: Any = None, sample_weight: Any = None
    ) -> float:
        """Score the labels that `estimator` gives X.

        Parameters
        ----------
        estimator : estimator
            A clusterer, pipeline or fitted search. If it is not fitted, a clone is fitted on X.
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            The input of the estimator.
        y : None
            Ignored.
        sample_weight : None
            Ignored.

        Returns
        -------
        score : float
            Higher is better.
        """
        return self._resolve_estimator(estimator, X).compute_score()

    def report(self, estimator: Estimator, X: Any) -> ModularityReport:
        """Break the score down by cluster and by row, and name its graph and its labels.

        Parameters
        ----------
        estimator : estimator
            A clusterer, pipeline or fitted search. If it is not fitted, a clone is fitted on X.
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            The input of the estimator.

        Returns
        -------
        report : ModularityReport
            Both scores, with their terms.
        """
        return self._resolve_estimator(estimator, X).build_report()

    def _resolve_labels(self, X: Any, labels: Any) -> ScoringInput:
        return resolve_label_input(X, labels, self.space, get_scorer_options(self))

    def _resolve_estimator(self, estimator: Estimator, X: Any) -> ScoringInput:
        estimator = resolve_estimator(estimator, "scorer(estimator, X)")
        options = get_scorer_options(self)
        return resolve_estimator_input(estimator, X, self.space, self.labels, options)


def check_scorer(scorer: Any) -> GraphModularityScorer:
    """Validate the `scorer` of a search or a gap statistic. None is a calibrated scorer."""
    if scorer is None:
        return GraphModularityScorer(calibrated=True)
    if not isinstance(scorer, GraphModularityScorer):
        raise TypeError(f"scorer must be a GraphModularityScorer instance, got {scorer!r}.")
    return scorer


class EmbeddingModularityScorer(_BaseScorer):
    """Score a transformer by the modularity of known categories in its embedding.

    Pass it as `scoring=` to a search that is fitted with the categories as `y`, or call it
    as `scorer(transformer, X, y)`. Every value of `y` but a missing one is a category, -1
    included.

    Parameters
    ----------
    k : int, default=15
        Number of neighbors of each row.
    embedding : {"auto", "refit", "transform"}, default="auto"
        "refit" calls `fit_transform(X)` of a clone, without `y`, so that a supervised UMAP is
        not rewarded for overfitting the categories. "transform" calls `transform(X)`, and is meant
        for held-out folds. "auto" transforms with frozen steps and up to the last step that
        requires `y`, and refits the others.
    metric : str or callable, default="euclidean"
        As in `modularity_score`. For positions on a sphere, use "cosine".
    metric_params : dict or None, default=None
        Arguments of the metric, as in `modularity_score`.
    resolution : float, default=1.0
        A value above 1 favors smaller clusters, and a value below 1 larger ones.
    calibrated : bool, default=False
        Return the calibrated score instead of plain modularity.
    clip : bool, default=True
        Return 0 in place of a negative value.
    algorithm : {"auto", "exact", "approximate"}, default="auto"
        The neighbor search, as in `modularity_score`.
    random_state : int, RandomState or None, default=0
        Seed of the approximate search.
    n_jobs : int or None, default=None
        Number of threads. None uses all that the process is allowed.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.decomposition import PCA
    >>> from sklearn_modularity import EmbeddingModularityScorer
    >>> round(EmbeddingModularityScorer()(PCA(2), *load_iris(return_X_y=True)), 1)
    0.6
    """

    name = "embedding_modularity"

    def __init__(
        self,
        k: int = 15,
        *,
        embedding: str = "auto",
        metric: MetricLike = "euclidean",
        metric_params: dict[str, Any] | None = None,
        resolution: float = 1.0,
        calibrated: bool = False,
        clip: bool = True,
        algorithm: str = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.metric = metric
        self.metric_params = metric_params
        self.resolution = resolution
        self.calibrated = calibrated
        self.clip = clip
        self.algorithm = algorithm
        self.random_state = random_state
        self.n_jobs = n_jobs
        get_scorer_options(self)  # validates now: a search turns later errors into NaN scores
        check_choice("embedding", embedding, EMBEDDING_SOURCES)
        self.embedding = embedding

    def __call__(
        self, transformer: Estimator, X: Any, y: Any = None, sample_weight: Any = None
    ) -> float:
        """Score the categories `y` on the graph of the embedding of X.

        Parameters
        ----------
        transformer : estimator
            Computes the embedding.
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            The input of the transformer.
        y : array-like of shape (n_samples,)
            The known categories.
        sample_weight : None
            Ignored.

        Returns
        -------
        score : float
            Higher is better.
        """
        scoring_input, _ = self._resolve_transformer(transformer, X, y)
        return scoring_input.compute_score()

    def report(self, transformer: Estimator, X: Any, y: Any) -> ModularityReport:
        """Break the score down by category and by row.

        Parameters
        ----------
        transformer : estimator
            Computes the embedding.
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            The input of the transformer.
        y : array-like of shape (n_samples,)
            The known categories.

        Returns
        -------
        report : ModularityReport
            Both scores, with their terms.
        """
        scoring_input, source = self._resolve_transformer(transformer, X, y)
        return replace(scoring_input.build_report(), space=f"the embedding ({source})")

    def _resolve_labels(self, X: Any, labels: Any) -> ScoringInput:
        options = get_scorer_options(self)
        return resolve_label_input(X, labels, "auto", options, negative_is_noise=False)

    def _resolve_transformer(
        self, transformer: Estimator, X: Any, y: Any
    ) -> tuple[ScoringInput, str]:
        """Return what is scored, and the source of the embedding."""
        transformer = resolve_estimator(transformer, "scorer(transformer, X, y)")
        if y is None:
            raise ValueError("y is None, but it must hold the categories: call search.fit(X, y).")
        embedding, source = compute_embedding(transformer, X, y, self.embedding)
        return self._resolve_labels(embedding, y), source
