"""The detection of numeric columns whose relative scales are meaningful and must be kept."""

from collections.abc import Sequence

import numpy as np

from .._utils.typing import Array
from .column_encoders import select_columns
from .row_hash import subsample_rows
from .scaling import SortedColumn, winsorize_values

MIN_WIDE_COLUMN_COUNT = 33

_MAX_NARROW_RANGE_RATIO = 2.0
_MAX_RANGE_RATIO = 3.0
_MAX_COMPONENT_ROWS = 3000
_EXACT_TOLERANCE = 1e-3  # for means and correlations, in standard deviations
_MIN_APPROXIMATE_COMPONENTS = 8  # fewer columns may have decreasing variances by chance
_MIN_CONFORMING_FRACTION = 0.9
_MAX_DEVIATION_INCREASE = 1.1
_MAX_DEVIATION_DECREASE = 10.0


def have_similar_ranges(columns: Sequence[SortedColumn]) -> bool:
    """Return whether the columns appear to have one unit, as pixels and embeddings do.

    Ranges exclude the extreme distinct values, so a sentinel such as -999 has no effect. Among
    many columns a quarter may be narrow, as the pixels at the border of an image are.
    """
    ranges = [np.ptp(winsorize_values(column.distinct_values)) for column in columns]
    if len(columns) < MIN_WIDE_COLUMN_COUNT:
        return bool(max(ranges) <= _MAX_NARROW_RANGE_RATIO * min(ranges))
    narrow, wide, widest = np.percentile(ranges, [25, 90, 100])
    return bool(wide <= _MAX_RANGE_RATIO * narrow and widest <= _MAX_RANGE_RATIO * wide)


def are_principal_components(values: Array, sample: Array, indices: list[int]) -> bool:
    """Return whether the columns `indices` of `values` are centered, with decreasing variances.

    A few columns must also be exactly uncorrelated, as on the rows that a PCA was fitted on. Many
    columns may be approximate, as they are after subsampling or batch correction. `sample` holds
    random rows of `values`.
    """
    sample = select_columns(subsample_rows(sample, _MAX_COMPONENT_ROWS), indices)
    if len(indices) < 2 or np.isnan(sample).any():
        return False
    sample = sample.astype(np.float64) / np.abs(sample).max()
    deviations = sample.std(axis=0)
    standard_errors = deviations / np.sqrt(len(sample))
    is_centered = np.abs(sample.mean(axis=0)) <= 3 * standard_errors
    is_decreasing = deviations[1:] <= _MAX_DEVIATION_INCREASE * deviations[:-1]
    if min(is_centered.mean(), is_decreasing.mean()) < _MIN_CONFORMING_FRACTION:
        return False
    is_gradual = np.all(deviations[1:] * _MAX_DEVIATION_DECREASE >= deviations[:-1])
    has_outlying_column = np.any(deviations[1:] > _MAX_RANGE_RATIO * deviations[:-1])
    if len(indices) >= _MIN_APPROXIMATE_COMPONENTS and is_gradual and not has_outlying_column:
        return True
    return _are_exactly_uncorrelated(select_columns(values, indices))


def _are_exactly_uncorrelated(values: Array) -> bool:
    """Return whether each column is orthogonal to the next one and to the constant column."""
    norms = np.sqrt(np.einsum("ij,ij->j", values, values, dtype=np.float64))
    products = np.einsum("ij,ij->j", values[:, 1:], values[:, :-1], dtype=np.float64)
    sums = values.sum(axis=0, dtype=np.float64)
    is_uncorrelated = np.abs(products) <= _EXACT_TOLERANCE * norms[1:] * norms[:-1]
    is_centered = np.abs(sums) <= _EXACT_TOLERANCE * norms * np.sqrt(len(values))
    return bool(is_uncorrelated.all() and is_centered.all())
