"""Refits each node's split given both of its subtrees, as in tree alternating optimisation.

With the leaves' answers fixed, each row has a *preference*: its loss on the left less its loss on
the right. The best split is the one whose left side has the least sum of those.
"""

from math import inf, log

import numpy as np

from hornbeam._jit import Float64s, Int32s, Int64s, Record, entry, inline, kernel, record
from hornbeam._jit.simd import minimum
from hornbeam._model.markers import LEAF
from hornbeam._numerics.sorting import DIGIT_COUNTS, sort_words
from hornbeam._optimal.local.rows import BINS
from hornbeam._optimal.local.working_tree import SUM, WEIGHT, WorkingNode, WorkingTree
from hornbeam._optimal.plans import NO_CUT, goes_right
from hornbeam._optimal.targets import SLACK

_DOUBT = 0.01  # The chance that a leaf leaves for classes it has not seen.
_ROW_BITS = 32


@record
class Refit(Record):
    """A *choice* is twice an axis, plus 1 if the subtrees change places."""

    tree: WorkingTree
    leaf_of: Int32s
    other_leaf: Int32s
    """By row, where it would end on the other side of the node."""
    visitors: Int32s
    preferences: Float64s
    answers: Float64s
    """By leaf, its mean, or its loss for a row of each class."""
    trial_sums: Float64s
    histogram: Float64s
    """Two channels, as `add_to_bins` lays them out: positive preferences, then negative ones."""
    bounds: Float64s
    """By choice, the least sum that a cut inside a bin could have."""
    queue: Int32s
    words: Int64s
    spare_words: Int64s
    digit_counts: Int32s
    total: float = 0.0
    margin: float = 0.0
    least: float = 0.0
    choice: int = 0
    cut: int = 0
    flip: int = 0

    @kernel
    def set_answer(self, index: int) -> None:
        tree, targets = self.tree, self.tree.rows.targets
        sums, at, n_classes = tree.sums, index * tree.width, targets.n_classes
        if not n_classes:
            self.answers[at] = sums[at + SUM] / sums[at + WEIGHT] if sums[at + WEIGHT] else 0.0
            return
        weight, answer, least = 0.0, 0, inf
        for label in range(n_classes):
            weight += sums[at + label]
        for label in range(n_classes):
            cost = tree.cost_of(at, sums, label, weight)
            if cost < least:
                answer, least = label, cost
        unseen = -log(_DOUBT / n_classes)
        for label in range(n_classes):
            cost, surprise = 0.0 if label == answer else 1.0, unseen
            if len(targets.costs):
                cost = targets.costs[label * n_classes + answer]
            if sums[at + label]:
                surprise = -log((1 - _DOUBT) * sums[at + label] / weight + _DOUBT / n_classes)
            self.answers[at + label] = cost + tree.smoothing * surprise

    @kernel
    def visit(self, top: int, start: int, stop: int, sign: float) -> float:
        """Send the rows of a node's sibling down from it, and sum their preferences."""
        tree, rows, total, size = self.tree, self.tree.rows, 0.0, 0.0
        labels, numbers, weights = rows.targets.labels, rows.targets.numbers, rows.targets.weights
        answers, width, lowering = self.answers, tree.width, BINS * rows.stride
        tree.nodes[top].start, tree.nodes[top].stop = start, stop
        for place in range(tree.list_below(top)):
            index = int(tree.listed[place])
            node = tree.nodes[index]
            if node.left != LEAF:
                tree.divide(node, self.visitors)
                continue
            for at in range(node.start, node.stop):
                row = int(self.visitors[at])
                there, here = index * width, int(self.leaf_of[row]) * width
                if len(labels):
                    change = answers[there + labels[row]] - answers[here + labels[row]]
                else:
                    new, old = numbers[row] - answers[there], numbers[row] - answers[here]
                    change = new * new - old * old
                preference = sign * weights[row] * change
                self.other_leaf[row], self.preferences[row] = index, preference
                total, size = total + preference, size + abs(preference)
                rows.add_to_bins(row, self.histogram, int(preference < 0) * lowering, preference)
        self.margin += size * SLACK
        return total

    @inline
    def offer(self, total: float, choice: int, cut: int, flip: int) -> None:
        if total < self.least - self.margin:
            self.least, self.choice, self.cut, self.flip = total, choice, cut, flip

    @inline
    def signed(self, choice: int, bin: int, lowering: int) -> float:
        """The preferences in a bin that raise the sum, or those that lower it."""
        at = (((choice & 1) ^ lowering) * BINS + bin) * self.tree.rows.stride + (choice >> 1)
        return self.histogram[at] * (1 - 2 * (choice & 1))

    @inline
    def in_bin(self, choice: int, bin: int) -> float:
        return self.signed(choice, bin, 0) + self.signed(choice, bin, 1)

    @inline
    def before_bins(self, choice: int) -> float:
        """The sum when no code is low enough, and the blanks take their better side."""
        return self.total * (choice & 1) + minimum(self.in_bin(choice, 0), 0.0)

    @inline
    def offer_set(self, axis: int) -> None:
        total, flip = 0.0, 0
        for bin in range(self.tree.rows.n_bins[axis]):
            preference = self.in_bin(2 * axis, bin)
            total, flip = total + minimum(preference, 0.0), flip | int(preference > 0) << bin
        self.offer(total, 2 * axis, NO_CUT, flip)

    @inline
    def offer_bins(self, choice: int) -> None:
        rows, axis = self.tree.rows, choice >> 1
        total, bound, flip = self.before_bins(choice), inf, int(self.in_bin(choice, 0) > 0)
        self.offer(total, choice, 0, flip)
        for bin in range(1, rows.n_bins[axis]):
            bound = minimum(total + self.signed(choice, bin, 1), bound)
            total += self.in_bin(choice, bin)
            self.offer(total, choice, rows.last_code(axis, bin), flip)
        self.bounds[choice] = bound if rows.step[axis] > 1 else inf

    @inline
    def offer_codes(self, choice: int, node: WorkingNode) -> None:
        """Sort the rows of the bins that could hold a better cut, and try all cuts among them."""
        rows, axis, words = self.tree.rows, choice >> 1, self.words
        total, before, first, last = self.before_bins(choice), 0.0, BINS, 0
        for bin in range(1, rows.n_bins[axis]):
            if total + self.signed(choice, bin, 1) < self.least:
                first, last, before = minimum(bin, first), bin, before if last else total
            total += self.in_bin(choice, bin)
        low, high, count = rows.last_code(axis, first - 1), rows.last_code(axis, last), 0
        for at in range(node.start, node.stop):
            row = int(self.tree.order[at])
            code = int(rows.codes[row * rows.stride + axis])
            words[count] = code << _ROW_BITS | row
            count += (low < code) & (code <= high)
        sort_words(words, 0, count, _ROW_BITS, self.spare_words, self.digit_counts)
        sign, flip = 1 - 2 * (choice & 1), int(self.in_bin(choice, 0) > 0)
        for at in range(count - 1):
            before += sign * self.preferences[words[at] & (1 << _ROW_BITS) - 1]
            code, following = int(words[at] >> _ROW_BITS), int(words[at + 1] >> _ROW_BITS)
            if before < self.least and code != following:
                self.offer(before, choice, (code + following) >> 1, flip)

    @inline
    def choose(self, node: WorkingNode, n_sorted: int) -> None:
        rows = self.tree.rows
        for choice in range(2 * rows.n_axes):
            self.bounds[choice] = inf
            if not rows.is_set[choice >> 1]:
                self.offer_bins(choice)
            elif choice & 1:
                self.offer_set(choice >> 1)
        for _ in range(n_sorted):
            best = 0
            for choice in range(2 * rows.n_axes):
                best = choice if self.bounds[choice] < self.bounds[best] - self.margin else best
            if not self.bounds[best] < self.least - self.margin:
                break
            self.offer_codes(best, node)
            self.bounds[best] = inf

    @inline
    def adopt_if_better(self, index: int, middle: int) -> bool:
        """Judge the chosen split with new answers at the leaves, and their least size."""
        tree, rows, node, width = self.tree, self.tree.rows, self.tree.nodes[index], self.tree.width
        n_below, n_moved, change, loss = tree.list_below(index), 0, 0.0, 0.0
        for place in range(n_below):
            for at in range(tree.listed[place] * width, (tree.listed[place] + 1) * width):
                self.trial_sums[at] = tree.sums[at]
        for at in range(node.start, node.stop):
            row = int(tree.order[at])
            code = int(rows.codes[row * rows.stride + (self.choice >> 1)])
            self.visitors[n_moved] = row
            n_moved += goes_right(code, self.cut, self.flip) ^ (self.choice & 1) ^ (at >= middle)
        for at in range(n_moved):
            row = int(self.visitors[at])
            tree.add_row(self.trial_sums, int(self.leaf_of[row]), row, -1.0)
            tree.add_row(self.trial_sums, int(self.other_leaf[row]), row, 1.0)
        for place in range(n_below):
            leaf = int(tree.listed[place])
            if tree.nodes[leaf].left == LEAF:
                loss += tree.nodes[leaf].loss
                change += tree.leaf_loss(self.trial_sums, leaf)
        if not change < loss * (1 - SLACK):
            return False
        for at in range(n_moved):
            self.leaf_of[self.visitors[at]] = self.other_leaf[self.visitors[at]]
        for place in range(n_below):
            leaf = int(tree.listed[place])
            if tree.nodes[leaf].left == LEAF:
                for at in range(leaf * width, (leaf + 1) * width):
                    tree.sums[at] = self.trial_sums[at]
                tree.nodes[leaf].loss = tree.leaf_loss(tree.sums, leaf)
                self.set_answer(leaf)
        node.axis, node.cut, node.flip = self.choice >> 1, self.cut, self.flip
        if self.choice & 1:
            node.left, node.right = node.right, node.left
        return True

    @inline
    def refit_node(self, index: int, n_sorted: int) -> bool:
        tree, node = self.tree, self.tree.nodes[index]
        tree.divide(node, tree.order)
        middle = tree.nodes[node.left].stop
        for at in range(node.start, node.stop):
            self.visitors[at] = tree.order[at]
        for at in range(len(self.histogram)):
            self.histogram[at] = 0.0
        self.margin = 0.0
        self.least = now = self.visit(node.right, node.start, middle, -1.0)
        self.total = now + self.visit(node.left, middle, node.stop, 1.0)
        self.choose(node, n_sorted)
        if self.least < now and self.adopt_if_better(index, middle):
            tree.divide(node, tree.order)
            return True
        left, right = tree.nodes[node.left], tree.nodes[node.right]
        left.start, left.stop, right.start, right.stop = node.start, middle, middle, node.stop
        return False

    def run(self, n_sorted: int) -> int:
        """Refit every split once, from the root down, and count the changes.

        At each node, up to `n_sorted` axes are searched inside their bins too.
        """
        return int(_refit(self, n_sorted))


def new_refit(tree: WorkingTree) -> Refit:
    n_rows, stride = len(tree.order), tree.rows.stride
    leaf_of, other_leaf, visitors = np.empty((3, n_rows), np.int32)
    words, spare_words = np.empty((2, n_rows), np.int64)
    return Refit(
        tree=tree,
        leaf_of=leaf_of,
        other_leaf=other_leaf,
        visitors=visitors,
        preferences=np.empty(n_rows),
        answers=np.empty(len(tree.sums)),
        trial_sums=np.empty(len(tree.sums)),
        histogram=np.empty(2 * BINS * stride),
        bounds=np.empty(2 * stride),
        queue=np.empty(len(tree.nodes), np.int32),
        words=words,
        spare_words=spare_words,
        digit_counts=np.empty(DIGIT_COUNTS, np.int32),
    )


@entry
def _refit(refit: Refit, n_sorted: int) -> int:
    tree, queue = refit.tree, refit.queue
    for index in range(tree.n_nodes):
        node = tree.nodes[index]
        if node.left == LEAF:
            refit.set_answer(index)
            for at in range(node.start, node.stop):
                refit.leaf_of[tree.order[at]] = index
    for row in range(tree.rows.n_rows):  # In this order, rows are read from memory soonest.
        tree.order[row] = row
    queue[0], n_done, n_queued, n_changes = 0, 0, 1, 0
    while n_done < n_queued:
        index = int(queue[n_done])
        node, n_done = tree.nodes[index], n_done + 1
        if node.left != LEAF:
            n_changes += refit.refit_node(index, n_sorted)
            queue[n_queued], queue[n_queued + 1] = node.left, node.right
            n_queued += 2
    return n_changes
