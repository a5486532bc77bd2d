"""Select the storage format with the fastest search: dense floats, CSR or packed bits."""

import numpy as np
from scipy import sparse

from .._data.features import check_values, get_stored_values, to_float_matrix
from .._data.metric import Metric
from .._utils.typing import Array, Matrix
from .common.points import POINT_METRICS

_HAMMING_EQUIVALENT_METRICS = ("euclidean", "manhattan", "hamming")  # on binary data
_MAX_UNPACKED_COLUMNS = 16
_SAMPLE_SIZE = 256
_WORD_BYTES = 8
_MAX_DENSE_CHUNK_SIZE = 1 << 22  # entries

# The measured cost of the postings search for one pair of rows, in dense columns: a constant, and
# a cost per column in which both rows are non-zero. Dense columns are cheaper as packed bits.
_POSTINGS_COST_IN_FLOATS = (64, 300)
_POSTINGS_COST_IN_BITS = (128, 1200)


def convert_storage(X: Matrix, metric: Metric) -> tuple[Matrix, Metric]:
    """Validate X, and return it in the format that suits its values, with an equivalent metric."""
    sample = X[:: X.shape[0] // _SAMPLE_SIZE + 1]
    may_be_binary = metric.name == "dice" or (
        metric.name in _HAMMING_EQUIVALENT_METRICS
        and X.shape[1] > _MAX_UNPACKED_COLUMNS
        and _is_binary(sample)
    )
    supports_postings = may_be_binary or metric.name in POINT_METRICS
    if not sparse.issparse(X) and supports_postings and _is_postings_faster(sample, may_be_binary):
        X = _to_csr(X)

    if sparse.issparse(X):
        X = check_values(to_float_matrix(X), metric)
        if metric.name != "precomputed":
            X.eliminate_zeros()
        if X.shape[1] > X.nnz and metric.name in (*POINT_METRICS, "dice"):
            X = _drop_empty_columns(X)  # hashed features leave most columns empty
    elif X.dtype.kind == "f" or not may_be_binary:  # binary integers are packed without a copy
        X = check_values(to_float_matrix(X), metric)

    if may_be_binary and _is_binary(X):
        return _convert_binary_storage(X, Metric("dice" if metric.name == "dice" else "hamming"))
    return (X if sparse.issparse(X) else to_float_matrix(X)), metric


def _convert_binary_storage(X: Matrix, metric: Metric) -> tuple[Matrix, Metric]:
    """Pack binary rows into bits, unless X is sparse and the postings search is faster."""
    if not sparse.issparse(X):
        return _pack_bits(X if X.dtype == bool else X != 0), metric
    if _is_postings_faster(X, is_binary=True):
        return X, (Metric("euclidean") if metric.name == "hamming" else metric)
    X = _drop_empty_columns(X).astype(bool)
    chunk_size = _MAX_DENSE_CHUNK_SIZE // X.shape[1] + 1
    starts = range(0, X.shape[0], chunk_size)
    chunks = [_pack_bits(X[start : start + chunk_size].toarray()) for start in starts]
    return np.vstack(chunks), metric


def _is_postings_faster(sample: Matrix, is_binary: bool) -> bool:
    """Compare the estimated cost of the postings search with the number of dense columns."""
    base_cost, overlap_cost = _POSTINGS_COST_IN_BITS if is_binary else _POSTINGS_COST_IN_FLOATS
    if sample.shape[1] <= base_cost:
        return False
    if sparse.issparse(sample):
        nonzero_counts = np.unique_counts(sample.indices).counts
    else:
        nonzero_counts = np.count_nonzero(sample, axis=0)
    mean_overlap = (nonzero_counts * (nonzero_counts - 1.0)).sum() / sample.shape[0] ** 2
    return bool(base_cost + overlap_cost * mean_overlap < len(nonzero_counts))


def _is_binary(X: Matrix) -> bool:
    if X.dtype == bool:
        return True
    values = get_stored_values(X) if sparse.issparse(X) else X
    if X.dtype.kind != "f" and values.size:
        return bool(values.min() >= 0 and values.max() <= 1)
    return bool(((values == 0) | (values == 1)).all())


def _drop_empty_columns(X: sparse.csr_array) -> sparse.csr_array:
    used_columns, indices = np.unique(X.indices, return_inverse=True)
    shape = (X.shape[0], max(1, len(used_columns)))
    return sparse.csr_array((X.data, indices.astype(X.indices.dtype), X.indptr), shape=shape)


def _to_csr(X: Array) -> sparse.csr_array:
    """Return `csr_array(X, dtype=float64)`, several times faster than that call."""
    rows, columns = np.divmod(np.flatnonzero(X != 0), X.shape[1])
    indptr = np.searchsorted(rows, np.arange(len(X) + 1))
    return sparse.csr_array((X[rows, columns].astype(np.float64), columns, indptr), X.shape)


def _pack_bits(X: Array) -> Array:
    """Pack boolean rows into uint64 words. The bytes of a packed row sort as the row does."""
    packed = np.packbits(X, axis=1)
    padded = np.pad(packed, [(0, 0), (0, -packed.shape[1] % _WORD_BYTES)])
    return np.ascontiguousarray(padded).view(np.uint64)
