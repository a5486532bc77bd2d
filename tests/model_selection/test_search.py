"""`ModularitySearch`."""

import numpy as np
import pytest
import sklearn
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import DBSCAN, OPTICS, AgglomerativeClustering, KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, ParameterGrid, ParameterSampler
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler, scale
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_modularity import (
    GraphModularityScorer,
    InductiveClusterer,
    ModularitySearch,
    SameRowsSplit,
    modularity_score,
)

from ..oracles import (
    compute_reference_score,
    get_expected_failed_checks,
    make_gaussian_clusters,
    make_topic_documents,
)
from .search_inputs import CLUSTER_COUNTS, KMEANS, MIXED_GRID, PIPELINE, X, get_scores, y

pytestmark = pytest.mark.filterwarnings("ignore:The score still rises")


@pytest.mark.filterwarnings(
    "ignore:k=.* is too large", "ignore:The best score", "ignore:.* fits failed"
)
@pytest.mark.usefixtures("enable_array_api_checks")
@parametrize_with_checks(
    [
        ModularitySearch(KMEANS, {"n_clusters": [2, 3]}),
        ModularitySearch(AgglomerativeClustering(), {"n_clusters": [2, 3]}),
    ],
    expected_failed_checks=get_expected_failed_checks,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("model", "grid", "data"),
    [
        (PIPELINE, MIXED_GRID, X),
        (OPTICS(min_samples=15), {"xi": [0.02, 0.1]}, X),
        (
            InductiveClusterer(make_pipeline(MinMaxScaler(), DBSCAN())),
            {"clusterer__dbscan__eps": [0.1, 0.2]},
            X,
        ),
        (
            make_pipeline(TfidfVectorizer(), TruncatedSVD(5, random_state=0), KMEANS),
            {"kmeans__n_clusters": CLUSTER_COUNTS},
            make_topic_documents()[0],
        ),
        (
            make_pipeline(FunctionTransformer(lambda X: X**3), make_pipeline(PCA(2), KMEANS)),
            {"pipeline__kmeans__n_clusters": CLUSTER_COUNTS},
            X,
        ),
        (
            make_pipeline(
                make_column_transformer((make_pipeline(StandardScaler(), PCA()), [0, 1, 2])), KMEANS
            ),
            {"columntransformer__pipeline__pca__n_components": [1, 2], "kmeans__n_clusters": [4]},
            X,
        ),
    ],
)
def test_scores_equal_those_of_grid_search(model, grid, data):
    scorer = GraphModularityScorer(calibrated=True)
    search = ModularitySearch(model, grid).fit(data)
    baseline = GridSearchCV(model, grid, scoring=scorer, cv=SameRowsSplit()).fit(data)
    assert get_scores(search) == baseline.cv_results_["mean_test_score"].tolist()
    assert search.comparison_.best == baseline.best_index_
    assert search.best_params_ == baseline.best_params_
    assert search.best_score_ == scorer(search, data) == baseline.best_score_
    for key, params in enumerate(ParameterGrid(grid)):
        labels = clone(model).set_params(**clone(params, safe=False)).fit_predict(data)
        assert np.array_equal(search.comparison_.labels[key], labels)


def test_best_estimator_is_the_scored_fit():
    search = ModularitySearch(
        KMeans(init="random", n_init=1, max_iter=1), {"n_clusters": [7] * 5}
    ).fit(X)
    assert np.array_equal(search.best_estimator_.labels_, search.labels_)
    assert search.best_score_ == modularity_score(X, search.labels_, calibrated=True)


@pytest.mark.parametrize("routing", [False, True])
def test_fit_with_sampler_fit_params_and_scorer(routing):
    weights, scorer = np.full(400, 20), GraphModularityScorer(k=8)
    sampler = ParameterSampler({"dbscan__eps": stats.uniform(0.4, 0.4)}, 4, random_state=0)
    with sklearn.config_context(enable_metadata_routing=routing):
        final_step = DBSCAN(min_samples=100)
        model = make_pipeline(
            StandardScaler().set_fit_request(sample_weight=False) if routing else StandardScaler(),
            final_step.set_fit_request(sample_weight=True) if routing else final_step,
        )
        name = "sample_weight" if routing else "dbscan__sample_weight"
        search = ModularitySearch(model, sampler, scorer=scorer, calibrated=False)
        search.fit(X, **{name: weights})
    labels = DBSCAN(search.best_params_["dbscan__eps"]).fit_predict(scale(X))
    assert search.best_score_ == modularity_score(scale(X), labels, k=8) > 0.5


def test_failed_fits_are_listed_and_rank_last(capsys):
    grid = {"reduce__n_components": [2, 99], "cluster__n_clusters": [4, 999]}
    with pytest.warns(FitFailedWarning, match="3 of 4 fits failed"):
        search = ModularitySearch(PIPELINE, grid, verbose=1).fit(X)
    table = search.comparison_.to_frame()
    assert table["rank"].tolist() == [1, 2, 2, 2]
    assert "n_components=99" in table["error"][1] in str(search.comparison_)
    assert "n_clusters=999" in table["error"][2]
    assert len(search.comparison_.plot().axes) == 2
    assert "4/4" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("data", "grid", "params", "message"),
    [
        (np.where(X > 9, np.nan, X), {}, {}, "X contains NaN"),
        (X, {"cluster__n_clusters": [998, 999]}, {}, "All 2 fits failed"),
        (X, {"cluster__n_cluster": [2]}, {}, "Invalid parameter 'n_cluster'"),
        (X, [], {}, "no candidate"),
        (X, {}, {"sample_weight": y}, "No step takes.*'sample_weight'"),
    ],
)
def test_fit_rejects_invalid_input(data, grid, params, message):
    with pytest.raises(ValueError, match=message):
        ModularitySearch(PIPELINE, grid).fit(data, **params)


@pytest.mark.parametrize(
    ("options", "rows", "metric"),
    [
        ({"space": 0}, X, "euclidean"),
        ({"space": MinMaxScaler()}, MinMaxScaler().fit_transform(X), "euclidean"),
        ({"metric": "chebyshev"}, scale(X), "chebyshev"),
    ],
)
def test_fit_uses_space_and_metric_of_scorer(options, rows, metric):
    model = clone(PIPELINE).set_params(cluster__n_clusters=9)
    search = ModularitySearch(model, {}, scorer=GraphModularityScorer(**options)).fit(X)
    plain_q = search.comparison_.to_frame()["plain_q"][0]
    assert plain_q == pytest.approx(compute_reference_score(rows, search.labels_, metric=metric))
    assert plain_q != pytest.approx(compute_reference_score(scale(X), search.labels_))


def test_calibrated_parameter_overrides_scorer():
    data, grid = (
        make_gaussian_clusters(1500, 2, [[0, 0], [10, 0], [0, 10]])[0],
        {"n_clusters": range(2, 16)},
    )
    search = ModularitySearch(KMEANS, grid, scorer=GraphModularityScorer(k=15))
    assert search.fit(data).best_params_ == {"n_clusters": 3}
    assert search.set_params(calibrated=False).fit(data).best_params_["n_clusters"] > 8
    with pytest.raises(ValueError, match=r"resolution.*calibrated=False"):
        ModularitySearch(KMEANS, grid, scorer=GraphModularityScorer(resolution=2)).fit(data)


@pytest.mark.parametrize("name", ["sample_weight", "mass"])
@pytest.mark.parametrize("call", ["fit", "fit_predict"])
def test_fit_routes_aliased_weights_inside_pipeline(name, call):
    weights, expected = np.full(400, 20), DBSCAN(2.5).fit_predict(X)
    with sklearn.config_context(enable_metadata_routing=True):
        final_step = DBSCAN(min_samples=100).set_fit_request(sample_weight=name != "mass" or name)
        search = ModularitySearch(final_step, {"eps": [2.5]})
        for model in (search, make_pipeline(FunctionTransformer(), search)):
            getattr(model, call)(X, **{name: weights})
            assert np.array_equal(search.labels_, expected)


def test_fit_param_for_step_that_is_sometimes_passthrough():
    search = ModularitySearch(PIPELINE, {"scale": ["passthrough", StandardScaler()]})
    assert not np.isnan(get_scores(search.fit(X, scale__sample_weight=np.ones(400)))).any()


def test_precomputed_metric_sets_pairwise_tag():
    search, D = ModularitySearch(DBSCAN(metric="precomputed"), {"eps": [2, 3]}), cdist(X, X)
    assert get_tags(search).input_tags.pairwise
    assert np.array_equal(search.fit(D).predict(D[::3]), search.labels_[::3])


def test_cv_results_match_grid_search():
    grid = [
        {"reduce__n_components": [2, 3], "cluster__n_clusters": CLUSTER_COUNTS},
        {"reduce": ["passthrough"]},
    ]
    search, scorer = ModularitySearch(PIPELINE, grid).fit(X), GraphModularityScorer(calibrated=True)
    baseline = GridSearchCV(PIPELINE, grid, scoring=scorer, cv=SameRowsSplit()).fit(X)
    assert search.best_index_ == baseline.best_index_
    for name, column in baseline.cv_results_.items():
        actual = search.cv_results_[name]
        assert len(actual) == 11
        if "time" not in name:
            assert np.ma.array(actual).tolist() == np.ma.array(column).tolist()
    assert search.cv_results_["agreement"][search.best_index_] == 1
    assert search.cv_results_["mean_fit_time"].min() > 0
    assert search.score(X) == search.best_score_
    assert search.score(X[::2]) == baseline.score(X[::2])
    assert np.allclose(search.transform(X), baseline.transform(X))
    assert not hasattr(ModularitySearch(DBSCAN(), {}), "transform")


def test_error_score_is_listed_or_raised():
    search = ModularitySearch(KMEANS, {"n_clusters": [999, 4]}, error_score=1)
    with pytest.warns(FitFailedWarning):
        assert search.fit(X).best_index_ == 1
    assert search.cv_results_["mean_test_score"][0] == 1
    with pytest.raises(ValueError, match=r"^n_samples=400"):
        search.set_params(error_score="raise").fit(X)
