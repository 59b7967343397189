"""Compiles a kernel's source with numba, to object code that needs nothing but the C library."""

import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import intrinsic, register_jitable

from infermeta_numba.cpu import intrinsics
from infermeta_numba.cpu.native import ENTRY, LIBRARIES
from infermeta_numba.cpu.source import KERNEL_PARAMETERS
from infermeta_numba.shared.formulas import MATH

_ACCESS = re.compile(r"(load|store)_([a-z]+\d+)_(\w+)")
_OPTIONS = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
INLINED = {**_OPTIONS, "forceinline": True}


def inlined(function: Callable[..., Any]) -> Any:
    """A function that kernels may call. It leaves no call behind."""
    return register_jitable(**INLINED)(function)


def shared(function: Callable[..., Any]) -> Any:
    """A function that kernels may call, and that is too long to copy into each caller."""
    return register_jitable(forceinline=False, **_OPTIONS)(function)


@cache
def _meaning(name: str) -> Any:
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
    for library in LIBRARIES:
        if found := getattr(import_module(f"infermeta_numba.cpu.{library}"), name, None):
            return found
    if name not in MATH:
        raise NameError(name)
    return intrinsics.math_function(name)


@cache
def _exporter(widths: tuple[int, ...] | None) -> Any:
    """`export()` gives the calling function an entry point with C's convention.

    With `widths`, the function takes the addresses of one element of each operand, of so many bytes, and the
    entry point is the kernel that calls it for each. numba takes far longer over those loops than LLVM does.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kernel, word = builder.function, intrinsics.INT64
        count = len(KERNEL_PARAMETERS if widths else context.call_conv.get_arguments(kernel))
        entry = ir.Function(builder.module, ir.FunctionType(word, [word] * count), ENTRY)
        inside = ir.IRBuilder(entry.append_basic_block())

        def run(words: Any) -> Any:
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


def _for_each_element(builder: Any, widths: tuple[int, ...], run: Callable[[list[Any]], Any]) -> None:
    addresses, parameters, rows, columns, _ = builder.function.args
    builder.function.attributes.add("minsize")
    word = intrinsics.INT64

    def read(words: Any, number: int) -> Any:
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


@intrinsic
def interleave(context: Any) -> Any:
    """Ends the body of a loop whose vectors should be worked on four at a time.

    One vector's way through a long formula is a chain that leaves the processor mostly waiting.
    """

    def emit(builder: Any) -> None:
        hint = builder.module.add_metadata(["llvm.loop.interleave.count", intrinsics.INT32(4)])
        vars(builder.module).setdefault("loop_hints", []).append((builder.block, hint))

    return intrinsics.instruction(types.none, (), emit)


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: Any) -> None:
        """A hint belongs on the loop's last branch, which exists only now."""
        for block, hint in getattr(module, "loop_hints", ()):
            loop = ir.MDValue(module, [hint], name=str(len(module.metadata)))
            loop.operands = (loop, hint)
            block.terminator.set_metadata("llvm.loop", loop)
        super().add_ir_module(module)


def compile_source(source: str) -> bytes:
    """`source` defines `kernel`, a function from int64s to an int64 that starts by calling `export()`."""
    names: dict[str, Any] = {"__name__": "kernels", "interleave": interleave}
    exec(compile(source, "<kernel>", "exec"), names)
    kernel, names["export"] = names["kernel"], _exporter(names.get("WIDTHS"))
    for name in kernel.__code__.co_names:
        if name not in names and (meaning := _meaning(name)) is not None:
            names[name] = meaning
    flags = Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.no_rewrites = True
    flags.error_model = "numpy"
    parameters = (types.int64,) * kernel.__code__.co_argcount
    with global_compiler_lock:
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _Library(target.codegen(), "kernel")
        library.enable_object_caching()
        compile_extra(typing, target, kernel, parameters, types.int64, flags, {}, library)
        library.get_pointer_to_function(ENTRY)
        _, _, (code, _) = library.serialize_using_object_code()
    return bytes(code)
