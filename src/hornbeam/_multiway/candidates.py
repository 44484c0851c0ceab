"""The splits that compete at one node, with the figures of a hand calculation."""

from typing import NamedTuple

import numpy as np

from hornbeam._model.nodes import Nodes
from hornbeam._multiway.encoding import Encoding, Floats
from hornbeam._multiway.fitting import MultiwaySettings
from hornbeam._multiway.search import search_rows
from hornbeam._numerics.preorder import NONE


class CandidateSplit(NamedTuple):
    """The best split that one column offers at a node. Gains and entropies are in bits."""

    column: str
    threshold: float | None
    """None for a split with a branch per value, and where a column offers no split."""
    gain: float
    """The information gain among the rows with a value, times their share of the weight."""
    penalty: float
    """What C4.5 takes off a threshold's gain: log2(thresholds tried) / the node's weight."""
    split_info: float
    """The entropy of the branches' weights, with C4.5's blanks as one more branch."""
    gain_ratio: float
    """(gain - penalty) / split_info, and 0 if that is not positive."""
    eligible: bool
    """Whether it may compete. C4.5 wants two heavy enough branches and an average gain."""
    chosen: bool
    """Whether growing would pick it, leaving aside `max_depth` and pruning."""


def list_candidates(
    encoding: Encoding, settings: MultiwaySettings, shares: Floats, nodes: Nodes
) -> list[CandidateSplit]:
    """`shares` says how much of each of the encoding's rows is at the node."""
    rows = np.flatnonzero(shares)
    search = search_rows(encoding.sample, rows, shares[rows], settings.min_leaf_weight)
    rules, tally = settings._replace(max_depth=None).rules_for(encoding), search.tally
    least_gain = rules.least_gain(search.candidates)
    may_split = rules.may_split(tally.weight(), tally.errors(), 0)
    chosen = rules.choose(search.candidates) if may_split else NONE
    listed = []
    for column in range(len(search.candidates)):
        found, threshold, ratio = search.candidates[column], None, 0.0
        if found.split_info > 0:
            ratio = max(found.gain, 0.0) / found.split_info
            if column not in encoding.branch_codes:
                low, high = np.array([[found.cut], [found.above_cut]])
                threshold = encoding.place_thresholds(column, low, high)[1].item()
        listed.append(
            CandidateSplit(
                column=nodes.name_of(column),
                threshold=threshold,
                gain=found.gain + found.penalty,
                penalty=found.penalty,
                split_info=found.split_info,
                gain_ratio=ratio,
                eligible=found.is_valid and found.gain >= least_gain,
                chosen=column == chosen,
            )
        )
    return listed
