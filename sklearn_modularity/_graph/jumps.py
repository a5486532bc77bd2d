"""Discount the edges that a small cluster cannot avoid.

A cluster of at most k rows must have outgoing edges. Where a row's sorted distances jump after
the other rows of its cluster, the edges beyond the jump lose their weight to a self-loop. A jump
within a larger cluster is a random interval without samples, and is not discounted.
"""

from .._utils.arrays import set_read_only
from .._utils.jit import compile_kernel
from .._utils.typing import Array
from .directed import MIN_DISTINCT_COUNT, DirectedGraph
from .landmarks import compute_edge_length

UNKNOWN_SIZE = 0.0  # as a cluster size, this discounts every jump
_JUMP_RATIO = 1.5  # the smallest ratio of successive distances that is a jump
_JUMP_EXPONENT = 8  # how fast the weight decays with the size of a jump
_MIN_RETAINED_FRACTION = 0.02  # a smaller fraction of an edge's weight is rounded to 0
_MIN_NEIGHBORS_BEFORE_JUMP = 2  # a pair of rows is not a cluster


def discount_jumps(graph: DirectedGraph, cluster_sizes: Array) -> DirectedGraph:
    """Return the discounted graph, given the float64 node count of each node's cluster.

    The self-loops are not stored as edges, but are counted in the degrees.
    """
    if graph.distances is None:
        return graph
    weights = graph.edges.get_weights().copy()
    degrees = graph.edges.degrees.copy()
    length_sums = graph.length_sums.copy()
    _discount_jumps(
        *graph.distances,
        graph.distances.multiplicities.sum() / MIN_DISTINCT_COUNT,
        cluster_sizes,
        graph.coordinates,
        graph.edges.indices,
        weights,
        degrees,
        length_sums,
    )
    set_read_only([weights, degrees, length_sums])
    edges = graph.edges._replace(weights=weights, degrees=degrees)
    return graph._replace(edges=edges, length_sums=length_sums)


@compile_kernel
def _discount_jumps(
    distances: Array,
    floor: float,
    multiplicities: Array,
    duplicate_counts: Array,
    frequent_multiplicity: float,
    cluster_sizes: Array,
    coordinates: Array,
    indices: Array,
    weights: Array,
    degrees: Array,
    length_sums: Array,
) -> None:
    """Update the last three arrays. The first four are the fields of `NeighborDistances`."""
    k = distances.shape[1]
    for node in range(len(distances)):
        if cluster_sizes[node] > k:
            continue
        # Duplicates alone are a cluster if they are frequent, or isolated compared with the spacing
        # around their nearest neighbor. Otherwise each point of a lattice would be one.
        previous_distance = floor
        if multiplicities[node] < frequent_multiplicity and k > 1:
            previous_distance = max(floor, distances[indices[node * k], 1])
        retained_fraction = 1.0
        for rank in range(k):
            distance = max(distances[node, rank], floor)
            jump_distance = _JUMP_RATIO * previous_distance
            previous_distance = distance
            nearer_count = rank + duplicate_counts[node]
            is_within_cluster = rank < cluster_sizes[node] or cluster_sizes[node] == UNKNOWN_SIZE
            is_eligible = is_within_cluster and nearer_count >= _MIN_NEIGHBORS_BEFORE_JUMP
            if is_eligible and distance > jump_distance:
                decay = (jump_distance / distance) ** _JUMP_EXPONENT
                retained_fraction = min(retained_fraction, decay)
                if retained_fraction <= _MIN_RETAINED_FRACTION:
                    retained_fraction = 0.0
            if retained_fraction == 1 or rank + 1 < cluster_sizes[node]:
                continue
            edge = node * k + rank
            neighbor = indices[edge]
            lost_weight = weights[edge] * (1 - retained_fraction)
            weights[edge] *= retained_fraction
            length_sums[node] -= lost_weight * compute_edge_length(coordinates, node, neighbor)
            # The loop has the node's own multiplicity, and the edge had the smaller of the two.
            loop_weight = lost_weight * max(multiplicities[node] / multiplicities[neighbor], 1.0)
            degrees[node] += 2 * loop_weight - lost_weight
            degrees[neighbor] -= lost_weight
