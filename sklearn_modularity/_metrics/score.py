"""The score of labels on a graph, under the options that select and clip it."""

import warnings

from .._data.labels import EncodedLabels
from .._data.options import ScoreOptions
from .._graph.sample_graph import SampleGraph
from .._utils.stack import LIBRARY_PREFIXES
from .calibrated import compute_calibrated_score, compute_cluster_quality
from .modularity import compute_modularity


def compute_score(graph: SampleGraph, labels: EncodedLabels, options: ScoreOptions) -> float:
    """Return plain modularity or the calibrated score, as `options` request."""
    if options.calibrated:
        return compute_calibrated_score(compute_cluster_quality(graph, labels))
    if graph.k is not None and 1 < graph.n_samples <= 2 * graph.k + 1:
        warnings.warn(
            f"k={graph.k} is too large for n_samples={graph.n_samples}: a cluster of at most k "
            "rows must have external edges, so even a perfect clustering has a low plain "
            "modularity. Use calibrated=True or a smaller k, or score more rows with "
            "cv=SameRowsSplit().",
            skip_file_prefixes=LIBRARY_PREFIXES,
        )
    modularity = compute_modularity(graph, labels, options.resolution)
    return max(0.0, modularity) if options.clip else modularity
