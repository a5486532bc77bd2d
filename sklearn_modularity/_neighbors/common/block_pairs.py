"""Compare all pairs of blocks of points, except those whose bounding boxes are too far apart.

A pair is pruned only if the distance between the boxes exceeds the current k-th distance of every
point in both blocks, so the result is exact. Near blocks are compared first, which lowers those
thresholds early.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from ..._utils.jit import compile_kernel
from ..._utils.threads import ThreadPool
from ..._utils.typing import Array

BOX_DISTANCE_FACTOR = 0.999  # keeps the distance between boxes a lower bound despite rounding
_MIN_GROUPS_PER_THREAD = 4  # balances the load
_MAX_BLOCKS_PER_GROUP = 16  # keeps a task short, since Ctrl-C waits for it


class BoundingBoxes(NamedTuple):
    """The bounding box of each block, along a few axes.

    The distance between two points is at least the sum of `abs(difference) ** power` on these axes.
    """

    offsets: Array  # (n_blocks + 1,) int64: block b has the positions offsets[b]:offsets[b + 1]
    lower: Array  # (n_blocks, n_axes) float64
    upper: Array  # (n_blocks, n_axes) float64
    power: int  # 1 or 2


def compare_block_pairs(
    compare_blocks: Callable[..., None],
    boxes: BoundingBoxes,
    thresholds: Array,
    create_arguments: Callable[[], tuple[object, ...]],
    pool: ThreadPool,
) -> None:
    """Call the helper `compare_blocks(a, b, *arguments)` on the unpruned pairs with `a <= b`.

    The helper must update `thresholds`, of shape (n_points,), to the current k-th distance at each
    position. `create_arguments` is called once per task, so it can allocate buffers.
    """
    # A task compares two groups of consecutive blocks. All these counts are powers of two.
    block_count = len(boxes.offsets) - 1
    group_count = 1
    if block_count > 2:
        balanced_count = 1 << (_MIN_GROUPS_PER_THREAD * pool.size - 1).bit_length()
        group_count = max(block_count // _MAX_BLOCKS_PER_GROUP, min(block_count, balanced_count))
    group_size = block_count // group_count
    kernel = _create_group_kernel(compare_blocks)

    def run_task(a: int, b: int) -> None:
        kernel(a * group_size, b * group_size, group_size, boxes, thresholds, create_arguments())

    pool.run_pairs(run_task, group_count)


@cache
def _create_group_kernel(compare_blocks: Callable[..., None]) -> Callable[..., None]:
    """Return a kernel that closes over `compare_blocks`. numba cannot cache function arguments."""

    @compile_kernel
    def compare_groups(
        first_a: int,
        first_b: int,
        group_size: int,
        boxes: BoundingBoxes,
        thresholds: Array,
        arguments: tuple[object, ...],
    ) -> None:
        offsets, lower, upper, power = boxes
        for pair in range(group_size * group_size):
            round_index = pair // group_size  # the XOR schedule of `ThreadPool.run_pairs`
            a = first_a + pair % group_size
            b = first_b + (pair % group_size ^ round_index)
            if a > b:
                continue
            box_distance = 0.0
            for axis in range(lower.shape[1]):
                b_above_a = lower[b, axis] - upper[a, axis]
                a_above_b = lower[a, axis] - upper[b, axis]
                separation = b_above_a if b_above_a > a_above_b else a_above_b
                if separation > 0:
                    term = separation * separation if power == 2 else separation
                    box_distance += BOX_DISTANCE_FACTOR * term
            in_range_count = 0
            for block in (a, b):
                for position in range(offsets[block], offsets[block + 1]):
                    in_range_count += thresholds[position] >= box_distance
            if in_range_count:
                compare_blocks(a, b, *arguments)

    return compare_groups
