"""Euclidean coordinates for rows under any metric, by landmark multidimensional scaling.

Means of these coordinates give the distances between clusters that share no edge. The method is
that of de Silva and Tenenbaum (2004).
"""

import numpy as np
from scipy import sparse

from .._data.features import Features, to_float_matrix
from .._utils.typing import Array
from .common.points import create_points
from .metric_reduction import reduce_metric
from .pairwise import create_distance_function

_MAX_LANDMARK_COUNT = 128
_MIN_RELATIVE_EIGENVALUE = 1e-6


def embed_rows(features: Features, rows: Array) -> Array | None:
    """Return coordinates of shape (len(rows), n_components), or None for sparse distances.

    The landmarks are evenly spaced in `rows`. Squared distances between the coordinates
    approximate squared euclidean distances, and the distances themselves under other metrics.
    """
    X, metric = features
    landmarks = np.unique(np.linspace(0, len(rows) - 1, _MAX_LANDMARK_COUNT).astype(int))
    if metric.name == "precomputed":
        if sparse.issparse(X):
            return None
        distances = X[np.ix_(rows, rows[landmarks])].astype(float) ** 2
    else:
        X_rows = X[rows]
        transform, metric = reduce_metric(X_rows, metric, supports_queries=True)
        points = create_points(to_float_matrix(transform(X_rows)), metric)
        distances = create_distance_function(points.gather_rows(landmarks), metric)(
            points.gather_rows()
        )
    is_defined = np.isfinite(distances)
    distances = np.where(is_defined, distances, distances[is_defined].max(initial=0))

    distances -= distances[landmarks].mean(axis=0)
    inner_products = (distances.mean(axis=1, keepdims=True) - distances) / 2
    eigenvalues, eigenvectors = np.linalg.eigh(inner_products[landmarks])
    is_kept = eigenvalues > _MIN_RELATIVE_EIGENVALUE * np.abs(eigenvalues).max()
    return inner_products @ (eigenvectors[:, is_kept] / np.sqrt(eigenvalues[is_kept]))
