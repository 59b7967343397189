"""What kernels need and Python cannot say: raw memory, bit casts, atomics and the C math library."""

from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from infermeta.support.dtypes import BITS

INT32, INT64, VOID = ir.IntType(32), ir.IntType(64), ir.VoidType()
Emit = Callable[..., Any]


def instruction(result: Any, parameters: tuple[Any, ...], emit: Emit) -> tuple[Any, Emit]:
    """What an intrinsic returns, from `emit(builder, *arguments)`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = emit(builder, *arguments)
        return context.get_dummy_value() if result is types.none else value

    return result(*parameters), generate


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def llvm_type(dtype: str) -> Any:
    return {"float32": ir.FloatType(), "float64": ir.DoubleType()}.get(dtype) or ir.IntType(BITS[dtype])


def element(builder: Any, kind: Any, address: Any, index: Any) -> Any:
    return builder.gep(builder.inttoptr(address, kind.as_pointer()), [index], inbounds=True)


def _tag(builder: Any, access: Any, region: str) -> None:
    """Tells LLVM that accesses to different regions never overlap, so that loops vectorise without tests."""
    module = builder.module
    kind = module.add_metadata([region, module.add_metadata(["kernel"]), INT64(0)])
    access.set_metadata("tbaa", module.add_metadata([kind, kind, INT64(0)]))


@cache
def loader(dtype: str, region: str) -> Any:
    """`load(address, index)`."""

    def emit(builder: Any, address: Any, index: Any) -> Any:
        value = builder.load(element(builder, llvm_type(dtype), address, index))
        _tag(builder, value, region)
        return value

    def load(context: Any, address: Any, index: Any) -> Any:
        return instruction(getattr(types, dtype), (types.int64, types.int64), emit)

    return intrinsic(load)


@cache
def storer(dtype: str, region: str) -> Any:
    """`store(address, index, value)`."""

    def emit(builder: Any, address: Any, index: Any, value: Any) -> None:
        _tag(builder, builder.store(value, element(builder, value.type, address, index)), region)

    def store(context: Any, address: Any, index: Any, value: Any) -> Any:
        return instruction(types.none, (types.int64, types.int64, getattr(types, dtype)), emit)

    return intrinsic(store)


@cache
def math_function(name: str) -> Any:
    """A function of C's math library, for float32 and float64. LLVM has instructions for some."""
    in_llvm = name in ("sqrt", "fabs", "floor", "ceil", "trunc", "rint", "copysign")

    def typed(kind: Any, count: int) -> Any:
        symbol = f"llvm.{name}.f{kind.bitwidth}" if in_llvm else name + "f" * (kind == types.float32)
        return instruction(kind, (kind,) * count, lambda builder, *xs: call(builder, symbol, xs[0].type, *xs))

    if name in ("atan2", "fmod", "pow", "copysign"):
        return intrinsic(lambda context, a, b: typed(a, 2))
    return intrinsic(lambda context, a: typed(a, 1))


@intrinsic
def select(context: Any, condition: Any, a: Any, b: Any) -> Any:
    kind = context.unify_types(types.unliteral(a), types.unliteral(b))
    return instruction(kind, (types.boolean, kind, kind), lambda builder, *parts: builder.select(*parts))


@intrinsic
def multiply_add(context: Any, a: Any, b: Any, c: Any) -> Any:
    name = f"llvm.fmuladd.f{a.bitwidth}"
    return instruction(a, (a, a, a), lambda builder, *xs: call(builder, name, xs[0].type, *xs))


@intrinsic
def add_in_any_order(context: Any, total: Any, term: Any) -> Any:
    """A step of a sum that may be split over the lanes of a vector."""
    flags = ("reassoc", "nsz", "contract")
    return instruction(total, (total, total), lambda builder, a, b: builder.fadd(a, b, flags=flags))


@intrinsic
def float_bits(context: Any, x: Any) -> Any:
    return instruction(types.int32, (types.float32,), lambda builder, x: builder.bitcast(x, INT32))


@intrinsic
def bits_float(context: Any, bits: Any) -> Any:
    return instruction(types.float32, (types.int32,), lambda builder, x: builder.bitcast(x, ir.FloatType()))


@intrinsic
def truncate_int64(context: Any, x: Any) -> Any:
    name = f"llvm.fptosi.sat.i64.f{x.bitwidth}"
    return instruction(types.int64, (x,), lambda builder, x: call(builder, name, INT64, x))


@intrinsic
def truncate_uint64(context: Any, x: Any) -> Any:
    name = f"llvm.fptoui.sat.i64.f{x.bitwidth}"
    return instruction(types.uint64, (x,), lambda builder, x: call(builder, name, INT64, x))


def emit_prefetch(builder: Any, address: Any) -> None:
    pointer = builder.inttoptr(address, ir.IntType(8).as_pointer())
    call(builder, "llvm.prefetch.p0", VOID, pointer, INT32(0), INT32(2), INT32(1))


@intrinsic
def prefetch(context: Any, address: Any) -> Any:
    return instruction(types.none, (types.int64,), emit_prefetch)


@intrinsic
def copy_bytes(context: Any, source: Any, target: Any, count: Any) -> Any:
    def emit(builder: Any, source: Any, target: Any, count: Any) -> None:
        pointers = [builder.inttoptr(address, cgutils.voidptr_t) for address in (target, source)]
        cgutils.raw_memcpy(builder, *pointers, count, 1)

    return instruction(types.none, (types.int64,) * 3, emit)


@intrinsic
def keep_small(context: Any) -> Any:
    """Leaves the calling function's loops as they are written, which halves its compile time."""

    def emit(builder: Any) -> None:
        for attribute in ("minsize", "optsize", "noinline"):
            builder.function.attributes.add(attribute)

    return instruction(types.none, (), emit)


@cache
def stack_words(count: int) -> Any:
    """`words()` is the address of `count` int64 on the calling function's stack."""

    def emit(builder: Any) -> Any:
        return builder.ptrtoint(cgutils.alloca_once(builder, INT64, size=count), INT64)

    return intrinsic(lambda context: instruction(types.int64, (), emit))


@intrinsic
def atomic_read(context: Any, address: Any) -> Any:
    def emit(builder: Any, address: Any) -> Any:
        return builder.load_atomic(element(builder, INT64, address, INT64(0)), "seq_cst", 8)

    return instruction(types.int64, (types.int64,), emit)


def _atomic(operation: str) -> Any:
    def emit(builder: Any, address: Any, value: Any) -> Any:
        return builder.atomic_rmw(operation, element(builder, INT64, address, INT64(0)), value, "seq_cst")

    return intrinsic(lambda context, address, value: instruction(types.int64, (types.int64,) * 2, emit))


# Both give the value that was there before.
atomic_add, atomic_swap = _atomic("add"), _atomic("xchg")


@intrinsic
def pause(context: Any) -> Any:
    def emit(builder: Any) -> None:
        processor = binding.get_process_triple()
        if processor.startswith("x86_64"):
            call(builder, "llvm.x86.sse2.pause", VOID)
        elif processor.startswith(("aarch64", "arm64")):
            call(builder, "llvm.aarch64.isb", VOID, INT32(15))

    return instruction(types.none, (), emit)


@intrinsic
def call_address(context: Any, address: Any, words: Any) -> Any:
    """Calls a C function of a tuple of 64-bit integers."""
    count = len(words)

    def emit(builder: Any, address: Any, words: Any) -> Any:
        function = builder.inttoptr(address, ir.FunctionType(INT64, [INT64] * count).as_pointer())
        return builder.call(function, cgutils.unpack_tuple(builder, words, count))

    return instruction(types.int64, (types.int64, types.UniTuple(types.int64, count)), emit)


@intrinsic
def double_bits(context: Any, x: Any) -> Any:
    return instruction(types.int64, (types.float64,), lambda builder, x: builder.bitcast(x, INT64))


def polynomial(*coefficients: float) -> Any:
    """The float32 polynomial with these coefficients, lowest power first."""

    def emit(builder: Any, x: Any) -> Any:
        total = x.type(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            total = call(builder, "llvm.fmuladd.f32", x.type, total, x, x.type(coefficient))
        return total

    return intrinsic(lambda context, x: instruction(types.float32, (types.float32,), emit))


def _of_numbers(name: str) -> Any:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        result = call(builder, f"llvm.{name}.f{32 if a.type == ir.FloatType() else 64}", a.type, a, b)
        result.fastmath.update(("nnan", "nsz"))
        return result

    return intrinsic(lambda context, a, b: instruction(a, (a, a), emit))


# These vectorise as reductions. After a NaN the result must not be used.
max_of_numbers, min_of_numbers = _of_numbers("maxnum"), _of_numbers("minnum")
