"""Exact search in many columns, by float32 matrix products and lazy float64 refinement.

One product gives the distances between two blocks, and updates the lists of both. Each distance is
known to within an error margin, and a list stores its upper bound. A distance is recomputed in
float64 only if the margins leave open which entry to evict, or the order of two entries. The
neighbors are therefore those of a float64 search.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..._utils.jit import compile_kernel, register_helper
from ..._utils.threads import ThreadPool
from ..._utils.typing import Array
from ..common.block_pairs import compare_block_pairs
from ..common.intrinsics import LANE_COUNT
from ..common.neighbor_lists import (
    NeighborLists,
    allocate_lists,
    compute_kth_upper_bound,
    is_farther,
    push_neighbor,
)
from ..common.points import Points, round_distance
from ..common.screening import SCREEN_ROWS, screen_pairs
from .product_index import ProductIndex, compute_fast_distance

# A list entry is a point index with a flag for the precision of its distance. No flag means exact.
_FLOAT32_FLAG = 1 << 30  # from the matrix product
_FAST_SUM_FLAG = 1 << 29  # from `compute_fast_distance`
_INDEX_MASK = _FAST_SUM_FLAG - 1

_FAST_SUM_UPPER_FACTOR = 1 + 1e-9  # from a fast sum to its upper bound
_FAST_SUM_LOWER_FACTOR = 1 - 3e-9  # from that upper bound to the lower bound
_FAST_SUM_RANGE = (1e-290, 1e290)  # in which those factors hold
_MAX_EXACT_SUM_COLUMNS = 32  # with so few, the exact sum is as fast
_MIN_FIRST_BOUND_RATIO = 0.9  # of the lower to the upper bound on the nearest distance
_FINALIZE_CHUNK_SIZE = 2048


class _SearchState(NamedTuple):
    """The neighbor lists, and the fields of `BlockedPoints` that their updates need."""

    distances: Array  # padded lists by position: upper bounds, in the original units
    entries: Array  # padded lists by position: point indices with precision flags
    thresholds: Array  # (n_points,) float32, by position: upper bounds on the scaled k-th distance
    lower_norms: Array
    error_margins: Array
    order: Array
    offsets: Array
    k: int
    squared_unit: float


def search_blocked_products(points: Points, k: int, pool: ThreadPool) -> NeighborLists:
    """Search dense points under the euclidean or the cosine metric."""
    point_count = len(points.rows)
    index = ProductIndex(points, pool)
    blocks = index.blocks
    state = _SearchState(
        *allocate_lists(point_count, k),
        thresholds=np.full(point_count, np.inf, np.float32),
        lower_norms=blocks.lower_norms,
        error_margins=blocks.error_margins,
        order=blocks.order,
        offsets=blocks.boxes.offsets,
        k=k,
        squared_unit=index.scaling.squared_unit,
    )

    def create_arguments() -> tuple[object, ...]:
        return points, blocks.scaled, state, *index.allocate_buffers()

    compare_block_pairs(_compare_blocks, blocks.boxes, state.thresholds, create_arguments, pool)
    distances = np.empty((point_count, k))
    indices = np.empty((point_count, k), np.int32)
    finalize_chunk = partial(_finalize_lists, points, state, distances, indices)
    pool.run_chunks(finalize_chunk, point_count, _FINALIZE_CHUNK_SIZE)
    return distances, indices


@partial(register_helper, allocates=True, inline=False)
def _compare_blocks(
    a: int, b: int, points: Points, scaled: Array, state: _SearchState, tile: Array, pairs: Array
) -> None:
    """Multiply blocks `a <= b`, and add each pair that passes the screen to both lists."""
    thresholds = state.thresholds
    lower_norms = state.lower_norms
    a_start = state.offsets[a]
    a_size = state.offsets[a + 1] - a_start
    b_start = state.offsets[b]
    b_size = state.offsets[b + 1] - b_start
    products = tile[: a_size * b_size].reshape(a_size, b_size)
    np.dot(scaled[a_start : a_start + a_size], scaled[b_start : b_start + b_size].T, products)
    if a == b and 2 * state.k + LANE_COUNT <= a_size:
        _initialize_thresholds(state, a_start, products, tile[products.size :])

    for first in range(a_start, a_start + a_size, SCREEN_ROWS):
        chunk = products[first - a_start : first - a_start + SCREEN_ROWS]
        pair_count = screen_pairs(
            chunk,
            b_size,
            thresholds[first:],
            thresholds[b_start:],
            lower_norms[first:],
            lower_norms[b_start:],
            pairs,
        )
        for pair in pairs[:pair_count]:
            i = first + pair % SCREEN_ROWS
            j = b_start + pair // SCREEN_ROWS
            if i >= j:  # the product of a block with itself has each pair twice
                continue
            product = products[i - a_start, j - b_start]
            lower_bound = lower_norms[i] + lower_norms[j] - np.float32(2) * product
            for direction in range(2):  # a loop, so that the helper is inlined once
                position, other_position = (i, j) if direction else (j, i)
                if lower_bound <= thresholds[position]:
                    _add_candidate(points, state, position, other_position, lower_bound)


@partial(register_helper, inline=False)
def _initialize_thresholds(state: _SearchState, start: int, products: Array, buffer: Array) -> None:
    """Bound the k-th distances in a block from its own `products`, which avoids most insertions.

    `start` is the first position of the block, and `buffer` holds three rows of `products`.
    """
    size = len(products)
    lower_norms = state.lower_norms[start:]
    bucket_minima = buffer[: (2 * state.k // LANE_COUNT + 1) * LANE_COUNT]
    lower_bounds = buffer[size:]
    max_margin = 0.0
    for position in range(start, start + size):
        margin = state.error_margins[state.order[position]] / state.squared_unit
        max_margin = margin if margin > max_margin else max_margin
    for i in range(size):
        for j in range(size):
            lower_bounds[j] = lower_norms[i] + lower_norms[j] - np.float32(2) * products[i, j]
        lower_bounds[i] = np.inf
        kth_bound = compute_kth_upper_bound(lower_bounds, size, bucket_minima, state.k)
        state.thresholds[start + i] = kth_bound + 2 * max_margin


@register_helper
def _add_candidate(
    points: Points, state: _SearchState, position: int, other_position: int, lower_bound: float
) -> None:
    """Add `other_position` to the list at `position`, and evict the provably farthest entry."""
    distances = state.distances[position]
    entries = state.entries[position]
    margins = state.error_margins
    query = state.order[position]
    neighbor = state.order[other_position]

    # `entry` is the one that is outside the list. It is refined until it is provably farthest.
    distance = lower_bound * state.squared_unit + margins[query] + margins[neighbor]
    entry = neighbor | _FLOAT32_FLAG
    while True:
        if is_farther(query, distances[-1], entries[-1], distance, entry):
            evicted_distance = distances[-1]
            evicted_entry = entries[-1]
            push_neighbor(distances, entries, query, distance, entry)
            distance = evicted_distance
            entry = evicted_entry
        if entry <= _INDEX_MASK:  # exact, or NO_NEIGHBOR
            break
        if _compute_lower_bound(margins, query, distance, entry) > distances[-1]:
            break
        distance, entry = _refine_entry(points, query, entry)

    threshold = distances[-1] / state.squared_unit
    if threshold < state.thresholds[position]:
        state.thresholds[position] = threshold


@compile_kernel
def _finalize_lists(
    points: Points,
    state: _SearchState,
    out_distances: Array,
    out_indices: Array,
    start: int,
    stop: int,
) -> None:
    """Settle the order within the lists at `start:stop`, and write them to the outputs by point.

    An output distance is the midpoint between its bounds.
    """
    k = state.k
    margins = state.error_margins
    for position in range(start, stop):
        distances = state.distances[position, -k:]
        entries = state.entries[position, -k:]
        query = state.order[position]
        while _refine_overlaps(points, margins, query, distances, entries):
            _sort_list(distances, entries, query)
        for rank in range(k):
            lower_bound = _compute_lower_bound(margins, query, distances[rank], entries[rank])
            out_distances[query, rank] = (lower_bound + distances[rank]) / 2
            out_indices[query, rank] = entries[rank] & _INDEX_MASK


@register_helper
def _refine_overlaps(
    points: Points, margins: Array, query: int, distances: Array, entries: Array
) -> bool:
    """Refine the adjacent entries whose bounds overlap, and return whether any was refined.

    The first entry is also refined if its margin is large relative to its distance.
    """
    has_refined = False
    for rank in range(len(entries)):
        previous_rank = rank - 1 if rank else 0
        previous_bound = distances[previous_rank] if rank else _MIN_FIRST_BOUND_RATIO * distances[0]
        if _compute_lower_bound(margins, query, distances[rank], entries[rank]) > previous_bound:
            continue
        for overlapping in range(previous_rank, rank + 1):
            entry = int(np.int64(entries[overlapping]))  # one signature for `_refine_entry`
            if entry > _INDEX_MASK:
                distances[overlapping], entries[overlapping] = _refine_entry(points, query, entry)
                has_refined = True
    return has_refined


@register_helper
def _sort_list(distances: Array, entries: Array, query: int) -> None:
    """Sort one list by insertion, since few entries are out of order."""
    for unsorted_rank in range(1, len(entries)):
        distance = distances[unsorted_rank]
        entry = entries[unsorted_rank]
        rank = unsorted_rank
        while rank > 0 and is_farther(
            query, distances[rank - 1], entries[rank - 1], distance, entry
        ):
            distances[rank] = distances[rank - 1]
            entries[rank] = entries[rank - 1]
            rank -= 1
        distances[rank] = distance
        entries[rank] = entry


@register_helper
def _compute_lower_bound(margins: Array, query: int, upper_bound: float, entry: int) -> float:
    if entry & _FLOAT32_FLAG:
        return upper_bound - (margins[query] + margins[entry & _INDEX_MASK])
    return upper_bound * _FAST_SUM_LOWER_FACTOR if entry & _FAST_SUM_FLAG else upper_bound


@partial(register_helper, inline=False)
def _refine_entry(points: Points, query: int, entry: int) -> tuple[float, int]:
    """Return the upper bound and the entry at the next higher precision."""
    X, rows, scales = points
    neighbor = entry & _INDEX_MASK
    x = X[rows[query]]
    y = X[rows[neighbor]]
    x_scale = scales[query]
    y_scale = scales[neighbor]
    if entry & _FLOAT32_FLAG and len(x) > _MAX_EXACT_SUM_COLUMNS:
        total = compute_fast_distance(x, x_scale, y, y_scale)
        if _FAST_SUM_RANGE[0] < total < _FAST_SUM_RANGE[1]:
            return total * _FAST_SUM_UPPER_FACTOR, neighbor | _FAST_SUM_FLAG
    total = 0.0
    for column in range(len(x)):
        total += (x[column] * x_scale - y[column] * y_scale) ** 2
    return round_distance(total), neighbor
