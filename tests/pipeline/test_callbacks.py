"""`sklearn.callback` in the search and in the clusterer."""

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.callback import AutoPropagatedCallbackMixin, FitCallback, ScoringMonitor
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_modularity import (
    GraphModularityScorer,
    ModularityClustering,
    ModularitySearch,
    SameRowsSplit,
)

from ..oracles import make_gaussian_clusters

pytestmark = pytest.mark.filterwarnings("ignore:The (best )?score", "ignore:.* fits failed")

X, _ = make_gaussian_clusters(120, 3, 8 * np.eye(3))
KMEANS = KMeans(n_init=1, random_state=0)
GRID = {"n_clusters": [2, 3, 4]}


class EventRecorder(FitCallback):
    def __init__(self):
        self.events = []

    def setup(self, estimator, context):
        self.events.append(("setup", context.task_name, context.task_id))

    def on_fit_task_begin(self, estimator, context):
        self.events.append(("begin", context.task_name, context.task_id))

    def on_fit_task_end(self, estimator, context):
        self.events.append(("end", context.task_name, context.task_id))

    def teardown(self, estimator, context):
        self.events.append(("teardown", context.task_name, context.task_id))


class PropagatedEventRecorder(AutoPropagatedCallbackMixin, EventRecorder):
    max_propagation_depth = None


def collect_events(model, recorder_class=EventRecorder):
    recorder = recorder_class()
    model.set_callbacks(recorder).fit(X)
    return recorder.events


def test_search_events_equal_those_of_grid_search():
    baseline = GridSearchCV(
        KMEANS, GRID, scoring=GraphModularityScorer(), cv=SameRowsSplit(), refit=False
    )
    events = collect_events(ModularitySearch(KMEANS, GRID))
    assert len(events) == 12
    assert events == collect_events(baseline)


def test_search_ends_one_task_for_each_failed_candidate():
    grid = {"pca__n_components": [2, 99], "kmeans__n_clusters": [3, 999]}
    events = collect_events(ModularitySearch(make_pipeline(PCA(), KMEANS), grid))
    for hook in ("begin", "end"):
        task_ids = [
            event[2] for event in events if event[:2] == (hook, "candidate-split-evaluation")
        ]
        assert sorted(task_ids) == [0, 1, 2, 3]


def test_search_propagates_callbacks_to_clusterer():
    search = ModularitySearch(ModularityClustering(), {"k": [10, 15]})
    events = collect_events(search, PropagatedEventRecorder)
    assert ("end", "partition", 0) in events
    assert [hook for hook, _, _ in events].count("setup") == 1
    assert not hasattr(search.best_estimator_, "_skl_callbacks")


def test_search_with_callback_in_worker_processes():
    monitor = ScoringMonitor(scoring_train=lambda model, X, y: model.n_clusters_)
    clusterer = ModularityClustering().set_callbacks(monitor)
    search = ModularitySearch(clusterer, {"k": [10, 15]}, n_jobs=2).set_callbacks(EventRecorder())
    search.fit(X)
    assert [row["score"] for row in monitor.get_logs().train_scores] == [3, 3]


def test_search_routes_metadata_to_callbacks():
    class MetadataRecorder(EventRecorder):
        def on_fit_task_end(self, estimator, context, *, batch_name=None):
            self.events.append(batch_name)

    with sklearn.config_context(enable_metadata_routing=True):
        recorder = MetadataRecorder().set_on_fit_task_end_request(batch_name=True)
        ModularitySearch(KMEANS, GRID).set_callbacks(recorder).fit(X, batch_name="march")
    assert recorder.events.count("march") == 5


def test_clusterer_has_one_subtask_for_each_partition():
    model = ModularityClustering()
    events = collect_events(model)
    assert events[:2] == [("setup", "fit", 0), ("begin", "fit", 0)]
    assert events[-2:] == [("end", "fit", 0), ("teardown", "fit", 0)]
    begun = [task for hook, *task in events[2:-2] if hook == "begin"]
    assert begun == [task for hook, *task in events[2:-2] if hook == "end"] != []
    assert np.array_equal(model.labels_, ModularityClustering().fit_predict(X))


@pytest.mark.parametrize("model", [ModularityClustering(), ModularitySearch(KMEANS, GRID)])
def test_teardown_runs_after_failed_fit(model):
    recorder = EventRecorder()
    model = clone(model).set_params(constraints={"min_clusters": 1000}).set_callbacks(recorder)
    with pytest.raises(ValueError, match="min_clusters"):
        model.fit(X)
    assert recorder.events[-1] == ("teardown", "fit", 0)
