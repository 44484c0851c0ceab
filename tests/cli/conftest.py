import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from hornbeam._cli.main import main

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run a command line in a folder that holds penguins.csv, and check how it ends."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(PENGUINS, tmp_path)

    def run(line, fails=False, stdin=None):
        result = CliRunner().invoke(main, shlex.split(line), stdin, catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.stderr
        return result

    return run
