"""What nodes predict and how far that can be trusted, in figures and in words."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.table import Table
from hornbeam._model.criteria import CRITERIA
from hornbeam._model.model import Model, by_output
from hornbeam._model.spelling import amount, counted, decimals_for, percent, quantities, rate_text
from hornbeam._predict.dispatch import predictor_of
from hornbeam._views.rates import ROOT, shares_of
from hornbeam._views.tree_view import TreeView, output_names

WEIGHT_NOTE = "Predictions and their shares are by weight; rows are counted one by one."
CONSTRAINT_NOTE = "Constrained: a monotonic constraint moved the prediction from that of the rows."
_MARK_NOTES = {
    "constrained": CONSTRAINT_NOTE,
    "by cost": "By cost: the prediction is the class of least expected cost, not the commonest.",
    "overruled": "Overruled: the prediction was set by hand. The counts are those of the rows.",
}
_COUNTED_RATES_NOTE = "Rates count each row once. Weights steer only the splits and predictions."
_WEIGHED_RATES_NOTE = "Rates follow the sample weights, but no class weight."


class Summary(NamedTuple):
    """Reads as `survived 95% (161 of 170) · 19% of rows`.

    With a class of interest: `bad 31% (62 of 200) · 4% of rows · lift 10.33 · predicts good`.
    """

    predictions: Sequence[str]
    """One for each output; or the rate of the class of interest."""
    basis: str
    share: str
    lift: str = ""
    answer: str = ""
    """Both are empty without a class of interest."""

    @property
    def outcome(self) -> str:
        return f"{', '.join(self.predictions)} ({self.basis})"

    def __str__(self) -> str:
        return " · ".join(filter(None, [self.outcome, self.share, self.lift, self.answer]))


def title_of(model: Model) -> str:
    if model.target.names is None:
        return "Forest" if model.is_forest else "Decision tree"
    return f"Predicting {', '.join(output_names(model))}"


def kind_of(model: Model) -> str:
    """Such as `C4.5 classification tree`."""
    algorithm = {"cart": "", "id3": "ID3 ", "c45": "C4.5 "}[model.algorithm]
    task = "regression" if model.target.classes is None else "classification"
    kind = f"{algorithm}{task} {'forest' if model.is_forest else 'tree'}"
    return kind[0].upper() + kind[1:]


class Summaries:
    """The figures of some nodes of a tree. Every array and list follows the order of `ids`."""

    def __init__(self, nodes: TreeView, ids: Sequence[int] | NDArray[np.intp]) -> None:
        self.nodes = nodes
        self.model = nodes.model
        self.ids = np.asarray(ids, np.intp)
        self.values = nodes.tree.values(self.ids)
        self.overall = nodes[0].value
        self.sizes = nodes.sizes[self.ids]
        self.shares = self.sizes / nodes.sizes[0]
        self.are_constrained = nodes.are_constrained(self.ids)
        self.positive = nodes.positive
        if self.positive is not None and self.true_shares is None:
            raise ValueError(
                f"The true rates of {nodes.titles[0][self.positive]} are unknown: this tree holds "
                "only shares that weights or constraints have moved. Leave positive out, or "
                "measure the rates on rows with hornbeam.segments."
            )

    @cached_property
    def true_shares(self) -> NDArray[np.float64] | None:
        """The classes' shares without class weights or constraints; the last row is the root's."""
        if self.nodes.totals is None:
            return None
        totals = self.nodes.totals.of(np.append(self.ids, ROOT))
        return None if totals is None else shares_of(totals)

    @property
    def rates(self) -> NDArray[np.float64]:
        """The true share of the class of interest; NaN at a node without rows."""
        assert self.true_shares is not None
        return self.true_shares[:-1, self.positive]

    @property
    def overall_rate(self) -> float:
        assert self.true_shares is not None
        return self.true_shares[-1, self.positive].item()

    @property
    def events(self) -> NDArray[Any] | None:
        """The training rows of the class of interest, if they are known."""
        return None if self.counts is None else self.counts[:, self.positive]

    @property
    def _are_rates_weighed(self) -> bool:
        return self.nodes.totals is not None and self.nodes.totals.has_sample_weights

    @cached_property
    def counts(self) -> NDArray[Any] | None:
        """The training rows of each class, laid out like `values`; None if they are unknown."""
        return self.nodes.counts(self.ids)

    @cached_property
    def is_weighted(self) -> bool:
        """Whether weights make some values differ from those of the plain rows."""
        return self._has_uneven_weights or bool(self._are_by_weight.any())

    @cached_property
    def _has_uneven_weights(self) -> bool:
        ids = np.append(self.ids, 0)
        sizes, weights = self.nodes.sizes[ids], self.nodes.tree.weight[ids]
        return not (abs(weights / weights[-1] * sizes[-1] - sizes) <= 1e-9 * sizes).all()

    @cached_property
    def _are_by_weight(self) -> NDArray[np.bool_]:
        if self.counts is None:
            is_classifier = self.model.target.classes is not None
            return np.full(len(self.ids), is_classifier and self._has_uneven_weights)
        errors = abs(self.values * self.sizes[:, np.newaxis] - self.counts).max(axis=1)
        return (errors > 1e-9 * self.sizes) & ~self.are_constrained

    @property
    def notes(self) -> list[str]:
        """Why a share or value may not be that of the rows beside it."""
        rate_note = _WEIGHED_RATES_NOTE if self._are_rates_weighed else _COUNTED_RATES_NOTE
        weight_note = WEIGHT_NOTE if self.positive is None else rate_note
        return [weight_note] * self.is_weighted + [_MARK_NOTES[mark] for mark in self._marks]

    @cached_property
    def _marks(self) -> dict[str, NDArray[np.bool_]]:
        return _marks_at(self.nodes, self.ids)

    @cached_property
    def winners(self) -> NDArray[np.intp]:
        """The position of the predicted class: a column for each output."""
        return self.nodes.answers(self.ids)

    def _of_winners(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        outputs = zip(by_output(values, self.model.target), self.winners.T, strict=True)
        return np.hstack([np.take_along_axis(s, best[:, None], axis=1) for s, best in outputs])

    @cached_property
    def confidences(self) -> NDArray[np.float64]:
        """The share of the predicted class: a column for each output."""
        return self._of_winners(self.values)

    @cached_property
    def lifts(self) -> NDArray[np.float64]:
        """A figure over that of all rows: a column for each output.

        The figure is the true share of the class of interest, or else of the predicted class. In
        regression it is the value, and the lift is NaN if the values have both signs.
        """
        if (shares := self.true_shares) is not None:
            chosen = self.winners[:, 0] if self.positive is None else self.positive
            with np.errstate(invalid="ignore"):
                return (shares[np.arange(len(self.ids)), chosen] / shares[-1, chosen])[:, None]
        if self.model.target.classes is not None:
            return self.confidences / self._of_winners(self.overall[None])
        one_sign = (self.values * np.sign(self.overall) >= 0).all(axis=0) & (self.overall != 0)
        return self.values / np.where(one_sign, self.overall, np.nan)

    @cached_property
    def spreads(self) -> NDArray[np.float64] | None:
        """How far the rows lie from the value. Impurity tells this for a single output only."""
        if self.model.target.classes is not None or self.model.target.n_outputs > 1:
            return None
        impurity, unit = self.nodes.tree.impurity[self.ids].clip(0), self.nodes.tree.target_unit
        traits = CRITERIA[self.model.criterion]
        if traits.is_for_counts:
            # Half the deviance is close to variance / (2 * mean).
            return np.sqrt(2 * impurity) * np.sqrt(unit) * np.sqrt(self.values[:, 0])
        return unit * (np.sqrt(impurity) if traits.power == 2 else impurity)

    @property
    def measures(self) -> tuple[str, str]:
        """What a regression node's value and spread are called."""
        traits = CRITERIA[self.model.criterion]
        return "median" if traits.uses_medians else "mean", traits.deviation_name

    @cached_property
    def decimals(self) -> list[int]:
        """For each output of a regression, enough to tell the nodes apart."""
        ranges = np.ptp(np.vstack([self.values, self.overall]), axis=0)
        return [
            decimals_for(span or abs(overall))
            for span, overall in zip(ranges.tolist(), self.overall.tolist(), strict=True)
        ]

    @cached_property
    def words(self) -> list[Summary]:
        shares = [f"{percent(share)} of rows" for share in self.shares.tolist()]
        if self.positive is not None:
            return self._rates_in_words(self.positive, shares)
        winners = None if self.model.target.classes is None else self.winners
        predictions = self.predictions_in_words(self.values, winners, self.spreads)
        return list(map(Summary, predictions, self._bases(), shares))

    def _rates_in_words(self, positive: int, shares: list[str]) -> list[Summary]:
        [titles] = self.nodes.titles
        rates = [
            ("no rate" if math.isnan(rate) else with_share(titles[positive], rate_text(rate)),)
            for rate in self.rates.tolist()
        ]
        mark = "by weight; " * self._are_rates_weighed
        bases = [mark + rows for rows in self._rows_in_words(self.events)]
        answers = answers_in_words(self.nodes, self.ids)
        lifts = map(lift_text, self.lifts[:, 0].tolist())
        return list(map(Summary, rates, bases, shares, lifts, answers))

    def row_prediction(self, row: Table) -> tuple[Any, str]:
        """What the model predicts for one row, and that in words."""
        predictor = predictor_of(self.model)
        values = predictor.values(row)
        if self.model.target.classes is None:
            [words] = self.predictions_in_words(values, None)
            return self.nodes.labelled(values)[0], ", ".join(words)
        winners = predictor.labels(row)
        [words] = self.predictions_in_words(values, winners)
        marks = ["by weight"] * self.is_weighted
        if self.positive is not None and self.is_weighted:
            # Beside the true rates, a share by weight would read as one more.
            words, marks = (self.nodes.titles[0][winners.item()],), []
        if self.nodes.tree.decision is not None or self.nodes.tree.is_overruled is not None:
            marks += Summaries(self.nodes, predictor.leaves(row)[0])._marks
        text = ", ".join(words) + f" ({'; '.join(marks)})" * bool(marks)
        return self.nodes.labelled(winners)[0], text

    def predictions_in_words(
        self,
        values: NDArray[np.float64],
        winners: NDArray[np.intp] | None,
        spreads: NDArray[np.float64] | None = None,
    ) -> list[tuple[str, ...]]:
        """Such as `survived 95%` or `2.07 ± 0.51`, for each row of values and each output."""
        if winners is not None:
            shares = by_output(values, self.model.target)
            blocks = zip(self.nodes.titles, shares, winners.T, strict=True)
            return list(zip(*(_class_predictions(*block) for block in blocks), strict=True))
        outputs = list(map(quantities, values.T, self.decimals))
        if spreads is not None:
            pairs = zip(outputs[0], quantities(spreads, self.decimals[0]), strict=True)
            return [(value if spread == "0" else f"{value} ± {spread}",) for value, spread in pairs]
        if len(outputs) > 1:
            named = zip(output_names(self.model), outputs, strict=True)
            outputs = [[f"{name} = {value}" for value in output] for name, output in named]
        return list(zip(*outputs, strict=True))

    def _bases(self) -> list[str]:
        """Real rows, after a mark if the share or value is not simply theirs."""
        right = None
        if self.model.target.n_outputs == 1 and self.counts is not None:
            right = self._of_winners(self.counts)[:, 0]
        bases = self._rows_in_words(right)
        for mark, applies in {"by weight": self._are_by_weight, **self._marks}.items():
            for place in np.flatnonzero(applies).tolist():
                bases[place] = f"{mark}; {bases[place]}"
        return bases

    def _rows_in_words(self, parts: NDArray[Any] | None) -> list[str]:
        sizes = self.sizes.tolist()
        if parts is None:
            return [counted(size, "row") if size else "no rows" for size in sizes]
        return [
            f"{amount(part)} of {amount(size)}" if size else "no rows"
            for part, size in zip(parts.round(6).tolist(), sizes, strict=True)
        ]


def _marks_at(nodes: TreeView, ids: NDArray[np.intp]) -> dict[str, NDArray[np.bool_]]:
    """The reasons why some predictions do not follow from the rows, and where each applies."""
    decision, overruled = nodes.tree.decision, nodes.are_overruled(ids)
    by_cost = ~overruled & (decision is not None and decision[ids] > 0)
    marks = {"constrained": nodes.are_constrained(ids), "by cost": by_cost, "overruled": overruled}
    return {mark: applies for mark, applies in marks.items() if applies.any()}


def answers_in_words(nodes: TreeView, ids: NDArray[np.intp]) -> list[str]:
    """Such as `predicts bad, by cost`, for nodes of a classifier with one output."""
    answers = [f"predicts {nodes.titles[0][at]}" for at in nodes.answers(ids)[:, 0].tolist()]
    for mark, applies in _marks_at(nodes, ids).items():
        for place in np.flatnonzero(applies).tolist():
            answers[place] += f", {mark}"
    return answers


def lift_text(lift: float) -> str:
    return "" if math.isnan(lift) else f"lift {lift:.2f}"


def _class_predictions(
    titles: list[str], shares: NDArray[np.float64], winners: NDArray[np.intp]
) -> list[str]:
    best = zip(winners.tolist(), shares[np.arange(len(shares)), winners].tolist(), strict=True)
    return [with_share(titles[winner], percent(share)) for winner, share in best]


def with_share(title: str, share: str) -> str:
    # A dot keeps a label that ends in a digit apart from its share.
    return f"{title} · {share}" if title[-1:].isdigit() or " = " in title else f"{title} {share}"
