"""The reference is scikit-learn's own search, refitting the hornbeam estimator every time."""

import pickle
import warnings

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse, stats
from sklearn import metrics
from sklearn import model_selection as theirs
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.exceptions import FitFailedWarning, UndefinedMetricWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder
from support.tuning import messy_data, random_estimator, random_limits

import hornbeam as hb
from hornbeam._estimator.cart_tree import CartTree
from hornbeam._jit import forced_mode
from hornbeam._metrics import METRICS

IRIS = load_iris(return_X_y=True)
DEPTHS = {"max_depth": [1, 2, None]}


def compare(estimator, grid, X, y, fit=None, kind="GridSearchCV", **options):
    options.setdefault("cv", 3)
    searches = [getattr(home, kind)(estimator, grid, **options) for home in (hb, theirs)]
    with warnings.catch_warnings(action="ignore"):
        ours, reference = (search.fit(X, y, **fit or {}) for search in searches)
    assert list(ours.cv_results_) == list(reference.cv_results_)
    for name, expected in reference.cv_results_.items():
        found = ours.cv_results_[name]
        if name == "params":
            assert repr(found) == repr(expected)
        elif name.startswith("param_"):
            assert (found.dtype, repr(found.tolist())) == (expected.dtype, repr(expected.tolist()))
        elif name.startswith("rank_"):
            means = [s.cv_results_[name.replace("rank_", "mean_")] for s in (ours, reference)]
            if np.array_equal(*means, equal_nan=True):
                np.testing.assert_array_equal(found, expected, strict=True)
        elif not name.endswith("_time"):
            np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-14, err_msg=name)
    public = [{name for name in vars(s) if name[0] != "_"} - {"n_leaves_"} for s in searches]
    assert public[0] == public[1]
    for name in ("best_index_", "multimetric_", "n_splits_", "scorer_"):
        assert repr(getattr(ours, name, None)) == repr(getattr(reference, name, None))
    if ours.refit:
        np.testing.assert_array_equal(ours.predict(X), reference.predict(X))
    return ours


@pytest.fixture
def fits(monkeypatch):
    """The number of rows in each fit of a single tree."""
    sizes, fit = [], CartTree.fit

    def counted(self, X, y, sample_weight=None):
        sizes.append(len(X))
        return fit(self, X, y, sample_weight)

    monkeypatch.setattr(CartTree, "fit", counted)
    return sizes


@pytest.mark.parametrize("seed", range(24))
def test_random_grids_score_as_refits_do(seed):
    rng = np.random.default_rng(seed)
    estimator = random_estimator(rng, seed)
    X, y, weights = messy_data(rng, estimator)
    grid = [{name: [value] for name, value in random_limits(rng).items()} for _ in range(6)]
    for space in grid:
        space["min_samples_leaf"] = [[1, 1, 3][rng.integers(3)]]
        if hasattr(estimator, "n_estimators"):
            space["n_estimators"] = [int(rng.integers(1, 6))]
    grid[0]["ccp_alpha"] = [0.0, 0.003, 0.02]
    compare(estimator, grid, X, y, {"sample_weight": weights}, return_train_score=True)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("labels", [[0, 1], [-1, 1], ["a", "b"], [2, 5, 7], None])
def test_every_batch_metric_is_scikit_learns(labels, weighted, monkeypatch):
    monkeypatch.setattr("hornbeam._tuning.readout._FEW_ROWS", 0)
    rng = np.random.default_rng(0)
    tree = hb.DecisionTreeClassifier() if labels else hb.DecisionTreeRegressor()
    X, y, _ = messy_data(rng, tree)
    if labels:
        y = np.array(labels)[
            (np.nan_to_num(X["a"] > 2) + rng.binomial(2, 0.2, len(X))) % len(labels)
        ]
    names = [name for name, metric in METRICS.items() if metric.for_classes == bool(labels)]
    if labels == ["a", "b"]:  # scikit-learn has no positive class here.
        unlike = ("precision", "recall", "f1", "neg_brier_score")
        names = [name for name in names if name not in unlike]
    weights = rng.integers(0, 4, len(y)) * 0.3 if weighted else None
    grid = {"ccp_alpha": [0.0, 0.02, 9.0]}
    compare(tree, grid, X, y, {"sample_weight": weights}, scoring=names, refit=False, cv=2)
    tree.set_params(max_depth=2)  # Many rows then share a leaf, and are scored as one.
    compare(tree, grid, X, y, {"sample_weight": weights}, scoring=names, refit=False, cv=2)


def test_folds_that_lack_a_class_or_bring_a_new_one():
    names = [name for name, metric in METRICS.items() if metric.for_classes]
    # The first four are refused for three classes, and scikit-learn misreads the last two.
    unlike = ("precision", "recall", "f1", "roc_auc", "neg_log_loss", "neg_brier_score")
    names = [name for name in names if name not in unlike]
    splits = [(np.arange(90), np.arange(90, 150)), (np.arange(20, 150), np.arange(20))]
    compare(hb.DecisionTreeClassifier(), DEPTHS, *IRIS, scoring=names, refit=False, cv=splits)
    search = hb.GridSearchCV(
        hb.DecisionTreeClassifier(), DEPTHS, scoring="neg_brier_score", cv=splits
    )
    # 50 of the 60 rows are of the new class, and each misses two shares by 1.
    np.testing.assert_allclose(search.fit(*IRIS).cv_results_["split0_test_score"], -2 * 50 / 60)


def test_constant_and_one_row_folds_in_regression():
    X, y = np.arange(12.0)[:, None], np.repeat([1.0, 1.0, 4.0], 4)
    compare(hb.DecisionTreeRegressor(), DEPTHS, X, y)
    compare(hb.DecisionTreeRegressor(), DEPTHS, X, y, cv=theirs.LeaveOneOut())


def test_each_family_is_grown_once_per_fold(fits):
    grid = {"max_depth": [1, 2, 3], "ccp_alpha": [0, 0.1], "min_samples_leaf": [1, 5]}
    pipeline = Pipeline([("scale", StandardScaler()), ("tree", hb.DecisionTreeClassifier())])
    hb.GridSearchCV(pipeline[-1], grid, scoring="matthews_corrcoef").fit(*IRIS)
    hb.GridSearchCV(pipeline, {f"tree__{name}": v for name, v in grid.items()}).fit(*IRIS)
    assert fits == 2 * ([120] * 10 + [150])


def test_equal_values_drawn_from_an_array_share_a_fit(fits):
    space = {"max_depth": stats.randint(1, 9), "min_samples_leaf": np.array([1, 5])}
    hb.RandomizedSearchCV(hb.DecisionTreeClassifier(), space, random_state=0).fit(*IRIS)
    assert len(fits) == 2 * 5 + 1


def test_sizes_are_those_of_refits():
    search = hb.GridSearchCV(hb.DecisionTreeClassifier(), DEPTHS).fit(*IRIS)
    sizes = theirs.GridSearchCV(search.estimator, DEPTHS, scoring=lambda t, *_: t.get_n_leaves())
    np.testing.assert_allclose(search.n_leaves_, sizes.fit(*IRIS).cv_results_["mean_test_score"])


def test_random_search_draws_the_same_candidates():
    space = {"ccp_alpha": stats.loguniform(1e-4, 0.1), "max_leaf_nodes": stats.randint(2, 9)}
    options = {"kind": "RandomizedSearchCV", "n_iter": 6, "random_state": 4}
    compare(hb.DecisionTreeClassifier(), space, *IRIS, **options)


def test_custom_scorers_get_the_model_that_a_refit_would_be():
    def several(pipeline, X, y):
        forest = pipeline[-1]
        return {
            "fit": pipeline.score(X, y),
            "depth": forest.max_depth or 0,
            "nodes": sum(tree.tree_.node_count for tree in forest.estimators_),
            "out_of_bag": getattr(forest, "oob_score_", 0),
        }

    forest = hb.RandomForestClassifier(random_state=0)
    grid = {"f__max_depth": [1, None], "f__n_estimators": [2, 7], "f__oob_score": [False, True]}
    pipeline = Pipeline([("scale", StandardScaler()), ("f", forest)])
    compare(pipeline, grid, *IRIS, scoring=several, refit="fit", cv=2)


def test_made_scorers_groups_threads_and_a_callable_refit():
    scoring = {
        "known": metrics.make_scorer(metrics.accuracy_score),
        "count": metrics.make_scorer(metrics.accuracy_score, normalize=False),
        "unweighted": metrics.make_scorer(lambda true, predicted: np.mean(true == predicted)),
    }
    fit = {"groups": np.arange(150) % 7, "sample_weight": list(np.arange(150) % 3)}
    options = {"cv": theirs.GroupKFold(3), "refit": lambda _: 1, "n_jobs": 2}
    with joblib.parallel_config("threading"):
        compare(hb.DecisionTreeClassifier(), DEPTHS, *IRIS, fit, scoring=scoring, **options)


def test_a_pipeline_learns_nothing_from_the_held_out_rows():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 100, (200, 1)), rng.integers(0, 2, 200)
    encoder = TargetEncoder(cv=theirs.KFold(3))
    inner = Pipeline([("nothing", "passthrough"), ("tree", hb.DecisionTreeClassifier())])
    pipeline = Pipeline([("encode", encoder), ("inner", inner)])
    grid = {"inner__tree__max_depth": [2, None], "encode__smooth": [0.1, 5.0]}
    fit = {"inner__tree__sample_weight": rng.uniform(1, 2, 200)}
    assert compare(pipeline, grid, X, y, fit, return_train_score=True).best_score_ < 0.62


def test_a_grid_may_swap_the_last_step():
    pipeline = Pipeline([("scale", StandardScaler()), ("last", LogisticRegression())])
    grid = [
        {"last__C": [0.1, 1]},
        {"last": [hb.DecisionTreeClassifier(), hb.C45Classifier()], "last__max_depth": [1, 3]},
    ]
    with forced_mode(None):
        search = compare(pipeline, grid, *IRIS)
    assert np.isnan(search.n_leaves_).tolist() == [1, 1, 0, 0, 1, 1]


def test_other_estimators_and_subclasses_get_scikit_learns_scores():
    class Contrary(hb.DecisionTreeClassifier):
        def predict(self, X):
            return 2 - super().predict(X)

    compare(Contrary(), DEPTHS, *IRIS)
    compare(make_pipeline(StandardScaler(), LogisticRegression()), {}, *IRIS)


@pytest.mark.parametrize(
    "kind", ["OptimalTreeClassifier", "C45Classifier", "ID3Classifier", "DecisionTreeClassifierCV"]
)
def test_models_that_share_no_fits_are_scored_on_text_labels_too(kind):
    X, is_rare = IRIS[0].round(), IRIS[1] == 2
    model, options = getattr(hb, kind)(), {"scoring": "f1", "cv": 3}
    expected = compare(model, DEPTHS, X, is_rare, **options).cv_results_["mean_test_score"]
    search = hb.GridSearchCV(model, DEPTHS, **options).fit(X, np.where(is_rare, "yes", "no"))
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], expected)


def test_costs_are_not_ignored_when_metadata_is_routed():
    tree, folds = hb.DecisionTreeClassifier(costs={2: 8}), theirs.GroupKFold(3)
    groups, depths = np.arange(150) % 9, {"param_name": "max_depth", "param_range": [1, 2]}
    with sklearn.config_context(enable_metadata_routing=True):
        with pytest.raises(ValueError, match="would ignore the costs"):
            hb.GridSearchCV(tree, DEPTHS, cv=folds).fit(*IRIS, groups=groups)
        with pytest.raises(ValueError, match="would ignore the costs"):
            hb.validation_curve(tree, *IRIS, cv=folds, groups=groups, **depths)
        compare(tree, DEPTHS, *IRIS, {"groups": groups}, cv=folds, scoring="accuracy")


def test_routed_metadata():
    with sklearn.config_context(enable_metadata_routing=True):
        tree = hb.DecisionTreeClassifier().set_fit_request(sample_weight="w")
        tree.set_score_request(sample_weight=False)
        compare(tree, DEPTHS, *IRIS, {"w": np.arange(150.0)})
        compare(tree, DEPTHS, *IRIS)


@pytest.mark.parametrize("form", [sparse.coo_array, pl.DataFrame, np.ndarray.tolist])
def test_forms_of_input(form):
    compare(hb.DecisionTreeClassifier(), DEPTHS, form(IRIS[0]), IRIS[1].tolist())


def test_several_outputs():
    compare(hb.DecisionTreeRegressor(), DEPTHS, IRIS[0][:, :2], IRIS[0][:, 2:])


def test_an_invalid_value_fails_alone(fits):
    tree, grid = hb.DecisionTreeClassifier(), {"min_samples_split": [1, 2, 50, "many"]}
    with pytest.warns(FitFailedWarning, match="(?s)10 fits failed out of a total of 20.*'many'"):
        hb.GridSearchCV(tree, grid, error_score=-1).fit(*IRIS)
    assert len(fits) == 10 + 5 + 1
    compare(tree, grid, *IRIS, return_train_score=True)
    compare(tree, grid, *IRIS, error_score=0, scoring=["accuracy", "f1_macro"], refit="accuracy")
    with pytest.raises(ValueError, match="'min_samples_split' parameter"):
        hb.GridSearchCV(tree, grid, error_score="raise").fit(*IRIS)


def test_a_transformer_that_fails_on_held_out_rows_is_a_scoring_failure():
    X = pd.DataFrame({"kind": ["rare", *"ab" * 10]})
    encode = make_column_transformer((OneHotEncoder(), ["kind"]))
    pipeline = Pipeline([("encode", encode), ("t", hb.DecisionTreeClassifier())])
    search = compare(pipeline, {"t__max_depth": [1, 2]}, X, np.arange(21) % 2, refit=False)
    assert np.isnan(search.cv_results_["split0_test_score"]).all()


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({"max_depth": [0, -1]}, {}, "All the 10 fits failed"),
        ({"n_estimators": [3]}, {}, "Invalid parameter 'n_estimators'"),
        ([], {}, "No fits were performed"),
        (DEPTHS, {"cv": []}, "No fits were performed"),
        (DEPTHS, {"error_score": "ignore"}, "'error_score' parameter"),
        (DEPTHS, {"verbose": -1}, "'verbose' parameter"),
        (DEPTHS, {"refit": None}, "'refit' parameter"),
        (DEPTHS, {"scoring": ["accuracy", "f1_macro"]}, "refit must be set"),
        (DEPTHS, {"scoring": lambda *_: {"a": 1}}, "refit must be set"),
        (DEPTHS, {"scoring": lambda *_: "good"}, "must return a number"),
        (DEPTHS, {"scoring": "f1", "error_score": "raise"}, "multiclass"),
    ],
)
def test_mistakes_are_named(grid, options, message):
    with pytest.raises(ValueError, match=message):
        hb.GridSearchCV(hb.DecisionTreeClassifier(), grid, **options).fit(*IRIS)


def test_undefined_precision_warns():
    with pytest.warns(UndefinedMetricWarning, match="precision"):
        hb.GridSearchCV(hb.DecisionTreeClassifier(), DEPTHS, scoring="precision_macro").fit(*IRIS)


def test_progress_shows_only_when_asked(capsys):
    search = hb.GridSearchCV(hb.DecisionTreeClassifier(), DEPTHS).fit(*IRIS)
    assert "candidates" not in capsys.readouterr().err
    pickle.loads(pickle.dumps(search)).set_params(verbose=1).fit(*IRIS)
    assert "3 candidates, 5 folds: 100%" in capsys.readouterr().err


def test_batches_of_any_length_and_the_interpreter_agree(monkeypatch):
    monkeypatch.setattr("hornbeam._model.batches.BATCH_NODES", 60)
    monkeypatch.setattr("hornbeam._tuning.readout.TREE_CELLS", 100)
    monkeypatch.setattr("hornbeam._tuning.readout.FOREST_CELLS", 320)
    grid = {"max_leaf_nodes": [2, 4, None], "ccp_alpha": [0, 0.015, 0.3]}
    X, y = IRIS[0][::2, :1], IRIS[1][::2]
    with forced_mode("interpreted"):
        compare(hb.DecisionTreeClassifier(), grid, X, y, cv=2)
        grid["n_estimators"] = [1, 5]
        compare(hb.RandomForestClassifier(random_state=0), grid, X, y, cv=2)


@pytest.mark.parametrize(
    ("name", "values"), [("max_depth", np.arange(1, 5)), ("min_samples_leaf", [1, 0.2])]
)
def test_validation_curve(name, values):
    options = {"param_name": name, "param_range": values, "cv": 3, "scoring": "f1_macro"}
    options["params"] = {"sample_weight": np.arange(150) % 4}
    ours = hb.validation_curve(hb.DecisionTreeClassifier(), *IRIS, **options)
    expected = theirs.validation_curve(hb.DecisionTreeClassifier(), *IRIS, **options)
    np.testing.assert_allclose(ours, expected, rtol=1e-12, strict=True)


@pytest.mark.parametrize(
    "cv",
    [
        3,
        theirs.StratifiedKFold(3, shuffle=True, random_state=0),
        theirs.StratifiedShuffleSplit(3, random_state=0),
    ],
)
def test_text_labels_get_scikit_learns_folds(cv):
    X, y = load_iris(return_X_y=True)
    labels = pd.Series(np.array(["b", "C", "a"])[y], dtype="category")
    ours, reference = (
        module.GridSearchCV(hb.DecisionTreeClassifier(), {"max_depth": [2, 4]}, cv=cv)
        for module in (hb, theirs)
    )
    ours.fit(X, labels)
    reference.fit(X, labels)
    for name in "split0_test_score", "split1_test_score", "split2_test_score":
        np.testing.assert_allclose(ours.cv_results_[name], reference.cv_results_[name])
