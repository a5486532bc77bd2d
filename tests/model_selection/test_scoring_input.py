"""The labels and features that the scorer takes from an estimator."""

import hdbscan
import joblib
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils import all_estimators

from sklearn_modularity import GraphModularityScorer, SameRowsSplit

from ..oracles import (
    compute_reference_score,
    make_gaussian_clusters,
)

X, y = make_gaussian_clusters(150, 4, cluster_std=2.5)
X *= [1, 3, 0.5, 1]
KMEANS = cluster.KMeans(3, random_state=0)
CLUSTERERS = [
    *(cls() for name, cls in all_estimators("cluster") if name != "FeatureAgglomeration"),
    GaussianMixture(3),
    BayesianGaussianMixture(n_components=3),
    hdbscan.HDBSCAN(),
]


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("in_pipeline", [False, True])
@pytest.mark.parametrize("clusterer", CLUSTERERS, ids=repr)
def test_scorer_matches_oracle_for_every_clusterer(clusterer, in_pipeline):
    model = clone(clusterer)
    model.set_params(**{p: 0 for p in model.get_params() if p == "random_state"})
    data = X if in_pipeline else scale(X)
    model = make_pipeline(StandardScaler(), PCA(2), model) if in_pipeline else model
    expected = compute_reference_score(scale(X), model.fit_predict(data))
    state_hash = joblib.hash(model)
    assert GraphModularityScorer()(model, data) == pytest.approx(expected, abs=1e-12)
    assert hasattr(model, "predict") or joblib.hash(model) == state_hash


def test_scorer_uses_requested_label_source():
    model = cluster.KMeans(5, random_state=0).fit(X[:75])
    X_test = X[75:]
    for source, labels in [
        ("predict", model.predict(X_test)),
        ("refit", clone(model).fit_predict(X_test)),
    ]:
        assert GraphModularityScorer(labels=source)(model, X_test) == pytest.approx(
            compute_reference_score(X_test, labels)
        )
    score = GraphModularityScorer(labels="fitted")(model, X[:75])
    assert score == pytest.approx(compute_reference_score(X[:75], model.labels_))
    with pytest.raises(ValueError, match=r"75 labels_ for 150 rows.*SameRowsSplit"):
        GraphModularityScorer(labels="fitted")(model, X)


def test_scorer_fits_clone_of_unfitted_pipeline():
    model = make_pipeline(StandardScaler(), cluster.AgglomerativeClustering(3))
    expected = compute_reference_score(scale(X), clone(model).fit_predict(X))
    assert GraphModularityScorer()(model, X) == pytest.approx(expected)
    assert not hasattr(model[0], "mean_")


@pytest.mark.parametrize(
    ("model", "source", "message"),
    [
        (cluster.DBSCAN(), "predict", "no predict.*labels='refit'"),
        (GaussianMixture(), "fitted", "no labels_.*labels='predict'"),
        (PCA(), "auto", "EmbeddingModularityScorer"),
    ],
)
def test_unsupported_label_source_error_names_alternative(model, source, message):
    with pytest.raises(ValueError, match=message):
        GraphModularityScorer(labels=source)(model.fit(X), X)


def test_scorer_never_refits_frozen_estimator():
    model = make_pipeline(StandardScaler(), cluster.AgglomerativeClustering(3)).fit(X)
    expected = pytest.approx(compute_reference_score(scale(X), model[-1].labels_))
    for frozen in (FrozenEstimator(model), make_pipeline(model[0], FrozenEstimator(model[1]))):
        with pytest.raises(ValueError, match=r"frozen.*labels='fitted'"):
            GraphModularityScorer()(frozen, X)
        assert GraphModularityScorer(labels="fitted")(frozen, X) == expected
    model = make_pipeline(StandardScaler(), clone(KMEANS)).fit(X[:60])
    assert GraphModularityScorer()(FrozenEstimator(model), X) == pytest.approx(
        compute_reference_score(model[0].transform(X), model.predict(X))
    )


def test_scorer_resolves_search_to_best_estimator():
    scorer = GraphModularityScorer()
    model = make_pipeline(StandardScaler(), cluster.DBSCAN())
    search = GridSearchCV(model, {"dbscan__eps": [0.1, 0.8]}, scoring=scorer, cv=SameRowsSplit())
    with pytest.raises(ValueError, match="best_estimator_"):
        scorer(search, X)
    assert scorer(search.fit(X), X) == search.best_score_ > 0


def test_scorer_copies_x_for_overwriting_steps():
    for final_step in (clone(KMEANS), cluster.AgglomerativeClustering(3)):
        model, data = make_pipeline(StandardScaler(copy=False), final_step).fit(X.copy()), X.copy()
        score = GraphModularityScorer()(model, data)
        assert score == pytest.approx(compute_reference_score(scale(X), final_step.labels_))
        assert np.array_equal(data, X)


def test_refit_does_not_modify_precomputed_distances():
    D = cdist(X, X)
    GraphModularityScorer()(cluster.HDBSCAN(metric="precomputed", copy=False), D)
    assert np.array_equal(D, cdist(X, X))
