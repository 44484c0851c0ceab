"""What a model predicts for some rows when one column at a time is shuffled among them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.blocks import RowReader, blocks_of
from hornbeam._data.schema import Schema
from hornbeam._explain.forks import MOST_DONORS, add_trees, new_forks
from hornbeam._model.batches import PackedTrees, batches_of
from hornbeam._model.importances import split_columns
from hornbeam._model.model import Model, by_output
from hornbeam._predict.binary_predictor import BinaryPredictor
from hornbeam._predict.predictor import Predictor
from hornbeam._progress import long_work
from hornbeam._threads import raise_if_cancelled, run_in_threads, thread_count

_KEPT_CELLS = 2**24
"""Predictions to hold at once. Each batch of them takes the rows down the trees again."""
_BLOCK_ROWS, _BLOCK_CELLS = 4096, 2**18
_CALL_CELLS = 2**22
"""Ctrl-C is heard between calls, each of which adds about so many leaves."""


class Predictions(NamedTuple):
    """Both arrays end in an axis of rows and one of outputs. One that nobody needs is empty."""

    values: NDArray[np.float64]
    """Numbers, or the shares of all classes."""
    labels: NDArray[np.int32]
    """Positions of classes."""

    def at(self, index: Any) -> "Predictions":
        return Predictions(self.values[index], self.labels[index])


class Shuffler:
    """Predicts with shuffled columns. A classifier gives its shares only `with_shares`."""

    def __init__(
        self, predictor: Predictor, rows: RowReader, with_shares: bool, n_jobs: int | None
    ) -> None:
        self._used = self._places = split_columns(predictor.model)
        if rows.is_sparse and len(self._used) and isinstance(predictor, BinaryPredictor):
            # Blocks are written out, and most columns of a wide table are never tested.
            predictor = BinaryPredictor(_on_columns(predictor.model, self._used))
            rows, self._places = rows.of_columns(self._used), np.arange(len(self._used))
        self._predictor, self._rows, self._n_jobs = predictor, rows, n_jobs
        target = predictor.target
        self._n_values = target.width if with_shares or target.classes is None else 0
        self._n_labels = 0 if target.classes is None else target.n_outputs
        # A single tree may answer with a class that its shares do not tell.
        is_mean = predictor.model.is_forest or target.classes is None
        self._forks = is_mean and isinstance(predictor, BinaryPredictor)

    def unshuffled(self) -> Predictions:
        predictions = self._room((self._rows.n_rows,))
        self._predict(self._rows.table(), predictions, self._n_jobs)
        return predictions

    def batches(
        self, donors: NDArray[np.intp]
    ) -> Iterator[tuple[NDArray[np.intp], slice, Predictions]]:
        """Some columns, some repeats, and their predictions by column and repeat.

        `donors` says for each repeat and row which row gives the shuffled cell. Columns that no
        split tests are left out.
        """
        rows, used = self._rows, self._places
        _ = rows.by_row  # Laid out here, or each thread would do it.
        most_variants = max(1, _KEPT_CELLS // (rows.n_rows * (self._n_values + self._n_labels)))
        with long_work("Permutation importance", donors.size * len(used)) as advance:
            for repeats in blocks_of(len(donors), min(MOST_DONORS, most_variants)):
                own = donors[repeats]
                for part in blocks_of(len(used), most_variants // len(own)):
                    columns = used[part]
                    found = self._room((len(columns), len(own), rows.n_rows))
                    width = self._predictor.target.width if self._forks else 1
                    row_cells = max(len(columns) * len(own) * width, rows.n_columns)
                    blocks = blocks_of(rows.n_rows, min(_BLOCK_ROWS, _BLOCK_CELLS // row_cells))
                    fill = partial(self._fill, columns, own, found, advance)
                    run_in_threads(fill, blocks, thread_count(self._n_jobs))
                    yield self._used[part], repeats, found

    def _room(self, shape: tuple[int, ...]) -> Predictions:
        values = np.empty((*shape, self._n_values))
        return Predictions(values, np.empty((*shape, self._n_labels), np.int32))

    def _predict(self, table: Any, out: Predictions, n_jobs: int | None) -> None:
        if self._n_values:
            out.values[:] = self._predictor.values(table, n_jobs)
        if self._n_labels:
            out.labels[:] = self._predictor.labels(table, n_jobs)

    def _fill(
        self,
        columns: NDArray[np.intp],
        donors: NDArray[np.intp],
        found: Predictions,
        advance: Any,
        block: slice,
    ) -> None:
        own, out = self._rows.dense(block), found.at(np.s_[:, :, block])
        donated = self._rows.dense(donors[:, block].T.ravel(), columns)
        donated = donated.reshape(len(own), len(donors), len(columns)).swapaxes(1, 2)
        fill = self._fill_by_forks if self._forks else self._fill_by_predicting
        fill(own, donated, columns, out)
        advance(donated.size)

    def _fill_by_predicting(
        self, own: NDArray[Any], donated: NDArray[Any], columns: NDArray[np.intp], out: Predictions
    ) -> None:
        cells, usual = own.astype(donated.dtype, order="C"), self._room((len(own),))
        table = self._rows.table_of(cells)
        self._predict(table, usual, 1)
        out.values[:], out.labels[:] = usual
        for slot, column in enumerate(columns):
            raise_if_cancelled()
            # In a sparse column, few rows get a cell other than their own.
            rows, repeats = (donated[:, slot] != own[:, column, np.newaxis]).nonzero()
            if 2 * len(rows) > donated[:, slot].size:
                for repeat, swapped in enumerate(donated[:, slot].T):
                    cells[:, column] = swapped
                    self._predict(table, out.at((slot, repeat)), 1)
                cells[:, column] = own[:, column]
            elif len(rows):
                variants, found = cells[rows], self._room((len(rows),))
                variants[:, column] = donated[rows, slot, repeats]
                self._predict(self._rows.table_of(variants), found, 1)
                out.values[slot, repeats, rows], out.labels[slot, repeats, rows] = found

    def _fill_by_forks(
        self, own: NDArray[Any], donated: NDArray[Any], columns: NDArray[np.intp], out: Predictions
    ) -> None:
        predictor = self._predictor
        assert isinstance(predictor, BinaryPredictor)
        job = new_forks(predictor.layout, own, donated, columns)
        for trees in blocks_of(len(predictor.trees), _CALL_CELLS // donated.size):
            raise_if_cancelled()
            add_trees(job, trees.start, trees.stop)
        means = job.sums.reshape(-1, *donated.shape)
        means /= len(predictor.trees)
        if self._n_values:
            out.values[:] = means.transpose(2, 3, 1, 0)
        if self._n_labels:
            for output, (shares,) in enumerate(by_output(means[np.newaxis], predictor.target)):
                out.labels[..., output] = _likeliest(shares).transpose(1, 2, 0)


def _likeliest(shares: NDArray[np.float64]) -> NDArray[Any]:
    """`argmax` along the first of four axes, where NumPy's own is several times slower."""
    priority = np.arange(len(shares), 0, -1, dtype=np.min_scalar_type(len(shares)))
    of_likeliest = (shares == shares.max(axis=0)) * priority[:, None, None, None]
    return len(shares) - of_likeliest.max(axis=0)


def _on_columns(model: Model, columns: NDArray[np.intp]) -> Model:
    """The same trees for a table of only these columns: all that they test."""
    renumbered = [
        each | {"column": columns.searchsorted(each["column"])} for each in batches_of(model)
    ]
    trees = PackedTrees(renumbered, model.target.width, keep=not model.is_forest)
    return replace(model, schema=Schema(model.schema.blanks[columns]), trees=trees)
