"""Conditions on sizes, and sizes that are chosen by a condition.

Every comparison has one form, "this polynomial lies in this set of integers", so that conditions on the same
polynomial merge by set algebra. A condition whose truth is known is a plain bool.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import repeat
from math import gcd, inf

from infermeta.symbolic import algebra
from infermeta.symbolic import spans as sets
from infermeta.symbolic.dims import (
    Atom,
    Dim,
    Quotient,
    Remainder,
    Size,
    divides,
    evaluate,
    of_atom,
    sum_text,
    symbols_of,
    to_sympy,
    with_remainders,
)
from infermeta.symbolic.spans import Spans


class Condition:
    """An open condition. `str()` is a Python expression; it has no truth value of its own."""

    __slots__ = ("_hash", "_text", "divides", "symbols")
    _hash: int
    _text: str | None
    divides: bool
    symbols: frozenset[str]

    def __bool__(self) -> bool:
        raise TypeError(f"whether {self} holds depends on sizes that are not known")

    def __hash__(self) -> int:
        return self._hash

    def __str__(self) -> str:
        if self._text is None:
            self._text = self._write()
        return self._text

    __repr__ = __str__

    def to_sympy(self) -> algebra.Expression:
        """The same condition as a sympy expression."""
        raise AssertionError("only subclasses are built")

    def _sympy_(self) -> algebra.Expression:
        return self.to_sympy()

    def _write(self) -> str:
        raise AssertionError("only subclasses are built")


Truth = bool | Condition


class Within(Condition):
    """The polynomial has no constant, its factors have no common divisor, and the first one is positive."""

    __slots__ = ("polynomial", "spans")

    def __init__(self, polynomial: Dim, spans: Spans) -> None:
        self.polynomial, self.spans = polynomial, spans
        self.symbols, self.divides = polynomial.symbols, divides(polynomial)
        self._hash, self._text = hash((polynomial, spans)), None

    __hash__ = Condition.__hash__

    def __eq__(self, other: object) -> bool:
        return type(other) is Within and self.spans == other.spans and self.polynomial == other.polynomial

    def __reduce__(self) -> tuple[type["Within"], tuple[Dim, Spans]]:
        return Within, (self.polynomial, self.spans)

    def to_sympy(self) -> algebra.Expression:
        shown, spans = self._as_shown()
        return algebra.within(
            algebra.sum_of_products(
                (factor, [atom.to_sympy() for atom in monomial]) for monomial, factor in shown.terms
            ),
            spans,
        )

    def _as_shown(self) -> tuple[Dim, Spans]:
        """The polynomial with remainders in it, and the set that it lies in without its constant."""
        shown, spans = with_remainders(self.polynomial), self.spans
        flipped = with_remainders(-self.polynomial)
        sign = -1 if all(factor > 0 for _, factor in flipped.terms) else 1
        shown = flipped if sign < 0 else shown
        spans = sets.preimage(spans, sign, sign * shown.constant)
        atom = Dim(shown.terms, 0).atom
        if isinstance(atom, Remainder) and isinstance(atom.denominator, int):
            # h % 8 <= 0 reads better as h % 8 == 0.
            clipped = [sets.intersect((span,), ((0, atom.denominator - 1),)) for span in spans]
            spans = tuple(
                [c[0] if sets.single(c) is not None else s for c, s in zip(clipped, spans, strict=True)]
            )
        return shown, spans

    def _write(self) -> str:
        shown, spans = self._as_shown()
        left = sum_text([term for term in shown.terms if term[1] > 0], 0)
        right = [(monomial, -factor) for monomial, factor in shown.terms if factor < 0]
        if (hole := sets.single(sets.complement(spans))) is not None:
            return f"{left} != {sum_text(right, hole)}"
        texts = []
        for low, high in spans:
            if low == high:
                texts.append(f"{left} == {sum_text(right, int(low))}")
            elif low == -inf:
                strict = bool(right) and high == -1
                texts.append(f"{left} {'<' if strict else '<='} {sum_text(right, int(high) + strict)}")
            elif high == inf:
                strict = bool(right) and low == 1
                texts.append(f"{left} {'>' if strict else '>='} {sum_text(right, int(low) - strict)}")
            else:
                texts.append(f"{sum_text(right, int(low))} <= {left} <= {sum_text(right, int(high))}")
        return " or ".join(texts)


class Junction(Condition):
    """All of the parts, or any one of them. Their order matters only to keep a division safe."""

    __slots__ = ("conjunctive", "members", "parts")

    def __init__(self, conjunctive: bool, parts: tuple[Condition, ...]) -> None:
        self.conjunctive, self.parts, self.members = conjunctive, parts, frozenset(parts)
        self.symbols = frozenset().union(*[part.symbols for part in parts])
        self.divides = any(part.divides for part in parts)
        self._hash, self._text = hash((conjunctive, self.members)), None

    __hash__ = Condition.__hash__

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is Junction
            and self.conjunctive == other.conjunctive
            and self.members == other.members
        )

    def __reduce__(self) -> tuple[type["Junction"], tuple[bool, tuple[Condition, ...]]]:
        return Junction, (self.conjunctive, self.parts)

    def to_sympy(self) -> algebra.Expression:
        return algebra.junction(self.conjunctive, [part.to_sympy() for part in self.parts])

    def _write(self) -> str:
        if not self.conjunctive:
            return " or ".join(f"({part})" if type(part) is Junction else str(part) for part in self.parts)
        return " and ".join(f"({part})" if " or " in str(part) else str(part) for part in self.parts)


def within(size: Size, spans: Spans) -> Truth:
    return sets.contains(spans, size) if isinstance(size, int) else _within(size, spans)


@lru_cache(maxsize=1 << 14)
def _within(size: Dim, spans: Spans) -> Truth:
    scale = gcd(*[factor for _, factor in size.terms])
    scale = scale if size.terms[0][1] > 0 else -scale
    if scale != 1 or size.constant:
        spans = sets.preimage(spans, scale, size.constant)
        size = Dim(tuple([(monomial, factor // scale) for monomial, factor in size.terms]), 0)
    if not spans or spans == sets.EVERYTHING:
        return bool(spans)
    atom = size.atom
    if type(atom) is Quotient and isinstance(step := atom.denominator, int):
        return within(atom.numerator, tuple([(low * step, high * step + step - 1) for low, high in spans]))
    return Within(size, spans)


def equal(left: Size, right: Size) -> Truth:
    return within(left - right, ((0, 0),))


def at_most(left: Size, right: Size) -> Truth:
    return within(left - right, ((-inf, 0),))


def below(left: Size, right: Size) -> Truth:
    return within(left - right, ((-inf, -1),))


def negate(truth: Truth) -> Truth:
    if isinstance(truth, Within):
        return Within(truth.polynomial, sets.complement(truth.spans))
    if isinstance(truth, Junction):
        return _junction(not truth.conjunctive, [negate(part) for part in truth.parts])
    return not truth


def all_of(parts: Iterable[Truth]) -> Truth:
    return _junction(True, parts)


def any_of(parts: Iterable[Truth]) -> Truth:
    return _junction(False, parts)


def implies(premise: Truth, conclusion: Truth) -> Truth:
    return any_of((negate(premise), conclusion))


def parts_of(condition: Condition, conjunctive: bool) -> tuple[Condition, ...]:
    if isinstance(condition, Junction) and condition.conjunctive == conjunctive:
        return condition.parts
    return (condition,)


def _junction(conjunctive: bool, truths: Iterable[Truth]) -> Truth:
    kept: dict[object, Condition] = {}
    for truth in truths:
        if not isinstance(truth, Condition):
            if truth != conjunctive:
                return not conjunctive
            continue
        for part in parts_of(truth, conjunctive):
            key = part.polynomial if isinstance(part, Within) else part
            earlier = kept.get(key)
            if isinstance(earlier, Within) and isinstance(part, Within):
                pair = earlier.spans, part.spans
                spans = sets.intersect(*pair) if conjunctive else sets.merged([*pair[0], *pair[1]])
                if not spans or spans == sets.EVERYTHING:
                    return not conjunctive
                part = Within(part.polynomial, spans)
            kept[key] = part
    parts = sorted(kept.values(), key=lambda part: part.divides)
    if len(parts) < 2:
        return parts[0] if parts else conjunctive
    return Junction(conjunctive, tuple(parts))


def holds(truth: Truth, sizes: Mapping[str, int]) -> bool:
    if isinstance(truth, Within):
        return sets.contains(truth.spans, evaluate(truth.polynomial, sizes))
    if isinstance(truth, Junction):
        return (all if truth.conjunctive else any)(map(holds, truth.parts, repeat(sizes)))
    return bool(truth)


class Choice(Atom):
    """`first if condition else second`. `function` is min or max where it is one of those."""

    condition: Condition
    first: Size
    second: Size
    function: str | None

    def __new__(
        cls, condition: Condition, first: Size, second: Size, function: str | None = None
    ) -> "Choice":
        text = f"{function}({first}, {second})" if function else f"({first} if {condition} else {second})"
        atom = super().__new__(cls, text)
        atom.condition, atom.first, atom.second, atom.function = condition, first, second, function
        atom.symbols = condition.symbols | symbols_of(first) | symbols_of(second)
        atom.divides = condition.divides or divides(first) or divides(second)
        return atom

    def __reduce__(self) -> tuple[type["Choice"], tuple[object, ...]]:
        return Choice, (self.condition, self.first, self.second, self.function)

    def evaluate(self, sizes: Mapping[str, int]) -> int:
        return evaluate(self.first if holds(self.condition, sizes) else self.second, sizes)

    def to_sympy(self) -> algebra.Expression:
        first, second = to_sympy(self.first), to_sympy(self.second)
        if self.function is None:
            return algebra.choice(self.condition.to_sympy(), first, second)
        return algebra.extremum(self.function, first, second)


def extremum(function: str, left: Size, right: Size) -> Size:
    """The min or max of two sizes."""
    if isinstance(left, int) or (isinstance(right, Dim) and str(right) < str(left)):
        left, right = right, left
    condition = at_most(left, right) if function == "min" else at_most(right, left)
    if isinstance(condition, bool):
        return left if condition else right
    return of_atom(Choice(condition, left, right, function))


def choice(condition: Truth, first: Size, second: Size) -> Size:
    if isinstance(condition, bool):
        return first if condition else second
    if first == second:
        return first
    if condition in (at_most(first, second), below(first, second)):
        return extremum("min", first, second)
    if condition in (at_most(second, first), below(second, first)):
        return extremum("max", first, second)
    return of_atom(Choice(condition, first, second))
