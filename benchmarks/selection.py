"""Measure the quality of the candidate clustering that each index selects.

    python -m benchmarks.selection --data DIR

DIR holds files NAME.npz, each with the preprocessed rows X and their reference labels y, where -1
is noise. Datasets whose names agree up to the first "-" get a column of their own. A directory in
the layout of https://github.com/gagolews/clustering-data-v1 works too. The result is the mean
adjusted Rand index of the selected candidates. Candidates and baseline indices are cached.

--textbook, --noise and --unimodal generate data instead, and report how often the number of
clusters is correct.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from sklearn_modularity import NeighborGraph

from .candidates import Candidate, fit_real_candidates, fit_suite_candidates
from .cluster_count import (
    UNIMODAL_ROW_COUNTS,
    run_noise_benchmark,
    run_textbook_benchmark,
    run_unimodal_benchmark,
)
from .datasets import get_dataset_kind, load_npz_datasets, load_suite_datasets
from .evaluation import compute_ari, count_clusters
from .ranking import ORACLE, compare_candidates, compute_index_values, select_candidates

FAMILIES = ["KMeans", "Ward", "Leiden", "UMAP, HDBSCAN", "HDBSCAN", "DBSCAN"]
ALL_CANDIDATES = "All"
LEVEL_COUNT = 3
TUNING_BATTERIES = ["graves/", "uci/", "wut/"]
# Matches "sipu/" in "sipu/a1", and "text-clinc" in "text-clinc150-large".
SOURCE_PATTERN = r"^([a-z]+/|[a-z]+-\d*[a-z]+|.*)"


def is_one_cluster_best(graph, candidates):
    """Return whether one cluster ranks first when it is added to the candidates."""
    candidates = [*candidates, Candidate("One cluster", np.zeros(graph.n_samples, int))]
    best = compare_candidates(graph, candidates, range(len(candidates))).best
    return count_clusters(candidates[best].labels) == 1


def evaluate_candidates(name, X, reference, candidates):
    """Return a frame with the ARI of each index's selection, overall and within each family."""
    aris = np.array([compute_ari(reference, candidate.labels) for candidate in candidates])
    graph = NeighborGraph.from_features(X)
    index_values = compute_index_values(X, graph, candidates)
    families = np.array([candidate.family for candidate in candidates])
    pools = {ALL_CANDIDATES: np.arange(len(candidates))}
    pools |= {family: np.flatnonzero(families == family) for family in FAMILIES}

    records = []
    for pool_name, pool in pools.items():
        if len(pool) == 0:
            continue
        levels = compare_candidates(graph, candidates, pool).levels[:LEVEL_COUNT]
        records.append((ORACLE, "", pool_name, aris[pool].max()))
        records.append(
            (f"Best of the first {LEVEL_COUNT} levels", "", pool_name, aris[levels].max())
        )
        selections = select_candidates(graph, candidates, index_values, pool)
        for (index_name, treatment), selected in selections.items():
            records.append((index_name, treatment, pool_name, aris[selected]))
    results = pd.DataFrame(records, columns=["index", "noise", "column", "ari"])
    return results.assign(dataset=name, is_one_cluster_best=is_one_cluster_best(graph, candidates))


def evaluate_dataset(name, X, reference, fit_candidates):
    return evaluate_candidates(name, X, reference, fit_candidates(X))


def summarize_results(results):
    """Average over datasets. Keep each noise treatment that is an index's best in some column."""
    is_overall = results["column"] == ALL_CANDIDATES
    overall = results[is_overall]
    kinds = overall["dataset"].map(get_dataset_kind)
    dataset_counts = overall.groupby(kinds)["dataset"].transform("nunique")
    by_kind = overall.assign(column=kinds + " (" + dataset_counts.astype(str) + ")")
    combined = pd.concat([overall, by_kind[dataset_counts > 1], results[~is_overall]])
    table = combined.pivot_table("ari", ["index", "noise"], "column", sort=False)
    is_best_treatment = pd.Series(False, table.index)
    for column in table:
        best_keys = table[column].dropna().groupby("index").idxmax()
        is_best_treatment[best_keys.tolist()] = True
    return table[is_best_treatment]


def is_tuning_dataset(names):
    """Return a mask of the tuning split: every second source, and TUNING_BATTERIES."""
    sources = names.str.extract(SOURCE_PATTERN)[0]
    npz_sources = sorted(set(sources[~sources.str.endswith("/")]))
    return sources.isin([*npz_sources[::2], *TUNING_BATTERIES])


def print_results(results):
    """Print the summary of the concatenated frames of `evaluate_candidates`."""
    calibrated = results[(results["index"] == "Calibrated") & (results["column"] == ALL_CANDIDATES)]
    print(f"{len(calibrated)} datasets")
    print(summarize_results(results).to_string(float_format="%.3f", na_rep=""))
    for is_tuning, split in calibrated.groupby(is_tuning_dataset(calibrated["dataset"])):
        name = "tuning" if is_tuning else "validation"
        print(f"Calibrated, on the {name} split ({len(split)} datasets): {split['ari'].mean():.3f}")
    names = calibrated.loc[calibrated["is_one_cluster_best"], "dataset"].tolist()
    print(f"As an added candidate, one cluster ranks first on {len(names)} datasets: {names}")


def list_tasks(directory):
    """Return (name, X, reference labels, function that fits the candidates) for each dataset."""
    tasks = [(*dataset, fit_real_candidates) for dataset in load_npz_datasets(directory)]
    tasks += [(*dataset, fit_suite_candidates) for dataset in load_suite_datasets(directory)]
    if not tasks:
        raise SystemExit(f"{directory} holds neither NAME.npz nor BATTERY/NAME.data.gz.")
    return tasks


def run_dataset_benchmark(directory, n_jobs=-1):
    """Print the mean ARI of each index's selections on the datasets in `directory`."""
    tasks = list_tasks(directory)
    frames = Parallel(n_jobs)(delayed(evaluate_dataset)(*task) for task in tasks)
    results = pd.concat(frames, ignore_index=True)
    print_results(results)
    return results


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", type=Path, metavar="DIR", help="labeled datasets")
    source.add_argument("--textbook", type=int, metavar="SEED", help="Gaussian clusters")
    source.add_argument("--noise", type=int, metavar="SEED", help="clusters in uniform noise")
    source.add_argument("--unimodal", type=int, metavar="SEED", help="data without clusters")
    parser.add_argument(
        "--max-rows", type=int, choices=UNIMODAL_ROW_COUNTS, help="size limit for --unimodal"
    )
    parser.add_argument("--n-jobs", type=int, default=-1, help="processes (default: all cores)")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also save every result")
    arguments = parser.parse_args()
    if arguments.textbook is not None:
        results = run_textbook_benchmark(arguments.textbook, arguments.n_jobs)
    elif arguments.noise is not None:
        results = run_noise_benchmark(arguments.noise, arguments.n_jobs)
    elif arguments.unimodal is not None:
        results = run_unimodal_benchmark(arguments.unimodal, arguments.n_jobs, arguments.max_rows)
    else:
        results = run_dataset_benchmark(arguments.data, arguments.n_jobs)
    if arguments.csv:
        results.to_csv(arguments.csv, index=False)


if __name__ == "__main__":
    main()
