"""The scorer inside scikit-learn's tools, Optuna and Dask."""

import pickle

import joblib
import numpy as np
import optuna
import pytest
import sklearn
from distributed import Client, LocalCluster
from matplotlib import pyplot
from optuna_integration import OptunaSearchCV
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import DBSCAN, KMeans
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.inspection import permutation_importance
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    HalvingRandomSearchCV,
    KFold,
    LearningCurveDisplay,
    RandomizedSearchCV,
    ValidationCurveDisplay,
    cross_val_score,
    cross_validate,
    validation_curve,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from sklearn_modularity import GraphModularityScorer, SameRowsSplit

from ..oracles import compute_reference_score, make_gaussian_clusters

X, y = make_gaussian_clusters(400, 3, centers=4, seed=3)
EPS = [0.05, 0.7, 1.2, 50]
GRID = {"eps": EPS}
SCORER = GraphModularityScorer()


def score_by_oracle(model, rows, y=None):
    """A training row keeps its label, and another joins the nearest core row within eps."""
    model = model if hasattr(model, "labels_") else clone(model).fit(rows)
    cores, labels = model.core_sample_indices_, model.labels_
    if len(rows) != len(labels) or not np.array_equal(rows[cores], model.components_):
        D = np.column_stack([cdist(rows, model.components_), np.full(len(rows), model.eps)])
        labels = np.append(labels[cores], -1)[D.argmin(axis=1)]
    return compute_reference_score(rows, labels)


EXPECTED = [score_by_oracle(DBSCAN(eps), X) for eps in EPS]


def get_scores(search):
    return search.cv_results_["mean_test_score"]


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("cv", [SameRowsSplit(), SameRowsSplit(3, fraction=0.8), 2], ids=repr)
@pytest.mark.parametrize(
    ("search_class", "options"),
    [
        (GridSearchCV, {}),
        (RandomizedSearchCV, {"n_iter": 3, "random_state": 0}),
        (HalvingGridSearchCV, {"min_resources": 130, "random_state": 0}),
        (HalvingRandomSearchCV, {"min_resources": 130, "random_state": 0}),
    ],
)
def test_search_scores_match_oracle(search_class, options, cv, n_jobs):
    options = {"cv": cv, "error_score": "raise", **options}
    actual = search_class(DBSCAN(), GRID, scoring=SCORER, n_jobs=n_jobs, **options).fit(X)
    oracle = search_class(DBSCAN(), GRID, scoring=score_by_oracle, **options).fit(X)
    assert get_scores(actual) == pytest.approx(get_scores(oracle), abs=1e-12)
    assert actual.best_score_ > 0


def test_one_cluster_and_all_noise_rank_last():
    search = GridSearchCV(DBSCAN(), GRID, scoring=SCORER, cv=SameRowsSplit()).fit(X)
    assert get_scores(search)[[0, -1]].tolist() == [0.0, 0.0]
    assert search.score(X) == search.best_score_ == pytest.approx(max(EXPECTED))
    assert np.array_equal(get_scores(search), get_scores(clone(search).fit(X, y)))


def test_cross_validation_functions_match_oracle():
    model, options = DBSCAN(1.2), {"scoring": SCORER, "cv": KFold(2)}
    halves = X[:200], X[200:]
    expected = [score_by_oracle(clone(model).fit(a), b) for a, b in (halves[::-1], halves)]
    assert cross_val_score(model, X, **options) == pytest.approx(expected)
    result = cross_validate(model, X, scoring={SCORER.name: SCORER}, cv=2, return_train_score=True)
    assert result["test_graph_modularity"] == pytest.approx(expected)
    assert result["train_graph_modularity"] == pytest.approx(
        [score_by_oracle(model, half) for half in halves[::-1]]
    )
    _, curve = validation_curve(
        model, X, None, param_name="eps", param_range=EPS, scoring=SCORER, cv=SameRowsSplit()
    )
    assert curve.ravel() == pytest.approx(EXPECTED)


@pytest.mark.filterwarnings("ignore:The scoring .* does not support sample_weight")
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("is_multimetric", [False, True])
def test_scoring_dicts_and_sample_weight(routing, is_multimetric):
    weights = np.random.default_rng(0).uniform(1, 2, len(X))
    scoring = {"score": SCORER, "wide": GraphModularityScorer(30)} if is_multimetric else SCORER
    with sklearn.config_context(enable_metadata_routing=routing):
        model = DBSCAN().set_fit_request(sample_weight=True) if routing else DBSCAN()
        refit = "score" if is_multimetric else True
        search = GridSearchCV(model, GRID, scoring=scoring, refit=refit, cv=SameRowsSplit())
        search.fit(X, sample_weight=weights)
        assert search.score(X) == search.best_score_
    expected = [score_by_oracle(DBSCAN(eps).fit(X, sample_weight=weights), X) for eps in EPS]
    assert get_scores(search) == pytest.approx(expected)


def test_curve_displays_show_scorer_name():
    options = {"scoring": SCORER, "cv": 2}
    for display in (
        ValidationCurveDisplay.from_estimator(
            DBSCAN(), X, None, param_name="eps", param_range=EPS, **options
        ),
        LearningCurveDisplay.from_estimator(KMeans(4), X, None, train_sizes=[0.5, 1.0], **options),
    ):
        assert display.ax_.get_ylabel() == "Graph modularity"
    pyplot.close("all")


@pytest.mark.filterwarnings("ignore:The scoring .* does not support sample_weight")
def test_permutation_importance_with_sample_weight():
    data = np.column_stack([X, np.zeros(400)])
    model, weights = KMeans(4, random_state=0).fit(data), np.ones(400)
    result = permutation_importance(
        model, data, y, scoring=SCORER, sample_weight=weights, n_repeats=1
    )
    assert result.importances_mean.argmin() == 3
    assert result.importances_mean[3] == 0


def test_random_state_instance_is_not_advanced():
    state = np.random.RandomState(0)
    scorer, cv = (
        GraphModularityScorer(random_state=state),
        SameRowsSplit(2, fraction=0.5, random_state=state),
    )
    search = GridSearchCV(DBSCAN(), GRID, scoring=scorer, cv=cv)
    assert np.array_equal(get_scores(search.fit(X)), get_scores(clone(search).fit(X)))


def test_clone_pickle_repr_and_nested_parameters():
    scorer = GraphModularityScorer(10, space=StandardScaler())
    assert repr(scorer) == "GraphModularityScorer(k=10, space=StandardScaler())"
    search = GridSearchCV(DBSCAN(), GRID, scoring=scorer, cv=SameRowsSplit())
    search = clone(search).set_params(scoring__k=30, scoring__space__with_std=False).fit(X)
    assert scorer.k == 10
    expected = pytest.approx(compute_reference_score(X, search.best_estimator_.labels_, k=30))
    assert pickle.loads(pickle.dumps(search)).score(X) == expected
    assert clone(search).fit(X).best_score_ == expected


def test_precomputed_distances_require_same_rows_split():
    model, D = DBSCAN(metric="precomputed"), cdist(X, X)
    for cv in (2, 3):
        with pytest.raises(ValueError, match="SameRowsSplit"):
            GridSearchCV(model, GRID, scoring=SCORER, cv=cv, error_score="raise").fit(D)
    options = {"scoring": SCORER, "cv": SameRowsSplit(2, fraction=0.7)}
    on_distances = GridSearchCV(model, GRID, **options).fit(D)
    assert np.array_equal(
        get_scores(on_distances), get_scores(GridSearchCV(DBSCAN(), GRID, **options).fit(X))
    )


def test_grid_search_builds_each_graph_once(count_builds):
    model = make_pipeline(StandardScaler(), KMeans(random_state=0))
    grid = {"kmeans__n_clusters": range(2, 8)}
    GridSearchCV(model, grid, scoring=GraphModularityScorer(calibrated=True), cv=5).fit(X)
    assert count_builds() == 5


def test_optuna_study_with_threads(count_builds):
    scorer = GraphModularityScorer()

    def evaluate_trial(trial):
        return scorer(
            make_pipeline(StandardScaler(), DBSCAN(trial.suggest_float("eps", 0.1, 1))), X
        )

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    study.optimize(evaluate_trial, n_trials=12, n_jobs=3)
    expected = [score_by_oracle(DBSCAN(**trial.params), scale(X)) for trial in study.trials]
    assert [trial.value for trial in study.trials] == pytest.approx(expected)
    assert count_builds() == 1


@pytest.mark.filterwarnings(
    "ignore:::optuna", "ignore:OptunaSearchCV is", "ignore:Failed to report"
)
def test_optuna_search_cv():
    space = {"eps": optuna.distributions.FloatDistribution(0.3, 2)}
    search = OptunaSearchCV(
        DBSCAN(), space, scoring=SCORER, cv=SameRowsSplit(), n_trials=6, random_state=0
    ).fit(X)
    assert search.best_score_ == pytest.approx(score_by_oracle(DBSCAN(**search.best_params_), X))
    assert search.score(X) == search.best_score_ == SCORER(search, X)


def test_dask_workers_build_each_graph_once():
    def get_build_count():
        from sklearn_modularity._graph.cache import GRAPH_CACHE

        return GRAPH_CACHE.build_count

    grid = {"eps": np.linspace(0.4, 2, 16)}
    search = GridSearchCV(DBSCAN(), grid, scoring=SCORER, cv=SameRowsSplit(), n_jobs=-1)
    cluster_options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "threads_per_worker": 1,
    }
    with LocalCluster(n_workers=2, **cluster_options) as cluster, Client(cluster) as client:
        with joblib.parallel_config(backend="dask"):
            search.fit(X)
        assert max(client.run(get_build_count).values()) == 1
    assert np.array_equal(get_scores(search), get_scores(clone(search).set_params(n_jobs=1).fit(X)))


def test_subclass_with_extra_parameter():
    class ScaledScorer(GraphModularityScorer):
        def __init__(self, k=15, factor=1.0):
            super().__init__(k)
            self.factor = factor

        def __call__(self, estimator, X, y=None):
            return self.factor * super().__call__(estimator, X)

    scorer = clone(ScaledScorer(15, 2.0)).set_params(factor=3.0)
    assert scorer(DBSCAN(EPS[2]), X) == pytest.approx(3 * EXPECTED[2])
