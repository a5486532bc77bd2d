"""The graph cache."""

import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import FrozenInstanceError

import numpy as np
import pytest
from sklearn.cluster import HDBSCAN, KMeans
from threadpoolctl import threadpool_info

from sklearn_modularity import GraphModularityScorer, clear_cache, modularity_score
from sklearn_modularity._data.features import Features
from sklearn_modularity._data.metric import Metric
from sklearn_modularity._data.options import GraphOptions
from sklearn_modularity._graph.cache import GRAPH_CACHE, GraphCache, compute_graph_key
from sklearn_modularity._metrics import functions

from ..oracles import compute_reference_score, make_gaussian_clusters

X, y = make_gaussian_clusters(200, 6, cluster_std=6)
TIMEOUT_SECONDS = 120


def test_key_depends_on_content_and_graph_options_only(count_builds):
    data = X.copy()
    modularity_score(data, y)
    other_options = {"resolution": 2, "algorithm": "exact", "random_state": 5, "n_jobs": 1}
    modularity_score(data.copy(), y[::-1], **other_options)
    assert count_builds() == 1
    data[101, 3] += 100
    for options in ({}, {"k": 5}, {"metric": "cosine"}):
        expected = compute_reference_score(data, y, **options)
        assert modularity_score(data, y, **options) == pytest.approx(expected)
    clear_cache()
    modularity_score(data, y)
    assert count_builds() == 5


def test_key_distinguishes_layouts_with_equal_bytes():
    square, labels = make_gaussian_clusters(60, 60)
    for data in (square, square.T, square.view(np.int64)):
        expected = compute_reference_score(data, labels)
        assert modularity_score(data, labels) == pytest.approx(expected)


def test_key_distinguishes_callable_metrics():
    for column in range(3):
        value = modularity_score(X[:60], y[:60], metric=lambda a, b, c=column: abs(a[c] - b[c]))
        assert value == pytest.approx(compute_reference_score(X[:60, [column]], y[:60]))


def test_key_distinguishes_row_metric_from_matrix_metric():
    metrics = [Metric(np.subtract), Metric(np.subtract, takes_matrix=True)]
    assert len({compute_graph_key(Features(X, metric), GraphOptions()) for metric in metrics}) == 2


def test_graph_that_skips_incomplete_rows_does_not_hide_nan_error():
    data = X.copy()
    data[3, 1] = np.nan
    assert GraphModularityScorer()(HDBSCAN(copy=True).fit(data), data) >= 0
    with pytest.raises(ValueError, match="NaN"):
        modularity_score(data, y)


def test_hdbscan_and_kmeans_share_the_graph_of_complete_rows(count_builds):
    for model in (HDBSCAN(copy=True), KMeans(3)):
        GraphModularityScorer()(model.fit(X), X)
    assert count_builds() == 1


def test_cached_graph_is_immutable():
    graph = GRAPH_CACHE.get_graph(Features(X, Metric("euclidean")), GraphOptions())
    with pytest.raises(FrozenInstanceError):
        graph.exact = False
    values = [*graph.source, *graph.union, *graph.directed, *graph.directed.edges]
    arrays = [value for value in values if isinstance(value, np.ndarray)]
    assert len(arrays) > 10
    assert not any(array.flags.writeable for array in arrays)


def test_cache_holds_no_reference_to_input():
    data = X.copy()
    reference = weakref.ref(data)
    modularity_score(data, y)
    del data
    gc.collect()
    assert reference() is None


def test_cache_evicts_least_recently_used_above_max_bytes(monkeypatch):
    cache = GraphCache(max_bytes=200_000)
    monkeypatch.setattr(functions, "GRAPH_CACHE", cache)
    for shift in range(1, 101):
        modularity_score(X, y)
        modularity_score(X + shift, y)
        assert sum(entry.graph.nbytes for entry in dict(cache.entries).values()) <= 200_000
        modularity_score(X, y)
    assert cache.build_count == 101


def test_concurrent_calls_build_once_and_restore_blas_limit(count_builds):
    data, labels = make_gaussian_clusters(6000, 10)
    modularity_score(X, y)
    limits_before = threadpool_info()
    barrier = threading.Barrier(4)

    def compute_score(_):
        barrier.wait()
        return modularity_score(data, labels)

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(compute_score, range(4)))) == 1
    assert count_builds() == 2
    assert threadpool_info() == limits_before


def test_build_does_not_wait_for_a_different_graph():
    has_started = threading.Event()
    may_finish = threading.Event()

    def compute_blocking_distance(a, b):
        has_started.set()
        may_finish.wait(TIMEOUT_SECONDS)
        return abs(a[0] - b[0])

    with ThreadPoolExecutor(1) as pool:
        blocked = pool.submit(modularity_score, X[:40], y[:40], metric=compute_blocking_distance)
        has_started.wait(TIMEOUT_SECONDS)
        modularity_score(X, y)
        was_still_blocked = not blocked.done()
        may_finish.set()
    assert was_still_blocked
