"""X in any container."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from sklearn_modularity import (
    modularity_score,
)
from sklearn_modularity._data.input_schema import infer_input_schema
from sklearn_modularity._data.tables import count_rows, read_table

from ..optional import import_or_skip
from ..oracles import compute_reference_score, make_gaussian_clusters

X, y = make_gaussian_clusters(120, 6, cluster_std=6)
X_INTEGERS = np.round(X * 20)
NOISY_LABELS = np.where(np.arange(120) % 5, y, -1)


def make_read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def make_unsorted_csr(X):
    row_count, column_count = X.shape
    columns = np.tile(np.arange(column_count)[::-1], row_count)
    return sparse.csr_array((X[:, ::-1].ravel(), columns, np.arange(row_count + 1) * column_count))


@pytest.mark.parametrize(
    "convert",
    [
        *(make_read_only, np.asfortranarray, np.ndarray.tolist, np.ma.array, make_unsorted_csr),
        *(sparse.csc_array, sparse.coo_matrix, sparse.lil_array, pd.DataFrame, pl.DataFrame),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X[::-1].copy()[::-1],
        lambda X: pd.DataFrame(X).convert_dtypes(),
        lambda X: pd.DataFrame(X).astype({0: int, 1: "float32", 2: "Int64"}),
        lambda X: pl.DataFrame(X).cast({"column_0": pl.Int32}),
        lambda X: sparse.csr_matrix(X).todense(),
        lambda X: pa.table(dict(zip("abcdef", X.T, strict=True))),
        lambda X: pd.DataFrame(X, columns=list("aabbcc")),
        lambda X: pd.DataFrame(X).astype(object),
        lambda X: pd.DataFrame(X).map(Decimal),
        lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
        lambda X: pd.DataFrame(X).astype("float64[pyarrow]"),
        lambda X: pd.DataFrame(X).astype("Float64"),
        lambda X: pd.Series(list(X)),
        lambda X: pd.Series(list(X)).to_numpy(),
        lambda X: pl.Series(X),
        lambda X: pa.array(X.tolist()),
        lambda X: X[:, :, None],
        lambda X: X.astype(str),
        *(
            lambda X, dtype=dtype: X.astype(dtype)
            for dtype in (np.int16, np.int64, np.float16, np.float32, np.longdouble, ">f8", object)
        ),
    ],
)
def test_read_table_accepts_container(convert):
    assert modularity_score(convert(X_INTEGERS), y) == modularity_score(X_INTEGERS, y)


@pytest.mark.parametrize("convert", [pd.Series, pl.Series, pa.array])
def test_read_table_reads_series_as_one_column(convert):
    assert modularity_score(convert(X[:, 0]), y) == modularity_score(X[:, :1], y)


def test_read_table_accepts_booleans_and_memmap(tmp_path):
    assert modularity_score(X > 0, y) == modularity_score((X > 0).astype(float), y)
    np.save(tmp_path / "x.npy", X)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert modularity_score(mapped, y) == pytest.approx(compute_reference_score(X, y))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_modularity_score_does_not_modify_input(metric):
    values = np.round(X / 8)  # with ties, and with zeros of both signs
    dense, X_sparse, labels = values.copy(), make_unsorted_csr(values), NOISY_LABELS.copy()
    modularity_score(dense, labels, metric=metric)
    modularity_score(X_sparse, labels, metric=metric)
    assert dense.tobytes() == values.tobytes()
    assert np.array_equal(X_sparse.indices, make_unsorted_csr(values).indices)
    assert np.array_equal(X_sparse.data, make_unsorted_csr(values).data)
    assert np.array_equal(labels, NOISY_LABELS)


def test_read_table_does_not_copy_float_array():
    assert read_table(X).values is X


@pytest.mark.parametrize("dtype", [pl.Int128, pl.UInt128])
def test_read_table_accepts_128_bit_integers(dtype):
    frame = pl.DataFrame({"count": [1, 2**100, None]}, schema={"count": dtype})
    np.testing.assert_array_equal(read_table(frame).values[:, 0], [1, 2.0**100, np.nan])
    labels = pl.Series([2**100 + int(label) for label in y], dtype=dtype)
    assert modularity_score(X, labels) == modularity_score(X, y)


def test_read_table_rejects_integers_that_floats_cannot_distinguish():
    frame = pl.DataFrame({"key": [2**100, 2**100 + 1, None]}, schema={"key": pl.Int128})
    with pytest.raises(ValueError, match=r"'key' has integers beyond 2\*\*53"):
        read_table(frame)


@pytest.mark.parametrize("function", [read_table, count_rows, infer_input_schema])
def test_anndata_error_names_obsm(function):
    anndata = import_or_skip("anndata")
    with pytest.raises(TypeError, match=r"AnnData.*obsm"):
        function(anndata.AnnData(X))


def test_read_table_converts_to_types_of_schema():
    frame = pd.DataFrame(
        {
            "income": [1200, 900, 15],
            "joined": pd.to_datetime(["1970-01-02", "1970-01-31", "1970-01-01"]),
            "plan": ["basic", "pro", "pro"],
            "zip": ["01234", "99999", "01234"],
        }
    )
    batch = pd.DataFrame(
        {
            "income": ["1,200", "?", 15],
            "joined": ["02/01/1970", "31/01/1970", ""],
            "plan": ["PRO ", "new", "?"],
            "zip": [1234, 99999, None],
        }
    )
    expected = [[1200, 86_400, 1, 0], [np.nan, 30 * 86_400, 2, 1], [15, np.nan, np.nan, np.nan]]
    np.testing.assert_array_equal(read_table(batch, read_table(frame).schema).values, expected)
    with pytest.raises(ValueError, match=r"'income'.*'plenty'"):
        read_table(batch.assign(income="plenty"), read_table(frame).schema)
