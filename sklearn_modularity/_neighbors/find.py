"""Find the k nearest neighbors among the rows of X, with the search that suits the input."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._data.features import Features, find_complete_rows
from .._data.metric import Metric
from .._data.options import GraphOptions, check_graph_size
from .._utils.threads import ThreadPool, create_thread_pool
from .._utils.typing import Array
from .common.additive_metrics import ADDITIVE_METRICS
from .common.affine_scaling import MAX_MAGNITUDE
from .common.neighbor_lists import NeighborLists
from .common.points import POINT_METRICS, Points
from .deduplication import deduplicate_rows
from .metric_reduction import reduce_metric
from .searches.approximate import is_approximate, search_approximately
from .searches.blocked_products import search_blocked_products
from .searches.blocked_sums import search_blocked_sums
from .searches.generic import search_generic_metric
from .searches.kd_tree import is_kd_tree_faster, search_kd_tree
from .searches.precomputed import search_precomputed
from .searches.sparse_postings import search_postings
from .storage import convert_storage

# Up to these sizes the exact search is fast, and a few ties could change modularity by over 0.005.
_MAX_ALWAYS_EXACT_POINTS = 5000
_MAX_ALWAYS_EXACT_POINTS_PER_NEIGHBOR = 4
_UNIT_SAMPLE_SIZE = 64
_CHUNK_SIZE = 4096


class Neighbors(NamedTuple):
    """The nearest neighbors of each distinct row, among the distinct rows.

    Attributes
    ----------
    order : ndarray of shape (n_samples,)
        The row indices of X in content order.
    offsets : ndarray of shape (n_distinct + 1,)
        Distinct row i occurs in the rows `order[offsets[i] : offsets[i + 1]]`. The rows in
        `order[offsets[-1] :]` have no neighbors.
    neighbor_indices : ndarray of shape (n_distinct, min(k, n_distinct - 1)), dtype int32
        Indices of distinct rows by ascending distance, padded with NO_NEIGHBOR.
    k : int
        The requested number of neighbors.
    exact : bool
        Whether the search was exact.
    distances : ndarray of the shape of `neighbor_indices`, dtype float32, or None
        The distances, in multiples of `distance_unit`. Their order is exact, but their squares may
        have the error of a float32 dot product.
    distance_unit : float
        A power of two near the median distance.
    """

    order: Array
    offsets: Array
    neighbor_indices: Array
    k: int
    exact: bool
    distances: Array | None = None
    distance_unit: float = 1.0


def find_neighbors(features: Features, options: GraphOptions) -> Neighbors:
    """Return the `options.k` nearest neighbors of each distinct row."""
    complete_rows = find_complete_rows(features.matrix, features.metric)
    if complete_rows is not None:
        return _find_among_rows(features, complete_rows, options)
    check_graph_size(features.n_samples, min(options.k, features.n_samples - 1))

    transform, metric = reduce_metric(features.matrix, features.metric)
    is_squared = metric.name in POINT_METRICS  # also if the rows are then packed into bits
    X, metric = convert_storage(transform(features.matrix), metric)
    order, offsets, points = deduplicate_rows(X, metric)
    point_count = len(points.rows)
    k = min(options.k, point_count - 1)
    if k < 1:
        indices = np.empty((point_count, 0), np.int32)
        distances = np.empty((point_count, 0), np.float32)
        return Neighbors(order, offsets, indices, options.k, exact=True, distances=distances)

    may_approximate = (
        point_count > max(_MAX_ALWAYS_EXACT_POINTS, _MAX_ALWAYS_EXACT_POINTS_PER_NEIGHBOR * k)
        and is_approximate(features.matrix, features.metric, options)
        and is_approximate(X, metric, options)
    )
    with create_thread_pool(options.n_jobs) as pool:
        lists = search_approximately(points, k, metric, options, pool) if may_approximate else None
        is_exact = lists is None
        distances, indices = lists or _search_exactly(points, k, metric, pool)
        distances, unit = _normalize_distances(distances, is_squared, pool)
    indices = np.ascontiguousarray(indices)
    return Neighbors(order, offsets, indices, options.k, is_exact, distances, unit)


def _find_among_rows(features: Features, rows: Array, options: GraphOptions) -> Neighbors:
    """Search among `rows` only. The other rows go last in `order`, and have no neighbors."""
    neighbors = find_neighbors(features._replace(matrix=features.matrix[rows]), options)
    other_rows = np.setdiff1d(np.arange(features.n_samples), rows)
    return neighbors._replace(order=np.concatenate([rows[neighbors.order], other_rows]))


def _search_exactly(points: Points, k: int, metric: Metric, pool: ThreadPool) -> NeighborLists:
    X, rows, _ = points
    name = metric.name
    if name == "precomputed":
        return search_precomputed(X, rows, k, pool)
    if sparse.issparse(X):
        if name in (*POINT_METRICS, "dice"):
            return search_postings(points, k, pool, is_dice=name == "dice")
    elif name in (*POINT_METRICS, "manhattan") and is_kd_tree_faster(len(rows), X.shape[1]):
        return search_kd_tree(points, k, pool, is_squared=name != "manhattan")
    elif name in POINT_METRICS:
        return search_blocked_products(points, k, pool)
    elif name in ADDITIVE_METRICS:
        return search_blocked_sums(X[rows], k, metric, pool)
    return search_generic_metric(X[rows], k, metric, pool)


def _normalize_distances(
    distances: Array, is_squared: bool, pool: ThreadPool
) -> tuple[Array, float]:
    """Return `distances` and `distance_unit` as in `Neighbors`, from the result of a search."""
    sample = distances[:: len(distances) // _UNIT_SAMPLE_SIZE + 1].ravel()
    sample = np.sort(sample[(sample > 0) & (sample < np.inf)])
    median_exponent = int(np.frexp(sample[len(sample) // 2])[1]) if len(sample) else 0
    exponent = median_exponent // 2 * 2  # even, so that the square root of the unit is exact
    power = 2 if is_squared else 1
    normalized = np.empty(distances.shape, np.float32)

    def normalize_chunk(start: int, stop: int) -> None:
        chunk = normalized[start:stop]
        with np.errstate(over="ignore"):
            np.multiply(distances[start:stop], 2.0**-exponent, out=chunk, casting="same_kind")
        np.clip(chunk, 0, MAX_MAGNITUDE**power, out=chunk)
        if is_squared:
            np.sqrt(chunk, out=chunk)

    pool.run_chunks(normalize_chunk, len(distances), _CHUNK_SIZE)
    return normalized, 2.0 ** (exponent // power)
