"""What a fresh process pays: a small script's whole time, the first compilation, and memory."""

import os
import subprocess
import sys
import tempfile
from functools import partial

from benchmarks.timing import best_time, print_header, print_row, seconds

IRIS = """
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split
from {library}.tree import DecisionTreeClassifier, export_text
X, X_test, y, y_test = train_test_split(*load_iris(return_X_y=True), random_state=0)
tree = DecisionTreeClassifier().fit(X, y)
print(tree.score(X_test, y_test), export_text(tree))
"""
FIRST_FIT = """
import time, numpy as np
from hornbeam import {estimator}
X = np.random.default_rng(0).normal(size=(200_000, 20))
times = []
for _ in range(2):
    start = time.perf_counter()
    {estimator}().fit(X, X[:, 0] * X[:, 1] > 0.1)
    times.append(time.perf_counter() - start)
print(times[0] - times[1])
"""
MEMORY = """
import tracemalloc, numpy as np
from hornbeam import DecisionTreeRegressor
rng = np.random.default_rng(0)
X = rng.normal(size=(1_000_000, 20)).astype("{dtype}")
y = X[:, 0] * X[:, 1] + rng.normal(size=len(X))
DecisionTreeRegressor().fit(X[:100_000], y[:100_000])
tracemalloc.start()
tree = DecisionTreeRegressor(max_depth={depth}).fit(X, y)
model, peak = tracemalloc.get_traced_memory()
print((peak - model) / X.size)
"""


def run(code: str, cache: str) -> str:
    variables = os.environ | {"NUMBA_CACHE_DIR": cache}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=variables, check=True, capture_output=True, text=True).stdout


def iris_row(name: str, cache: str) -> None:
    scripts = (IRIS.format(library=library) for library in ("hornbeam", "sklearn"))
    ours, theirs = (best_time(partial(run, script, cache), least=3)[0] for script in scripts)
    print_row([name, f"{seconds(ours)}, {ours / theirs:.2f} of scikit-learn's {seconds(theirs)}"])


def main() -> None:
    print_header("Job", "Cost")
    for estimator in "DecisionTreeClassifier", "DecisionTreeRegressor":
        with tempfile.TemporaryDirectory() as cache:
            code = FIRST_FIT.format(estimator=estimator)
            print_row(
                [
                    f"First large `{estimator}` ever",
                    f"{seconds(float(run(code, cache)))} of compiling",
                ]
            )
            if estimator == "DecisionTreeClassifier":
                print_row(
                    [
                        "The same in a later process",
                        f"{seconds(float(run(code, cache)))} of loading",
                    ]
                )
                iris_row("Iris script, full cache", cache)
                continue
            for dtype, depth in ("float64", 6), ("float64", None), ("float32", None):
                each = float(run(MEMORY.format(dtype=dtype, depth=depth), cache))
                name = f"Peak memory, 1,000,000 x 20 {dtype}, depth {depth or 'unlimited'}"
                print_row([name, f"{each:.1f} bytes a cell beyond input and model"])
    with tempfile.TemporaryDirectory() as cache:
        iris_row("Iris script, empty cache", cache)


if __name__ == "__main__":
    main()
