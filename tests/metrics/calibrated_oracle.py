"""The calibrated score as docs/score.md defines it, in plain loops over all pairs of rows.

It shares no code with the package. The rows must be distinct.
"""

from math import ceil, exp, log, sqrt

import networkx as nx
import numpy as np
from scipy.spatial.distance import cdist


def compute_reference_calibrated_score(X, labels, k=15):
    row_count = len(X)
    all_distances = cdist(X, X) + np.diag(np.full(row_count, np.inf))
    neighbors = np.argsort(all_distances, axis=1)[:, :k]
    distances = np.take_along_axis(all_distances, neighbors, axis=1)
    floor = np.median(distances[:, 1])
    log_distances = np.log(np.maximum(distances, floor))
    log_ratio_sum = (log_distances[:, -1:] - log_distances).sum()
    dimension = np.clip(row_count * (k - 1) / log_ratio_sum, 1, 16)
    radii = np.maximum(distances.mean(axis=1), floor)
    near_count = min(ceil(k / 2), max(2, round(0.6 * sqrt(row_count))))
    rank_weights = np.array([1 if rank < near_count else 0.25 for rank in range(k)])

    distance_ratios = distances[:, 0] / np.maximum(distances[:, :4].sum(axis=1), floor)
    coordinates = compute_coordinates(neighbors, rank_weights, distance_ratios)
    edges = list_edges(neighbors, np.maximum(distances, floor), rank_weights, labels)
    degrees = np.zeros(row_count)
    for source, target, weight in edges:
        degrees[source] += weight
        degrees[target] += weight
    log_radii = np.log(radii)
    clusters = set(labels.tolist())
    fractions = {c: degrees[labels == c].sum() / degrees.sum() for c in clusters}
    mean_log_radii = {
        c: np.average(log_radii[labels == c], weights=degrees[labels == c]) for c in clusters
    }
    clusters.discard(-1)

    separations = {}
    for cluster in clusters:
        is_member = labels == cluster
        internal = [edge for edge in edges if is_member[edge[0]] and is_member[edge[1]]]
        external = [edge for edge in edges if is_member[edge[0]] != is_member[edge[1]]]
        external_weight = sum(weight for _, _, weight in external)
        if sum(weight for _, _, weight in internal) == 0 or fractions[cluster] == 1:
            separations[cluster] = 0
            continue
        if external_weight == 0:
            separations[cluster] = 1
            continue
        observed = 0
        border_sum = 0
        for source, target, weight in external:
            other = labels[target] if is_member[source] else labels[source]
            observed += weight * (0.75 if other == -1 else 1)
            rise = 0 if other == -1 else max(mean_log_radii[other] - mean_log_radii[cluster], 0)
            border_sum += weight * ((log_radii[source] + log_radii[target]) / 2 - rise / dimension)
        expected = degrees[is_member].sum() * (1 - fractions[cluster])
        leak = observed / expected + 4 * sqrt(observed) / expected
        sparsity = border_sum / external_weight - mean_log_radii[cluster]
        log_density_ratio = np.clip(min(dimension, 3) * sparsity, -5, 5)
        width = compute_relative_width(coordinates, degrees, is_member, internal)
        relative_leak = 18 / sqrt(dimension) * leak * width**1.125 * exp(-1.25 * log_density_ratio)
        size_factor = max(1, fractions[cluster] * row_count / 1000) ** (1 / max(dimension, 2))
        value = exp(-((size_factor * relative_leak) ** 1.25))
        separations[cluster] = value**3 * (1 + 0.03**2) / (value**2 + 0.03**2)

    coverage = compute_coverage(fractions, mean_log_radii, separations, dimension)
    entropy = sum(-fractions[c] * log(fractions[c]) * separations[c] for c in clusters)
    return 1 - exp(-(coverage**3) * entropy)


def compute_coordinates(neighbors, rank_weights, distance_ratios):
    row_count, k = neighbors.shape
    ranks = {quarter * k // 4 - 1 for quarter in (1, 2, 3, 4)} - {-1}
    graph = nx.Graph((row, neighbors[row, rank]) for row in range(row_count) for rank in ranks)
    hop_counts = np.zeros((row_count, 16))
    for component in nx.connected_components(graph):
        rows = sorted(component, key=lambda row: (64 * distance_ratios[row] + 0.5) % 1)
        for column in range(16):
            lengths = nx.shortest_path_length(graph, rows[column % len(rows)])
            hop_counts[rows, column] = [lengths[row] for row in rows]
        hop_counts[rows] -= hop_counts[rows].mean(axis=0)
    return (hop_counts + rank_weights @ hop_counts[neighbors]) / (1 + rank_weights.sum())


def list_edges(neighbors, distances, rank_weights, labels):
    """Return (source, target, weight). Unavoidable edges beyond a jump become self-loops."""
    edges = []
    for row, row_neighbors in enumerate(neighbors):
        size = np.inf if labels[row] == -1 else np.sum(labels == labels[row])
        retained = 1
        for rank, neighbor in enumerate(row_neighbors):
            if 2 <= rank < size:
                retained = min(
                    retained, (1.5 * distances[row, rank - 1] / distances[row, rank]) ** 8
                )
                retained = retained if retained > 0.02 else 0
            fraction = retained if rank >= size - 1 else 1
            edges.append((row, neighbor, rank_weights[rank] * fraction))
            edges.append((row, row, rank_weights[rank] * (1 - fraction)))
    return edges


def compute_relative_width(coordinates, degrees, is_member, internal_edges):
    center = np.average(coordinates[is_member], axis=0, weights=degrees[is_member])
    squared_norms = ((coordinates[is_member] - center) ** 2).sum(axis=1)
    variance = np.average(squared_norms, weights=degrees[is_member])
    sources, targets, weights = map(np.array, zip(*internal_edges, strict=True))
    lengths = np.linalg.norm(coordinates[sources] - coordinates[targets], axis=1)
    mean_length = np.average(lengths, weights=weights)
    return max(sqrt(2 * variance) / mean_length, 1) if mean_length > 0 else 1


def compute_coverage(fractions, mean_log_radii, separations, dimension):
    clustered_fraction = sum(fractions[c] for c in separations)
    reference = sum(fractions[c] * mean_log_radii[c] for c in separations) / clustered_fraction
    coverage = 1
    for cluster, fraction in fractions.items():
        density = exp(-0.5 * min(dimension, 3) * max(mean_log_radii[cluster] - reference, 0))
        if cluster == -1:
            coverage -= fraction * density
        else:
            coverage -= fraction * ((1 - separations[cluster]) * (1 - density)) ** 3
    return coverage
