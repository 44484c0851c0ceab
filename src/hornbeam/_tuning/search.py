"""Runs a search or a validation curve, and gives its results in scikit-learn's layout."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from inspect import signature
from numbers import Integral
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config, model_selection
from sklearn.exceptions import FitFailedWarning

from hornbeam._estimator.base import ModelEstimator
from hornbeam._estimator.parameters import SEARCH_TESTS
from hornbeam._metrics import Floats, mean_and_std
from hornbeam._tuning.evaluation import FoldResults, ScoringPlan, evaluate
from hornbeam._tuning.families import Parameters, configured, has_cart_model, last_step
from hornbeam._tuning.fold_data import FoldRows, divide
from hornbeam._tuning.scoring import costs_in, read_scoring


def _can_read_off(
    estimator: Any, spaces: Iterable[Parameters], options: Mapping[str, Any], has_metadata: bool
) -> bool:
    """Whether there is something to gain, and nothing for scikit-learn to route or to refuse."""
    return (
        # Our other models share no fits, but need our scorers: by cost, and for text labels.
        (has_cart_model(estimator, spaces) or isinstance(last_step(estimator)[1], ModelEstimator))
        and all(test(options[name]) for name, test in SEARCH_TESTS.items() if name in options)
        and not (has_metadata and get_config()["enable_metadata_routing"])
    )


def _refuse_to_ignore_costs(estimator: Any, scoring: Any) -> None:
    if scoring is None and costs_in(estimator) is not None:
        raise ValueError(
            "With metadata routing, callbacks or invalid arguments, scikit-learn's search runs, "
            "which would ignore the costs and choose by accuracy. Pass a scorer as scoring."
        )


class SharedFitSearch:
    """The `fit` of both searches, in which many candidates share one fit per fold."""

    def _candidates(self) -> tuple[Iterable[Parameters], Sequence[Parameters]]:
        """The candidates, not yet drawn, and the dicts of values that they come from."""
        raise NotImplementedError

    def fit(self: Any, X: Any, y: Any = None, **params: Any) -> Any:
        """Score every candidate on every fold, then refit the best on all rows.

        `groups` goes to the splitter and all other `params` to the estimator's `fit`.
        `sample_weight` also weighs the scores.
        """
        vars(self).pop("n_leaves_", None)
        candidates, spaces = self._candidates()
        # scikit-learn has no public way to ask for its callbacks, which expect a fit per candidate.
        is_plain = y is not None and not vars(self).get("_skl_callbacks")
        if not is_plain or not _can_read_off(self.estimator, spaces, vars(self), bool(params)):
            _refuse_to_ignore_costs(self.estimator, self.scoring)
            return super().fit(X, y, **params)  # type: ignore[misc]

        groups = params.pop("groups", None)
        rows, splits = divide(self.estimator, X, y, groups, self.cv, params)
        scorers = read_scoring(self.estimator, self.scoring, rows.y, rows.weights is not None)
        if None not in scorers:
            _check_refit(self.refit, scorers)
        candidates = list(candidates)
        if not candidates:
            raise ValueError("No fits were performed: there are no candidates.")
        options = {name: getattr(self, name) for name in ScoringPlan._fields[1:]}
        evaluation = evaluate(
            self.estimator, candidates, rows, splits, ScoringPlan(scorers, **options)
        )
        _report_failed_fits(evaluation, self.error_score, all_may_fail=False)

        results = _results_table(candidates, evaluation)
        self.multimetric_ = ("test", None) not in evaluation.scores
        if self.multimetric_:
            _check_refit(self.refit, [key for _, key in evaluation.scores])
        if self.refit or not self.multimetric_:
            self._choose(results)
        if self.refit:
            self._refit(rows)
        functions = {key: scorer.function for key, scorer in scorers.items()}
        self.scorer_ = functions.get(None, functions)
        self.n_splits_ = len(splits)
        self.n_leaves_ = evaluation.n_leaves.mean(axis=1)
        self.cv_results_ = results
        return self

    def _choose(self: Any, results: dict[str, Any]) -> None:
        if callable(self.refit):
            index = self.refit(results)
            if not isinstance(index, Integral):
                raise TypeError(f"best_index_ returned is not an integer: refit gave {index!r}.")
            if not 0 <= int(index) < len(results["params"]):
                raise IndexError(f"best_index_ index out of range: refit gave {index}.")
        else:
            key = self.refit if self.multimetric_ else "score"
            index = results[f"rank_test_{key}"].argmin()
            self.best_score_ = results[f"mean_test_{key}"][index]
        self.best_index_, self.best_params_ = index, results["params"][index]

    def _refit(self: Any, rows: FoldRows) -> None:
        best, start = configured(self.estimator, self.best_params_), perf_counter()
        best.fit(rows.X, rows.y, **rows.fit_arguments)
        self.best_estimator_, self.refit_time_ = best, perf_counter() - start
        vars(self).pop("feature_names_in_", None)
        if hasattr(best, "feature_names_in_"):
            self.feature_names_in_ = best.feature_names_in_


def _check_refit(refit: Any, keys: Iterable[str | None]) -> None:
    names = list(dict.fromkeys(keys))
    if refit is not False and not callable(refit) and refit not in names:
        raise ValueError(
            "For multi-metric scoring, the parameter refit must be set to a scorer key "
            f"(one of {names}), a callable or False, not {refit!r}."
        )


def scores_and_leaves(
    estimator: Any, X: Any, y: Any, **options: Any
) -> tuple[Floats, Floats, Floats | None]:
    """`validation_curve`'s scores, and the mean size of a tree for each value where it is known."""
    name, values = options["param_name"], options["param_range"]
    groups, cv, scoring, params = map(options.get, ("groups", "cv", "scoring", "params"))
    is_plain = (
        y is not None
        and not isinstance(scoring, list | tuple | dict)
        and not isinstance(values, str)
        and len(values) > 0
        and options.keys() <= signature(model_selection.validation_curve).parameters.keys()
    )
    if not is_plain or not _can_read_off(
        estimator, [], options, bool(params) or groups is not None
    ):
        _refuse_to_ignore_costs(estimator, scoring)
        train, test = model_selection.validation_curve(estimator, X, y, **options)
        return train, test, None
    rows, splits = divide(estimator, X, y, groups, cv, params or {})
    scorers = read_scoring(estimator, scoring, rows.y, is_weighted=False)
    error_score = options.get("error_score", np.nan)
    plan = ScoringPlan(scorers, True, error_score, options.get("n_jobs"), options.get("verbose", 0))
    result = evaluate(estimator, [{name: value} for value in values], rows, splits, plan)
    _report_failed_fits(result, error_score, all_may_fail=True)
    return result.scores["train", None], result.scores["test", None], result.n_leaves.mean(axis=1)


def _report_failed_fits(evaluation: FoldResults, error_score: Any, all_may_fail: bool) -> None:
    failed, total = len(evaluation.fit_errors), evaluation.fit_time.size
    if not failed:
        return
    details = "Pass error_score='raise' to stop at the first." + "".join(
        f"\n\n{count} fits failed with this error:\n{error}"
        for error, count in Counter(evaluation.fit_errors).items()
    )
    if failed == total and not all_may_fail:
        raise ValueError(f"All the {total} fits failed. {details}")
    message = f"{failed} fits failed out of a total of {total}, and score {error_score}. {details}"
    warnings.warn(message, FitFailedWarning, stacklevel=3)


def _results_table(candidates: Sequence[Parameters], evaluation: FoldResults) -> dict[str, Any]:
    results: dict[str, Any] = {}
    results["mean_fit_time"], results["std_fit_time"] = mean_and_std(evaluation.fit_time)
    results["mean_score_time"], results["std_score_time"] = mean_and_std(evaluation.score_time)
    for name in dict.fromkeys(name for candidate in candidates for name in candidate):
        results[f"param_{name}"] = _parameter_column(candidates, name)
    results["params"] = candidates
    for (side, key), scores in evaluation.scores.items():
        title = f"{side}_{'score' if key is None else key}"
        results |= {f"split{fold}_{title}": column for fold, column in enumerate(scores.T)}
        means, std = mean_and_std(scores)
        results[f"mean_{title}"], results[f"std_{title}"] = means, std
        if not np.isfinite(means).all():
            warnings.warn(f"One or more of the {side} scores are non-finite: {means}", stacklevel=3)
        if side == "test":
            results[f"rank_{title}"] = _ranks(means)
    return results


def _ranks(means: NDArray[np.float64]) -> NDArray[np.int32]:
    """1 for the best; equals share a rank, and NaN comes last."""
    return (np.sort(-means).searchsorted(-means) + 1).astype(np.int32)


def _parameter_column(candidates: Sequence[Parameters], name: str) -> np.ma.MaskedArray:
    """A parameter's values, masked for the candidates that do not set it."""
    values = {at: candidate[name] for at, candidate in enumerate(candidates) if name in candidate}
    is_numeric = all(isinstance(v, int | float | np.number | np.bool_) for v in values.values())
    cells = np.zeros(len(candidates), np.array([*values.values()]).dtype if is_numeric else object)
    for at, value in values.items():
        cells[at] = value
    return np.ma.MaskedArray(cells, [at not in values for at in range(len(candidates))])
