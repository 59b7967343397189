"""Moves of whole and partial vectors. A lane that is masked off touches no memory."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from infermeta.support.dtypes import BITS
from infermeta_numba.shared.lowering import Compiled, Lowering, TypingContext, call, llvm_type
from infermeta_numba.shared.native.intrinsics import INT32, INT64, VOID, instruction, of_words
from infermeta_numba.shared.native.loader import vector_bytes

VECTOR_BYTES = vector_bytes()


def spread(builder: ir.IRBuilder, value: ir.Value, lanes: int) -> ir.Value:
    one = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, INT32(0))
    return builder.shuffle_vector(one, one, ir.VectorType(INT32, lanes)(None))


def in_order(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
    """The same vector, in a register and at this point. Short of integer registers, LLVM would load early and spill."""
    if VECTOR_BYTES < 32:
        return vector
    return builder.asm(ir.FunctionType(vector.type, [vector.type]), "", "=v,0", [vector], side_effect=True)


def shuffled(builder: ir.IRBuilder, first: ir.Value, second: ir.Value, lanes: list[int]) -> ir.Value:
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(lanes))(lanes))


class Moves:
    """Addresses are int64s."""

    def __init__(self, builder: ir.IRBuilder, dtype: str) -> None:
        self.builder, self.lanes = builder, 8 * VECTOR_BYTES // BITS[dtype]
        self.vector = ir.VectorType(llvm_type(dtype), self.lanes)
        self._suffix = f"v{self.lanes}{self.vector.element.intrinsic_name}.p0"

    def below(self, count: ir.Value) -> ir.Value:
        """The mask of the lanes before `count`, which may be any number."""
        builder = self.builder
        count = call(builder, "llvm.smin.i64", INT64, count, INT64(self.lanes))
        count = builder.trunc(call(builder, "llvm.smax.i64", INT64, count, INT64(0)), INT32)
        positions = ir.VectorType(INT32, self.lanes)(list(range(self.lanes)))
        return builder.icmp_signed("<", positions, spread(builder, count, self.lanes))

    def load(self, address: ir.Value, mask: ir.Value | None = None) -> ir.Value:
        if mask is None:
            return self.builder.load(self._pointer(address), align=1)
        operands = self._pointer(address), INT32(1), mask, self.vector(None)
        return call(self.builder, f"llvm.masked.load.{self._suffix}", self.vector, *operands)

    def store(self, address: ir.Value, value: ir.Value, mask: ir.Value | None = None) -> None:
        builder, pointer = self.builder, self._pointer(address)
        if mask is None:
            builder.store(value, pointer, align=1)
        else:
            call(builder, f"llvm.masked.store.{self._suffix}", VOID, value, pointer, INT32(1), mask)

    def multiply_add(self, a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
        return call(self.builder, f"llvm.fmuladd.{self._suffix.removesuffix('.p0')}", self.vector, a, b, c)

    def for_first(self, count: ir.Value, emit: Callable[[ir.Value | None], None]) -> None:
        """Has `emit` write its moves of `count` lanes, with a mask and, for a whole vector, without.

        A masked store is slow on some processors, even if its mask is full.
        """
        with self.builder.if_else(self.builder.icmp_signed(">=", count, INT64(self.lanes))) as (whole, part):
            with whole:
                emit(None)
            with part:
                emit(self.below(count))

    def _pointer(self, address: ir.Value) -> ir.Value:
        return self.builder.inttoptr(address, self.vector.as_pointer())


@cache
def lane_copier(size: int) -> Compiled:
    """`copy(source, target, count)` copies at most a vector. A whole one must be readable."""

    def emit(builder: ir.IRBuilder, source: ir.Value, target: ir.Value, count: ir.Value) -> None:
        moves = Moves(builder, f"uint{8 * size}")
        moves.for_first(count, partial(moves.store, target, moves.load(source)))

    def copy(context: TypingContext, source: types.Type, target: types.Type, count: types.Type) -> Lowering:
        return instruction(types.none, (types.int64,) * 3, emit)

    return intrinsic(copy)


@cache
def lane_filler(size: int, step: int) -> Compiled:
    """`fill(source, target, first, end)` writes a vector of each `step`th element, for a step of 1 or 2.

    Elements of the source before `first`, and from `end` on, are 0 and are not read.
    """

    def emit(
        builder: ir.IRBuilder, source: ir.Value, target: ir.Value, first: ir.Value, end: ir.Value
    ) -> None:
        moves = Moves(builder, f"uint{8 * size}")

        def mask(start: int) -> ir.Value:
            before, within = (moves.below(builder.sub(at, INT64(start))) for at in (first, end))
            return builder.and_(within, builder.not_(before))

        def move(masks: Sequence[ir.Value | None]) -> None:
            parts = [moves.load(builder.add(source, INT64(k * VECTOR_BYTES)), masks[k]) for k in range(step)]
            moves.store(
                target, shuffled(builder, parts[0], parts[-1], list(range(0, step * moves.lanes, step)))
            )

        starts, ends = (
            builder.icmp_signed("<=", first, INT64(0)),
            builder.icmp_signed(">=", end, INT64(step * moves.lanes)),
        )
        with builder.if_else(builder.and_(starts, ends), likely=True) as (inside, across):
            with inside:
                move([None] * step)
            with across:
                move([mask(k * moves.lanes) for k in range(step)])

    def fill(
        context: TypingContext, source: types.Type, target: types.Type, first: types.Type, end: types.Type
    ) -> Lowering:
        return instruction(types.none, (types.int64,) * 4, emit)

    return intrinsic(fill)


@cache
def transposer(size: int) -> Compiled:
    """`transpose((source, source_row, target, target_row, rows, columns))`, with rows so many bytes apart.

    It moves at most a vector's length of the source's rows and columns, and at least one.
    """

    def emit(builder: ir.IRBuilder, *words: ir.Value) -> None:
        source, source_row, target, target_row, rows, columns = words
        moves = Moves(builder, f"uint{8 * size}")
        lanes, half, mask = moves.lanes, moves.lanes // 2, moves.below(columns)
        last = builder.sub(rows, INT64(1))
        block = []
        for row in range(lanes):
            at = call(builder, "llvm.smin.i64", INT64, INT64(row), last)
            block.append(moves.load(builder.add(source, builder.mul(at, source_row)), mask))
        zips = [[start + k // 2 + lanes * (k % 2) for k in range(lanes)] for start in (0, half)]
        for _ in range(half.bit_length()):
            block = [shuffled(builder, block[k], block[k + half], each) for k in range(half) for each in zips]

        def store(mask: ir.Value | None) -> None:
            for column, vector in enumerate(block):
                with builder.if_then(builder.icmp_signed("<", INT64(column), columns)):
                    moves.store(builder.add(target, builder.mul(INT64(column), target_row)), vector, mask)

        moves.for_first(rows, store)

    return of_words(emit)
