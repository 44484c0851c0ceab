"""A tree as its reader asked to see it: with given names, and a class of interest."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from hornbeam._model.model import Model, model_of
from hornbeam._model.nodes import Nodes
from hornbeam._model.spelling import printable
from hornbeam._views.arguments import class_labels, column_names, positive_class, tree_model_of
from hornbeam._views.rates import ClassTotals


class TreeView(Nodes):
    """The nodes of one of an estimator's trees. The choices are those of `draw`."""

    def __init__(
        self,
        estimator: Any,
        positive: Any = None,
        feature_names: Iterable[str] | None = None,
        class_names: Iterable[Any] | None = None,
        tree_index: int = 0,
    ) -> None:
        model = model_of(estimator)
        names = column_names(model, feature_names) or model.schema.names
        super().__init__(model, model.trees[tree_index], names)
        self.labels = class_labels(model, class_names)
        """The text of each class of each output."""
        has_one_label = len(self.labels) == 1
        self.totals = ClassTotals(self, estimator) if has_one_label else None
        self.positive = positive_class(model, positive, self.labels)
        """The position of the class of interest, if there is one."""
        if positive is None and self.totals is not None:
            self.positive = self.totals.class_of_interest()

    @cached_property
    def titles(self) -> list[list[str]]:
        return class_titles(self.model, self.labels)


def usual_output(estimator: Any) -> int | None:
    """The only output, or of two classes the class of interest, or else the second."""
    target = model_of(estimator).target
    if target.n_outputs > 1 or target.width > 2:
        return None
    positive = TreeView(estimator).positive if target.width == 2 else None
    return target.width - 1 if positive is None else positive


def view_of(
    estimator: Any, view: str, positive: Any, feature_names: Any, class_names: Any
) -> TreeView:
    """The tree of an estimator that must have only one."""
    tree_model_of(estimator, view)
    return TreeView(estimator, positive, feature_names, class_names)


def output_names(model: Model) -> list[str]:
    target = model.target
    if target.names is not None:
        return list(map(printable, target.names))
    if target.n_outputs == 1:
        return ["value" if target.classes is None else "class"]
    return [f"y[{output}]" for output in range(target.n_outputs)]


def class_titles(model: Model, labels: list[list[str]] | None = None) -> list[list[str]]:
    """Each output's classes. A label that cannot stand alone, such as `1`, follows its target."""
    titles = []
    for name, texts in zip(output_names(model), labels or class_labels(model), strict=False):
        is_word = [any(map(str.isalpha, text)) and text not in ("True", "False") for text in texts]
        stand_alone = any(is_word) and model.target.n_outputs == 1
        titles.append(texts if stand_alone else [f"{name} = {text}" for text in texts])
    return titles
