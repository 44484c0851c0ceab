"""Random tables, fitted by the engine and by a plain reading of the rules."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from support.slow_c45 import SlowC45, outline, slow_id3

from hornbeam import export_text
from hornbeam._jit import forced_mode
from hornbeam._multiway import grow, pacing, sample, search
from hornbeam.tree import C45Classifier, ID3Classifier


def random_cases(seed, kinds=("number", "integer", "text", "many")):
    rng = np.random.default_rng(seed)
    n_rows, n_columns = rng.integers(30, 160), rng.integers(2, 6)
    hidden = rng.normal(size=(n_rows, n_columns))
    signal = np.sin(2 * hidden).sum(axis=1) + rng.normal(0, 0.5, n_rows)
    labels = np.digitize(signal, np.linspace(-2, 2, rng.integers(3, 7))[1:-1])
    makers = {
        "number": lambda x: round(x, 2),
        "integer": lambda x: float(round(x)),
        "text": lambda x: f"c{round(x)}",
        "many": lambda x: f"c{round(4 * x)}",
    }
    rows = np.empty(hidden.shape, object)
    for column in range(n_columns):
        rows[:, column] = list(map(makers[rng.choice(kinds)], hidden[:, column].tolist()))
        rows[rng.random(n_rows) < rng.choice([0, 0, 0.1, 0.3]) * (seed % 3 > 0), column] = None
    weights = rng.uniform(0.2, 3, n_rows) if seed % 4 == 0 else np.ones(n_rows)
    return rows, labels, weights


def random_parameters(seed):
    rng = np.random.default_rng(seed)
    return {
        "confidence": rng.choice([0.05, 0.25, 0.25, 0.5]),
        "min_leaf_weight": rng.choice([1, 2, 2, 5]),
        "prune": rng.random() < 0.85,
        "subtree_raising": rng.random() < 0.85,
    }


def assert_same_tree(model, root):
    tests, weights = outline(root)
    found = [
        None
        if node.is_leaf
        else (node.column, node.branches[0].condition.at_most, len(node.children))
        for node in model.nodes_
    ]
    assert found == tests
    np.testing.assert_allclose([node.weight for node in model.nodes_], weights, rtol=1e-9)


def check_c45(seed):
    rows, labels, weights = random_cases(seed)
    parameters = random_parameters(seed)
    model = C45Classifier(**parameters).fit(rows, labels, weights)
    slow = SlowC45(list(zip(rows, labels, weights, strict=True)), **parameters)
    assert_same_tree(model, slow.root)

    fresh = np.random.default_rng(seed).permuted(rows, axis=0)[:30]
    fresh[::5, seed % 2] = None
    mixtures = map(slow.probabilities, fresh)
    expected = [[mixture[label] for label in model.classes_] for mixture in mixtures]
    probabilities = model.predict_proba(fresh)
    np.testing.assert_allclose(probabilities, expected, atol=1e-9)
    assert (model.predict(fresh) == model.classes_[probabilities.argmax(axis=1)]).all()
    return slow.n_raised


def test_c45(both_modes):
    n_raised = [check_c45(seed) for seed in range(150 if both_modes == "compiled" else 12)]
    assert sum(n_raised) >= len(n_raised) / 12


def test_id3(both_modes):
    for seed in range(40 if both_modes == "compiled" else 6):
        rows, labels, weights = random_cases(seed, kinds=("integer", "text"))
        model = ID3Classifier().fit(rows, labels, weights)
        assert_same_tree(model, slow_id3(list(zip(rows, labels, weights, strict=True))))


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        (search, "_HISTOGRAM_CELLS", 1),
        (search, "_HISTOGRAM_CELLS", 60),
        (grow, "_WORK_FOR_THREADS", 1),
        (pacing, "STRETCH", 1),
    ],
)
def test_the_way_of_working_changes_nothing(monkeypatch, module, name, value):
    monkeypatch.setattr(module, name, value)
    for seed in range(12):
        check_c45(seed)


def test_subtrees_that_are_grown_apart(monkeypatch):
    monkeypatch.setattr(sample, "CACHED_ROWS", 25)
    monkeypatch.setattr(grow, "_FEWEST_ROWS_APART", 4)
    grafts, graft = [], grow.Draft.graft
    monkeypatch.setattr(grow.Draft, "graft", lambda *given: grafts.append(graft(*given)))
    for seed in range(30):
        check_c45(seed)
    assert len(grafts) > 100
    X = np.random.default_rng(0).integers(0, 3, (400, 8))
    assert ID3Classifier(max_depth=4).fit(X, X.sum(axis=1) // 3).get_depth() == 4


def test_sparse_tables(both_modes):
    for seed in range(30 if both_modes == "compiled" else 4):
        rows, labels, weights = random_cases(seed, kinds=("number", "integer"))
        rows[np.random.default_rng(seed).random(rows.shape) < 0.3] = 0.0
        dense = rows.astype(float)
        model = C45Classifier().fit(csr_array(dense), labels, weights)
        assert_same_tree(model, SlowC45(list(zip(rows, labels, weights, strict=True))).root)
        np.testing.assert_array_equal(
            model.predict_proba(csr_array(dense)), model.predict_proba(dense)
        )


def test_blanks_are_never_sorted(monkeypatch):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((300, 3)) < 0.6, np.nan, rng.normal(size=(300, 3)))
    sorted_counts, sort = [], search.sort_words
    monkeypatch.setattr(search, "sort_words", lambda *a: sorted_counts.append(a[2]) or sort(*a))
    monkeypatch.setattr(search, "_CELLS_PER_ROW", 0)
    with forced_mode("interpreted"):
        C45Classifier(max_depth=1).fit(X, rng.integers(20, size=300))
    assert sorted_counts == np.isfinite(X).sum(axis=0).tolist()


def mostly_blank(seed, n_rows, n_columns=3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)).round(2)
    return np.where(rng.random(X.shape) < 0.6, np.nan, X), rng.integers(20, size=n_rows)


@pytest.mark.parametrize("n_columns", [3, 70])
def test_rows_that_pruning_merges(n_columns):
    """Columns 0 and 63 share a bit."""
    n_raised = 0
    for seed in range(4):
        X, y = np.zeros((250, n_columns)), mostly_blank(seed, 250)[1]
        X[:, [0, 1, min(63, n_columns - 1)]] = mostly_blank(seed, 250)[0]
        rows = np.where(np.isnan(X), None, X)
        slow = SlowC45(list(zip(rows, y, np.ones(250), strict=True)))
        model = C45Classifier().fit(X, y)
        assert_same_tree(model, slow.root)
        reached = np.diff(model.decision_path(X).tocsc().indptr)
        assert [node.rows for node in model.nodes_] == reached.tolist()
        n_raised += slow.n_raised
    assert n_raised


@pytest.mark.parametrize("least", [0.3, 1, 2])
def test_columns_that_are_ruled_out_unsorted(least):
    """The search of a sparse table sorts every column, and so does `candidate_splits`."""
    X, y = mostly_blank(0, 1500, 6)
    model = C45Classifier(prune=False, min_leaf_weight=least)
    expected = export_text(model.fit(csr_array(X), y), max_depth=None)
    assert export_text(model.fit(X, y), max_depth=None) == expected
    light = [node for node in model.nodes_ if 15 < node.weight < 20 and node.rows > 700]
    assert all(each.gain > 0 for each in model.candidate_splits(X, y, light[0].id)[1:])
