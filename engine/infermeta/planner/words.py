"""Writes instructions by plain Python arithmetic.

A `Word` stands for a register. Its operators write the instruction that gives their result. While a launch's variant
is written, each word also knows its value in the call that asked for the variant. An `if` on it goes the way that this
value says, and writes a guard, so the variant serves exactly the sizes that would have taken the same way.
"""

import operator
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeGuard

from infermeta.planner import instructions as ins

LEAST, GREATEST = -(1 << 63), (1 << 63) - 1

_MEANINGS: dict[int, Callable[[int, int], int]] = {
    ins.ADD: operator.add,
    ins.SUBTRACT: operator.sub,
    ins.MULTIPLY: operator.mul,
    ins.DIVIDE: lambda a, b: a // b if b else 0,
    ins.MINIMUM: min,
    ins.MAXIMUM: max,
    ins.LESS: operator.lt,
    ins.LESS_EQUAL: operator.le,
    ins.EQUAL: operator.eq,
    ins.AND: operator.and_,
    ins.OR: operator.or_,
    ins.JOIN: lambda a, b: a << 32 | b,
    ins.SHIFT_LEFT: operator.lshift,
    ins.BIT_LENGTH: lambda a, _: a.bit_length(),
}


def wrapped(number: int) -> int:
    return (number - LEAST) % (1 << 64) + LEAST


class Instruction(NamedTuple):
    number: int
    target: int
    operands: tuple[int, ...]


class Writer:
    """`launch` numbers the launch whose variant this is. Without one, words have no value and no truth."""

    def __init__(self, first_register: int, launch: int | None = None) -> None:
        self.instructions: list[Instruction] = []
        self.next_register = first_register
        # Whether a number was too wide for a register.
        self.overflowed = False
        # Whether the code runs in each turn of a loop, so that a variant more is worth some instructions less.
        self.repeats = False
        self._launch = launch
        self._known: dict[tuple[int, ...], Word] = {}
        self._guarded: set[int] = set()

    def operand(self, number: "Number") -> int:
        if isinstance(number, Word):
            return 2 * number.register + 1
        if not LEAST <= number <= GREATEST:
            self.overflowed, number = True, wrapped(number)
        if LEAST <= 2 * number <= GREATEST:
            return 2 * number
        return self.operand(self.compute(ins.JOIN, number >> 32, number & 0xFFFFFFFF))

    def add(self, number: int, target: int = 0, *operands: "Number") -> int:
        """Gives the position of the instruction."""
        self.instructions.append(
            Instruction(number, target, tuple([self.operand(each) for each in operands]))
        )
        return len(self.instructions) - 1

    def registers(self, count: int) -> int:
        self.next_register += count
        return self.next_register - count

    def compute(self, number: int, *operands: "Number") -> "Word":
        key = (number, *[self.operand(each) for each in operands])
        word = self._known.get(key)
        if word is None:
            a, b, c, *_ = *[each.value if isinstance(each, Word) else each for each in operands], 0, 0
            value = (b if a else c) if number == ins.WHERE else _MEANINGS.get(number, lambda a, b: 0)(a, b)
            word = self._known[key] = Word(self, self.registers(1), wrapped(value))
            self.instructions.append(Instruction(number, word.register, key[1:]))
        return word

    def aim(self, jump: int) -> None:
        """Has an earlier jump go to the next instruction."""
        self.instructions[jump] = self.instructions[jump]._replace(target=len(self.instructions))

    def replace(self, position: int, *operands: int) -> None:
        """Gives an earlier instruction its operands."""
        self.instructions[position] = self.instructions[position]._replace(
            operands=tuple(map(self.operand, operands))
        )

    def forget(self) -> None:
        """No result so far is used again."""
        self._known = {}

    def guard(self, word: "Word") -> bool:
        if self._launch is None:
            raise TypeError("only a variant may branch on a size")
        if word.register not in self._guarded:
            self._guarded.add(word.register)
            self.add(ins.GUARD, 0, word if word.value else word == 0, self._launch)
        return bool(word.value)

    def words(self) -> tuple[list[int], list[int]]:
        """The program, and where in it each instruction starts. A jump's target is an instruction until now."""
        starts = [0]
        for number, _, operands in self.instructions:
            starts.append(starts[-1] + ins.WORDS + (len(operands) if number == ins.RECORD else 0))
        words: list[int] = []
        for number, target, operands in self.instructions:
            if number == ins.RECORD:
                words += (number, len(operands), 0, 0, 0, *operands)
            else:
                target = 8 * (starts[target] - len(words)) if number == ins.JUMP_UNLESS else target
                words += (number, target, *operands, 0, 0, 0)[: ins.WORDS]
        return words, starts

    def drop_unused(self) -> None:
        """For a variant, which has no jumps of its own."""
        needed: set[int] = set()
        kept = []
        for instruction in reversed(self.instructions):
            if instruction.number >= ins.JUMP_UNLESS or 2 * instruction.target + 1 in needed:
                needed.update(instruction.operands)
                kept.append(instruction)
        self.instructions = kept[::-1]


class Word:
    """It has no `__index__` and no hash, so that nothing can come to depend on its value unseen."""

    __slots__ = ("register", "value", "writer")

    def __init__(self, writer: Writer, register: int, value: int = 0) -> None:
        self.writer, self.register, self.value = writer, register, value

    def __add__(self, other: "Number") -> "Word":
        return self if is_exactly(other, 0) else self.writer.compute(ins.ADD, self, other)

    def __sub__(self, other: "Number") -> "Word":
        return self if is_exactly(other, 0) else self.writer.compute(ins.SUBTRACT, self, other)

    def __rsub__(self, other: int) -> "Word":
        return self.writer.compute(ins.SUBTRACT, other, self)

    def __neg__(self) -> "Word":
        return 0 - self

    def __abs__(self) -> "Number":
        return larger(self, -self)

    def __mul__(self, other: "Number") -> "Number":
        if is_exactly(other, 0):
            return 0
        return self if is_exactly(other, 1) else self.writer.compute(ins.MULTIPLY, self, other)

    def __floordiv__(self, other: "Number") -> "Word":
        return self if is_exactly(other, 1) else self.writer.compute(ins.DIVIDE, self, other)

    def __rfloordiv__(self, other: int) -> "Word":
        return self.writer.compute(ins.DIVIDE, other, self)

    def __mod__(self, other: "Number") -> "Number":
        if isinstance(other, int) and other > 0 and other.bit_count() == 1:
            return self & other - 1 if other > 1 else 0
        return self - self // other * other

    def __rmod__(self, other: int) -> "Number":
        return other - other // self * self

    def __and__(self, other: "Number") -> "Word":
        return self.writer.compute(ins.AND, self, other)

    def __or__(self, other: "Number") -> "Word":
        return self.writer.compute(ins.OR, self, other)

    def __lshift__(self, other: "Number") -> "Word":
        return self.writer.compute(ins.SHIFT_LEFT, self, other)

    def __rlshift__(self, other: int) -> "Word":
        return self.writer.compute(ins.SHIFT_LEFT, other, self)

    def bit_length(self) -> "Word":
        """Of a word that is not negative."""
        return self.writer.compute(ins.BIT_LENGTH, self)

    def __eq__(self, other: object) -> "Number":  # type: ignore[override]
        if not isinstance(other, int | Word):
            return NotImplemented
        is_same = isinstance(other, Word) and other.register == self.register
        return True if is_same else self.writer.compute(ins.EQUAL, self, other)

    def __ne__(self, other: object) -> "Number":  # type: ignore[override]
        return (self == other) == 0

    def __lt__(self, other: "Number") -> "Word":
        return self.writer.compute(ins.LESS, self, other)

    def __le__(self, other: "Number") -> "Word":
        return self.writer.compute(ins.LESS_EQUAL, self, other)

    def __gt__(self, other: "Number") -> "Word":
        return self.writer.compute(ins.LESS, other, self)

    def __ge__(self, other: "Number") -> "Word":
        return self.writer.compute(ins.LESS_EQUAL, other, self)

    def __bool__(self) -> bool:
        return self.writer.guard(self)

    def __repr__(self) -> str:
        return f"r{self.register}"

    __radd__, __rmul__, __rand__, __ror__ = __add__, __mul__, __and__, __or__


Number = int | Word


def is_exactly(number: object, value: int) -> bool:
    """Whether it is this plain number. It writes no guard."""
    return isinstance(number, int) and number == value


# These choose without a guard, so that both outcomes share one variant.


def _chosen(number: int, a: Number, b: Number) -> Number:
    word = a if isinstance(a, Word) else b
    if isinstance(word, Word):
        return word.writer.compute(number, a, b)
    assert isinstance(a, int) and isinstance(b, int)
    return _MEANINGS[number](a, b)


def smaller(a: Number, b: Number) -> Number:
    return _chosen(ins.MINIMUM, a, b)


def larger(a: Number, b: Number) -> Number:
    return _chosen(ins.MAXIMUM, a, b)


def where(condition: Number, first: Number, second: Number) -> Number:
    if isinstance(condition, Word):
        return condition.writer.compute(ins.WHERE, condition, first, second)
    return first if condition else second


def product(numbers: Iterable[Number]) -> Number:
    """The plain numbers are multiplied first, as they cost no instruction."""
    total: Number = 1
    for number in sorted(numbers, key=lambda number: isinstance(number, Word)):
        total = total * number
    return total


def ceil_div(size: Number, step: Number) -> Number:
    return 1 if size is step else (size + (step - 1)) // step


def aligned(size: Number) -> Number:
    return (size + (ins.ALIGNMENT - 1)) & -ins.ALIGNMENT


def plain(number: Number, options: Iterable[int]) -> int | None:
    """Which of the options it is. The text of a kernel may depend on that."""
    return next((option for option in options if number == option), None)


def all_plain(numbers: tuple[Number, ...]) -> TypeGuard[tuple[int, ...]]:
    """Whether they are the same in every call. It writes no guard."""
    return all(isinstance(number, int) for number in numbers)
