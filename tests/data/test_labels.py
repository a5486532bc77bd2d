"""Labels of any dtype and container."""

import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from sklearn_modularity import (
    EmbeddingModularityScorer,
    modularity_report,
    modularity_score,
)

from ..oracles import compute_reference_score, make_gaussian_clusters

X, y = make_gaussian_clusters(120, 6, cluster_std=6)
NOISY_LABELS = np.where(np.arange(120) % 5, y, -1)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([0, 7, 10**12])[y],
        np.array([2**64 - 1, 2**64 - 2, 0], np.uint64)[y],
        [10**30 + int(label) for label in y],
        [Decimal(int(label)) for label in y],
        *(y.astype(dtype) for dtype in (float, str, bytes, np.uint8, object)),
        np.array(["a", "NA", "-x"])[y],
        y[:, None],
        [label if row % 2 else str(label) for row, label in enumerate(y.tolist())],
        pd.Categorical(y, categories=[9, 2, 1, 0]),
        pd.Series(y, index=np.arange(120)[::-1]),
        pd.Series(y.astype(str)),
        pd.DataFrame({"label": y}),
        pl.Series(y),
        pl.Series(y.astype(str)).cast(pl.Categorical),
        np.datetime64("2020-01-01") + y,
        (np.datetime64("1950-01-01") + y).astype("M8[ns]"),
        pd.Series(pd.to_timedelta(y - 5, "s")),
        [("a", label) for label in y],
        pa.array(y),
    ],
)
def test_check_labels_accepts_dtype_and_container(labels):
    assert modularity_score(X, labels) == pytest.approx(compute_reference_score(X, y), abs=1e-15)


def test_check_labels_accepts_booleans():
    assert modularity_score(X, y == 0) == pytest.approx(
        compute_reference_score(X, (y == 0).astype(int))
    )


def make_noisy_labels(noise_value, convert_label=int):
    return [noise_value if label < 0 else convert_label(label) for label in NOISY_LABELS]


@pytest.mark.parametrize(
    "labels",
    [
        *map(make_noisy_labels, (-1, -2, -1.0, "-1", " -1", None, np.nan, pd.NA, pd.NaT, "")),
        *(np.array(make_noisy_labels(noise_value)) for noise_value in (-3, np.nan, "-1", None)),
        np.array(make_noisy_labels(np.nan)).astype(str),
        np.array(make_noisy_labels(-1.0)).astype(str),
        np.ma.masked_less(NOISY_LABELS + 1, 1),
        pd.Series(make_noisy_labels(None), dtype="Int64"),
        pd.Series(make_noisy_labels(None, str), dtype="string"),
        pd.Series(make_noisy_labels(None, str), dtype="category"),
        pd.Series(NOISY_LABELS, dtype="category"),
        pd.read_csv(io.StringIO(pd.Series(NOISY_LABELS).to_csv()), dtype=str)["0"],
        pl.Series(make_noisy_labels(None, lambda label: 2**60 + int(label))),
        pl.Series(make_noisy_labels(None, str)),
        pa.array(make_noisy_labels(None, str)).dictionary_encode(),
        pa.chunked_array([make_noisy_labels(None, str)]).dictionary_encode(),
        pa.array(make_noisy_labels(None, lambda label: 2**60 + int(label))),
        pl.DataFrame({"a": make_noisy_labels(None, lambda label: 2**60 + int(label))}),
        pd.DataFrame(
            {"a": make_noisy_labels(None, lambda label: 2**60 + int(label))}, dtype="Int64"
        ),
        np.array(make_noisy_labels("NaT", lambda label: f"195{label}"), "M8[ns]"),
    ],
)
def test_check_labels_reads_negative_and_missing_values_as_noise(labels):
    assert modularity_score(X, labels) == pytest.approx(
        compute_reference_score(X, NOISY_LABELS), abs=1e-15
    )


def test_check_labels_keeps_dates_as_names():
    report = modularity_report(X, (np.datetime64("1950-01-01") + y).astype("M8[ns]"))
    assert "1950-01-03" in str(report)


def test_check_labels_keeps_negative_classes():
    scorer = EmbeddingModularityScorer()
    assert scorer.score_labels(X, y - 1) == pytest.approx(compute_reference_score(X, y))
    assert scorer.score_labels(X, (y - 1).astype(str)) == pytest.approx(
        compute_reference_score(X, y)
    )
    assert scorer.score_labels(X, make_noisy_labels(None)) == pytest.approx(
        compute_reference_score(X, NOISY_LABELS)
    )
