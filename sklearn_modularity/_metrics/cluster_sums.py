"""The sums over nodes and edges, by cluster, that the calibrated score is computed from."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._graph.directed import DirectedGraph
from .._graph.jumps import discount_jumps
from .._graph.landmarks import LANDMARK_COUNT, compute_edge_length
from .._utils.jit import compile_kernel
from .._utils.typing import Array

_MIN_VOLUME = 1e-300  # avoids 0 / 0 for an empty cluster
_ROUNDING_DECIMALS = 4  # weights are float32


class ClusterSums(NamedTuple):
    """Each array has an entry for each cluster and a last one for noise.

    Sums over nodes are weighted by degree, and sums over edges by edge weight.

    Attributes
    ----------
    volume
        Sum of the degrees.
    mean_log_radius
        Mean of the nodes' log radii.
    internal_length
        Total length of the edges within the cluster.
    external_weight
        Weight of the edges with one endpoint in the cluster.
    noise_weight
        The part of `external_weight` whose other endpoint is noise.
    border_log_radius
        Sum over the external edges of the mean log radius of their endpoints.
    log_radius_rise
        Sum over the external edges of the amount, at least 0, by which the `mean_log_radius` of
        the other cluster exceeds that of this one.
    squared_norms
        Sum of the squared norms of the coordinates.
    coordinates
        Sum of the coordinates, with a column for each landmark.
    """

    volume: Array
    mean_log_radius: Array
    internal_length: Array
    external_weight: Array
    noise_weight: Array
    border_log_radius: Array
    log_radius_rise: Array
    squared_norms: Array
    coordinates: Array

    @property
    def internal_weight(self) -> Array:
        """Weight of the edges within the cluster, self-loops included."""
        return ((self.volume - self.external_weight) / 2).round(_ROUNDING_DECIMALS)


def compute_cluster_sums(graph: DirectedGraph, codes: Array, cluster_count: int) -> ClusterSums:
    """Sum by cluster. `codes` has the int32 cluster of each row in graph order, or -1 for noise."""
    codes = codes[: graph.offsets[-1]]
    if len(codes) > len(graph.coordinates):
        node_codes = codes[graph.offsets[:-1]]
        if not np.array_equal(node_codes.repeat(np.diff(graph.offsets)), codes):
            return _compute_fractional_sums(graph, codes, cluster_count)
        codes = node_codes
    cluster_sizes = np.bincount(codes + 1, minlength=cluster_count + 1)[1:]
    if _has_small_cluster(graph, cluster_sizes):
        graph = discount_jumps(graph, np.append(cluster_sizes, np.inf)[codes])
    scalar_sums = np.zeros((len(ClusterSums._fields) - 1, cluster_count + 1))
    coordinate_sums = np.zeros((cluster_count + 1, LANDMARK_COUNT))
    _accumulate_sums(
        graph.edges.indptr,
        graph.edges.indices,
        graph.edges.degrees,
        graph.edges.get_weights(),
        graph.length_sums,
        graph.coordinates,
        graph.log_radii,
        codes,
        scalar_sums,
        coordinate_sums,
    )
    return ClusterSums._make([*scalar_sums, coordinate_sums])


def _has_small_cluster(graph: DirectedGraph, cluster_sizes: Array) -> bool:
    """Return whether a cluster has too few nodes to contain all neighbors of one of them."""
    k = 0 if graph.distances is None else graph.distances.distances.shape[1]
    return bool(np.any((cluster_sizes > 0) & (cluster_sizes <= k)))


@partial(compile_kernel, fastmath={"reassoc", "contract"})
def _accumulate_sums(
    indptr: Array,
    indices: Array,
    degrees: Array,
    weights: Array,
    length_sums: Array,
    coordinates: Array,
    log_radii: Array,
    codes: Array,
    scalar_sums: Array,
    coordinate_sums: Array,
) -> None:
    """Fill the rows of `scalar_sums` in the order of the fields of `ClusterSums`."""
    volume = scalar_sums[0]
    mean_log_radius = scalar_sums[1]
    internal_length = scalar_sums[2]
    external_weight = scalar_sums[3]
    noise_weight = scalar_sums[4]
    border_log_radius = scalar_sums[5]
    log_radius_rise = scalar_sums[6]
    squared_norms = scalar_sums[7]

    for node, cluster in enumerate(codes):
        degree = degrees[node]
        volume[cluster] += degree
        mean_log_radius[cluster] += degree * log_radii[node]
        coordinate_sum = coordinate_sums[cluster]
        squared_norm = 0.0
        for landmark in range(LANDMARK_COUNT):
            coordinate_sum[landmark] += degree * coordinates[node, landmark]
            squared_norm += np.float64(coordinates[node, landmark]) ** 2
        squared_norms[cluster] += degree * squared_norm
    for cluster in range(len(volume)):
        mean_log_radius[cluster] /= max(volume[cluster], _MIN_VOLUME)

    for node, cluster in enumerate(codes):
        length_sum = length_sums[node]
        for edge in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            neighbor = indices[edge]
            other = codes[neighbor]
            if other == cluster:
                continue
            weight = np.float64(weights[edge])
            length_sum -= weight * compute_edge_length(coordinates, node, neighbor)
            edge_log_radius = weight * (log_radii[node] + log_radii[neighbor]) / 2
            joins_clusters = (cluster >= 0) & (other >= 0)
            rise = weight * (mean_log_radius[other] - mean_log_radius[cluster]) * joins_clusters
            for source, target, source_rise in ((cluster, other, rise), (other, cluster, -rise)):
                external_weight[source] += weight
                noise_weight[source] += weight * (target < 0)
                border_log_radius[source] += edge_log_radius
                log_radius_rise[source] += max(source_rise, 0.0)
        internal_length[cluster] += length_sum


def _compute_fractional_sums(graph: DirectedGraph, codes: Array, cluster_count: int) -> ClusterSums:
    """Compute the sums when duplicates differ in label, so that nodes are split among clusters."""
    row_counts = np.diff(graph.offsets)
    membership = sparse.csr_array(
        ((1 / row_counts).repeat(row_counts), codes % (cluster_count + 1), graph.offsets),
        shape=(len(row_counts), cluster_count + 1),
        copy=True,
    )
    membership.sum_duplicates()
    cluster_sizes = np.bincount(membership.indices, minlength=cluster_count + 1)[:-1]
    graph = discount_jumps(graph, membership @ np.append(cluster_sizes, np.inf))

    edges = graph.edges
    degrees = edges.degrees
    log_radii = graph.log_radii
    coordinates = graph.coordinates.astype(float)
    weights = edges.to_sparse().astype(float)
    # Duplicates in different clusters make a self-loop an external edge.
    weights += sparse.diags_array(degrees - weights.sum(axis=1))
    lengths = np.empty(len(edges.indices))
    _fill_edge_lengths(edges.indptr, edges.indices, graph.coordinates, lengths)
    weighted_lengths = edges._replace(weights=edges.get_weights() * lengths).to_sparse()

    volume = degrees @ membership
    mean_log_radius = (degrees * log_radii) @ membership / volume.clip(_MIN_VOLUME)
    weight_to_cluster = weights @ membership
    internal_degrees = membership * weight_to_cluster
    all_log_radii = (degrees * log_radii + weights @ log_radii) @ membership / 2
    weight_between = (membership.T @ weight_to_cluster).tocsr()
    pairs = weight_between[:-1, :-1].tocoo()
    rises = pairs.data * (mean_log_radius[pairs.col] - mean_log_radius[pairs.row]).clip(0)
    return ClusterSums(
        volume=volume,
        mean_log_radius=mean_log_radius,
        internal_length=(membership * (weighted_lengths @ membership)).sum(axis=0) / 2,
        external_weight=(volume - internal_degrees.sum(axis=0)).round(_ROUNDING_DECIMALS),
        noise_weight=weight_between[:, -1].toarray(),
        border_log_radius=all_log_radii - log_radii @ internal_degrees,
        log_radius_rise=np.bincount(pairs.row, rises, cluster_count + 1),
        squared_norms=(degrees * (coordinates**2).sum(axis=1)) @ membership,
        coordinates=membership.T @ (degrees[:, None] * coordinates),
    )


@compile_kernel
def _fill_edge_lengths(indptr: Array, indices: Array, coordinates: Array, lengths: Array) -> None:
    for node in range(len(coordinates)):
        for edge in range(indptr[node], indptr[node + 1]):
            lengths[edge] = compute_edge_length(coordinates, node, indices[edge])
