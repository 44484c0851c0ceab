"""The trees that Weka 3.6.14 printed for public data sets."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from support.shared import SHARED, shared_file

from hornbeam.tree import C45Classifier, ID3Classifier

MODELS = {
    "j48": C45Classifier,
    "j48_unpruned": lambda: C45Classifier(prune=False),
    "id3": ID3Classifier,
}
J48_SETS = "weather_nominal weather_numeric vote soybean labor credit_g glass diabetes hypothyroid"
CASES = [(name, model) for name in [*J48_SETS.split(), "mushroom"] for model in list(MODELS)[:2]]
CASES += [("weather_nominal", "id3"), ("mushroom_no_stalk_root", "id3")]
LINE = re.compile(r"([| ]*)(.+?) (=|<=|>) (.+?)(?:: (.+?)(?: \(([\d.]+)(?:/([\d.]+))?\))?)?")


def read(name):
    stem = name.removesuffix("_no_stalk_root")
    zipped = (SHARED / "data" / f"{stem}.csv.gz").exists()
    path = shared_file(f"data/{stem}.csv" + ".gz" * zipped)
    table = pd.read_csv(path, dtype={"windy": str}, keep_default_na=False, na_values=[""])
    table = table.drop(columns=["stalk-root"] * (stem != name))
    if name == "glass":
        table["RI"] = as_weka_sees(table["RI"])
    return table.iloc[:, :-1], table.iloc[:, -1]


def as_weka_sees(column):
    """Weka cannot cut between values 1e-5 apart. hornbeam can, so here they are made equal."""
    values, places = np.unique(column, return_inverse=True)
    opens_run = np.append(True, values[:-1] + 1e-5 < values[1:])
    return values[opens_run][opens_run.cumsum() - 1][places]


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_tree_is_wekas(compiled, name, kind):
    references = json.loads(shared_file("reference/weka.json").read_text())
    (weka,) = [each for each in references if (each["dataset"], each["model"]) == (name, kind)]
    X, y = read(name)
    model = MODELS[kind]().fit(X, y)

    assert (len(model.nodes_), model.get_n_leaves()) == (weka["size"], weka["leaves"])
    for node, line in zip(model.nodes_[1:], weka["tree"], strict=True):
        bars, column, sign, value, label, weight, errors = LINE.fullmatch(line).groups()
        test = node.condition
        assert (node.depth, test.name, node.is_leaf) == (bars.count("|") + 1, column, bool(label))
        if sign == "=":
            assert test.categories == (value,)
        else:
            # Merging values moves some midpoints of RI a little, without moving a row.
            threshold = test.at_most if sign == "<=" else test.above
            assert threshold == pytest.approx(float(value), abs=2e-4 * (column == "RI"))
        if label == "null":
            assert node.weight == 0
        elif label:
            assert node.prediction == label
        if weight:
            found = node.weight, node.weight * (1 - node.value.max())
            assert found == pytest.approx((float(weight), float(errors or 0)), abs=0.00501)
    assert np.sum(model.predict(X) == y) == weka["train_correct"]
