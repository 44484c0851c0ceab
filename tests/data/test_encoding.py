import numpy as np
import pytest

from hornbeam._data.encoding import codes as encoding
from hornbeam._data.encoding.codes import rank_bytes, rank_table
from hornbeam._data.reading import read_training_table
from hornbeam._jit import forced_mode


def clusters(rng, n, size):
    """Values so near to each other that they are first given the same code."""
    centres = rng.normal(size=n // size + 1).repeat(size)[:n]
    return rng.permutation(centres * (1 + rng.integers(0, size, n) * 2.0**-51))


def awkward_columns(rng, n):
    normal = rng.normal(size=n)
    return np.column_stack(
        [
            normal,
            np.round(normal, 1),
            rng.integers(-5, 6, n),
            rng.integers(0, 10**9, n),
            1e15 + rng.integers(0, 3000, n),
            np.where(rng.random(n) < 0.01, 0, 1 + rng.integers(0, 50, n) * 2.0**-52),
            np.where(rng.random(n) < 0.3, np.nan, normal),
            np.where(rng.random(n) < 0.3, np.nan, rng.integers(0, 3, n)),
            rng.choice([-np.inf, -1e308, -5e-324, -0.0, 0.0, 5e-324, 1e308, np.inf, np.nan], n),
            np.full(n, np.nan),
            np.full(n, np.inf),
            np.zeros(n),
            np.sort(np.exp(20 * normal)),
            np.where(rng.random(n) < 0.005, rng.choice([-np.inf, -0.0, 0.0, 5e-324], n), normal),
            rng.integers(0, n // 3 + 1, n) / 7,
            1 + rng.integers(0, 2**23, n) * 2.0**-23,
            *(clusters(rng, n, size) for size in (2, 4, 40)),
        ]
    )


@pytest.mark.parametrize(
    ("mode", "n"),
    [("interpreted", 1), ("interpreted", 1100), ("compiled", 300), ("compiled", 70_000)],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("arrange", [np.ascontiguousarray, np.asfortranarray, lambda X: X[::-1]])
@pytest.mark.parametrize("may_interpolate", [False, True])
def test_codes_keep_the_order_and_the_ties_of_each_column(mode, n, dtype, arrange, may_interpolate):
    with np.errstate(over="ignore"):
        X = arrange(awkward_columns(np.random.default_rng(n), n).astype(dtype))
    with forced_mode(mode):
        ranks = rank_table(read_training_table(X, None), 2, may_interpolate=may_interpolate)
    for values, codes in zip(X.T, ranks.cells.T, strict=True):
        known = ~np.isnan(values)
        np.testing.assert_array_equal(codes > 0, known)
        expected = np.unique(values[known], return_inverse=True)[1]
        np.testing.assert_array_equal(np.unique(codes[known], return_inverse=True)[1], expected)
    compare = np.greater_equal if may_interpolate else np.equal
    assert compare(ranks.top, ranks.cells.max(axis=0)).all()
    np.testing.assert_array_equal(ranks.blanks, np.isnan(X).sum(axis=0))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_smooth_columns_are_spread_evenly_whatever_their_shape(dtype):
    rng, n = np.random.default_rng(0), 70_000
    normal = rng.normal(size=n)
    X = np.column_stack([normal, np.exp(3 * normal), 500 + normal, clusters(rng, n, 2)])
    ranks = rank_table(read_training_table(X.astype(dtype), None), 1, may_interpolate=True)
    assert ranks.top.min() > 2**30
    for codes, top in zip(ranks.cells.T, ranks.top, strict=True):
        assert np.histogram(codes, 50, (0, top))[0].max() < 2 * n / 50


def test_pixels_take_one_byte():
    X = np.arange(512).reshape(256, 2) // 2
    ranks = rank_table(read_training_table(X, None), 1, always_reserve_zero=False)
    assert ranks.cells.dtype == np.uint8
    np.testing.assert_array_equal(ranks.cells, X)


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("cheap_cells", [1, 200_000])
def test_a_table_coded_in_rounds_gets_the_same_codes(monkeypatch, n_threads, cheap_cells):
    """The later columns need wider codes than those that have been written by then."""
    rng, n = np.random.default_rng(0), 9001
    parts = rng.integers(0, 9, (n, 31)), rng.integers(0, 999, (n, 21)), rng.normal(size=(n, 9))
    table = read_training_table(np.column_stack(parts), None)
    whole = rank_table(table, 1, may_interpolate=True)
    monkeypatch.setattr(encoding, "_CHEAP_CELLS", cheap_cells)
    monkeypatch.setattr(encoding, "_CELLS_TO_JOIN", 1)
    in_rounds = rank_table(table, n_threads, may_interpolate=True)
    np.testing.assert_array_equal(in_rounds.memory, whole.memory)
    np.testing.assert_array_equal(whole.cells[:, :31], parts[0] + 1)


@pytest.mark.parametrize("dtype", [np.uint8, np.bool_])
@pytest.mark.parametrize("order", "CF")
def test_bytes_get_the_codes_of_any_other_numbers(dtype, order):
    rng = np.random.default_rng(0)
    X = rng.integers(0, rng.integers(1, 200, 60), (300, 60)) + rng.integers(0, 3, 60)
    table = read_training_table(X.astype(dtype, order), None)
    expected = rank_table(table, 1, always_reserve_zero=False)
    for found, wanted in zip(rank_bytes(table), expected, strict=True):
        np.testing.assert_array_equal(found, wanted, strict=True)
