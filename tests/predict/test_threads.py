import subprocess
import sys
import threading
import time
import weakref

import joblib
import pytest

from hornbeam._threads import run_in_threads, thread_count

CORES = joblib.cpu_count()


@pytest.fixture(autouse=True)
def no_limit(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


def test_counts_follow_joblib():
    counts = [thread_count(n_jobs) for n_jobs in (None, -1, -2, -1000, 1, 7)]
    assert counts == [CORES, CORES, max(1, CORES - 1), 1, 1, 7]
    with joblib.parallel_config(n_jobs=3):
        assert (thread_count(None), thread_count(2)) == (3, 2)


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_impossible_counts_are_refused(n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        thread_count(n_jobs)


def test_the_default_keeps_to_the_limit_of_the_environment(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (thread_count(None), thread_count(-1)) == (1, CORES)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_of_joblib_share_the_cores(backend):
    counts = joblib.Parallel(2, backend=backend)([joblib.delayed(thread_count)(None)] * 2)
    assert sum(counts) <= max(2, CORES)


def test_items_run_side_by_side_and_return_in_order():
    together = threading.Barrier(3, timeout=20)

    def meet(item):
        together.wait()
        return item

    assert run_in_threads(meet, range(9), 3) == list(range(9))


def test_calls_nest():
    sums = run_in_threads(lambda n: sum(run_in_threads(abs, range(n), 4)), range(40), 4)
    assert sums == [n * (n - 1) // 2 for n in range(40)]


def test_the_earliest_error_is_raised_and_stops_the_rest():
    begun = []

    def fail(item):
        begun.append(item)
        time.sleep(0.05 * (item == 0))
        raise KeyError(item)

    with pytest.raises(KeyError, match="0"):
        run_in_threads(fail, range(100), 2)
    assert len(begun) <= 2


def test_results_are_not_kept_by_the_pool():
    class Result:
        pass

    references = [weakref.ref(r) for r in run_in_threads(lambda _: Result(), range(4), 2)]
    assert not any(reference() for reference in references)


def test_threads_serve_after_the_main_thread_has_ended():
    script = """
import threading
from hornbeam._threads import run_in_threads
run_in_threads(abs, [1, 2], 2)
def late():
    threading.main_thread().join()
    print(run_in_threads(abs, [-1, -2, -3], 3))
threading.Thread(target=late).start()
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=60
    )
    assert done.stdout.strip() == "[1, 2, 3]", done.stderr
