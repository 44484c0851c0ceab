"""The splits and rules of a whole tree in words, for every view."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._model.conditions import NOT_NEW, Condition, Speller, Wording
from hornbeam._model.model import Model
from hornbeam._model.nodes import Nodes
from hornbeam._model.spelling import printable, rounded_threshold, with_decimals

MOST_NAMED = 12
"""How many categories of a set a rule or an explanation prints."""

ROUNDING_NOTE = "Long thresholds are rounded. The exports to SQL and Python have every digit."
MARK_NOTE = "* Also if blank, or a new category. The column had no blanks in training."
CUT_NOTE = "A list that ends in + and a number is cut short."
_EXACT = Wording()


@dataclass(frozen=True, kw_only=True)
class TreeWording(Wording):
    """Words the conditions of one model. It names blanks only where training had some."""

    model: Model

    def test(self, condition: Condition) -> str:
        return self.sentence(condition, had_blanks(self.model, condition))

    def label(self, condition: Condition) -> str:
        return self.edge_label(condition, had_blanks(self.model, condition))

    def needs_mark(self, condition: Condition) -> bool:
        """Whether the condition takes blanks that training never saw, and its words do not say so.

        Rules and pictures give those a small mark, since words on every line would bury the rest.
        """
        about_blanks = condition.takes_no_value or condition.takes_every_value
        return condition.blank and not about_blanks and not had_blanks(self.model, condition)

    def marked(self, condition: Condition) -> str:
        return self.test(condition) + " *" * self.needs_mark(condition)

    def mark_note(self, conditions: Iterable[Condition]) -> list[str]:
        return [MARK_NOTE] * any(map(self.needs_mark, conditions))

    def cut_note(
        self, conditions: Iterable[Condition], remedy: str = "to_frame() has it whole."
    ) -> list[str]:
        return [f"{CUT_NOTE} {remedy}"] * any(map(self.cuts, conditions))

    def rounding_note(self, conditions: Iterable[Condition]) -> list[str]:
        """If a threshold reads as another number, a row between the two would be misplaced."""
        return [ROUNDING_NOTE] * any(
            float(self.speller(test.column, limit)) != limit
            for test in conditions
            if test.type.kind == "number"
            for limit in (test.above, test.at_most)
            if limit is not None and math.isfinite(limit)
        )


def brief_wording(nodes: Nodes, ids: Any = None, **style: Any) -> TreeWording:
    """Long lists are cut short, and the thresholds of `ids` (default: all nodes) are rounded."""
    speller = rounded_thresholds(nodes, nodes.tree.splits if ids is None else ids)
    return TreeWording(speller, most_named=MOST_NAMED, model=nodes.model, **style)


def rounded_thresholds(
    nodes: Nodes, ids: Sequence[int] | NDArray[np.intp], least_decimals: int = 0
) -> Speller:
    """Spells the thresholds of some nodes. Long ones are shortened, yet no two read alike."""
    columns, thresholds = nodes.tree.column[ids].tolist(), nodes.tree.threshold[ids].tolist()
    limits = sorted(
        {pair for pair in zip(columns, thresholds, strict=True) if not math.isnan(pair[1])}
    )
    gaps = [high - low if a == b else math.inf for (a, low), (b, high) in pairwise(limits)]
    gap_of = dict(zip(limits, map(min, pairwise([math.inf, *gaps, math.inf])), strict=False))

    @cache
    def spell(column: int, limit: float) -> str:
        return with_decimals(rounded_threshold(limit, gap_of[column, limit]), least_decimals)

    return spell


def edge_sentences(wording: Wording, nodes: Nodes, splits: NDArray[np.intp]) -> dict[int, str]:
    """The test on the way into each child of `splits`, as scikit-learn's layouts have it."""
    model, tree = nodes.model, nodes.tree
    sentences = {}
    if model.schema.types:
        is_number = np.ones(model.schema.n_columns, bool)
        is_number[list(model.schema.types)] = False
        on_numbers = is_number[tree.column[splits]]
        for _, child, test in nodes.edge_conditions(splits[~on_numbers]):
            sentences[child] = wording.sentence(test, says_blank(model, test))
        splits = splits[on_numbers]
    return sentences | _number_sentences(wording, nodes, splits)


def _number_sentences(wording: Wording, nodes: Nodes, splits: NDArray[np.intp]) -> dict[int, str]:
    """Skips making a `Condition` for each threshold, which takes longer than wording it."""
    tree, sentences = nodes.tree, {}
    columns, thresholds = tree.column[splits], tree.threshold[splits]
    names = {column: printable(nodes.name_of(column)) for column in set(columns.tolist())}
    children = np.array([splits + 1, tree.end[splits + 1]])
    for column, threshold, first, second in zip(
        columns.tolist(), thresholds.tolist(), *children.tolist(), strict=True
    ):
        limit = wording.speller(column, threshold)
        sentences[first] = f"{names[column]} {wording.at_most} {limit}"
        sentences[second] = f"{names[column]} {wording.above} {limit}"
    blanks = nodes.model.schema.blanks[columns]
    if not blanks.any() and math.inf not in thresholds:
        return sentences

    takes_blanks = (tree.blank_branch[splits] == [[0], [1]]) & nodes.blanks_arrive(splits)
    for child in children[takes_blanks & (blanks > 0)].tolist():
        sentences[child] += f" or {wording.blank}"
    for at in (thresholds == math.inf).nonzero()[0].tolist():
        for side, (test, child) in enumerate(nodes.branches(splits.item(at))):
            sentences[child] = wording.sentence(test._replace(blank=takes_blanks[side, at]))
    return sentences


def rules_of(nodes: Nodes, ids: NDArray[np.intp]) -> list[tuple[Condition, ...]]:
    """`Node.rule` of each of many nodes."""
    steps = nodes.steps_to(ids.tolist())
    return [tuple(steps[node].rule.values()) for node in ids.tolist()]


def rule_texts(
    rules: Sequence[Collection[Condition]], words: Callable[[Condition], str] = _EXACT.sentence
) -> list[str]:
    """Each rule on one line, such as `sex = male and (age > 6 or missing)`."""
    sentences = {key: words(test) for key, test in distinct_conditions(rules).items()}
    bracketed = {
        key: f"({text})" if text.removesuffix(NOT_NEW).endswith(f" or {_EXACT.blank}") else text
        for key, text in sentences.items()
    }
    return [
        " and ".join([(bracketed if len(rule) > 1 else sentences)[id(test)] for test in rule])
        or "always"
        for rule in rules
    ]


def distinct_conditions(rules: Sequence[Collection[Condition]]) -> dict[int, Condition]:
    """By `id`. Rules share those of their common ancestors, so each needs wording only once."""
    return {id(condition): condition for rule in rules for condition in rule}


def had_blanks(model: Model, condition: Condition) -> bool:
    return model.schema.blanks.item(condition.column) > 0


def says_blank(model: Model, condition: Condition) -> bool:
    """Whether scikit-learn's layouts mention blanks: not for a range whose column had none."""
    return condition.type.is_unordered or had_blanks(model, condition)


def unmatched_note(model: Model) -> list[str]:
    """What becomes of a row that no branch takes. CART has no such row."""
    notes = {
        "id3": "A value that has no branch, such as a new category, gets the answer of that split.",
        "c45": "A blank or a new category goes down every branch, in proportion to its rows.",
    }
    return [] if model.algorithm == "cart" else [notes[model.algorithm]]
