"""Finds the launches that can run together piece by piece, so that what goes between them stays in cache.

They are a product or a convolution with the elementwise launch that reads it, and two products with a launch on whole
rows between them, as in attention. A chain stands where its last part stood, so work only moves later.
"""

from collections import Counter
from collections.abc import Container, Sequence

from infermeta.ir.ops import Sizes
from infermeta.planner.common_axes import product_over, refined
from infermeta.planner.launches import Chain, Conv, Fused, Launch, MatMul, Part, views_of, written_by
from infermeta.planner.layout import View, permuted, with_last
from infermeta.planner.proofs import Prover
from infermeta.symbolic.dims import Size

Sources = tuple[str, ...]
# A number stands for a fused launch that folds so many axes.
_OF_PRODUCTS = [MatMul, 0], [MatMul, 1, MatMul], [MatMul, 1, MatMul, 0]


def with_chains(
    launches: list[Launch[Size]],
    sources: list[Sources],
    lasting: Container[int],
    constants: Container[int],
    prover: Prover,
) -> tuple[list[Launch[Size]], list[Sources]]:
    """`lasting` are the buffers that are read after the segment."""
    uses = Counter(view.buffer for launch in launches for view in views_of(launch))
    last_user = {view.buffer: at for at, launch in enumerate(launches) for view in views_of(launch)}
    found = dict(enumerate(zip(launches, sources, strict=True)))
    taken: set[int] = set()

    def line_from(start: int) -> list[int]:
        """Launches each of which is the only reader of all that the one before writes."""
        line = [start]
        while len(line) < 4 and len(written := written_by(launches[line[-1]])) == 1:
            buffer = written[0].buffer
            if buffer in lasting or uses[buffer] != 2 or last_user[buffer] == line[-1]:
                break
            line.append(last_user[buffer])
        return line

    # Of two products that one launch reads, the later one is its first part.
    products = [at for at, launch in enumerate(launches) if isinstance(launch, MatMul | Conv)][::-1]
    for length in (4, 3, 2):
        for start in products:
            line = line_from(start)[:length]
            if len(line) < length or not taken.isdisjoint(line):
                continue
            first = launches[start]
            # Attention reads its keys where they lie, but a weight is better packed.
            if length > 2 and isinstance(first, MatMul) and first.y.buffer in constants:
                continue
            prover.facts.refill()
            if parts := _aligned([launches[at] for at in line], prover):
                taken.update(line)
                nodes = [node for at in line for node in found.pop(at)[1]]
                found[line[-1]] = Chain(parts), tuple(dict.fromkeys(nodes))
    return [found[at][0] for at in sorted(found)], [found[at][1] for at in sorted(found)]


def _aligned(line: Sequence[Launch[Size]], prover: Prover) -> tuple[Part[Size], ...] | None:
    """The launches over the same axes, if they make a chain."""
    parts: list[Part[Size] | None]
    first, shape = line[0], [len(each.folded) if isinstance(each, Fused) else type(each) for each in line]
    if isinstance(first, Conv) and shape == [Conv, 0]:
        assert isinstance(line[1], Fused)
        rank = len(first.out.shape)
        order = with_last(rank, 1 if first.out.strides[1] == 1 else rank - 1)
        ordered = _in_order_of(line[1], first.out)
        laid = ordered and _fused_over(ordered, permuted(first.out, order).shape, prover)
        if laid is None or not _walks_rows(laid, prover):
            return None
        parts, results = [first, _with_axes(laid, [order.index(axis) for axis in range(rank)])], [first.out]
    elif shape in _OF_PRODUCTS:
        parts = _over_common_rows(line, prover)
        results = [written_by(part)[0] for part in parts[:-1] if part]
    else:
        return None
    whole = tuple([part for part in parts if part])
    if len(whole) != len(line):
        return None
    for result, reader in zip(results, whole[1:], strict=True):
        if not (result in reader.loads if isinstance(reader, Fused) else result == reader.x):
            return None
    last = whole[-1]
    return (
        whole if isinstance(first, Conv) or not isinstance(last, Fused) or _walks_rows(last, prover) else None
    )


def _walks_rows(epilogue: Fused[Size], prover: Prover) -> bool:
    """One that leapt through an operand would be slower than a launch of its own."""
    return all(prover.hint(view.strides[-1]) == 1 for view in views_of(epilogue))


def _in_order_of(fused: Fused[Size], result: View[Size]) -> Fused[Size] | None:
    """With its axes in the order in which it finds the result's buffer dense."""
    link = next((view for view in fused.loads if view.buffer == result.buffer), None)
    if link is None:
        return None
    order: list[int] = []
    stride: Size = 1
    while left := [axis for axis, step in enumerate(link.strides) if step == stride and axis not in order]:
        order.insert(0, left[0])
        stride = stride * link.shape[left[0]]
    rank = len(fused.kept)
    if len(order) != len(link.shape) or order[rank:] != list(range(rank, len(order))):
        return None
    return _with_axes(fused, order)


def _with_axes(fused: Fused[Size], order: Sequence[int]) -> Fused[Size]:
    loads, stores = (
        tuple([permuted(view, order) for view in views]) for views in (fused.loads, fused.stores)
    )
    return fused._replace(kept=stores[0].shape[: len(fused.kept)], loads=loads, stores=stores)


def _over_common_rows(line: Sequence[Launch[Size]], prover: Prover) -> list[Part[Size] | None]:
    """All over the same axes before their last, into which each splits its own. Empty if there are none."""
    parts: list[MatMul[Size] | Fused[Size]] = []
    rows: Sizes | None = written_by(line[0])[0].shape[:-1]
    for launch in line:
        if isinstance(launch, Fused):
            result = written_by(parts[-1])[0]
            ordered = _in_order_of(launch, result)
            split = ordered and refined(ordered.kept + ordered.folded, result.shape, prover)
            if ordered is None or not split or not prover.same(split[-1], result.shape[-1]):
                return []
            launch, own = ordered, split[:-1]
        else:
            assert isinstance(launch, MatMul)
            own = launch.out.shape[:-1]
        parts.append(launch)
        rows = None if rows is None else refined(rows, own, prover)
    if rows is None:
        return []
    # The last of the axes must be rows that share a right matrix.
    shared = bool(rows) and all(part.out.shape[-2] != 1 for part in parts if isinstance(part, MatMul))
    rows = rows if shared else (*rows, 1)
    return [
        product_over(part, rows, prover)
        if isinstance(part, MatMul)
        else _fused_over(part, (*rows, written_by(parts[at - 1])[0].shape[-1]), prover)
        for at, part in enumerate(parts)
    ]


def _fused_over(fused: Fused[Size], shape: Sizes, prover: Prover) -> Fused[Size] | None:
    views = []
    for view in fused.loads + fused.stores:
        strides = prover.reshaped(view, shape)
        if strides is None:
            return None
        views.append(view._replace(shape=shape, strides=strides))
    rank, count = len(shape) - len(fused.folded), len(fused.loads)
    return fused._replace(
        kept=shape[:rank], folded=shape[rank:], loads=tuple(views[:count]), stores=tuple(views[count:])
    )
