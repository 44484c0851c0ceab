"""The error that each node would make as a leaf, for scoring a whole pruning path at once."""

import numpy as np

from hornbeam._engine.jit import Array, Record, entry, record

MISTAKES, ABSOLUTE_ERRORS, SQUARED_ERRORS = range(3)


@record
class _Errors(Record):
    kind: int
    parents: Array
    answers: Array
    leaves: Array
    truth: Array
    weights: Array
    totals: Array


@entry
def _add_errors(errors: _Errors) -> None:
    kind, parents, answers, totals = errors.kind, errors.parents, errors.answers, errors.totals
    for row in range(len(errors.leaves)):
        truth, weight = errors.truth[row], errors.weights[row]
        node = int(errors.leaves[row])
        while node >= 0:
            error = abs(answers[node] - truth)
            if kind == MISTAKES:
                error = min(error, 1.0)
            elif kind == SQUARED_ERRORS:
                error *= error
            totals[node] += weight * error
            node = int(parents[node])


def errors_as_leaf(
    kind: int, parents: Array, answers: Array, leaves: Array, truth: Array, weights: Array
) -> Array:
    """The weighted error that each node would make, as a leaf, on the rows that pass it."""
    errors = _Errors(
        kind=kind,
        parents=parents,
        answers=np.require(answers, np.float64, "C"),
        leaves=np.require(leaves, np.intp, "C"),
        truth=np.require(truth, np.float64, "C"),
        weights=np.require(weights, np.float64, "C"),
        totals=np.zeros(len(parents)),
    )
    _add_errors(errors, steps=2 * len(leaves) * len(parents).bit_length())
    return errors.totals
