"""`SameRowsSplit`."""

import numpy as np
import pytest

from sklearn_modularity import SameRowsSplit

from ..oracles import make_gaussian_clusters

X, _ = make_gaussian_clusters(400, 3, centers=4, seed=3)


@pytest.mark.parametrize("seed", [0, None])
def test_split_yields_repeatable_distinct_subsets(seed):
    cv = SameRowsSplit(3, fraction=0.8, random_state=seed)
    subsets = [train for train, test in cv.split(X) if np.array_equal(train, test)]
    assert [len(set(rows)) for rows in subsets] == [320] * cv.get_n_splits()
    assert len({rows.tobytes() for rows in subsets}) == 3
    assert np.array_equal(subsets, [train for train, _ in cv.split(X.tolist())])
