"""The embedding that `EmbeddingModularityScorer` scores."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.manifold import TSNE, SpectralEmbedding
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

from sklearn_modularity import EmbeddingModularityScorer, SameRowsSplit

from ..oracles import compute_reference_score, make_gaussian_clusters

X, y = make_gaussian_clusters(180, 6, cluster_std=6)
Y_SHUFFLED = np.random.default_rng(0).permutation(y)
SCORER = EmbeddingModularityScorer()


class SupervisedShift(TransformerMixin, BaseEstimator):
    """Uses y whenever it gets it, as UMAP does."""

    def fit(self, X, y=None):
        self.shift_ = 0 if y is None else 1000 * y[:, None]
        return self

    def transform(self, X):
        return X + self.shift_


@pytest.mark.parametrize(
    "transformer",
    [
        PCA(2),
        make_pipeline(StandardScaler(), PCA(2)),
        SpectralEmbedding(random_state=0),
        TSNE(max_iter=250, method="exact", random_state=0),
    ],
)
def test_compute_embedding_refits_unsupervised_transformers(transformer):
    expected = compute_reference_score(clone(transformer).fit_transform(X), y)
    score = cross_val_score(transformer, X, y, scoring=SCORER, cv=SameRowsSplit())
    assert score == pytest.approx([expected])


@pytest.mark.parametrize(
    "transformer",
    [
        LinearDiscriminantAnalysis(),
        make_pipeline(StandardScaler(), NeighborhoodComponentsAnalysis(2, random_state=0)),
        SelectKBest(k=3),
        SelectFromModel(LogisticRegression()),
        PLSRegression(2),
        FrozenEstimator(PCA(2).fit(X[:30])),
    ],
)
def test_compute_embedding_transforms_with_supervised_and_frozen_steps(transformer):
    transformer.fit(X[:90], y[:90])
    expected = compute_reference_score(transformer.transform(X[90:]), y[90:])
    assert SCORER(transformer, X[90:], y[90:]) == pytest.approx(expected)
    with pytest.raises(ValueError, match="'transform'"):
        EmbeddingModularityScorer(embedding="refit")(transformer, X, y)


def test_embedding_scorer_refits_without_y():
    model = SupervisedShift().fit(X, Y_SHUFFLED)
    assert SCORER(model, X, Y_SHUFFLED) < 0.03
    pipeline = make_pipeline(SelectKBest(k=3), SupervisedShift())
    assert SCORER(pipeline, X, Y_SHUFFLED) < 0.05
    assert SCORER(pipeline.fit(X, Y_SHUFFLED), X, Y_SHUFFLED) < 0.05
    assert EmbeddingModularityScorer(embedding="transform")(model, X, Y_SHUFFLED) > 0.6


@pytest.mark.slow
def test_embedding_scorer_is_near_zero_for_umap_on_shuffled_y():
    from umap import UMAP

    search = GridSearchCV(UMAP(), {"n_neighbors": [10, 30]}, scoring=SCORER, cv=SameRowsSplit())
    assert search.fit(X, Y_SHUFFLED).best_score_ < 0.05


def test_embedding_scorer_with_cosine_metric():
    expected = compute_reference_score(PCA(3).fit_transform(X), y, metric="cosine")
    assert EmbeddingModularityScorer(metric="cosine")(PCA(3), X, y) == pytest.approx(expected)


def test_embedding_scorer_rejects_invalid_arguments():
    with pytest.raises(ValueError, match=r"fit\(X, y\)"):
        SCORER(PCA(2), X)
    with pytest.raises(ValueError, match="'refit'"):
        EmbeddingModularityScorer(embedding="transform")(TSNE(), X, y)
    with pytest.raises(ValueError, match="embedding"):
        EmbeddingModularityScorer(embedding="fitted")


def test_compute_embedding_cross_fits_target_encoder():
    rng = np.random.default_rng(0)
    columns, labels = rng.integers(300, size=(1000, 2)), rng.integers(2, size=1000)
    assert SCORER(TargetEncoder().fit(columns, labels), columns, labels) < 0.05
    informative_columns = columns // 2 % 10 * 2 + labels[:, None]
    assert (
        SCORER(TargetEncoder().fit(informative_columns, labels), informative_columns, labels) > 0.45
    )
