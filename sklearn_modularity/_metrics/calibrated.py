"""The calibrated score: each cluster's external edges, relative to those of an arbitrary subset.

docs/score.md has the formulas.
"""

from dataclasses import dataclass
from math import expm1, fsum
from typing import NamedTuple

import numpy as np

from .._data.labels import EncodedLabels
from .._graph.directed import DirectedGraph
from .._graph.sample_graph import SampleGraph
from .._utils.arrays import divide_or_zero
from .._utils.typing import Array
from .cluster_sums import ClusterSums, compute_cluster_sums

_MAX_LOG_DENSITY_RATIO = 5
_MIN_SIZE_DIMENSION = 2
_SEPARATION_DECIMALS = 15
_COVERAGE_DECIMALS = 9


@dataclass(frozen=True)
class ScoreConstants:
    """Round values from a plateau on the tuning half of the selection benchmark.

    `python -m benchmarks.score_constants` shows the effect of changing each one.
    """

    noise_edge_discount: float = 0.25  # an edge to noise joins no two clusters
    standard_error_margin: float = 4
    strictness: float = 18
    dimension_exponent: float = 0.5
    width_exponent: float = 1.125
    density_exponent: float = 1.25
    leak_exponent: float = 1.25
    large_cluster_size: float = 1000
    chance_separation: float = 0.03
    max_density_dimension: float = 3
    background_density_exponent: float = 0.5
    background_cluster_exponent: float = 3
    coverage_exponent: float = 3


CONSTANTS = ScoreConstants()


class ClusterQuality(NamedTuple):
    """The terms of the calibrated score. The arrays have an entry for each cluster.

    Attributes
    ----------
    volume_fraction
        The cluster's fraction of all edge endpoints, a_c.
    relative_leak
        The external edges relative to the cluster's shape and border density, t_c. It is 0 if no
        edge leaves the cluster, and infinite if the cluster has no internal edge or all edges.
    separation
        A decreasing function of t_c, which is 1 at 0 and about 0 for an arbitrary subset.
    coverage
        1 less the penalties for dense noise and for clusters in the sparse background.
    relative_width
        The root mean square distance within the cluster over its mean edge length.
    log_density_ratio
        The log density within the cluster, less that at its border.
    relative_log_density
        The log density within the cluster, less that of all nodes.
    """

    volume_fraction: Array
    relative_leak: Array
    separation: Array
    coverage: float
    relative_width: Array
    log_density_ratio: Array
    relative_log_density: Array


def compute_cluster_quality(graph: SampleGraph, labels: EncodedLabels) -> ClusterQuality:
    codes = labels.codes.take(graph.order)
    sums = compute_cluster_sums(graph.directed, codes, len(labels.names))
    return evaluate_cluster_sums(sums, graph.directed)


def evaluate_cluster_sums(
    sums: ClusterSums, graph: DirectedGraph, constants: ScoreConstants = CONSTANTS
) -> ClusterQuality:
    dimension = graph.dimension
    total_volume = fsum(sums.volume[sums.volume > 0].tolist()) or 1
    volume_fraction = sums.volume / total_volume
    expected_weight = sums.volume * (1 - volume_fraction)
    observed_weight = sums.external_weight - constants.noise_edge_discount * sums.noise_weight
    leak = divide_or_zero(observed_weight, expected_weight).clip(0)
    margin = constants.standard_error_margin * np.sqrt(divide_or_zero(leak, expected_weight))

    density_dimension = min(dimension, constants.max_density_dimension)
    log_density_ratio = density_dimension * _compute_border_sparsity(sums, dimension)
    log_density_ratio = log_density_ratio.clip(-_MAX_LOG_DENSITY_RATIO, _MAX_LOG_DENSITY_RATIO)
    relative_width = compute_relative_width(sums)
    relative_leak = (leak + margin) * constants.strictness / dimension**constants.dimension_exponent
    relative_leak *= relative_width**constants.width_exponent
    relative_leak *= np.exp(-constants.density_exponent * log_density_ratio)
    relative_leak[(sums.internal_weight <= 0) | (volume_fraction >= 1)] = np.inf

    # The margin vanishes as a cluster grows, and a section of an elongated one would then pass.
    size_ratios = volume_fraction * len(graph.log_radii) / constants.large_cluster_size
    size_factors = size_ratios.clip(1) ** (1 / max(dimension, _MIN_SIZE_DIMENSION))
    separation = np.exp(-((size_factors * relative_leak) ** constants.leak_exponent))
    # Many arbitrary parts of a large cluster must not add up to more than the cluster itself.
    chance = constants.chance_separation
    separation *= separation**2 * (1 + chance**2) / (separation**2 + chance**2)
    separation = separation[:-1].round(_SEPARATION_DECIMALS)

    log_densities = -density_dimension * sums.mean_log_radius
    coverage = _compute_coverage(volume_fraction, log_densities, separation, constants)
    return ClusterQuality(
        volume_fraction=volume_fraction[:-1],
        relative_leak=relative_leak[:-1],
        separation=separation,
        coverage=coverage,
        relative_width=relative_width[:-1],
        log_density_ratio=log_density_ratio[:-1],
        relative_log_density=log_densities[:-1] - volume_fraction @ log_densities,
    )


def compute_calibrated_score(
    quality: ClusterQuality, constants: ScoreConstants = CONSTANTS
) -> float:
    """Return 1 - exp(-H), where exp(H) is the effective number of separated clusters."""
    is_present = quality.volume_fraction > 0
    fractions = quality.volume_fraction[is_present]
    terms = -fractions * np.log(fractions) * quality.separation[is_present]
    entropy = quality.coverage**constants.coverage_exponent * fsum(terms.tolist())
    return -expm1(-entropy) + 0.0  # turns -0.0 into 0.0


def compute_relative_width(sums: ClusterSums) -> Array:
    """Return each cluster's root mean square distance over its mean edge length, at least 1."""
    squared_center = divide_or_zero((sums.coordinates**2).sum(axis=1), sums.volume)
    variance = divide_or_zero((sums.squared_norms - squared_center).clip(0), sums.volume)
    mean_edge_length = divide_or_zero(sums.internal_length, sums.internal_weight)
    return divide_or_zero(np.sqrt(2 * variance), mean_edge_length).clip(1)


def _compute_border_sparsity(sums: ClusterSums, dimension: float) -> Array:
    """Return the mean log radius at each cluster's border, less that within the cluster.

    A border on a density gradient is sparser than the cluster too, without being a minimum. So
    where the adjacent cluster is sparser, part of that difference is subtracted.
    """
    border_sum = sums.border_log_radius - sums.log_radius_rise / dimension
    return divide_or_zero(border_sum, sums.external_weight) - sums.mean_log_radius


def _compute_coverage(
    volume_fraction: Array, log_densities: Array, separation: Array, constants: ScoreConstants
) -> float:
    """Penalize noise as far as it is dense, and unseparated clusters as far as they are sparse.

    The first two arguments have an entry for each cluster and a last one for noise.
    """
    cluster_fractions = volume_fraction[:-1]
    if not cluster_fractions.any():
        return 0.0
    mean_log_density = cluster_fractions @ log_densities[:-1] / cluster_fractions.sum()
    log_ratios = np.minimum(log_densities - mean_log_density, 0)
    relative_densities = np.exp(constants.background_density_exponent * log_ratios)
    noise_penalty = volume_fraction[-1] * relative_densities[-1]
    background_degrees = (1 - separation) * (1 - relative_densities[:-1])
    cluster_penalty = cluster_fractions @ background_degrees**constants.background_cluster_exponent
    return round(max(1 - float(noise_penalty + cluster_penalty), 0.0), _COVERAGE_DECIMALS)
