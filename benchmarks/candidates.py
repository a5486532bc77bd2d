"""The candidate clusterings of the selection benchmark."""

import random
import tempfile
import warnings
from itertools import product
from typing import NamedTuple

import hdbscan
import igraph
import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import cut_tree, fcluster, linkage
from sklearn.cluster import DBSCAN, HDBSCAN, KMeans
from sklearn.neighbors import NearestNeighbors

from . import memory

CLUSTER_COUNTS = [*range(2, 11), 12, 15, 20, 25, 31, 40, 50, 65, 80, 100, 125, 150, 200]
SUITE_CLUSTER_COUNTS = [*range(2, 11), 12, 15, 20, 25, 31, 35, 40, 50, 60]
HDBSCAN_MIN_CLUSTER_SIZES = (5, 10, 20, 40, 80, 160, 320)
MAX_HDBSCAN_ROWS = 3000  # on more rows, HDBSCAN is fitted on the UMAP embeddings only
UMAP_NEIGHBOR_COUNTS = (10, 30)
LEIDEN_NEIGHBOR_COUNT = 15
LEIDEN_RESOLUTIONS = np.geomspace(0.02, 30, 22)
SUITE_DBSCAN_MIN_SAMPLES = 5
SUITE_DBSCAN_EPS_COUNT = 14
NOISE_GRID_EPS = (0.2, 0.3, 0.4, 0.6, 0.8, 1, 1.25, 1.5, 2, 3)  # in cluster standard deviations
NOISE_GRID_MIN_CLUSTER_SIZES = (5, 10, 20, 40, 80)
NOISE_GRID_MIN_SAMPLES = (5, 15)


class Candidate(NamedTuple):
    """One clustering. The last two fields are set for fits of the hdbscan package only."""

    family: str
    labels: np.ndarray
    relative_validity: float = -np.inf
    hdbscan_input: np.ndarray | None = None


def list_cluster_counts(row_count):
    """Return the entries of CLUSTER_COUNTS that leave a mean cluster size of at least 6."""
    return [count for count in CLUSTER_COUNTS if count <= row_count / 6]


def build_hdbscan_grid(row_count):
    """Return the HDBSCAN parameters of each candidate, as a list of dicts."""
    sizes = [size for size in HDBSCAN_MIN_CLUSTER_SIZES if size <= row_count / 3]
    return [
        {"min_cluster_size": size, "min_samples": min_samples, "cluster_selection_method": method}
        for size, min_samples, method in product(sizes, (3, 10), ("eom", "leaf"))
    ]


@memory.cache
def fit_real_candidates(X):
    """Fit the candidates for real data: KMeans, Ward, Leiden, and HDBSCAN on UMAP and on X."""
    from umap import UMAP

    warnings.simplefilter("ignore")
    cluster_counts = list_cluster_counts(len(X))
    candidates = []
    for count in cluster_counts:
        labels = KMeans(count, n_init=1, random_state=0).fit_predict(X)
        candidates.append(Candidate("KMeans", labels))

    ward_tree = linkage(X, "ward")
    for count in cluster_counts:
        candidates.append(Candidate("Ward", fcluster(ward_tree, count, "maxclust")))

    index = NearestNeighbors(n_neighbors=max(UMAP_NEIGHBOR_COUNTS)).fit(X)
    distances, neighbor_indices = index.kneighbors(X)
    candidates += fit_leiden_candidates(X, neighbor_indices, distances)

    for k in UMAP_NEIGHBOR_COUNTS:
        knn = (neighbor_indices[:, :k].copy(), distances[:, :k].copy())
        umap = UMAP(k, n_components=5, min_dist=0, random_state=0, precomputed_knn=knn)
        candidates += fit_hdbscan_candidates("UMAP, HDBSCAN", umap.fit_transform(X))

    if len(X) <= MAX_HDBSCAN_ROWS:
        candidates += fit_hdbscan_candidates("HDBSCAN", X)
    return candidates


def fit_leiden_candidates(X, neighbor_indices, distances):
    """Partition UMAP's weighted neighbor graph at each resolution, as scanpy does."""
    from umap.umap_ import fuzzy_simplicial_set

    k = LEIDEN_NEIGHBOR_COUNT
    adjacency, *_ = fuzzy_simplicial_set(
        X, k, None, None, {}, neighbor_indices[:, :k], distances[:, :k]
    )
    edges = sparse.triu(adjacency)
    graph = igraph.Graph(len(X), np.column_stack([edges.row, edges.col]))
    random.seed(0)  # igraph uses the generator of the random module
    candidates = []
    for resolution in LEIDEN_RESOLUTIONS:
        partition = graph.community_leiden("modularity", edges.data.tolist(), resolution)
        candidates.append(Candidate("Leiden", np.array(partition.membership)))
    return candidates


def fit_hdbscan_candidates(family, X):
    """Fit the hdbscan package on its grid. Fits with equal `min_samples` share a cached tree."""
    candidates = []
    with tempfile.TemporaryDirectory() as tree_directory:
        for parameters in build_hdbscan_grid(len(X)):
            model = hdbscan.HDBSCAN(
                **parameters, gen_min_span_tree=True, memory=tree_directory, core_dist_n_jobs=1
            )
            labels = model.fit_predict(X)
            candidates.append(Candidate(family, labels, model.relative_validity_, X))
    return candidates


@memory.cache
def fit_suite_candidates(X):
    """Fit the candidates for clustering-data-v1: KMeans, three linkages, HDBSCAN and DBSCAN."""
    cluster_counts = [count for count in SUITE_CLUSTER_COUNTS if count <= len(X) / 4]
    candidates = []
    for count in cluster_counts:
        labels = KMeans(count, n_init=3, random_state=0).fit_predict(X)
        candidates.append(Candidate("KMeans", labels))

    for method in ("Ward", "Average", "Single"):
        partitions = cut_tree(linkage(X, method.lower()), cluster_counts).T
        candidates += [Candidate(method, labels) for labels in partitions]

    for parameters in build_hdbscan_grid(len(X)):
        labels = HDBSCAN(**parameters, copy=True).fit_predict(X)
        candidates.append(Candidate("HDBSCAN", labels))

    distances, _ = NearestNeighbors(n_neighbors=SUITE_DBSCAN_MIN_SAMPLES).fit(X).kneighbors()
    core_distances = distances[:, -1]
    min_eps = max(np.quantile(core_distances, 0.2), core_distances[core_distances > 0].min())
    max_eps = 1.5 * core_distances.max()
    for eps in np.geomspace(min_eps, max_eps, SUITE_DBSCAN_EPS_COUNT):
        labels = DBSCAN(eps, min_samples=SUITE_DBSCAN_MIN_SAMPLES).fit_predict(X)
        candidates.append(Candidate("DBSCAN", labels))
    return candidates


@memory.cache
def fit_density_candidates(X):
    """Fit the DBSCAN and HDBSCAN grids for unit-variance clusters in background noise."""
    candidates = []
    for eps, min_samples in product(NOISE_GRID_EPS, NOISE_GRID_MIN_SAMPLES):
        labels = DBSCAN(eps, min_samples=min_samples).fit_predict(X)
        candidates.append(Candidate("DBSCAN", labels))
    for size, min_samples in product(NOISE_GRID_MIN_CLUSTER_SIZES, NOISE_GRID_MIN_SAMPLES):
        labels = HDBSCAN(size, min_samples=min_samples, copy=True).fit_predict(X)
        candidates.append(Candidate("HDBSCAN", labels))
    return candidates


@memory.cache
def fit_textbook_candidates(X, true_count):
    """Fit KMeans and Ward with 2 to 12 clusters, or up to `true_count` + 5 if that is more."""
    max_count = min(max(12, true_count + 5), len(X) // 2)
    cluster_counts = list(range(2, max_count + 1))
    candidates = []
    for count in cluster_counts:
        labels = KMeans(count, n_init=3, random_state=0).fit_predict(X)
        candidates.append(Candidate("KMeans", labels))
    partitions = cut_tree(linkage(X, "ward"), cluster_counts).T
    return candidates + [Candidate("Ward", labels) for labels in partitions]
