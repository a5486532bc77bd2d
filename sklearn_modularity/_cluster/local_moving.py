"""The two steps of the Louvain method (Blondel et al., 2008): local moving and aggregation."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._utils.jit import compile_kernel
from .._utils.typing import Array

_MIN_GAIN = 1e-9  # smaller differences in modularity gain are rounding errors


class WeightedGraph(NamedTuple):
    """A symmetric graph without self-loops, in CSR layout.

    Attributes
    ----------
    indptr : ndarray of shape (node_count + 1,), int64
    indices : ndarray of shape (2 * edge_count,), uint32
    weights : ndarray of shape (2 * edge_count,), float32
        All positive.
    degrees : ndarray of shape (node_count,), float64
        They include the edges that aggregation has removed.
    """

    indptr: Array
    indices: Array
    weights: Array
    degrees: Array

    @classmethod
    def from_sparse(cls, adjacency: sparse.csr_array) -> WeightedGraph:
        return cls(
            adjacency.indptr.astype(np.int64),
            adjacency.indices.astype(np.uint32),
            adjacency.data.astype(np.float32, copy=False),
            adjacency.sum(axis=1).astype(np.float64),
        )

    @property
    def node_count(self) -> int:
        return len(self.degrees)

    def to_sparse(self) -> sparse.csr_array:
        shape = (self.node_count, self.node_count)
        return sparse.csr_array((self.weights, self.indices, self.indptr), shape=shape)


def move_nodes(
    graph: WeightedGraph, labels: Array, resolution: float, order: Array, max_passes: int
) -> None:
    """Move each node to the adjacent cluster with the largest modularity gain.

    `labels` (int32, below `node_count`) is updated in place. Only the nodes in `order` (int64)
    can move, and they are visited in that order.
    """
    cluster_count = int(labels.max()) + 1
    _move_nodes(
        *graph,
        labels,
        resolution / graph.degrees.sum(),
        order,
        max_passes,
        np.bincount(labels, graph.degrees, cluster_count),
        np.zeros(cluster_count),
        np.ones(graph.node_count, np.bool_),
    )


@compile_kernel
def _move_nodes(
    indptr: Array,
    indices: Array,
    weights: Array,
    degrees: Array,
    labels: Array,
    penalty: float,
    order: Array,
    max_passes: int,
    volumes: Array,
    cluster_weights: Array,
    is_active: Array,
) -> None:
    """The gain of a cluster is its weight to the node, less `penalty * degree * volume`.

    `volumes` has the degree sum of each cluster, and `cluster_weights` is scratch space of zeros.
    A node is visited again only if one of its neighbors has moved to another cluster than its own.
    """
    for _ in range(max_passes):
        move_count = 0
        for node in order:
            if not is_active[node]:
                continue
            is_active[node] = False
            start = np.uint64(indptr[node])
            stop = np.uint64(indptr[node + 1])
            current = labels[node]
            external_count = 0
            for edge in range(start, stop):
                external_count += labels[indices[edge]] != current
            if not external_count:
                continue

            for edge in range(start, stop):
                cluster_weights[np.uint32(labels[indices[edge]])] += weights[edge]
            volumes[current] -= degrees[node]
            node_penalty = penalty * degrees[node]
            best = current
            best_gain = cluster_weights[current] - node_penalty * volumes[current] + _MIN_GAIN
            for edge in range(start, stop):
                cluster = np.uint32(labels[indices[edge]])
                gain = cluster_weights[cluster] - node_penalty * volumes[cluster]
                if cluster_weights[cluster] > 0 and gain > best_gain:
                    best = cluster
                    best_gain = gain + _MIN_GAIN
                cluster_weights[cluster] = 0
            volumes[best] += degrees[node]
            if best != current:
                labels[node] = best
                move_count += 1
                for edge in range(start, stop):
                    is_active[indices[edge]] |= labels[indices[edge]] != best
        if not move_count:
            break


def find_connected_parts(graph: WeightedGraph, labels: Array) -> Array:
    """Number the connected components of all clusters from 0, in the order of their first nodes."""
    parts = np.full(graph.node_count, -1, np.int32)
    stack = np.empty(graph.node_count + 1, np.uint32)
    _label_connected_parts(graph.indptr, graph.indices, labels.astype(np.int32), parts, stack)
    return parts


@compile_kernel
def _label_connected_parts(
    indptr: Array, indices: Array, unvisited_labels: Array, parts: Array, stack: Array
) -> None:
    """Fill `parts` by depth-first search. The label of a visited node is overwritten with -1."""
    part_count = 0
    for root in range(len(parts)):
        label = unvisited_labels[root]
        if label < 0:
            continue
        unvisited_labels[root] = -1
        stack[0] = root
        stack_size = 1
        while stack_size:
            stack_size -= 1
            node = stack[stack_size]
            parts[node] = part_count
            for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
                neighbor = indices[edge]
                if unvisited_labels[neighbor] == label:
                    unvisited_labels[neighbor] = -1
                    stack[stack_size] = neighbor
                    stack_size += 1
        part_count += 1


def aggregate_graph(
    graph: WeightedGraph, labels: Array, is_source: Array | None = None
) -> WeightedGraph:
    """Return the graph with a node for each cluster. `labels` (int32) are consecutive from 0.

    With a boolean mask of the clusters, only those in `is_source` get their outgoing edges.
    """
    cluster_count = int(labels.max()) + 1
    capacity = min(len(graph.indices), cluster_count**2) + 1
    indptr = np.zeros(cluster_count + 1, np.int64)
    indices = np.empty(capacity, np.uint32)
    weights = np.empty(capacity, np.float32)
    nodes = np.arange(len(labels)) if is_source is None else np.flatnonzero(is_source[labels])
    members = nodes[np.argsort(labels[nodes], kind="stable")]
    _sum_edges(*graph[:3], labels, members, np.zeros(cluster_count), indptr, indices, weights)
    np.maximum.accumulate(indptr, out=indptr)
    edge_count = indptr[-1]
    degrees = np.bincount(labels, graph.degrees)
    return WeightedGraph(indptr, indices[:edge_count].copy(), weights[:edge_count].copy(), degrees)


@compile_kernel
def _sum_edges(
    indptr: Array,
    indices: Array,
    weights: Array,
    labels: Array,
    members: Array,
    cluster_weights: Array,
    new_indptr: Array,
    new_indices: Array,
    new_weights: Array,
) -> None:
    """Fill the last three arrays. `members` has the nodes sorted by cluster.

    This is `M.T @ A @ M` without its diagonal, several times as fast as SciPy's two products.
    """
    first_edge = 0
    edge_count = 0
    for position, node in enumerate(members):
        cluster = labels[node]
        for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            other = labels[indices[edge]]
            if other != cluster:
                new_indices[np.uint64(edge_count)] = other
                edge_count += cluster_weights[np.uint32(other)] == 0
                cluster_weights[np.uint32(other)] += weights[edge]
        if position + 1 == len(members) or labels[members[position + 1]] != cluster:
            for edge in range(first_edge, edge_count):
                new_weights[edge] = cluster_weights[new_indices[edge]]
                cluster_weights[new_indices[edge]] = 0
            new_indptr[cluster + 1] = edge_count
            first_edge = edge_count
