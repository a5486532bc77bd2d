"""The warnings of a search."""

import numpy as np
import pytest
from sklearn.cluster import KMeans

from sklearn_modularity import (
    ModularitySearch,
)

from ..oracles import (
    make_gaussian_clusters,
)

pytestmark = pytest.mark.filterwarnings("ignore:The score still rises")
X, y = make_gaussian_clusters(400, 5, centers=4, cluster_std=1.5, seed=1)
KMEANS = KMeans(n_init=1, random_state=0)
CLUSTER_COUNTS = [2, 3, 4, 5, 8]


@pytest.mark.filterwarnings("error")
def test_warns_of_unimodal_data_and_of_optimum_at_boundary():
    X_unimodal = np.random.default_rng(0).normal(size=(500, 3))
    with pytest.warns(UserWarning, match="without clusters reaches") as caught:
        ModularitySearch(KMEANS, {"n_clusters": CLUSTER_COUNTS}).fit(X_unimodal)
    assert [warning.filename for warning in caught] == [__file__]
    for counts in ([2, 3, 4], [4, 5, 8]):
        with pytest.warns(UserWarning, match="edge of the grid: try beyond n_clusters=4"):
            ModularitySearch(KMEANS, {"n_clusters": counts}).fit(X)
    ModularitySearch(KMEANS, {"n_clusters": CLUSTER_COUNTS}).fit(X)
    ModularitySearch(KMEANS, {"n_clusters": CLUSTER_COUNTS}).fit(
        make_gaussian_clusters(centers=2)[0]
    )


@pytest.mark.filterwarnings("error")
def test_no_warning_on_nine_separated_rows():
    data = make_gaussian_clusters(9, 2, [[0, 0], [50, 0], [0, 50]])[0]
    assert ModularitySearch(KMEANS, {"n_clusters": [2, 3, 4]}).fit(data).best_index_ == 1
