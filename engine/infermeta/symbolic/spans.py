"""Sets of integers, as sorted tuples of inclusive (low, high) spans that neither overlap nor touch."""

from collections.abc import Iterable
from math import inf

# An int, or an infinite float at an open end.
End = int | float
Span = tuple[End, End]
Spans = tuple[Span, ...]

EVERYTHING: Spans = ((-inf, inf),)
NATURALS: Spans = ((0, inf),)


def contains(spans: Spans, number: int) -> bool:
    if len(spans) == 1:
        return spans[0][0] <= number <= spans[0][1]
    return any(low <= number <= high for low, high in spans)


def intersect(left: Spans, right: Spans) -> Spans:
    return tuple([(max(a, c), min(b, d)) for a, b in left for c, d in right if a <= d and c <= b])


def overlap(left: Span, right: Span) -> Span:
    """Two bounds on one number as one. If they are apart, the facts cannot hold, and any span will do."""
    low = max(left[0], right[0])
    return low, max(low, min(left[1], right[1]))


def complement(spans: Spans) -> Spans:
    gaps: list[Span] = []
    start: End = -inf
    for low, high in spans:
        if low > start:
            gaps.append((start, low - 1))
        start = high + 1
    if start != inf:
        gaps.append((start, inf))
    return tuple(gaps)


def merged(spans: Iterable[Span]) -> Spans:
    """The set of any list of spans, empty ones included."""
    kept: list[Span] = []
    for low, high in sorted(spans):
        if low > high:
            continue
        if kept and low <= kept[-1][1] + 1:
            kept[-1] = (kept[-1][0], max(high, kept[-1][1]))
        else:
            kept.append((low, high))
    return tuple(kept)


def preimage(spans: Spans, factor: int, offset: int) -> Spans:
    """The integers x for which factor * x + offset is in the set."""
    if factor < 0:
        spans, factor, offset = tuple([(-high, -low) for low, high in spans]), -factor, -offset
    return merged(
        [
            (
                low if low == -inf else -((offset - low) // factor),
                high if high == inf else (high - offset) // factor,
            )
            for low, high in spans
        ]
    )


def multiply(left: Span, right: Span) -> Span:
    corners = [a * b if a and b else 0 for a in left for b in right]
    return min(corners), max(corners)


def single(spans: Spans) -> int | None:
    return int(spans[0][0]) if len(spans) == 1 and spans[0][0] == spans[0][1] else None


def plainest(wanted: Spans, possible: Spans) -> Spans:
    """The set that reads best among those that agree with `wanted` on the `possible` values."""
    inside, outside = intersect(wanted, possible), intersect(complement(wanted), possible)
    if single(inside) is not None:
        return inside
    gaps = complement(outside)
    return tuple([gap for gap in gaps if intersect((gap,), inside)])
