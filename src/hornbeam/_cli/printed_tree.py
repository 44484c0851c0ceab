"""The tree as the command prints it. Each leaf says what it predicts, and from how many rows."""

import numpy as np

from hornbeam._files.messages import note
from hornbeam._model.spelling import counted
from hornbeam._views.summaries import Summaries
from hornbeam._views.tree_view import TreeView, output_names
from hornbeam._views.wording import brief_wording, unmatched_note

_MOST_LINES = 80
_INDENT, _ARM = "|   ", "|--- "


def tree_text(nodes: TreeView, depth: int | None) -> str:
    """`depth` levels of splits; by default, as many as fit a screen or two."""
    if depth is not None:
        return "\n".join(_lines(nodes, depth))
    # Each node below the root has a line, and so has each end of a branch.
    nodes_down_to = np.bincount(nodes.tree.depths()).cumsum()
    depth = max(1, int(np.count_nonzero(1.5 * nodes_down_to <= _MOST_LINES)) - 1)
    lines = _lines(nodes, depth)
    if len(lines) > 2 * _MOST_LINES:  # a multiway split can be too wide even for one level
        lines[_MOST_LINES:] = ["..."]
    if depth < nodes.tree.depth or lines[-1] == "...":
        note(f"Showing the top of the tree. --depth {nodes.tree.depth} shows all of it.")
    return "\n".join(lines)


def _lines(nodes: TreeView, depth: int) -> list[str]:
    model, tree = nodes.model, nodes.tree
    steps = list(nodes.walk(opens=lambda step: step.depth < depth))
    figures = Summaries(nodes, [step.node for step in steps])
    # The space after ">" lines a threshold up with its twin's after "<=".
    wording = brief_wording(nodes, figures.ids, above="> ")
    leaves_before = np.append(0, np.cumsum(tree.is_leaf))
    # Some predictions name their target already.
    names = output_names(model)
    prefix = f"{names[0]} = " * (len(names) == 1)

    lines = [f"All rows: {prefix}{figures.words[0].outcome.removeprefix(prefix)}"]
    for step, summary in zip(steps[1:], figures.words[1:], strict=True):
        lines.append(f"{_INDENT * (step.depth - 1)}{_ARM}{wording.test(step.edge_condition)}")
        if step.depth == depth or nodes.is_leaf(step.node):
            n_leaves = leaves_before[tree.end[step.node]] - leaves_before[step.node]
            below = f" · {counted(n_leaves, 'leaf', 'leaves')} below" * (n_leaves.item() > 1)
            outcome = prefix + str(summary).removeprefix(prefix)
            lines.append(f"{_INDENT * step.depth}{_ARM}{outcome}{below}")
    tests = [step.edge_condition for step in steps[1:]]
    lines += wording.cut_note(tests, "--json has it whole.")
    return lines + _key(figures) + wording.rounding_note(tests)


def _key(figures: Summaries) -> list[str]:
    model, notes = figures.model, figures.notes
    if figures.spreads is not None:
        notes = ["Each value is the {} ± the {} of its rows.".format(*figures.measures), *notes]
    return notes + unmatched_note(model) if model.schema.blanks.any() else notes
