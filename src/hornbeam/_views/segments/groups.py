"""Given rows, grouped by the node at which they stop."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._metrics import Floats
from hornbeam._numerics.units import in_range
from hornbeam._views.given_rows import GivenRows


class RowGroups:
    """A group for each leaf, and for each ID3 split at which a row found no branch.

    C4.5 divides a row at a blank, as it did in training, so the members are parts of rows.
    """

    def __init__(self, given: GivenRows) -> None:
        model, predictor, table, weights = given.model, given.predictor, given.table, given.weights
        is_end, n_jobs = model.trees[0].is_leaf, given.estimator.n_jobs
        self.weights = np.ones(table.n_rows) if weights is None else in_range(weights)
        """The weight of each row."""
        if model.algorithm == "c45":
            reached = predictor.paths(table, n_jobs)[:, np.flatnonzero(is_end)].tocoo()
            self._row, self._group, parts = reached.row, reached.col, reached.data
        else:
            stops = predictor.leaves(table, n_jobs)[:, 0]
            is_end[stops if weights is None else stops[weights > 0]] = True
            self._row = np.flatnonzero(self.weights)
            self._group, parts = (is_end.cumsum() - 1)[stops[self._row]], 1.0
        self.ids = np.flatnonzero(is_end)
        """The node of each group."""
        own = self.weights[self._row]
        self._parts, self._weights = parts * (own > 0), parts * own
        self._is_whole = bool((self._parts % 1 == 0).all())
        self.weight = self._sum(self._weights)
        self.rows = self.count(np.ones(table.n_rows, bool))
        with np.errstate(invalid="ignore"):
            self.effective_rows = self.weight * (self.weight / self._sum(self._weights * own))
            """Kish's effective sample size: so many rows of equal weight would tell as much."""

    def _sum(self, members: Floats) -> Floats:
        return np.bincount(self._group, members, len(self.ids)).astype(float)

    def count(self, is_counted: NDArray[np.bool_]) -> NDArray[Any]:
        """How many of these rows each group has, whatever their weights."""
        counts = self._sum(self._parts * is_counted[self._row])
        return counts.astype(np.int64) if self._is_whole else counts

    def total(self, values: NDArray[Any]) -> Floats:
        return self._sum(self._weights * values[self._row])

    def variance(self, values: Floats, means: Floats) -> Floats:
        return (
            self._sum(self._weights * (values[self._row] - means[self._group]) ** 2) / self.weight
        )
