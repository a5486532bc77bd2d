"""Vary each constant of the calibrated score.  python -m benchmarks.score_constants --data DIR

DIR is as for `benchmarks.selection`. The figures are the mean adjusted Rand index of the selected
candidates. Constants are chosen by the tuning split, and the validation split is for reporting.
"""

import argparse
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from sklearn_modularity import NeighborGraph
from sklearn_modularity._metrics.calibrated import (
    CONSTANTS,
    compute_calibrated_score,
    evaluate_cluster_sums,
)
from sklearn_modularity._metrics.cluster_sums import compute_cluster_sums
from sklearn_modularity._metrics.neighbor_graph import get_sample_graph

from .evaluation import compute_ari
from .selection import is_tuning_dataset, list_tasks

FACTORS = (0.8, 1.25)


def list_variants():
    """Return the constants in use, and each with one value changed, by description."""
    variants = {"in use": CONSTANTS}
    for name, value in asdict(CONSTANTS).items():
        for factor in FACTORS:
            variants[f"{name}={value * factor:.3g}"] = replace(CONSTANTS, **{name: value * factor})
    return variants


def evaluate_variants(X, y, candidates):
    """Return the adjusted Rand index of the candidate that each variant selects."""
    graph = get_sample_graph(NeighborGraph.from_features(X))
    all_sums = []
    for candidate in candidates:
        codes = candidate.labels.clip(-1).astype(np.int32)[graph.order]
        all_sums.append(compute_cluster_sums(graph.directed, codes, codes.max() + 1))
    results = {}
    for description, constants in list_variants().items():
        qualities = [evaluate_cluster_sums(sums, graph.directed, constants) for sums in all_sums]
        scores = [compute_calibrated_score(quality, constants) for quality in qualities]
        results[description] = compute_ari(y, candidates[np.argmax(scores)].labels)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    tasks = list_tasks(parser.parse_args().data)
    results = {
        name: evaluate_variants(X, y, fit_candidates(X)) for name, X, y, fit_candidates in tasks
    }
    table = pd.DataFrame(results).T
    splits = np.where(is_tuning_dataset(table.index.to_series()), "tuning", "validation")
    print(table.groupby(splits).mean().T.to_string(float_format="%.3f"))


if __name__ == "__main__":
    main()
