"""The `hornbeam` command, as whole processes, against a script of pandas and scikit-learn.

python -m benchmarks.command_line [ROWS]
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
from sklearn.datasets import make_classification

from benchmarks.timing import best_time, print_header, print_row, seconds

FIT_SCRIPT = """
import joblib, pandas
from sklearn.tree import DecisionTreeClassifier
table = pandas.read_csv("train.csv")
joblib.dump(DecisionTreeClassifier().fit(table.drop(columns="y"), table["y"]), "model.pkl")
"""
PREDICT_SCRIPT = """
import joblib, pandas
table = pandas.read_csv("{0}.csv")
table["prediction"] = joblib.load("model.pkl").predict(table.drop(columns="y"))
table.to_csv("theirs.csv", index=False)
"""


def write_tables(folder: Path, n_rows: int) -> None:
    X, y = make_classification(n_rows + n_rows // 10, 20, n_informative=10, random_state=0)
    table = pa.table({f"x{at}": column.round(6) for at, column in enumerate(X.T)} | {"y": y})
    pyarrow.csv.write_csv(table[:n_rows], folder / "train.csv")
    pyarrow.csv.write_csv(table[n_rows:], folder / "test.csv")


def python(folder: Path, *arguments: str) -> str:
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def accuracy(path: Path) -> str:
    table = pyarrow.csv.read_csv(path)
    return f"{(table['y'].to_numpy() == table['prediction'].to_numpy()).mean():.4f}"


def main(n_rows: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_tables(folder, n_rows)
        script, command = partial(python, folder, "-c"), partial(python, folder, "-m", "hornbeam")
        fit = partial(command, "fit", "train.csv", "--target", "y", "-o", "model.hbm", "--json")
        fit()  # fills the compile cache
        our_fit, summary = best_time(fit)
        their_fit, _ = best_time(partial(script, FIT_SCRIPT))
        command("predict", "model.hbm", "test.csv", "-o", "ours.csv")
        script(PREDICT_SCRIPT.format("test"))
        scores = [accuracy(folder / name) for name in ("ours.csv", "theirs.csv")]
        our_predict, _ = best_time(
            partial(command, "predict", "model.hbm", "train.csv", "-o", "ours.csv")
        )
        their_predict, _ = best_time(partial(script, PREDICT_SCRIPT.format("train")))
        help_time, _ = best_time(partial(command, "--help"))

    print_header(f"{n_rows:,} x 20 CSV", "hornbeam", "pandas and scikit-learn", "ratio")
    for job, ours, theirs in (
        ("fit (hornbeam also prunes and scores)", our_fit, their_fit),
        ("predict to a CSV file", our_predict, their_predict),
    ):
        print_row([job, seconds(ours), seconds(theirs), f"{theirs / ours:.1f}x"])
    print_row(["accuracy on new rows", *scores, ""])
    print_row(
        ["accuracy that fit reported", f"{json.loads(summary)['score']['accuracy']:.4f}", "", ""]
    )
    print_row(["--help", seconds(help_time), "", ""])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
