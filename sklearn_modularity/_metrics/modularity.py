"""Plain modularity (Newman and Girvan, 2004)."""

from math import fsum

import numpy as np

from .._data.labels import EncodedLabels
from .._graph.sample_graph import SampleGraph
from .._utils.typing import Array
from .edge_counts import ClusterEdgeCounts, count_cluster_edges


def compute_modularity(graph: SampleGraph, labels: EncodedLabels, resolution: float) -> float:
    """Return Q before clipping. The value does not depend on the order of the clusters."""
    counts = count_cluster_edges(graph.union, labels.codes.take(graph.order), len(labels.names))
    terms = compute_modularity_terms(counts, resolution)
    return fsum(terms[terms != 0].tolist())


def compute_modularity_terms(counts: ClusterEdgeCounts, resolution: float) -> Array:
    """Return e_c / E - resolution * (vol_c / 2E)^2 for each cluster c.

    A cluster that contains every edge gets 0 at any resolution.
    """
    observed = counts.internal / (counts.total_volume / 2)
    expected = float(resolution) * (counts.volume / counts.total_volume) ** 2
    return np.where(counts.volume < counts.total_volume, observed - expected, 0.0)


def compute_leak(counts: ClusterEdgeCounts) -> Array:
    """Return the external edges of each cluster, divided by their number under random labels.

    With a_c = vol_c / 2E, Q is the sum of a_c (1 - a_c) (1 - leak_c).
    """
    fractions = counts.volume / counts.total_volume
    observed = (counts.volume - 2 * counts.internal) / counts.total_volume
    is_proper_subset = (fractions > 0) & (fractions < 1)
    expected = np.where(is_proper_subset, fractions * (1 - fractions), 1.0)
    return observed.clip(0) / expected
