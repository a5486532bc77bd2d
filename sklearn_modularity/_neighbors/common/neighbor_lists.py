"""Fixed-size neighbor lists, sorted by ascending distance, and the rule that breaks ties.

A list is one row of `distances` (float64) and one of `indices` (int32). Its length is a multiple
of LANE_COUNT: the last k entries are the neighbors, and those before are constant padding.
"""

from typing import Any

import numpy as np

from ..._utils.jit import register_helper
from ..._utils.typing import Array
from .intrinsics import LANE_COUNT, allocate_aligned, count_set_bits, insert_lane, mask_less_than

type NeighborLists = tuple[Array, Array]  # distances and indices, with one row per query

NO_NEIGHBOR = -1
NEW_QUERY = -1  # the query index of every new row, so that ties do not depend on the batch


def allocate_lists(query_count: int, k: int) -> NeighborLists:
    """Return empty padded lists, of shape (query_count, k rounded up to LANE_COUNT)."""
    shape = (query_count, k + -k % LANE_COUNT)
    distances = allocate_aligned(shape, np.float64)
    distances[:] = np.inf
    distances[:, :-k] = -np.inf
    indices = allocate_aligned(shape, np.int32)
    indices[:] = NO_NEIGHBOR
    return distances, indices


def remove_padding(lists: NeighborLists, k: int) -> NeighborLists:
    """Return views of shape (query_count, k)."""
    distances, indices = lists
    return distances[:, -k:], indices[:, -k:]


@register_helper
def hash_uint64(value: Any) -> Any:
    """Hash an integer, or an array of integers, to uint64 with the finalizer of SplitMix64."""
    z = np.uint64(value)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@register_helper
def compute_tie_rank(query: int, neighbor: int) -> int:
    """Return the rank of `neighbor` among equidistant neighbors of `query`. The lowest wins.

    The rank hashes both indices, so each query has its own order and ties create no hubs.
    """
    return hash_uint64((query << 32) + neighbor)


@register_helper
def is_farther(
    query: int, distance: float, neighbor: int, other_distance: float, other_neighbor: int
) -> bool:
    """Return whether `neighbor` sorts after `other_neighbor` in the list of `query`."""
    if distance != other_distance:
        return distance > other_distance
    return compute_tie_rank(query, neighbor) > compute_tie_rank(query, other_neighbor)


@register_helper
def push_neighbor(
    distances: Array, indices: Array, query: int, distance: float, neighbor: int
) -> None:
    """Insert `neighbor` into one padded list, if it is nearer than the last entry."""
    if not is_farther(query, distances[-1], indices[-1], distance, neighbor):
        return
    # Skip the nearer entries, and then the equidistant ones with a lower tie rank. Unsigned
    # indices, here and in the other kernels, avoid numba's check for negative ones.
    position = count_less_than(distances, distance)
    while is_farther(
        query, distance, neighbor, distances[np.uint64(position)], indices[np.uint64(position)]
    ):
        position += 1
    _insert_value(distances, position, distance)
    _insert_value(indices, position, neighbor)


@register_helper
def count_less_than(values: Array, threshold: float) -> int:
    """Count the values below `threshold`. Reads up to the next multiple of LANE_COUNT."""
    count = 0
    for start in range(0, len(values), LANE_COUNT):
        count += count_set_bits(mask_less_than(values, start, threshold))
    return count


@register_helper
def _insert_value(values: Array, position: int, value: float) -> None:
    """Insert `value` at `position` of a padded list, and drop the last entry."""
    start = len(values) - LANE_COUNT
    while start > position:
        insert_lane(values, start, 0, values[start - 1])
        start -= LANE_COUNT
    insert_lane(values, start, position - start, value)


@register_helper
def compute_kth_upper_bound(values: Array, value_count: int, minima: Array, k: int) -> float:
    """Return an upper bound on the k-th smallest of `values[:value_count]`.

    The values are split round-robin into `len(minima)` buckets, and the bound is the k-th smallest
    bucket minimum. `minima` is a buffer whose length is a multiple of LANE_COUNT. That many entries
    of `values` after `value_count` are overwritten.
    """
    bucket_count = len(minima)
    for bucket in range(bucket_count):
        values[value_count + bucket] = np.inf
        minima[bucket] = np.inf
    for start in range(0, value_count, bucket_count):
        chunk = values[start:]
        for bucket in range(bucket_count):
            minima[bucket] = np.minimum(minima[bucket], chunk[bucket])
    bound = 0.0
    for minimum in minima:
        bound = max(bound, minimum if count_less_than(minima, minimum) < k else 0.0)
    return bound
