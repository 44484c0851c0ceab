"""Teaches Numba to call kernels, as plain functions and as methods of records."""

from functools import cache
from typing import Any

from numba.core import compiler, types
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import signature
from numba.extending import lower_builtin

from hornbeam._engine.jit.lower_records import declare
from hornbeam._engine.jit.marks import MARKS


class _Draft(JITCodeLibrary):
    """LLVM code that is optimised and assembled once, inside the entry point that it ends up in.

    Numba's `register_jitable` does both again at every level of the call tree, which takes
    several times as long.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def _translated(function: Any, kinds: tuple[Any, ...]) -> Any:
    mark = MARKS[function]
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt, flags.error_model, flags.forceinline = False, "numpy", mark.inline
    flags.no_rewrites = True
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _Draft(target.codegen(), function.__name__)
    return compiler.compile_extra(typing, target, mark.source, kinds, None, flags, {}, library)


@cache
def _declare_kernel(function: Any) -> None:
    declare(
        function,
        lambda *kinds: signature(_translated(function, kinds).signature.return_type, *kinds),
    )

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, sig: Any, arguments: Any) -> Any:
        callee = _translated(function, sig.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, sig, arguments)


def declare_kernels() -> None:
    """Make every kernel marked so far callable from compiled code."""
    for function in list(MARKS):
        _declare_kernel(function)
