"""The native interpreter of size programs. It is compiled once, and serves every function and every device."""

from numba import float32, float64, int64

from infermeta.planner import instructions as ins
from infermeta_numba.shared import frames
from infermeta_numba.shared.native.compiler import inlined, shared
from infermeta_numba.shared.native.intrinsics import (
    bits_double,
    difference_overflows,
    double_bits,
    float_bits,
    leading_zeros,
    loader,
    math_function,
    product_overflows,
    select,
    storer,
    sum_overflows,
    truncate_int64,
)

_read, _write = loader("int64", "words"), storer("int64", "words")
_pow, _sqrt, _log, _floor, _rint = map(math_function, ("pow", "sqrt", "log", "floor", "rint"))
_TOO_WIDE = 2.0**63


@inlined
def operand_value(registers: int, operand: int) -> int:
    is_register = operand & 1
    return select(is_register != 0, _read(registers, (operand >> 1) & -is_register), operand >> 1)


@shared
def _real_result(frame: int, number: int, a: int, b: int) -> int:
    x, y = bits_double(a), bits_double(b)
    if number == ins.TO_INTEGER:
        if x >= _TOO_WIDE or x < -_TOO_WIDE:
            _write(frame, frames.OVERFLOWED, 1)
        return truncate_int64(_floor(x))
    if number == ins.FLOAT32_BITS:
        return int64(float_bits(float32(x)))
    if ins.REAL_LESS <= number <= ins.REAL_EQUAL:
        return int64(
            x < y if number == ins.REAL_LESS else x <= y if number == ins.REAL_LESS_EQUAL else x == y
        )
    if number == ins.TO_REAL:
        x = float64(a)
    elif number == ins.REAL_ADD:
        x += y
    elif number == ins.REAL_SUBTRACT:
        x -= y
    elif number == ins.REAL_MULTIPLY:
        x *= y
    elif number == ins.REAL_DIVIDE:
        x /= y
    elif number == ins.REAL_POWER:
        x = _pow(x, y)
    elif number == ins.SQRT:
        x = _sqrt(x)
    elif number == ins.LOG:
        x = _log(x)
    elif number == ins.FLOOR:
        x = _floor(x)
    elif number == ins.ROUND:
        x = _rint(x)
    else:
        x = float64(float32(x))
    return double_bits(x)


@inlined
def _result(frame: int, registers: int, number: int, a: int, b: int, here: int) -> int:
    overflows = False
    if number == ins.ADD:
        result, overflows = a + b, sum_overflows(a, b)
    elif number == ins.SUBTRACT:
        result, overflows = a - b, difference_overflows(a, b)
    elif number == ins.MULTIPLY:
        result, overflows = a * b, product_overflows(a, b)
    elif number == ins.DIVIDE:
        # The processor traps on both of these divisors.
        result = 0 if b == 0 else -a if b == -1 else a // b
        overflows = b == -1 and product_overflows(a, b)
    elif number == ins.MINIMUM:
        result = min(a, b)
    elif number == ins.MAXIMUM:
        result = max(a, b)
    elif number == ins.LESS:
        result = int64(a < b)
    elif number == ins.LESS_EQUAL:
        result = int64(a <= b)
    elif number == ins.EQUAL:
        result = int64(a == b)
    elif number == ins.AND:
        result = a & b
    elif number == ins.OR:
        result = a | b
    elif number == ins.WHERE:
        result = b if a else operand_value(registers, _read(here, 4))
    elif number == ins.JOIN:
        result = a << 32 | b
    elif number == ins.SHIFT_LEFT:
        result = a << b
    elif number == ins.BIT_LENGTH:
        result = 64 - leading_zeros(a)
    elif number == ins.ADDRESS:
        result = registers + 8 * a
    elif number == ins.BLOCK:
        result = _read(_read(frame, frames.BLOCKS), 2 * a)
    else:
        result = _real_result(frame, number, a, b)
    if overflows:
        _write(frame, frames.OVERFLOWED, 1)
    return result


@shared
def interpret(frame: int, here: int) -> int:
    """Runs from the address `here`. Gives that of the first instruction that is for the host or the device."""
    registers, blocks = _read(frame, frames.REGISTERS), _read(frame, frames.BLOCKS)
    while True:
        number, target, step = _read(here, 0), _read(here, 1), ins.BYTES
        a, b = operand_value(registers, _read(here, 2)), operand_value(registers, _read(here, 3))
        if number < ins.JUMP_UNLESS:
            _write(registers, target, _result(frame, registers, number, a, b, here))
        elif number <= ins.CHECK:
            if not a:
                if not target:
                    return here
                step = target
        elif number == ins.RECORD:
            queue, queued = _read(frame, frames.QUEUE), _read(frame, frames.QUEUED)
            if queued + target > _read(frame, frames.QUEUE_WORDS):
                return here
            for word in range(target):
                _write(queue, queued + word, operand_value(registers, _read(here, ins.WORDS + word)))
            _write(frame, frames.QUEUED, queued + target)
            step += 8 * target
        elif number == ins.BEGIN:
            _write(frame, frames.QUEUED, 0)
            _write(frame, frames.BEGUN_AT, here)
        elif number == ins.SWAP:
            for word in range(2):
                first = _read(blocks, 2 * a + word)
                _write(blocks, 2 * a + word, _read(blocks, 2 * b + word))
                _write(blocks, 2 * b + word, first)
        elif not (
            (number == ins.EXACT and not b and not _read(frame, frames.OVERFLOWED))
            or (number == ins.RESERVE and b <= _read(blocks, 2 * a + 1))
            or (
                number == ins.FRAME
                and a <= _read(frame, frames.REGISTER_COUNT)
                and b <= _read(frame, frames.BLOCK_COUNT)
            )
        ):
            return here
        here += step
