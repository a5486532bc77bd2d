"""
Leiden resolutions in scanpy
============================

Compare the Leiden columns of ``adata.obs``. The cells are the sample of 10x Genomics' PBMC 68k
that scanpy ships, with their bulk labels, which are used only to evaluate the result.
"""

import scanpy as sc
from matplotlib import pyplot
from sklearn.metrics import adjusted_rand_score

from sklearn_modularity import compare_labels

adata = sc.datasets.pbmc68k_reduced()  # includes the output of sc.pp.pca and sc.pp.neighbors
for resolution in (0.05, 0.1, 0.2, 0.4, 0.6, 1, 1.5, 2, 4):
    adata.obs[f"leiden_{resolution}"] = sc.tl.leiden(
        adata, resolution=resolution, flavor="igraph", n_iterations=2, out=True
    )

comparison = compare_labels(adata.obsm["X_pca"], adata.obs.filter(like="leiden_"))
print(comparison)
ari = adjusted_rand_score(adata.obs["bulk_labels"], adata.obs[comparison.best])
print(f"\nAdjusted Rand index of {comparison.best} against the bulk labels: {ari:.3f}")

comparison.plot()
pyplot.show()
