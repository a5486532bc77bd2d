"""`score_samples` and `reject`."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans, MeanShift
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_modularity import (
    InductiveClusterer,
    ModularityClustering,
    ModularitySearch,
)

from ..oracles import make_gaussian_clusters

pytestmark = pytest.mark.filterwarnings("ignore:The (best )?score")
X_ALL, Y_ALL = make_gaussian_clusters(900, 3, 4, seed=1, cluster_std=1.8)
X, y, X_NEW = X_ALL[:600], Y_ALL[:600], X_ALL[600:]
WARD = make_pipeline(StandardScaler(), PCA(2), AgglomerativeClustering())
WARD_GRID = {"agglomerativeclustering__n_clusters": range(2, 8)}
MODELS = [
    ModularitySearch(WARD, WARD_GRID),
    ModularitySearch(KMeans(random_state=0), {"n_clusters": [4, 9]}),
    ModularitySearch(GaussianMixture(random_state=0), {"n_components": [4, 9]}),
    ModularitySearch(DBSCAN(), {"eps": [1.3]}),
    ModularitySearch(MeanShift(cluster_all=False, bin_seeding=True), {}),
    InductiveClusterer(WARD),
    ModularityClustering(),
]


@pytest.mark.parametrize("model", [MODELS[1], MODELS[0], *MODELS[-2:]])
def test_reject_refuses_outliers_at_requested_false_rejection_rate(model):
    rows = make_gaussian_clusters(7000, 3, 4, seed=1)[0]
    model = clone(model).set_params(reject=0.05).fit(rows[:3000])
    labels = model.predict(rows[3000:])
    assert np.mean(labels < 0) == pytest.approx(0.05, abs=0.012)
    assert np.array_equal(labels < 0, model.score_samples(rows[3000:]) <= 0.05)
    assert set(model.predict(X_NEW + 40)) == {-1}
    assert np.array_equal(
        model.set_params(reject=None).predict(rows[3000:])[labels >= 0], labels[labels >= 0]
    )


def test_reject_on_digits_and_on_duplicate_rows():
    rows, digits = load_digits(return_X_y=True)
    model = ModularityClustering(reject=0.05).fit(rows[digits < 8])
    assert np.mean(model.predict(rows[digits >= 8]) < 0) > 0.5
    model.fit(np.repeat([[0, 0], [1, 0], [0, 1]], 50, axis=0).astype(float) * [1.5, 2])
    assert model.predict([[1.5, 0]]) >= 0


def compute_expected_p_values(X_train, X_new):
    distinct_rows, counts = np.unique(X_train, axis=0, return_counts=True)
    training_distances = cdist(distinct_rows, distinct_rows)
    np.fill_diagonal(training_distances, np.inf)
    radii = np.sort(training_distances, axis=1)[:, :5].mean(axis=1)

    def compute_scores(distances):
        nearest = distances.argsort(axis=1)[:, :5]
        mean_distances = np.take_along_axis(distances, nearest, axis=1).mean(axis=1)
        return mean_distances / np.sqrt(radii[nearest].mean(axis=1))

    training_scores = compute_scores(training_distances).repeat(counts)
    new_scores = compute_scores(cdist(X_new, distinct_rows))
    return (training_scores >= new_scores[:, None]).mean(axis=1)


@pytest.mark.parametrize("max_duplicates", [1, 4])
def test_score_samples_matches_oracle_on_two_densities(max_duplicates):
    rng = np.random.default_rng(0)
    dense_rows = rng.normal(0, 0.1, size=(200, 3))
    sparse_rows = rng.normal(20, 3, size=(200, 3))
    X_train = np.r_[dense_rows[:150], sparse_rows[:150]]
    X_train = X_train.repeat(rng.integers(1, max_duplicates + 1, size=300), axis=0)
    X_new = np.r_[2 * dense_rows[150:], sparse_rows[150:]]
    model = InductiveClusterer(AgglomerativeClustering()).fit(X_train)
    expected = compute_expected_p_values(X_train, X_new)
    np.testing.assert_allclose(model.score_samples(X_new), expected, atol=0.005)


@pytest.mark.parametrize("duplicate_count", [2, 7])
def test_duplicating_training_data_does_not_change_scores(duplicate_count):
    model = InductiveClusterer(AgglomerativeClustering())
    expected = model.fit(X_ALL[:200]).score_samples(X_NEW)
    model.fit(X_ALL[:200].repeat(duplicate_count, axis=0))
    np.testing.assert_allclose(model.score_samples(X_NEW), expected)


def test_score_samples_with_one_distinct_training_row():
    model = InductiveClusterer(AgglomerativeClustering(1)).fit(np.ones((20, 2)))
    assert model.score_samples([[1, 1], [1, 2]]).tolist() == [1, 0]
