"""The calibrated score."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, HDBSCAN, KMeans
from sklearn.datasets import load_digits, load_iris, load_wine, make_moons
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import scale

from sklearn_modularity import (
    GraphModularityScorer,
    ModularityClustering,
    ModularitySearch,
    NeighborGraph,
    SameRowsSplit,
    compare_labels,
    modularity_score,
)

from ..oracles import make_gaussian_clusters, make_ratings
from .calibrated_oracle import compute_reference_calibrated_score

CORNERS = [[0, 0], [10, 0], [0, 10]]
SCORER = GraphModularityScorer(calibrated=True)


def compute_score(X, labels, **options):
    return modularity_score(X, labels, calibrated=True, **options)


def select_cluster_count(X, counts=range(2, 31)):
    grid = {"n_clusters": counts}
    search = GridSearchCV(KMeans(random_state=0), grid, scoring=SCORER, cv=SameRowsSplit())
    return search.fit(X).best_params_["n_clusters"]


def make_clusters_in_noise(cluster_count, column_count, noise_fraction, seed):
    """Return 1,500 rows and their labels, which are -1 for the uniform background."""
    rng = np.random.default_rng(seed)
    centers = np.zeros((cluster_count, column_count))
    centers[:, :2] = 13 * np.column_stack(np.divmod(np.arange(cluster_count), 2))
    noise_count = round(1500 * noise_fraction)
    X, y = make_gaussian_clusters(1500 - noise_count, column_count, centers, seed)
    noise = rng.uniform(centers.min(0) - 8, centers.max(0) + 8, (noise_count, column_count))
    return np.vstack([X, noise]), np.concatenate([y, np.full(noise_count, -1)])


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([1, 2, 5, 30]), st.sampled_from([3, 10, 15]))
def test_score_equals_the_oracle(seed, column_count, k):
    rng = np.random.default_rng(seed)
    sizes = [*rng.integers(20, 70, 3), *rng.integers(1, 14, 3)]
    deviations = rng.uniform(0.2, 3, 6)
    X, y = make_gaussian_clusters(sizes, column_count, None, seed, cluster_std=deviations)
    with_noise = np.where(rng.random(len(y)) < 0.05, -1, y)
    for labels in (y, with_noise, y // 2):
        expected = compute_reference_calibrated_score(X, labels, k)
        assert compute_score(X, labels, k=k) == pytest.approx(expected, abs=1e-4)


def test_score_of_large_clusters_equals_the_oracle():
    X, y = make_gaussian_clusters([1800, 400], 2, [[0, 0], [6, 0]])
    assert compute_score(X, y) == pytest.approx(compute_reference_calibrated_score(X, y), abs=1e-4)


@pytest.mark.parametrize("row_count", [300, 3000, 300_000])
def test_selects_three_gaussian_clusters(row_count):
    X, _ = make_gaussian_clusters(row_count, 2, CORNERS)
    assert select_cluster_count(X, [*range(2, 9), 12, 20, 30]) == 3


def test_selects_three_in_rounded_values_and_ratings():
    assert select_cluster_count(make_gaussian_clusters(30_000, 2, CORNERS)[0].round()) == 3
    assert select_cluster_count(make_ratings()[0]) == 3


def test_frequent_duplicate_does_not_change_the_selection():
    assert 9 <= select_cluster_count(np.vstack([load_digits().data, np.zeros((800, 64))])) <= 12


def test_selects_rare_distant_cluster():
    assert select_cluster_count(make_gaussian_clusters([5000, 50], 2, [[0, 0], [30, 30]])[0]) == 2


@pytest.mark.parametrize("cluster_count", [3, 6, 40])
def test_clusters_smaller_than_k_reach_the_maximum(cluster_count):
    X, y = make_gaussian_clusters(10 * cluster_count, 5, cluster_count, center_box=(-50, 50))
    assert select_cluster_count(X, range(2, 2 * cluster_count)) == cluster_count
    assert compute_score(X, y) == pytest.approx(1 - 1 / cluster_count)


@pytest.mark.parametrize("column_count", [2, 10])
def test_selects_thirty_tiny_clusters(column_count):
    sizes = np.random.default_rng(0).integers(3, 9, 30)
    X, _ = make_gaussian_clusters(sizes, column_count, None, center_box=(-1000, 1000))
    assert select_cluster_count(X, range(10, 41)) == 30


@pytest.mark.parametrize("row_count", [2000, 6000, 20_000])
def test_selects_two_modes_in_one_column(row_count):
    X, _ = make_gaussian_clusters(row_count, 1, [[0], [6]])
    assert select_cluster_count(X, range(2, 11)) == 2


def test_selects_elongated_beside_spherical_cluster():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(0, [20, 0.2], (1000, 2)), rng.normal([0, 8], 1, (1000, 2))])
    search = ModularitySearch(GaussianMixture(random_state=0), {"n_components": range(1, 8)})
    assert search.fit(X).best_params_ == {"n_components": 2}


def test_selects_moons_over_kmeans_partitions():
    X, y = make_moons(2000, noise=0.02, random_state=0)
    candidates = {count: KMeans(count, random_state=0).fit_predict(X) for count in range(2, 21)}
    candidates["moons"] = DBSCAN(0.1).fit_predict(X)
    assert compare_labels(X, candidates).best == "moons"
    assert compute_score(X, y) == pytest.approx(0.5)


def test_selects_three_distinct_rows():
    X = np.repeat([[0, 0], [1, 0], [0, 3]], 50, axis=0)
    assert select_cluster_count(X, [2, 3]) == 3
    assert compute_score(X, np.arange(150) // 50) == pytest.approx(2 / 3)


def test_selects_three_in_zero_inflated_column():
    rng = np.random.default_rng(0)
    X = np.r_[np.zeros(1200), rng.normal(90, 15, 500), rng.normal(1200, 80, 300)][:, None]
    assert select_cluster_count(X, range(2, 10)) == 3
    assert select_cluster_count(X.round(), range(2, 10)) == 3


@pytest.mark.parametrize(
    ("cluster_count", "column_count", "noise_fraction"), [(2, 2, 0.45), (5, 2, 0.25), (4, 3, 0.1)]
)
def test_sparse_background_is_selected_as_noise(cluster_count, column_count, noise_fraction):
    X, _ = make_clusters_in_noise(cluster_count, column_count, noise_fraction, seed=0)
    dbscan_grid = {"eps": [0.3, 0.5, 0.7, 1, 1.4, 2, 3], "min_samples": [4, 12]}
    hdbscan_grid = {"min_cluster_size": [4, 8, 16, 64]}
    for model, grid in [(DBSCAN(), dbscan_grid), (HDBSCAN(copy=True), hdbscan_grid)]:
        search = GridSearchCV(model, grid, scoring=SCORER, cv=SameRowsSplit()).fit(X)
        sizes = np.bincount(search.best_estimator_.labels_ + 1)[1:]
        assert np.sum(sizes > 20) == cluster_count
        assert len(sizes) <= cluster_count + 1


def test_dense_rows_as_noise_lower_the_score():
    X, y = make_clusters_in_noise(4, 2, 0.3, seed=1)
    labels = DBSCAN(1, min_samples=12).fit_predict(X)
    without_one_cluster = np.where(y == 0, -1, labels)
    without_random_rows = np.where(np.random.default_rng(0).random(len(y)) < 0.1, -1, labels)
    assert compute_score(X, without_one_cluster) < compute_score(X, labels) - 0.1
    assert compute_score(X, without_random_rows) < compute_score(X, labels) - 0.1


def test_noise_without_distances_lowers_the_score_by_the_cubed_coverage():
    """Four triangles, one of them noise: H = 0.75^3 * 3 * 0.25 ln 4 = 0.43863."""
    graph = NeighborGraph.from_adjacency(np.kron(np.eye(4), np.ones((3, 3))))
    value = graph.modularity(np.arange(12) // 3 - 1, calibrated=True)
    assert value == pytest.approx(0.35508, abs=1e-5)


@pytest.mark.parametrize("row_count", [300, 2000])
@pytest.mark.parametrize("column_count", [2, 3, 10, 50, 384])
def test_partitions_of_one_gaussian_score_near_zero(column_count, row_count):
    X = np.random.default_rng(0).normal(size=(row_count, column_count))
    for cluster_count in (2, 3, 5, 10, 30, 100):
        assert SCORER(KMeans(cluster_count, random_state=0).fit(X), X) < 0.06


@pytest.mark.parametrize("distribution", ["normal", "uniform", "exponential"])
@pytest.mark.parametrize("scales", [[1, 1], [100, 1], [20_000, 12, 3], [30] + [1] * 20])
def test_partitions_of_unscaled_unimodal_data_score_low(distribution, scales):
    X = getattr(np.random.default_rng(0), distribution)(size=(10_000, len(scales))) * scales
    candidates = {count: KMeans(count, random_state=0).fit_predict(X) for count in (1, 2, 4, 7, 15)}
    comparison = compare_labels(X, candidates)
    assert comparison.best == 1
    assert comparison.to_frame()["score"].max() < 0.25


@pytest.mark.parametrize("column_count", [1, 2, 6])
def test_widest_interval_of_elongated_data_is_no_border(column_count):
    for seed in range(10):
        X = np.random.default_rng(seed).normal(size=(2000, column_count))
        X[:, 0] *= 1000
        central_values = np.sort(X[:, 0])[400:-400]
        labels = X[:, 0] > central_values[np.diff(central_values).argmax()]
        assert compute_score(X, labels) < 0.25


@pytest.mark.parametrize("column_count", [2, 50])
def test_random_labels_score_near_zero(column_count):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, column_count))
    assert abs(compute_score(X, rng.integers(-1, 4, 2000), clip=False)) < 0.01


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_score_is_invariant_to_repeating_every_row(metric):
    X, _ = make_gaussian_clusters(150, 2, CORNERS, cluster_std=2)
    inputs = [X, np.tile(X, (20, 1))]
    once, repeated = [cdist(rows, rows) if metric == "precomputed" else rows for rows in inputs]
    for cluster_count in (2, 3, 5, 30):
        labels = KMeans(cluster_count, random_state=0).fit_predict(X)
        expected = compute_score(once, labels, metric=metric)
        actual = compute_score(repeated, np.tile(labels, 20), metric=metric)
        assert actual == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("load", "preprocess"), [(load_iris, np.asarray), (load_wine, scale)])
def test_score_is_stable_without_any_one_row(load, preprocess):
    X, y = load(return_X_y=True)
    X = preprocess(X)
    scores = [compute_score(np.delete(X, row, 0), np.delete(y, row)) for row in range(len(X))]
    assert np.median(np.abs(np.subtract(scores, compute_score(X, y)))) < 0.005


@given(st.integers(0, 10**6), st.sampled_from([2, 5, 40]))
def test_score_is_invariant_to_column_order_and_to_passing_distances(seed, column_count):
    X, y = make_gaussian_clusters(300, column_count, 4, seed, cluster_std=column_count**0.5)
    expected = pytest.approx(compute_score(X, y), abs=0.005)
    assert compute_score(X[:, ::-1], y) == expected
    assert compute_score(cdist(X, X), y, metric="precomputed") == expected
    assert (
        compute_score(kneighbors_graph(X, 15, mode="distance"), y, metric="precomputed") == expected
    )


@given(st.integers(0, 10**6), st.sampled_from(["euclidean", "cosine", "manhattan", "gower"]))
def test_score_is_invariant_to_row_order_and_thread_count(seed, metric):
    rng = np.random.default_rng(seed)
    X, y = make_gaussian_clusters(int(rng.integers(20, 400)), 3, 4, seed, cluster_std=2)
    X = X.round(int(rng.integers(2)))
    y[::9] = -1  # some duplicates differ in their labels
    order = rng.permutation(len(X))
    actual = compute_score(X[order], y[order], metric=metric, n_jobs=1)
    assert actual == pytest.approx(compute_score(X, y, metric=metric), abs=1e-9)


def test_score_is_invariant_to_row_order_of_distances():
    X, y = make_gaussian_clusters(400, cluster_std=4)
    order = np.random.default_rng(0).permutation(400)
    actual = compute_score(cdist(X[order], X[order]), y[order], metric="precomputed")
    assert actual == pytest.approx(compute_score(cdist(X, X), y, metric="precomputed"), abs=1e-6)


def test_score_is_continuous_when_one_duplicate_changes_label():
    X, y = make_gaussian_clusters(300, 2, CORNERS, cluster_std=2)
    X = np.tile(X, (200, 1))
    y = np.tile(np.where(np.arange(300) % 20, y, -1), 200)
    before = compute_score(X, y)
    y[1] = (y[1] + 1) % 3
    assert 0 < abs(compute_score(X, y) - before) < 0.002 < before


@pytest.mark.parametrize("distinct_count", [3, 300])
def test_separating_duplicates_scores_near_zero(distinct_count):
    X = np.repeat(make_gaussian_clusters(distinct_count, 2, CORNERS)[0], 20, axis=0)
    assert compute_score(X, np.arange(len(X)) % 20) < 0.01
    assert compute_score(X, np.arange(len(X)) // 10) < 0.01


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "jaccard", "hamming"])
def test_sparse_rows_score_as_dense_ones(metric):
    X, y = make_gaussian_clusters(400, 300, cluster_std=12)
    X = 1.0 * (X > 22)
    actual = compute_score(sparse.csr_array(X), y, metric=metric)
    assert 0 < actual == pytest.approx(compute_score(X, y, metric=metric), abs=1e-6)


def test_adjacency_prefers_true_clusters_in_any_row_order():
    X, _ = make_gaussian_clusters(2000, 2, CORNERS, cluster_std=1.8)
    order = np.random.default_rng(0).permutation(2000)
    three, nine = (KMeans(count, random_state=0).fit_predict(X) for count in (3, 9))
    graph = NeighborGraph.from_adjacency(kneighbors_graph(X, 15))
    shuffled = NeighborGraph.from_adjacency(kneighbors_graph(X[order], 15))
    actual = compute_score(shuffled, three[order])
    assert actual == pytest.approx(compute_score(graph, three), abs=1e-6)
    assert actual > 0.3 > compute_score(graph, nine)


@pytest.mark.parametrize(
    ("network", "expected"),
    [
        (nx.ring_of_cliques(20, 5), 20),
        (nx.ring_of_cliques(6, 25), 6),
        (nx.connected_caveman_graph(12, 8), 12),
        (nx.planted_partition_graph(5, 60, 0.3, 0.01, seed=0), 5),
        (nx.gnp_random_graph(400, 0.03, seed=0), 1),
        (nx.grid_2d_graph(25, 25), 1),
    ],
)
def test_adjacency_finds_obvious_communities(network, expected):
    graph = NeighborGraph.from_adjacency(nx.to_scipy_sparse_array(network))
    assert ModularityClustering().fit(graph).n_clusters_ == expected


def test_components_of_adjacency_are_not_compared_through_landmarks():
    """Each component is centered, so no cluster gets its width from the offset between two."""
    short_path = nx.to_scipy_sparse_array(nx.path_graph(40))
    long_path = nx.to_scipy_sparse_array(nx.path_graph(400))
    graph = NeighborGraph.from_adjacency(sparse.block_diag([short_path, long_path]))
    coordinates = graph._graph.directed.coordinates
    assert np.abs(coordinates[:40].mean(axis=0)).max() < 0.1
    assert np.abs(coordinates[40:].mean(axis=0)).max() < 0.1


@pytest.mark.parametrize("clique_count", [2, 5, 3000])
def test_score_equals_plain_modularity_without_external_edges(clique_count):
    adjacency = sparse.kron(sparse.eye_array(clique_count), np.ones((3, 3)))
    labels = np.arange(3 * clique_count) // 3
    actual = compute_score(NeighborGraph.from_adjacency(adjacency), labels)
    assert actual == pytest.approx(1 - 1 / clique_count)


@given(st.integers(0, 10**6), st.integers(1, 60), st.floats(0, 1), st.integers(1, 9))
def test_score_is_between_zero_and_one_on_any_graph(seed, node_count, density, cluster_count):
    rng = np.random.default_rng(seed)
    graph = NeighborGraph.from_adjacency(rng.random((node_count, node_count)) < density**3)
    with np.errstate(invalid="raise", divide="raise"):
        assert 0 <= compute_score(graph, rng.integers(-1, cluster_count, node_count)) <= 1
