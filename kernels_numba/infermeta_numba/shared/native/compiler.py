"""Compiles a kernel's source with numba, to object code that needs nothing but the C library."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.typing import Signature
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin

from infermeta.support.gc_pause import collector_paused
from infermeta_numba.shared.formulas import MATH
from infermeta_numba.shared.lowering import Compiled, Lowering, TypingContext
from infermeta_numba.shared.native import intrinsics
from infermeta_numba.shared.native.pipeline import CalleeLibrary, KernelLibrary, Types, compile_function

_ACCESS = re.compile(r"(load|store)_([a-z]+\d+)_(\w+)")
_KERNEL_PARAMETERS = 5


def _callable(function: Compiled, chosen: Callable[..., Compiled], inline: bool) -> Compiled:
    """Has a call of `function` go to `chosen(*types)`, which is compiled once for each choice of types."""

    @cache
    def compiled(*parameters: types.Type) -> CompileResult:
        result = compile_function(chosen(*parameters), parameters, None, CalleeLibrary(), inline)
        result.library.finalize()
        return result

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, arguments: Types, keywords: object) -> Signature:
            assert not keywords
            return compiled(*map(types.unliteral, arguments)).signature

    def lower(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]
    ) -> ir.Value:
        result = compiled(*signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, arguments)

    infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(lower)
    return function


def inlined(function: Compiled) -> Compiled:
    """A function that kernels may call. It leaves no call behind."""
    return _callable(function, lambda *_: function, inline=True)


def shared(function: Compiled) -> Compiled:
    """A function that kernels may call, and that is too long to copy into each caller."""
    return _callable(function, lambda *_: function, inline=False)


def by_type(choose: Callable[..., Compiled]) -> Compiled:
    """Like `inlined`, for the function that `choose` gives for the types of a call's arguments."""
    return _callable(choose, choose, inline=True)


@cache
def _meaning(name: str, libraries: tuple[str, ...]) -> object:
    """What a global name in a kernel's source stands for. None leaves it to Python's builtins."""
    if access := _ACCESS.fullmatch(name):
        action, dtype, region = access.groups()
        return (intrinsics.loader if action == "load" else intrinsics.storer)(dtype, region)
    if isinstance(getattr(types, name, None), (types.Number, types.Boolean)):
        return getattr(types, name)
    if name in ("range", "min", "max"):
        return None
    if name in ("inf", "nan"):
        return float(name)
    for library in libraries:
        if found := getattr(import_module(f"infermeta_numba.{library}"), name, None):
            return found
    if name not in MATH:
        raise NameError(name)
    return intrinsics.math_function(name)


@cache
def _exporter(name: str, widths: tuple[int, ...] | None) -> Compiled:
    """`export()` gives the calling function an entry point with C's convention.

    With `widths`, the function takes the addresses of one element of each operand, of so many bytes, and the
    entry point is the kernel that calls it for each. numba takes far longer over those loops than LLVM does.
    """

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]
    ) -> ir.Value:
        kernel, word = builder.function, intrinsics.INT64
        count = _KERNEL_PARAMETERS if widths else len(context.call_conv.get_arguments(kernel))
        entry = ir.Function(builder.module, ir.FunctionType(word, [word] * count), name)
        inside = ir.IRBuilder(entry.append_basic_block())

        def run(words: Sequence[ir.Value]) -> ir.Value:
            return context.call_conv.call_function(
                inside, kernel, types.int64, [types.int64] * len(words), words
            )[1]

        if widths:
            _for_each_element(inside, widths, run)
            inside.ret(word(0))
        else:
            inside.ret(run(entry.args))
        kernel.attributes.add("alwaysinline" if widths else "noinline")
        return context.get_dummy_value()

    return intrinsic(lambda context: (types.none(), generate))


def _for_each_element(
    builder: ir.IRBuilder, widths: tuple[int, ...], run: Callable[[list[ir.Value]], ir.Value]
) -> None:
    addresses, parameters, rows, columns, _ = builder.function.args
    builder.function.attributes.add("minsize")
    word = intrinsics.INT64

    def read(words: ir.Value, number: int) -> ir.Value:
        return builder.load(intrinsics.element(builder, word, words, word(number)))

    operands = [
        (read(addresses, k), read(parameters, 2 * k), read(parameters, 2 * k + 1)) for k in range(len(widths))
    ]
    with cgutils.for_range(builder, rows) as row, cgutils.for_range(builder, columns) as column:
        places = []
        for (start, down, along), width in zip(operands, widths, strict=True):
            index = builder.add(builder.mul(row.index, down), builder.mul(column.index, along))
            places.append(builder.add(start, builder.mul(index, word(width))))
        run(places)


@intrinsic(prefer_literal=True)
def interleave(context: TypingContext, count: types.IntegerLiteral) -> Lowering:
    """Ends the body of a loop whose vectors should be worked on so many at a time.

    One vector's way through a long formula is a chain that leaves the processor mostly waiting.
    """

    def emit(builder: ir.IRBuilder, _: ir.Value) -> None:
        _hint(builder, {"interleave.count": intrinsics.INT32(count.literal_value)})

    return intrinsics.instruction(types.none, (count,), emit)


@intrinsic
def mask_tail(context: TypingContext) -> Lowering:
    """Ends the body of a loop whose last elements should go in a masked vector, and not one by one. For AVX-512."""

    def emit(builder: ir.IRBuilder) -> None:
        _hint(
            builder, {"interleave.count": intrinsics.INT32(1), "vectorize.predicate.enable": cgutils.true_bit}
        )
        # llvmlite's own `add` knows no attribute with a value.
        builder.function.attributes.update(['"prefer-vector-width"="512"'])

    return intrinsics.instruction(types.none, (), emit)


@intrinsic(prefer_literal=True)
def one_vector(context: TypingContext, count: types.IntegerLiteral) -> Lowering:
    """Ends the body of a loop over so many lanes. LLVM would unroll it, and not vectorise it."""

    def emit(builder: ir.IRBuilder, _: ir.Value) -> None:
        lanes = intrinsics.INT32(count.literal_value)
        _hint(
            builder,
            {"vectorize.width": lanes, "interleave.count": intrinsics.INT32(1), "unroll.disable": None},
        )
        builder.function.attributes.update([f'"prefer-vector-width"="{32 * count.literal_value}"'])

    return intrinsics.instruction(types.none, (count,), emit)


def _hint(builder: ir.IRBuilder, values: dict[str, ir.Value | None]) -> None:
    hints = [
        builder.module.add_metadata([f"llvm.loop.{name}", *filter(None, [value])])
        for name, value in values.items()
    ]
    vars(builder.module).setdefault("loop_hints", []).append((builder.block, hints))


@collector_paused()
def compile_source(source: str, entry: str, libraries: tuple[str, ...]) -> bytes:
    """`source` defines `kernel`, a function from int64s to an int64 that starts by calling `export()`."""
    names: dict[str, Any] = {
        "__name__": "kernels",
        "interleave": interleave,
        "mask_tail": mask_tail,
        "one_vector": one_vector,
    }
    exec(compile(source, "<kernel>", "exec"), names)
    kernel, names["export"] = names["kernel"], _exporter(entry, names.get("WIDTHS"))
    for name in kernel.__code__.co_names:
        if name not in names and (meaning := _meaning(name, libraries)) is not None:
            names[name] = meaning
    with global_compiler_lock:
        binding.initialize_native_asmparser()
        library = KernelLibrary()
        library.enable_object_caching()
        compile_function(kernel, (types.int64,) * kernel.__code__.co_argcount, types.int64, library)
        library.get_pointer_to_function(entry)
        _, _, (code, _) = library.serialize_using_object_code()
    return bytes(code)
