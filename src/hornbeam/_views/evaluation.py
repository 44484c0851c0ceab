"""How well a model does on some rows. The terminal, JSON and the report all show this record."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._metrics import Outcome, Truth, areas_under_curve, class_scores, number_scores
from hornbeam._model.costs import least_constant_cost, mean_costs
from hornbeam._model.criteria import CRITERIA
from hornbeam._model.model import Model, by_output
from hornbeam._model.spelling import counted, printable
from hornbeam._numerics.units import in_range, unit_of
from hornbeam._predict.predictor import likeliest
from hornbeam._views.given_rows import GivenRows

MOST_CLASSES_FOR_AUC = 20
MOST_CLASSES_TO_SCAN = 8
"""With more, the commonest mistakes are listed."""

_MOST_CLASSES_IN_JSON = 100
_MOST_MISTAKES = 20

_MEASURES = {
    "mean_cost": ("cost per row", None),
    "accuracy": ("accuracy", ".1%"),
    "balanced_accuracy": ("balanced accuracy", ".1%"),
    "auc": ("AUC", ".3f"),
    "r2": ("R²", "z.3f"),
    "rmse": ("root mean squared error", None),
    "mae": ("mean absolute error", None),
}
"""Each score's name and format. Errors get theirs from their size."""
_WEIGHT_NOTE = "The scores use the weights. Rows are counted one by one."
_SEEN_NOTE = "The model learned from these rows, so new rows will score lower."
_UNKNOWN_NOTE = "If the model learned from any of these rows, new rows will score lower."


class Mistake(NamedTuple):
    """How many rows of one class were taken for another. Classes are given by position."""

    actual: int
    predicted: int
    rows: int


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The predictions of one output beside the truth, and their scores by name."""

    rows: str
    """Which rows these are. It follows the words "Score on"."""
    truth: Truth
    predicted: NDArray[Any]
    scores: dict[str, float]
    baseline: dict[str, float]
    """The scores of the best answer that is the same for all these rows."""
    baseline_name: str
    notes: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        return f"Score on {self.rows}"

    @property
    def labels(self) -> list[str]:
        return list(map(printable, self.truth.classes))

    @property
    def beats_baseline(self) -> bool:
        if "mean_cost" in self.scores:
            return self.scores["mean_cost"] < self.baseline["mean_cost"]
        if self.baseline_name == "median":
            return self.scores["mae"] < self.baseline["mae"]
        compared = {"accuracy", "balanced_accuracy", "r2"} & self.scores.keys()
        return any(self.scores[key] > self.baseline[key] for key in compared)

    def table(self) -> list[list[str]]:
        """A heading, and a line for each score."""
        lines = [["", "model", f"baseline ({self.baseline_name})"]]
        for key, score in self.scores.items():
            name, style = _MEASURES[key]
            style = style or _style_for(self.baseline.get("rmse", self.baseline[key]))
            lines.append([name, format(score, style), format(self.baseline[key], style)])
        return lines

    def confusion(self) -> NDArray[np.intp]:
        """Rows by actual class, then by predicted class."""
        width = len(self.truth.classes)
        return np.bincount(self._pairs(), minlength=width**2).reshape(width, width)

    def mistakes(self) -> list[Mistake]:
        """The commonest, from the commonest down."""
        width = len(self.truth.classes)
        wrong = self._pairs()[self.truth.values != self.predicted]
        pairs, counts = np.unique(wrong, return_counts=True)
        return [
            Mistake(pairs.item(at) // width, pairs.item(at) % width, counts.item(at))
            for at in np.argsort(-counts, kind="stable")[:_MOST_MISTAKES]
        ]

    def _pairs(self) -> NDArray[np.intp]:
        return self.truth.values.astype(np.intp) * len(self.truth.classes) + self.predicted

    def summary(self) -> dict[str, Any]:
        """As data for JSON."""
        summary = {
            "scored_on": self.rows,
            "scored_rows": len(self.predicted),
            "score": self.scores,
            "baseline": self.baseline,
            "baseline_answer": self.baseline_name,
            "score_notes": self.notes,
        }
        if not (classes := self.truth.classes):
            return summary
        matrix = self.confusion() if len(classes) <= _MOST_CLASSES_IN_JSON else None
        mistakes = [
            {"actual": classes[actual], "predicted": classes[predicted], "rows": rows}
            for actual, predicted, rows in self.mistakes()
        ]
        return summary | {"confusion": {"labels": classes, "matrix": matrix, "mistakes": mistakes}}


def _style_for(size: float) -> str:
    """A format that gives errors of about this size four digits."""
    return f",.{max(0, 3 - math.floor(math.log10(size)))}f" if 1e-4 < size < 1e15 else ".4g"


def evaluate(
    rows: str,
    model: Model,
    truth: Truth,
    predicted: NDArray[Any],
    areas: Sequence[float] = (),
    costs: Any = None,
) -> Evaluation:
    """Score the predictions of `model`, or of models like it. `areas` come from `class_areas`.

    `costs` is the estimator's parameter.
    """
    notes = [_WEIGHT_NOTE] * (truth.weights is not None)
    values, weights = truth.values, None if truth.weights is None else in_range(truth.weights)
    truth = truth._replace(weights=weights)
    if truth.classes:
        name, usual = "commonest class", np.bincount(values, weights).argmax()
        scores, baseline = (
            class_scores(truth, p) for p in (predicted, np.full(len(values), usual))
        )
        if areas:
            scores["auc"], baseline["auc"] = float(np.mean(areas)), 0.5
        if costs is not None:
            name = "best single class"
            scores = {"mean_cost": mean_costs(costs, Outcome(truth, predicted)).item()} | scores
            baseline = {"mean_cost": least_constant_cost(costs, truth)} | baseline
        return Evaluation(rows, truth, predicted, scores, baseline, name, notes)
    if CRITERIA[model.criterion].uses_medians:
        order = values.argsort()
        below = (np.ones(len(values)) if weights is None else weights[order]).cumsum()
        name, usual = "median", values[order[below.searchsorted(below[-1] / 2)]]
    else:
        unit = unit_of(values)
        name, usual = "mean", np.average(values / unit, weights=weights) * unit
    constant = np.full(len(values), usual)
    scores, baseline = (number_scores(values, each, weights) for each in (predicted, constant))
    return Evaluation(rows, truth, predicted, scores, baseline, name, notes)


def class_areas(shares: NDArray[np.float64], truth: Truth) -> list[float]:
    """The AUC of each class against the rest. `shares` is by row and class."""
    weights = None if truth.weights is None else in_range(truth.weights)
    present = np.flatnonzero(np.bincount(truth.values, weights)).tolist()
    ranked = [at for at in present if at < shares.shape[1]] if len(present) > 1 else []
    # With two classes, both have the same.
    ranked = ranked[-1:] if len(truth.classes) == 2 else ranked
    return [areas_under_curve(shares.T[[at]], truth.values == at, weights).item() for at in ranked]


def evaluate_rows(given: GivenRows, rows: str | None = None) -> list[Evaluation]:
    """Score each output of a fitted model. `rows` describes rows that are known to be unseen."""
    model, predictor, table = given.model, given.predictor, given.table
    fitted, n_jobs = model.target.classes or (), given.estimator.n_jobs
    for labels, own in zip(given.target.classes or (), fitted, strict=True):
        _check_labels(labels, own)
    notes = []
    if rows is None:
        is_seen = given.are_training_rows
        rows = f"the {counted(table.n_rows, 'training row' if is_seen else 'given row')}"
        notes.append(_SEEN_NOTE if is_seen else _UNKNOWN_NOTE)

    shares, predicted = [], None
    if fitted and max(map(len, fitted)) <= MOST_CLASSES_FOR_AUC:
        values = predictor.values(table, n_jobs)
        shares = by_output(values, model.target)
        predicted = likeliest(values, model.target) if model.is_forest else None
    if predicted is None:
        predicted = (predictor.labels if fitted else predictor.values)(table, n_jobs)
    evaluations, costs = [], getattr(given.estimator, "costs", None)
    for output, truth in enumerate(given.truths):
        areas = class_areas(shares[output], truth) if shares else []
        evaluations.append(evaluate(rows, model, truth, predicted[:, output], areas, costs))
        evaluations[-1].notes.extend(notes)
    return evaluations


def _check_labels(given: NDArray[Any], fitted: NDArray[Any]) -> None:
    if isinstance(given.item(0), str) != isinstance(fitted.item(0), str):
        raise ValueError(
            f"y has labels such as {given.item(0)!r}, and the model was fitted on labels such as "
            f"{fitted.item(0)!r}."
        )
