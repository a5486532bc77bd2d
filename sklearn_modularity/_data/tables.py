"""X from any container as a `Table`, in which dates and categories are encoded as numbers."""

from collections.abc import Hashable, Mapping, Sequence, Sized
from contextlib import suppress
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._utils.persistence import register_record
from .._utils.typing import Array, Matrix
from .columns import Column
from .containers import check_container, unwrap_table
from .conversion import (
    MAX_EXACT_INTEGER,
    cast_column,
    check_integer_range,
    convert_to_category_indices,
    convert_to_numbers,
    factorize_named_column,
    get_declared_type,
    get_ordered_categories,
)
from .inference import infer_and_convert
from .schema import CATEGORIES, DATES, DURATIONS, IGNORED, NUMBERS, ORDERED_CATEGORIES, Schema

_PREAMBLE_PREFIXES = ("sep=", "```")  # Excel's separator line, and a Markdown fence


@register_record
class Table(NamedTuple):
    """A 2-D ndarray or CSR array, and the meaning of its columns.

    Dates and durations are seconds, a category is its index in `schema.categories[column]`, and a
    missing value is NaN.
    """

    values: Matrix
    schema: Schema

    def check_numbers(self, consumer: str) -> None:
        """Raise a ValueError that names `consumer` unless all columns are numeric."""
        for index, column_type in self.schema.column_types.items():
            raise ValueError(
                f"Column {self.schema.names[index]!r} holds {column_type}, which {consumer} cannot "
                "compare. Use metric='gower', drop the column, or encode it as numbers in a step "
                "of your pipeline."
            )


class ColumnSpec(NamedTuple):
    """What is known about a column. `read_table` infers the fields that are None."""

    column_type: str | None = None
    categories: Array | None = None
    text_format: str | None = None


def count_rows(X: Any) -> int:
    """Return the number of samples in X, which need not be a table."""
    check_container(X)
    if hasattr(X, "shape"):
        return int(X.shape[0])
    return len(X if isinstance(X, Sized) else np.asarray(X))


def read_numeric_matrix(X: Any) -> Matrix:
    """Return X, which must hold only numbers, as a 2-D ndarray or CSR array."""
    table = read_table(X)
    table.check_numbers("a numeric metric")
    return table.values


def is_numeric(X: Any) -> bool:
    """Return whether X is a table whose columns are all stored as numbers."""
    try:
        schema = read_table(X).schema
    except TypeError, ValueError:  # documents, records or images
        return False
    return not (schema.column_types or schema.text_formats)


def read_table(
    X: Any,
    schema: Schema | None = None,
    *,
    column_specs: Mapping[int, ColumnSpec] | None = None,
    digits_as_categories: bool = True,
) -> Table:
    """Convert X to the column types of `schema`. An array of floats is neither copied nor scanned.

    Without a schema the types are inferred, except for those that `column_specs` has by column
    index. Text that holds numbers or dates is then parsed. With `digits_as_categories`, text that
    has only repeated whole numbers is categorical, since users cast codes to text to mark them.
    """
    X = unwrap_table(X)
    frame_names = X.columns if isinstance(X, nw.DataFrame) else None
    names: Sequence[Hashable] = frame_names or range(X.shape[1])
    if schema is None:
        _check_header(frame_names or [])
        specs = column_specs or {}
    else:
        schema.check_columns(X.shape[1], frame_names)
        specs = _list_column_specs(schema)

    found = Schema(names, {}, {}, has_names=frame_names is not None)
    if all(spec.column_type in (NUMBERS, IGNORED) for spec in specs.values()):
        values = _get_numeric_values(X)
        if values is not None:
            return Table(values, schema or found)

    if sparse.issparse(X):
        X = X.toarray()
    columns = X.iter_columns() if frame_names else X.T
    default_spec = ColumnSpec(None if schema is None else NUMBERS)
    values = np.empty(X.shape, order="F")
    for index, column in enumerate(columns):
        spec = specs.get(index, default_spec)
        values[:, index], spec = _read_column(names[index], column, spec, digits_as_categories)
        _add_column_spec(found, index, spec)
    return Table(values, schema or found)


def _list_column_specs(schema: Schema) -> dict[int, ColumnSpec]:
    """Return the specification of each column that is not stored as plain numbers."""
    return {
        index: ColumnSpec(
            schema.get_type(index), schema.categories.get(index), schema.text_formats.get(index)
        )
        for index in schema.column_types.keys() | schema.text_formats.keys()
    }


def _add_column_spec(schema: Schema, index: int, spec: ColumnSpec) -> None:
    if spec.column_type not in (None, NUMBERS):
        schema.column_types[index] = spec.column_type
    if spec.categories is not None:
        schema.categories[index] = spec.categories
    if spec.text_format is not None:
        schema.text_formats[index] = spec.text_format


def _get_numeric_values(X: Any) -> Matrix | None:
    """Return the values of X if it has one numeric dtype, and None otherwise."""
    if sparse.issparse(X):
        return sparse.csr_array(X)
    if isinstance(X, nw.DataFrame):
        dtypes = set(X.schema.values())
        if len(dtypes) > 1 or not dtypes.pop().is_float():
            return None
        X = X.to_numpy()
    if X.dtype.kind in "iu" and X.itemsize == 8:
        minima = X.min(axis=0)
        maxima = X.max(axis=0)
        for index in np.flatnonzero((minima < -MAX_EXACT_INTEGER) | (maxima > MAX_EXACT_INTEGER)):
            check_integer_range(int(index), int(minima[index]), int(maxima[index]))
    return X if X.dtype.kind in "biuf" else None


def _read_column(
    name: Hashable, column: Column, spec: ColumnSpec, digits_as_categories: bool
) -> tuple[Array, ColumnSpec]:
    """Return a column as float64 of shape (n_samples,), and its completed specification."""
    if spec.column_type == IGNORED:
        return np.full(len(column), np.nan), spec
    if isinstance(column, np.ndarray) and spec.column_type in (None, NUMBERS):
        column = _cast_plain_numbers(column)
    declared_type = get_declared_type(column.dtype)
    column_type = spec.column_type or declared_type
    if column_type == declared_type and column_type in (NUMBERS, DATES, DURATIONS):
        values = cast_column(name, column)
        if values is not None:
            return values, ColumnSpec(column_type)

    categories = spec.categories
    if categories is None and spec.column_type in (None, ORDERED_CATEGORIES):
        categories = get_ordered_categories(column)
        column_type = column_type if categories is None else ORDERED_CATEGORIES

    factorized = factorize_named_column(name, column)
    if column_type is None:
        column_type, values, text_format = infer_and_convert(factorized, digits_as_categories)
        if values is not None:
            return values, ColumnSpec(column_type, text_format=text_format)
    if column_type in (CATEGORIES, ORDERED_CATEGORIES):
        values, categories = convert_to_category_indices(factorized, column_type, categories)
        return values, ColumnSpec(column_type, categories)
    values, text_format = convert_to_numbers(factorized, column_type, spec.text_format)
    return values, ColumnSpec(column_type, text_format=text_format)


def _cast_plain_numbers(column: Array) -> Array:
    """Cast Python numbers, and the numbers in a string array, which cannot store them otherwise."""
    is_python_numbers = column.dtype == object and set(map(type, column)) <= {int, float}
    if is_python_numbers or column.dtype.kind in "SU":
        with suppress(ValueError):
            return column.astype(np.float64)
    return column


def _check_header(names: Sequence[Hashable]) -> None:
    """Raise a ValueError if a CSV reader has taken a line before the header as the column names."""
    if names and str(names[0]).startswith(_PREAMBLE_PREFIXES):
        raise ValueError(
            f"The first column of X is named {names[0]!r}, which is a line before the header of a "
            "CSV file. Remove that line, or skip it as in pandas.read_csv(path, skiprows=1)."
        )
