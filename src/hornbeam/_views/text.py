"""A tree as indented text, in scikit-learn's layout."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._model.conditions import Wording
from hornbeam._model.model import Model, by_output
from hornbeam._model.nodes import Nodes, nodes_of
from hornbeam._model.spelling import decimals_for, rounded_numbers, with_decimals
from hornbeam._model.tree import LEAF
from hornbeam._views.arguments import as_names, check_count, class_labels, tree_model_of
from hornbeam._views.wording import edge_sentences, rounded_thresholds, unmatched_note

_LEAST_DECIMALS = 2


def export_text(
    decision_tree: Any,
    *,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[Any] | None = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int | None = None,
    show_weights: bool = False,
) -> str:
    """Write a tree as indented text, one line for each branch and each leaf.

    Parameters
    ----------
    decision_tree : a fitted CART, ID3 or C4.5 tree
    feature_names : list of str, optional
        One name for each column, to use in place of the fitted names.
    class_names : list, optional
        One name for each class, in the order of `classes_`.
    max_depth : int or None, default=10
        Splits deeper than this are left out; the root is at depth 0. None shows them all.
    spacing : int, default=3
        The width of one level's indent.
    decimals : int, optional
        Show exactly this many decimals. By default there are two, or as many as a number needs.
    show_weights : bool, default=False
        Add the weight of each class to a classifier's leaves.
    """
    model = tree_model_of(decision_tree, "export_text")
    check_count("max_depth", max_depth)
    check_count("spacing", spacing, least=1, optional=False)
    check_count("decimals", decimals)
    nodes = nodes_of(model, names=_column_names(model, feature_names))
    labels = class_labels(model, class_names)

    tree, depths = nodes.tree, nodes.tree.depths()
    last_depth = len(nodes) if max_depth is None else max_depth
    ids = np.flatnonzero(depths <= last_depth + 1)
    is_leaf, is_deep = tree.column[ids] == LEAF, depths[ids] > last_depth
    leaves, splits, is_cut = ids[is_leaf], ids[~is_leaf & ~is_deep], ~is_leaf & is_deep
    tests = edge_sentences(_wording(nodes, splits, decimals), nodes, splits)
    leaf_lines = _leaf_lines(nodes, leaves, labels, decimals, show_weights)
    endings = dict(zip(leaves.tolist(), leaf_lines, strict=True))
    # What lies between a cut node and the next one shown is its subtree.
    levels = np.maximum.reduceat(depths, ids)[is_cut] - last_depth
    for node, count in zip(ids[is_cut].tolist(), levels.tolist(), strict=True):
        endings[node] = f"truncated branch of depth {count}"

    bar, arm = "|" + " " * spacing, "|" + "-" * spacing
    lines = []
    for node, depth in zip(ids.tolist(), depths[ids].tolist(), strict=True):
        if node:
            lines.append(f"{bar * (depth - 1)}{arm} {tests[node]}")
        if node in endings:
            lines.append(f"{bar * depth}{arm} {endings[node]}")
    if model.schema.blanks.any():
        lines += unmatched_note(model)
    return "\n".join(lines) + "\n"


def _column_names(model: Model, given: Iterable[str] | None) -> Sequence[str]:
    n_columns = model.schema.n_columns
    if given is None:
        return model.schema.names or [f"feature_{column}" for column in range(n_columns)]
    names = as_names("feature_names", given)
    if len(names) != n_columns:
        raise ValueError(f"feature_names must contain {n_columns} elements, got {len(names)}.")
    return names


def _wording(nodes: Nodes, splits: NDArray[np.intp], decimals: int | None) -> Wording:
    # The space after ">" lines a threshold up with its twin's after "<=".
    if decimals is None:
        return Wording(rounded_thresholds(nodes, splits, _LEAST_DECIMALS), above="> ")
    return Wording(lambda _, threshold: f"{threshold:.{decimals}f}", above="> ")


def _leaf_lines(
    nodes: Nodes,
    leaves: NDArray[np.intp],
    labels: list[list[str]],
    decimals: int | None,
    show_weights: bool,
) -> list[str]:
    values = nodes.tree.values(leaves)
    if not labels:
        span = np.ptp(values, axis=0).min() if len(leaves) else 0.0
        return [f"value: {row}" for row in _number_lists(values, decimals, span)]
    outputs = by_output(values, nodes.model.target)
    winners = [
        [names[winner] for winner in answers]
        for names, answers in zip(labels, nodes.answers(leaves).T.tolist(), strict=True)
    ]
    lines = [f"class: {classes}" for classes in _join_outputs(winners)]
    if not show_weights:
        return lines
    weights = nodes.tree.weight[leaves, None]
    totals = _join_outputs([_number_lists(shares * weights, decimals) for shares in outputs])
    return [f"weights: {total} {line}" for total, line in zip(totals, lines, strict=True)]


def _join_outputs(outputs: list[list[str]]) -> list[str]:
    if len(outputs) == 1:
        return outputs[0]
    return [f"[{', '.join(row)}]" for row in zip(*outputs, strict=True)]


def _number_lists(rows: NDArray[np.float64], decimals: int | None, span: float = 0) -> list[str]:
    def spell(number: float) -> str:
        if decimals is None:
            return with_decimals(repr(number), _LEAST_DECIMALS)
        return f"{number:.{decimals}f}"

    if decimals is None:
        rows = rounded_numbers(rows, max(decimals_for(span), _LEAST_DECIMALS))
    return [f"[{', '.join(map(spell, row))}]" for row in rows.tolist()]
