"""The errors for values that cannot be scored."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import rbf_kernel

from sklearn_modularity import (
    NeighborGraph,
    modularity_score,
)

from ..oracles import make_gaussian_clusters

X, y = make_gaussian_clusters(120, 6, cluster_std=6)


@given(
    st.integers(0, 10**6),
    st.integers(30, 300),
    st.sampled_from([1, 3, 30, 500]),
    st.sampled_from(["euclidean", "sqeuclidean", "cosine", "chebyshev", "canberra", "hamming"]),
    st.sampled_from(["normal", "exponential", "poisson"]),
)
def test_check_values_accepts_any_distance_matrix(
    seed, row_count, column_count, metric, distribution
):
    rows = getattr(np.random.default_rng(seed), distribution)(size=(row_count, column_count)) + 0.01
    distances = cdist(rows, rows, metric).round(12)
    assert NeighborGraph.from_features(distances, k=3, metric="precomputed").n_edges >= row_count


def replace_one_value(value):
    X_invalid = X.copy()
    X_invalid[3, 2] = value
    return X_invalid


PRECOMPUTED = {"metric": "precomputed"}


@pytest.mark.parametrize(
    ("data", "labels", "options", "message"),
    [
        (X, y[:-1], {}, "119 labels for 120 rows"),
        (X[:0], [], {}, "no rows"),
        (replace_one_value(np.nan), y, {}, "NaN or infinity.*imputer"),
        (replace_one_value(-np.inf), y, {}, "NaN or infinity"),
        (sparse.csr_array(replace_one_value(np.nan)), y, {}, "NaN or infinity"),
        (pd.DataFrame(replace_one_value(np.nan)).convert_dtypes(), y, {}, "missing values|NaN"),
        (np.ma.masked_invalid(replace_one_value(np.nan)), y, {}, "masked"),
        (pd.DataFrame(X).assign(city="Oslo"), y, {}, "'city'.*gower.*encode"),
        (pl.DataFrame(X).with_columns(city=pl.lit("Oslo")), y, {}, "'city'.*gower.*encode"),
        (pd.DataFrame(X).assign(day=pd.Timestamp("2020")), y, {}, "dates"),
        (pl.DataFrame(X).with_columns(day=pl.date(2020, 1, 1)), y, {}, "'day' holds dates"),
        (pl.DataFrame({"at": np.datetime64("2020", "us") + y}), y, {}, "'at' holds dates"),
        (pd.DataFrame(X).assign(zip=pd.Categorical(10000 + y)), y, {}, "'zip' holds text or categ"),
        (pd.DataFrame(X).assign(zip=(10000 + y).astype(str)), y, {}, "'zip' holds text"),
        (pd.DataFrame({"vector": list(X), "a": y}), y, {}, "'vector' holds several values"),
        (pd.DataFrame({"a": [*X[1:, 0].astype(str), "low"]}), y, {"metric": "gower"}, "'a'.*'low'"),
        (pd.Series([*X[1:], None]), y, {}, "differ in length"),
        (X.reshape(120, 3, 2), y, {}, "Flatten"),
        (["a few words"] * 120, y, {}, "text"),
        (X + 1j, y, {}, "real numbers"),
        (y, X, {}, "X comes before the labels"),
        (KMeans(), X, {}, "scoring=GraphModularityScorer"),
        (X, None, {}, "one label per row"),
        (X, X[:, 0], {}, "regression target"),
        (X, np.where(y, np.inf, 0), {}, "whole numbers"),
        (X[:, :2] * 5, y, {"metric": "haversine"}, "radians"),
        (X, y, {"metric": "haversine"}, "two columns"),
        (cdist(X, X[:50]), y, PRECOMPUTED, "square.*SameRowsSplit"),
        (cdist(X, X[::-1]), y, PRECOMPUTED, "diagonal.*SameRowsSplit"),
        (np.triu(cdist(X, X)), y, PRECOMPUTED, "not symmetric.*SameRowsSplit"),
        (rbf_kernel(X), y, PRECOMPUTED, "similarities"),
        (sparse.csr_array(rbf_kernel(X)), y, PRECOMPUTED, "similarities"),
        (-cdist(X, X), y, PRECOMPUTED, "similarities"),
        (np.zeros((10**5, 1)), np.zeros(10**5), {"k": 50_000}, "100 GB.*k <= 5,000"),
    ],
)
def test_invalid_input_error_names_cause(data, labels, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        modularity_score(data, labels, **options)


@pytest.mark.parametrize("adjacency", [np.ones((3, 4)), np.full((3, 3), np.nan)])
def test_check_adjacency_rejects_invalid_matrix(adjacency):
    with pytest.raises(ValueError, match="adjacency matrix"):
        NeighborGraph.from_adjacency(adjacency)
