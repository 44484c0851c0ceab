"""Prediction beside scikit-learn, oneDAL, YDF and ONNX Runtime, and the size of a forest.

    python -m benchmarks.prediction [calls|frames|peers] [--threads N] [--data FOLDER]

*calls* times each method of a model on its training table, beside scikit-learn. *frames* times
`predict` on each container of categories. In *peers*, every library predicts the held-out tenth.
scikit-learn and ONNX Runtime run hornbeam's trees, and oneDAL and YDF their own.
The folder holds california_housing.csv.gz and letter.csv.gz.
"""

import argparse
import copy
import gc
import pickle
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import polars as pl
import pyarrow as pa
import sklearnex.ensemble
import ydf
from sklearn.metrics import accuracy_score, r2_score
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree._tree import NODE_DTYPE

import hornbeam as hb
from benchmarks.models import against, fitted_pair
from benchmarks.timing import best_time, print_header, print_row, seconds
from benchmarks.workloads import DATA, Workload, workloads

PEERS = ("oneDAL", "YDF", "ONNX Runtime")
BUDGET = 0.15

Call = Callable[[Any, Any, Any], Any]
CALLS: dict[str, Call] = {
    "predict": lambda model, X, y: model.predict(X),
    "predict_proba": lambda model, X, y: model.predict_proba(X),
    "apply": lambda model, X, y: model.apply(X),
    "decision_path": lambda model, X, y: model.decision_path(X),
    "score": lambda model, X, y: model.score(X, y),
}
FIRST_CALLS: dict[str, Call] = {
    "First predict": CALLS["predict"],
    "First importances": lambda model, X, y: model.feature_importances_,
}
KINDS = ("array", "regression", "26 classes", "pandas", "blanks", "categories", "sparse one-hot")
MODELS = [
    *((kind, 150, 1) for kind in KINDS),
    ("array", 150, 100),
    *((kind, 100_000, 1) for kind in KINDS),
    ("array", 100_000, 10),
    ("array", 1_000_000, 1),
]


def warm_up(job: Callable[[], Any]) -> None:
    """A tree's first few small calls take another way than its later ones, so run both."""
    job()
    best_time(job, 0.02)


def first_time(call: Call, model: Any, X: Any, y: Any) -> float:
    """A copy has worked nothing out yet, like a model that has just been fitted."""
    return min(best_time(partial(call, copy.deepcopy(model), X, y), 0)[0] for _ in range(5))


def calls(n_threads: int) -> None:
    print_header("Model (speed against scikit-learn)", *CALLS, *FIRST_CALLS)
    for kind, n_rows, n_trees in MODELS:
        title, ours, theirs, X, their_X, y = fitted_pair(kind, n_rows, n_trees)
        # scikit-learn would spend longer starting threads for a small table than they save.
        ours.n_jobs, theirs.n_jobs = n_threads, n_threads if n_rows > 150 else 1
        row = [title]
        for name, call in (CALLS | FIRST_CALLS).items():
            if name == "predict_proba" and kind == "regression":
                row.append("")
                continue
            warm_up(job := partial(call, ours, X, y))
            own = first_time(call, ours, X, y) if name in FIRST_CALLS else best_time(job, 0.03)[0]
            row.append(against(own, best_time(partial(call, theirs, their_X, y), 0.03, 2)[0]))
        print_row(row)


def containers(frame: Any) -> dict[str, Any]:
    names = frame.select_dtypes("category").columns
    texts = frame.astype(dict.fromkeys(names, "str"))
    return {
        "pandas, category": frame,
        "pandas, str": texts,
        "pandas, object": frame.astype(dict.fromkeys(names, object)),
        "Polars, Categorical": pl.from_pandas(frame),
        "Polars, String": pl.from_pandas(texts),
        "Arrow, dictionary": pa.table(frame),
        "Arrow, string": pa.table(texts),
    }


def frames(n_threads: int) -> None:
    print_header("Categories in (speed against scikit-learn)", "150 rows", "100,000 rows")
    rows: dict[str, list[str]] = {}
    spared = ["`OrdinalEncoder` on the text, which scikit-learn is spared"]
    for n_rows in 150, 100_000:
        _, ours, theirs, X, their_X, _ = fitted_pair("categories", n_rows)
        ours.n_jobs = n_threads
        for name, table in containers(X).items():
            warm_up(job := partial(ours.predict, table))
            other = best_time(partial(theirs.predict, their_X), BUDGET)[0]
            rows.setdefault(name, [name]).append(against(best_time(job, BUDGET)[0], other))
        texts = containers(X)["pandas, str"].select_dtypes("str")
        encoding = best_time(partial(OrdinalEncoder().fit(texts).transform, texts), BUDGET)[0]
        spared.append(seconds(encoding))
    for row in *rows.values(), spared:
        print_row(row)


def fit_all(work: Workload, shape: str, n_threads: int) -> dict[str, Any]:
    """Each library's model. `shape` is "forest", "full tree" or "depth 6"."""
    is_forest, depth = shape == "forest", 6 if shape == "depth 6" else None
    kind = "Classifier" if work.is_classes else "Regressor"
    common = {"max_depth": depth, "random_state": 0, "n_jobs": n_threads}
    their_forest = getattr(sklearnex.ensemble, f"RandomForest{kind}")
    if is_forest:
        ours = getattr(hb, f"RandomForest{kind}")(work.n_trees, **common)
        onedal = their_forest(work.n_trees, **common)
    else:
        ours = getattr(hb, f"DecisionTree{kind}")(**common)
        onedal = their_forest(1, max_features=None, bootstrap=False, **common)
    learner = ydf.RandomForestLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if work.is_classes else ydf.Task.REGRESSION,
        num_trees=work.n_trees if is_forest else 1,
        max_depth=depth + 1 if depth else -1,
        min_examples=1,
        bootstrap_training_dataset=is_forest,
        num_candidate_attributes=0 if is_forest and work.is_classes else -1,
        compute_oob_performances=False,
    )
    return {
        "hornbeam": ours.fit(work.X, work.y),
        "scikit-learn": hb.to_sklearn(ours),
        "oneDAL": onedal.fit(work.X, work.y),
        "YDF": learner.train({"x": work.X, "y": work.y}, verbose=0),
    }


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
    score = accuracy_score if work.is_classes else r2_score
    batch, single, scores = {}, {}, {}
    for name, predict in predictors(models, n_threads).items():
        time.sleep(0.1)
        if name == "hornbeam":
            warm_up(partial(predict, work.X_test))
        batch[name], predicted = best_time(partial(predict, work.X_test), BUDGET, least=2)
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


def peers(data: Path, n_threads: int) -> None:
    timings, size_rows = [], []
    for work in workloads(data, seed=0):
        for shape in ("depth 6", "full tree", "forest"):
            models = fit_all(work, shape, n_threads)
            timings.append(compare(work, shape, models, n_threads))
        size_rows.append(sizes(work, models))

    libraries = ("hornbeam", "scikit-learn", *PEERS, "Against scikit-learn", "Against fastest peer")
    for title, rows in zip(("Batch (score)", "One row"), zip(*timings, strict=True), strict=True):
        print_header(title, *libraries)
        for row in rows:
            print_row(row)
    print_header("Forest", "In memory", "scikit-learn", "Share", "Pickled", "scikit-learn", "Share")
    for row in size_rows:
        print_row(row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["calls", "frames", "peers"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--data", type=Path, default=DATA)
    arguments = parser.parse_args()
    if arguments.part in (None, "calls"):
        calls(arguments.threads)
    if arguments.part in (None, "frames"):
        frames(arguments.threads)
    if arguments.part in (None, "peers"):
        peers(arguments.data, arguments.threads)


if __name__ == "__main__":
    main()
