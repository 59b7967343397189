"""Writes the source of a kernel, and collects its arguments on the way.

Sizes, strides and addresses are parameters, so that one compiled kernel serves many launches. `INDEX` in a line
becomes int32, or int64 if any count or offset of the launch needs it. Beside what `formulas` lists, a kernel may
use `cuda`, `barrier()` and these, where T is a dtype and an index counts elements:

load_T(address, index), store_T(address, index, value)
load_TxN, store_TxN                 a tuple of N elements, in one aligned access
load_shared_T(index), store_shared_T(index, value)     of the block's SHARED_BYTES, and likewise TxN
load_shared_matrices_uint16(index), load_shared_transposes_uint16(index), mma_T(a, b, c)     see `tensor_cores`
shuffle_T(value, mask)              the value of the thread of the warp whose number differs by xor with `mask`
atomic_add_T(address, index, value), atomic_max_T(address, index, value)
swap_if_T(address, expected, value)     atomically; it gives what was there
mad_T(a, b, c)                      a * b + c, which Python's operators would widen to 64 bits
product_T(a, b)                     of floats, rounded before any sum
as_T(value)                         the same bits
quotient_T(value, divisor)          of a value that is not negative, and a word that `divisor_word` made
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import reduce
from string import digits
from types import ModuleType
from typing import NamedTuple, cast

from infermeta.planner.layout import POSITIONS, View
from infermeta.planner.words import Number, ceil_div, is_exactly, larger, product, smaller
from infermeta.support.dtypes import BITS
from infermeta.support.errors import UnsupportedError
from infermeta_numba.gpu.commands import Kernel
from infermeta_numba.gpu.variant import LaunchVariant
from infermeta_numba.shared.formulas import (
    DTYPES,
    MATH,
    computed_as,
    decoded,
    encoded,
    require_dtype,
    stored_as,
)
from infermeta_numba.shared.lines import Lines
from infermeta_numba.shared.snippets import combining
from infermeta_numba.shared.workspace import Numbers

# Below this, a position and the stride of a whole grid add up within int32.
NARROW_BELOW = 1 << 30
# A kernel's parameters must fit in 4 KiB.
_MOST_WORDS = 512
# Kernels for small work all walk at least this many axes, so that fewer of them are compiled.
_SHARED_RANK = 3
_TYPED_NAME = re.compile(rf"(\w+?)_({'|'.join(DTYPES)})(?:x(\d+))?")


class Operand(NamedTuple):
    """A thread takes `length` of its elements at a time. They are `step` apart, or one access if that is None."""

    name: str
    dtype: str
    length: int
    step: str | None


def divisor_word(divisor: Number) -> Number:
    """A shift and a 32-bit factor. For any value below 2**31, `value * factor >> shift` is its quotient."""
    shift = 31 + (divisor - 1).bit_length()
    return shift << 32 | ceil_div(1 << shift, divisor)


def define_kernel(source: str, library: ModuleType) -> Callable[..., None]:
    """The function that `source` defines, with the names that it uses bound to those of `library`."""
    names: dict[str, object] = {"__name__": "kernels", "inf": float("inf")}
    exec(compile(source, "<kernel>", "exec"), names)
    kernel = cast("Callable[..., None]", names["kernel"])
    for name in kernel.__code__.co_names:
        if typed := _TYPED_NAME.fullmatch(name):
            family, dtype, count = typed.groups()
            size = [names["SHARED_BYTES"]] if "shared" in family else []
            names[name] = library.FAMILIES[family](dtype, *size, *([int(count)] if count else []))
        elif name in MATH:
            names[name] = library.math_function(name)
        elif name in library.NAMES:
            names[name] = library.NAMES[name]
    return kernel


class Source(Lines):
    def __init__(self, variant: LaunchVariant) -> None:
        super().__init__()
        self.variant = variant
        self.shared_bytes = 0
        self._words: dict[str, Number] = {}
        self._divisors: list[str] = []
        self._head: dict[str, str] = {}
        # The counts and the extents that the index type must hold.
        self._reaches: list[Number] = []
        self._variables = 0

    def fresh(self) -> str:
        """The name of a new variable."""
        self._variables += 1
        return f"v{self._variables}"

    def let(self, expression: str) -> str:
        self.add(f"{(name := self.fresh())} = {expression}")
        return name

    def combine(self, total: str, term: str, function: str, dtype: str) -> None:
        self.add(*combining(total, function, total, term, dtype))

    def word(self, name: str, value: Number) -> str:
        self._words[name] = value
        return name

    def number(self, name: str, value: Number) -> str:
        """A parameter of the index type that is small, or that a count or an operand's extent bounds."""
        self._head[name] = f"INDEX({self.word(name + '_word', value)})"
        return name

    def count(self, name: str, value: Number) -> str:
        """A parameter of the index type, which must be wide enough for it."""
        self._reaches.append(value)
        return self.number(name, value)

    def operand(
        self,
        name: str,
        view: View[Number],
        axis: int = 0,
        count: int = 1,
        is_whole: Callable[[View[Number]], Number] | None = None,
    ) -> Operand:
        """`name` becomes the address of the view, of which a thread takes `count` neighbours along `axis`.

        For a view of the positions, it becomes the first of them. `is_whole` says whether one access takes the
        neighbours, for a kernel in which they need not start at a multiple of `count`.
        """
        require_dtype(view.dtype)
        is_memory = view.buffer != POSITIONS
        self.word(name, self.variant.space.address(view) if is_memory else view.offset)
        walks = zip(view.shape, view.strides, strict=True)
        self._reaches.append(sum([abs(stride) * (size - 1) for size, stride in walks]))
        if count == 1 or not view.strides[axis]:
            return Operand(name, view.dtype, 1, None)
        if is_memory and (is_whole(view) if is_whole else self.variant.moves_whole(view, axis, count)):
            return Operand(name, view.dtype, count, None)
        return Operand(name, view.dtype, count, self.number(name + "_step", view.strides[axis]))

    def positions(self, targets: Sequence[str], operand: Operand, at: str) -> None:
        for target, place in zip(targets, _places(operand, at), strict=True):
            self.add(f"{target} = {operand.name} + int64({place})")

    def load(self, targets: Sequence[str], operand: Operand, at: str) -> None:
        name, dtype, count, step = operand
        if count > 1 and step is None:
            self.add(f"{', '.join(targets)} = load_{stored_as(dtype)}x{count}({name}, {at})")
            self.add(*(f"{each} = {value}" for each in targets if (value := decoded(each, dtype)) != each))
            return
        for target, place in zip(targets, _places(operand, at), strict=True):
            self.add(f"{target} = {decoded(f'load_{stored_as(dtype)}({name}, {place})', dtype)}")

    def store(self, operand: Operand, at: str, values: Sequence[str]) -> None:
        name, dtype, count, step = operand
        values = [encoded(value, dtype) for value in values]
        if count > 1 and step is None:
            self.add(f"store_{stored_as(dtype)}x{count}({name}, {at}, ({', '.join(values)}))")
            return
        for value, place in zip(values, _places(operand, at), strict=True):
            self.add(f"store_{stored_as(dtype)}({name}, {place}, {value})")

    @contextmanager
    def counting(self, name: str, start: str, end: str, step: str) -> Iterator[None]:
        self.add(f"{name} = INDEX({start})")
        with self.block(f"while {name} < {end}"):
            yield
            self.add(f"{name} = INDEX({name} + {step})")

    def striding(self, name: str, start: str, end: str) -> AbstractContextManager[None]:
        """The threads of the grid share out the numbers from `start` to below `end`."""
        block = self.variant.geometry.block
        first = f"{start} + cuda.blockIdx.x * {block} + cuda.threadIdx.x"
        return self.counting(name, first, end, f"cuda.gridDim.x * {block}")

    @contextmanager
    def each(self, name: str, shape: Numbers, walks: Mapping[str, Numbers]) -> Iterator[None]:
        """The threads of the grid share out the points of `shape`. Each walk's offset is `{walk}_{name}`."""
        with self.striding(name, "0", self.count(f"{name}s", product(shape))):
            self.locate(name, shape, walks)
            yield

    def locate(self, position: str, shape: Numbers, walks: Mapping[str, Numbers]) -> None:
        """Sets `{walk}_{position}` to the offset of the point of `shape` with that row-major position.

        Positions whose names differ only in their last digits are in one shape, and share their parameters.
        """
        tuned, space = self.variant.tuned, position.rstrip(digits)
        padding = 0 if tuned else max(_SHARED_RANK - len(shape), 0)
        shape, left = (1,) * padding + shape, position
        coordinates = []
        for axis in range(len(shape) - 1, 0, -1):
            self._divisors.append(divisor := self.word(f"{space}{axis}_divisor", shape[axis]))
            size = self.number(f"{space}{axis}_minus_size", -shape[axis])
            whole, left = left, self.let(f"quotient_INDEX({left}, {divisor})")
            coordinates.append(self.let(f"mad_INDEX({left}, {size}, {whole})"))
        coordinates = [left, *reversed(coordinates)]
        for walk, strides in walks.items():
            offset = "INDEX(0)"
            for axis, stride in enumerate((0,) * padding + strides):
                if not (tuned and is_exactly(stride, 0)):
                    by = self.number(f"{walk}_{space}_by{axis}", stride)
                    offset = f"mad_INDEX({coordinates[axis]}, {by}, {offset})"
            self.add(f"{walk}_{position} = {offset}")

    def kernel(self, threads: Number) -> Kernel:
        """The launch, in a grid that has so many threads or strides over their work."""
        words, geometry = dict(self._words), self.variant.geometry
        if len(words) > _MOST_WORDS:
            raise UnsupportedError("a CUDA kernel cannot take this many axes that do not merge")
        narrow = bool(reduce(larger, self._reaches) < NARROW_BELOW)
        for name in self._divisors if narrow else ():
            words[name] = divisor_word(self._words[name])
        head = [f"{name} = {value}" for name, value in self._head.items()]
        text = "\n    ".join([f"def kernel({', '.join(words)}):", *head, *self.lines])
        text = f"SHARED_BYTES = {self.shared_bytes}\n{text}\n".replace(
            "INDEX", "int32" if narrow else "int64"
        )
        blocks = smaller(ceil_div(threads, geometry.block), geometry.most_blocks)
        return Kernel(text, blocks, tuple(words.values()))


def _places(operand: Operand, at: str) -> list[str]:
    return [at, *(f"mad_INDEX({each}, {operand.step}, {at})" for each in range(1, operand.length))]


def from_bits(bits: str, dtype: str) -> str:
    """The value to compute with, from an integer whose low bits are an element in memory."""
    if dtype in ("float32", "float64"):
        return f"as_{dtype}(uint{dtype[-2:]}({bits}))"
    return decoded(f"{stored_as(dtype)}({bits})", dtype)


def carrier_of(dtype: str) -> str:
    """The type of 32 or 64 bits in which a value goes from thread to thread."""
    return "int32" if BITS[dtype] < 32 and computed_as(dtype) != "float32" else computed_as(dtype)
