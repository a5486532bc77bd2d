"""The sections of the selection benchmark that check the number of clusters on synthetic data."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.cluster import KMeans

from sklearn_modularity import ModularityClustering, NeighborGraph, compare_labels

from .candidates import fit_density_candidates, fit_textbook_candidates
from .evaluation import count_clusters
from .ranking import ORACLE, compute_index_values, select_candidates
from .synthetic import (
    generate_noise_datasets,
    generate_textbook_datasets,
    generate_unimodal_datasets,
)

NOISE_POOLS = {"DBSCAN": ["DBSCAN"], "HDBSCAN": ["HDBSCAN"], "Both": ["DBSCAN", "HDBSCAN"]}
NOISE_FRACTION_BINS = (0, 0.2, 0.3, 0.45)
UNIMODAL_ROW_COUNTS = (100, 300, 1000, 3000, 10_000, 30_000)
UNIMODAL_COLUMN_COUNTS = (1, 2, 3, 5, 10, 50, 384)
UNIMODAL_KMEANS_COUNTS = (1, 2, 3, 4, 5, 7, 10, 15, 30)


def print_fractions(title, results, index, columns):
    """Print the mean of `results["is_correct"]` as a pivot table, with each row's mean."""
    table = results.pivot_table("is_correct", index, columns, sort=False)
    table["All"] = results.groupby(index)["is_correct"].mean()
    print(f"\n{title}\n{table.to_string(float_format='{:.0%}'.format, na_rep='')}")


def evaluate_textbook_dataset(kind, X, y):
    """Return a frame that says for each method whether it finds the true number of clusters."""
    true_count = count_clusters(y)
    candidates = fit_textbook_candidates(X, true_count)
    graph = NeighborGraph.from_features(X)
    index_values = compute_index_values(X, graph, candidates)
    selections = select_candidates(graph, candidates, index_values, np.arange(len(candidates)))
    # No candidate has noise, so all noise treatments of an index select the same candidate.
    labels_by_method = {
        method: candidates[selected].labels for (method, _), selected in selections.items()
    }
    labels_by_method["ModularityClustering"] = ModularityClustering().fit_predict(X)
    is_correct = [count_clusters(labels) == true_count for labels in labels_by_method.values()]
    return pd.DataFrame({"kind": kind, "method": list(labels_by_method), "is_correct": is_correct})


def run_textbook_benchmark(seed, n_jobs=-1):
    """Print how often the selection among KMeans and Ward fits has the true count."""
    datasets = generate_textbook_datasets(seed)
    frames = Parallel(n_jobs)(delayed(evaluate_textbook_dataset)(*dataset) for dataset in datasets)
    results = pd.concat(frames, ignore_index=True)
    print_fractions(f"Correct cluster count on {len(frames)} datasets", results, "method", "kind")
    return results


def evaluate_noise_dataset(X, y):
    """Return a frame with the cluster count that each index selects from each of NOISE_POOLS."""
    true_count = count_clusters(y)
    candidates = fit_density_candidates(X)
    counts = np.array([count_clusters(candidate.labels) for candidate in candidates])
    families = [candidate.family for candidate in candidates]
    graph = NeighborGraph.from_features(X)
    index_values = {(ORACLE, ""): counts == true_count}
    index_values |= compute_index_values(X, graph, candidates)
    records = []
    for pool_name, pool_families in NOISE_POOLS.items():
        pool = np.flatnonzero(np.isin(families, pool_families))
        selections = select_candidates(graph, candidates, index_values, pool)
        for (method, treatment), selected in selections.items():
            records.append((method, treatment, pool_name, counts[selected]))
    results = pd.DataFrame(records, columns=["method", "noise", "grid", "selected_count"])
    return results.assign(
        true_count=true_count,
        is_correct=results["selected_count"] == true_count,
        rows=X.shape[0],
        columns=X.shape[1],
        noise_fraction=np.mean(y < 0),
    )


def run_noise_benchmark(seed, n_jobs=-1):
    """Print how often the selection from DBSCAN and HDBSCAN grids has the true count."""
    datasets = generate_noise_datasets(seed)
    frames = Parallel(n_jobs)(delayed(evaluate_noise_dataset)(*dataset) for dataset in datasets)
    results = pd.concat(frames, ignore_index=True)
    table = results.pivot_table("is_correct", ["method", "noise"], "grid", sort=False)
    print(f"Correct cluster count on {len(frames)} datasets, with the best noise treatment")
    print(table.groupby("method", sort=False).max().to_string(float_format="{:.0%}".format))

    calibrated = results[results["method"] == "Calibrated"].sort_values("noise_fraction")
    noise_bins = pd.cut(calibrated["noise_fraction"], NOISE_FRACTION_BINS)
    calibrated = calibrated.assign(noise_fraction=noise_bins.astype(str))
    for factor in ("columns", "rows", "noise_fraction"):
        print_fractions(f"Calibrated, by {factor}", calibrated.sort_values(factor), "grid", factor)
    return results


def evaluate_unimodal_dataset(dataset):
    """Return a frame with the number of clusters that each method finds in a UnimodalDataset."""
    X = dataset.X
    comparisons = {}
    for preparation in ("auto", None):
        model = ModularityClustering(preparation=preparation).fit(X)
        comparisons[f"ModularityClustering({preparation=})"] = model.comparison_
    kmeans_labels = {
        count: KMeans(count, random_state=0).fit_predict(X) for count in UNIMODAL_KMEANS_COUNTS
    }
    comparisons["compare_labels on KMeans fits"] = compare_labels(X, kmeans_labels)
    records = []
    for method, comparison in comparisons.items():
        selected_count = count_clusters(comparison.labels[comparison.best])
        records.append((method, selected_count, comparison.to_frame()["score"].max()))
    results = pd.DataFrame(records, columns=["method", "selected_count", "max_score"])
    return results.assign(
        is_correct=results["selected_count"] == 1,
        distribution=dataset.distribution,
        aspect_ratio=dataset.aspect_ratio,
        rows=X.shape[0],
        columns=X.shape[1],
    )


def run_unimodal_benchmark(seed, n_jobs=-1, max_rows=None):
    """Print how often one cluster ranks first on unimodal data of up to `max_rows` rows."""
    row_counts = [count for count in UNIMODAL_ROW_COUNTS if max_rows is None or count <= max_rows]
    datasets = generate_unimodal_datasets(seed, row_counts, UNIMODAL_COLUMN_COUNTS)
    frames = Parallel(n_jobs)(delayed(evaluate_unimodal_dataset)(dataset) for dataset in datasets)
    results = pd.concat(frames, ignore_index=True)
    print(f"Fraction of {len(frames)} unimodal datasets on which one cluster ranks first")
    for method, method_results in results.groupby("method", sort=False):
        title = f"{method}: {method_results['is_correct'].mean():.1%}"
        print_fractions(title, method_results, "rows", "columns")
        print_fractions(title, method_results, "aspect_ratio", "distribution")
        scores = method_results["max_score"]
        print(
            f"Highest score of a candidate: 95th percentile {scores.quantile(0.95):.3f}, "
            f"maximum {scores.max():.3f}"
        )
    return results
