"""What the exports to SQL, Python and ONNX all ask about a model as a whole."""

from typing import Any

from numpy.typing import NDArray

from hornbeam._data.schema import Target
from hornbeam._data.values import decoded, plain
from hornbeam._model.batches import batches_of
from hornbeam._model.model import Model
from hornbeam._model.tree import Shares, entries_of


def count_nodes(model: Model) -> int:
    return sum(len(batch["size"]) for batch in batches_of(model))


def blends_leaves(model: Model) -> bool:
    """Whether a row's prediction can be a blend of several leaves."""
    return len(model.trees) > 1 or (model.algorithm == "c45" and model.trees[0].n_nodes > 1)


def labels_of(model: Model) -> list[list[Any]]:
    """The classes of each output, as built-in values."""
    return [
        [bytes(label) if isinstance(label, bytes) else plain(label) for label in labels]
        for labels in model.target.classes or ()
    ]


def output_suffixes(target: Target) -> list[str]:
    """What tells apart the results that belong to each output."""
    if target.n_outputs == 1:
        return [""]
    return [f"_{name}" for name in target.names or range(target.n_outputs)]


def result_names(target: Target, labels: list[list[Any]]) -> tuple[list[str], list[str]]:
    """The result's columns: a prediction for each output, and a probability for each class."""
    suffixes = output_suffixes(target)
    classes = zip(suffixes, labels, strict=False)
    shares = [f"proba{suffix}_{decoded(label)}" for suffix, own in classes for label in own]
    return [f"prediction{suffix}" for suffix in suffixes], shares


def sole_classes(shares: Shares, nodes: NDArray[Any]) -> NDArray[Any] | None:
    """The class of each of these nodes, if each holds just one."""
    entries, _ = entries_of(shares.start, nodes)
    is_pure = len(entries) == len(nodes) and (shares.share[entries] == 1).all()
    return shares.label[entries] if is_pure else None
