"""The conversion of new input to the form in which a user's pipeline saw the training data.

`read_table` interprets columns, so that "$1,200" is a number. An input schema records how they
were stored, since the pipeline may expect that text and parse it by itself.
"""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._utils.typing import Array
from .categories import MISSING_CATEGORY, format_category, match_categories
from .columns import Column, wrap_frame
from .containers import check_container, convert_to_array
from .conversion import (
    FactorizedColumn,
    convert_to_numbers,
    factorize_named_column,
    get_declared_type,
    get_value_type,
)
from .schema import CATEGORIES, DURATIONS, IGNORED, NUMBERS, Schema

_MAX_STORED_CATEGORIES = 1000  # more distinct values are ids or free text


def infer_input_schema(X: Any) -> Schema | None:
    """Record the name and the stored type of each column of the training data.

    Returns None if X is not a table, as documents, images and graphs are not. An array of numbers
    is neither copied nor scanned.
    """
    table = _unwrap_if_tabular(X)
    if table is None:
        return None
    has_names = isinstance(table, nw.DataFrame)
    schema = Schema(table.columns if has_names else range(table.shape[1]), {}, {}, has_names)
    if not has_names and get_declared_type(table.dtype) == NUMBERS:
        return schema
    for index, column in enumerate(table.iter_columns() if has_names else table.T):
        column_type, categories = _infer_stored_type(schema.names[index], column)
        if column_type != NUMBERS:
            schema.column_types[index] = column_type
        if categories is not None:
            schema.categories[index] = categories
        if get_declared_type(column.dtype) is None:
            schema.dtypes[index] = nw.Object()
        elif has_names and column.dtype != nw.Float64:
            schema.dtypes[index] = column.dtype
    return schema


def convert_input(X: Any, schema: Schema | None) -> Any:
    """Check the columns of X against `infer_input_schema`'s result, and restore their types.

    The result has the container of X, and is X itself if no column needs a conversion. Numbers
    and dates that arrive as text are parsed, and placeholders such as "?" become missing values.
    A value that cannot be converted raises a ValueError with the column and the value.
    """
    check_container(X)
    table = None if schema is None else _unwrap_if_tabular(X)
    if schema is None or table is None:
        return X
    is_frame = isinstance(table, nw.DataFrame)
    schema.check_columns(table.shape[1], table.columns if is_frame else None)
    if sparse.issparse(table):
        return X

    if is_frame:
        dtypes = list(table.schema.values())
    elif get_declared_type(table.dtype) == NUMBERS and not schema.column_types:
        return X
    else:
        dtypes = [table.dtype] * table.shape[1]
    converted_columns = {}
    for index, dtype in enumerate(dtypes):
        column_type = schema.get_type(index)
        has_fitted_type = column_type == get_declared_type(dtype) and column_type != CATEGORIES
        if column_type != IGNORED and not has_fitted_type:
            converted = _convert_column(table[:, index], schema, index)
            if converted is not None:
                converted_columns[index] = converted

    if not converted_columns:
        return X
    if is_frame:
        return _replace_frame_columns(X, table, converted_columns, schema)
    return _replace_array_columns(X, table, converted_columns, schema)


def _unwrap_if_tabular(X: Any) -> Any:
    """Return X as a narwhals frame, a 2-D ndarray or a sparse array, or None if it is no table."""
    check_container(X)
    table = wrap_frame(X)
    if isinstance(table, list | tuple) and table and _is_flat_row(table[0]):
        with suppress(ValueError):  # sequences of different lengths
            table = convert_to_array(table)
    is_container = isinstance(table, nw.DataFrame | np.ndarray) or sparse.issparse(table)
    return table if is_container and len(table.shape) == 2 else None


def _is_flat_row(row: Any) -> bool:
    return isinstance(row, list | tuple) or (isinstance(row, np.ndarray) and row.ndim == 1)


def _infer_stored_type(name: Hashable, column: Column) -> tuple[str, Array | None]:
    """Return the type of a column, and its categories if they are few.

    The categories end with None if the column has missing values. A column that has no values,
    or values of several types, is IGNORED.
    """
    declared_type = get_declared_type(column.dtype)
    if declared_type is not None and declared_type != CATEGORIES:
        # CSV readers give an empty column a float dtype, whatever it is meant to hold.
        is_empty = (
            isinstance(column, nw.Series)
            and column[:1].null_count() > 0
            and column.null_count() == len(column)
        )
        return (IGNORED if is_empty else declared_type), None
    try:
        _, codes, values = factorize_named_column(name, column)
    except TypeError:  # vectors or records
        return IGNORED, None

    is_text = bool(values) and all(isinstance(value, str) for value in values)
    if not is_text and declared_type is None:
        value_types = {get_value_type(value) for value in values}
        is_uniform = len(value_types) == 1 and CATEGORIES not in value_types
        return (value_types.pop() if is_uniform else IGNORED), None
    if len(values) > _MAX_STORED_CATEGORIES:
        return (CATEGORIES if is_text else IGNORED), None
    missing_marker = [None] if np.any(codes < 0) else []
    return CATEGORIES, np.fromiter([*values, *missing_marker], object)


def _convert_column(column: Column, schema: Schema, index: int) -> Array | None:
    """Return a column as float64, datetime64, timedelta64 or object, or None to leave it as is."""
    column_type = schema.get_type(index)
    factorized = factorize_named_column(schema.names[index], column)
    was_objects = schema.dtypes.get(index) == nw.Object
    if column_type == CATEGORIES:
        converted = _restore_categories(factorized, schema.categories.get(index, ()))
        if converted is None:
            return None
        is_unchanged = converted == factorized.values and len(converted) > 0
        if is_unchanged and (was_objects or get_declared_type(column.dtype) == CATEGORIES):
            return None
        return np.fromiter([*converted, None], object)[factorized.codes]

    has_fitted_type = {get_value_type(value) for value in factorized.values} == {column_type}
    if has_fitted_type and was_objects:
        return None
    numbers, _ = convert_to_numbers(factorized, column_type)
    if column_type == NUMBERS:
        return numbers
    durations = np.round(numbers * 1e6).astype("m8[us]")
    return durations if column_type == DURATIONS else durations.view("M8[us]")


def _restore_categories(
    column: FactorizedColumn, fitted_values: Sequence[Any] | Array
) -> list[Any] | None:
    """Return each distinct value as the training data spelled it, or None to leave them as is."""
    categories = [value for value in fitted_values if value is not None]
    accepts_missing = len(categories) < len(fitted_values)
    is_text = all(isinstance(category, str) for category in categories)
    restored_values = []
    for value, index in zip(
        column.values, match_categories(column.values, categories), strict=True
    ):
        if 0 <= index < len(categories):
            restored_values.append(categories[index])
        elif index == MISSING_CATEGORY and (accepts_missing or not is_text):
            restored_values.append(None)
        elif isinstance(value, str) or not is_text:
            restored_values.append(value)
        elif get_value_type(value) == NUMBERS and value % 1 == 0:
            restored_values.append(format_category(value))
        else:
            return None  # fractions and dates have many text formats
    return restored_values


def _replace_frame_columns(
    X: Any, frame: nw.DataFrame[Any], columns: dict[int, Array], schema: Schema
) -> Any:
    new_columns = {
        index: _create_series(values, schema.dtypes.get(index), frame.implementation)
        for index, values in columns.items()
    }
    if frame.implementation.is_pandas():  # its names may be integers or duplicates
        X = X.copy(deep=False)
        for index, series in new_columns.items():
            X.isetitem(index, series.to_native().array)
        return X
    names = frame.columns
    return frame.with_columns(
        series.alias(names[index]) for index, series in new_columns.items()
    ).to_native()


def _create_series(values: Array, fitted_dtype: Any, backend: Any) -> nw.Series[Any]:
    """Create a series, with `fitted_dtype` if that can store the values without loss."""
    if fitted_dtype == nw.Object:
        fitted_dtype = None
    if values.dtype == object:
        is_text = all(isinstance(value, str | None) for value in values)
        dtype = nw.String() if is_text else None
        series = nw.new_series("", values.tolist(), dtype, backend=backend)
        if fitted_dtype is None:
            return series
        is_known_enum = fitted_dtype == nw.Enum and set(values) <= {*fitted_dtype.categories, None}
        return series.cast(fitted_dtype if is_known_enum else nw.Categorical)

    series = nw.new_series("", values, backend=backend)
    if values.dtype.kind == "f":
        if np.isnan(values).any():
            return series.fill_nan(None)
        is_integral = fitted_dtype is not None and not fitted_dtype.is_float()
        if is_integral and np.all(np.abs(values) < 2**53) and np.all(values % 1 == 0):
            is_boolean = fitted_dtype == nw.Boolean and np.isin(values, (0, 1)).all()
            return series.cast(nw.Boolean if is_boolean else nw.Int64)
        return series
    if getattr(fitted_dtype, "time_zone", None):
        series = series.dt.replace_time_zone("UTC").dt.convert_time_zone(fitted_dtype.time_zone)
    is_castable = fitted_dtype is not None and not (fitted_dtype == nw.Date and backend.is_pandas())
    return series.cast(fitted_dtype) if is_castable else series


def _replace_array_columns(X: Any, array: Array, columns: dict[int, Array], schema: Schema) -> Any:
    result = array.astype(object)
    for index, values in columns.items():
        result[:, index] = values.astype(object)
    if not schema.column_types:
        result = result.astype(np.float64)
    return result.tolist() if isinstance(X, list | tuple) else result
