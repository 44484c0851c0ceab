"""However its arrays lie in memory, a table gives the same model and the same predictions."""

import numpy as np
import pytest
from scipy.sparse import csc_array, csr_array
from support.stressed import KINDS, answers, models, table

X, Y = table(1500)
WEIGHTS = np.random.default_rng(0).lognormal(size=len(X))


def read_only(array, _):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def strided(array, _):
    return np.stack([array + 1, array], axis=-1)[..., 1]


def backwards(array, _):
    return np.flip(np.flip(array).copy())


def by_column(array, _):
    return np.asfortranarray(array)


def byte_swapped(array, _):
    return array.astype(array.dtype.newbyteorder())


def misaligned(array, _):
    return np.frombuffer(b" " + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def memory_mapped(array, folder):
    """Writing to it would end the process."""
    file = folder / f"{len(list(folder.iterdir()))}.npy"
    np.save(file, array)
    return np.load(file, mmap_mode="r")


LAYOUTS = [read_only, strided, backwards, by_column, byte_swapped, misaligned, memory_mapped]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", KINDS)
def test_dense_tables_targets_and_weights(kind, dtype, tmp_path):
    plain = [array.astype(dtype) for array in (X, Y, WEIGHTS)]
    model = models(2)[kind].fit(*plain)
    expected = answers(model, plain[0]), answers(model, plain[0][:1])
    for layout in LAYOUTS:
        arrays = [layout(array.copy(), tmp_path) for array in plain]
        model.fit(*arrays)
        found = answers(model, arrays[0]), answers(model, arrays[0][:1])
        assert found == expected, layout.__name__
        for array, before in zip(arrays, plain, strict=True):
            np.testing.assert_array_equal(array, before)


@pytest.mark.parametrize("sparse_array", [csr_array, csc_array])
@pytest.mark.parametrize("kind", ["tree", "C4.5"])
def test_the_arrays_of_sparse_tables(kind, sparse_array, tmp_path):
    dense = np.where(X < 0, 0, X)
    model = models(2)[kind]
    expected = answers(model.fit(dense, Y), dense)
    for layout in (read_only, strided, misaligned, memory_mapped):
        sparse = sparse_array(dense)
        for name in ("data", "indices", "indptr"):
            setattr(sparse, name, layout(getattr(sparse, name), tmp_path))
        assert answers(model.fit(sparse, Y), sparse) == expected, layout.__name__
