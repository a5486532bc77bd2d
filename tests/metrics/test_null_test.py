"""The test of whether there are clusters at all."""

import numpy as np
import pytest
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import load_breast_cancer, load_iris, load_wine, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from sklearn_modularity import ModularityClustering, ModularitySearch, compare_labels

from ..oracles import make_gaussian_clusters


def count_clusters(X, **params):
    return ModularityClustering(**params).fit(X).n_clusters_


@pytest.mark.parametrize("first_column_scale", [1, 1000])
def test_one_cluster_wins_on_unimodal_samples(first_column_scale):
    rng = np.random.default_rng(0)
    counts = []
    for draw in (rng.normal, rng.uniform, rng.exponential):
        for shape in [(150, 1), (2000, 1), (300, 2), (1500, 2), (800, 5), (400, 20), (300, 384)]:
            X = draw(size=shape)
            X[:, 0] *= first_column_scale
            counts.append(count_clusters(X, preparation=None))
    assert counts.count(1) >= len(counts) - 2


@pytest.mark.parametrize("column_count", [1, 2, 5, 50])
def test_one_cluster_wins_a_search_on_one_gaussian(column_count):
    X = np.random.default_rng(0).normal(size=(1500, column_count))
    search = ModularitySearch(GaussianMixture(random_state=0), {"n_components": range(8, 0, -1)})
    assert search.fit(X).best_params_ == {"n_components": 1}
    assert search.best_estimator_.n_components == 1
    assert "no clusters" in str(search.comparison_)
    assert search.fit(X + 8 * (np.arange(1500) % 2)[:, None]).best_params_ == {"n_components": 2}


def test_duplicates_on_a_lattice_are_not_clusters():
    rng = np.random.default_rng(0)
    on_lattice = np.column_stack([rng.integers(60, size=700), np.zeros(700)])
    between = rng.uniform([0, -2], [60, 2], (500, 2))
    assert count_clusters(np.vstack([on_lattice, between]), preparation=None) < 10


def test_mode_with_noise_in_its_tails_is_not_significant():
    X = np.random.default_rng(0).normal(size=(2000, 2))
    candidates = {eps: DBSCAN(eps, min_samples=20).fit_predict(X) for eps in (0.3, 0.5, 9)}
    assert "One cluster wins" in str(compare_labels(X, candidates))


@pytest.mark.parametrize("column_count", [2, 10])
@pytest.mark.parametrize("sizes", [[4000, 80], [10_000, 30], [3000, 40, 5]])
def test_rare_cluster_is_significant_despite_its_low_score(sizes, column_count):
    centers = np.zeros((len(sizes), column_count))
    centers[1:, 0] = [9, -40][: len(sizes) - 1]
    X, y = make_gaussian_clusters(sizes, column_count, centers)
    model = ModularityClustering(preparation=None).fit(X)
    assert model.comparison_.to_frame()["score"].max() < 0.15
    assert 2 <= model.n_clusters_ <= len(sizes)
    assert len(set(model.labels_[y == 1]) & set(model.labels_[y == 0])) == 0


def test_one_cluster_win_does_not_reorder_candidates_with_several_clusters():
    X = np.random.default_rng(0).normal(size=(500, 3))
    candidates = {count: KMeans(count, random_state=0).fit_predict(X) for count in range(1, 9)}
    table = compare_labels(X, candidates).to_frame()
    assert table.index[0] == 1
    assert table["score"].iloc[1:].is_monotonic_decreasing


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_overlapping_real_classes_are_significant(load):
    assert count_clusters(load().data) > 1


@pytest.mark.parametrize("seed", range(3))
def test_sparse_moon_beside_a_dense_one_is_significant(seed):
    X, y = make_moons((100, 300), noise=0.07, random_state=seed)
    assert compare_labels(X, {"one": np.zeros(400, int), "moons": y}).best == "moons"


@pytest.mark.parametrize("seed", range(3))
def test_diffuse_cluster_beside_a_tight_one_is_significant(seed):
    rng = np.random.default_rng(seed)
    y = np.repeat([0, 1], [450, 240])
    X = rng.normal(4 * y[:, None], 1 + 2 * y[:, None], (len(y), 9))
    assert adjusted_rand_score(y, ModularityClustering().fit_predict(X)) > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_three_outliers_are_no_evidence_of_clusters(seed):
    rng = np.random.default_rng(seed)
    X = np.vstack([rng.normal(size=(1000, 3)), rng.normal(30, 0.3, (3, 3))])
    assert count_clusters(X, preparation=None) == 1


def test_three_rows_of_six_are_a_cluster():
    X = [[0, 0], [0, 1], [1, 0], [20, 20], [20, 21], [21, 20]]
    assert count_clusters(X, preparation=None) == 2
