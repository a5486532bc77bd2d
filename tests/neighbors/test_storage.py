"""The storage format of the rows does not change their neighbors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from sklearn_modularity import NeighborGraph, modularity_score
from sklearn_modularity._data.metric import Metric
from sklearn_modularity._neighbors import storage

from ..oracles import (
    assert_is_a_neighbor_graph,
    compute_reference_score,
    make_gaussian_clusters,
)
from .helpers import CONTAINERS, build_adjacency

pytestmark = pytest.mark.filterwarnings("ignore:k=.* is too large")


def test_very_wide_sparse_input_stays_sparse():
    X, y = make_gaussian_clusters()
    narrow = sparse.csr_array(X)
    wide = sparse.csr_array((narrow.data, narrow.indices * 10**8, narrow.indptr), (150, 2 * 10**9))
    assert modularity_score(wide, y) == pytest.approx(compute_reference_score(X, y))


@pytest.mark.parametrize("container", CONTAINERS)
def test_jaccard_on_booleans(container):
    X = np.random.default_rng(0).random((200, 30)) < 0.3
    graph = NeighborGraph.from_features(container(X), metric="jaccard")
    assert_is_a_neighbor_graph(graph, cdist(X, X, "jaccard"), 15)


@given(
    st.integers(0, 10**6),
    st.integers(2, 900),
    st.sampled_from([(20, 0.5), (200, 0.1), (1500, 0.002), (5000, 0.001)]),
    st.sampled_from(["jaccard", "dice", "hamming", "euclidean", "cityblock", "cosine"]),
    st.sampled_from([bool, np.uint8, float]),
)
def test_binary_rows_give_the_same_graph_dense_or_sparse(seed, n, shape, metric, dtype):
    X = np.random.default_rng(seed).random((n // (1 + shape[0] // 1500), shape[0])) < shape[1]
    X = np.vstack([X, X[:2], np.eye(2, shape[0], dtype=bool)])
    X = X[X.any(axis=1)] if metric in ("cosine", "dice") else X
    graph = NeighborGraph.from_features(X.astype(dtype), metric=metric)
    assert_is_a_neighbor_graph(graph, cdist(X, X, metric).round(12), 15)
    X_sparse = sparse.csr_array(X.astype(dtype))
    assert np.array_equal(build_adjacency(X_sparse, metric=metric), graph.to_sparse().toarray())


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
@pytest.mark.parametrize("kept_fraction", [0.9, 1])
def test_postings_and_packed_bits_break_ties_equally(kept_fraction, metric, monkeypatch):
    rng = np.random.default_rng(0)
    X = np.eye(100)[rng.integers(100, size=(3000, 4))].reshape(3000, -1)  # 120 ties per row
    X *= rng.random(X.shape) < kept_fraction
    monkeypatch.setattr(storage, "_is_postings_faster", lambda *_, **__: False)
    assert storage.convert_storage(X, Metric("hamming"))[0].dtype == np.uint64
    expected = build_adjacency(X, metric=metric)
    monkeypatch.setattr(storage, "_is_postings_faster", lambda *_, **__: True)
    assert sparse.issparse(storage.convert_storage(X, Metric("hamming"))[0])
    assert np.array_equal(build_adjacency(X, metric=metric), expected)
