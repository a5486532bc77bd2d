"""Polars frames need neither pandas nor pyarrow. CI also runs this file without them."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sklearn_modularity import (
    GraphModularityScorer,
    ModularityClustering,
    ModularitySearch,
    compare_labels,
    describe_clusters,
    modularity_gap,
    modularity_score,
)
from sklearn_modularity._data.input_schema import convert_input, infer_input_schema

from ..oracles import make_gaussian_clusters

X, y = make_gaussian_clusters(300, 2, [[0, 0], [10, 0], [0, 10]])
PLANS = pl.Series(np.array(["a", "b", "c"])[y].tolist(), dtype=pl.Categorical)
TABLE = pl.DataFrame({"u": X[:, 0], "plan": PLANS, "v": (1000 * X[:, 1]).astype(int)})
COLUMN_TRANSFORMER = make_column_transformer(
    (StandardScaler(), ["u", "v"]), (OneHotEncoder(), ["plan"])
)
PIPELINE = make_pipeline(COLUMN_TRANSFORMER, KMeans(3, random_state=0))


def test_modularity_score_and_compare_labels():
    assert modularity_score(TABLE, PLANS, metric="gower") == pytest.approx(2 / 3, abs=0.01)
    candidates = pl.DataFrame({"cyclic": np.arange(300) % 3, "plans": PLANS})
    assert compare_labels(TABLE, candidates, metric="gower").best == "plans"
    with pytest.raises(TypeError, match=r"LazyFrame.*collect"):
        modularity_score(TABLE.lazy(), y)


def test_search_and_gap_statistic():
    search = ModularitySearch(PIPELINE, {"kmeans__n_clusters": [2, 3, 5]}).fit(TABLE)
    assert search.predict_proba(TABLE).shape == (300, 3)
    scorer = GraphModularityScorer(space=0, calibrated=True)
    assert modularity_gap(search, TABLE, scorer=scorer).gap > -0.05


def test_clustering_and_description_with_missing_values():
    incomplete = TABLE.with_columns(pl.when(pl.col("v") % 50 > 0).then(pl.col("v")))
    model = ModularityClustering().fit(incomplete)
    assert model.n_clusters_ == 3
    assert np.array_equal(model.predict(incomplete), model.labels_)
    assert "plan is a for" in str(describe_clusters(incomplete, model.labels_))


def test_predict_converts_text_to_fitted_types():
    search = ModularitySearch(PIPELINE, {"kmeans__n_clusters": [2, 3]}).fit(TABLE)
    converted = convert_input(TABLE.cast(pl.String), infer_input_schema(TABLE))
    assert converted.equals(TABLE)
    assert np.array_equal(search.predict(converted), search.labels_)


def test_clustering_parses_text_columns():
    frame = pl.DataFrame(
        {
            "amount": ["?", *(f"${1000 * value + 5000:,.2f}" for value in X[1:, 0])],
            "joined": [f"{date(2020, 1, 1) + timedelta(30 * value):%d/%m/%Y}" for value in X[:, 1]],
        }
    )
    model = ModularityClustering().fit(frame)
    assert adjusted_rand_score(y[1:], model.labels_[1:]) == 1
    assert np.array_equal(model.predict(frame), model.labels_)
