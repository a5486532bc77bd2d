"""Cluster tables straight from read_csv, beside KMeans on a hand-built ColumnTransformer.

    python -m benchmarks.tables quality --data DIRECTORY
    python -m benchmarks.tables speed

DIRECTORY holds files KIND-NAME.csv. Those with a column "label" are evaluated. Every second table
of each kind is in the tuning split, on which the encoder's constants were chosen.
"""

import argparse
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sklearn_modularity import MixedTableEncoder, ModularityClustering

from .baseline_clusterers import select_kmeans_by_silhouette
from .evaluation import compute_ari

METHODS = ["ModularityClustering", "KMeans by silhouette"]
REPEAT_COUNT = 5
# The number of rows, numeric columns and categorical columns, and the fraction of missing values.
SPEED_CASES = [
    (1_000, 8, 4, 0.0),
    (10_000, 8, 4, 0.0),
    (100_000, 8, 4, 0.0),
    (1_000_000, 8, 4, 0.0),
    (10_000, 8, 4, 0.02),
    (100_000, 8, 4, 0.02),
    (100_000, 6, 1, 0.0),
    (10_000, 80, 40, 0.0),
    (10_000, 800, 400, 0.0),
    (2_000, 0, 400, 0.0),
    (2_000, 400, 0, 0.0),
    (20_000, 400, 0, 0.0),
]


def make_baseline_transformer():
    """Return the ColumnTransformer that scikit-learn's guide suggests for mixed tables."""
    numeric_steps = make_pipeline(SimpleImputer(), StandardScaler())
    one_hot_encoder = OneHotEncoder(handle_unknown="ignore", max_categories=50, sparse_output=False)
    return make_column_transformer(
        (numeric_steps, make_column_selector(dtype_include="number")), remainder=one_hot_encoder
    )


def evaluate_table(path):
    """Return the adjusted Rand index of each method, or None if the table has no labels."""
    frame = pd.read_csv(path)
    if "label" not in frame:
        return None
    reference = pd.factorize(frame.pop("label"))[0]
    labels = ModularityClustering().fit_predict(frame)
    baseline_labels = select_kmeans_by_silhouette(make_baseline_transformer().fit_transform(frame))
    scores = [compute_ari(reference, labels), compute_ari(reference, baseline_labels)]
    kind, _, name = path.stem.partition("-")
    return {"kind": kind, "name": name, **dict(zip(METHODS, scores, strict=True))}


def run_quality_benchmark(directory):
    records = [evaluate_table(path) for path in sorted(directory.glob("*.csv"))]
    results = pd.DataFrame([record for record in records if record is not None])
    if results.empty:
        raise SystemExit(f"{directory} has no CSV file with a column 'label'.")
    is_tuning = results.groupby("kind").cumcount() % 2 == 0
    results["split"] = np.where(is_tuning, "tuning", "held out")
    print(results.to_string(index=False, float_format="%.3f"))
    for keys in (["kind", "split"], "kind"):
        print(f"\n{results.groupby(keys)[METHODS].mean().to_string(float_format='%.3f')}")


def make_speed_table(row_count, numeric_count, categorical_count, missing_fraction):
    """Return floats, counts and text categories that all depend on five segments."""
    rng = np.random.default_rng(0)
    segments = rng.integers(5, size=row_count)
    columns = {}
    for index in range(numeric_count):
        values = rng.normal(rng.uniform(10, 20, 5)[segments]) * 10.0 ** (index % 4)
        columns[f"number {index}"] = values.round() if index % 2 else values
    category_names = np.array([f"level {letter}" for letter in "abcde"])
    for index in range(categorical_count):
        is_random = rng.random(row_count) < 0.4
        codes = np.where(is_random, rng.integers(5, size=row_count), segments)
        columns[f"category {index}"] = category_names[codes]
    frame = pd.DataFrame(columns)
    return frame.mask(rng.random(frame.shape) < missing_fraction) if missing_fraction else frame


def measure_transformers(transformers, frame):
    """Return the best CPU time in seconds and the peak memory in bytes of each transformer."""
    seconds = np.full(len(transformers), np.inf)
    for _ in range(REPEAT_COUNT):
        for index, transformer in enumerate(transformers):
            start = time.process_time()
            transformer.fit_transform(frame)
            seconds[index] = min(seconds[index], time.process_time() - start)
    peak_bytes = []
    for transformer in transformers:
        tracemalloc.start()
        transformer.fit_transform(frame)
        peak_bytes.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    return seconds, peak_bytes


def run_speed_benchmark():
    print(
        "     rows numeric categorical missing",
        " encoder ms baseline ms ratio",
        " encoder MB baseline MB",
    )
    for case in SPEED_CASES:
        transformers = [MixedTableEncoder(), make_baseline_transformer()]
        seconds, peak_bytes = measure_transformers(transformers, make_speed_table(*case))
        print(
            "{:9,} {:7} {:11} {:7.0%}".format(*case),
            f"{1e3 * seconds[0]:11.1f} {1e3 * seconds[1]:11.1f} {seconds[0] / seconds[1]:5.2f}",
            f"{peak_bytes[0] / 1e6:11.1f} {peak_bytes[1] / 1e6:11.1f}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    sections = parser.add_subparsers(dest="section", required=True)
    quality = sections.add_parser("quality")
    quality.add_argument("--data", type=Path, required=True, metavar="DIRECTORY")
    sections.add_parser("speed")
    arguments = parser.parse_args()
    if arguments.section == "quality":
        run_quality_benchmark(arguments.data)
    else:
        run_speed_benchmark()


if __name__ == "__main__":
    main()
