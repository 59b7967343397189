"""Tries the placements of a call's inputs, and keeps those under which every output has one."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from infermeta.ir.ops import Value
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.signature import Input
from infermeta.language.evaluate.tensor import Arguments
from infermeta.meta import Meta
from infermeta.sharding.factors import is_contiguous
from infermeta.sharding.layout import Layout, Unshardable
from infermeta.sharding.propagation import Propagation
from infermeta.sharding.sizes import Sizes
from infermeta.sharding.tracing import Call, NeedsData, Operand, Trace, trace
from infermeta.support.dtypes import COMPLEX, FLOATS, SIGNED
from infermeta.support.errors import InputError, RuleFault, UnsupportedError
from infermeta.symbolic.dims import Size

MAX_TRIES = 5000
_LARGEST_DIVISOR = 1 << 12
WHOLE = "R"
_PARTIALS = {
    "P(sum)": Layout(fold="sum"),
    "P(mean)": Layout(fold="sum", power=-1),
    "P(max)": Layout(fold="max"),
    "P(min)": Layout(fold="min"),
    "P(prod)": Layout(fold="prod"),
}

# Gives one of the options, for a symbol (whether it is cut) or for an input (its placement, if it is not cut).
Choose = Callable[[Hashable, Sequence[object]], object]


class _Placements(NamedTuple):
    """One for each operand and each output. `cut` has the symbols that a part has smaller."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    cut: frozenset[str]


def _partials(dtype: str | None) -> list[str]:
    if dtype in COMPLEX:
        return ["P(sum)", "P(mean)"]
    return [name for name in _PARTIALS if name != "P(mean)" or dtype in FLOATS]


class _Attempt:
    """One walk of the function. Each choice is made when the walk first needs it, so a refusal rules out many."""

    def __init__(self, traced: Trace, parts: int, choose: Choose) -> None:
        self._trace, self._choose = traced, choose
        self._sizes = Sizes(traced.sizes, parts, self._is_cut)
        self._cut: set[str] = set()
        self._uncut: dict[Value, str] = {}

    def placements(self) -> _Placements:
        traced = self._trace
        layouts = Propagation(traced.function, self._sizes, self._input_layout).results()
        outputs = tuple(map(self._output, traced.outputs.values(), traced.function.body.results, layouts))
        return _Placements(tuple(map(self._input, traced.operands)), outputs, frozenset(self._cut))

    def _is_cut(self, name: str) -> bool:
        traced, size = self._trace, self._trace.sizes[name]
        siblings = next((each.cuts for each in traced.operands if name in each.cuts), None)
        may_be = name in traced.attributes if siblings is None else self._cut.isdisjoint(siblings)
        if isinstance(size, int):
            may_be = may_be and size % self._sizes.parts == 0
        elif siblings is None:
            # Nothing says that an attribute can be divided, unless an input of that size is.
            may_be = may_be and self._divides(size)
        if self._choose(name, (False, True) if may_be else (False,)):
            self._cut.add(name)
        return name in self._cut

    def _divides(self, size: Size) -> bool:
        for operand in self._trace.operands:
            self._sizes.part.of(operand.cuts)
        return self._sizes.quotient(size, self._sizes.parts) is not None

    def _axis(self, operand: Operand) -> int | None:
        self._sizes.part.of(operand.cuts)
        return next((axis for name, axis in operand.cuts.items() if name in self._cut), None)

    def _input_layout(self, value: Value) -> Layout:
        operand = next((each for each in self._trace.operands if each.value is value), None)
        if operand is None:
            # The seed of a random draw: each part has its own.
            raise Unshardable
        if (axis := self._axis(operand)) is not None:
            return Layout(axis, self._sizes.part.size(value.shape[axis]))
        placement = self._uncut[value] = str(self._choose(value, self._options(operand)))
        return _PARTIALS.get(placement, Layout())

    def _options(self, operand: Operand) -> list[str]:
        """Partial inputs are of one kind, and a list's items alike. Other mixes are many, and of little use."""
        dtype = operand.meta.dtype
        if not isinstance(operand.parameter, Input) or dtype not in (*FLOATS, *COMPLEX, *SIGNED):
            return [WHOLE]
        kinds = set(self._uncut.values()) - {WHOLE}
        options = [WHOLE, *[name for name in _partials(dtype) if name in kinds or not kinds]]
        for other in self._trace.operands:
            if other.parameter is operand.parameter and other.value in self._uncut:
                return [name for name in options if name == self._uncut[other.value]] or [WHOLE]
        return options

    def _input(self, operand: Operand) -> str:
        if (axis := self._axis(operand)) is not None:
            return f"S({axis})"
        return WHOLE if operand.value is None else self._uncut.get(operand.value, WHOLE)

    def _output(self, meta: Meta, value: Value, layout: Layout) -> str:
        if layout.is_exact and is_contiguous(value, layout, self._sizes):
            return WHOLE if layout.axis is None else f"S({layout.axis})"
        merged = Layout(layout.axis, fold=layout.fold, power=layout.power)
        # Equal parts that each hold their share of a number, such as a count of elements, add up to it.
        merged = _PARTIALS["P(sum)"] if merged == Layout(power=1) else merged
        for name in _partials(meta.dtype):
            if _PARTIALS[name] == merged:
                return name
        raise Unshardable


class _Backtracking:
    """Answers with the first option that has not been tried after the choices before it."""

    def __init__(self) -> None:
        # The option taken at each choice so far, and how many there are.
        self._path: list[tuple[int, int]] = []
        self._at = 0

    def choose(self, _: Hashable, options: Sequence[object]) -> object:
        if self._at == len(self._path):
            self._path.append((0, len(options)))
        self._at += 1
        return options[self._path[self._at - 1][0]]

    def advance(self) -> bool:
        """False once every path has been taken."""
        self._at = 0
        while self._path:
            taken, count = self._path.pop()
            if taken + 1 < count:
                self._path.append((taken + 1, count))
                return True
        return False


@dataclass(frozen=True, slots=True)
class Sharding:
    """If each part calls the op on its share of the `inputs`, it gets its share of the `outputs`.

    A placement is "R" (whole everywhere), "S(k)" (cut evenly along axis k), or "P(sum)", "P(mean)", "P(max)", "P(min)"
    or "P(prod)" (parts still to be merged). A list input has a list of them. `outputs` has one for each tensor.
    """

    inputs: dict[str, str | list[str]]
    outputs: list[str]
    _call: Call = field(repr=False, compare=False)
    _trace: Trace = field(repr=False, compare=False)
    _placements: _Placements = field(repr=False, compare=False)
    # What is known of `fits`, by the number of parts.
    _verdicts: dict[int, bool] = field(repr=False, compare=False)

    def fits(self, parts: int) -> bool:
        """Whether it is proved for so many parts. A symbolic size that is cut is taken to be a multiple of them."""
        if isinstance(parts, bool) or not hasattr(parts, "__index__") or parts < 1:
            raise InputError(f"the number of parts is a whole number of 1 or more, not {parts!r}")
        if parts not in self._verdicts:
            self._verdicts[parts] = self._is_proved(int(parts))
        return self._verdicts[parts]

    def _is_proved(self, parts: int) -> bool:
        wanted = self._placements
        placed = {each.value: name for each, name in zip(self._trace.operands, wanted.inputs, strict=True)}

        def choose(subject: Hashable, options: Sequence[object]) -> object:
            choice = placed[subject] if isinstance(subject, Value) else subject in wanted.cut
            if choice not in options:
                raise Unshardable
            return choice

        try:
            return _Attempt(self._trace, parts, choose).placements() == wanted
        except Unshardable:
            return False

    def local_attrs(self, parts: int) -> dict[str, Size | list[Size]]:
        """The attributes that hold a size which is cut, as each part must give them."""
        if not self.fits(parts):
            raise InputError(f"this sharding of {self._call.rule.name} does not fit {parts} parts")
        changed: dict[str, Size | list[Size]] = {}
        for symbol, (position, at) in self._trace.attributes.items():
            if symbol in self._placements.cut and parts > 1:
                name, given = (
                    self._call.rule.signature.parameters[position].name,
                    self._call.arguments[position],
                )
                numbers = changed.setdefault(
                    name, list(given) if isinstance(given, tuple) else cast(Size, given)
                )
                if isinstance(numbers, list):
                    numbers[at] //= int(parts)
                else:
                    changed[name] = numbers // int(parts)
        return changed


class Found(NamedTuple):
    """A sharding, and one number of parts that it fits."""

    sharding: Sharding
    parts: int


class Derivation(NamedTuple):
    """`left_out` says why there may be more shardings that could be proved."""

    found: list[Found]
    output_names: list[str]
    left_out: list[str]


def derive(rule: Rule, arguments: Arguments, keywords: Collection[str] = ()) -> Derivation:
    """An input goes by the one of the `keywords` that names it, and otherwise by its own name."""
    call = Call(rule, arguments)
    names = {rule.signature.position_of(word): word for word in keywords}
    found: dict[tuple[tuple[str, ...], ...], Found] = {}
    output_names, left_out = [], []
    try:
        for traced in _traces(call):
            output_names = list(traced.outputs)
            for parts, placements in _search(traced):
                if {*placements.inputs, *placements.outputs} - {WHOLE} and placements[:2] not in found:
                    inputs = _by_name(call, traced.operands, placements.inputs, names)
                    sharding = Sharding(
                        inputs, list(placements.outputs), call, traced, placements, {1: True, parts: True}
                    )
                    found[placements[:2]] = Found(sharding, parts)
    except _Incomplete as reason:
        left_out.append(f"{rule.name}: {reason}")
    return Derivation([found[key] for key in sorted(found, key=_order)], output_names, left_out)


class _Incomplete(Exception):
    """Its text says what was left out."""


def _traces(call: Call) -> Iterator[Trace]:
    """First with the attributes as they are, since a rule may take a simpler way for plain numbers."""
    try:
        yield trace(call, ())
    except NeedsData:
        raise _Incomplete("what it computes hangs on the elements of an input, which are not given") from None
    if numbers := call.attribute_sizes():
        try:
            yield trace(call, numbers)
        except (NeedsData, UnsupportedError, RuleFault):
            raise _Incomplete("its compute cannot be written for attributes of any size") from None


def _search(traced: Trace) -> Iterator[tuple[int, _Placements]]:
    numbers = [size for size in traced.sizes.values() if isinstance(size, int)]
    for parts in sorted({2, *[prime for number in set(numbers) for prime in _primes(number)]}):
        choices = _Backtracking()
        for _ in range(MAX_TRIES):
            with suppress(Unshardable):
                yield parts, _Attempt(traced, parts, choices.choose).placements()
            if not choices.advance():
                break
        else:
            raise _Incomplete(f"the search ended after {MAX_TRIES} tries")


def _primes(number: int) -> Iterator[int]:
    """Those that divide it. What is left of a large number counts as one."""
    for divisor in range(2, min(number, _LARGEST_DIVISOR)):
        while number % divisor == 0:
            number //= divisor
            yield divisor
    if number > 1:
        yield number


def _by_name(
    call: Call, operands: Sequence[Operand], placements: Sequence[str], names: Mapping[int | None, str]
) -> dict[str, str | list[str]]:
    inputs: dict[str, str | list[str]] = {}
    for at, parameter in enumerate(call.rule.signature.parameters):
        own = [name for each, name in zip(operands, placements, strict=True) if each.parameter is parameter]
        if own:
            inputs[names.get(at, parameter.name)] = own if type(call.arguments[at]) is tuple else own[0]
    return inputs


def _order(key: tuple[tuple[str, ...], ...]) -> tuple[object, ...]:
    """Those that only cut come first, by their axes."""
    ranks = {WHOLE: 100, **{name: 101 + at for at, name in enumerate(_PARTIALS)}}
    numbers = [ranks[name] if name in ranks else int(name[2:-1]) for side in key for name in side]
    return any(name in _PARTIALS for name in key[0]), numbers
