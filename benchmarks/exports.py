"""Storing, converting and exporting models, from a tree of 150 rows to a forest of 100,000.

Both libraries hold the very same trees. scikit-learn's model file is joblib's, flushed to the disk
as hornbeam's is. Run `python -m benchmarks.exports [storage|exports] [part of a model's name]`.
"""

import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import joblib
from sklearn.datasets import load_iris, make_classification, make_friedman1

import hornbeam as hb
from benchmarks.timing import best_time, print_header, print_row, seconds

ROWS = 100_000
BUDGET = 0.2


def models(wanted: str) -> Iterator[tuple[str, Any]]:
    iris = partial(load_iris, return_X_y=True)
    two_class = partial(make_classification, ROWS, n_informative=10, random_state=0)
    many = partial(make_classification, ROWS // 5, n_informative=10, n_classes=26, random_state=0)
    friedman = partial(make_friedman1, ROWS, 20, noise=1, random_state=0)
    workloads = {
        "iris, tree": (hb.DecisionTreeClassifier(), iris),
        "iris, 100 trees": (hb.RandomForestClassifier(), iris),
        "two-class, tree": (hb.DecisionTreeClassifier(), two_class),
        "two-class, 30 trees": (hb.RandomForestClassifier(30), two_class),
        "26 classes, 10 trees": (hb.RandomForestClassifier(10), many),
        "Friedman, tree": (hb.DecisionTreeRegressor(), friedman),
        "Friedman, 10 trees": (hb.RandomForestRegressor(10), friedman),
    }
    for name, (model, data) in workloads.items():
        if wanted in name:
            yield name, model.set_params(random_state=0).fit(*data())


def time_of(job: Callable[..., Any], *arguments: Any) -> float:
    return best_time(lambda: job(*arguments), BUDGET)[0]


def against(ours: float, theirs: float) -> str:
    return f"{seconds(ours)} ({theirs / ours:.1f}x)"


def dump_to_disk(model: Any, path: Path) -> None:
    with open(path, "wb") as file:
        joblib.dump(model, file)
        file.flush()
        os.fsync(file.fileno())


def storage(wanted: str) -> None:
    print_header(
        "Model (speed against scikit-learn)", "Pickle size", "dumps", "loads", "save", "load"
    )
    for name, ours in models(wanted):
        theirs = hb.to_sklearn(ours)
        our_bytes, their_bytes = pickle.dumps(ours), pickle.dumps(theirs)
        with tempfile.TemporaryDirectory() as folder:
            our_file, their_file = Path(folder, "ours"), Path(folder, "theirs")
            print_row(
                [
                    name,
                    f"{len(our_bytes) / 1e3:,.0f} kB ({len(our_bytes) / len(their_bytes):.0%})",
                    against(time_of(pickle.dumps, ours), time_of(pickle.dumps, theirs)),
                    against(time_of(pickle.loads, our_bytes), time_of(pickle.loads, their_bytes)),
                    against(
                        time_of(hb.save, ours, our_file), time_of(dump_to_disk, theirs, their_file)
                    ),
                    against(time_of(hb.load, our_file), time_of(joblib.load, their_file)),
                ]
            )


def exports(wanted: str) -> None:
    print_header("Model", "Nodes", "to_sklearn", "from_sklearn", "ONNX", "Python", "SQL")
    for name, ours in models(wanted):
        theirs = hb.to_sklearn(ours)
        n_nodes = sum(tree.tree_.node_count for tree in getattr(theirs, "estimators_", [theirs]))
        times = [
            time_of(hb.to_sklearn, ours),
            time_of(hb.from_sklearn, theirs),
            time_of(hb.export_onnx, ours),
            time_of(hb.export_python, ours),
            time_of(hb.export_sql, ours, "data"),
        ]
        print_row([name, f"{n_nodes:,}", *map(seconds, times)])


def main(part: str = "", wanted: str = "") -> None:
    for run in (storage, exports):
        if part in ("", run.__name__):
            run(wanted)


if __name__ == "__main__":
    main(*sys.argv[1:])
