"""Tests of the text and HTML formatting."""

from xml.etree import ElementTree

import numpy as np

from sklearn_modularity._utils.text import format_html_table, format_text_table, format_value


def test_format_value_escapes_control_characters():
    assert format_value("a\nb\x1b[2J") == r"a\nb\x1b[2J"


def test_format_value_elides_middle():
    assert format_value("abcdefghijkl", 8) == "abcd…jkl"
    assert format_value("abcdefgh", 8) == "abcdefgh"


def test_format_text_table_aligns_columns():
    table = format_text_table(["Summary"], {"key": ["long name", None], "q": np.array([0.5, 1])})
    assert table.splitlines() == [
        "Summary",
        "",
        "      key      q",
        "long name  0.500",
        "        -  1.000",
    ]


def test_format_html_table_keeps_markup_as_text():
    html = format_html_table(["<i>"], {"<b>": ["$5 & $9"]})
    page = ElementTree.fromstring(html)
    texts = ["".join(page.find(f".//{tag}").itertext()) for tag in ("p", "th", "td")]
    assert texts == ["<i>", "<b>", "$5 & $9"]
    assert "$5" not in html
