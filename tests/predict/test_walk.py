"""The fast predictor against a plain walk, on made-up trees."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csc_array, csr_array
from support.walks import hard_cells, plain_leaves, plain_path, plain_values, random_model

from hornbeam._data.table import ArrayTable, ColumnTable, SparseTable
from hornbeam._jit import forced_mode
from hornbeam._model.batches import pack_trees
from hornbeam._model.model import by_output
from hornbeam._predict.dispatch import predictor_of

TARGETS = {
    "number": {},
    "numbers": {"n_outputs": 3},
    "one class": {"classes": [1]},
    "two classes": {"classes": [2]},
    "many classes": {"classes": [300]},
    "several labels": {"classes": [2, 5]},
}


@pytest.fixture(autouse=True, params=["interpreted", "compiled"])
def mode(request, monkeypatch):
    # Otherwise tables as small as these would only be copied, and in one piece.
    monkeypatch.setattr("hornbeam._predict.binary_predictor._FEW_CELLS", 64)
    monkeypatch.setattr("hornbeam._predict.binary_predictor._WINDOW_CELLS", 0)
    monkeypatch.setattr("hornbeam._predict.binary_predictor._WINDOW_ROWS", 61)
    with forced_mode(request.param):
        yield request.param


def table_of(cells):
    return (ArrayTable if isinstance(cells, np.ndarray) else SparseTable)(cells, None, {})


def check(model, cells, form=np.asarray, n_jobs=1):
    predictor, table = predictor_of(model), table_of(form(cells))
    leaves = plain_leaves(model, cells)
    values = plain_values(model, leaves)
    np.testing.assert_array_equal(predictor.leaves(table, n_jobs), leaves, strict=True)
    np.testing.assert_array_equal(predictor.values(table, n_jobs), values, strict=True)
    if model.target.classes:
        labels = np.transpose([part.argmax(axis=1) for part in by_output(values, model.target)])
        np.testing.assert_array_equal(predictor.labels(table, n_jobs), labels, strict=True)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("n_trees", [1, 7])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_cells_on_and_next_to_thresholds(target, n_trees, dtype):
    for seed, (n_rows, blanks) in enumerate([(1, 0), (5, 0.3), (150, 0), (150, 0.002), (90, 0.3)]):
        model = random_model(seed, n_trees, **TARGETS[target])
        check(model, hard_cells(model, n_rows, dtype, blanks, seed))


@pytest.mark.parametrize(
    "count", [2, 28, 29, 30, 31, 46, 47, 48, 49, 62, 63, 64, 65, 1000, 100_000]
)
def test_sets_of_categories_of_any_size(count):
    model = random_model(count, 5, classes=[3], categories=[count, count, 5])
    check(model, hard_cells(model, 300, np.float64))


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, csr_array])
@pytest.mark.parametrize("target", ["numbers", "two classes"])
def test_one_tree_with_categories(form, target):
    model = random_model(4, 1, categories=[5, 700], most_leaves=90, **TARGETS[target])
    check(model, hard_cells(model, 70, np.float32), form)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda cells: np.repeat(cells, 2, axis=1)[:, ::2],
        lambda cells: cells[::-1].copy()[::-1],
        lambda cells: cells.astype(">f8"),
        lambda cells: np.frombuffer(b"." + cells.tobytes(), offset=1).reshape(cells.shape),
        csr_array,
        csc_array,
    ],
)
@pytest.mark.parametrize("n_rows", [1, 3, 100])
def test_every_arrangement_of_the_cells(form, n_rows):
    model = random_model(1, 3)
    cells = hard_cells(model, n_rows, np.float64)
    cells[::2, ::2] = 0
    check(model, cells, form)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("categories", [[], [9]])
def test_trees_that_lean_left(form, categories):
    model = random_model(0, 4, classes=[2], categories=categories, most_leaves=300, leans_left=True)
    model.trees[0].threshold[0] = np.where(model.trees[0].column[0] < 4, -1, np.nan)
    assert predictor_of(model).layout.leans_left
    cells = hard_cells(model, 60, np.float64)
    cells[np.random.default_rng(0).random(cells.shape) < 0.7] = 0
    check(model, cells, form)


@pytest.mark.parametrize("dtypes", [["f4", "i2"], ["f4", "i8"], ["f8", "u1"]])
def test_columns_of_several_types_are_joined_only_where_a_split_tests_them(dtypes):
    model = random_model(6, 2, categories=[9] * 30, most_leaves=12)
    cells = hard_cells(model, 150, np.dtype(dtypes[0]), blanks=0)
    cells[:, 4:] = abs(cells[:, 4:])
    columns = [column.astype(dtypes[at >= 4]) for at, column in enumerate(cells.T)]
    assert not predictor_of(model).layout.is_tested.all()
    leaves = predictor_of(model).leaves(ColumnTable(columns, None, {}))
    np.testing.assert_array_equal(leaves, plain_leaves(model, cells))


def test_cells_that_lie_too_far_apart_for_lanes(monkeypatch):
    for module in "binary_predictor", "rows":
        monkeypatch.setattr(f"hornbeam._predict.{module}.REACH", 100)
    model = random_model(1, 3)
    check(model, hard_cells(model, 90, np.float64), np.asfortranarray)


def test_too_many_sets_of_categories_are_refused(monkeypatch):
    monkeypatch.setattr("hornbeam._predict.layout.MOST_SET_WORDS", 10)
    with pytest.raises(ValueError, match="sets of categories"):
        _ = predictor_of(random_model(0, 5, categories=[900])).layout


def test_more_trees_than_chains():
    model = random_model(0, 1100, classes=[3], most_leaves=3)
    check(model, hard_cells(model, 2, np.float64))


def test_trees_in_several_batches(monkeypatch):
    monkeypatch.setattr("hornbeam._model.batches.BATCH_NODES", 150)
    model = random_model(0, 12, classes=[4], categories=[200], most_leaves=60)
    packed = replace(model, trees=pack_trees(model))
    assert len(packed.trees.batches) > 3
    for each in (model, packed):
        check(each, hard_cells(model, 50, np.float64))


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("target", ["number", "many classes"])
def test_threads_and_batch_size_change_no_bit(mode, form, target):
    model = random_model(3, 9, **TARGETS[target])
    cells = hard_cells(model, 40, np.float64, blanks=0.02)
    picks = np.random.default_rng(0).integers(40, size=9001 if mode == "compiled" else 1100)
    expected = plain_values(model, plain_leaves(model, cells))[picks]
    for n_jobs in (1, 2, 5) if mode == "compiled" else (2,):
        values = predictor_of(model).values(table_of(form(cells[picks])), n_jobs)
        np.testing.assert_array_equal(values, expected)


def test_paths_list_the_nodes_of_each_tree_in_turn():
    model = random_model(5, 3, categories=[6])
    cells = hard_cells(model, 30, np.float64)
    paths = predictor_of(model).paths(table_of(cells))
    starts = np.cumsum([0, *(tree.n_nodes for tree in model.trees)])
    assert paths.shape == (30, starts[-1])
    assert set(paths.data) == {1}
    for at, row in enumerate(cells):
        expected = [starts[i] + n for i, t in enumerate(model.trees) for n in plain_path(t, row)]
        assert paths.indices[paths.indptr[at] : paths.indptr[at + 1]].tolist() == expected


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("n_rows", [5, 1030])
def test_only_the_trees_that_left_a_row_out_are_added_to_its_sums(target, n_rows):
    model = random_model(2, 3, most_leaves=9, **TARGETS[target])
    cells = hard_cells(model, n_rows, np.float64)
    counts = np.random.default_rng(0).poisson(1, (3, n_rows))
    counts[:, 0] = 1
    leaves = plain_leaves(model, cells)
    answers = np.array([tree.values()[leaves[:, at]] for at, tree in enumerate(model.trees)])
    values, expected = np.ones((2, *answers.shape[1:]))
    for answer, drawn in zip(answers, counts, strict=True):
        expected[drawn == 0] += answer[drawn == 0]
    voters = np.packbits(counts == 0, axis=1, bitorder="little")
    predictor_of(model).add_values(values, table_of(cells), voters, 1)
    np.testing.assert_array_equal(values, expected)
