"""The comparison of clusters on the terms of a sparse matrix. A row has a term if it is not 0."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from .._utils.typing import Array, Matrix
from .statements import Condition, Statement

_MAX_TERMS = 20  # for each cluster


@dataclass(frozen=True)
class SparseStatements:
    """A `StatementTable` with the strongest terms of each cluster."""

    statements: list[list[Statement]]

    def iterate_statements(self, cluster: int) -> Iterator[Statement]:
        return iter(self.statements[cluster])


class SparseFeatures:
    """The `ClusteredFeatures` of a sparse matrix. The parameters are as in `DenseFeatures`.

    A row's deviation is the negative dot product of its unit vector with its cluster's center.
    """

    def __init__(
        self,
        values: Matrix,
        names: Sequence[Hashable],
        order: Array,
        offsets: Array,
        cluster_count: int,
    ) -> None:
        X = sparse.csr_array(values, dtype=float)[order]
        if not np.isfinite(X.data).all():
            raise ValueError("Sparse X must not contain NaN or infinity.")
        row_count = X.shape[0]
        membership = sparse.csr_array((np.ones(row_count), np.arange(row_count), offsets))
        self._names = names
        self._sizes = np.diff(offsets)
        self._counts = (membership @ (X != 0)).sorted_indices()  # (n_segments, n_terms)

        # Indexed as `_counts.data`, so that no array has an entry for each unused column.
        _, term_ranks = np.unique(self._counts.indices, return_inverse=True)
        other_counts = np.bincount(term_ranks, self._counts.data)[term_ranks] - self._counts.data
        statements = []
        for cluster in range(cluster_count):
            entries = self._get_entries(cluster)
            other_size = row_count - self._sizes[cluster]
            statements.append(self._rank_terms(cluster, other_counts[entries], other_size))
        self.statements = SparseStatements(statements)

        X = normalize(X)
        if X.nnz:
            centers = (membership @ X).sorted_indices()
            entry_segments = np.arange(len(self._sizes)).repeat(np.diff(X.indptr[offsets]))
            X.data *= centers[entry_segments, X.indices]
        self.deviations = -X.sum(axis=1)

    def compute_fractions(self, condition: Condition, cluster_count: int) -> Array:
        clusters = np.arange(cluster_count)
        terms = np.full(cluster_count, condition.column)
        return self._counts[clusters, terms] / self._sizes[:cluster_count]

    def compare_pair(self, cluster: int, reference_cluster: int) -> Statement:
        terms = self._counts.indices[self._get_entries(cluster)]
        reference_counts = self._counts[np.full(len(terms), reference_cluster), terms]
        return self._rank_terms(cluster, reference_counts, self._sizes[reference_cluster], 1)[0]

    def _get_entries(self, cluster: int) -> slice:
        return slice(*self._counts.indptr[cluster : cluster + 2])

    def _rank_terms(
        self, cluster: int, reference_counts: Array, reference_size: int, limit: int = _MAX_TERMS
    ) -> list[Statement]:
        """Return the strongest statements. `reference_counts` has an entry for each term it has."""
        entries = self._get_entries(cluster)
        terms = self._counts.indices[entries]
        fractions = self._counts.data[entries] / self._sizes[cluster]
        reference_fractions = reference_counts / max(reference_size, 1)
        differences = fractions - reference_fractions
        ranking = np.argsort(-differences, kind="stable")[:limit]
        statements = []
        for index in ranking.tolist():
            term = terms.item(index)
            fraction = fractions.item(index)
            reference_fraction = reference_fractions.item(index) if reference_size else np.nan
            statement = Statement(
                feature=self._names[term],
                condition=Condition(term),
                # A term describes only a cluster in which it is more frequent.
                fraction_difference=max(differences.item(index), 0.0) if reference_size else 0.0,
                statistic="fraction",
                value=fraction,
                reference_value=reference_fraction,
                level=None,
                cluster_text=f"{self._names[term]} in {fraction:.0%}",
                reference_text=f"{reference_fraction:.0%}" if reference_size else "",
            )
            statements.append(statement)
        return statements
