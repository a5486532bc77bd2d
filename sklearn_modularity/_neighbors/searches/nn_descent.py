"""Approximate search by NN-descent (Dong et al., 2011), for metrics without a matrix product.

pynndescent implements it, and is imported on first use.
"""

import os
import sys
import warnings

import numba
import numpy as np

from ..._utils.lock import ForkSafeLock
from ..._utils.threads import ThreadPool, logger
from ..._utils.typing import Array
from ..common.neighbor_lists import NeighborLists

_NUMBA_THREADS_LOCK = ForkSafeLock()  # the workqueue layer aborts if two threads enter it
_can_use_numba_threads = True


def _check_threading_layer() -> None:
    """GNU OpenMP aborts a forked child that uses the threads which its parent has started."""
    global _can_use_numba_threads
    try:
        _can_use_numba_threads = numba.threading_layer() != "omp"
    except ValueError:  # no threads were started
        _can_use_numba_threads = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_check_threading_layer)


def search_nn_descent(
    X: Array, k: int, metric_name: str, seed: int | None, pool: ThreadPool
) -> NeighborLists | None:
    """Search the rows of X, or return None in a forked child where pynndescent would abort."""
    if not _can_use_numba_threads:
        return None
    if "pynndescent" not in sys.modules:
        logger.warning(
            "sklearn_modularity: loading pynndescent. Its first use after installation compiles "
            "for a minute or two; algorithm='exact' does not need it."
        )
    from pynndescent import NNDescent

    n_jobs = min(pool.size, numba.config.NUMBA_NUM_THREADS)
    list_size = 2 * k + 10  # shorter lists miss too many of the first k
    with _NUMBA_THREADS_LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Failed to correctly find")  # the caller checks recall
        index = NNDescent(X, metric_name, n_neighbors=list_size, random_state=seed, n_jobs=n_jobs)
    indices, distances = index.neighbor_graph  # padded with -1, which is NO_NEIGHBOR

    # Drop each row from its own list. If ties have displaced it, drop the last neighbor instead.
    is_self = indices[:, : k + 1] == np.arange(len(X))[:, None]
    dropped_columns = np.where(is_self.any(axis=1), is_self.argmax(axis=1), k)
    columns = np.arange(k) + (np.arange(k) >= dropped_columns[:, None])
    return np.take_along_axis(distances, columns, 1), np.take_along_axis(indices, columns, 1)
