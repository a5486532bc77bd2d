"""Improve the lists of an inverted file by one NN-descent step: try the neighbors of neighbors.

Pairs that the inverted file has compared are skipped, and each other pair is computed once, by its
lower position. The lists are updated only afterwards, so the result is independent of the threads.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._utils.jit import compile_kernel
from ..._utils.threads import ThreadPool
from ..._utils.typing import Array
from .inverted_file import InvertedFile, SearchState, compute_squared_distance, push_if_absent

_UPDATE_DTYPE = np.dtype([("i", np.int32), ("j", np.int32), ("distance", np.float32)])
_MAX_DEGREE_PER_NEIGHBOR = 4  # the cost of a hub is the square of its degree
_MAX_UPDATES_PER_NEIGHBOR = 2
_CHUNK_SIZE = 4096


class _Graph(NamedTuple):
    """The symmetrized lists. Position i is adjacent to `targets[starts[i] : stops[i]]`."""

    starts: Array  # (n_points,) int64
    stops: Array  # (n_points,) int64
    targets: Array  # uint32


class _ScannedCells(NamedTuple):
    """The cells with which each point has been compared."""

    own: Array  # (n_points,) uint32, by position
    indptr: Array  # (n_points + 1,) int64: the CSR structure of the probes, by point
    probed: Array


class _Buffers(NamedTuple):
    """The int32 work arrays of one task. A mark is the last position that visited an item."""

    point_marks: Array  # (n_points,)
    cell_marks: Array  # (n_cells,)
    candidates: Array  # (n_points,)


def refine_lists(index: InvertedFile, probes: sparse.csr_array, pool: ThreadPool) -> None:
    """Update `index` in place. `probes` holds the cells that it has already probed."""
    point_count, cell_count = probes.shape
    graph = _build_graph(index)
    cells = _ScannedCells(
        index.cells.astype(np.uint32), probes.indptr.astype(np.int64), probes.indices
    )
    updates_by_chunk = {}

    def search_chunk(start: int, stop: int) -> None:
        buffers = _Buffers(
            point_marks=np.full(point_count, -1, np.int32),
            cell_marks=np.full(cell_count, -1, np.int32),
            candidates=np.empty(point_count, np.int32),
        )
        updates = np.empty(_MAX_UPDATES_PER_NEIGHBOR * index.k * (stop - start), _UPDATE_DTYPE)
        update_count = _find_updates(index.state, graph, cells, buffers, start, stop, updates)
        updates_by_chunk[start] = updates[:update_count].copy()

    pool.run_chunks(search_chunk, point_count, _CHUNK_SIZE)
    for start in sorted(updates_by_chunk):
        _apply_updates(index.state, updates_by_chunk[start])


def _build_graph(index: InvertedFile) -> _Graph:
    point_count = len(index.positions)
    k = index.k
    # NO_NEIGHBOR selects the last point, which only adds a few candidates.
    targets = index.positions.take(index.state.indices[:, -k:]).ravel()
    index_dtype = sparse.get_index_dtype(maxval=len(targets))
    indptr = np.arange(point_count + 1, dtype=index_dtype) * k
    values = np.ones(len(targets), bool)
    directed = sparse.csr_array((values, targets, indptr), (point_count, point_count))
    symmetric = directed + directed.T
    starts = symmetric.indptr[:-1].astype(np.int64)
    stops = np.minimum(symmetric.indptr[1:], starts + _MAX_DEGREE_PER_NEIGHBOR * k)
    return _Graph(starts, stops, symmetric.indices.astype(np.uint32))


@compile_kernel
def _find_updates(
    state: SearchState,
    graph: _Graph,
    cells: _ScannedCells,
    buffers: _Buffers,
    start: int,
    stop: int,
    updates: Array,
) -> int:
    """Write the pairs that improve a list to `updates` until it is full. Return their number."""
    starts, stops, targets = graph
    point_marks, cell_marks, candidates = buffers
    update_count = 0
    for i in range(start, stop):
        # Mark the points and the cells that have already been compared with position i.
        neighbors = targets[starts[i] : stops[i]]
        for neighbor in neighbors:
            point_marks[neighbor] = i
        point = state.order[i]
        cell_marks[cells.own[i]] = i
        for cell in cells.probed[cells.indptr[point] : cells.indptr[point + 1]]:
            cell_marks[cell] = i

        # Collect the unmarked neighbors of its neighbors.
        candidate_count = np.uint64(0)
        for neighbor in neighbors:
            for edge in range(np.uint64(starts[neighbor]), np.uint64(stops[neighbor])):
                j = targets[edge]
                is_new = (j > i) & (point_marks[j] != i) & (cell_marks[cells.own[j]] != i)
                candidates[candidate_count] = j  # overwritten unless it is new: no branch
                candidate_count += np.uint64(is_new)
                point_marks[j] = i

        for j in candidates[:candidate_count]:
            distance = compute_squared_distance(state.X[i], state.X[j])
            is_improvement = distance < max(state.thresholds[i], state.thresholds[j])
            if is_improvement and update_count < len(updates):
                update = updates[update_count]
                update["i"] = i
                update["j"] = j
                update["distance"] = distance
                update_count += 1
    return update_count


@compile_kernel
def _apply_updates(state: SearchState, updates: Array) -> None:
    for update in updates:
        push_if_absent(state, update["i"], update["j"], update["distance"])
        push_if_absent(state, update["j"], update["i"], update["distance"])
