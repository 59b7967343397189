"""Native code for one whole call: it runs the size program, reads the inputs' shapes and allocates the outputs.

Python is called back only for what the interpreter leaves to the host.
"""

from numba import int32

from infermeta.planner import instructions as ins
from infermeta_numba.cpu import records as at
from infermeta_numba.cpu.tasks import INTERRUPTED, before_work, hold_gil, run_queue
from infermeta_numba.shared import frames
from infermeta_numba.shared.interpreter import interpret, operand_value
from infermeta_numba.shared.native.compiler import inlined, shared
from infermeta_numba.shared.native.intrinsics import call_address, keep_small, loader, storer

_read, _write = loader("int64", "words"), storer("int64", "words")

# Positions in tuples and NumPy arrays, whose layout is part of the C interfaces of Python and NumPy.
_FIRST_ITEM = tuple.__basicsize__ // 8
_DATA = object.__basicsize__ // 8
_SHAPE, _STRIDES, _FLAGS = _DATA + 2, _DATA + 3, _DATA + 6
_DENSE_AND_ALIGNED = 0x101
# What a turn of a loop counts as, beside its launches.
_TURN_WORK = 1 << 10


@inlined
def _item(items: int, position: int) -> int:
    return _read(items, _FIRST_ITEM + position)


@shared
def _ask_host(process: int, owner: int, frame: int) -> int:
    """The number that `host(frame)` gives, or 0 if it raised an exception."""
    keep_small()
    argument = call_address(_read(process, at.NEW_INTEGER), (frame,))
    if not argument:
        return 0
    answer = call_address(_read(process, at.CALL_WITH_ONE), (_item(owner, at.OWNER_HOST), argument))
    number = call_address(_read(process, at.INTEGER_VALUE), (answer,)) if answer else 0
    call_address(_read(process, at.DECREF), (argument,))
    call_address(_read(process, at.DECREF), (answer,))
    return number


@inlined
def _take_input(array: int, target: int, rank: int, unit: int) -> bool:
    """Whether the plan can take it."""
    _write(target, 0, _read(array, _DATA))
    for axis in range(rank):
        _write(target, 1 + axis, _read(_read(array, _SHAPE), axis))
        if unit:
            _write(target, 1 + rank + axis, _read(_read(array, _STRIDES), axis) // unit)
    return unit != 0 or int32(_read(array, _FLAGS)) & _DENSE_AND_ALIGNED == _DENSE_AND_ALIGNED


@inlined
def _run(process: int, owner: int, arguments: int, frame: int, here: int, outputs: int) -> int:
    """Gives the instruction at which the call ends: END, INPUT for an array that is not dense, or else none."""
    while here:
        here = interpret(frame, here)
        registers = _read(frame, frames.REGISTERS)
        number, target = _read(here, 0), registers + 8 * _read(here, 1)
        a, b = operand_value(registers, _read(here, 2)), operand_value(registers, _read(here, 3))
        status = 0
        if number == ins.RUN:
            status = run_queue(process, frame)
        elif number == ins.INPUT:
            if not _take_input(_item(arguments, a), target, b, operand_value(registers, _read(here, 4))):
                return number
        elif number == ins.OUTPUT:
            hold_gil(process, frame)
            dtype = _item(_item(owner, at.OWNER_DTYPES), a)
            call_address(_read(process, at.INCREF), (dtype,))
            array = call_address(_read(process, at.NEW_ARRAY), (b, target + 8, dtype, b - b))
            if not array:
                return 0
            _write(target, 0, _read(array, _DATA))
            call_address(_read(process, at.SET_ITEM), (outputs, a, array))
        elif number == ins.READ:
            for word in range(b):
                _write(target, word, _read(a, word))
        elif number == ins.TURN:
            status = before_work(process, frame, _TURN_WORK)
        elif number == ins.END:
            return number
        else:
            status = 1
        if status == INTERRUPTED:
            return 0
        if status:
            hold_gil(process, frame)
            _write(frame, at.FRAME_STOPPED_AT, here)
            here = _ask_host(process, owner, frame)
        else:
            here += ins.BYTES
    return 0


@inlined
def run_call(owner: int, arguments: int) -> int:
    """A method, as Python's C interface calls it. It gives the list of outputs. The GIL guards the free frames."""
    header = _read(_item(owner, at.OWNER_HEADER), _DATA)
    process = _read(header, at.HEADER_PROCESS)
    frame = _read(process, at.FREE_FRAME)
    if frame:
        _write(process, at.FREE_FRAME, _read(frame, at.FRAME_NEXT_FREE))
    else:
        frame = _ask_host(process, owner, frame)
        if not frame:
            return 0
    _write(frame, at.FRAME_WORK, 0)
    outputs = call_address(_read(process, at.NEW_LIST), (_read(header, at.HEADER_OUTPUTS),))
    ending = _run(process, owner, arguments, frame, _read(header, at.HEADER_CODE), outputs) if outputs else 0
    hold_gil(process, frame)
    _write(frame, at.FRAME_NEXT_FREE, _read(process, at.FREE_FRAME))
    _write(process, at.FREE_FRAME, frame)
    if ending == ins.END:
        return outputs
    call_address(_read(process, at.DECREF), (outputs,))
    return call_address(_read(process, at.CALL), (_item(owner, at.OWNER_STRIDED), arguments)) if ending else 0
