"""Public data and reference results, used when they lie beside the checkout."""

from pathlib import Path

import pytest

SHARED = Path(__file__).parents[3] / "shared"


def shared_file(relative_path):
    path = SHARED / relative_path
    if not path.exists():
        pytest.skip(f"{relative_path} is not available")
    return path
