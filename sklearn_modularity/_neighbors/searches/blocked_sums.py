"""Exact search under the metrics of `additive_metrics.py`.

A tile holds the distances between two blocks of rows, and updates the lists of both. The sums are
computed in float64, so they need no refinement.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from ..._data.metric import Metric
from ..._utils.jit import register_helper
from ..._utils.threads import ThreadPool
from ..._utils.typing import Array
from ..common.additive_metrics import (
    ColumnSum,
    Term,
    compute_set_sizes,
    create_accumulator,
    split_into_sums,
)
from ..common.block_pairs import BoundingBoxes, compare_block_pairs
from ..common.intrinsics import LANE_COUNT, allocate_aligned
from ..common.median_split import Blocks, split_into_blocks
from ..common.neighbor_lists import NeighborLists, allocate_lists, push_neighbor
from ..common.screening import SCREEN_ROWS, allocate_pair_buffer, screen_pairs

_BLOCK_SIZE = 256  # measured against 128 and 512
_AXIS_COUNT = 16  # columns along which blocks are split and bounded
_SAMPLE_SIZE = 512


class _Operands(NamedTuple):
    """The arrays of the one or two `ColumnSum`s, of shape (n_blocks, n_columns, padded size)."""

    first: Array
    second: Array  # the same as `first` if the metric has one sum
    caps: Array


def search_blocked_sums(X: Array, k: int, metric: Metric, pool: ThreadPool) -> NeighborLists:
    """Search the rows of X, which holds floats, packed bits or Gower's encoding."""
    if X.dtype != np.uint64:
        X = X.astype(np.float64, copy=False)
    sums = split_into_sums(X, metric)
    coordinates = _compute_box_coordinates(sums[0], metric)
    blocks = split_into_blocks(coordinates, _BLOCK_SIZE, pool)
    coordinates = coordinates[blocks.order]
    boxes = BoundingBoxes(blocks.offsets, *blocks.compute_boxes(coordinates, coordinates), power=1)

    transposed = [_transpose_blocks(column_sum.X, blocks) for column_sum in sums]
    operands = _Operands(transposed[0], transposed[-1], sums[0].caps)
    distances, indices = allocate_lists(len(X), k)
    thresholds = np.full(len(X), np.inf)

    def create_arguments() -> tuple[object, ...]:
        tiles = allocate_aligned((2, SCREEN_ROWS * _BLOCK_SIZE), np.float64)
        pairs = allocate_pair_buffer(_BLOCK_SIZE)
        return blocks, operands, distances, indices, thresholds, tiles, pairs

    compare_blocks = _create_comparison(sums[0].term, sums[-1].term, metric.name == "dice")
    compare_block_pairs(compare_blocks, boxes, thresholds, create_arguments, pool)
    positions = np.argsort(blocks.order)
    return distances[positions, -k:], indices[positions, -k:]


def _compute_box_coordinates(column_sum: ColumnSum, metric: Metric) -> Array:
    """Return (n_points, n_axes) coordinates whose manhattan distance is at most the metric's."""
    X = column_sum.X
    if X.dtype == np.uint64:
        set_sizes = compute_set_sizes(X)
        return set_sizes / (2 * set_sizes.max()) if metric.name == "dice" else set_sizes

    # Shrink each column until its range is within the largest value of its term.
    max_terms = {"manhattan": np.inf, "hamming": 1.0, "gower": column_sum.caps}[str(metric.name)]
    sample = X[:: len(X) // _SAMPLE_SIZE + 1]
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        ranges = np.ptp(X, axis=0)
        factors = np.where(np.isnan(ranges), 0, np.fmin(1, max_terms / ranges))
        deviations = np.nan_to_num(sample.std(axis=0) * factors)
    axes = np.argsort(-deviations)[:_AXIS_COUNT]
    return np.nan_to_num(X.take(axes, axis=1) * factors[axes])


def _transpose_blocks(X: Array, blocks: Blocks) -> Array:
    """Return X by block, column and row. Blocks are zero-padded to a multiple of LANE_COUNT."""
    block_sizes = np.diff(blocks.offsets)
    padded_size = block_sizes.max() + -block_sizes.max() % LANE_COUNT
    transposed = allocate_aligned((len(block_sizes), X.shape[1], padded_size), X.dtype)
    transposed[:] = 0
    for block, rows in enumerate(np.split(blocks.order, blocks.offsets[1:-1])):
        transposed[block, :, : len(rows)] = X[rows].T
    return transposed


@cache
def _create_comparison(first_term: Term, second_term: Term, is_ratio: bool) -> Callable[..., None]:
    """Return the helper that compares two blocks, with the terms compiled into it.

    The second sum is added to the first, or divides it if `is_ratio`.
    """
    accumulate_first = create_accumulator(first_term)
    accumulate_second = create_accumulator(second_term)
    has_second = second_term is not first_term
    second_tile = 1 if is_ratio else 0

    @register_helper
    def compare_blocks(
        a: int,
        b: int,
        blocks: Blocks,
        operands: _Operands,
        distances: Array,
        indices: Array,
        thresholds: Array,
        tiles: Array,
        pairs: Array,
    ) -> None:
        order, offsets = blocks
        first, second, caps = operands
        padded_size = first.shape[2]
        a_start = offsets[a]
        a_stop = offsets[a + 1]
        b_start = offsets[b]
        b_size = offsets[b + 1] - b_start
        for start in range(a_start, a_stop, SCREEN_ROWS):
            entry_count = min(SCREEN_ROWS, a_stop - start) * padded_size
            for tile in range(second_tile + 1):
                for entry in range(entry_count):
                    tiles[tile, entry] = 0.0
            chunk = tiles[0, :entry_count].reshape(-1, padded_size)
            accumulate_first(first[a], start - a_start, first[b], caps, chunk)
            if has_second:
                second_chunk = tiles[second_tile, :entry_count].reshape(-1, padded_size)
                accumulate_second(second[a], start - a_start, second[b], caps, second_chunk)
            if is_ratio:
                for entry in range(entry_count):
                    tiles[0, entry] /= tiles[1, entry]

            pair_count = screen_pairs(
                chunk, b_size, thresholds[start:], thresholds[b_start:], None, None, pairs
            )
            for pair in pairs[:pair_count]:
                i = start + pair % SCREEN_ROWS
                j = b_start + pair // SCREEN_ROWS
                if i >= j:  # the tile of a block with itself has each pair twice
                    continue
                distance = chunk[i - start, j - b_start]
                for direction in range(2):  # a loop, so that the helper is inlined once
                    own, other = (i, j) if direction else (j, i)
                    if distance <= thresholds[own]:
                        push_neighbor(
                            distances[own], indices[own], order[own], distance, order[other]
                        )
                        thresholds[own] = distances[own, -1]

    return compare_blocks
