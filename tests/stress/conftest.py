import pytest

from hornbeam._engine.jit import forced_mode


@pytest.fixture(autouse=True)
def compiled():
    """Only machine code frees the GIL and reads arrays by their address."""
    with forced_mode("compiled"):
        yield
