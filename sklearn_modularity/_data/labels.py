"""The encoding of labels of any type as cluster indices."""

import re
from collections.abc import Hashable, Sequence
from numbers import Number
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from .._utils.typing import Array
from .columns import factorize_column, to_column_array, wrap_frame

_NEGATIVE_NUMBER_TEXT = re.compile(r"\s*-0*[1-9]\d*(\.\d*)?(e\+?\d+)?\s*")
_MISSING_LABEL_TEXTS = frozenset({"", "nan", "NaN", "<NA>"})


class EncodedLabels(NamedTuple):
    """Sample `i` is in the cluster `names[codes[i]]`, or is noise if `codes[i]` is -1.

    `codes` is int32 of shape (n_samples,). A name may have no samples.
    """

    codes: Array
    names: Sequence[Any]


def check_labels(labels: Any, row_count: int, *, negative_is_noise: bool = True) -> EncodedLabels:
    """Encode `labels`. Missing values are noise, and by default so are negative numbers."""
    if isinstance(labels, EncodedLabels):
        return labels
    column = _to_label_column(labels)
    if len(column) != row_count:
        raise ValueError(f"Got {len(column)} labels for {row_count} rows. Pass one label per row.")
    if isinstance(column, np.ndarray) and column.dtype.kind in "iu":
        min_label = int(column.min())
        max_label = int(column.max())
        if min_label >= (-1 if negative_is_noise else 0) and max_label <= row_count:
            return EncodedLabels(column.astype(np.int32), range(max_label + 1))

    try:
        value_codes, values = factorize_column(column)
    except TypeError as error:
        raise TypeError(f"Each label must be a single number or text: {error}.") from error
    cluster_by_key: dict[Hashable, int] = {}
    names: list[Any] = []
    cluster_by_code = np.full(len(values) + 1, -1, np.int32)  # the last entry is for code -1
    for code, value in enumerate(values):
        key = _compute_label_key(value, negative_is_noise)
        if key is None:
            continue
        if key not in cluster_by_key:
            cluster_by_key[key] = len(names)
            names.append(value)
        cluster_by_code[code] = cluster_by_key[key]
    return EncodedLabels(cluster_by_code[value_codes], names)


def _to_label_column(labels: Any) -> Any:
    column = wrap_frame(labels)
    if isinstance(column, nw.DataFrame) and column.shape[1] == 1:
        column = column[:, 0]
    column = to_column_array(column)
    if column.ndim == 2 and column.shape[1] == 1:
        return column[:, 0]
    if column.ndim != 1:
        raise ValueError(
            f"labels must be a sequence with one label per row, got a {type(labels).__name__} "
            f"of shape {column.shape}. X comes before the labels."
        )
    return column


def _compute_label_key(value: Any, negative_is_noise: bool) -> Hashable | None:
    """Return a key under which 1, 1.0 and "1" are equal, or None for noise."""
    if isinstance(value, bytes):
        text = value.decode(errors="surrogateescape")
    elif isinstance(value, str):
        text = value
    elif isinstance(value, Number):
        text = _format_whole_number(value)
    else:
        return value
    is_negative_noise = negative_is_noise and _NEGATIVE_NUMBER_TEXT.fullmatch(text)
    return None if is_negative_noise or text.strip() in _MISSING_LABEL_TEXTS else text


def _format_whole_number(number: Any) -> str:
    if abs(number) == np.inf or number != int(number):
        raise ValueError(
            f"labels must be whole numbers or text, got {number}. Fractional values suggest a "
            "regression target or scores: pass the cluster of each row."
        )
    return str(int(number))
