"""A reduced metric has the neighbors of the original one."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from sklearn_modularity import modularity_score
from sklearn_modularity._data.metric import Metric

from ..oracles import (
    build_reference_graph,
    build_reference_graph_from_distances,
    compute_reference_score,
    make_gaussian_clusters,
)
from .helpers import CONTAINERS, build_adjacency, find_matrix_neighbors


@pytest.mark.parametrize("d", [3, 14])
@pytest.mark.parametrize(
    "metric",
    [
        *("cityblock", "chebyshev", "canberra", "braycurtis", "correlation", "minkowski"),
        *("sqeuclidean", "seuclidean", "mahalanobis", lambda a, b: np.sqrt(abs(a - b)).sum()),
    ],
)
def test_graph_equals_scipy_distances(metric, d):
    X = np.abs(make_gaussian_clusters(90, d)[0])
    assert np.array_equal(
        build_adjacency(X, metric=metric), build_reference_graph(X, metric=metric)
    )
    if metric not in ("seuclidean", "mahalanobis"):
        assert np.array_equal(
            build_adjacency(sparse.csr_array(X), metric=metric), build_adjacency(X, metric=metric)
        )


def test_minkowski_uses_metric_params():
    X, y = make_gaussian_clusters(cluster_std=4)
    score = modularity_score(X, y, metric="minkowski", metric_params={"p": 3})
    assert score == pytest.approx(compute_reference_score(X, y, metric="minkowski", p=3))


def test_haversine_across_poles_and_date_line():
    X = np.random.default_rng(0).uniform([-np.pi / 2, -np.pi], [np.pi / 2, np.pi], (900, 2))
    expected = build_reference_graph_from_distances(haversine_distances(X))
    assert np.array_equal(build_adjacency(X, metric="haversine"), expected)


@pytest.mark.parametrize("container", CONTAINERS)
def test_hellinger_equals_the_distance_between_distributions(container):
    rng = np.random.default_rng(0)
    X = rng.random((200, 30)) * (rng.random((200, 30)) < 0.5)
    roots = np.sqrt(X / X.sum(axis=1, keepdims=True))
    order, _, indices, *_ = find_matrix_neighbors(container(X), Metric("hellinger"))
    assert np.array_equal(indices, np.argsort(cdist(roots[order], roots[order]))[:, 1:16])


@pytest.mark.parametrize("container", CONTAINERS)
def test_hellinger_rejects_negative_values(container):
    with pytest.raises(ValueError, match="non-negative values, but X has -2"):
        find_matrix_neighbors(container(np.diag([1.0, -2.0, 3.0])), Metric("hellinger"))
