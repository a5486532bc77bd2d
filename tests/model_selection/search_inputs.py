"""The data and the grids that the tests of `ModularitySearch` share."""

import hdbscan
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from ..oracles import make_gaussian_clusters

X, y = make_gaussian_clusters(400, 5, centers=4, cluster_std=1.5, seed=1)
KMEANS = KMeans(n_init=1, random_state=0)
CLUSTER_COUNTS = [2, 3, 4, 5, 8]
PIPELINE = Pipeline([("scale", StandardScaler()), ("reduce", PCA()), ("cluster", KMEANS)])
MIXED_GRID = [
    {"reduce__n_components": [2, 3], "cluster__n_clusters": CLUSTER_COUNTS},
    {
        "reduce": ["passthrough"],
        "cluster": [AgglomerativeClustering()],
        "cluster__n_clusters": CLUSTER_COUNTS,
    },
    {
        "cluster": [hdbscan.HDBSCAN(min_samples=3), HDBSCAN(copy=True)],
        "cluster__min_cluster_size": [5, 30],
    },
    {"cluster": [GaussianMixture(3, random_state=0)]},
]


def get_scores(search):
    return search.comparison_.to_frame().sort_index()["score"].tolist()
