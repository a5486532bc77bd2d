"""Exact search in sparse rows, with postings lists: the rows that are non-zero in each column.

For each query:

1. Accumulate its dot products along the postings of its columns, in float32.
2. Convert them to lower bounds on the distances, and keep the candidates for the k nearest.
3. Compute a candidate's distance in float64 if the error margin leaves its rank open.
4. Scan the disjoint rows, whose dot product is 0, only if one can still be among the k nearest.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._utils.jit import compile_kernel, register_helper
from ..._utils.threads import ThreadPool
from ..._utils.typing import Array
from ..common.intrinsics import LANE_COUNT, allocate_aligned, find_lowest_bit, mask_less_than
from ..common.neighbor_lists import (
    NeighborLists,
    allocate_lists,
    compute_kth_upper_bound,
    compute_tie_rank,
    count_less_than,
    push_neighbor,
    remove_padding,
)
from ..common.points import Points, round_distance

_CHUNK_SIZE = 512
_MASK_BITS = 64
_MIN_ROWS_PER_POSTING = 5  # measured: with fewer postings, listing them beats a scan of all rows
_MIN_DENSE_COLUMN_FRACTION = 0.25  # measured: a column with so many non-zeros is faster if dense
_BUCKETS_PER_NEIGHBOR = 4  # so that few of the k nearest share one in `compute_kth_upper_bound`
_MAX_ISOLATION_CANDIDATES = 128  # the test of `_is_isolated` is quadratic in their number

_MAX_MAGNITUDE = 1e145  # sums of squares must fit in float64
_FLOAT32_NORM_RANGE = (1e-20, 1e20)  # of squared norms, for products to fit in float32
_FLOAT32_ROUNDOFF = 2.0**-24
_FLOAT32_UNDERFLOW = 1e-30  # absolute errors that cover underflow
_FLOAT64_UNDERFLOW = 1e-300
_MARGIN_FACTOR = 10  # covers twice the error, as s <= 3 * (distance + the query's squared norm)
_MAX_EXACT_INTEGER_NORM = 2**22  # squared; below it, float32 sums of integers are exact
_UNIT_NORM_TOLERANCE = 4e-14  # within it, `round_distance` makes all disjoint rows tie
_TIE_RANK_SHIFT = 41  # keeps 23 bits, which float32 represents exactly


class _Rows(NamedTuple):
    """The points in CSR format, and their squared norms."""

    indptr: Array  # (n_points + 1,) int64
    columns: Array  # (nnz,) uint32
    values: Array  # (nnz,) float64
    squared_norms: Array  # (n_points,) float64


class _NormOrder(NamedTuple):
    """The points by ascending norm, which is the order of the disjoint rows of any query."""

    rows: Array  # (n_points,) int64
    squared_norms: Array  # (n_points,) float64


class _Postings(NamedTuple):
    """The points in CSC format. Values and norms are float32, unless that would overflow."""

    indptr: Array  # (n_features + 1,) int64
    rows: Array  # (nnz,) uint32
    values: Array  # (nnz,)
    lower_norms: Array  # (nnz,): those of `rows`, stored here for sequential access
    dense_indices: Array  # (n_features,) int64: the row of `dense_columns`, or -1
    dense_columns: Array  # (n_dense_columns, n_points)


class _Parameters(NamedTuple):
    """With s the sum of two squared norms, the distance is `s - 2 * dot`, over s if `is_dice`."""

    k: int
    is_dice: bool
    relative_error: float  # of a float32 distance, as a fraction of s
    has_exact_products: bool  # the values are small integers
    has_exact_disjoint_distances: bool  # s is the distance between disjoint rows, bit for bit


class _Buffers(NamedTuple):
    """The work arrays of one task. All but `candidates` have the dtype of the postings."""

    products: Array  # (n_points,), by row; all zero between queries
    candidates: Array  # (n_points,) uint32
    candidate_products: Array  # (n_points + n_buckets,), like the next two
    candidate_norms: Array
    lower_bounds: Array
    bucket_minima: Array  # (n_buckets,)


def search_postings(points: Points, k: int, pool: ThreadPool, *, is_dice: bool) -> NeighborLists:
    """Search CSR points by squared euclidean distance, or binary ones by Dice distance."""
    X = points.gather_rows()
    X.data = X.data.clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE)
    point_count = X.shape[0]
    row_lengths = np.diff(X.indptr)
    squared_norms = np.bincount(np.arange(point_count).repeat(row_lengths), X.data**2, point_count)
    rows = _Rows(X.indptr.astype(np.int64), X.indices.astype(np.uint32), X.data, squared_norms)

    has_unit_norms = abs(squared_norms - 1).max() < _UNIT_NORM_TOLERANCE and X.data.min() >= 0
    is_integer = squared_norms.max() < _MAX_EXACT_INTEGER_NORM and (X.data == X.data.round()).all()
    parameters = _Parameters(
        k=k,
        is_dice=is_dice,
        # One rounding per term of the dot product, and a constant for the other operations.
        relative_error=float(row_lengths.max() + 16) * _FLOAT32_ROUNDOFF,
        has_exact_products=bool(is_integer),
        has_exact_disjoint_distances=bool(has_unit_norms or is_integer),
    )
    are_disjoint_rows_tied = has_unit_norms or is_dice
    sorted_rows = np.arange(point_count) if are_disjoint_rows_tied else np.argsort(squared_norms)
    norm_order = _NormOrder(sorted_rows, squared_norms[sorted_rows])

    # With these norms, a computed distance is a lower bound on the true one.
    lower_norms = allocate_aligned((point_count,), _select_dtype(squared_norms))
    lower_norms[:] = squared_norms * (1 - parameters.relative_error)
    postings = _build_postings(X, lower_norms)
    lists = allocate_lists(point_count, k)
    bucket_count = _BUCKETS_PER_NEIGHBOR * lists[0].shape[1]

    def search_chunk(start: int, stop: int) -> None:
        buffers = _allocate_buffers(point_count, bucket_count, lower_norms.dtype)
        _search_rows(
            rows, postings, lower_norms, norm_order, parameters, buffers, lists, start, stop
        )

    pool.run_chunks(search_chunk, point_count, _CHUNK_SIZE)
    return remove_padding(lists, k)


def _select_dtype(squared_norms: Array) -> type[np.floating]:
    minimum, maximum = _FLOAT32_NORM_RANGE
    is_in_range = (squared_norms > minimum) & (squared_norms < maximum)
    return np.float32 if (is_in_range | (squared_norms == 0)).all() else np.float64


def _build_postings(X: sparse.csr_array, lower_norms: Array) -> _Postings:
    values = X.data.astype(lower_norms.dtype)
    by_column = sparse.csr_array((values, X.indices, X.indptr), X.shape).tocsc()
    is_dense = np.diff(by_column.indptr) >= _MIN_DENSE_COLUMN_FRACTION * X.shape[0]
    rows = by_column.indices.astype(np.uint32)
    return _Postings(
        indptr=by_column.indptr.astype(np.int64),
        rows=rows,
        values=by_column.data,
        lower_norms=lower_norms.take(rows),
        dense_indices=np.where(is_dense, is_dense.cumsum() - 1, -1),
        dense_columns=by_column[:, is_dense].T.toarray("C"),
    )


def _allocate_buffers(point_count: int, bucket_count: int, dtype: np.dtype) -> _Buffers:
    products = allocate_aligned((point_count,), dtype)
    products[:] = 0
    padded_shape = (point_count + bucket_count,)
    return _Buffers(
        products=products,
        candidates=np.empty(point_count, np.uint32),
        candidate_products=allocate_aligned(padded_shape, dtype),
        candidate_norms=allocate_aligned(padded_shape, dtype),
        lower_bounds=allocate_aligned(padded_shape, dtype),
        bucket_minima=allocate_aligned((bucket_count,), dtype),
    )


@compile_kernel
def _search_rows(
    rows: _Rows,
    postings: _Postings,
    lower_norms: Array,
    norm_order: _NormOrder,
    parameters: _Parameters,
    buffers: _Buffers,
    lists: NeighborLists,
    start: int,
    stop: int,
) -> None:
    """Fill the padded lists of the rows `start:stop`, by the steps of the module docstring."""
    products, candidates, candidate_products, candidate_norms, lower_bounds, minima = buffers
    for query in range(start, stop):
        distances = lists[0][query]
        indices = lists[1][query]
        query_norm = rows.squared_norms[query]

        # Step 1. With few postings, the later steps read a list of them instead of all rows.
        count = _accumulate_products(rows, postings, query, products)
        products[query] = 0
        is_listed = count * _MIN_ROWS_PER_POSTING < len(products)
        if is_listed:
            _list_postings(rows, postings, query, buffers)
        else:
            count = len(products)

        # Step 2. By the triangle inequality, the norm of a near row is bounded by the query's norm
        # and their distance. So `margin` bounds the error of every candidate.
        _compute_lower_bounds(
            lower_norms[query],
            candidate_norms if is_listed else lower_norms,
            candidate_products[:count] if is_listed else products,
            parameters.is_dice,
            lower_bounds,
        )
        kth_bound = compute_kth_upper_bound(lower_bounds, count, minima, parameters.k)
        magnitude = kth_bound + (1.0 if parameters.is_dice else query_norm)
        margin = _MARGIN_FACTOR * parameters.relative_error * magnitude + _FLOAT32_UNDERFLOW
        count = _filter_candidates(kth_bound + margin, count, is_listed, buffers)
        if parameters.has_exact_products and count > len(minima):
            count = _drop_excess_ties(rows, parameters, query, count, buffers)

        # Step 3.
        disjoint_distance = 1.0 if parameters.is_dice else query_norm + norm_order.squared_norms[0]
        for i in range(count):
            neighbor = int(np.int64(candidates[i]))
            distance = lower_bounds[i]
            if parameters.has_exact_products or not _is_isolated(
                lower_bounds[:count], distance, margin, disjoint_distance
            ):
                distance = _compute_distance(
                    rows, parameters, query, neighbor, candidate_products[i]
                )
            push_neighbor(distances, indices, query, distance, neighbor)

        # Step 4.
        needs_disjoint = disjoint_distance * (1 - parameters.relative_error) <= distances[-1]
        if needs_disjoint:
            if is_listed:  # listing has cleared the products
                _accumulate_products(rows, postings, query, products)
            _push_disjoint_rows(rows, norm_order, parameters, query, products, distances, indices)
        if needs_disjoint or not is_listed:
            for row in range(len(products)):
                products[row] = 0


@register_helper
def _accumulate_products(rows: _Rows, postings: _Postings, query: int, products: Array) -> int:
    """Add the dot products of `query` to `products`, and return the number of its postings."""
    posting_count = 0
    for entry in range(rows.indptr[query], rows.indptr[query + 1]):
        column = rows.columns[entry]
        value = postings.values.dtype.type(rows.values[entry])
        start = postings.indptr[column]
        stop = postings.indptr[column + 1]
        if postings.dense_indices[column] >= 0:
            dense_column = postings.dense_columns[postings.dense_indices[column]]
            for row in range(len(products)):
                products[row] += value * dense_column[row]
        else:
            for posting in range(np.uint64(start), np.uint64(stop)):
                products[postings.rows[posting]] += value * postings.values[posting]
        posting_count += stop - start
    return posting_count


@register_helper
def _list_postings(rows: _Rows, postings: _Postings, query: int, buffers: _Buffers) -> None:
    """Make each posting of `query` a candidate, and move its product out of `buffers.products`.

    A row that occurs again gets the product 0, which excludes it.
    """
    products, candidates, candidate_products, candidate_norms, _, _ = buffers
    count = np.uint64(0)
    for column in rows.columns[rows.indptr[query] : rows.indptr[query + 1]]:
        start = np.uint64(postings.indptr[column])
        stop = np.uint64(postings.indptr[column + 1])
        for posting in range(start, stop):
            candidates[count] = postings.rows[posting]
            candidate_norms[count] = postings.lower_norms[posting]
            count += np.uint64(1)
    for i in range(count):
        row = candidates[i]
        candidate_products[i] = products[row]
        products[row] = 0


@register_helper
def _compute_lower_bounds(
    query_norm: float, lower_norms: Array, products: Array, is_dice: bool, out: Array
) -> None:
    """Write a lower bound on the distance for each of `products`, or inf where it is 0."""
    infinity = out.dtype.type(np.inf)
    for i in range(len(products)):
        norm_sum = query_norm + lower_norms[i]
        bound = norm_sum - products[i] - products[i]
        if is_dice:
            bound /= norm_sum
        out[i] = infinity if products[i] == 0 else bound


@register_helper
def _filter_candidates(threshold: float, count: int, is_listed: bool, buffers: _Buffers) -> int:
    """Keep the candidates whose lower bound is below `threshold`, and return their number.

    Unless `is_listed`, the candidates on entry are all rows. The kept bounds are padded with inf.
    """
    products, candidates, candidate_products, _, lower_bounds, _ = buffers
    kept_count = np.uint64(0)
    for start in range(0, count, LANE_COUNT):
        mask = mask_less_than(lower_bounds, start, threshold)
        while mask:
            i = np.uint64(start + find_lowest_bit(mask))
            mask &= mask - 1
            candidates[kept_count] = candidates[i] if is_listed else i
            candidate_products[kept_count] = candidate_products[i] if is_listed else products[i]
            lower_bounds[kept_count] = lower_bounds[i]
            kept_count += np.uint64(1)
    for lane in range(LANE_COUNT):
        lower_bounds[np.int64(kept_count) + lane] = np.inf
    return int(np.int64(kept_count))


@register_helper
def _drop_excess_ties(
    rows: _Rows, parameters: _Parameters, query: int, count: int, buffers: _Buffers
) -> int:
    """Drop the farthest candidates whose tie rank cannot be among the k best. Return the count.

    The lower bounds are overwritten by sort keys: the tie rank for the farthest, and otherwise 0.
    """
    _, candidates, products, _, keys, minima = buffers
    max_distance = 0.0
    for i in range(count):
        distance = _compute_distance(rows, parameters, query, candidates[i], products[i])
        max_distance = max(max_distance, distance)
    for i in range(count):
        distance = _compute_distance(rows, parameters, query, candidates[i], products[i])
        tie_rank = compute_tie_rank(query, int(np.int64(candidates[i])))
        keys[i] = (tie_rank >> np.uint64(_TIE_RANK_SHIFT)) * (distance == max_distance)
    kth_key = compute_kth_upper_bound(keys, count, minima, parameters.k)
    return _filter_candidates(kth_key + 1, count, True, buffers)


@register_helper
def _is_isolated(
    lower_bounds: Array, bound: float, margin: float, disjoint_distance: float
) -> bool:
    """Return whether `bound` is so far from all other distances that it has the exact rank."""
    if len(lower_bounds) > _MAX_ISOLATION_CANDIDATES or not bound + 2 * margin < disjoint_distance:
        return False
    below_interval = count_less_than(lower_bounds, bound - margin)
    return count_less_than(lower_bounds, bound + margin) - below_interval == 1


@register_helper
def _push_disjoint_rows(
    rows: _Rows,
    norm_order: _NormOrder,
    parameters: _Parameters,
    query: int,
    products: Array,
    distances: Array,
    indices: Array,
) -> None:
    """Push the rows whose product with `query` is 0 into its list, by ascending norm."""
    products[query] = 1  # excludes the query
    for start in range(0, len(products), _MASK_BITS):
        threshold = distances[-1]
        if not parameters.has_exact_disjoint_distances:
            threshold = threshold / (1 - parameters.relative_error) + _FLOAT64_UNDERFLOW
        norm_sum = rows.squared_norms[query] + norm_order.squared_norms[start]
        min_distance = 1.0 if parameters.is_dice else round_distance(norm_sum)
        if min_distance > threshold:
            break

        # If the chunk can at best tie with the last entry, only lower tie ranks can enter.
        chunk = norm_order.rows[start : start + _MASK_BITS]
        last_rank = compute_tie_rank(query, indices[-1])
        mask = np.int64(0)
        for i in range(len(chunk)):
            may_enter = (min_distance < threshold) | (compute_tie_rank(query, chunk[i]) < last_rank)
            mask |= np.int64(may_enter) << i
        while mask:
            row = chunk[find_lowest_bit(mask)]
            mask &= mask - 1
            if products[row] == 0:
                distance = _compute_distance(rows, parameters, query, row, 0.0)
                push_neighbor(distances, indices, query, distance, row)


@register_helper
def _compute_distance(
    rows: _Rows, parameters: _Parameters, a: int, b: int, product: float
) -> float:
    """Return the exact distance between rows a and b. `product` is used only if it is exact."""
    indptr, columns, values, squared_norms = rows
    if parameters.has_exact_products:
        norm_sum = squared_norms[a] + squared_norms[b]
        distance = norm_sum - 2.0 * product
        return distance / norm_sum if parameters.is_dice else distance

    # Merge the two rows in column order, without branches.
    i = np.uint64(indptr[a])
    j = np.uint64(indptr[b])
    a_stop = np.uint64(indptr[a + 1])
    b_stop = np.uint64(indptr[b + 1])
    total = 0.0
    while i < a_stop and j < b_stop:
        is_in_a = columns[i] <= columns[j]
        is_in_b = columns[j] <= columns[i]
        total += (values[i] * is_in_a - values[j] * is_in_b) ** 2
        i += np.uint64(is_in_a)
        j += np.uint64(is_in_b)
    for entry in range(i, a_stop) if i < a_stop else range(j, b_stop):
        total += values[entry] ** 2
    return round_distance(total)
