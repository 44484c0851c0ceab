"""Builds the graph of `export_onnx`: inputs, trees and outputs."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from hornbeam._codegen.cleaning import cleanings_of
from hornbeam._codegen.onnx.graph import ML, ROWS, Graph, empty_model
from hornbeam._codegen.onnx.inputs import add_inputs
from hornbeam._codegen.onnx.trees import Splits, ensemble_attributes, splits_of
from hornbeam._codegen.whole_model import (
    count_nodes,
    labels_of,
    output_suffixes,
    sole_classes,
)
from hornbeam._data.values import decoded
from hornbeam._model.decisions import predictions_of
from hornbeam._model.float32 import for_rounded_input
from hornbeam._model.importances import split_columns
from hornbeam._model.model import Model, model_of, training_file_of
from hornbeam._model.nodes import nodes_of
from hornbeam._model.tree import Shares

MOST_BYTES = 2**31 - 1
"""Protocol Buffers cannot write a longer message."""
# A node's share of the attributes, in a forest that is near that size.
_BYTES_PER_NODE = 22
LEAST_RUNTIME = "1.23"
"""Earlier releases of ONNX Runtime run a test of categories, but answer wrongly."""

Attributes = dict[str, NDArray[Any]]


def onnx_model_of(estimator: Any, dtype: np.dtype) -> Any:
    model = model_of(estimator)
    _check_size(_BYTES_PER_NODE * count_nodes(model))
    used = split_columns(model).tolist()
    model = replace(model, trees=tuple(model.trees))  # unpacked once
    if dtype == np.float32:
        others = [at for at, kind in model.schema.types.items() if kind.kind != "number"]
        model = replace(model, trees=[for_rounded_input(tree, others) for tree in model.trees])

    proto = empty_model()
    graph = Graph(proto.graph, type(estimator).__name__)
    cells, place = add_inputs(graph, model.schema, used, dtype, cleanings_of(estimator))
    trees = [splits_of(nodes_of(model, index)) for index in range(len(model.trees))]
    attributes = ensemble_attributes(trees, place)
    is_decided = len(trees) == 1 and model.trees[0].decision is not None
    leaves = None if is_decided else _single_additions(model, trees)
    answer = None
    if leaves is None:
        total, place_of_leaf = _total_by_lookup(graph, cells, attributes, model, trees)
        if is_decided:
            answers = predictions_of(model.trees[0], model.target, trees[0].ends)[:, 0]
            answer = graph.apply("Gather", graph.constant(answers, np.int64), place_of_leaf)
    else:
        total = _ensemble(graph, cells, attributes, model.target.width, *leaves)
    if len(trees) > 1:
        total = graph.apply("Div", total, graph.constant(len(trees), np.float64))
    _add_outputs(graph, total, answer, model)

    notes: dict[str, Any] = {
        "columns": model.schema.names,
        "classes": labels_of(model),
        "units": training_file_of(estimator).get("units"),
        "least_onnxruntime": LEAST_RUNTIME,
    }
    texts = {key: json.dumps(value, default=decoded) for key, value in notes.items() if value}
    onnx.helper.set_model_props(proto, texts)
    return proto


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise ValueError(
            f"This model needs about {size:,} bytes, and an ONNX model holds {MOST_BYTES:,}. "
            "Use fewer or smaller trees."
        )


def _single_additions(
    model: Model, trees: Sequence[Splits]
) -> tuple[NDArray[Any], NDArray[np.float64]] | None:
    """The one total that each leaf adds to, and what it adds, if the model is that simple.

    A runtime adds up trees in any order. For classes that is safe only if each leaf adds 1: other
    sums round, and a tie could then fall another way than in `predict`.
    """
    # ONNX Runtime merges neighbouring tests of membership whose leaves add the same amounts, even
    # to different totals. With a lookup, no two leaves have the same amount.
    if model.target.n_outputs > 1 or any(splits.members for splits in trees):
        return None
    targets, amounts = [], []
    for tree, splits in zip(model.trees, trees, strict=True):
        if isinstance(tree.node_values, Shares):
            if (labels := sole_classes(tree.node_values, splits.ends)) is None:
                return None
            targets.append(labels.astype(np.int64))
            amounts.append(np.ones(len(labels)))
        else:
            targets.append(np.zeros(len(splits.ends), np.int64))
            amounts.append(tree.node_values[splits.ends, 0])
    return np.concatenate(targets), np.concatenate(amounts)


def _ensemble(
    graph: Graph,
    cells: str,
    attributes: Attributes,
    n_targets: int,
    targets: NDArray[Any],
    amounts: NDArray[np.float64],
) -> str:
    leaves = {"n_targets": n_targets, "leaf_targetids": targets, "leaf_weights": amounts}
    return graph.apply("TreeEnsemble", cells, domain=ML, **attributes, **leaves)


def _total_by_lookup(
    graph: Graph, cells: str, attributes: Attributes, model: Model, trees: Sequence[Splits]
) -> tuple[str, str]:
    """Each tree names a row of one table of values, and the rows are added in the trees' order.

    Gives the total, and the row that the last tree named.
    """
    counts, width = [len(tree.ends) for tree in trees], model.target.width
    _check_size(sum(counts) * (8 * width + 2 * _BYTES_PER_NODE))
    values = [tree.values(splits.ends) for tree, splits in zip(model.trees, trees, strict=True)]
    table = graph.constant(np.concatenate(values), np.float64)
    targets, places = np.repeat(np.arange(len(trees)), counts), np.arange(float(sum(counts)))
    found = graph.cast(_ensemble(graph, cells, attributes, len(trees), targets, places), np.int64)
    total = ""
    for index in range(len(trees)):
        rows = graph.apply("Gather", found, graph.constant(index, np.int64), axis=1)
        value = graph.apply("Gather", table, rows)
        total = graph.apply("Add", total, value) if total else value
    return total, rows


def _add_outputs(graph: Graph, mean: str, answer: str | None, model: Model) -> None:
    """`answer` is the position of the predicted class, if that is not the likeliest."""
    target = model.target
    if target.classes is None:
        if target.n_outputs > 1:
            return graph.output("prediction", mean, np.float64, [ROWS, target.n_outputs])
        flat = graph.apply("Squeeze", mean, graph.constant([1], np.int64))
        return graph.output("prediction", flat, np.float64, [ROWS])

    first = 0
    for suffix, labels in zip(output_suffixes(target), labels_of(model), strict=True):
        shares = mean
        if target.n_outputs > 1:
            own = graph.constant(np.arange(first, first := first + len(labels)), np.int64)
            shares = graph.apply("Gather", mean, own, axis=1)
        classes = _label_array(labels)
        position = answer or graph.apply("ArgMax", shares, axis=1, keepdims=0)
        label = graph.apply("Gather", graph.constant(classes, classes.dtype), position)
        graph.output(f"prediction{suffix}", label, classes.dtype, [ROWS])
        graph.output(f"probabilities{suffix}", shares, np.float64, [ROWS, len(labels)])


def _label_array(labels: list[Any]) -> NDArray[Any]:
    if isinstance(labels[0], str | bytes):
        return np.array(list(map(decoded, labels)), object)
    array = np.array(labels)
    if array.dtype.kind not in "biuf" or array.tolist() != labels:
        raise ValueError(f"ONNX has no type for labels such as {labels[-1]!r}.")
    return array
