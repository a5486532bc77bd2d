"""The conversion of one column to a column type, as float64 with NaN for missing values."""

from collections.abc import Hashable
from datetime import date, time, timedelta
from numbers import Number
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from .._utils.typing import Array
from .categories import (
    MISSING_CATEGORY,
    format_category,
    infer_categories,
    match_categories,
    sort_naturally,
)
from .columns import Column, factorize_column, to_column_array
from .schema import CATEGORIES, DATES, DURATIONS, NUMBERS, ORDERED_CATEGORIES
from .text_columns import parse_text_column
from .text_formats import convert_to_seconds

MAX_EXACT_INTEGER = 2**53
_MIN_RELATIVE_INTEGER_RANGE = 2.0**-32


class FactorizedColumn(NamedTuple):
    """Row `i` has the value `values[codes[i]]`, or a missing value if `codes[i]` is -1."""

    name: Hashable
    codes: Array
    values: list[Any]

    def map_values(self, numbers: Array) -> Array:
        """Map one number per distinct value to float64 of shape (n_samples,)."""
        return np.append(numbers, np.nan)[self.codes]


def factorize_named_column(name: Hashable, column: Column) -> FactorizedColumn:
    """Find the distinct values of a column, so that each is converted once."""
    try:
        return FactorizedColumn(name, *factorize_column(to_column_array(column)))
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"Column {name!r} holds several values in a row, but each argument must be a string "
            "or a number. Pass vectors as X by themselves."
        ) from error


def get_declared_type(dtype: Any) -> str | None:
    """Return the column type of a narwhals or NumPy dtype, or None if it depends on the values."""
    if isinstance(dtype, np.dtype):
        return NUMBERS if dtype.kind in "biuf" else {"M": DATES, "m": DURATIONS}.get(dtype.kind)
    if dtype.is_numeric() or dtype == nw.Boolean:
        return NUMBERS
    if dtype in (nw.Datetime, nw.Date):
        return DATES
    if dtype == nw.Duration:
        return DURATIONS
    return CATEGORIES if dtype in (nw.Categorical, nw.Enum) else None


def get_ordered_categories(column: Column) -> Array | None:
    """Return the categories of an ordered categorical dtype, as an object array of str."""
    if not (isinstance(column, nw.Series) and nw.is_ordered_categorical(column)):
        return None
    dtype = column.dtype
    values = dtype.categories if isinstance(dtype, nw.Enum) else column.cat.get_categories()
    return np.array([format_category(value) for value in values], object)


def get_value_type(value: Any) -> str:
    """Return the column type of a value that is not missing. Text is CATEGORIES."""
    if isinstance(value, str):
        return CATEGORIES
    if isinstance(value, Number | np.bool_):
        return NUMBERS
    if isinstance(value, date) or hasattr(value, "to_timestamp"):  # a pandas Period
        return DATES
    return DURATIONS if isinstance(value, timedelta | time) else CATEGORIES


def cast_column(name: Hashable, column: Column) -> Array | None:
    """Cast numbers, dates or durations without a Python loop, or return None if that needs one."""
    if isinstance(column, nw.Series) and get_declared_type(column.dtype) == NUMBERS:
        # Arrow refuses to cast large integers, and NumPy has no decimals or 128-bit integers.
        has_numpy_dtype = column.dtype in (nw.Float64, nw.Int64, nw.UInt64)
        values = (column if has_numpy_dtype else column.cast(nw.Float64)).to_numpy()
        values = values.astype(np.float64, copy=False)
        if column.dtype.is_integer() and np.any(np.abs(values) >= MAX_EXACT_INTEGER):
            check_integer_range(name, int(column.min()), int(column.max()))
        return values
    array = column.to_numpy() if isinstance(column, nw.Series) else column
    if array.dtype.kind in "mM":
        microseconds = array.astype(f"{array.dtype.kind}8[us]").view("m8[us]")
        return microseconds / np.timedelta64(1, "s")
    return array.astype(np.float64) if array.dtype.kind in "biuf" else None


def check_integer_range(name: Hashable, minimum: int, maximum: int) -> None:
    """Raise a ValueError if integers differ mainly in the digits that float64 does not store."""
    magnitude = max(-minimum, maximum)
    value_range = maximum - minimum
    if magnitude > MAX_EXACT_INTEGER and 0 < value_range < magnitude * _MIN_RELATIVE_INTEGER_RANGE:
        raise ValueError(
            f"Column {name!r} has integers beyond 2**53, from {minimum} to {maximum}, that float64 "
            "cannot distinguish. Subtract the minimum, or drop the column if it is an id."
        )


def convert_to_numbers(
    column: FactorizedColumn, column_type: str, text_format: str | None = None
) -> tuple[Array, str | None]:
    """Convert a column to NUMBERS, or to DATES or DURATIONS in seconds.

    `text_format` is preferred for text. Returns float64 of shape (n_samples,), and the format
    that was used, which is None if the column has no text.
    """
    numbers = np.full(len(column.values), np.nan)
    text_indices = []
    for index, value in enumerate(column.values):
        if isinstance(value, str):
            text_indices.append(index)
        elif get_value_type(value) != column_type:
            raise ValueError(
                f"Column {column.name!r} must hold {column_type}, but has the value {value!r}."
            )
        elif column_type == NUMBERS:
            numbers[index] = float(value)
        else:
            is_period = hasattr(value, "to_timestamp")
            numbers[index] = convert_to_seconds(value.to_timestamp() if is_period else value)
    if not text_indices:
        return column.map_values(numbers), None
    texts = [column.values[index] for index in text_indices]
    numbers[text_indices], text_format = parse_text_column(
        column.name, texts, column_type, text_format
    )
    return column.map_values(numbers), text_format


def convert_to_category_indices(
    column: FactorizedColumn, column_type: str, categories: Array | None
) -> tuple[Array, Array]:
    """Convert a column to indices in `categories`, which are inferred if they are None.

    Returns float64 of shape (n_samples,), and the categories. An unseen value gets
    `len(categories)`, but among ORDERED_CATEGORIES it is an error.
    """
    if categories is not None:
        indices = match_categories(column.values, categories)
    else:
        counts = np.bincount(column.codes + 1, minlength=len(column.values) + 1)[1:]
        categories, indices = infer_categories(column.values, counts)
        if column_type == ORDERED_CATEGORIES:
            categories = sort_naturally(categories)
            indices = match_categories(column.values, categories)
    is_unseen = indices == len(categories)
    if column_type == ORDERED_CATEGORIES and is_unseen.any():
        raise ValueError(
            f"Column {column.name!r} has the value {column.values[is_unseen.argmax()]!r}, which "
            f"is not among its ordered categories {list(categories)}."
        )
    return column.map_values(np.where(indices == MISSING_CATEGORY, np.nan, indices)), categories
