"""The fitted transformer of each column, and the function that replays them.

The distance between two integers or categories is a gap in the data, which a neighbor graph
cannot tell from the gap between two clusters. Jitter (dequantization) fills those gaps.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .._utils.persistence import register_record
from .._utils.typing import Array
from .row_hash import draw_uniform, hash_rows
from .scaling import ColumnScaling


@register_record
@dataclass(frozen=True)
class NumericColumnEncoder:
    """Encodes numbers, dates or ordered categories as one column. The defaults keep the values.

    Attributes
    ----------
    index : int
        The index of the input column.
    hash_key : int
        The multiplier of this column in the row hash, and the key of its jitter.
    jitter_width : float
        The width of the uniform noise that is added before scaling.
    scaling : ColumnScaling
        The scaling.
    weight : float
        The factor that is applied after scaling.
    masked_value : float or None
        A value that is encoded as missing.
    """

    index: int
    hash_key: int = 0
    jitter_width: float = 0.0
    scaling: ColumnScaling = field(default_factory=ColumnScaling)
    weight: float = 1.0
    masked_value: float | None = None

    @property
    def output_count(self) -> int:
        """The number of output columns."""
        return 1

    @property
    def has_jitter(self) -> bool:
        """Whether `encode_values` needs the row hashes."""
        return self.jitter_width > 0

    @property
    def is_identity(self) -> bool:
        """Whether the output equals the input."""
        is_unscaled = self.weight == 1 and self.scaling == _IDENTITY_SCALING
        return is_unscaled and not self.has_jitter and self.masked_value is None

    def encode_values(self, values: Array, row_hashes: Array, output: Array) -> None:
        """Write the encoding of `values` (n_samples,) to `output` (n_samples, 1). NaN stays NaN."""
        if self.masked_value is not None:
            values = np.where(values == self.masked_value, np.nan, values)
        if self.has_jitter:
            values = values + self.jitter_width * (draw_uniform(row_hashes, self.hash_key) - 0.5)
        np.multiply(self.scaling.scale_values(values), self.weight, out=output[:, 0])

    def get_output_names(self, input_name: str) -> list[str]:
        """Return the name of the output column."""
        return [input_name]


@register_record
@dataclass(frozen=True, eq=False)
class CategoricalColumnEncoder:
    """Encodes categories as one-hot columns. An unseen value gets zeros.

    Attributes
    ----------
    index : int
        The index of the input column.
    known_values : ndarray of shape (n_categories,)
        The sorted values of the `Table` column that have an output column.
    output_indices : ndarray of shape (n_categories,)
        The output column of each known value. Rare categories share the last one.
    labels : list of str
        The category of each output column.
    weight : float
        The mean value of a non-zero output.
    hash_key : int
        The multiplier of this column in the row hash.
    jitter_key : int or None
        If not None, each row is multiplied by a uniform draw from 0 to 2, which connects all
        categories at the origin. The dummies of one variable share a key.
    missing_output : float
        The output for a missing value: 0, or NaN to have it imputed.
    """

    index: int
    known_values: Array
    output_indices: Array
    labels: list[str]
    weight: float
    hash_key: int = 0
    jitter_key: int | None = None
    missing_output: float = 0.0

    @property
    def output_count(self) -> int:
        """The number of output columns."""
        return len(self.labels)

    @property
    def has_jitter(self) -> bool:
        """Whether `encode_values` needs the row hashes."""
        return self.jitter_key is not None

    @property
    def is_identity(self) -> bool:
        """Whether the output equals the input."""
        return False

    def encode_values(self, values: Array, row_hashes: Array, output: Array) -> None:
        """Write the encoding of `values` (n_samples,) to the zeros in `output`."""
        positions = self.known_values[:-1].searchsorted(values)
        magnitudes = np.where(self.known_values[positions] == values, self.weight, 0.0)
        if self.jitter_key is not None:
            magnitudes *= 2 * draw_uniform(row_hashes, self.jitter_key)
        output[np.arange(len(values)), self.output_indices[positions]] = magnitudes
        output[np.flatnonzero(np.isnan(values))] = self.missing_output

    def get_output_names(self, input_name: str) -> list[str]:
        """Return the names of the output columns."""
        return [f"{input_name}={label}" for label in self.labels]


type ColumnEncoder = NumericColumnEncoder | CategoricalColumnEncoder

_IDENTITY_SCALING = ColumnScaling()


def encode_columns(encoders: Sequence[ColumnEncoder], values: Array) -> Array:
    """Apply each encoder to its column of the float array `values`, and concatenate the outputs.

    Missing numbers stay NaN. Without encoders, the result is one column of zeros.
    """
    if not encoders:
        return np.zeros((len(values), 1), values.dtype)
    indices = [encoder.index for encoder in encoders]
    inputs = select_columns(values, indices)
    if all(encoder.is_identity for encoder in encoders):
        return inputs.copy(order="K") if inputs is values else inputs

    row_hashes = np.zeros(0, np.uint64)
    if any(encoder.has_jitter for encoder in encoders):
        hash_keys = np.array([encoder.hash_key for encoder in encoders], np.uint64)
        row_hashes = hash_rows(values, indices, hash_keys)
    offsets = compute_output_offsets(encoders)
    encoded = np.zeros((len(values), offsets[-1]), values.dtype, order="F")
    for position, encoder in enumerate(encoders):
        column = np.ascontiguousarray(inputs[:, position], np.float64)
        output = encoded[:, offsets[position] : offsets[position + 1]]
        encoder.encode_values(column, row_hashes, output)
    return encoded


def compute_output_offsets(encoders: Sequence[ColumnEncoder]) -> Array:
    """Return the first output column of each encoder, followed by the number of output columns."""
    return np.cumsum([0, *(encoder.output_count for encoder in encoders)])


def find_missing_rows(values: Array, indices: list[int]) -> Array:
    """Return a boolean mask of the rows that are NaN in all of the columns `indices`."""
    is_missing = np.ones(len(values), bool)
    for index in indices:
        is_missing &= np.isnan(values[:, index])
        if not is_missing.any():
            break
    return is_missing


def select_columns(values: Array, indices: list[int]) -> Array:
    """Return `values[:, indices]` in the same memory layout, or `values` itself for all columns."""
    if indices == list(range(values.shape[1])):
        return values
    return values.T[indices].T if values.flags.f_contiguous else values.take(indices, axis=1)
