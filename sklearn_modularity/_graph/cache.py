"""The graph cache of this process.

A search copies X for each candidate and pickles the scorer for each task, so the cache belongs
to the process, and its key is a hash of the content of X.
"""

import os
import threading
from collections.abc import Hashable
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import joblib
import numpy as np
import xxhash
from cachetools import LRUCache
from scipy import sparse

from .._data.features import Features, find_complete_rows
from .._data.metric import Metric
from .._data.options import GraphOptions
from .._neighbors import is_approximate
from .._utils.lock import ForkSafeLock
from .._utils.typing import Matrix
from .sample_graph import SampleGraph

_MAX_BYTES = 1 << 30
_MAX_GRAPHS = 256
_MAX_AUXILIARY_ENTRIES = 8


class _Entry(NamedTuple):
    graph: SampleGraph
    metric: Metric  # keeps a callable metric alive, so that its id in the key is not reused


class GraphCache:
    """A least-recently-used cache of at most `max_graphs` graphs and `max_bytes` bytes."""

    def __init__(self, max_bytes: int = _MAX_BYTES, max_graphs: int = _MAX_GRAPHS) -> None:
        min_entry_bytes = max_bytes // max_graphs
        self.build_count = 0
        self.entries: LRUCache[Hashable, _Entry] = LRUCache(
            max_bytes, lambda entry: max(entry.graph.nbytes, min_entry_bytes)
        )
        self._lock = ForkSafeLock()
        self._build_locks: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()

    def get_graph(self, features: Features, options: GraphOptions) -> SampleGraph:
        """Return the cached graph, or build it. Only threads that need the same graph wait."""
        key = compute_graph_key(features, options)
        with self._lock:
            # The process id keeps a forked child from waiting for a thread of its parent.
            build_lock = self._build_locks.setdefault((os.getpid(), key), threading.Lock())
        with build_lock:
            with self._lock:
                entry = self.entries.get(key)
            if entry is not None:
                return entry.graph
            graph = SampleGraph.from_features(features, options)
            with self._lock:
                self.build_count += 1
                if graph.nbytes <= self.entries.maxsize:
                    self.entries[key] = _Entry(graph, features.metric)
            return graph

    def clear(self) -> None:
        with self._lock:
            self.entries.clear()


GRAPH_CACHE = GraphCache()


def compute_graph_key(features: Features, options: GraphOptions) -> Hashable:
    """Return a key that is equal for two calls only if they give the same graph."""
    X, metric = features
    if find_complete_rows(X, metric) is None:  # no row is skipped, so the option has no effect
        metric = replace(metric, skips_incomplete=False)
    metric_fields = vars(metric) | {
        "name": id(metric.name) if callable(metric.name) else metric.name,
        "params": joblib.hash(metric.params) if metric.params else None,
    }
    approximation = None
    if is_approximate(X, metric, options):
        approximation = (options.random_state, options.min_recall)
    return hash_matrix(X), options.k, tuple(metric_fields.items()), approximation


def hash_matrix(X: Matrix) -> bytes:
    """Hash the shape, dtype, memory layout and all values of X."""
    if sparse.issparse(X):
        layout = "csr"
        arrays = [X.indptr, X.indices, X.data]
    else:
        layout = "C" if X.strides[0] >= X.strides[1] else "F"
        arrays = [X if layout == "C" else X.T]
    header = (layout, X.shape, [array.dtype.str for array in arrays])
    digest = xxhash.xxh3_128(repr(header).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.digest()


@lru_cache(maxsize=_MAX_AUXILIARY_ENTRIES)
def get_auxiliary_cache(key: Hashable) -> dict[str, Any]:
    """Return a dict for small results that later calls with the same `key` can reuse."""
    return {}


def clear_cache() -> None:
    """Free the graphs that this process has cached."""
    GRAPH_CACHE.clear()
    get_auxiliary_cache.cache_clear()
