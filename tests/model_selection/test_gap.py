"""Tests of `modularity_gap`."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, HDBSCAN, KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler, scale

from sklearn_modularity import GraphModularityScorer, modularity_gap

from ..oracles import make_gaussian_clusters, make_ratings, make_topic_documents

CENTERS = [[0, 0], [10, 0], [0, 10]]


@pytest.mark.parametrize("column_count", [2, 10])
@pytest.mark.parametrize("distribution", ["normal", "uniform", "exponential"])
def test_gap_is_zero_on_unimodal_data(distribution, column_count):
    X = getattr(np.random.default_rng(1), distribution)(size=(3000, column_count))
    assert abs(modularity_gap(KMeans(3, random_state=0), X).gap) < 0.06


def test_gap_is_large_on_blobs_and_digits():
    X, _ = make_gaussian_clusters(3000, 2, CENTERS)
    result = modularity_gap(KMeans(3, random_state=0), X, n_copies=2)
    assert result.gap == pytest.approx(result.score - np.mean(result.copy_scores))
    assert result.gap > 0.25
    assert result.copy_scores == pytest.approx([0, 0], abs=0.02)
    assert result == modularity_gap(KMeans(3, random_state=0).fit(X), X, n_copies=2)
    assert modularity_gap(KMeans(3, random_state=0), X, scorer=GraphModularityScorer()).gap < 0.1
    assert modularity_gap(KMeans(10, random_state=0), load_digits().data).gap > 0.25


def test_gap_null_sample_matches_moments_after_preprocessing():
    fit_inputs = []

    class RecordingKMeans(KMeans):
        def fit(self, X, y=None, sample_weight=None):
            fit_inputs.append(np.array(X))
            return super().fit(X)

    X = make_gaussian_clusters(4000, 3)[0] * [1, 50, 0] + 9
    modularity_gap(make_pipeline(StandardScaler(), RecordingKMeans(3)), X, n_copies=1)
    assert np.cov(fit_inputs[1].T) == pytest.approx(np.cov(scale(X).T), abs=0.06)
    assert 1e-6 < np.abs(fit_inputs[1].mean(axis=0)).max() < 0.06


def test_gap_supports_named_columns_and_haversine():
    X, _ = make_gaussian_clusters(600, 2, CENTERS)
    model = make_pipeline(make_column_transformer((PCA(2), ["a", "b"])), KMeans(3, random_state=0))
    assert modularity_gap(model, pd.DataFrame(X, columns=["a", "b"])).gap > 0.25
    model = HDBSCAN(min_cluster_size=30, metric="haversine", copy=True)
    assert modularity_gap(model, np.radians(6 * X)).gap > 0.25


def test_gap_rejects_sparse_precomputed_and_frozen_input():
    X, _ = make_gaussian_clusters()
    for model, data, message in [
        (make_pipeline(TfidfVectorizer(), KMeans(3)), make_topic_documents()[0], "dense features"),
        (DBSCAN(metric="precomputed"), cdist(X, X), "dense features"),
        (FrozenEstimator(KMeans(3).fit(X)), X, "frozen"),
    ]:
        with pytest.raises(ValueError, match=message):
            modularity_gap(model, data)


def make_customers(scaler, has_clusters):
    """Return a table with two independent categorical and two numeric columns, and its encoder."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2000, 2)), columns=["a", "b"])
    table += has_clusters * np.array(CENTERS)[rng.integers(3, size=2000)]
    table = table.assign(sex=rng.choice(["f", "m"], 2000), region=rng.choice(list("nesw"), 2000))
    encoder = OneHotEncoder(sparse_output=False)
    return table, make_column_transformer((encoder, ["sex", "region"]), remainder=scaler)


@pytest.mark.parametrize("n_clusters", [2, 3, 4, 8, 20])
@pytest.mark.parametrize("scaler", [MinMaxScaler(), StandardScaler()])
def test_gap_is_zero_on_independent_categories(scaler, n_clusters):
    table, transformer = make_customers(scaler, has_clusters=False)
    model = make_pipeline(transformer, KMeans(n_clusters, n_init=3, random_state=0))
    assert modularity_gap(model, table).gap < 0.15


@pytest.mark.parametrize("n_clusters", [3, 10, 30])
@pytest.mark.parametrize(("value_count", "column_count"), [(10, 2), (5, 3), (2, 10), (2, 4)])
def test_gap_is_zero_on_independent_integers(value_count, column_count, n_clusters):
    X = np.random.default_rng(0).integers(value_count, size=(10_000, column_count))
    result = modularity_gap(KMeans(min(n_clusters, value_count**column_count), random_state=0), X)
    assert abs(result.gap) < 0.1
    assert result.score < 0.1


def test_gap_is_large_on_clusters_in_discrete_columns():
    rng = np.random.default_rng(0)
    patterns = rng.integers(2, size=(4, 20))[rng.integers(4, size=2000)]
    table, transformer = make_customers(StandardScaler(), has_clusters=True)
    for X, n_clusters in [
        (make_ratings()[0], 3),
        (make_gaussian_clusters(300, 2, CENTERS)[0].round(), 3),
        (make_gaussian_clusters(30_000, 2, CENTERS)[0].round(), 3),
        (patterns ^ (rng.random((2000, 20)) < 0.1), 4),
        (transformer.fit_transform(table), 3),
    ]:
        assert modularity_gap(KMeans(n_clusters, n_init=3, random_state=0), X).gap > 0.25
