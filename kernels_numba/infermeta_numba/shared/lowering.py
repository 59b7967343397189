"""What the intrinsics of both devices are written with. It imports no numba, as each device has its own."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

from infermeta.support.dtypes import BITS

# One of numba's own objects, whose classes differ between numba and numba-cuda.
Numba = Any
TypingContext = Numba
# A function that only compiled code may call. numba infers what it takes and gives.
Compiled = Callable[..., Any]
Emit = Callable[..., ir.Value]
# What an intrinsic returns: its signature, and the function that writes its code.
Lowering = tuple[Numba, Emit]


def instruction_for(nothing: Numba, result: Numba, parameters: tuple[Numba, ...], emit: Emit) -> Lowering:
    """From `emit(builder, *arguments)`. `nothing` is the device's type of None."""

    def generate(
        context: Numba, builder: ir.IRBuilder, signature: Numba, arguments: Sequence[ir.Value]
    ) -> ir.Value:
        value = emit(builder, *arguments)
        return context.get_dummy_value() if result is nothing else value

    return result(*parameters), generate


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(
        builder.module.globals.get(name) or ir.Function(builder.module, signature, name), arguments
    )


def llvm_type(dtype: str) -> ir.Type:
    return {"float32": ir.FloatType(), "float64": ir.DoubleType()}.get(dtype) or ir.IntType(BITS[dtype])
