"""Splits a long reduction with few rows into parts that can run side by side."""

from infermeta.planner.launches import Fused, Node
from infermeta.planner.layout import View
from infermeta.planner.words import Number
from infermeta_numba.shared.analysis import stages_of
from infermeta_numba.shared.bodies import moves_in_rows, pruned, stores_of
from infermeta_numba.shared.formulas import HALVES
from infermeta_numba.shared.workspace import Numbers, Workspace


def walks_rows_once(fused: Fused[Number]) -> bool:
    """Whether what comes after the reductions is computed once per row, with no element read again."""
    body, rank = fused.body, len(fused.kept)
    after = stages_of(body)
    if any(node.kind == "reduce" and after[node.arguments[0]] for node in body.nodes):
        return False
    return not any(after[result] and moves_in_rows(view, rank) for result, view in stores_of(fused))


def split_fold(
    fused: Fused[Number], parts: Number, space: Workspace, length: Number | None = None
) -> list[Fused[Number]]:
    """Launches that do the same, when run in order. `fused` must walk its rows once.

    The first folded axis is cut into `parts` pieces of `length` elements, or as many as fit, and a rest. A piece has
    at least 2. The last launch reduces the pieces' results. Axes are not merged, and the rest's first folded axis may
    have size 1.
    """
    body, kept, folded, rank = fused.body, fused.kept, fused.folded, len(fused.kept)
    length = folded[0] // parts if length is None else length
    rest = folded[0] - length * parts
    pieces = parts + bool(rest)
    folds = [number for number, node in enumerate(body.nodes) if node.kind == "reduce"]
    # 16-bit floats are summed in float32, and would lose too much between the two steps.
    dtypes = ["float32" if body.nodes[k].dtype in HALVES else body.nodes[k].dtype for k in folds]
    totals = [space.temporary((pieces, *kept), dtype) for dtype in dtypes]
    within = [(result, view) for result, view in stores_of(fused) if moves_in_rows(view, rank)]
    once = [(result, view) for result, view in stores_of(fused) if not moves_in_rows(view, rank)]

    def first_step(start: Number, count: Number, size: Number) -> Fused[Number]:
        shape = (count, *kept, size, *folded[1:])

        def piece(view: View[Number], stride: Number, strides: Numbers) -> View[Number]:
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
        return pruned(nodes, shape[: rank + 1], shape[rank + 1 :], loads, fused.scalars, written)

    def per_row(view: View[Number], strides: Numbers, stride: Number) -> View[Number]:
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
    written = [(k + len(folds), per_row(view, view.strides, 0)) for k, view in once]
    last = pruned(nodes, kept, (pieces,), loads, fused.scalars, written)
    steps = [first_step(0, parts, length), *([first_step(parts, 1, rest)] if rest else []), last]
    return [step for step in steps if step.stores]
