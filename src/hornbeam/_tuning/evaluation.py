"""The score of every candidate on every fold, from one fit per family and fold."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from time import perf_counter
from traceback import format_exc
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context, get_config

from hornbeam._backends import remote_jobs, run_remotely
from hornbeam._estimator.folds import Fold
from hornbeam._metrics import Floats
from hornbeam._model.model import Model, model_of
from hornbeam._progress import progress_bar
from hornbeam._threads import raise_if_cancelled, run_in_threads, thread_count
from hornbeam._tuning.families import (
    FORESTS,
    Family,
    Parameters,
    families_of,
    last_step,
    loosest,
    transformed,
    unfitted_copy,
    with_last_step,
)
from hornbeam._tuning.fold_data import FoldRows, FoldSides
from hornbeam._tuning.readout import Size, model_at, read_off
from hornbeam._tuning.scoring import Key, Scorer


class ScoringPlan(NamedTuple):
    """How to score, and how to run. The names are those of the searches' parameters."""

    scorers: Mapping[Key, Scorer]
    return_train_score: bool = True
    error_score: Any = "raise"
    n_jobs: int | None = None
    verbose: int = 0

    @property
    def sides(self) -> tuple[str, ...]:
        return ("test", "train") if self.return_train_score else ("test",)


@dataclass
class FoldResults:
    """The scores and times of a search. Each array has a row per candidate, a column per fold."""

    fit_time: Floats
    score_time: Floats
    n_leaves: Floats
    """Per tree; NaN where unknown."""
    scores: dict[tuple[str, Key], Floats]
    """By side ("test" or "train") and score."""
    fit_errors: list[str] = field(default_factory=list)
    """The traceback of each candidate and fold that could not be fitted."""


def evaluate(
    estimator: Any,
    candidates: Sequence[Parameters],
    rows: FoldRows,
    splits: Sequence[Fold],
    plan: ScoringPlan,
) -> FoldResults:
    """Fit and score. What fails scores `plan.error_score`."""
    scorers_see_model = any(scorer.name is None for scorer in plan.scorers.values())
    families = families_of(estimator, candidates, scorers_see_model)
    shape = len(candidates), len(splits)
    blank = np.nan if plan.error_score == "raise" else float(plan.error_score)
    scores: dict[tuple[str, Key], Floats] = defaultdict(lambda: np.full(shape, blank))
    result = FoldResults(np.zeros(shape), np.zeros(shape), np.full(shape, np.nan), scores)
    for place, trial in enumerate(_trials(families, rows, splits, plan)):
        fold, members = place // len(families), np.array(families[place % len(families)].members)
        result.fit_time[members, fold] = trial.fit_time / len(members)
        result.score_time[members, fold] = trial.score_time / len(members)
        result.n_leaves[members, fold] = trial.n_leaves
        result.fit_errors += [trial.fit_error] * len(members) if trial.fit_error else []
        for name, found in trial.scores.items():
            scores[name][members[list(found)], fold] = list(found.values())
    # A callable that returns several scores names them only by succeeding.
    keys: list[Key] = [
        key for key in (*plan.scorers, *(key for _, key in scores)) if key is not None
    ]
    result.scores = {
        (side, key): scores[side, key] for key in keys or [None] for side in plan.sides
    }
    return result


@dataclass
class _Trial:
    """One family on one fold."""

    n_leaves: Floats
    scores: dict[tuple[str, Key], dict[int, float]]
    """For each side and score, the value of each member that has one."""
    fit_time: float = 0.0
    score_time: float = 0.0
    fit_error: str | None = None


def _trials(
    families: Sequence[Family], rows: FoldRows, splits: Sequence[Fold], plan: ScoringPlan
) -> list[_Trial]:
    """Fold by fold, a trial of each family."""
    jobs = [(family, fold) for fold in range(len(splits)) for family in families]
    n_threads, config = thread_count(plan.n_jobs or 1), get_config()

    @lru_cache(n_threads)
    def rows_of(fold: int) -> FoldSides:
        return rows.fold(splits[fold])

    def try_here(job: tuple[Family, int]) -> _Trial:
        with config_context(**config):  # Each thread has its own.
            return counted(_try(job[0], rows_of(job[1]), plan))

    def counted(trial: _Trial) -> _Trial:
        on_fit()
        return trial

    n_candidates = sum(len(family.members) for family in families)
    title = f"{n_candidates} candidates, {len(splits)} folds"
    with progress_bar(title, len(jobs), "fit", plan.verbose) as on_fit:
        if n_remote := remote_jobs(plan.n_jobs):
            n_columns = int(np.prod(getattr(rows.X, "shape", ())[1:]))
            shared, n_bytes = (rows, splits, plan), 8 * rows.count * (len(splits) + n_columns)
            return list(map(counted, run_remotely(_try_there, shared, n_bytes, jobs, n_remote)))
        # Growing frees the GIL, and threads need no copy of the data or of compiled code.
        return run_in_threads(try_here, jobs, n_threads)


def _try_there(
    shared: tuple[FoldRows, Sequence[Fold], ScoringPlan], job: tuple[Family, int]
) -> _Trial:
    (rows, splits, plan), (family, fold) = shared, job
    return _try(family, rows.fold(splits[fold]), plan)


def _try(family: Family, fold: FoldSides, plan: ScoringPlan) -> _Trial:
    trial = _Trial(np.full(len(family.members), np.nan), defaultdict(dict))
    train, start = fold["train"], perf_counter()
    estimator = unfitted_copy(family.estimator)
    sizes = family.sizes(train.count)
    if sizes:
        _, last = last_step(estimator)
        vars(last).update(loosest(sizes, type(last) in FORESTS))
    try:
        estimator.fit(train.X, train.y, **train.fit_arguments)
    except Exception:
        if plan.error_score == "raise":
            raise
        trial.fit_error = format_exc()
    trial.fit_time = perf_counter() - start
    if trial.fit_error is None:
        scoring = _FoldScoring(fold, plan, trial)
        if sizes:
            scoring.score_family(estimator, sizes, family.settings)
        else:
            scoring.call_scorers(0, estimator)
        trial.score_time = perf_counter() - start - trial.fit_time
    return trial


@dataclass
class _FoldScoring:
    """Fills in the scores of a trial."""

    fold: FoldSides
    plan: ScoringPlan
    trial: _Trial
    inputs: dict[str, Any] = field(default_factory=dict)
    """By side, the rows as a pipeline's last step receives them."""

    def score_family(self, grown: Any, sizes: list[Size], settings: list[Parameters]) -> None:
        trial, plan, (_, last) = self.trial, self.plan, last_step(grown)
        for side in plan.sides:
            try:
                self.inputs[side] = transformed(grown, self.fold[side].X)
                leaves = last.apply(self.inputs[side])
            except Exception:
                # The scorers will meet the same error, and report it as `error_score` says.
                continue
            self._score_in_batches(model_of(last), leaves, sizes, side)

        wanted = [trial.scores[side, key] for side in plan.sides for key in plan.scorers]
        for member, size in enumerate(sizes):
            if any(member not in found for found in wanted):
                raise_if_cancelled()
                model, fitted = model_at(model_of(last), size), copy(last)
                vars(fitted).update(settings[member])
                fitted._adopt(model)
                trial.n_leaves[member] = np.mean([tree.n_leaves for tree in model.trees])
                self.call_scorers(member, with_last_step(grown, fitted))

    def _score_in_batches(self, model: Model, leaves: Any, sizes: list[Size], side: str) -> None:
        rows, scorers = self.fold[side], self.plan.scorers
        metrics = {
            key: scorer.metric
            for key, scorer in scorers.items()
            if scorer.metric and scorer.metric.for_classes == (model.target.classes is not None)
        }
        if not metrics or model.target.n_outputs > 1:
            return
        is_weighted = any(scorers[key].takes_weights for key in metrics)
        try:
            truth = rows.truth(model.target, rows.weights if is_weighted else None)
        except ValueError:
            return

        members = defaultdict(list)
        for member, size in enumerate(sizes):
            members[size].append(member)
        with_shares = any(metric.needs_shares for metric in metrics.values())
        for reading in read_off(model, leaves.reshape(rows.count, -1), sizes, truth, with_shares):
            raise_if_cancelled()
            places = [(m, at) for at, size in enumerate(reading.sizes) for m in members[size]]
            which, rows_of_batch = np.array(places).T
            self.trial.n_leaves[which] = reading.n_leaves[rows_of_batch]
            for key, metric in metrics.items():
                with np.errstate(all="ignore"):
                    scores = metric.compute(reading.outcome)[rows_of_batch]
                known = ~np.isnan(scores)
                pairs = zip(which[known].tolist(), scores[known].tolist(), strict=True)
                self.trial.scores[side, key].update(pairs)

    def call_scorers(self, member: int, estimator: Any) -> None:
        """Those whose scores a member still lacks."""
        for side, (key, scorer) in product(self.plan.sides, self.plan.scorers.items()):
            if member in self.trial.scores[side, key]:
                continue
            rows = self.fold[side]
            subject, X = estimator, rows.X
            if scorer.name and side in self.inputs:
                subject, X = last_step(estimator)[1], self.inputs[side]
            score = scorer(subject, X, rows.y, rows.weights, self.plan.error_score)
            if score is not None:
                for name, value in (score if isinstance(score, dict) else {key: score}).items():
                    self.trial.scores[side, name][member] = value
