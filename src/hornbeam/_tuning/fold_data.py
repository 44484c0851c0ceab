"""The rows of a search, divided into folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, indexable

from hornbeam._data.schema import Target
from hornbeam._data.targets import holds_objects, read_labels, read_y
from hornbeam._data.weights import row_weights
from hornbeam._estimator.folds import Fold
from hornbeam._metrics import Truth, class_truth
from hornbeam._numerics.units import in_range, unit_of


@dataclass(frozen=True)
class FoldRows:
    """Rows as the user gave them, with the arguments of `fit`."""

    X: Any
    y: Any
    fit_arguments: Mapping[str, Any]

    @property
    def count(self) -> int:
        return length_of(self.X) or 0

    @property
    def weights(self) -> Any:
        return self.fit_arguments.get("sample_weight")

    def take(self, positions: NDArray[Any]) -> "FoldRows":
        """Some of the rows. An argument with a value for each row is divided as they are."""
        arguments = {
            name: _take(value, positions) if length_of(value) == self.count else value
            for name, value in self.fit_arguments.items()
        }
        return FoldRows(_take(self.X, positions), _take(self.y, positions), arguments)

    def fold(self, split: Fold) -> "FoldSides":
        return {"train": self.take(split[0]), "test": self.take(split[1])}

    def truth(self, target: Target, sample_weight: Any) -> Truth:
        """The rows' one output, in the terms of a model with this target."""
        own, values = read_y(self.y, self.count, target.classes is not None)
        weights = row_weights(sample_weight, None, own, values)
        weights = None if weights is None else in_range(weights)
        if target.classes is None or own.classes is None:
            return Truth(values[:, 0], weights, [], unit_of(values))
        return class_truth(values[:, 0], own.classes[0], target.classes[0], weights)


FoldSides = Mapping[str, FoldRows]
"""The "train" and the "test" rows of one fold."""


def divide(
    estimator: Any, X: Any, y: Any, groups: Any, cv: Any, fit_arguments: Mapping[str, Any]
) -> tuple[FoldRows, list[Fold]]:
    """The rows, and the splits that `cv` makes of them."""
    X, y, groups = indexable(X, y, groups)
    classify = is_classifier(estimator)
    strata = read_labels(y, len(y))[1] if classify and _needs_numbers(y, cv) else y
    splits = list(check_cv(cv, strata, classifier=classify).split(X, strata, groups))
    if not splits:
        raise ValueError("No fits were performed: cv gave no splits. An iterator serves only once.")
    return FoldRows(X, y, fit_arguments), splits


def _needs_numbers(y: Any, cv: Any) -> bool:
    """Of all objects, scikit-learn's splitters take only text for classes, and sort it slowly."""
    is_theirs = not hasattr(cv, "split") or type(cv).__module__.startswith("sklearn.")
    return holds_objects(y) and (is_theirs or not isinstance(np.asarray(y).flat[0], str))


def length_of(value: Any) -> int | None:
    if shape := getattr(value, "shape", None):
        return int(shape[0])
    return len(value) if isinstance(value, Sequence) and not isinstance(value, str) else None


def _take(value: Any, positions: NDArray[Any]) -> Any:
    return value[positions] if type(value) is np.ndarray else _safe_indexing(value, positions)
