"""The imputation of missing numbers from similar training rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._utils.persistence import register_record
from .._utils.typing import Array
from .row_hash import (
    compute_column_keys,
    draw_uniform,
    hash_rows,
    subsample_rows,
)

MAX_DONOR_COUNT = 500

_DONOR_GROUP_COUNT = 5
_CHUNK_SIZE = 256
_MAX_CALIBRATION_ROWS = 200
_MIN_CALIBRATION_ROWS = 20
_MIN_CORRELATION_Z_SCORE = 3.0
_ROWS_PER_QUANTILE = 20
_RESIDUAL_TAIL_FRACTION = 0.02


class _Calibration(NamedTuple):
    """A column's value is about `slope * donor_mean`, plus a residual with these quantiles."""

    slope: float
    residual_quantiles: Array


@register_record
@dataclass(frozen=True, eq=False)
class DonorImputer:
    """Stochastic regression imputation from the mean of five near donors.

    The donors are the nearest one in each of five groups. That is close to the five nearest, as in
    `KNNImputer`, but takes only a matrix product and an argmin. Rows that took their mean as it is
    would form clusters around their donors. So it counts only as far as it predicts the column,
    and a residual is added that depends on the values of the row.

    Attributes
    ----------
    donors : ndarray of shape (n_donors, n_features)
        Training rows in random order. They may contain NaN.
    """

    donors: Array

    def transform(self, rows: Array) -> Array:
        """Return a copy of `rows`, of shape (n_samples, n_features), without NaN."""
        donors = self._completed_donors
        chunks = (rows[start : start + _CHUNK_SIZE] for start in range(0, len(rows), _CHUNK_SIZE))
        nearest = np.vstack([_find_nearest(_compute_distances(chunk, donors)) for chunk in chunks])
        indices = list(range(rows.shape[1]))
        column_keys = compute_column_keys(donors, indices)
        row_hashes = hash_rows(rows, indices, column_keys)

        completed = rows.copy()
        is_missing = np.isnan(rows)
        for column in np.flatnonzero(is_missing.any(axis=0)).tolist():
            if column not in self._calibrations:
                self._calibrations[column] = self._calibrate_column(column)
            slope, quantiles = self._calibrations[column]
            receivers = np.flatnonzero(is_missing[:, column])
            draws = draw_uniform(row_hashes[receivers], column_keys[column])
            residuals = np.interp(draws, np.linspace(0, 1, len(quantiles)), quantiles)
            donor_means = donors[nearest[receivers], column].mean(axis=1)
            completed[receivers, column] = slope * donor_means + residuals
        return completed

    @cached_property
    def _calibrations(self) -> dict[int, _Calibration]:
        return {}

    @cached_property
    def _mean_filled_donors(self) -> Array:
        donors = self.donors.astype(np.float64)
        is_missing = np.isnan(donors)
        means = np.nansum(donors, axis=0) / np.count_nonzero(~is_missing, axis=0).clip(1)
        return np.where(is_missing, means, donors)

    @cached_property
    def _completed_donors(self) -> Array:
        """The donors as float64, with each NaN replaced by a mean of near donors."""
        completed = self._mean_filled_donors.copy()
        is_missing = np.isnan(self.donors)
        for column in np.flatnonzero(is_missing.any(axis=0) & ~is_missing.all(axis=0)):
            receivers = is_missing[:, column]
            sources = self._mean_filled_donors[~receivers]
            nearest = _find_nearest(_compute_distances(self.donors[receivers], sources))
            completed[receivers, column] = sources[nearest, column].mean(axis=1)
        return completed

    def _calibrate_column(self, column: int) -> _Calibration:
        """Regress the known values of a column on their leave-one-out donor means."""
        known_rows = np.flatnonzero(~np.isnan(self.donors[:, column]))
        if len(known_rows) < _MIN_CALIBRATION_ROWS:
            return _Calibration(1.0, np.zeros(2))
        sources = self._mean_filled_donors[known_rows]
        positions = subsample_rows(np.arange(len(known_rows)), _MAX_CALIBRATION_ROWS)
        probes = self.donors[known_rows[positions]]
        probes[:, column] = np.nan
        distances = _compute_distances(probes, sources)
        distances[np.arange(len(positions)), positions] = np.inf
        donor_means = sources[_find_nearest(distances), column].mean(axis=1)

        values = sources[positions, column]
        slope = _compute_significant_slope(donor_means, values)
        interval_count = len(values) // _ROWS_PER_QUANTILE
        levels = np.linspace(
            _RESIDUAL_TAIL_FRACTION, 1 - _RESIDUAL_TAIL_FRACTION, interval_count + 1
        )
        return _Calibration(slope, np.quantile(values - slope * donor_means, levels))


def _compute_significant_slope(predictions: Array, values: Array) -> float:
    """Return the least-squares slope, or 0 unless the correlation is significantly positive."""
    scale = np.ptp(values) or 1.0  # the squares cannot overflow
    covariances = np.cov(predictions / scale, values / scale)
    standard_error = np.sqrt(covariances[0, 0] * covariances[1, 1] / len(values))
    is_significant = covariances[0, 1] > _MIN_CORRELATION_Z_SCORE * standard_error
    return float(covariances[0, 1] / covariances[0, 0]) if is_significant else 0.0


def _compute_distances(rows: Array, donors: Array) -> Array:
    """Return (n_rows, n_donors) scores that rank the donors by distance on known columns."""
    center = donors.mean(axis=0)  # large offsets would cancel the digits that matter
    scale = np.ptp(donors) or 1.0  # the squares cannot overflow
    scaled_donors = (donors - center) / scale
    is_known = ~np.isnan(rows)
    row_terms = np.hstack([np.where(is_known, -2 * (rows - center) / scale, 0), is_known])
    return row_terms @ np.hstack([scaled_donors, scaled_donors * scaled_donors]).T


def _find_nearest(distances: Array) -> Array:
    """Return the index of the nearest donor in each group, of shape (n_rows, n_groups)."""
    row_count, donor_count = distances.shape
    group_count = min(_DONOR_GROUP_COUNT, donor_count)
    group_size = donor_count // group_count
    groups = distances[:, : group_count * group_size].reshape(row_count, group_count, group_size)
    return groups.argmin(axis=2) + group_size * np.arange(group_count)
