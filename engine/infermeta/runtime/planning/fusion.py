"""Gathers maps and reductions into kernels.

Operations are visited last to first. One joins the first launch that reads its result, or else the launch
right after it. Either way it only moves later, and never past a reader, so the order stays valid.
"""

from infermeta.runtime.planning.group import Group
from infermeta.runtime.planning.plan import Call, Launch
from infermeta.runtime.planning.views import Operations


def fuse(operations: Operations, tuned: bool) -> list[Launch]:
    launches: list[Group | Call] = []  # last first
    readers: dict[int, set[int]] = {buffer: {-1} for buffer in operations.outputs}
    for call in reversed(operations.calls):
        buffer = call.output.buffer
        reading = readers.get(buffer)
        if not reading:
            continue
        position = None
        if tuned and call.kind in ("map", "reduce"):
            first = max(reading)
            reader = launches[first] if first >= 0 and buffer not in operations.pieced else None
            last = launches[-1] if launches else None
            if isinstance(reader, Group) and reader.inline(call, stored=len(reading) > 1):
                position = first
            elif isinstance(last, Group) and first != len(launches) - 1 and last.adjoin(call):
                position = len(launches) - 1
        if position is None:
            position = len(launches)
            launches.append(Group(call) if call.kind in ("map", "reduce") else call)
        for view in call.inputs:
            readers.setdefault(view.buffer, set()).add(position)
    scalars = operations.scalars
    return [each.finish(scalars) if isinstance(each, Group) else each for each in reversed(launches)]
