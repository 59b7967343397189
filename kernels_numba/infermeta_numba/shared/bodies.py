"""Builds fused launches, and takes them apart."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial, reduce
from itertools import product

from infermeta.planner.launches import Body, Element, Fused, Node
from infermeta.planner.layout import POSITIONS, View, merge_axes
from infermeta.planner.words import Number, all_plain, is_exactly
from infermeta_numba.shared.formulas import COMBINERS, HALVES, NEVER_ROUND
from infermeta_numba.shared.workspace import Numbers, Workspace

Operand = View[Number] | Element
Store = tuple[int, View[Number]]


def moves_in_rows(view: View[Number], rank: int) -> bool:
    """Whether it has an element for each point of a row, and not one for the row. This writes no guard."""
    return not all(is_exactly(stride, 0) for stride in view.strides[rank:])


def stores_of(fused: Fused[Number]) -> list[Store]:
    return list(zip(fused.body.results, fused.stores, strict=True))


def pruned(
    nodes: Sequence[Node],
    kept: Numbers,
    folded: Numbers,
    loads: Sequence[View[Number]],
    scalars: Sequence[Element],
    written: Sequence[Store],
) -> Fused[Number]:
    """The launch with only what these stores need."""
    needed = {result for result, _ in written}
    for number in reversed(range(len(nodes))):
        if number in needed and not nodes[number].is_read:
            needed.update(nodes[number].arguments)
    numbers = {old: new for new, old in enumerate(sorted(needed))}
    kept_loads: list[View[Number]] = []
    kept_scalars: list[Element] = []
    left = []
    for node in (nodes[old] for old in numbers):
        if node.kind == "scalar":
            left.append(node._replace(arguments=(len(kept_scalars),)))
            kept_scalars.append(scalars[node.arguments[0]])
        elif node.is_read:
            left.append(node._replace(arguments=(len(kept_loads),)))
            kept_loads.append(loads[node.arguments[0]])
        else:
            left.append(node._replace(arguments=tuple([numbers[k] for k in node.arguments])))
    body = Body(tuple(left), tuple([numbers[result] for result, _ in written]))
    return Fused(
        body, kept, folded, tuple(kept_loads), tuple(kept_scalars), tuple([view for _, view in written])
    )


def with_views(
    fused: Fused[Number], change: Callable[[View[Number]], View[Number]], rank: int
) -> Fused[Number]:
    """The launch over the shape that `change` gives each view. `rank` axes are kept."""
    loads, stores = tuple(map(change, fused.loads)), tuple(map(change, fused.stores))
    shape = stores[0].shape
    return Fused(fused.body, shape[:rank], shape[rank:], loads, fused.scalars, stores)


def rearranged(fused: Fused[Number], order: Sequence[int], rank: int) -> Fused[Number]:
    """The launch with its axes in this order. `rank` of them are kept."""
    shape = tuple([(fused.kept + fused.folded)[axis] for axis in order])

    def turned(view: View[Number]) -> View[Number]:
        return view._replace(shape=shape, strides=tuple([view.strides[axis] for axis in order]))

    return with_views(fused, turned, rank)


def merged(fused: Fused[Number]) -> Fused[Number]:
    """The launch over the fewest axes. A fold of one element is that element."""
    views, rank, body = fused.loads + fused.stores, len(fused.kept), fused.body
    kept, across = merge_axes(fused.kept, [view.strides[:rank] for view in views])
    folded, along = merge_axes(fused.folded, [view.strides[rank:] for view in views])
    if not folded:
        nodes = [
            node._replace(kind="map", function="cast") if node.kind == "reduce" else node
            for node in body.nodes
        ]
        body = Body(tuple(nodes), body.results)
    walks = zip(views, across, along, strict=True)
    views = tuple([view._replace(shape=kept + folded, strides=a + b) for view, a, b in walks])
    return Fused(body, kept, folded, views[: len(fused.loads)], fused.scalars, views[len(fused.loads) :])


@lru_cache(maxsize=4096)
def rounded(body: Body) -> Body:
    """With a cast after each 16-bit float that another node reads, as if it had gone through memory.

    Kernels compute these in float32, so a result would otherwise depend on what was fused.
    """
    read = {k for node in body.nodes if not node.is_read for k in node.arguments}
    nodes: list[Node] = []
    numbers: list[int] = []
    for old, node in enumerate(body.nodes):
        nodes.append(
            node if node.is_read else node._replace(arguments=tuple([numbers[k] for k in node.arguments]))
        )
        if old in read and node.dtype in HALVES and not node.is_read and node.function not in NEVER_ROUND:
            nodes.append(Node("map", "cast", node.dtype, (len(nodes) - 1,)))
        numbers.append(len(nodes) - 1)
    return Body(tuple(nodes), tuple([numbers[k] for k in body.results]))


def unrolled(fused: Fused[Number]) -> Fused[Number]:
    """Elementwise, with nodes for each point of a row. The folded sizes are plain, and each store is one for a row."""
    rank, sizes = len(fused.kept), fused.folded
    assert all_plain(sizes)
    points = list(product(*map(range, sizes)))
    nodes, loads = list[Node](), list[View[Number]]()
    # For each node: what stands for it at each point, or at all of them.
    copies: list[list[int]] = []

    def add(node: Node, *arguments: int) -> int:
        nodes.append(node._replace(arguments=arguments))
        return len(nodes) - 1

    def at(view: View[Number], point: Sequence[int]) -> View[Number]:
        offset = view.offset + sum(k * stride for k, stride in zip(point, view.strides[rank:], strict=True))
        return View(view.buffer, view.dtype, fused.kept, view.strides[:rank], offset)

    for node in fused.body.nodes:
        if node.kind == "scalar":
            copies.append([add(node, *node.arguments)])
        elif node.is_read:
            view, first = fused.loads[node.arguments[0]], len(loads)
            loads += [at(view, point) for point in (points if moves_in_rows(view, rank) else points[:1])]
            copies.append([add(node, number) for number in range(first, len(loads))])
        elif node.kind == "map":
            operands = [copies[k] for k in node.arguments]
            count = max(map(len, operands))
            copies.append([add(node, *[each[k % len(each)] for each in operands]) for k in range(count)])
        else:
            terms = copies[node.arguments[0]]
            step = Node("map", COMBINERS[node.function], node.dtype, ())
            copies.append([reduce(partial(add, step), terms * (len(points) // len(terms)))])
    body = Body(tuple(nodes), tuple([copies[k][0] for k in fused.body.results]))
    stores = tuple([at(view, points[0]) for view in fused.stores])
    return Fused(body, fused.kept, (), tuple(loads), fused.scalars, stores)


def one_step(
    step: Node | None, operands: Sequence[Operand], target: View[Number], rank: int
) -> Fused[Number]:
    """Stores one map or reduction of the operands, or with no step the only one. `rank` axes are kept."""
    nodes, loads, scalars = list[Node](), list[View[Number]](), list[Element]()
    for each in operands:
        if isinstance(each, Element):
            nodes.append(Node("scalar", "", each.dtype, (len(scalars),)))
            scalars.append(each)
        else:
            nodes.append(
                Node("position" if each.buffer == POSITIONS else "load", "", each.dtype, (len(loads),))
            )
            loads.append(each._replace(strides=each.strides[: len(target.shape)]))
    if step is not None:
        nodes.append(step._replace(arguments=tuple(range(len(nodes)))))
    body, shape = Body(tuple(nodes), (len(nodes) - 1,)), target.shape
    return merged(Fused(body, shape[:rank], shape[rank:], tuple(loads), tuple(scalars), (target,)))


def copy(source: Operand, target: View[Number]) -> Fused[Number]:
    """Over the target's shape, which is not empty. It casts where the dtypes differ."""
    cast = None if source.dtype == target.dtype else Node("map", "cast", target.dtype, ())
    return one_step(cast, [source], target, len(target.shape))


def plain_copy(source: View[Number], target: View[Number], shape: Numbers) -> Fused[Number]:
    """Within one dtype, and over these very axes."""
    return Fused(Body((Node("load", "", source.dtype, (0,)),), (0,)), shape, (), (source,), (), (target,))


def unfused(fused: Fused[Number], space: Workspace) -> list[Fused[Number]]:
    """A launch for each node. Small work then runs on kernels that all functions share, and compiles none."""
    rank, shape = len(fused.kept), fused.kept + fused.folded
    unstored = stores_of(fused)
    steps: list[Fused[Number]] = []
    values: list[Operand] = []
    in_rows: list[bool] = []

    def over(view: View[Number], whole: bool) -> View[Number]:
        return view if whole else view._replace(shape=fused.kept, strides=view.strides[:rank])

    for number, node in enumerate(fused.body.nodes):
        if node.is_read:
            value = (
                fused.scalars[node.arguments[0]] if node.kind == "scalar" else fused.loads[node.arguments[0]]
            )
            values.append(value)
            in_rows.append(isinstance(value, View) and moves_in_rows(value, rank))
            continue
        varies = node.kind == "map" and any(in_rows[k] for k in node.arguments)
        own = [
            at for at, (k, view) in enumerate(unstored) if k == number and moves_in_rows(view, rank) == varies
        ]
        target = (
            unstored.pop(own[0])[1] if own else space.temporary(shape if varies else fused.kept, node.dtype)
        )
        target = target._replace(
            shape=shape, strides=target.strides + (0,) * (len(shape) - len(target.strides))
        )
        operands = [values[k] for k in node.arguments]
        if node.kind == "reduce":
            steps.append(one_step(node, operands, target, rank))
        else:
            steps.append(one_step(node, operands, over(target, varies), len(shape)))
        values.append(target)
        in_rows.append(varies)
    return steps + [copy(values[k], over(view, moves_in_rows(view, rank))) for k, view in unstored]
