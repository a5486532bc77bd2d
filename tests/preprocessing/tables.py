"""Synthetic tables for the encoder's tests."""

import io

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from sklearn_modularity import ModularityClustering

SEGMENT_CENTERS = np.array([[28, 400, 9], [62, 900, 14], [44, 1500, 3]])
SEGMENT_DEVIATIONS = np.array([3, 70, 0.8])

# Functions of a generator and a row count.
COLUMN_GENERATORS = {
    "normal": lambda rng, size: rng.normal(50, 10, size),
    "uniform": lambda rng, size: rng.uniform(0, 365, size),
    "lognormal": lambda rng, size: rng.lognormal(3, 1.5, size),
    "integer": lambda rng, size: rng.integers(18, 80, size),
    "month": lambda rng, size: rng.integers(1, 13, size),
    "count": lambda rng, size: rng.geometric(0.3, size),
    "rating": lambda rng, size: rng.integers(1, 6, size),
    "flag": lambda rng, size: rng.random(size) < 0.3,
    "category": lambda rng, size: rng.choice(list("abcd"), size),
    "city": lambda rng, size: rng.choice([f"city {index}" for index in range(30)], size),
    "postal_code": lambda rng, size: 9000 * rng.integers(1, 9, size) + rng.integers(20, size=size),
    "date": lambda rng, size: np.datetime64("2020-01-01") + rng.integers(1000, size=size),
    "mostly_zero": lambda rng, size: (rng.random(size) < 0.4) * rng.lognormal(5, 0.7, size),
    "often_zero": lambda rng, size: (rng.random(size) < 0.8) * rng.lognormal(5, 0.7, size),
    "sentinel": lambda rng, size: np.where(rng.random(size) < 0.05, -999, rng.normal(size=size)),
    "often_missing": lambda rng, size: np.where(rng.random(size) < 0.3, np.nan, rng.random(size)),
    "mostly_missing": lambda rng, size: np.where(rng.random(size) < 0.9, np.nan, rng.random(size)),
}


def make_segments(seed=0, row_count=600):
    """Return a frame with three separated segments in three units, and each row's segment."""
    rng = np.random.default_rng(seed)
    segments = rng.integers(3, size=row_count)
    values = rng.normal(SEGMENT_CENTERS[segments], SEGMENT_DEVIATIONS)
    return pd.DataFrame(values, columns=["age", "spend", "visits"]), segments


def make_raw_table(seed=0, row_count=600):
    """Add columns of every type to `make_segments`, with 1% missing values."""
    frame, segments = make_segments(seed, row_count)
    rng = np.random.default_rng([seed, 1])
    frame = frame.assign(
        age=frame["age"].round(),
        spend=frame["spend"].round(2),
        plan=np.array(["basic", "plus", "pro"])[segments],
        since=np.datetime64("2020-01-01") + 300 * segments + rng.integers(97, size=row_count),
        sex=rng.integers(2, size=row_count),
        region=rng.choice(list("NESW"), row_count),
    )
    frame = frame.mask(rng.random(frame.shape) < 0.01)
    return frame.assign(
        id=np.arange(row_count) + 7000,
        note=[f"wrote to us on day {day}" for day in range(row_count)],
        empty=None,
        country="NL",
    ), segments


def round_trip_csv(frame, **read_options):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)), **read_options)


def compute_clustering_ari(X, segments, **params):
    """Cluster X, and compare its first `len(segments)` labels with `segments`."""
    labels = ModularityClustering(**params).fit_predict(X)
    return adjusted_rand_score(segments, labels[: len(segments)])
