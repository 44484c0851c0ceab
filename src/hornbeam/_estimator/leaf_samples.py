"""What a quantile forest keeps of its training rows, and how its intervals are calibrated."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.blocks import RowReader
from hornbeam._estimator.out_of_bag import Samples
from hornbeam._estimator.problem import Problem
from hornbeam._metrics import Floats
from hornbeam._model.batches import batches_of
from hornbeam._model.model import Model
from hornbeam._numerics.units import in_range
from hornbeam._predict.binary_predictor import BinaryPredictor
from hornbeam._predict.quantile_predictor import LeafSamples
from hornbeam._predict.samples import Arrivals, map_arrivals
from hornbeam._state.checks import bounded, native, part, require

OTHER_ROWS = (
    "warm_start cannot add to this quantile forest, since it needs to know which of these rows "
    "each tree drew. Use the same rows and bootstrap, and a forest that is not from a model file."
)
_LARGEST = np.finfo(np.float64).max


def collect_samples(
    predictor: BinaryPredictor,
    problem: Problem,
    rows: RowReader,
    samples: Samples | None,
    n_jobs: int | None,
) -> tuple[LeafSamples, NDArray[np.intp]]:
    """The rows in each leaf, and where each row of the table is among their `targets`.

    Without `samples`, every tree has every row that has a weight.
    """
    n_rows, weights = rows.n_rows, problem.weights
    order = problem.y[:, 0].argsort(kind="stable")
    places = np.empty(n_rows, np.intp)
    places[order] = np.arange(n_rows)
    if samples is None:
        bits = np.packbits(np.ones(n_rows, bool) if weights is None else weights > 0, 0, "little")
        drawn = np.tile(bits, (len(predictor.trees), 1))
    else:
        drawn = ~samples.voters
    shift = n_rows.bit_length()

    def collect(arrivals: Arrivals) -> tuple[NDArray[Any], NDArray[Any] | None]:
        is_drawn = np.unpackbits(drawn[arrivals.trees], 1, n_rows, "little").view(bool)
        keys = arrivals.leaves + arrivals.roots[:, np.newaxis]
        keys <<= shift
        keys |= places
        keys = keys.ravel().take(np.flatnonzero(is_drawn))
        keys.sort()
        sizes, nodes = arrivals.batch["size"], slice(arrivals.roots[0], (keys[-1] >> shift) + 1)
        expected = np.where(sizes[nodes] == 1, arrivals.batch["rows"][nodes], 0)
        is_whole = nodes.stop == arrivals.roots[-1] + int(sizes[arrivals.roots[-1]])
        if not (is_whole and np.array_equal(np.bincount(keys >> shift)[nodes], expected)):
            raise ValueError(OTHER_ROWS)
        keys &= (1 << shift) - 1
        kept = keys.astype(np.min_scalar_type(n_rows))
        if samples is None:
            return kept, None
        counts = np.concatenate([*map(samples.counts_of, range(len(drawn))[arrivals.trees])])
        tops = np.arange(0, len(counts), n_rows).repeat(np.count_nonzero(is_drawn, axis=1))
        counts = counts.take(order.take(keys) + tops)
        return kept, counts.astype(np.min_scalar_type(counts.max()))

    kept, counts = zip(*map_arrivals(collect, predictor, rows, drawn, n_jobs), strict=True)
    found = LeafSamples(
        targets=problem.y.take(order, axis=0),
        rows=np.concatenate(kept),
        counts=None if samples is None else np.concatenate(counts),
        weights=None if weights is None else weights.take(order),
    )
    return found, places


def checked_samples(state: Any, model: Model) -> LeafSamples:
    """The samples in a stored state. The kernels trust what passes here."""
    targets = native(part(state, "targets", np.ndarray))
    is_table = targets.dtype == np.float64 and targets.shape[1:] == (model.target.n_outputs,)
    require(is_table and np.isfinite(targets).all(), "its targets are not a table of numbers")
    sizes = np.concatenate([batch["rows"][batch["size"] == 1] for batch in batches_of(model)])
    require(sizes.min() > 0, "a leaf has no rows")
    rows = bounded(state, "rows", int(sizes.sum()), 0, len(targets) - 1)
    counts = part(state, "counts", np.ndarray | None)
    weights = part(state, "weights", np.ndarray | None)
    if counts is not None:
        counts = bounded(state, "counts", len(rows), 1, 2**31)
    if weights is not None:
        weights = bounded(state, "weights", len(targets), 0, _LARGEST, "f").astype(np.float64)
        is_weighed = counts is not None or weights.take(rows.astype(np.intp)).min() > 0
        require(is_weighed, "a row in a leaf has no weight")
    return LeafSamples(targets, rows, counts, weights)


def least_depths(depths: Floats, weights: Floats | None, coverage: float) -> Floats:
    """For each output, the depth that a new target reaches with this probability."""
    weights = np.ones(len(depths)) if weights is None else in_range(weights)
    known = np.flatnonzero(~np.isnan(depths[:, 0]) & (weights > 0))
    if not len(known):
        raise ValueError(
            "predict_interval needs rows that some tree did not draw, and this forest has none. "
            "Fit it with more rows or more trees, or use predict(X, quantiles=[0.05, 0.95])."
        )
    # As in conformal prediction, the new row counts as one more.
    allowed = (1 - coverage) * (1 + 1 / len(known)) * (1 + 1e-12)
    least = []
    for own in depths.take(known, axis=0).T:
        order = own.argsort(kind="stable")
        passed = weights.take(known.take(order)).cumsum()
        least.append(own[order[max(passed.searchsorted(allowed * passed[-1], "right") - 1, 0)]])
    return np.array(least)
