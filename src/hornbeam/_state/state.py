"""The versioned state of an estimator, which pickles and model files both hold.

It is made of built-ins and arrays of the general tree, never of the predictor's layout, so that
every later release can read it. docs/file-format.md describes each entry.
"""

import inspect
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from datetime import date, timedelta
from functools import cache, cached_property
from operator import eq
from typing import Any, ClassVar, Self, get_args

import numpy as np

import hornbeam
from hornbeam._data.schema import ColumnType, Kind, Schema, Target
from hornbeam._model.batches import PackedTrees, pack_trees
from hornbeam._model.counts import with_evident_counts
from hornbeam._model.criteria import criterion_names
from hornbeam._model.model import Algorithm, Model
from hornbeam._state.batch_checks import checked_batch
from hornbeam._state.checks import bounded, native, part, require

FORMAT = 2


_LABEL = int | float | str | bytes | date | timedelta

State = dict[str, Any]


class Stateful:
    """Pickles an estimator as versioned state.

    What `_adopt` sets and what a `cached_property` holds follow from the model, so they are left
    out. All else in `__dict__` is kept: parameters, other fitted attributes, a user's own notes.
    """

    _model: Model | None
    _stored: ClassVar[tuple[str, ...]] = ()
    """The private attributes that a model file keeps. Their names are part of the format."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # A pickle names its class's module, and only the public ones are promised to stay.
        home = hornbeam._HOMES.get(cls.__name__)
        if home and cls.__module__.startswith(home + "."):
            cls.__module__ = home

    def _adopt(self, model: Model) -> Any:
        raise NotImplementedError

    def _without_caches(self) -> State:
        cls: Any = type(self)
        caches = _caches(cls)
        return {name: value for name, value in vars(self).items() if name not in caches}

    def __getstate__(self) -> State:
        cls: Any = type(self)
        model, kept = self._model, self._without_caches()
        parameters = {name: kept.pop(name) for name in parameter_defaults(cls) if name in kept}
        kept.pop("_model", None)
        if model is not None:
            probe = object.__new__(cls)
            vars(probe).update(parameters)
            probe._adopt(model)
            kept = {name: value for name, value in kept.items() if name not in vars(probe)}
        return {
            "format": FORMAT,
            "release": hornbeam.__version__,
            "parameters": parameters,
            "attributes": kept,
            "model": None if model is None else _model_state(model),
        }

    def __setstate__(self, state: State) -> None:
        check_format(state)
        stored = part(state, "model", dict | None)
        model = None if stored is None else _read_model(stored)
        cls: Any = type(self)
        vars(self).update(parameter_defaults(cls) | part(state, "parameters", dict))
        if model is not None:
            if state["format"] == 1 and model.target.classes is not None:
                model = _from_format_1(model, vars(self).get("monotonic_cst"))
            self._adopt(model)
        vars(self).update(part(state, "attributes", dict) | vars(self))

    def __copy__(self) -> Self:
        # The default would pack and unpack every tree.
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        if (model := self._model) is not None:
            # Trees never change, so they are shared. A forest's member keeps only its own.
            target = replace(model.target, classes=deepcopy(model.target.classes, memo))
            trees = model.trees if model.is_forest else tuple(model.trees)
            memo[id(model)] = replace(model, target=target, trees=trees)
        vars(twin).update(deepcopy(self._without_caches(), memo))
        return twin


@cache
def parameter_defaults(cls: type) -> dict[str, Any]:
    return {
        name: None if parameter.default is parameter.empty else parameter.default
        for name, parameter in inspect.signature(cls).parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


@cache
def _caches(cls: type) -> frozenset[str]:
    members = inspect.getmembers_static(cls, lambda member: isinstance(member, cached_property))
    return frozenset(name for name, _ in members)


def check_format(state: Any) -> None:
    version = part(state, "format", int)
    require(version >= 1, "its format has no valid number")
    if version > FORMAT:
        raise ValueError(
            f"This model was stored by a newer release of hornbeam, in format {version}. "
            f"Release {hornbeam.__version__} reads formats up to {FORMAT}: upgrade it."
        )


def _from_format_1(model: Model, monotonic_cst: Any) -> Model:
    """Format 1 stored no counts. Each tree gets them only if its own numbers leave no doubt."""
    trees: Any = (with_evident_counts(tree, monotonic_cst) for tree in model.trees)
    return replace(
        model, trees=pack_trees(replace(model, trees=trees)) if model.is_forest else (*trees,)
    )


def _model_state(model: Model) -> State:
    schema, target = model.schema, model.target
    return {
        "algorithm": model.algorithm,
        "criterion": model.criterion,
        "is_forest": model.is_forest,
        "columns": {
            "blanks": schema.blanks,
            "rows": schema.n_rows,
            "names": _listed(schema.names),
            "types": [
                {
                    "column": int(column),
                    "kind": kind.kind,
                    "categories": list(kind.categories),
                    "ordered": bool(kind.ordered),
                    "time_zone": kind.time_zone,
                    "commonest": list(kind.commonest),
                }
                for column, kind in schema.types.items()
            ],
        },
        "target": {
            "n_outputs": int(target.n_outputs),
            "classes": _listed(target.classes),
            "names": _listed(target.names),
        },
        "trees": [dict(batch) for batch in pack_trees(model).batches],
    }


def _listed(values: tuple[Any, ...] | None) -> list[Any] | None:
    return None if values is None else list(values)


def _read_model(state: State) -> Model:
    schema = _read_schema(part(state, "columns", dict))
    target = _read_target(part(state, "target", dict))
    algorithm, criterion = part(state, "algorithm", str), part(state, "criterion", str)
    is_forest = part(state, "is_forest", bool)
    require(algorithm in get_args(Algorithm), "its algorithm is unknown")
    criteria = criterion_names(classify=target.classes is not None).values()
    require(criterion in criteria, "its criterion does not suit its target")
    if algorithm != "cart":
        one_label = target.classes is not None and target.n_outputs == 1
        require(one_label and not is_forest, "ID3 and C4.5 models are one tree for one label")
    batches = [
        checked_batch(each, schema, target, algorithm) for each in part(state, "trees", list)
    ]
    trees: Any = PackedTrees(batches, target.width, keep=not is_forest)
    require(batches and (is_forest or len(trees) == 1), "it has the wrong number of trees")
    return Model(schema, target, trees, criterion, algorithm, is_forest)


def _read_schema(state: State) -> Schema:
    blanks = bounded(state, "blanks", None, 0, 2**62).astype(np.int64)
    require(len(blanks), "it has no columns")
    types = {}
    for entry in part(state, "types", list):
        column = part(entry, "column", int)
        require(0 <= column < len(blanks), "a type belongs to no column")
        types[column] = _read_column_type(entry)
    n_rows = part(state, "rows", int | None) if "rows" in state else None  # not in format 1
    return Schema(blanks, _read_names(state, len(blanks)), types, n_rows)


def _read_column_type(state: State) -> ColumnType:
    kind, categories = part(state, "kind", str), tuple(part(state, "categories", list))
    require(kind in get_args(Kind), "a column has an unknown type")
    require(kind == "category" or not categories, "a column that has no categories lists some")
    require(
        _are_distinct(categories, int | float | str),
        "the categories of a column are not distinct values",
    )
    ordered, time_zone = part(state, "ordered", bool), part(state, "time_zone", str | None)
    require(kind == "datetime" or time_zone is None, "a column that holds no times has a zone")
    commonest = tuple(part(state, "commonest", list)) if "commonest" in state else ()
    require(
        _are_distinct(commonest, int) and all(0 <= code < len(categories) for code in commonest),
        "the commonest categories of a column are not among its categories",
    )
    return ColumnType(kind, categories, ordered, time_zone, commonest)


def _read_target(state: State) -> Target:
    n_outputs = part(state, "n_outputs", int)
    require(n_outputs >= 1, "it has no outputs")
    classes = part(state, "classes", list | None)
    if classes is not None:
        require(len(classes) == n_outputs, "its classes do not match its outputs")
        for labels in classes:
            is_list = isinstance(labels, np.ndarray) and labels.ndim == 1 and len(labels)
            require(
                is_list and _are_distinct(labels.tolist(), _LABEL), "its classes are not distinct"
            )
        classes = tuple(native(labels).copy() for labels in classes)
    return Target(n_outputs, classes, _read_names(state, n_outputs))


def _read_names(state: State, count: int) -> tuple[str, ...] | None:
    names = part(state, "names", list | None)
    if names is None:
        return None
    is_text = all(isinstance(name, str) for name in names)
    require(is_text and len(names) == count, "its names are not one text for each column")
    return tuple(names)


def _are_distinct(values: Sequence[Any], kinds: Any) -> bool:
    are_plain = all(issubclass(kind, kinds) for kind in set(map(type, values)))
    return are_plain and all(map(eq, values, values)) and len(set(values)) == len(values)
