"""Compiles an entry point with Numba, or loads it from the disk cache."""

import gc
import hashlib
import logging
import re
import types as python_types
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import caching
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from hornbeam._engine.jit import lower_lanes, lower_memory  # noqa: F401 (they register themselves)
from hornbeam._engine.jit.lower_calls import declare_kernels
from hornbeam._engine.jit.lower_records import numba_type

_SOURCE_ROOT = Path(__file__).parents[3]


class _ReadOnly:
    """Where no folder is writable, as in many containers, a cache filled earlier still serves."""

    def ensure_cache_path(self) -> None:
        pass


class _Locations(caching.CompileResultCacheImpl):
    _locator_classes = (
        *caching.CompileResultCacheImpl._locator_classes,
        type("_Named", (_ReadOnly, caching.UserProvidedCacheLocator), {}),
        type("_InTree", (_ReadOnly, caching.InTreeCacheLocator), {}),
    )


class _ForgivingCache(caching.FunctionCache):
    """A damaged file or a full disk costs a compilation and nothing more."""

    _impl_class = _Locations

    @property
    def is_writable(self) -> bool:
        return not isinstance(self._impl.locator, _ReadOnly)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


class _Library(JITCodeLibrary):
    """Optimises once, and unrolls nothing: most of a tree's loops turn only a few times."""

    def _optimize_final_module(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_unrolling = tuning.loop_interleaving = False
        tuning.loop_vectorization = True
        passes = llvm.create_pass_builder(self._codegen._tm, tuning)
        passes.getModulePassManager().run(self._final_module, passes)


class _Compiler(Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *others: Any) -> None:
        library = _Library(target.codegen(), "entry")
        library.enable_object_caching()
        super().__init__(typing, target, library, *others)


def machine_code(
    function: Callable[..., Any], layouts: tuple[Any, ...], only_if_cached: bool
) -> Callable[..., Any] | None:
    """The entry point, compiled for arguments with these layouts."""
    signature = tuple(map(numba_type, layouts))
    variant = _named_variant(function, signature, _modules_of(layouts))
    dispatcher = numba.njit(
        pipeline_class=_Compiler, nogil=True, no_cfunc_wrapper=True, _nrt=False, error_model="numpy"
    )(variant)
    is_kept = False
    with suppress(RuntimeError):  # The kernel has no source file, as in a frozen program.
        dispatcher._cache = _ForgivingCache(variant)
        is_kept = dispatcher._cache.is_writable
    if loaded := dispatcher._cache.load_overload(signature, dispatcher.targetctx):
        dispatcher.add_overload(loaded)
        return loaded.entry_point
    if only_if_cached:
        return None
    _announce(is_kept)
    declare_kernels()
    was_collecting = gc.isenabled()
    gc.disable()  # Looking for cycles among Numba's objects would add a fifth to the time.
    try:
        return dispatcher.compile(signature)
    finally:
        if was_collecting:
            gc.enable()


@cache
def _announce(is_kept: bool) -> None:
    outlook = "later runs reuse the result"
    if not is_kept:
        outlook = "to keep the result, set NUMBA_CACHE_DIR to a writable folder"
    logging.getLogger("hornbeam").warning("hornbeam: compiling for this machine; %s.", outlook)


def _modules_of(layout: Any) -> set[str]:
    """Where the records in a layout are defined, and so the methods that may be called."""
    if isinstance(layout, tuple):
        return set().union(*map(_modules_of, layout))
    return {layout.__module__} if isinstance(layout, type) else set()


def _named_variant(function: Any, signature: tuple[Any, ...], modules: set[str]) -> Any:
    """A copy of the function whose name, and so whose cache file, is its own.

    Numba's cache misses edits to other files, and processes that add different signatures to one
    cache index at the same time can mix them up.
    """
    sources = _source_digest(frozenset({function.__module__, __name__, *modules}))
    identity = (sources, signature, numba.config.BOUNDSCHECK)
    variant = python_types.FunctionType(function.__code__, function.__globals__)
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()
    variant.__qualname__ = f"{function.__name__}_{digest[:16]}"
    return variant


@cache
def _source_digest(modules: frozenset[str]) -> str:
    """A digest of some modules and of all of hornbeam that they import."""
    sources: dict[str, str] = {}
    pending = list(modules)
    while pending:
        name = pending.pop()
        stem = _SOURCE_ROOT.joinpath(*name.split("."))
        path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
        if name not in sources and path.exists():
            sources[name] = path.read_text(encoding="utf-8")
            for package, names in re.findall(r"from (hornbeam\S*) import (.*)", sources[name]):
                pending += [package, *(f"{package}.{word}" for word in re.findall(r"\w+", names))]
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()
