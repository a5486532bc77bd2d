"""Approximate search with an inverted file, as in the IVF indexes of faiss.

Each point is compared, by float32 matrix products, with the points in its own cell and in the cells
that it probes. A product updates both lists, so a pair is found if either probes the other's cell.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._utils.jit import compile_kernel, register_helper
from ..._utils.threads import ThreadPool
from ..._utils.typing import Array
from ..common.neighbor_lists import NeighborLists, allocate_lists, push_neighbor
from ..common.screening import SCREEN_ROWS, allocate_pair_buffer, screen_pairs

_BATCH_SIZE = 256  # rows and columns of a product, so that it fits in the L2 cache
_CHUNK_SIZE = 4096
_MIN_GROUP_COUNT = 8
_POINTS_PER_MIN_GROUP_COUNT = 1 << 18  # the count doubles with the points, to keep tasks short


class SearchState(NamedTuple):
    """The points, sorted by cell, and their lists. A position is an index into that order."""

    X: Array  # (n_points, n_features) float32
    vectors: Array  # X itself, or the result of `truncate_points`: their products screen the pairs
    squared_norms: Array  # (n_points,) float32
    order: Array  # (n_points,) int32: the point at each position
    thresholds: Array  # (n_points,) float32: the last distance of each list
    distances: Array  # padded lists
    indices: Array  # padded lists of point indices, not positions


class _Queries(NamedTuple):
    """Cell c is probed by `positions[indptr[c] : indptr[c + 1]]`."""

    indptr: Array  # (n_cells + 1,) int64
    positions: Array  # int32


class _Batch(NamedTuple):
    """Contiguous copies of the fields of `SearchState`, for up to _BATCH_SIZE queries."""

    vectors: Array
    squared_norms: Array
    thresholds: Array


class InvertedFile:
    """Neighbor lists that start with each point's own cell, and improve with each probe.

    `X`, `vectors` and `squared_norms` are those of `SearchState` by point, and `cells` holds the
    cell of each point.
    """

    def __init__(
        self,
        X: Array,
        vectors: Array,
        squared_norms: Array,
        cells: Array,
        cell_count: int,
        k: int,
        pool: ThreadPool,
    ) -> None:
        point_count = len(X)
        order = np.argsort(cells, kind="stable").astype(np.int32)
        X_sorted = _take_rows(X, order, pool)
        vectors = X_sorted if vectors is X else _take_rows(vectors, order, pool)
        thresholds = np.full(point_count, np.inf, np.float32)
        lists = allocate_lists(point_count, k)
        self.state = SearchState(X_sorted, vectors, squared_norms[order], order, thresholds, *lists)
        self.k = k
        self.positions = np.argsort(order).astype(np.int32)  # of each point
        self.cells = cells[order]  # of each position
        self._cell_offsets = np.searchsorted(self.cells, np.arange(cell_count + 1))

        # A group is a range of cells, and a task compares two groups.
        doublings = (point_count // _POINTS_PER_MIN_GROUP_COUNT).bit_length()
        self._group_count = _MIN_GROUP_COUNT << doublings
        even_offsets = np.linspace(0, point_count, self._group_count + 1)
        self._group_offsets = np.searchsorted(self._cell_offsets, even_offsets)

        own_cells = _Queries(self._cell_offsets, np.arange(point_count, dtype=np.int32))
        # Most pairs enter a list that is still empty, so a screen would save nothing.
        unscreened = self.state._replace(vectors=X_sorted)
        pool.run_chunks(
            lambda group, _: self._scan_group(unscreened, group, own_cells), self._group_count, 1
        )

    def get_lists(self, points: Array) -> NeighborLists:
        """Return copies of the current lists of `points`, of shape (len(points), k)."""
        rows = self.positions[points]
        return self.state.distances[rows, -self.k :], self.state.indices[rows, -self.k :]

    def probe_cells(self, probes: sparse.csr_array, pool: ThreadPool) -> None:
        """Compare each point with the cells in its row of the (n_points, n_cells) `probes`."""
        queries = list(
            pool.map(self._list_queries, [(g, probes) for g in range(self._group_count)])
        )

        def compare_groups(a: int, b: int) -> None:
            self._scan_group(self.state, a, queries[b])
            if a != b:
                self._scan_group(self.state, b, queries[a])

        pool.run_pairs(compare_groups, self._group_count)

    def _list_queries(self, group: int, probes: sparse.csr_array) -> _Queries:
        """Return the positions in `group`, by the cell that they probe."""
        start, stop = self._cell_offsets[self._group_offsets[group : group + 2]]
        by_cell = probes[self.state.order[start:stop]].tocsc()
        return _Queries(by_cell.indptr.astype(np.int64), (by_cell.indices + start).astype(np.int32))

    def _scan_group(self, state: SearchState, group: int, queries: _Queries) -> None:
        """Compare the cells in `group` with those of `queries` that probe them."""
        batch = _Batch(
            vectors=np.empty((_BATCH_SIZE, state.vectors.shape[1]), np.float32),
            squared_norms=np.empty(_BATCH_SIZE, np.float32),
            thresholds=np.empty(_BATCH_SIZE, np.float32),
        )
        tile = np.empty(_BATCH_SIZE**2, np.float32)
        pairs = allocate_pair_buffer(_BATCH_SIZE)
        cells = slice(self._group_offsets[group], self._group_offsets[group + 1] + 1)
        queries = _Queries(queries.indptr[cells], queries.positions)
        _scan_cells(state, self._cell_offsets[cells], queries, batch, tile, pairs)


def _take_rows(X: Array, rows: Array, pool: ThreadPool) -> Array:
    taken = np.empty_like(X)

    def take_chunk(start: int, stop: int) -> None:
        X.take(rows[start:stop], axis=0, out=taken[start:stop], mode="clip")  # "raise" would buffer

    pool.run_chunks(take_chunk, len(rows), _CHUNK_SIZE)
    return taken


@compile_kernel
def _scan_cells(
    state: SearchState,
    cell_offsets: Array,
    queries: _Queries,
    batch: _Batch,
    tile: Array,
    pairs: Array,
) -> None:
    """Multiply the points of each cell with its queries, tile by tile."""
    for cell in range(len(cell_offsets) - 1):
        cell_start = cell_offsets[cell]
        cell_stop = cell_offsets[cell + 1]
        cell_queries = queries.positions[queries.indptr[cell] : queries.indptr[cell + 1]]
        for first_query in range(0, len(cell_queries), _BATCH_SIZE):
            positions = cell_queries[first_query : first_query + _BATCH_SIZE]
            _gather_batch(state, positions, batch)
            for start in range(cell_start, cell_stop, _BATCH_SIZE):
                size = min(_BATCH_SIZE, cell_stop - start)
                products = tile[: size * len(positions)].reshape(size, len(positions))
                cell_vectors = state.vectors[start : start + size]
                np.dot(cell_vectors, batch.vectors[: len(positions)].T, products)
                _push_tile(state, products, start, cell_start, positions, batch, pairs)


@register_helper
def _gather_batch(state: SearchState, positions: Array, batch: _Batch) -> None:
    for i, position in enumerate(positions):
        batch.squared_norms[i] = state.squared_norms[position]
        batch.thresholds[i] = state.thresholds[position]
        source = state.vectors[position]
        target = batch.vectors[i]
        for column in range(len(source)):
            target[column] = source[column]


@register_helper
def _push_tile(
    state: SearchState,
    products: Array,
    start: int,
    cell_start: int,
    query_positions: Array,
    batch: _Batch,
    pairs: Array,
) -> None:
    """Update both lists of each pair. `products[i, j]` is for position `start + i` and query j."""
    squared_norms = state.squared_norms
    thresholds = state.thresholds
    is_truncated = state.vectors.shape[1] < state.X.shape[1]
    for first in range(start, start + len(products), SCREEN_ROWS):
        pair_count = screen_pairs(
            products[first - start : first - start + SCREEN_ROWS],
            len(query_positions),
            thresholds[first:],
            batch.thresholds,
            squared_norms[first:],
            batch.squared_norms,
            pairs,
        )
        for pair in pairs[:pair_count]:
            column = pair // SCREEN_ROWS
            i = first + pair % SCREEN_ROWS
            j = int(np.int64(query_positions[column]))
            if cell_start <= j <= i:  # the product of a cell with itself has each pair twice
                continue
            product = products[i - start, column]
            distance = squared_norms[i] + squared_norms[j] - np.float32(2) * product
            if is_truncated and distance <= max(thresholds[i], thresholds[j]):
                distance = compute_squared_distance(state.X[i], state.X[j])
            for position, other_position in ((i, j), (j, i)):
                if distance <= thresholds[position]:
                    push_if_absent(state, position, other_position, distance)
            batch.thresholds[column] = thresholds[j]


@register_helper
def push_if_absent(state: SearchState, position: int, other_position: int, distance: float) -> None:
    """Push `other_position` into the list at `position`. A pair can be compared more than once."""
    _, _, _, order, thresholds, distances, indices = state
    neighbor = order[other_position]
    is_present = False
    for rank in range(indices.shape[1]):
        is_present |= indices[position, rank] == neighbor
    if not is_present:
        query = order[position]
        push_neighbor(distances[position], indices[position], query, np.float64(distance), neighbor)
        thresholds[position] = distances[position, -1]


@partial(register_helper, fastmath={"reassoc", "contract"})
def compute_squared_distance(x: Array, y: Array) -> np.float32:
    total = np.float32(0)
    for column in range(len(x)):
        total += (x[column] - y[column]) ** 2
    return total
