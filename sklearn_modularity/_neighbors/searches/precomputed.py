"""Exact search in a precomputed distance matrix, dense or sparse."""

import numpy as np
from scipy import sparse

from ..._utils.threads import ThreadPool
from ..._utils.typing import Array, Matrix
from ..common.neighbor_lists import NeighborLists
from ..common.selection import select_nearest

_DENSE_CHUNK_SIZE = 256
_SPARSE_CHUNK_SIZE = 4096


def search_precomputed(D: Matrix, rows: Array, k: int, pool: ThreadPool) -> NeighborLists:
    """Search among the distinct `rows` of D. Short sparse rows are padded with NO_NEIGHBOR."""
    has_duplicates = len(rows) < D.shape[0]

    def get_distances(chunk: slice) -> Matrix:
        return D[np.ix_(rows[chunk], rows)] if has_duplicates else D[chunk]

    chunk_size = _SPARSE_CHUNK_SIZE if sparse.issparse(D) else _DENSE_CHUNK_SIZE
    return select_nearest(get_distances, np.arange(len(rows)), k, chunk_size, pool)
