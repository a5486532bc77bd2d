"""Input validation and atomic fits, in all three estimators."""

import io
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.validation import check_is_fitted

from sklearn_modularity import (
    GraphModularityScorer,
    InductiveClusterer,
    MixedTableEncoder,
    ModularityClustering,
    ModularitySearch,
)
from sklearn_modularity._graph import sample_graph
from sklearn_modularity._neighbors import NeighborIndex

from ..optional import import_or_skip
from ..oracles import make_gaussian_clusters

pytestmark = pytest.mark.filterwarnings("ignore:The (best )?score")

X, _ = make_gaussian_clusters(240, 3, 8 * np.eye(3))
FRAME = pd.DataFrame({"height": X[:, 0], "orders": np.round(100 * X[:, 1]).astype(int)})
FRAME["width"] = X[:, 2]
KMEANS = KMeans(3, n_init=3, random_state=0)


def make_models(*transformers):
    """Return estimators that predict by neighbors, and searches that use the candidate's method."""
    ward = make_pipeline(*transformers, AgglomerativeClustering(3))
    return [
        ModularityClustering(),
        InductiveClusterer(ward),
        ModularitySearch(ward, {}),
        ModularitySearch(make_pipeline(*transformers, KMEANS), {}),
        ModularitySearch(make_pipeline(*transformers, GaussianMixture(3, random_state=0)), {}),
    ]


MODELS = make_models(SimpleImputer(), StandardScaler())


def list_prediction_methods(model):
    names = ("predict", "predict_proba", "score_samples", "transform", "score")
    return [getattr(model, name) for name in names if hasattr(model, name)]


def raise_test_failure(X):
    pytest.fail("The work started before the validation.")


@pytest.mark.parametrize("model", MODELS)
def test_placeholder_in_numeric_column_is_missing_value(model):
    model = clone(model).fit(FRAME)
    text_frame = FRAME.astype({"orders": str})
    text_frame.loc[3, "orders"] = "?"
    clean_frame = FRAME.assign(orders=FRAME["orders"].mask(FRAME.index == 3))
    for method in list_prediction_methods(model):
        np.testing.assert_allclose(method(text_frame), method(clean_frame))


@pytest.mark.parametrize("model", make_models(MixedTableEncoder()))
def test_dates_as_text_are_parsed(model):
    days = pd.to_timedelta(FRAME["orders"], "D")
    frame = FRAME.assign(orders=pd.Timestamp("2021-03-01") + days)
    model = clone(model).fit(frame)
    text_frame = pd.read_csv(io.StringIO(frame.to_csv(index=False)))
    assert np.array_equal(model.predict(text_frame), model.labels_)


@pytest.mark.parametrize("model", MODELS)
def test_inconvertible_value_error_names_column_and_value(model):
    model = clone(model).fit(FRAME)
    text_frame = FRAME.astype({"orders": str})
    text_frame.loc[3, "orders"] = "plenty"
    for method in list_prediction_methods(model):
        with pytest.raises(ValueError, match=r"orders.*plenty|plenty.*orders"):
            method(text_frame)


@pytest.mark.parametrize("model", MODELS)
def test_reordered_integer_column_names_are_refused(model):
    frame = pd.DataFrame(X)
    model = clone(model).fit(frame)
    for method in list_prediction_methods(model):
        with pytest.raises(ValueError, match="order"):
            method(frame[[1, 0, 2]])


@pytest.mark.parametrize("model", MODELS)
def test_anndata_is_refused_before_it_is_copied(model, monkeypatch):
    anndata = import_or_skip("anndata")
    monkeypatch.setattr(anndata.AnnData, "__deepcopy__", raise_test_failure, raising=False)
    adata = anndata.AnnData(X)
    fitted = clone(model).fit(X)
    for method in (clone(model).fit, fitted.predict, lambda X: GraphModularityScorer()(fitted, X)):
        with pytest.raises((TypeError, ValueError), match="obsm"):
            method(adata)


@pytest.mark.parametrize("model", MODELS)
def test_failed_fit_changes_nothing(model):
    invalid_frame = pd.DataFrame(np.full((40, 5), np.inf)).add_prefix("column_")
    model = clone(model)
    with pytest.raises(ValueError, match="infinity"):
        model.fit(invalid_frame)
    with pytest.raises(NotFittedError):
        check_is_fitted(model)

    state = vars(model.fit(X)).copy()
    with pytest.raises(ValueError, match="infinity"):
        model.fit(invalid_frame)
    assert vars(model).keys() == state.keys()
    assert all(getattr(model, name) is value for name, value in state.items())


@pytest.mark.parametrize(
    "model", [ModularityClustering(), ModularitySearch(KMEANS, {"n_clusters": [3, 5]})]
)
def test_select_after_infeasible_refit_uses_previous_data(model):
    model = clone(model).fit(X)
    key = model.comparison_.to_frame().index[1]
    expected = model.select(key).predict(X)
    with pytest.raises(ValueError, match="min_clusters"):
        model.set_params(constraints={"min_clusters": 200}).fit(X[::2] + 50)
    assert np.array_equal(model.set_params(constraints=None).select(key).predict(X), expected)


def test_refit_on_input_without_columns_resets_feature_count():
    parse_numbers = FunctionTransformer(lambda X: np.array(X, float).reshape(len(X), -1))
    model = InductiveClusterer(make_pipeline(parse_numbers, DBSCAN(2))).fit(X)
    documents = list(map(str, X[:, 0]))
    assert np.array_equal(model.fit(documents).predict(documents), model.labels_)


FAILING_STEP = FunctionTransformer(raise_test_failure)
FAILING_PIPELINE = make_pipeline(FAILING_STEP, KMEANS)
INVALID_PARAMETERS = {
    "calibrated": "no",
    "clusterer": KMeans,
    "constraints": [3],
    "error_score": "ignore",
    "estimator": "kmeans",
    "k": 0,
    "metric": "nearest",
    "n_jobs": 0,
    "preparation": "scale",
    "random_state": -1,
    "reject": 1.5,
    "scorer": "modularity",
    "verbose": "yes",
}


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (model, name)
        for model in (
            ModularityClustering(preparation=FAILING_STEP),
            InductiveClusterer(FAILING_PIPELINE),
            ModularitySearch(FAILING_PIPELINE, {}),
        )
        for name in model.get_params(deep=False)
        if name in INVALID_PARAMETERS
    ],
)
def test_invalid_parameter_is_refused_before_any_work(model, name):
    with pytest.raises((TypeError, ValueError), match=name):
        clone(model).set_params(**{name: INVALID_PARAMETERS[name]}).fit(X)


@pytest.mark.parametrize("model", MODELS[:3])
def test_predict_passes_n_jobs_to_neighbor_search(model, monkeypatch):
    received = []
    query = NeighborIndex.query

    def query_and_log(index, X, k, n_jobs=None):
        received.append(n_jobs)
        return query(index, X, k, n_jobs)

    model = clone(model).fit(X)
    monkeypatch.setattr(NeighborIndex, "query", query_and_log)
    model.set_params(n_jobs=1).predict(X)
    model.set_params(n_jobs=2).score_samples(X)
    assert received == [1, 2]


def test_predict_does_not_wait_for_fit_in_other_thread(monkeypatch):
    model = ModularityClustering().fit(X)
    find_neighbors = sample_graph.find_neighbors
    is_building = threading.Event()
    has_predicted = threading.Event()
    wait_results = []

    def wait_and_find_neighbors(features, options):
        if not is_building.is_set():
            is_building.set()
            wait_results.append(has_predicted.wait(timeout=120))
        return find_neighbors(features, options)

    monkeypatch.setattr(sample_graph, "find_neighbors", wait_and_find_neighbors)
    thread = threading.Thread(target=ModularityClustering().fit, args=[X[::2]])
    thread.start()
    assert is_building.wait(timeout=120)
    model.set_params(reject=0.01).predict(X[:1])
    has_predicted.set()
    thread.join()
    assert wait_results == [True]
