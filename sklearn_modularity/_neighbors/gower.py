"""Gower's distance, in which a missing value contributes its expected difference."""

from collections.abc import Callable

import numpy as np

from .._data.metric import Metric
from .._utils.typing import Array

# Scales are truncated to this many bits. Their products with integers are then exact, so equal
# differences stay equal.
_SCALE_BITS = 36


def fit_gower_encoding(
    X: Array, metric: Metric, *, supports_queries: bool
) -> tuple[Callable[[Array], Array], Metric]:
    """Return a function that encodes rows for `split_into_sums`, and the metric of its result.

    A numeric column is scaled so that its range equals its weight. Category codes are scaled so
    that they differ by more than the weight, and the metric caps the difference at the weight.

    One column of expected differences is appended for each column with missing values. With
    `supports_queries`, every column gets one, since new rows may have missing values anywhere.
    """
    is_category = metric.params["is_category"]
    weights = metric.params["weights"]
    minima = np.fmin.reduce(X).astype(float)
    maxima = np.fmax.reduce(X).astype(float)
    is_varying = maxima > minima

    mantissas, exponents = np.frexp(weights / np.where(is_varying, maxima - minima, 1.0))
    scales = np.ldexp(np.floor(mantissas * 2.0**_SCALE_BITS), exponents - _SCALE_BITS)
    scales[is_category] = 2 * weights[is_category]

    may_be_missing = supports_queries | np.isnan(X).any(axis=0)
    difference_encoders = {}
    for column in np.flatnonzero(is_varying & may_be_missing):
        values = (X[:, column] - minima[column]) * scales[column]
        difference_encoders[column] = _fit_expected_differences(
            values, is_category[column], weights[column]
        )

    def encode_rows(rows: Array) -> Array:
        if np.isinf(rows).any():
            raise ValueError("X contains infinity. Mark such values as missing, with NaN.")
        scaled = (rows - minima) * scales
        scaled[np.isnan(scaled)] = np.nan  # one bit pattern, so that duplicate rows are detected
        differences = [encode(scaled[:, column]) for column, encode in difference_encoders.items()]
        return np.column_stack([scaled, *differences])

    return encode_rows, Metric("gower", {"caps": np.where(is_category, weights, np.inf)})


def _fit_expected_differences(
    column: Array, is_category: bool, weight: float
) -> Callable[[Array], Array]:
    """Return a function that maps each value to its mean difference to the observed `column`.

    NaN is mapped to the mean difference between two observed values, with a negative sign.
    """
    observed = np.sort(column[~np.isnan(column)])
    count = len(observed)
    prefix_sums = np.r_[0, observed.cumsum()]

    def compute_mean_differences(values: Array) -> Array:
        smaller_counts = observed.searchsorted(values)
        if is_category:
            equal_counts = observed.searchsorted(values, "right") - smaller_counts
            return weight * (1 - equal_counts / count)
        # The sum of (value - x) over the smaller x, and of (x - value) over the others.
        value_terms = values * (2 * smaller_counts - count)
        return (value_terms + prefix_sums[-1] - 2 * prefix_sums[smaller_counts]) / count

    overall_mean = compute_mean_differences(observed).mean()

    def encode_values(values: Array) -> Array:
        return np.where(np.isnan(values), -overall_mean, compute_mean_differences(values))

    return encode_values
