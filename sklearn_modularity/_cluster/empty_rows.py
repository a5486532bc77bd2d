"""Keep the rows without any value out of the graph, so that they are noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._data.tables import read_numeric_matrix
from .._preprocessing.encoder import MixedTableEncoder
from .._utils.persistence import register_record
from .._utils.typing import Matrix


@register_record
@dataclass(frozen=True, eq=False)
class EmptyRowMasker:
    """A fitted encoder whose output is NaN for an empty row, in place of imputed values."""

    encoder: MixedTableEncoder

    def transform(self, X: Any) -> Matrix:
        return self.mask_output(X, self.encoder.transform(X))

    def mask_output(self, X: Any, X_encoded: Any) -> Matrix:
        matrix = read_numeric_matrix(X_encoded)
        if sparse.issparse(matrix):
            return matrix
        is_empty = self.encoder.find_empty_rows(X)
        return np.where(is_empty[:, None], np.nan, matrix) if is_empty.any() else matrix
