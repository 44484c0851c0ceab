"""A fitted tree as plain nodes and conditions. Every view and export reads it from here."""

import math
import operator
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, overload
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from hornbeam._model.conditions import Condition
from hornbeam._model.counts import ClassCounts, divides_rows, shares_tell_counts, training_counts
from hornbeam._model.decisions import predictions_of
from hornbeam._model.model import Model
from hornbeam._model.spelling import column_name
from hornbeam._model.tree import LEAF, UNLISTED, Tree

_Links = tuple[NDArray[np.intp], NDArray[np.intp]]
_PARENTS_AND_DEPTHS: WeakKeyDictionary[Tree, _Links] = WeakKeyDictionary()
_COUNTS: WeakKeyDictionary[Tree, ClassCounts | None] = WeakKeyDictionary()


class Branch(NamedTuple):
    """The rows that meet `condition` go on to the node whose id is `child`."""

    condition: Condition
    child: int


class Step(NamedTuple):
    """A node, as a walk from the root meets it."""

    node: int
    parent: int
    """-1 for the root."""
    depth: int
    condition: Condition | None
    """The test on the branch into the node; None for the root."""
    rule: dict[int, Condition]
    """Every test from the root to here, merged by column."""

    @property
    def edge_condition(self) -> Condition:
        """The branch's own test, without the categories and blanks that cannot get this far."""
        assert self.condition is not None
        return _edge_condition(self.condition, self.rule[self.condition.column])


def _edge_condition(own: Condition, merged: Condition) -> Condition:
    if merged is own or own.type.kind == "category":
        return merged
    return own if own.blank == merged.blank else own._replace(blank=False)


class Nodes(Sequence["Node"]):
    """The nodes of one tree, in preorder. Each is made when it is asked for."""

    def __init__(self, model: Model, tree: Tree, names: Sequence[str] | None) -> None:
        self.model = model
        self.tree = tree
        self.names = names

    def __len__(self) -> int:
        return self.tree.n_nodes

    @overload
    def __getitem__(self, index: int) -> "Node": ...
    @overload
    def __getitem__(self, index: slice) -> list["Node"]: ...
    def __getitem__(self, index: int | slice) -> "Node | list[Node]":
        if isinstance(index, slice):
            return [Node(self, node) for node in range(len(self))[index]]
        if not -len(self) <= index < len(self):
            raise IndexError(f"There is no node {index}: the tree has nodes 0 to {len(self) - 1}.")
        return Node(self, operator.index(index) % len(self))

    def __repr__(self) -> str:
        return f"<{len(self):,} nodes, of which {self.tree.n_leaves:,} are leaves>"

    @cached_property
    def sizes(self) -> NDArray[Any]:
        """The training rows at each node. C4.5 divides a row with a blank among the branches.

        With unequal weights those parts are unknown, and a row counts wherever a part of it went.
        """
        tree = self.tree
        if self.model.algorithm == "c45" and tree.counts is not None and divides_rows(tree):
            return tree.weight / (tree.weight[0] / tree.rows[0])
        return tree.rows

    def counts(self, ids: NDArray[np.intp]) -> NDArray[Any] | None:
        """The rows of each class at these nodes, laid out like their values; None if unknown."""
        tree = self.tree
        if self.model.target.classes is None or tree.counts is None:
            return None
        if tree not in _COUNTS:
            _COUNTS[tree] = None if shares_tell_counts(tree) else training_counts(tree)
        if (listed := _COUNTS[tree]) is not None:
            return listed.dense(ids)
        counts = tree.values(ids) * self.sizes[ids, np.newaxis]
        return counts if self.sizes.dtype.kind == "f" else np.rint(counts).astype(np.int64)

    def are_constrained(self, ids: NDArray[np.intp]) -> NDArray[np.bool_]:
        marks = self.tree.is_constrained
        return np.zeros(len(ids), bool) if marks is None else marks[ids]

    def are_overruled(self, ids: NDArray[np.intp]) -> NDArray[np.bool_]:
        marks = self.tree.is_overruled
        return np.zeros(len(ids), bool) if marks is None else marks[ids]

    def answers(self, ids: NDArray[np.intp]) -> NDArray[Any]:
        """The position of the class that each node predicts, or its value. A column per output."""
        return predictions_of(self.tree, self.model.target, ids)

    @cached_property
    def all_answers(self) -> NDArray[Any]:
        """For a `Node`: one node's answer takes as long to find as a few hundred nodes' do."""
        return predictions_of(self.tree, self.model.target)

    def predictions(self, ids: NDArray[np.intp]) -> list[Any]:
        """The label or number that each node predicts; tuples for several outputs."""
        return self.labelled(self.answers(ids))

    def labelled(self, answers: NDArray[Any]) -> list[Any]:
        """Rows like those of `answers`, as labels or numbers; tuples for several outputs."""
        outputs, classes = list(answers.T), self.model.target.classes
        if classes is not None:
            outputs = [labels.take(at) for labels, at in zip(classes, outputs, strict=True)]
        if len(outputs) == 1:
            return outputs[0].tolist()
        return list(zip(*(output.tolist() for output in outputs), strict=True))

    def name_of(self, column: int) -> str:
        return column_name(self.names, column)

    def is_leaf(self, node: int) -> bool:
        return self.tree.column.item(node) == LEAF

    def branches(self, node: int) -> list[Branch]:
        """The ways out of a node. No row meets two of them, and in CART every row meets one."""
        tree = self.tree
        column = tree.column.item(node)
        if column == LEAF:
            return []
        name, type_ = self.name_of(column), self.model.schema.type_of(column)
        blank = tree.blank_branch.item(node)
        if type_.is_unordered:
            children = list(tree.children(node))
            listed, sides = self._codes(node, len(children))
            branches, rest = [], blank if self.model.algorithm == "cart" else None
            if listed[0] == UNLISTED:
                rest = int(sides[1][:1] == [UNLISTED])
                del listed[0], sides[rest][0]
            for side, (child, codes) in enumerate(zip(children, sides, strict=True)):
                excluded = frozenset(listed).difference(codes) if side == rest else None
                test = Condition(
                    column, name, type_, side == blank, None, None, tuple(codes), excluded
                )
                branches.append(Branch(test, child))
            return branches
        threshold = tree.threshold.item(node)
        at_most = None if threshold == math.inf else threshold
        return [
            Branch(Condition(column, name, type_, blank == 0, None, at_most), node + 1),
            Branch(Condition(column, name, type_, blank == 1, threshold), tree.end.item(node + 1)),
        ]

    def _codes(self, node: int, n_branches: int) -> tuple[list[int], list[list[int]]]:
        """The categories that a split lists, and those of each branch."""
        assert self.tree.groups is not None
        start, code, branch = self.tree.groups
        owned = slice(start.item(node), start.item(node + 1))
        listed = code[owned].tolist()
        sides: list[list[int]] = [[] for _ in range(n_branches)]
        for each, side in zip(listed, branch[owned].tolist(), strict=True):
            sides[side].append(each)
        return listed, sides

    def steps_from(self, step: Step) -> list[Step]:
        """One step further down each branch."""
        steps = []
        node, _, depth, _, rule = step
        for condition, child in self.branches(node):
            earlier = rule.get(condition.column)
            merged = condition if earlier is None else earlier.merged_with(condition)
            steps.append(Step(child, node, depth + 1, condition, rule | {condition.column: merged}))
        return steps

    def path_to(self, node: int) -> list[Step]:
        """The steps from the root to a node, both included."""
        node = self[node].id
        path = [Step(0, -1, 0, None, {})]
        while path[-1].node != node:
            path.append([step for step in self.steps_from(path[-1]) if step.node <= node][-1])
        return path

    def walk(self, root: int = 0, opens: Callable[[Step], bool] | None = None) -> Iterator[Step]:
        """Visit `root` and what is below it in preorder, but only below the nodes that `opens`."""
        pending = self.path_to(root)[-1:]
        while pending:
            step = pending.pop()
            yield step
            if not self.is_leaf(step.node) and (opens is None or opens(step)):
                pending += self.steps_from(step)[::-1]

    def steps_to(self, ids: Iterable[int]) -> dict[int, Step]:
        """The step into each of some nodes, in preorder. No other branch is walked."""
        wanted, end = set(ids), self.tree.end
        ordered = [*sorted(wanted), len(self)]
        steps = self.walk(opens=lambda at: ordered[bisect_right(ordered, at.node)] < end[at.node])
        return {step.node: step for step in steps if step.node in wanted}

    def edge_conditions(self, splits: NDArray[np.intp]) -> Iterator[tuple[int, int, Condition]]:
        """The parent, child and `Step.edge_condition` of each branch of `splits`, with no `walk`.

        `splits` are in preorder, and each comes with all those above it on its own column.
        """
        end, unfinished = self.tree.end, defaultdict[int, list[Branch]](list)
        for split, column in zip(splits.tolist(), self.tree.column[splits].tolist(), strict=True):
            above = unfinished[column]
            while above and end.item(above[-1].child) <= split:
                above.pop()
            earlier = above[-1].condition if above else None
            for own, child in reversed(self.branches(split)):
                merged = own if earlier is None else earlier.merged_with(own)
                above.append(Branch(merged, child))
                yield split, child, _edge_condition(own, merged)

    def blanks_arrive(self, splits: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Whether a blank can get to each of `splits`: thresholds, as for `edge_conditions`."""
        # On a line with a copy of the nodes for each column, every split shuts off one stretch.
        tree, offsets = self.tree, self.tree.column[splits] * np.int64(len(self))
        shut = np.where(tree.blank_branch[splits] == 0, tree.end[splits + 1], splits + 1)
        starts, stops = np.sort(offsets + shut), np.sort(offsets + tree.end[shut])
        places = offsets + splits
        return starts.searchsorted(places, "right") == stops.searchsorted(places, "right")

    def parents_and_depths(self) -> _Links:
        if self.tree not in _PARENTS_AND_DEPTHS:
            _PARENTS_AND_DEPTHS[self.tree] = self.tree.parents(), self.tree.depths()
        return _PARENTS_AND_DEPTHS[self.tree]


class Node:
    """One node of a fitted tree. Other nodes are named by id, which is their place in `nodes_`.

    In CART every row meets the condition of exactly one of a split's `branches`. A row that meets
    none stops at the node in ID3, and in C4.5 goes down them all in proportion to their weights.
    """

    __slots__ = ("_nodes", "id")

    def __init__(self, nodes: Nodes, id: int) -> None:
        self._nodes = nodes
        self.id = id

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Node):
            return NotImplemented
        return other._nodes.tree is self._nodes.tree and other.id == self.id

    def __hash__(self) -> int:
        return hash((self._nodes.tree, self.id))

    def __repr__(self) -> str:
        role = "leaf" if self.is_leaf else f"split on {self.column_name}"
        return f"<Node {self.id}: {role}, rows={self.rows}, prediction={self.prediction!r}>"

    @property
    def is_leaf(self) -> bool:
        """Whether the node has no children."""
        return self._nodes.is_leaf(self.id)

    @property
    def parent(self) -> int | None:
        """The id of the node above; None for the root."""
        return self._nodes.parents_and_depths()[0].item(self.id) if self.id else None

    @property
    def depth(self) -> int:
        """How many splits lie between the root and the node."""
        return self._nodes.parents_and_depths()[1].item(self.id)

    @property
    def children(self) -> tuple[int, ...]:
        """The ids of the nodes below, in the order of `branches`."""
        return tuple(self._nodes.tree.children(self.id))

    @property
    def column(self) -> int | None:
        """The position of the column that the node tests; None for a leaf."""
        return None if self.is_leaf else self._nodes.tree.column.item(self.id)

    @property
    def column_name(self) -> str | None:
        """The name of the column that the node tests; None for a leaf."""
        return None if self.column is None else self._nodes.name_of(self.column)

    @property
    def branches(self) -> tuple[Branch, ...]:
        """A `(condition, child)` pair for each way out of the node."""
        return tuple(self._nodes.branches(self.id))

    @property
    def condition(self) -> Condition | None:
        """The test on the branch into the node; None for the root."""
        if self.parent is None:
            return None
        return next(test for test, child in self._nodes.branches(self.parent) if child == self.id)

    @property
    def rule(self) -> tuple[Condition, ...]:
        """The tests from the root to the node, merged into one for each column."""
        return tuple(self._nodes.path_to(self.id)[-1].rule.values())

    @property
    def rows(self) -> int:
        """How many training rows reached the node."""
        return self._nodes.tree.rows.item(self.id)

    @property
    def counts(self) -> NDArray[Any] | None:
        """How many of those rows had each class, whatever their weights, in the order of `value`.

        None for regression, and for a model that does not know. In C4.5 they may be fractions.
        """
        counts = self._nodes.counts(np.array([self.id]))
        return None if counts is None else counts[0]

    @property
    def is_constrained(self) -> bool:
        """Whether a monotonic constraint changed `value` from that of the node's rows."""
        return self._nodes.are_constrained(np.array([self.id])).item()

    @property
    def is_overruled(self) -> bool:
        """Whether `prediction` was set by hand, with `decide`."""
        return self._nodes.are_overruled(np.array([self.id])).item()

    @property
    def weight(self) -> float:
        """The total weight of those rows."""
        return self._nodes.tree.weight.item(self.id)

    @property
    def impurity(self) -> float:
        """How mixed the node's training rows are, by the tree's criterion."""
        return self._nodes.tree.impurity.item(self.id)

    @property
    def value(self) -> NDArray[np.float64]:
        """The share of each class, or the number predicted; outputs follow one another."""
        return self._nodes.tree.value(self.id)

    @property
    def prediction(self) -> Any:
        """What the tree predicts for a row that ends here; a tuple if there are several outputs."""
        return self._nodes.labelled(self._nodes.all_answers[self.id : self.id + 1])[0]


def nodes_of(model: Model, tree_index: int = 0, names: Sequence[str] | None = None) -> Nodes:
    """The nodes of one of a model's trees. `names` replace the fitted column names."""
    return Nodes(model, model.trees[tree_index], model.schema.names if names is None else names)
