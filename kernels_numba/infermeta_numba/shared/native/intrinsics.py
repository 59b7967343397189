"""What kernels need and Python cannot say: raw memory, bit casts, atomics and the C math library."""

from collections.abc import Callable
from functools import cache, partial

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from infermeta_numba.shared.lowering import (
    Compiled,
    Lowering,
    TypingContext,
    call,
    instruction_for,
    llvm_type,
)

INT32, INT64, VOID = ir.IntType(32), ir.IntType(64), ir.VoidType()
instruction = partial(instruction_for, types.none)


def of_words(emit: Callable[..., None]) -> Compiled:
    """`function(words)` takes a tuple of int64s, and is what `emit(builder, *words)` writes."""

    def function(context: TypingContext, words: types.Type) -> Lowering:
        kind = types.UniTuple(types.int64, len(words))
        return instruction(types.none, (kind,), lambda b, words: emit(b, *cgutils.unpack_tuple(b, words)))

    return intrinsic(function)


def element(builder: ir.IRBuilder, kind: ir.Type, address: ir.Value, index: ir.Value) -> ir.Value:
    return builder.gep(builder.inttoptr(address, kind.as_pointer()), [index], inbounds=True)


def _tag(builder: ir.IRBuilder, access: ir.Value, region: str) -> None:
    """Tells LLVM that accesses to different regions never overlap, so that loops vectorise without tests."""
    module = builder.module
    kind = module.add_metadata([region, module.add_metadata(["kernel"]), INT64(0)])
    access.set_metadata("tbaa", module.add_metadata([kind, kind, INT64(0)]))


@cache
def loader(dtype: str, region: str) -> Compiled:
    """`load(address, index)`."""

    def emit(builder: ir.IRBuilder, address: ir.Value, index: ir.Value) -> ir.Value:
        value = builder.load(element(builder, llvm_type(dtype), address, index))
        _tag(builder, value, region)
        return value

    def load(context: TypingContext, address: types.Type, index: types.Type) -> Lowering:
        return instruction(getattr(types, dtype), (types.int64, types.int64), emit)

    return intrinsic(load)


@cache
def storer(dtype: str, region: str) -> Compiled:
    """`store(address, index, value)`."""

    def emit(builder: ir.IRBuilder, address: ir.Value, index: ir.Value, value: ir.Value) -> None:
        _tag(builder, builder.store(value, element(builder, value.type, address, index)), region)

    def store(context: TypingContext, address: types.Type, index: types.Type, value: types.Type) -> Lowering:
        return instruction(types.none, (types.int64, types.int64, getattr(types, dtype)), emit)

    return intrinsic(store)


@cache
def math_function(name: str) -> Compiled:
    """A function of C's math library, for float32 and float64. LLVM has instructions for some."""
    in_llvm = name in ("sqrt", "fabs", "floor", "ceil", "trunc", "rint", "copysign")

    def typed(kind: types.Type, count: int) -> Lowering:
        symbol = f"llvm.{name}.f{kind.bitwidth}" if in_llvm else name + "f" * (kind == types.float32)
        return instruction(kind, (kind,) * count, lambda builder, *xs: call(builder, symbol, xs[0].type, *xs))

    if name in ("atan2", "fmod", "pow", "copysign"):
        return intrinsic(lambda context, a, b: typed(a, 2))
    return intrinsic(lambda context, a: typed(a, 1))


@intrinsic
def select(context: TypingContext, condition: types.Type, a: types.Type, b: types.Type) -> Lowering:
    kind = context.unify_types(types.unliteral(a), types.unliteral(b))
    return instruction(kind, (types.boolean, kind, kind), lambda builder, *parts: builder.select(*parts))


@intrinsic
def multiply_add(context: TypingContext, a: types.Type, b: types.Type, c: types.Type) -> Lowering:
    name = f"llvm.fmuladd.f{a.bitwidth}"
    return instruction(a, (a, a, a), lambda builder, *xs: call(builder, name, xs[0].type, *xs))


@intrinsic
def add_in_any_order(context: TypingContext, total: types.Type, term: types.Type) -> Lowering:
    """A step of a sum that may be split over the lanes of a vector."""
    flags = ("reassoc", "nsz", "contract")
    return instruction(total, (total, total), lambda builder, a, b: builder.fadd(a, b, flags=flags))


@intrinsic
def float_bits(context: TypingContext, x: types.Type) -> Lowering:
    return instruction(types.int32, (types.float32,), lambda builder, x: builder.bitcast(x, INT32))


@intrinsic
def bits_float(context: TypingContext, bits: types.Type) -> Lowering:
    return instruction(types.float32, (types.int32,), lambda builder, x: builder.bitcast(x, ir.FloatType()))


@intrinsic
def truncate_int64(context: TypingContext, x: types.Type) -> Lowering:
    name = f"llvm.fptosi.sat.i64.f{x.bitwidth}"
    return instruction(types.int64, (x,), lambda builder, x: call(builder, name, INT64, x))


@intrinsic
def truncate_uint64(context: TypingContext, x: types.Type) -> Lowering:
    name = f"llvm.fptoui.sat.i64.f{x.bitwidth}"
    return instruction(types.uint64, (x,), lambda builder, x: call(builder, name, INT64, x))


def emit_prefetch(builder: ir.IRBuilder, address: ir.Value) -> None:
    pointer = builder.inttoptr(address, ir.IntType(8).as_pointer())
    call(builder, "llvm.prefetch.p0", VOID, pointer, INT32(0), INT32(2), INT32(1))


@intrinsic
def prefetch(context: TypingContext, address: types.Type) -> Lowering:
    return instruction(types.none, (types.int64,), emit_prefetch)


@intrinsic
def copy_bytes(context: TypingContext, source: types.Type, target: types.Type, count: types.Type) -> Lowering:
    def emit(builder: ir.IRBuilder, source: ir.Value, target: ir.Value, count: ir.Value) -> None:
        pointers = [builder.inttoptr(address, cgutils.voidptr_t) for address in (target, source)]
        cgutils.raw_memcpy(builder, *pointers, count, 1)

    return instruction(types.none, (types.int64,) * 3, emit)


@intrinsic
def keep_small(context: TypingContext) -> Lowering:
    """Leaves the calling function's loops as they are written, which halves its compile time."""

    def emit(builder: ir.IRBuilder) -> None:
        for attribute in ("minsize", "optsize", "noinline"):
            builder.function.attributes.add(attribute)

    return instruction(types.none, (), emit)


@cache
def stack_words(count: int) -> Compiled:
    """`words()` is the address of `count` int64 on the calling function's stack."""

    def emit(builder: ir.IRBuilder) -> ir.Value:
        return builder.ptrtoint(cgutils.alloca_once(builder, INT64, size=count), INT64)

    return intrinsic(lambda context: instruction(types.int64, (), emit))


@intrinsic
def atomic_read(context: TypingContext, address: types.Type) -> Lowering:
    def emit(builder: ir.IRBuilder, address: ir.Value) -> ir.Value:
        return builder.load_atomic(element(builder, INT64, address, INT64(0)), "seq_cst", 8)

    return instruction(types.int64, (types.int64,), emit)


def _atomic(operation: str) -> Compiled:
    def emit(builder: ir.IRBuilder, address: ir.Value, value: ir.Value) -> ir.Value:
        return builder.atomic_rmw(operation, element(builder, INT64, address, INT64(0)), value, "seq_cst")

    return intrinsic(lambda context, address, value: instruction(types.int64, (types.int64,) * 2, emit))


# Both give the value that was there before.
atomic_add, atomic_swap = _atomic("add"), _atomic("xchg")


@intrinsic
def pause(context: TypingContext) -> Lowering:
    def emit(builder: ir.IRBuilder) -> None:
        processor = binding.get_process_triple()
        if processor.startswith("x86_64"):
            call(builder, "llvm.x86.sse2.pause", VOID)
        elif processor.startswith(("aarch64", "arm64")):
            call(builder, "llvm.aarch64.isb", VOID, INT32(15))

    return instruction(types.none, (), emit)


@intrinsic
def call_address(context: TypingContext, address: types.Type, words: types.Type) -> Lowering:
    """Calls a C function of a tuple of 64-bit integers."""
    count = len(words)

    def emit(builder: ir.IRBuilder, address: ir.Value, words: ir.Value) -> ir.Value:
        function = builder.inttoptr(address, ir.FunctionType(INT64, [INT64] * count).as_pointer())
        return builder.call(function, cgutils.unpack_tuple(builder, words, count))

    return instruction(types.int64, (types.int64, types.UniTuple(types.int64, count)), emit)


@intrinsic
def double_bits(context: TypingContext, x: types.Type) -> Lowering:
    return instruction(types.int64, (types.float64,), lambda builder, x: builder.bitcast(x, INT64))


@intrinsic
def bits_double(context: TypingContext, bits: types.Type) -> Lowering:
    return instruction(types.float64, (types.int64,), lambda builder, x: builder.bitcast(x, ir.DoubleType()))


def _overflow_of(operation: str) -> Compiled:
    def emit(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
        return builder.extract_value(getattr(builder, f"{operation}_with_overflow")(a, b), 1)

    return intrinsic(lambda context, a, b: instruction(types.boolean, (types.int64,) * 2, emit))


sum_overflows, difference_overflows, product_overflows = map(_overflow_of, ("sadd", "ssub", "smul"))


@intrinsic
def leading_zeros(context: TypingContext, x: types.Type) -> Lowering:
    return instruction(types.int64, (types.int64,), lambda builder, x: builder.ctlz(x, cgutils.false_bit))


def polynomial(*coefficients: float) -> Compiled:
    """The polynomial with these coefficients, lowest power first."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        total = x.type(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            total = call(
                builder, f"llvm.fmuladd.{x.type.intrinsic_name}", x.type, total, x, x.type(coefficient)
            )
        return total

    return intrinsic(lambda context, x: instruction(x, (x,), emit))


def _of_numbers(name: str) -> Compiled:
    def emit(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
        result = call(builder, f"llvm.{name}.f{32 if a.type == ir.FloatType() else 64}", a.type, a, b)
        result.fastmath.update(("nnan", "nsz"))
        return result

    return intrinsic(lambda context, a, b: instruction(a, (a, a), emit))


# These vectorise as reductions. After a NaN the result must not be used.
max_of_numbers, min_of_numbers = _of_numbers("maxnum"), _of_numbers("minnum")
