"""Scaling that withstands outliers and skew."""

from dataclasses import dataclass
from math import ceil, inf
from operator import methodcaller
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._utils.persistence import State, register_record
from .._utils.typing import Array

_TAIL_FRACTION = 0.01  # winsorized at each end
_MIN_WINSORIZED_SIZE = 20
_TAIL_START = 4.0  # in standard deviations
_MIN_LOG_SKEWNESS = 1.0
_MIN_LOG_DISTINCT_COUNT = 11
_LOG_OFFSET_QUANTILE = 0.1  # of the non-zero magnitudes


@register_record
@dataclass(frozen=True)
class ColumnScaling:
    """A strictly increasing function of one column. The defaults give the identity.

    Attributes
    ----------
    center, scale : float
        The result is `(x - center) / scale`, where `x` is the value or its logarithm.
    log_offset : float or None
        If not None, `x` is `sign(value) * log(1 + abs(value) / log_offset)`.
    tail_start : float
        The result grows only logarithmically beyond this magnitude.
    """

    center: float = 0.0
    scale: float = 1.0
    log_offset: float | None = None
    tail_start: float = inf

    def scale_values(self, values: Array) -> Array:
        """Return a scaled copy of a 1-D float array. NaN stays NaN."""
        if self.log_offset is not None:
            values = _compute_signed_log(values, self.log_offset)
        scaled = values - self.center
        scaled /= self.scale
        tail_indices = np.flatnonzero(np.abs(scaled) > self.tail_start)
        if len(tail_indices):
            tails = scaled[tail_indices]
            magnitudes = self.tail_start + np.log1p(np.abs(tails) - self.tail_start)
            scaled[tail_indices] = np.copysign(magnitudes, tails)
        return scaled


class SortedColumn(NamedTuple):
    """The known values of a column and its distinct values, as sorted float64."""

    values: Array
    distinct_values: Array

    @classmethod
    def from_values(cls, column: Array) -> Self:
        """Sort a column that may contain NaN."""
        values = np.sort(column).astype(np.float64, copy=False)
        values = values[: values.searchsorted(np.nan)]
        is_first = np.ones(len(values), bool)
        is_first[1:] = values[1:] > values[:-1]
        return cls(values, values[is_first])

    def needs_log(self) -> bool:
        """Return whether the column is non-negative and skewed to the right, outliers aside."""
        if len(self.distinct_values) < _MIN_LOG_DISTINCT_COUNT:
            return False
        winsorized = winsorize_values(self.values)
        if winsorized[0] < 0 or winsorized[0] == winsorized[-1]:
            return False
        mean, deviation = compute_moments(winsorized)
        standardized = (winsorized - mean) / deviation
        return bool(np.mean(standardized * standardized * standardized) > _MIN_LOG_SKEWNESS)


def winsorize_values(sorted_values: Array) -> Array:
    """Clip the lowest and the highest 1% of sorted values, unless that leaves a constant."""
    if len(sorted_values) < _MIN_WINSORIZED_SIZE:
        return sorted_values
    tail_size = ceil(_TAIL_FRACTION * len(sorted_values))
    low = sorted_values[tail_size]
    high = sorted_values[-tail_size - 1]
    if low == high:
        return sorted_values
    winsorized = sorted_values.copy()
    winsorized[:tail_size] = low
    winsorized[-tail_size:] = high
    return winsorized


def compute_moments(sorted_values: Array) -> tuple[float, float]:
    """Return the mean and the standard deviation, which is 1 for a constant or empty column."""
    if len(sorted_values) == 0:
        return 0.0, 1.0
    value_range = float(sorted_values[-1] - sorted_values[0])
    mean = float(sorted_values.mean())
    if value_range == 0:
        return mean, 1.0
    deviations = (sorted_values - mean) / value_range  # the squares cannot overflow
    return mean, value_range * float(np.sqrt(np.mean(deviations * deviations)))


def fit_column_scaling(column: SortedColumn, use_log: bool) -> ColumnScaling:
    """Standardize by the winsorized moments, and compress the tails."""
    values = column.values
    log_offset = None
    if use_log:
        magnitudes = np.sort(np.abs(values[values != 0]))
        log_offset = float(magnitudes[int(_LOG_OFFSET_QUANTILE * len(magnitudes))])
        values = _compute_signed_log(values, log_offset)
    center, scale = compute_moments(winsorize_values(values))
    return ColumnScaling(center, scale, log_offset, _TAIL_START)


def _compute_signed_log(values: Array, offset: float) -> Array:
    return np.copysign(np.log1p(np.abs(values) / offset), values)


class RobustColumnScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Scale each numeric column as `MixedTableEncoder` does, without its jitter.

    Skewed columns are log-transformed, the mean and the deviation are winsorized, and values
    beyond four deviations are compressed. NaN stays NaN.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit a scaling to each column of a dense numeric X. `y` is ignored."""
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        columns = map(SortedColumn.from_values, X.T)
        self.scalings_ = [fit_column_scaling(column, column.needs_log()) for column in columns]
        return self

    def transform(self, X: Any) -> Array:
        """Return the scaled columns of X, as float64."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        return np.column_stack(
            [
                scaling.scale_values(column)
                for scaling, column in zip(self.scalings_, X.T, strict=True)
            ]
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle through a record, because a pickle must not name this private class."""
        return methodcaller("build_scaler"), (RobustColumnScalerState(self.__dict__),)


@register_record
@dataclass(frozen=True)
class RobustColumnScalerState:
    """The attributes of a pickled `RobustColumnScaler`."""

    attributes: State

    def build_scaler(self) -> RobustColumnScaler:
        scaler = RobustColumnScaler()
        scaler.__dict__.update(self.attributes)
        return scaler
