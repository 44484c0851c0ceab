"""Fits one ID3 or C4.5 tree: grow, place the thresholds, prune, assemble."""

from typing import NamedTuple

import numpy as np

from hornbeam._engine.multiway.choice import Rules, new_rules
from hornbeam._engine.multiway.draft import NONE, Draft
from hornbeam._engine.multiway.grow import grow
from hornbeam._engine.multiway.prune import prune
from hornbeam._growth.multiway.assembly import assemble
from hornbeam._growth.multiway.encoding import Encoding
from hornbeam._model.tree import Tree

_BETWEEN_FALSE_AND_TRUE = 0.5


class Settings(NamedTuple):
    """The defaults of the last three are ID3's."""

    is_c45: bool
    max_depth: int | None
    min_leaf_weight: float = 0.0
    confidence: float | None = None
    """None for no pruning."""
    raises_subtrees: bool = False

    def rules_for(self, encoding: Encoding) -> Rules:
        return new_rules(encoding.sample, self.is_c45, self.min_leaf_weight, self.max_depth)


def fit_tree(encoding: Encoding, settings: Settings, n_classes: int, n_threads: int) -> Tree:
    draft = grow(encoding.sample, settings.rules_for(encoding), n_threads)
    _place_thresholds(draft, encoding)
    if settings.confidence is not None:
        nodes = draft.nodes.table[: draft.n_nodes]
        tested = np.unique(nodes["column"][nodes["child"] != NONE])
        is_complete = encoding.are_complete(tested[encoding.blanks[tested] > 0])
        prune(draft, encoding.sample, is_complete, settings.confidence, settings.raises_subtrees)
    return assemble(draft, encoding, n_classes)


def _place_thresholds(draft: Draft, encoding: Encoding) -> None:
    """This comes before pruning, because raising sends rows to cuts that were made without them."""
    nodes = draft.nodes.table[: draft.n_nodes]
    nodes["threshold"] = np.nan
    splits = np.flatnonzero(nodes["child"] != NONE)
    splits = splits[np.argsort(nodes["column"][splits])]
    columns, firsts = np.unique(nodes["column"][splits], return_index=True)
    for column, users in zip(columns.tolist(), np.split(splits, firsts)[1:], strict=True):
        if column not in encoding.branch_codes:
            nodes["cut"][users], nodes["threshold"][users] = encoding.place_thresholds(
                column, nodes["cut"][users], nodes["above_cut"][users]
            )
        elif encoding.table.types[column].kind == "boolean":
            nodes["threshold"][users] = _BETWEEN_FALSE_AND_TRUE
