"""`InductiveClusterer`."""

import numpy as np
import pytest
import sklearn
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_modularity import GraphModularityScorer, InductiveClusterer, SameRowsSplit

from ..oracles import (
    compute_reference_score,
    get_expected_failed_checks,
    make_gaussian_clusters,
    make_topic_documents,
)

X, _ = make_gaussian_clusters(300, 3, cluster_std=2)
X_TRAIN, X_TEST = X[:200], X[200:]


def predict_by_majority(D, labels, k=15):
    return [np.bincount(labels[np.argsort(row)[:k]] + 1).argmax() - 1 for row in D]


class CountedDBSCAN(DBSCAN):
    fit_count = 0

    def fit(self, X, y=None, sample_weight=None):
        CountedDBSCAN.fit_count += 1
        return super().fit(X)


@pytest.mark.usefixtures("enable_array_api_checks")
@parametrize_with_checks(
    [InductiveClusterer(DBSCAN()), InductiveClusterer(AgglomerativeClustering(3))],
    expected_failed_checks=get_expected_failed_checks,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("clusterer", "metric", "params"),
    [
        (DBSCAN(1.2), "euclidean", {}),
        (DBSCAN(0.004, metric="cosine"), "cosine", {}),
        (DBSCAN(1.1, metric="minkowski", p=3), "minkowski", {"p": 3}),
    ],
)
def test_predict_gives_own_label_or_neighbor_majority(clusterer, metric, params):
    model = InductiveClusterer(clusterer).fit(X_TRAIN)
    labels = clone(clusterer).fit_predict(X_TRAIN)
    expected = predict_by_majority(cdist(X_TEST, X_TRAIN, metric, **params), labels)
    assert -1 in expected
    assert model.predict(X_TEST).tolist() == expected
    assert np.array_equal(model.predict(X_TRAIN), labels)
    assert np.array_equal(model.predict(X_TRAIN[::-2]), labels[::-2])


@pytest.mark.parametrize(
    "model",
    [
        InductiveClusterer(make_pipeline(StandardScaler(), PCA(2), CountedDBSCAN(0.2))),
        make_pipeline(StandardScaler(), PCA(2), InductiveClusterer(CountedDBSCAN(0.2))),
    ],
)
def test_scorer_needs_one_fit_in_or_around_pipeline(model):
    labels = make_pipeline(StandardScaler(), PCA(2), DBSCAN(0.2)).fit_predict(X)
    CountedDBSCAN.fit_count = 0
    scores = cross_val_score(model, X, scoring=GraphModularityScorer(), cv=SameRowsSplit())
    assert scores == pytest.approx([compute_reference_score(scale(X), labels)])
    assert CountedDBSCAN.fit_count == 1


def test_grid_search_scores_held_out_rows():
    search = GridSearchCV(
        InductiveClusterer(DBSCAN()),
        {"clusterer__eps": [1.4]},
        scoring=GraphModularityScorer(),
        cv=[(np.arange(200), np.arange(200, 300))],
    )
    labels = predict_by_majority(cdist(X_TEST, X_TRAIN), DBSCAN(1.4).fit_predict(X_TRAIN))
    assert search.fit(X).best_score_ == pytest.approx(compute_reference_score(X_TEST, labels))


def test_predict_on_sparse_precomputed_and_text_input():
    expected = predict_by_majority(cdist(X_TEST, X_TRAIN), DBSCAN(1.4).fit_predict(X_TRAIN))
    model = InductiveClusterer(DBSCAN(1.4)).fit(sparse.csr_array(X_TRAIN))
    assert model.predict(sparse.csr_array(X_TEST)).tolist() == expected
    model = InductiveClusterer(DBSCAN(1.4, metric="precomputed")).fit(cdist(X_TRAIN, X_TRAIN))
    assert model.predict(cdist(X_TEST, X_TRAIN)).tolist() == expected
    documents, y = make_topic_documents()
    model = InductiveClusterer(make_pipeline(TfidfVectorizer(), DBSCAN(0.45, metric="cosine")))
    predicted = model.fit(documents[:90]).predict(documents[90:])
    assert len(set(zip(predicted, y[90:], strict=True))) == len(set(predicted)) == 3


def test_fit_routes_sample_weight():
    weights = np.full(300, 4)
    with sklearn.config_context(enable_metadata_routing=True):
        model = InductiveClusterer(DBSCAN().set_fit_request(sample_weight=True))
        search = GridSearchCV(
            model, {"k": [5]}, scoring=GraphModularityScorer(), cv=SameRowsSplit()
        )
        search.fit(X, sample_weight=weights)
    labels = DBSCAN().fit_predict(X, sample_weight=weights)
    assert search.best_score_ == pytest.approx(compute_reference_score(X, labels))


def test_predict_with_incomplete_rows_under_hdbscan():
    X_incomplete = np.where(np.arange(300)[:, None] % 50, X, np.nan)
    model = InductiveClusterer(HDBSCAN(10, copy=True)).fit(X_incomplete[:200])
    assert np.array_equal(model.predict(X_incomplete[:200]), model.labels_.clip(-1))
    is_complete = np.arange(200) % 50 > 0
    expected = predict_by_majority(cdist(X_TEST, X_TRAIN[is_complete]), model.labels_[is_complete])
    assert np.array_equal(
        model.predict(X_incomplete[200:]), np.where(np.arange(100) % 50, expected, -1)
    )
