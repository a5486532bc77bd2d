"""Speed sections for ModularityClustering: fitting, scaling and prediction."""

import subprocess
import sys
import warnings
from functools import partial

import faiss
import numpy as np

from sklearn_modularity import ModularityClustering, NeighborGraph, describe_clusters

from . import inputs
from .baseline_clusterers import cluster_with_evoc, cluster_with_scanpy, cluster_with_umap_hdbscan
from .baseline_searches import K
from .evaluation import apply_noise_treatments, compute_ari
from .inputs import format_case
from .timing import Timing, call_uncached, compare_times, measure_best_times

WARM_UP_ROWS = 12_000  # enough for scanpy to use pynndescent, which then compiles
FAST_BASELINES = {"EVoC": cluster_with_evoc, "scanpy": cluster_with_scanpy}
SLOW_BASELINES = {"UMAP and HDBSCAN": cluster_with_umap_hdbscan}


def time_clusterers(kind, X, y, baselines):
    """Yield a Timing for each of `baselines`. If `y` is not None, its note compares the ARIs."""
    clusterers = {"ours": ModularityClustering().fit_predict} | baselines
    labels = {}

    def run_clusterer(name):
        labels[name] = call_uncached(clusterers[name], X)

    for fit_predict in clusterers.values():
        fit_predict(X[:WARM_UP_ROWS])
    times = measure_best_times({name: partial(run_clusterer, name) for name in clusterers}, 2)
    for name in baselines:
        note = ""
        if y is not None:
            treatments = apply_noise_treatments(X, labels[name])
            baseline_ari = max(compute_ari(y, treated) for treated in treatments.values())
            note = f"ARI {compute_ari(y, labels['ours']):.2f} against {baseline_ari:.2f}"
        yield Timing(format_case(kind, *X.shape), times["ours"], name, times[name], note)


def benchmark_clustering(options):
    """ModularityClustering against other clusterers, all of them compiled"""
    warnings.simplefilter("ignore")
    for row_count, embedding_widths, baselines in [
        (3000, [384], SLOW_BASELINES),
        (12_000, [384, 50], FAST_BASELINES),
        (50_000, [384, 50], FAST_BASELINES),
        (100_000, [384, 50], FAST_BASELINES),
    ]:
        for column_count in embedding_widths:
            if options.is_selected(format_case("embeddings", row_count, column_count)):
                X = inputs.load_embeddings(row_count, column_count, options.embeddings_path)
                yield from time_clusterers("embeddings", X, None, baselines)
        if options.is_selected(format_case("noisy digits", row_count, 64)):
            X, y = inputs.make_noisy_digits(row_count)
            yield from time_clusterers("noisy digits", X, y, baselines)


def benchmark_scaling(options):
    """ModularityClustering in a new process, with its peak resident memory on Linux"""
    for row_count in (100_000, 300_000, 1_000_000):
        case = format_case("noisy digits", row_count, 50)
        if options.is_selected(case):
            command = [sys.executable, "-m", "benchmarks.measure_fit", str(row_count)]
            seconds, peak_bytes = map(float, subprocess.check_output(command).split())
            yield Timing(case, seconds, note=f"{peak_bytes / 1e9:.2f} GB")


def benchmark_inference(options):
    """Prediction and description, on embeddings in 50 columns"""
    rows = inputs.load_embeddings(110_000, 50, options.embeddings_path)
    X_new, X = np.split(rows, [len(rows) // 11])
    X_small = X[:10_000]
    model = ModularityClustering().fit(X)
    small_model = ModularityClustering().fit(X_small)
    for case, run_ours, baseline, run_baseline in [
        (
            f"predict {len(X_new):,} rows against {len(X):,}",
            partial(model.predict, X_new),
            "faiss flat",
            partial(faiss.knn, X_new, X, K),
        ),
        (
            f"predict one row against {len(X_small):,}",
            partial(small_model.predict, X_new[:1]),
            "faiss flat",
            partial(faiss.knn, X_new[:1], X_small, K),
        ),
        (
            f"describe {len(X):,} rows",
            partial(describe_clusters, X, model.labels_),
            "building their graph",
            partial(NeighborGraph.from_features, X),
        ),
    ]:
        if options.is_selected(case):
            yield compare_times(case, run_ours, baseline, run_baseline)
