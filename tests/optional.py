"""Third-party packages that cannot be installed on every supported Python."""

import sys
from importlib import import_module
from importlib.util import find_spec

import pytest

# The `test` extra leaves these out on Python 3.15. Any other missing package fails its tests.
SKIP_REASONS = {
    "anndata": "needs h5py, which has no Python 3.15 build",
    "scanpy": "needs h5py, which has no Python 3.15 build",
    "genieclust": "has no Python 3.15 build",
}


def import_or_skip(name):
    if sys.version_info >= (3, 15) and find_spec(name) is None:
        pytest.skip(f"{name} {SKIP_REASONS[name]}")
    return import_module(name)
