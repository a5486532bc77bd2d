"""Fit the thresholds of the null test by simulation.  python -m benchmarks.null_threshold

Unimodal samples, and overlapping mixtures of them, are partitioned at all resolutions.

- The threshold for a cluster of any size is a low quantile of the smallest relative leak in a
  unimodal sample, as a log-linear function of the graph's shape.
- The threshold for a large cluster is the decision boundary of a logistic regression between the
  unimodal samples and the mixtures. It is shifted until the whole test has FALSE_POSITIVE_RATE.

The output is `NULL_MODELS` in `sklearn_modularity/_metrics/null_models.py`.
`python -m benchmarks.selection --unimodal SEED` measures the error rate on other samples.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression, QuantileRegressor
from sklearn.preprocessing import scale

from sklearn_modularity import NeighborGraph
from sklearn_modularity._cluster.multilevel import (
    build_partition_graph,
    coarsen_graph,
    refine_partition,
)
from sklearn_modularity._graph.sample_graph import SampleGraph
from sklearn_modularity._metrics import null_test
from sklearn_modularity._metrics.calibrated import compute_calibrated_score, evaluate_cluster_sums
from sklearn_modularity._metrics.cluster_sums import compute_cluster_sums
from sklearn_modularity._metrics.neighbor_graph import get_sample_graph
from sklearn_modularity._metrics.null_models import NullModel
from sklearn_modularity._metrics.null_test import DEFAULT_K

from .evaluation import compute_ari
from .synthetic import DISTRIBUTIONS, draw_centers, draw_unimodal_sample

CONVEX_SAMPLE_COUNT = 9000
CURVED_SAMPLE_COUNT = 150
SAMPLES_PER_MIXTURE = 3
ROW_COUNT_RANGE = (60, 30_000)
MAX_VALUE_COUNT = 200_000  # rows times columns, which bounds the time
COLUMN_COUNTS = (1, 2, 2, 3, 4, 5, 7, 10, 20, 50, 100, 384)
K_VALUES = (10, DEFAULT_K, DEFAULT_K, DEFAULT_K, DEFAULT_K, 30)
SCALING_PROBABILITIES = {"standardized": 0.3, "one wide column": 0.45, "power law": 0.25}
MAX_ASPECT_RATIO = 1000
MAX_POWER_LAW_EXPONENT = 1.5
CURVE_NOISE_RANGE = (0.01, 0.2)  # relative to the radius

COMPONENT_COUNTS = (2, 2, 2, 3, 4)
WEIGHT_CONCENTRATION = 6  # of the Dirichlet distribution of the component weights
LOG_SCALE_STD = 0.25  # of the components
CENTER_DISTANCE_RANGE = (2.5, 5)  # in standard deviations
CENTER_AXIS_COUNT = 3
MIN_MIXTURE_ARI = 0.25  # a mixture is left out if its best-scoring partition does not resemble it
MAX_MIXTURE_WIDTH = 48  # a wider one is nearly a line, which real data rarely is

MAX_LEAK = 20  # replaces the infinite leak of a sample that has no partition
FALSE_POSITIVE_RATE = 0.052  # at the default k
# Embeddings and cells with weak clusters are compact, which is worth more false positives there.
COMPACT_QUANTILE = 0.08
GENERAL_QUANTILE = 0.008
TINY_QUANTILE = 0.007
UNIMODAL_WEIGHT = 8  # relative to a mixture, so that the boundary is fitted in the unimodal tail
SELECTION_ROUNDS = 8
DECIMALS = 3


class Measurement(NamedTuple):
    """The multilevel partitions of one graph.

    `large_clusters` has a dict for each large cluster, with "log_leak" and its predictors.
    """

    shape: null_test.GraphShape
    min_leak: float
    min_tiny_leak: float
    large_clusters: list[dict[str, float]]
    is_mixture: bool
    best_ari: float


def draw_row_count(column_count, rng):
    min_rows, max_rows = ROW_COUNT_RANGE
    max_rows = min(max_rows, MAX_VALUE_COUNT // column_count)
    # The exponent is skewed toward 0, so that most samples are small and quick.
    return round(min_rows * (max_rows / min_rows) ** rng.beta(1.2, 1.6))


def draw_curved_sample(rng):
    """Return one cluster that is not convex: a noisy arc or ring, or a sheet that is so bent."""
    column_count = rng.choice([2, 2, 3])
    row_count = draw_row_count(column_count, rng)
    angles = rng.uniform(0, rng.choice([np.pi, 2 * np.pi]), row_count)
    X = np.column_stack([np.cos(angles), np.sin(angles), rng.random(row_count)])[:, :column_count]
    return X + rng.normal(0, rng.uniform(*CURVE_NOISE_RANGE), X.shape)


def draw_convex_sample(rng):
    """Return unimodal rows, with columns that are scaled in one of three ways."""
    column_count = rng.choice(COLUMN_COUNTS)
    row_count = draw_row_count(column_count, rng)
    X = draw_unimodal_sample(rng.choice(DISTRIBUTIONS), (row_count, column_count), rng)
    match rng.choice(list(SCALING_PROBABILITIES), p=list(SCALING_PROBABILITIES.values())):
        case "standardized":
            X = scale(X)
        case "one wide column":
            X[:, 0] *= MAX_ASPECT_RATIO ** rng.random()
        case "power law":
            X /= np.arange(1, column_count + 1) ** rng.uniform(0, MAX_POWER_LAW_EXPONENT)
    return X


def make_mixture(X, rng):
    """Return (X, y), with random subsets of the rows rescaled and moved along principal axes."""
    component_count = rng.choice(COMPONENT_COUNTS)
    weights = rng.dirichlet(np.full(component_count, WEIGHT_CONCENTRATION))
    y = rng.choice(component_count, len(X), p=weights)
    centered = X - X.mean(axis=0)
    _, singular_values, axes = np.linalg.svd(centered, full_matrices=False)
    scaled_axes = (singular_values[:, None] * axes / np.sqrt(len(X)))[:CENTER_AXIS_COUNT]
    center_distance = rng.uniform(*CENTER_DISTANCE_RANGE)
    centers = draw_centers(rng, component_count, len(scaled_axes), center_distance) @ scaled_axes
    scales = rng.lognormal(0, LOG_SCALE_STD, (component_count, 1))
    return scales[y] * centered + centers[y], y


def measure_graph(graph, y):
    """Return the Measurement of a SampleGraph, whose rows come from the components `y`."""
    directed = graph.directed
    shape = null_test.GraphShape.from_graph(graph)
    min_leak = MAX_LEAK
    min_tiny_leak = MAX_LEAK
    large_clusters = []
    codes_by_score = {0.0: np.zeros(graph.n_samples, int)}
    levels = coarsen_graph(build_partition_graph(directed), np.random.default_rng(0))
    for level_count in range(2, len(levels) + 1):
        labels = refine_partition(levels[:level_count])
        codes = labels.repeat(np.diff(directed.offsets))
        sums = compute_cluster_sums(directed, codes, labels.max() + 1)
        quality = evaluate_cluster_sums(sums, directed)
        codes_by_score[compute_calibrated_score(quality)] = codes

        leaks = null_test.get_tested_leaks(quality, shape.node_count)
        is_tiny = null_test.mask_tiny_clusters(quality, shape.node_count)
        is_large = quality.volume_fraction >= null_test.MIN_LARGE_FRACTION
        min_leak = leaks.min(initial=min_leak)
        min_tiny_leak = leaks[is_tiny].min(initial=min_tiny_leak)
        for cluster in np.flatnonzero(is_large & (leaks < np.inf)):
            log_leak = np.log(max(leaks[cluster], null_test.MIN_THRESHOLD))
            predictors = null_test.compute_cluster_predictors(shape, quality, cluster)
            large_clusters.append(predictors | {"log_leak": log_leak})
    best_ari = compute_ari(y[graph.order], codes_by_score[max(codes_by_score)])
    return Measurement(shape, min_leak, min_tiny_leak, large_clusters, y.any(), best_ari)


def simulate_sample(seed):
    """Return {has_distances: Measurement} for one unimodal sample or mixture."""
    rng = np.random.default_rng(seed)
    X = draw_convex_sample(rng) if seed < CONVEX_SAMPLE_COUNT else draw_curved_sample(rng)
    y = np.zeros(len(X), int)
    if seed % SAMPLES_PER_MIXTURE == 0:
        X, y = make_mixture(X, rng)
    graph = get_sample_graph(NeighborGraph.from_features(X, k=rng.choice(K_VALUES), n_jobs=1))
    measurements = {True: measure_graph(graph, y)}
    if seed % 2:
        measurements[False] = measure_graph(SampleGraph.from_edges(graph.union), y[graph.order])
    return measurements


def drop_constant_columns(frame):
    """Keep the predictors that vary. Without distances, those of the density do not."""
    return frame.loc[:, frame.nunique() > 1]


def fit_common_coefficients(measurements, quantile):
    """Fit a quantile of the smallest log leak."""
    predictors = [null_test.compute_graph_predictors(item.shape) for item in measurements]
    leaks = np.array([item.min_leak for item in measurements]).clip(null_test.MIN_THRESHOLD)
    regressor = QuantileRegressor(quantile=quantile, alpha=0)
    regressor.fit(drop_constant_columns(pd.DataFrame(predictors)), np.log(leaks))
    coefficients = pd.Series(
        [regressor.intercept_, *regressor.coef_], ["intercept", *regressor.feature_names_in_]
    )
    return coefficients.round(DECIMALS).to_dict()


def collect_large_clusters(measurements):
    """Return a frame of all large clusters, and the index of the measurement of each row."""
    clusters = pd.DataFrame([cluster for item in measurements for cluster in item.large_clusters])
    cluster_counts = [len(item.large_clusters) for item in measurements]
    return clusters, np.arange(len(measurements)).repeat(cluster_counts)


def fit_large_coefficients(measurements):
    """Return the boundary between unimodal samples and mixtures, without its intercept.

    A sample is represented by its cluster with the highest decision value, so the selection of
    those clusters alternates with the fit.
    """
    clusters, sample_indices = collect_large_clusters(measurements)
    clusters = drop_constant_columns(clusters)
    is_mixture = np.array([item.is_mixture for item in measurements])[sample_indices]
    classifier = LogisticRegression(
        solver="newton-cholesky", class_weight={False: UNIMODAL_WEIGHT, True: 1}
    )
    decision_values = -clusters["log_leak"]
    for _ in range(SELECTION_ROUNDS):
        selected = decision_values.groupby(sample_indices).idxmax()
        classifier.fit(clusters.loc[selected], is_mixture[selected])
        decision_values = pd.Series(classifier.decision_function(clusters))
    coefficients = pd.Series(classifier.coef_[0], clusters.columns)
    leak_coefficient = coefficients.pop("log_leak")
    return (coefficients / -leak_coefficient).round(DECIMALS)


def compute_margins(model, coefficients, measurements):
    """Return the least intercept for `coefficients` at which each measurement is significant."""
    clusters, sample_indices = collect_large_clusters(measurements)
    margins = np.full(len(measurements), np.inf)
    cluster_margins = clusters["log_leak"] - clusters[coefficients.index] @ coefficients
    np.minimum.at(margins, sample_indices, cluster_margins.to_numpy())
    for index, item in enumerate(measurements):
        common_threshold = null_test.compute_common_threshold(model, item.shape)
        if item.min_leak < common_threshold or item.min_tiny_leak < model.tiny_threshold:
            margins[index] = -np.inf
    return margins


def fit_null_model(measurements):
    """Return the NullModel, and the fraction of the mixtures that it finds significant."""
    unimodal = [item for item in measurements if not item.is_mixture]
    mixtures = [item for item in measurements if item.is_mixture]
    mixtures = [item for item in mixtures if item.best_ari >= MIN_MIXTURE_ARI]
    mixtures = [item for item in mixtures if item.shape.relative_width <= MAX_MIXTURE_WIDTH]
    compact = [item for item in unimodal if item.shape.is_compact]
    others = [item for item in unimodal if not item.shape.is_compact]
    tiny_threshold = np.quantile([item.min_tiny_leak for item in unimodal], TINY_QUANTILE)
    model = NullModel(
        compact=fit_common_coefficients(compact, COMPACT_QUANTILE),
        general=fit_common_coefficients(others, GENERAL_QUANTILE),
        large={},
        tiny_threshold=round(float(tiny_threshold), DECIMALS),
    )

    undecided = [item for item in unimodal + mixtures if item.min_leak >= null_test.MIN_THRESHOLD]
    coefficients = fit_large_coefficients(undecided)
    with_default_k = [item for item in unimodal if item.shape.k == DEFAULT_K]
    unimodal_margins = compute_margins(model, coefficients, with_default_k)
    intercept = np.quantile(unimodal_margins, FALSE_POSITIVE_RATE, method="lower")
    large = {"intercept": round(float(intercept), DECIMALS)} | coefficients.to_dict()
    power = np.mean(compute_margins(model, coefficients, mixtures) < intercept)
    return model._replace(large=large), power


def print_null_models(samples):
    print("NULL_MODELS = {")
    for has_distances in (True, False):
        measurements = [sample[has_distances] for sample in samples if has_distances in sample]
        model, power = fit_null_model(measurements)
        print(f"    # {power:.0%} of the simulated mixtures are significant.")
        print(f"    {has_distances}: {model},")
    print("}")


def main():
    seeds = range(CONVEX_SAMPLE_COUNT + CURVED_SAMPLE_COUNT)
    print_null_models(Parallel(-1)(delayed(simulate_sample)(seed) for seed in seeds))


if __name__ == "__main__":
    main()
