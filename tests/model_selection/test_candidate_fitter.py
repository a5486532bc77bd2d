"""Shared steps, shared trees and parallel backends in a search."""

import gc
import pickle
import sqlite3
import tempfile
import weakref
from collections import Counter

import hdbscan
import joblib
import numpy as np
import pytest
import sklearn
from distributed import Client, LocalCluster
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import AgglomerativeClustering, KMeans, _agglomerative
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler, scale

from sklearn_modularity import (
    ModularitySearch,
)

from .search_inputs import CLUSTER_COUNTS, MIXED_GRID, PIPELINE, X, get_scores

pytestmark = pytest.mark.filterwarnings("ignore:The score still rises")


class OverwritingKMeans(KMeans):
    def fit(self, X, y=None, sample_weight=None):
        X[:, 0] *= 10
        return super().fit(X)


class RequiredYTransformer(BaseEstimator):
    def fit(self, X, y):
        return self

    def transform(self, X):
        return scale(X)


def test_loky_and_dask_match_one_job():
    search = ModularitySearch(PIPELINE, MIXED_GRID)
    expected = get_scores(search.fit(X))
    assert get_scores(search.set_params(n_jobs=2).fit(X)) == expected
    cluster_options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "threads_per_worker": 1,
    }
    with (
        LocalCluster(n_workers=2, **cluster_options) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        assert get_scores(search.set_params(n_jobs=-1).fit(X)) == expected
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.labels_)


def test_shared_steps_and_trees_are_fitted_once(monkeypatch):
    calls = Counter()

    def count_calls(name, function):
        return lambda *args, **kwargs: calls.update([name]) or function(*args, **kwargs)

    for owner, name in [(StandardScaler, "fit"), (PCA, "fit_transform"), (KMeans, "fit")]:
        monkeypatch.setattr(owner, name, count_calls(owner.__name__, getattr(owner, name)))
    monkeypatch.setitem(
        _agglomerative._TREE_BUILDERS, "ward", count_calls("ward", sklearn.cluster.ward_tree)
    )
    monkeypatch.setattr(hdbscan.hdbscan_, "label", count_calls("hdbscan", hdbscan.hdbscan_.label))
    search = ModularitySearch(PIPELINE, MIXED_GRID[:3]).fit(X)
    assert calls == {"StandardScaler": 1, "PCA": 3, "KMeans": 10, "ward": 1, "hdbscan": 1}
    assert search.set_params(param_grid=MIXED_GRID[1]).fit(X).best_estimator_[-1].memory is None


def test_number_of_live_estimators_is_bounded():
    live_estimators, live_counts = weakref.WeakSet(), []

    def make_tracked_class(base):
        class TrackedEstimator(base):
            def fit(self, X, y=None, sample_weight=None):
                gc.collect(1)
                live_estimators.add(self)
                live_counts.append(len(live_estimators))
                return super().fit(X)

        return TrackedEstimator

    model = Pipeline(
        [
            ("reduce", make_tracked_class(KMeans)(n_init=1)),
            ("cluster", make_tracked_class(KMeans)(n_init=1)),
        ]
    )
    ModularitySearch(
        model, {"reduce__n_clusters": range(3, 13), "cluster__n_clusters": CLUSTER_COUNTS}
    ).fit(X)
    assert len(live_counts) == 60
    assert max(live_counts) <= 7


def test_interrupt_leaves_no_temporary_files(tmp_path, monkeypatch):
    class InterruptedClusterer(AgglomerativeClustering):
        def fit(self, X, y=None):
            if self.n_clusters == 4:
                raise KeyboardInterrupt
            return super().fit(X)

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(KeyboardInterrupt):
        ModularitySearch(InterruptedClusterer(), {"n_clusters": CLUSTER_COUNTS}).fit(X)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (hdbscan.HDBSCAN(3, algorithm="generic"), {"alpha": [1.0, 0.01]}),
        (
            AgglomerativeClustering(6),
            {"connectivity": [None, sparse.eye(400, k=1, format="csr")]},
        ),
    ],
)
def test_tree_is_shared_only_with_equal_parameters(model, grid):
    X = np.random.default_rng(0).random((400, 3))
    labels = ModularitySearch(model, grid).fit(X).comparison_.labels
    assert not np.array_equal(labels[0], labels[1])
    for key, params in enumerate(ParameterGrid(grid)):
        assert np.array_equal(labels[key], clone(model).set_params(**params).fit_predict(X))


@pytest.mark.parametrize("first", ["passthrough", StandardScaler(copy=False)])
def test_overwriting_steps_get_a_copy_of_x(first):
    model, data = (
        Pipeline([("scale", first), ("cluster", OverwritingKMeans(random_state=0))]),
        X.copy(),
    )
    labels = ModularitySearch(model, {"cluster__n_clusters": [7, 7]}).fit(data).comparison_.labels
    assert np.array_equal(data, X)
    assert np.array_equal(labels[0], labels[1])


def test_overwriting_step_does_not_affect_other_candidates():
    data = np.random.default_rng(0).normal(size=(300, 3)) * [1, 10, 100]
    model = Pipeline([("scale", "passthrough"), ("cluster", KMeans(4, random_state=0))])
    grid = {"scale": [StandardScaler(copy=False), StandardScaler(with_std=False)]}
    labels = ModularitySearch(model, grid, calibrated=False).fit(data).comparison_.labels
    for key, params in enumerate(ParameterGrid(grid)):
        expected = clone(model).set_params(**params).fit_predict(data.copy())
        assert np.array_equal(labels[key], expected)


def test_unpicklable_frozen_and_y_requiring_steps():
    database = sqlite3.connect(":memory:")
    unpicklable_step = FunctionTransformer(
        lambda X: scale(X) * database.execute("select 1").fetchone()[0]
    )
    frozen = FrozenEstimator(make_pipeline(MinMaxScaler(), StandardScaler()).fit(X))
    grid = {"cluster__n_clusters": CLUSTER_COUNTS}
    expected = get_scores(ModularitySearch(PIPELINE, grid).fit(X))
    for step in (unpicklable_step, frozen, RequiredYTransformer()):
        search = ModularitySearch(clone(PIPELINE).set_params(scale=step), grid)
        assert get_scores(search.fit(X)) == pytest.approx(expected, abs=1e-6)
    database.close()


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_multiprocessing_backend_matches_one_job(n_jobs):
    search = ModularitySearch(PIPELINE, MIXED_GRID[:2])
    expected = get_scores(search.fit(X))
    with joblib.parallel_config(backend="multiprocessing"):
        assert get_scores(search.set_params(n_jobs=n_jobs).fit(X)) == expected
