"""A draft and its candidate splits, in words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hornbeam._edit.growth import Stump
from hornbeam._model.model import Model
from hornbeam._model.nodes import Nodes
from hornbeam._model.spelling import amount, counted
from hornbeam._views.listing import Listing, plain
from hornbeam._views.summaries import Summaries
from hornbeam._views.tree_view import TreeView
from hornbeam._views.wording import TreeWording, brief_wording


def outline_text(estimator: Any, most_lines: int | None = None) -> str:
    """A line for each node, with its number. With `most_lines`, only the levels that fit."""
    nodes = TreeView(estimator)
    by_depth = np.bincount(nodes.tree.depths()).cumsum()
    n_levels = len(by_depth) if most_lines is None else int(np.sum(by_depth <= most_lines))
    steps = list(nodes.walk(opens=lambda step: step.depth + 1 < n_levels))
    ids = [step.node for step in steps]
    figures, wording = Summaries(nodes, ids), brief_wording(nodes)
    lines, width = [], len(str(ids[-1]))
    for step, summary in zip(steps, figures.words, strict=True):
        test = wording.test(step.edge_condition) if step.node else "all rows"
        is_cut = step.depth + 1 == n_levels and not nodes.is_leaf(step.node)
        lines.append(
            f"{step.node:>{width}}  {'|  ' * step.depth}{test}: {summary}{' ...' * is_cut}"
        )
    if n_hidden := len(nodes) - len(steps):
        lines.append(f"... and {counted(n_hidden, 'deeper node')}, which print() shows.")
    tests = [step.edge_condition for step in steps[1:]]
    lines += wording.cut_note(tests, "draft.model.nodes_ has it whole.")
    return "\n".join(lines + figures.notes + wording.rounding_note(tests))


class CandidateSplits(Listing):
    """Each column's best split at one node, the best first."""

    def __init__(self, model: Model, node: int, stumps: Sequence[Stump]) -> None:
        nodes = [Nodes(model, stump.tree, model.schema.names) for stump in stumps]
        tests = [each.branches(0)[0].condition for each in nodes]
        self._worded = [
            brief_wording(each).test(test) for each, test in zip(nodes, tests, strict=True)
        ]
        columns: dict[str, Any] = {
            "column": [test.name if model.schema.names else test.column for test in tests],
            "condition": list(map(TreeWording(model=model).test, tests)),
            "threshold": np.array(
                [test.at_most if test.type.kind == "number" else None for test in tests], float
            ),
            "gain": np.array([stump.gain for stump in stumps], float),
            "left_rows": np.array([stump.tree.rows[1] for stump in stumps], np.int64),
            "right_rows": np.array([stump.tree.rows[2] for stump in stumps], np.int64),
        }
        formats = dict.fromkeys(["column", "condition", "gain"], plain)
        formats |= dict.fromkeys(["left_rows", "right_rows"], amount)  # type: ignore[arg-type]
        notes = []
        if n_absent := model.schema.n_columns - len(stumps):
            notes.append(f"CART finds no split here in {counted(n_absent, 'column')}.")
        super().__init__(columns, formats, f"The best splits of node {node}", notes)

    def _texts(self, n_rows: int) -> dict[str, list[str]]:
        return super()._texts(n_rows) | {"condition": self._worded[:n_rows]}
