"""What each parameter of every estimator and search may be."""

from collections.abc import Callable, Mapping
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from hornbeam._model.criteria import criterion_names


class InvalidParameterError(ValueError, TypeError):
    """A parameter has a value or a type that it cannot take."""


Rule = tuple[Callable[[Any], Any], str]
"""A test of a parameter's value, and what it asks for in words."""


def is_int(value: Any, least: float) -> bool:
    return isinstance(value, int | Integral) and value >= least  # type: ignore[operator]


def is_number(value: Any, least: float = 0, most: float = inf) -> bool:
    return isinstance(value, float | int | Real) and least <= value <= most and value != inf  # type: ignore[operator]


def is_share(value: Any, most: float = 1) -> bool:
    return is_number(value, 0, most) and value > 0 and not is_int(value, -inf)


def is_word(value: Any, *words: str) -> bool:
    return isinstance(value, str) and value in words


def is_flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def one_of(*words: str) -> Rule:
    return lambda value: is_word(value, *words), "one of " + ", ".join(map(repr, words))


def _is_seed(value: Any) -> bool:
    is_generator = isinstance(value, np.random.RandomState | np.random.Generator)
    return value is None or is_generator or (is_int(value, 0) and value < 1 << 32)


def _is_splitter(cv: Any) -> bool:
    return not isinstance(cv, str) and (hasattr(cv, "split") or hasattr(cv, "__iter__"))


_FLAG: Rule = is_flag, "a boolean"
_NOT_NEGATIVE: Rule = is_number, "a finite number that is not negative"
RULES: dict[str, Rule] = {
    "splitter": one_of("best", "random"),
    "max_depth": (lambda v: v is None or is_int(v, 1), "None or an int of at least 1"),
    "min_samples_split": (
        lambda v: is_int(v, 2) or is_share(v),
        "an int in the range [2, inf) or a float in the range (0.0, 1.0]",
    ),
    "min_samples_leaf": (
        lambda v: is_int(v, 1) or (is_share(v) and v < 1),
        "an int in the range [1, inf) or a float in the range (0.0, 1.0)",
    ),
    "min_weight_fraction_leaf": (lambda v: is_number(v, 0, 0.5), "a number in [0, 0.5]"),
    "max_features": (
        lambda v: v is None or is_word(v, "sqrt", "log2", "auto") or is_int(v, 1) or is_share(v),
        "None, 'sqrt', 'log2', an int of at least 1 or a float in (0, 1]",
    ),
    "max_leaf_nodes": (lambda v: v is None or is_int(v, 2), "None or an int of at least 2"),
    "min_impurity_decrease": _NOT_NEGATIVE,
    "ccp_alpha": _NOT_NEGATIVE,
    "random_state": (_is_seed, "None, an int in [0, 2**32) or a NumPy random generator"),
    "n_jobs": (lambda v: v is None or (is_int(v, -inf) and v != 0), "None or an int other than 0"),
    "min_impurity_split": (lambda v: v is None or is_number(v), "None or a number, not negative"),
    "presort": (lambda v: is_flag(v) or is_word(v, "auto", "deprecated"), "a boolean or 'auto'"),
}
FOREST_RULES: dict[str, Rule] = RULES | {
    "n_estimators": (lambda v: is_int(v, 1), "an int of at least 1"),
    "bootstrap": _FLAG,
    "oob_score": (lambda v: is_flag(v) or callable(v), "a boolean or a function"),
    "verbose": (lambda v: is_flag(v) or is_int(v, 0), "a boolean or an int that is not negative"),
    "warm_start": _FLAG,
    "max_samples": (
        lambda v: v is None or (is_number(v) and v > 0),
        "None, an int of at least 1 or a float above 0",
    ),
}
C45_RULES: dict[str, Rule] = RULES | {
    "confidence": (lambda v: is_number(v, 0, 0.5) and v > 0, "a number in (0, 0.5]"),
    "min_leaf_weight": (lambda v: is_number(v) and v > 0, "a finite number above 0"),
    "prune": _FLAG,
    "subtree_raising": _FLAG,
}
CV_TREE_RULES: dict[str, Rule] = RULES | {
    "cv": (
        lambda v: v is None or is_int(v, 2) or _is_splitter(v),
        "an int of at least 2, a splitter, or a list of (train, test) positions",
    ),
    "scoring": (
        lambda v: v is None or isinstance(v, str) or callable(v),
        "None, the name of a scorer, or a scorer",
    ),
    "selection": one_of("auto", "one_se", "best"),
    "min_samples_leaf": (
        lambda v: is_word(v, "auto") or RULES["min_samples_leaf"][0](v),
        "'auto', " + RULES["min_samples_leaf"][1],
    ),
}
OPTIMAL_TREE_RULES: dict[str, Rule] = RULES | {
    "max_leaf_nodes": (
        lambda v: is_word(v, "auto") or RULES["max_leaf_nodes"][0](v),
        "'auto', " + RULES["max_leaf_nodes"][1],
    ),
    "search": one_of("fast", "thorough", "exact"),
    "time_limit": (lambda v: v is None or (is_number(v) and v > 0), "None or seconds above 0"),
}
SEARCH_TESTS: dict[str, Callable[[Any], bool]] = {
    "error_score": lambda v: isinstance(v, Real) or is_word(v, "raise"),
    "n_iter": lambda v: is_int(v, 1),
    "n_jobs": lambda v: v is None or isinstance(v, Integral),
    "pre_dispatch": lambda v: isinstance(v, Integral | str),
    "refit": lambda v: is_flag(v) or isinstance(v, str) or callable(v),
    "return_train_score": is_flag,
    "scoring": lambda v: v is None or isinstance(v, str | list | tuple | dict) or callable(v),
    "verbose": lambda v: is_flag(v) or is_int(v, 0),
}
"""These need no words: a search that fails one goes to scikit-learn, which refuses it."""

_CLASS_CRITERION = one_of(*criterion_names(True))
_NUMBER_CRITERION = one_of(*criterion_names(False))


def check_parameters(estimator: Any, rules: Mapping[str, Rule]) -> None:
    """Refuse, by name, the first of the estimator's parameters that breaks its rule."""
    parameters = vars(estimator)
    criterion = _CLASS_CRITERION if isinstance(estimator, ClassifierMixin) else _NUMBER_CRITERION
    for name, (allows, wanted) in (("criterion", criterion), *rules.items()):
        if name in parameters and not allows(parameters[name]):
            raise InvalidParameterError(
                f"The {name!r} parameter of {type(estimator).__name__} must be {wanted}. "
                f"Got {parameters[name]!r} instead."
            )


def keep_parameters(estimator: Any, arguments: dict[str, Any]) -> None:
    """Store a constructor's arguments, given as its `locals()`, under their own names."""
    vars(estimator).update({name: value for name, value in arguments.items() if name != "self"})
