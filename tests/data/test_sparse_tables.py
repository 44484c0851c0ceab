from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from hornbeam._data.indices import Indices, are_canonical
from hornbeam._data.reading import read_table, read_training_table

DENSE = np.array([[0, 2.5, 0], [np.nan, 0, -1], [0, 0, np.nan], [np.nan, 0, 0]])


@pytest.mark.parametrize("container", [sp.coo_array, sp.coo_matrix])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
def test_every_format(container, form):
    X = container(DENSE).asformat(form)
    trained = read_training_table(X, "from_dtype")
    for table in (trained, read_table(X, trained.schema(), "Tree")):
        assert table.sparse.format in ("csr", "csc")
        assert_array_equal(table.sparse.toarray(), DENSE)
        assert_array_equal(table.schema().blanks, [2, 0, 1])
        assert_array_equal(table.cells(*np.indices(DENSE.shape)), DENSE)


@pytest.mark.parametrize("dtype", ["f8", "i8", "u1"])
def test_duplicates_are_summed_in_a_copy(dtype):
    indices = np.array([2, 0, 2], np.int64)
    X = sp.csr_array((np.array([1, 5, 2], dtype), indices, np.array([0, 3], np.int64)), (1, 3))
    table = read_training_table(X, None)
    assert (table.sparse.indices.tolist(), table.sparse.data.tolist()) == ([0, 2], [5.0, 3.0])
    assert table.sparse.dtype.kind == "f"
    assert (X.indices.tolist(), X.data.tolist(), X.dtype) == ([2, 0, 2], [1, 5, 2], dtype)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_indices_are_called_canonical_only_if_they_are(dtype):
    rng, answers = np.random.default_rng(0), set()
    for _ in range(500):
        X = sp.random_array((4, 9), density=rng.random(), format="csr", rng=rng)
        starts, places = X.indptr.astype(dtype), X.indices.astype(dtype)
        changed = places if len(places) and rng.random() < 0.5 else starts
        changed[rng.integers(len(changed))] += rng.choice([-40, -2, -1, 1, 2, 40])
        lines = [places[first:stop].tolist() for first, stop in pairwise(starts)]
        expected = [0, *sorted(starts[1:-1].clip(0, X.nnz)), X.nnz] == starts.tolist() and all(
            line == sorted(set(line) & set(range(9))) for line in lines
        )
        assert are_canonical(Indices(starts=starts, places=places), 9) == expected
        answers.add(expected)
    assert answers == {False, True}


def test_a_huge_table_stays_sparse():
    X = sp.csr_array(([1.0], ([5], [7])), (100_000, 200_000))
    table = read_training_table(X, "from_dtype")
    assert np.shares_memory(table.sparse.data, X.data)
    assert table.schema().n_columns == 200_000
    with pytest.raises(ValueError, match="must be dense"):
        read_training_table(X, "from_dtype", all_categories=True)


def test_a_sparse_frame_stays_sparse():
    X = pd.DataFrame(np.eye(120), columns=[f"w{n}" for n in range(120)])
    table = read_training_table(X.astype(pd.SparseDtype(float, 0)), "from_dtype")
    assert (table.sparse.nnz, table.names) == (120, tuple(X.columns))


@pytest.mark.parametrize(
    ("form", "array", "value"),
    [
        ("csr", "indices", 10**6),
        ("csc", "indices", -1),
        ("csr", "indptr", 10**6),
        ("coo", "col", 10**6),
        ("bsr", "indices", 10**6),
        ("bsr", "indptr", 10**6),
    ],
)
def test_corrupt_indices_are_refused(form, array, value):
    X = sp.coo_array(DENSE).asformat(form)
    getattr(X, array)[1] = value
    with pytest.raises(ValueError, match="not a well-formed sparse matrix"):
        read_training_table(X, None)


def test_sparse_columns_cannot_be_named_as_categories():
    with pytest.raises(ValueError, match="Column 1 is in categorical_features, but X is sparse"):
        read_training_table(sp.csr_array(DENSE), [1])


def test_zero_is_matched_as_a_category():
    table = read_training_table(DENSE, [2])
    new = read_table(sp.csr_array(DENSE), table.schema(), "Tree")
    assert_array_equal(new.matrix()[:, 2], [1, 0, np.nan, 1])
