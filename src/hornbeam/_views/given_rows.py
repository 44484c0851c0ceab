"""Rows with their true targets, read once for all that is measured on them."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from hornbeam._data.blocks import RowReader
from hornbeam._data.targets import read_y_for
from hornbeam._data.weights import read_sample_weight
from hornbeam._metrics import Truth, class_truth
from hornbeam._model.model import model_of
from hornbeam._predict.dispatch import predictor_of

_MOST_LUCK = 1e-3
_MOST_TREES = 10
_ENOUGH_EVIDENCE = 30
"""Points that show the training rows: 5 for a tree's leaf that matches, 1 for a forest's."""


class GivenRows:
    """Some rows, and the fitted estimator that is measured on them."""

    def __init__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> None:
        self.estimator, self.model, self.X = estimator, model_of(estimator), X
        self.predictor, self.table = estimator._prepare(X)
        self.target, self.y = read_y_for(self.model.target, y, self.table.n_rows)
        self.weights = read_sample_weight(sample_weight, self.table.n_rows)

    @cached_property
    def truths(self) -> list[Truth]:
        """One for each output, with the classes numbered as the model has them."""
        if self.target.classes is None:
            return [Truth(values, self.weights) for values in self.y.T]
        outputs = zip(self.y.T, self.target.classes, self.model.target.classes or (), strict=True)
        return [class_truth(*output, self.weights) for output in outputs]

    @cached_property
    def reader(self) -> RowReader:
        return RowReader(self.table)

    @cached_property
    def are_training_rows(self) -> bool:
        """Whether the rows fill the leaves as the training rows did, in a way that luck would not.

        A tree of a forest drew only some of the rows, so only its smallest leaves tell anything.
        """
        model, table = self.model, self.table
        if table.n_rows != model.schema.n_rows:
            return False
        if len(model.trees) > _MOST_TREES:
            model = replace(model, trees=model.trees[:_MOST_TREES])
        evidence, stops = 0, predictor_of(model).leaves(table, self.estimator.n_jobs)
        for tree, reached in zip(model.trees, stops.T, strict=True):
            trained = tree.rows[tree.is_leaf]
            if (np.bincount(reached, minlength=tree.n_nodes)[tree.is_leaf] < trained).any():
                return False
            evidence += int((trained <= 3).sum()) if model.is_forest else 5 * len(trained)
        if not model.is_forest and evidence < _ENOUGH_EVIDENCE:
            # The chance that new rows fill a few large leaves just so, by Stirling's formula.
            spreads = np.sqrt(2 * np.pi * np.maximum(trained, 1))
            return bool(np.sqrt(2 * np.pi * table.n_rows) / spreads.prod() < _MOST_LUCK)
        return evidence >= _ENOUGH_EVIDENCE
