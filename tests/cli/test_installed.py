"""The real executable, installed outside the checkout from a wheel and from a git URL."""

import json
import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
TABLE = "도시,size,y\n" + "서울,1,a\n北京,1,b\n" * 5


def run(*command, cwd, check=True, **options):
    result = subprocess.run(
        command, cwd=cwd, env=ENVIRONMENT, capture_output=True, encoding="utf-8", **options
    )
    assert not check or result.returncode == 0, result.stderr
    return result


@pytest.fixture(scope="module", params=["wheel", "git"])
def executable(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    source = folder / "source"
    shutil.copytree(ROOT / "src", source / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    if request.param == "wheel":
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=source)
        package = next(folder.glob("*.whl"))
    else:
        if shutil.which("git") is None:
            pytest.skip("git is not installed")
        author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        for step in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "test"]):
            run("git", *step, cwd=source)
        package = f"git+{source.as_uri()}"

    # The new environment borrows the libraries of this one, so nothing is downloaded.
    venv.create(folder / "env", symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": folder / "env", "platbase": folder / "env"})
    Path(paths["purelib"], "libraries.pth").write_text("\n".join(site.getsitepackages()))
    python = shutil.which("python", path=paths["scripts"])
    run(python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", package, cwd=folder)
    return shutil.which("hornbeam", path=paths["scripts"])


def test_fit_and_predict(executable, tmp_path):
    line = ["fit", "-", "--target", "y", "-o", "m", "--report", "r.html", "--json"]
    assert json.loads(run(executable, *line, cwd=tmp_path, input=TABLE).stdout)["leaves"] == 2
    assert "北京" in (tmp_path / "r.html").read_text(encoding="utf-8")

    result = run(executable, "predict", "m", "-", cwd=tmp_path, input="size,도시\n2,北京\n")
    assert (result.stdout, result.stderr) == ("size,도시,prediction\n2,北京,b\n", "")


def test_a_redirected_input_is_not_overwritten(executable, tmp_path):
    (tmp_path / "data").write_text(TABLE, encoding="utf-8")
    with open(tmp_path / "data") as data:
        line = ["fit", "-", "-t", "y", "-o", "data"]
        result = run(executable, *line, cwd=tmp_path, stdin=data, check=False)
    assert result.returncode == 1
    assert result.stderr == "Error: 'data' is an input of this command. Write to another file.\n"


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "hornbeam", "fit", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--target COLUMN" in result.stdout
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "numba", "pyarrow", "sklearn"}
