"""The search in a distance matrix."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

from sklearn_modularity import NeighborGraph, modularity_score

from ...oracles import (
    build_reference_graph,
    make_gaussian_clusters,
)
from ..helpers import build_adjacency


@pytest.mark.parametrize(("calibrated", "tolerance"), [(False, 1e-12), (True, 0.02)])
@pytest.mark.parametrize("spread", [1, 2, 3])
def test_features_distances_and_adjacency_agree(calibrated, tolerance, spread):
    """A distance matrix has different landmarks, which affect only the calibrated score."""
    X, y = make_gaussian_clusters(600, cluster_std=spread)
    expected = pytest.approx(modularity_score(X, y, calibrated=calibrated), abs=tolerance)
    for D in (cdist(X, X), kneighbors_graph(X, 20, mode="distance"), sparse.coo_array(cdist(X, X))):
        assert modularity_score(D, y, metric="precomputed", calibrated=calibrated) == expected
    from_adjacency = NeighborGraph.from_adjacency(kneighbors_graph(X, 15))
    assert from_adjacency.modularity(y) == modularity_score(X, y)


def test_sparse_row_with_fewer_than_k_entries_keeps_them_all():
    X, _ = make_gaussian_clusters()
    D = kneighbors_graph(X, 4, mode="distance")
    assert np.array_equal(build_adjacency(D, metric="precomputed"), build_reference_graph(X, 4))
