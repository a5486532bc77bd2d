"""Versioned pickle state.

A pickle names public classes and `restore_record` only, so private modules and classes can be
moved. Each state carries its format version, and is upgraded one version at a time on loading.
"""

import copyreg
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any

type State = dict[str, Any]

FORMAT_VERSION = 4
VERSION_KEY = "_format_version"
_UNVERSIONED_FORMAT = 3  # the last format without VERSION_KEY; earlier ones name other modules

# UPGRADES[version](class_name, state) returns the state in the format `version + 1`.
UPGRADES: dict[int, Callable[[str, State], State]] = {}
_RECORD_CLASSES: dict[str, type] = {}


def upgrade_state(class_name: str, state: State) -> State:
    """Return `state` in the current format, without its version."""
    state = dict(state)
    stored_version = state.pop(VERSION_KEY, _UNVERSIONED_FORMAT)
    if stored_version > FORMAT_VERSION:
        raise ValueError(
            f"This {class_name} was stored in format {stored_version}, but this release of "
            f"sklearn_modularity reads formats up to {FORMAT_VERSION}. Upgrade the package."
        )
    for version in range(stored_version, FORMAT_VERSION):
        state = UPGRADES[version](class_name, state)
    return state


class VersionedMixin:
    """Pickle support for a public class. It must precede `BaseEstimator` among the bases."""

    def __getstate__(self) -> State:
        state: Any = super().__getstate__()
        return {**(state or {}), VERSION_KEY: FORMAT_VERSION}

    def __setstate__(self, state: State) -> None:
        # A user's subclass is upgraded as the public class that it derives from.
        public_class = next(base for base in type(self).__mro__ if _is_public_class(base))
        vars(self).update(upgrade_state(public_class.__name__, state))


def _is_public_class(candidate: type) -> bool:
    return candidate.__module__ == "sklearn_modularity"


def register_record[T: type](record_class: T) -> T:
    """Make a private dataclass or named tuple picklable. Its caches are not stored.

    The class name and the field names become part of the stored format.
    """
    _RECORD_CLASSES[record_class.__name__] = record_class
    copyreg.pickle(record_class, _reduce_record)
    return record_class


def _reduce_record(record: Any) -> tuple[Any, ...]:
    names = [field.name for field in fields(record)] if is_dataclass(record) else record._fields
    state = {name: getattr(record, name) for name in names}
    return restore_record, (type(record).__name__, state | {VERSION_KEY: FORMAT_VERSION})


def restore_record(class_name: str, state: State) -> object:
    """Rebuild a registered record. Pickles find this function in the top-level package."""
    return _RECORD_CLASSES[class_name](**upgrade_state(class_name, state))
