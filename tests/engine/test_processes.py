"""Start-up, the compile cache, Ctrl-C and threads, each in a process of its own where needed."""

import gc
import os
import signal
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support.problems import splits_of

import hornbeam as hb
from hornbeam._engine.jit import forced_mode

PLACE_A_THRESHOLD = """
import numpy as np
from hornbeam._engine.grow.finishing import thresholds_between
from hornbeam._engine.jit import forced_mode
with forced_mode("compiled"):
    print(thresholds_between(np.array([0.1, 0.7]))[0])
"""


def start(code, **variables):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", code], env=os.environ | variables, **options)


def test_a_small_script_never_loads_the_compiler():
    code = """
import sys
from sklearn.datasets import load_iris
from hornbeam.tree import DecisionTreeClassifier, export_text
X, y = load_iris(return_X_y=True)
tree = DecisionTreeClassifier().fit(X, y)
export_text(tree), tree.predict_proba(X)
print(tree.score(X, y), "numba" in sys.modules)
"""
    assert start(code).communicate() == ("1.0 False\n", "")


def test_the_cache_survives_races_and_damage(tmp_path):
    def run(count=1):
        processes = [start(PLACE_A_THRESHOLD, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(count)]
        results = [process.communicate() for process in processes]
        assert [out for out, _ in results] == ["0.4\n"] * count
        return max(errors.count("compiling") for _, errors in results)

    assert (run(3), run()) == (1, 0)
    for file in tmp_path.rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:100])
    assert (run(), run()) == (1, 0)


def test_no_cache_folder_is_needed():
    nowhere = "from numba.core.caching import CacheImpl\nCacheImpl._locator_classes = []"
    assert start(nowhere + PLACE_A_THRESHOLD).communicate()[0] == "0.4\n"


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("kind", ["DecisionTreeClassifier()", "RandomForestClassifier(2)"])
def test_ctrl_c_stops_a_fit_and_leaves_the_model_as_it_was(kind):
    code = f"""
import signal, time, numpy as np, hornbeam as hb
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.arange(3_000_000.0)[:, None]
model = hb.{kind}.set_params(**dict.fromkeys({{"bootstrap"}} & set(hb.{kind}.get_params()), False))
model.fit(X[:20_000], X[:20_000, 0] > 5)
try:
    print("ready", flush=True)
    model.fit(X, X[:, 0] % 2)  # Three million levels: it would take hours.
except KeyboardInterrupt:
    print(model.predict([[0], [9]]))
"""
    process = start(code)
    try:
        assert process.stdout.readline() == "ready\n"
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=120)[0] == "[False  True]\n"
    finally:
        process.kill()


def test_eight_threads_fit_at_once():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(5000, 10)), rng.integers(0, 2, 5000)

    def fit(_):
        return splits_of(hb.DecisionTreeClassifier(n_jobs=2).fit(X, y))

    with forced_mode("compiled"), ThreadPoolExecutor(8) as pool:
        assert list(pool.map(fit, range(16))) == [fit(0)] * 16


def test_many_fits_hold_no_more_memory_than_one():
    rng = np.random.default_rng(0)
    X, y, tree = rng.normal(size=(200, 5)), rng.integers(0, 2, 200), hb.DecisionTreeClassifier()
    with forced_mode("compiled"):
        tree.fit(X, y)
        gc.collect()
        gc.disable()  # Working arrays must go at once, not when a cycle is next collected.
        tracemalloc.start()
        try:
            for _ in range(300):
                tree.fit(X, y)
            held = tracemalloc.get_traced_memory()[0]
        finally:
            tracemalloc.stop()
            gc.enable()
    assert held < 500_000


def test_no_kernel_leaves_its_arrays_on_a_plain_processor():
    """The exactness tests again, with every index checked and without wide vector instructions."""
    variables = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CPU_NAME": "generic"}
    exact = Path(__file__).parents[1] / "cart" / "test_exact.py"
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        exact,
        "-k",
        "every_strategy and squared_error",
    ]
    result = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert "1 passed" in result.stdout, result.stdout
