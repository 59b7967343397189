"""What a compiled kernel needs and Python cannot say.

`source` lists it, and `simulated_intrinsics` has it for the simulator."""

from collections.abc import Callable
from functools import cache, partial

from llvmlite import ir
from numba import cuda
from numba.cuda import cgutils, types
from numba.cuda.extending import intrinsic

from infermeta.support.dtypes import BITS, FLOATS
from infermeta_numba.shared.formulas import DTYPES, computed_as
from infermeta_numba.shared.lowering import Compiled, Emit, Lowering, call, instruction_for, llvm_type

_GLOBAL, _SHARED = 1, 3
_BUTTERFLY = 3
_INT16, _INT32, _INT64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)
_signed = partial(instruction_for, types.none)


def _of_arity(count: int, typer: Callable[..., Lowering]) -> Compiled:
    """numba reads the number of parameters from the function itself."""
    functions = (
        lambda context, a: typer(a),
        lambda context, a, b: typer(a, b),
        lambda context, a, b, c: typer(a, b, c),
    )
    return intrinsic(functions[count - 1])


def _instruction(result: types.Type, parameters: tuple[types.Type, ...], emit: Emit) -> Compiled:
    """A function whose code is `emit(builder, *arguments)`."""
    return _of_arity(len(parameters), lambda *given: _signed(result, parameters, emit))


def _type(dtype: str) -> types.Type:
    return getattr(types, dtype)


def _ptx(
    builder: ir.IRBuilder, text: str, result: ir.Type, *arguments: ir.Value, effects: bool = False
) -> ir.Value:
    """One instruction of PTX. Its operands are `$0`, `$1` and so on, the results first."""
    registers = {"i16": "h", "i32": "r", "i64": "l", "float": "f", "double": "d"}
    results = [] if result == ir.VoidType() else getattr(result, "elements", [result])
    constraints = [f"={registers[str(each)]}" for each in results]
    constraints += [registers[str(argument.type)] for argument in arguments] + ["~{memory}"] * effects
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.asm(signature, text, ",".join(constraints), arguments, effects)


def _indexed(result: types.Type, value: "types.Type | None", emit: Emit) -> Compiled:
    """A function of an address, an index of either width and, unless that is None, a value."""
    rest = () if value is None else (value,)

    def typer(address: types.Type, index: types.Type, *given: types.Type) -> Lowering:
        return _signed(result, (types.int64, index if index == types.int32 else types.int64, *rest), emit)

    return _of_arity(2 + len(rest), typer)


def _address(builder: ir.IRBuilder, dtype: str, address: ir.Value, index: ir.Value) -> ir.Value:
    if index.type == _INT32:
        # Left to itself, LLVM would compute the whole index in 64 bits.
        return _ptx(builder, f"mad.wide.s32 $0, $1, {BITS[dtype] // 8}, $2;", _INT64, index, address)
    return builder.add(address, builder.mul(index, _INT64(BITS[dtype] // 8)))


def _access(
    builder: ir.IRBuilder, dtype: str, count: int, address: ir.Value, index: ir.Value
) -> tuple[ir.Value, int]:
    """A pointer to a vector of the elements, and how many of them share each of its parts.

    Narrow elements go in 32-bit words, since PTX has no vector of more than four parts.
    """
    packed = min(count, max(32 // BITS[dtype], 1))
    part = llvm_type(dtype) if packed == 1 else ir.IntType(packed * BITS[dtype])
    kind = part if count == packed else ir.VectorType(part, count // packed)
    return builder.inttoptr(_address(builder, dtype, address, index), ir.PointerType(kind, _GLOBAL)), packed


def _value_type(dtype: str, count: int) -> types.Type:
    return _type(dtype) if count == 1 else types.UniTuple(_type(dtype), count)


def _load(dtype: str, count: int = 1) -> Compiled:
    def emit(builder: ir.IRBuilder, address: ir.Value, index: ir.Value) -> ir.Value:
        pointer, packed = _access(builder, dtype, count, address, index)
        whole = builder.load(pointer, align=count * BITS[dtype] // 8)
        elements = []
        for each in range(count):
            part = whole if count == packed else builder.extract_element(whole, _INT32(each // packed))
            if packed > 1:
                part = builder.trunc(
                    builder.lshr(part, part.type(each % packed * BITS[dtype])), llvm_type(dtype)
                )
            elements.append(part)
        return whole if count == 1 else cgutils.pack_array(builder, elements)

    return _indexed(_value_type(dtype, count), None, emit)


def _store(dtype: str, count: int = 1) -> Compiled:
    def emit(builder: ir.IRBuilder, address: ir.Value, index: ir.Value, value: ir.Value) -> None:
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


def _shared_element(builder: ir.IRBuilder, dtype: str, size: int, index: ir.Value) -> ir.Value:
    memory = builder.module.globals.get("block_memory")
    if memory is None:
        kind = ir.ArrayType(ir.IntType(8), size)
        memory = cgutils.add_global_variable(builder.module, kind, "block_memory", _SHARED)
        memory.align, memory.initializer = 16, kind(ir.Undefined)
    return builder.gep(builder.bitcast(memory, ir.PointerType(llvm_type(dtype), _SHARED)), [index])


def _shared_vector(builder: ir.IRBuilder, dtype: str, size: int, count: int, index: ir.Value) -> ir.Value:
    kind = ir.VectorType(llvm_type(dtype), count)
    return builder.bitcast(_shared_element(builder, dtype, size, index), ir.PointerType(kind, _SHARED))


def _load_shared(dtype: str, size: int, count: int = 1) -> Compiled:
    def emit(builder: ir.IRBuilder, index: ir.Value) -> ir.Value:
        if count == 1:
            return builder.load(_shared_element(builder, dtype, size, index))
        whole = builder.load(
            _shared_vector(builder, dtype, size, count, index), align=count * BITS[dtype] // 8
        )
        return cgutils.pack_array(
            builder, [builder.extract_element(whole, _INT32(at)) for at in range(count)]
        )

    return _instruction(_value_type(dtype, count), (types.int32,), emit)


def _store_shared(dtype: str, size: int, count: int = 1) -> Compiled:
    def emit(builder: ir.IRBuilder, index: ir.Value, value: ir.Value) -> None:
        if count == 1:
            builder.store(value, _shared_element(builder, dtype, size, index))
            return
        pointer = _shared_vector(builder, dtype, size, count, index)
        whole = pointer.type.pointee(ir.Undefined)
        for at, element in enumerate(cgutils.unpack_tuple(builder, value, count)):
            whole = builder.insert_element(whole, element, _INT32(at))
        builder.store(whole, pointer, align=count * BITS[dtype] // 8)

    return _instruction(types.none, (types.int32, _value_type(dtype, count)), emit)


def _four_results(builder: ir.IRBuilder, text: str, kind: ir.Type, *arguments: ir.Value) -> ir.Value:
    """Of an instruction that all threads of a warp must reach together, and that so may not be moved."""
    results = _ptx(builder, text, ir.LiteralStructType([kind] * 4), *arguments, effects=True)
    return cgutils.pack_array(builder, [builder.extract_value(results, at) for at in range(4)])


def _load_matrices(option: str, dtype: str, size: int) -> Compiled:
    def emit(builder: ir.IRBuilder, index: ir.Value) -> ir.Value:
        address = builder.ptrtoint(_shared_element(builder, dtype, size, index), _INT32)
        text = f"ldmatrix.sync.aligned.m8n8.x4{option}.shared.b16 {{$0, $1, $2, $3}}, [$4];"
        return _four_results(builder, text, _INT32, address)

    return _instruction(_value_type("uint32", 4), (types.int32,), emit)


def _mma(dtype: str) -> Compiled:
    kind, totals = "f16" if dtype == "float16" else "bf16", _value_type("float32", 4)
    operands = "{$0, $1, $2, $3}, {$4, $5, $6, $7}, {$8, $9}, {$10, $11, $12, $13}"

    def emit(builder: ir.IRBuilder, *tuples: ir.Value) -> ir.Value:
        text = f"mma.sync.aligned.m16n8k16.row.col.f32.{kind}.{kind}.f32 {operands};"
        parts = [part for each in tuples for part in cgutils.unpack_tuple(builder, each)]
        return _four_results(builder, text, ir.FloatType(), *parts)

    return _instruction(totals, (_value_type("uint32", 4), _value_type("uint32", 2), totals), emit)


def _shuffle(dtype: str) -> Compiled:
    """The instruction moves 32 bits, among the whole warp."""
    bits, outcome = ir.IntType(BITS[dtype]), ir.LiteralStructType((_INT32, ir.IntType(1)))

    def emit(builder: ir.IRBuilder, value: ir.Value, mask: ir.Value) -> ir.Value:
        given, taken = builder.bitcast(value, bits), bits(0)
        for shift in range(0, bits.width, 32):
            half = builder.trunc(builder.lshr(given, bits(shift)), _INT32)
            arguments = (_INT32(-1), _INT32(_BUTTERFLY), half, mask, _INT32(31))
            half = builder.extract_value(call(builder, "llvm.nvvm.shfl.sync.i32", outcome, *arguments), 0)
            taken = builder.or_(taken, builder.shl(builder.zext(half, bits), bits(shift)))
        return builder.bitcast(taken, value.type)

    return _instruction(_type(dtype), (_type(dtype), types.int32), emit)


def _atomic(operation: str, dtype: str) -> Compiled:
    kind = "f" if dtype in FLOATS else "u" if operation == "add" or dtype[0] == "u" else "s"

    def emit(builder: ir.IRBuilder, address: ir.Value, index: ir.Value, value: ir.Value) -> None:
        text = f"red.global.{operation}.{kind}{BITS[dtype]} [$0], $1;"
        _ptx(builder, text, ir.VoidType(), _address(builder, dtype, address, index), value, effects=True)

    return _indexed(types.none, _type(dtype), emit)


def _swap_if(dtype: str) -> Compiled:
    def emit(builder: ir.IRBuilder, *arguments: ir.Value) -> ir.Value:
        text = f"atom.global.cas.b{BITS[dtype]} $0, [$1], $2, $3;"
        return _ptx(builder, text, llvm_type(dtype), *arguments, effects=True)

    return _instruction(_type(dtype), (types.int64, _type(dtype), _type(dtype)), emit)


def _quotient(dtype: str) -> Compiled:
    def emit(builder: ir.IRBuilder, value: ir.Value, word: ir.Value) -> ir.Value:
        if dtype == "int64":
            return builder.udiv(value, word)
        product = _ptx(builder, "mul.wide.u32 $0, $1, $2;", _INT64, value, builder.trunc(word, _INT32))
        return builder.trunc(builder.lshr(product, builder.lshr(word, _INT64(32))), _INT32)

    return _instruction(_type(dtype), (_type(dtype), types.int64), emit)


def _mad(dtype: str) -> Compiled:
    kind = _type(dtype)
    return _instruction(kind, (kind,) * 3, lambda builder, a, b, c: builder.add(builder.mul(a, b), c))


def _product(dtype: str) -> Compiled:
    text, kind = f"mul.rn.f{BITS[dtype]} $0, $1, $2;", _type(dtype)
    return _instruction(kind, (kind, kind), lambda builder, a, b: _ptx(builder, text, a.type, a, b))


def _as(dtype: str) -> Compiled:
    source = f"{'uint' if dtype in FLOATS else 'float'}{BITS[dtype]}"
    return _instruction(
        _type(dtype), (_type(source),), lambda builder, x: builder.bitcast(x, llvm_type(dtype))
    )


def _truncate(dtype: str) -> Compiled:
    """LLVM's own conversion is undefined for a float out of range."""

    def typer(kind: types.Type) -> Lowering:
        text = f"cvt.rzi.{'u' if dtype == 'uint64' else 's'}64.f{kind.bitwidth} $0, $1;"
        return _signed(_type(dtype), (kind,), lambda builder, x: _ptx(builder, text, _INT64, x))

    return _of_arity(1, typer)


def _from_half(dtype: str) -> Compiled:
    def emit(builder: ir.IRBuilder, bits: ir.Value) -> ir.Value:
        if dtype == "float16":
            return _ptx(builder, "cvt.f32.f16 $0, $1;", ir.FloatType(), bits)
        return builder.bitcast(builder.shl(builder.zext(bits, _INT32), _INT32(16)), ir.FloatType())

    return _instruction(types.float32, (types.uint16,), emit)


def _to_half(dtype: str) -> Compiled:
    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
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


def _select(condition: types.Type, a: types.Type, b: types.Type) -> Lowering:
    kinds = {types.unliteral(a), types.unliteral(b)}
    # Only an index of 32 bits and one of 64 are ever mixed.
    kind = kinds.pop() if len(kinds) == 1 else types.int64
    return _signed(kind, (types.boolean, kind, kind), lambda builder, *parts: builder.select(*parts))


@cache
def math_function(name: str) -> Compiled:
    """A function of NVIDIA's libdevice, for float32 and float64."""

    def typer(*kinds: types.Type) -> Lowering:
        symbol = f"__nv_{name}{'f' * (kinds[0] == types.float32)}"
        return _signed(kinds[0], kinds, lambda builder, *xs: call(builder, symbol, xs[0].type, *xs))

    return _of_arity(2 if name in ("atan2", "fmod", "pow", "copysign") else 1, typer)


_MAKERS: dict[str, Callable[..., Compiled]] = {
    "load": _load,
    "store": _store,
    "load_shared": _load_shared,
    "store_shared": _store_shared,
    "load_shared_matrices": partial(_load_matrices, ""),
    "load_shared_transposes": partial(_load_matrices, ".trans"),
    "mma": _mma,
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
NAMES: dict[str, object] = {
    **{name: _type(name) for name in map(computed_as, DTYPES)},
    "cuda": cuda,
    "barrier": cuda.syncthreads,
    "select": _of_arity(3, _select),
}
