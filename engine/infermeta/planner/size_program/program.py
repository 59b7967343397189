"""A size program, with what the host needs when the interpreter stops."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from infermeta.ir import ops
from infermeta.planner.launches import Gather, Launch, Scatter, with_numbers
from infermeta.planner.plan import Extern, Plan
from infermeta.planner.size_program.formulas import float_bits
from infermeta.planner.size_program.stopwatch import Step, Stopwatch
from infermeta.planner.words import GREATEST, LEAST, Number, Word, Writer, wrapped
from infermeta.support.errors import RuleIndexError, UnsupportedError
from infermeta.symbolic.conditions import holds
from infermeta.symbolic.dims import evaluate
from infermeta.symbolic.reals import Scalar, value_of


class LaunchSite(NamedTuple):
    """A launch whose numbers are in registers. Its variants are written when a call first needs them.

    `addresses` has each buffer but the constants. The instruction `entry` leads to the variants, which may use the
    registers from `free_register` on. `segment` numbers the launches that run together with it.
    """

    launch: Launch[Number]
    addresses: dict[int, Number]
    entry: int
    free_register: int
    segment: range
    is_in_loop: bool

    def in_call(self, writer: Writer, registers: Sequence[int]) -> tuple[Launch[Number], dict[int, Number]]:
        """The launch and the addresses as words of a variant, which know their values."""
        words: dict[int, Word] = {}

        def known(number: Number) -> Number:
            if not isinstance(number, Word):
                return number
            return words.setdefault(
                number.register, Word(writer, number.register, registers[number.register])
            )

        launch = with_numbers(
            self.launch,
            known,
            lambda each: each._replace(value=known(each.value)) if isinstance(each.value, Word) else each,
        )
        return launch, {buffer: known(address) for buffer, address in self.addresses.items()}


class Result(NamedTuple):
    """A register that holds a formula's value. That of a size may not wrap around, as a stride's may."""

    register: int
    formula: Scalar
    is_size: bool


class Evaluation(NamedTuple):
    """Formulas that are worked out together, and the checks that come before their use."""

    checks: Sequence[ops.Check | ops.Assume | ops.Let]
    results: list[Result]


@dataclass(slots=True)
class SizeProgram:
    """`starts` says at which of the words each instruction starts. `symbols` gives the register of each."""

    plan: Plan
    words: list[int] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    symbols: dict[str, int] = field(default_factory=dict)
    sites: list[LaunchSite] = field(default_factory=list)
    checks: list[ops.Check | ops.Assume] = field(default_factory=list)
    evaluations: list[Evaluation] = field(default_factory=list)
    externs: list[Extern] = field(default_factory=list)
    stopwatch: Stopwatch | None = None
    steps: list[Step] = field(default_factory=list)

    def lap(self, step: int, factor: int) -> None:
        assert self.stopwatch is not None
        self.stopwatch.lap(self.steps[step], factor)

    def sizes(self, registers: Sequence[int]) -> dict[str, int]:
        return {name: registers[register] for name, register in self.symbols.items()}

    def index_error(self, launch: int, index: int, size: int) -> RuleIndexError:
        failed = self.sites[launch].launch
        assert isinstance(failed, Gather | Scatter)
        return failed.origin.index_error(index, size)

    def extern_call(
        self, number: int, words: Iterable[int]
    ) -> tuple[Callable[..., object], list[tuple[int, tuple[int, ...], str]]]:
        """The kernel, and the address, the shape and the dtype of each of its arrays."""
        (op, views), rest = self.externs[number], iter(words)
        return op.kernel, [(next(rest), tuple(islice(rest, len(view.shape))), view.dtype) for view in views]

    def exactly(self, number: int, registers: Sequence[int]) -> dict[int, int]:
        """The registers that an evaluation sets, where 64 bits were too few on the way. It may refuse the call."""
        (checks, results), sizes = self.evaluations[number], self.sizes(registers)
        for check in checks:
            if isinstance(check, ops.Let):
                sizes[check.symbol] = evaluate(check.size, sizes)
            elif not holds(check.condition, sizes):
                raise check.error(sizes)
        words = {}
        for register, formula, is_size in results:
            value = value_of(formula, sizes)
            if is_size and not LEAST <= value <= GREATEST:
                raise UnsupportedError(f"a size would be {value}, which does not fit in 64 bits")
            words[register] = float_bits(value) if isinstance(value, float) else wrapped(value)
        return words
