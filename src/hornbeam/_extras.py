"""Imports of optional libraries."""

import sys
from types import ModuleType


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional library, or say which extra of hornbeam brings it."""
    try:
        __import__(module)
    except ImportError as error:
        library = module.partition(".")[0]
        raise ImportError(
            f"{purpose} requires {library}. Install hornbeam's '{extra}' extra: "
            f'pip install ".[{extra}]" in its folder.'
        ) from error
    return sys.modules[module]
