"""Exact search in few columns, with a k-d tree that is traversed once per leaf of queries.

A traversal starts at the leaf of the queries. It prunes a node only if the node's bounding box is
beyond the current k-th distance of every query. All distances are computed in float64.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._utils.jit import compile_kernel, register_helper
from ..._utils.threads import ThreadPool
from ..._utils.typing import Array
from ..common.intrinsics import (
    LANE_COUNT,
    allocate_aligned,
    count_set_bits,
    find_lowest_bit,
    mask_at_most,
    mask_less_than,
)
from ..common.median_split import split_into_blocks
from ..common.neighbor_lists import (
    NeighborLists,
    allocate_lists,
    count_less_than,
    push_neighbor,
    remove_padding,
)
from ..common.points import MAX_DISTANCE, Points, round_distance

_LEAF_SIZE = 2 * LANE_COUNT  # measured against 16 and 64
_MIN_LEAVES_PER_TASK = 16  # enough work to start a thread for
_MAX_LEAVES_PER_TASK = 64
_STACK_SIZE = 64  # exceeds the depth of any tree
# A threshold exceeds the k-th distance by these, to include ties and what `round_distance` lowers.
_THRESHOLD_FACTOR = 1 + 1e-12
_THRESHOLD_OFFSET = 1e-300
# Measured against the blocked searches. The tree has the lower fixed cost, so it is faster on small
# input. On large input, each further column needs twice as many points.
_MAX_ALWAYS_FASTER_COLUMNS = 7
_MAX_ALWAYS_FASTER_SIZE = 7000  # points times columns
_MIN_POINTS_PER_ORTHANT = 90


class _KDTree(NamedTuple):
    """Node 1 is the root, and node i has the children 2i and 2i + 1. The leaves come last."""

    leaves: Array  # (n_nonempty_leaves, n_features, _LEAF_SIZE) float64; the last one is padded
    lower: Array  # (2 * n_leaves, n_features) float64: bounding boxes, inf for an empty node
    upper: Array  # the same, with -inf for an empty node
    order: Array  # as in `Blocks`, with one block per leaf
    offsets: Array
    is_squared: bool  # false for the manhattan metric


class _Buffers(NamedTuple):
    """The work arrays of one task. All but `stack` have one entry per lane of a leaf."""

    thresholds: Array  # float64: slightly above the current k-th distance of each query
    distances: Array  # float64
    sorted_lanes: Array  # int32
    stack: Array  # int64: the nodes that remain to be visited


def is_kd_tree_faster(point_count: int, column_count: int) -> bool:
    """Return whether the k-d tree is faster than the blocked searches."""
    return (
        column_count <= _MAX_ALWAYS_FASTER_COLUMNS
        or point_count * column_count <= _MAX_ALWAYS_FASTER_SIZE
        or point_count >> column_count >= _MIN_POINTS_PER_ORTHANT
    )


def search_kd_tree(points: Points, k: int, pool: ThreadPool, *, is_squared: bool) -> NeighborLists:
    """Search dense points by squared euclidean distance if `is_squared`, or else by manhattan."""
    tree = _build_tree(points.gather_rows(), is_squared, pool)
    distances = np.empty((len(tree.order), k))
    indices = np.empty((len(tree.order), k), np.int32)

    def search_chunk(start: int, stop: int) -> None:
        queries = tree.order[tree.offsets[start] : tree.offsets[stop]]
        lists = allocate_lists(len(queries), k)
        buffers = _Buffers(
            thresholds=np.empty(_LEAF_SIZE),
            distances=allocate_aligned((_LEAF_SIZE,), np.float64),
            sorted_lanes=np.empty(_LEAF_SIZE, np.int32),
            stack=np.empty(_STACK_SIZE, np.int64),
        )
        _search_leaves(tree, start, stop, *lists, buffers)
        distances[queries], indices[queries] = remove_padding(lists, k)

    leaves_per_thread = math.ceil(len(tree.leaves) / pool.size)
    chunk_size = min(max(leaves_per_thread, _MIN_LEAVES_PER_TASK), _MAX_LEAVES_PER_TASK)
    pool.run_chunks(search_chunk, len(tree.leaves), chunk_size)
    return distances, indices


def _build_tree(X: Array, is_squared: bool, pool: ThreadPool) -> _KDTree:
    """X is float64 of shape (n_points, n_features)."""
    point_count, column_count = X.shape
    blocks = split_into_blocks(X, _LEAF_SIZE, pool, fill_blocks=True)
    leaf_count = len(blocks.offsets) - 1
    nonempty_count = (point_count + _LEAF_SIZE - 1) // _LEAF_SIZE
    padded_order = blocks.order.take(np.arange(nonempty_count * _LEAF_SIZE), mode="clip")
    padded = X.take(padded_order, axis=0)
    leaves = allocate_aligned((nonempty_count, column_count, _LEAF_SIZE), np.float64)
    leaves[:] = padded.reshape(nonempty_count, _LEAF_SIZE, column_count).transpose(0, 2, 1)

    lower = np.full((2 * leaf_count, column_count), np.inf)
    upper = np.full((2 * leaf_count, column_count), -np.inf)
    nonempty_nodes = slice(leaf_count, leaf_count + nonempty_count)
    unpadded = padded[:point_count]
    lower[nonempty_nodes], upper[nonempty_nodes] = blocks.compute_boxes(unpadded, unpadded)
    for depth in reversed(range(leaf_count.bit_length() - 1)):
        parents = slice(1 << depth, 2 << depth)
        left_children = slice(2 << depth, 4 << depth, 2)
        right_children = slice((2 << depth) + 1, 4 << depth, 2)
        lower[parents] = np.minimum(lower[left_children], lower[right_children])
        upper[parents] = np.maximum(upper[left_children], upper[right_children])
    return _KDTree(leaves, lower, upper, blocks.order, blocks.offsets, is_squared)


@compile_kernel
def _search_leaves(
    tree: _KDTree,
    first_leaf: int,
    stop_leaf: int,
    distances: Array,
    indices: Array,
    buffers: _Buffers,
) -> None:
    """Fill the padded lists of the points in `first_leaf:stop_leaf`, which are by position."""
    leaf_count = len(tree.offsets) - 1
    thresholds = buffers.thresholds
    stack = buffers.stack
    for query_leaf in range(first_leaf, stop_leaf):
        query_node = leaf_count + query_leaf
        query_count = tree.offsets[query_leaf + 1] - tree.offsets[query_leaf]
        first_list = tree.offsets[query_leaf] - tree.offsets[first_leaf]
        for lane in range(_LEAF_SIZE):
            thresholds[lane] = np.inf if lane < query_count else -1.0
        top = _initialize_stack(query_node, stack)
        while top >= 0:
            node = stack[top]
            top -= 1
            active_mask = _mask_queries_in_range(tree, query_leaf, node, buffers)
            if not active_mask:
                continue
            if node < leaf_count:
                nearer_child = _select_nearer_child(tree, node, query_node)
                stack[top + 1] = nearer_child ^ 1  # its sibling
                stack[top + 2] = nearer_child
                top += 2
                continue
            leaf = node - leaf_count
            if leaf >= len(tree.leaves):  # empty
                continue
            while active_mask:
                lane = find_lowest_bit(active_mask)
                active_mask &= active_mask - 1
                row = first_list + lane
                thresholds[lane] = _scan_leaf(
                    tree, query_leaf, lane, leaf, distances[row], indices[row], buffers
                )


@register_helper
def _initialize_stack(node: int, stack: Array) -> int:
    """Push the siblings along the path from the root, and then `node`. Return the top index."""
    depth = 0
    while node >> depth > 1:
        depth += 1
    for level in range(depth):
        stack[level] = (node >> (depth - 1 - level)) ^ 1
    stack[depth] = node
    return depth


@register_helper
def _compute_box_distances(
    tree: _KDTree, leaf: int, lower: Array, upper: Array, out: Array
) -> None:
    """Write the distance from each point of `leaf` to a box, which may be a single point."""
    for lane in range(_LEAF_SIZE):
        out[lane] = 0.0
    for column in range(len(lower)):
        minimum = lower[column]
        maximum = upper[column]
        for lane in range(_LEAF_SIZE):
            value = tree.leaves[leaf, column, lane]
            clipped = minimum if minimum > value else value
            clipped = maximum if maximum < clipped else clipped
            difference = value - clipped
            out[lane] += difference * difference if tree.is_squared else abs(difference)


@register_helper
def _mask_queries_in_range(tree: _KDTree, query_leaf: int, node: int, buffers: _Buffers) -> int:
    """Return a bit mask of the queries whose distance to `node` is within their threshold."""
    _compute_box_distances(tree, query_leaf, tree.lower[node], tree.upper[node], buffers.distances)
    low_bits = mask_at_most(buffers.distances, 0, buffers.thresholds)
    high_bits = mask_at_most(buffers.distances, LANE_COUNT, buffers.thresholds)
    return low_bits | high_bits << LANE_COUNT


@register_helper
def _mask_leaf_less_than(values: Array, threshold: float) -> int:
    """Return `values < threshold` as a bit mask, for _LEAF_SIZE values."""
    low_bits = mask_less_than(values, 0, threshold)
    high_bits = mask_less_than(values, LANE_COUNT, threshold)
    return low_bits | high_bits << LANE_COUNT


@register_helper
def _select_nearer_child(tree: _KDTree, node: int, query_node: int) -> int:
    """Return the child of `node` whose box center is nearer to that of `query_node`."""
    lower = tree.lower
    upper = tree.upper
    left = 2 * node
    left_excess = 0.0
    for column in range(lower.shape[1]):
        doubled_center = lower[query_node, column] + upper[query_node, column]
        left_excess += (lower[left, column] + upper[left, column] - doubled_center) ** 2
        left_excess -= (lower[left + 1, column] + upper[left + 1, column] - doubled_center) ** 2
    return left + (left_excess > 0)


@register_helper
def _scan_leaf(
    tree: _KDTree,
    query_leaf: int,
    query_lane: int,
    leaf: int,
    distances: Array,
    indices: Array,
    buffers: _Buffers,
) -> float:
    """Push the points of `leaf` into the list of one query, and return its new threshold."""
    coordinates = tree.leaves[query_leaf, :, query_lane]
    _compute_box_distances(tree, leaf, coordinates, coordinates, buffers.distances)
    points = tree.order[tree.offsets[leaf] : tree.offsets[leaf + 1]]
    candidate_mask = (1 << len(points)) - 1  # excludes the padding
    if leaf == query_leaf:  # visited first, so the list is empty
        candidate_mask ^= 1 << query_lane
        if _fill_empty_list(distances, indices, points, candidate_mask, buffers):
            candidate_mask = 0
    elif distances[-1] < MAX_DISTANCE:
        candidate_mask &= _mask_leaf_less_than(buffers.distances, buffers.thresholds[query_lane])

    query = tree.order[tree.offsets[query_leaf] + query_lane]
    while candidate_mask:
        lane = np.uint64(find_lowest_bit(candidate_mask))
        candidate_mask &= candidate_mask - 1
        distance = round_distance(buffers.distances[lane])
        push_neighbor(distances, indices, query, distance, points[lane])
    if distances[-1] >= MAX_DISTANCE:  # distances that overflow tie with it
        return np.inf
    return distances[-1] * _THRESHOLD_FACTOR + _THRESHOLD_OFFSET


@register_helper
def _fill_empty_list(
    distances: Array, indices: Array, points: Array, candidate_mask: int, buffers: _Buffers
) -> bool:
    """Fill one list from a leaf by a rank sort, which has no branches, unlike `push_neighbor`.

    If two candidates tie, the list stays empty and the result is False.
    """
    _, leaf_distances, sorted_lanes, _ = buffers
    for lane in range(_LEAF_SIZE):
        is_candidate = candidate_mask >> lane & 1
        leaf_distances[lane] = round_distance(leaf_distances[lane]) if is_candidate else np.inf
    rank_mask = 0
    for lane in range(_LEAF_SIZE):
        rank = count_set_bits(_mask_leaf_less_than(leaf_distances, leaf_distances[lane]))
        sorted_lanes[np.uint64(rank)] = lane
        rank_mask |= 1 << rank
    candidate_count = count_set_bits(candidate_mask)
    if count_set_bits(rank_mask) <= candidate_count:  # the other lanes share one more rank
        return False

    padding_count = count_less_than(distances, 0.0)
    for rank in range(min(len(distances) - padding_count, candidate_count)):
        source = np.uint64(sorted_lanes[rank])
        target = np.uint64(padding_count + rank)
        distances[target] = leaf_distances[source]
        indices[target] = points[source]
    return True
