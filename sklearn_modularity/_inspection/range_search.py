"""The search for the range or category that best distinguishes a cluster from its reference rows.

All samples are sorted, with NaN last, so each count is exact and costs one binary search. Ranges
are inclusive. Missing values lie in no range, but count in the denominator of each fraction.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._utils.jit import compile_kernel, register_helper
from .._utils.typing import Array
from .formatting import SECONDS_PER_DAY

# The search modes of a column.
DECIMAL_RANGE = 0
TIME_RANGE = 1
ORDINAL_RANGE = 2
CATEGORY = 3

_QUANTILE_STEPS = 32  # the candidate bounds are the cluster's quantiles, including its extremes
_ONE_SIDED_TOLERANCE = 0.9  # the relative strength at which a one-sided range is preferred
_PRESENCE_TOLERANCE = 0.75  # the same for a category that the cluster has, over one that it lacks
_MIN_BOUND_DIGITS = 2
_TIME_STEPS = (SECONDS_PER_DAY, 3600, 60, 1)
_MAX_ROUNDING_ATTEMPTS = 12
_MAX_ROUNDING_SHIFT = 0.1  # relative to the range of the cluster's values
_MAX_ROUNDING_LOSS = 0.005  # in strength


class Samples(NamedTuple):
    """One column of a cluster and of its reference rows, as sorted 1-D arrays of one dtype.

    The reference rows are `pool` without `cluster` if `overlap` is 1, and `pool` if it is 0.
    """

    cluster: Array
    pool: Array
    overlap: int


class Ranges(NamedTuple):
    """The result of the search, as float64 arrays of shape (n_columns, n_clusters).

    A one-sided range has one infinite bound. `reference_median` is NaN unless it was requested.
    """

    low: Array
    high: Array
    fraction: Array
    reference_fraction: Array
    reference_median: Array


def _register_outlined[F: Callable[..., Any]](function: F) -> F:
    """Register a helper that is not inlined, which shortens the compilation."""
    return register_helper(function, inline=False)


@_register_outlined
def _count_below(values: Array, bound: float, inclusive: bool) -> int:
    """Count the sorted `values` that are less than `bound`, or equal to it if `inclusive`."""
    start = 0
    length = len(values)
    while length > 0:
        half = length // 2
        value = values[start + half]
        is_below = (value < bound) | (inclusive & (value == bound))
        start += is_below * (length - half)
        length = half
    return start


@_register_outlined
def _count_in_range(values: Array, low: float, high: float) -> int:
    return _count_below(values, high, True) - _count_below(values, low, False)


@register_helper
def _to_fractions(samples: Samples, cluster_count: int, pool_count: int) -> tuple[float, float]:
    """Convert counts in `cluster` and `pool` to fractions of the cluster and reference rows."""
    reference_size = max(len(samples.pool) - samples.overlap * len(samples.cluster), 1)
    reference_count = pool_count - samples.overlap * cluster_count
    return cluster_count / len(samples.cluster), reference_count / reference_size


@register_helper
def _subtract_fractions(samples: Samples, cluster_count: int, pool_count: int) -> float:
    fraction, reference_fraction = _to_fractions(samples, cluster_count, pool_count)
    return fraction - reference_fraction


@_register_outlined
def _compute_cdf_difference(samples: Samples, bound: float, inclusive: bool) -> float:
    """Return the cluster's fraction below `bound`, minus that of the reference rows."""
    cluster_count = _count_below(samples.cluster, bound, inclusive)
    pool_count = _count_below(samples.pool, bound, inclusive)
    return _subtract_fractions(samples, cluster_count, pool_count)


@register_helper
def _find_run(values: Array, index: int) -> tuple[int, int]:
    """Return the start and stop of the run of equal `values` around `index`."""
    value = np.float64(values[index])
    start = index
    stop = index + 1
    if start > 0 and values[start - 1] == value:
        start = _count_below(values, value, False)
    if stop < len(values) and values[stop] == value:
        stop = _count_below(values, value, True)
    return start, stop


@register_helper
def _count_around(values: Array, bound: float) -> tuple[int, int]:
    """Return the numbers of sorted `values` below `bound`, and at or below it."""
    start = _count_below(values, bound, False)
    stop = start
    if stop < len(values) and values[stop] == bound:
        stop += 1
        if stop < len(values) and values[stop] == bound:
            stop = _count_below(values, bound, True)
    return start, stop


@_register_outlined
def _find_range(samples: Samples, observed_count: int) -> tuple[float, float]:
    """Return the strongest range. Its strength is Kuiper's statistic, or Smirnov's if one-sided."""
    total_difference = _compute_cdf_difference(samples, np.inf, True)
    one_sided = (-np.inf, np.inf)
    one_sided_strength = -np.inf
    two_sided = (-np.inf, np.inf)
    two_sided_strength = -np.inf
    best_low = -np.inf
    min_difference = np.inf
    run_stop = 0
    for step in range(_QUANTILE_STEPS + 1):
        # A quantile within the previous run of equal values is replaced by the next value.
        index = max(step * (observed_count - 1) // _QUANTILE_STEPS, run_stop)
        if index == observed_count:
            break
        bound = np.float64(samples.cluster[index])
        run_start, run_stop = _find_run(samples.cluster, index)
        pool_start, pool_stop = _count_around(samples.pool, bound)
        exclusive_difference = _subtract_fractions(samples, run_start, pool_start)
        inclusive_difference = _subtract_fractions(samples, run_stop, pool_stop)
        if inclusive_difference > one_sided_strength:
            one_sided_strength = inclusive_difference
            one_sided = (-np.inf, bound)
        if total_difference - exclusive_difference > one_sided_strength:
            one_sided_strength = total_difference - exclusive_difference
            one_sided = (bound, np.inf)
        if exclusive_difference < min_difference:
            min_difference = exclusive_difference
            best_low = bound
        if inclusive_difference - min_difference > two_sided_strength:
            two_sided_strength = inclusive_difference - min_difference
            two_sided = (best_low, bound)
    is_one_sided = one_sided_strength >= _ONE_SIDED_TOLERANCE * two_sided_strength
    return one_sided if is_one_sided else two_sided


@_register_outlined
def _find_category(samples: Samples, candidates: Array, sign: float) -> tuple[float, float]:
    """Return the category with the highest `sign * fraction difference`, and that value.

    The quantiles of the sorted `candidates` are tried, which include each frequent category.
    """
    observed_count = _count_below(candidates, np.inf, True)
    best_category = np.nan
    best_strength = -np.inf
    previous_category = np.nan
    for step in range(_QUANTILE_STEPS + 1 if observed_count else 0):
        category = np.float64(candidates[step * (observed_count - 1) // _QUANTILE_STEPS])
        if category == previous_category:
            continue
        previous_category = category
        inclusive_difference = _compute_cdf_difference(samples, category, True)
        exclusive_difference = _compute_cdf_difference(samples, category, False)
        strength = sign * (inclusive_difference - exclusive_difference)
        if strength > best_strength:
            best_strength = strength
            best_category = category
    return best_category, best_strength


@_register_outlined
def _round_outward(bound: float, direction: float, mode: int, attempt: int) -> float:
    """Round up if `direction` is 1 and down if it is -1, more finely with each `attempt`."""
    if mode == TIME_RANGE:
        step = _TIME_STEPS[min(attempt, len(_TIME_STEPS) - 1)]
        return direction * np.ceil(direction * bound / step) * step
    exponent = np.floor(math.log10(abs(bound))) + 1 - _MIN_BOUND_DIGITS - attempt
    # Negative powers of ten are inexact, so the step is kept as a fraction.
    numerator = 10.0 ** max(exponent, 0.0)
    denominator = 10.0 ** max(-exponent, 0.0)
    return (
        direction * np.ceil(direction * bound * denominator / numerator) * numerator / denominator
    )


@_register_outlined
def _simplify_bound(
    samples: Samples, bound: float, direction: float, mode: int, max_shift: float
) -> float:
    """Return the shortest bound near `bound` that keeps the strength of the range.

    `direction` is 1 for an upper bound and -1 for a lower one. The result is representable in the
    dtype of the samples.
    """
    if bound == 0 or np.isinf(bound):
        return bound
    is_upper = direction > 0
    difference = _compute_cdf_difference(samples, bound, is_upper)
    to_dtype = samples.cluster.dtype.type
    for attempt in range(_MAX_ROUNDING_ATTEMPTS):
        inward_bound = np.float64(to_dtype(_round_outward(bound, -direction, mode, attempt)))
        if inward_bound == bound:  # a short decimal, whose binary error would round it outward
            break
        rounded = np.float64(to_dtype(_round_outward(bound, direction, mode, attempt)))
        loss = direction * (difference - _compute_cdf_difference(samples, rounded, is_upper))
        if abs(rounded - bound) <= max_shift and loss <= _MAX_ROUNDING_LOSS:
            return rounded
    return bound


@_register_outlined
def _find_condition(samples: Samples, mode: int) -> tuple[float, float]:
    """Return the bounds of the condition for one cluster and column."""
    observed_count = _count_below(samples.cluster, np.inf, True)
    if observed_count == 0:
        return -np.inf, np.inf
    if mode == CATEGORY:
        category, strength = _find_category(samples, samples.cluster, 1.0)
        lacking_category, lacking_strength = _find_category(samples, samples.pool, -1.0)
        if strength < _PRESENCE_TOLERANCE * lacking_strength:
            category = lacking_category
        return category, category
    low, high = _find_range(samples, observed_count)
    if mode == ORDINAL_RANGE:
        return low, high
    value_range = np.float64(samples.cluster[observed_count - 1]) - samples.cluster[0]
    max_shift = _MAX_ROUNDING_SHIFT * min(value_range, high - low)
    low = _simplify_bound(samples, low, -1.0, mode, max_shift)
    high = _simplify_bound(samples, high, 1.0, mode, max_shift)
    return low, high


@_register_outlined
def _count_reference_at_most(samples: Samples, bound: float) -> int:
    cluster_count = _count_below(samples.cluster, bound, True)
    return _count_below(samples.pool, bound, True) - samples.overlap * cluster_count


@_register_outlined
def _select_reference_value(samples: Samples, rank: int) -> float:
    """Return the value at the index `rank` of the sorted reference rows."""
    start = rank
    stop = min(rank + samples.overlap * len(samples.cluster), len(samples.pool) - 1)
    stop = min(stop, _count_below(samples.pool, np.inf, True) - 1)
    while start < stop:
        middle = (start + stop) // 2
        if _count_reference_at_most(samples, np.float64(samples.pool[middle])) > rank:
            stop = middle
        else:
            start = middle + 1
    return np.float64(samples.pool[start])


@_register_outlined
def _compute_reference_median(samples: Samples) -> float:
    observed_count = _count_reference_at_most(samples, np.inf)
    if observed_count == 0:
        return np.nan
    lower_value = _select_reference_value(samples, (observed_count - 1) // 2)
    upper_value = _select_reference_value(samples, observed_count // 2)
    return (lower_value + upper_value) / 2


def find_ranges(
    values: Array,
    offsets: Array,
    pool: Array,
    pool_rows: slice,
    overlap: int,
    modes: Array,
    needs_median: Array,
) -> Ranges:
    """Find the best condition on each column for each cluster.

    Parameters
    ----------
    values : ndarray of shape (n_columns, n_samples), float32 or float64, C-contiguous
        `values[:, offsets[c]:offsets[c + 1]]` is cluster c, sorted along axis 1.
    offsets : ndarray of shape (n_clusters + 1,), int64
    pool : ndarray like `values`
        `pool[:, pool_rows]` is sorted along axis 1. See `Samples`.
    pool_rows : slice
    overlap : int
        See `Samples`.
    modes : ndarray of shape (n_columns,), int64
    needs_median : ndarray of shape (n_columns,), bool
    """
    shape = (len(values), len(offsets) - 1)
    ranges = Ranges(*(np.full(shape, np.nan) for _ in Ranges._fields))
    pool_start, pool_stop, _ = pool_rows.indices(pool.shape[1])
    _fill_ranges(values, offsets, pool, pool_start, pool_stop, overlap, modes, needs_median, ranges)
    return ranges


@compile_kernel
def _fill_ranges(
    values: Array,
    offsets: Array,
    pool: Array,
    pool_start: int,
    pool_stop: int,
    overlap: int,
    modes: Array,
    needs_median: Array,
    ranges: Ranges,
) -> None:
    for column in range(len(values)):
        pool_values = pool[column, pool_start:pool_stop]
        for cluster in range(len(offsets) - 1):
            cluster_values = values[column, offsets[cluster] : offsets[cluster + 1]]
            samples = Samples(cluster_values, pool_values, overlap)
            low, high = _find_condition(samples, modes[column])
            cluster_count = _count_in_range(cluster_values, low, high)
            pool_count = _count_in_range(pool_values, low, high)
            fraction, reference_fraction = _to_fractions(samples, cluster_count, pool_count)
            ranges.low[column, cluster] = low
            ranges.high[column, cluster] = high
            ranges.fraction[column, cluster] = fraction
            ranges.reference_fraction[column, cluster] = reference_fraction
            if needs_median[column]:
                ranges.reference_median[column, cluster] = _compute_reference_median(samples)


@compile_kernel
def count_by_cluster(values: Array, offsets: Array, low: float, high: float, counts: Array) -> None:
    """Set `counts[c]` to the number of the sorted `values[offsets[c]:offsets[c + 1]]` in range."""
    for cluster in range(len(counts)):
        cluster_values = values[offsets[cluster] : offsets[cluster + 1]]
        counts[cluster] = _count_in_range(cluster_values, low, high)
