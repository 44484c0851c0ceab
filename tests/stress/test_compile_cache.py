"""Start-up with an empty, contested, damaged or unwritable compile cache."""

import os
import shutil
from pathlib import Path

from support.processes import finish, start

import hornbeam

PLACE_A_THRESHOLD = """
import numpy as np
from hornbeam._engine.grow.finishing import thresholds_between
from hornbeam._engine.jit import forced_mode
with forced_mode("compiled"):
    print(thresholds_between(np.array([0.1, 0.7]))[0])
"""


def compiles(n_processes=1, **variables):
    """Run a kernel in some processes at once. Did any of them have to compile it?"""
    processes = [start("-c", PLACE_A_THRESHOLD, **variables) for _ in range(n_processes)]
    outputs, errors = zip(*map(finish, processes), strict=True)
    assert outputs == ("0.4\n",) * n_processes
    assert all(len(text.splitlines()) == text.count("compiling") <= 1 for text in errors), errors
    return any(errors)


def test_a_small_script_never_loads_the_compiler():
    code = """
import sys
from sklearn.datasets import load_iris
from hornbeam.tree import DecisionTreeClassifier, export_text
X, y = load_iris(return_X_y=True)
tree = DecisionTreeClassifier().fit(X, y)
export_text(tree), tree.predict_proba(X)
print(tree.score(X, y), "numba" in sys.modules)
"""
    assert finish(start("-c", code)) == ("1.0 False\n", "")


def test_the_cache_survives_races_and_damage(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert compiles(3, **cache)
    assert not compiles(**cache)
    for code_or_index in ("*.nbc", "*.nbi"):
        (file,) = tmp_path.rglob(code_or_index)
        file.write_bytes(file.read_bytes()[:100])
        assert compiles(**cache)
        assert not compiles(**cache)


def test_an_install_where_nothing_can_be_written_works(tmp_path):
    package = tmp_path / "hornbeam"
    shutil.copytree(
        Path(hornbeam.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file in a folder's place stops root too, whom permissions would not.
    for module in package.rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    before = set(tmp_path.rglob("*"))
    nowhere = {"HOME": os.devnull, "XDG_CACHE_HOME": None, "NUMBA_CACHE_DIR": None}
    assert compiles(PYTHONPATH=str(tmp_path), **nowhere)
    assert set(tmp_path.rglob("*")) == before
