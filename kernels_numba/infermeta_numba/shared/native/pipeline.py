"""numba's compiler, less the work that kernels have no use for.

They are loops over numbers, so most of its passes would find nothing to do. Left to itself it would also optimise
each function three times, and make machine code of one that is only ever inlined.
"""

import operator
from collections.abc import Mapping
from functools import cache
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import typed_passes, typing, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, CompileResult, Flags, compile_extra
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target

from infermeta_numba.shared.lowering import Compiled

Types = tuple[types.Type, ...]
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class _Pipeline(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[PassManager]:
        manager = PassManager("kernel")
        for each in _PASSES:
            manager.add_pass(each)
        manager.finalize()
        return [manager]


class _Operator(types.Function):  # type: ignore[misc]
    """numba tries dozens of overloads for each `+`, when it types it and again when it lowers it."""

    @cache  # noqa: B019
    def _signature(self, arguments: Types) -> typing.Signature:
        return super().get_call_type(cpu_target.typing_context, arguments, {})

    def get_call_type(self, context: object, arguments: Types, keywords: object) -> typing.Signature:
        return self._signature(tuple(arguments))


class _Typing:
    """numba's typing context, with a memory."""

    def __getattr__(self, name: str) -> Any:
        return getattr(cpu_target.typing_context, name)

    def resolve_value_type(self, value: object) -> types.Type:
        if getattr(value, "__module__", None) == operator.add.__module__:
            return _operator(value)
        return cpu_target.typing_context.resolve_value_type(value)

    def resolve_function_type(
        self, function: object, arguments: Types, keywords: Mapping[str, types.Type]
    ) -> typing.Signature | None:
        return _call_signature(function, tuple(arguments), tuple(keywords.items()))


@cache
def _operator(function: object) -> _Operator:
    return _Operator(cpu_target.typing_context.resolve_value_type(function).templates)


@cache
def _call_signature(
    function: object, arguments: Types, keywords: tuple[tuple[str, types.Type], ...]
) -> typing.Signature | None:
    return cpu_target.typing_context.resolve_function_type(function, arguments, dict(keywords))


class KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Its module is optimised once, with all that it calls."""

    def __init__(self) -> None:
        super().__init__(cpu_target.target_context.codegen(), "kernel")

    def add_ir_module(self, module: ir.Module) -> None:
        """A hint belongs on the loop's last branch, which exists only now."""
        for block, hints in getattr(module, "loop_hints", ()):
            loop = ir.MDValue(module, hints, name=str(len(module.metadata)))
            loop.operands = (loop, *hints)
            block.terminator.set_metadata("llvm.loop", loop)
        super().add_ir_module(module)

    def _optimize_functions(self, module: binding.ModuleRef) -> None:
        module.data_layout = self._codegen._data_layout


class CalleeLibrary(KernelLibrary):
    """It is only ever linked into others."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def compile_function(
    function: Compiled,
    parameters: Types,
    result: types.Type | None,
    library: KernelLibrary,
    inline: bool = False,
) -> CompileResult:
    """Without a `result`, its type is inferred."""
    flags, typing_context = Flags(), _Typing()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.no_rewrites = True
    flags.error_model, flags.forceinline = "numpy", inline
    target = cpu_target.target_context.subtarget(typing_context=typing_context)
    return compile_extra(typing_context, target, function, parameters, result, flags, {}, library, _Pipeline)
