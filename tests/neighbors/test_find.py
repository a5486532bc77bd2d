"""`find_neighbors` is exact and breaks ties by content, whichever search it selects."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

from sklearn_modularity import NeighborGraph, modularity_score

from ..oracles import (
    assert_is_a_neighbor_graph,
    build_reference_graph,
    make_gaussian_clusters,
)
from .helpers import CONTAINERS, ILL_CONDITIONED_TRANSFORMS, build_adjacency, find_matrix_neighbors

pytestmark = pytest.mark.filterwarnings("ignore:k=.* is too large")


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("d", [3, 8, 40, 210])
def test_graph_equals_brute_force_with_many_blocks(d, dtype, metric):
    X = make_gaussian_clusters(2700, d, centers=7)[0].astype(dtype)
    assert np.array_equal(
        build_adjacency(X, metric=metric), build_reference_graph(X, metric=metric)
    )


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("d", [2, 9, 40])
@pytest.mark.parametrize("name", ILL_CONDITIONED_TRANSFORMS)
def test_graph_is_exact_beyond_float32_precision(name, d, container):
    X = ILL_CONDITIONED_TRANSFORMS[name](make_gaussian_clusters(1400, d)[0])
    assert_is_a_neighbor_graph(NeighborGraph.from_features(container(X)), cdist(X, X), 15)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("d", [3, 40])
@pytest.mark.parametrize("factor", [1e-250, 1e-30, 1e30, 1e250])
def test_graph_is_exact_at_extreme_magnitudes(factor, d, metric, container):
    X, _ = make_gaussian_clusters(200, d, centers=2)
    assert np.array_equal(
        build_adjacency(container(X * factor), metric=metric), build_reference_graph(X, 15, metric)
    )


@pytest.mark.parametrize("n", [400, 256])  # with 256, the outlier is alone in its leaf
@pytest.mark.parametrize("d", [2, 40])
def test_largest_float_does_not_affect_other_rows(n, d):
    X, _ = make_gaussian_clusters(n, d)
    A = build_adjacency(np.vstack([X, np.full((1, d), np.finfo(float).max)]))
    assert np.array_equal(A[:-1, :-1], build_reference_graph(X))
    assert A[-1].sum() == 15


@given(
    st.integers(0, 10**6),
    st.integers(2, 700),
    st.sampled_from([1, 2, 5, 9, 40]),
    st.integers(1, 20),
    st.sampled_from(["euclidean", "cosine", "cityblock", "hamming"]),
)
def test_ties_are_broken_by_content(seed, n, d, k, metric):
    rng = np.random.default_rng(seed)
    X = rng.integers(-1, 2, size=(n, d)) * (rng.random((n, d)) < 0.6)
    X[~X.any(axis=1), 0] = 1
    labels = np.unique(X, axis=0, return_inverse=True)[1].ravel() % 4
    graph = NeighborGraph.from_features(X, k=k, metric=metric)
    assert_is_a_neighbor_graph(graph, cdist(X, X, metric).round(12), k)
    assert np.array_equal(
        build_adjacency(sparse.csr_array(X), k=k, metric=metric), graph.to_sparse().toarray()
    )
    order = rng.permutation(n)
    shuffled = NeighborGraph.from_features(X[order], k=k, metric=metric, n_jobs=1)
    for options in ({"clip": False}, {"calibrated": True, "clip": False}):
        assert shuffled.modularity(labels[order], **options) == graph.modularity(labels, **options)


def test_score_is_invariant_to_row_order_shift_and_n_jobs():
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(X))
    assert modularity_score(X[order], y[order], n_jobs=1) == modularity_score(X, y, n_jobs=2)
    assert modularity_score(X + 1.7e9, y) == modularity_score(X, y)


def test_equidistant_rows_create_no_hub():
    assert build_adjacency(np.eye(400)).sum(axis=1).max() < 60


def test_cosine_is_exact_on_nearly_parallel_rows():
    X = 1 + 1e-5 * np.random.default_rng(0).normal(size=(200, 40))
    normalized = X / np.linalg.norm(X, axis=1, keepdims=True)
    assert np.array_equal(build_adjacency(X, metric="cosine"), build_reference_graph(normalized))


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("d", [2, 9, 40])
@pytest.mark.parametrize("name", ["near ties", "far halves", "outlier"])
def test_neighbors_are_sorted_by_distance(name, d, container):
    X = ILL_CONDITIONED_TRANSFORMS[name](make_gaussian_clusters(1400, d)[0])
    order, _, indices, *_ = find_matrix_neighbors(container(X))
    distances = np.take_along_axis(cdist(X[order], X[order]), indices, axis=1)
    assert (distances[:, 1:] >= distances[:, :-1] * (1 - 1e-14)).all()


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
@pytest.mark.parametrize("d", [2, 40])
def test_distances_times_unit_are_the_true_distances(d, metric, container):
    X = 1000 * make_gaussian_clusters(500, d)[0]
    neighbors = find_matrix_neighbors(container(X), metric)
    D = cdist(X[neighbors.order], X[neighbors.order], metric)
    expected = np.take_along_axis(D, neighbors.neighbor_indices, axis=1)
    distances = neighbors.distances * neighbors.distance_unit
    float32_error = 1e-5 * (X**2).sum(axis=1).max()
    np.testing.assert_allclose(distances**2, expected**2, rtol=1e-6, atol=float32_error)
