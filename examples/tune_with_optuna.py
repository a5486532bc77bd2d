"""
Tune with Optuna
================

Use the scorer as the objective to tune PCA and HDBSCAN on digits.
"""

import optuna
from sklearn.cluster import HDBSCAN
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from sklearn_modularity import GraphModularityScorer

X, digits = load_digits(return_X_y=True)
scorer = GraphModularityScorer(k=15, calibrated=True)


def fit_pipeline(trial):
    min_cluster_size = trial.suggest_int("min_cluster_size", 5, 100, log=True)
    min_samples = trial.suggest_int("min_samples", 1, 10, log=True)
    n_components = trial.suggest_int("n_components", 5, 40)
    pca = PCA(n_components, random_state=0)
    hdbscan = HDBSCAN(min_cluster_size, min_samples, copy=True)
    return make_pipeline(pca, hdbscan).fit(X)


optuna.logging.set_verbosity(optuna.logging.WARNING)
study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
study.optimize(lambda trial: scorer(fit_pipeline(trial), X), n_trials=30)

for trial in sorted(study.trials, key=lambda trial: -trial.value)[:10]:
    print(f"{trial.value:.3f}  {trial.params}")
best_pipeline = fit_pipeline(study.best_trial)
plain_q = GraphModularityScorer()(best_pipeline, X)
ari = adjusted_rand_score(digits, best_pipeline[-1].labels_)
print(f"\nPlain modularity of the best trial: {plain_q:.3f}")
print(f"Adjusted Rand index against the true digits: {ari:.3f}")
