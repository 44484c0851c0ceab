"""Machine code that is missing, contested, damaged, stale or for another processor."""

import os
import shutil
from pathlib import Path

import pytest
from support.processes import OBEDIENT, finish, start

import hornbeam
from hornbeam._jit.machine import PROCESSORS, x86_levels

PLACE_A_THRESHOLD = """
import numpy as np
from hornbeam._cart.grow.finishing import _Neighbours, _place_thresholds
def place():
    job = _Neighbours(cells=np.array([0.1, 0.7]), thresholds=np.empty(1))
    _place_thresholds(job)
    print(job.thresholds[0])
"""
WITHOUT_NUMBA = "import sys; sys.modules['numba'] = None"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    return tmp_path / "cache" / "hornbeam"


@pytest.fixture
def copy(tmp_path):
    """A folder with the package's source."""
    ignore = shutil.ignore_patterns("__pycache__", "shipped")
    shutil.copytree(Path(hornbeam.__file__).parent, tmp_path / "copy" / "hornbeam", ignore=ignore)
    return tmp_path / "copy"


def notice(before="", between="", n_processes=1, threshold="0.4", **options):
    """Run a kernel in some processes at once, and give the line that they wrote, if any."""
    code = "\n".join([before, PLACE_A_THRESHOLD, between, "place()"])
    processes = [start("-c", code, **options) for _ in range(n_processes)]
    outputs, errors = zip(*map(finish, processes), strict=True)
    assert outputs == (f"{threshold}\n",) * n_processes
    assert all(len(text.splitlines()) <= 1 for text in errors), errors
    return max(errors)


def test_the_cache_survives_races_and_damage(cache):
    assert "compiling" in notice(n_processes=3)
    assert not notice(WITHOUT_NUMBA)
    (file,) = cache.iterdir()
    whole = file.read_bytes()
    for damaged in (whole[:100], whole[:200] + bytes(300) + whole[500:]):
        file.write_bytes(damaged)
        assert "compiling" in notice()
        assert not notice()


@pytest.mark.xfail("x86-64-v3" not in PROCESSORS, reason="needs two levels", run=False)
def test_code_for_another_processor_is_never_loaded(cache):
    assert "compiling" in notice()
    (better,) = cache.iterdir()
    assert "compiling" in notice(NUMBA_CPU_NAME="generic")
    (plain,) = set(cache.iterdir()) - {better}
    shutil.copy(better, plain)
    assert "compiling" in notice(NUMBA_CPU_NAME="generic")


def test_a_processor_gets_only_the_levels_that_it_has_whole():
    v2 = dict.fromkeys(["cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"], True)
    v3 = v2 | dict.fromkeys(["avx", "avx2", "bmi", "bmi2", "f16c", "fma"], True)
    v3 |= dict.fromkeys(["lzcnt", "movbe", "xsave"], True)
    v4 = v3 | {f"avx512{part}": True for part in ("f", "bw", "cd", "dq", "vl")}
    assert x86_levels(v4) == ("x86-64-v4", "x86-64-v3")
    assert x86_levels(v4 | {"avx512vl": False}) == ("x86-64-v3",)
    assert x86_levels(v4 | {"fma": False}) == ("x86-64-v2",)
    assert x86_levels(v3 | {"popcnt": False}) == ("x86-64",)


def test_code_follows_the_source_as_it_was_imported(copy):
    file = copy / "hornbeam" / "_cart" / "grow" / "finishing.py"
    edited = file.read_text().replace("short + 0.0,", "short + 0.125,")
    edit = f"open({str(file)!r}, 'w').write({edited!r})"
    assert "compiling" in notice(between=edit, PYTHONPATH=str(copy))
    assert "compiling" in notice(threshold="0.525", PYTHONPATH=str(copy))
    for helper in (
        file.parents[2] / "_numerics" / "tolerance.py",
        file.parents[2] / "_jit" / "lower_simd.py",
    ):
        helper.write_text(helper.read_text() + "\n")
        assert "compiling" in notice(threshold="0.525", PYTHONPATH=str(copy))


def test_a_compiler_that_was_edited_after_import_caches_nothing(copy, cache):
    file = copy / "hornbeam" / "_jit" / "lower_simd.py"
    edit = f"open({str(file)!r}, 'a').write('#')"
    assert "compiling" in notice(between=edit, PYTHONPATH=str(copy))
    assert not list(cache.iterdir())


def test_code_follows_the_source_in_a_zip(copy):
    archive = shutil.make_archive(str(copy), "zip", copy)
    assert "compiling" in notice(PYTHONPATH=archive)
    assert not notice(PYTHONPATH=archive)
    file = copy / "hornbeam" / "_cart" / "grow" / "finishing.py"
    file.write_text(file.read_text().replace("short + 0.0,", "short + 0.125,"))
    shutil.make_archive(str(copy), "zip", copy)
    assert "compiling" in notice(threshold="0.525", PYTHONPATH=archive)


@pytest.mark.skipif(os.name != "posix", reason="needs permissions on folders")
def test_a_read_only_cache_is_read_and_a_home_takes_what_is_missing(cache):
    cache.mkdir(parents=True, mode=0o555)
    homeless = {"HOME": os.devnull, "XDG_CACHE_HOME": None}
    assert "set NUMBA_CACHE_DIR" in notice(launcher=OBEDIENT, **homeless)
    assert "later runs reuse" in notice(launcher=OBEDIENT)
    assert not notice(launcher=OBEDIENT)
    cache.chmod(0o755)
    assert "later runs reuse" in notice(launcher=OBEDIENT)
    cache.chmod(0o555)
    assert not notice(launcher=OBEDIENT, XDG_CACHE_HOME=str(cache.with_name("empty")))


def test_without_a_compiler_missing_code_is_interpreted():
    assert "NUMBA_DISABLE_JIT is set" in notice(NUMBA_DISABLE_JIT="1")
    assert "Numba cannot be used" in notice(WITHOUT_NUMBA)
    assert "compiling" in notice()
    assert not notice(NUMBA_DISABLE_JIT="1")


@pytest.mark.parametrize(
    ("change", "pipeline"),
    [("", "lean"), ("del codegen.JITCodeLibrary", "stock")],
    ids=["as it is", "with a name gone"],
)
def test_numbas_stock_pipeline_serves_only_if_the_lean_one_fails(change, pipeline):
    before = f"import numba.core.registry; from numba.core import codegen; {change}"
    check = f"""
from hornbeam._jit.compiler import working_pipeline
assert working_pipeline().__qualname__.startswith("{pipeline}")
"""
    assert "compiling" in notice(before, check)
    assert not notice(WITHOUT_NUMBA)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_while_numba_is_imported_leaves_it_whole():
    interrupt = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
class Interrupter:
    def find_spec(self, name, *_):
        if name == "numba.core.typing.templates":
            sys.meta_path.remove(self)
            os.kill(os.getpid(), signal.SIGINT)
sys.meta_path.insert(0, Interrupter())
try:
    place()
except KeyboardInterrupt:
    pass
"""
    assert "compiling" in notice(between=interrupt)
