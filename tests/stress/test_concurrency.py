"""Threads and forks get the answers that one thread alone does."""

import multiprocessing
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.stressed import KINDS, answers, models, table

import hornbeam as hb

X, Y = table(6000)
NEW = table(6000, seed=1)[0]


@pytest.fixture(autouse=True)
def restless_threads():
    """Switch threads often, so that a race in Python code has many chances to show."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def at_once(job):
    """The results of `job(0)` to `job(7)`, on eight threads that start together."""
    together = threading.Barrier(8)

    def run(thread):
        together.wait()
        return job(thread)

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(run, range(8)))


def fit_and_predict(kind, n_jobs):
    return answers(models(n_jobs)[kind].fit(X, Y), NEW)


def test_eight_threads_fit_and_predict():
    alone = {kind: fit_and_predict(kind, 1) for kind in KINDS}

    def every_kind(thread):
        return {kind: fit_and_predict(kind, 2) for kind in KINDS[thread:] + KINDS[:thread]}

    assert all(found == alone for found in at_once(every_kind))


@pytest.mark.parametrize("kind", KINDS)
def test_eight_threads_share_a_model_from_its_first_prediction(kind):
    def ask(model, thread):
        batch = answers(model, NEW[thread :: 1 + 100 * (thread % 2)])
        return batch, [model.predict(row[None]).item() for row in NEW[thread:200:8]]

    alone, shared = models(1)[kind].fit(X, Y), models(2)[kind]
    expected = [ask(alone, thread) for thread in range(8)]
    for _ in range(3):
        shared.fit(X, Y)
        assert at_once(lambda thread: ask(shared, thread)) == expected


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_after_one_fit_and_during_another_fits_and_predicts():
    fitted = {kind: model.fit(X, Y) for kind, model in models(2).items()}
    expected = {kind: answers(model, NEW) for kind, model in fitted.items()}

    def in_child():
        for kind in KINDS:
            assert answers(fitted[kind], NEW) == fit_and_predict(kind, 2) == expected[kind]
        assert threading.active_count() > 1

    child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
    forked = threading.Event()

    def keep_fitting():
        while not forked.is_set():
            hb.RandomForestClassifier(4, n_jobs=2).fit(X, Y)

    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(keep_fitting)
        child.start()
        forked.set()
    child.join(300)
    child.kill()
    assert (child.exitcode, busy.exception()) == (0, None)
