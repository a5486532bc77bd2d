"""The categories of a column, and the lookup of values among them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._utils.typing import Array
from .text_formats import DECIMAL_POINT, MISSING_TEXTS, normalize_text, parse_texts

MISSING_CATEGORY = -1

_DIGIT_RUN = re.compile(r"(\d+)")
_WHOLE_NUMBER = re.compile(r"0*(\d+?)(?:\.0+)?")


def format_category(value: Any) -> str:
    """Convert a value to text. 7.0 is "7", since a missing value turns integers into floats."""
    if isinstance(value, str):
        return value
    is_whole_float = isinstance(value, float) and value.is_integer()
    return str(int(value) if is_whole_float else value)


def infer_categories(values: Sequence[Any], counts: Array) -> tuple[Array, Array]:
    """Group distinct values that differ only in letter case or outer spaces.

    Returns the categories as an object array of str, each in its most frequent spelling and in
    alphabetical order, and the index of each value among them, or MISSING_CATEGORY.
    """
    texts = [format_category(value) for value in values]
    keys = [normalize_text(text) for text in texts]
    text_by_key = dict(zip(keys, texts, strict=True))
    if len(text_by_key) < len(keys):  # the last entry for a key wins
        text_by_key = {key: text for _, text, key in sorted(zip(counts, texts, keys, strict=True))}
    sorted_keys = sorted(key for key in text_by_key if key not in MISSING_TEXTS)
    index_by_key = {key: index for index, key in enumerate(sorted_keys)}
    categories = np.array([text_by_key[key].strip() for key in sorted_keys], object)
    return categories, np.array([index_by_key.get(key, MISSING_CATEGORY) for key in keys], np.intp)


def sort_naturally(categories: Array) -> Array:
    """Sort text so that "grade 2" precedes "grade 10", and numbers by their value."""
    numbers = parse_texts([normalize_text(text) for text in categories], DECIMAL_POINT)
    if not np.isnan(numbers).any():
        return categories[np.argsort(numbers, kind="stable")]
    return np.array(sorted(categories, key=_split_digit_runs), object)


def _split_digit_runs(text: str) -> list[str | int]:
    parts = _DIGIT_RUN.split(normalize_text(text))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def match_categories(values: Sequence[Any], categories: Sequence[Any] | Array) -> Array:
    """Return the index of each value in `categories`, as integers of shape (n_values,).

    A value without an exact match may differ from its category in letter case, outer spaces or
    leading zeros, which CSV readers remove. Otherwise, a placeholder for a missing value gets
    MISSING_CATEGORY and an unseen value gets `len(categories)`.
    """
    category_texts = [format_category(category) for category in categories]
    index_by_text = {text: index for index, text in enumerate(category_texts)}
    texts = [format_category(value) for value in values]
    inexact_texts = set(texts) - index_by_text.keys()
    if inexact_texts:
        index_by_key = dict.fromkeys(MISSING_TEXTS, MISSING_CATEGORY)
        for compute_key in (_normalize_code, normalize_text):  # the closer match wins
            index_by_key |= {compute_key(text): index for index, text in enumerate(category_texts)}
        for text in inexact_texts:
            code_index = index_by_key.get(_normalize_code(text), len(categories))
            index_by_text[text] = index_by_key.get(normalize_text(text), code_index)
    return np.array([index_by_text[text] for text in texts], np.intp)


def _normalize_code(text: str) -> str:
    text = normalize_text(text)
    match = _WHOLE_NUMBER.fullmatch(text)
    return match[1] if match else text
