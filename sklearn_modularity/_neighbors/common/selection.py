"""Select the k smallest entries of each row of a distance matrix that is computed in chunks."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ..._utils.jit import compile_kernel
from ..._utils.threads import ThreadPool
from ..._utils.typing import Array, Matrix
from .neighbor_lists import NeighborLists, allocate_lists, push_neighbor, remove_padding


def select_nearest(
    compute_distances: Callable[[slice], Matrix],
    queries: Array,
    k: int,
    chunk_size: int,
    pool: ThreadPool,
) -> NeighborLists:
    """Return lists of shape (len(queries), k). A query is not its own neighbor.

    `compute_distances(chunk)` returns the distances from `queries[chunk]` to all points, as a dense
    or CSR matrix with at most `chunk_size` rows. NaN and entries that are not stored are skipped.
    """
    distances, indices = allocate_lists(len(queries), k)

    def select_chunk(start: int, stop: int) -> None:
        chunk = slice(start, stop)
        D = compute_distances(chunk)
        if sparse.issparse(D):
            indptr = D.indptr.astype(np.int64)
            columns = D.indices.astype(np.int32)
            values = D.data
        else:
            indptr = np.arange(len(D) + 1, dtype=np.int64) * D.shape[1]
            columns = np.empty(0, np.int32)
            values = D.reshape(-1)
        _push_entries(indptr, columns, values, queries[chunk], distances[chunk], indices[chunk])

    pool.run_chunks(select_chunk, len(queries), chunk_size)
    return remove_padding((distances, indices), k)


@compile_kernel
def _push_entries(
    indptr: Array, columns: Array, values: Array, queries: Array, distances: Array, indices: Array
) -> None:
    """Push each CSR row into its list. If `columns` is empty, the rows are dense."""
    for i in range(len(queries)):
        for entry in range(indptr[i], indptr[i + 1]):
            if values[entry] <= distances[i, -1]:
                neighbor = columns[entry] if len(columns) else entry - indptr[i]
                if neighbor != queries[i]:
                    push_neighbor(distances[i], indices[i], queries[i], values[entry], neighbor)
