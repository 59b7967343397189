"""What a compiled kernel needs and Python cannot say.

`source` lists it, and `simulated_intrinsics` has it for the simulator."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from llvmlite import ir
from numba import cuda
from numba.cuda import cgutils, types
from numba.cuda.extending import intrinsic

from infermeta.support.dtypes import BITS, FLOATS
from infermeta_numba.shared.formulas import DTYPES, computed_as

_GLOBAL, _SHARED = 1, 3
_BUTTERFLY = 3
_INT16, _INT32, _INT64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)
_Emit = Callable[..., Any]


def _signed(result: Any, parameters: tuple[Any, ...], emit: _Emit) -> tuple[Any, _Emit]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = emit(builder, *arguments)
        return context.get_dummy_value() if result is types.none else value

    return result(*parameters), generate


def _of_arity(count: int, typer: _Emit) -> Any:
    """numba reads the number of parameters from the function itself."""
    functions = (
        lambda context, a: typer(a),
        lambda context, a, b: typer(a, b),
        lambda context, a, b, c: typer(a, b, c),
    )
    return intrinsic(functions[count - 1])


def _instruction(result: Any, parameters: tuple[Any, ...], emit: _Emit) -> Any:
    """A function whose code is `emit(builder, *arguments)`."""
    return _of_arity(len(parameters), lambda *given: _signed(result, parameters, emit))


def _type(dtype: str) -> Any:
    return getattr(types, dtype)


def _llvm_type(dtype: str) -> Any:
    return {"float32": ir.FloatType(), "float64": ir.DoubleType()}.get(dtype) or ir.IntType(BITS[dtype])


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _ptx(builder: Any, text: str, result: Any, *arguments: Any, effects: bool = False) -> Any:
    """One instruction of PTX. Its operands are `$0`, `$1` and so on, the result first."""
    registers = {"i16": "h", "i32": "r", "i64": "l", "float": "f", "double": "d"}
    constraints = [f"={registers[str(result)]}"] if result != ir.VoidType() else []
    constraints += [registers[str(argument.type)] for argument in arguments] + ["~{memory}"] * effects
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.asm(signature, text, ",".join(constraints), arguments, effects)


def _indexed(result: Any, value: Any, emit: _Emit) -> Any:
    """A function of an address, an index of either width and, unless that is None, a value."""
    rest = () if value is None else (value,)

    def typer(address: Any, index: Any, *given: Any) -> Any:
        return _signed(result, (types.int64, index if index == types.int32 else types.int64, *rest), emit)

    return _of_arity(2 + len(rest), typer)


def _address(builder: Any, dtype: str, address: Any, index: Any) -> Any:
    if index.type == _INT32:
        # Left to itself, LLVM would compute the whole index in 64 bits.
        return _ptx(builder, f"mad.wide.s32 $0, $1, {BITS[dtype] // 8}, $2;", _INT64, index, address)
    return builder.add(address, builder.mul(index, _INT64(BITS[dtype] // 8)))


def _access(builder: Any, dtype: str, count: int, address: Any, index: Any) -> tuple[Any, int]:
    """A pointer to a vector of the elements, and how many of them share each of its parts.

    Narrow elements go in 32-bit words, since PTX has no vector of more than four parts.
    """
    packed = min(count, max(32 // BITS[dtype], 1))
    part = _llvm_type(dtype) if packed == 1 else ir.IntType(packed * BITS[dtype])
    kind = part if count == packed else ir.VectorType(part, count // packed)
    return builder.inttoptr(_address(builder, dtype, address, index), ir.PointerType(kind, _GLOBAL)), packed


def _value_type(dtype: str, count: int) -> Any:
    return _type(dtype) if count == 1 else types.UniTuple(_type(dtype), count)


def _load(dtype: str, count: int = 1) -> Any:
    def emit(builder: Any, address: Any, index: Any) -> Any:
        pointer, packed = _access(builder, dtype, count, address, index)
        whole = builder.load(pointer, align=count * BITS[dtype] // 8)
        elements = []
        for each in range(count):
            part = whole if count == packed else builder.extract_element(whole, _INT32(each // packed))
            if packed > 1:
                part = builder.trunc(
                    builder.lshr(part, part.type(each % packed * BITS[dtype])), _llvm_type(dtype)
                )
            elements.append(part)
        return whole if count == 1 else cgutils.pack_array(builder, elements)

    return _indexed(_value_type(dtype, count), None, emit)


def _store(dtype: str, count: int = 1) -> Any:
    def emit(builder: Any, address: Any, index: Any, value: Any) -> None:
        pointer, packed = _access(builder, dtype, count, address, index)
        elements = [value] if count == 1 else cgutils.unpack_tuple(builder, value, count)
        whole, word = pointer.type.pointee(ir.Undefined), ir.IntType(packed * BITS[dtype])
        for first in range(0, count, packed):
            part = elements[first] if packed == 1 else builder.zext(elements[first], word)
            for each in range(1, packed):
                shifted = builder.shl(builder.zext(elements[first + each], word), word(each * BITS[dtype]))
                part = builder.or_(part, shifted)
            whole = part if count == packed else builder.insert_element(whole, part, _INT32(first // packed))
        builder.store(whole, pointer, align=count * BITS[dtype] // 8)

    return _indexed(types.none, _value_type(dtype, count), emit)


def _shared_element(builder: Any, dtype: str, size: int, index: Any) -> Any:
    memory = builder.module.globals.get("block_memory")
    if memory is None:
        kind = ir.ArrayType(ir.IntType(8), size)
        memory = cgutils.add_global_variable(builder.module, kind, "block_memory", _SHARED)
        memory.align, memory.initializer = 8, kind(ir.Undefined)
    return builder.gep(builder.bitcast(memory, ir.PointerType(_llvm_type(dtype), _SHARED)), [index])


def _load_shared(dtype: str, size: int) -> Any:
    def emit(builder: Any, index: Any) -> Any:
        return builder.load(_shared_element(builder, dtype, size, index))

    return _instruction(_type(dtype), (types.int32,), emit)


def _store_shared(dtype: str, size: int) -> Any:
    def emit(builder: Any, index: Any, value: Any) -> None:
        builder.store(value, _shared_element(builder, dtype, size, index))

    return _instruction(types.none, (types.int32, _type(dtype)), emit)


def _shuffle(dtype: str) -> Any:
    """The instruction moves 32 bits, among the whole warp."""
    bits, outcome = ir.IntType(BITS[dtype]), ir.LiteralStructType((_INT32, ir.IntType(1)))

    def emit(builder: Any, value: Any, mask: Any) -> Any:
        given, taken = builder.bitcast(value, bits), bits(0)
        for shift in range(0, bits.width, 32):
            half = builder.trunc(builder.lshr(given, bits(shift)), _INT32)
            arguments = (_INT32(-1), _INT32(_BUTTERFLY), half, mask, _INT32(31))
            half = builder.extract_value(_call(builder, "llvm.nvvm.shfl.sync.i32", outcome, *arguments), 0)
            taken = builder.or_(taken, builder.shl(builder.zext(half, bits), bits(shift)))
        return builder.bitcast(taken, value.type)

    return _instruction(_type(dtype), (_type(dtype), types.int32), emit)


def _atomic(operation: str, dtype: str) -> Any:
    kind = "f" if dtype in FLOATS else "u" if operation == "add" or dtype[0] == "u" else "s"

    def emit(builder: Any, address: Any, index: Any, value: Any) -> None:
        text = f"red.global.{operation}.{kind}{BITS[dtype]} [$0], $1;"
        _ptx(builder, text, ir.VoidType(), _address(builder, dtype, address, index), value, effects=True)

    return _indexed(types.none, _type(dtype), emit)


def _swap_if(dtype: str) -> Any:
    def emit(builder: Any, *arguments: Any) -> Any:
        text = f"atom.global.cas.b{BITS[dtype]} $0, [$1], $2, $3;"
        return _ptx(builder, text, _llvm_type(dtype), *arguments, effects=True)

    return _instruction(_type(dtype), (types.int64, _type(dtype), _type(dtype)), emit)


def _quotient(dtype: str) -> Any:
    def emit(builder: Any, value: Any, word: Any) -> Any:
        if dtype == "int64":
            return builder.udiv(value, word)
        product = _ptx(builder, "mul.wide.u32 $0, $1, $2;", _INT64, value, builder.trunc(word, _INT32))
        return builder.trunc(builder.lshr(product, builder.lshr(word, _INT64(32))), _INT32)

    return _instruction(_type(dtype), (_type(dtype), types.int64), emit)


def _mad(dtype: str) -> Any:
    kind = _type(dtype)
    return _instruction(kind, (kind,) * 3, lambda builder, a, b, c: builder.add(builder.mul(a, b), c))


def _product(dtype: str) -> Any:
    text, kind = f"mul.rn.f{BITS[dtype]} $0, $1, $2;", _type(dtype)
    return _instruction(kind, (kind, kind), lambda builder, a, b: _ptx(builder, text, a.type, a, b))


def _as(dtype: str) -> Any:
    source = f"{'uint' if dtype in FLOATS else 'float'}{BITS[dtype]}"
    return _instruction(
        _type(dtype), (_type(source),), lambda builder, x: builder.bitcast(x, _llvm_type(dtype))
    )


def _truncate(dtype: str) -> Any:
    """LLVM's own conversion is undefined for a float out of range."""

    def typer(kind: Any) -> Any:
        text = f"cvt.rzi.{'u' if dtype == 'uint64' else 's'}64.f{kind.bitwidth} $0, $1;"
        return _signed(_type(dtype), (kind,), lambda builder, x: _ptx(builder, text, _INT64, x))

    return _of_arity(1, typer)


def _from_half(dtype: str) -> Any:
    def emit(builder: Any, bits: Any) -> Any:
        if dtype == "float16":
            return _ptx(builder, "cvt.f32.f16 $0, $1;", ir.FloatType(), bits)
        return builder.bitcast(builder.shl(builder.zext(bits, _INT32), _INT32(16)), ir.FloatType())

    return _instruction(types.float32, (types.uint16,), emit)


def _to_half(dtype: str) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        if dtype == "float16":
            return _ptx(builder, "cvt.rn.f16.f32 $0, $1;", _INT16, x)
        # GPUs before Ampere have no instruction for this.
        bits = builder.bitcast(x, _INT32)
        odd = builder.and_(builder.lshr(bits, _INT32(16)), _INT32(1))
        rounded = builder.lshr(builder.add(builder.add(bits, _INT32(0x7FFF)), odd), _INT32(16))
        return builder.select(
            builder.fcmp_unordered("uno", x, x), _INT16(0x7FC0), builder.trunc(rounded, _INT16)
        )

    return _instruction(types.uint16, (types.float32,), emit)


def _select(condition: Any, a: Any, b: Any) -> Any:
    kinds = {types.unliteral(a), types.unliteral(b)}
    # Only an index of 32 bits and one of 64 are ever mixed.
    kind = kinds.pop() if len(kinds) == 1 else types.int64
    return _signed(kind, (types.boolean, kind, kind), lambda builder, *parts: builder.select(*parts))


@cache
def math_function(name: str) -> Any:
    """A function of NVIDIA's libdevice, for float32 and float64."""

    def typer(*kinds: Any) -> Any:
        symbol = f"__nv_{name}{'f' * (kinds[0] == types.float32)}"
        return _signed(kinds[0], kinds, lambda builder, *xs: _call(builder, symbol, xs[0].type, *xs))

    return _of_arity(2 if name in ("atan2", "fmod", "pow", "copysign") else 1, typer)


_MAKERS: dict[str, Callable[..., Any]] = {
    "load": _load,
    "store": _store,
    "load_shared": _load_shared,
    "store_shared": _store_shared,
    "shuffle": _shuffle,
    "atomic_add": partial(_atomic, "add"),
    "atomic_max": partial(_atomic, "max"),
    "swap_if": _swap_if,
    "quotient": _quotient,
    "mad": _mad,
    "product": _product,
    "as": _as,
    "truncate": _truncate,
    "from": _from_half,
    "to": _to_half,
}
FAMILIES = {family: cache(maker) for family, maker in _MAKERS.items()}
NAMES: dict[str, Any] = {
    **{name: _type(name) for name in map(computed_as, DTYPES)},
    "cuda": cuda,
    "barrier": cuda.syncthreads,
    "select": _of_arity(3, _select),
}
