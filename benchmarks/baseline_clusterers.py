"""The clusterers that ModularityClustering is compared with."""

import warnings
from functools import partial

import numpy as np
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import silhouette_score

from . import memory
from .candidates import list_cluster_counts

MAX_TREE_COLUMNS = 20  # on more columns, HDBSCAN is faster by brute force than with a tree
SILHOUETTE_SAMPLE_SIZE = 2000


def cluster_with_umap_hdbscan(X):
    """Run UMAP and HDBSCAN with BERTopic's default parameters."""
    import hdbscan
    from umap import UMAP

    embedding = UMAP(15, n_components=5, min_dist=0, metric="cosine").fit_transform(X)
    return hdbscan.HDBSCAN(10).fit_predict(embedding)


def cluster_with_scanpy(X):
    import scanpy

    scanpy.settings.n_jobs = -1
    adata = scanpy.AnnData(X)
    scanpy.pp.neighbors(adata, use_rep="X")
    scanpy.tl.leiden(adata, flavor="igraph", n_iterations=2)
    return adata.obs["leiden"].cat.codes.to_numpy()


def fit_evoc(X, **parameters):
    """Return a fitted EVoC."""
    from evoc import EVoC

    X = X.astype(np.float32)
    try:
        return EVoC(**parameters).fit(X)
    except ValueError:  # the default initialization fails on a graph with few components
        return EVoC(**parameters, node_embedding_init=None).fit(X)


def cluster_with_evoc(X, **parameters):
    return fit_evoc(X, **parameters).labels_


def cluster_with_hdbscan(X):
    algorithm = "brute" if X.shape[1] > MAX_TREE_COLUMNS else "auto"
    return HDBSCAN(algorithm=algorithm, copy=True).fit_predict(X)


def select_kmeans_by_silhouette(X):
    cluster_counts = list_cluster_counts(len(X))
    partitions = [KMeans(count, random_state=0).fit_predict(X) for count in cluster_counts]
    score_labels = partial(silhouette_score, X, sample_size=SILHOUETTE_SAMPLE_SIZE, random_state=0)
    return max(partitions, key=score_labels)


@memory.cache
def fit_baselines(X, true_count):
    """Return {baseline name: labels}."""
    warnings.simplefilter("ignore")
    return {
        "UMAP and HDBSCAN": cluster_with_umap_hdbscan(X),
        "KMeans with the true count": KMeans(true_count, random_state=0).fit_predict(X),
        "scanpy": cluster_with_scanpy(X),
        "KMeans by silhouette": select_kmeans_by_silhouette(X),
        "EVoC": cluster_with_evoc(X),
        "HDBSCAN": cluster_with_hdbscan(X),
    }
