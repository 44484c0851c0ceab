"""Permutation importance: how far a score falls when one column is shuffled."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Bunch, check_random_state

from hornbeam._data.blocks import RowReader
from hornbeam._data.targets import read_y_for
from hornbeam._data.weights import read_sample_weight
from hornbeam._explain.shuffles import Shuffler
from hornbeam._metrics import mean_and_std
from hornbeam._views.arguments import check_count
from hornbeam.inspection._estimators import is_plain_hornbeam
from hornbeam.inspection._scoring import BatchScorer, needs_shares, scores_predictions


def permutation_importance(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    scoring: Any = None,
    n_repeats: int = 5,
    n_jobs: int | None = None,
    random_state: Any = None,
    sample_weight: Any = None,
    max_samples: float = 1.0,
) -> Any:
    """How far the score falls when each column of X is shuffled. Give it held-out rows.

    The arguments, the shuffles and the results are those of scikit-learn's function. That one does
    the work for any other estimator, and for a `scoring` function that takes the estimator itself.

    Parameters
    ----------
    scoring : str, scorer, or a list or dict of them, optional
        None is accuracy or R².
    n_repeats : int
        How many times each column is shuffled.
    n_jobs : int, optional
        Threads to use. None means those of the estimator. The results are the same for any number.
    random_state : int or RandomState, optional
        Fixes the shuffles.
    sample_weight : array, optional
        The weight of each row in the score.
    max_samples : int or float
        Shuffle only so many of the rows, or this share of them.

    Returns
    -------
    Bunch
        With `importances` (by column and repeat), `importances_mean` and `importances_std`.
        For several scores, a dict of them.
    """
    is_several = isinstance(scoring, list | tuple | Mapping)
    choices = _choices(estimator, scoring) if is_several else {None: scoring}
    if not (is_plain_hornbeam(estimator) and all(map(scores_predictions, choices.values()))):
        from sklearn.inspection import permutation_importance as theirs

        options = {"scoring": scoring, "n_repeats": n_repeats, "n_jobs": n_jobs}
        options |= {"sample_weight": sample_weight, "max_samples": max_samples}
        return theirs(estimator, X, y, random_state=random_state, **options)

    check_count("n_repeats", n_repeats, least=1, optional=False)
    predictor, table = estimator._prepare(X)
    target, truth = read_y_for(predictor.target, y, table.n_rows)
    weights = read_sample_weight(sample_weight, table.n_rows)
    chosen, donors = _shuffles(table.n_rows, max_samples, n_repeats, random_state)
    n_jobs = estimator.n_jobs if n_jobs is None else n_jobs
    with_shares = any(map(needs_shares, choices.values()))

    def start(rows: RowReader, part: Any) -> tuple[Shuffler, list[BatchScorer], list[float]]:
        own = target, truth[part], None if weights is None else weights[part]
        scorers = [BatchScorer(estimator, choice, *own) for choice in choices.values()]
        shuffler = Shuffler(predictor, rows, with_shares, n_jobs)
        unshuffled = shuffler.unshuffled().at(np.newaxis)
        return shuffler, scorers, [scorer(unshuffled).item() for scorer in scorers]

    rows = RowReader(table)
    shuffler, scorers, baselines = start(rows, slice(None))
    unshuffled = baselines
    if chosen is not None:
        shuffler, scorers, unshuffled = start(RowReader(rows.table(chosen)), chosen)
    scores = [np.full((table.n_columns, n_repeats), score) for score in unshuffled]
    for columns, repeats, predictions in shuffler.batches(donors):
        for own, scorer in zip(scores, scorers, strict=True):
            for slot, column in enumerate(columns):
                own[column, repeats] = scorer(predictions.at(slot))
    results = [_result(baseline - own) for baseline, own in zip(baselines, scores, strict=True)]
    return dict(zip(choices, results, strict=True)) if is_several else results[0]


def _choices(estimator: Any, scoring: Any) -> dict[Any, Any]:
    from sklearn.metrics import check_scoring

    check_scoring(estimator, scoring)
    return dict(scoring) if isinstance(scoring, Mapping) else {name: name for name in scoring}


def _shuffles(
    n_rows: int, max_samples: Any, n_repeats: int, random_state: Any
) -> tuple[NDArray[np.intp] | None, NDArray[np.intp]]:
    """The rows to shuffle, unless it is all of them, and each one's donor in each repeat.

    scikit-learn draws the same: every column gets the same shuffles, each on top of the last.
    """
    if isinstance(max_samples, Integral):
        count = int(max_samples)
    else:
        is_share = isinstance(max_samples, Real) and 0 < float(max_samples) <= 1
        count = int(max_samples * n_rows) if is_share else 0
    if not 1 <= count <= n_rows:
        raise ValueError(
            f"max_samples must be <= n_samples, and stand for at least one of the {n_rows:,} "
            f"rows: a count, or a share of at most 1.0. Got {max_samples!r}."
        )
    generator = np.random.RandomState(check_random_state(random_state).randint(2**31))
    chosen = None
    if count < n_rows:
        from sklearn.utils.random import sample_without_replacement

        chosen = sample_without_replacement(n_rows, count, random_state=generator)
    donors, shuffle = np.empty((n_repeats, count), np.intp), np.arange(count)
    for repeat in range(n_repeats):
        generator.shuffle(shuffle)
        donors[repeat] = donors[repeat - 1].take(shuffle) if repeat else shuffle
    return chosen, donors


def _result(importances: NDArray[np.float64]) -> Bunch:
    mean, std = mean_and_std(importances)
    return Bunch(importances_mean=mean, importances_std=std, importances=importances)
