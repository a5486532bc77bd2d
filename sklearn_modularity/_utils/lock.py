"""A lock that is released in a forked child."""

import os
import threading


class ForkSafeLock:
    """A reentrant lock. A forked child gets a new one, since the owner may not exist there."""

    def __init__(self) -> None:
        self._reset_lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset_lock)

    def _reset_lock(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *exception_info: object) -> None:
        self._lock.release()
