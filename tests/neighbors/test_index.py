"""The nearest training rows of queries rows."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from sklearn_modularity._data.features import Features
from sklearn_modularity._data.metric import Metric, check_metric
from sklearn_modularity._neighbors import NO_NEIGHBOR, NeighborIndex
from sklearn_modularity._neighbors import index as index_module


@pytest.mark.parametrize(("n", "d"), [(40, 2), (3000, 3), (700, 40)])
@pytest.mark.parametrize("convert", [np.asarray, np.float32, sparse.csr_matrix, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock", "chebyshev", "canberra"])
def test_query_equals_brute_force(n, d, convert, metric):
    X, queries = np.split(np.random.default_rng(d).normal(size=(n + 60, d)).astype("f4"), [n])
    index = NeighborIndex(Features(convert(X.astype(float)), check_metric(metric)))
    distances, indices = index.query(convert(queries.astype(float)), 7)
    D = cdist(queries, X, metric)
    assert np.array_equal(index.order[indices], np.argsort(D, axis=1)[:, :7])
    expected = np.sort(D, axis=1)[:, :7]
    assert distances == pytest.approx(
        np.sqrt(2 * expected) if metric == "cosine" else expected, rel=1e-4, abs=1e-6
    )


def test_query_ties_do_not_depend_on_the_batch():
    X, queries = np.split(np.random.default_rng(0).integers(4, size=(600, 5)).astype(float), [500])
    index = NeighborIndex(Features(X, check_metric("euclidean")))
    single_results = [index.query(row[None], 9)[1][0] for row in queries]
    assert np.array_equal(index.query(queries, 9)[1], single_results)


def test_query_returns_empty_lists_for_undefined_distances():
    X = np.random.default_rng(0).normal(size=(50, 3))
    index = NeighborIndex(Features(X, Metric("cosine", skips_incomplete=True)))
    distances, indices = index.query(np.array([[0, 0, 0], [1, np.nan, 1], X[7]]), 4)
    assert np.isinf(distances[:2]).all()
    assert (indices[:2] == NO_NEIGHBOR).all()
    assert index.order[indices[2, 0]] == 7


def test_index_and_query_use_their_n_jobs(monkeypatch):
    requested_n_jobs = []
    create_thread_pool = index_module.create_thread_pool

    def record_n_jobs(n_jobs):
        requested_n_jobs.append(n_jobs)
        return create_thread_pool(n_jobs)

    monkeypatch.setattr(index_module, "create_thread_pool", record_n_jobs)
    X = np.random.default_rng(0).normal(size=(50, 3))
    NeighborIndex(Features(X, check_metric("euclidean")), n_jobs=1).query(X, 3, n_jobs=2)
    assert requested_n_jobs == [1, 2]
