"""Upgrade the pickles of earlier releases, one format version at a time.

| Format | Release | Upgraded to the next format by |
|---|---|---|
| 1 | 0.1.0 | `format_1.py` |
| 2 | 0.2.0 | `format_2.py` |
| 3 | 0.3.0 | `format_3.py`, and a module for each class that needs a longer upgrade |

An upgrade takes the state dict of one object and returns it in the next format. The objects inside
that state have been loaded, and thus upgraded, already. Only the upgrades to the current format
create objects of the package's private classes.
"""

from collections.abc import Callable, Mapping
from functools import partial

from .._utils.persistence import UPGRADES, State
from . import format_1, format_2, format_3
from .legacy_modules import register_legacy_modules

type _ClassUpgrades = Mapping[str, Callable[[State], State]]

_CLASS_UPGRADES_BY_VERSION: dict[int, _ClassUpgrades] = {
    1: format_1.CLASS_UPGRADES,
    2: format_2.CLASS_UPGRADES,
    3: format_3.CLASS_UPGRADES,
}


def _upgrade_class_state(upgrades: _ClassUpgrades, class_name: str, state: State) -> State:
    """Apply the upgrade of `class_name`. A class without one did not change."""
    return upgrades[class_name](state) if class_name in upgrades else state


for _version, _upgrades in _CLASS_UPGRADES_BY_VERSION.items():
    UPGRADES[_version] = partial(_upgrade_class_state, _upgrades)
register_legacy_modules()
