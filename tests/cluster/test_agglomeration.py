"""Ward merging of clusters, and the embedding that gives their centroids."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.cluster.hierarchy import cut_tree, ward
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score

from sklearn_modularity._cluster.agglomeration import Agglomeration
from sklearn_modularity._cluster.local_moving import WeightedGraph
from sklearn_modularity._data.features import Features
from sklearn_modularity._data.metric import Metric
from sklearn_modularity._neighbors import embed_rows


@given(st.integers(0, 10**6), st.integers(3, 40), st.booleans())
def test_merges_equal_scipy_ward_without_a_connectivity_constraint(seed, count, is_complete):
    points = np.random.default_rng(seed).normal(size=(count, 3))
    adjacency = sparse.csr_array((1 - np.eye(count)) * is_complete)
    agglomeration = Agglomeration(WeightedGraph.from_sparse(adjacency), np.ones(count), points)
    agglomeration.merge_to_count(1, join_components=True)
    tree = ward(points)
    assert [merge.cost for merge in agglomeration.merges] == pytest.approx(tree[:, 2] ** 2 / 2)
    assert adjusted_rand_score(cut_tree(tree, 2).ravel(), agglomeration.get_labels(2)) == 1


def test_merges_follow_edges_before_distances():
    adjacency = sparse.csr_array(np.kron(np.eye(2), 1 - np.eye(2)))
    points = np.array([[0.0], [10], [1], [11]])
    agglomeration = Agglomeration(WeightedGraph.from_sparse(adjacency), np.ones(4), points)
    agglomeration.merge_to_count(1, join_components=False)
    assert agglomeration.get_labels().tolist() == [0, 0, 1, 1]


@given(st.integers(0, 10**6), st.integers(2, 400), st.integers(1, 20))
def test_embedding_preserves_euclidean_distances(seed, row_count, column_count):
    X = np.random.default_rng(seed).normal(size=(row_count, column_count))
    coordinates = embed_rows(Features(X, Metric("euclidean")), np.arange(row_count))
    assert pdist(coordinates) == pytest.approx(pdist(X), abs=0.02)
