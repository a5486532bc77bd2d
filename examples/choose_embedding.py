"""
Choose an embedding
===================

Find the 2-D embedding of the digits whose neighbor graph gives the known classes the highest
modularity.
"""

from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE, SpectralEmbedding
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from sklearn_modularity import EmbeddingModularityScorer, SameRowsSplit

X, digits = load_digits(return_X_y=True)
grid = {"embed": [PCA(2), SpectralEmbedding(n_neighbors=20, random_state=0), TSNE(random_state=0)]}
search = GridSearchCV(
    Pipeline([("embed", PCA())]),
    grid,
    scoring=EmbeddingModularityScorer(),
    cv=SameRowsSplit(fraction=0.3),
    refit=False,
).fit(X, digits)

scores = search.cv_results_["mean_test_score"]
for embedding, score in zip(grid["embed"], scores, strict=True):
    print(f"{score:.3f}  {embedding}")
print("Best:", search.best_params_["embed"])
