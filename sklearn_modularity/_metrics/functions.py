"""The functions that score given labels."""

from typing import Any

from numpy.typing import ArrayLike

from .._data.features import Features, build_features
from .._data.labels import check_labels
from .._data.metric import MetricLike
from .._data.options import GraphOptions, Options, Seed, check_options
from .._data.tables import read_table
from .._graph.cache import GRAPH_CACHE
from .._graph.sample_graph import SampleGraph
from .neighbor_graph import NeighborGraph, get_sample_graph
from .report import ModularityReport, build_report
from .score import compute_score

type GraphInput = Features | SampleGraph


def check_graph_input(X: ArrayLike | NeighborGraph, options: Options) -> GraphInput:
    """Validate X without building a graph, so that invalid labels are refused quickly too."""
    if not isinstance(X, NeighborGraph):
        return build_features(read_table(X), options.metric)
    has_metric = options.metric is not None and options.metric.name != "euclidean"
    if has_metric or options.graph.k != GraphOptions.k:
        raise TypeError("X is a NeighborGraph, which was built with its own 'k' and 'metric'.")
    return get_sample_graph(X)


def resolve_graph(graph_input: GraphInput, options: GraphOptions) -> SampleGraph:
    """Return the given graph, or the cached graph of the given features."""
    if isinstance(graph_input, SampleGraph):
        return graph_input
    return GRAPH_CACHE.get_graph(graph_input, options)


def modularity_score(
    X: ArrayLike | NeighborGraph,
    labels: ArrayLike,
    *,
    k: int = 15,
    metric: MetricLike = "euclidean",
    metric_params: dict[str, Any] | None = None,
    resolution: float = 1.0,
    calibrated: bool = False,
    clip: bool = True,
    algorithm: str = "auto",
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> float:
    """Compute the modularity of `labels` on the k-nearest-neighbor graph of X.

    Two rows share an edge if either is among the other's `k` nearest. With E edges, e_c of
    them inside cluster c, and vol_c the summed degree of its rows::

        Q = sum over clusters c of [ e_c / E - resolution * (vol_c / 2E)^2 ]

    Noise rows keep their edges and belong to no cluster. The graph is cached, so further labels
    for the same X are cheap. In a search, use `GraphModularityScorer`: `make_scorer` is for
    functions that compare labels with true ones.

    Parameters
    ----------
    X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features), or NeighborGraph
        The rows, already scaled. For `metric="precomputed"`, a square distance matrix.
    labels : array-like of shape (n_samples,)
        Integers, booleans, text or categories. Negative and missing labels are noise.
    k : int, default=15
        Number of neighbors of each row. A larger `k` adds edges across cluster borders, and a
        smaller one gives a noisier score.
    metric : str or callable, default="euclidean"
        "euclidean", "cosine", "haversine" (latitude and longitude in radians),
        "precomputed", any other scikit-learn metric, or a function of two rows. "gower"
        takes tables with text, categories, dates and missing values, and "hamming" takes text.
    metric_params : dict or None, default=None
        Arguments of the metric, such as `{"p": 3}` for "minkowski", or for "gower"
        `{"weights": {"income": 2}}`, where other columns have weight 1.
    resolution : float, default=1.0
        A value above 1 favors smaller clusters, and a value below 1 larger ones.
    calibrated : bool, default=False
        Return the calibrated score, which compares each cluster's external edges with those of
        an arbitrary subset. Use it to choose the number of clusters, which plain Q overstates.
    clip : bool, default=True
        Return 0 in place of a negative value.
    algorithm : {"auto", "exact", "approximate"}, default="auto"
        "auto" is exact unless X is dense and has 50,000 rows or more.
    random_state : int, RandomState or None, default=0
        Seed of the approximate search.
    n_jobs : int or None, default=None
        Number of threads. None uses all that the process is allowed, which joblib limits in
        its workers.

    Returns
    -------
    score : float
        From 0 to 1 when clipped; higher is better. One cluster, all noise and a single row
        score 0.

    References
    ----------
    Newman and Girvan (2004). Finding and evaluating community structure in networks.
    Physical Review E 69, 026113.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import scale
    >>> from sklearn_modularity import modularity_score
    >>> X, y = load_wine(return_X_y=True)
    >>> round(modularity_score(scale(X), y), 3)
    0.549
    """
    options = check_options(
        metric,
        metric_params,
        k=k,
        resolution=resolution,
        calibrated=calibrated,
        clip=clip,
        algorithm=algorithm,
        random_state=random_state,
        n_jobs=n_jobs,
    )
    graph_input = check_graph_input(X, options)
    encoded_labels = check_labels(labels, graph_input.n_samples)
    return compute_score(resolve_graph(graph_input, options.graph), encoded_labels, options.score)


def modularity_report(
    X: ArrayLike | NeighborGraph, labels: ArrayLike, **options: Any
) -> ModularityReport:
    """Break the score of `labels` down by cluster and by row.

    Parameters
    ----------
    X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features), or NeighborGraph
        The scaled rows, or their graph.
    labels : array-like of shape (n_samples,)
        Integers, booleans, text or categories. Negative and missing labels are noise.
    **options : dict
        Keyword arguments of `modularity_score`.

    Returns
    -------
    report : ModularityReport
        Both scores, with their terms.

    Examples
    --------
    >>> from sklearn_modularity import modularity_report
    >>> report = modularity_report([[0], [1], [2], [10], [11], [12]], list("aaabbb"), k=2)
    >>> report.groups["contribution"].tolist()
    [0.25, 0.25]
    """
    checked = check_options(**options)
    graph_input = check_graph_input(X, checked)
    encoded_labels = check_labels(labels, graph_input.n_samples)
    return build_report(resolve_graph(graph_input, checked.graph), encoded_labels, checked.score)
