"""Prediction for new rows, through all three estimators."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans, MeanShift
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_modularity import (
    GraphModularityScorer,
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


@pytest.mark.parametrize(
    "model",
    [
        *MODELS[:3],
        ModularityClustering(),
        ModularitySearch(KMeans(n_init=1, max_iter=1), {"n_clusters": [4, 20]}),
    ],
)
def test_select_predicts_stored_labels(model):
    model = clone(model).fit(X)
    original_labels = model.predict(X_NEW)
    for key, labels in model.comparison_.labels.items():
        selected = pickle.loads(pickle.dumps(model)).select(key)
        assert selected.comparison_.best == key
        assert np.array_equal(selected.labels_, labels)
        assert np.array_equal(selected.predict(X), labels)
        assert np.array_equal(selected.predict_proba(X).argmax(axis=1), labels)
        if isinstance(model, ModularitySearch):
            assert selected.best_params_ == model.cv_results_["params"][key]
            assert selected.best_score_ == GraphModularityScorer(calibrated=True)(selected, X)
        model.select(key)
    assert np.array_equal(model.predict(X_NEW), original_labels)
    with pytest.raises(ValueError, match="key 999"):
        model.select(999)


@pytest.mark.parametrize("model", MODELS)
def test_predict_matches_fit_and_is_independent_of_batch(model):
    data = X.copy()
    model = clone(model).fit(data)
    data[:] = 0
    assert np.array_equal(model.predict(X), model.labels_)
    labels, probabilities = model.predict(X_NEW), model.predict_proba(X_NEW)
    assert np.array_equal(
        np.concatenate([model.predict(row[None]) for row in X_NEW[:40]]), labels[:40]
    )
    assert np.array_equal(probabilities.argmax(axis=1), labels % probabilities.shape[1])
    assert probabilities.sum(axis=1) == pytest.approx(1)


def test_predict_finds_neighbors_before_reduction():
    search = clone(MODELS[0]).fit(X)
    standardize = StandardScaler().fit(X).transform
    neighbor_labels = search.labels_[
        np.argsort(cdist(standardize(X_NEW), standardize(X)), axis=1)[:, :15]
    ]
    assert search.predict(X_NEW).tolist() == [np.bincount(row).argmax() for row in neighbor_labels]


def test_predict_distinguishes_shifted_rows_from_training_rows():
    data = make_gaussian_clusters(600, 2, [[0, 0], [1, 0]], cluster_std=0.1)[0]
    model = InductiveClusterer(make_pipeline(PCA(), AgglomerativeClustering())).fit(data)
    assert len(set(model.predict(data + np.array([1, 0])))) == 1
    assert np.array_equal(model.predict(data[1:]), model.labels_[1:])


@pytest.mark.parametrize("model", [WARD, KMeans(9, n_init=1), DBSCAN(1.3), MODELS[0], MODELS[-1]])
def test_frozen_clusterer_is_not_refitted(model, monkeypatch):
    labels = (model := clone(model)).fit_predict(X)
    for estimator_class in (AgglomerativeClustering, KMeans, DBSCAN, ModularityClustering):
        monkeypatch.setattr(estimator_class, "fit", lambda *_, **__: pytest.fail("fitted again"))
    deployed = clone(InductiveClusterer(FrozenEstimator(model))).fit(X)
    assert np.array_equal(deployed.labels_, labels)
    assert np.array_equal(deployed.predict(X), labels)


def test_predict_is_equal_in_new_process(tmp_path):
    models = [clone(model).set_params(reject=0.1).fit(X) for model in MODELS]
    expected = [model.predict(X_NEW).tolist() for model in models]
    (tmp_path / "models").write_bytes(payload := pickle.dumps((models, X_NEW)))
    code = "import pickle, sys; models, X = pickle.load(open(sys.argv[1], 'rb'));"
    code += "print([model.predict(X).tolist() for model in models])"
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path / "models"], text=True)
    assert output.strip() == str(expected)
    assert b"sklearn_modularity._" not in payload


@pytest.mark.parametrize("model", [MODELS[3], InductiveClusterer(DBSCAN()), MODELS[-1]])
def test_predict_rejects_other_columns(model):
    table = pd.DataFrame(X, columns=list("abc"))
    model = clone(model).fit(table)
    for columns, message in [("cba", "same order"), ("ab", "now missing")]:
        for method in (model.predict, model.predict_proba, model.score_samples):
            with pytest.raises(ValueError, match=message):
                method(table[list(columns)])
