import gc
import threading
import tracemalloc
from itertools import cycle, islice

from support.stressed import models, table


def test_a_thousand_fits_leave_no_memory_or_threads_behind():
    """Kernels cannot allocate, so `tracemalloc` sees all that a fit takes."""
    X, y = table(200)
    in_turn = cycle(models(2).values())

    def held_after(n_fits):
        for model in islice(in_turn, n_fits):
            model.fit(X, y).predict(X)
        return tracemalloc.get_traced_memory()[0]

    held_after(60)
    n_threads = threading.active_count()
    gc.collect()
    gc.disable()  # Working arrays must go at once, not when a cycle is next collected.
    tracemalloc.start()
    try:
        early, late = held_after(60), held_after(1002)
        gc.collect()
        collected = held_after(0)
    finally:
        tracemalloc.stop()
        gc.enable()
    assert late - early < 1002 * X.nbytes / 8
    assert collected - early < 1002 * 50
    assert threading.active_count() <= n_threads
