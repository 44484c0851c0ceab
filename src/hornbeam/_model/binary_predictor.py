"""The predictor of CART trees and forests."""

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.table import Table
from hornbeam._model.predictor import Predictor
from hornbeam._model.tree import LEAF, Tree


class BinaryPredictor(Predictor):
    def leaves(self, table: Table, n_jobs: int | None = 1) -> NDArray[np.intp]:
        return np.stack([_walk(tree, table) for tree in self.trees], axis=1)

    def values(self, table: Table, n_jobs: int | None = 1) -> NDArray[np.float64]:
        total = np.zeros((table.n_rows, self.target.width))
        for tree in self.trees:
            total += tree.values(_walk(tree, table))
        return total / len(self.trees)


def _walk(tree: Tree, table: Table) -> NDArray[np.intp]:
    reached = np.zeros(table.n_rows, np.intp)
    while len(rows := np.flatnonzero(tree.column[reached] != LEAF)):
        nodes = reached[rows]
        cells = table.cells(rows, tree.column[nodes])
        thresholds = tree.threshold[nodes]
        branches = np.where(np.isnan(cells), tree.blank_branch[nodes], cells > thresholds)
        if tree.groups is not None:
            start, code, branch = tree.groups
            for at in np.flatnonzero(np.isnan(thresholds)):
                own = slice(start[nodes[at]], start[nodes[at] + 1])
                found = branch[own][code[own] == cells[at]]
                branches[at] = found[0] if len(found) else tree.blank_branch[nodes[at]]
        reached[rows] = np.where(branches, tree.end[nodes + 1], nodes + 1)
    return reached
