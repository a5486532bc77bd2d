"""A score, broken down by cluster and by row."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from .._data.labels import EncodedLabels
from .._data.options import ScoreOptions
from .._graph.sample_graph import SampleGraph
from .._utils.arrays import divide_or_zero, find_row_argmax
from .._utils.persistence import VersionedMixin
from .._utils.text import MAX_DISPLAY_ROWS, format_html_table, format_text_table
from .._utils.typing import Array
from .calibrated import compute_calibrated_score, compute_cluster_quality
from .edge_counts import count_cluster_edges, count_node_edges
from .modularity import compute_leak, compute_modularity, compute_modularity_terms
from .score import compute_score

if TYPE_CHECKING:
    import pandas

# Thresholds of `ModularityReport.reading`.
_HIGH_SEPARATION = 0.75
_MAX_ARBITRARY_SCORE = 0.1
_LOW_SCORE = 0.3
_HIGH_SCORE = 0.6


@dataclass(frozen=True, eq=False, repr=False)
class ModularityReport(VersionedMixin):
    """The terms of a score. Get one from `modularity_report` or a `report` method.

    Attributes
    ----------
    score : float
        The value that the scorer or function returns under the same options.
    plain_q : float
        Plain modularity before clipping.
    calibrated_score : float
        The value for `calibrated=True`.
    noise_share : float
        Fraction of the rows that are in no cluster.
    groups : dict of arrays of shape (n_clusters,)
        The table by cluster, largest first: "label" as given, "size", "inside_edges", "volume",
        "leak" (0 if no edge leaves the cluster, about 1 for random rows), "separation" (the term
        of the calibrated score: 1 if no edge leaves, 0 for an arbitrary subset), "contribution"
        (these sum to `plain_q`) and "leaks_to" (the label of the other cluster that it shares
        most edges with, or None).
    edges_between : csr_array of shape (n_clusters, n_clusters)
        Number of edges between each two clusters, in the order of `groups`. The diagonal is empty.
    own_share : ndarray of shape (n_samples,)
        The fraction of each row's edges that are within its cluster: low on a border, 0 for noise.
    leans_to : ndarray of shape (n_samples,)
        The label of the other cluster that each row shares most edges with, or None if there is
        none. Noise rows have one too. A tie goes to the larger cluster.
    n_edges : int
        Number of edges in the graph.
    total_weight : float
        Weight of all edges. On a weighted graph, every edge count above is a sum of weights.
    exact : bool
        False if the neighbor search was approximate.
    space : str
        The features that the graph was built on.
    metric : str or None
        The metric of the graph.
    route : str
        How the labels were obtained.
    """

    score: float
    plain_q: float
    calibrated_score: float
    noise_share: float
    groups: dict[str, Array]
    edges_between: sparse.csr_array
    own_share: Array
    leans_to: Array
    n_edges: int
    total_weight: float
    exact: bool
    space: str
    metric: str | None
    route: str

    @property
    def reading(self) -> str:
        """Both scores in words. This is a rule of thumb, not a test."""
        sizes = self.groups["size"]
        if len(sizes) == 0:
            return "all rows are noise"
        if len(sizes) == 1:
            return "there is only one cluster"
        if sizes @ self.groups["separation"] / len(self.own_share) > _HIGH_SEPARATION:
            return "the clusters are well separated"
        if self.calibrated_score < _MAX_ARBITRARY_SCORE and self.plain_q >= _LOW_SCORE:
            return "the clusters are no better than an arbitrary partition"
        if max(self.calibrated_score, self.plain_q) < _LOW_SCORE:
            return "many edges run between clusters"
        if min(self.calibrated_score, self.plain_q) > _HIGH_SCORE:
            return "most edges are within clusters"
        return "the clusters are partly separated"

    def to_frame(self) -> pandas.DataFrame:
        """Convert `groups` to a pandas DataFrame.

        Returns
        -------
        table : DataFrame
            A row for each cluster, largest first.
        """
        import pandas

        return pandas.DataFrame(self.groups).infer_objects()

    def __repr__(self) -> str:
        return format_text_table(self._format_summary(), self._get_displayed_columns())

    def _repr_html_(self) -> str:
        return format_html_table(self._format_summary(), self._get_displayed_columns())

    def _get_displayed_columns(self) -> dict[str, Array]:
        return {name: column[:MAX_DISPLAY_ROWS] for name, column in self.groups.items()}

    def _format_summary(self) -> list[str]:
        scores = (
            f"Score: {self.score:.3f}; calibrated: {self.calibrated_score:.3f}; "
            f"plain Q: {self.plain_q:.3f} ({self.reading})"
        )
        cluster_count = len(self.groups["size"])
        sizes = (
            f"Rows: {len(self.own_share):,}; noise: {self.noise_share:.1%}; "
            f"clusters: {cluster_count:,}"
        )
        if cluster_count > MAX_DISPLAY_ROWS:
            sizes += f" (the {MAX_DISPLAY_ROWS} largest are shown)"
        edge_kind = "edges" if self.exact else "approximate edges"
        graph = f"Graph: {self.n_edges:,} {edge_kind} on {self.space}"
        if self.metric:
            graph += f"; metric: {self.metric}"
        return [scores, sizes, f"{graph}; labels: {self.route}"]


def build_report(
    graph: SampleGraph, labels: EncodedLabels, options: ScoreOptions
) -> ModularityReport:
    edges = graph.union
    sizes = np.bincount(labels.codes + 1)[1:]
    largest_first = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    cluster_count = len(largest_first)
    # In the next two arrays, the last entry is for the code -1.
    size_ranks = np.full(len(sizes) + 1, -1, np.int32)
    size_ranks[largest_first] = np.arange(cluster_count)
    names = np.array([*(labels.names[code] for code in largest_first.tolist()), None], object)
    node_codes = size_ranks.take(labels.codes.take(graph.order))

    counts = count_cluster_edges(edges, node_codes, cluster_count)
    internal_degrees, external_counts = count_node_edges(edges, node_codes, cluster_count)
    edges_between = _sum_by_cluster(external_counts, node_codes)
    own_share = np.empty(graph.n_samples)
    own_share[graph.order] = divide_or_zero(internal_degrees, edges.degrees)
    adjacent_clusters = np.empty(graph.n_samples, np.intp)
    adjacent_clusters[graph.order] = find_row_argmax(external_counts)
    quality = compute_cluster_quality(graph, labels)

    return ModularityReport(
        score=compute_score(graph, labels, options),
        plain_q=compute_modularity(graph, labels, options.resolution),
        calibrated_score=compute_calibrated_score(quality),
        noise_share=1 - int(sizes.sum()) / graph.n_samples,
        groups={
            "label": names[:-1],
            "size": sizes[largest_first],
            "inside_edges": counts.internal,
            "volume": counts.volume,
            "leak": compute_leak(counts),
            "separation": quality.separation[largest_first],
            "contribution": compute_modularity_terms(counts, options.resolution),
            "leaks_to": names[find_row_argmax(edges_between)],
        },
        edges_between=edges_between,
        own_share=own_share,
        leans_to=names[adjacent_clusters],
        n_edges=len(edges.indices),
        total_weight=float(edges.degrees.sum() / 2),
        exact=graph.exact,
        space="X as given",
        metric=graph.metric_name,
        route="as given",
    )


def _sum_by_cluster(node_counts: sparse.csr_array, codes: Array) -> sparse.csr_array:
    """Sum the rows of a (node_count, cluster_count) matrix by cluster, without noise."""
    node_count, cluster_count = node_counts.shape
    membership = sparse.csc_array(
        (np.ones(node_count, node_counts.dtype), codes + 1, np.arange(node_count + 1)),
        shape=(cluster_count + 1, node_count),
    )
    return (membership @ node_counts).tocsr()[1:]
