"""Seeded properties of the clusters that are found on encoded tables."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_digits, load_iris, load_wine, make_blobs
from sklearn.preprocessing import scale

from sklearn_modularity import ModularityClustering

from .tables import (
    COLUMN_GENERATORS,
    compute_clustering_ari,
    make_raw_table,
    make_segments,
    round_trip_csv,
)

MIN_INTACT_ARI = 0.95
SWAP_SEPARATORS = str.maketrans(",.", ".,")
TEXT_FORMATTERS = {
    "thousands": ("spend", "{:,.2f}".format),
    "currency": ("spend", "${:,.2f}".format),
    "decimal_comma": ("spend", lambda value: f"{value:,.2f} €".translate(SWAP_SEPARATORS)),
    "percent": ("spend", lambda value: f"{100 * value:.0f}%"),
    "unit": ("age", "{:.0f} years".format),
    "day_first": ("since", "{:%d/%m/%Y}".format),
    "month_first": ("since", "{:%m/%d/%y}".format),
    "month_name": ("since", "{:%d %b %Y}".format),
    "upper_case": ("plan", lambda value: f" {value.upper()}"),
}


def fit_labels(X):
    return ModularityClustering().fit_predict(X)


@pytest.mark.parametrize("seed", range(3))
def test_csv_round_trip_gives_same_labels(seed):
    frame, segments = make_raw_table(seed)
    expected = fit_labels(frame)
    assert compute_clustering_ari(frame, segments) > MIN_INTACT_ARI
    np.testing.assert_array_equal(fit_labels(round_trip_csv(frame)), expected)
    np.testing.assert_array_equal(fit_labels(round_trip_csv(frame, dtype=str)), expected)
    polars_frame = pl.read_csv(frame.to_csv(index=False).encode())
    np.testing.assert_array_equal(fit_labels(polars_frame), expected)


@pytest.mark.parametrize("placeholder", ["?", " ", "#DIV/0!"])
@pytest.mark.parametrize("text_format", TEXT_FORMATTERS)
def test_text_format_gives_same_encoding_and_labels(text_format, placeholder):
    frame, _ = make_raw_table()
    name, format_value = TEXT_FORMATTERS[text_format]
    texts = frame[name].map(format_value, na_action="ignore").fillna(placeholder)
    saved_frame = round_trip_csv(frame.assign(**{name: texts}))
    model = ModularityClustering().fit(frame)
    saved_model = ModularityClustering().fit(saved_frame)
    expected = model.preparation_.transform(frame)
    for encoder in (model.preparation_, saved_model.preparation_):
        np.testing.assert_allclose(encoder.transform(saved_frame), expected, atol=1e-9)
    np.testing.assert_array_equal(saved_model.labels_, model.labels_)
    np.testing.assert_array_equal(model.predict(saved_frame), model.labels_)


def test_independent_columns_give_one_cluster():
    cluster_counts = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        row_count = rng.choice([300, 600, 1200])
        names = rng.choice(list(COLUMN_GENERATORS), rng.integers(2, 8))
        columns = [COLUMN_GENERATORS[name](rng, row_count) for name in names]
        model = ModularityClustering().fit(pd.DataFrame(dict(enumerate(columns))))
        cluster_counts.append(model.n_clusters_)
    assert cluster_counts.count(1) >= 0.9 * len(cluster_counts)


@pytest.mark.parametrize("name", COLUMN_GENERATORS)
def test_unrelated_column_leaves_segments_intact(name):
    scores = []
    for seed in range(3):
        frame, segments = make_segments(seed)
        frame[name] = COLUMN_GENERATORS[name](np.random.default_rng(seed + 1), len(frame))
        scores.append(compute_clustering_ari(frame, segments))
    assert np.median(scores) > MIN_INTACT_ARI


@pytest.mark.parametrize("seed", range(6))
def test_unit_and_outlier_leave_segments_intact(seed):
    frame, segments = make_segments(seed)
    rng = np.random.default_rng(seed)
    assert compute_clustering_ari(frame * 10 ** rng.uniform(-6, 6, 3), segments) > MIN_INTACT_ARI
    frame.loc[len(frame)] = rng.choice([-999, 0, 99_999_999], 3)
    assert compute_clustering_ari(frame, segments) > MIN_INTACT_ARI


@pytest.mark.parametrize("convert", [pd.DataFrame, pd.get_dummies])
def test_dependent_unrelated_columns_leave_segments_intact(convert):
    frame, segments = make_segments(row_count=1200)
    city = np.random.default_rng(1).integers(12, size=len(frame))
    frame["city"] = [f"city {index}" for index in city]
    frame["country"] = [f"country {index // 4}" for index in city]
    frame["is_abroad"] = city >= 4
    assert compute_clustering_ari(convert(frame), segments) > MIN_INTACT_ARI


def test_lognormal_segments_are_found():
    rng = np.random.default_rng(0)
    segments = rng.integers(3, size=900)
    X = np.column_stack([rng.lognormal(3 * segments[:, None], 0.5, (900, 2)), rng.random(900)])
    assert compute_clustering_ari(X, segments) > MIN_INTACT_ARI


@pytest.mark.parametrize("seed", range(4))
def test_ordered_categories_keep_their_order(seed):
    rng = np.random.default_rng(seed)
    segments = rng.integers(3, size=900)
    codes = rng.normal(np.array([[5, 5], [20, 5], [12, 20]])[segments], 1.6).round().clip(0, 25)
    letters = rng.permutation(list("abcdefghijklmnopqrstuvwxyz"))
    columns = [
        pd.Categorical.from_codes(column.astype(int), letters, ordered=True) for column in codes.T
    ]
    frame = pd.DataFrame(dict(enumerate(columns)))
    assert compute_clustering_ari(frame, segments) > MIN_INTACT_ARI


@pytest.mark.parametrize("offset", [0, 5000])
@pytest.mark.parametrize("column_count", [5, 12, 60])
def test_one_wide_column_does_not_dominate(column_count, offset):
    X, y = make_blobs(600, column_count, centers=4, random_state=0)
    X[:, 3] = np.random.default_rng(0).normal(offset, 1000, 600)
    assert compute_clustering_ari(X if offset else X - X.mean(axis=0), y) > MIN_INTACT_ARI


def test_centered_columns_are_scaled_unlike_principal_components():
    rng = np.random.default_rng(0)
    segments = rng.integers(2, size=600)
    X = np.column_stack([rng.normal(0, 900, 600), rng.normal(segments, 0.05)])
    assert compute_clustering_ari(X - X.mean(axis=0), segments) > MIN_INTACT_ARI


def test_raw_data_clusters_as_well_as_manually_scaled_data():
    wine, cultivars = load_wine(return_X_y=True)
    digits, digit_labels = load_digits(return_X_y=True)
    iris, species = load_iris(return_X_y=True, as_frame=True)
    rng = np.random.default_rng(0)
    extra_columns = {name: COLUMN_GENERATORS[name](rng, 150) for name in ("flag", "category")}
    for raw, scaled, y in [
        (wine, scale(wine), cultivars),
        (iris.assign(**extra_columns), iris, species),
        (digits, digits / 16, digit_labels),
    ]:
        expected = compute_clustering_ari(scaled, y, preparation=None)
        assert compute_clustering_ari(raw, y) > expected - 0.05 > 0.5


def test_predict_with_unseen_category():
    frame, _ = make_raw_table()
    model = ModularityClustering().fit(frame)
    labels = model.predict(frame.assign(plan="new", empty="now known"))
    assert np.mean(labels == model.labels_) > 0.97
