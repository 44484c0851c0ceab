"""`edit`, and the steps that change a tree."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.names import column_label
from hornbeam._edit.display import CandidateSplits, outline_text
from hornbeam._edit.forced import splits_at
from hornbeam._edit.growth import LIMITS, NO_SIZE_LIMITS, NodeSearch
from hornbeam._edit.rounding import with_round_thresholds
from hornbeam._edit.rows import EditedRows
from hornbeam._estimator.assembly import leaves_of
from hornbeam._estimator.parameters import is_number
from hornbeam._model.decisions import predictions_of, with_decisions
from hornbeam._model.model import model_of
from hornbeam._model.nodes import Node, Nodes
from hornbeam._model.recount import EmptyLeafError, recounted
from hornbeam._model.splits import grafted, outline_of, with_heavier_blanks
from hornbeam._model.tree import LEAF, Tree
from hornbeam._numerics.tolerance import reaches
from hornbeam._views.arguments import named_class
from hornbeam._views.listing import ROWS_IN_REPR
from hornbeam._views.picture.draw import Picture, draw
from hornbeam._views.routes import node_id

_OWN_ANSWER = -1
_ONE_SPLIT = NO_SIZE_LIMITS | {"max_depth": 1}


def edit(model: Any, X: Any, y: Any, sample_weight: Any = None) -> "TreeDraft":
    """Start to change a fitted CART tree by hand. `model` stays as it is.

    Parameters
    ----------
    model : a fitted single CART tree
        Its criterion, `class_weight`, `costs` and limits apply to every step.
    X, y, sample_weight
        Usually the training rows. Every node is counted again from them.

    Returns
    -------
    TreeDraft
        Each of its steps returns a new draft, and its `model` is an ordinary fitted tree.
    """
    data, tree = EditedRows(model, X, y, sample_weight), model_of(model).trees[0]
    rulings = np.full(tree.n_nodes, _OWN_ANSWER)
    if tree.is_overruled is not None:
        answers = predictions_of(tree, data.model.target)[:, 0]
        rulings = np.where(tree.is_overruled, answers, _OWN_ANSWER)
    try:
        draft = TreeDraft(data, tree, leaves_of(tree, data.table, model.n_jobs), rulings)
    except EmptyLeafError as error:
        raise ValueError(
            f"{error} Give edit the rows that the tree was fitted on, or first use "
            f"hornbeam.prune(model, nodes=[{tree.parents()[error.args[0]]}])."
        ) from None
    if sample_weight is None and _lost_weights(tree, draft._tree):
        raise ValueError(
            "These are the training rows, but the fit gave them other weights, so the rates and "
            "answers would change. Pass the fit's sample_weight, or sample_weight=1 to count each "
            "row once."
        )
    return draft


def _lost_weights(fitted: Tree, counted: Tree) -> bool:
    """Whether each node has as many rows as in the fit, but another share of the weight."""
    shares = fitted.weight / fitted.weight[0], counted.weight / counted.weight[0]
    return np.array_equal(fitted.rows, counted.rows) and not np.allclose(*shares, 1e-6, 0)


class TreeDraft:
    """A tree that is being edited. No step changes a draft, so keep one to go back to it.

    Nodes are numbered in preorder, as `print` and the picture show. A step that adds or removes
    nodes changes the numbers of those after them.
    """

    _is_draft = True

    def __init__(
        self, data: EditedRows, tree: Tree, leaves: NDArray[np.intp], rulings: NDArray[np.intp]
    ) -> None:
        """`leaves` is by row. `rulings` has the class that was decided for each node, if any."""
        tree = recounted(tree, leaves, data.outcomes)
        if (is_overruled := rulings != _OWN_ANSWER).any():
            own = predictions_of(tree, data.model.target)[:, 0]
            tree = with_decisions(tree, np.where(is_overruled, rulings, own))
            tree = replace(tree, is_overruled=is_overruled)
        self._data, self._tree, self._leaves, self._rulings = data, tree, leaves, rulings

    @cached_property
    def model(self) -> Any:
        """The tree as a fitted estimator, for every view and export. `fit` drops the edits."""
        return self._data.fitted(self._tree)

    def candidates(self, node: int | Node) -> CandidateSplits:
        """Each column's best split at a node, the best first.

        `gain` is the fall in the whole tree's impurity. For a column of many categories it is
        marked down as in a fit, and such a column is left out if it does no better than chance.
        """
        node = self._id(node)
        stumps = self._search(node, **_ONE_SPLIT).stumps(range(self._data.table.n_columns))
        return CandidateSplits(self._data.model, node, stumps)

    def split(self, node: int | Node, column: int | str, at: Any = None) -> "TreeDraft":
        """Split a node on a column, into two leaves. All that was below the node is removed.

        `at` is the last value that goes left, or the set of categories that go left, with None in
        it if blanks do. By default the split is the column's best.
        """
        node, data = self._id(node), self._data
        column = data.position_of(column)
        label = column_label(data.table.names, column)
        if at is None:
            if not (stumps := self._search(node, **_ONE_SPLIT).stumps([column])):
                raise ValueError(
                    f"{label} has no split at node {node} that CART would make: its values or the "
                    "target do not vary there, a side would be too small, or its many categories "
                    "do no better than chance. To force a split, give at."
                )
            return self._with_branch(node, stumps[0].tree)

        best, cells = None, data.cells(column, np.flatnonzero(self._is_in(node)))
        for split in splits_at(data.model.schema, column, at, cells):
            try:
                draft = self._with_branch(node, outline_of([split, None, None]))
            except EmptyLeafError:
                continue
            if split.blank_branch is None:
                draft._tree = with_heavier_blanks(draft._tree, [node])
            if best is None or not reaches(draft._loss_below(node), best._loss_below(node)):
                best = draft
        if best is None:
            raise ValueError(f"{label} at {at!r} sends all rows of node {node} to one side.")
        return best

    def grow(
        self, node: int | Node, *, exclude: Iterable[int | str] = (), **limits: Any
    ) -> "TreeDraft":
        """Grow a node's branch afresh, without the columns in `exclude`.

        By default the whole tree keeps to the model's limits. `max_depth`, `max_leaf_nodes`,
        `min_impurity_decrease` or `ccp_alpha` replaces all four of those; the first two then count
        from this node. `min_samples_split`, `min_samples_leaf` and `min_weight_fraction_leaf` may
        be given too.
        """
        node, data = self._id(node), self._data
        if unknown := [name for name in limits if name not in LIMITS]:
            raise TypeError(f"grow has no limit {unknown[0]!r}. It takes {', '.join(LIMITS)}.")
        is_many = isinstance(exclude, Iterable) and not isinstance(exclude, str)
        excluded = set(map(data.position_of, exclude if is_many else [exclude]))
        columns = [at for at in range(data.table.n_columns) if at not in excluded]
        if not columns:
            raise ValueError("exclude names every column, so there is nothing to split on.")
        sizes = NO_SIZE_LIMITS if limits.keys() & NO_SIZE_LIMITS else self._room_at(node)
        return self._with_branch(node, self._search(node, **sizes | limits).branch(columns))

    def prune(self, node: int | Node) -> "TreeDraft":
        """Turn a node into a leaf."""
        node = self._id(node)
        if self._tree.column[node] == LEAF:
            return TreeDraft(self._data, self._tree, self._leaves, self._rulings)
        return self._with_branch(node, outline_of([None]))

    def decide(self, node: int | Node, label: Any) -> "TreeDraft":
        """Overrule a leaf's answer. Its shares stay true. None gives it its own answer back."""
        node, rulings = self._id(node), self._rulings.copy()
        if self._tree.column[node] != LEAF:
            raise ValueError(
                f"Node {node} is a split, and only a leaf has an answer. Call prune({node}) first."
            )
        rulings[node] = (
            _OWN_ANSWER if label is None else named_class(self._data.model, "decide", label)
        )
        return TreeDraft(self._data, self._tree, self._leaves, rulings)

    def round_thresholds(self, tolerance: float = 0.0) -> "TreeDraft":
        """Move each threshold on a number or a date-time to the roundest one nearby.

        At most the share `tolerance` of each node's rows changes sides, and no leaf loses all rows.
        """
        if not is_number(tolerance, 0, 1):
            raise ValueError(f"tolerance must be a share from 0 to 1, not {tolerance!r}.")
        tree, leaves = with_round_thresholds(self._tree, self._leaves, self._data, tolerance)
        return TreeDraft(self._data, tree, leaves, self._rulings)

    def __str__(self) -> str:
        return outline_text(self._data.fitted(self._tree))

    def __repr__(self) -> str:
        return outline_text(self._data.fitted(self._tree), ROWS_IN_REPR)

    def _repr_svg_(self) -> str:
        return self._picture._repr_svg_()

    def _repr_html_(self) -> str | None:
        return self._picture._repr_html_()

    @cached_property
    def _picture(self) -> Picture:
        return draw(self._data.fitted(self._tree))

    def _id(self, node: int | Node) -> int:
        return node_id(Nodes(self._data.model, self._tree, None), "node", node)

    def _is_in(self, node: int) -> NDArray[np.bool_]:
        return (self._leaves >= node) & (self._leaves < self._tree.end[node])

    def _search(self, node: int, **limits: Any) -> NodeSearch:
        return NodeSearch(self._data, self._is_in(node), **limits)

    def _loss_below(self, node: int) -> float:
        return float(self._tree.losses[node + 1 : node + 3].sum())

    def _room_at(self, node: int) -> dict[str, int]:
        """What the model's limits on depth and leaves leave for the branch of a node."""
        tree, room = self._tree, {}
        leaves_elsewhere = tree.n_leaves - (tree.end.item(node) - node + 1) // 2
        used = {"max_depth": (tree.depths().item(node), 1), "max_leaf_nodes": (leaves_elsewhere, 2)}
        for name, (taken, least) in used.items():
            if (limit := getattr(self._data.estimator, name)) is not None:
                room[name] = limit - taken
                if room[name] < least:
                    raise ValueError(
                        f"The model's {name}={limit} leaves no room to split node {node}. Give "
                        f"the branch its own limit, as in grow({node}, max_depth=1)."
                    )
        return room

    def _with_branch(self, node: int, branch: Tree) -> "TreeDraft":
        stop = self._tree.end.item(node)
        leaves = self._leaves + (self._leaves >= stop) * (node + branch.n_nodes - stop)
        inside = node + leaves_of(branch, self._data.table, self._data.estimator.n_jobs)
        rulings = np.r_[self._rulings[:node], [_OWN_ANSWER] * branch.n_nodes, self._rulings[stop:]]
        tree = grafted(self._tree, node, branch)
        return TreeDraft(self._data, tree, np.where(self._is_in(node), inside, leaves), rulings)
