"""A thread pool whose tasks call BLAS on one thread each, and its progress messages."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import joblib
import scipy.linalg  # noqa: F401  (loads the BLAS that numba calls, so that it gets limited)
from threadpoolctl import ThreadpoolController

from .lock import ForkSafeLock

type TaskArguments = Sequence[tuple[Any, ...]]
type _Limits = dict[str, int]  # the number of threads, by the file path of the library

logger = logging.getLogger("sklearn_modularity")

_LOG_INTERVAL_SECONDS = 2.0
_WARNING_THRESHOLD_SECONDS = 15.0


class _Runtime(NamedTuple):
    """The CPU count, and the controllers of the native thread pools."""

    cpu_count: int
    blas: ThreadpoolController
    openmp: ThreadpoolController


@cache
def _get_runtime() -> _Runtime:
    controller = ThreadpoolController()
    return _Runtime(
        cpu_count=joblib.cpu_count(),
        blas=controller.select(user_api="blas"),
        openmp=controller.select(user_api="openmp"),
    )


class _ProgressLogger:
    """Logs the completed fraction of the tasks, and warns once if the rest will take long.

    Later tasks prune more and are faster, so the estimate uses the rate of the last interval.
    """

    def __init__(self, task_count: int) -> None:
        self._task_count = task_count
        self._queued_count = 0
        self._start_time = time.monotonic()
        self._last_log_time = self._start_time
        self._last_logged_count = 0
        self._has_warned = False

    def add_queued_tasks(self, count: int) -> None:
        self._queued_count += count

    def log_progress(self, queue_length: int) -> None:
        """Count the queued tasks as completed, except the `queue_length` that still wait."""
        completed_count = self._queued_count - queue_length
        now = time.monotonic()
        interval = now - self._last_log_time
        if interval < _LOG_INTERVAL_SECONDS or completed_count == self._last_logged_count:
            return
        seconds_per_task = interval / (completed_count - self._last_logged_count)
        self._last_log_time = now
        self._last_logged_count = completed_count

        elapsed_seconds = now - self._start_time
        remaining_seconds = seconds_per_task * (self._task_count - completed_count)
        is_slow = min(elapsed_seconds, remaining_seconds) > _WARNING_THRESHOLD_SECONDS
        if is_slow and not self._has_warned:
            self._has_warned = True
            logger.warning(
                "sklearn_modularity: the neighbor search needs an estimated %.0f s more. "
                "logging.basicConfig(level='INFO') shows the progress.",
                remaining_seconds,
            )
        logger.info("Finding neighbors: %d%%", 100 * completed_count // self._task_count)


class ThreadPool:
    """Runs short tasks on `size` threads. Ctrl-C takes effect between tasks.

    No thread is started before two tasks can run concurrently.
    """

    def __init__(self, size: int, exit_stack: ExitStack) -> None:
        self.size = size
        self._exit_stack = exit_stack

    @cached_property
    def _executor(self) -> ThreadPoolExecutor:
        limit_blas = partial(_get_runtime().blas.limit, limits=1)
        return self._exit_stack.enter_context(ThreadPoolExecutor(self.size, initializer=limit_blas))

    def map[T](self, task: Callable[..., T], task_arguments: TaskArguments) -> Iterator[T]:
        """Yield `task(*arguments)` for each tuple of arguments, without logging progress."""
        is_parallel = self.size > 1 and len(task_arguments) > 1
        map_function = self._executor.map if is_parallel else map
        return map_function(lambda arguments: task(*arguments), task_arguments)

    def run_rounds(self, task: Callable[..., object], rounds: Sequence[TaskArguments]) -> None:
        """Call `task(*arguments)` for each tuple of each round, with a barrier between rounds.

        The calling thread takes part, so it never waits for a worker to start.
        """
        progress = _ProgressLogger(sum(map(len, rounds)))
        for task_arguments in rounds:
            queue = deque(task_arguments)
            progress.add_queued_tasks(len(queue))
            worker_count = min(self.size, len(queue)) - 1
            futures = [self._executor.submit(_run_queue, task, queue) for _ in range(worker_count)]
            _run_queue(task, queue, progress.log_progress)
            for future in futures:
                if not future.cancel():  # a worker that has not started has nothing left to do
                    future.result()

    def run_pairs(self, task: Callable[[int, int], object], count: int) -> None:
        """Call `task(a, b)` for all `a <= b < count`, where `count` is a power of two.

        Round `r` pairs `a` with `a XOR r`. Close indices are thus paired first, and concurrent
        tasks have no index in common, so they need no locks.
        """
        rounds = [[(a, a ^ r) for a in range(count) if a <= a ^ r] for r in range(count)]
        self.run_rounds(task, rounds)

    def run_chunks(self, task: Callable[[int, int], object], count: int, chunk_size: int) -> None:
        """Call `task(start, stop)` on consecutive chunks of `range(count)`."""
        chunks = [(start, min(start + chunk_size, count)) for start in range(0, count, chunk_size)]
        self.run_rounds(task, [chunks])


def _run_queue(
    task: Callable[..., object],
    queue: deque[tuple[Any, ...]],
    log_progress: Callable[[int], None] | None = None,
) -> None:
    """Run tasks from a shared `queue`. An exception empties it, which stops the other threads."""
    try:
        while True:
            try:
                arguments = queue.popleft()
            except IndexError:
                return
            task(*arguments)
            if log_progress is not None:
                log_progress(len(queue))
    finally:
        queue.clear()


class _SharedBlasLimit:
    """Limits BLAS to one thread while any thread pool is open.

    MKL and OpenMP builds have a limit per thread, which each pool sets and restores by itself.
    OpenBLAS with pthreads has one limit per process. Pools that overlap in time would restore it
    in the wrong order, so they are counted, and the last one restores what the first one found.
    """

    def __init__(self) -> None:
        self._lock = ForkSafeLock()
        self._owner_ids: list[int] = []  # the thread that opened each pool
        self._original_limits: _Limits = {}
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._drop_other_threads)

    @contextmanager
    def apply_limit(self) -> Iterator[_Limits]:
        """Yield the BLAS limits from before the first open pool."""
        blas = _get_runtime().blas
        own_limit = ExitStack()
        with self._lock:
            is_first = not self._owner_ids
            limits = _get_limits(blas)
            if is_first:
                self._original_limits = limits
            if any(limit != 1 for limit in limits.values()):
                own_limit.enter_context(blas.limit(limits=1))
            self._owner_ids.append(threading.get_ident())
        try:
            yield self._original_limits
        finally:
            with self._lock:
                self._owner_ids.remove(threading.get_ident())
                own_limit.close()
                if self._owner_ids:
                    _set_process_limits(1)
                elif not is_first:
                    _set_process_limits(self._original_limits)

    def _drop_other_threads(self) -> None:
        """Forget the pools of the threads that do not exist in a forked child."""
        was_limited = bool(self._owner_ids)
        self._owner_ids = [owner for owner in self._owner_ids if owner == threading.get_ident()]
        if was_limited and not self._owner_ids:
            _set_process_limits(self._original_limits)


def _get_limits(controller: ThreadpoolController) -> _Limits:
    return {library.filepath: library.num_threads for library in controller.lib_controllers}


def _set_process_limits(limits: int | _Limits) -> None:
    """Set the process-wide BLAS limits, and leave the per-thread limits unchanged.

    A temporary thread does that. Its exit also releases threadpoolctl's ownership of the limit,
    which would make later calls from other threads ineffective.
    """
    thread = threading.Thread(target=_get_runtime().blas.limit, kwargs={"limits": limits})
    thread.start()
    thread.join()


_BLAS_LIMIT = _SharedBlasLimit()


@contextmanager
def create_thread_pool(n_jobs: int | None) -> Iterator[ThreadPool]:
    """Yield a pool of `n_jobs` threads, each of which calls BLAS on one thread.

    With `n_jobs=None`, the size is the thread limit of the process, as set by joblib, Dask,
    OMP_NUM_THREADS or threadpoolctl. Pools in different threads do not wait for each other.
    """
    cpu_count, _, openmp = _get_runtime()
    with _BLAS_LIMIT.apply_limit() as blas_limits, ExitStack() as exit_stack:
        if n_jobs is None:
            # Apple's BLAS does not report a limit, but scikit-learn's OpenMP does.
            limits = blas_limits or _get_limits(openmp)
            size = min([cpu_count, *limits.values()])
        elif n_jobs > 0:
            size = min(int(n_jobs), cpu_count)
        else:
            size = max(1, cpu_count + 1 + int(n_jobs))
        yield ThreadPool(size, exit_stack)
