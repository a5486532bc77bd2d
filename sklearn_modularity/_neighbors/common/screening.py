"""Find the few pairs in a tile of distances that can still enter a neighbor list."""

import numpy as np

from ..._utils.jit import register_helper
from ..._utils.typing import Array
from .intrinsics import find_lowest_bit

SCREEN_ROWS = 32  # rows of a tile that are screened at once: one bit each in a uint32 mask


def allocate_pair_buffer(column_count: int) -> Array:
    """Return a uint32 buffer for the pairs of `screen_pairs`, and for its two work arrays."""
    return np.empty((SCREEN_ROWS + 2) * column_count, np.uint32)


@register_helper
def screen_pairs(
    chunk: Array,
    column_count: int,
    row_thresholds: Array,
    column_thresholds: Array,
    row_squared_norms: Array | None,
    column_squared_norms: Array | None,
    pairs: Array,
) -> int:
    """List the pairs whose distance is within the threshold of their row or their column.

    `chunk` has at most SCREEN_ROWS rows. Its first `column_count` columns hold distances, or dot
    products if the squared norms are given. Pair (i, j) is written to `pairs` as
    `j * SCREEN_ROWS + i`, and the number of pairs is returned.
    """
    masks = pairs[SCREEN_ROWS * column_count :]
    hit_columns = pairs[(SCREEN_ROWS + 1) * column_count :]

    # Nearly all pairs fail, so these loops have no branches and are vectorized.
    for j in range(column_count):
        masks[j] = 0
    for i in range(len(chunk)):
        row_threshold = row_thresholds[i]
        row_bit = np.uint32(1 << i)
        squared_norm = np.float32(0) if row_squared_norms is None else row_squared_norms[i]
        for j in range(column_count):
            distance = chunk[i, j]
            if column_squared_norms is not None:
                distance = squared_norm + column_squared_norms[j] - (distance + distance)
            is_hit = (distance <= row_threshold) | (distance <= column_thresholds[j])
            masks[j] |= row_bit if is_hit else np.uint32(0)

    hit_count = 0
    for j in range(column_count):
        hit_columns[np.uint64(hit_count)] = j
        hit_count += masks[j] != 0

    pair_count = 0
    for column in hit_columns[:hit_count]:
        mask = np.int64(masks[column])
        while mask:
            pairs[np.uint64(pair_count)] = column * SCREEN_ROWS + find_lowest_bit(mask)
            pair_count += 1
            mask &= mask - 1  # clears the lowest bit
    return pair_count
