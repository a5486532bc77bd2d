"""The exact search with scikit-learn's distances."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import nan_euclidean_distances

from ...oracles import (
    build_reference_graph,
    build_reference_graph_from_distances,
    make_gaussian_clusters,
)
from ..helpers import build_adjacency


def test_nan_euclidean_accepts_missing_values():
    X, _ = make_gaussian_clusters(100, 8)
    X[::7, 0] = X[::5, 3] = np.nan
    expected = build_reference_graph_from_distances(nan_euclidean_distances(X))
    assert np.array_equal(build_adjacency(X, metric="nan_euclidean"), expected)


@pytest.mark.parametrize("index_dtype", [np.int32, np.int64])
def test_sparse_manhattan_accepts_both_index_dtypes(index_dtype):
    X = sparse.csr_array(make_gaussian_clusters()[0])
    X = sparse.csr_array((X.data, X.indices.astype(index_dtype), X.indptr.astype(index_dtype)))
    expected = build_reference_graph(X, metric="cityblock")
    assert np.array_equal(build_adjacency(X, metric="manhattan"), expected)
