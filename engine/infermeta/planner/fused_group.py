"""The work of one fused kernel, all expressed over one space of axes."""

from collections.abc import Mapping
from math import prod
from typing import NamedTuple

from infermeta.ir.ops import Sizes
from infermeta.planner.launches import Body, Element, Fused, Node, OpenFused
from infermeta.planner.layout import POSITIONS, View, merge_axes, row_major
from infermeta.planner.proofs import Prover
from infermeta.planner.strided_rewrites import Fusible
from infermeta.symbolic.dims import Size

# Compile time and register pressure grow with these.
MOST_MEMBERS = 64
MOST_OPERANDS = 32
# A row is walked again after its reduction only if it stays in cache, or if there are rows for all threads.
LONGEST_ROW = 1 << 15
ENOUGH_ROWS = 16

Axes = tuple[int, ...]


class _Access(NamedTuple):
    """A walk over a buffer. Trailing zeros are left off the strides, so that the space can gain axes."""

    buffer: int
    dtype: str
    offset: Size
    strides: Sizes


class _Member(NamedTuple):
    work: Fusible
    arguments: list[_Access]
    result: _Access
    stored: bool


def _access(view: View[Size], offset: Size, strides: Sizes) -> _Access:
    while strides and strides[-1] == 0:
        strides = strides[:-1]
    return _Access(view.buffer, view.dtype, view.offset + offset, strides)


def _long_axes(work: Fusible) -> list[int]:
    """Those that are in the space."""
    return [axis for axis, size in enumerate(work.inputs[0].shape) if size != 1]


def _folds_rows(work: Fusible) -> bool:
    return all(size == 1 for size in work.out.shape[work.axes[0] :])


class FusedGroup:
    """Members are added last to first."""

    def __init__(self, root: Fusible, prover: Prover) -> None:
        self._prover = prover
        self._space: Sizes = tuple([size for size in root.inputs[0].shape if size != 1])
        self._folded: Axes = ()
        # Whether a row may be walked again once it is reduced.
        self._rowwise = False
        # Whether a member is an open reduction. There are then no rows.
        self._open = False
        self._members: list[_Member] = []
        self._reads: dict[int, set[_Access]] = {}
        self._operands = 0
        self._add_over_space(root)

    def adjoin(self, work: Fusible) -> bool:
        """Takes in work over the same space, whose result no member reads."""
        if self._is_full() or tuple([size for size in work.inputs[0].shape if size != 1]) != self._space:
            return False
        if work.axes and self._folded and (work.open or self._folded != self._axes_in_space(work)):
            return False
        self._add_over_space(work)
        return True

    def inline(self, work: Fusible, stored: bool) -> bool:
        """Takes in work whose result members read. It is `stored` too if other launches do."""
        reads, prover = self._reads[work.out.buffer], self._prover
        if len(reads) != 1 or self._is_full() or work.open:
            return False
        (result,) = reads
        space, walked = self._space, len(result.strides)
        still = tuple([axis for axis in range(len(space)) if axis >= walked or result.strides[axis] == 0])
        if self._open and (still or work.axes):
            return False
        if stored and not prover.visits_once(space, result.strides, prod(work.out.shape)):
            return False
        moving = [size for axis, size in enumerate(space) if axis not in still]
        if prover.hinted_count(moving) > prover.hinted_count(work.out.shape):
            return False  # Overlapping windows, or a broadcast, would compute an element several times.
        opens_rows = bool(still) and not self._folded
        if opens_rows and (still[0] != walked or not self._holds_rows(still)):
            return False
        if still and not opens_rows and still != self._folded:
            return False
        if work.axes:
            arguments = [self._reduced(work, result, still, opens_rows)]
        else:
            arguments = [self._through(result, view) for view in work.inputs]
        if None in arguments:
            return False
        if opens_rows:
            self._folded, self._rowwise = still, True
        del self._reads[result.buffer]
        self._operands -= 1
        self._add(_Member(work, [each for each in arguments if each], result, stored))
        return True

    def walks_densely(self, buffer: int) -> bool:
        """Whether the buffer is read along the last axis, and that is folded if any is."""
        last = len(self._space) - 1
        is_dense = all(read.strides[last:] == (1,) for read in self._reads[buffer])
        return is_dense and (not self._folded or last in self._folded)

    def _is_full(self) -> bool:
        return len(self._members) >= MOST_MEMBERS or self._operands >= MOST_OPERANDS

    def _holds_rows(self, folded: Axes) -> bool:
        length = self._prover.hinted_count([self._space[axis] for axis in folded])
        return length <= LONGEST_ROW or self._prover.hinted_count(self._space) >= ENOUGH_ROWS * length

    @staticmethod
    def _axes_in_space(work: Fusible) -> Axes:
        return tuple([at for at, axis in enumerate(_long_axes(work)) if axis in work.axes])

    def _add_over_space(self, work: Fusible) -> None:
        axes = _long_axes(work)
        accesses = [
            _access(view, 0, tuple([view.strides[axis] for axis in axes]))
            for view in (*work.inputs, work.out)
        ]
        self._open |= work.open
        if work.axes and not self._folded and not self._open:
            self._folded = self._axes_in_space(work)
            self._rowwise = _folds_rows(work) and self._holds_rows(self._folded)
        self._add(_Member(work, accesses[:-1], accesses[-1], True))

    def _add(self, member: _Member) -> None:
        self._members.append(member)
        self._operands += member.stored
        for argument in member.arguments:
            reads = self._reads.setdefault(argument.buffer, set())
            self._operands += argument not in reads
            reads.add(argument)

    def _through(self, result: _Access, view: View[Size]) -> _Access | None:
        """How an input of a map is walked when its result is walked by `result`."""
        if view.strides == row_major(view.shape):
            return _Access(view.buffer, view.dtype, view.offset + result.offset, result.strides)
        walk = self._prover.compose(self._space, result.strides, result.offset, view)
        return walk and _access(view, *walk)

    def _reduced(self, work: Fusible, result: _Access, still: Axes, opens_rows: bool) -> _Access | None:
        """How a reduction's input is walked. If the space lacks its folded axes, they are added."""
        (x,), axes, prover = work.inputs, work.axes, self._prover
        if still != self._folded and not opens_rows:
            return None
        if still and not ((opens_rows or self._rowwise) and _folds_rows(work)):
            return None
        starts = tuple([0 if axis in axes else stride for axis, stride in enumerate(x.strides)])
        rows = prover.compose(
            self._space, result.strides, result.offset, x._replace(shape=work.out.shape, strides=starts)
        )
        if rows is None:
            return None
        offset, strides = rows[0], [*rows[1], *[0] * (len(self._space) - len(rows[1]))]
        sizes, steps = tuple([x.shape[axis] for axis in axes]), tuple([x.strides[axis] for axis in axes])
        if not still:
            self._folded = tuple(range(len(self._space), len(self._space) + len(axes)))
            self._space += sizes
            self._rowwise = _folds_rows(work) and self._holds_rows(self._folded)
            return _access(x, offset, tuple(strides) + steps)
        along = prover.reshaped(
            x._replace(shape=sizes, strides=steps), tuple([self._space[axis] for axis in still])
        )
        if along is None:
            return None
        for axis, stride in zip(still, along, strict=True):
            strides[axis] = stride
        return _access(x, offset, tuple(strides))

    def finish(self, elements: Mapping[int, Element]) -> Fused[Size] | OpenFused[Size]:
        nodes: list[Node] = []
        numbers: dict[_Access, int] = {}
        loads: list[_Access] = []
        scalars: list[Element] = []
        for work, arguments, result, _ in reversed(self._members):
            for argument in arguments:
                if argument in numbers:
                    continue
                numbers[argument] = len(nodes)
                if argument.buffer in elements:
                    nodes.append(Node("scalar", "", argument.dtype, (len(scalars),)))
                    scalars.append(elements[argument.buffer])
                else:
                    nodes.append(
                        Node(
                            "position" if argument.buffer == POSITIONS else "load",
                            "",
                            argument.dtype,
                            (len(loads),),
                        )
                    )
                    loads.append(argument)
            operands = tuple([numbers[argument] for argument in arguments])
            numbers[result] = operands[0] if work.function == "copy" else len(nodes)
            if work.function != "copy":
                nodes.append(Node("reduce" if work.axes else "map", work.function, result.dtype, operands))
        stored = [member for member in reversed(self._members) if member.stored]
        body = Body(tuple(nodes), tuple([numbers[member.result] for member in stored]))
        views = [self._over_space(access) for access in (*loads, *[member.result for member in stored])]
        if not self._open:
            kept, folded, views = self._merged(views)
            return Fused(
                body, kept, folded, tuple(views[: len(loads)]), tuple(scalars), tuple(views[len(loads) :])
            )
        stores = [
            view._replace(shape=tuple([work.out.shape[axis] for axis in _long_axes(work)]))
            if work.axes
            else view
            for view, (work, *_) in zip(views[len(loads) :], stored, strict=True)
        ]
        return OpenFused(body, self._space, tuple(views[: len(loads)]), tuple(scalars), tuple(stores))

    def _over_space(self, access: _Access) -> View[Size]:
        strides = access.strides + (0,) * (len(self._space) - len(access.strides))
        return View(access.buffer, access.dtype, self._space, strides, access.offset)

    def _merged(self, views: list[View[Size]]) -> tuple[Sizes, Sizes, list[View[Size]]]:
        kept_axes = [axis for axis in range(len(self._space)) if axis not in self._folded]
        (kept, across), (folded, along) = (
            merge_axes(
                [self._space[axis] for axis in axes],
                [[view.strides[axis] for axis in axes] for view in views],
            )
            for axes in (kept_axes, self._folded)
        )
        walks = zip(views, across, along, strict=True)
        return kept, folded, [view._replace(shape=kept + folded, strides=a + b) for view, a, b in walks]
