"""The approximate search keeps modularity within 0.005, and the calibrated score within 0.01."""

from unittest.mock import Mock

import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.datasets import load_digits

from sklearn_modularity import NeighborGraph, modularity_score
from sklearn_modularity._data.metric import Metric
from sklearn_modularity._data.options import GraphOptions
from sklearn_modularity._neighbors import is_approximate
from sklearn_modularity._neighbors.searches import approximate, nn_descent
from sklearn_modularity._neighbors.searches.refinement import refine_lists

from ...oracles import make_gaussian_clusters
from ..helpers import ILL_CONDITIONED_TRANSFORMS, find_matrix_neighbors

RNG = np.random.default_rng(0)
CURVED = np.tanh(RNG.normal(size=(8000, 7)) @ RNG.normal(size=(7, 60)) / 2)
CASES = {
    "curved": CURVED,
    "no structure": RNG.normal(size=(8000, 40)),
    "ties": np.round(CURVED[:, :12]),
    "one-hot": np.eye(6)[RNG.integers(6, size=(8000, 6))].reshape(8000, -1),
    "duplicates": np.repeat(CURVED[:400], 20, axis=0),
    "zero rows": CURVED * (np.arange(8000) % 10 > 0)[:, None],
    "tiny": CURVED * 1e-30,
    **{name: transform(CURVED) for name, transform in ILL_CONDITIONED_TRANSFORMS.items()},
}


def assert_close_to_exact(X, **options):
    exact = NeighborGraph.from_features(X, algorithm="exact", **options)
    graph = NeighborGraph.from_features(X, algorithm="approximate", **options)
    assert not graph.to_sparse().diagonal().any()
    if graph.exact:  # the fallback must give the exact graph
        assert (graph.to_sparse() != exact.to_sparse()).nnz == 0
        return graph
    for cluster_count in (5, 60):
        labels = KMeans(cluster_count, max_iter=5, random_state=0).fit_predict(
            np.tanh(X - np.median(X))
        )
        for compared_labels in (
            labels,
            np.resize(KMeans(cluster_count, random_state=0).fit_predict(CURVED), len(X)),
        ):
            expected = exact.modularity(compared_labels, clip=False)
            assert graph.modularity(compared_labels, clip=False) == pytest.approx(
                expected, abs=0.005
            )
            expected = exact.modularity(compared_labels, calibrated=True)
            assert graph.modularity(compared_labels, calibrated=True) == pytest.approx(
                expected, abs=0.01
            )
    return graph


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("name", CASES)
def test_scores_are_within_tolerance(name, metric):
    graph = assert_close_to_exact(CASES[name], metric=metric)
    beyond_float32 = name in ("far halves", "many scales") and metric == "euclidean"
    has_faster_exact_search = name == "duplicates" or (name, metric) == ("one-hot", "euclidean")
    needs_too_many_probes = name in ("one huge column", "no structure")
    assert graph.exact == (beyond_float32 or has_faster_exact_search or needs_too_many_probes)


@pytest.mark.parametrize("n", [1, 2, 40, 683])
@pytest.mark.filterwarnings("ignore:k=.* is too large")
def test_small_input_is_searched_exactly(n):
    X, y = make_gaussian_clusters(n, 10, cluster_std=8)
    X = np.round(X / 8)
    expected = modularity_score(X, y)
    assert modularity_score(X, y, algorithm="approximate") == expected
    assert find_matrix_neighbors(X, algorithm="approximate").exact


def test_modularity_is_within_tolerance_where_auto_is_approximate():
    rng = np.random.default_rng(0)
    digits = load_digits().data
    X = digits[rng.integers(len(digits), size=100_000)] + 4 * rng.normal(size=(100_000, 64))
    graph = NeighborGraph.from_features(X, metric="cosine")
    exact = NeighborGraph.from_features(X, metric="cosine", algorithm="exact")
    assert not graph.exact
    for cluster_count in (30, 300):
        labels = MiniBatchKMeans(cluster_count, n_init=1, random_state=0).fit_predict(X)
        assert graph.modularity(labels) == pytest.approx(exact.modularity(labels), abs=0.005)


def test_calibrated_score_is_within_tolerance_on_overlapping_blobs():
    X, _ = make_gaussian_clusters(100_000, 48, 12, cluster_std=9)
    labels = KMeans(12, random_state=0).fit_predict(X)
    expected = modularity_score(X, labels, calibrated=True, algorithm="exact")
    assert modularity_score(X, labels, calibrated=True) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("k", [1, 15, 200])
def test_incomplete_rows_get_k_neighbors(k, monkeypatch):
    monkeypatch.setattr(approximate, "_MAX_SCANNED_FRACTION", 1)
    X = CURVED + 30 * RNG.normal(size=CURVED.shape) * (np.arange(8000) % 200 == 0)[:, None]
    graph = assert_close_to_exact(X, k=k)
    assert not graph.exact
    assert graph.to_sparse().sum(axis=1).min() >= k


def test_parallel_rows_fall_back_to_exact_search():
    X = np.ones((5200, 16)) * np.arange(1, 5201)[:, None]
    graph = NeighborGraph.from_features(X, metric="cosine", algorithm="approximate")
    assert graph.exact
    assert graph.to_sparse().sum(axis=1).min() >= 15


def test_result_depends_on_seed_but_not_on_row_order_or_n_jobs():
    labels = CURVED[:, 0] > 0
    order = np.random.default_rng(0).permutation(8000)

    def compute_score(rows, **options):
        graph = NeighborGraph.from_features(CURVED[rows], algorithm="approximate", **options)
        return graph.modularity(labels[rows])

    expected = compute_score(slice(None), n_jobs=2)
    assert compute_score(order, n_jobs=1) == expected
    assert compute_score(order, random_state=1) != expected


@pytest.mark.parametrize(
    ("shape", "metric", "expected"),
    [
        ((49_999, 800), "euclidean", False),
        ((50_000, 800), "euclidean", True),
        ((99_000, 24), "cosine", False),
        ((100_000, 24), "cosine", True),
        ((700_000, 8), "euclidean", False),
        ((700_000, 9), "euclidean", True),
        ((199_000, 100), "manhattan", False),
        ((200_000, 100), "manhattan", True),
        ((200_000, 100), "hamming", False),
    ],
)
def test_auto_depends_on_shape_format_and_metric(shape, metric, expected):
    X = np.broadcast_to(np.float32(1), shape)
    assert is_approximate(X, Metric(metric), GraphOptions()) == expected
    assert not is_approximate(X, Metric(metric), GraphOptions(algorithm="exact"))
    assert not is_approximate(sparse.csr_array(shape), Metric(metric), GraphOptions())


def test_find_neighbors_follows_auto(monkeypatch):
    assert find_matrix_neighbors(CURVED).exact
    monkeypatch.setattr(approximate, "_MIN_WORK", len(CURVED) * 48)
    assert not find_matrix_neighbors(CURVED).exact
    assert find_matrix_neighbors(CURVED[1:]).exact
    assert find_matrix_neighbors(sparse.csr_array(CURVED)).exact


@pytest.mark.parametrize("name", ["curved", "ties", "no structure"])
def test_refinement_reaches_the_tolerance_without_repeated_neighbors(name, monkeypatch):
    refine_spy = Mock(wraps=refine_lists)
    monkeypatch.setattr(approximate, "_REFINEMENT_COST", -1)
    monkeypatch.setattr(approximate, "_MAX_SCANNED_FRACTION", 1)
    monkeypatch.setattr(approximate, "refine_lists", refine_spy)
    assert not assert_close_to_exact(CASES[name]).exact
    refine_spy.assert_called()
    indices = find_matrix_neighbors(CASES[name], algorithm="approximate").neighbor_indices
    assert (np.diff(np.sort(indices), axis=1) > 0).all()


def compute_recall(X, **options):
    expected = find_matrix_neighbors(X, algorithm="exact").neighbor_indices
    neighbors = find_matrix_neighbors(X, algorithm="approximate", **options)
    assert not neighbors.exact
    return (expected[:, :, None] == neighbors.neighbor_indices[:, None, :]).any(axis=2).mean()


@pytest.mark.parametrize("min_recall", [0.8, 0.95, 0.98, 0.997])
def test_miss_rate_follows_min_recall(min_recall):
    miss_rate = 1 - compute_recall(CURVED, min_recall=min_recall)
    assert 0.4 < miss_rate / (1 - min_recall) < 1.6


def test_second_probe_compensates_for_a_weak_refinement(monkeypatch):
    monkeypatch.setattr(approximate, "_REFINEMENT_COST", -1)
    monkeypatch.setattr(approximate, "_REFINEMENT_GAIN", 100)
    assert compute_recall(CURVED) > 0.995


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["manhattan", "chebyshev"])
def test_nn_descent_provides_the_edges(metric, monkeypatch):
    results = []

    def record_result(*args):
        results.append(nn_descent.search_nn_descent(*args))
        return results[-1]

    monkeypatch.setattr(approximate, "search_nn_descent", record_result)
    graph = assert_close_to_exact(CURVED, metric=metric, n_jobs=999)
    ((_, indices),) = results
    assert not graph.exact
    pairs = np.column_stack([np.repeat(np.arange(8000), 15), indices.ravel()])
    assert graph.n_edges == len(np.unique(np.sort(pairs), axis=0))
