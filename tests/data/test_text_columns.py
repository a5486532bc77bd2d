"""Numbers, dates and durations in the formats that people save."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklearn_modularity._data.schema import DATES, DURATIONS, NUMBERS
from sklearn_modularity._data.text_columns import parse_text_column

SWAP_SEPARATORS = str.maketrans(",.", ".,")
NUMBER_FORMATTERS = [
    lambda value: f"{value:.2f}",
    lambda value: f" {value:+.12E} ",
    lambda value: f"{value:,.2f}",
    lambda value: f"${value:,.2f}",
    lambda value: f"USD {value:.2f}",
    lambda value: f"{value:.2f} kg",
    lambda value: f"{100 * value:.0f}%",
    lambda value: f"{value:,.2f}".replace(",", "'"),
    lambda value: f"{value:.2f}".replace("-", "\N{MINUS SIGN}"),
    lambda value: f"(£{-value:,.2f})" if value < 0 else f"£{value:,.2f}",
    lambda value: f"{value:,.2f} €".translate(SWAP_SEPARATORS),
    lambda value: f"{value:,.2f}".replace(",", "\N{NO-BREAK SPACE}").replace(".", ","),
]
DATE_FORMATS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y"]
DATE_FORMATS += ["%d %b %Y", "%d-%b-%y", "%B %d, %Y"]
TIME_FORMATS = [" %H:%M", "T%H:%M:%SZ", " %H:%M:%S.%f+00:00", " %I:%M %p", " %H:%M:%S UTC"]


def parse_amounts(texts, column_type, preferred_format=None):
    return parse_text_column("amount", texts, column_type, preferred_format)[0]


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from(NUMBER_FORMATTERS))
def test_parse_text_column_inverts_number_formatting(cents, format_number):
    values = np.array(cents) / 100
    texts = [format_number(value) for value in values]
    np.testing.assert_allclose(
        parse_amounts([*texts, "?", "#DIV/0!"], NUMBERS), [*values, np.nan, np.nan]
    )


@given(
    st.lists(st.integers(0, 50 * 365 * 24 * 60)),
    st.sampled_from(DATE_FORMATS),
    st.sampled_from(TIME_FORMATS),
)
def test_parse_text_column_inverts_date_formatting(minutes, date_format, time_format):
    start = datetime(1980, 1, 31, tzinfo=UTC)  # the day 31 determines the order of the fields
    dates = [start + timedelta(minutes=offset) for offset in minutes]
    texts = [start.strftime(date_format), *(d.strftime(date_format + time_format) for d in dates)]
    assert parse_amounts(texts, DATES).tolist() == [date.timestamp() for date in [start, *dates]]


@given(st.integers(-(10**7), 10**7), st.sampled_from([timedelta, pd.Timedelta]))
def test_parse_text_column_inverts_duration_formatting(seconds, duration_class):
    assert parse_amounts([str(duration_class(seconds=seconds))], DURATIONS) == seconds


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1,234", "950"], [1234, 950]),
        (["1,234", "0,950"], [1.234, 0.95]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1.234", "1.234.567"], [1234, 1_234_567]),
        (["12,34,567"], [1_234_567]),
        (["\N{FULLWIDTH DIGIT ONE}2", ".5", "5-"], [12, 0.5, -5]),
        (["$5", "7"], [5, 7]),
        (["TRUE", "false"], [1, 0]),
    ],
)
def test_parse_text_column_uses_one_format_per_column(texts, expected):
    assert parse_amounts(texts, NUMBERS).tolist() == expected


def test_parse_text_column_prefers_fitted_format():
    assert parse_amounts(["01/02/1970"], DATES, "%d-%m-%Y") == 31 * 86_400
    assert parse_amounts(["01/02/1970"], DATES, "%m-%d-%Y") == 86_400
    assert parse_amounts(["1970-01-02"], DATES, "%d-%m-%Y") == 86_400


@pytest.mark.parametrize(
    ("texts", "column_type", "message"),
    [
        (["1.5", "about 3", "2"], NUMBERS, "'about 3'"),
        (["1,234.5", "2,345.5", "1.234,5"], NUMBERS, "'1.234,5'"),
        (["1.234 €", "950 €"], NUMBERS, "ambiguous numbers: '1.234 €'"),
        (["$5", "€6"], NUMBERS, r"different units.*'\$5' and '€6'"),
        (["900", "1.2k"], NUMBERS, "different units"),
        (["01/01/2024", "01/02/2024"], DATES, "ambiguous dates: '01/02/2024'"),
        (["31/01/2024", "30/01/2024", "01/31/2024"], DATES, "'01/31/2024'"),
        (["2024-02-30"], DATES, "'2024-02-30'"),
    ],
)
def test_parse_text_column_error_names_column_and_value(texts, column_type, message):
    with pytest.raises(ValueError, match=f"'amount'.*{message}"):
        parse_amounts(texts, column_type)
