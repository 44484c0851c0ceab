"""Imports of optional libraries."""

from importlib import import_module
from types import ModuleType


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional library, or say which extra of hornbeam brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        raise ImportError(
            f"{purpose} requires {library}. Install hornbeam's '{extra}' extra: "
            f'pip install ".[{extra}]" in its folder.'
        ) from error
