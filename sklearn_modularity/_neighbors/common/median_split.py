"""Partition points into blocks of nearby points, by the median splits of a k-d tree."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..._utils.jit import compile_kernel, register_helper
from ..._utils.threads import ThreadPool
from ..._utils.typing import Array

_MAX_SUBTREE_SIZE = 32_768  # points in one task, which fit in the CPU cache
_MIN_PARALLEL_SIZE = 8192  # more points than this are divided among at least two tasks
_VARIANCE_SAMPLE_SIZE = 32
_PIVOT_MULTIPLIER = 2654435761  # of Knuth's multiplicative hash


class Blocks(NamedTuple):
    """The leaves of a complete binary tree. Block b is `order[offsets[b] : offsets[b + 1]]`.

    An index into `order` is called a position.
    """

    order: Array  # (n_points,) int32
    offsets: Array  # (n_blocks + 1,) int64, where n_blocks is a power of two

    def compute_boxes(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """Return the box of each non-empty block, from (n_points, n_axes) bounds by position."""
        starts = self.offsets[self.offsets < len(lower)]
        return np.minimum.reduceat(lower, starts), np.maximum.reduceat(upper, starts)


def split_into_blocks(
    coordinates: Array, block_size: int, pool: ThreadPool, *, fill_blocks: bool = False
) -> Blocks:
    """Split the rows of `coordinates` recursively, until no block has more than `block_size`.

    The blocks have equal sizes. With `fill_blocks`, the first ones are full and the last empty.
    """
    point_count = len(coordinates)
    block_count = 1 << ((point_count - 1) // block_size).bit_length()
    boundaries = np.arange(block_count + 1, dtype=np.int64)
    if fill_blocks:
        offsets = np.minimum(boundaries * block_size, point_count)
    else:
        offsets = boundaries * point_count // block_count
    order = np.arange(point_count, dtype=np.int32)

    # The top of the tree takes one round per level. The last round has one task per subtree.
    max_subtree_size = min(_MAX_SUBTREE_SIZE, max(point_count, _MIN_PARALLEL_SIZE))
    rounds = []
    width = block_count
    while width > 1:
        final_width = width // 2 if width * block_size > max_subtree_size else 1
        rounds.append([(first, width, final_width) for first in range(0, block_count, width)])
        width = final_width
    keys = np.empty(point_count)
    pool.run_rounds(partial(_split_subtree, coordinates, order, offsets, keys), rounds)
    return Blocks(order, offsets)


@compile_kernel
def _split_subtree(
    coordinates: Array,
    order: Array,
    offsets: Array,
    keys: Array,
    first_block: int,
    block_count: int,
    final_width: int,
) -> None:
    """Split `block_count` blocks level by level, until each node spans `final_width` blocks.

    `keys` is a float64 buffer of shape (n_points,).
    """
    width = block_count
    while width > final_width:
        for block in range(first_block, first_block + block_count, width):
            start = offsets[block]
            stop = offsets[block + width]
            axis = _find_split_axis(coordinates, order, start, stop)
            for i in range(np.uint64(start), np.uint64(stop)):
                keys[i] = coordinates[np.uint64(order[i]), axis]
            _partition_at_rank(keys, order, start, stop - 1, offsets[block + width // 2])
        width //= 2


@register_helper
def _find_split_axis(coordinates: Array, order: Array, start: int, stop: int) -> int:
    """Return the column with the largest variance in a sample of `order[start:stop]`."""
    step = (stop - start) // _VARIANCE_SAMPLE_SIZE + 1
    best_axis = 0
    best_scatter = -1.0
    for axis in range(coordinates.shape[1]):
        total = 0.0
        total_of_squares = 0.0
        count = 0.0
        for i in range(start, stop, step):
            value = coordinates[order[i], axis] - coordinates[order[start], axis]
            total += value
            total_of_squares += value * value
            count += 1
        scatter = total_of_squares - total * total / count
        if scatter > best_scatter:
            best_axis = axis
            best_scatter = scatter
    return best_axis


@register_helper
def _partition_at_rank(keys: Array, order: Array, left: int, right: int, rank: int) -> None:
    """Quickselect on `keys[left : right + 1]`: no key before `rank` exceeds one from `rank` on."""
    while left < right:
        pivot = keys[left + (rank * _PIVOT_MULTIPLIER + right) % (right - left + 1)]
        boundary = _partition_at_value(keys, order, left, right, pivot)
        if rank < boundary:
            right = boundary - 1
        elif boundary > left:
            left = boundary
        else:  # The pivot is the minimum. Skip all keys that equal it.
            left = _partition_at_value(keys, order, left, right, np.nextafter(pivot, np.inf))
            if left > rank or left == boundary:
                break


@register_helper
def _partition_at_value(keys: Array, order: Array, left: int, right: int, pivot: float) -> int:
    """Move the keys below `pivot` to the front, without branches, and return where they end."""
    boundary = np.uint64(left)
    for i in range(np.uint64(left), np.uint64(right + 1)):
        key = keys[i]
        point = order[i]
        keys[i] = keys[boundary]
        order[i] = order[boundary]
        keys[boundary] = key
        order[boundary] = point
        boundary += np.uint64(key < pivot)
    return int(np.int64(boundary))
