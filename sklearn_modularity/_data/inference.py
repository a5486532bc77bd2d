"""The inference of a column's type from its values, which reads text as numbers or dates."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from .._utils.typing import Array
from .conversion import FactorizedColumn, convert_to_numbers, get_value_type
from .schema import CATEGORIES, NUMBERS
from .text_columns import FORMATS_BY_TYPE, TextFormatError, sample_texts
from .text_formats import PLACEHOLDER_TEXTS, find_unit, is_currency, normalize_text, parse_texts

# With this few distinct values, a column such as "0", "1", "2", "3+" is categorical.
_MAX_MIXED_CATEGORIES = 20
# Ticket and invoice numbers mix digits with other codes, so digits alone are weak evidence.
_MIN_DIGIT_FRACTION = 0.9
_MIN_PARSED_FRACTION = 0.5
_DIGIT = re.compile(r"\d")


def infer_and_convert(
    column: FactorizedColumn, digits_as_categories: bool
) -> tuple[str, Array | None, str | None]:
    """Return the type of a column, its float64 values unless it is CATEGORIES, and its text format.

    Raises a ValueError if the column is ambiguous, as it is if only some values are not numbers.
    """
    column_type = _infer_column_type(column, digits_as_categories)
    if column_type == CATEGORIES:
        return CATEGORIES, None, None
    try:
        return column_type, *convert_to_numbers(column, column_type)
    except TextFormatError as error:
        if len(column.values) <= _MAX_MIXED_CATEGORIES:
            return CATEGORIES, None, None
        raise ValueError(
            f"{error} If the values are codes, give the column a categorical dtype, or pass "
            f"column_types={{{column.name!r}: 'categorical'}} or 'drop' to MixedTableEncoder."
        ) from None


def _infer_column_type(column: FactorizedColumn, digits_as_categories: bool) -> str:
    texts = [value for value in column.values if isinstance(value, str)]
    value_types = {get_value_type(value) for value in column.values if not isinstance(value, str)}
    if len(value_types) > 1:
        return CATEGORIES
    if value_types and len(texts) <= len(column.values) / 2:
        return value_types.pop()
    if not column.values:
        return NUMBERS

    probe = [normalize_text(text) for text in sample_texts(texts)]
    probe = [text for text in probe if text not in PLACEHOLDER_TEXTS]
    if not probe:
        return value_types.pop() if value_types else CATEGORIES
    text_type = _infer_text_type(probe)
    if text_type == NUMBERS and _are_digit_codes(column, texts, digits_as_categories):
        return CATEGORIES
    return text_type if value_types <= {text_type} else CATEGORIES


def _infer_text_type(texts: Sequence[str]) -> str:
    """Return the type under which most of a few normalized texts can be parsed."""
    min_count = _MIN_PARSED_FRACTION * len(texts)
    if sum(_DIGIT.search(text) is not None for text in texts) <= min_count:
        return CATEGORIES
    for column_type, text_formats in FORMATS_BY_TYPE.items():
        readings = [parse_texts(texts, text_format) for text_format in text_formats]
        parsed_texts = list(compress(texts, ~np.isnan(readings).all(axis=0)))
        if column_type == NUMBERS:
            parsed_texts = _select_quantities(parsed_texts)
        are_digits = all(text.isdecimal() for text in parsed_texts)
        if are_digits and len(parsed_texts) < _MIN_DIGIT_FRACTION * len(texts):
            continue
        if len(parsed_texts) > min_count:
            return column_type
    return CATEGORIES


def _select_quantities(texts: Sequence[str]) -> list[str]:
    """Omit numbers whose suffix is too rare for a unit, as in addresses such as "12 elm"."""
    units = [find_unit(text) for text in texts]
    unit_counts = Counter(units)
    return [
        text
        for text, unit in zip(texts, units, strict=True)
        if not unit or is_currency(unit) or unit_counts[unit] > len(texts) / 4
    ]


def _are_digit_codes(
    column: FactorizedColumn, texts: Sequence[str], digits_as_categories: bool
) -> bool:
    """Return whether digits have leading zeros or, with `digits_as_categories`, repeat."""
    stripped_texts = [text.strip() for text in texts]
    if any(text.startswith("0") and text[1:].isdecimal() for text in stripped_texts):
        return True
    are_repeated = len(column.values) <= max(_MAX_MIXED_CATEGORIES, len(column.codes) / 2)
    return digits_as_categories and are_repeated and all(map(str.isdecimal, stripped_texts))
