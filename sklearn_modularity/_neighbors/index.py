"""Find the nearest training rows of new rows. The result for a row is independent of its batch."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from .._data.features import Features, check_values, find_complete_rows, to_float_matrix
from .._utils.threads import ThreadPool, create_thread_pool
from .._utils.typing import Array, Matrix
from .common.neighbor_lists import NEW_QUERY, NO_NEIGHBOR, NeighborLists
from .common.points import POINT_METRICS, Points, create_points
from .common.selection import select_nearest
from .deduplication import deduplicate_rows
from .metric_reduction import reduce_metric
from .pairwise import MAX_TILE_SIZE, create_distance_function
from .searches.product_index import ProductIndex


class NeighborIndex:
    """An exact index of the distinct training rows.

    Attributes
    ----------
    order, offsets : ndarray
        As in `Neighbors`, except that `order` omits the rows that the metric skips.
    """

    def __init__(self, features: Features, n_jobs: int | None = None) -> None:
        X = features.matrix
        complete_rows = find_complete_rows(X, features.metric)
        if complete_rows is not None:
            X = X[complete_rows]
        self._input_metric = features.metric
        self._transform, self._metric = reduce_metric(X, features.metric, supports_queries=True)
        X = to_float_matrix(self._transform(X))
        self._is_sparse = sparse.issparse(X)
        order, self.offsets, points = deduplicate_rows(X, self._metric)
        self.order = order if complete_rows is None else complete_rows[order]

        self._product_index = None
        self._compute_distances: Callable[[Matrix], Matrix]
        if self._metric.name == "precomputed":
            distinct_rows = points.rows
            self._compute_distances = lambda D: D[:, distinct_rows]
        elif self._metric.name in POINT_METRICS and not self._is_sparse:
            with create_thread_pool(n_jobs) as pool:
                self._product_index = ProductIndex(points, pool)
        else:
            self._compute_distances = create_distance_function(points.gather_rows(), self._metric)

    def query(self, X: Matrix, k: int, n_jobs: int | None = None) -> NeighborLists:
        """Return the distances and indices of the nearest distinct rows, by ascending distance.

        Both have the shape (len(X), min(k, n_distinct)), and are padded with inf and NO_NEIGHBOR.
        """
        k = min(k, len(self.offsets) - 1)
        complete_rows = find_complete_rows(X, self._input_metric)
        if complete_rows is not None:
            return self._query_rows(X, complete_rows, k, n_jobs)

        queries = self._create_query_points(X)
        with create_thread_pool(n_jobs) as pool:
            distances, indices = self._search_points(queries, k, pool)
        is_undefined = queries.scales == 0  # all-zero rows under the cosine metric
        distances[is_undefined] = np.inf
        indices[is_undefined] = NO_NEIGHBOR
        if self._metric.name in POINT_METRICS:
            distances = np.sqrt(distances)
        return distances, indices

    def _query_rows(self, X: Matrix, rows: Array, k: int, n_jobs: int | None) -> NeighborLists:
        """Query `X[rows]` only. The other rows get empty lists."""
        distances = np.full((X.shape[0], k), np.inf)
        indices = np.full((X.shape[0], k), NO_NEIGHBOR)
        if len(rows):
            distances[rows], indices[rows] = self.query(X[rows], k, n_jobs)
        return distances, indices

    def _create_query_points(self, X: Matrix) -> Points:
        """Validate X, and give it the format and the transformation of the training rows."""
        if self._metric.name != "precomputed" and sparse.issparse(X) != self._is_sparse:
            X = sparse.csr_array(X) if self._is_sparse else X.toarray()
        X = to_float_matrix(self._transform(X))
        return create_points(check_values(X, self._metric, is_new=True), self._metric)

    def _search_points(self, queries: Points, k: int, pool: ThreadPool) -> NeighborLists:
        if self._product_index is not None:
            return self._product_index.query(queries, k, pool)

        def compute_distances(chunk: slice) -> Matrix:
            return self._compute_distances(queries.gather_rows(chunk))

        query_indices = np.full(len(queries.rows), NEW_QUERY)
        chunk_size = MAX_TILE_SIZE // len(self.order) + 1
        return select_nearest(compute_distances, query_indices, k, chunk_size, pool)
