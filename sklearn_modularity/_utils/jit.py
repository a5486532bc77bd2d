"""Decorators that compile functions with numba."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numba
from numba.core.compiler_lock import global_compiler_lock

# A child that is forked while another thread compiles would deadlock on this lock, so the fork
# waits for it. numba has no public API for that.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )

# Nothing calls these functions from C, and the C wrapper would add to the compile time.
_COMMON_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def compile_kernel[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """Compile `function` on first use, cache it on disk, and release the GIL while it runs.

    Kernels are serial and run on Python threads, because numba's own thread pools abort when
    they are entered from two threads or after a fork.
    """
    decorator = numba.njit(cache=True, nogil=True, **_COMMON_OPTIONS, **options)
    try:
        return cast(F, decorator(function))
    except RuntimeError:
        # Neither the package directory nor the home directory is writable. pynndescent would
        # fail on import for the same reason, so the cache directory is set globally.
        cache_directory = tempfile.mkdtemp(prefix="sklearn_modularity-")
        atexit.register(shutil.rmtree, cache_directory, ignore_errors=True)
        numba.config.CACHE_DIR = cache_directory
        return cast(F, decorator(function))


def register_helper[F: Callable[..., Any]](
    function: F, allocates: bool = False, inline: bool = True, **options: Any
) -> F:
    """Make `function` callable from kernels. A helper compiles faster than a kernel.

    Reference counting makes a search 1.2 to 1.8 times as slow, so it is disabled, through numba's
    private `_nrt` option. A helper that may allocate, as `np.dot` does, needs `allocates=True`.
    `inline=False` shortens the compilation of long helpers outside the inner loops.
    """
    options |= {"_nrt": allocates, "forceinline": inline, **_COMMON_OPTIONS}
    return cast(F, numba.extending.register_jitable(**options)(function))


@cache
def compile_helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a kernel that calls the helper `function`."""
    return compile_kernel(lambda *arguments: function(*arguments))
