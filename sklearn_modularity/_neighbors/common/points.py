"""The euclidean and the cosine metric, as the squared distance between scaled rows.

A point is a row times its scale, which normalizes it under the cosine metric. The squared distance
is the float64 sum of squared differences, in column order. All exact searches rank by this same
number, bit for bit, so they find the same ties.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._data.features import get_stored_values
from ..._data.metric import Metric
from ..._utils.jit import compile_kernel, register_helper
from ..._utils.typing import Array, Matrix

POINT_METRICS = ("euclidean", "cosine")
MAX_DISTANCE = 1e300  # finite, because infinity marks an empty list entry
_ORTHOGONAL_DISTANCE = 2.0  # squared, between orthogonal unit vectors
_ORTHOGONAL_TOLERANCE = 1e-13
_MAGNITUDE_SAMPLE_SIZE = 257  # a prime, so that the sample does not stay in one column


class Points(NamedTuple):
    """Point i is `X[rows[i]] * scales[i]`."""

    X: Matrix  # (n_samples, n_features): dense floats, CSR, or uint64 words of packed bits
    rows: Array  # (n_points,) int64
    scales: Array  # (n_points,) float64

    def gather_rows(self, selection: Array | slice = slice(None)) -> Matrix:
        """Return a float64 copy of the selected points. Packed bits keep their dtype."""
        rows = self.rows[selection]
        scales = self.scales[selection]
        if sparse.issparse(self.X):
            X = self.X[rows]
            X.data *= scales.repeat(np.diff(X.indptr))
            return X
        X = self.X.take(rows, axis=0)
        return X if X.dtype == np.uint64 else X * scales[:, None]


@register_helper
def round_distance(squared_distance: float) -> float:
    """Clip a squared distance to MAX_DISTANCE, and round it to 2 if it is within tolerance.

    Orthogonal unit rows, such as documents without a common term, must tie exactly. Otherwise the
    rows whose norm is rounded down would become hubs.
    """
    if abs(squared_distance - _ORTHOGONAL_DISTANCE) < _ORTHOGONAL_TOLERANCE:
        return _ORTHOGONAL_DISTANCE
    return MAX_DISTANCE if squared_distance > MAX_DISTANCE else squared_distance


def compute_range_scale(X: Matrix, exponent_step: int = 300) -> float:
    """Return the power of `2 ** exponent_step` that brings the median magnitude of X toward 1.

    Multiplying by it is exact, and prevents overflow and underflow. By default it is 1 unless the
    values are extreme.
    """
    values = X.data if sparse.issparse(X) else X
    sample = np.abs(values.flat[:: values.size // _MAGNITUDE_SAMPLE_SIZE + 1].astype(float))
    sample = np.sort(sample[sample > 0])
    exponent = np.frexp(sample[len(sample) // 2])[1] if len(sample) else 0
    return 2.0 ** (-exponent_step * int(exponent / exponent_step))


def create_points(X: Matrix, metric: Metric) -> Points:
    """Return one point per row. The cosine scale is the inverse norm, or 0 for an all-zero row."""
    row_count, column_count = X.shape
    scales = np.ones(row_count)
    if metric.name == "cosine":
        if sparse.issparse(X):
            indptr = X.indptr.astype(np.int64)
        else:
            indptr = np.arange(row_count + 1, dtype=np.int64) * column_count
        scales *= compute_range_scale(X)
        _normalize_scales(get_stored_values(X), indptr, scales)
    return Points(X, np.arange(row_count), scales)


@compile_kernel
def _normalize_scales(values: Array, indptr: Array, scales: Array) -> None:
    """Divide each of `scales` by the norm of its scaled row."""
    for i in range(len(scales)):
        squared_norm = 0.0
        for value in values[indptr[i] : indptr[i + 1]]:
            squared_norm += (value * scales[i]) ** 2
        scales[i] = scales[i] / np.sqrt(squared_norm) if squared_norm > 0 else 0.0
