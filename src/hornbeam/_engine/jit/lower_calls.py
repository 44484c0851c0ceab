"""Teaches Numba to call kernels, as plain functions and as methods of records."""

from copy import copy
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from numba.core import compiler, typed_passes, types, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager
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

    def _optimize_functions(self, module: Any) -> None:
        """Just enough to keep the code small until then."""
        module.data_layout = self._codegen._data_layout
        passes, builder = llvm.create_new_function_pass_manager(), self._codegen._pass_builder()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        for function in module.functions:
            if not function.is_declaration:
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _LeanCompiler(compiler.CompilerBase):
    """Only the passes that a kernel needs: it has no closures, literals or rewritten arrays."""

    def define_pipelines(self) -> list[PassManager]:
        pipeline = PassManager("kernel")
        for step in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            typed_passes.IRLegalization,
            typed_passes.AnnotateTypes,
            typed_passes.NativeLowering,
            typed_passes.NoPythonBackend,
        ):
            pipeline.add_pass(step)
        pipeline.finalize()
        return [pipeline]


@cache
def _remembering_context() -> Any:
    """Numba's typing context, except that it works out each `a + b` once, not at every use."""
    shared, own = cpu_target.typing_context, copy(cpu_target.typing_context)
    resolve = cache(lambda function, kinds: shared.resolve_function_type(function, kinds, {}))
    own.resolve_function_type = lambda function, kinds, _: resolve(function, tuple(kinds))
    return own


@cache
def _translated(function: Any, kinds: tuple[Any, ...]) -> Any:
    mark = MARKS[function]
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt, flags.error_model, flags.forceinline = False, "numpy", mark.inline
    flags.no_rewrites = True
    typing, target = _remembering_context(), cpu_target.target_context
    library = _Draft(target.codegen(), function.__name__)
    return compiler.compile_extra(
        typing, target, mark.source, kinds, None, flags, {}, library, _LeanCompiler
    )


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
