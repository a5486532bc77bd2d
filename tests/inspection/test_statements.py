"""Every statement that `describe_clusters` prints is parsed, and checked against the data."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import ks_2samp

from sklearn_modularity import describe_clusters

GRADES = ["poor", "fair", "good", "excellent", "best"]
LINE_PATTERN = re.compile(
    r"(vs\. cluster (?P<sibling>\d+): )?(?P<feature>\w+) (?P<claim>.+), "
    r"(others|against) (?P<reference>.+)"
)
FRACTION_PATTERN = re.compile(r"(is )?(?P<condition>.+?) (for )?(?P<percentage>\d+%)")


def make_table(seed, row_count, missing_fraction):
    """Return a frame with one column of each kind, and labels with noise."""
    rng = np.random.default_rng(seed)
    cluster_count = rng.integers(2, 7)
    labels = (
        rng.choice(cluster_count + 1, row_count, p=rng.dirichlet([3] * (cluster_count + 1))) - 1
    )
    labels[:2] = [0, 1]

    def draw_signal():
        centers = rng.normal(0, rng.choice([0, 1, 5]), cluster_count + 1)
        return centers[labels] + rng.normal(size=row_count)

    seconds = (draw_signal() * 10.0 ** rng.integers(2, 8)).round()
    days = (draw_signal() * 30).round()
    table = pd.DataFrame(
        {
            "normal": draw_signal() * 10.0 ** rng.integers(-9, 20),
            "offset": draw_signal() + 10.0 ** rng.integers(9),
            "skewed": np.exp(draw_signal()),
            "outlier": np.where(rng.random(row_count) < 0.02, -99_999, draw_signal()),
            "zero_inflated": draw_signal().clip(0).round(2),
            "rating": draw_signal().round().clip(-2, 2) / 10,
            "year": 1980 + draw_signal().round(),
            "flag": (draw_signal() > 0).astype(float),
            "plan": np.array(["free", "plus", "pro"])[draw_signal().astype(int) % 3],
            "region": np.array(["north", "east", "south", "west"])[draw_signal().astype(int) % 4],
            "grade": pd.cut(draw_signal(), [-99, -2, -1, 1, 2, 99], labels=GRADES),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
            "moment": pd.Timestamp("2020-01-01") + pd.to_timedelta(seconds, "s"),
            "duration": pd.to_timedelta(np.abs(seconds), "s"),
            "tenure": pd.to_timedelta(np.abs(days), "D"),
        }
    )
    missing_rates = missing_fraction * rng.random((cluster_count + 1, table.shape[1]))
    return table.mask(rng.random(table.shape) < missing_rates[labels]), labels


def parse_value(text, column):
    """Return the value that `text` names, and the rounding error that its format allows."""
    if column.dtype.kind == "M":
        return pd.Timestamp(text), pd.Timedelta(1, "s" if ":" in text else "D")
    if column.dtype.kind == "m" and ":" in text:
        return pd.Timedelta(text), pd.Timedelta(0.501, "s")
    if column.dtype.kind not in "fm":
        return text, None
    digits, _, unit = text.replace(",", "").partition(" ")
    number = Decimal(digits)
    # At least three significant digits are printed, without trailing zeros.
    tolerance = 0.501 * 10.0 ** min(number.as_tuple().exponent, number.adjusted() - 2)
    if not unit:
        return float(number), tolerance
    return pd.Timedelta(float(number), unit), pd.Timedelta(tolerance, unit)


def evaluate_condition(text, column):
    def parse_bound(bound_text):
        return parse_value(bound_text, column)[0]

    if text == "missing":
        return column.isna()
    if text == "in":
        return column != 0
    if match := re.fullmatch(r"(.+) or (less|lower|earlier)", text):
        return column <= parse_bound(match[1])
    if match := re.fullmatch(r"(.+) or (more|higher|later)", text):
        return column >= parse_bound(match[1])
    if match := re.fullmatch(r"(.+) to (.+)", text):
        return (column >= parse_bound(match[1])) & (column <= parse_bound(match[2]))
    if text.startswith("not "):
        return column.notna() & (column != text.removeprefix("not "))
    if " or " in text:
        return column.isin(text.split(" or "))
    return column == parse_bound(text)


def assert_statement_is_true(text, table, labels, cluster):
    line = LINE_PATTERN.fullmatch(text)
    assert line, text
    column = table[line["feature"]]
    is_inside = labels == cluster
    is_reference = labels == int(line["sibling"]) if line["sibling"] else ~is_inside
    if claim := FRACTION_PATTERN.fullmatch(line["claim"]):
        meets_condition = evaluate_condition(claim["condition"], column)
        for percentage, rows in [
            (claim["percentage"], is_inside),
            (line["reference"], is_reference),
        ]:
            assert re.fullmatch(r"\d+%", percentage), text
            assert abs(int(percentage[:-1]) - 100 * meets_condition[rows].mean()) <= 0.50001, text
        return
    statistic = "median" if line["claim"].startswith("median ") else "mean"
    center_text = line["claim"].removeprefix("median ")
    assert center_text != line["reference"], text
    exact_column = column.astype(float) if column.dtype.kind == "f" else column
    for value_text, rows in [(center_text, is_inside), (line["reference"], is_reference)]:
        value, tolerance = parse_value(value_text, column)
        assert abs(exact_column[rows].agg(statistic) - value) <= tolerance, text


def assert_description_is_true(description, table, labels):
    _, *blocks = str(description).split("\n\n")
    assert len(blocks) == len(set(labels) - {-1})
    for block in blocks:
        heading, *lines = block.splitlines()
        cluster, size = map(int, re.match(r"Cluster (\d+): (\d+) ", heading).groups())
        assert size == np.sum(labels == cluster)
        for line in lines:
            assert_statement_is_true(line.strip(), table, labels, cluster)
    for row in description.to_frame().itertuples():
        assert_statement_is_true(row.text, table, labels, row.cluster)


@given(st.integers(0, 10**6), st.sampled_from([6, 40, 500]), st.sampled_from([0, 0.2, 1]))
def test_statements_are_true_of_mixed_table(seed, row_count, missing_fraction):
    table, labels = make_table(seed, row_count, missing_fraction)
    assert_description_is_true(describe_clusters(table, labels), table, labels)


@given(st.integers(0, 10**6))
def test_statements_are_true_of_float32_table(seed):
    table, labels = make_table(seed, 300, 0)
    table = table[["normal", "skewed", "zero_inflated", "rating"]].astype(np.float32)
    assert_description_is_true(describe_clusters(table, labels), table, labels)


@given(st.integers(0, 10**6))
def test_statements_are_true_of_sparse_matrix(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(-1, 5, 200)
    term_rates = rng.beta(0.3, 0.6, (6, 5))
    table = pd.DataFrame(rng.poisson(term_rates[labels])).add_prefix("term")
    description = describe_clusters(sparse.csr_array(table), labels, table.columns)
    assert_description_is_true(description, table, labels)


@given(st.integers(0, 10**6))
def test_frame_values_match_pandas(seed):
    table, labels = make_table(seed, 200, 0.2)
    table = table.select_dtypes(["float", "category", "str"])
    for row in describe_clusters(table, labels).to_frame().itertuples():
        values = table[row.feature]
        statistic = row.statistic
        if statistic == "fraction":
            levels = row.level if isinstance(row.level, tuple) else [row.level]
            values = values.isna() if row.level == "missing" else values.isin(levels)
            statistic = "mean"
        expected = values.groupby(labels == row.cluster).agg(statistic)
        assert [row.others, row.value] == pytest.approx(expected.tolist(), nan_ok=True)


@given(st.integers(0, 10**6))
def test_strength_of_shifted_cluster_is_kolmogorov_smirnov_statistic(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=600)
    values = rng.normal(2 * labels)
    expected = ks_2samp(values[labels == 0], values[labels == 1]).statistic
    strengths = describe_clusters(values[:, None], labels).to_frame()["strength"]
    assert strengths.tolist() == pytest.approx([expected] * 2, abs=0.04)
