"""Group identical rows, so that a search sees each distinct row once."""

import numpy as np
from scipy import sparse

from .._data.metric import Metric
from .._utils.typing import Array, Matrix
from .common.neighbor_lists import hash_uint64
from .common.ordering import sort_by_content
from .common.points import Points, create_points

_CHUNK_SIZE = 256


def deduplicate_rows(X: Matrix, metric: Metric) -> tuple[Array, Array, Points]:
    """Return `order` and `offsets` as in `Neighbors`, and one point per distinct row."""
    if metric.name == "precomputed":
        order, is_duplicate = _group_distance_rows(X)
    else:
        order, is_duplicate = sort_by_content(X)

    scales = create_points(X, metric).scales
    if metric.name == "cosine":  # undefined for all-zero rows, which go last and get no point
        is_defined = scales[order] != 0
        order = np.concatenate([order[is_defined], order[~is_defined]])
        is_duplicate = is_duplicate[is_defined]
    offsets = np.flatnonzero(np.append(~is_duplicate, True))
    rows = order[offsets[:-1]]
    return order, offsets, Points(X, rows, scales[rows])


def _group_distance_rows(D: Matrix) -> tuple[Array, Array]:
    """Return the results of `sort_by_content` for a distance matrix, whose rows have no content.

    Equal rows of a dense matrix become adjacent. All other rows keep their order.
    """
    row_count = D.shape[0]
    if sparse.issparse(D):
        return np.arange(row_count), np.zeros(row_count, bool)
    first_occurrences = np.arange(row_count)
    for start in range(0, row_count, _CHUNK_SIZE):
        first_zeros = (D[start : start + _CHUNK_SIZE] == 0).argmax(axis=1)
        rows = start + np.arange(len(first_zeros))
        has_earlier_zero = first_zeros < rows
        rows = rows[has_earlier_zero]
        candidates = first_zeros[has_earlier_zero]
        is_equal = (D[rows] == D[candidates]).all(axis=1)
        first_occurrences[rows[is_equal]] = candidates[is_equal]
    order = np.lexsort([hash_uint64(np.arange(row_count)), first_occurrences])
    return order, np.r_[False, np.diff(first_occurrences[order]) == 0]
