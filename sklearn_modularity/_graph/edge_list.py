"""An undirected graph in CSR layout, with each edge stored once."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._utils.jit import compile_kernel
from .._utils.persistence import register_record
from .._utils.typing import Array


@register_record
class EdgeList(NamedTuple):
    """Node i has an edge to each node in `indices[indptr[i]:indptr[i + 1]]`.

    Attributes
    ----------
    indptr : ndarray of shape (node_count + 1,), int64
    indices : ndarray of shape (edge_count,), uint32
    degrees : ndarray of shape (node_count,)
        Total weight of the edges at each node, whichever endpoint stores them.
    weights : ndarray of shape (edge_count,) or None
        None means that each edge has weight 1.
    """

    indptr: Array
    indices: Array
    degrees: Array
    weights: Array | None = None

    def get_weights(self) -> Array:
        """Return the weight of each edge, also for an unweighted graph."""
        return np.ones(len(self.indices)) if self.weights is None else self.weights

    def to_sparse(self) -> sparse.csr_array:
        """Return the symmetric adjacency matrix."""
        node_count = len(self.degrees)
        index_dtype = sparse.get_index_dtype(maxval=max(2 * len(self.indices), node_count))
        stored = sparse.csr_array(
            (self.get_weights(), self.indices.astype(index_dtype), self.indptr.astype(index_dtype)),
            shape=(node_count, node_count),
        )
        return stored + stored.T


def build_weighted_edges(triangle: sparse.csr_array) -> EdgeList:
    """Make an edge of each entry of a strictly triangular matrix."""
    degrees = triangle.sum(axis=0) + triangle.sum(axis=1)
    indptr = triangle.indptr.astype(np.int64)
    return EdgeList(indptr, triangle.indices.astype(np.uint32), degrees, triangle.data)


def build_unweighted_edges(indptr: Array, indices: Array) -> EdgeList:
    """Symmetrize a directed graph in CSR layout, ignoring self-loops and negative indices.

    Each connected pair gets one edge, which is stored at its lower node.
    """
    node_count = len(indptr) - 1
    offsets = np.zeros(node_count + 2, np.int64)
    upper_nodes = np.empty(len(indices) + 1, np.uint32)
    degrees = np.zeros(node_count, np.int32)
    last_seen_at = np.full(node_count, -1, np.int32)
    indices = indices.astype(np.int32, copy=False).view()
    indices.flags.writeable = False  # one array type, so that the kernel is compiled once
    _sort_by_lower_node(indptr.astype(np.int64), indices, offsets, upper_nodes)
    edge_count = _deduplicate_edges(offsets, upper_nodes, degrees, last_seen_at)
    return EdgeList(offsets[:-1], upper_nodes[:edge_count].copy(), degrees)


@compile_kernel
def _sort_by_lower_node(indptr: Array, indices: Array, offsets: Array, upper_nodes: Array) -> None:
    """Group the directed edges by their lower node with a counting sort.

    On return, node i is the lower node of `upper_nodes[offsets[i]:offsets[i + 1]]`. `offsets`
    starts as zeros and has one extra entry. `upper_nodes` has an extra entry that receives the
    ignored edges, which avoids a branch. Unsigned indices skip numba's wraparound check.
    """
    node_count = len(indptr) - 1
    for node in range(node_count):
        upward_count = 0
        for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            neighbor = indices[entry]
            offsets[np.uint64(neighbor + 2)] += (neighbor >= 0) & (neighbor < node)
            upward_count += neighbor > node
        offsets[node + 2] += upward_count
    for node in range(node_count):
        offsets[node + 2] += offsets[node + 1]

    # From here on, offsets[i + 1] is the next free position of node i.
    discard_position = np.uint64(len(upper_nodes) - 1)
    for node in range(node_count):
        own_position = np.uint64(offsets[node + 1])
        for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            neighbor = indices[entry]
            is_upward = neighbor > node
            is_downward = (neighbor >= 0) & (neighbor < node)
            neighbor_position = np.uint64(offsets[np.uint64(neighbor + 1)])
            other_position = neighbor_position if is_downward else discard_position
            position = own_position if is_upward else other_position
            upper_nodes[position] = neighbor if is_upward else node
            offsets[np.uint64(neighbor + 1)] += is_downward
            own_position += np.uint64(is_upward)
        offsets[node + 1] = own_position


@compile_kernel
def _deduplicate_edges(
    offsets: Array, upper_nodes: Array, degrees: Array, last_seen_at: Array
) -> int:
    """Compact `offsets` and `upper_nodes` in place, fill `degrees` and return the edge count."""
    edge_count = 0
    start = 0
    for node in range(len(degrees)):
        stop = offsets[node + 1]
        for neighbor in upper_nodes[start:stop]:
            is_new = last_seen_at[neighbor] != node
            last_seen_at[neighbor] = node
            upper_nodes[np.uint64(edge_count)] = neighbor
            edge_count += is_new
            degrees[neighbor] += is_new
        start = stop
        offsets[node + 1] = edge_count
        degrees[node] += edge_count - offsets[node]
    return edge_count
