"""Why a tree or a forest gives a row its prediction."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.schema import UNSEEN
from hornbeam._data.table import Table
from hornbeam._model.conditions import Condition, Wording, cell_text
from hornbeam._model.model import predicts_quantiles
from hornbeam._model.nodes import Nodes, Step
from hornbeam._model.spelling import exact_number, percent, printable
from hornbeam._views.arguments import tree_nodes_of
from hornbeam._views.effects.words import Effect, explain_by_effects, lines_of_effects
from hornbeam._views.routes import read_row, route_of
from hornbeam._views.summaries import Summaries
from hornbeam._views.tree_view import TreeView, view_of
from hornbeam._views.wording import MOST_NAMED, brief_wording, rule_texts, rules_of


class Reason(NamedTuple):
    """One node on a row's path."""

    node: int
    condition: Condition | None
    """The test on the branch into the node; None for the root."""
    share: float
    """How much of the row gets here: 1, unless C4.5 has divided it at a blank."""
    prediction: Any
    """What the tree would predict if it stopped here."""
    text: str


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why a row gets its prediction. Print it, or read its `steps` and its `prediction`."""

    steps: tuple[Reason, ...] | tuple[Effect, ...]
    """The nodes on its path through a tree, or the columns that moved it most in a forest."""
    prediction: Any
    text: str

    def __repr__(self) -> str:
        return self.text


def explain(
    model: Any,
    row: Any,
    *,
    positive: Any = None,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[Any] | None = None,
) -> Explanation:
    """Why one row gets its prediction, in words.

    For a fitted tree it is the row's path, with the prediction at each step. For a forest it is
    the five columns that moved the prediction most, by their Shapley values. In a quantile forest
    they explain the mean.

    `row` is a mapping or series of column names to values, a list in the order of the columns,
    or a table of one row. Names that the model does not know are ignored. `positive`,
    `feature_names` and `class_names` are those of `draw`.
    """
    if _is_forest(model):
        view = TreeView(model, positive, feature_names, class_names)
        row = read_row(model, row, view.names)
        medians = model._quantiles().values(row)[0] if predicts_quantiles(model) else None
        return Explanation(*explain_by_effects(view, row, model.n_jobs, medians))
    nodes = view_of(model, "explain", positive, feature_names, class_names)
    table = read_row(model, row, nodes.names)
    route = route_of(nodes.model, table)
    steps = list(nodes.steps_to(route).values())
    figures = Summaries(nodes, [step.node for step in steps])
    predictions = nodes.predictions(figures.ids)

    wording = brief_wording(nodes, figures.ids)
    reasons, lines = [], []
    indents = {-1: ""}
    for step, prediction, summary in zip(steps, predictions, figures.words, strict=True):
        share = route[step.node]
        is_part = share < route.get(step.parent, 1)
        indents[step.node] = indents[step.parent] + "  " * is_part
        because = _because(step, table, share if is_part else None, wording)
        text = " · ".join(
            filter(None, [f"{because}: {summary.outcome}", summary.lift, f"node {step.node}"])
        )
        reasons.append(Reason(step.node, step.condition, share, prediction, text))
        lines.append(indents[step.parent] + "- " * is_part + text)
    if ways_on := nodes.branches(steps[-1].node):
        lines.append(f"{_fact(ways_on[0].condition, table)}, which no branch takes.")

    prediction, words = figures.row_prediction(table)
    return Explanation(tuple(reasons), prediction, "\n".join([*lines, f"Prediction: {words}"]))


def _is_forest(estimator: Any) -> bool:
    return getattr(getattr(estimator, "_model", None), "is_forest", False)


def _cell(condition: Condition, row: Table) -> float:
    return row.cells(np.array([0]), np.array([condition.column])).item()


def _fact(condition: Condition, row: Table) -> str:
    """What the row holds in a condition's column, such as `age is 29`."""
    cell = _cell(condition, row)
    value = cell_text(cell, condition.type, lambda cell: exact_number(_as_typed(cell, condition)))
    return f"{printable(condition.name)} is {value}"


def _as_typed(cell: float, condition: Condition) -> float:
    """5.1 for the float32 nearest to it, unless 5.1 lies across the threshold."""
    with np.errstate(over="ignore"):
        single = np.float32(cell)
    short = float(str(single))
    is_same = float(single) == cell and not cell.is_integer()
    return short if is_same and condition.holds(np.array(short)) else cell


def _because(step: Step, row: Table, part: float | None, wording: Wording) -> str:
    if step.condition is None:
        return "All rows"
    condition = step.edge_condition
    fact, cell = _fact(condition, row), _cell(condition, row)
    if condition.type.kind == "number" and _rounding_misleads(cell, condition, wording):
        wording = Wording()
    test = wording.sentence(condition, say_blank=False)
    if math.isnan(cell) or (condition.type.is_unordered and cell == UNSEEN):
        if condition.takes_no_value:
            return fact
        return f"{fact}, so {'it' if part is None else percent(part)} goes with {test}"
    return fact if condition.n_categories == 1 else f"{fact}, so {test}"


def _rounding_misleads(cell: float, condition: Condition, wording: Wording) -> bool:
    """Whether the cell lies between a threshold and the shorter number that stands for it."""
    value = _as_typed(cell, condition)
    return any(
        (value <= limit) != (value <= float(wording.speller(condition.column, limit)))
        for limit in (condition.above, condition.at_most)
        if limit is not None
    )


def explain_rows(model: Any, X: Any, positive: Any = None) -> Iterator[str]:
    """One line for each row of a table: the merged rule of the node where it stops.

    A row that C4.5 divides gets the rule of each leaf that it reaches, with that leaf's share.
    In a forest, a row gets the three columns that moved it most, on `positive` if that is given.
    """
    if _is_forest(model):
        view = TreeView(model, positive=positive)
        lines = lines_of_effects(view, model._prepare(X)[1], model.n_jobs)
        return map("mean {}".format, lines) if predicts_quantiles(model) else lines
    nodes = tree_nodes_of(model, "explain")
    predictor, table = model._prepare(X)
    if nodes.model.algorithm != "c45":
        stops = predictor.leaves(table, model.n_jobs)[:, 0]
        return map(_rule_texts(nodes, stops).__getitem__, stops.tolist())
    leaves = np.flatnonzero(nodes.tree.is_leaf)
    reached = predictor.paths(table, model.n_jobs)[:, leaves]
    stops, shares = leaves[reached.indices], reached.data.tolist()
    texts = list(map(_rule_texts(nodes, stops).__getitem__, stops.tolist()))
    return (
        texts[first]
        if stop == first + 1
        else "; ".join(f"{percent(shares[at])}: {texts[at]}" for at in range(first, stop))
        for first, stop in pairwise(reached.indptr.tolist())
    )


def _rule_texts(nodes: Nodes, stops: NDArray[np.intp]) -> dict[int, str]:
    ids = np.flatnonzero(np.bincount(stops))
    texts = rule_texts(rules_of(nodes, ids), Wording(most_named=MOST_NAMED).sentence)
    return dict(zip(ids.tolist(), texts, strict=True))
