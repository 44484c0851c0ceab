"""The data sets on which fitting is timed beside the peers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.datasets import make_classification, make_friedman1
from sklearn.model_selection import train_test_split

DATA = Path(__file__).parent / "data"


class Workload(NamedTuple):
    name: str
    X: Any
    X_test: Any
    y: Any
    y_test: Any
    n_trees: int

    @property
    def is_classes(self) -> bool:
        return self.y.dtype.kind == "i"


def _workload(name: str, X: Any, y: Any, n_trees: int) -> Workload:
    X = np.ascontiguousarray(X, np.float32)
    return Workload(name, *train_test_split(X, y, test_size=0.1, random_state=0), n_trees)


def workloads(data: Path, seed: int) -> Iterator[Workload]:
    """Two generated sets and, if their files are in `data`, two public ones."""
    two_class = make_classification(222_223, 20, n_informative=10, random_state=seed)
    yield _workload("two-class", *two_class, 10)
    yield _workload("Friedman", *make_friedman1(222_223, 20, noise=1, random_state=seed), 10)
    for name, file in ("California", "california_housing.csv.gz"), ("letter", "letter.csv.gz"):
        if (data / file).exists():
            frame = pd.read_csv(data / file)
            y = frame.iloc[:, -1]
            y = y.to_numpy() if y.dtype.kind == "f" else pd.factorize(y, sort=True)[0]
            yield _workload(name, frame.iloc[:, :-1], y, 100)


def other_shapes(seed: int) -> Iterator[Workload]:
    """Many columns, few, a rare class, many zeros, and three small sets of scikit-learn's."""
    X, y = make_classification(22_223, 800, n_informative=30, n_classes=10, random_state=seed)
    yield _workload("wide", X, y, 20)
    rng = np.random.default_rng(seed)
    X, noise = rng.normal(size=(111_112, 10)), rng.normal(size=111_112)
    yield _workload("narrow", X[:, :3], (X[:, 0] * X[:, 1] + noise > 0).astype(int), 20)
    yield _workload("1% positives", X, (X[:, 0] + noise > 3.3).astype(int), 20)
    towns = rng.normal((36, 127), (2, 3), (40, 2))
    X = towns[rng.integers(40, size=111_112)] + rng.normal(0, 0.3, (111_112, 2))
    yield _workload("map", X, (np.sin(3 * X).sum(axis=1) + noise > 0).astype(int), 20)
    X = np.round(rng.lognormal(3, 1, (111_112, 25)), 2) * (rng.random((111_112, 25)) < 0.2)
    score = np.log1p(X) @ rng.normal(size=25) + 3 * noise
    yield _workload("80% zeros", X, (score > np.median(score)).astype(int), 20)
    counts, prices = rng.poisson(2, 111_112), np.round(rng.lognormal(3, 0.8, 111_112), 2)
    X = np.column_stack([counts, prices])
    yield _workload("count and price", X, counts * prices + 30 * noise, 20)
    yield _workload("digits", *datasets.load_digits(return_X_y=True), 100)
    yield _workload("breast cancer", *datasets.load_breast_cancer(return_X_y=True), 100)
    yield _workload("diabetes", *datasets.load_diabetes(return_X_y=True), 100)


def business_table(n_rows: int, seed: int) -> tuple[Any, Any]:
    """Ten columns of tied integers, prices and category codes, and a noisy score for each row."""
    rng = np.random.default_rng(seed)
    age, tenure = rng.integers(18, 80, n_rows), rng.geometric(0.04, n_rows)
    quantity, calls = rng.geometric(0.3, n_rows), rng.poisson(1.5, n_rows)
    price = np.round(rng.lognormal(3, 0.8, n_rows), 2)
    income = np.round(rng.lognormal(10.5, 0.5, n_rows), -2)
    region, product = rng.integers(0, 12, n_rows), rng.zipf(1.4, n_rows) % 300
    weekday, is_member = rng.integers(0, 7, n_rows), rng.random(n_rows) < 0.3
    score = np.log(price * quantity) / 2 - np.log(income) + 0.4 * calls - 0.6 * is_member
    score += np.abs(age - 45) / 20 - np.log(tenure) / 3
    score += rng.normal(0, 0.4, 12)[region] + rng.normal(0, 0.4, 300)[product]
    columns = age, tenure, quantity, calls, price, income, region, product, weekday, is_member
    return np.column_stack(columns), score - score.mean() + rng.logistic(0, 1, n_rows)


def business_tables(seed: int) -> Iterator[Workload]:
    """A quarter of the rows are in the second class."""
    for n_rows, n_trees in (50_000, 40), (300_000, 10):
        X, score = business_table(n_rows * 10 // 9, seed)
        is_high = (score > np.quantile(score, 0.75)).astype(int)
        yield _workload(f"{n_rows // 1000}k business classes", X, is_high, n_trees)
        yield _workload(f"{n_rows // 1000}k business amounts", X, np.exp(score / 4), n_trees)
