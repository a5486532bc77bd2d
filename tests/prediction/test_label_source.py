"""`labels="auto"` scores the model as it was fitted."""

import hdbscan
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import (
    DBSCAN,
    HDBSCAN,
    OPTICS,
    AgglomerativeClustering,
    MeanShift,
    SpectralClustering,
    _agglomerative,
    ward_tree,
)
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import load_digits
from sklearn.decomposition import NMF, PCA
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.random_projection import GaussianRandomProjection

from sklearn_modularity import (
    GraphModularityScorer,
    InductiveClusterer,
    SameRowsSplit,
    modularity_score,
)

from ..oracles import compute_reference_score, make_gaussian_clusters

X, y = make_gaussian_clusters(300, 6, cluster_std=2.5)
DIGITS = load_digits().data
SCORER = GraphModularityScorer()
SAMPLE_STORING_CLUSTERERS = [DBSCAN(4.5), HDBSCAN(10, copy=True), hdbscan.HDBSCAN(10)]


def replace_fit_with_failure(monkeypatch, *steps):
    for step in steps:
        monkeypatch.setattr(type(step), "fit", lambda *_, **__: pytest.fail("fitted again"))


class XScoresPLS(PLSRegression):
    def fit_transform(self, X, y=None):
        return self.fit(X, y).transform(X)


def test_cross_validation_of_dbscan_on_digits():
    search = GridSearchCV(DBSCAN(), {"eps": [15, *range(18, 31, 2)]}, scoring=SCORER).fit(DIGITS)
    assert search.best_params_ == {"eps": 22}
    assert search.cv_results_["mean_test_score"][-1] < 0.05  # one cluster


@pytest.mark.parametrize("convert", [np.asarray, np.float32, sparse.csr_matrix])
@pytest.mark.parametrize("model", SAMPLE_STORING_CLUSTERERS, ids=repr)
def test_training_rows_get_fitted_labels_without_refit(model, convert, monkeypatch):
    model = clone(model).fit(convert(X))
    replace_fit_with_failure(monkeypatch, model)
    for wrapped in (model, FrozenEstimator(model)):
        report = SCORER.report(wrapped, convert(X.copy()))
        assert (report.route, report.score) == (
            "fitted",
            pytest.approx(compute_reference_score(X, model.labels_)),
        )


@pytest.mark.parametrize("model", SAMPLE_STORING_CLUSTERERS[1:], ids=repr)
def test_new_rows_get_majority_of_stored_samples(model, monkeypatch):
    labels = InductiveClusterer(model).fit(X[:150]).predict(X[150:])
    model = clone(model).fit(X[:150])
    replace_fit_with_failure(monkeypatch, model)
    assert SCORER(model, X[150:]) == pytest.approx(compute_reference_score(X[150:], labels))


@pytest.mark.parametrize(("metric", "eps"), [("euclidean", 4.5), ("sqeuclidean", 4.5**2)])
def test_new_rows_join_dbscan_as_border_samples(metric, eps):
    model = DBSCAN(eps, metric=metric).fit(X[:150])
    D = cdist(X[150:], model.components_)
    nearest = model.labels_[model.core_sample_indices_][D.argmin(axis=1)]
    labels = np.where(D.min(axis=1) <= 4.5, nearest, -1)
    assert 0.1 < np.mean(labels < 0) < 0.9
    assert SCORER(model, X[150:]) == pytest.approx(compute_reference_score(X[150:], labels))


def test_fitted_labels_reflect_sample_weight():
    model = DBSCAN(5, min_samples=200).fit(X, sample_weight=np.full(300, 50))
    assert SCORER(model, X) == pytest.approx(compute_reference_score(X, model.labels_))
    assert SCORER(model, X) > 0.3


@pytest.mark.parametrize(
    "final_step", [HDBSCAN(10, copy=True), AgglomerativeClustering(5)], ids=repr
)
def test_unseeded_reduction_is_not_refitted(final_step, monkeypatch):
    model = make_pipeline(GaussianRandomProjection(2), clone(final_step)).fit(X)
    replace_fit_with_failure(monkeypatch, model[0])
    assert SCORER(model, X) == pytest.approx(compute_reference_score(X, model[-1].labels_))


@pytest.mark.filterwarnings("ignore:Maximum number of iterations")
@pytest.mark.parametrize(
    "step", [PCA(20, svd_solver="randomized", random_state=0), NMF(10, random_state=0)], ids=repr
)
def test_training_rows_are_recognized_after_inexact_transform(step):
    model = make_pipeline(step, HDBSCAN(10, copy=True)).fit(DIGITS[:800])
    assert SCORER.report(model, DIGITS[:800]).route == "fitted"
    assert SCORER.report(model, DIGITS[800:1600]).route == "nearest training rows"


@pytest.mark.slow
@pytest.mark.parametrize(
    "final_step", [HDBSCAN(10, copy=True), AgglomerativeClustering(5)], ids=repr
)
def test_umap_is_not_refitted(final_step, monkeypatch):
    from umap import UMAP

    model = make_pipeline(PCA(5, svd_solver="randomized"), UMAP(), clone(final_step)).fit(X)
    assert model[1]._raw_data.shape == (300, 5)
    replace_fit_with_failure(monkeypatch, model[1], final_step)
    assert SCORER(model, X) == pytest.approx(compute_reference_score(X, model[-1].labels_))


def test_unseeded_spectral_clustering_keeps_its_labels():
    model = SpectralClustering(12, affinity="nearest_neighbors", n_neighbors=110, n_init=1).fit(X)
    assert SCORER(model, X) == pytest.approx(compute_reference_score(X, model.labels_))


@pytest.mark.parametrize("model", SAMPLE_STORING_CLUSTERERS, ids=repr)
def test_fitted_source_refuses_new_rows(model):
    scorer = GraphModularityScorer(labels="fitted")
    with pytest.raises(ValueError, match=r"not the training data.*SameRowsSplit"):
        cross_val_score(model, X, scoring=scorer, cv=2, error_score="raise")
    model = clone(model).fit(X)
    assert scorer(model, X) == pytest.approx(compute_reference_score(X, model.labels_))


@pytest.mark.parametrize("model", [OPTICS(), AgglomerativeClustering(None, distance_threshold=40)])
def test_refit_with_density_parameter_on_fewer_rows_is_refused(model):
    with pytest.raises(ValueError, match=r"SameRowsSplit.*InductiveClusterer"):
        cross_val_score(model, X, scoring=SCORER, error_score="raise")


def test_ward_is_refitted_on_output_of_fitted_steps():
    model = make_pipeline(PCA(2), AgglomerativeClustering(4)).fit(X[:200])
    labels = AgglomerativeClustering(4).fit_predict(model[0].transform(X[200:]))
    assert SCORER(model, X[200:]) == pytest.approx(compute_reference_score(X[200:], labels))


@pytest.mark.parametrize("bandwidth", [6, None])
def test_mean_shift_prediction_keeps_noise(bandwidth):
    data = np.vstack([X, 30 * np.eye(6)])
    model = MeanShift(bandwidth=bandwidth, cluster_all=False, bin_seeding=True, min_bin_freq=3).fit(
        data
    )
    report = SCORER.report(model, data)
    assert report.noise_share == pytest.approx(np.mean(model.labels_ < 0))
    assert report.noise_share > 0


@pytest.mark.parametrize(
    "step",
    [SelectKBest(k=3), SelectFromModel(LogisticRegression()), XScoresPLS(2), TargetEncoder()],
)
def test_supervised_steps_are_not_refitted(step):
    data = X.round() if isinstance(step, TargetEncoder) else X
    model = make_pipeline(step, AgglomerativeClustering(3)).fit(data, y)
    X_transformed = model[0].transform(data)
    labels = AgglomerativeClustering(3).fit_predict(X_transformed)
    assert SCORER(model, data) == modularity_score(
        data if isinstance(step, XScoresPLS) else X_transformed, labels
    )


def test_private_attributes_of_hdbscan_exist():
    for model in SAMPLE_STORING_CLUSTERERS[1:]:
        assert np.array_equal(clone(model).fit(X)._raw_data, X)
    assert hdbscan.HDBSCAN(metric="seuclidean", V=1)._metric_kwargs == {"V": 1}


def test_refits_in_grid_search_share_one_tree(monkeypatch):
    calls = []

    def build_tree_and_count(X, **options):
        calls.append(len(X))
        return ward_tree(X, **options)

    monkeypatch.setitem(_agglomerative._TREE_BUILDERS, "ward", build_tree_and_count)
    counts, model = [2, 3, 4, 5, 6], AgglomerativeClustering()
    search = GridSearchCV(model, {"n_clusters": counts}, scoring=SCORER, cv=SameRowsSplit())
    scores = search.fit(X).cv_results_["mean_test_score"]
    assert len(calls) == 5 + 1 + 1  # the last is the search's own refit
    for count, score in zip(counts, scores, strict=True):
        assert score == pytest.approx(
            compute_reference_score(X, AgglomerativeClustering(count).fit_predict(X))
        )
    labels = AgglomerativeClustering(6).fit_predict(X[::-1] ** 2)
    assert SCORER(model.set_params(n_clusters=6).fit(X), X[::-1] ** 2) == pytest.approx(
        compute_reference_score(X[::-1] ** 2, labels)
    )
