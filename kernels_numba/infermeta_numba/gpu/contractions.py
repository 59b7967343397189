"""One form for matrix products and convolutions: sums of products of two strided views, and what is done with them."""

from collections.abc import Sequence
from typing import NamedTuple

from infermeta.planner.launches import Conv, Element, Fused, MatMul, Node
from infermeta.planner.layout import View, merge_axes
from infermeta.planner.words import Number
from infermeta_numba.shared.axes import with_axis
from infermeta_numba.shared.bodies import Store, merged, plain_copy, pruned, stores_of, with_views
from infermeta_numba.shared.formulas import HALVES
from infermeta_numba.shared.workspace import Numbers

BATCH, ROWS, COLUMNS, DEPTH = range(4)


class Contraction(NamedTuple):
    """The sum over the depth of `x * y`, where x is the same for all columns, and y for all rows.

    `groups` has the sizes of the axes of BATCH, ROWS, COLUMNS and DEPTH, and each has at least one. Every view has
    them all as its shape. Node 0 of the `epilogue` stands for the sum, and the epilogue's strides in depth are 0.
    """

    groups: tuple[Numbers, ...]
    x: View[Number]
    y: View[Number]
    epilogue: Fused[Number]

    def axes(self, group: int) -> range:
        start = sum(map(len, self.groups[:group]))
        return range(start, start + len(self.groups[group]))

    def strides(self, view: View[Number], group: int) -> Numbers:
        return tuple([view.strides[axis] for axis in self.axes(group)])

    def transposed(self) -> "Contraction":
        return _grouped(
            self.y, self.x, self.epilogue, [self.axes(each) for each in (BATCH, COLUMNS, ROWS, DEPTH)]
        )


def _total_dtype(dtype: str) -> str:
    return "float32" if dtype in HALVES else dtype


def _shifted(node: Node, by: int) -> Node:
    """As it reads once so many nodes stand before its body."""
    return node if node.is_read else node._replace(arguments=tuple([k + by for k in node.arguments]))


def _grouped(
    x: View[Number], y: View[Number], epilogue: Fused[Number], groups: Sequence[Sequence[int]]
) -> Contraction:
    """Each group of axes is merged into the fewest. The epilogue's views may lack the last axes."""
    views = [x, y, *epilogue.loads, *epilogue.stores]
    walks = [view.strides + (0,) * (len(x.shape) - len(view.strides)) for view in views]
    sizes: list[Numbers] = []
    joined: list[Numbers] = [() for _ in views]
    for axes in groups:
        own, strides = merge_axes([x.shape[at] for at in axes], [[walk[at] for at in axes] for walk in walks])
        sizes.append(own or (1,))
        joined = [before + (each or (0,)) for before, each in zip(joined, strides, strict=True)]
    shape = sum(sizes, ())
    x, y, *rest = [view._replace(shape=shape, strides=walk) for view, walk in zip(views, joined, strict=True)]
    loads, stores = tuple(rest[: len(epilogue.loads)]), tuple(rest[len(epilogue.loads) :])
    return Contraction(tuple(sizes), x, y, epilogue._replace(kept=shape, loads=loads, stores=stores))


def _after_sums(out: View[Number], epilogue: Fused[Number] | None) -> Fused[Number]:
    """With the sums as node 0, rounded to the dtype of `out` where that was loaded."""
    epilogue = epilogue or plain_copy(out, out, out.shape)
    body, kept, _, loads, scalars, _ = epilogue
    nodes = [Node("scalar", "", _total_dtype(out.dtype), (len(scalars),))]
    for node in body.nodes:
        is_sum = node.kind == "load" and loads[node.arguments[0]].buffer == out.buffer
        nodes.append(Node("map", "cast", out.dtype, (0,)) if is_sum else _shifted(node, 1))
    written = [(k + 1, view) for k, view in stores_of(epilogue)]
    return pruned(nodes, kept, (), loads, (*scalars, Element(0, nodes[0].dtype)), written)


def contraction_of(
    launch: MatMul[Number] | Conv[Number], epilogue: Fused[Number] | None = None
) -> Contraction:
    """The padding of a convolution must be in its x already."""
    after = _after_sums(launch.out, epilogue)
    return _of_conv(launch, after) if isinstance(launch, Conv) else _of_matmul(launch, after)


def _of_matmul(launch: MatMul[Number], epilogue: Fused[Number]) -> Contraction:
    """Matrices of x that share one of y count as more rows."""
    out, x, y, _ = launch
    shape, rank = out.shape + x.shape[-1:], len(out.shape) - 2
    x = x._replace(shape=shape, strides=(*x.strides[:-1], 0, x.strides[-1]))
    y = y._replace(shape=shape, strides=(*y.strides[:-2], 0, y.strides[-1], y.strides[-2]))
    batch = [axis for axis in range(rank) if shape[axis] != 1 and y.strides[axis]]
    rows = [axis for axis in range(rank + 1) if axis not in batch]
    return _grouped(x, y, epilogue, [batch, rows, [rank + 1], [rank + 2]])


def _of_conv(conv: Conv[Number], epilogue: Fused[Number]) -> Contraction:
    """The rows are a group's filters, and the columns the windows, which are read in place."""
    out, x, weight, groups = conv.out, conv.x, conv.weight, conv.groups
    filters, none = out.shape[1] // groups, (0,) * len(conv.strides)
    between, within = (
        [by * stride for by, stride in zip(steps, x.strides[2:], strict=True)]
        for steps in (conv.strides, conv.dilations)
    )
    # The axes: group, filter, image and place, channel and tap.
    shape = (groups, filters, out.shape[0], *out.shape[2:], *weight.shape[1:])

    def over(view: View[Number], *strides: Number) -> View[Number]:
        return view._replace(shape=shape, strides=strides)

    def by_group(result: View[Number]) -> View[Number]:
        image, channel, *places = result.strides
        return over(result, filters * channel, channel, image, *places)

    left = over(weight, filters * weight.strides[0], weight.strides[0], 0, *none, *weight.strides[1:])
    right = over(x, weight.shape[1] * x.strides[1], 0, x.strides[0], *between, x.strides[1], *within)
    epilogue = with_views(epilogue, by_group, len(shape))
    depth = len(out.shape) + 1
    return _grouped(left, right, epilogue, [[0], [1], range(2, depth), range(depth, len(shape))])


def as_reduction(contraction: Contraction, together: int) -> Fused[Number]:
    """A fused launch that works on so many neighbouring rows at once, for each time that it reads y."""
    _, x, y, (body, shape, _, own_loads, scalars, stores) = contraction
    axis, total = contraction.axes(ROWS)[-1], body.nodes[0].dtype
    shape = with_axis(shape, axis, shape[axis] // together)

    def of_row(view: View[Number], row: int) -> View[Number]:
        stride = view.strides[axis]
        strides = with_axis(view.strides, axis, stride * together)
        return view._replace(shape=shape, strides=strides, offset=view.offset + row * stride)

    nodes = [Node("load", "", y.dtype, (0,)), Node("map", "cast", total, (0,))]
    loads, written = [of_row(y, 0)], list[Store]()
    for row in range(together):
        at = len(nodes)
        nodes += Node("load", "", x.dtype, (len(loads),)), Node("map", "cast", total, (at,))
        nodes += Node("map", "multiply", total, (at + 1, 1)), Node("reduce", "sum", total, (at + 2,))
        loads.append(of_row(x, row))
        for node in body.nodes[1:]:
            is_view = node.kind in ("load", "position")
            nodes.append(
                node._replace(arguments=(len(loads) + node.arguments[0],))
                if is_view
                else _shifted(node, at + 3)
            )
        loads += [of_row(view, row) for view in own_loads]
        written += [(k + at + 3, of_row(view, row)) for k, view in zip(body.results, stores, strict=True)]
    rank = contraction.axes(DEPTH)[0]
    return merged(pruned(nodes, shape[:rank], shape[rank:], loads, scalars, written))
