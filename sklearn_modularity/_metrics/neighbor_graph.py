"""The public interface to a graph."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._data.features import build_features, check_adjacency
from .._data.labels import check_labels
from .._data.metric import MetricLike, check_metric
from .._data.options import GraphOptions, ScoreOptions, Seed
from .._data.tables import read_table
from .._graph.edge_list import build_unweighted_edges, build_weighted_edges
from .._graph.sample_graph import SampleGraph
from .._utils.persistence import VersionedMixin
from .report import ModularityReport, build_report
from .score import compute_score


class NeighborGraph(VersionedMixin):
    """An undirected graph on the rows of a data set, to score labels on.

    Build one with `from_features` or `from_adjacency`.

    Examples
    --------
    >>> from sklearn_modularity import NeighborGraph
    >>> graph = NeighborGraph.from_features([[0], [1], [2], [10], [11], [12]], k=2)
    >>> graph.n_edges, graph.modularity([0, 0, 0, 1, 1, 1])
    (6, 0.5)
    """

    _graph: SampleGraph

    def __init__(self) -> None:
        raise TypeError("Build a NeighborGraph with from_features or from_adjacency.")

    @classmethod
    def _from_sample_graph(cls, graph: SampleGraph) -> Self:
        instance = cls.__new__(cls)
        instance._graph = graph
        return instance

    @classmethod
    def from_features(
        cls,
        X: ArrayLike,
        *,
        k: int = 15,
        metric: MetricLike = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> Self:
        """Join each row of X to its `k` nearest neighbors.

        Parameters
        ----------
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            The scaled rows, or a square distance matrix for `metric="precomputed"`.
        k : int, default=15
            Number of neighbors of each row.
        metric : str or callable, default="euclidean"
            The distance, as in `modularity_score`.
        metric_params : dict or None, default=None
            Arguments of the metric.
        algorithm : {"auto", "exact", "approximate"}, default="auto"
            The neighbor search, as in `modularity_score`.
        random_state : int, RandomState or None, default=0
            Seed of the approximate search.
        n_jobs : int or None, default=None
            Number of threads. None uses all that the process is allowed.

        Returns
        -------
        graph : NeighborGraph
            The graph, which is not added to the cache.
        """
        options = GraphOptions(k=k, algorithm=algorithm, random_state=random_state, n_jobs=n_jobs)
        features = build_features(read_table(X), check_metric(metric, metric_params))
        return cls._from_sample_graph(SampleGraph.from_features(features, options))

    @classmethod
    def from_adjacency(cls, A: ArrayLike, *, weighted: bool = False) -> Self:
        """Take a graph of your own, such as scanpy's `adata.obsp["connectivities"]`.

        Parameters
        ----------
        A : {array-like, sparse matrix} of shape (n_samples, n_samples)
            Rows i and j are joined if `A[i, j]` or `A[j, i]` is not zero. The diagonal is
            ignored.
        weighted : bool, default=False
            Give each edge the larger of `A[i, j]` and `A[j, i]` as its weight. The entries must
            be similarities, not distances. By default every edge has weight 1.

        Returns
        -------
        graph : NeighborGraph
            The graph.
        """
        adjacency = check_adjacency(A, weighted)
        if weighted:
            triangle = sparse.triu(adjacency.maximum(adjacency.T), 1, format="csr")
            edges = build_weighted_edges(sparse.csr_array(triangle))
        else:
            edges = build_unweighted_edges(adjacency.indptr, adjacency.indices)
        return cls._from_sample_graph(SampleGraph.from_edges(edges))

    @property
    def n_samples(self) -> int:
        """Number of rows."""
        return self._graph.n_samples

    @property
    def n_edges(self) -> int:
        """Number of edges, each counted once."""
        return len(self._graph.union.indices)

    @property
    def exact(self) -> bool:
        """False if the neighbor search was approximate."""
        return self._graph.exact

    @property
    def nbytes(self) -> int:
        """The approximate size in memory once both scores have been computed."""
        return self._graph.nbytes

    def modularity(
        self,
        labels: ArrayLike,
        *,
        resolution: float = 1.0,
        calibrated: bool = False,
        clip: bool = True,
    ) -> float:
        """Score `labels` on this graph.

        Parameters
        ----------
        labels : array-like of shape (n_samples,)
            Integers, booleans, text or categories. Negative and missing labels are noise.
        resolution : float, default=1.0
            A value above 1 favors smaller clusters, and a value below 1 larger ones.
        calibrated : bool, default=False
            Return the calibrated score, which compares each cluster's external edges with those of
            an arbitrary subset. Use it to choose the number of clusters.
        clip : bool, default=True
            Return 0 in place of a negative value.

        Returns
        -------
        score : float
            As in `modularity_score`.
        """
        options = ScoreOptions(resolution, calibrated, clip)
        return compute_score(self._graph, check_labels(labels, self.n_samples), options)

    def report(
        self,
        labels: ArrayLike,
        *,
        resolution: float = 1.0,
        calibrated: bool = False,
        clip: bool = True,
    ) -> ModularityReport:
        """Break the value of `modularity` down by cluster and by row.

        Parameters
        ----------
        labels : array-like of shape (n_samples,)
            Integers, booleans, text or categories. Negative and missing labels are noise.
        resolution : float, default=1.0
            A value above 1 favors smaller clusters, and a value below 1 larger ones.
        calibrated : bool, default=False
            Return the calibrated score, which compares each cluster's external edges with those of
            an arbitrary subset. Use it to choose the number of clusters.
        clip : bool, default=True
            Return 0 in place of a negative value.

        Returns
        -------
        report : ModularityReport
            Both scores, with their terms.
        """
        options = ScoreOptions(resolution, calibrated, clip)
        return build_report(self._graph, check_labels(labels, self.n_samples), options)

    def to_sparse(self) -> sparse.csr_array:
        """Convert the graph to an adjacency matrix.

        Returns
        -------
        adjacency : csr_array of shape (n_samples, n_samples)
            The symmetric matrix of ones or weights, in the order of the rows.
        """
        nodes = np.argsort(self._graph.order)
        return self._graph.union.to_sparse()[nodes][:, nodes].sorted_indices()

    def __repr__(self) -> str:
        return (
            f"NeighborGraph(n_samples={self.n_samples}, n_edges={self.n_edges}, exact={self.exact})"
        )


def get_sample_graph(graph: NeighborGraph) -> SampleGraph:
    return graph._graph
