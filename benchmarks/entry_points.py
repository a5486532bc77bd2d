"""The speed section that times every public entry point against its fastest baseline.

Each `prepare_*` function takes a Workload, and returns the TimedPair of one table row.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import faiss
import igraph
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.metrics.cluster import contingency_matrix
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import sklearn_modularity as sm

from . import baseline_searches, inputs
from .baseline_clusterers import cluster_with_evoc, fit_evoc
from .baseline_searches import K, compute_modularity
from .timing import call_uncached, compare_times, measure_best_times

ROW_COUNTS = (300, 10_000, 300_000)
COLUMN_COUNT = 27
CLUSTER_COUNTS = range(2, 10)
REQUESTED_CLUSTER_COUNT = 8
ALIGNMENT_ROWS_PER_CLUSTER = 500  # as many as align_clusters samples
NULL_SAMPLE_COUNT = 3  # the default of modularity_gap
MAX_EXACT_ROWS = 20_000
MAX_TREE_COLUMNS = 8
MAX_REPEATED_ROWS = 100_000  # on more rows, an entry point that searches for neighbors runs once
WARM_UP_ROWS = 2000  # a single run follows one of this size, which compiles both sides


class TimedPair(NamedTuple):
    run_ours: Callable
    baseline: str
    run_baseline: Callable
    searches_neighbors: bool = True


class NamedSearch(NamedTuple):
    name: str
    run: Callable


def find_fastest_search(X):
    """Return the fastest Euclidean baseline search for X, as a NamedSearch."""
    if len(X) <= MAX_EXACT_ROWS:
        searches = baseline_searches.list_exact_searches(X, "euclidean")
    elif X.shape[1] <= MAX_TREE_COLUMNS:
        searches = {
            "cKDTree": baseline_searches.search_ckdtree,
            "quitefastmst": baseline_searches.search_quitefastmst,
        }
    else:
        baseline_searches.compile_pynndescent(X)
        search = partial(baseline_searches.search_pynndescent, n_neighbors=20)
        return NamedSearch("pynndescent", search)
    functions = {name: partial(search, X, "euclidean") for name, search in searches.items()}
    times = measure_best_times(functions, repeats=2 if len(X) < 1000 else 1)
    fastest = min(times, key=times.get)
    return NamedSearch(fastest, partial(searches[fastest], metric="euclidean"))


@dataclass
class Workload:
    """Training rows, new rows, and what several entry points share, computed on first use."""

    X: np.ndarray
    X_new: np.ndarray

    @cached_property
    def labels(self):
        return inputs.make_labels(self.X)

    @cached_property
    def search(self):
        return find_fastest_search(self.X)

    @cached_property
    def graph(self):
        return sm.NeighborGraph.from_features(self.X)

    @cached_property
    def model(self):
        return sm.ModularityClustering(n_clusters=REQUESTED_CLUSTER_COUNT).fit(self.X)


def make_workload(row_count):
    """Return a Workload of color patches, with a tenth as many new rows as training rows."""
    total_count = row_count + row_count // 10
    patches = inputs.make_patches(total_count + 4, COLUMN_COUNT)  # rounds down to a multiple of 4
    rows = np.random.default_rng(0).permutation(patches)
    return Workload(rows[:row_count], rows[row_count:total_count])


def score_best_candidate(workload, candidates):
    adjacency = workload.search.run(workload.X)
    return max(compute_modularity(adjacency, labels) for labels in candidates)


def predict_with_faiss(X, labels, X_new):
    """Return the most frequent label among each new row's K nearest rows of X."""
    _, neighbor_indices = faiss.knn(X_new, X, K)
    is_vote = labels[neighbor_indices][:, :, None] == np.arange(labels.max() + 1)
    return is_vote.sum(axis=1).argmax(axis=1)


def prepare_score(workload, calibrated):
    return TimedPair(
        partial(sm.modularity_score, workload.X, workload.labels, calibrated=calibrated),
        workload.search.name,
        partial(score_best_candidate, workload, [workload.labels]),
    )


def prepare_graph_score(workload, calibrated):
    edges = np.column_stack(sparse.triu(workload.graph.to_sparse()).nonzero())
    baseline_graph = igraph.Graph(len(workload.X), edges)
    return TimedPair(
        partial(workload.graph.modularity, workload.labels, calibrated=calibrated),
        "igraph",
        partial(baseline_graph.modularity, workload.labels.tolist()),
        searches_neighbors=False,
    )


def prepare_comparison(workload):
    candidates = {count: inputs.make_labels(workload.X, count) for count in CLUSTER_COUNTS}
    return TimedPair(
        partial(sm.compare_labels, workload.X, candidates),
        workload.search.name,
        partial(score_best_candidate, workload, candidates.values()),
    )


def prepare_report(workload):
    labels = workload.labels

    def run_baseline():
        adjacency = workload.search.run(workload.X)
        indptr = np.arange(len(labels) + 1, dtype=labels.dtype)
        membership = sparse.csr_array((np.ones(len(labels)), labels, indptr))
        edge_counts = (adjacency + adjacency.T) @ membership
        internal_fractions = (edge_counts * membership).sum(axis=1) / edge_counts.sum(axis=1)
        return membership.T @ edge_counts, internal_fractions

    run_ours = partial(sm.modularity_report, workload.X, labels)
    return TimedPair(run_ours, workload.search.name, run_baseline)


def prepare_parameter_search(workload, make_search):
    def run_baseline():
        models = [KMeans(count, random_state=0) for count in CLUSTER_COUNTS]
        return score_best_candidate(workload, [model.fit_predict(workload.X) for model in models])

    search = make_search(KMeans(random_state=0), {"n_clusters": CLUSTER_COUNTS})
    baseline = f"a loop and {workload.search.name}"
    return TimedPair(partial(search.fit, workload.X), baseline, run_baseline)


def make_grid_search(estimator, grid):
    scorer = sm.GraphModularityScorer(calibrated=True)
    return GridSearchCV(estimator, grid, scoring=scorer, cv=sm.SameRowsSplit(), refit=False)


def prepare_gap(workload):
    X = workload.X
    model = KMeans(random_state=0)

    def run_baseline():
        rng = np.random.default_rng(0)
        draw_sample = partial(rng.multivariate_normal, X.mean(axis=0), np.cov(X.T), len(X))
        samples = [X, *(draw_sample().astype(X.dtype) for _ in range(NULL_SAMPLE_COUNT))]
        return [
            compute_modularity(workload.search.run(sample), model.fit_predict(sample))
            for sample in samples
        ]

    run_ours = partial(sm.modularity_gap, KMeans(random_state=0), X)
    return TimedPair(run_ours, f"a loop and {workload.search.name}", run_baseline)


def prepare_embedding_score(workload):
    search = find_fastest_search(PCA(2).fit_transform(workload.X))

    def run_baseline():
        return compute_modularity(search.run(PCA(2).fit_transform(workload.X)), workload.labels)

    run_ours = partial(sm.EmbeddingModularityScorer(), PCA(2), workload.X, workload.labels)
    return TimedPair(run_ours, search.name, run_baseline)


def prepare_prediction(workload):
    clusterer = FrozenEstimator(KMeans(random_state=0).fit(workload.X))
    model = sm.InductiveClusterer(clusterer, reject=0.05).fit(workload.X)
    return TimedPair(
        partial(model.predict, workload.X_new),
        "faiss",
        partial(predict_with_faiss, workload.X, model.labels_, workload.X_new),
    )


def prepare_description(workload):
    frame = pd.DataFrame(workload.X)

    def run_baseline():
        z_scores = (frame.groupby(workload.labels).mean() - frame.mean()) / frame.std()
        return z_scores.abs().idxmax(axis=1)

    def run_ours():
        return str(sm.describe_clusters(frame, workload.labels))

    return TimedPair(run_ours, "pandas groupby", run_baseline, searches_neighbors=False)


def prepare_encoding(workload):
    frame = pd.DataFrame(workload.X[:, :6] * 10.0 ** np.arange(6)).add_prefix("x")
    frame["plan"] = workload.labels.astype(str)
    transformer = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["plan"]),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    )
    return TimedPair(
        partial(sm.MixedTableEncoder().fit_transform, frame),
        "ColumnTransformer",
        partial(transformer.fit_transform, frame),
        searches_neighbors=False,
    )


def prepare_clustering(workload):
    run_ours = partial(sm.ModularityClustering().fit, workload.X)
    return TimedPair(run_ours, "EVoC", partial(cluster_with_evoc, workload.X))


def prepare_hierarchy(workload):
    def run_ours():
        return sm.ModularityClustering().fit(workload.X).hierarchy_.to_frame()

    def run_baseline():
        return fit_evoc(workload.X).cluster_tree_

    return TimedPair(run_ours, "EVoC's cluster_tree_", run_baseline)


def prepare_requested_count(workload):
    return TimedPair(
        partial(sm.ModularityClustering(n_clusters=REQUESTED_CLUSTER_COUNT).fit, workload.X),
        "EVoC with approx_n_clusters",
        partial(cluster_with_evoc, workload.X, approx_n_clusters=REQUESTED_CLUSTER_COUNT),
    )


def prepare_merge(workload):
    """The baseline only relabels the rows. It updates neither a predictor nor a hierarchy."""
    labels = workload.model.labels_

    def run_baseline():
        return np.where(labels == 1, 0, labels)

    run_ours = partial(workload.model.merge_clusters, [0, 1])
    return TimedPair(run_ours, "numpy.where", run_baseline, searches_neighbors=False)


def prepare_split(workload):
    def run_baseline():
        cluster_rows = workload.X[workload.model.labels_ == 0]
        return cluster_with_evoc(cluster_rows, approx_n_clusters=2)

    run_ours = partial(workload.model.split_cluster, 0, n_clusters=2)
    return TimedPair(run_ours, "EVoC on the cluster's rows", run_baseline)


def prepare_alignment(workload):
    """Align a refit, in which the new rows replace the oldest ones, with the first model."""
    reference = workload.model
    X = np.vstack([workload.X[len(workload.X_new) :], workload.X_new])
    model = sm.ModularityClustering(n_clusters=REQUESTED_CLUSTER_COUNT).fit(X)

    def run_baseline():
        shuffled_labels = pd.Series(model.labels_).sample(frac=1, random_state=0)
        sample = shuffled_labels.groupby(shuffled_labels).head(ALIGNMENT_ROWS_PER_CLUSTER)
        reference_labels = predict_with_faiss(workload.X, reference.labels_, X[sample.index])
        overlaps = contingency_matrix(sample, reference_labels)
        return linear_sum_assignment(overlaps, maximize=True)

    run_ours = partial(model.align_clusters, reference)
    return TimedPair(run_ours, "faiss and linear_sum_assignment", run_baseline)


ENTRY_POINTS = {
    "modularity_score": partial(prepare_score, calibrated=False),
    "modularity_score, calibrated": partial(prepare_score, calibrated=True),
    "NeighborGraph.modularity": partial(prepare_graph_score, calibrated=False),
    "NeighborGraph.modularity, calibrated": partial(prepare_graph_score, calibrated=True),
    "compare_labels": prepare_comparison,
    "modularity_report": prepare_report,
    "GridSearchCV with the scorer": partial(prepare_parameter_search, make_search=make_grid_search),
    "ModularitySearch": partial(prepare_parameter_search, make_search=sm.ModularitySearch),
    "modularity_gap": prepare_gap,
    "EmbeddingModularityScorer": prepare_embedding_score,
    "predict with reject": prepare_prediction,
    "describe_clusters": prepare_description,
    "MixedTableEncoder": prepare_encoding,
    "ModularityClustering": prepare_clustering,
    "ModularityClustering and hierarchy_": prepare_hierarchy,
    "ModularityClustering with n_clusters": prepare_requested_count,
    "merge_clusters": prepare_merge,
    "split_cluster": prepare_split,
    "align_clusters": prepare_alignment,
}


def time_entry_point(case, prepare_pair, workload):
    pair = prepare_pair(workload)
    repeats = None
    if pair.searches_neighbors and len(workload.X) > MAX_REPEATED_ROWS:
        repeats = 1
        warm_up = prepare_pair(make_workload(WARM_UP_ROWS))
        warm_up.run_ours()
        warm_up.run_baseline()
    run_ours = partial(call_uncached, pair.run_ours)
    return compare_times(case, run_ours, pair.baseline, pair.run_baseline, repeats)


def benchmark_entry_points(options):
    """Every entry point, on color patches in 27 columns"""
    warnings.simplefilter("ignore")
    for row_count in ROW_COUNTS:
        workload = make_workload(row_count)
        for name, prepare_pair in ENTRY_POINTS.items():
            case = f"{name}, {row_count:,} rows"
            if options.is_selected(case):
                yield time_entry_point(case, prepare_pair, workload)
