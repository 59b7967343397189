"""An exact decision procedure for conditions on one size.

A formula in one size x >= 0, built from sums, divisions by constants and choices, ends up repeating: from some
start on, f(x + period) = f(x) + step. A condition on it is then fixed by its first start + period values,
which are simply computed. This settles what convolutions, pools and slices ask of a height or a length.
"""

from collections.abc import Iterable
from functools import lru_cache
from math import gcd, inf, lcm
from typing import NamedTuple

from infermeta.symbolic import spans as sets
from infermeta.symbolic.conditions import Choice, Condition, Junction, Truth, Within, all_of, any_of, within
from infermeta.symbolic.dims import Atom, Dim, Opaque, Quotient, Size, symbol
from infermeta.symbolic.spans import Spans

MAX_TABLE = 1 << 13
_MAX_SHIFTS = 256


class _Irregular(Exception):
    """The formula does not repeat, or not soon enough."""


class Trend(NamedTuple):
    start: int
    period: int
    step: int = 0


class Table(NamedTuple):
    """Bit x says whether the condition holds at x, for x below start + period. The last period repeats."""

    start: int
    period: int
    bits: int

    def stretched(self, start: int, period: int) -> int:
        bits, length, width = self.bits, self.start + self.period, self.period
        while length < start + period:
            bits |= (bits >> self.start) << length
            length, width = length + width, width * 2
        return bits & ((1 << start + period) - 1)


def _joint(trends: Iterable[Trend | Table]) -> tuple[int, int]:
    starts, periods = zip(*[(trend.start, trend.period) for trend in trends], strict=True)
    start, period = max(starts), lcm(*periods)
    if start + period > MAX_TABLE:
        raise _Irregular
    return start, period


def _values(size: Size, start: int, stop: int) -> list[int]:
    if isinstance(size, int):
        return [size] * (stop - start)
    totals = [size.constant] * (stop - start)
    for (atom,), factor in size.terms:
        totals = [
            total + factor * value
            for total, value in zip(totals, _atom_values(atom, start, stop), strict=True)
        ]
    return totals


def _atom_values(atom: Atom, start: int, stop: int) -> Iterable[int]:
    if isinstance(atom, Quotient) and isinstance(denominator := atom.denominator, int):
        return [value // denominator for value in _values(atom.numerator, start, stop)]
    if isinstance(atom, Choice):
        bits = _table(atom.condition).stretched(stop, 0) >> start
        pairs = zip(_values(atom.first, start, stop), _values(atom.second, start, stop), strict=True)
        return [first if bits >> at & 1 else second for at, (first, second) in enumerate(pairs)]
    return range(start, stop)


@lru_cache(maxsize=1 << 12)
def _trend(size: Size) -> Trend:
    if isinstance(size, int):
        return Trend(0, 1)
    if any(len(monomial) > 1 for monomial, _ in size.terms):
        raise _Irregular
    trends = [_atom_trend(monomial[0]) for monomial, _ in size.terms]
    start, period = _joint(trends)
    steps = [
        factor * trend.step * period // trend.period
        for (_, factor), trend in zip(size.terms, trends, strict=True)
    ]
    return Trend(start, period, sum(steps))


def _atom_trend(atom: Atom) -> Trend:
    if isinstance(atom, Quotient):
        if not isinstance(atom.denominator, int):
            raise _Irregular
        start, period, step = _trend(atom.numerator)
        shared = gcd(step, atom.denominator)
        return Trend(start, period * atom.denominator // shared, step // shared)
    if isinstance(atom, Choice):
        condition = _table(atom.condition)
        taken = condition.bits >> condition.start
        arms = [_trend(atom.first), _trend(atom.second)]
        start, period = _joint([condition, *arms])
        live = arms[1:] if not taken else arms[:1] if taken.bit_count() == condition.period else arms
        steps = {arm.step * period // arm.period for arm in live}
        if len(steps) > 1:
            raise _Irregular
        return Trend(start, period, steps.pop())
    if isinstance(atom, Opaque):
        raise _Irregular
    return Trend(0, 1, 1)


@lru_cache(maxsize=1 << 12)
def _table(condition: Condition) -> Table:
    if isinstance(condition, Junction):
        tables = [_table(part) for part in condition.parts]
        start, period = _joint(tables)
        bits = tables[0].stretched(start, period)
        for other in tables[1:]:
            more = other.stretched(start, period)
            bits = bits & more if condition.conjunctive else bits | more
        return Table(start, period, bits)
    assert isinstance(condition, Within)
    start, period, step = _trend(condition.polynomial)
    if step:
        # The polynomial leaves every finite end behind, after which the answer never changes.
        sign = 1 if step > 0 else -1
        last_end = max(sign * end for span in condition.spans for end in span if isinstance(end, int))
        lag = last_end - min(sign * value for value in _values(condition.polynomial, start, start + period))
        start, period = _joint([Trend(start + max(0, lag // abs(step) + 1) * period, 1)])
    values = _values(condition.polynomial, 0, start + period)
    bits = 0
    for low, high in condition.spans:
        bits |= int("".join(["1" if low <= value <= high else "0" for value in reversed(values)]), 2)
    return Table(start, period, bits)


def table(condition: Condition) -> Table | None:
    """None when the condition, which must be on one size, is beyond this method."""
    try:
        return _table(condition)
    except _Irregular:
        return None


def domain(spans: Spans, known: Iterable[Condition]) -> Table:
    """A set that holds every size in `spans` that meets the known conditions, and perhaps more."""
    ends = [int(end) for span in spans for end in span if 0 <= end < MAX_TABLE // 2]
    start = max(ends, default=0) + 1
    bits = int(spans[-1][1] >= start) << start
    for low, high in sets.intersect(spans, ((0, start - 1),)):
        bits |= (1 << int(high) + 1) - (1 << int(low))
    result = Table(start, 1, bits)
    for condition in known:
        if (more := table(condition)) is not None and (pair := aligned(result, more)) is not None:
            result = pair[0]._replace(bits=pair[0].bits & pair[1].bits)
    return result


def aligned(left: Table, right: Table) -> tuple[Table, Table] | None:
    try:
        shape = _joint([left, right])
    except _Irregular:
        return None
    return Table(*shape, left.stretched(*shape)), Table(*shape, right.stretched(*shape))


def residue(possible: Table) -> tuple[int, int]:
    """The greatest modulus by which all possible sizes leave one remainder, and that remainder."""
    bits = possible.stretched(possible.start + possible.period, possible.period)
    sizes = [size for low, high in _runs(bits) for size in range(low, high + 1)]
    modulus = gcd(*[size - sizes[0] for size in sizes]) or 1
    return modulus, sizes[0] % modulus if sizes else 0


def _runs(bits: int) -> tuple[tuple[int, int], ...]:
    runs, at = [], 0
    while bits:
        gap = (bits & -bits).bit_length() - 1
        bits >>= gap
        length = (~bits & bits + 1).bit_length() - 1
        runs.append((at + gap, at + gap + length - 1))
        bits, at = bits >> length, at + gap + length
    return tuple(runs)


def _as_spans(bits: int, shape: Table) -> Spans:
    """The set, where all sizes past the table count as in it if any of its last period does."""
    tail = [(shape.start, inf)] if bits >> shape.start else []
    return sets.merged([*_runs(bits), *tail])


def restate(name: str, wanted: Table, possible: Table) -> Truth | None:
    """The condition as bounds on the size, if bounds can say it. The tables are aligned."""
    inside, outside = wanted.bits & possible.bits, ~wanted.bits & possible.bits
    if not inside or not outside:
        return bool(inside)
    if inside >> wanted.start and outside >> wanted.start:
        return None
    spans = sets.plainest(_as_spans(inside, wanted), _as_spans(inside | outside, wanted))
    return within(symbol(name), spans) if len(spans) <= 2 else None


def describe(name: str, wanted: Table, possible: Table) -> Truth:
    """The condition as bounds and remainders, the way a person would say it. The tables are aligned."""
    size, start = symbol(name), wanted.start
    if (bounds := restate(name, wanted, possible)) is not None:
        return bounds
    period = next(p for p in range(1, wanted.period + 1) if _repeats(wanted, p))
    residues = {at % period for at in range(start, start + period) if wanted.bits >> at & 1}
    regular = sum(1 << at for at in range(start + wanted.period) if at % period in residues)
    remainders = sets.merged([(residue, residue) for residue in residues])
    if not remainders:
        return within(
            size, sets.plainest(_runs(wanted.bits & possible.bits), _as_spans(possible.bits, wanted))
        )
    rhythm = within(size % period, sets.plainest(remainders, ((0, period - 1),)))

    def bound(where: int, among: int) -> Truth:
        """Agrees with `where` on the sizes of `among`. Neither tells the sizes of the last period apart."""
        if not where & among or not ~where & among:
            return bool(where & among)
        return within(size, sets.plainest(_as_spans(where & among, wanted), _as_spans(among, wanted)))

    on_beat, off_beat = possible.bits & regular, possible.bits & ~regular
    return all_of(
        [
            bound(wanted.bits | ~regular, on_beat | off_beat & wanted.bits),
            any_of([rhythm, bound(wanted.bits, off_beat)]),
        ]
    )


def _repeats(table: Table, period: int) -> bool:
    last = table.bits >> table.start
    return table.period % period == 0 and last >> period == last & ((1 << table.period - period) - 1)


def linear_form(size: Dim, name: str, possible: Table) -> Size | None:
    """a * ((size + b) // c) + d with the least b, if that equals the formula wherever the size is possible."""
    try:
        trend = _trend(size)
        start, period = _joint([trend, possible])
    except _Irregular:
        return None
    bits = possible.stretched(start, period)
    shared = gcd(trend.step, trend.period)
    up, down = trend.step // shared, trend.period // shared
    values = _values(size, 0, start + period)
    points = [(at, value) for at, value in enumerate(values) if bits >> at & 1]
    for shift in range(min(down, _MAX_SHIFTS) if points else 0):
        offset = points[0][1] - up * ((points[0][0] + shift) // down)
        if all(value == up * ((at + shift) // down) + offset for at, value in reversed(points)):
            return up * ((symbol(name) + shift) // down) + offset
    return None
