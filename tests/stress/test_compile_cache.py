"""Start-up with an empty, contested, damaged or unwritable compile cache."""

import os
import shutil
from pathlib import Path

import pytest
from support.processes import finish, start

import hornbeam

PLACE_A_THRESHOLD = """
import numpy as np
from hornbeam._engine.grow.finishing import thresholds_between
from hornbeam._engine.jit import forced_mode
with forced_mode("compiled"):
    print(thresholds_between(np.array([0.1, 0.7]))[0])
"""


def compiles(n_processes=1, **options):
    """Run a kernel in some processes at once. Gives their notice, if they had to compile it."""
    processes = [start("-c", PLACE_A_THRESHOLD, **options) for _ in range(n_processes)]
    outputs, errors = zip(*map(finish, processes), strict=True)
    assert outputs == ("0.4\n",) * n_processes
    assert all(len(text.splitlines()) == text.count("compiling") <= 1 for text in errors), errors
    return max(errors)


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


@pytest.mark.skipif(os.name != "posix", reason="needs permissions on folders")
def test_a_read_only_install_with_no_home_works_and_reads_a_cache_filled_earlier(tmp_path):
    shutil.copytree(
        Path(hornbeam.__file__).parent,
        tmp_path / "hornbeam",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    homeless = {"HOME": os.devnull, "XDG_CACHE_HOME": None, "NUMBA_CACHE_DIR": None}
    # Root obeys permissions only when it lacks this capability.
    launcher = [] if os.getuid() else ["setpriv", "--bounding-set=-dac_override"]

    def run(folder_mode):
        for file in tmp_path.rglob("*.*"):
            file.parent.chmod(folder_mode)
        return compiles(launcher=launcher, PYTHONPATH=str(tmp_path), **homeless)

    assert "set NUMBA_CACHE_DIR" in run(0o555)
    assert "later runs reuse" in run(0o755)
    assert not run(0o555)
