"""Symbolic sizes: integer polynomials over atoms, in one normal form.

A known size is a plain int and is never wrapped. An atom is a named symbol, a floor division or a choice
between sizes. Everything here holds for all integers; what depends on known facts lives in `facts`.
"""

import keyword
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from math import gcd
from typing import overload

from infermeta.support.errors import InputError
from infermeta.symbolic import algebra

_NAME = re.compile(r"(?!(?:if|else|or|and|min|max)\b)\b[A-Za-z_]\w*")


class Atom(str):
    """An atom is its own Python text, so that hashing, comparing and sorting it run at the speed of str."""

    symbols: frozenset[str]
    # Whether it holds a division by a symbolic size, which only an earlier condition may make safe.
    divides: bool = False

    def evaluate(self, sizes: Mapping[str, int]) -> int:
        return sizes[self]

    def as_factor(self) -> str:
        return self

    def to_sympy(self) -> algebra.Expression:
        return algebra.variable(str(self))


class Symbol(Atom):
    def __new__(cls, name: str) -> "Symbol":
        atom = super().__new__(cls, name)
        atom.symbols = frozenset((str(atom),))
        return atom


class Opaque(Atom):
    """An integer that a run works out from its symbols, and of which nothing is proved."""


class Quotient(Atom):
    """numerator // denominator. Remainders are written with it too: a % b is a - b * (a // b)."""

    numerator: "Size"
    denominator: "Size"

    def __new__(cls, numerator: "Size", denominator: "Size") -> "Quotient":
        atom = super().__new__(cls, f"{_operand(numerator)} // {_operand(denominator)}")
        atom.numerator, atom.denominator = numerator, denominator
        atom.symbols = symbols_of(numerator) | symbols_of(denominator)
        atom.divides = isinstance(denominator, Dim) or divides(numerator)
        return atom

    def __reduce__(self) -> tuple[type["Quotient"], tuple["Size", "Size"]]:
        return Quotient, (self.numerator, self.denominator)

    def evaluate(self, sizes: Mapping[str, int]) -> int:
        denominator = evaluate(self.denominator, sizes)
        return evaluate(self.numerator, sizes) // denominator if denominator else 0

    def as_factor(self) -> str:
        return f"({self})"

    def to_sympy(self) -> algebra.Expression:
        return algebra.floor_quotient(to_sympy(self.numerator), to_sympy(self.denominator))


Monomial = tuple[Atom, ...]
Terms = dict[Monomial, int]


class Dim:
    """A size that is not a known number. `==` compares the formulas; `str()` is a Python expression."""

    __slots__ = ("_hash", "_symbols", "_text", "constant", "terms")

    def __init__(self, terms: tuple[tuple[Monomial, int], ...], constant: int) -> None:
        self.terms = terms
        self.constant = constant
        self._hash = hash((terms, constant))
        self._text: str | None = None
        self._symbols: frozenset[str] | None = None

    def __reduce__(self) -> tuple[type["Dim"], tuple[object, ...]]:
        # The hash is left out: that of a str differs from one process to the next.
        return Dim, (self.terms, self.constant)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return type(other) is Dim and self.terms == other.terms and self.constant == other.constant

    @overload
    def __add__(self, other: int) -> "Dim": ...
    @overload
    def __add__(self, other: "Dim") -> "Size": ...
    def __add__(self, other: "Size") -> "Size":
        if isinstance(other, int):
            return Dim(self.terms, self.constant + other) if other else self
        if type(other) is not Dim:
            return NotImplemented
        terms = dict(self.terms)
        for monomial, factor in other.terms:
            terms[monomial] = terms.get(monomial, 0) + factor
        return from_terms(terms, self.constant + other.constant)

    __radd__ = __add__

    def __neg__(self) -> "Dim":
        return Dim(tuple([(monomial, -factor) for monomial, factor in self.terms]), -self.constant)

    @overload
    def __sub__(self, other: int) -> "Dim": ...
    @overload
    def __sub__(self, other: "Dim") -> "Size": ...
    def __sub__(self, other: "Size") -> "Size":
        return self + -other if isinstance(other, int | Dim) else NotImplemented

    def __rsub__(self, other: int) -> "Dim":
        return -self + other if isinstance(other, int) else NotImplemented

    def __mul__(self, other: "Size") -> "Size":
        if isinstance(other, int):
            if other in (0, 1):
                return self if other else 0
            return Dim(
                tuple([(monomial, factor * other) for monomial, factor in self.terms]), self.constant * other
            )
        return _product(self, other) if type(other) is Dim else NotImplemented

    __rmul__ = __mul__

    def __floordiv__(self, other: "Size") -> "Size":
        return floor_divide(self, other) if isinstance(other, int | Dim) else NotImplemented

    def __rfloordiv__(self, other: int) -> "Size":
        return floor_divide(other, self) if isinstance(other, int) else NotImplemented

    def __mod__(self, other: "Size") -> "Size":
        return self - self // other * other if isinstance(other, int | Dim) else NotImplemented

    def __rmod__(self, other: int) -> "Size":
        return other - other // self * self if isinstance(other, int) else NotImplemented

    def __str__(self) -> str:
        if self._text is None:
            self._text = _text(self)
        return self._text

    __repr__ = __str__

    @property
    def symbols(self) -> frozenset[str]:
        if self._symbols is None:
            self._symbols = frozenset().union(*[atom.symbols for atom in self.atoms()])
        return self._symbols

    @property
    def atom(self) -> Atom | None:
        """The atom that this dim consists of, if it is just one."""
        monomial, factor = self.terms[0]
        return monomial[0] if len(self.terms) == len(monomial) == factor == 1 and not self.constant else None

    def atoms(self) -> list[Atom]:
        return [atom for monomial, _ in self.terms for atom in monomial]

    def to_sympy(self) -> algebra.Expression:
        """The same formula as a sympy expression."""
        return to_sympy(self)

    # What `sympy.sympify` looks for.
    _sympy_ = to_sympy


Size = int | Dim


def is_symbol_name(name: str) -> bool:
    return (
        name.isascii() and name.isidentifier() and not keyword.iskeyword(name) and name not in ("min", "max")
    )


@lru_cache(maxsize=1 << 12)
def symbol(name: str) -> Dim:
    if not is_symbol_name(name):
        raise InputError(f"{name!r} cannot name a dim: use letters, digits and _, and no reserved word")
    return of_atom(Symbol(name))


def of_atom(atom: Atom) -> Dim:
    return Dim((((atom,), 1),), 0)


def from_terms(terms: Terms, constant: int = 0) -> Size:
    constant += terms.pop((), 0)
    kept = sorted([term for term in terms.items() if term[1]])
    return Dim(tuple(kept), constant) if kept else constant


def all_terms(size: Size) -> Terms:
    """The terms of a size, with its constant under the empty monomial."""
    if isinstance(size, int):
        return {(): size} if size else {}
    return {**dict(size.terms), (): size.constant} if size.constant else dict(size.terms)


def symbols_of(size: object) -> frozenset[str]:
    return size.symbols if isinstance(size, Dim) else frozenset()


def length(formula: object) -> int:
    """How long a formula's text is, with every name counted alike: what is proved must not hang on a name."""
    return _text_length(str(formula))


@lru_cache(maxsize=1 << 14)
def _text_length(text: str) -> int:
    return len(_NAME.sub("name", text))


def divides(size: Size) -> bool:
    return isinstance(size, Dim) and any(atom.divides for atom in size.atoms())


def evaluate(size: Size, sizes: Mapping[str, int]) -> int:
    """The value of a size once its symbols have values. A division by 0 gives 0."""
    if not isinstance(size, Dim):
        return size
    total = size.constant
    for monomial, factor in size.terms:
        for atom in monomial:
            factor = factor * atom.evaluate(sizes)
        total = total + factor
    return total


def to_sympy(size: Size) -> algebra.Expression:
    terms = all_terms(size if isinstance(size, int) else with_remainders(size))
    return algebra.sum_of_products(
        (factor, [atom.to_sympy() for atom in monomial]) for monomial, factor in terms.items()
    )


def replace_atoms(size: Dim, replacements: Mapping[Atom, Size]) -> Size:
    """Replaces atoms at the top level of a polynomial, not those inside other atoms."""
    kept: Terms = {}
    total: Size = size.constant
    for monomial, factor in size.terms:
        if not any(atom in replacements for atom in monomial):
            kept[monomial] = factor
            continue
        product: Size = factor
        for atom in monomial:
            product = product * (replacements[atom] if atom in replacements else of_atom(atom))
        total = total + product
    return from_terms(kept) + total


def common_monomial(monomials: Iterable[Monomial]) -> Monomial:
    first, *others = monomials
    for other in others:
        first = without(first, without(first, other))
    return first


def without(monomial: Monomial, atoms: Monomial) -> Monomial:
    rest = list(monomial)
    for atom in atoms:
        if atom in rest:
            rest.remove(atom)
    return tuple(rest)


@lru_cache(maxsize=1 << 14)
def _product(left: Dim, right: Dim) -> Size:
    terms: Terms = {}
    right_terms = all_terms(right).items()
    for first, first_factor in all_terms(left).items():
        for second, second_factor in right_terms:
            monomial = tuple(sorted(first + second))
            terms[monomial] = terms.get(monomial, 0) + first_factor * second_factor
    return from_terms(terms)


@lru_cache(maxsize=1 << 14)
def floor_divide(numerator: Size, denominator: Size) -> Size:
    """The result is right wherever the denominator is not 0."""
    if isinstance(denominator, int):
        if isinstance(numerator, int):
            return numerator // denominator
        if denominator == 0:
            raise ZeroDivisionError("division by zero")
        return (
            _by_constant(numerator, denominator)
            if denominator > 0
            else _by_constant(-numerator, -denominator)
        )
    top, bottom = all_terms(numerator), all_terms(denominator)
    if not top:
        return 0
    shared, scale = common_monomial([*top, *bottom]), gcd(*top.values(), *bottom.values())
    if shared or scale > 1:
        return floor_divide(_cancelled(top, shared, scale), _cancelled(bottom, shared, scale))
    content = gcd(*bottom.values())
    exact = exact_quotient(top, _cancelled(bottom, (), content))
    return of_atom(Quotient(numerator, denominator)) if exact is None else floor_divide(exact, content)


def _cancelled(terms: Terms, atoms: Monomial, scale: int) -> Size:
    return from_terms({without(monomial, atoms): factor // scale for monomial, factor in terms.items()})


def exact_quotient(rest: Terms, divisor: Size) -> Size | None:
    """Long division that succeeds only without a remainder."""

    def leading(terms: Terms) -> Monomial:
        return max(terms, key=lambda monomial: (len(monomial), monomial[::-1]))

    divisor_terms = all_terms(divisor)
    lead = leading(divisor_terms)
    quotient: Size = 0
    while rest:
        top = leading(rest)
        monomial = without(top, lead)
        if len(monomial) + len(lead) != len(top) or rest[top] % divisor_terms[lead]:
            return None
        term = from_terms({monomial: rest[top] // divisor_terms[lead]})
        quotient += term
        rest = all_terms(from_terms(rest) - term * divisor)
    return quotient


def _by_constant(numerator: Dim, denominator: int) -> Size:
    # Whole multiples move out: (4*a + b + 5) // 4 -> a + 1 + (b + 1) // 4
    whole = from_terms(
        {
            monomial: factor // denominator
            for monomial, factor in numerator.terms
            if factor % denominator == 0
        },
        numerator.constant // denominator,
    )
    rest = {monomial: factor for monomial, factor in numerator.terms if factor % denominator}
    if not rest:
        return whole
    # A shared factor goes: (2*a + 1) // 4 -> a // 2
    scale = gcd(denominator, *rest.values())
    part = Dim(
        tuple([(monomial, factor // scale) for monomial, factor in rest.items()]),
        numerator.constant % denominator // scale,
    )
    denominator //= scale
    # Nested floors merge: (a // 2 + b) // 4 -> (a + 2*b) // 8
    for monomial, factor in part.terms:
        inner = monomial[0]
        if (
            factor == len(monomial) == 1
            and isinstance(inner, Quotient)
            and isinstance(inner.denominator, int)
        ):
            merged = inner.numerator + (part - of_atom(inner)) * inner.denominator
            return whole + merged // (inner.denominator * denominator)
    # The first factor is positive: -a // 2 -> -((a + 1) // 2)
    if part.terms[0][1] < 0:
        return whole - (denominator - 1 - part) // denominator
    return whole + of_atom(Quotient(part, denominator))


def _operand(size: Size) -> str:
    bare = (
        size >= 0 if isinstance(size, int) else size.atom is not None and size.atom.as_factor() == size.atom
    )
    return str(size) if bare else f"({size})"


class Remainder(Quotient):
    """Stands for numerator % denominator while a formula is printed."""

    @classmethod
    def of(cls, quotient: Quotient) -> "Remainder":
        atom = str.__new__(cls, f"{_operand(quotient.numerator)} % {_operand(quotient.denominator)}")
        atom.numerator, atom.denominator = quotient.numerator, quotient.denominator
        return atom

    def to_sympy(self) -> algebra.Expression:
        return algebra.remainder(to_sympy(self.numerator), to_sympy(self.denominator))


def with_remainders(size: Dim) -> Dim:
    """For printing alone: a - b * (a // b) becomes a % b wherever that makes the sum shorter."""
    for monomial, factor in size.terms:
        for atom in monomial:
            if type(atom) is not Quotient:
                continue
            multiple = from_terms({without(monomial, (atom,)): -factor})
            times = exact_quotient(all_terms(multiple), atom.denominator)
            if times is None:
                continue
            rest = size - times * (atom.numerator - of_atom(atom) * atom.denominator)
            if isinstance(rest, int) or len(rest.terms) + 1 < len(size.terms):
                shorter = rest + times * of_atom(Remainder.of(atom))
                assert isinstance(shorter, Dim)
                return with_remainders(shorter)
    return size


def sum_text(terms: Iterable[tuple[Monomial, int]], constant: int) -> str:
    """Positive terms come first, so that a leading minus never binds to a floor division."""
    parts = [(factor, monomial) for monomial, factor in terms] + ([(constant, ())] if constant else [])
    parts.sort(key=lambda part: part[0] < 0)
    text = ""
    for factor, monomial in parts:
        factors = [atom.as_factor() for atom in monomial]
        if abs(factor) != 1 or not monomial:
            factors.insert(0, str(abs(factor)))
        elif len(monomial) == 1 and (
            len(parts) == factor == 1 or (isinstance(monomial[0], Quotient) and (text or factor > 0))
        ):
            factors = [monomial[0]]
        sign = (" - " if factor < 0 else " + ") if text else "-" * (factor < 0)
        text += sign + "*".join(factors)
    return text or "0"


def _text(size: Dim) -> str:
    shown = with_remainders(size)
    return sum_text(shown.terms, shown.constant)
