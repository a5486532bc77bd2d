"""Gower's distance on tables with categories, dates and missing values."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kmodes.kmodes import KModes
from kmodes.kprototypes import KPrototypes
from sklearn.model_selection import GridSearchCV

from sklearn_modularity import (
    GraphModularityScorer,
    NeighborGraph,
    SameRowsSplit,
    modularity_gap,
    modularity_score,
)

from ..oracles import assert_is_a_neighbor_graph, make_gaussian_clusters


def make_customers(n=400, seed=0, missing_fraction=0.0, has_clusters=True):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n)

    def draw_categories(categories):
        matches_cluster = has_clusters & (rng.random(n) < 0.9)
        return np.array(categories)[np.where(matches_cluster, y, rng.integers(3, size=n))]

    table = pd.DataFrame(
        {
            "income": rng.normal(size=n) + 5 * y * has_clusters,
            "plan": draw_categories(["basic", "plus", "pro"]),
            "age": rng.integers(20, 35, n) + 15 * y * has_clusters,
            "zip": pd.Categorical(draw_categories(["10115", "90210", "10117"])),
            "member": rng.random(n) < 0.5,
            "since": np.datetime64("1965-01-01", "us") + rng.integers(9000, size=n).astype("m8[D]"),
            "constant": 1.0,
        }
    )
    is_missing = rng.random(table.shape) < missing_fraction
    is_missing[:, -1] = False
    return table.astype({"member": "boolean"}).mask(is_missing), y


def compute_gower_distances(table, weights=None):
    """The difference to a missing value is the mean over the observed values of its column."""
    total = 0
    for _, column in table.items():
        is_observed = column.notna().to_numpy()
        if column.name in ("plan", "zip"):
            values = column.astype(object).fillna("").to_numpy()
            differences = values[:, None] != values
        else:
            column = (column - column.min()).dt.days if column.name == "since" else column
            values = column.to_numpy(float, na_value=np.nan)
            differences = abs(values[:, None] - values) / (np.ptp(values[is_observed]) or 1)
        probabilities = np.where(
            is_observed[:, None], np.eye(len(is_observed)), is_observed / is_observed.sum()
        )
        total = (
            total
            + (weights or {}).get(column.name, 1)
            * probabilities
            @ np.nan_to_num(differences)
            @ probabilities.T
        )
    rows = table.map(str).agg(" ".join, axis=1).to_numpy()
    return total * (rows[:, None] != rows)  # duplicates have distance 0, also with missing values


@given(st.integers(0, 10**6), st.integers(32, 500), st.sampled_from([0, 0.02, 0.3]))
def test_graph_equals_brute_force_in_any_row_order(seed, n, missing_fraction):
    table, y = make_customers(n, seed, missing_fraction)
    graph = NeighborGraph.from_features(table, metric="gower")
    assert_is_a_neighbor_graph(graph, compute_gower_distances(table), 15, 1e-9)
    if not table.duplicated().any():
        assert modularity_score(
            table[::-1], y[::-1], metric="gower", clip=False
        ) == graph.modularity(y, clip=False)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        pd.DataFrame.convert_dtypes,
        pd.DataFrame.to_numpy,
        lambda table: table.to_numpy().tolist(),
        lambda table: table.astype(object),
        lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
        lambda table: table.assign(since=table["since"].dt.tz_localize("UTC")),
        lambda table: pl.from_pandas(table).cast({"since": pl.Date}),
    ],
)
@pytest.mark.parametrize("missing_fraction", [0, 0.1])
def test_containers_give_the_same_score(convert, missing_fraction):
    table, y = make_customers(missing_fraction=missing_fraction)
    expected = modularity_score(table, y, metric="gower")
    assert GraphModularityScorer().score_labels(convert(table), y) == expected


def test_memory_is_linear_in_the_row_count():
    table, y = make_customers(50_000, missing_fraction=0.05)
    modularity_score(table[:500], y[:500], metric="gower")
    tracemalloc.start()
    assert modularity_score(table, y, metric="gower") > 0.4
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1500 * len(table)


def test_hamming_accepts_text():
    table = (
        make_customers()[0][["plan", "zip", "member"]].astype(str).assign(age=np.arange(400) % 30)
    )
    D = (table.to_numpy()[:, None] != table.to_numpy()).sum(axis=2)
    assert_is_a_neighbor_graph(NeighborGraph.from_features(table, metric="hamming"), D, 15)


def run_grid_search(model, X, **params):
    scorer = GraphModularityScorer(calibrated=True)
    search = GridSearchCV(
        model, {"n_clusters": [2, 3, 6]}, scoring=scorer, cv=SameRowsSplit(), error_score="raise"
    )
    return scorer.report(search.fit(X, **params), X), search.best_estimator_


@pytest.mark.parametrize("as_text", [True, False])
def test_kmodes_can_be_tuned(as_text):
    rng = np.random.default_rng(0)
    codes = np.where(
        rng.random((300, 10)) < 0.7, np.arange(300)[:, None] % 3, rng.integers(5, size=(300, 10))
    )
    report, best = run_grid_search(
        KModes(n_init=1), np.array(list("abcde"))[codes] if as_text else codes
    )
    assert (best.n_clusters, report.metric) == (3, "hamming")


@pytest.mark.parametrize("categorical", [[1, 3], [3, 1]])
def test_kprototypes_can_be_tuned(categorical):
    table = make_customers(200)[0].iloc[:, :4]
    report, best = run_grid_search(
        KPrototypes(n_init=1, gamma=20, random_state=0), table, categorical=categorical
    )
    assert best.n_clusters == 3
    assert report.plain_q == modularity_score(table, best.labels_, metric="gower")


@pytest.mark.parametrize("has_clusters", [False, True])
def test_gap_statistic_detects_clusters_in_a_table(has_clusters):
    table = make_customers(300, has_clusters=has_clusters)[0].iloc[:, :4]
    gap = modularity_gap(KPrototypes(3, n_init=1, gamma=20, random_state=0), table, n_copies=1).gap
    assert gap > 0.25 if has_clusters else gap < 0.15


def make_blobs_with_category():
    X, y = make_gaussian_clusters(1500, 4, [[0] * 4, [8] * 4, [0, 8, 0, 8]])
    return pd.DataFrame(X).assign(sex=np.random.default_rng(0).choice(["f", "m"], 1500)), y


def test_mostly_missing_rows_are_not_hubs():
    table, y = make_blobs_with_category()
    table.iloc[:5, :4] = np.nan
    assert modularity_score(table, y, metric="gower") == pytest.approx(0.66, abs=0.01)


def test_clusters_are_found_with_many_missing_values():
    table, y = make_blobs_with_category()
    table.iloc[:, :4] = table.iloc[:, :4].mask(np.random.default_rng(1).random((1500, 4)) < 0.3)
    assert modularity_score(table, y, metric="gower") > 0.5


def test_column_weights_are_applied_and_validated():
    table, _ = make_customers(missing_fraction=0.1)
    weights = {"plan": 3.5, "income": 0.2, "member": 0}
    table = table[~table.drop(columns="member").duplicated()]
    for weights_argument in (weights, pd.Series(weights), [weights.get(name, 1) for name in table]):
        options = {"metric": "gower", "metric_params": {"weights": weights_argument}}
        graph = NeighborGraph.from_features(table, **options)
        assert_is_a_neighbor_graph(graph, compute_gower_distances(table, weights), 15, 1e-9)
    for invalid_weights, message in [
        ({"wage": 1}, "'wage'.*not a column"),
        ([1], "7 columns"),
        ({"age": -1}, "0 or"),
    ]:
        with pytest.raises(ValueError, match=message):
            NeighborGraph.from_features(
                table, metric="gower", metric_params={"weights": invalid_weights}
            )


@pytest.mark.parametrize(
    "convert",
    [
        lambda times: times.to_frame(),
        lambda times: times.dt.to_period("s").to_frame(),
        lambda times: times.dt.time.to_frame(),
        lambda times: pl.DataFrame({"at": times.dt.time.tolist()}),
    ],
)
def test_periods_and_times_of_day_are_ordered(convert):
    seconds = np.arange(200) * 7 + 40_000 * (np.arange(200) % 2)
    times = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(seconds, "s"))
    assert modularity_score(convert(times), np.arange(200) % 2, metric="gower") > 0.499


def test_gap_statistic_keeps_integer_categories():
    table = make_customers(200)[0][["income", "age"]].assign(
        code=pd.Categorical(np.arange(200) % 3)
    )
    assert modularity_gap(KPrototypes(3, n_init=1, random_state=0), table, n_copies=1).score > 0


@pytest.mark.parametrize(
    "convert", [np.asarray, pd.DataFrame, lambda X: pa.table(list(X.T), ["a", "b"])]
)
def test_huge_integers_are_exact_or_rejected(convert):
    X, y = make_gaussian_clusters(d=2)
    with pytest.raises(ValueError, match=r"2\*\*53"):
        modularity_score(convert((10 * X).astype(np.int64) + 2**60), y)
    assert modularity_score(convert((2**55 * X).astype(np.int64) + 1), y) == modularity_score(X, y)
