"""Splits a long reduction with few rows into parts that can run side by side."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from infermeta.runtime.planning.layout import Shape, View
from infermeta.runtime.planning.plan import Body, Fused, Node

_READS = ("load", "scalar")


@lru_cache(maxsize=4096)
def _after_reduction(body: Body) -> tuple[bool, ...]:
    after: list[bool] = []
    for node in body.nodes:
        after.append(node.kind == "reduce" or (node.kind == "map" and any(after[k] for k in node.arguments)))
    return tuple(after)


def walks_rows_once(fused: Fused) -> bool:
    """Whether what comes after the reductions is computed once per row, with no element read again."""
    body, rank = fused.body, len(fused.kept)
    after = _after_reduction(body)
    if any(node.kind == "reduce" and after[node.arguments[0]] for node in body.nodes):
        return False
    stores = zip(body.results, fused.stores, strict=True)
    return not any(after[result] and any(view.strides[rank:]) for result, view in stores)


def split_fold(fused: Fused, parts: int, temporary: Callable[[Shape, str], View]) -> list[Fused]:
    """Launches that do the same, when run in order. `fused` must walk its rows once.

    The first folded axis is cut into `parts` pieces of at least 2 elements, and a rest. `temporary` gives a
    dense buffer for the pieces' results. The last launch reduces those. Axes are not merged, and the rest's
    first folded axis may have size 1.
    """
    body, kept, folded, rank = fused.body, fused.kept, fused.folded, len(fused.kept)
    length, rest = divmod(folded[0], parts)
    pieces = parts + bool(rest)
    folds = [number for number, node in enumerate(body.nodes) if node.kind == "reduce"]
    # 16-bit floats are computed in float32, and would lose too much between the two steps.
    dtypes = ["float32" if "float16" in body.nodes[k].dtype else body.nodes[k].dtype for k in folds]
    totals = [temporary((pieces, *kept), dtype) for dtype in dtypes]
    stores = list(zip(body.results, fused.stores, strict=True))
    within = [(result, view) for result, view in stores if any(view.strides[rank:])]

    def first_step(start: int, count: int, size: int) -> Fused:
        shape = (count, *kept, size, *folded[1:])

        def piece(view: View, stride: int, strides: Shape) -> View:
            return View(view.buffer, view.dtype, shape, (stride, *strides), view.offset + start * stride)

        nodes = list(body.nodes)
        for fold, dtype in zip(folds, dtypes, strict=True):
            nodes[fold] = nodes[fold]._replace(dtype=dtype)
        written = [
            (result, piece(view, view.strides[rank] * length, view.strides)) for result, view in within
        ]
        for fold, total in zip(folds, totals, strict=True):
            written.append((fold, piece(total, total.strides[0], total.strides[1:] + (0,) * len(folded))))
        loads = [piece(view, view.strides[rank] * length, view.strides) for view in fused.loads]
        return _pruned(nodes, shape[: rank + 1], shape[rank + 1 :], loads, fused.scalars, written)

    def per_row(view: View, strides: Shape, stride: int) -> View:
        return View(view.buffer, view.dtype, (*kept, pieces), (*strides[:rank], stride), view.offset)

    loads = [per_row(view, view.strides, 0) for view in fused.loads]
    nodes = [Node("load", "", total.dtype, (len(loads) + k,)) for k, total in enumerate(totals)]
    loads += [per_row(total, total.strides[1:], total.strides[0]) for total in totals]
    for number, node in enumerate(body.nodes):
        if node.kind == "reduce":
            node = node._replace(arguments=(folds.index(number),))
        elif node.kind == "map":
            node = node._replace(arguments=tuple(k + len(folds) for k in node.arguments))
        nodes.append(node)
    written = [
        (k + len(folds), per_row(view, view.strides, 0)) for k, view in stores if (k, view) not in within
    ]
    last = _pruned(nodes, kept, (pieces,), loads, fused.scalars, written)
    return [first_step(0, parts, length), *([first_step(parts, 1, rest)] if rest else []), last]


def _pruned(
    nodes: list[Node],
    kept: Shape,
    folded: Shape,
    loads: Sequence[View],
    scalars: Sequence[bool | int | float],
    written: list[tuple[int, View]],
) -> Fused:
    needed = {result for result, _ in written}
    for number in reversed(range(len(nodes))):
        if number in needed and nodes[number].kind not in _READS:
            needed.update(nodes[number].arguments)
    numbers = {old: new for new, old in enumerate(sorted(needed))}
    reads: dict[str, list[int]] = {kind: [] for kind in _READS}
    left = []
    for node in (nodes[old] for old in numbers):
        if node.kind in reads:
            left.append(node._replace(arguments=(len(reads[node.kind]),)))
            reads[node.kind].append(node.arguments[0])
        else:
            left.append(node._replace(arguments=tuple(numbers[k] for k in node.arguments)))
    return Fused(
        Body(tuple(left), tuple(numbers[result] for result, _ in written)),
        kept,
        folded,
        tuple(loads[k] for k in reads["load"]),
        tuple(scalars[k] for k in reads["scalar"]),
        tuple(view for _, view in written),
    )
