"""The spellings of numbers, dates and durations in exported tables.

`float`, `datetime.strptime` and `time.fromisoformat` do the parsing. A text format is one
convention for a whole column, so that 01/02/2024 is read like the 31/01/2024 beside it.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache, partial
from math import nan

import numpy as np

from .._utils.typing import Array

DECIMAL_POINT = "1,234.5"
DECIMAL_COMMA = "1.234,5"
ISO_DATE = "%Y-%m-%d"
CLOCK_TIME = "%H:%M:%S"

NUMBER_FORMATS = (DECIMAL_POINT, DECIMAL_COMMA)
DURATION_FORMATS = (CLOCK_TIME,)
# In a value, "/", "." and " " between the fields are read as "-".
DATE_FORMATS = (
    *(ISO_DATE, "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%Y-%m", "%m-%Y"),
    *("%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y", "%d-%b-%y", "%b-%Y", "%B-%Y"),
    "%Y%m%d",
)
BOOLEAN_TEXTS = {"true": 1.0, "false": 0.0}

# Missing in a column of any type. The spreadsheet errors are those of Excel and LibreOffice.
MISSING_TEXTS = frozenset(
    {"", "?", "n/a", "nan", "nat", "null", "<na>", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"}
)
# Missing among numbers or dates. Among categories, "none" and "unknown" are answers.
PLACEHOLDER_TEXTS = MISSING_TEXTS | {
    *("-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "...", "??", "???", "*"),
    *("na", "n.a.", "none", "nil", "missing", "unknown", "not available", "tbd", "#error!"),
}

_CURRENCY_CODES = frozenset({"usd", "eur", "gbp", "jpy", "cny", "chf", "cad", "aud", "inr"})
_NUMBER_WITH_AFFIXES = re.compile(r"(\D*?)([.,]?\d(?:[\d.,' ]*\d)?(?:e[+-]?\d+)?)(\D*)")
# Groups have three digits. In Indian notation, all but the last have two.
_DIGIT_GROUPS = {
    DECIMAL_POINT: re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{2,3})*[,' ]\d{3})(\.\d+)?(e.+)?"),
    DECIMAL_COMMA: re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?(e.+)?"),
}
_TO_FLOAT_SYNTAX = {
    DECIMAL_POINT: str.maketrans("", "", ",' "),
    DECIMAL_COMMA: str.maketrans(",", ".", ".' "),
}
_TO_ASCII = str.maketrans("\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}", "-'", "\0")
_ISO_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d([ t]\d\d:[-+:.\dz]+)?")
_DATE_AND_TIME = re.compile(r"(.+?)(?:[ t,]+(\d{1,2}:\d\d.*))?")
_DATE_SEPARATOR = re.compile(r"[-/., ]+")
_DAYS_AND_TIME = re.compile(r"(?:(-?\d+) days?,? ?\+?)?(\d{1,2}:\d\d.*)?")
_TWELVE_HOUR_FORMATS = {1: "%I:%M%p", 2: "%I:%M:%S%p"}  # by the number of colons
_EPOCH = date(1970, 1, 1)
_SECONDS_PER_DAY = 86_400


def normalize_text(text: str) -> str:
    """Remove differences in letter case, outer spaces and Unicode composition."""
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFKC", text).translate(_TO_ASCII)
    return text.strip().casefold()


def parse_texts(texts: Sequence[str], text_format: str) -> Array:
    """Parse normalized texts to float64 of shape (n_texts,), with NaN where the format differs.

    Dates become seconds since 1970 in UTC, and durations and times of day become seconds.
    """
    parse: Callable[[str], float]
    if text_format in NUMBER_FORMATS:
        parse = partial(_parse_number, number_format=text_format)
    elif text_format in DURATION_FORMATS:
        parse = _parse_duration
    else:
        parse = partial(_parse_datetime, date_format=text_format)
    values = np.full(len(texts), nan)
    for index, text in enumerate(texts):
        try:
            values[index] = parse(text)
        except ValueError:
            continue
    return values


def find_unit(text: str) -> str:
    """Return the currency or unit beside the number in `text`, such as "$" or "kg", or ""."""
    match = _NUMBER_WITH_AFFIXES.fullmatch(text)
    return _parse_affixes(match[1], match[3])[1] if match else ""


def is_currency(unit: str) -> bool:
    """Return whether `unit` is a currency code, or ends in a currency symbol as "us$" does."""
    return unit in _CURRENCY_CODES or (unit != "" and unicodedata.category(unit[-1]) == "Sc")


def convert_to_seconds(value: date | time | timedelta) -> float:
    """Convert a temporal value. A date without a time zone is in UTC."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, time):
        value = datetime.combine(_EPOCH, value)
    elif not isinstance(value, datetime):
        value = datetime.combine(value, time())
    return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()


def _parse_number(text: str, number_format: str) -> float:
    match = _NUMBER_WITH_AFFIXES.fullmatch(text)
    if match is None:
        return float(text)  # infinity, or a ValueError
    prefix, digits, suffix = match.groups()
    if not _DIGIT_GROUPS[number_format].fullmatch(digits):
        raise ValueError(f"{digits!r} is not in the format {number_format}.")
    divisor, _ = _parse_affixes(prefix, suffix)
    return float(digits.translate(_TO_FLOAT_SYNTAX[number_format])) / divisor


@lru_cache
def _parse_affixes(prefix: str, suffix: str) -> tuple[int, str]:
    """Return the divisor that the sign and a percent sign stand for, and the unit."""
    is_negative = "-" in prefix or suffix == "-" or ("(" in prefix and ")" in suffix)
    prefix = prefix.strip("+-( ")
    suffix = suffix.removesuffix("-").strip(") ")
    is_unit = suffix in ("", "%") or is_currency(suffix) or suffix.lstrip("°").isalpha()
    if not is_unit or (prefix and not is_currency(prefix)):
        raise ValueError(f"{prefix!r} and {suffix!r} are not a currency or a unit.")
    divisor = 100 if suffix == "%" else 1
    return (-divisor if is_negative else divisor), prefix + suffix


def _parse_datetime(text: str, date_format: str) -> float:
    if date_format == ISO_DATE and _ISO_TIMESTAMP.fullmatch(text):  # faster than strptime
        return convert_to_seconds(datetime.fromisoformat(text.upper()))
    match = _DATE_AND_TIME.fullmatch(text)
    if match is None:
        raise ValueError(f"{text!r} is not a date.")
    seconds = _parse_date(match[1], date_format)
    return seconds + _parse_time(match[2]) if match[2] else seconds


@lru_cache(maxsize=4096)  # timestamps repeat their dates, and strptime is slow
def _parse_date(text: str, date_format: str) -> float:
    text = _DATE_SEPARATOR.sub("-", text)
    if text.count("-") != date_format.count("-"):  # strptime would compile the format to say so
        raise ValueError(f"{text!r} is not in the format {date_format}.")
    return convert_to_seconds(datetime.strptime(text, date_format))


def _parse_time(text: str) -> float:
    """Return the seconds since midnight in UTC."""
    text = text.replace(" ", "").upper().replace("UTC", "Z")
    if text.endswith("M"):
        twelve_hour_format = _TWELVE_HOUR_FORMATS.get(text.count(":"), "")
        return convert_to_seconds(datetime.strptime(text, twelve_hour_format).time())
    has_one_digit_hour = text[1] == ":"
    return convert_to_seconds(time.fromisoformat(f"0{text}" if has_one_digit_hour else text))


def _parse_duration(text: str) -> float:
    """Parse a time of day, or a duration as Python and pandas print it."""
    match = _DAYS_AND_TIME.fullmatch(text)
    if match is None or not text:
        raise ValueError(f"{text!r} is not a duration.")
    seconds = int(match[1] or 0) * _SECONDS_PER_DAY
    return seconds + _parse_time(match[2]) if match[2] else seconds
