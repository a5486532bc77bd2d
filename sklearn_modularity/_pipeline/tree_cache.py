"""Share one tree among hierarchical clusterers that differ only in how they partition it."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from . import adapters
from .adapters import Estimator
from .parameter_key import compute_parameter_key


class TreeCache:
    """An in-memory replacement for `joblib.Memory` that holds the latest tree of one X."""

    def __init__(self) -> None:
        # The arguments stay referenced, because their key can contain their `id`.
        self._entry: tuple[Any, Any] = (None, None)

    def cache(self, build_tree: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap `build_tree` as `joblib.Memory.cache` does."""

        def get_tree(X: Any, *args: Any, **kwargs: Any) -> Any:
            arguments = (build_tree.__name__, args, kwargs)
            cached_arguments, tree = self._entry
            if compute_parameter_key(arguments) != compute_parameter_key(cached_arguments):
                tree = build_tree(X, *args, **kwargs)
                self._entry = (arguments, tree)
            return deepcopy(tree)

        return get_tree


def fit_predict_with_cache(
    clusterer: Estimator, X: Any, tree_cache: TreeCache | None, **fit_params: Any
) -> Any:
    """Fit `clusterer` with `tree_cache`, if any, as its `memory`, and return its labels."""
    if tree_cache is None:
        return adapters.fit_predict(clusterer, X, **fit_params)
    original_memory = clusterer.memory
    clusterer.memory = tree_cache
    labels = adapters.fit_predict(clusterer, X, **fit_params)
    clusterer.memory = original_memory
    return labels
