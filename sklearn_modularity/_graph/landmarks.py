"""Coordinates of the nodes of a graph: their hop distances to a few landmark nodes.

They depend on the edges alone, so features, a matrix of their distances and the same columns in
another order all give the same coordinates.
"""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from .._neighbors import hash_uint64
from .._utils.jit import compile_kernel, register_helper
from .._utils.typing import Array
from .edge_list import EdgeList

LANDMARK_COUNT = 16
_HOP_EDGE_COUNT = 4  # neighbors of each node that the breadth-first search follows
_PRIORITY_NEIGHBOR_COUNT = 4
_RATIO_PERIODS = 64
_TIE_BREAK_SCALE = 2.0**-94  # turns a 64-bit hash into a number below 1e-9
_HASH_ROUNDS = 4


def sample_neighbor_edges(edges: EdgeList, k: int) -> sparse.csr_array:
    """Return a symmetric graph of a few evenly spaced ranks among each node's k neighbors.

    Its hop distances are nearly those of the whole graph, at a quarter of the cost.
    """
    node_count = len(edges.degrees)
    ranks = np.unique(np.arange(1, _HOP_EDGE_COUNT + 1) * k // _HOP_EDGE_COUNT - 1)
    ranks = ranks[ranks >= 0]
    indices = edges.indices.reshape(node_count, k).take(ranks, axis=1).ravel()
    return EdgeList(np.arange(node_count + 1) * len(ranks), indices, edges.degrees).to_sparse()


def compute_distance_priorities(distances: Array, floor: float) -> Array:
    """Return a pseudo-random number for each node that depends on its first `distances` alone.

    The landmarks then stay the same if X is rescaled, a row elsewhere is removed, or an approximate
    search misses a distant neighbor. A sawtooth function of a ratio is used in place of a hash,
    which would amplify rounding errors.
    """
    first_distances = distances[:, :1].sum(axis=1, dtype=np.float64)
    distance_sums = distances[:, :_PRIORITY_NEIGHBOR_COUNT].sum(axis=1, dtype=np.float64)
    sawtooth = (_RATIO_PERIODS * first_distances / distance_sums.clip(floor) + 0.5) % 1
    return sawtooth + hash_uint64(np.arange(len(distances))) * _TIE_BREAK_SCALE


def compute_topology_priorities(adjacency: sparse.csr_array) -> Array:
    """Return a Weisfeiler-Lehman hash of each node, with ties broken by a hash of its index."""
    pattern = (adjacency > 0).astype(np.uint64)
    hashes = hash_uint64(np.diff(pattern.indptr))
    for _ in range(_HASH_ROUNDS):
        hashes = hash_uint64(hashes + hash_uint64(pattern @ hashes))
    order = np.lexsort([hash_uint64(np.arange(len(hashes))), hashes])
    return np.argsort(order)


def compute_coordinates(edges: EdgeList, hop_graph: sparse.csr_array, priorities: Array) -> Array:
    """Return the smoothed hop distances, of shape (node_count, LANDMARK_COUNT) in float32.

    The landmarks of a connected component are its nodes with the lowest `priorities`. Distances
    to them mean nothing in another component, so each component is centered on the origin.
    """
    component_count, components = csgraph.connected_components(hop_graph, connection="strong")
    sizes = np.bincount(components)
    order = np.argsort(priorities)
    order = order[np.argsort(components[order], kind="stable")]
    starts = sizes.cumsum() - sizes
    landmarks = order[starts[:, None] + np.arange(LANDMARK_COUNT) % sizes[:, None]]

    node_count = len(components)
    hop_counts = np.zeros((node_count, LANDMARK_COUNT), np.float32)
    _count_hops(
        hop_graph.indptr.astype(np.int64),
        hop_graph.indices.astype(np.uint32),
        landmarks,
        np.zeros((3, node_count), np.uint16),
        np.empty((2, node_count + 1), np.uint32),
        hop_counts,
    )
    membership = sparse.csc_array(
        (1 / sizes[components], components, np.arange(node_count + 1)),
        shape=(component_count, node_count),
    )
    hop_counts -= (membership @ hop_counts).astype(np.float32)[components]
    coordinates = np.empty_like(hop_counts)
    _average_neighbors(edges.indptr, edges.indices, edges.get_weights(), hop_counts, coordinates)
    return coordinates


@compile_kernel
def _count_hops(
    indptr: Array, indices: Array, landmarks: Array, masks: Array, queues: Array, hop_counts: Array
) -> None:
    """Run a breadth-first search from all landmarks at once, with a bit for each.

    Parameters
    ----------
    indptr, indices : ndarray, int64 and uint32
        A symmetric graph in CSR layout.
    landmarks : ndarray of shape (component_count, LANDMARK_COUNT)
    masks : ndarray of shape (3, node_count), uint16
        Scratch space, initially 0.
    queues : ndarray of shape (2, node_count + 1), uint32
        Scratch space.
    hop_counts : ndarray of shape (node_count, LANDMARK_COUNT), float32
        Output, initially 0.
    """
    seen = masks[0]  # the landmarks whose search has reached each node
    arriving = masks[1]  # those that reach it at the current depth
    next_arriving = masks[2]
    queue = queues[0]
    next_queue = queues[1]
    queue_length = 0
    for component in range(len(landmarks)):
        for landmark in range(LANDMARK_COUNT):
            source = landmarks[component, landmark]
            queue[queue_length] = source
            queue_length += seen[source] == 0
            seen[source] |= 1 << landmark
            arriving[source] = seen[source]

    depth = np.float32(0)
    while queue_length:
        next_length = 0
        for node in queue[:queue_length]:
            mask = arriving[node]
            arriving[node] = 0
            for landmark in range(LANDMARK_COUNT):
                hop_counts[node, landmark] += depth * np.float32((np.int32(mask) >> landmark) & 1)
            for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
                neighbor = indices[edge]
                new_mask = mask & ~seen[neighbor]
                next_queue[np.uint64(next_length)] = neighbor
                next_length += (new_mask != 0) & (next_arriving[neighbor] == 0)
                next_arriving[neighbor] |= new_mask
                seen[neighbor] |= new_mask
        arriving, next_arriving = next_arriving, arriving
        queue, next_queue = next_queue, queue
        queue_length = next_length
        depth += np.float32(1)


@partial(compile_kernel, fastmath={"reassoc", "contract"})
def _average_neighbors(
    indptr: Array, indices: Array, weights: Array, values: Array, averages: Array
) -> None:
    """Average each row of `values` with those of its neighbors, which removes the integer steps."""
    for node in range(len(values)):
        total_weight = np.float32(1)
        for landmark in range(LANDMARK_COUNT):
            averages[node, landmark] = values[node, landmark]
        for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            weight = weights[edge]
            neighbor = indices[edge]
            total_weight += weight
            for landmark in range(LANDMARK_COUNT):
                averages[node, landmark] += weight * values[neighbor, landmark]
        for landmark in range(LANDMARK_COUNT):
            averages[node, landmark] /= total_weight


@partial(register_helper, fastmath={"reassoc", "contract"})
def compute_edge_length(coordinates: Array, source: int, target: int) -> float:
    squared_length = np.float32(0)
    for landmark in range(LANDMARK_COUNT):
        squared_length += (coordinates[source, landmark] - coordinates[target, landmark]) ** 2
    return np.sqrt(squared_length)
