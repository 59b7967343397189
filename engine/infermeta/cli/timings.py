"""The tables of `infermeta run --profile`."""

from collections import defaultdict
from collections.abc import Sequence

from infermeta.report.costs import counted
from infermeta.runtime.profile import Timing

_MOST_ROWS, _MOST_OPS = 12, 6


def profile_tables(timings: Sequence[Timing]) -> dict[str, list[tuple[str, ...]]]:
    total = sum(each.seconds for each in timings)

    def spent(seconds: float) -> tuple[str, str]:
        return f"{seconds * 1e3:9.3f} ms", f"{seconds / (total or 1):4.0%}"

    groups: dict[tuple[str, str], list[float]] = defaultdict(list)
    for each in timings:
        groups[each.kind, _ops(each)].append(each.seconds)
    by_ops = sorted(groups.items(), key=lambda group: -sum(group[1]))
    return {
        "kernels": [(f"{total * 1e3:9.3f} ms", f"in {counted(len(timings), 'step')}")],
        "by op": [
            (*spent(sum(times)), kind, f"x{len(times)}", ops) for (kind, ops), times in by_ops[:_MOST_ROWS]
        ],
        "by node": [(*spent(each.seconds), each.kind, _nodes(each)) for each in timings[:_MOST_ROWS]],
    }


def _ops(timing: Timing) -> str:
    names = list(dict.fromkeys(op.partition(".")[2] or op for op in timing.ops))
    return " ".join(names[:_MOST_OPS]) + " ..." * (len(names) > _MOST_OPS) or "copy of an output"


def _nodes(timing: Timing) -> str:
    match timing.nodes:
        case (first, *between, last):
            return f"{first} to {last} ({len(between) + 2} nodes)"
        case (only,):
            return only
    return "copy of an output"
