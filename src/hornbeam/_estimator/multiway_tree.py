"""Fitting an ID3 or C4.5 tree, and listing the splits that it weighed."""

import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags

from hornbeam._data.schema import Target
from hornbeam._estimator.base import Classifier, TreeEstimator
from hornbeam._estimator.problem import read_problem, warn_of_column_vector
from hornbeam._estimator.settings import threads_for
from hornbeam._model.counts import divides_rows, with_counted_rows
from hornbeam._model.model import Model, model_of
from hornbeam._model.nodes import nodes_of
from hornbeam._multiway.candidates import list_candidates
from hornbeam._multiway.encoding import encode
from hornbeam._multiway.fitting import MultiwaySettings, fit_tree
from hornbeam._predict.dispatch import predictor_of
from hornbeam._views.candidates import CandidateList


class MultiwayClassifier(Classifier, TreeEstimator):
    """A tree whose splits on categories have a branch for each."""

    max_depth: int | None
    _is_c45: ClassVar[bool]
    class_weight: Any

    def _settings(self) -> MultiwaySettings:
        """The parameters, once they are checked."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            An array, a data frame, a sparse matrix or a list of rows. It may hold text and blanks.
        y : array-like of shape (n_samples,)
            The class of each row.
        sample_weight : array-like of shape (n_samples,), default=None
            A row of weight 3 counts as three such rows, and a row of weight 0 as none.
        """
        options = {"all_categories": not self._is_c45, "refuses_ids": True}
        table, target, y, weights = read_problem(
            self, X, y, sample_weight, self.class_weight, **options
        )
        settings, labels = self._settings(), y[:, 0]
        if weights is not None and weights.sum() < 2 * settings.min_leaf_weight <= len(weights):
            warnings.warn(
                f"The weights add up to {weights.sum():.3g}, too little for any split: C4.5 counts "
                f"a weight of 1 as one row, and min_leaf_weight is {settings.min_leaf_weight:g}. "
                "Scale the weights so that they add up to the number of rows.",
                stacklevel=2,
            )
        n_threads = threads_for(self.n_jobs, table)
        encoding = encode(table, labels, weights, settings.is_c45, n_threads)
        tree = fit_tree(encoding, settings, target.width, n_threads)
        schema = table.schema(encoding.blanks)
        model = Model(schema, target, (tree,), "entropy", "c45" if settings.is_c45 else "id3")
        if weights is not None and np.ptp(weights[kept := encoding.kept]):
            # Growing sums only weights, so the rows of each class are counted afterwards.
            if divides_rows(tree):
                tree = replace(tree, counts=None)
            else:
                leaves = predictor_of(model).leaves(encoding.table, self.n_jobs)[kept, 0]
                tree = with_counted_rows(tree, leaves, y[kept].T)
        self._adopt(replace(model, trees=(tree,)))
        return self

    def candidate_splits(
        self, X: Any, y: Any, node: int = 0, sample_weight: Any = None
    ) -> CandidateList:
        """The best split of each column at a node, with its gain and its gain ratio.

        The rows of X are sent down the fitted tree, and the figures are worked out from those that
        reach the node. With the training data, they are the figures that growing saw.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        node : int, default=0
            A position in `nodes_`. It may be a leaf.

        Returns
        -------
        list of CandidateSplit
            Named tuples, in the order of the columns. The list prints as a table, and
            `pandas.DataFrame` takes it.
        """
        nodes = nodes_of(model_of(self))
        node = nodes[node].id
        predictor, table = self._prepare(X)
        _, _, y, weights = read_problem(self, table, y, sample_weight, self.class_weight)
        settings, labels = self._settings(), y[:, 0]
        encoding = encode(table, labels, weights, settings.is_c45, threads_for(self.n_jobs, table))
        shares = np.ones(len(encoding.kept))
        if node:
            shares = predictor.paths(table, self.n_jobs)[:, [node]].toarray()[encoding.kept, 0]
        if not shares.any():
            raise ValueError(f"No row of X reaches node {node}, so it has no candidate splits.")
        return CandidateList(list_candidates(encoding, settings, shares, nodes))

    def _check_target(self, y: Any, target: Target) -> None:
        if target.n_outputs > 1:
            raise ValueError(
                f"y has {target.n_outputs} columns, but {type(self).__name__} predicts one. "
                "Wrap it in scikit-learn's MultiOutputClassifier, or use DecisionTreeClassifier."
            )
        warn_of_column_vector(y, target)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = False
        return tags
