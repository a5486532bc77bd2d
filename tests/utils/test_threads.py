"""The size of a thread pool, its scheduling, and the BLAS limit that pools share."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import combinations_with_replacement, permutations

import joblib
import pytest
from threadpoolctl import ThreadpoolController

from sklearn_modularity._utils import threads
from sklearn_modularity._utils.threads import create_thread_pool

TIMEOUT_SECONDS = 60
BLAS = ThreadpoolController().select(user_api="blas")
OPENMP = ThreadpoolController().select(user_api="openmp")


def get_limits(controller):
    return {library["num_threads"] for library in controller.info()}


def get_pool_size(n_jobs=None):
    with create_thread_pool(n_jobs) as pool:
        return pool.size


def set_runtime(monkeypatch, cpu_count, blas):
    monkeypatch.setattr(threads, "_get_runtime", lambda: threads._Runtime(cpu_count, blas, OPENMP))


@contextmanager
def create_caller():
    """Yield a function that runs its argument on one other thread and returns the result."""
    with ThreadPoolExecutor(1) as executor:
        yield lambda function, *args: executor.submit(function, *args).result(TIMEOUT_SECONDS)


@pytest.fixture
def three_blas_threads(monkeypatch):
    """Set the process-wide limit to 3, without keeping threadpoolctl's ownership of it."""
    if {library.get("threading_layer") for library in BLAS.info()} != {"pthreads"}:
        pytest.skip("needs a BLAS with a process-wide limit")
    set_runtime(monkeypatch, 8, BLAS)
    original_limits = BLAS.info()
    threads._set_process_limits(3)
    yield
    threads._set_process_limits(original_limits)


@pytest.mark.parametrize(
    ("n_jobs", "expected"), [(1, 1), (3, 3), (99, 8), (-1, 8), (-3, 6), (-99, 1)]
)
def test_pool_size_follows_n_jobs(n_jobs, expected, monkeypatch):
    set_runtime(monkeypatch, 8, BLAS)
    assert get_pool_size(n_jobs) == expected


def test_default_pool_size_is_the_process_limit():
    with BLAS.limit(limits=1), OPENMP.limit(limits=1):
        assert get_pool_size() == 1
    sizes = joblib.Parallel(2)(joblib.delayed(get_pool_size)() for _ in range(2))
    assert max(sizes) <= max(1, joblib.cpu_count() // 2)


def test_default_pool_size_uses_openmp_without_blas_controller(monkeypatch):
    set_runtime(monkeypatch, 8, OPENMP.select(user_api="blas"))
    with OPENMP.limit(limits=3):
        assert get_pool_size() == 3


def test_per_thread_limit_is_set_in_each_worker(monkeypatch):
    set_runtime(monkeypatch, 2, OPENMP)  # OpenMP has a limit per thread, as MKL does
    barrier = threading.Barrier(2, timeout=TIMEOUT_SECONDS)
    limits = set()

    def record_limits(start, stop):
        barrier.wait()
        limits.update(get_limits(OPENMP))

    with OPENMP.limit(limits=3), create_thread_pool(2) as pool:
        pool.run_chunks(record_limits, 2, 1)
    assert limits == {1}


@pytest.mark.parametrize("exit_order", list(permutations(range(3))))
@pytest.mark.usefixtures("three_blas_threads")
def test_overlapping_pools_keep_the_limit_until_the_last_exit(exit_order):
    with ExitStack() as stack:
        callers = [stack.enter_context(create_caller()) for _ in exit_order]
        contexts = [create_thread_pool(None) for _ in exit_order]
        for call, context in zip(callers, contexts, strict=True):
            assert call(context.__enter__).size == 3
        for index in exit_order:
            assert get_limits(BLAS) == {1}
            callers[index](contexts[index].__exit__, None, None, None)
        assert get_limits(BLAS) == {3}
        with BLAS.limit(limits=2):  # no other thread still owns the limit
            assert get_limits(BLAS) == {2}


def test_overlapping_pools_restore_per_thread_limits(monkeypatch):
    set_runtime(monkeypatch, 8, OPENMP)
    other_context = create_thread_pool(1)
    with create_caller() as call, OPENMP.limit(limits=3):
        call(lambda: OPENMP.limit(limits=5))
        with create_thread_pool(1):
            call(other_context.__enter__)
        assert get_limits(OPENMP) == {3}
        assert call(get_limits, OPENMP) == {1}
        call(other_context.__exit__, None, None, None)
        assert call(get_limits, OPENMP) == {5}


@pytest.mark.usefixtures("three_blas_threads")
def test_nested_pool_restores_the_limit_after_an_error():
    with pytest.raises(ZeroDivisionError), create_thread_pool(None) as pool:
        assert get_pool_size() == 3
        assert get_limits(BLAS) == {1}
        pool.run_chunks(lambda start, _: 1 / start, 4, 1)
    assert get_limits(BLAS) == {3}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.usefixtures("three_blas_threads")
def test_forked_child_drops_the_limit_of_another_thread():
    context = create_thread_pool(None)
    with create_caller() as call:
        call(context.__enter__)
        child_id = os.fork()
        if child_id == 0:
            os._exit(0 if get_pool_size() == 3 and get_limits(BLAS) == {3} else 1)
        call(context.__exit__, None, None, None)
    assert os.waitpid(child_id, 0)[1] == 0


def test_map_runs_tasks_concurrently_and_keeps_their_order(monkeypatch):
    set_runtime(monkeypatch, 2, BLAS)
    barrier = threading.Barrier(2, timeout=TIMEOUT_SECONDS)

    def add_numbers(a, b):
        barrier.wait()
        return a + b

    with create_thread_pool(2) as pool:
        assert list(pool.map(add_numbers, [(1, 2), (3, 4)])) == [3, 7]


@pytest.mark.parametrize("count", [1, 2, 16])
def test_run_pairs_visits_each_pair_once_in_disjoint_rounds(count, monkeypatch):
    rounds = []
    with create_thread_pool(1) as pool:
        monkeypatch.setattr(pool, "run_rounds", lambda _, scheduled: rounds.extend(scheduled))
        pool.run_pairs(print, count)
    all_pairs = sorted(pair for pairs in rounds for pair in pairs)
    assert all_pairs == list(combinations_with_replacement(range(count), 2))
    for pairs in rounds:
        assert sorted(index for pair in pairs for index in set(pair)) == list(range(count))


def test_run_rounds_finishes_each_round_before_the_next(monkeypatch):
    set_runtime(monkeypatch, 3, BLAS)
    barrier = threading.Barrier(3, timeout=TIMEOUT_SECONDS)
    finished_rounds = []

    def run_task(round_index):
        barrier.wait()
        finished_rounds.append(round_index)

    with create_thread_pool(3) as pool:
        pool.run_rounds(run_task, [[(0,)] * 6, [(1,)] * 3])
    assert finished_rounds == [0] * 6 + [1] * 3


@pytest.mark.parametrize("fails_in_caller", [False, True])
def test_run_chunks_raises_the_error_of_any_thread(fails_in_caller, monkeypatch):
    set_runtime(monkeypatch, 2, BLAS)
    barrier = threading.Barrier(2, timeout=TIMEOUT_SECONDS)
    caller = threading.current_thread()

    def run_task(start, stop):
        barrier.wait()
        if (threading.current_thread() is caller) == fails_in_caller:
            raise KeyError(start)

    with pytest.raises(KeyError), create_thread_pool(2) as pool:
        pool.run_chunks(run_task, 2, 1)


def test_single_task_starts_no_thread(monkeypatch):
    set_runtime(monkeypatch, 2, BLAS)
    thread_counts = []
    expected = threading.active_count()
    with create_thread_pool(2) as pool:
        pool.run_chunks(lambda *_: thread_counts.append(threading.active_count()), 5, 5)
    assert thread_counts == [expected]
