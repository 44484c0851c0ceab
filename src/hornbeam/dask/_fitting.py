"""`fit`: checks what is asked for, and hands it to the tree's or the forest's growth."""

from contextlib import closing
from typing import Any, TypeVar

from hornbeam._data.costs import class_factors
from hornbeam._distributed.cluster import Cluster
from hornbeam._distributed.forest import grow_forest, has_even_odds
from hornbeam._distributed.partitions import Partitions
from hornbeam._distributed.subtrees import Setup
from hornbeam._distributed.tree import grow_tree
from hornbeam._estimator.base import Classifier
from hornbeam._estimator.cart_forest import CartForest
from hornbeam._estimator.cart_tree import CartTree
from hornbeam._estimator.costs import costs_of
from hornbeam._estimator.settings import seed_of, settings_of
from hornbeam._model.costs import class_weights_in, with_true_shares
from hornbeam._model.criteria import criterion_names
from hornbeam._model.model import Model, check_predicts_means

Estimator = TypeVar("Estimator", bound=CartTree | CartForest)


def fit(estimator: Estimator, X: Any, y: Any, sample_weight: Any = None) -> Estimator:
    """Fit a tree or forest on data that is distributed over the current `Client`'s cluster.

    The model is the one that `estimator.fit` would give on all the rows, in the same order.

    Parameters
    ----------
    estimator : hornbeam CART tree or forest
        A tree may use `gini`, `entropy` or `squared_error`, with the best splitter on all columns.
        A forest needs `bootstrap=True` and a `max_samples` that fits one worker.
    X : Dask DataFrame or 2-D array
    y, sample_weight : Dask Series or 1-D array
        Divided at the same rows as X.

    Returns
    -------
    The estimator, fitted. If anything goes wrong, it stays as it was.
    """
    if not isinstance(estimator, CartTree | CartForest):
        kind = type(estimator)
        raise TypeError(
            "hornbeam.dask.fit takes hornbeam's CART trees (without CV) and forests, "
            f"not {kind.__module__.partition('.')[0]}'s {kind.__name__}."
        )
    is_tree = isinstance(estimator, CartTree)
    (_check_tree if is_tree else _check_forest)(estimator)
    with closing(Cluster()) as cluster:
        classify = isinstance(estimator, Classifier)
        data = Partitions(cluster, X, y, sample_weight, estimator, classify)
        (_fit_tree if is_tree else _fit_forest)(estimator, data)
    return estimator


def _refusal(estimator: Any, parameter: str, instead: str) -> ValueError:
    return ValueError(
        f"hornbeam.dask.fit does not support {parameter}={getattr(estimator, parameter)!r} "
        f"for {type(estimator).__name__}: {instead}."
    )


def _check_tree(tree: Any) -> None:
    classify = isinstance(tree, Classifier)
    tree._check_parameters()
    criteria = ("gini", "entropy") if classify else ("squared_error",)
    if criterion_names(classify)[tree.criterion] not in criteria:
        raise _refusal(tree, "criterion", f"use {criteria[0]!r}, or a forest")
    if tree.splitter != "best":
        raise _refusal(tree, "splitter", "use 'best', or a forest")
    if tree.monotonic_cst is not None:
        raise _refusal(tree, "monotonic_cst", "use None, or a forest")


def _fit_tree(tree: Any, data: Partitions) -> None:
    settings = settings_of(tree, tree.splitter, data.outline(), data.target)
    if settings.max_features < data.n_columns:
        raise _refusal(tree, "max_features", "use None, or a forest")
    costs = costs_of(tree, data.target)
    data.weigh(getattr(tree, "class_weight", None))
    row_weight = data.weighing.unit if data.weighing.are_equal else None
    if costs is not None:
        assert data.target.classes is not None
        data.weigh(dict(zip(data.target.classes[0].tolist(), class_factors(costs), strict=True)))
    seed = 0 if tree.random_state is None else seed_of(tree.random_state)
    grown = grow_tree(data, settings, seed)
    if costs is not None:
        grown = with_true_shares(grown, costs, class_weights_in(grown, costs, row_weight))
    tree._adopt(Model(data.schema, data.target, (grown,), settings.criterion))
    tree.max_features_ = settings.max_features


def _check_forest(forest: Any) -> None:
    forest._check_parameters()
    check_predicts_means(forest, "hornbeam.dask.fit")
    if not forest.bootstrap:
        raise _refusal(forest, "bootstrap", "use True, with a max_samples that fits a worker")
    if forest.oob_score:
        raise _refusal(forest, "oob_score", "score rows that were held out")
    if forest.warm_start:
        raise _refusal(forest, "warm_start", "fit a larger n_estimators afresh")


def _fit_forest(forest: Any, data: Partitions) -> None:
    size = _sample_size(forest, data)
    settings = settings_of(forest, forest._splitter, data.outline(), data.target)
    class_weight, balances_each = forest._class_weight()
    data.weigh(class_weight)
    _, seeds = forest._plan_trees()
    with forest._progress(len(seeds)) as on_tree:
        setup = Setup(data.schema, data.target, settings)
        trees = grow_forest(data, setup, seeds, size, balances_each, on_tree)
    model = Model(data.schema, data.target, tuple(trees), settings.criterion, is_forest=True)
    # With uneven odds, `estimators_samples_` would need every row's weight.
    draws = (data.n_rows, size, None, None) if has_even_odds(data) else None
    forest._adopt_grown(model, seeds, [draws] * len(seeds))


def _sample_size(forest: CartForest, data: Partitions) -> int:
    most = data.rows_that_fit
    is_all = forest.max_samples is None
    size = data.n_rows if is_all else forest._sample_size(data.n_rows)
    if min(size, data.n_rows) > most:
        raise ValueError(
            f"max_samples={forest.max_samples!r} gives each tree {size:,} rows, which do not fit "
            f"one worker. Set max_samples={most} or less, or give the workers more memory."
        )
    return size
