"""Costs in a form that fits on a line: the exact formula where it is short, and otherwise its main terms."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import product
from math import prod

from infermeta.graph.costs import Costs, greatest_text
from infermeta.symbolic.dims import Atom, Monomial, Quotient, Size, all_terms, common_monomial, without

Smooth = dict[Monomial, float]

_MAX_EXACT = 70
_MAX_TERMS = 4
_MAX_ARMS = 3
_MAX_EXPANDED = 64
# A term or an arm of a maximum is left out when it never adds more than this share.
_NEGLIGIBLE = 0.03
_PROBES = (64, 4096)
_MAX_PROBED_APART = 4
# Floats hold no more than this.
_HUGE = 10**60


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def abbreviated(number: int, unit: str = "") -> str:
    """Three digits, in powers of 1,000: `22.6 M`, `1.2 kB`."""
    if abs(number) >= _HUGE:
        return f"about 1e{int(number.bit_length() * 0.30103)} {unit}".rstrip()
    for power, prefix in enumerate(("", *"kMGTPE")):
        if abs(number) < 999.5 * 1000**power:
            return f"{number / 1000**power:.3g} {prefix}{unit}".rstrip()
    return f"{_factor_text(number)} {unit}".rstrip()


def short_formula(sizes: list[Size]) -> str:
    """The greatest of the sizes. One that starts with `about` ignores rounding and small terms."""
    if len(sizes) <= _MAX_ARMS and len(exact := greatest_text(list(map(str, sizes)))) <= _MAX_EXACT:
        return exact
    arms = [_smooth(size) for size in sizes]
    atoms = sorted({atom for arm in arms for monomial in arm for atom in monomial})
    if len(atoms) <= _MAX_PROBED_APART:
        probes = [dict(zip(atoms, at, strict=True)) for at in product(_PROBES, repeat=len(atoms))]
    else:
        probes = [dict.fromkeys(atoms, size) for size in _PROBES]
    kept: list[Smooth] = []
    for probe in probes:
        best = max(arms, key=lambda arm: _value(arm, probe))
        if all(_value(arm, probe) < (1 - _NEGLIGIBLE) * _value(best, probe) for arm in kept):
            kept.append(best)
    return "about " + greatest_text([_main_terms(arm, probes) for arm in kept[:_MAX_ARMS] or arms[:1]])


def step_formula(costs: Costs) -> str:
    """The constants stand apart, or a formula for large sizes would drop them as a small term."""
    return f"{costs.weight_bytes} + {short_formula(costs.peak_bytes)}"


def _smooth(size: Size) -> Smooth:
    """The polynomial with each division by a number made exact."""
    total: Smooth = {}
    for monomial, factor in all_terms(size).items():
        factors = [_smooth_atom(atom) for atom in monomial]
        if prod(map(len, factors)) > _MAX_EXPANDED:
            factors = [{(atom,): 1.0} for atom in monomial]
        for parts in product(*[one.items() for one in factors]):
            merged = tuple(sorted(atom for atoms, _ in parts for atom in atoms))
            share = max(-_HUGE, min(factor, _HUGE)) * prod(share for _, share in parts)
            total[merged] = total.get(merged, 0) + share
    return total


def _smooth_atom(atom: Atom) -> Smooth:
    if isinstance(atom, Quotient) and isinstance(atom.denominator, int):
        return {atoms: share / atom.denominator for atoms, share in _smooth(atom.numerator).items() if atoms}
    return {(atom,): 1.0}


def _value(terms: Smooth, probe: Mapping[Atom, int]) -> float:
    return sum(factor * prod(float(probe[atom]) for atom in monomial) for monomial, factor in terms.items())


def _main_terms(terms: Smooth, probes: list[dict[Atom, int]]) -> str:
    totals = [(probe, abs(_value(terms, probe)) or 1) for probe in probes]
    shares = {
        monomial: max(abs(_value({monomial: factor}, probe)) / total for probe, total in totals)
        for monomial, factor in terms.items()
    }
    ranked = sorted(shares, key=lambda monomial: (-shares[monomial], monomial))
    main = [monomial for monomial in ranked if shares[monomial] > _NEGLIGIBLE] or ranked
    shared = common_monomial(main) if len(main) > 1 else ()
    texts = [
        "*".join([_factor_text(terms[monomial]), *_powers(without(monomial, shared))]).removeprefix("1*")
        for monomial in main[:_MAX_TERMS]
    ]
    total = " + ".join(texts + ["..."] * (len(main) > _MAX_TERMS)).replace("+ -", "- ") or "0"
    return "*".join([*_powers(shared), f"({total})"]) if shared else total


def _powers(monomial: Monomial) -> list[str]:
    return [atom.as_factor() + f"**{power}" * (power > 1) for atom, power in Counter(monomial).items()]


def _factor_text(factor: float) -> str:
    rounded = float(f"{factor:.3g}")
    return f"{rounded:g}" if abs(rounded) < 1e4 else re.sub(r"\.?0*e\+0*", "e", f"{rounded:.2e}")
