"""The sorting network against NumPy, at every length of a block."""

import numpy as np
import pytest

from hornbeam._cart.search.blocks import BLOCK_ROWS
from hornbeam._cart.search.simd_sort import sort_lanes
from hornbeam._jit import Int32s, Record, entry, forced_mode, record


@record
class Keys(Record):
    keys: Int32s


@entry
def sort(job: Keys, count: int, is_full: bool) -> None:
    sort_lanes(job.keys, count, is_full)


@pytest.mark.parametrize("n_lanes", [4, 8])
def test_each_lane_is_sorted(n_lanes):
    rng = np.random.default_rng(0)
    for count in range(1, BLOCK_ROWS + 1):
        keys = rng.integers(rng.choice([5, 2**31]), size=(count + 7, 8), dtype=np.int32)
        expected = np.sort(keys[:count, :n_lanes], axis=0)
        with forced_mode("compiled"):
            sort(Keys(keys=keys.reshape(-1)), count, n_lanes == 8)
        assert np.array_equal(keys[:count, :n_lanes], expected), count
