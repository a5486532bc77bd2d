"""The graph under each metric, against the distances of the library that defines the metric."""

import warnings

import hdbscan
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, AgglomerativeClustering
from sklearn.metrics import DistanceMetric, pairwise_distances
from sklearn.metrics.pairwise import manhattan_distances

from sklearn_modularity import GraphModularityScorer, NeighborGraph, modularity_score
from sklearn_modularity._data.metric import METRIC_NAMES
from sklearn_modularity._pipeline.adapters import get_step_metric

from ..oracles import (
    assert_is_a_neighbor_graph,
    build_reference_graph_from_distances,
    compute_reference_modularity,
    compute_reference_score,
    make_gaussian_clusters,
)

SET_METRICS = [
    "dice",
    "jaccard",
    "matching",
    "rogerstanimoto",
    "russellrao",
    "sokalmichener",
    "sokalsneath",
    "yule",
]


def list_metric_params(name, X, rng):
    column_count = X.shape[1]
    weights = rng.random(column_count) ** 4
    root = rng.normal(size=(column_count, column_count))
    return {
        "minkowski": [{"p": 3}, {"p": 1, "w": weights}, {"w": weights}, {"p": 1.5, "w": weights}],
        "seuclidean": [{"V": weights}],
        "mahalanobis": [{"VI": root @ root.T}, {"V": root @ root.T + np.eye(column_count)}],
        "nan_euclidean": [{"squared": True}],
    }.get(name, [])


@pytest.mark.parametrize("name", sorted(METRIC_NAMES - {"gower", "precomputed"}))
@settings(max_examples=6)
@given(st.integers(0, 10**6), st.sampled_from([2, 5, 30]))
def test_graph_matches_pairwise_distances(name, seed, column_count):
    rng = np.random.default_rng(seed)
    if name == "haversine":
        column_count = 2
    elif name in [*SET_METRICS, "correlation"]:
        column_count = 30
    X = (
        rng.poisson(1, (120, column_count))
        if name in [*SET_METRICS, "hamming"]
        else rng.random((120, column_count))
    )
    if name == "nan_euclidean":
        X[::7, 0] = np.nan
    for params in [{}, *list_metric_params(name, X, rng)]:
        with warnings.catch_warnings(action="ignore"):
            if name == "matching":  # the fraction of columns in which exactly one row is zero
                distances = pairwise_distances(X != 0, metric="hamming")
            elif name == "hellinger":
                distances = pairwise_distances(np.sqrt(X / X.sum(axis=1, keepdims=True)))
            elif (name, *params) == ("mahalanobis", "V"):
                distances = DistanceMetric.get_metric(name, **params).pairwise(X)
            else:
                distances = pairwise_distances(X, metric=name, **params)
        graph = NeighborGraph.from_features(X, metric=name, metric_params=params)
        assert_is_a_neighbor_graph(graph, distances, 15, 1e-7)


X, y = make_gaussian_clusters(300, 4, cluster_std=3)


def test_minkowski_weights_in_low_dimension():
    X_stretched = X * [1, 1, 100, 100]
    params = {"w": [1, 1, 1e-4, 1e-4]}
    value = modularity_score(X_stretched, y, metric="minkowski", metric_params=params)
    assert value == pytest.approx(compute_reference_score(X, y))


@pytest.mark.parametrize(
    ("model", "distances"),
    [
        (
            AgglomerativeClustering(3, metric=manhattan_distances, linkage="complete"),
            cdist(X, X, "cityblock"),
        ),
        (
            DBSCAN(
                0.6, metric="mahalanobis", metric_params={"V": np.cov(X.T)}, algorithm="ball_tree"
            ),
            cdist(X, X, "mahalanobis", VI=np.linalg.inv(np.cov(X.T))),
        ),
    ],
)
def test_scorer_uses_metric_definition_of_estimator(model, distances):
    expected = compute_reference_modularity(
        build_reference_graph_from_distances(distances), model.fit_predict(X)
    )
    assert 0 < GraphModularityScorer()(model, X) == pytest.approx(expected)


def test_hdbscan_package_applies_weights_before_power():
    w = np.array([1, 3, 0.3, 1])
    metric = get_step_metric(hdbscan.HDBSCAN(metric="wminkowski", p=3, w=w))
    graph = NeighborGraph.from_features(X, metric=metric.name, metric_params=metric.params)
    assert_is_a_neighbor_graph(graph, hdbscan.dist_metrics.WMinkowskiDistance(3, w).pairwise(X), 15)


@pytest.mark.parametrize("factor", [1e300, 1e-300])
@pytest.mark.parametrize("metric", ["manhattan", "euclidean", "chebyshev"])
def test_score_is_invariant_to_extreme_scale(metric, factor):
    for calibrated in (False, True):
        expected = modularity_score(X[:, :3], y, metric=metric, calibrated=calibrated)
        value = modularity_score(X[:, :3] * factor, y, metric=metric, calibrated=calibrated)
        assert value == pytest.approx(expected, abs=1e-5)
