"""Out-of-bag results: each training row, by the trees that did not draw it, or a copy of it."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._cart.bootstrap import Bootstrap
from hornbeam._data.blocks import RowReader
from hornbeam._estimator.copies import Positions
from hornbeam._estimator.folds import shuffled_folds
from hornbeam._estimator.problem import Problem
from hornbeam._estimator.samples import Draws, bootstraps_of
from hornbeam._estimator.scores import score_numbers
from hornbeam._explain.out_of_bag import out_of_bag_gains
from hornbeam._metrics import Truth, accuracy
from hornbeam._model.model import Model
from hornbeam._model.tree import Tree
from hornbeam._numerics.units import in_range
from hornbeam._predict.dispatch import binary_predictor_of
from hornbeam._predict.predictor import padded_by_output
from hornbeam._threads import run_in_threads, thread_count

OUT_OF_BAG = ("oob_score_", "oob_decision_function_", "oob_prediction_", "oob_importances_")

# Drawing a smaller sample again is mostly the interpreter's work, which threads cannot share.
_ROWS_FOR_THREADS = 10_000
_MOST_DRAWS, _MOST_SHARE_COPIED, _MOST_SHARE_HEAVY = 3, 0.05, 0.02
FOLDS = 5

Regrow = Callable[[Bootstrap, list[int]], Sequence[Tree]]
"""Grows trees with a forest's table and settings, from another bootstrap and these seeds."""


class Samples:
    """The rows of one table that each tree drew. A tree whose bootstrap is None has no vote."""

    def __init__(
        self, seeds: list[int], bootstraps: list[Bootstrap | None], n_rows: int, n_jobs: int | None
    ) -> None:
        self._seeds, self._bootstraps, self._n_rows = seeds, bootstraps, n_rows
        self.n_silent = bootstraps.count(None)
        self.voters = np.empty((len(seeds), (n_rows + 7) // 8), np.uint8)
        """For each tree, packed bits that are set for the rows that it did not draw."""

        def mark_voters(index: int) -> None:
            self.voters[index] = np.packbits(self.counts_of(index) == 0, bitorder="little")

        n_threads = thread_count(n_jobs) if n_rows >= _ROWS_FOR_THREADS else 1
        run_in_threads(mark_voters, range(len(seeds)), n_threads)

    def counts_of(self, index: int) -> NDArray[Any]:
        """How often the tree at this position drew each row."""
        if (bootstrap := self._bootstraps[index]) is None:
            return np.ones(self._n_rows, np.int32)
        return bootstrap.counts(self._seeds[index])

    def voters_without(self, copies: Positions | None) -> NDArray[np.uint8]:
        """`voters`, where a tree that drew a copy of a row has no vote on that row."""
        if copies is None:
            return self.voters
        kept = np.empty_like(self.voters)
        for tree, bits in enumerate(self.voters):
            is_drawn = np.unpackbits(bits, count=len(copies), bitorder="little") == 0
            is_unseen = np.ones(len(copies), bool)
            is_unseen[copies[is_drawn]] = False
            kept[tree] = np.packbits(is_unseen[copies], bitorder="little")
        return kept


def leaves_few_voters(copies: Positions | None, bootstrap: Bootstrap | None) -> bool:
    """Whether copies or heavy rows, such as a balanced rare class, are in nearly every sample.

    What a tree draws k times on average is out of its bag with chance e^-k.
    """
    if bootstrap is None:
        return False
    if copies is not None:
        equals = np.bincount(copies)[copies]
        if equals.max() > _MOST_DRAWS or np.mean(equals > 1) > _MOST_SHARE_COPIED:
            return True
    if bootstrap.odds is None:
        return False
    shares = (odds := in_range(bootstrap.odds)) / odds.sum()
    return bool(shares[shares * bootstrap.size > _MOST_DRAWS].sum() > _MOST_SHARE_HEAVY)


class Jury(NamedTuple):
    """Some trees, the rows that they drew, and the rows that they vote on."""

    model: Model
    samples: Samples
    voters: NDArray[np.uint8]


def juries(
    model: Model,
    problem: Problem,
    copies: Positions | None,
    seeds: list[int],
    draws: list[Draws | None],
    regrow: Regrow,
    n_jobs: int | None,
    first: int = 0,
) -> Iterator[Jury]:
    """The trees from `first` on, or stand-ins for them if they would leave few voters."""
    seeds, bootstraps = seeds[first:], bootstraps_of(draws[first:])
    if leaves_few_voters(copies, bootstraps[-1]):
        by_fold = [seeds[(fold - first) % FOLDS :: FOLDS] for fold in range(FOLDS)]
        yield from stand_ins(model, problem, copies, by_fold, bootstraps[-1], regrow, n_jobs)
        return
    samples = Samples(seeds, bootstraps, problem.table.n_rows, n_jobs)
    voting = replace(model, trees=model.trees[first:]) if first else model
    yield Jury(voting, samples, samples.voters_without(copies))


def stand_ins(
    model: Model,
    problem: Problem,
    copies: Positions | None,
    seeds_by_fold: list[list[int]],
    usual: Any,
    regrow: Regrow,
    n_jobs: int | None,
) -> Iterator[Jury]:
    """Trees grown again, each without one fold, from the `usual` bootstrap. Copies share a fold."""
    n_rows = problem.table.n_rows
    classes = problem.y[:, 0] if problem.target.classes else None
    odds = np.ones(n_rows) if usual.odds is None else usual.odds
    count = min(FOLDS, n_rows if copies is None else len(np.unique(copies)))
    folds = shuffled_folds(np.arange(n_rows), classes, count, 0, copies)
    for fold, (train, test) in enumerate(folds):
        if not (own := list(chain(*seeds_by_fold[fold::count]))):
            continue
        # If only the fold has any weight, its trees have to learn from it, and cannot vote.
        is_held_out = np.bincount(test, minlength=n_rows).astype(bool) & odds[train].any()
        size = max(1, usual.size * len(train) // n_rows)
        bootstrap = Bootstrap(n_rows, size, odds * ~is_held_out)
        yield Jury(
            replace(model, trees=regrow(bootstrap, own)),
            Samples(own, [bootstrap] * len(own), n_rows, n_jobs),
            np.tile(np.packbits(is_held_out, bitorder="little"), (len(own), 1)),
        )


@dataclass(frozen=True, eq=False)
class OutOfBagVotes:
    """What some trees make of the rows that they did not draw. More trees can be added."""

    sums: NDArray[np.float64]
    counts: NDArray[np.int32]
    """By row, the sums of the values of the trees that vote on it, and how many those are."""
    gains: NDArray[np.float64]
    n_gaining: int = 0
    """As `out_of_bag_gains` gives them."""
    n_trees: int = 0
    n_silent: int = 0

    def means(self) -> NDArray[np.float64]:
        """Each row's means or class shares, and NaN for a row that every tree drew."""
        return self.sums / np.where(self.counts, self.counts, np.nan)[:, np.newaxis]


def no_votes(problem: Problem) -> OutOfBagVotes:
    table = problem.table
    sums = np.zeros((table.n_rows, problem.target.width))
    return OutOfBagVotes(sums, np.zeros(table.n_rows, np.int32), np.zeros(table.n_columns))


def count_votes(
    jury: Jury, problem: Problem, n_jobs: int | None, earlier: OutOfBagVotes
) -> OutOfBagVotes:
    """The votes of a model's trees, added to those of earlier trees on the same problem."""
    (model, samples, voters), rows = jury, RowReader(problem.table)
    predictor, n_rows = binary_predictor_of(model), rows.n_rows
    sums, counts = earlier.sums.copy(), earlier.counts.copy()
    for bits in voters:
        counts += np.unpackbits(bits, count=n_rows, bitorder="little")
    predictor.add_values(sums, rows.table(), voters, n_jobs)
    gains, n_gaining = out_of_bag_gains(predictor, rows, problem.y, problem.weights, voters, n_jobs)
    return OutOfBagVotes(
        sums,
        counts,
        earlier.gains + gains,
        earlier.n_gaining + n_gaining,
        earlier.n_trees + len(voters),
        earlier.n_silent + samples.n_silent,
    )


def out_of_bag_results(
    scoring: Any, problem: Problem, votes: OutOfBagVotes, values: NDArray[np.float64]
) -> dict[str, Any]:
    """A forest's `OUT_OF_BAG` attributes, given what it predicts for each row from the votes."""
    if votes.n_silent:
        warnings.warn(
            f"oob_score_ leaves out {votes.n_silent:,} of the {votes.n_trees:,} trees, which may "
            "have seen any of these rows. They were fitted on other rows, in another order or "
            "without bootstrap, or they come from a file or a conversion.",
            stacklevel=4,
        )
    target = problem.target
    has_vote = ~np.isnan(values[:, 0])
    if not has_vote.all():
        warnings.warn(
            f"Some inputs do not have OOB scores: {np.sum(~has_vote):,} of the rows, or copies of "
            "them, are in the sample of every tree. They are NaN, and left out of oob_score_. "
            "More trees would give them a vote.",
            stacklevel=4,
        )
    truth = problem.y[has_vote]
    guess: NDArray[Any]
    if target.classes is None:
        name, stored, guess = "oob_prediction_", values, values[has_vote]
    else:
        name, stored = "oob_decision_function_", padded_by_output(values, target).swapaxes(1, 2)
        guess = stored.argmax(axis=1)[has_vote]
    if target.n_outputs == 1:
        stored, truth, guess = stored[..., 0], truth[:, 0], guess[:, 0]
    score = scoring if callable(scoring) else _accuracy if target.classes else score_numbers
    return {
        name: stored,
        "oob_score_": score(truth, guess) if len(truth) else np.nan,
        "oob_importances_": votes.gains / (votes.n_gaining or 1),
    }


def _accuracy(truth: NDArray[Any], guess: NDArray[Any]) -> float:
    """A row is right only if it is right in every output."""
    is_right = (truth == guess).reshape(len(truth), -1).all(axis=1)
    return float(accuracy(is_right.sum(), Truth(truth)))
