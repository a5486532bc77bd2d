"""Exact cluster counts and constraints."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_circles
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from sklearn_modularity import ModularityClustering, NeighborGraph

from ..oracles import make_gaussian_clusters

# Three groups of three clusters. No edge joins two clusters.
NESTED_CENTERS = [[200 * (index // 3) + 20 * (index % 3), 20 * (index % 2)] for index in range(9)]
NESTED_X, NESTED_Y = make_gaussian_clusters(450, 2, NESTED_CENTERS)


def draw_input(seed, kind):
    X, _ = make_gaussian_clusters(150, 3, 5, seed, center_box=(-30, 30))
    return NeighborGraph.from_adjacency(kneighbors_graph(X, 8)) if kind == "graph" else X


@given(st.integers(0, 10**6), st.integers(1, 150), st.sampled_from(["features", "graph"]))
def test_n_clusters_is_exact(seed, n_clusters, kind):
    model = ModularityClustering(n_clusters=n_clusters).fit(draw_input(seed, kind))
    assert np.unique(model.labels_).tolist() == list(range(n_clusters))


@given(st.integers(0, 10**6), st.integers(1, 12), st.floats(0, 1), st.integers(0, 3))
def test_feasible_constraints_are_met(seed, min_clusters, size_fraction, count_range):
    min_size = max(1, int(size_fraction * (150 // min_clusters)))
    max_clusters = min_clusters + count_range
    constraints = {
        "min_clusters": min_clusters,
        "max_clusters": max_clusters,
        "min_cluster_size": min_size,
    }
    labels = ModularityClustering(constraints=constraints).fit_predict(draw_input(seed, "features"))
    sizes = np.bincount(labels)
    assert min_clusters <= len(sizes) <= max_clusters
    assert sizes.min() >= min_size


@pytest.mark.parametrize(
    ("X", "metric"),
    [
        (NESTED_X, "euclidean"),
        (sparse.csr_array(NESTED_X), "euclidean"),
        (NESTED_X, "manhattan"),
        (NESTED_X, "chebyshev"),
        (cdist(NESTED_X, NESTED_X), "precomputed"),
    ],
)
def test_n_clusters_joins_the_nearest_components(X, metric):
    labels = ModularityClustering(n_clusters=3, metric=metric, preparation=None).fit_predict(X)
    assert adjusted_rand_score(NESTED_Y // 3, labels) == 1


@settings(max_examples=10)
@given(st.integers(3, 20))
def test_large_n_clusters_splits_within_the_rings(n_clusters):
    X, y = make_circles(800, noise=0.03, factor=0.5, random_state=0)
    labels = ModularityClustering(n_clusters=n_clusters).fit_predict(X)
    assert not set(labels[y == 0]) & set(labels[y == 1])


@pytest.mark.parametrize("n_clusters", [3, 5, 10])
def test_coarse_partition_of_digits_has_no_giant_cluster(n_clusters):
    labels = ModularityClustering(n_clusters=n_clusters).fit_predict(load_digits().data)
    assert np.bincount(labels).max() < 2.2 * len(labels) / n_clusters


def test_min_cluster_size_joins_a_small_cluster_to_the_nearest():
    X, y = make_gaussian_clusters([400, 400, 20], 2, [[0, 0], [14, 0], [40, 0]])
    labels = ModularityClustering(constraints={"min_cluster_size": 0.05}).fit_predict(X)
    assert adjusted_rand_score(y.clip(0, 1), labels) == 1


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_clusters": 7}, "n_clusters=7 must be <= 6"),
        ({"constraints": {"min_clusters": 7}}, "min_clusters=7 must be <= 6"),
        ({"n_clusters": 0}, "n_clusters == 0"),
        ({"n_clusters": 2.5}, "n_clusters"),
        ({"n_clusters": 4, "constraints": {"max_clusters": 3}}, "n_clusters=4 contradicts"),
        ({"n_clusters": 4, "constraints": {"min_cluster_size": 20}}, "No candidate meets"),
    ],
)
def test_impossible_count_is_refused(params, message):
    X = np.arange(6.0).repeat(10)[:, None]
    with pytest.raises((TypeError, ValueError), match=message):
        ModularityClustering(preparation=None, **params).fit(X)
