"""The least size, the greatest and the step of one dim, over all the sizes that the other dims may have."""

from contextlib import suppress
from dataclasses import dataclass, field
from math import gcd

from infermeta.solving.size_set import Point, SizeSet, Undecided, between
from infermeta.symbolic.conditions import Condition, Within, all_of, equal, negate
from infermeta.symbolic.dims import symbol
from infermeta.symbolic.solver import always_solvable
from infermeta.symbolic.spans import End

# So many sizes are tried one by one, in search of a gap.
_MAX_TRIED = 64


@dataclass(slots=True)
class DimRange:
    """A field is None where the solver gave up. `greatest` is inf where there is no limit.

    Each valid size is `least` plus a multiple of `step`, and `has_gaps` tells whether any such size up to `greatest`
    is refused. `conditions` are those that the other fields do not express.
    """

    least: int | None = None
    greatest: End | None = None
    step: int | None = None
    has_gaps: bool | None = None
    conditions: list[Condition] = field(default_factory=list)


def range_of(sizes: SizeSet, name: str) -> DimRange:
    """The set must not be empty."""
    tied, found = sizes.around(name), DimRange()
    with suppress(Undecided):
        found.greatest = tied.greatest(name)
    with suppress(Undecided):
        found.least = least = tied.least(name)
        others = None if least is None else tied.at({name: least}).smallest()
        assert least is not None and others is not None
        known = others | {name: least}
        found.step = _step(tied, name, known)
        if found.greatest is not None:
            found.has_gaps = _has_gaps(tied, name, known, found.greatest, found.step)
    found.conditions = [
        one
        for one in tied.conditions
        if name in one.symbols
        and (len(one.symbols) > 1 or (found.has_gaps is not False and not _is_bound(one, name)))
    ]
    return found


def _is_bound(condition: Condition, name: str) -> bool:
    return (
        isinstance(condition, Within) and condition.polynomial == symbol(name) and len(condition.spans) == 1
    )


def _step(tied: SizeSet, name: str, first: Point) -> int:
    """Each size off the steps so far gives a divisor of them, so this ends soon."""
    offset, step = symbol(name) - first[name], 0
    while step != 1:
        off_step = negate(equal(offset % step if step else offset, 0))
        if (other := tied.find_near(first, name, off_step)) is None:
            break
        step = gcd(step, other[name] - first[name])
    return step or 1


def _has_gaps(tied: SizeSet, name: str, first: Point, greatest: End, step: int) -> bool | None:
    least, others = first[name], {other: size for other, size in first.items() if other != name}
    on_step = all_of([between(name, least, greatest), equal((symbol(name) - least) % step, 0)])
    if SizeSet([name], [on_step, negate(tied.at(others).truth)]).find() is None:
        return False
    if not others:
        return True
    for size in range(least, least + _MAX_TRIED * step, step):
        if size > greatest:
            return False
        if tied.at({name: size}).find() is None:
            return True
    wanted = all_of([tied.truth, *[between(other, 0) for other in others]])
    is_solvable = always_solvable(on_step, list(others), wanted)
    return None if is_solvable is None else not is_solvable
