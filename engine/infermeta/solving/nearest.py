"""Which of some given sizes are refused, and the nearest that are not."""

from collections.abc import Mapping
from dataclasses import dataclass

from infermeta.solving.size_set import Point, SizeSet


@dataclass(frozen=True, slots=True)
class Refusal:
    """`below` and `above` are None where there is no valid size on that side. `held` are given sizes that both keep."""

    dim: str
    size: int
    below: int | None
    above: int | None
    held: Point


def refusals(sizes: SizeSet, given: Mapping[str, int]) -> list[Refusal]:
    """Empty if some sizes of the other dims go with the given ones. The set must not be empty."""
    found = []
    for name, size in given.items():
        tied, held = sizes.around(name), Point()
        # A size that is itself refused cannot be kept while another is mended.
        for other in tied.names:
            if other != name and other in given and tied.at(held | {other: given[other]}).find() is not None:
                held[other] = given[other]
        if tied.at(held | {name: size}).find() is None:
            nearest = tied.at(held).neighbours(name, size)
            matters = held and nearest != tied.neighbours(name, size)
            found.append(Refusal(name, size, *nearest, held if matters else {}))
    return found
