"""C4.5 and ID3 written straight from their rules, with lists and recursion: a test oracle.

A case is `(row, label, weight)`. A row holds floats, strings and None. The result is compared with
a fitted estimator through `outline`.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from statistics import NormalDist

EPSILON = 1e-6


@dataclass
class Node:
    classes: Counter
    column: int | None = None
    threshold: float | None = None
    children: list = field(default_factory=list)

    @property
    def weight(self):
        return sum(self.classes.values())

    @property
    def errors(self):
        return self.weight - max(self.classes.values(), default=0)

    def leaves(self):
        return [leaf for child in self.children for leaf in child.leaves()] or [self]


def tally(cases):
    classes = Counter()
    for _, label, weight in cases:
        classes[label] += weight
    return classes


def weight_of(cases):
    return sum(weight for _, _, weight in cases)


def entropy(weights):
    total = sum(weights)
    return -sum(w / total * math.log2(w / total) for w in weights if w > 0)


def gain_and_split_info(parts, total):
    known = [case for part in parts for case in part]
    gain = weight_of(known) * entropy(tally(known).values())
    gain -= sum(weight_of(part) * entropy(tally(part).values()) for part in parts)
    return gain / total, entropy([*map(weight_of, parts), total - weight_of(known)])


class SlowC45:
    def __init__(self, cases, confidence=0.25, min_leaf_weight=2, prune=True, subtree_raising=True):
        self.least, self.confidence, self.raises = min_leaf_weight, confidence, subtree_raising
        self.n_raised = 0
        columns = zip(*(row for row, _, _ in cases), strict=True)
        self.values = [sorted(set(column) - {None}) for column in columns]
        self.n_classes, self.total = len(tally(cases)), weight_of(cases)
        self.root = self.grow(cases)
        self.collapse(self.root)
        if prune:
            self.prune(self.root, cases)

    def is_nominal(self, column):
        return any(isinstance(value, str) for value in self.values[column])

    def known_parts(self, cases, column, threshold):
        known = [case for case in cases if case[0][column] is not None]
        if threshold is None:
            return [[c for c in known if c[0][column] == value] for value in self.values[column]]
        return [[c for c in known if (c[0][column] > threshold) == side] for side in (False, True)]

    def divide(self, cases, node):
        parts = self.known_parts(cases, node.column, node.threshold)
        known = sum(map(weight_of, parts))
        blanks = [case for case in cases if case[0][node.column] is None]
        return [
            part and part + [(row, label, w * weight_of(part) / known) for row, label, w in blanks]
            for part in parts
        ]

    def candidate(self, cases, column):
        """(gain, split info, threshold), or None if the column is invalid."""
        total = weight_of(cases)
        if self.is_nominal(column):
            parts = self.known_parts(cases, column, None)
            if sum(weight_of(part) >= self.least - EPSILON for part in parts) < 2:
                return None
            return *gain_and_split_info(parts, total), None
        known = [case for case in cases if case[0][column] is not None]
        least = 0.1 * weight_of(known) / self.n_classes
        least = self.least if least <= self.least + EPSILON else min(least, 25)
        values = sorted({row[column] for row, _, _ in known})
        best, n_cuts = (0, 0, None), 0
        for low, high in zip(values, values[1:], strict=False):  # noqa: RUF007
            parts = self.known_parts(known, column, low)
            if min(map(weight_of, parts)) >= least - EPSILON:
                n_cuts += 1
                gain, split_info = gain_and_split_info(parts, total)
                if gain > best[0] + EPSILON:
                    best = gain, split_info, (low + high) / 2
        if not n_cuts or (gain := best[0] - math.log2(n_cuts) / total) <= EPSILON:
            return None
        return gain, best[1], max(v for v in self.values[column] if v <= best[2] + 1e-12)

    def grow(self, cases):
        node = Node(tally(cases))
        if node.errors <= EPSILON or node.weight < 2 * self.least - EPSILON:
            return node
        columns = range(len(self.values))
        valid = {c: found for c in columns if (found := self.candidate(cases, c))}
        many = [self.is_nominal(c) and len(self.values[c]) >= 0.3 * self.total for c in columns]
        gains = [found[0] for c, found in valid.items() if all(many) or not many[c]]
        best = 0
        for column, (gain, split_info, threshold) in valid.items() if gains else ():
            if gain >= sum(gains) / len(gains) - 1e-3 and gain / split_info > best + EPSILON:
                best, node.column, node.threshold = gain / split_info, column, threshold
        if best:
            node.children = [self.grow(part) for part in self.divide(cases, node)]
        return node

    def collapse(self, node):
        if sum(leaf.errors for leaf in node.leaves()) >= node.errors - 1e-3:
            node.children = []
        for child in node.children:
            self.collapse(child)

    def added_errors(self, n, e):
        if e < 1:
            base = n * (1 - self.confidence ** (1 / n))
            return base + e * (self.added_errors(n, 1) - base)
        if e + 0.5 >= n:
            return max(n - e, 0)
        z, h = NormalDist().inv_cdf(1 - self.confidence), e + 0.5
        return n * (h + z * z / 2 + z * math.sqrt(h * (1 - h / n) + z * z / 4)) / (n + z * z) - e

    def estimate(self, node):
        return node.weight and node.errors + self.added_errors(node.weight, node.errors)

    def recounted(self, node, cases):
        copy = Node(tally(cases), node.column, node.threshold)
        if node.children:
            copy.children = list(map(self.recounted, node.children, self.divide(cases, node)))
        return copy

    def prune(self, node, cases):
        if not node.children:
            return
        for child, part in zip(node.children, self.divide(cases, node), strict=True):
            self.prune(child, part)
        greatest = max(child.weight for child in node.children)
        heaviest = [child for child in node.children if child.weight >= greatest - EPSILON][-1]
        raised = self.recounted(heaviest, cases)
        as_tree = sum(map(self.estimate, node.leaves()))
        as_branch = sum(map(self.estimate, raised.leaves())) if self.raises else math.inf
        if self.estimate(node) <= min(as_tree, as_branch) + 0.1 + EPSILON:
            node.children = []
        elif as_branch <= as_tree + 0.1 + EPSILON:
            self.n_raised += 1
            vars(node).update(vars(raised))
            self.prune(node, cases)

    def probabilities(self, row, node=None, parent=None):
        node = node or self.root
        if not node.children:
            source = node if node.weight else parent
            return Counter({label: w / source.weight for label, w in source.classes.items()})
        value = row[node.column]
        if node.threshold is not None and value is not None:
            return self.probabilities(row, node.children[value > node.threshold], node)
        if value in self.values[node.column]:
            branch = self.values[node.column].index(value)
            return self.probabilities(row, node.children[branch], node)
        mixture = Counter()
        for child in node.children:
            for label, share in self.probabilities(row, child, node).items():
                mixture[label] += share * child.weight / node.weight
        return mixture


def slow_id3(cases, values=None):
    """The root of the tree. A blank is the last value of its column."""
    if values is None:
        columns = zip(*(row for row, _, _ in cases), strict=True)
        values = [sorted(set(column), key=lambda v: (v is None, v)) for column in columns]
    node, best = Node(tally(cases)), EPSILON
    for column in range(len(values)) if cases else ():
        parts = [[case for case in cases if case[0][column] == value] for value in values[column]]
        gain, _ = gain_and_split_info(parts, node.weight)
        if gain > best + 1e-10:
            best, node.column, chosen = gain, column, parts
    if node.column is not None:
        node.children = [slow_id3(part, values) for part in chosen]
    return node


def outline(node):
    """The tests of the nodes in preorder, and their weights."""
    test = (node.column, node.threshold, len(node.children)) if node.children else None
    tests, weights = [test], [node.weight]
    for child in node.children:
        child_tests, child_weights = outline(child)
        tests += child_tests
        weights += child_weights
    return tests, weights
