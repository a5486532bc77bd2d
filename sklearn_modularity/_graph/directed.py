"""The directed k-NN graph of the calibrated score.

It has a node for each distinct row, and an edge to each of that row's nearest neighbors, so
mutual neighbors have two edges. The weight of an edge depends on the rank of the neighbor, and
on the smaller multiplicity of its endpoints, so that a frequently repeated row does not outweigh
the others.
"""

from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from .._neighbors import Neighbors
from .._utils.arrays import set_read_only
from .._utils.jit import compile_kernel
from .._utils.typing import Array
from .edge_list import EdgeList
from .landmarks import (
    compute_coordinates,
    compute_distance_priorities,
    compute_edge_length,
    compute_topology_priorities,
    sample_neighbor_edges,
)
from .shared_neighbors import weight_by_shared_neighbors

_SAMPLE_SIZE = 4096  # nodes that the distance floor and the dimension are estimated from
MIN_DISTINCT_COUNT = 32  # a value that has 1/32 of the rows is frequent, however many others are
_MIN_DISTANCE = 1e-9
_MAX_DIMENSION = 16  # a higher estimate reflects noise in many columns, not the shape of the data
_DEFAULT_DIMENSION = 4.0  # for a graph without distances
_NEIGHBORS_PER_ROOT = 0.6  # at most this times sqrt(node_count) neighbors have the full weight
_DISTANT_WEIGHT = 0.25


class NeighborDistances(NamedTuple):
    """The distances of the edges of a directed k-NN graph.

    Attributes
    ----------
    distances : ndarray of shape (node_count, k), float32
        Sorted in each row.
    floor : float
        Smaller distances are raised to this, so that near-duplicates cause no jump.
    multiplicities : ndarray of shape (node_count,), float64
        Rows of each node, relative to a typical node.
    duplicate_counts : ndarray of shape (node_count,), int64
        Neighbors at distance 0 that precede those in `distances`. They make a value that is both
        frequent and isolated a cluster like any other.
    """

    distances: Array
    floor: float
    multiplicities: Array
    duplicate_counts: Array


class DirectedGraph(NamedTuple):
    """The edges, with the geometry that the calibrated score needs.

    Attributes
    ----------
    edges : EdgeList
        The outgoing edges of each node, with float32 weights. A missing neighbor is an edge of
        weight 0 to the node itself.
    coordinates : ndarray of shape (node_count, LANDMARK_COUNT), float32
        Hop distances to the landmarks.
    length_sums : ndarray of shape (node_count,), float64
        Weighted sum of the lengths of each node's outgoing edges, in `coordinates`.
    log_radii : ndarray of shape (node_count,), float64
        Logarithm of each node's mean distance to its neighbors, or 0 if there are no distances.
    dimension : float
        Intrinsic dimension of the data.
    offsets : ndarray of shape (node_count + 1,), int64
        Node i represents the rows `order[offsets[i]:offsets[i + 1]]`.
    distances : NeighborDistances or None
        None for a graph without distances.
    """

    edges: EdgeList
    coordinates: Array
    length_sums: Array
    log_radii: Array
    dimension: float
    offsets: Array
    distances: NeighborDistances | None


def build_directed_graph(source: Neighbors | EdgeList) -> DirectedGraph:
    if isinstance(source, EdgeList):
        return _build_from_edges(source)
    return _build_from_neighbors(source)


def _build_from_edges(source: EdgeList) -> DirectedGraph:
    """Weight a user's edges by shared neighbors, with a mean of 1/2 in each direction."""
    node_count = len(source.degrees)
    adjacency = weight_by_shared_neighbors(source.to_sparse())
    mean_weight = adjacency.data.mean() if adjacency.nnz else 1.0
    edges = EdgeList(
        indptr=adjacency.indptr.astype(np.int64),
        indices=adjacency.indices.astype(np.uint32),
        degrees=adjacency.sum(axis=1) / mean_weight,
        weights=(adjacency.data / (2 * mean_weight)).astype(np.float32),
    )
    edges = _freeze_edges(edges)
    coordinates = compute_coordinates(edges, adjacency, compute_topology_priorities(adjacency))
    return DirectedGraph(
        edges=edges,
        coordinates=coordinates,
        length_sums=_sum_edge_lengths(edges, coordinates),
        log_radii=np.zeros(node_count),
        dimension=_DEFAULT_DIMENSION,
        offsets=np.arange(node_count + 1),
        distances=None,
    )


def _build_from_neighbors(neighbors: Neighbors) -> DirectedGraph:
    node_count, k = neighbors.neighbor_indices.shape
    distances, dimension = _summarize_distances(neighbors)
    edges = EdgeList(
        indptr=np.arange(node_count + 1, dtype=np.int64) * k,
        indices=np.empty(node_count * k, np.uint32),
        degrees=np.zeros(node_count),
        weights=np.empty(node_count * k, np.float32),
    )
    radii = np.empty(node_count)
    rank_weights = _compute_rank_weights(neighbors.k, k, node_count)
    _fill_edges(
        neighbors.neighbor_indices,
        *distances,
        rank_weights,
        edges.indices,
        edges.degrees,
        edges.get_weights(),
        radii,
    )
    edges = _freeze_edges(edges)

    priorities = compute_distance_priorities(distances.distances, distances.floor)
    coordinates = compute_coordinates(edges, sample_neighbor_edges(edges, k), priorities)
    return DirectedGraph(
        edges=edges,
        coordinates=coordinates,
        length_sums=_sum_edge_lengths(edges, coordinates),
        log_radii=np.log(radii),
        dimension=dimension,
        offsets=neighbors.offsets,
        distances=None if neighbors.distances is None else distances,
    )


def _summarize_distances(neighbors: Neighbors) -> tuple[NeighborDistances, float]:
    """Return the distances with their floor and the multiplicities, and the dimension."""
    node_count = len(neighbors.neighbor_indices)
    sample = slice(None, None, node_count // _SAMPLE_SIZE + 1)
    row_counts = np.diff(neighbors.offsets)
    median_count = np.median(row_counts[sample]) if node_count else 1
    multiplicities = row_counts / np.clip(row_counts.sum() / MIN_DISTINCT_COUNT, 1, median_count)
    duplicate_counts = (multiplicities.round() - 1).clip(0).astype(np.int64)

    is_neighbor = neighbors.neighbor_indices[sample] >= 0
    if neighbors.distances is None or not is_neighbor.any():
        distances = np.ones(neighbors.neighbor_indices.shape, np.float32)
        set_read_only([distances])
        floor = 1.0
        dimension = _DEFAULT_DIMENSION
    else:
        distances = neighbors.distances
        has_neighbors = is_neighbor[:, 0]
        sampled = np.where(is_neighbor, distances[sample], np.nan)[has_neighbors].astype(float)
        floor = _estimate_distance_floor(sampled, duplicate_counts[sample][has_neighbors])
        dimension = _estimate_dimension(sampled, floor)
    set_read_only([multiplicities, duplicate_counts])
    return NeighborDistances(distances, floor, multiplicities, duplicate_counts), dimension


def _estimate_distance_floor(distances: Array, duplicate_counts: Array) -> float:
    """Return the median distance to the second neighbor, with duplicates as neighbors.

    `distances` has the shape (sample_size, k), and NaN where a node has fewer than k neighbors.
    """
    last_ranks = (distances >= 0).sum(axis=1) - 1
    ranks = (1 - duplicate_counts).clip(0, last_ranks)
    second_distances = distances[np.arange(len(distances)), ranks]
    second_distances[duplicate_counts >= 2] = 0
    return max(float(np.median(second_distances)), _MIN_DISTANCE)


def _estimate_dimension(distances: Array, distance_floor: float) -> float:
    """Return Levina and Bickel's maximum likelihood estimate of the intrinsic dimension."""
    log_distances = np.log(np.maximum(distances, distance_floor))
    log_ratio_sum = np.nansum(np.nanmax(log_distances, axis=1)[:, None] - log_distances)
    ratio_count = np.sum(distances >= 0) - len(distances)
    return float(np.clip(ratio_count / max(log_ratio_sum, _MIN_DISTANCE), 1, _MAX_DIMENSION))


def _compute_rank_weights(requested_k: int, k: int, node_count: int) -> Array:
    """Return the weight of the edge to the first neighbor, to the second, and so on.

    The nearer half has weight 1, or fewer on small data. The others have a small weight, without
    which a random interval with few samples would disconnect elongated data.
    """
    size_limit = max(2, round(_NEIGHBORS_PER_ROOT * node_count**0.5))
    full_weight_count = min(ceil(requested_k / 2), size_limit)
    return np.where(np.arange(k) < full_weight_count, 1, _DISTANT_WEIGHT)


@compile_kernel
def _fill_edges(
    neighbor_indices: Array,
    distances: Array,
    distance_floor: float,
    multiplicities: Array,
    duplicate_counts: Array,
    rank_weights: Array,
    indices: Array,
    degrees: Array,
    weights: Array,
    radii: Array,
) -> None:
    """Fill the last four arrays, of which `degrees` is initially 0.

    `neighbor_indices` is that of `Neighbors`, the next four are the fields of
    `NeighborDistances`, and `rank_weights` has the shape (k,).
    """
    k = neighbor_indices.shape[1]
    for node in range(len(neighbor_indices)):
        distance_sum = 0.0
        neighbor_count = min(duplicate_counts[node], k)
        for rank in range(k):
            edge = node * k + rank
            neighbor = neighbor_indices[node, rank]
            if neighbor < 0:
                indices[edge] = node
                weights[edge] = 0
                continue
            if neighbor_count < k:
                distance_sum += distances[node, rank]
                neighbor_count += 1
            indices[edge] = neighbor
            weights[edge] = rank_weights[rank] * min(multiplicities[node], multiplicities[neighbor])
            degrees[node] += weights[edge]
            degrees[neighbor] += weights[edge]
        radii[node] = max(distance_sum / max(neighbor_count, 1), distance_floor)


def _freeze_edges(edges: EdgeList) -> EdgeList:
    """Make the arrays read-only now, so that each kernel is compiled for one array type."""
    set_read_only(edges)
    return edges


def _sum_edge_lengths(edges: EdgeList, coordinates: Array) -> Array:
    length_sums = np.empty(len(coordinates))
    set_read_only([coordinates])
    _fill_length_sums(edges.indptr, edges.indices, edges.get_weights(), coordinates, length_sums)
    set_read_only([length_sums])
    return length_sums


@partial(compile_kernel, fastmath={"reassoc", "contract"})
def _fill_length_sums(
    indptr: Array, indices: Array, weights: Array, coordinates: Array, length_sums: Array
) -> None:
    for node in range(len(coordinates)):
        length_sum = 0.0
        for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            length_sum += weights[edge] * compute_edge_length(coordinates, node, indices[edge])
        length_sums[node] = length_sum
