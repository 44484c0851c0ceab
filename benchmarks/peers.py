"""Other libraries' trees and forests, each set up to do the same job."""

from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from benchmarks.workloads import Workload

Predict = Callable[[Any], Any]


class Job(NamedTuple):
    data: Workload
    kind: str
    """'tree', 'forest' or 'extra trees'."""
    depth: int | None
    threads: int

    def estimator(self, module: str, **parameters: Any) -> Any:
        stem = {"tree": "DecisionTree", "forest": "RandomForest", "extra trees": "ExtraTrees"}
        name = stem[self.kind] + ("Classifier" if self.data.is_classes else "Regressor")
        if self.kind != "tree":
            parameters["n_estimators"] = self.data.n_trees
        return getattr(import_module(module), name)(
            max_depth=self.depth, random_state=0, **parameters
        )

    def fitter(self, estimator: Any) -> Callable[[], Predict]:
        return lambda: estimator.fit(self.data.X, self.data.y).predict

    @property
    def drawn(self) -> int:
        n_columns = self.data.X.shape[1]
        return int(n_columns**0.5) if self.data.is_classes and self.kind != "tree" else n_columns


def hornbeam(job: Job) -> Callable[[], Predict]:
    return job.fitter(job.estimator("hornbeam", n_jobs=job.threads))


def scikit_learn(job: Job) -> Callable[[], Predict]:
    if job.kind == "tree":
        return job.fitter(job.estimator("sklearn.tree"))
    return job.fitter(job.estimator("sklearn.ensemble", n_jobs=job.threads))


def _snapml(job: Job) -> Iterator[tuple[str, Any]]:
    for name, binned in ("Snap ML exact", False), ("Snap ML binned", True):
        is_slow = binned and job.kind == "forest" and job.data.name in ("letter", "wide", "digits")
        if job.kind != "extra trees" and not is_slow:
            options = {"n_jobs": job.threads, "use_histograms": binned, "max_features": job.drawn}
            yield name, job.fitter(job.estimator("snapml", **options))


def _sklearnex(job: Job) -> Iterator[tuple[str, Any]]:
    if job.kind != "tree":
        yield "oneDAL", job.fitter(job.estimator("sklearnex.ensemble", n_jobs=job.threads))
        return
    one = job._replace(kind="forest", data=job.data._replace(n_trees=1))
    options = {"n_jobs": job.threads, "max_features": None, "bootstrap": False}
    yield "oneDAL", job.fitter(one.estimator("sklearnex.ensemble", **options))


def _biosphere(job: Job) -> Iterator[tuple[str, Any]]:
    import biosphere

    if job.kind == "extra trees" or (job.data.is_classes and job.data.y.max() > 1):
        return
    X, y = job.data.X.astype(float), job.data.y.astype(float)
    options = {"max_depth": job.depth, "max_features": job.drawn}

    def fit() -> Predict:
        if job.kind == "tree":
            model = biosphere.DecisionTree(**options)
        else:
            model = biosphere.RandomForest(job.data.n_trees, n_jobs=job.threads, **options)
        model.fit(X, y)
        finish = np.round if job.data.is_classes else np.asarray
        return lambda rows: finish(model.predict(rows.astype(float)))

    yield "biosphere", fit


def _ydf(job: Job) -> Iterator[tuple[str, Any]]:
    import ydf

    if job.kind != "tree":
        return
    ydf.verbose(0)
    learner = ydf.CartLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if job.data.is_classes else ydf.Task.REGRESSION,
        max_depth=-1 if job.depth is None else job.depth + 1,
        min_examples=1,
        validation_ratio=0.0,
        num_threads=job.threads,
    )

    def fit() -> Predict:
        model = learner.train({"x": job.data.X, "y": job.data.y})
        if job.data.is_classes:
            return lambda rows: model.predict_class({"x": rows}).astype(int)
        return lambda rows: model.predict({"x": rows})

    yield "YDF", fit


def _lightgbm(job: Job) -> Iterator[tuple[str, Any]]:
    import lightgbm

    if job.kind == "tree" and job.depth and job.data.name != "letter":
        kind = lightgbm.LGBMClassifier if job.data.is_classes else lightgbm.LGBMRegressor
        options = {
            "num_leaves": 2**job.depth,
            "min_child_samples": 1,
            "learning_rate": 1,
            "verbose": -1,
        }
        yield (
            "LightGBM",
            job.fitter(kind(n_estimators=1, max_depth=job.depth, n_jobs=job.threads, **options)),
        )


def _xgboost(job: Job) -> Iterator[tuple[str, Any]]:
    import xgboost

    if job.kind == "tree" and job.depth and job.data.name != "letter":
        kind = xgboost.XGBClassifier if job.data.is_classes else xgboost.XGBRegressor
        options = {"learning_rate": 1, "reg_lambda": 0, "n_jobs": job.threads}
        yield "XGBoost", job.fitter(kind(n_estimators=1, max_depth=job.depth, **options))


def peers(job: Job, only: str = "") -> Iterator[tuple[str, Callable[[], Predict]]]:
    """Each installed library that can do the job, with a function that fits it."""
    for setups in (_snapml, _sklearnex, _biosphere, _ydf, _lightgbm, _xgboost):
        library = setups.__name__.removeprefix("_")
        if only in ("", library) and find_spec(library):
            yield from setups(job)
