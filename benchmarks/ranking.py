"""Selection of one candidate clustering by each index."""

import numpy as np

from sklearn_modularity import compare_labels

from .validity_indices import compute_baseline_indices

ORACLE = "Best possible selection"


def compute_index_values(X, graph, candidates):
    """Return {(index name, noise treatment): value of each candidate} for all but our ranking."""
    plain_q = np.array([graph.modularity(candidate.labels) for candidate in candidates])
    calibrated = np.array([graph.modularity(other.labels, calibrated=True) for other in candidates])
    our_indices = {("Calibrated, score alone", ""): calibrated, ("Plain Q", ""): plain_q}
    return our_indices | compute_baseline_indices(X, candidates)


def compare_candidates(graph, candidates, pool):
    """Return the ModularityComparison of the candidates at the indices `pool`, keyed by index."""
    return compare_labels(graph, {index: candidates[index].labels for index in pool})


def select_candidates(graph, candidates, index_values, pool):
    """Return {(index name, noise treatment): the entry of `pool` that the index ranks first}.

    The calibrated score selects twice: through `compare_labels`, which includes the test against
    one cluster, and by its value alone, as in GridSearchCV. An index that is NaN for a candidate
    in `pool` does not apply, and is omitted.
    """
    selections = {("Calibrated", ""): compare_candidates(graph, candidates, pool).best}
    for key, values in index_values.items():
        if not np.isnan(values[pool]).any():
            selections[key] = pool[values[pool].argmax()]
    return selections
