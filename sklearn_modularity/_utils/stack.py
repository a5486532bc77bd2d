"""Stack frames that a warning skips, so that it points at the user's line."""

import functools
import os

import joblib
import sklearn

_PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(__file__))
_LIBRARY_DIRECTORIES = (_PACKAGE_DIRECTORY, *sklearn.__path__, *joblib.__path__)

# For `warnings.warn(..., skip_file_prefixes=LIBRARY_PREFIXES)`.
LIBRARY_PREFIXES = (
    *(directory + os.sep for directory in _LIBRARY_DIRECTORIES),
    functools.__file__.removesuffix(".py"),
)
