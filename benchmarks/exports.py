"""Storing, converting and exporting models, from a tree of 150 rows to one of a million.

scikit-learn's model file is joblib's, flushed to the disk as hornbeam's is.

python -m benchmarks.exports
"""

import copy
import os
import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib

import hornbeam as hb
from benchmarks.models import Pair, against, fitted_pair
from benchmarks.timing import best_time, print_header, print_row, seconds

BUDGET = 0.1
MODELS = [
    ("array", 150, 1),
    ("array", 150, 100),
    ("categories", 100_000, 1),
    ("regression", 100_000, 1),
    ("array", 100_000, 10),
    ("26 classes", 20_000, 10),
    ("array", 1_000_000, 1),
]


def time_of(job: Callable[..., Any], *arguments: Any) -> float:
    return best_time(lambda: job(*arguments), BUDGET)[0]


def dump_to_disk(model: Any, path: Path) -> None:
    with open(path, "wb") as file:
        joblib.dump(model, file)
        file.flush()
        os.fsync(file.fileno())


def storage(pair: Pair) -> list[str]:
    ours, theirs = pair.ours, pair.theirs
    our_bytes, their_bytes = pickle.dumps(ours), pickle.dumps(theirs)
    with tempfile.TemporaryDirectory() as folder:
        our_file, their_file = Path(folder, "ours"), Path(folder, "theirs")
        return [
            f"{len(our_bytes) / 1e3:,.0f} kB ({len(our_bytes) / len(their_bytes):.0%})",
            against(time_of(pickle.dumps, ours), time_of(pickle.dumps, theirs)),
            against(time_of(pickle.loads, our_bytes), time_of(pickle.loads, their_bytes)),
            against(time_of(copy.deepcopy, ours), time_of(copy.deepcopy, theirs)),
            against(time_of(hb.save, ours, our_file), time_of(dump_to_disk, theirs, their_file)),
            against(time_of(hb.load, our_file), time_of(joblib.load, their_file)),
        ]


def exports(pair: Pair) -> list[str]:
    ours = pair.ours
    n_nodes = sum(len(tree.nodes_) for tree in getattr(ours, "estimators_", [ours]))
    hb.export_onnx(ours)  # The first imports onnx.
    return [
        f"{n_nodes:,}",
        seconds(time_of(hb.to_sklearn, ours)) if ours.is_categorical_ is None else "",
        seconds(time_of(hb.from_sklearn, pair.theirs)),
        seconds(time_of(hb.export_onnx, ours)),
        seconds(time_of(hb.export_python, ours)),
        seconds(time_of(hb.export_sql, ours, "data")),
    ]


def main() -> None:
    pairs = [fitted_pair(*each) for each in MODELS]
    titles = "Pickle size", "dumps", "loads", "deepcopy", "save", "load"
    print_header("Model (speed against scikit-learn)", *titles)
    for pair in pairs:
        print_row([pair.title, *storage(pair)])
    print_header("Model", "Nodes", "to_sklearn", "from_sklearn", "ONNX", "Python", "SQL")
    for pair in pairs:
        print_row([pair.title, *exports(pair)])


if __name__ == "__main__":
    main()
