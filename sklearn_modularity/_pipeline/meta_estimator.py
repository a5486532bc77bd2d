"""Validation, tags and metadata routing for an estimator that wraps a clusterer."""

from typing import Any

from sklearn import get_config
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from .adapters import Estimator
from .steps import list_steps, unwrap_frozen_estimator

FIT_METHODS = ("fit", "fit_predict")


def check_wrapped_estimator(name: str, value: Any) -> None:
    if isinstance(value, type) or not hasattr(value, "fit"):
        raise TypeError(f"{name} must be an estimator instance, got {value!r}.")


def copy_input_tags(wrapped: Estimator, tags: Tags) -> Tags:
    """Set the input tags in `tags` to those of `wrapped`, and return `tags`."""
    if not hasattr(wrapped, "__sklearn_tags__"):
        return tags
    input_tags = get_tags(wrapped).input_tags
    tags.input_tags.sparse = input_tags.sparse
    tags.input_tags.allow_nan = input_tags.allow_nan
    # Some clusterers do not set the `pairwise` tag for `metric="precomputed"`.
    first_steps = map(unwrap_frozen_estimator, list_steps(wrapped)[:1])
    is_precomputed = any(getattr(step, "metric", None) == "precomputed" for step in first_steps)
    tags.input_tags.pairwise = input_tags.pairwise or is_precomputed
    return tags


def build_metadata_router(owner: Estimator, wrapped: Estimator) -> MetadataRouter:
    """Return a router from the fit methods of `owner` to `wrapped.fit`, named "estimator"."""
    mapping = MethodMapping()
    for caller in FIT_METHODS:
        mapping.add(caller=caller, callee="fit")
    return MetadataRouter(type(owner).__name__).add(estimator=wrapped, method_mapping=mapping)


def route_fit_params(owner: Estimator, params: dict[str, Any]) -> dict[str, Any]:
    """Return the `params` of `owner.fit` that its wrapped estimator receives."""
    if params and get_config()["enable_metadata_routing"]:
        return dict(process_routing(owner, "fit", **params).estimator.fit)
    return params


def route_callback_params(owner: Estimator, params: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Return the `params` of `owner.fit` that its callbacks have requested, by hook name."""
    if params and get_config()["enable_metadata_routing"]:
        return dict(process_routing(owner, "fit", **params).callback)
    return {}
