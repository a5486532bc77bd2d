"""The nodes that are being clustered, and the conversion between their labels and row labels."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy import sparse

from .._data.features import Features
from .._graph.sample_graph import SampleGraph
from .._neighbors import embed_rows
from .._utils.typing import Array
from .agglomeration import Agglomeration
from .connectivity import restrict_edges
from .local_moving import WeightedGraph, aggregate_graph
from .multilevel import build_partition_graph

NOISE = -1
# A centroid is estimated from a sample of its cluster. All samples together have about this size.
_CENTROID_SAMPLE_SIZE = 2000
_MIN_SAMPLES_PER_CENTROID = 8


@dataclass(frozen=True)
class Partitioner:
    """A subgraph of the distinct rows. Labels of its nodes are int32 and consecutive from 0.

    Attributes
    ----------
    sample_graph : SampleGraph
    features : Features or None
        The rows of `sample_graph`, if they are known.
    nodes : ndarray of shape (node_count,)
        The ascending indices in `sample_graph.directed` of the nodes of `graph`.
    graph : WeightedGraph
    """

    sample_graph: SampleGraph
    features: Features | None
    nodes: Array
    graph: WeightedGraph
    _merge_trees: dict[bytes, Agglomeration] = field(default_factory=dict, init=False)

    @classmethod
    def from_graph(cls, sample_graph: SampleGraph, features: Features | None) -> Self:
        """Take all nodes that have an edge. A single distinct row is a cluster without one."""
        graph = build_partition_graph(sample_graph.directed)
        whole = cls(sample_graph, features, np.arange(graph.node_count), graph)
        is_connected = graph.degrees > 0
        return whole if is_connected.all() or graph.node_count == 1 else whole.select(is_connected)

    def select(self, is_selected: Array) -> Self:
        """Return the subgraph that is induced by a boolean mask of the nodes."""
        adjacency = self.graph.to_sparse()[is_selected][:, is_selected]
        graph = WeightedGraph.from_sparse(adjacency)
        return type(self)(self.sample_graph, self.features, self.nodes[is_selected], graph)

    @property
    def row_counts(self) -> Array:
        """The number of duplicate rows of each node."""
        return np.diff(self.sample_graph.directed.offsets)[self.nodes]

    def check_cluster_count(self, name: str, count: int | None) -> None:
        """Raise if the value `count` of the parameter `name` exceeds the node count."""
        if count is not None and count > len(self.nodes):
            raise ValueError(
                f"{name}={count} must be <= {len(self.nodes)}, the number of distinct rows that "
                f"have neighbors (n_samples={self.row_counts.sum()})."
            )

    def to_row_labels(self, labels: Array) -> Array:
        """Return the label of each row of X, and `NOISE` for the rows outside the subgraph."""
        offsets = self.sample_graph.directed.offsets
        node_labels = np.full(len(offsets) - 1, NOISE, np.int32)
        node_labels[self.nodes] = labels
        row_labels = np.full(self.sample_graph.n_samples, NOISE, np.int32)
        row_labels[self.sample_graph.order[: offsets[-1]]] = node_labels.repeat(np.diff(offsets))
        return row_labels

    def to_node_labels(self, row_labels: Array) -> Array:
        return row_labels[self._get_first_rows(self.nodes)].astype(np.int32)

    def sort_labels(self, labels: Array) -> Array:
        """Renumber clusters by descending size, and then by their first node."""
        sizes = np.bincount(labels, self.row_counts)
        first_nodes = np.full(len(sizes), len(labels))
        first_nodes[labels[::-1]] = np.arange(len(labels))[::-1]
        return np.argsort(np.lexsort([first_nodes, -sizes])).astype(np.int32)[labels]

    def start_agglomeration(self, labels: Array, parents: Array | None = None) -> Agglomeration:
        """Prepare to merge the clusters. Those with different `parents` are not adjacent."""
        cluster_graph = aggregate_graph(self.graph, labels)
        if parents is not None:
            cluster_graph = restrict_edges(cluster_graph, parents)
        sizes = np.bincount(labels, self.row_counts)
        return Agglomeration(cluster_graph, sizes, self._compute_centroids(labels))

    def get_merge_tree(self, labels: Array) -> Agglomeration:
        """Return the complete agglomeration, which the candidates and the hierarchy share."""
        key = labels.tobytes()
        if key not in self._merge_trees:
            self._merge_trees[key] = self.start_agglomeration(labels)
            self._merge_trees[key].merge_to_count(1, join_components=True)
        return self._merge_trees[key]

    def _compute_centroids(self, labels: Array) -> Array | None:
        """Average the embedding of evenly spaced nodes of each cluster."""
        if self.features is None:
            return None
        node_counts = np.bincount(labels)
        sample_size = max(_CENTROID_SAMPLE_SIZE // len(node_counts), _MIN_SAMPLES_PER_CENTROID)
        sample_counts = np.minimum(node_counts, sample_size)
        indptr = np.concatenate([[0], sample_counts.cumsum()])
        clusters = np.arange(len(node_counts)).repeat(sample_counts)
        quantiles = (np.arange(len(clusters)) - indptr[clusters] + 0.5) / sample_counts[clusters]
        cluster_starts = node_counts.cumsum() - node_counts
        positions = cluster_starts[clusters] + (quantiles * node_counts[clusters]).astype(int)
        sample = np.argsort(labels, kind="stable")[positions]

        coordinates = embed_rows(self.features, self._get_first_rows(self.nodes[sample]))
        if coordinates is None:
            return None
        weights = self.row_counts[sample]
        weights = weights / np.bincount(clusters, weights)[clusters]
        return sparse.csr_array((weights, np.arange(len(sample)), indptr)) @ coordinates

    def _get_first_rows(self, nodes: Array) -> Array:
        return self.sample_graph.order[self.sample_graph.directed.offsets[nodes]]
