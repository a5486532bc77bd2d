"""Statistics of sorted columns, which decide how each column is described."""

from typing import NamedTuple

import numpy as np

from .._data.schema import CATEGORIES, DATES, DURATIONS, NUMBERS, ORDERED_CATEGORIES
from .._utils.typing import Array
from .formatting import SECONDS_PER_DAY
from .range_search import CATEGORY, DECIMAL_RANGE, ORDINAL_RANGE, TIME_RANGE

_MAX_DISCRETE_VALUES = 10
_MIN_ROWS_PER_DISCRETE_VALUE = 4  # on average
_OUTLIER_FENCE = 3  # Tukey's outer fences, in interquartile ranges beyond the quartiles
_MAX_MEAN_OFFSET = 0.1  # from the median, in interquartile ranges, averaged over the clusters
_MODES = {
    NUMBERS: DECIMAL_RANGE,
    DATES: TIME_RANGE,
    DURATIONS: TIME_RANGE,
    ORDERED_CATEGORIES: ORDINAL_RANGE,
    CATEGORIES: CATEGORY,
}


class ClusterStatistics(NamedTuple):
    """Statistics of the non-missing values, as arrays of shape (n_columns, n_segments).

    A segment is a cluster or the noise. One without values has a sum of 0 and NaN quantiles.
    """

    observed_count: Array
    total: Array
    median: Array
    interquartile_range: Array


class ColumnStatistics(NamedTuple):
    """Statistics of whole columns, as arrays of shape (n_columns,).

    Attributes
    ----------
    minimum, maximum : float64
    scale : float64
        A positive measure of spread. It is 1 for unordered categories.
    mode : int64
        The search mode. That of a numeric column of zeros and ones is CATEGORY.
    is_discrete : bool
        Whether a few values repeat, so that a range says more than a mean.
    uses_median : bool
        Whether the column is skewed or has outliers.
    has_whole_days : bool
        Whether the column holds dates or durations without a time of day.
    """

    minimum: Array
    maximum: Array
    scale: Array
    mode: Array
    is_discrete: Array
    uses_median: Array
    has_whole_days: Array


def compute_cluster_statistics(values: Array, offsets: Array) -> ClusterStatistics:
    """Summarize the sorted, non-empty segments `values[:, offsets[i]:offsets[i + 1]]`."""
    starts = offsets[:-1]
    if np.isnan(values[:, offsets[1:] - 1]).any():
        is_observed = ~np.isnan(values)
        observed_counts = np.add.reduceat(is_observed, starts, axis=1, dtype=np.int64)
        summands = np.where(is_observed, values, 0)
    else:
        observed_counts = np.tile(np.diff(offsets), (len(values), 1))
        summands = values
    totals = np.add.reduceat(summands, starts, axis=1, dtype=np.float64)
    lower, median, upper = _compute_quantiles(values, starts, observed_counts, [0.25, 0.5, 0.75])
    return ClusterStatistics(observed_counts, totals, median, upper - lower)


def compute_column_statistics(
    pool: Array, column_types: list[str], clusters: ClusterStatistics
) -> ColumnStatistics:
    """Summarize the sorted columns `pool`, of shape (n_columns, n_samples)."""
    observed_counts = clusters.observed_count.sum(axis=1)
    quantiles = _compute_quantiles(pool, 0, observed_counts[:, None], [0, 0.25, 0.75, 1])
    minimum, lower, upper, maximum = quantiles[:, :, 0]
    interquartile_range = upper - lower
    excess = np.maximum(lower - minimum, maximum - upper)
    has_outliers = excess > _OUTLIER_FENCE * interquartile_range

    distinct_counts = 1 + np.array([np.count_nonzero(row[1:] > row[:-1]) for row in pool])
    max_counts = np.minimum(_MAX_DISCRETE_VALUES, observed_counts / _MIN_ROWS_PER_DISCRETE_VALUE)
    modes = np.array([_MODES[column_type] for column_type in column_types], np.int64)
    has_unit_extremes = ((minimum == 0) | (minimum == 1)) & ((maximum == 0) | (maximum == 1))
    modes[(modes == DECIMAL_RANGE) & has_unit_extremes & (distinct_counts <= 2)] = CATEGORY

    has_whole_days = modes == TIME_RANGE
    has_whole_days[has_whole_days] = ~np.any(pool[has_whole_days] % SECONDS_PER_DAY > 0, axis=1)
    scale = np.where(interquartile_range > 0, interquartile_range, maximum - minimum)
    return ColumnStatistics(
        minimum=minimum,
        maximum=maximum,
        scale=np.where((scale > 0) & (modes != CATEGORY), scale, 1.0),
        mode=modes,
        is_discrete=distinct_counts <= max_counts,
        uses_median=(has_outliers | _is_skewed(clusters)) & (modes != CATEGORY),
        has_whole_days=has_whole_days,
    )


def _is_skewed(clusters: ClusterStatistics) -> Array:
    """Test for skew within the clusters, since unequal clusters also skew a symmetric column."""
    mean_offsets = np.nansum(clusters.total - clusters.observed_count * clusters.median, axis=1)
    spreads = np.nansum(clusters.observed_count * clusters.interquartile_range, axis=1)
    return np.abs(mean_offsets) > _MAX_MEAN_OFFSET * spreads


def _compute_quantiles(
    values: Array, starts: Array | int, counts: Array, probabilities: list[float]
) -> Array:
    """Return midpoint quantiles of shape (n_probabilities, n_columns, n_segments), as float64.

    Segment i of column j is the sorted `values[j, starts[i]:starts[i] + counts[j, i]]`.
    """
    ranks = np.multiply.outer(probabilities, np.maximum(counts - 1, 0))
    columns = np.arange(len(values))[:, None]
    lower_values = values[columns, starts + np.floor(ranks).astype(np.intp)]
    upper_values = values[columns, starts + np.ceil(ranks).astype(np.intp)]
    return (lower_values.astype(np.float64) + upper_values) / 2
