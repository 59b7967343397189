"""The operations of one fused kernel, all expressed over one space of axes."""

from collections.abc import Mapping
from math import prod
from typing import NamedTuple

from infermeta.runtime.planning.layout import Shape, View, compose, merge_axes, row_major, visits_once
from infermeta.runtime.planning.plan import Body, Call, Fused, Node
from infermeta.runtime.planning.views import Scalar

# Compile time and register pressure grow with these.
MOST_MEMBERS = 64
MOST_OPERANDS = 32
# A row is walked again after its reduction only if it stays in cache, or if there are rows for all threads.
LONGEST_ROW = 1 << 15
ENOUGH_ROWS = 16


class Access(NamedTuple):
    """A walk over a buffer. Trailing zeros are left off the strides, so that the space can gain axes."""

    buffer: int
    dtype: str
    offset: int
    strides: Shape


class Member(NamedTuple):
    call: Call
    arguments: list[Access]
    result: Access
    stored: bool


def _access(view: View, offset: int, strides: Shape) -> Access:
    while strides and not strides[-1]:
        strides = strides[:-1]
    return Access(view.buffer, view.dtype, view.offset + offset, strides)


def _folded_axes(call: Call) -> tuple[int, ...]:
    sizes = zip(call.inputs[0].shape, call.output.shape, strict=True)
    return tuple([axis for axis, (before, after) in enumerate(sizes) if before != after])


def _folds_rows(call: Call) -> bool:
    return prod(call.output.shape[_folded_axes(call)[0] :]) == 1


class Group:
    """Members are added last to first."""

    def __init__(self, root: Call) -> None:
        shape = root.inputs[0].shape
        self._space = tuple([size for size in shape if size != 1])
        self._folded: tuple[int, ...] = ()
        # Whether a row may be walked again once it is reduced.
        self._rowwise = False
        self._members: list[Member] = []
        self._reads: dict[int, set[Access]] = {}
        self._operands = 0
        self._add_over_space(root)

    def adjoin(self, call: Call) -> bool:
        """Takes in an operation over the same space, whose result no member reads."""
        if self._is_full() or tuple([size for size in call.inputs[0].shape if size != 1]) != self._space:
            return False
        if call.kind == "reduce" and self._folded not in ((), self._axes_in_space(call)):
            return False
        self._add_over_space(call)
        return True

    def inline(self, call: Call, stored: bool) -> bool:
        """Takes in an operation whose result members read. It is `stored` too if other launches do."""
        reads = self._reads[call.output.buffer]
        if len(reads) != 1 or self._is_full():
            return False
        (result,) = reads
        space, count = self._space, prod(call.output.shape)
        walked = len(result.strides)
        still = tuple([axis for axis in range(len(space)) if axis >= walked or not result.strides[axis]])
        if stored and not visits_once(space, result.strides, count):
            return False
        if prod(space) > count * prod([space[axis] for axis in still]):
            return False  # Overlapping windows would compute an element several times.
        opens_rows = bool(still) and not self._folded
        if opens_rows and (still[0] != walked or not self._holds_rows(space, still)):
            return False
        if still and not opens_rows and still != self._folded:
            return False
        if call.kind == "reduce":
            arguments = self._reduced(call, result, still, opens_rows)
        else:
            arguments = [self._through(result, view) for view in call.inputs]
        if None in arguments:
            return False
        if opens_rows:
            self._folded, self._rowwise = still, True
        del self._reads[result.buffer]
        self._operands -= 1
        self._add(Member(call, [each for each in arguments if each], result, stored))
        return True

    def _is_full(self) -> bool:
        return len(self._members) >= MOST_MEMBERS or self._operands >= MOST_OPERANDS

    @staticmethod
    def _holds_rows(space: Shape, folded: tuple[int, ...]) -> bool:
        length = prod([space[axis] for axis in folded])
        return length <= LONGEST_ROW or prod(space) >= ENOUGH_ROWS * length

    @staticmethod
    def _axes_in_space(call: Call) -> tuple[int, ...]:
        sizes = zip(call.inputs[0].shape, call.output.shape, strict=True)
        results = [after for before, after in sizes if before != 1]
        return tuple([axis for axis, size in enumerate(results) if size == 1])

    def _add_over_space(self, call: Call) -> None:
        shape = call.inputs[0].shape
        views = (*call.inputs, call.output)
        if 1 in shape:
            axes = [axis for axis, size in enumerate(shape) if size != 1]
            accesses = [_access(view, 0, tuple([view.strides[axis] for axis in axes])) for view in views]
        else:
            accesses = [_access(view, 0, view.strides) for view in views]
        if call.kind == "reduce" and not self._folded:
            self._folded = self._axes_in_space(call)
            self._rowwise = _folds_rows(call) and self._holds_rows(self._space, self._folded)
        self._add(Member(call, accesses[:-1], accesses[-1], True))

    def _add(self, member: Member) -> None:
        self._members.append(member)
        self._operands += member.stored
        for argument in member.arguments:
            reads = self._reads.setdefault(argument.buffer, set())
            self._operands += argument not in reads
            reads.add(argument)

    def _through(self, result: Access, view: View) -> Access | None:
        """How an input of a map is walked when its result is walked by `result`."""
        if view.strides == row_major(view.shape):
            return Access(view.buffer, view.dtype, view.offset + result.offset, result.strides)
        walk = compose(self._space, result.strides, result.offset, view.shape, view.strides)
        return walk and _access(view, *walk)

    def _reduced(self, call: Call, result: Access, still: Shape, opens_rows: bool) -> list[Access | None]:
        """How a reduction's input is walked. If the space lacks its folded axes, they are added."""
        (x,), axes = call.inputs, _folded_axes(call)
        if still != self._folded and not opens_rows:
            return [None]
        if still and not ((opens_rows or self._rowwise) and _folds_rows(call)):
            return [None]
        row_starts = tuple([0 if axis in axes else stride for axis, stride in enumerate(x.strides)])
        rows = compose(self._space, result.strides, result.offset, call.output.shape, row_starts)
        if rows is None:
            return [None]
        offset, strides = rows[0], list(rows[1]) + [0] * (len(self._space) - len(rows[1]))
        sizes, steps = tuple([x.shape[axis] for axis in axes]), tuple([x.strides[axis] for axis in axes])
        if not still:
            self._folded = tuple(range(len(self._space), len(self._space) + len(axes)))
            self._space += sizes
            self._rowwise = _folds_rows(call) and self._holds_rows(self._space, self._folded)
            return [_access(x, offset, tuple(strides) + steps)]
        row = tuple([self._space[axis] for axis in still])
        along = compose(row, row_major(row), 0, sizes, steps) if prod(row) == prod(sizes) else None
        if along is None:
            return [None]
        for axis, stride in zip(still, along[1], strict=True):
            strides[axis] = stride
        return [_access(x, offset, tuple(strides))]

    def finish(self, scalar_values: Mapping[int, Scalar]) -> Fused:
        nodes: list[Node] = []
        numbers: dict[Access, int] = {}
        loads: list[Access] = []
        scalars: list[Scalar] = []
        stores: list[Access] = []
        results: list[int] = []
        alone, reduces = len(self._members) == 1, False
        for call, arguments, result, stored in reversed(self._members):
            operands = []
            for argument in arguments:
                # One operation alone keeps a load per argument, so that x * x shares the kernel of x * y.
                if alone or argument not in numbers:
                    numbers[argument] = len(nodes)
                    if argument.buffer in scalar_values:
                        nodes.append(Node("scalar", "", argument.dtype, (len(scalars),)))
                        scalars.append(scalar_values[argument.buffer])
                    else:
                        nodes.append(Node("load", "", argument.dtype, (len(loads),)))
                        loads.append(argument)
                operands.append(numbers[argument])
            function = call.attrs["function"]
            if function == "copy":
                numbers[result] = operands[0]
            else:
                numbers[result] = len(nodes)
                reduces |= call.kind == "reduce"
                nodes.append(
                    Node("map" if call.kind == "map" else "reduce", function, result.dtype, tuple(operands))
                )
            if stored:
                stores.append(result)
                results.append(numbers[result])
        kept, folded, views = self._merged(loads + stores, self._folded if reduces else ())
        body = Body(tuple(nodes), tuple(results))
        return Fused(body, kept, folded, views[: len(loads)], tuple(scalars), views[len(loads) :])

    def _merged(self, accesses: list[Access], folded_axes: Shape) -> tuple[Shape, Shape, tuple[View, ...]]:
        space = self._space
        walks = [access.strides + (0,) * (len(space) - len(access.strides)) for access in accesses]
        folded: Shape = ()
        if folded_axes:
            kept_axes = [axis for axis in range(len(space)) if axis not in folded_axes]
            (kept, across), (folded, along) = (
                merge_axes([space[axis] for axis in axes], [[walk[axis] for axis in axes] for walk in walks])
                for axes in (kept_axes, folded_axes)
            )
            walks = [outer + inner for outer, inner in zip(across, along, strict=True)]
        else:
            kept, walks = merge_axes(space, walks)
        shape = kept + folded
        pairs = zip(accesses, walks, strict=True)
        return (
            kept,
            folded,
            tuple([View(each.buffer, each.dtype, shape, walk, each.offset) for each, walk in pairs]),
        )
