"""Fitting a forest of CART trees."""

import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from hornbeam._backends import remote_jobs
from hornbeam._cart.bootstrap import Bootstrap
from hornbeam._cart.forest import Sampling, grow_trees
from hornbeam._cart.remote import grow_trees_remotely
from hornbeam._cart.training import Training
from hornbeam._data.blocks import RowReader
from hornbeam._data.schema import Target
from hornbeam._data.table import MAX_ROWS, Table
from hornbeam._estimator.base import Classifier
from hornbeam._estimator.cart_tree import CartTree
from hornbeam._estimator.copies import find_copies
from hornbeam._estimator.forest import NO_SEED, ForestEstimator, difference_from
from hornbeam._estimator.out_of_bag import (
    OUT_OF_BAG,
    OutOfBagVotes,
    Regrow,
    Samples,
    count_votes,
    juries,
    leaves_few_voters,
    no_votes,
    out_of_bag_results,
)
from hornbeam._estimator.parameters import (
    FOREST_RULES,
    is_int,
    is_word,
)
from hornbeam._estimator.problem import Problem, read_problem, warn_of_column_vector
from hornbeam._estimator.samples import (
    Draws,
    are_alike,
    bootstraps_of,
    checksum,
    draws_of,
    share_one_table,
)
from hornbeam._estimator.settings import columns_for, seed_of, settings_of, threads_for
from hornbeam._explain.out_of_bag import out_of_bag_gains
from hornbeam._model.batches import pack_trees
from hornbeam._model.model import Model, model_of
from hornbeam._numerics.hashing import TREE, random_bits
from hornbeam._predict.dispatch import binary_predictor_of
from hornbeam._progress import progress_bar
from hornbeam._state.state import State
from hornbeam._threads import run_in_threads

_votes = WeakKeyDictionary[Model, tuple[Draws | None, OutOfBagVotes]]()
"""Out-of-bag votes that a warm start may add to, with the draws of the fit that counted them."""


class CartForest(ForestEstimator):
    """Fitting, for all four kinds of forest."""

    _rules = FOREST_RULES
    _tree_class: ClassVar[type[CartTree]]
    _splitter: ClassVar[str]

    n_estimators: int
    max_features: Any
    bootstrap: bool
    max_samples: float | None
    oob_score: Any
    warm_start: bool
    verbose: int
    random_state: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees. If anything goes wrong, the estimator stays as it was.

        X and y are as for a single tree. Under `bootstrap`, `sample_weight` and `class_weight` set
        the odds of drawing a row, and are not applied again.
        """
        class_weight, balances_each = self._class_weight()
        table, target, y, _ = problem = read_problem(self, X, y, sample_weight, class_weight)
        sampling = self._plan_samples(problem, balances_each)
        settings = settings_of(self, self._splitter, table, target)
        kept, seeds = self._plan_trees()
        if len(kept) == len(seeds) and (not self.oob_score or hasattr(self, "oob_score_")):
            return self

        n_threads = threads_for(self.n_jobs, table, len(seeds))
        n_encoders = threads_for(self.n_jobs, table)
        training = Training(table, target, y, settings, n_encoders, len(seeds) - len(kept))
        model = Model(training.schema, target, (), settings.criterion, is_forest=True)
        if kept and (difference := difference_from(model, self._first_member())):
            raise ValueError(f"warm_start cannot add to this forest: {difference}.")
        with self._progress(len(seeds) - len(kept)) as on_tree:
            n_remote = remote_jobs(self.n_jobs)
            grow = grow_trees_remotely if n_remote else grow_trees
            jobs: list[Any] = [
                partial(
                    grow, training, sampling, seeds[len(kept) :], n_remote or n_threads, on_tree
                ),
                partial(draws_of, sampling.bootstrap, table, y),  # Its thread then grows trees too.
            ]
            grown, draws = run_in_threads(lambda job: job(), jobs, n_encoders)
        # Packed now, the model keeps the predictor that the out-of-bag rows go through.
        trees = pack_trees(replace(model, trees=grown))
        if kept:
            trees = pack_trees(replace(model, trees=kept)).followed_by(trees)
        model = replace(model, trees=trees)
        earlier = self._all_draws() if kept else []
        if earlier and earlier[-1] and are_alike(earlier[-1], draws):
            draws = earlier[-1]  # Many warm starts then keep one copy of the odds.
        all_draws = earlier + [draws] * (len(seeds) - len(kept))
        distinct = dict(zip(map(id, all_draws), all_draws, strict=True))
        known = {key: d for key, d in distinct.items() if d and share_one_table([d, draws])}
        here = list(map(known.get, map(id, all_draws)))

        def regrow(bootstrap: Bootstrap, own: list[int]) -> Any:
            return grow_trees(training, replace(sampling, bootstrap=bootstrap), own, n_threads)

        results = self._measure(model, problem, seeds, here, regrow)
        self._adopt_grown(model, seeds, all_draws)
        self.__dict__.update(results)
        return self

    def _measure(
        self,
        model: Model,
        problem: Problem,
        seeds: list[int],
        draws: list[Draws | None],
        regrow: Regrow,
    ) -> dict[str, Any]:
        """The attributes that come from taking the training rows down the grown trees.

        `draws` has None for each tree that is not known to have drawn from this very table.
        """
        if not self.oob_score:
            return {}
        counted_draws, votes = _votes.get(self._model or model, (None, None))
        is_continued = self.warm_start and counted_draws is draws[-1]
        if not (votes and is_continued and votes.n_trees < len(seeds)):
            votes = no_votes(problem)
        copies = find_copies(problem.table, problem.y)
        for jury in juries(
            model, problem, copies, seeds, draws, regrow, self.n_jobs, votes.n_trees
        ):
            votes = count_votes(jury, problem, self.n_jobs, votes)
        if self.warm_start and draws[-1]:
            _votes[model] = draws[-1], votes
        return out_of_bag_results(self.oob_score, problem, votes, votes.means())

    def _out_of_bag_importances(
        self, table: Table, y: Any, weights: Any, most_trees: int
    ) -> NDArray[Any] | None:
        """`oob_importances_` of the first trees, if they are known to have drawn these rows."""
        draws, model = self._all_draws()[:most_trees], model_of(self)
        if most_trees < len(model.trees):
            model = replace(model, trees=model.trees[:most_trees])
        total = checksum(table, y)
        if not all(each and each[0] == table.n_rows and each[3] == total for each in draws):
            return None
        copies, bootstraps = find_copies(table, y), bootstraps_of(draws)
        if leaves_few_voters(copies, bootstraps[-1]):
            return None
        samples = Samples(self._seeds()[:most_trees], bootstraps, table.n_rows, self.n_jobs)
        voters = samples.voters_without(copies)
        predictor, rows = binary_predictor_of(model), RowReader(table)
        gains, n_trees = out_of_bag_gains(predictor, rows, y, weights, voters, self.n_jobs)
        return gains / (n_trees or 1)

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state)
        # A pickle of format 1 has the draws of the last fit, which after a warm start are not all.
        if (draws := self.__dict__.pop("_draws", None)) and not self.warm_start:
            known: Any = *draws, None
            self._tree_draws = [None if seed == NO_SEED else known for seed in self._seeds()]

    def _adopt_grown(self, model: Model, seeds: list[int], draws: Sequence[Draws | None]) -> None:
        """Become fitted with these trees, given the seed and the draws of each."""
        for name in OUT_OF_BAG:
            self.__dict__.pop(name, None)
        self._adopt(model)
        self._tree_seeds, self._tree_draws = np.array(seeds, np.int64), list(draws)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not self.bootstrap and self.max_samples is not None:
            raise ValueError(
                "`max_sample` cannot be set if `bootstrap=False`. Either switch to "
                "`bootstrap=True` or set `max_sample=None`. "
                f"Got max_samples={self.max_samples!r}."
            )
        if not self.bootstrap and self.oob_score:
            raise ValueError("Out of bag estimation only available if bootstrap=True (oob_score).")

    def _check_target(self, y: Any, target: Target) -> None:
        warn_of_column_vector(y, target)
        has_accuracy = target.n_outputs == 1 or all(len(c) <= 2 for c in target.classes or ())
        if self.oob_score and not callable(self.oob_score) and not has_accuracy:
            raise ValueError(
                "The type of target cannot be used to compute OOB estimates of accuracy: it has "
                "several outputs and more than two classes. Pass a function as oob_score."
            )

    def _class_weight(self) -> tuple[Any, bool]:
        """What weighs the classes of the whole table, and whether each sample is balanced."""
        class_weight = getattr(self, "class_weight", None)
        if not is_word(class_weight, "balanced_subsample"):
            return class_weight, False
        return None if self.bootstrap else "balanced", True

    def _plan_samples(self, problem: Problem, balances_each: bool) -> Sampling:
        n_rows, weights = problem.table.n_rows, problem.weights
        if not self.bootstrap:
            return Sampling(weights, None, False)
        # The weights may be the caller's own array, which could change after the fit.
        size, odds = self._sample_size(n_rows), None if weights is None else weights.copy()
        return Sampling(None, Bootstrap(n_rows, size, odds), balances_each)

    def _sample_size(self, n_rows: int) -> int:
        wanted = n_rows if self.max_samples is None else self.max_samples
        size = int(wanted) if is_int(wanted, 1) else max(1, int(wanted * n_rows))
        if size > MAX_ROWS:
            raise ValueError(f"max_samples asks for {size:,} rows; the limit is {MAX_ROWS:,}.")
        return size

    def _plan_trees(self) -> tuple[Any, list[int]]:
        """The trees that a warm start keeps, and the seeds of all, old and new."""
        kept = self._model.trees if self.warm_start and self._model else ()
        if self.n_estimators < len(kept):
            raise ValueError(
                f"n_estimators={self.n_estimators} must be larger or equal to "
                f"len(estimators_)={len(kept)} when warm_start==True."
            )
        if self.n_estimators == len(kept):
            message = "Warm-start fitting without increasing n_estimators does not fit new trees."
            warnings.warn(message, stacklevel=3)
        if kept and isinstance(getattr(self, "class_weight", None), str):
            message = (
                "A warm start balances the classes of the new data alone: pass a dict instead."
            )
            warnings.warn(f"class_weight presets are not recommended here. {message}", stacklevel=3)
        numbers = np.arange(len(kept), self.n_estimators)
        new = random_bits(seed_of(self.random_state), TREE, numbers) >> 31
        return kept, (self._seeds() if kept else []) + new.tolist()

    def _first_member(self) -> Model:
        model = model_of(self)
        return Model(model.schema, model.target, model.trees[:1], model.criterion)

    def _progress(self, n_trees: int) -> AbstractContextManager[Any]:
        return progress_bar(type(self).__name__, n_trees, "tree", self.verbose)

    def _make_tree(self, index: int) -> CartTree:
        tree = self.estimator
        tree.__dict__.update({name: getattr(self, name) for name in self.estimator_params})
        seeds = self._tree_seeds
        seed = int(seeds[index]) if seeds is not None and index < len(seeds) else NO_SEED
        tree.random_state = None if seed == NO_SEED else seed
        tree.max_features_ = columns_for(
            self.max_features, self.n_features_in_, isinstance(self, Classifier)
        )
        return tree

    @property
    def estimator(self) -> CartTree:
        """A tree of the kind that the forest grows, with default parameters."""
        return self._tree_class()

    @property
    def estimator_params(self) -> tuple[str, ...]:
        """The parameters that the forest hands on to its trees."""
        shared = vars(self.estimator).keys() & vars(self).keys()
        return tuple(sorted(shared - {"class_weight"}))

    @property
    def estimators_samples_(self) -> list[NDArray[np.int32]]:
        """The rows that each tree drew, worked out from its seed. A model file omits them."""
        seeds = self._seeds()
        draws = [each for each in self._all_draws() if each is not None]
        if len(draws) < len(seeds):
            raise AttributeError(
                "This forest has no estimators_samples_, since it does not know how its trees' "
                "rows were drawn. That is lost in a model file, in a conversion, in a weighted "
                "fit on Dask, and when a single tree is put in estimators_. A pickle keeps it."
            )
        if not share_one_table(draws):
            raise AttributeError(
                "This forest has no estimators_samples_, since its trees were fitted on different "
                "rows, or on rows in different orders. One number would stand for several rows."
            )
        return [
            np.arange(draws[0][0], dtype=np.int32) if bootstrap is None else bootstrap.rows(seed)
            for seed, bootstrap in zip(seeds, bootstraps_of(draws), strict=True)
        ]
