"""Each command, as a whole process, against a script of pandas and scikit-learn.

The scripts do less: they grow one unpruned tree on the codes of the categories, and score nothing.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.timing import print_header, print_row, seconds

WORKBOOK_SHARE = 10
"""A large workbook has this many times fewer rows than the other files."""

TRAINING = """
import joblib, pandas
from sklearn.tree import DecisionTreeClassifier
X = pandas.{read}
y = X.pop("y")
kinds = {{name: X[name].astype("category").dtype for name in ("城市", "지역")}}
X = X.assign(**{{name: X[name].astype(kind).cat.codes for name, kind in kinds.items()}})
"""
FIT = TRAINING + 'joblib.dump((DecisionTreeClassifier().fit(X, y), kinds), "{model}")'
TUNE = f"""{TRAINING}
from sklearn.model_selection import GridSearchCV
GridSearchCV(DecisionTreeClassifier(), dict(max_depth=[1, 2, 3]), n_jobs=-1).fit(X, y)
"""
PREDICT = """
import joblib, pandas
tree, kinds = joblib.load("model.pkl")
table = pandas.read_{0}("table.{0}")
X = table.assign(**{{name: table[name].astype(kind).cat.codes for name, kind in kinds.items()}})
table.assign(prediction=tree.predict(X.drop(columns="y"))).to_{0}("theirs.{0}", index=False)
"""
SCORE = """
import joblib, pandas
from sklearn.metrics import classification_report, roc_auc_score
tree, kinds = joblib.load("model.pkl")
X = pandas.read_csv("table.csv")
y = X.pop("y")
X = X.assign(**{name: X[name].astype(kind).cat.codes for name, kind in kinds.items()})
print(classification_report(y, tree.predict(X)), roc_auc_score(y, tree.predict_proba(X)[:, 1]))
"""
# A child's peak memory starts from its parent's, so a small process starts each one.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
VIEW = 'import joblib, sklearn.tree; print(sklearn.tree.{}(joblib.load("model.pkl")[0]))'


class Job(NamedTuple):
    command: str
    script: str


JOBS = {
    "fit, CSV": Job(
        "fit table.csv -t y -o model.hornbeam",
        FIT.format(read='read_csv("table.csv")', model="model.pkl"),
    ),
    "fit, workbook": Job(
        "fit table.xlsx -t y -o other.hornbeam",
        FIT.format(read='read_excel("table.xlsx", engine="calamine")', model="other.pkl"),
    ),
    "tune, Parquet": Job(
        "tune table.parquet -t y --param max_depth=1..3",
        TUNE.format(read='read_parquet("table.parquet")'),
    ),
    "predict, CSV": Job("predict model.hornbeam table.csv -o ours.csv", PREDICT.format("csv")),
    "predict, Parquet": Job(
        "predict model.hornbeam table.parquet -o ours.parquet", PREDICT.format("parquet")
    ),
    "score, CSV": Job("score model.hornbeam table.csv", SCORE),
    "show": Job("show model.hornbeam --depth 11", VIEW.format("export_text")),
    "export to DOT": Job("export model.hornbeam --to dot", VIEW.format("export_graphviz")),
}


def write_tables(folder: Path, n_rows: int) -> None:
    """Eighteen columns of numbers, one of Chinese and one of Korean text, and two classes."""
    X, y = make_classification(n_rows, 20, n_informative=10, random_state=0)
    table = pd.DataFrame({f"x{at}": column.round(6) for at, column in enumerate(X.T[2:])})
    table["城市"] = pd.qcut(X[:, 0], 4, ["北京", "上海", "广州", "深圳"]).astype(str)
    table["지역"] = pd.qcut(X[:, 1], 3, ["서울", "부산", "대구"]).astype(str)
    table["y"] = np.array(["否", "是"])[y]
    table.to_csv(folder / "table.csv", index=False)
    table.to_parquet(folder / "table.parquet")
    table[: max(150, n_rows // WORKBOOK_SHARE)].to_excel(folder / "table.xlsx", index=False)


def measure(folder: Path, *arguments: str) -> tuple[float, float]:
    """The seconds and the peak megabytes of a Python process."""
    # An installed package has its bytecode, so a checkout must be allowed to write it.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    time, peak = map(float, done.stdout.split())
    return time, peak / (2**20 if sys.platform == "darwin" else 2**10)


def compare(job: Job, folder: Path, repeats: int) -> str:
    command = ["-m", "hornbeam", *job.command.split()]
    ours, peak = min(measure(folder, *command) for _ in range(repeats))
    theirs, their_peak = measure(folder, "-c", job.script)
    return f"{seconds(ours)}, {theirs / ours:.1f}x; {peak:,.0f} / {their_peak:,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[150, 100_000])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--repeats", type=int, default=2, help="In a checkout, one may compile.")
    parser.add_argument("--folder", help="Keep the tables and models here, for a later run.")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(asked.folder or name, str(n_rows)) for n_rows in asked.rows]
        for folder, n_rows in zip(folders, asked.rows, strict=True):
            if not folder.exists():
                folder.mkdir(parents=True)
                write_tables(folder, n_rows)
        print_header("Command", *(f"{n_rows:,} rows" for n_rows in asked.rows))
        for title in asked.jobs:
            print_row([title, *(compare(JOBS[title], at, asked.repeats) for at in folders)])
        help_time, _ = min(measure(folders[0], "-m", "hornbeam", "--help") for _ in range(5))
        print_row(["--help", seconds(help_time), *[""] * (len(folders) - 1)])


if __name__ == "__main__":
    main()
