"""Column transformers, and the steps that follow a linear reduction."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    StandardScaler,
    scale,
)

from sklearn_modularity import (
    GraphModularityScorer,
    ModularitySearch,
    SameRowsSplit,
    modularity_gap,
)

from ..oracles import compute_reference_score, make_gaussian_clusters

WINE, WINE_LABELS = load_wine(return_X_y=True, as_frame=True)
WINE_MIXED = WINE.assign(cellar=np.array(["north", "south"])[np.arange(178) % 2])
SCORER = GraphModularityScorer()


def fit_pipeline(X, *steps):
    return make_pipeline(*steps, KMeans(3, random_state=0)).fit(X)


X = np.random.default_rng(0).normal(scale(WINE)[:, :6], 0.01)  # without ties
BLOBS, BLOB_LABELS = make_gaussian_clusters(450, 3, [[0, 0, 0], [10, 0, 10], [0, 10, 10]])


def search_cluster_count(data, *steps):
    model = make_pipeline(*steps, KMeans(n_init=3, random_state=0))
    search = ModularitySearch(model, {"kmeans__n_clusters": range(2, 13)}).fit(data)
    return search.best_params_["kmeans__n_clusters"], search.best_score_


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_branches_end_before_reductions_and_exclude_dropped_columns(frame):
    data, names = (
        frame(WINE_MIXED.assign(id=np.arange(178) * 7919 % 178 * 1e3).to_dict("list")),
        list(WINE),
    )
    columns = ColumnTransformer(
        [
            ("reduced", make_pipeline(StandardScaler(), PCA(2)), names[:10]),
            ("scaled", StandardScaler(), names[10:]),
            ("coded", OneHotEncoder(), ["cellar"]),
            ("nothing", StandardScaler(), []),
        ],
        transformer_weights={"coded": 0.5},
    )
    model = fit_pipeline(data, columns)
    space = np.hstack([scale(WINE), 0.5 * pd.get_dummies(WINE_MIXED["cellar"])])
    assert SCORER(model, data) == pytest.approx(compute_reference_score(space, model.predict(data)))
    assert modularity_gap(model, data).gap > 0.1


def test_transformer_space_on_mixed_frame():
    columns = make_column_transformer((OneHotEncoder(), ["cellar"]), remainder=StandardScaler())
    pipeline = make_pipeline(columns, KMeans(3, random_state=0))
    grid = {"columntransformer__remainder": [StandardScaler(), MinMaxScaler()]}
    search = GridSearchCV(pipeline, grid, scoring=GraphModularityScorer(), cv=SameRowsSplit())
    search.set_params(scoring__space=pipeline[:1]).fit(WINE_MIXED)
    assert search.cv_results_["mean_test_score"].min() > 0.2


def test_report_labels_describes_space():
    report = GraphModularityScorer(space=StandardScaler()).report_labels(WINE, WINE_LABELS)
    assert report.space == "X after StandardScaler"


def test_metric_is_cosine_only_if_all_branches_are_text():
    words = np.random.default_rng(0).integers(5, size=(450, 30))
    notes = [" ".join(f"word{w}" for w in row) for row in words]
    table = pd.DataFrame(BLOBS).add_prefix("x").assign(note=notes)
    text = (TfidfVectorizer(), "note")
    columns = make_column_transformer(text, remainder=MinMaxScaler())
    assert search_cluster_count(table, columns)[0] == 3
    assert SCORER.report(fit_pipeline(table, columns), table).metric == "euclidean"
    assert (
        SCORER.report(fit_pipeline(table, make_column_transformer(text)), table).metric == "cosine"
    )


@pytest.mark.parametrize("steps", [[PCA(3, whiten=True)], [PCA(3), StandardScaler()]])
def test_scaling_after_linear_reduction_standardizes_space(steps):
    data = np.c_[BLOBS, np.random.default_rng(0).normal(0, 1000, 450)]
    count, score = search_cluster_count(data, *steps)
    assert (count, score > 0.5) == (3, True)
    model = fit_pipeline(data, *steps)
    assert SCORER(model, data) == pytest.approx(
        compute_reference_score(scale(data), model.predict(data))
    )


def test_normalizer_after_linear_reduction_selects_cosine():
    rng = np.random.default_rng(0)
    counts = rng.poisson(
        rng.dirichlet([0.5] * 30, 3)[BLOB_LABELS] * rng.lognormal(5, 1.5, (450, 1))
    )
    count, score = search_cluster_count(counts, TruncatedSVD(5, random_state=0), Normalizer())
    assert (count, score > 0.5) == (3, True)


def test_select_columns_of_nested_list():
    model = fit_pipeline(
        BLOBS.tolist(), make_column_transformer((PCA(1), [0, 1]), remainder="passthrough")
    )
    assert SCORER(model, BLOBS.tolist()) == SCORER(model, BLOBS)


def test_gap_null_sample_is_valid_input_of_logarithm():
    model = fit_pipeline(amounts := np.exp(BLOBS / 2), FunctionTransformer(np.log1p))
    assert (
        modularity_gap(model, amounts, scorer=GraphModularityScorer(space=0, calibrated=True)).gap
        > 0.3
    )
