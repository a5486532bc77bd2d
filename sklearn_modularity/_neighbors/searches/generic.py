"""Exact search under any other metric, with scikit-learn's distances and this package's tie rule.

With few columns, scikit-learn's k-d tree finds the k nearest neighbors and all ties. Otherwise all
distances are computed, in chunks of rows.
"""

import numpy as np
from scipy import sparse
from sklearn.neighbors import KDTree

from ..._data.metric import Metric
from ..._utils.threads import ThreadPool
from ..._utils.typing import Array, Matrix
from ..common.neighbor_lists import NeighborLists
from ..common.selection import select_nearest
from ..pairwise import MAX_TILE_SIZE, create_distance_function

_MAX_CALLS_PER_TASK = 1 << 14  # of a Python metric, since Ctrl-C waits for the task
_MAX_TREE_COLUMNS = 12  # measured: with more, the tree prunes too little
_TREE_CHUNK_SIZE = 1024
_RADIUS_FACTOR = 1 + 1e-9  # includes ties despite rounding


def search_generic_metric(X: Matrix, k: int, metric: Metric, pool: ThreadPool) -> NeighborLists:
    """Search the rows of X. A pair whose distance is NaN is skipped."""
    X = X.astype(np.float64, copy=False)
    queries = np.arange(X.shape[0])
    if _supports_tree(X, metric):
        tree = KDTree(X, metric=metric.name, **metric.params)
        return select_nearest(
            lambda chunk: _query_with_ties(tree, X[chunk], k), queries, k, _TREE_CHUNK_SIZE, pool
        )
    is_called_per_pair = callable(metric.name) and not metric.takes_matrix
    tile_size = _MAX_CALLS_PER_TASK if is_called_per_pair else MAX_TILE_SIZE
    chunk_size = max(1, tile_size // max(X.shape))
    compute_distances = create_distance_function(X, metric)
    return select_nearest(lambda chunk: compute_distances(X[chunk]), queries, k, chunk_size, pool)


def _supports_tree(X: Matrix, metric: Metric) -> bool:
    return (
        not sparse.issparse(X)
        and X.shape[1] <= _MAX_TREE_COLUMNS
        and metric.name in KDTree.valid_metrics
        and metric.params.get("p", 1) >= 1
    )


def _query_with_ties(tree: KDTree, queries: Array, k: int) -> sparse.csr_array:
    """Return the distances from each query to itself, its k nearest neighbors and their ties."""
    nearest_distances, _ = tree.query(queries, k + 1)
    radii = nearest_distances[:, -1] * _RADIUS_FACTOR
    indices, distances = tree.query_radius(queries, radii, return_distance=True)
    indptr = np.cumsum([0, *map(len, indices)])
    return sparse.csr_array((np.concatenate(distances), np.concatenate(indices), indptr))
