"""Speed sections that time `modularity_score` against every exact search for the same input."""

from functools import partial

from scipy import sparse

from sklearn_modularity import modularity_score

from . import inputs
from .baseline_searches import compute_modularity, list_exact_searches
from .inputs import format_case
from .timing import Timing, call_uncached, measure_best_times

SUBSET_SIZES = (250, 1000, 4000, 16_000, 64_000)
MAX_REPEATED_SIZE = 1000  # up to this size a baseline runs twice, to exclude its initialization
MAX_SUBSET_SLOWDOWN = 6
MAX_FINAL_SLOWDOWN = 2
TOLERANCE_SECONDS = 0.05


def score_with_baseline(search, X, labels, metric):
    return compute_modularity(search(X, metric), labels)


def select_fastest_searches(X, labels, metric):
    """Time the searches on growing subsets of X, and drop those far slower than the fastest."""
    searches = list_exact_searches(X, metric)
    row_count = X.shape[0]
    subset_sizes = [size for size in SUBSET_SIZES if 2 * size <= row_count]
    for size in [*subset_sizes, row_count]:
        functions = {
            name: partial(score_with_baseline, search, X[:size], labels[:size], metric)
            for name, search in searches.items()
        }
        times = measure_best_times(functions, repeats=2 if size <= MAX_REPEATED_SIZE else 1)
        max_slowdown = MAX_FINAL_SLOWDOWN if size == row_count else MAX_SUBSET_SLOWDOWN
        max_seconds = max_slowdown * min(times.values()) + TOLERANCE_SECONDS
        searches = {name: search for name, search in searches.items() if times[name] < max_seconds}
    return searches


def time_exact_score(name, X, metric="euclidean"):
    """Return the Timing of an uncached `modularity_score` against the fastest baseline."""
    numeric = X.select_dtypes("number").fillna(0) if metric == "gower" else X.astype("float32")
    labels = inputs.make_labels(numeric)
    baselines = {
        baseline: partial(score_with_baseline, search, X, labels, metric)
        for baseline, search in select_fastest_searches(X, labels, metric).items()
    }
    run_ours = partial(call_uncached, modularity_score, X, labels, metric=metric)
    score = run_ours()
    times = measure_best_times({"ours": run_ours} | baselines)
    fastest = min(baselines, key=times.get)
    note = f"Q differs by {abs(score - baselines[fastest]()):.0e}"
    return Timing(format_case(name, *X.shape), times["ours"], fastest, times[fastest], note)


def time_dense_cases(options, cases, metric="euclidean"):
    """Yield a Timing for each selected (kind, row_count, column_count, dtype) in `cases`."""
    for kind, row_count, column_count, dtype in cases:
        if options.is_selected(format_case(kind, row_count, column_count)):
            X = inputs.make_dense_input(kind, row_count, column_count, options.embeddings_path)
            yield time_exact_score(kind, X.astype(dtype), metric)


def time_named_cases(options, cases, metric="euclidean"):
    """Yield a Timing for each selected (name, make_input, *arguments) in `cases`."""
    for name, make_input, *arguments in cases:
        if options.is_selected(name):
            yield time_exact_score(name, make_input(*arguments), metric)


def benchmark_dense(options):
    """Dense rows"""
    cases = [
        ("blobs", 10_000, 25, "float64"),
        ("blobs", 20_000, 50, "float32"),
        ("blobs", 10_000, 768, "float64"),
        ("patches", 10_000, 25, "float32"),
        ("patches", 20_000, 49, "float64"),
        ("patches", 20_000, 768, "float32"),
        ("embeddings", 10_000, 25, "float32"),
        ("embeddings", 20_000, 100, "float64"),
        ("embeddings", 20_000, 384, "float32"),
        ("embeddings", 10_000, 384, "float64"),
        ("normal", 10_000, 768, "float32"),
    ]
    yield from time_dense_cases(options, cases)


def benchmark_narrow(options):
    """2 to 8 columns"""
    cases = [
        ("blobs", 20_000, 2, "float64"),
        ("normal", 1_000_000, 2, "float64"),
        ("patches", 200_000, 4, "float64"),
        ("normal", 20_000, 5, "float64"),
        ("embeddings", 100_000, 5, "float64"),
        ("embeddings", 20_000, 8, "float64"),
        ("blobs", 300_000, 8, "float64"),
    ]
    yield from time_dense_cases(options, cases)
    yield from time_dense_cases(options, [("coordinates", 100_000, 2, "float64")], "haversine")


def benchmark_text(options):
    """Sparse TF-IDF under cosine"""
    cases = [
        ("titles without stop words", inputs.make_tfidf, 20_000, 1, "english"),
        ("titles without stop words", inputs.make_tfidf, 100_000, 1, "english"),
        ("titles", inputs.make_tfidf, 50_000, 1),
        ("short texts without stop words", inputs.make_tfidf, 50_000, 3, "english"),
        ("short texts", inputs.make_tfidf, 20_000, 3),
        ("articles without stop words", inputs.make_tfidf, 10_000, 30, "english"),
    ]
    yield from time_named_cases(options, cases, "cosine")


def benchmark_hamming(options):
    """Binary rows under hamming"""
    cases = [
        ("fingerprints", inputs.make_fingerprints, 2048),
        ("fingerprints", inputs.make_fingerprints, 512),
        ("sparse word sets", inputs.make_word_sets, 20_000, 2),
    ]
    yield from time_named_cases(options, cases, "hamming")
    cases = [("embedding signs", 50_000, 384, "bool"), ("embedding signs", 30_000, 64, "bool")]
    yield from time_dense_cases(options, cases, "hamming")


def benchmark_jaccard(options):
    """Binary rows under jaccard"""
    cases = [
        ("fingerprints", inputs.make_fingerprints, 2048),
        ("sparse fingerprints", lambda: sparse.csr_array(inputs.make_fingerprints(1024))),
        ("sparse word sets", inputs.make_word_sets, 20_000, 2),
        ("sparse word sets", inputs.make_word_sets, 50_000, 5),
    ]
    yield from time_named_cases(options, cases, "jaccard")
    yield from time_dense_cases(options, [("embedding signs", 30_000, 384, "bool")], "jaccard")


def benchmark_one_hot(options):
    """Dense one-hot columns"""
    cases = [
        ("4 words", inputs.make_one_hot_words, 20_000, 4, 250),
        ("6 words", inputs.make_one_hot_words, 20_000, 6, 40),
        ("5 random columns", inputs.make_one_hot_noise, 10_000, 5, 200),
        ("2 random columns", inputs.make_one_hot_noise, 10_000, 2, 1000),
    ]
    yield from time_named_cases(options, cases)


def benchmark_manhattan(options):
    """Manhattan and Gower"""
    cases = [
        ("embeddings", 10_000, 384, "float32"),
        ("embeddings", 20_000, 50, "float32"),
        ("patches", 20_000, 25, "float32"),
        ("embeddings", 100_000, 4, "float32"),
        ("ratings", 20_000, 10, "float64"),
    ]
    yield from time_dense_cases(options, cases, "manhattan")
    cases = [
        ("Gower", inputs.make_mixed_table, 20_000),
        ("Gower with missing values", inputs.make_mixed_table, 20_000, 0.05),
    ]
    yield from time_named_cases(options, cases, "gower")


def benchmark_small(options):
    """Small input"""
    shapes = [(150, 4), (150, 64), (500, 13), (2000, 2), (2000, 384)]
    yield from time_dense_cases(options, [("blobs", *shape, "float64") for shape in shapes])
