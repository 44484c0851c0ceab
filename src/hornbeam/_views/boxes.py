"""The text and fill of the boxes that `export_graphviz` and `plot_tree` draw.

Both follow scikit-learn's layout, so that existing figures and lessons still read the same.
"""

import colorsys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._extras import import_extra
from hornbeam._model.conditions import Speller, Wording
from hornbeam._model.nodes import nodes_of
from hornbeam._model.spelling import decimals_for, printable, rounded_numbers
from hornbeam._model.tree import LEAF
from hornbeam._predict.predictor import padded_by_output
from hornbeam._views.arguments import check_count, class_labels, column_names, tree_model_of
from hornbeam._views.wording import edge_sentences, rounded_thresholds, says_blank, unmatched_note

_LEAST_DECIMALS = 3
_LISTED_CATEGORIES = 8
_SETS = ("category", "boolean")
# scikit-learn breaks a list where NumPy would, with each number quoted as bytes.
_LINE_WIDTH, _QUOTING = 74, 3


class Box(NamedTuple):
    """One node, as it is drawn."""

    node: int
    parent: int
    depth: int
    text: str | None
    """Lines parted by line feeds; None for a node below `max_depth`."""
    edge_label: str | None
    """What the edge into the box says, unless the parent's test is simply true or false."""
    is_leaf: bool


@dataclass(frozen=True)
class BoxOptions:
    """The arguments that `export_graphviz` and `plot_tree` share."""

    max_depth: int | None
    feature_names: Iterable[str] | None
    class_names: Iterable[Any] | bool | None
    label: str
    impurity: bool
    node_ids: bool
    proportion: bool
    precision: int | None
    at_most: str = "<="

    def __post_init__(self) -> None:
        check_count("max_depth", self.max_depth)
        check_count("precision", self.precision)
        if self.label not in ("all", "root", "none"):
            raise ValueError(f"label must be 'all', 'root' or 'none', not {self.label!r}.")


class Boxes:
    """The nodes of a tree down to one level below `max_depth`, in preorder."""

    def __init__(self, estimator: Any, view: str, options: BoxOptions) -> None:
        self.model = model = tree_model_of(estimator, view)
        self.view = view
        self.options = options
        self.criterion = getattr(estimator, "criterion", model.criterion)
        self.nodes = nodes_of(model, names=column_names(model, options.feature_names))
        self.last_depth = len(self.nodes) if options.max_depth is None else options.max_depth
        depths = self.nodes.tree.depths()
        self.ids = np.flatnonzero(depths <= self.last_depth + 1)
        self.depths = depths[self.ids]
        self.values = self.nodes.tree.values(self.ids)
        self.note = "".join(unmatched_note(model)) if model.schema.blanks.any() else ""

    def boxes(self) -> list[Box]:
        tests, edge_labels = self._tests_and_edge_labels()
        labels, columns = zip(*self._facts(), strict=True)
        labelled = "\n".join(f"{label} = {{}}" for label in labels)
        bare = "\n".join(["{}"] * len(labels))
        boxes = []
        latest = {-1: -1}
        for node, depth, *facts in zip(
            self.ids.tolist(), self.depths.tolist(), *columns, strict=True
        ):
            # In preorder, a node's parent is the latest node on the level above.
            latest[depth], parent = node, latest[depth - 1]
            test = tests.get(node)
            has_labels = self.options.label == "all" or (self.options.label == "root" and not node)
            text = (labelled if has_labels else bare).format(*facts)
            if test is not None:
                text = f"{test}\n{text}"
            if self.options.node_ids:
                text = f"{'node ' * has_labels}#{node}\n{text}"
            shown = text if depth <= self.last_depth else None
            boxes.append(Box(node, parent, depth, shown, edge_labels.get(node), test is None))
        return boxes

    def _tests_and_edge_labels(self) -> tuple[dict[int, str], dict[int, str]]:
        """The first line of each split, and the text of the edges that need some."""
        tree, types = self.nodes.tree, self.model.schema.types
        splits = self.ids[(tree.column[self.ids] != LEAF) & (self.depths <= self.last_depth)]
        wording = self._wording(splits)
        kinds = {types[column].kind for column in types.keys() & tree.column[splits].tolist()}
        if not kinds.isdisjoint(_SETS) or np.inf in tree.threshold[splits]:
            # Not every split is true or false, so each edge has a label.
            names, edge_labels = {}, {}
            for parent, child, test in self.nodes.edge_conditions(splits):
                names[parent] = printable(test.name)
                edge_labels[child] = wording.edge_label(test, says_blank(self.model, test))
            return names, edge_labels
        sentences, or_blank = edge_sentences(wording, self.nodes, splits), f" or {wording.blank}"
        return {
            split: sentences[split + 1] + " and not missing" * sentences[second].endswith(or_blank)
            for split, second in zip(splits.tolist(), tree.end[splits + 1].tolist(), strict=True)
        }, {}

    def _wording(self, splits: NDArray[np.intp]) -> Wording:
        precision = self.options.precision
        speller: Speller = (
            rounded_thresholds(self.nodes, splits, least_decimals=1)
            if precision is None
            else lambda _, threshold: repr(round(threshold, precision))
        )
        return Wording(speller, self.options.at_most, listed=_LISTED_CATEGORIES)

    def _facts(self) -> list[tuple[str, Sequence[Any]]]:
        """The lines under a node's test: each one's label, and its text in every box."""
        tree = self.nodes.tree
        facts: list[tuple[str, Sequence[Any]]] = []
        if self.options.impurity:
            facts.append((self.criterion, self._rounded(tree.impurity[self.ids]).tolist()))
        facts += [("samples", self._samples()), ("value", self._values())]
        if (names := self._class_names()) is not None:
            facts.append(("class", [names[best] for best in self._answers().tolist()]))
        return facts

    def _answers(self) -> NDArray[Any]:
        return self.nodes.answers(self.ids)[:, 0]

    def _rounded(self, numbers: NDArray[np.float64], span: float = 0) -> NDArray[np.float64]:
        if self.options.precision is not None:
            return numbers.round(self.options.precision) + 0.0
        return rounded_numbers(numbers, max(decimals_for(span), _LEAST_DECIMALS))

    def _samples(self) -> list[Any]:
        counts = self.nodes.sizes[self.ids]
        if self.options.proportion:
            return [f"{share:.1f}%" for share in (100 * counts / counts[0]).tolist()]
        if counts.dtype.kind != "f":
            return counts.tolist()
        return [repr(count).removesuffix(".0") for count in self._rounded(counts).tolist()]

    def _values(self) -> list[Any]:
        target = self.model.target
        if target.classes is None:
            rows = self._rounded(self.values, np.ptp(self.values, axis=0).min()).tolist()
            if target.n_outputs == 1:
                return [row[0] for row in rows]
            return ["[" + "\n".join(f"[{mean}]" for mean in row) + "]" for row in rows]
        padded = padded_by_output(self.values, target)
        whole = np.zeros(len(padded), bool)
        if not self.options.proportion:
            padded = padded * self.nodes.tree.weight[self.ids, None, None]
            whole = (abs(padded - padded.round()) <= 1e-12 * padded).all(axis=(1, 2))
        if target.width == 1:
            return self._rounded(padded).ravel().tolist()
        return list(map(_weights_text, self._rounded(padded).tolist(), whole.tolist()))

    def _class_names(self) -> list[str] | None:
        given, classes = self.options.class_names, self.model.target.classes
        if classes is None or len(classes) > 1 or given is False:
            return None
        # Unless a class was decided, a reader can tell it from the greatest value.
        is_evident = self.nodes.tree.decision is None
        if given is True:
            names = [f"y[{position}]" for position in range(len(classes[0]))]
        elif given is None and is_evident and not isinstance(classes[0].item(0), str | bytes):
            return None
        else:
            [names] = class_labels(self.model, given)
        return names if len(names) > 1 else None

    def fills(self, fill_colors: Sequence[Any] | None) -> list[str]:
        """A colour for each box: its class's, or the first, paler as the node is less decided."""
        target, tree = self.model.target, self.nodes.tree
        hues = self._hues(fill_colors, 1 if target.classes is None else len(target.classes[0]))
        hue = hues[0]
        if target.n_outputs > 1:
            strength = _place_in_range(-tree.impurity)[self.ids]
        elif target.width == 1:
            strength = _place_in_range(tree.values()[:, 0])[self.ids]
        else:
            second, first = np.sort(self.values, axis=1)[:, -2:].T
            strength = (first - second) / (1 - second)
            hue = hues[self._answers()]
        mixed = np.rint(strength[:, None] * hue + (1 - strength[:, None]) * 255).astype(int)
        return [f"#{packed:06x}" for packed in (mixed @ [1 << 16, 1 << 8, 1]).tolist()]

    def _hues(self, given: Sequence[Any] | None, n_classes: int) -> NDArray[np.float64]:
        if given is None:
            angles = (25 + np.arange(n_classes) * 360 / n_classes).astype(int)
            wheel = [colorsys.hsv_to_rgb(angle / 360 % 1, 0.75, 0.9) for angle in angles.tolist()]
            return np.floor(255 * np.array(wheel))
        import_extra("matplotlib", "plot", f"{self.view} with fill_colors")
        from matplotlib.colors import to_rgb

        if len(given) != n_classes:
            raise ValueError(
                f"fill_colors has {len(given)} elements but tree has {n_classes} classes."
            )
        return np.rint(255 * np.array([to_rgb(color) for color in given]))


def _place_in_range(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    return (numbers - numbers.min()) / (np.ptp(numbers) or 1)


def _weights_text(outputs: list[list[float]], whole: bool) -> str:
    lists = [_wrapped_list([str(int(n) if whole else n) for n in row]) for row in outputs]
    return lists[0] if len(lists) == 1 else "[" + "\n".join(lists) + "]"


def _wrapped_list(numbers: list[str]) -> str:
    text, used = "[" + numbers[0], 1 + len(numbers[0]) + _QUOTING
    for number in numbers[1:]:
        room = 1 + len(number) + _QUOTING
        fits = used + room <= _LINE_WIDTH
        text += (", " if fits else "\n") + number
        used = used + room if fits else room
    return text + "]"
