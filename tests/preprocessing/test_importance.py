"""Column importances."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from sklearn_modularity import MixedTableEncoder
from sklearn_modularity._preprocessing.importance import compute_column_importances

from .tables import make_raw_table


def test_compute_column_importances_sums_outputs_by_input_column():
    frame, segments = make_raw_table()
    labels = np.where(np.arange(len(frame)) % 10 == 0, -1, segments)
    encoder = MixedTableEncoder()
    X_encoded = encoder.fit_transform(frame)

    input_names = [name.partition("=")[0] for name in encoder.get_feature_names_out()]
    clustered = pd.DataFrame(X_encoded[labels >= 0])
    between_variances = clustered.groupby(labels[labels >= 0]).transform("mean").var()
    expected = between_variances.groupby(input_names).sum().reindex(frame.columns, fill_value=0)
    importances = compute_column_importances(X_encoded, labels, encoder)
    np.testing.assert_allclose(importances, expected / expected.sum())


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_compute_column_importances_without_encoder(convert):
    X = convert([[0.0, 1], [0, 2], [5, 1], [5, 2]])
    assert compute_column_importances(X, np.array([0, 0, 1, 1]), None).tolist() == [1, 0]
    assert compute_column_importances(X, np.zeros(4, int), None).tolist() == [0, 0]
