"""The detection of id columns."""

import numpy as np
import pandas as pd
import pytest

from sklearn_modularity._data.identifiers import is_identifier_column
from sklearn_modularity._data.tables import read_table

RNG = np.random.default_rng(0)
SERIAL_NUMBERS = np.arange(500) + 7000


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (SERIAL_NUMBERS, True),
        (RNG.permutation(3000)[:500], True),
        (np.r_[SERIAL_NUMBERS, SERIAL_NUMBERS[:5], np.nan], True),
        ([f"C{number}" for number in SERIAL_NUMBERS], True),
        (RNG.integers(600, size=500), False),
        (RNG.normal(5e7, 1e7, 500).round(), False),
        (SERIAL_NUMBERS + 0.5, False),
        (SERIAL_NUMBERS.astype("M8[D]"), False),
        (list("abcdef"), False),
        ([f"city {number % 100}" for number in SERIAL_NUMBERS], False),
        ([np.nan] * 20, False),
    ],
)
def test_is_identifier_column(column, expected):
    table = read_table(pd.DataFrame({"column": column, "other": 1.0}))
    assert is_identifier_column(table, 0) is expected


def test_is_identifier_column_keeps_only_numeric_column():
    assert not is_identifier_column(read_table(SERIAL_NUMBERS[:, None]), 0)
