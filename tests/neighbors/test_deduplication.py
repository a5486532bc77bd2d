"""Duplicate rows, and rows whose distance is undefined."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from sklearn_modularity import NeighborGraph, modularity_score

from ..oracles import (
    compute_reference_score,
    make_topic_documents,
)
from .helpers import CONTAINERS, build_adjacency


def test_two_points_with_sixteen_duplicates_each():
    y = np.repeat([0, 1], 16)
    X = 100.0 * y[:, None]
    assert modularity_score(X, y) == 0.5
    rows, columns = np.indices((32, 32)).reshape(2, -1)
    stored_zeros = sparse.csr_array((cdist(X, X).ravel(), (rows, columns)))
    assert modularity_score(stored_zeros, y, metric="precomputed") == 0.5


def test_duplicate_is_not_its_own_neighbor():
    A = build_adjacency([[0], [0], [0], [5], [6], [8]], k=1)
    assert not A.diagonal().any()
    assert A.any(axis=1).all()


@pytest.mark.parametrize("shuffle", [False, True])
def test_edges_among_duplicates_ignore_row_order(shuffle):
    X, y = np.repeat(np.arange(4.0), 60)[:, None], np.tile(np.repeat(["A", "B"], 30), 4)
    order = np.random.default_rng(0).permutation(240) if shuffle else np.arange(240)
    assert abs(modularity_score(X[order], y[order], clip=False)) < 0.04


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_identical_rows_have_bounded_degree(metric, container):
    graph = NeighborGraph.from_features(container(np.ones((50_000, 12))), metric=metric)
    assert abs(graph.modularity(np.arange(50_000) // 25_000, clip=False)) < 0.01
    assert graph.to_sparse().sum(axis=1).max() <= 30


@pytest.mark.filterwarnings("ignore:k=.* is too large")
@pytest.mark.parametrize("vectorizer", [TfidfVectorizer(), CountVectorizer()])
def test_empty_documents_have_no_edges(vectorizer):
    documents, y = make_topic_documents()
    X = vectorizer.fit_transform(documents + [""] * 20)
    A = build_adjacency(X, metric="cosine")
    assert not A[120:].any()
    assert np.array_equal(A, build_adjacency(X.toarray(), metric="cosine"))
    score = modularity_score(X, np.r_[y, [0] * 20], metric="cosine")
    assert score == pytest.approx(compute_reference_score(X[:120], y, metric="cosine"), abs=1e-3)
    assert modularity_score(X[120:], np.arange(20) % 2, metric="cosine") == 0.0
