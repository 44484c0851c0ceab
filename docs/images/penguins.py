"""Draws penguins.svg, the picture in the README. Run `python docs/images/penguins.py`."""

from pathlib import Path

import pandas as pd

import hornbeam as hb

HERE = Path(__file__).parent

table = pd.read_csv(HERE.parents[1] / "examples" / "penguins.csv")
tree = hb.DecisionTreeClassifier(max_leaf_nodes=6)
tree.fit(table.drop(columns="species"), table["species"])
hb.draw(tree).save(HERE / "penguins.svg")
