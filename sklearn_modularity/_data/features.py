"""X as a numeric matrix with a metric, and the validation of its values. X is never modified."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._utils.typing import Array, Matrix
from .metric import Metric
from .schema import CATEGORIES
from .tables import Table, read_numeric_matrix

_SAME_ROWS_HINT = (
    "Ordinary cross-validation passes the scorer a test-by-train block: use cv=SameRowsSplit()."
)
_METRICS_ACCEPTING_NAN = ("nan_euclidean", "gower")
_MAX_RADIANS = np.array([np.pi / 2, 2 * np.pi]) + 1e-6  # latitude and longitude
_DISTANCE_TOLERANCE = 1e-5  # relative to the largest distance
_SYMMETRY_CHUNK_SIZE = 256


class Features(NamedTuple):
    """The input of the neighbor search."""

    matrix: Matrix
    metric: Metric

    @property
    def n_samples(self) -> int:
        """The number of rows."""
        return int(self.matrix.shape[0])


def build_features(table: Table, metric: Metric | None) -> Features:
    """Pair a table with a metric. None is euclidean for numeric tables, and Gower otherwise."""
    schema = table.schema
    metric = metric or Metric("gower" if schema.column_types else "euclidean")
    if metric.name == "gower":
        if sparse.issparse(table.values):
            raise ValueError("metric='gower' needs dense input, but X is sparse. Pass X.toarray().")
        column_types = np.array([schema.get_type(index) for index in range(len(schema.names))])
        weights = _check_gower_weights(metric.params.get("weights", {}), schema.names)
        metric = Metric("gower", {"is_category": column_types == CATEGORIES, "weights": weights})
    elif metric.name != "hamming":
        table.check_numbers(f"the metric {metric}")
    if metric.name == "precomputed":
        _check_square(table.values)
    return Features(table.values, metric)


def _check_gower_weights(weights: Any, names: Sequence[Hashable]) -> Array:
    """Convert a sequence of weights, or a mapping from column names, to shape (n_features,)."""
    if hasattr(weights, "items"):
        weight_by_name = dict(weights.items())
        for name in weight_by_name:
            if name not in names:
                raise ValueError(f"weights has the key {name!r}, which is not a column of X.")
        weights = [weight_by_name.get(name, 1) for name in names]
    array = np.asarray(weights, dtype=float)
    if array.shape != (len(names),) or not (array.min() >= 0 and 0 < array.max() < np.inf):
        raise ValueError(
            f"weights must have a finite number of 0 or more for each of the {len(names)} columns, "
            f"and must not be all 0, got {weights!r}."
        )
    return array


def to_float_matrix(X: Matrix) -> Matrix:
    """Convert X without loss to a layout that the kernels are compiled for.

    That is a read-only, C-contiguous ndarray of float32 or float64, or a canonical CSR array of
    float64.
    """
    if sparse.issparse(X):
        X = sparse.csr_array(X, dtype=np.float64, copy=True)
        X.sum_duplicates()
        if max(X.nnz, *X.shape) <= np.iinfo(np.int32).max:  # scikit-learn's distances need int32
            X.indices, X.indptr = sparse.safely_cast_index_arrays(X, np.int32)
        return X
    dtype = np.float32 if np.can_cast(X.dtype, np.float32) else np.float64
    X = np.require(X, dtype, ["C", "A"]).view()
    X.flags.writeable = False
    return X


def get_stored_values(X: Matrix) -> Array:
    """Return the entries of an ndarray, or the stored entries of a sparse array, as 1-D."""
    return np.asarray(X.data) if sparse.issparse(X) else X.reshape(-1)


def find_complete_rows(X: Matrix, metric: Metric) -> Array | None:
    """Return the indices of the rows that `metric` does not skip, or None if it skips none."""
    if not metric.skips_incomplete or _is_finite(X):
        return None
    with np.errstate(invalid="ignore"):
        return np.flatnonzero(np.isfinite(X.sum(axis=1)))


def check_values(X: Matrix, metric: Metric, is_new: bool = False) -> Matrix:
    """Return X, or raise a ValueError if its values are not valid under `metric`.

    With `is_new`, X holds queries, so precomputed distances need not be symmetric.
    """
    if metric.name == "precomputed":
        _check_distances(X, is_new)
    elif metric.name not in _METRICS_ACCEPTING_NAN and not _is_finite(X):
        raise ValueError(
            "X contains NaN or infinity. Drop those rows, or fill them with an imputer "
            "such as SimpleImputer at the start of the pipeline. metric='gower' accepts missing "
            "values."
        )
    elif metric.name == "haversine":
        _check_radians(X)
    return X


def check_adjacency(adjacency: Any, weighted: bool) -> sparse.csr_array:
    """Return a float64 CSR copy of an adjacency matrix, without stored zeros."""
    adjacency = read_numeric_matrix(adjacency)
    if adjacency.shape[0] != adjacency.shape[1]:
        raise ValueError(f"The adjacency matrix must be square, got shape {adjacency.shape}.")
    adjacency = to_float_matrix(sparse.csr_array(adjacency, dtype=np.float64))
    if not _is_finite(adjacency):
        raise ValueError("The adjacency matrix contains NaN or infinity. Use 0 for no edge.")
    min_weight, _ = _compute_bounds(adjacency)
    if weighted and min_weight < 0:
        raise ValueError(
            f"The adjacency matrix has the negative weight {min_weight}. Use 0 for no edge."
        )
    adjacency.eliminate_zeros()
    return adjacency


def _compute_bounds(X: Matrix) -> tuple[float, float]:
    """Return the minimum and maximum of X and 0. Both are NaN if X contains NaN."""
    values = X.data if sparse.issparse(X) else X
    return values.min(initial=0), values.max(initial=0)


def _is_finite(X: Matrix) -> bool:
    return bool(np.isfinite(_compute_bounds(X)).all())


def _check_radians(X: Matrix) -> None:
    if sparse.issparse(X) or X.shape[1] != 2:
        raise ValueError(
            "metric='haversine' needs a dense X with two columns, latitude and longitude "
            f"in radians, got shape {X.shape}."
        )
    if (np.abs(X) > _MAX_RADIANS).any():
        raise ValueError(
            "metric='haversine' needs latitude, then longitude, in radians, but X is out of "
            "range. Convert degrees with numpy.radians(X), and do not scale these columns."
        )


def _check_square(distances: Matrix) -> None:
    if distances.shape[0] != distances.shape[1]:
        raise ValueError(
            f"metric='precomputed' needs a square distance matrix, got shape {distances.shape}. "
            + _SAME_ROWS_HINT
        )


def _check_distances(distances: Matrix, is_new: bool) -> None:
    minimum, maximum = _compute_bounds(distances)
    if not np.isfinite([minimum, maximum]).all():
        raise ValueError(
            "The distance matrix contains NaN or infinity. Pass a sparse matrix that omits the "
            "unknown distances."
        )
    tolerance = _DISTANCE_TOLERANCE * maximum
    has_nonzero_diagonal = not is_new and np.abs(distances.diagonal()).max() > tolerance
    if minimum < -tolerance or has_nonzero_diagonal:
        raise ValueError(
            "metric='precomputed' needs distances, but X has negative entries or a non-zero "
            "diagonal. Convert similarities to distances first. " + _SAME_ROWS_HINT
        )
    if is_new or sparse.issparse(distances):
        return
    for start in range(0, len(distances), _SYMMETRY_CHUNK_SIZE):
        chunk = slice(start, start + _SYMMETRY_CHUNK_SIZE)
        if np.abs(distances[chunk, start:] - distances[start:, chunk].T).max() > tolerance:
            raise ValueError("The distance matrix is not symmetric. " + _SAME_ROWS_HINT)
