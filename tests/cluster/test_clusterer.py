"""`ModularityClustering`: its labels, and the inputs that it takes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.datasets import load_digits, load_wine, make_circles, make_moons
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_modularity import ModularityClustering, NeighborGraph

from ..oracles import get_expected_failed_checks, make_gaussian_clusters, make_topic_documents

DIGITS = load_digits(return_X_y=True)
WINE = load_wine(return_X_y=True)


def compute_ari(X, y, **params):
    return adjusted_rand_score(y, ModularityClustering(**params).fit_predict(X))


@pytest.mark.usefixtures("enable_array_api_checks")
@parametrize_with_checks(
    [ModularityClustering()], expected_failed_checks=get_expected_failed_checks
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("raw", "scaled", "y"), [(WINE[0], scale(WINE[0]), WINE[1]), (DIGITS[0], DIGITS[0], DIGITS[1])]
)
def test_raw_input_is_as_good_as_scaled_input(raw, scaled, y):
    assert compute_ari(raw, y) > compute_ari(scaled, y, preparation=None) - 0.05 > 0.6


@pytest.mark.parametrize("row_count", [500, 30_000])
def test_fit_recovers_moons_and_rings(row_count):
    assert compute_ari(*make_moons(row_count, noise=0.05, random_state=0)) > 0.99
    assert compute_ari(*make_circles(row_count, noise=0.04, factor=0.5, random_state=0)) > 0.99


@pytest.mark.parametrize("row_count", [600, 3000])
def test_fit_recovers_touching_modes_in_one_column(row_count):
    assert compute_ari(*make_gaussian_clusters(row_count, 1, [[0], [6], [12]])) > 0.98


def test_few_outliers_join_an_adjacent_cluster_unless_a_size_is_given():
    X, _ = make_gaussian_clusters([9000, 9000, 7], 2, [[0, 0], [20, 0], [60, 0]])
    model = ModularityClustering(preparation=None)
    assert np.bincount(model.fit_predict(X)).tolist() == [9007, 9000]
    assert model.set_params(constraints={"min_cluster_size": 1}).fit(X).n_clusters_ == 3


def test_unimodal_data_gets_one_cluster_and_keeps_other_partitions():
    model = ModularityClustering().fit(np.random.default_rng(0).normal(size=(1000, 10)))
    assert model.n_clusters_ == 1
    assert model.hierarchy_.n_clusters == [1]
    assert model.comparison_.to_frame()["groups"].max() > 50
    assert "no clusters" in str(model.comparison_)


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from([None, 2, 9]), st.booleans())
def test_fit_is_invariant_to_row_order_and_thread_count(seed, n_clusters, has_duplicates):
    X, _ = make_gaussian_clusters(500, 3, 6, seed, cluster_std=1.5)
    X = X.round() if has_duplicates else X
    order = np.random.default_rng(seed).permutation(len(X))
    model = ModularityClustering(n_clusters=n_clusters, n_jobs=2).fit(X)
    shuffled = ModularityClustering(n_clusters=n_clusters, n_jobs=1).fit(X[order])
    assert np.array_equal(shuffled.hierarchy_.labels, model.hierarchy_.labels[order])
    assert np.all(np.diff(np.bincount(model.labels_)) <= 0)


def test_large_wide_input_uses_an_approximate_graph_in_any_row_order():
    X, y = make_gaussian_clusters(12_000, 32, 40)
    order = np.random.default_rng(0).permutation(len(X))
    model = ModularityClustering(n_jobs=2).fit(X)
    assert "approximate" in model.comparison_.graph
    assert "exact" in ModularityClustering().fit(X[:2000]).comparison_.graph
    assert adjusted_rand_score(y, model.labels_) == 1
    shuffled = ModularityClustering(n_jobs=1).fit(X[order])
    assert np.array_equal(shuffled.hierarchy_.labels, model.hierarchy_.labels[order])


def test_random_state_changes_the_fine_partitions():
    def get_finest_labels(seed):
        comparison = ModularityClustering(random_state=seed).fit(DIGITS[0]).comparison_
        return comparison.labels[max(comparison.labels)]

    assert np.array_equal(get_finest_labels(1), get_finest_labels(1))
    assert adjusted_rand_score(get_finest_labels(1), get_finest_labels(2)) < 0.95


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from([2, 10]))
def test_clusters_are_connected_in_the_graph(seed, column_count):
    X, _ = make_gaussian_clusters(400, column_count, 6, seed, cluster_std=2)
    adjacency = kneighbors_graph(X, 15)
    comparison = ModularityClustering(preparation=None).fit(X).comparison_
    for key, labels in comparison.labels.items():
        if key == comparison.best or "n_clusters" not in comparison.params[key]:
            internal = adjacency.multiply(labels[:, None] == labels).tocsr()
            internal.eliminate_zeros()
            assert connected_components(internal)[0] == labels.max() + 1


def test_fit_accepts_graphs_sparse_rows_and_other_metrics():
    X, y = make_gaussian_clusters(300, 3, 9 * np.eye(3))
    graph = NeighborGraph.from_features(X)
    for data in (graph, NeighborGraph.from_adjacency(graph.to_sparse()), sparse.csr_array(X)):
        assert compute_ari(data, y) == 1
    assert compute_ari(X, y, metric="gower") == 1
    with pytest.raises(ValueError, match="fitted on a NeighborGraph"):
        ModularityClustering().fit(graph).predict(X)


def test_empty_document_is_noise():
    documents, y = make_topic_documents()
    model = ModularityClustering(metric="cosine", preparation=TfidfVectorizer())
    assert adjusted_rand_score([*y, -1], model.fit_predict([*documents, ""])) == 1
    assert model.predict([documents[0], "unknown terms"]).tolist() == [model.labels_[0], -1]


def test_node_without_edges_is_noise():
    cliques = np.kron(np.eye(3), np.ones((20, 20)))
    graph = NeighborGraph.from_adjacency(sparse.block_diag([sparse.csr_array((2, 2)), cliques]))
    model = ModularityClustering().fit(graph)
    assert model.n_clusters_ == 3
    assert np.flatnonzero(model.labels_ == -1).tolist() == [0, 1]
    empty = ModularityClustering().fit(NeighborGraph.from_adjacency(np.eye(5)))
    assert (empty.n_clusters_, empty.labels_.tolist()) == (0, [-1] * 5)
    assert empty.hierarchy_.to_frame().empty


def test_empty_row_is_noise_in_fit_and_predict():
    X, y = make_gaussian_clusters(300, 3, 9 * np.eye(3))
    frame = pd.DataFrame(np.vstack([X, np.full((20, 3), np.nan)]))
    model = ModularityClustering(reject=0.001).fit(frame)
    assert adjusted_rand_score([*y, *[-1] * 20], model.labels_) == 1
    assert model.predict(frame[-21:]).tolist() == [model.labels_[299]] + [-1] * 20
    assert model.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("X", [[[1, 2]], np.ones((50, 3)), np.full((9, 2), np.nan), [[0], [1]]])
def test_degenerate_input_is_one_cluster(X):
    model = ModularityClustering(reject=0.05).fit(X)
    assert model.labels_.tolist() == model.predict(X).tolist() == [0] * len(X)


def test_feature_importances_name_the_informative_column():
    X, _ = make_gaussian_clusters(600, 3, [[0, 0, 0], [0, 12, 0]])
    importances = ModularityClustering().fit(X * [1000, 1, 1]).feature_importances_
    assert importances[1] > 0.95
    for model, data in [
        (ModularityClustering(preparation=PCA(2)), X),
        (ModularityClustering(), NeighborGraph.from_features(X)),
    ]:
        assert not hasattr(model.fit(data), "feature_importances_")
