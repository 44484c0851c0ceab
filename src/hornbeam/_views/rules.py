"""A tree as a list of rules, one for each leaf."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from hornbeam._model.conditions import Condition
from hornbeam._views.listing import ROWS_IN_REPR, Listing, frame_of
from hornbeam._views.summaries import Summaries, Summary, lift_text
from hornbeam._views.tree_view import TreeView, view_of
from hornbeam._views.wording import (
    TreeWording,
    brief_wording,
    distinct_conditions,
    rule_texts,
    rules_of,
    unmatched_note,
)


class Rule(NamedTuple):
    """The rows that meet every one of `conditions` end at the leaf `node`.

    With several outputs, `prediction`, `confidence` and `lift` are tuples.
    """

    node: int
    conditions: tuple[Condition, ...]
    """At most one for each column."""
    prediction: Any
    rows: float
    share: float
    """The leaf's part of all training rows."""
    confidence: Any
    """The predicted class's share of the leaf; None for regression."""
    lift: Any
    """The rate (or else the predicted class's share, or the value) over that of all rows."""
    spread: float | None
    """The standard deviation in a regression leaf; for absolute error, the mean deviation."""
    is_constrained: bool | None
    """Whether a monotonic constraint changed the prediction; None if it changed no leaf's."""
    events: float | None = None
    """The leaf's training rows of the class of interest, if there is one."""
    rate: float | None = None
    """That class's true share of the leaf."""

    @property
    def text(self) -> str:
        """The conditions on one line, exactly."""
        return rule_texts([self.conditions])[0]


class Rules(Sequence[Rule]):
    """The rules of a tree, from its first leaf to its last. Print it, or call `to_frame`."""

    def __init__(self, nodes: TreeView) -> None:
        self._summaries = Summaries(nodes, np.flatnonzero(nodes.tree.is_leaf))
        self._lifts = _by_leaf(self._summaries.lifts)

    @cached_property
    def _rules(self) -> list[Rule]:
        figures, nodes = self._summaries, self._summaries.nodes
        absent = [None] * len(self)
        has_rates = nodes.positive is not None
        return list(
            map(
                Rule,
                figures.ids.tolist(),
                rules_of(nodes, figures.ids),
                nodes.predictions(figures.ids),
                figures.sizes.tolist(),
                figures.shares.tolist(),
                _by_leaf(figures.confidences) if nodes.labels else absent,
                self._lifts,
                absent if figures.spreads is None else figures.spreads.tolist(),
                absent if nodes.tree.is_constrained is None else figures.are_constrained.tolist(),
                absent if not has_rates or figures.events is None else figures.events.tolist(),
                figures.rates.tolist() if has_rates else absent,
            )
        )

    def __len__(self) -> int:
        return len(self._lifts)

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> list[Rule]: ...
    def __getitem__(self, index: int | slice) -> Rule | list[Rule]:
        return self._rules[index]

    def __str__(self) -> str:
        return "\n\n".join(self._paragraphs(len(self)))

    def __repr__(self) -> str:
        return "\n\n".join(self._paragraphs(ROWS_IN_REPR))

    def _repr_html_(self) -> str:
        nodes, ids = self._summaries.nodes, self._summaries.ids
        rules, wording = rules_of(nodes, ids[:ROWS_IN_REPR]), brief_wording(nodes)
        outcomes = [str(self._summary(place)) for place in range(len(rules))]
        columns: Any = {"node": ids, "if": rule_texts(rules, wording.marked), "then": outcomes}
        return Listing(columns, notes=self._notes(rules, wording))._repr_html_()

    def _summary(self, place: int) -> Summary:
        summary, lift = self._summaries.words[place], self._lifts[place]
        return summary._replace(lift=lift_text(lift)) if isinstance(lift, float) else summary

    def _notes(self, rules: list[tuple[Condition, ...]], wording: TreeWording) -> list[str]:
        tests = distinct_conditions(rules).values()
        notes = wording.mark_note(tests) + rule_notes(self._summaries)
        return notes + wording.cut_note(tests) + wording.rounding_note(tests)

    def to_frame(self, backend: Any = "pandas") -> Any:
        """One row for each rule, as a "pandas", "polars" or "pyarrow" table."""
        columns = dict(zip(Rule._fields, map(list, zip(*self._rules, strict=True)), strict=True))
        texts = rule_texts(columns.pop("conditions"))
        columns = {"node": columns.pop("node"), "rule": texts, **columns}
        present = {name: cells for name, cells in columns.items() if cells[0] is not None}
        return frame_of(present, backend)

    def _paragraphs(self, n_rules: int) -> Iterator[str]:
        nodes, ids = self._summaries.nodes, self._summaries.ids[:n_rules]
        rules, wording = rules_of(nodes, ids), brief_wording(nodes)
        lines = {key: wording.marked(test) for key, test in distinct_conditions(rules).items()}
        for place, rule in enumerate(rules):
            tests = "\nand  ".join([lines[id(condition)] for condition in rule])
            opening = f"if   {tests}\nthen" if tests else "always"
            yield f"{opening} {self._summary(place)} · node {ids[place]}"
        if len(self) > n_rules:
            yield f"... and {len(self) - n_rules:,} more rules, which print() shows."
        if notes := self._notes(rules, wording):
            yield "\n".join(notes)


def rule_notes(figures: Summaries) -> list[str]:
    notes = ["These rules hold for rows without blanks."] * (figures.model.algorithm == "c45")
    return figures.notes + notes + unmatched_note(figures.model)


def _by_leaf(figures: NDArray[np.float64]) -> list[Any]:
    return figures[:, 0].tolist() if figures.shape[1] == 1 else list(map(tuple, figures.tolist()))


def export_rules(
    model: Any,
    *,
    positive: Any = None,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[Any] | None = None,
) -> Rules:
    """One rule for each leaf of a fitted tree, with the tests on each column merged into one.

    The result prints as text, has `to_frame()`, and is a sequence of rules with the fields `node`,
    `conditions`, `text`, `prediction`, `rows`, `share`, `confidence`, `lift`, `spread`,
    `is_constrained`, `events` and `rate`. A rule holds for exactly the rows that reach its leaf.
    Only `print` rounds long thresholds, and says so. `positive`, `feature_names` and `class_names`
    are as for `draw`.
    """
    return Rules(view_of(model, "export_rules", positive, feature_names, class_names))
