"""The public docstrings document their parameters and return values."""

import inspect

import pytest
from numpydoc.validate import Validator, validate

import sklearn_modularity

# RT02 forbids a name for a single return value, which scikit-learn's style gives.
IGNORED_CODES = {"RT02"}


def list_public_names():
    for name in sklearn_modularity.__all__:
        public = getattr(sklearn_modularity, name)
        # Users do not construct a result class, which documents attributes instead.
        if not inspect.isclass(public) or "Parameters" in public.__doc__:
            yield f"sklearn_modularity.{name}"
        for member_name, member in inspect.getmembers(public, inspect.isroutine):
            is_own = (getattr(member, "__module__", None) or "").startswith("sklearn_modularity")
            if inspect.isclass(public) and is_own and not member_name.startswith("_"):
                yield f"sklearn_modularity.{name}.{member_name}"


@pytest.mark.parametrize("name", list(list_public_names()))
def test_docstring_passes_numpydoc_parameter_and_return_checks(name, monkeypatch):
    # numpydoc would look for a class in the file of its public module, which only imports it.
    monkeypatch.setattr(Validator, "source_file_def_line", None)
    errors = [
        (code, message)
        for code, message in validate(name)["errors"]
        if code.startswith(("PR", "RT", "GL08")) and code not in IGNORED_CODES
    ]
    assert errors == []
