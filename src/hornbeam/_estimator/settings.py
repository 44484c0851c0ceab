"""The parameters of a CART tree or forest, resolved against the data."""

from collections.abc import Mapping
from math import ceil, inf, isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._cart.orders.learning import BAGGED_FOREST, FOREST, ONE_TREE
from hornbeam._cart.settings import CartSettings
from hornbeam._data.schema import Target
from hornbeam._data.table import Table
from hornbeam._estimator.parameters import is_int
from hornbeam._model.criteria import criterion_names
from hornbeam._threads import thread_count

_LARGEST = 1 << 31  # As a limit, it is more than any table or tree can reach.
_CELLS_PER_THREAD = 15_000  # With fewer for each, threads cost more than they save.
_CAUTIONS = {None: ONE_TREE, False: FOREST, True: BAGGED_FOREST}  # By `bootstrap`.


def rows_for(limit: float, n_rows: int) -> int:
    """A limit that is a count, or a share of the rows, as a count."""
    return min(int(limit), _LARGEST) if is_int(limit, -inf) else ceil(limit * n_rows)


def columns_for(max_features: Any, n_columns: int, classify: bool) -> int:
    if max_features == "sqrt" or (max_features == "auto" and classify):
        return isqrt(n_columns)
    if max_features == "log2":
        return max(1, n_columns.bit_length() - 1)
    if max_features is None or max_features == "auto":
        return n_columns
    return int(max_features) if is_int(max_features, 1) else max(1, int(max_features * n_columns))


def seed_of(random_state: Any) -> int:
    """An int is itself. A generator, or for None NumPy's global one, gives its next draw."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(_LARGEST - 1))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(_LARGEST - 1))
    return int(random_state)


def seed_of_tree(random_state: Any, settings: CartSettings, table: Table) -> int:
    """A tree that draws nothing is the same on every run, and leaves NumPy's generator alone."""
    is_random = settings.draws_cuts or settings.max_features < table.n_columns
    return seed_of(random_state) if is_random or random_state is not None else 0


def threads_for(n_jobs: int | None, table: Table, n_trees: int = 1) -> int:
    useful = n_trees * table.n_stored_cells // _CELLS_PER_THREAD
    return min(thread_count(n_jobs), useful) if useful > 1 else 1


def settings_of(
    estimator: Any, splitter: str, table: Table, target: Target, n_rows: int = 0
) -> CartSettings:
    """From parameters that have been checked. A share is of `n_rows`, or else of the table's."""
    classify, max_leaves = target.classes is not None, estimator.max_leaf_nodes
    min_impurity = getattr(estimator, "min_impurity_split", None)
    return CartSettings(
        criterion=criterion_names(classify)[estimator.criterion],
        draws_cuts=splitter == "random",
        max_features=columns_for(estimator.max_features, table.n_columns, classify),
        max_depth=min(int(estimator.max_depth or _LARGEST), _LARGEST),
        min_split_rows=max(2, rows_for(estimator.min_samples_split, n_rows or table.n_rows)),
        min_leaf_rows=rows_for(estimator.min_samples_leaf, n_rows or table.n_rows),
        min_leaf_share=float(estimator.min_weight_fraction_leaf),
        min_decrease=float(estimator.min_impurity_decrease),
        min_impurity=-inf if min_impurity is None else float(min_impurity),
        max_leaves=None if max_leaves is None else min(int(max_leaves), _LARGEST),
        ccp_alpha=float(estimator.ccp_alpha),
        directions=_directions(estimator.monotonic_cst, table, target),
        caution=_CAUTIONS[getattr(estimator, "bootstrap", None)],
    )


def _directions(constraints: Any, table: Table, target: Target) -> NDArray[np.int8] | None:
    if constraints is None:
        return None
    if target.n_outputs > 1:
        raise ValueError("Monotonicity constraints are not supported with multiple outputs.")
    if target.width > 2:
        raise ValueError(
            "Monotonicity constraints are not supported with multiclass classification."
        )
    if isinstance(constraints, Mapping):
        if unknown := [name for name in constraints if name not in (table.names or ())]:
            raise ValueError(f"monotonic_cst names columns that X does not have: {unknown}.")
        constraints = [constraints.get(name, 0) for name in table.names or range(table.n_columns)]
    directions = np.asarray(constraints, object)
    if directions.shape != (table.n_columns,):
        raise ValueError(
            f"monotonic_cst has shape {directions.size} but the input data X has "
            f"{table.n_columns} features."
        )
    if wrong := [value for value in directions.tolist() if value not in (-1, 0, 1)]:
        raise ValueError(
            f"monotonic_cst must be None or an array-like of -1, 0 or 1, but holds {wrong[:5]}."
        )
    for column, kind in table.types.items():
        if kind.is_unordered and directions[column]:
            name = table.names[column] if table.names else column
            raise ValueError(
                "Categorical features cannot have monotonic constraints unless they are ordered: "
                f"set monotonic_cst to 0 for column {name!r}."
            )
    return directions.astype(np.int8) if directions.any() else None
