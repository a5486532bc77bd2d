"""The public interface of `NeighborGraph`."""

import joblib
import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import SpectralClustering

from sklearn_modularity import NeighborGraph

from ..oracles import make_gaussian_clusters

X, y = make_gaussian_clusters(200, 6, cluster_std=6)


def test_only_documented_names_are_public():
    names = {name for name in dir(NeighborGraph.from_features(X)) if not name.startswith("_")}
    methods = {"from_features", "from_adjacency", "modularity", "report", "to_sparse"}
    assert names == methods | {"n_samples", "n_edges", "exact", "nbytes"}


def test_constructor_names_the_class_methods():
    with pytest.raises(TypeError, match="from_features or from_adjacency"):
        NeighborGraph()


def test_to_sparse_returns_a_copy_that_scikit_learn_accepts():
    graph = NeighborGraph.from_adjacency(np.ones((6, 6)), weighted=True)
    adjacency = graph.to_sparse()
    assert isinstance(adjacency, sparse.csr_array)
    assert len(SpectralClustering(2, affinity="precomputed").fit_predict(adjacency)) == 6
    adjacency.data[:] = 0
    assert graph.to_sparse().sum() == 30


def test_graph_can_be_sent_to_workers():
    graph = NeighborGraph.from_features(X)
    values = joblib.Parallel(2, max_nbytes=0)(joblib.delayed(graph.modularity)(y) for _ in range(2))
    assert values == [graph.modularity(y)] * 2
