"""Baselines assembled from other libraries: a neighbor search, then modularity in SciPy and NumPy.

Each `search_*` function returns the adjacency matrix of the directed K-nearest-neighbor graph.
"""

import os
from functools import partial

import faiss
import napf
import numpy as np
import quitefastmst
import simsimd
from pykdtree.kdtree import KDTree
from scipy import sparse
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors
from sparse_dot_topn import sp_matmul_topn
from usearch.index import MetricKind
from usearch.index import search as usearch_search

K = 15
CORE_COUNT = os.cpu_count()
BINARY_METRICS = ("hamming", "jaccard", "dice")
FAISS_METRICS = {"manhattan": faiss.METRIC_L1, "gower": faiss.METRIC_GOWER}
FAISS_COUNTING_CHUNK_SIZE = 512  # the counting variant allocates a large buffer for each query
SIMSIMD_CHUNK_SIZE = 256
MAX_SINGLE_THREAD_ROWS = 2000  # up to here, scikit-learn's threads cost more than they save
MAX_PYKDTREE_COLUMNS = 127


def compute_modularity(adjacency, labels):
    """Return clipped Q of non-negative `labels` on the union of `adjacency` and its transpose."""
    union = adjacency + adjacency.T
    degrees = np.diff(union.indptr)
    internal_count = np.count_nonzero(np.repeat(labels, degrees) == labels[union.indices])
    volume_fractions = np.bincount(labels, degrees) / union.nnz
    return max(0.0, internal_count / union.nnz - (volume_fractions**2).sum())


def build_adjacency(neighbor_indices):
    """Link each row to its last K entries. An earlier entry is the row itself or a duplicate."""
    row_count = len(neighbor_indices)
    indices = np.maximum(neighbor_indices[:, -K:].ravel().astype(np.int32), 0)
    indptr = np.arange(row_count + 1, dtype=np.int32) * K  # int64 would upcast `indices`
    data = np.ones(row_count * K, bool)
    return sparse.csr_array((data, indices, indptr), shape=(row_count, row_count))


def to_dense(X):
    return X.toarray() if sparse.issparse(X) else X


def to_cartesian(X, metric):
    """Map (latitude, longitude) to the unit sphere if `metric` is "haversine"."""
    if metric != "haversine":
        return X
    sin_latitude, sin_longitude = np.sin(X.T)
    cos_latitude, cos_longitude = np.cos(X.T)
    return np.column_stack(
        [cos_latitude * cos_longitude, cos_latitude * sin_longitude, sin_latitude]
    )


def pack_bits(X):
    return np.packbits(to_dense(X).astype(bool, copy=False), axis=1)


def encode_for_faiss_gower(frame):
    """Scale numeric columns to [0, 1], and encode categories as negative integers."""
    numeric = frame.select_dtypes("number")
    scaled = (numeric - numeric.min()) / (numeric.max() - numeric.min())
    categorical = frame.select_dtypes("category")
    codes = [(-1 - column.cat.codes).mask(column.isna()) for _, column in categorical.items()]
    return np.column_stack([scaled, *codes])


def search_faiss(X, metric):
    if metric == "gower":
        X = encode_for_faiss_gower(X)
    X = np.ascontiguousarray(to_cartesian(to_dense(X), metric), np.float32)
    _, neighbor_indices = faiss.knn(X, X, K + 1, FAISS_METRICS.get(metric, faiss.METRIC_L2))
    return build_adjacency(neighbor_indices)


def search_faiss_hamming(X, metric, variant="hc"):
    """Search by Hamming distance. Under jaccard and dice, only the time is comparable."""
    bits = pack_bits(X)
    bits = np.pad(bits, [(0, 0), (0, -bits.shape[1] % 8)])
    chunk_count = 1 + len(bits) // FAISS_COUNTING_CHUNK_SIZE if variant == "mc" else 1
    chunks = np.array_split(bits, chunk_count)
    neighbor_indices = [faiss.knn_hamming(chunk, bits, K + 1, variant)[1] for chunk in chunks]
    return build_adjacency(np.vstack(neighbor_indices))


def search_usearch(X, metric):
    bits = pack_bits(X)
    metric_kind = MetricKind.Tanimoto if metric in ("jaccard", "dice") else MetricKind.Hamming
    matches = usearch_search(bits, bits, K + 1, metric_kind, exact=True, threads=CORE_COUNT)
    return build_adjacency(matches.keys)


def search_simsimd(X, metric):
    bits = pack_bits(X)
    metric = "jaccard" if metric in ("jaccard", "dice") else "hamming"
    neighbor_indices = []
    for start in range(0, len(bits), SIMSIMD_CHUNK_SIZE):
        chunk = bits[start : start + SIMSIMD_CHUNK_SIZE]
        distances = simsimd.cdist(
            chunk, bits, metric=metric, dtype="bin8", out_dtype="float32", threads=CORE_COUNT
        )
        neighbor_indices.append(np.argpartition(np.asarray(distances), (0, K))[:, : K + 1])
    return build_adjacency(np.vstack(neighbor_indices))


def search_sparse_dot_topn(X, metric):
    """Search by dot product. On sets of unequal size, only the time is comparable."""
    X = sparse.csr_matrix(X, dtype=np.float32)  # sparse_dot_topn rejects sparse arrays
    adjacency = sp_matmul_topn(X, X.T.tocsr(), K + 1, n_threads=CORE_COUNT)
    row_indices = np.arange(X.shape[0]).repeat(np.diff(adjacency.indptr))
    adjacency.data[adjacency.indices == row_indices] = 0
    adjacency.eliminate_zeros()
    return adjacency


def search_scikit_learn(X, metric):
    X = to_cartesian(X, metric)
    if metric == "haversine":
        metric = "euclidean"
    if metric in BINARY_METRICS:
        X = to_dense(X)
    n_jobs = -1 if X.shape[0] > MAX_SINGLE_THREAD_ROWS else None
    index = NearestNeighbors(n_neighbors=K + 1, metric=metric, n_jobs=n_jobs).fit(X)
    return build_adjacency(index.kneighbors(X, return_distance=False))


def search_ckdtree(X, metric):
    """Query in the tree's order, which is up to twice as fast as the input order."""
    X = to_cartesian(X, metric)
    power = 1 if metric == "manhattan" else 2
    tree = cKDTree(X, balanced_tree=False)
    neighbor_indices = np.empty((len(X), K + 1), np.int32)
    _, neighbor_indices[tree.indices] = tree.query(X[tree.indices], K + 1, p=power, workers=-1)
    return build_adjacency(neighbor_indices)


def search_pykdtree(X, metric):
    X = to_cartesian(X, metric)
    _, neighbor_indices = KDTree(X).query(X, K + 1, sqr_dists=True)
    return build_adjacency(neighbor_indices)


def search_napf(X, metric):
    X = to_cartesian(X, metric)
    tree = napf.KDT(X, metric=1 if metric == "manhattan" else 2, nthread=CORE_COUNT)
    _, neighbor_indices = tree.knn_search(X, K + 1, CORE_COUNT)
    return build_adjacency(neighbor_indices)


def search_quitefastmst(X, metric):
    _, neighbor_indices = quitefastmst.knn_euclid(to_cartesian(X, metric), K, squared=True)
    return build_adjacency(neighbor_indices)


def list_exact_searches(X, metric):
    """Return {name: search(X, metric)} for every exact search that supports this input."""
    if metric == "gower":
        return {"faiss": search_faiss}
    binary_searches = {
        "faiss hamming": search_faiss_hamming,
        "faiss hamming, counting": partial(search_faiss_hamming, variant="mc"),
        "usearch": search_usearch,
        "simsimd": search_simsimd,
        "sparse_dot_topn": search_sparse_dot_topn,
    }
    searches = {"scikit-learn": search_scikit_learn}
    if metric in BINARY_METRICS:
        return searches | binary_searches | {"faiss": search_faiss}
    if sparse.issparse(X):
        return searches | {"sparse_dot_topn": search_sparse_dot_topn}
    searches |= {"faiss": search_faiss, "cKDTree": search_ckdtree, "napf": search_napf}
    if metric == "manhattan":
        return searches
    searches["quitefastmst"] = search_quitefastmst
    if X.shape[1] <= MAX_PYKDTREE_COLUMNS:
        searches["pykdtree"] = search_pykdtree
    if np.isin(X[:100], (0, 1)).all():  # one-hot rows are sets of equal size
        searches |= binary_searches
    return searches


def search_pynndescent(X, **parameters):
    from pynndescent import NNDescent

    neighbor_indices, _ = NNDescent(X, random_state=0, **parameters).neighbor_graph
    return build_adjacency(neighbor_indices[:, : K + 1])


def compile_pynndescent(X):
    """Trigger pynndescent's compilation, so that no measurement includes it."""
    search_pynndescent(X[:5000], n_neighbors=K + 1)


def search_faiss_ivf(X, cell_factor, probe_count):
    """Search an inverted file with `cell_factor * sqrt(n_samples)` cells."""
    row_count, column_count = X.shape
    cell_count = int(cell_factor * row_count**0.5)
    index = faiss.IndexIVFFlat(faiss.IndexFlatL2(column_count), column_count, cell_count)
    index.cp.niter = 5
    index.cp.max_points_per_centroid = 40
    index.nprobe = probe_count
    index.train(X)
    index.add(X)
    _, neighbor_indices = index.search(X, K + 1)
    return build_adjacency(neighbor_indices)


def search_faiss_hnsw(X, beam_width):
    index = faiss.IndexHNSWFlat(X.shape[1], 16)
    index.hnsw.efConstruction = beam_width
    index.hnsw.efSearch = beam_width
    index.add(X)
    _, neighbor_indices = index.search(X, K + 1)
    return build_adjacency(neighbor_indices)
