"""The inference of column types from text."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from sklearn_modularity import NeighborGraph
from sklearn_modularity._data.schema import CATEGORIES, DATES, DURATIONS, NUMBERS
from sklearn_modularity._data.tables import is_numeric, read_table

AMOUNTS = [f"{1000 + 37.5 * index:,.2f}" for index in range(60)]
DIGITS = [str(1000 + 37 * index) for index in range(60)]


def read_column(values, **options):
    table = read_table(pd.DataFrame({"column": values}), **options)
    return table.values[:, 0], table.schema


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([*AMOUNTS, "?", "none", None], NUMBERS),
        ([*DIGITS, 5, 2.5], NUMBERS),
        ([1, 2, "?", "n/a", "-"], NUMBERS),
        (["36 months", "60 months"], NUMBERS),
        (["31/01/2024", "01/02/2024", ""], DATES),
        ([pd.Timestamp("2024-01-31"), "2024-02-01", "2024-02-02"], DATES),
        (["9:30", "17:45:10"], DURATIONS),
        ([*DIGITS, "0123"], CATEGORIES),
        (["0", "1", "2", "3+"], CATEGORIES),
        (["18-24", "25-34", "65+"], CATEGORIES),
        (["1 year", "2 years", "10+ years"], CATEGORIES),
        (["none", "unknown"], CATEGORIES),
        ([f"C{digits}" for digits in DIGITS], CATEGORIES),
        (
            [f"{digits} {'abc'[i % 3]}{'defghij'[i % 7]}" for i, digits in enumerate(DIGITS)],
            CATEGORIES,
        ),
        ([*DIGITS, *(f"PC {digits}" for digits in DIGITS[:20])], CATEGORIES),
        (pd.Categorical(AMOUNTS), CATEGORIES),
    ],
)
def test_read_table_infers_type(values, expected):
    assert read_column(values)[1].get_type(0) == expected


def test_read_table_reads_repeated_digits_as_requested():
    assert read_column(DIGITS * 3)[1].get_type(0) == CATEGORIES
    values, _ = read_column(DIGITS * 3, digits_as_categories=False)
    assert values.tolist() == list(map(float, DIGITS * 3))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([*AMOUNTS, "about 5"], "'about 5'.*column_types"),
        ([*range(60), "Total"], "'Total'"),
        ([symbol + amount for symbol in "$€" for amount in AMOUNTS], "different units"),
        (["01/02/2024", "03/04/2024"], "ambiguous dates: '01/02/2024'"),
        ([*pd.date_range("2024-01-01", periods=60).astype(str), "soon"], "'soon'"),
    ],
)
def test_read_table_rejects_ambiguous_column(values, message):
    with pytest.raises(ValueError, match=f"'column'.*{message}"):
        read_column(values)


def test_read_table_merges_spellings_of_category():
    texts = ["Pro", "Pro", " PRO ", "caf\u00e9", "cafe\u0301", "caf\u00e9", "?", "", "none"]
    values, schema = read_column(texts)
    assert schema.categories[0].tolist() == ["caf\u00e9", "none", "Pro"]
    np.testing.assert_array_equal(values, [2, 2, 2, 0, 0, 0, np.nan, np.nan, 1])


def test_is_numeric_is_false_for_numbers_as_text():
    assert not is_numeric(pd.DataFrame({"amount": AMOUNTS}))


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        pa.table,
        lambda frame: pl.from_pandas(frame.astype({"size": str})).cast(
            {"size": pl.Enum([*"SMLX"])}
        ),
        lambda frame: frame.assign(size=pd.cut(frame["size"].cat.codes, 4)),
    ],
)
def test_gower_uses_order_of_categories(convert):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.integers(4, size=100), "price": rng.random(100)})
    expected = NeighborGraph.from_features(frame, k=40, metric="gower").to_sparse()
    frame["size"] = pd.Categorical.from_codes(frame["size"], [*"SMLX"], ordered=True)
    graph = NeighborGraph.from_features(convert(frame), k=40, metric="gower")
    assert (graph.to_sparse() != expected).nnz == 0
