import copy
import io
import pickle

import joblib
import numpy as np
import pytest
import sklearn.ensemble
from sklearn.datasets import load_iris, make_classification
from sklearn.exceptions import NotFittedError

import hornbeam as hb
from hornbeam._model import batches, narrowing

X, y = load_iris(return_X_y=True)


def twin_of(model):
    return pickle.loads(pickle.dumps(model))


class Annotated(hb.DecisionTreeClassifier):
    def __init__(self, note):
        super().__init__(max_depth=1)
        self.note = note


@pytest.mark.parametrize(
    "name",
    ["DecisionTreeClassifier", "ExtraTreesRegressor", "C45Classifier", "DecisionTreeRegressorCV"],
)
def test_a_pickle_names_only_the_public_class_and_numpy(name):
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    model = getattr(hb, name)().fit(X, y)
    unused = pickle.dumps(model)
    model.predict(X)
    for cache in ("tree_", "nodes_", "estimators_"):
        getattr(model, cache, None)
    assert len(pickle.dumps(model)) == len(unused)
    Recorder(io.BytesIO(unused)).load()
    (own,) = (each for each in named if not each.startswith("numpy."))
    assert own.endswith(name)
    assert "._" not in own


@pytest.mark.parametrize("weights", [None, np.random.default_rng(0).random(600)])
@pytest.mark.parametrize("name", ["ExtraTreesClassifier", "RandomForestRegressor"])
def test_every_array_comes_back_bit_for_bit(name, weights, monkeypatch):
    X, y = make_classification(600, n_informative=6, n_classes=4, random_state=0)
    X[:, 0] = X[:, 0].round()
    tree = hb.DecisionTreeClassifier if "Classifier" in name else hb.DecisionTreeRegressor
    trees = [
        tree(max_depth=depth, categorical_features=[0]).fit(X, y, weights)
        for depth in (1, 3, None, 2, 5, 5, None)
    ]
    forest = getattr(hb, name)(1, categorical_features=[0]).fit(X, y)
    forest.estimators_ = trees
    monkeypatch.setattr(batches, "BATCH_NODES", 100)
    for before, after in zip(trees, twin_of(forest).estimators_, strict=True):
        for array in (
            "children_right",
            "feature",
            "threshold",
            "missing_go_to_left",
            "impurity",
            "value",
            "n_node_samples",
            "weighted_n_node_samples",
        ):
            assert getattr(after.tree_, array).tobytes() == getattr(before.tree_, array).tobytes()
        assert [node.branches for node in after.nodes_] == [node.branches for node in before.nodes_]


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([0, 255], "u1"),
        ([0, 256], "u2"),
        ([-1, 127], "i1"),
        ([-1, 128], "i2"),
        ([1.0, 70_000.0], "u4"),
        ([1.0, -0.0], "f4"),
        ([0.5, np.inf], "f4"),
        ([0.5, 0.1], "f8"),
        ([0.5, 1e300], "f8"),
    ],
)
def test_arrays_take_their_narrowest_lossless_type(values, dtype):
    array = np.repeat(values, 100)
    narrow = narrowing._narrowest(array)
    assert narrow.dtype == dtype
    assert narrow.astype(array.dtype).tobytes() == array.tobytes()


@pytest.mark.parametrize("max_depth", [7, None])
@pytest.mark.parametrize(("n_classes", "share"), [(0, 1 / 2), (2, 1 / 2), (5, 1 / 2), (26, 1 / 4)])
def test_size_against_scikit_learn(n_classes, share, max_depth):
    X, y = make_classification(3000, n_informative=10, n_classes=n_classes or 2, random_state=0)
    name = "RandomForestClassifier" if n_classes else "RandomForestRegressor"
    y = y if n_classes else y + X[:, 0]
    theirs = getattr(sklearn.ensemble, name)(
        3, max_depth=max_depth, max_features=3, random_state=0
    ).fit(X, y)
    assert len(pickle.dumps(hb.from_sklearn(theirs))) <= share * len(pickle.dumps(theirs))


def test_an_unfitted_estimator():
    twin = twin_of(hb.RandomForestRegressor(7))
    assert twin.n_estimators == 7
    with pytest.raises(NotFittedError):
        twin.predict(X)


def test_a_subclass_and_a_users_own_attributes():
    model = Annotated("hello").fit(X, y)
    model.trained_by = {"team"}
    twin = twin_of(model)
    assert (type(twin), twin.note, twin.max_depth, twin.trained_by) == (
        Annotated,
        "hello",
        1,
        {"team"},
    )
    assert twin.predict(X).tolist() == model.predict(X).tolist()


def test_joblib_with_memory_mapping(tmp_path):
    model = hb.RandomForestClassifier(20).fit(X, y)
    joblib.dump(model, tmp_path / "model")
    twin = joblib.load(tmp_path / "model", mmap_mode="r")
    assert twin.predict_proba(X).tolist() == model.predict_proba(X).tolist()


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_refitting_a_copy_leaves_the_original(duplicate):
    model = hb.DecisionTreeClassifier().fit(X, y)
    twin = duplicate(model)
    assert twin.predict(X).tolist() == y.tolist()
    twin.fit(X, 2 - y)
    assert model.predict(X).tolist() == y.tolist()


def test_a_pickle_is_checked_like_a_file():
    state = hb.DecisionTreeClassifier().fit(X, y).__getstate__()
    with pytest.raises(ValueError, match="newer release"):
        hb.DecisionTreeClassifier().__setstate__(state | {"format": 1000})
    batch = state["model"]["trees"][0]
    batch["column"] = batch["column"] + 4
    with pytest.raises(ValueError, match="damaged"):
        hb.DecisionTreeClassifier().__setstate__(state)


@pytest.mark.parametrize("cls", [hb.DecisionTreeClassifier, hb.RandomForestClassifier])
def test_a_deep_copy_shares_nothing_that_can_change(cls):
    X, y = [[0], [1], [0], [1]], ["a", "b", "a", "b"]
    original = cls(class_weight={"a": 1}, random_state=0).fit(X, y)
    original.notes = [original]
    twin = copy.deepcopy(original)
    original.classes_[0], original.class_weight["a"] = "z", 5
    assert twin.predict(X).tolist() == pickle.loads(pickle.dumps(twin)).predict(X).tolist() == y
    assert twin.class_weight == {"a": 1}
    assert twin.notes[0] is twin
