"""Scores predictions that were worked out beforehand, as a scorer would score the estimator."""

from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.schema import Target
from hornbeam._explain.shuffles import Predictions
from hornbeam._metrics import METRICS, Outcome, Truth, class_truth
from hornbeam._model.model import by_output, model_of
from hornbeam._numerics.units import unit_of


def scores_predictions(choice: Any) -> bool:
    """Whether a value of `scoring` is known to look at nothing but the predictions."""
    if choice is None or isinstance(choice, str):
        return True
    from sklearn.metrics import get_scorer

    return type(choice) is type(get_scorer("r2"))


def needs_shares(choice: Any) -> bool:
    return choice is not None and (choice not in METRICS or METRICS[choice].needs_shares)


class BatchScorer:
    """One score, of several predictions for the same rows. `target` and `y` are from `read_y`."""

    def __init__(
        self, estimator: Any, choice: Any, target: Target, y: NDArray[Any], weights: Any
    ) -> None:
        self._estimator, self._choice, self._weights = estimator, choice, weights
        self._target, self._y = target, y
        fitted = model_of(estimator).target.classes
        metric = METRICS.get(choice or ("accuracy" if fitted else "r2"))
        if fitted and target.classes:
            self._truth = class_truth(y[:, 0], target.classes[0], fitted[0], weights)
        else:
            self._truth = Truth(y[:, 0], weights, unit=unit_of(y))
        # Labels that the model lacks may be of another type, which only a scorer would refuse.
        kinds = {(isinstance(each, str), isinstance(each, Real)) for each in self._truth.classes}
        is_plain = target.n_outputs == 1 and len(kinds) <= 1
        self._metric = (
            metric if metric and metric.for_classes == bool(fitted) and is_plain else None
        )

    def __call__(self, batch: Predictions) -> NDArray[np.float64]:
        scores = np.full(len(batch.values), np.nan)
        if self._metric is not None:
            predicted = batch.labels if self._metric.for_classes else batch.values
            with np.errstate(all="ignore"):
                scores = self._metric.compute(Outcome(self._truth, predicted[..., 0], batch.values))
        for at in np.flatnonzero(np.isnan(scores)):
            scores[at] = self._score(batch.at(at))
        return scores

    def _score(self, predictions: Predictions) -> float:
        replay = _Replay(self._estimator)
        extra = {} if self._weights is None else {"sample_weight": self._weights}
        if self._choice is None:
            return type(self._estimator).score(replay, predictions, self._y_as_given, **extra)
        from sklearn.metrics import get_scorer

        return get_scorer(self._choice)(replay, predictions, self._y_as_given, **extra)

    @cached_property
    def _y_as_given(self) -> NDArray[Any]:
        return _as_returned(self._y, self._target)


class _Replay:
    """Stands in for an estimator before a scorer. Its X is the `Predictions` to give back."""

    def __init__(self, estimator: Any) -> None:
        self._target = model_of(estimator).target
        self.__sklearn_tags__ = estimator.__sklearn_tags__
        self.classes_ = getattr(estimator, "classes_", None)

    def predict(self, X: Predictions) -> NDArray[Any]:
        return _as_returned(X.labels if self._target.classes else X.values, self._target)

    def predict_proba(self, X: Predictions) -> Any:
        return X.values if self._target.n_outputs == 1 else by_output(X.values, self._target)


def _as_returned(values: NDArray[Any], target: Target) -> NDArray[Any]:
    """Numbers or positions of classes, with a column for each output, as `predict` gives them."""
    if target.classes is not None:
        pairs = zip(target.classes, values.T, strict=True)
        values = np.stack([labels.take(at) for labels, at in pairs], axis=1)
    return values[:, 0] if target.n_outputs == 1 else values
