"""A depth-first walk that carries the training rows down a draft, in place and in fractions.

A split orders its run of rows as: blanks, first branch, second branch, and so on. The first child's
run takes in the blanks before it. On leaving, it moves them to its end, where the second child's
run takes them in. So no row is ever copied, however many leaves it reaches.
"""

import numpy as np

from hornbeam._jit import Int32s, Int64s, Record, Records, inline, kernel, record
from hornbeam._jit.simd import minimum, where
from hornbeam._multiway.draft import Draft, DraftNode, enlarged, new_draft
from hornbeam._multiway.sample import BLANK, Tally, TrainingSample, new_tally
from hornbeam._numerics.preorder import NONE
from hornbeam._numerics.sorting import DIGIT_COUNTS, sort_words
from hornbeam._numerics.tolerance import reaches

# The stages that every visit has. The grower and the pruner each add one.
WAITING, ENTERED, OPEN = range(3)


@record
class Visit(Record):
    """A node on the stack, with its run of rows."""

    node: int = 0
    stage: int = 0
    key: int = 0
    depth: int = 0
    start: int = 0
    stop: int = 0
    parent_column: int = 0
    n_blanks: int = 0
    """How many of the rows have a blank in the parent's column."""
    share: float = 0.0
    is_divided: bool = False
    n_merged: int = 0
    """The rows from `stop` on, whose weight the pruner has given to others."""


@record
class Walk(Record):
    """The stack of a depth-first walk, and the buffers for ordering a node's rows."""

    sample: TrainingSample
    tally: Tally
    draft: Draft
    visits: Records[Visit]
    row_keys: Int32s
    spare_rows: Int32s
    keys: Int64s
    """`BLANK`, and then the keys that occur at the split in hand."""
    spare_keys: Int64s
    digit_counts: Int64s
    branch_ends: Int64s
    """By key, where the branch's rows end. Zero between splits, but for `BLANK`."""
    n_visits: int = 0

    @inline
    def has_room(self) -> bool:
        """Whether the buffers would hold one more tally and one more split."""
        draft, branches = self.draft, len(self.branch_ends)
        return (
            (self.n_visits + branches <= len(self.visits))
            & (draft.n_nodes + branches <= len(draft.nodes))
            & (draft.n_counts + len(self.tally.label_in) <= len(draft.count_labels))
        )

    def start(self, depth: int = 0) -> None:
        """Be about to enter the root with every row."""
        self.push(0, 0, len(self.sample.rows), depth)
        self.draft.n_counts = 0

    def make_room(self) -> None:
        self.visits = enlarged(self.visits, self.n_visits + len(self.branch_ends))
        self.draft.reserve(len(self.branch_ends), len(self.tally.label_in))

    @inline
    def top(self) -> Visit:
        return self.visits[self.n_visits - 1]

    @kernel
    def push(self, node: int, start: int, stop: int, depth: int) -> Visit:
        visit = self.visits[self.n_visits]
        self.n_visits += 1
        visit.node, visit.start, visit.stop, visit.depth = node, start, stop, depth
        visit.stage, visit.n_blanks, visit.n_merged, visit.is_divided = WAITING, 0, 0, False
        return visit

    @kernel
    def enter(self, visit: Visit) -> None:
        rows, weights, share = self.sample.rows, self.sample.weights, visit.share
        for i in range(visit.start, visit.start + visit.n_blanks):
            weights[rows[i]] *= share
        visit.stage = ENTERED

    @kernel
    def leave(self, visit: Visit) -> None:
        """Pop the visit, and hand its blanks on with the weights that they had at the parent."""
        self.n_visits -= 1
        if visit.n_blanks == 0:
            return
        sample, rows = self.sample, self.sample.rows
        if visit.is_divided:
            for i in range(visit.start, visit.stop):
                is_blank = sample.code(rows[i], visit.parent_column) == BLANK
                self.row_keys[i - visit.start] = int(is_blank)
            self.put_last(visit.start, visit.stop)
        else:  # A leaf has not moved its rows, so its blanks are still in front.
            for i in range(minimum(visit.n_blanks, visit.stop - visit.start - visit.n_blanks)):
                front, back = visit.start + i, visit.stop - 1 - i
                rows[front], rows[back] = rows[back], rows[front]
        weights, given_weights, factor = sample.weights, sample.given_weights, 1 / visit.share
        for i in range(visit.stop - visit.n_blanks, visit.stop):
            row = rows[i]
            weight, whole = weights[row] * factor, given_weights[row]
            weights[row] = where(reaches(weight, whole) & reaches(whole, weight), whole, weight)

    @kernel
    def divide(self, visit: Visit, node: DraftNode, adds_rows: bool) -> int:
        """Push a visit for each branch of the node's split that gets rows. Returns their number.

        The least key ends up on top. Each visit is for the child with its key, or for `NONE`.
        With `adds_rows`, the children's complete rows count towards the shares as well.
        """
        keys, ends, nodes, floor = self.keys, self.branch_ends, self.draft.nodes, self.n_visits
        if self.sample.is_nominal[node.column]:
            n_keys = self._order_by_code(visit, node)
        else:
            n_keys = self._order_by_side(visit, node.column, node.cut)
        n_blanks, visit.is_divided = ends[BLANK] - visit.start, True
        for i in range(n_keys - 1, 0, -1):
            start, stop = ends[keys[i - 1]], ends[keys[i]]
            ends[keys[i]] = 0
            if stop - start + n_blanks > 0:
                branch = self.push(NONE, start - n_blanks, stop, visit.depth + 1)
                branch.key, branch.parent_column, branch.n_blanks = keys[i], node.column, n_blanks
        child = node.child
        for i in range(self.n_visits - 1, floor - 1, -1):
            branch = self.visits[i]
            while child != NONE and nodes[child].key < branch.key:
                child = nodes[child].sibling
            if child != NONE and nodes[child].key == branch.key:
                branch.node = child
        if n_blanks:
            self._work_out_shares(floor, adds_rows)
        return self.n_visits - floor

    @inline
    def _order_by_code(self, visit: Visit, node: DraftNode) -> int:
        """A counting sort that takes no time for the codes that do not occur."""
        rows, codes, keys, ends = self.sample.rows, self.sample.codes, self.keys, self.branch_ends
        row_keys, spare_rows, start = self.row_keys, self.spare_rows, visit.start
        n_rows, n_keys, column, child = visit.stop - start, 1, node.column, node.child
        for i in range(n_rows):
            spare_rows[i] = rows[start + i]
            row_keys[i] = codes.at(rows[start + i], column)
        ends[BLANK] = start
        for i in range(n_rows):
            key = row_keys[i]
            if ends[key] == 0 and key != BLANK:
                keys[n_keys] = key
                n_keys += 1
            ends[key] += 1
        while child != NONE and ends[BLANK] > start:
            key, child = self.draft.nodes[child].key, self.draft.nodes[child].sibling
            if ends[key] == 0:  # The child has blanks to take, though no other row.
                keys[n_keys] = key
                n_keys += 1
        sort_words(keys, 1, n_keys, 0, self.spare_keys, self.digit_counts)
        start, ends[BLANK] = ends[BLANK], start
        for i in range(1, n_keys):
            ends[keys[i]], start = start, start + ends[keys[i]]
        for i in range(n_rows):
            place = ends[row_keys[i]]
            ends[row_keys[i]] = place + 1
            rows[place] = spare_rows[i]
        return n_keys

    @inline
    def _order_by_side(self, visit: Visit, column: int, cut: int) -> int:
        ends, self.keys[1], self.keys[2] = self.branch_ends, 1, 2
        rows, codes, row_keys = self.sample.rows, self.sample.codes, self.row_keys
        start, stop = visit.start, visit.stop
        # Reading the codes in a loop of their own lets the processor overlap their cache misses.
        for i in range(start, stop):
            code = codes.at(rows[i], column)
            row_keys[i - start] = int(code != BLANK) + int(code > cut)
        lefts, rights, n_left, n_right = self.spare_rows, row_keys, 0, 0
        for i in range(start, stop):
            key = int(row_keys[i - start])
            rows[i - n_left - n_right] = lefts[n_left] = rights[n_right] = rows[i]
            n_left, n_right = n_left + (key & 1), n_right + (key >> 1)
        ends[BLANK], ends[1], ends[2] = stop - n_right - n_left, stop - n_right, stop
        for i in range(n_left):
            rows[stop - n_right - n_left + i] = lefts[i]
        for i in range(n_right):
            rows[stop - n_right + i] = rights[i]
        return 3

    @kernel
    def put_last(self, start: int, stop: int) -> int:
        """Move to the end the rows that have a 1 in `row_keys`. Returns where they begin."""
        rows, row_keys, others, n_others = self.sample.rows, self.row_keys, self.spare_rows, 0
        for i in range(start, stop):
            rows[i - n_others] = others[n_others] = rows[i]
            n_others += int(row_keys[i - start])
        for i in range(n_others):
            rows[stop - n_others + i] = others[i]
        return stop - n_others

    @inline
    def _work_out_shares(self, floor: int, adds_rows: bool) -> None:
        rows, weights, known_weight = self.sample.rows, self.sample.weights, 0.0
        for i in range(floor, self.n_visits):
            branch, weight = self.visits[i], 0.0
            if adds_rows and branch.node != NONE:
                weight = self.draft.nodes[branch.node].complete_weight
            for j in range(branch.start + branch.n_blanks, branch.stop):
                weight += weights[rows[j]]
            branch.share = weight
            known_weight += weight
        for i in range(floor, self.n_visits):
            self.visits[i].share /= known_weight

    @kernel
    def branch_out(self, visit: Visit, node: DraftNode) -> None:
        """Divide the rows, and add a leaf for each branch that has rows for the first time."""
        n_keys = self.divide(visit, node, False)
        sibling = NONE
        for i in range(self.n_visits - n_keys, self.n_visits):
            branch = self.visits[i]
            if branch.node == NONE:
                branch.node = self.draft.add_leaf(branch.key, sibling)
            self.draft.nodes[branch.node].sibling = sibling
            sibling = branch.node
        node.child = sibling


def new_walk(sample: TrainingSample) -> Walk:
    n_rows = len(sample.rows)
    n_keys = int(sample.n_codes.max(where=sample.is_nominal, initial=3))
    return Walk(
        sample=sample,
        tally=new_tally(sample),
        draft=new_draft(),
        visits=Records(Visit, 256),
        row_keys=np.empty(n_rows, np.int32),
        spare_rows=np.empty(n_rows, np.int32),
        keys=np.zeros(n_keys, np.int64),
        spare_keys=np.empty(n_keys, np.int64),
        digit_counts=np.empty(DIGIT_COUNTS, np.int64),
        branch_ends=np.zeros(n_keys, np.int64),
    )
