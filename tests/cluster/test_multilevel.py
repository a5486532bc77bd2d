"""Local moving, aggregation and connectivity, against networkx and SciPy."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from sklearn_modularity._cluster.connectivity import compress_labels, connect_clusters
from sklearn_modularity._cluster.local_moving import WeightedGraph, aggregate_graph, move_nodes
from sklearn_modularity._cluster.multilevel import coarsen_graph, refine_partition


def draw_graph(rng, node_count=40):
    weights = np.triu(rng.random((node_count, node_count)), 1)
    weights *= rng.random(weights.shape) < 0.1
    return WeightedGraph.from_sparse(sparse.csr_array(weights + weights.T))


def compute_modularity(graph, labels, resolution):
    clusters = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    network = nx.from_scipy_sparse_array(graph.to_sparse().astype(float))
    return nx.community.modularity(network, clusters, resolution=resolution)


@given(st.integers(0, 10**6), st.floats(0.2, 3))
def test_move_nodes_never_lowers_modularity(seed, resolution):
    rng = np.random.default_rng(seed)
    graph = draw_graph(rng)
    labels = rng.integers(8, size=40, dtype=np.int32)
    for node in range(0, 40, 8):
        before = compute_modularity(graph, labels, resolution)
        move_nodes(graph, labels, resolution, np.array([node]), 1)
        assert compute_modularity(graph, labels, resolution) >= before - 1e-6


@given(st.integers(0, 10**6))
def test_aggregate_graph_equals_the_matrix_product(seed):
    rng = np.random.default_rng(seed)
    graph = draw_graph(rng)
    labels = compress_labels(rng.integers(8, size=40))
    membership = np.eye(labels.max() + 1)[labels]
    expected = membership.T @ graph.to_sparse().toarray() @ membership
    aggregate = aggregate_graph(graph, labels)
    assert aggregate.degrees == pytest.approx(expected.sum(axis=1), abs=1e-5)
    np.fill_diagonal(expected, 0)
    assert aggregate.to_sparse().toarray() == pytest.approx(expected, abs=1e-5)


@given(st.integers(0, 10**6))
def test_connect_clusters_gives_connected_nested_clusters(seed):
    rng = np.random.default_rng(seed)
    graph = draw_graph(rng)
    parents = rng.integers(2, size=40, dtype=np.int32)
    labels = connect_clusters(graph, rng.integers(6, size=40, dtype=np.int32), parents)
    network = nx.from_scipy_sparse_array(graph.to_sparse())
    for label in np.unique(labels):
        assert len(set(parents[labels == label])) == 1
        assert nx.is_connected(network.subgraph(np.flatnonzero(labels == label)))


def test_multilevel_pass_reaches_the_modularity_of_louvain():
    network = nx.random_geometric_graph(600, 0.08, seed=0)
    graph = WeightedGraph.from_sparse(nx.to_scipy_sparse_array(network, dtype=float))
    levels = coarsen_graph(graph, np.random.default_rng(0))
    for index in range(1, len(levels), 4):
        resolution = levels[index].resolution
        communities = nx.community.louvain_communities(network, resolution=resolution, seed=0)
        expected = nx.community.modularity(network, communities, resolution=resolution)
        labels = refine_partition(levels[: index + 1])
        assert compute_modularity(graph, labels, resolution) > expected - 0.02
