"""The exact search in sparse rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import TfidfVectorizer

from ...oracles import (
    make_topic_documents,
)
from ..helpers import build_adjacency, find_matrix_neighbors


@given(st.integers(0, 10**6), st.sampled_from([0.004, 0.02, 0.2]), st.sampled_from([1e-9, 1e-6]))
def test_neighbors_are_ranked_in_float64(seed, density, jitter):
    rng = np.random.default_rng(seed)
    X = rng.random((150, 600)) * (rng.random((150, 600)) < density) + np.eye(150, 600)
    X = X[rng.integers(150, size=400)] * (1 + jitter * rng.normal(size=(400, 600)))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    neighbors = find_matrix_neighbors(sparse.csr_array(X), k=6)
    X = X[neighbors.order[neighbors.offsets[:-1]]]
    D = cdist(X, X, "sqeuclidean") + np.diag(np.full(len(X), np.inf))
    assert np.allclose(
        np.take_along_axis(D, neighbors.neighbor_indices, 1), np.sort(D)[:, :6], 1e-12, 0
    )


@pytest.mark.parametrize("algorithm", ["exact", "approximate"])
@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_disjoint_documents_create_no_hub(metric, algorithm):
    documents = [f"only{i} alone{i} alone{i}" for i in range(20)] + make_topic_documents(280)[0]
    A = build_adjacency(
        TfidfVectorizer().fit_transform(documents), metric=metric, algorithm=algorithm
    )
    assert A[:20].sum(axis=0).max() <= 6
