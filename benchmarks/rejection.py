"""Measure how many outliers and inliers `reject` labels as noise.

    python -m benchmarks.rejection --data DIR

A fifth of each dataset's classes are held out as outliers, and a quarter of the other rows as
inliers. Datasets with fewer than three classes are skipped.
"""

import argparse
from pathlib import Path

import numpy as np

from sklearn_modularity import ModularityClustering

from .datasets import load_npz_datasets

MIN_CLASS_COUNT = 3
OUTLIER_CLASS_FRACTION = 0.2
TEST_FRACTION = 0.25
REJECT = 0.05


def measure_rejection_rates(X, y, classes, rng):
    """Return the rejection rates of outliers, which are the first `classes`, and of inliers."""
    outlier_classes = classes[: round(len(classes) * OUTLIER_CLASS_FRACTION)]
    is_outlier = np.isin(y, outlier_classes)
    is_inlier = ~is_outlier & (y >= 0)
    is_test = rng.random(len(y)) < TEST_FRACTION
    model = ModularityClustering(reject=REJECT).fit(X[is_inlier & ~is_test])
    is_rejected = model.predict(X) < 0
    return is_rejected[is_outlier].mean(), is_rejected[is_inlier & is_test].mean()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    rates = []
    for _, X, y in load_npz_datasets(arguments.data):
        classes = rng.permutation(np.unique(y[y >= 0]))
        if len(classes) >= MIN_CLASS_COUNT:
            rates.append(measure_rejection_rates(X, y, classes, rng))
    if not rates:
        parser.error(f"{arguments.data} holds no NAME.npz with {MIN_CLASS_COUNT} or more classes.")
    outlier_rate, inlier_rate = np.mean(rates, axis=0)
    print(
        f"{len(rates)} datasets: reject={REJECT} rejects {outlier_rate:.1%} of outliers and "
        f"{inlier_rate:.1%} of inliers."
    )


if __name__ == "__main__":
    main()
