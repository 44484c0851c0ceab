"""Prediction beside scikit-learn, oneDAL, YDF and ONNX Runtime, and the size of a forest.

    python -m benchmarks.prediction [--threads N] [--data FOLDER]

Each library predicts the held-out tenth with a model of its own, except ONNX Runtime, which runs
hornbeam's export. The folder holds california_housing.csv.gz and letter.csv.gz.
"""

import argparse
import gc
import pickle
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import pandas as pd
import sklearn.ensemble
import sklearn.tree
import sklearnex.ensemble
import ydf
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import train_test_split
from sklearn.tree._tree import NODE_DTYPE

import hornbeam as hb
from benchmarks.timing import best_time, print_header, print_row, seconds, warm_time

PEERS = ("oneDAL", "YDF", "ONNX Runtime")
BUDGET = 0.3


class Workload(NamedTuple):
    name: str
    kind: str
    n_trees: int
    X: Any
    X_test: Any
    y: Any
    y_test: Any


def workloads(folder: Path) -> Iterator[Workload]:
    def split(name: str, kind: str, n_trees: int, X: Any, y: Any) -> Workload:
        X = np.ascontiguousarray(X, np.float32)
        return Workload(name, kind, n_trees, *train_test_split(X, y, test_size=0.1, random_state=0))

    two_class = make_classification(222222, 20, n_informative=10, random_state=0)
    yield split("two-class", "Classifier", 10, *two_class)
    yield split("Friedman", "Regressor", 10, *make_friedman1(222222, 20, noise=1, random_state=0))
    if folder.is_dir():
        houses = pd.read_csv(folder / "california_housing.csv.gz").to_numpy()
        yield split("California", "Regressor", 100, houses[:, :-1], houses[:, -1])
        letters = pd.read_csv(folder / "letter.csv.gz")
        labels = pd.factorize(letters.pop("class"), sort=True)[0]
        yield split("letter", "Classifier", 100, letters, labels)


def fit_all(work: Workload, shape: str, n_threads: int) -> dict[str, Any]:
    """Each library's model. `shape` is "forest", "full tree" or "depth 6"."""
    is_forest, depth = shape == "forest", 6 if shape == "depth 6" else None
    classify, common = work.kind == "Classifier", {"random_state": 0, "n_jobs": n_threads}
    their_forest = getattr(sklearnex.ensemble, f"RandomForest{work.kind}")
    if is_forest:
        forests = [getattr(home, f"RandomForest{work.kind}") for home in (hb, sklearn.ensemble)]
        models = [forest(work.n_trees, **common) for forest in (*forests, their_forest)]
    else:
        models = [
            getattr(hb, f"DecisionTree{work.kind}")(max_depth=depth, **common),
            getattr(sklearn.tree, f"DecisionTree{work.kind}")(max_depth=depth, random_state=0),
            their_forest(1, max_depth=depth, max_features=None, bootstrap=False, **common),
        ]
    learner = ydf.RandomForestLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if classify else ydf.Task.REGRESSION,
        num_trees=work.n_trees if is_forest else 1,
        max_depth=depth + 1 if depth else -1,
        min_examples=1,
        bootstrap_training_dataset=is_forest,
        num_candidate_attributes=0 if is_forest and classify else -1,
        compute_oob_performances=False,
    )
    fitted = [model.fit(work.X, work.y) for model in models]
    fitted.append(learner.train({"x": work.X, "y": work.y}, verbose=0))
    return dict(zip(["hornbeam", "scikit-learn", "oneDAL", "YDF"], fitted, strict=True))


def predictors(models: dict[str, Any], n_threads: int) -> dict[str, Callable[[Any], Any]]:
    """Functions from an array to its predictions."""

    def run_ydf(X: Any) -> Any:
        classify = models["YDF"].task() == ydf.Task.CLASSIFICATION
        predict = models["YDF"].predict_class if classify else models["YDF"].predict
        return predict({"x": X}, num_threads=n_threads)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = n_threads
    # Spinning threads would go on taking a core from the library that is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    exported = hb.export_onnx(models["hornbeam"], dtype=np.float32).SerializeToString()
    session = onnxruntime.InferenceSession(exported, options)
    return {name: model.predict for name, model in models.items()} | {
        "YDF": run_ydf,
        "ONNX Runtime": lambda X: session.run(["prediction"], {"X": X})[0],
    }


def one_row_time(predict: Callable[[Any], Any], X: Any) -> float:
    """The mean over different rows, because one row repeated finds all its nodes in the cache."""
    n_rows = min(len(X), 1 + int(0.03 / best_time(partial(predict, X[:1]), 0.01)[0]))
    rows = [X[at : at + 1] for at in range(n_rows)]
    return best_time(lambda: [predict(row) for row in rows], BUDGET / 2)[0] / n_rows


def compare(work: Workload, shape: str, models: dict[str, Any], n_threads: int) -> list[list[str]]:
    """A row for the table of batches, and one for the table of single rows."""
    score = accuracy_score if work.kind == "Classifier" else r2_score
    batch, single, scores = {}, {}, {}
    for name, predict in predictors(models, n_threads).items():
        time.sleep(0.1)
        timer = warm_time if name == "hornbeam" else best_time
        batch[name], predicted = timer(partial(predict, work.X_test), BUDGET)
        scores[name] = score(work.y_test, np.ravel(predicted).astype(work.y.dtype))
        single[name] = one_row_time(predict, work.X_test)

    def ratios(times: dict[str, float]) -> list[str]:
        rivals = times["scikit-learn"], min(times[peer] for peer in PEERS)
        return [f"{rival / times['hornbeam']:,.1f}x" for rival in rivals]

    title = f"{work.name}, {f'{work.n_trees} trees' if shape == 'forest' else shape}"
    return [
        [
            title,
            *(f"{seconds(batch[name])} ({scores[name]:.3f})" for name in batch),
            *ratios(batch),
        ],
        [title, *map(seconds, single.values()), *ratios(single)],
    ]


def sizes(work: Workload, models: dict[str, Any]) -> list[str]:
    """Bytes held by a forest that has predicted, and bytes of its pickle."""
    stored = pickle.dumps(models["hornbeam"])
    gc.collect()
    tracemalloc.start()
    ours = pickle.loads(stored)
    ours.predict(work.X_test), ours.predict(work.X_test[:1])
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    theirs = [tree.tree_ for tree in models["scikit-learn"]]
    their_held = sum(tree.capacity * NODE_DTYPE.itemsize + tree.value.nbytes for tree in theirs)
    row = [work.name]
    for size, rival in (held, their_held), (len(stored), len(pickle.dumps(models["scikit-learn"]))):
        row += [f"{size / 1e6:.1f} MB", f"{rival / 1e6:.1f} MB", f"{size / rival:.2f}"]
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    arguments = parser.parse_args()
    timings, size_rows = [], []
    for work in workloads(arguments.data):
        for shape in ("depth 6", "full tree", "forest"):
            models = fit_all(work, shape, arguments.threads)
            timings.append(compare(work, shape, models, arguments.threads))
        size_rows.append(sizes(work, models))

    libraries = ("hornbeam", "scikit-learn", *PEERS, "Against scikit-learn", "Against fastest peer")
    for title, rows in zip(("Batch (score)", "One row"), zip(*timings, strict=True), strict=True):
        print_header(title, *libraries)
        for row in rows:
            print_row(row)
    print_header("Forest", "In memory", "scikit-learn", "Share", "Pickled", "scikit-learn", "Share")
    for row in size_rows:
        print_row(row)


if __name__ == "__main__":
    main()
