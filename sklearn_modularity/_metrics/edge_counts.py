"""Edge counts by cluster and by node. On a weighted graph, every count is a sum of weights."""

from math import fsum
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._graph.edge_list import EdgeList
from .._utils.jit import compile_kernel
from .._utils.typing import Array


class ClusterEdgeCounts(NamedTuple):
    """The terms of plain modularity.

    Attributes
    ----------
    internal : ndarray of shape (cluster_count,)
        Edges with both endpoints in the cluster, e_c.
    volume : ndarray of shape (cluster_count,)
        Sum of the degrees in the cluster, vol_c.
    total_volume : float
        Sum of all degrees, 2E, noise included. It is 1 for a graph without edges.
    """

    internal: Array
    volume: Array
    total_volume: float


def count_cluster_edges(edges: EdgeList, codes: Array, cluster_count: int) -> ClusterEdgeCounts:
    """Count in one pass. `codes` has the int32 cluster of each node, or -1 for noise."""
    dtype = np.int64 if edges.weights is None else np.float64
    internal, volume = np.zeros((2, cluster_count + 1), dtype)  # code -1 indexes the last entry
    _accumulate_cluster_edges(*edges, codes, internal, volume)
    # fsum makes the total independent of the order of the clusters.
    total_volume = volume.sum() if edges.weights is None else fsum(volume[volume != 0].tolist())
    return ClusterEdgeCounts(internal[:-1], volume[:-1], float(total_volume) or 1.0)


@compile_kernel
def _accumulate_cluster_edges(
    indptr: Array,
    indices: Array,
    degrees: Array,
    weights: Array | None,
    codes: Array,
    internal: Array,
    volume: Array,
) -> None:
    for node in range(len(codes)):
        cluster = codes[node]
        internal_weight = 0
        for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            weight = 1 if weights is None else weights[edge]
            internal_weight += weight * (codes[indices[edge]] == cluster)
        internal[cluster] += internal_weight
        volume[cluster] += degrees[node]


def count_node_edges(
    edges: EdgeList, codes: Array, cluster_count: int
) -> tuple[Array, sparse.csr_array]:
    """Split the edges of each node by the cluster of their other endpoint.

    Returns
    -------
    internal_degrees : ndarray of shape (node_count,)
        Edges within the node's own cluster, and 0 for noise.
    external_counts : csr_array of shape (node_count, cluster_count)
        Edges to each other cluster.
    """
    internal_degrees = np.zeros(len(codes))
    external = np.empty((2, len(edges.indices)), np.int32)
    external_count = _find_external_edges(
        edges.indptr, edges.indices, edges.weights, codes, internal_degrees, external
    )
    lower_nodes, edge_indices = external[:, :external_count]
    upper_nodes = edges.indices.take(edge_indices).astype(np.int32)
    if edges.weights is None:
        weights = np.ones(external_count, np.int64)
    else:
        weights = edges.weights[edge_indices]

    nodes = np.concatenate([lower_nodes, upper_nodes])
    other_clusters = codes.take(np.concatenate([upper_nodes, lower_nodes]))
    is_cluster = other_clusters >= 0
    external_counts = sparse.coo_array(
        (np.tile(weights, 2)[is_cluster], (nodes[is_cluster], other_clusters[is_cluster])),
        shape=(len(codes), cluster_count),
    )
    return internal_degrees, external_counts.tocsr()


@compile_kernel
def _find_external_edges(
    indptr: Array,
    indices: Array,
    weights: Array | None,
    codes: Array,
    internal_degrees: Array,
    external: Array,
) -> int:
    """Return the number of edges whose endpoints differ in code, and fill `internal_degrees`.

    The first columns of `external` receive the lower node and the index of each such edge.
    """
    external_count = 0
    for node in range(len(codes)):
        cluster = codes[node]
        internal_degree = 0.0
        for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            other_cluster = codes[indices[edge]]
            weight = 1 if weights is None else weights[edge]
            internal_weight = weight * ((other_cluster == cluster) & (cluster >= 0))
            internal_degree += internal_weight
            internal_degrees[indices[edge]] += internal_weight
            external[0, external_count] = node
            external[1, external_count] = edge
            external_count += other_cluster != cluster
        internal_degrees[node] += internal_degree
    return external_count
