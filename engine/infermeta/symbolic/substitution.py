"""Sizes and conditions with other sizes in place of their symbols, all at once."""

from collections.abc import Mapping

from infermeta.symbolic.conditions import (
    Choice,
    Condition,
    Junction,
    Truth,
    Within,
    all_of,
    any_of,
    choice,
    within,
)
from infermeta.symbolic.dims import Atom, Dim, Quotient, Size, of_atom, replace_atoms
from infermeta.symbolic.reals import Floor, Real, Scalar, floor_of, value_of


def size_with(size: Size, values: Mapping[str, Size]) -> Size:
    if isinstance(size, int) or size.symbols.isdisjoint(values):
        return size
    return replace_atoms(size, {atom: _atom_with(atom, values) for atom in size.atoms()})


def truth_with(truth: Truth, values: Mapping[str, Size]) -> Truth:
    if isinstance(truth, Junction):
        return (all_of if truth.conjunctive else any_of)(truth_with(part, values) for part in truth.parts)
    return within(size_with(truth.polynomial, values), truth.spans) if isinstance(truth, Within) else truth


def scalar_with(scalar: Scalar, values: Mapping[str, Size]) -> Scalar:
    if isinstance(scalar, Real):
        real = Real(scalar.function, tuple([scalar_with(operand, values) for operand in scalar.operands]))
        return real if real.symbols else value_of(real, {})
    if isinstance(scalar, Condition):
        return truth_with(scalar, values)
    return size_with(scalar, values) if isinstance(scalar, Dim) else scalar


def _atom_with(atom: Atom, values: Mapping[str, Size]) -> Size:
    if atom.symbols.isdisjoint(values):
        return of_atom(atom)
    if isinstance(atom, Quotient):
        denominator = size_with(atom.denominator, values)
        return size_with(atom.numerator, values) // denominator if denominator != 0 else 0
    if isinstance(atom, Choice):
        arms = size_with(atom.first, values), size_with(atom.second, values)
        return choice(truth_with(atom.condition, values), *arms)
    if isinstance(atom, Floor):
        real = Real(
            atom.real.function, tuple([scalar_with(operand, values) for operand in atom.real.operands])
        )
        return floor_of(real) if real.symbols else Floor(real).evaluate({})
    return values[atom]
