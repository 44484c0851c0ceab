"""C4.5 beside a warm J48, ID3 and C4.5 on 150 rows, and both on shapes that stress it.

    python -m benchmarks.c45 [weka] [small] [shapes] [--data FOLDER] [--jar WEKA_JAR]

`weka` needs a JDK, Debian's `weka`, and a folder with adult.csv.gz and letter.csv.gz.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.datasets import load_iris, make_classification
from sklearn.tree import DecisionTreeClassifier

from benchmarks.timing import best_time, print_header, print_row, seconds, warm_time
from benchmarks.workloads import DATA
from hornbeam.tree import C45Classifier, ID3Classifier

HERE = Path(__file__).parent
J48_BUILDS = 6


def as_arff(table: pd.DataFrame) -> str:
    """Text columns become nominal attributes, with their values in sorted order."""
    lines, cells = ["@relation table"], {}
    for position, (name, column) in enumerate(table.items()):
        if pd.api.types.is_numeric_dtype(column):
            kind, cells[name] = "numeric", column
        else:
            codes, values = pd.factorize(column, sort=True)
            kind = "{" + ",".join(map(str, range(len(values)))) + "}"
            cells[name] = np.where(codes < 0, "?", codes.astype(str))
        lines.append(f"@attribute a{position} {kind}")
    rows = pd.DataFrame(cells).to_csv(header=False, index=False, na_rep="?")
    return "\n".join([*lines, "@data", rows])


def time_j48(table: pd.DataFrame, jar: Path) -> tuple[float, int, int]:
    """J48's best time on a table already in memory, its nodes, and the rows it gets right."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.arff")
        path.write_text(as_arff(table))
        command = ["java", "-cp", str(jar), str(HERE / "TimeJ48.java"), str(path), str(J48_BUILDS)]
        time, size, correct = subprocess.check_output(command, text=True).split()
    return float(time), int(size), int(correct)


def beside_weka(data: Path, jar: Path) -> None:
    print_header(
        *("Data", "J48", "hornbeam, one thread", "Ratio", "All cores", "Ratio"),
        *("Nodes, J48 / hornbeam", "Training rows right"),
    )
    for name in ("adult", "letter"):
        table = pd.read_csv(data / f"{name}.csv.gz")
        X, y = table.iloc[:, :-1], table.iloc[:, -1]
        theirs, size, correct = time_j48(table, jar)
        cells = [name, seconds(theirs)]
        for n_jobs in (1, None):
            ours, model = warm_time(partial(C45Classifier(n_jobs=n_jobs).fit, X, y), 0.7)
            cells += [seconds(ours), f"{theirs / ours:.1f}x"]
        right = np.sum(model.predict(X) == y)
        print_row([*cells, f"{size} / {len(model.nodes_)}", f"{correct} / {right}"])


def on_iris() -> None:
    """scikit-learn has neither algorithm, so its CART tree stands in. ID3 gets whole numbers."""
    print_header("150 rows, and the ratio to scikit-learn's CART", "Fit", "Predict", "One row")
    X, y = load_iris(return_X_y=True)
    for ours, table in ((C45Classifier(), X), (ID3Classifier(), X.round())):
        cells, theirs = [type(ours).__name__], DecisionTreeClassifier()
        for method, arguments in (
            ("fit", (table, y)),
            ("predict", (table,)),
            ("predict", (table[:1],)),
        ):
            time, other = (
                warm_time(partial(getattr(model, method), *arguments), 0.2)[0]
                for model in (ours, theirs)
            )
            cells.append(f"{seconds(time)}, {other / time:.1f}x")
        print_row(cells)


def shapes() -> Iterator[tuple[str, Any, Any, Any]]:
    rng = np.random.default_rng(0)
    X, y = make_classification(1_000_000, 20, n_informative=10, random_state=0)
    for n_rows in (100_000, 1_000_000):
        yield f"{n_rows:,} x 20 numbers", C45Classifier(), X[:n_rows], y[:n_rows]
    levels = X.clip(-4, 3).round().astype(np.int8)
    yield "ID3Classifier, 1,000,000 x 20 of 8 categories", ID3Classifier(), levels, y
    many = (X[:100_000, :3].sum(axis=1).argsort().argsort() // 1000).astype(int)
    yield "100,000 x 20, 100 classes", C45Classifier(), X[:100_000], many
    blanked = np.where(rng.random((20_000, 20)) < 0.3, np.nan, X[:20_000])
    yield "20,000 x 20, 30% blanks", C45Classifier(), blanked, y[:20_000]

    codes = rng.integers(1000, size=(100_000, 5))
    y = (codes[:, 0] % 2 == 0) ^ (rng.random(len(codes)) < 0.1)
    categories = pd.DataFrame(codes).astype("category")
    for model in (C45Classifier(), ID3Classifier()):
        yield f"{type(model).__name__}, 100,000 x 5 of 1,000 categories", model, categories, y

    x = np.arange(100_000)
    yield "100,000 rows in stripes of 50", C45Classifier(), x[:, np.newaxis], x // 50 % 2
    rows, columns = np.arange(10_000).repeat(100), (50_000 ** rng.random(1_000_000)).astype(int)
    words = csr_array((np.ones(len(rows)), (rows, columns)), shape=(10_000, 50_000))
    y = words @ rng.normal(size=50_000) > 0
    yield "10,000 x 50,000, sparse", C45Classifier(), words, y


def on_other_shapes() -> None:
    print_header("Table", "Fit", "predict_proba", "Nodes", "Depth")
    for title, model, X, y in shapes():
        warm_time(partial(model.fit, X[:1000], y[:1000]), 0)
        fitting, _ = best_time(partial(model.fit, X, y), 0.3)
        predicting, _ = warm_time(partial(model.predict_proba, X), 0)
        size = f"{len(model.nodes_):,}"
        print_row([title, seconds(fitting), seconds(predicting), size, model.get_depth()])


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["weka", "small", "shapes"])
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--jar", type=Path, default=Path("/usr/share/java/weka.jar"))
    options = parser.parse_args(arguments or [])
    if "weka" in options.parts:
        beside_weka(options.data, options.jar)
    if "small" in options.parts:
        on_iris()
    if "shapes" in options.parts:
        on_other_shapes()


if __name__ == "__main__":
    main(sys.argv[1:])
