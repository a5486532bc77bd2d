"""Shorter vectors whose dot products screen the pairs of an inverted file.

A point is replaced by its leading principal components and one more coordinate, which is a multiple
of the norm of its residual. The dot product of two such vectors is an upper bound on the true one,
unless the cosine of their residuals exceeds the square of that multiple. It is chosen so that this
excludes few true neighbors. The pairs that pass the screen get their exact distance.
"""

import numpy as np

from ..._utils.threads import ThreadPool
from ..._utils.typing import Array
from ..common.neighbor_lists import NeighborLists

# Estimated from operation counts: outside these limits, the projection and the exact distances cost
# more than they save.
_MIN_COLUMNS = 128
_MIN_POINTS_PER_COLUMN = 64
_MAX_KEPT_FRACTION = 0.5  # of the columns
_MAX_PASSES_PER_NEIGHBOR = 16

_EXPLAINED_VARIANCE = 0.87
# A neighbor that fails the final threshold of its query usually passes an earlier, wider one, or
# its own. So this multiple of the miss rate may fail on the sample.
_MISS_RATE_FACTOR = 3
_COLUMN_MULTIPLE = 16
_COVARIANCE_SAMPLE_SIZE = 4096
_MAX_MAGNITUDE = 100  # limits the influence of outliers; typical scaled values are below 1
_PASS_SAMPLE_SIZE = 4096
_MIN_RESIDUAL_PRODUCT = 1e-30  # avoids a division by zero
_CHUNK_SIZE = 2048


def truncate_points(
    X: Array,
    squared_norms: Array,
    sample: Array,
    true_lists: NeighborLists,
    miss_rate: float,
    pool: ThreadPool,
) -> Array:
    """Return float32 vectors with fewer columns than X, or X itself if they would save no time.

    `true_lists` holds the exact neighbors of `X[sample]`. The screen adds little to the
    `miss_rate` of the search.
    """
    point_count, column_count = X.shape
    if column_count < _MIN_COLUMNS or point_count < _MIN_POINTS_PER_COLUMN * column_count:
        return X
    axes = _compute_leading_axes(X)

    def project_points(rows: Array | slice) -> Array:
        """Return the components, and the norm of the residual as the last column."""
        components = X[rows] @ axes
        residuals = (squared_norms[rows] - np.vecdot(components, components)).clip(0)
        return np.column_stack([components, np.sqrt(residuals)])

    true_distances, true_neighbors = true_lists
    queries = project_points(sample)
    query_terms = (squared_norms[sample] - true_distances[:, -1]) / 2

    def compute_required_cosines(products: Array, residuals: Array, others: Array) -> Array:
        """Return the least cosine of the residuals at which each pair passes the screen."""
        deficits = query_terms[:, None] + squared_norms[others] / 2 - products
        return deficits / (queries[:, -1:] * residuals + _MIN_RESIDUAL_PRODUCT)

    neighbors = project_points(true_neighbors.ravel()).reshape(*true_neighbors.shape, -1)
    products = np.matvec(neighbors[..., :-1], queries[:, :-1])
    required_cosines = compute_required_cosines(products, neighbors[..., -1], true_neighbors)
    cosine = np.quantile(required_cosines, max(1 - _MISS_RATE_FACTOR * miss_rate, 0)).clip(0, 1)

    other_rows = np.arange(0, point_count, point_count // _PASS_SAMPLE_SIZE)
    others = project_points(other_rows)
    products = queries[:, :-1] @ others[:, :-1].T
    pass_rate = np.mean(compute_required_cosines(products, others[:, -1], other_rows) <= cosine)
    if pass_rate * point_count > _MAX_PASSES_PER_NEIGHBOR * true_neighbors.shape[1]:
        return X

    truncated = np.empty((point_count, queries.shape[1]), np.float32)

    def truncate_chunk(start: int, stop: int) -> None:
        truncated[start:stop] = project_points(slice(start, stop))
        truncated[start:stop, -1] *= np.sqrt(cosine)

    pool.run_chunks(truncate_chunk, point_count, _CHUNK_SIZE)
    return truncated


def _compute_leading_axes(X: Array) -> Array:
    """Return orthonormal axes, whose count is one less than a multiple of _COLUMN_MULTIPLE."""
    sample = X[:: len(X) // _COVARIANCE_SAMPLE_SIZE].clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE)
    eigenvalues, eigenvectors = np.linalg.eigh(sample.T @ sample)
    explained_variances = eigenvalues[::-1].cumsum()
    required_count = explained_variances.searchsorted(_EXPLAINED_VARIANCE * eigenvalues.sum()) + 1
    kept_count = min(required_count, int(_MAX_KEPT_FRACTION * X.shape[1]) - 1)
    axis_count = (kept_count // _COLUMN_MULTIPLE + 1) * _COLUMN_MULTIPLE - 1
    return np.ascontiguousarray(eigenvectors[:, ::-1][:, :axis_count])
