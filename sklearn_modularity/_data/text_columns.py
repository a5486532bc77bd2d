"""The choice of one text format for a column of numbers, dates or durations."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from .._utils.typing import Array
from .schema import DATES, DURATIONS, NUMBERS
from .text_formats import (
    BOOLEAN_TEXTS,
    DATE_FORMATS,
    DECIMAL_COMMA,
    DECIMAL_POINT,
    DURATION_FORMATS,
    NUMBER_FORMATS,
    PLACEHOLDER_TEXTS,
    find_unit,
    is_currency,
    normalize_text,
    parse_texts,
)

FORMATS_BY_TYPE = {NUMBERS: NUMBER_FORMATS, DATES: DATE_FORMATS, DURATIONS: DURATION_FORMATS}

_PROBE_SIZE = 32  # a format is tried on this many values before it is tried on all


class TextFormatError(ValueError):
    """No single format fits all values of a column."""


def parse_text_column(
    name: Hashable, texts: Sequence[str], column_type: str, preferred_format: str | None = None
) -> tuple[Array, str | None]:
    """Parse the distinct texts of a column to float64 of shape (n_texts,).

    Placeholders become NaN. The format is `preferred_format` if that fits all texts, and
    otherwise the one format of `column_type` that does. Returns the numbers and the format.
    """
    numbers = np.full(len(texts), np.nan)
    normalized_texts = [normalize_text(text) for text in texts]
    literals = dict.fromkeys(PLACEHOLDER_TEXTS, np.nan)
    if column_type == NUMBERS:
        literals |= BOOLEAN_TEXTS
    indices = []
    for index, text in enumerate(normalized_texts):
        if text in literals:
            numbers[index] = literals[text]
        else:
            indices.append(index)
    if not indices:
        return numbers, preferred_format

    original_texts = [texts[index] for index in indices]
    normalized_texts = [normalized_texts[index] for index in indices]
    readings = _parse_in_formats(normalized_texts, [preferred_format] if preferred_format else [])
    readings = readings or _parse_in_formats(normalized_texts, FORMATS_BY_TYPE[column_type])
    if not readings:
        invalid_text = original_texts[_find_invalid_text(normalized_texts, column_type)]
        raise TextFormatError(
            f"Column {name!r} holds {column_type}, but its value {invalid_text!r} is not in their "
            "format. Correct that value or leave it empty."
        )
    if column_type == NUMBERS:
        _check_one_unit(name, original_texts, normalized_texts)
    text_format = _choose_format(name, original_texts, readings)
    numbers[indices] = readings[text_format]
    return numbers, text_format


def sample_texts(texts: Sequence[str]) -> Sequence[str]:
    """Return a few evenly spaced texts."""
    return texts[:: len(texts) // _PROBE_SIZE + 1]


def _parse_in_formats(texts: Sequence[str], text_formats: Sequence[str]) -> dict[str, Array]:
    """Return the numbers under each format that fits all `texts`."""
    readings = {}
    for text_format in text_formats:
        if not np.isnan(parse_texts(sample_texts(texts), text_format)).any():
            numbers = parse_texts(texts, text_format)
            if not np.isnan(numbers).any():
                readings[text_format] = numbers
    return readings


def _find_invalid_text(texts: Sequence[str], column_type: str) -> int:
    """Return the index of the first text that the most common format does not fit."""
    masks = (np.isnan(parse_texts(texts, option)) for option in FORMATS_BY_TYPE[column_type])
    return int(min(masks, key=np.count_nonzero).argmax())


def _check_one_unit(name: Hashable, original_texts: Sequence[str], texts: Sequence[str]) -> None:
    """Reject "5 kg" beside "5 g", and "5k" beside "5". A currency may be left out."""
    units = [find_unit(text) for text in texts]
    unit_counts = Counter(units)
    if any(is_currency(unit) for unit in unit_counts):
        del unit_counts[""]
    if len(unit_counts) > 1:
        first, second = (original_texts[units.index(u)] for u, _ in unit_counts.most_common(2))
        raise TextFormatError(
            f"Column {name!r} holds numbers in different units, such as {first!r} and {second!r}. "
            "Convert them to one unit."
        )


def _choose_format(name: Hashable, texts: Sequence[str], readings: dict[str, Array]) -> str:
    """Return the first format of `readings`, or raise if another is as plausible."""
    first_format, *other_formats = readings
    for other_format in other_formats:
        differs = readings[first_format] != readings[other_format]
        if not differs.any():
            continue
        example = texts[differs.argmax()]
        if first_format != DECIMAL_POINT:
            raise ValueError(
                f"Column {name!r} has ambiguous dates: {example!r} may have the day or the month "
                "first. Convert the column to dates, as pandas.to_datetime(column, dayfirst=...) "
                "or polars' str.to_date(format) does."
            )
        # Every separator has three digits after it. A point is then a decimal point, as for
        # `float` and CSV readers, unless other values have no decimals.
        if "." in example and not differs.all():
            raise ValueError(
                f"Column {name!r} has ambiguous numbers: {example!r} may be in the format "
                f"{DECIMAL_POINT} or {DECIMAL_COMMA}. Convert the column to numbers, as the "
                "`decimal` and `thousands` parameters of pandas.read_csv do."
            )
    return first_format
