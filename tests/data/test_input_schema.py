"""The conversion of new input to the stored types of the training data."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from sklearn_modularity import NeighborGraph
from sklearn_modularity._data.input_schema import convert_input, infer_input_schema

FRAME = pd.DataFrame(
    {
        "income": [1200.5, np.nan, 15.0],
        "visits": [3, 0, 12],
        "member": [True, False, True],
        "joined": pd.to_datetime(["2024-01-31", None, "2023-02-01"]).as_unit("us"),
        "seen": pd.to_datetime(["2024-01-31 23:30"] * 3).as_unit("ms").tz_localize("Europe/Oslo"),
        "wait": pd.to_timedelta([1, 90_000, 30], "s").as_unit("us"),
        "plan": ["basic", None, "pro"],
        "zip": ["01234", "99999", "01234"],
        "size": pd.Categorical(["S", "L", "M"], ["S", "M", "L"], ordered=True),
        "store": pd.Categorical([7, 9, 7]),
    },
    index=[5, 3, 3],
)
PORTABLE_FRAME = FRAME.drop(columns=["size", "store"]).reset_index(drop=True)


def convert_like(batch, training_data):
    return convert_input(batch, infer_input_schema(training_data))


def round_trip_csv(frame, **read_options):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)), **read_options)


@pytest.mark.parametrize("read_options", [{}, {"dtype": str}])
def test_convert_input_restores_pandas_frame_after_csv_round_trip(read_options):
    batch = round_trip_csv(FRAME, **read_options).set_axis(FRAME.index)
    original_batch = batch.copy()
    pd.testing.assert_frame_equal(convert_like(batch, FRAME), FRAME)
    pd.testing.assert_frame_equal(batch, original_batch)


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, lambda frame: pl.from_pandas(frame).to_arrow()]
)
def test_convert_input_keeps_polars_and_arrow_container(convert):
    training_data = convert(PORTABLE_FRAME)
    converted = convert_like(convert(round_trip_csv(PORTABLE_FRAME, dtype=str)), training_data)
    assert type(converted) is type(training_data)
    assert converted.equals(training_data)


def test_convert_input_restores_polars_date_and_enum():
    batch = pl.DataFrame({"day": ["2024-01-31", None], "size": ["S", "L"]})
    frame = batch.with_columns(pl.col("day").str.to_date(), pl.col("size").cast(pl.Enum([*"SML"])))
    assert convert_like(batch, frame).schema == frame.schema
    assert convert_like(batch, frame).equals(frame)


@pytest.mark.parametrize(
    "X",
    [
        *(FRAME, FRAME.astype(object), FRAME.to_numpy(), FRAME.to_numpy().tolist()),
        *(pl.from_pandas(PORTABLE_FRAME), pa.table(PORTABLE_FRAME), FRAME.convert_dtypes()),
        *(np.eye(3), np.eye(3).astype(str), sparse.eye_array(3, format="csr")),
        pd.DataFrame({"price": ["$1,200", "?"], "vector": [[1, 2], [3, 4]], "mixed": [1, "a"]}),
        pd.DataFrame({"month": pd.period_range("2024-01", periods=2, freq="M")}),
    ],
)
def test_convert_input_keeps_values_of_training_data(X):
    converted = convert_like(X, X)
    assert type(converted) is type(X)
    if converted is not X:
        assert pd.DataFrame(converted).map(str).equals(pd.DataFrame(X).map(str))


def test_convert_input_returns_clean_frame_itself():
    assert convert_like(FRAME, FRAME) is FRAME


@pytest.mark.parametrize(
    "X",
    [
        ["a document", "another"],
        [["tokens", "of"], ["documents"]],
        [{"record": 1}],
        pd.Series(["a document", "another"]),
        np.zeros((2, 4, 4)),
        [np.zeros((4, 4))],
        NeighborGraph.from_adjacency(1 - np.eye(3)),
    ],
)
def test_infer_input_schema_returns_none_for_other_input(X):
    assert infer_input_schema(X) is None
    assert convert_input(X, None) is X


def test_convert_input_reads_placeholders_as_missing():
    batch = FRAME.assign(visits=["3", "?", "#N/A"], plan=["?", "Pro ", "new"])
    converted = convert_like(batch, FRAME)
    np.testing.assert_array_equal(converted["visits"], [3, np.nan, np.nan])
    assert converted["plan"].fillna("missing").tolist() == ["missing", "pro", "new"]


def test_convert_input_parses_text_in_arrays_and_lists():
    rows = [["1.5", 2], ["?", 4]]
    for batch in (rows, np.array(rows), np.array(rows, object)):
        converted = convert_like(batch, np.eye(2))
        assert type(converted) is type(batch)
        np.testing.assert_array_equal(converted, [[1.5, 2], [np.nan, 4]])


@pytest.mark.parametrize("names", [[0, 1], ["a", "a"]])
def test_convert_input_keeps_integer_and_duplicate_names(names):
    frame = pd.DataFrame([[1.5, 2.5]], columns=names)
    pd.testing.assert_frame_equal(convert_like(frame.astype(str), frame), frame)


def test_convert_input_accepts_text_in_column_that_was_empty():
    batch = FRAME.assign(note="called")
    assert convert_like(batch, FRAME.assign(note=np.nan)) is batch


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (FRAME.assign(visits=["3", "many", "4"]), "'visits'.*'many'"),
        (FRAME.assign(visits=FRAME["joined"]), "'visits' must hold numbers.*202"),
        (FRAME.assign(joined=45_000), "'joined' must hold dates.*45000"),
        (FRAME.assign(joined="01/02/2024"), "'joined' has ambiguous dates: '01/02/2024'"),
        (FRAME.drop(columns="plan"), "'plan' is missing"),
        (FRAME.assign(extra=1), "'extra' is unexpected"),
        (FRAME.iloc[:, ::-1], "index 0 is 'store', expected 'income'"),
        (np.eye(3), "3 features, but the training data had 10"),
    ],
)
def test_convert_input_error_names_column_and_value(batch, message):
    with pytest.raises(ValueError, match=message):
        convert_like(batch, FRAME)


def test_convert_input_rejects_reordered_integer_names():
    frame = pd.DataFrame(np.eye(3))
    with pytest.raises(ValueError, match="index 0 is 2, expected 0"):
        convert_like(frame[[2, 0, 1]], frame)
