"""The feature space and the metric that are inferred from an estimator."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from sklearn import cluster
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.ensemble import RandomTreesEmbedding
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.manifold import Isomap
from sklearn.metrics.pairwise import haversine_distances, rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler, scale

from sklearn_modularity import (
    GraphModularityScorer,
    ModularityClustering,
    ModularitySearch,
    SameRowsSplit,
    modularity_score,
)

from ..oracles import (
    build_reference_graph_from_distances,
    compute_reference_modularity,
    compute_reference_score,
    make_gaussian_clusters,
    make_topic_documents,
)

X, y = make_gaussian_clusters(150, 4, cluster_std=2.5)
X *= [1, 3, 0.5, 1]
KMEANS = cluster.KMeans(3, random_state=0)


class TanhTransformer(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.width_ = 9
        return self

    def transform(self, X):
        return np.tanh(X / self.width_)


class PCASubclass(PCA):
    pass


@pytest.mark.parametrize(
    ("steps", "n_applied"),
    [
        ([], 0),
        ([PCA(2)], 0),
        ([TanhTransformer()], 1),
        ([TanhTransformer(), StandardScaler(), PCA(2)], 2),
        ([SimpleImputer(), StandardScaler(), TanhTransformer()], 3),
        ([StandardScaler(), PCA(2), MinMaxScaler()], 1),
        ([StandardScaler(), PCASubclass(2), MinMaxScaler()], 1),
        (["passthrough", VarianceThreshold(20), None, PCA(1)], 3),
        ([make_column_transformer(("passthrough", [0, 2])), PCA(1)], 1),
        ([make_column_transformer((StandardScaler(), [0]), remainder=MinMaxScaler())], 1),
        ([MinMaxScaler(), make_union(PCA(1), TruncatedSVD(1))], 1),
        ([KNNImputer(), StandardScaler(), cluster.KMeans(5, random_state=0)], 2),
        ([StandardScaler(), KNeighborsTransformer(), TruncatedSVD(2)], 1),
        ([StandardScaler(), RandomTreesEmbedding(5), TruncatedSVD(2)], 1),
        ([make_column_transformer((PCA(1), [0, 1]), remainder="passthrough"), MinMaxScaler()], 2),
    ],
)
@pytest.mark.parametrize("nested", [False, True])
def test_auto_space_ends_before_first_reduction(steps, n_applied, nested):
    named_steps = [(f"step{i}", step) for i, step in enumerate(steps)]
    final_step = [("last", make_pipeline(KMEANS) if nested else KMEANS)]
    model = clone(
        Pipeline(
            [("inner", Pipeline(named_steps)), *final_step]
            if nested and steps
            else named_steps + final_step
        )
    )
    space = clone(Pipeline(named_steps[:n_applied])).fit_transform(X) if n_applied else X
    expected = compute_reference_score(space, model.fit(X).predict(X))
    assert GraphModularityScorer()(model, X) == pytest.approx(expected)


def test_integer_or_transformer_space():
    model = make_pipeline(StandardScaler(), PCA(2), clone(KMEANS)).fit(X)
    for space, features in [
        (0, X),
        (1, scale(X)),
        (-1, model[:-1].transform(X)),
        (MinMaxScaler(), MinMaxScaler().fit_transform(X)),
    ]:
        expected = compute_reference_score(features, model.predict(X))
        assert GraphModularityScorer(space=space)(model, X) == pytest.approx(expected)
    with pytest.raises(ValueError, match="space=3"):
        GraphModularityScorer(space=3)(model, X)
    fixed_space_scorer = GraphModularityScorer(space=StandardScaler())
    assert fixed_space_scorer.score_labels(X, y) == pytest.approx(
        compute_reference_score(scale(X), y)
    )


@pytest.mark.parametrize(
    ("model", "metric", "params"),
    [
        (cluster.DBSCAN(0.02, metric="cosine"), "cosine", {}),
        (cluster.DBSCAN(4, metric="minkowski", p=3), "minkowski", {"p": 3}),
        (cluster.OPTICS(p=1, min_samples=15), "cityblock", {}),
        (cluster.AgglomerativeClustering(3, metric="l1", linkage="average"), "cityblock", {}),
        (
            cluster.DBSCAN(1.8, metric="seuclidean", metric_params={"V": np.array([1.0, 9, 2, 4])}),
            "seuclidean",
            {"V": [1, 9, 2, 4]},
        ),
        (make_pipeline(Isomap(n_neighbors=70, metric="chebyshev"), KMEANS), "chebyshev", {}),
        (make_pipeline(PCA(3), cluster.DBSCAN(0.02, metric="cosine")), "cosine", {}),
    ],
)
def test_auto_metric_comes_from_consumer(model, metric, params):
    model = clone(model)
    expected = compute_reference_score(X, model.fit_predict(X), metric=metric, **params)
    assert GraphModularityScorer()(model, X) == pytest.approx(expected)
    assert expected > 0


def test_auto_metric_haversine_and_precomputed():
    coordinates = np.radians(X[:, :2] + [40, 0])
    D = haversine_distances(coordinates)
    for data, metric in [(coordinates, "haversine"), (D, "precomputed")]:
        model = cluster.HDBSCAN(min_cluster_size=15, metric=metric, copy=False).fit(data.copy())
        expected = compute_reference_modularity(
            build_reference_graph_from_distances(D), model.labels_
        )
        assert GraphModularityScorer()(model, data) == pytest.approx(expected)
    assert np.array_equal(D, haversine_distances(coordinates))


@pytest.mark.parametrize("metric", ["auto", "precomputed"])
def test_precomputed_similarities_are_refused(metric):
    S = rbf_kernel(scale(X)) - np.eye(150)
    model = cluster.SpectralClustering(3, affinity="precomputed").fit(S)
    with pytest.raises(ValueError, match="similarities"):
        GraphModularityScorer(metric=metric)(model, S)


@pytest.mark.parametrize("reductions", [[], [TruncatedSVD(5, random_state=0)]])
@pytest.mark.parametrize("vectorizer", [CountVectorizer(), TfidfVectorizer()])
def test_auto_metric_is_cosine_for_vectorized_text(vectorizer, reductions):
    documents, _ = make_topic_documents()
    model = clone(make_pipeline(vectorizer, *reductions, KMEANS)).fit(documents)
    expected = compute_reference_score(
        model[0].transform(documents), model.predict(documents), metric="cosine"
    )
    for X_container in (documents, np.array(documents), pd.Series(documents), pl.Series(documents)):
        assert GraphModularityScorer()(model, X_container) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_auto_space_of_frame_with_categories_and_missing_values(frame):
    data = frame(
        {
            "a": np.where(np.arange(150) % 9, X[:, 0], np.nan),
            "b": X[:, 1],
            "c": np.array(list("xyz"))[y],
        }
    )
    numeric_pipeline = make_pipeline(SimpleImputer(), StandardScaler())
    column_transformer = make_column_transformer(
        (numeric_pipeline, ["a", "b"]), (OneHotEncoder(), ["c"])
    )
    model = make_pipeline(column_transformer, PCA(3), cluster.AgglomerativeClustering(3))
    expected = compute_reference_score(
        clone(column_transformer).fit_transform(data), model.fit_predict(data)
    )
    assert GraphModularityScorer()(model, data) == pytest.approx(expected)


def test_transformer_space_gives_one_graph_to_preprocessing_grid(count_builds):
    wine, _ = load_wine(return_X_y=True)
    model = Pipeline([("scale", "passthrough"), ("cluster", KMEANS)])
    grid = {"scale": ["passthrough", StandardScaler()]}
    fixed_space_scorer = GraphModularityScorer(space=StandardScaler())
    search = GridSearchCV(model, grid, scoring=fixed_space_scorer, cv=SameRowsSplit()).fit(wine)
    assert isinstance(search.best_params_["scale"], StandardScaler)
    assert count_builds() == 1


def test_preprocessing_is_not_refitted():
    scorer = GraphModularityScorer()
    for n in (50, 100):
        model = make_pipeline(StandardScaler(), clone(KMEANS)).fit(X[:n])
        assert scorer(model, X) == modularity_score(model[0].transform(X), model.predict(X))


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"preparation": MinMaxScaler(), "metric": "manhattan"},
        {"preparation": make_pipeline(MinMaxScaler(), StandardScaler()), "metric": "cosine"},
        {"metric": "gower", "metric_params": {"weights": {"proline": 5}}},
        {"metric": "auto"},
    ],
)
def test_scorer_uses_preprocessing_and_metric_of_clusterer(params):
    wine, labels = load_wine(return_X_y=True, as_frame=True)
    if params.get("metric") in (None, "gower"):
        wine["grower"] = labels.map({0: "a", 1: "b", 2: "c"})
    model = ModularityClustering(**params, constraints={"min_clusters": 2})
    expected = clone(model).fit(wine).comparison_.to_frame()["score"].iloc[0]
    scorer = GraphModularityScorer(calibrated=True)
    assert expected > 0.1
    assert scorer(model, wine) == pytest.approx(expected)
    assert scorer(FrozenEstimator(clone(model).fit(wine)), wine) == pytest.approx(expected)
    assert ModularitySearch(model, {}).fit(wine).best_score_ == pytest.approx(expected)


def test_frozen_transformer_as_space_or_preprocessing():
    scaler = FrozenEstimator(StandardScaler().fit(X[:40]))
    X_scaled = scaler.transform(X)
    score = GraphModularityScorer(space=scaler).score_labels(X, y)
    assert score == pytest.approx(compute_reference_score(X_scaled, y))
    expected = ModularityClustering(preparation=None).fit_predict(X_scaled)
    assert np.array_equal(ModularityClustering(preparation=scaler).fit_predict(X), expected)


def test_clusterer_takes_sparse_input_under_pandas_output():
    X_sparse = sparse.csr_array(X)
    expected = ModularityClustering().fit_predict(X_sparse)
    with sklearn.config_context(transform_output="pandas"):
        assert np.array_equal(ModularityClustering().fit(X_sparse).predict(X_sparse), expected)
