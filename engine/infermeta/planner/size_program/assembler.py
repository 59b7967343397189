"""Writes a plan as a size program.

A segment works out its formulas, runs its checks in order, makes room for its buffers, has a variant of each launch
add its records to the queue, and runs the queue.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from math import prod

from infermeta.ir import ops
from infermeta.planner import instructions as ins
from infermeta.planner import plan
from infermeta.planner.launches import Chain, Element, views_of, with_numbers
from infermeta.planner.layout import View
from infermeta.planner.memory import width_of
from infermeta.planner.plan import Allocation, Plan, Segment, Stage
from infermeta.planner.size_program.formulas import Formulas
from infermeta.planner.size_program.program import Evaluation, LaunchSite, Result, SizeProgram
from infermeta.planner.size_program.stopwatch import Step, Stopwatch
from infermeta.planner.words import Number, Word, Writer, aligned, larger, wrapped
from infermeta.support.dtypes import FLOATS
from infermeta.symbolic.conditions import Truth, negate
from infermeta.symbolic.dims import Dim, Size
from infermeta.symbolic.reals import Real, Scalar, is_nonzero

_MAY_OVERFLOW = (ins.ADD, ins.SUBTRACT, ins.MULTIPLY, ins.DIVIDE, ins.TO_INTEGER)


def assemble(planned: Plan, poison: int | None = None, stopwatch: Stopwatch | None = None) -> SizeProgram:
    """`poison` is a byte that fills each buffer before it is written, so that a test sees what no kernel writes."""
    return _Assembler(planned, poison, stopwatch).finished()


def _bytes(allocation: Allocation) -> Size:
    return prod(allocation.shape) * width_of(allocation.dtype)


class _Assembler:
    def __init__(self, planned: Plan, poison: int | None, stopwatch: Stopwatch | None) -> None:
        self._plan, self._poison = planned, poison
        self._program, self._writer = SizeProgram(planned, stopwatch=stopwatch), Writer(0)
        self._writer.add(ins.FRAME)
        self._loops = 0
        self._inputs = [self._input(position, view) for position, view in enumerate(planned.inputs)]
        for stage in plan.all_stages(planned.stages):
            names = stage.symbols if isinstance(stage, plan.Read | plan.Assign) else ()
            lets = (
                [each for each in stage.checks if isinstance(each, ops.Let)]
                if isinstance(stage, Segment)
                else []
            )
            for name in (*names, *[each.symbol for each in lets]):
                if name not in self._program.symbols:
                    self._program.symbols[name] = self._writer.registers(1)
        # The registers from here on serve one stage at a time.
        self._first_free = self._most_registers = self._writer.next_register
        self._begin()

    def _input(self, position: int, view: View[Size]) -> Word:
        sizes = view.shape + view.strides if self._plan.strided else view.shape
        first = self._writer.registers(1 + len(sizes))
        self._writer.add(
            ins.INPUT, first, position, len(view.shape), self._plan.strided * width_of(view.dtype)
        )
        for register, size in enumerate(sizes, first + 1):
            if isinstance(size, Dim):
                self._program.symbols.setdefault(str(size), register)
        return Word(self._writer, first)

    def finished(self) -> SizeProgram:
        self._stages(self._plan.stages, [])
        self._begin()
        self._writer.add(ins.END)
        blocks = [place.position + 1 for place in self._plan.places.values() if place.region == "block"]
        self._writer.replace(0, self._most_registers, max(blocks, default=ins.FIRST_LASTING_BLOCK))
        self._program.words, self._program.starts = self._writer.words()
        # The words of the launches keep the writer alive.
        self._writer.instructions.clear()
        return self._program

    def _stages(self, stages: Sequence[Stage], breaks: list[int]) -> None:
        """`breaks` gains the jumps that leave the loop."""
        writer, places = self._writer, self._plan.places
        for stage in stages:
            self._begin()
            match stage:
                case Segment():
                    self._segment(stage)
                case plan.Read():
                    self._read(stage)
                case plan.Assign():
                    sizes = [self._number(size, is_size=True) for size in stage.sizes]
                    self._end_formulas()
                    self._assign(stage.symbols, self._in_row(sizes))
                case plan.Swap():
                    writer.add(ins.SWAP, 0, places[stage.first].position, places[stage.second].position)
                case plan.Break():
                    breaks.append(self._jump_unless(negate(stage.condition)))
                case plan.Branch():
                    to_otherwise = self._jump_unless(stage.condition)
                    self._stages(stage.then, breaks)
                    to_end = writer.add(ins.JUMP_UNLESS, 0, 0)
                    writer.aim(to_otherwise)
                    self._stages(stage.otherwise, breaks)
                    writer.aim(to_end)
                case plan.Repeat():
                    start, leaving = writer.add(ins.TURN), list[int]()
                    self._loops += 1
                    self._stages(stage.body, leaving)
                    self._loops -= 1
                    writer.add(ins.JUMP_UNLESS, start, 0)
                    for jump in leaving:
                        writer.aim(jump)
                case plan.Extern():
                    self._extern(stage)

    # Formulas

    def _begin(self) -> None:
        writer = self._writer
        self._most_registers = max(self._most_registers, writer.next_register)
        writer.next_register, writer.overflowed = self._first_free, False
        writer.forget()
        self._formulas = Formulas(writer, self._program.symbols)
        self._words: dict[Scalar, Word] = {}
        self._results: dict[int, Result] = {}
        self._start = len(writer.instructions)

    def _number(self, formula: Scalar, is_size: bool = False) -> Number:
        if isinstance(formula, float) or (
            isinstance(formula, int) and (not is_size or formula == wrapped(formula))
        ):
            return self._formulas.of(formula)
        word = self._words.get(formula)
        if word is None:
            word = self._words[formula] = self._own_word(formula)
        if is_size or word.register not in self._results:
            self._results[word.register] = Result(word.register, formula, is_size)
        return word

    def _own_word(self, formula: Scalar) -> Word:
        """In 64 bits a formula may be a constant, or equal to another. After an overflow the host tells them apart."""
        number = self._formulas.of(formula)
        if isinstance(number, Word):
            is_symbol = isinstance(formula, Dim) and formula.atom in self._program.symbols
            if is_symbol or (number.register >= self._first_free and number.register not in self._results):
                return number
        return Word(self._writer, self._in_row([number]))

    def _end_formulas(self, checks: Sequence[ops.Check | ops.Assume | ops.Let] = ()) -> None:
        writer, evaluations = self._writer, self._program.evaluations
        if writer.overflowed or any(
            each.number in _MAY_OVERFLOW for each in writer.instructions[self._start :]
        ):
            writer.add(ins.EXACT, 0, len(evaluations), writer.overflowed)
            evaluations.append(Evaluation(checks, list(self._results.values())))
        # The host puts right only the results, and not what was worked out on the way.
        writer.forget()

    def _in_row(self, numbers: Sequence[Number]) -> int:
        """The first of some new registers that hold these."""
        first = self._writer.registers(len(numbers))
        for register, number in enumerate(numbers, first):
            self._writer.add(ins.OR, register, number, 0)
        return first

    def _assign(self, symbols: Sequence[str], first: int) -> None:
        for register, name in enumerate(symbols, first):
            self._writer.add(ins.OR, self._program.symbols[name], Word(self._writer, register), 0)

    def _jump_unless(self, condition: Truth) -> int:
        holds = self._number(condition)
        self._end_formulas()
        return self._writer.add(ins.JUMP_UNLESS, 0, holds)

    def _element(self, element: Element) -> Element:
        """A float is left as the bits of a float64 here."""
        formula = element.value
        if isinstance(formula, int | float | Word):
            return element
        if element.dtype in FLOATS:
            formula = Real("*", (formula, 1.0))
        elif element.dtype == "bool":
            formula = is_nonzero(formula)
        return element._replace(value=self._number(formula))

    def _narrowed(self, element: Element) -> Element:
        if element.dtype == "float32" and isinstance(element.value, Word):
            return element._replace(value=self._writer.compute(ins.FLOAT32_BITS, element.value))
        return element

    # Memory

    def _address(self, buffer: int) -> Number | None:
        """Of a buffer that is no part of the segment's own."""
        region, position = self._plan.places[buffer]
        if region == "block":
            return self._writer.compute(ins.BLOCK, position)
        return self._inputs[position] if region == "input" else 0 if region == "nowhere" else None

    def _first_element(self, view: View[Size], offset: Number) -> Number:
        address = self._address(view.buffer)
        assert address is not None
        return address + offset * width_of(view.dtype)

    def _spoil(self, address: Number, size: Number) -> None:
        if self._poison is not None:
            self._writer.add(ins.POISON, 0, address, size, self._poison)

    def _allocate(self, allocation: Allocation, size: Number, shape: list[Number]) -> Number:
        region, position = self._plan.places[allocation.buffer]
        if region == "output":
            address = Word(self._writer, self._in_row([0, *shape]))
            self._writer.add(ins.OUTPUT, address.register, position, len(shape))
        else:
            self._writer.add(ins.RESERVE, 0, position, size, allocation.keeps)
            address = self._writer.compute(ins.BLOCK, position)
        if not allocation.keeps and allocation.dtype != "string":
            self._spoil(address, size)
        return address

    def _arena(self, slots: list[list[Allocation]], sizes: list[list[Number]]) -> dict[int, Number]:
        ends: list[Number] = [0]
        for each in sizes:
            ends.append(ends[-1] + aligned(reduce(larger, each)))
        self._writer.add(ins.RESERVE, 0, ins.ARENA_BLOCK, ends[-1], False)
        arena = self._writer.compute(ins.BLOCK, ins.ARENA_BLOCK)
        self._spoil(arena, ends[-1])
        return {each.buffer: arena + start for slot, start in zip(slots, ends, strict=False) for each in slot}

    # Stages

    def _segment(self, segment: Segment) -> None:
        writer, program, number = self._writer, self._program, self._number
        conditions: list[tuple[ops.Check | ops.Assume, Number]] = []
        for check in segment.checks:
            if isinstance(check, ops.Let):
                register = program.symbols[check.symbol]
                writer.add(ins.OR, register, self._formulas.of(check.size), 0)
                self._results[register] = Result(register, check.size, True)
            else:
                conditions.append((check, number(check.condition)))
        sizes = [number(_bytes(each)) for each in segment.allocations]
        shapes = [[number(size, is_size=True) for size in each.shape] for each in segment.allocations]
        slots = [[number(size) for size in dict.fromkeys(map(_bytes, slot))] for slot in segment.slots]
        launches = [with_numbers(launch, number, self._element) for launch in segment.launches]
        self._end_formulas(segment.checks)
        for check, holds in conditions:
            writer.add(ins.CHECK, 0, holds, len(program.checks))
            program.checks.append(check)
        addresses = self._arena(segment.slots, slots) if slots else {}
        for each, size, shape in zip(segment.allocations, sizes, shapes, strict=True):
            addresses[each.buffer] = self._allocate(each, size, shape)
        if not launches:
            return
        launches = [with_numbers(launch, lambda word: word, self._narrowed) for launch in launches]
        buffers = [[view.buffer for view in views_of(launch)] for launch in launches]
        for buffer in [buffer for each in buffers for buffer in each if buffer not in addresses]:
            if (address := self._address(buffer)) is not None:
                addresses[buffer] = address
        writer.add(ins.BEGIN)
        together = range(len(program.sites), len(program.sites) + len(launches))
        for site, launch, used, nodes in zip(together, launches, buffers, segment.sources, strict=True):
            own = {buffer: addresses[buffer] for buffer in used if buffer in addresses}
            kind = type(launch.parts[0] if isinstance(launch, Chain) else launch).__name__
            with self._timed(Step(kind.removeprefix("Open").lower(), nodes)):
                entry = writer.add(ins.GUARD, 0, 0, site)
            program.sites.append(
                LaunchSite(launch, own, entry, writer.next_register, together, self._loops > 0)
            )
        writer.add(ins.RUN)

    @contextmanager
    def _timed(self, step: Step) -> Iterator[None]:
        writer, steps = self._writer, self._program.steps
        if self._program.stopwatch is None:
            yield
            return
        writer.add(ins.LAP, 0, len(steps), 0)
        writer.add(ins.BEGIN)
        yield
        for factor in (1, -1):
            writer.add(ins.RUN)
            writer.add(ins.LAP, 0, len(steps), factor)
            writer.add(ins.BEGIN)
        steps.append(step)

    def _read(self, read: plan.Read) -> None:
        offset = self._number(read.view.offset)
        self._end_formulas()
        first = self._writer.registers(len(read.symbols))
        self._writer.add(ins.READ, first, self._first_element(read.view, offset), len(read.symbols))
        self._assign(read.symbols, first)

    def _extern(self, extern: plan.Extern) -> None:
        layouts = [[self._number(size) for size in (view.offset, *view.shape)] for view in extern.views]
        self._end_formulas()
        words: list[Number] = []
        for view, (offset, *shape) in zip(extern.views, layouts, strict=True):
            words += self._first_element(view, offset), *shape
        with self._timed(Step("extern", tuple({value.source for value in extern.op.outputs}))):
            self._writer.add(ins.EXTERN, self._in_row(words), len(self._program.externs))
        self._program.externs.append(extern)
