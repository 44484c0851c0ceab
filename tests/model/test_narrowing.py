"""Stored arrays take the narrowest type that keeps every bit."""

import numpy as np
import pytest

from hornbeam._jit import forced_mode
from hornbeam._model.narrowing import narrowed


@pytest.mark.parametrize("mode", ["compiled", "interpreted"])
@pytest.mark.parametrize("place", [0, 40, 66])
@pytest.mark.parametrize(
    ("number", "dtype"),
    [
        (255, "u1"),
        (256, "u2"),
        (-1, "i1"),
        (2**31 - 1, "u4"),
        (-(2**31), "i4"),
        (2**31, "f4"),
        (2**31 + 1, "f8"),
        (-0.0, "f4"),
        (0.5, "f4"),
        (np.nan, "f4"),
        (-np.inf, "f4"),
        (1 + 2**-52, "f8"),
        (5e-324, "f8"),
        (1e300, "f8"),
    ],
)
def test_one_number_decides_the_type(mode, place, number, dtype):
    numbers = np.arange(67.0)
    numbers[place] = number
    with forced_mode(mode):
        stored = narrowed({"weight": numbers})["weight"]
    assert stored.dtype == dtype
    assert stored.astype(np.float64).tobytes() == numbers.tobytes()


@pytest.mark.parametrize("mode", ["compiled", "interpreted"])
def test_shares_become_tallies_only_if_all_of_them_are_whole(mode):
    rng = np.random.default_rng(0)
    n_labels = rng.integers(0, 20, 30)
    tally, owner = rng.integers(1, 99, n_labels.sum()), np.arange(30).repeat(n_labels)
    weight = np.bincount(owner, tally, 30)
    batch = {"weight": weight, "n_labels": n_labels, "share": tally / weight[owner]}
    with forced_mode(mode):
        np.testing.assert_array_equal(narrowed(dict(batch))["tally"], tally)
        batch["share"][-1] = np.nextafter(batch["share"][-1], 0)
        assert narrowed(dict(batch)).keys() == batch.keys()
