"""One fit on each of many kinds of data and setting, beside scikit-learn."""

import argparse
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import sklearn.ensemble
import sklearn.tree
from joblib import cpu_count
from scipy import sparse

import hornbeam
from benchmarks.peers import Job, peers
from benchmarks.timing import best_time, print_header, print_row, seconds, warm_time
from benchmarks.workloads import Workload

Random = np.random.Generator
CLASSES, NUMBERS = "DecisionTreeClassifier", "DecisionTreeRegressor"


class Case(NamedTuple):
    estimator: str
    X: Any
    y: Any
    parameters: dict[str, Any] = {}  # noqa: RUF012
    weights: Any = None
    X_for_sklearn: Any = None


def signal(rng: Random, X: Any, noise: float = 0.5) -> Any:
    used = np.nan_to_num(X[:, rng.permutation(X.shape[1])[:12]].astype(float))
    used = (used - used.mean(axis=0)) / (used.std(axis=0) + 1e-9)
    smooth = used @ rng.normal(size=used.shape[1]) / 3 + np.sin(2 * used[:, 0]) * used[:, 1]
    return smooth + rng.normal(size=len(X)) * noise


def bands(values: Any, count: int = 2) -> Any:
    return np.digitize(values, np.quantile(values, np.arange(1, count) / count))


def classes(rng: Random, X: Any, count: int = 2, **parameters: Any) -> Case:
    return Case(CLASSES, X, bands(signal(rng, X), count), parameters)


def numbers(rng: Random, X: Any, **parameters: Any) -> Case:
    return Case(NUMBERS, X, signal(rng, X), parameters)


def normal(rng: Random, n: int) -> Any:
    return rng.normal(size=(n, 20))


def wide(rng: Random, n: int) -> Any:
    return rng.standard_normal((n // 100 + 150, 10_000), np.float32)


def framed(case: Case, library: Any) -> Case:
    return case._replace(
        X=library.DataFrame({f"x{at}": column for at, column in enumerate(case.X.T)})
    )


def pixels(rng: Random, n: int) -> Case:
    labels, shapes = rng.integers(10, size=n // 5 + 30), rng.normal(-0.8, 0.6, (10, 800))
    ink = shapes[labels] + rng.normal(size=(len(labels), 800)) * 1.5
    return Case(CLASSES, np.clip(ink * 120, 0, 255).astype(np.uint8), labels)


def text(rng: Random, n: int, **parameters: Any) -> Case:
    """Thirty words to a row from 50,000, a few of which hint at the class."""
    n = n // 5 + 30
    labels, words = rng.integers(4, size=n), (50_000 ** rng.random((n, 30))).astype(int)
    words[:, :4] = words[:, :4] // 4 * 4 + labels[:, None]
    cells = (rng.random(words.size), (np.repeat(np.arange(n), 30), words.ravel()))
    return Case(CLASSES, sparse.csr_matrix(cells, shape=(n, 50_004)), labels, parameters)


def categories(rng: Random, n: int, count: int, n_classes: int) -> Case:
    codes = rng.integers(count, size=(n, 8))
    y = bands(signal(rng, rng.normal(size=count)[codes]), n_classes)
    frame = pd.DataFrame({f"x{at}": pd.Categorical(column) for at, column in enumerate(codes.T)})
    return Case(CLASSES, frame, y, X_for_sklearn=pd.DataFrame(codes))


def one_hot(rng: Random, n: int) -> Case:
    """A code of 200 values, most of them rare, beside eight rounded numbers."""
    codes, amounts = rng.zipf(1.4, n) % 200, normal(rng, n)[:, :8].round(2)
    y = bands(signal(rng, amounts) + rng.normal(size=200)[codes] / 2)
    return Case(CLASSES, np.hstack([amounts, codes[:, None] == range(200)], dtype=np.float32), y)


def forest(case: Case, name: str = "RandomForestClassifier") -> Case:
    return case._replace(
        estimator=name, parameters={**case.parameters, "n_estimators": 10, "n_jobs": -1}
    )


def changed(case: Case, change: Callable[[Any], Any]) -> Case:
    return case._replace(y=change(case.y))


SHAPES: dict[str, Callable[[Random, int], Case]] = {
    "float64": lambda r, n: classes(r, normal(r, n)),
    "Fortran order": lambda r, n: classes(r, np.asfortranarray(normal(r, n))),
    "pandas": lambda r, n: framed(classes(r, normal(r, n)), pd),
    "Polars": lambda r, n: framed(classes(r, normal(r, n)), pl),
    "sorted columns": lambda r, n: classes(r, np.sort(normal(r, n), axis=0)),
    "tied integers": lambda r, n: numbers(r, r.poisson(1, (n, 20))),
    "rounded, skewed": lambda r, n: numbers(r, np.exp(2 * normal(r, n)).round(1)),
    "one-hot": lambda r, n: classes(
        r, (r.integers(10, size=(n, 10, 1)) == range(10)).reshape(n, -1)
    ),
    "30% blanks": lambda r, n: classes(r, np.where(r.random((n, 20)) < 0.3, np.nan, normal(r, n))),
    "pixels": pixels,
    "10 classes": lambda r, n: classes(r, normal(r, n), 10),
    "100 classes": lambda r, n: classes(r, normal(r, n), min(100, n // 5)),
    "1% positives": lambda r, n: changed(
        numbers(r, normal(r, n)), lambda y: bands(y, 100) == 99
    )._replace(estimator=CLASSES),
    "heavy tails": lambda r, n: changed(
        numbers(r, normal(r, n)), lambda y: y + r.standard_t(1.5, n)
    ),
    "pure noise": lambda r, n: changed(classes(r, normal(r, n)), r.permutation),
    "interaction": lambda r, n: Case(NUMBERS, X := normal(r, n), X[:, 0] * X[:, 1] + X[:, 2]),
    "weights": lambda r, n: classes(r, normal(r, n))._replace(weights=r.lognormal(size=n)),
    "entropy": lambda r, n: classes(r, normal(r, n), criterion="entropy"),
    "entropy, 20 classes": lambda r, n: classes(r, normal(r, n), 20, criterion="entropy"),
    "poisson": lambda r, n: changed(
        numbers(r, normal(r, n), criterion="poisson"), lambda y: r.poisson(np.exp(y / 2))
    ),
    "absolute_error": lambda r, n: numbers(r, normal(r, n)[:, :8], criterion="absolute_error"),
    "4 outputs": lambda r, n: changed(
        numbers(r, normal(r, n)), lambda y: y[:, None] + r.normal(size=(n, 4))
    ),
    "4 labels": lambda r, n: changed(
        numbers(r, normal(r, n)), lambda y: y[:, None] > r.normal(size=(n, 4))
    )._replace(estimator=CLASSES),
    "monotonic": lambda r, n: numbers(r, normal(r, n), monotonic_cst=[1, -1] * 10),
    "max_leaf_nodes": lambda r, n: classes(r, normal(r, n), max_leaf_nodes=64),
    "min_samples_leaf": lambda r, n: numbers(r, normal(r, n), min_samples_leaf=20),
    "random splitter": lambda r, n: numbers(r, normal(r, n), splitter="random"),
    "wide, sqrt drawn": lambda r, n: classes(r, wide(r, n), max_features="sqrt"),
    "wide, log2 drawn, depth 4": lambda r, n: classes(
        r, wide(r, n), max_features="log2", max_depth=4
    ),
    "10 categories": lambda r, n: categories(r, n, 10, 2),
    "10 categories, 5 classes": lambda r, n: categories(r, n, 10, 5),
    "1,000 categories": lambda r, n: categories(r, n, 1000, 2),
    "10 categories, forest": lambda r, n: forest(categories(r, n, 10, 2)),
    "one-hot of 200 values, forest": lambda r, n: forest(one_hot(r, n)),
    "one-hot of 200 values, extra trees": lambda r, n: forest(
        one_hot(r, n), "ExtraTreesClassifier"
    ),
    "sparse text": text,
    "sparse text, forest": lambda r, n: forest(text(r, n)),
    "pixels, forest": lambda r, n: forest(pixels(r, n)),
    "pixels, extra trees": lambda r, n: forest(pixels(r, n), "ExtraTreesClassifier"),
}


def estimator(library: Any, case: Case) -> Any:
    return getattr(library, case.estimator)(random_state=0, **case.parameters)


def our_time(case: Case, budget: float) -> float:
    ours = estimator(hornbeam, case)
    return warm_time(lambda: ours.fit(case.X, case.y, case.weights), budget)[0]


def sklearn_time(case: Case, budget: float) -> float:
    theirs = estimator(sklearn.tree if "Decision" in case.estimator else sklearn.ensemble, case)
    X = case.X if case.X_for_sklearn is None else case.X_for_sklearn
    return best_time(lambda: theirs.fit(X, case.y, case.weights), budget)[0]


def peer_time(case: Case, budget: float) -> float | None:
    """oneDAL's, for the plain jobs that it can do. Its 256 bins make some trees far smaller."""
    is_plain = case.y.ndim == 1 and case.weights is None and not case.parameters
    if not (is_plain and isinstance(case.X, np.ndarray)) or np.isnan(case.X).any():
        return None
    y = case.y.astype(int if case.estimator == CLASSES else float)
    data = Workload("", case.X.astype(np.result_type(case.X, np.float32)), None, y, None, 1)
    fits = dict(peers(Job(data, "tree", None, threads=cpu_count()), only="sklearnex"))
    return best_time(fits["oneDAL"], budget)[0] if fits else None


def cells(name: str, options: argparse.Namespace) -> Iterator[str]:
    def case_of(n_rows: int) -> Case:
        return SHAPES[name](np.random.default_rng(options.seed), n_rows)

    for case in case_of(150), case_of(options.rows):
        time = our_time(case, options.budget)
        yield f"{seconds(time)}, {sklearn_time(case, options.budget) / time:.1f}x"
    peer = peer_time(case, options.budget)
    yield f"{peer / time:.1f}x" if peer else ""
    case = case_of(10 * options.rows)
    ours = estimator(hornbeam, case)
    large = best_time(lambda: ours.fit(case.X, case.y, case.weights), options.budget)[0]
    yield f"{seconds(large)}, {large / time:.0f} times as long"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SHAPES), metavar="shape")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--budget", type=float, default=0.3, help="seconds of repeats for each")
    options = parser.parse_args()
    rows = options.rows
    print_header("Shape", "150 rows", f"{rows:,} rows", "vs oneDAL", f"{10 * rows:,} rows")
    for name in options.names:
        print_row([name, *cells(name, options)])


if __name__ == "__main__":
    main()
