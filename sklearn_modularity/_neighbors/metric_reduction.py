"""Reduce a metric to a simpler one with the same neighbors, by transforming the rows."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from .._data.features import check_values, get_stored_values, to_float_matrix
from .._data.metric import Metric, check_metric
from .._utils.typing import Array, Matrix
from .common.points import compute_range_scale
from .gower import fit_gower_encoding

type RowTransform = Callable[[Matrix], Matrix]

_SCALE_INVARIANT_METRICS = ("euclidean", "manhattan", "chebyshev", "nan_euclidean")
_MINKOWSKI_EXPONENT_STEP = 4  # a large p overflows unless the values are near 1


def reduce_metric(
    X: Matrix, metric: Metric, *, supports_queries: bool = False
) -> tuple[RowTransform, Metric]:
    """Return a row-wise transformation, and the metric to use on its result.

    Statistics such as variances are estimated from X. With `supports_queries`, the transformation
    is also valid for rows that are not in X.
    """
    name = metric.name
    params = metric.params

    def add_validation(transform: RowTransform) -> RowTransform:
        return lambda rows: transform(check_values(rows, metric))

    if name == "gower":
        return fit_gower_encoding(X, metric, supports_queries=supports_queries)
    if name == "haversine":
        return add_validation(_to_unit_vectors), Metric("euclidean")
    if name == "correlation" and not params and not sparse.issparse(X):
        return add_validation(_center_rows), Metric("cosine")
    if name == "hellinger":  # a monotonic function of the cosine distance between square roots
        return add_validation(_compute_square_roots), Metric("cosine")
    if name in ("jaccard", "dice") and not params:  # each is a monotonic function of the other
        return add_validation(_to_boolean), Metric("dice")
    if name == "matching" and not params:
        return add_validation(_to_boolean), Metric("hamming")
    if name in ("minkowski", "seuclidean", "mahalanobis"):
        linear_map = _compute_linear_map(check_values(X, metric), metric)
        unweighted_metric = check_metric("minkowski", {"p": params.get("p", 2)})
        return add_validation(partial(_apply_linear_map, linear_map)), unweighted_metric
    scale = compute_range_scale(X) if name in _SCALE_INVARIANT_METRICS else 1
    if scale != 1:
        return lambda rows: to_float_matrix(rows) * scale, metric
    return lambda rows: rows, metric


def _compute_linear_map(X: Matrix, metric: Metric) -> Array:
    """Return the map after which `metric` is an unweighted Minkowski distance.

    Its shape is (n_features,) if it is diagonal, and (n_features, n_features) otherwise.
    """
    params = metric.params
    if metric.name == "minkowski":
        weights = np.ones(X.shape[1]) if params.get("w") is None else np.asarray(params["w"], float)
        factors = weights ** (1 / params.get("p", 2)) * (weights > 0)  # 0 ** 0 is 1 for p=inf
        return factors * compute_range_scale(X, _MINKOWSKI_EXPONENT_STEP)
    if not params and sparse.issparse(X):
        raise ValueError(f"metric={metric.name!r} needs a dense X, or V or VI in metric_params.")
    if metric.name == "seuclidean":
        variances = np.asarray(params["V"], float) if params else X.var(axis=0, dtype=float)
        return np.where(variances > 0, variances, 1.0) ** -0.5
    if "VI" in params:
        return _compute_matrix_root(params["VI"])

    # Invert the correlation matrix, so that the numerical rank does not depend on the units.
    covariance = np.atleast_2d(params["V"] if params else np.cov(X.T))
    deviations = np.where(covariance.diagonal() > 0, covariance.diagonal(), 1.0) ** 0.5
    correlation = covariance / np.outer(deviations, deviations)
    return _compute_matrix_root(np.linalg.pinv(correlation, hermitian=True)) / deviations[:, None]


def _compute_matrix_root(matrix: Array) -> Array:
    """Return R such that `R @ R.T` is the positive semidefinite `matrix`."""
    eigenvalues, eigenvectors = np.linalg.eigh(matrix)
    return eigenvectors * eigenvalues.clip(0) ** 0.5


def _apply_linear_map(linear_map: Array, X: Matrix) -> Matrix:
    if len(linear_map) != X.shape[1]:
        raise ValueError(f"metric_params is for {len(linear_map)} columns, but X has {X.shape[1]}.")
    is_diagonal = linear_map.ndim == 1
    if sparse.issparse(X):
        return X @ (sparse.diags_array(linear_map) if is_diagonal else linear_map)
    # Unlike BLAS, einsum rounds all rows alike, so duplicate rows stay equal.
    return X * linear_map if is_diagonal else np.einsum("ij,jk", X, linear_map)


def _to_boolean(X: Matrix) -> Matrix:
    if X.dtype == bool:
        return X
    if sparse.issparse(X):
        X = to_float_matrix(X)  # a copy, since the comparison sums duplicate entries in place
    return X != 0


def _compute_square_roots(X: Matrix) -> Matrix:
    X = to_float_matrix(X)
    minimum = get_stored_values(X).min(initial=0)
    if minimum < 0:
        raise ValueError(f"metric='hellinger' needs non-negative values, but X has {minimum:g}.")
    return X.sqrt() if sparse.issparse(X) else np.sqrt(X, dtype=np.float64)


def _center_rows(X: Array) -> Array:
    shifted = X - X[:, :1].astype(np.float64)  # a constant row becomes exactly 0
    return shifted - shifted.mean(axis=1, keepdims=True)


def _to_unit_vectors(X: Array) -> Array:
    """Convert latitude and longitude to 3-D unit vectors. Chords rank as great circles do."""
    latitude, longitude = X.T.astype(np.float64)
    radius = np.cos(latitude)
    return np.column_stack(
        [radius * np.cos(longitude), radius * np.sin(longitude), np.sin(latitude)]
    )
