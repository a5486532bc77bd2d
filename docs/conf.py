"""Build the site with `sphinx-build --fail-on-warning docs docs/_build`."""

import sklearn_modularity

project = "sklearn_modularity"
release = sklearn_modularity.__version__
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]  # the usual class page fails on fields without a default
exclude_patterns = ["_build", "_templates"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 3

# What is inherited from this package is shown, and what is inherited from scikit-learn is not.
_EXCLUDED_BASES = [
    "BaseCrossValidator",
    "BaseEstimator",
    "CallbackSupportMixin",
    "ClusterMixin",
    "_MetadataRequester",
    "_SetOutputMixin",
    "tuple",
]
autodoc_default_options = {"members": True, "inherited-members": ",".join(_EXCLUDED_BASES)}
autodoc_typehints = "none"
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "examples",
    "filename_pattern": r"^(?!.*(topics_from_embeddings|umap_hdbscan))",  # UMAP takes minutes
    "download_all_examples": False,
}
