import re
from datetime import date, datetime, time
from itertools import accumulate

import numpy as np
import pandas as pd
import pytest
from references.tables import features_and_target
from support.databases import ENGINES

import hornbeam as hb
from hornbeam._codegen.sql.dialects import DIALECTS


def column(values):
    return np.array(values, float).reshape(-1, 1)


@pytest.fixture
def people():
    X = pd.DataFrame({"age": [1, 2, 8, 9, None, 9], "sex": list("mmmmmf")})
    return hb.DecisionTreeClassifier().fit(X, ["yes", "yes", "no", "no", "yes", "yes"]), X


def test_a_small_tree_reads_as_a_list_of_cases(people):
    assert (
        hb.export_sql(people[0], "people", name="answer")
        == """SELECT source.*,
  CASE
    WHEN NULLIF(NULLIF(trim(source."age"::text), '')::float8, 'NaN') > 5.0 THEN CASE
      WHEN source."sex"::text COLLATE "C" = 'f' THEN 'yes'
      ELSE 'no'
    END
    ELSE 'yes'
  END AS "answer"
FROM "people" AS source
"""
    )


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_small_tree_is_one_plain_select(people, dialect):
    query = hb.export_sql(people[0], "people", dialect=dialect, proba=True, node=True, name="p")
    assert query.count("SELECT") == 1
    assert re.search(r"\nFROM .people. AS source\n\Z", query)


@pytest.mark.parametrize("n_leaves", [2**7, 2**12])
def test_sql_server_gets_no_more_than_ten_levels_of_case(n_leaves):
    X = column(range(n_leaves))
    query = hb.export_sql(hb.DecisionTreeRegressor().fit(X, X[:, 0]), "data", dialect="sqlserver")
    # IIF is a CASE too.
    words = re.findall(r"\b(CASE|END)\b", query.replace("IIF", "CASE END"))
    assert 7 <= max(accumulate(1 if word == "CASE" else -1 for word in words)) <= 10


def test_sql_server_and_its_client_find_nothing_to_act_on_in_text():
    labels = ["a\\\nb", "$(HOME)", "a\nGO\nb"]
    model = hb.DecisionTreeClassifier().fit(column(range(3)), labels)
    assert not re.search(r"\\\n|\$\(|\nGO", hb.export_sql(model, "data", dialect="sqlserver"))


def test_the_largest_plain_tree_with_the_longest_tests(engine):
    X = pd.DataFrame({"at": [time(minute // 60, minute % 60) for minute in range(128)]})
    model = hb.DecisionTreeRegressor().fit(X, np.arange(128.0))
    assert hb.export_sql(model, "data", dialect=engine.dialect, name="p").count("SELECT") == 1
    assert engine.predictions(model, X) == list(range(128))


def test_the_node_and_the_name(database, people):
    model, X = people
    results = database.results(model, X, proba=True, node=True, name="risk")
    assert list(results) == ["risk", "risk_proba_no", "risk_proba_yes", "risk_node"]
    assert results["risk_node"] == model.apply(X).tolist()
    assert list(database.results(model, X, node=True)) == ["prediction", "node"]


def test_a_table_that_was_scored_before(database, people):
    model, X = people
    scored = X.assign(prediction="old", proba_no=0.5, node=7)
    results = database.results(model, scored, proba=True, node=True, name="new")
    assert results["new"] == model.predict(X).tolist()


@pytest.mark.parametrize("make", [hb.DecisionTreeClassifier, hb.RandomForestClassifier])
def test_new_columns_are_named_apart_from_the_models_own(database, make):
    names = ["prediction", "proba_1", "x", "x#2", "#vote 0", "#total 0 0", "#unreadable"]
    names += ["source", "result", "step_1"]
    X = pd.DataFrame(np.random.default_rng(0).random((12, 10)), columns=names)
    model = make(random_state=0, **{"n_estimators": 5} if "Forest" in make.__name__ else {})
    results = database.results(model.fit(X, X["x"].gt(0.5) * 1), X, proba=True)
    assert list(results) == ["prediction_2", "proba_0", "proba_1_2"]
    assert results["prediction_2"] == model.predict(X).tolist()


@pytest.mark.parametrize(
    "labels",
    [["Yes", "yes"], ["É", "é"], ["a", "a "], ["<=5.0", "<=5,0"], ["票" * 300, "票" * 301]],
)
def test_classes_that_make_alike_names_get_a_column_each(database, labels):
    X = column([0, 1])
    model = hb.DecisionTreeClassifier().fit(X, labels)
    results = database.results(model, X, proba=True)
    assert list(results.values()) == [labels, *model.predict_proba(X).T.tolist()]
    if database.dialect in ENGINES[:4]:
        query = hb.export_sql(model, "data", dialect=database.dialect, proba=True)
        database.run("DROP TABLE IF EXISTS kept")
        database.run(f"CREATE TABLE kept AS {query}")
        assert database.select("SELECT * FROM kept")[0][2:] == list(results)


def test_a_tree_1300_levels_deep(engine):
    X, y = column(range(1300)), np.arange(1300) % 2
    model = hb.DecisionTreeClassifier().fit(X, y)
    assert model.get_depth() == 1299
    assert engine.predictions(model, X) == y.tolist()


def test_a_perfectly_balanced_tree_nests_as_deep_as_any(engine):
    X = column(range(2**12))
    model = hb.DecisionTreeRegressor().fit(X, X[:, 0])
    assert (model.get_depth(), model.get_n_leaves()) == (12, 2**12)
    assert engine.predictions(model, X[::7]) == X[::7, 0].tolist()


def test_a_forest_of_balanced_trees_leaves_sqlite_room_to_wrap_the_query(sqlite):
    X = column(range(2**12))
    model = hb.RandomForestRegressor(2, bootstrap=False).fit(X, X[:, 0] / 7)
    sqlite.create("data", X[::7])
    query = hb.export_sql(model, "data", dialect="sqlite")
    sqlite.run(f"CREATE VIEW scored AS SELECT * FROM ({query})")
    assert sqlite.select("SELECT * FROM scored")[1][-1] == model.predict(X[::7]).tolist()


def test_more_trees_than_one_sum_can_hold(engine):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 2)), rng.integers(2, size=30)
    model = hb.RandomForestClassifier(1100, max_depth=1, random_state=0).fit(X, y)
    results = engine.results(model, X, proba=True)
    assert results["prediction"] == model.predict(X).tolist()
    assert results["proba_1"] == model.predict_proba(X)[:, 1].tolist()


@pytest.mark.parametrize("proba", [False, True])
def test_a_forest_in_which_only_some_trees_have_mixed_leaves(database, proba):
    rng = np.random.default_rng(0)
    X, y = rng.random((40, 2)), rng.integers(4, size=40)
    X[0], y[0] = X[1], y[1] + 1
    model = hb.RandomForestClassifier(8, random_state=0).fit(X, y)
    assert 0 < hb.export_sql(model, "data").count('END AS "#vote') < 8
    results = database.results(model, X, proba=proba)
    assert results.pop("prediction") == model.predict(X).tolist()
    assert list(results.values()) == model.predict_proba(X).T.tolist() * proba


def test_as_many_trees_as_postgres_has_columns_for(postgres):
    X, y = column(range(4)), [0, 0, 1, 1]
    model = hb.RandomForestClassifier(1651, random_state=0).fit(X, y)
    assert postgres.results(model, X)["prediction"] == model.predict(X).tolist()
    model.estimators_ += model.estimators_[:20]
    assert "#vote" not in hb.export_sql(model, "data")


def test_a_tree_of_pure_leaves_is_written_once_however_many_classes():
    rng = np.random.default_rng(0)
    model = hb.RandomForestClassifier(3).fit(rng.random((90, 2)), rng.integers(20, size=90))
    n_splits = sum(tree.get_n_leaves() - 1 for tree in model)
    assert hb.export_sql(model, "data").count('WHEN "x') == n_splits


def test_more_classes_than_a_function_has_arguments(engine):
    y = np.arange(450) // 3
    model = hb.RandomForestClassifier(2, random_state=0).fit(column(y), y)
    assert engine.predictions(model, column(y)) == model.predict(column(y)).tolist()


@pytest.mark.parametrize(
    "make", [hb.DecisionTreeClassifier, hb.RandomForestClassifier, hb.C45Classifier]
)
def test_one_class_and_no_split(database, make):
    X = column([1, 2, 3])
    results = database.results(make().fit(X, ["a"] * 3), X, proba=True)
    assert results == {"prediction": ["a"] * 3, "proba_a": [1.0] * 3}


def test_every_double_is_spelled_exactly(engine):
    rng = np.random.default_rng(0)
    anything = rng.integers(2**63 - 2**52, size=300).view(np.float64) * rng.choice([-1, 1], 300)
    short = rng.integers(10**9, size=6000) / 10.0 ** rng.integers(1, 12, 6000)
    # SQLite 3.40 reads the last two as their neighbours.
    numbers = [*anything.tolist(), *short.tolist(), *rng.random(700).tolist(), 0.002877, 0.005754]
    dialect = DIALECTS[engine.dialect](len(numbers))
    for spell in (dialect.limit, dialect.number):
        rows = ", ".join(
            f"{engine.row}({at}, CAST({spell(x)} AS {dialect.double}))"
            for at, x in enumerate(numbers)
        )
        query = f"WITH numbers ({engine.quoted('row')}, x) AS (VALUES {rows}) SELECT * FROM numbers"
        assert engine.select(query)[1][1] == numbers


@pytest.mark.parametrize(
    "labels",
    [[date(1960, 1, 1), date(2030, 1, 1)], [datetime(2020, 1, 1, 9), datetime(2021, 1, 1)]],
)
def test_labels_that_are_dates(database, labels):
    model = hb.DecisionTreeClassifier().fit(column([0, 1]), labels)
    expected = list(map(str, labels)) if database.dialect == "sqlite" else labels
    assert database.predictions(model, column([0, 1])) == expected


def test_integer_categories_too_long_for_a_double(database):
    X = pd.DataFrame({"id": pd.Categorical([2**60, 2**60 + 1, 2**60 + 2])})
    assert database.predictions(hb.DecisionTreeClassifier().fit(X, [0, 1, 0]), X) == [0, 1, 0]


def test_timestamps_as_categories(database):
    X = pd.DataFrame({"at": [datetime(2020, 1, 1), datetime(2020, 1, 1, 9), datetime(2020, 1, 2)]})
    assert database.predictions(hb.ID3Classifier().fit(X, [0, 1, 2]), X) == [0, 1, 2]


def test_integers_too_long_for_a_double_are_rounded_as_in_predict(database):
    model = hb.DecisionTreeClassifier().fit(column([0, 2**61, np.nan]), [0, 1, 0])
    X = pd.DataFrame({"x0": [2**60 + 1, 2**60 + 2**20 + 1]})
    assert database.predictions(model, X) == model.predict(X.to_numpy()).tolist() == [0, 1]


def test_booleans_stored_as_integers(database):
    model = hb.DecisionTreeClassifier().fit(pd.DataFrame({"b": [False, True]}), [5, 6])
    assert database.predictions(model, pd.DataFrame({"b": [1, 0]})) == [6, 5]


def test_a_missing_column_is_an_error_and_not_a_string(sqlite):
    model = hb.DecisionTreeClassifier().fit(pd.DataFrame({"age": [1, 2]}), [0, 1])
    with pytest.raises(Exception, match="no such column"):
        sqlite.results(model, pd.DataFrame({"height": [1, 2]}))


def test_table_names_are_data(database):
    X = column([0, 1])
    model = hb.DecisionTreeClassifier().fit(X, [0, 1])
    # In BigQuery a dot parts a name, even between quotes.
    dotted = "a" if database.dialect == "bigquery" else "a.b"
    for table in (dotted + '"`]; DROP TABLE data; --', "source", "step_1", "乘客"):
        assert database.predictions(model, X, table=table) == [0, 1]
    if database.dialect != "spark":  # Its tables here are views, which have no schema.
        schema = "public" if database.dialect == "postgres" else "main"
        query = hb.export_sql(model, (schema, "乘客"), dialect=database.dialect)
        assert database.select(query)[1][-1] == [0, 1]


def test_feature_names_replace_the_fitted_ones(sqlite):
    model = hb.DecisionTreeClassifier().fit(column([0, 1]), [0, 1])
    X = pd.DataFrame({"age": [1, 0]})
    assert sqlite.predictions(model, X, feature_names=["age"]) == [1, 0]


def test_long_names_that_differ_late(database):
    X = pd.DataFrame({"票" * 20 + "甲": [0, 0, 1, 1], "票" * 20 + "乙": [0, 1, 0, 1]})
    assert database.predictions(hb.DecisionTreeClassifier().fit(X, [0, 1, 1, 0]), X) == [
        0,
        1,
        1,
        0,
    ]


@pytest.mark.parametrize("make", [hb.DecisionTreeClassifier, hb.C45Classifier])
def test_a_deep_tree_on_numbers_and_text_with_blanks(engine, make):
    X, y = features_and_target("mixed_blank")
    model = make().fit(X, y)
    assert engine.predictions(model, X) == model.predict(X).tolist()


@pytest.mark.parametrize(
    ("X", "dialect", "reason"),
    [
        ({"a": pd.to_timedelta([1, 2], "s")}, "sqlite", "'a'.*durations"),
        ({"a": pd.Categorical(pd.to_timedelta([1, 12], "h"))}, "postgres", "'a'.*durations"),
        ({"a": ["x\0y", "z\0y"]}, "postgres", "character"),
        ({"": [1, 2]}, "postgres", "empty"),
        ({"Age": [1, 2], "age": [1, 1]}, "sqlite", "'Age' and 'age' apart"),
        ({"票" * 21 + "甲": [1, 2], "票" * 21 + "乙": [1, 1]}, "postgres", "apart"),
        ({"É": [1, 2], "é": [1, 1]}, "mysql", "apart"),
        ({"🌳": [1, 2]}, "mysql", "'🌳'.*feature_names"),
        ({"fare ($)": [1, 2]}, "bigquery", "fare.*feature_names"),
        ({"${env:HOME}": [1, 2]}, "spark", "env:HOME"),
        ({"a": pd.to_timedelta([1, 2], "s")}, "snowflake", "'a'.*durations.*Snowflake"),
        ({"age": pd.cut([20, 30], [12, 24, 36])}, "duckdb", "'age'.*intervals"),
        ({"age": pd.cut([20, 30], [-np.inf, 24, np.inf], right=False)}, "mysql", "intervals"),
    ],
)
def test_what_a_database_cannot_express_is_refused(X, dialect, reason):
    model = hb.DecisionTreeClassifier().fit(pd.DataFrame(X), [0, 1])
    with pytest.raises(ValueError, match=reason):
        hb.export_sql(model, "data", dialect=dialect)


def test_limits_are_refused(monkeypatch):
    y = np.arange(3400) // 2
    model = hb.DecisionTreeClassifier(max_depth=2).fit(column(y), y)
    with pytest.raises(ValueError, match=r"1,702 columns.*PostgreSQL allows 1,664"):
        hb.export_sql(model, "data", proba=True)
    monkeypatch.setattr(DIALECTS["postgres"], "most_nodes", 2)
    with pytest.raises(ValueError, match="nodes, and a query for PostgreSQL may hold 2"):
        hb.export_sql(model, "data")


@pytest.mark.parametrize(
    ("dialect", "reason"), [("bigquery", "characters.*1,048,576"), ("sqlserver", "65,535")]
)
def test_a_query_that_the_engine_would_find_too_long_is_refused(dialect, reason):
    X = column(range(25_000))
    with pytest.raises(ValueError, match=reason):
        hb.export_sql(hb.DecisionTreeRegressor().fit(X, X[:, 0] / 7), "data", dialect=dialect)


@pytest.mark.parametrize("make", [hb.RandomForestClassifier, hb.C45Classifier])
def test_a_blend_has_no_node(make):
    model = make().fit(column(range(8)), [0] * 4 + [1] * 4)
    with pytest.raises(ValueError, match="no one node"):
        hb.export_sql(model, "data", node=True)


def test_bad_arguments():
    model = hb.DecisionTreeRegressor().fit(column([0, 1]), [0, 1])
    with pytest.raises(ValueError, match="'sqlserver', not 'oracle'"):
        hb.export_sql(model, "data", dialect="oracle")
    with pytest.raises(ValueError, match="already has"):
        hb.export_sql(model, "data", name="x0")
    with pytest.raises(ValueError, match="name must be"):
        hb.export_sql(model, "data", name="")
    with pytest.raises(ValueError, match="needs a classifier"):
        hb.export_sql(model, "data", proba=True)
    with pytest.raises(ValueError, match="2 names for 1 columns"):
        hb.export_sql(model, "data", feature_names=["a", "b"])
    with pytest.raises(TypeError, match="table must be a name"):
        hb.export_sql(model, pd.DataFrame())
