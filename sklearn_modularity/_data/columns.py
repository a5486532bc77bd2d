"""One column of any container, as its distinct values and a code for each row."""

from collections import defaultdict
from itertools import count
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._utils.typing import Array

type Column = nw.Series[Any] | Array


def rename_duplicate_columns(data: Any) -> Any:
    """Append the column index to the names of a pandas frame if they are not unique.

    Neither narwhals nor scikit-learn accepts duplicate names. Other data is returned as it is.
    """
    if nw.dependencies.is_pandas_dataframe(data) and data.columns.has_duplicates:
        unique_names = [f"{name} ({index})" for index, name in enumerate(data.columns)]
        return data.set_axis(unique_names, axis=1)
    return data


def wrap_frame(data: Any) -> Any:
    """Wrap a pandas, polars or Arrow frame or series in narwhals. Return other data as it is."""
    if isinstance(data, np.ndarray | nw.DataFrame):  # faster than the type checks of narwhals
        return data
    pyarrow = nw.dependencies.get_pyarrow()
    if pyarrow and isinstance(data, pyarrow.Array):  # narwhals accepts chunked arrays only
        data = pyarrow.chunked_array([data])
    data = rename_duplicate_columns(data)
    return nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)


def to_column_array(column: Any) -> Any:
    """Convert a column without loss to an ndarray, or to a pandas object with `factorize`."""
    if isinstance(column, nw.Series):
        native_column = column.to_native()
        is_pandas = hasattr(native_column, "factorize")
        # NumPy has no 128-bit integers, and converts integers with missing values to floats.
        if not is_pandas and (column.null_count() or column.dtype in (nw.Int128, nw.UInt128)):
            column = column.to_list()
        else:
            column = native_column
    if hasattr(column, "factorize") and not isinstance(column.dtype, np.dtype):
        return column
    if np.ma.is_masked(column):
        column = column.tolist()
    if isinstance(column, list | tuple) and column and isinstance(column[0], tuple):
        return np.fromiter(column, object, len(column))
    return np.asarray(column, dtype=object if isinstance(column, list | tuple) else None)


def factorize_column(column: Any) -> tuple[Array, list[Any]]:
    """Return integer codes of shape (n_samples,) and the distinct values that they index.

    `column` is a result of `to_column_array`. The code of None, NaN, NaT and pandas.NA is -1.
    """
    if not isinstance(column, np.ndarray):
        codes, distinct_values = column.factorize()
        return codes, distinct_values.tolist()

    if column.dtype.kind in "biufmM":
        sorted_values = np.unique(column)
        codes = sorted_values.searchsorted(column)
        if column.dtype.kind in "mM":  # tolist converts nanoseconds to integers
            sorted_values = sorted_values.astype(f"{column.dtype.kind}8[us]")
        values = sorted_values.tolist()
    else:
        code_by_value: dict[Any, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(code_by_value.__getitem__, column.tolist()), np.intp, len(column))
        values = list(code_by_value)

    is_known = np.array([not _is_missing(value) for value in values], bool)
    if is_known.all():
        return codes, values
    known_codes = np.where(is_known, is_known.cumsum() - 1, -1)
    return known_codes[codes], [values[code] for code in np.flatnonzero(is_known)]


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return False
    is_self_equal = value == value  # False for NaN and NaT, and pandas.NA for pandas.NA
    return value is None or not (isinstance(is_self_equal, bool | np.bool_) and is_self_equal)
