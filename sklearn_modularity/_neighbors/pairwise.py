"""Dense matrices of distances, in the units of the searches: squared for POINT_METRICS."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from .._data.metric import Metric
from .._utils.jit import compile_helper
from .._utils.typing import Array, Matrix
from .common.additive_metrics import ADDITIVE_METRICS, create_accumulator, split_into_sums
from .common.points import POINT_METRICS

MAX_TILE_SIZE = 1 << 21  # distances that one thread holds at once: 16 MB
_MIN_CHUNK_SIZE = 256
_BOOLEAN_METRICS = ("rogerstanimoto", "russellrao", "sokalmichener", "sokalsneath", "yule")


def create_distance_function(B: Matrix, metric: Metric) -> Callable[[Matrix], Array]:
    """Return a function that maps A to its distances to B, of shape (len(A), len(B))."""
    is_sparse = sparse.issparse(B)
    if callable(metric.name) and metric.takes_matrix:
        return partial(_compute_with_matrix_function, B, metric.name)
    if metric.name in POINT_METRICS or (metric.name == "dice" and B.dtype.kind == "f"):
        B_transposed = B.T.tocsr() if is_sparse else B.T
        return partial(_compute_from_products, B_transposed, row_norms(B, squared=True), metric)
    if is_sparse and metric.name != "manhattan":
        return partial(_compute_on_dense_chunks, B, metric)
    if not is_sparse and metric.name in ADDITIVE_METRICS:
        transposed_parts = [column_sum.X.T.copy() for column_sum in split_into_sums(B, metric)]
        return partial(_compute_from_sums, transposed_parts, metric)
    return partial(_compute_with_sklearn, B, metric)


def _compute_from_products(
    B_transposed: Matrix, B_squared_norms: Array, metric: Metric, A: Matrix
) -> Array:
    norm_sums = row_norms(A, squared=True)[:, None] + B_squared_norms
    products = safe_sparse_dot(A, B_transposed, dense_output=True)
    D = np.maximum(norm_sums - 2 * products, 0)
    return D / np.maximum(norm_sums, 1) if metric.name == "dice" else D


def _compute_on_dense_chunks(B: sparse.csr_array, metric: Metric, A: sparse.csr_array) -> Array:
    """Densify B in chunks, for the metrics that do not support sparse input."""
    chunk_size = MAX_TILE_SIZE // B.shape[1] + 1
    A_dense = A.toarray()
    tiles = []
    for start in range(0, B.shape[0], chunk_size):
        B_dense = B[start : start + chunk_size].toarray()
        tiles.append(create_distance_function(B_dense, metric)(A_dense))
    return np.hstack(tiles)


def _compute_from_sums(B_parts: list[Array], metric: Metric, A: Array) -> Array:
    """`B_parts` has one array of shape (n_columns, len(B)) for each sum of `metric`."""
    totals = np.zeros((len(B_parts), len(A), B_parts[0].shape[1]))
    for column_sum, B_part, out in zip(split_into_sums(A, metric), B_parts, totals, strict=True):
        accumulate_terms = compile_helper(create_accumulator(column_sum.term))
        accumulate_terms(column_sum.X.T.copy(), 0, B_part, column_sum.caps, out)
    return totals[0] / np.maximum(totals[1], 1) if metric.name == "dice" else totals.sum(axis=0)


def _compute_with_matrix_function(B: Array, function: Callable[..., Any], A: Array) -> Array:
    """`function` returns the square distance matrix of its argument, so A and B are stacked."""
    chunk_size = max(len(A), _MIN_CHUNK_SIZE)
    tiles = []
    for start in range(0, len(B), chunk_size):
        D = function(np.vstack([A, B[start : start + chunk_size]]))
        tiles.append(D[: len(A), len(A) :])
    return np.hstack(tiles)


def _compute_with_sklearn(B: Matrix, metric: Metric, A: Matrix) -> Array:
    if metric.name in _BOOLEAN_METRICS:
        A = A != 0
        B = B != 0
    return np.ascontiguousarray(pairwise_distances(A, B, metric.name, **metric.params))
