"""Steps from other libraries, and custom steps."""

import hdbscan
import numpy as np
import pandas as pd
import pytest
import skrub
from feature_engine.scaling import MeanNormalizationScaler
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    StandardScaler,
    scale,
)

from sklearn_modularity import (
    GraphModularityScorer,
    InductiveClusterer,
    ModularitySearch,
    modularity_score,
)

from ..optional import import_or_skip
from ..oracles import compute_reference_score, make_gaussian_clusters, make_topic_documents

WINE, WINE_LABELS = load_wine(return_X_y=True, as_frame=True)
WINE_MIXED = WINE.assign(cellar=np.array(["north", "south"])[np.arange(178) % 2])
SCORER = GraphModularityScorer()


def fit_pipeline(X, *steps):
    return make_pipeline(*steps, KMeans(3, random_state=0)).fit(X)


class CustomScaler(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.scale_ = X.std(axis=0)
        return self

    def transform(self, X):
        return X / self.scale_


class CustomEmbedder(TransformerMixin, BaseEstimator):
    def __init__(self, n_components=8):
        self.n_components = n_components

    def fit(self, X, y=None):
        self.steps_ = make_pipeline(TfidfVectorizer(), TruncatedSVD(self.n_components)).fit(X)
        return self

    def transform(self, X):
        return self.steps_.transform(X)


class CustomReduction(TransformerMixin, BaseEstimator):
    """Names its metric as UMAP does."""

    n_components = 2

    def __init__(self, metric="euclidean", metric_kwds=None):
        self.metric, self.metric_kwds = metric, metric_kwds

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X[:, :2]


X = np.random.default_rng(0).normal(scale(WINE)[:, :6], 0.01)  # without ties
V = np.arange(1.0, 7) ** 2
BLOBS, BLOB_LABELS = make_gaussian_clusters(450, 3, [[0, 0, 0], [10, 0, 10], [0, 10, 10]])


@pytest.mark.parametrize(
    "scaler", [CustomScaler(), skrub.SquashingScaler(), MeanNormalizationScaler()]
)
def test_third_party_scaler_is_preprocessing(scaler):
    model = fit_pipeline(WINE, scaler, PCA(3))
    expected = compute_reference_score(model[0].transform(WINE), model.predict(WINE))
    assert SCORER(model, WINE) == pytest.approx(expected)
    assert expected > 0.5


def test_reduction_of_non_numeric_input_is_preprocessing():
    documents, _ = make_topic_documents()
    table = WINE_MIXED[:120].assign(note=documents)
    for data, model, n_applied in [
        (documents, fit_pipeline(documents, CustomEmbedder(), PCA(2)), 1),
        (table, fit_pipeline(table, skrub.TableVectorizer(), StandardScaler(), PCA(2)), 2),
    ]:
        expected = compute_reference_score(model[:n_applied].transform(data), model.predict(data))
        assert SCORER(model, data) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "metric", "params"),
    [
        (fit_pipeline(X, CustomReduction("linfinity")), "chebyshev", {}),
        (
            fit_pipeline(X, CustomReduction("mahalanobis", {"vinv": np.diag(V)})),
            "mahalanobis",
            {"VI": np.diag(V)},
        ),
        (
            fit_pipeline(X, CustomReduction("standardised_euclidean", {"sigma": V})),
            "seuclidean",
            {"V": V},
        ),
        (
            fit_pipeline(X, CustomReduction("wminkowski", {"w": V, "p": 3})),
            "minkowski",
            {"w": V, "p": 3},
        ),
        (hdbscan.HDBSCAN(metric="seuclidean", V=V).fit(X), "seuclidean", {"V": V}),
    ],
)
def test_get_step_metric_accepts_third_party_names(model, metric, params):
    labels = model.labels_ if hasattr(model, "labels_") else model.predict(X)
    assert SCORER(model, X) == pytest.approx(
        compute_reference_score(X, labels, metric=metric, **params)
    )


@pytest.mark.slow
def test_get_step_metric_of_umap():
    from umap import UMAP

    model = fit_pipeline(X, UMAP(metric="seuclidean", metric_kwds={"sigma": V}))
    assert SCORER(model, X) == pytest.approx(
        compute_reference_score(X, model[-1].labels_, metric="seuclidean", V=V)
    )


def test_unsupported_metric_error_names_step():
    model = fit_pipeline(X, CustomReduction("poincare"))
    with pytest.raises(ValueError, match=r"CustomReduction.*poincare"):
        SCORER(model, X)
    assert clone(SCORER).set_params(metric="l1")(model, X) == modularity_score(
        X, model.predict(X), metric="l1"
    )


def test_column_dropped_after_apply_to_cols_is_excluded():
    table = pd.DataFrame(BLOBS).add_prefix("x").assign(id=np.arange(450) * 1e3)
    steps = skrub.ApplyToCols(PCA(2), cols=["x0", "x1", "x2"]), skrub.DropCols(["id"])
    assert SCORER(fit_pipeline(table, *steps), table) > 0.65


@pytest.mark.parametrize("model", [HDBSCAN(20, copy=True), hdbscan.HDBSCAN(20)], ids=repr)
def test_incomplete_rows_are_noise_under_hdbscan(model):
    data = BLOBS.copy()
    data[[3, 50], 0], data[99, 1] = np.nan, np.inf
    is_complete = np.isfinite(data).all(axis=1)
    report = SCORER.report(model.fit(data), data)
    assert report.plain_q == pytest.approx(
        compute_reference_score(data[is_complete], model.labels_[is_complete])
    )
    assert report.noise_share == pytest.approx(np.mean(model.labels_ < 0))
    search = ModularitySearch(model, {"min_samples": [5, 10]}).fit(data)
    assert np.array_equal(search.predict(data), search.labels_.clip(-1))


def test_unsupported_metric_is_refused_before_fit(monkeypatch):
    monkeypatch.setattr(CustomReduction, "fit", lambda *_: pytest.fail("fit was called"))
    model = make_pipeline(StandardScaler(), CustomReduction("poincare"), KMeans(3))
    for method in (
        ModularitySearch(model, {}).fit,
        InductiveClusterer(model).fit,
        lambda X: SCORER(model, X),
    ):
        with pytest.raises(ValueError, match=r"CustomReduction.*poincare"):
            method(X)


def test_unsupported_metric_after_linear_reduction_is_ignored():
    model = fit_pipeline(X, PCA(3), CustomReduction("poincare"))
    assert SCORER(model, X) == pytest.approx(compute_reference_score(X, model.predict(X)))


def test_hellinger_metric_of_reduction_is_supported():
    counts = np.exp(X)
    search = ModularitySearch(
        make_pipeline(CustomReduction("hellinger"), AgglomerativeClustering(3)),
        {},
        calibrated=False,
    ).fit(counts)
    roots = np.sqrt(counts / counts.sum(axis=1, keepdims=True))
    assert search.best_score_ == pytest.approx(compute_reference_score(roots, search.labels_))
    assert np.array_equal(search.predict(counts), search.labels_)


def test_get_step_metric_accepts_genieclust_name_for_cosine():
    model = import_or_skip("genieclust").Genie(3, metric="cosinesimil").fit(X)
    expected = compute_reference_score(X, model.labels_, metric="cosine")
    assert SCORER(model, X) == pytest.approx(expected)
