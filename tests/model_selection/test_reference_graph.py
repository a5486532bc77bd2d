"""The graph on which a search scores its candidates."""

import pickle
import tracemalloc

import hdbscan
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    PowerTransformer,
    RobustScaler,
    StandardScaler,
    scale,
)
from threadpoolctl import threadpool_limits

from sklearn_modularity import (
    GraphModularityScorer,
    ModularitySearch,
    SameRowsSplit,
    clear_cache,
    modularity_score,
)
from sklearn_modularity._preprocessing.scaling import RobustColumnScaler

from ..oracles import make_gaussian_clusters, make_topic_documents

pytestmark = pytest.mark.filterwarnings("ignore:The (best )?score", "ignore:.* fits failed")
WINE = load_wine().data
WINE_SCALED = RobustColumnScaler().fit_transform(WINE)
KMEANS = KMeans(3, n_init=3, random_state=0)
MODEL = Pipeline([("scale", StandardScaler()), ("cluster", KMEANS)])
CLUSTER_COUNT_GRID = {"cluster__n_clusters": range(2, 8)}


def get_scores(search):
    return search.cv_results_["mean_test_score"].tolist()


def assert_scored_on(search, rows, **options):
    for key, labels in search.comparison_.labels.items():
        expected = modularity_score(rows, labels, calibrated=True, **options)
        assert get_scores(search)[key] == pytest.approx(expected, abs=1e-6)


SCALERS = ["passthrough", StandardScaler(), MinMaxScaler(), RobustScaler(), Normalizer()]
REDUCTIONS = ["passthrough", PCA(2), PCA(3, whiten=True), PCA(99)]
CLUSTERERS = [KMEANS, AgglomerativeClustering(), AgglomerativeClustering(5), DBSCAN(0.8)]


def draw_subsets(values, min_size=1):
    return st.lists(st.sampled_from(values), min_size=min_size, max_size=3, unique_by=id)


def measure_peak_memory(search, X):
    clear_cache()
    with threadpool_limits(1):  # the scratch arrays of two threads overlap only by chance
        tracemalloc.start()
        search.fit(X)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak_bytes / X.nbytes


@pytest.mark.parametrize("third_scaler", [StandardScaler(with_std=False), Normalizer()])
def test_varying_scalers_are_scored_on_standardized_columns(third_scaler):
    search = ModularitySearch(
        MODEL, {"scale": [StandardScaler(), "passthrough", third_scaler], **CLUSTER_COUNT_GRID}
    )
    assert_scored_on(search.fit(WINE), WINE_SCALED)
    assert (search.best_index_, search.best_params_["cluster__n_clusters"]) == (3, 3)
    assert "graph: X after RobustColumnScaler, euclidean" in str(search.comparison_)


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler()])
def test_failed_candidates_do_not_affect_reference_graph(scaler):
    model = clone(MODEL).set_params(scale=scaler, cluster=AgglomerativeClustering())
    failing = {"scale": ["passthrough", Normalizer()], "cluster__n_clusters": [999]}
    search = ModularitySearch(model, [CLUSTER_COUNT_GRID, failing]).fit(WINE)
    assert get_scores(search)[:6] == get_scores(
        ModularitySearch(model, CLUSTER_COUNT_GRID).fit(WINE)
    )
    assert search.best_params_ == {"cluster__n_clusters": 3}


@pytest.mark.parametrize(
    ("steps", "grid"),
    [
        ([StandardScaler()], {"standardscaler__with_std": [False, True]}),
        ([PCA(3)], {"pca__whiten": [False, True]}),
        ([PCA()], {"pca": [make_pipeline(MinMaxScaler(), PCA(2)), PCA(4), "passthrough"]}),
        ([], {"kmeans": [make_pipeline(MinMaxScaler(), KMEANS), AgglomerativeClustering()]}),
    ],
)
def test_find_varying_steps_detects_indirect_scaling(steps, grid):
    assert_scored_on(ModularitySearch(make_pipeline(*steps, KMEANS), grid).fit(WINE), WINE_SCALED)


@pytest.mark.parametrize(
    ("steps", "grid"),
    [
        ([PCA(3), MinMaxScaler()], {"minmaxscaler": ["passthrough", RobustScaler()]}),
        ([StandardScaler(), VarianceThreshold()], {"variancethreshold__threshold": [0, 0.5]}),
    ],
)
def test_varying_steps_after_reduction_or_scaler_use_standardized_columns(steps, grid):
    assert_scored_on(ModularitySearch(make_pipeline(*steps, KMEANS), grid).fit(WINE), scale(WINE))


def test_varying_steps_inside_column_transformer():
    table = pd.DataFrame(WINE).mask(np.random.default_rng(0).random(WINE.shape) < 0.05)
    table = table.add_prefix("x").assign(cellar=["north", "south"] * 89)
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer((OneHotEncoder(), ["cellar"]), remainder=numbers)
    grid = {
        "columntransformer__remainder__standardscaler": [MinMaxScaler(), "passthrough"],
        "columntransformer__remainder__simpleimputer": [KNNImputer(), SimpleImputer()],
    }
    search = ModularitySearch(make_pipeline(columns, KMEANS), grid).fit(table)
    columns.set_params(remainder__standardscaler=RobustColumnScaler())
    assert_scored_on(search, columns.fit_transform(table))


def test_varying_vectorizers_and_metrics_have_own_graphs():
    documents, vectorizers = (
        make_topic_documents()[0],
        [TfidfVectorizer(), CountVectorizer(), TfidfVectorizer()],
    )
    search = ModularitySearch(MODEL, {"scale": vectorizers}).fit(documents)
    for key, vectorizer in enumerate(vectorizers):
        single_search = ModularitySearch(clone(MODEL).set_params(scale=vectorizer), {}).fit(
            documents
        )
        assert get_scores(search)[key] == single_search.best_score_
    assert "each candidate's own" in str(search.comparison_)
    X, metrics = make_gaussian_clusters()[0], ["euclidean", "manhattan"]
    search = ModularitySearch(DBSCAN(2), {"metric": metrics}).fit(X)
    for key, metric in enumerate(metrics):
        labels = search.comparison_.labels[key]
        assert get_scores(search)[key] == modularity_score(
            X, labels, metric=metric, calibrated=True
        )


@settings(max_examples=25)
@given(
    st.integers(0, 99),
    draw_subsets(SCALERS, 2),
    draw_subsets(REDUCTIONS[:3]),
    draw_subsets(CLUSTERERS),
    st.booleans(),
    st.data(),
)
def test_random_grids_equal_independent_fits(seed, scalers, reductions, clusterers, nested, data):
    X = make_gaussian_clusters(80, 4, seed=seed, cluster_std=2)[0] * [1, 5, 0.2, 1]
    steps = [("scale", None), ("reduce", None), ("cluster", KMEANS)]
    model, prefix = (
        (Pipeline([("all", Pipeline(steps))]), "all__") if nested else (Pipeline(steps), "")
    )
    names = [prefix + name for name, _ in steps]
    grid = dict(zip(names, [scalers, reductions, clusterers], strict=True))
    search = ModularitySearch(model, grid).fit(X)
    for key, params in enumerate(ParameterGrid(grid)):
        labels = clone(model).set_params(**clone(params, safe=False)).fit_predict(X)
        assert np.array_equal(search.comparison_.labels[key], labels)
    extra_values = [
        [data.draw(st.sampled_from(values))] for values in (SCALERS, REDUCTIONS, CLUSTERERS)
    ]
    extended_search = ModularitySearch(
        model, [grid, dict(zip(names, extra_values, strict=True))]
    ).fit(X)
    assert get_scores(extended_search)[:-1] == get_scores(search)


@pytest.mark.parametrize(
    ("model", "name", "values", "n"),
    [
        (
            make_pipeline(RobustScaler(), KMeans(3, random_state=0)),
            "robustscaler__quantile_range",
            [(low, 75) for low in range(30)],
            4000,
        ),
        (hdbscan.HDBSCAN(algorithm="prims_kdtree"), "min_samples", range(2, 22), 800),
    ],
)
def test_peak_memory_is_independent_of_grid_size(model, name, values, n):
    X = make_gaussian_clusters(n, 100)[0]
    small_search = ModularitySearch(model, {name: values[:3]}).fit(X)
    large_peak = measure_peak_memory(ModularitySearch(model, {name: values}), X)
    assert large_peak < measure_peak_memory(small_search, X) + 1.5
    baseline = GridSearchCV(
        model, small_search.param_grid, scoring=GraphModularityScorer(), cv=SameRowsSplit()
    )
    assert large_peak < 1.5 * measure_peak_memory(baseline, X)


def test_varying_scalers_on_skewed_columns_select_the_power_transform():
    X, y = make_gaussian_clusters(900, 3, [[0, 0, 0], [4, 4, 0], [8, 8, 0]], cluster_std=0.6)
    X = np.exp(X)
    grid = {"scale": [StandardScaler(), PowerTransformer()], **CLUSTER_COUNT_GRID}
    search = ModularitySearch(MODEL, grid).fit(X)
    assert adjusted_rand_score(y, search.labels_) > 0.99
    assert search.best_score_ > 0.5

    payload = pickle.dumps(search)
    assert b"sklearn_modularity._" not in payload
    assert np.array_equal(pickle.loads(payload).score_samples(X), search.score_samples(X))
