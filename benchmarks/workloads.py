"""Speed sections for whole tasks: repeated calls, new processes, parameter searches and growth."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn.base import clone
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.metrics import silhouette_score
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import make_pipeline

from sklearn_modularity import (
    GraphModularityScorer,
    ModularitySearch,
    SameRowsSplit,
    clear_cache,
    compare_labels,
    modularity_gap,
    modularity_report,
    modularity_score,
)

from . import inputs
from .inputs import format_case, make_labels
from .timing import Timing, call_uncached, compare_times, measure_best_times, time_call

ZIPF_EXPONENT = 1.2
PROCESS_REPEATS = 5
LOAD_SCRIPT = "from sklearn.datasets import load_digits; X, y = load_digits(return_X_y=True)"
SCORE_SCRIPT = f"""{LOAD_SCRIPT}
import sys
from sklearn_modularity import modularity_score
modularity_score(X, y)
assert "pynndescent" not in sys.modules
"""


def benchmark_calibrated(options):
    """First call of the calibrated score, against that of plain Q"""
    for kind, row_count, column_count in [
        ("embeddings", 2000, 384),
        ("blobs", 2000, 2),
        ("embeddings", 20_000, 50),
        ("normal", 100_000, 2),
        ("patches", 1_000_000, 4),
    ]:
        if not options.is_selected(format_case(kind, row_count, column_count)):
            continue
        distinct = inputs.make_dense_input(kind, row_count, column_count, options.embeddings_path)
        ranks = np.random.default_rng(0).zipf(ZIPF_EXPONENT, len(distinct))
        duplicated = distinct[ranks % (len(distinct) // 2)]
        for suffix, X in [("", distinct), (", duplicate rows", duplicated)]:
            run_plain = partial(call_uncached, modularity_score, X, make_labels(X))
            case = format_case(kind, *X.shape) + suffix
            yield compare_times(case, partial(run_plain, calibrated=True), "plain Q", run_plain)


def benchmark_interfaces(options):
    """Repeated calls on 20,000 x 50, against the same with an array and integer labels"""
    X = inputs.load_embeddings(20_000, 50, options.embeddings_path).astype(float)
    labels = make_labels(X)
    names = np.char.add("cluster ", labels.astype(str))
    run_baseline = partial(modularity_score, X, labels)
    cases = {
        "NumPy text labels": partial(modularity_score, X, names),
        "list of text labels": partial(modularity_score, X, names.tolist()),
        "pandas text labels": partial(modularity_score, X, pd.Series(names)),
        "pandas categorical": partial(modularity_score, X, pd.Categorical(names)),
        "polars categorical": partial(modularity_score, X, pl.Series(names, dtype=pl.Categorical)),
        "pandas frame": partial(modularity_score, pd.DataFrame(X), labels),
        "mixed pandas frame": partial(modularity_score, pd.DataFrame(X).assign(flag=True), labels),
        "polars frame": partial(modularity_score, pl.DataFrame(X), labels),
        "calibrated": partial(run_baseline, calibrated=True),
        "report": partial(modularity_report, X, labels),
    }
    for case, run_ours in cases.items():
        if options.is_selected(case):
            yield compare_times(case, run_ours, "array and integers", run_baseline)


def benchmark_script(options):
    """A new process that scores digits, against one that only loads them"""
    with tempfile.TemporaryDirectory() as cache_directory:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache_directory}

        def time_script(script):
            command = [sys.executable, "-c", script]
            seconds, _ = time_call(partial(subprocess.run, command, check=True, env=environment))
            return seconds

        load_seconds = min(time_script(LOAD_SCRIPT) for _ in range(PROCESS_REPEATS))
        first_seconds = time_script(SCORE_SCRIPT)
        later_seconds = min(time_script(SCORE_SCRIPT) for _ in range(PROCESS_REPEATS))
    times = {"first run after installation": first_seconds, "later runs": later_seconds}
    for case, seconds in times.items():
        if options.is_selected(case):
            yield Timing(case, seconds, "loading only", load_seconds)


def benchmark_silhouette(options):
    """Scoring 30 KMeans fits on 20,000 x 50 embeddings, graph included"""
    X = inputs.load_embeddings(20_000, 50, options.embeddings_path)
    candidates = [KMeans(count, random_state=0).fit_predict(X) for count in range(2, 32)]

    def run_ours():
        clear_cache()
        return [modularity_score(X, labels, calibrated=True) for labels in candidates]

    def run_baseline(sample_size):
        return [silhouette_score(X, labels, sample_size=sample_size) for labels in candidates]

    for sample_size, repeats in [(1000, 3), (5000, 3), (None, 1)]:
        case = f"{sample_size=}"
        if options.is_selected(case):
            run_silhouette = partial(run_baseline, sample_size)
            yield compare_times(case, run_ours, "silhouette", run_silhouette, repeats)


def fit_uncached(search, X):
    return call_uncached(clone(search).fit, X)


def fit_grid_search(model, grid, X, refit=True):
    scorer = GraphModularityScorer(calibrated=True)
    fit_uncached(GridSearchCV(model, grid, scoring=scorer, cv=SameRowsSplit(), refit=refit), X)


def fit_grid_search_with_memory(model, grid, X):
    with tempfile.TemporaryDirectory() as cache_directory:
        fit_grid_search(clone(model).set_params(memory=cache_directory), grid, X)


def fit_candidates(model, grid, X):
    return [clone(model).set_params(**parameters).fit(X) for parameters in ParameterGrid(grid)]


def time_modularity_search(case, model, grid, X):
    """Yield the Timings of ModularitySearch against GridSearchCV, with and without `memory=`."""
    run_ours = partial(fit_uncached, ModularitySearch(model, grid), X)
    run_cached = partial(fit_grid_search_with_memory, model, grid, X)
    timing = compare_times(case, run_ours, "GridSearchCV with memory=", run_cached, repeats=3)
    yield timing
    uncached_seconds, _ = time_call(partial(fit_grid_search, model, grid, X))  # too slow to repeat
    yield Timing(case, timing.seconds, "GridSearchCV", uncached_seconds)


def benchmark_searches(options):
    """Parameter searches"""
    from umap import UMAP

    warnings.simplefilter("ignore")
    X = inputs.load_embeddings(10_000, 20, options.embeddings_path)
    for model, grid in [
        (DBSCAN(), {"eps": np.linspace(0.15, 0.33, 10)}),
        (HDBSCAN(), {"min_cluster_size": [5, 10, 20, 40, 80]}),
    ]:
        name = f"GridSearchCV, {len(ParameterGrid(grid))} {type(model).__name__},"
        case = format_case(name, *X.shape)
        if options.is_selected(case):
            run_ours = partial(fit_grid_search, model, grid, X, refit=False)
            run_baseline = partial(fit_candidates, model, grid, X)
            yield compare_times(case, run_ours, "the fits only", run_baseline, repeats=3)

    case = format_case("ModularitySearch, 30 Ward,", *X.shape)
    if options.is_selected(case):
        grid = {"n_clusters": range(2, 32)}
        yield from time_modularity_search(case, AgglomerativeClustering(), grid, X)

    X = inputs.load_embeddings(3000, 384, options.embeddings_path)
    case = format_case("ModularitySearch, 2 UMAP by 12 HDBSCAN,", *X.shape)
    if options.is_selected(case):
        model = make_pipeline(UMAP(n_components=5, min_dist=0, random_state=0), HDBSCAN())
        grid = {
            "umap__n_neighbors": [10, 30],
            "hdbscan__min_cluster_size": [5, 10, 20, 40],
            "hdbscan__min_samples": [3, 5, 10],
        }
        clone(model).fit(X)  # compiles UMAP
        yield from time_modularity_search(case, model, grid, X)


def measure_peak_memory(function):
    """Return the peak bytes that `function()` allocates with an empty graph cache."""
    clear_cache()
    tracemalloc.start()
    function()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak_bytes


def benchmark_growth(options):
    """Time and peak memory of a first call, at 10,000 and 100,000 rows"""
    for row_count in (10_000, 100_000):
        X = inputs.load_embeddings(row_count, 20, options.embeddings_path)
        table = inputs.make_mixed_table(len(X), missing_fraction=0.05)
        candidates = {count: make_labels(X, count) for count in range(2, 22)}
        labels = candidates[10]
        functions = {
            "score": partial(modularity_score, X, labels),
            "compare_labels, 20 candidates": partial(compare_labels, X, candidates),
            "report": partial(modularity_report, X, labels),
            "gap of KMeans": partial(modularity_gap, KMeans(10, random_state=0), X),
            "Gower": partial(modularity_score, table, labels, metric="gower"),
        }
        for name, function in functions.items():
            case = f"{name}, {len(X):,} rows"
            if options.is_selected(case):
                times = measure_best_times({name: partial(call_uncached, function)}, repeats=2)
                note = f"{measure_peak_memory(function) / 1e6:,.0f} MB"
                yield Timing(case, times[name], note=note)
