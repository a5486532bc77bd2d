"""The speed section that times the calibrated score against approximate searches of equal error."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sklearn_modularity import ModularityClustering, NeighborGraph, modularity_score
from sklearn_modularity._metrics.neighbor_graph import get_sample_graph

from . import inputs, memory
from .baseline_searches import (
    compile_pynndescent,
    compute_modularity,
    search_faiss_hnsw,
    search_faiss_ivf,
    search_pynndescent,
)
from .inputs import format_case
from .timing import Timing, call_uncached, measure_best_times, time_call

MAX_ERROR = 0.01
MIN_MATCHED_ERROR = 0.001  # a smaller error of a baseline varies from run to run
KMEANS_CLUSTER_COUNTS = (10, 50, 200)
NEIGHBOR_COUNTS = (16, 20, 24, 28, 32, 40, 48, 64)
PROBE_COUNTS = (4, 6, 8, 12, 16, 24, 32, 48, 64)
BEAM_WIDTHS = (24, 40, 64, 128)
# Each list is in ascending order of cost.
SEARCH_SEQUENCES = [
    [partial(search_pynndescent, n_neighbors=count, n_iters=4) for count in NEIGHBOR_COUNTS],
    [partial(search_pynndescent, n_neighbors=count) for count in NEIGHBOR_COUNTS],
    [partial(search_faiss_ivf, cell_factor=3, probe_count=count) for count in PROBE_COUNTS],
    [partial(search_faiss_hnsw, beam_width=width) for width in BEAM_WIDTHS],
]


class Trial(NamedTuple):
    """One run of a baseline search."""

    search: partial | None = None
    seconds: float = np.inf
    error: float = np.nan


@memory.cache
def compute_exact_scores(X):
    """Return the partitions on which the error is measured, and their scores on the exact graph.

    KMeans alone would hide errors, since on diffuse data it scores about 0 on any graph.
    """
    partitions = [inputs.make_labels(X, count) for count in KMEANS_CLUSTER_COUNTS]
    exact_graph = NeighborGraph.from_features(X, algorithm="exact")
    partitions.append(ModularityClustering().fit_predict(exact_graph))
    return partitions, score_partitions(exact_graph, partitions)


def score_partitions(graph, partitions):
    return np.array([graph.modularity(labels, calibrated=True) for labels in partitions])


def replace_neighbors(graph, X, adjacency):
    """Return a NeighborGraph with the edges of `adjacency` and all else from `graph`.

    Its score then differs from ours by the neighbor search alone.
    """
    sample_graph = get_sample_graph(graph)
    neighbors = sample_graph.source
    distinct_rows = neighbors.order[neighbors.offsets[:-1]]
    sorted_positions = np.argsort(neighbors.order)
    distinct_index_of_row = neighbors.offsets.searchsorted(sorted_positions, "right") - 1
    neighbor_rows = adjacency.indices.reshape(len(X), -1)[distinct_rows]
    queries = X[distinct_rows]
    distances = np.column_stack(
        [np.linalg.norm(queries - X[rows], axis=1) for rows in neighbor_rows.T]
    )
    replaced = neighbors._replace(
        neighbor_indices=distinct_index_of_row[neighbor_rows].astype(np.int32),
        distances=(distances / neighbors.distance_unit).astype(np.float32),
    )
    return NeighborGraph._from_sample_graph(replace(sample_graph, source=replaced))  # noqa: SLF001


def find_fastest_trials(run_search, measure_error, error_limits):
    """Return {error limit: the fastest Trial of SEARCH_SEQUENCES within that limit}."""
    fastest = dict.fromkeys(error_limits, Trial())
    for searches in SEARCH_SEQUENCES:
        for search in searches:
            seconds, adjacency = time_call(partial(run_search, search))
            error = measure_error(adjacency)
            for limit in error_limits:
                if error <= limit and seconds < fastest[limit].seconds:
                    fastest[limit] = Trial(search, seconds, error)
            if seconds >= fastest[min(error_limits)].seconds:
                break
    return fastest


def format_search(search):
    parameters = [f"{name}={value}" for name, value in search.keywords.items()]
    return ", ".join([search.func.__name__.removeprefix("search_"), *parameters])


def time_approximate_score(name, X):
    """Yield Timings against the fastest baseline within MAX_ERROR, and within our error."""
    partitions, exact_scores = compute_exact_scores(X)
    our_graph = NeighborGraph.from_features(X)

    def measure_graph_error(graph):
        return np.abs(score_partitions(graph, partitions) - exact_scores).max()

    def measure_baseline_error(adjacency):
        return measure_graph_error(replace_neighbors(our_graph, X, adjacency))

    def run_search(search):
        adjacency = search(X)
        compute_modularity(adjacency, partitions[0])
        return adjacency

    compile_pynndescent(X)
    our_error = measure_graph_error(our_graph)
    error_limits = (MAX_ERROR, max(our_error, MIN_MATCHED_ERROR))
    trials = find_fastest_trials(run_search, measure_baseline_error, error_limits)
    baselines = {
        limit: partial(run_search, trial.search) for limit, trial in trials.items() if trial.search
    }
    run_ours = partial(call_uncached, modularity_score, X, partitions[0], calibrated=True)
    times = measure_best_times({"ours": run_ours} | baselines, repeats=2)
    case = format_case(name, *X.shape)
    for limit, trial in trials.items():
        if trial.search:
            note = f"error {our_error:.4f} against {trial.error:.4f}"
            yield Timing(case, times["ours"], format_search(trial.search), times[limit], note)
        else:
            note = f"error {our_error:.4f}; no baseline is within {limit:.4f}"
            yield Timing(case, times["ours"], note=note)


def benchmark_large(options):
    """Large input, against the fastest baseline within 0.01 of the exact score, and within ours"""
    for kind, row_count, column_count in [
        ("embeddings", 100_000, 50),
        ("embeddings", 50_000, 384),
        ("embeddings", 100_000, 384),
        ("embeddings", 150_000, 96),
        ("patches", 300_000, 49),
        ("noisy digits", 150_000, 64),
    ]:
        if options.is_selected(format_case(kind, row_count, column_count)):
            X = inputs.make_dense_input(kind, row_count, column_count, options.embeddings_path)
            yield from time_approximate_score(kind, X)
