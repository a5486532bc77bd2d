"""The encoding of a table as numbers whose euclidean distances are meaningful."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._data.containers import unwrap_table
from .._data.schema import IGNORED, Schema
from .._data.tables import Table, read_table
from .._utils.persistence import VersionedMixin
from .._utils.typing import Array, Matrix
from .column_encoders import (
    ColumnEncoder,
    compute_output_offsets,
    encode_columns,
    find_missing_rows,
)
from .column_options import ColumnOptions, check_column_options
from .fitting import fit_column_encoders
from .sparse_output import bypass_set_output_for_sparse


@bypass_set_output_for_sparse
class MixedTableEncoder(VersionedMixin, TransformerMixin, BaseEstimator):
    """Encode a table of numbers, dates, text and missing values for clustering.

    Text that holds numbers or dates is parsed. Numeric columns are scaled robustly, after a
    logarithm if they are skewed. Categories become one-hot columns, weighted by how well another
    column predicts them. Discrete values get jitter that depends only on the values of their row,
    so that the gaps between them do not look like gaps between clusters. Missing numbers are
    imputed from similar rows. Ids, free text, constant columns, and discrete columns that are
    unrelated to all others are dropped.

    Embeddings, pixels, principal components and sparse input pass through unchanged.

    Parameters
    ----------
    column_types : dict or None, default=None
        Types by column name, or by index for an array, in place of the inferred ones: "numeric",
        "log", "categorical", "ordinal", "date" or "drop". "ordinal" takes the order of an ordered
        dtype, and otherwise sorts the values. A list of categories in place of a type gives the
        order explicitly. A column that has a type here is not dropped as an id or as unrelated.
    column_weights : dict or None, default=None
        Non-negative weights by column name, in place of the fitted ones. A standardized numeric
        column has the weight 1, and the weight 0 drops a column.

    Attributes
    ----------
    decisions_ : dict
        A description of the encoding of each column, by its name or index.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (`n_features_in_`,)
        The column names, if they are all strings.

    Examples
    --------
    >>> from sklearn_modularity import MixedTableEncoder
    >>> table = [[f"${20_000 + 900.5 * i:,}", 0.1 * (i % 17), "same", i] for i in range(40)]
    >>> MixedTableEncoder().fit(table).decisions_  # doctest: +NORMALIZE_WHITESPACE
    {0: 'read as numbers, standardized', 1: 'standardized', 2: 'dropped: constant',
     3: 'dropped: an id'}
    """

    _schema: Schema
    _column_encoders: list[ColumnEncoder] | None  # None after a fit on sparse input
    _imputer: Any  # has `transform`, as DonorImputer and KNNImputer do

    def __init__(
        self,
        *,
        column_types: Mapping[Any, str | Sequence[Any]] | None = None,
        column_weights: Mapping[Any, float] | None = None,
    ) -> None:
        self.column_types = column_types
        self.column_weights = column_weights

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose and fit an encoding for each column.

        Parameters
        ----------
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            The table.
        y : None
            Ignored.

        Returns
        -------
        self : MixedTableEncoder
            The fitted encoder.
        """
        self._fit_table(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Matrix:
        """Fit the encoder and encode X, which is read only once.

        Parameters
        ----------
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            The table.
        y : None
            Ignored.

        Returns
        -------
        X_encoded : {ndarray, sparse array} of shape (n_samples, n_features_out)
            The same as `fit(X).transform(X)`.
        """
        return self._encode_values(self._fit_table(X))

    def transform(self, X: Any) -> Matrix:
        """Encode each row, independently of the other rows.

        Parameters
        ----------
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            A table with the columns of the training data. Each is converted to its fitted type.

        Returns
        -------
        X_encoded : {ndarray, sparse array} of shape (n_samples, n_features_out)
            The numeric columns, followed by the one-hot columns. A missing or unseen category
            gets zeros.
        """
        return self._encode_values(self._read_values(X))

    def find_empty_rows(self, X: Any) -> Array:
        """Find the rows that have a missing value in every column that is not dropped.

        Parameters
        ----------
        X : {array-like, dataframe, sparse matrix} of shape (n_samples, n_features)
            A table with the columns of the training data.

        Returns
        -------
        is_empty : ndarray of shape (n_samples,)
            True for a row whose encoding is entirely imputed. All False if no column is used.
        """
        values = self._read_values(X)
        if not self._column_encoders:
            return np.zeros(values.shape[0], bool)
        return find_missing_rows(values, [encoder.index for encoder in self._column_encoders])

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the encoded columns.

        Parameters
        ----------
        input_features : array-like of str or None, default=None
            The input names. They must equal `feature_names_in_` if that is defined.

        Returns
        -------
        feature_names_out : ndarray of shape (n_features_out,)
            The input name for a numeric column, and "name=category" for a one-hot column.
        """
        input_names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        if self._column_encoders is None:
            return input_names
        output_names = []
        for encoder in self._column_encoders:
            output_names += encoder.get_output_names(str(input_names[encoder.index]))
        return np.array(output_names or ["constant"], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        tags.input_tags.categorical = True
        return tags

    def _fit_table(self, X: Any) -> Matrix:
        """Fit the encoder, and return the values of X. An error leaves the encoder unchanged."""
        container = unwrap_table(X)
        is_frame = isinstance(container, nw.DataFrame)
        names: Sequence[Hashable] = container.columns if is_frame else range(container.shape[1])
        options = check_column_options(self.column_types, self.column_weights, names)
        if sparse.issparse(container):
            _check_no_options(options)
        table = read_table(container, column_specs=options.specs, digits_as_categories=False)
        values = table.values if sparse.issparse(container) else _to_dense_floats(table.values)
        _check_finite(values, table.schema, _list_dropped(options))

        if sparse.issparse(values):
            encoders = imputer = None
            decisions: dict[int, str] = {}
            schema = table.schema
        else:
            encoders, imputer, decisions = fit_column_encoders(Table(values, table.schema), options)
            schema = ignore_unused_columns(table.schema, encoders)
        validate_data(self, container, skip_check_array=True)
        self._schema = schema
        self._column_encoders = encoders
        self._imputer = imputer
        self.decisions_ = {names[index]: decisions[index] for index in sorted(decisions)}
        return values

    def _read_values(self, X: Any) -> Matrix:
        check_is_fitted(self)
        container = unwrap_table(X)
        validate_data(self, container, reset=False, skip_check_array=True)
        values = read_table(container, self._schema).values
        if self._column_encoders is not None:
            values = _to_dense_floats(values)
        types = self._schema.column_types
        _check_finite(values, self._schema, {index for index in types if types[index] == IGNORED})
        return values

    def _encode_values(self, values: Matrix) -> Matrix:
        if self._column_encoders is None:
            return values
        encoded = encode_columns(self._column_encoders, values)
        incomplete_rows = np.flatnonzero(np.isnan(encoded).any(axis=1))
        if len(incomplete_rows):
            encoded[incomplete_rows] = self._imputer.transform(encoded[incomplete_rows])
        return encoded

    def _get_input_indices(self) -> Array:
        """Return the input column of each output column. A constant output counts as column 0."""
        if self._column_encoders is None:
            return np.arange(self.n_features_in_)
        if not self._column_encoders:
            return np.zeros(1, int)
        output_counts = np.diff(compute_output_offsets(self._column_encoders))
        return np.repeat([encoder.index for encoder in self._column_encoders], output_counts)


def ignore_unused_columns(schema: Schema, encoders: Sequence[ColumnEncoder]) -> Schema:
    """Return a schema under which dropped columns are not converted, and store no categories."""
    used_indices = {encoder.index for encoder in encoders}
    unused_indices = set(range(len(schema.names))) - used_indices
    return replace(
        schema,
        column_types=schema.column_types | dict.fromkeys(unused_indices, IGNORED),
        categories={
            index: schema.categories[index] for index in used_indices & schema.categories.keys()
        },
    )


def _list_dropped(options: ColumnOptions) -> set[int]:
    return {index for index, column_type in options.types.items() if column_type == "drop"}


def _check_no_options(options: ColumnOptions) -> None:
    if options.types or options.weights:
        raise ValueError(
            "column_types and column_weights need dense input, but X is sparse. Pass X.toarray()."
        )


def _to_dense_floats(values: Matrix) -> Array:
    """Convert without loss to an ndarray of float32 or float64, in the same memory layout."""
    values = values.toarray() if sparse.issparse(values) else values
    return values.astype(
        np.float32 if np.can_cast(values.dtype, np.float32) else np.float64, copy=False
    )


def _check_finite(values: Matrix, schema: Schema, ignored_indices: set[int]) -> None:
    if sparse.issparse(values):
        infinite_indices = values.indices[np.isinf(values.data)]
    else:
        infinite_indices = np.flatnonzero(np.isinf(values).any(axis=0))
    invalid_indices = set(infinite_indices.tolist()) - ignored_indices
    if invalid_indices:
        raise ValueError(
            f"Column {schema.names[min(invalid_indices)]!r} contains infinity. Replace it with NaN "
            "to mark it as missing."
        )
