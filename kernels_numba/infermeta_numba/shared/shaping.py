"""Settles what a plan leaves to the call: what is empty, what has the size 1, and what is broadcast.

This runs while a variant is written, so each `if` on a size is a guard. What it gives has no empty output, no
open fold and no axis to spare in a fused launch, and its indices are broadcast.
"""

from functools import reduce

from infermeta.planner import launches
from infermeta.planner.launches import (
    Chain,
    Element,
    Fused,
    Gather,
    Node,
    OpenFused,
    Unfused,
    identity,
    views_of,
    written_by,
)
from infermeta.planner.layout import View
from infermeta.planner.words import Number, larger, product, where
from infermeta_numba.shared.bodies import (
    Store,
    copy,
    merged,
    moves_in_rows,
    pruned,
    rearranged,
    rounded,
    stores_of,
    unfused,
)
from infermeta_numba.shared.workspace import Numbers, Workspace

Shaped = Fused[Number] | Unfused[Number] | Chain[Number]

_LONG_STEP = 1 << 10


def largest_work(launch: launches.Launch[Number]) -> Number:
    """In elements, counting those that a broadcast or a window repeats. Four products count as one."""
    if isinstance(launch, Chain):
        return reduce(larger, map(largest_work, launch.parts))
    if isinstance(launch, Fused):
        return product([*launch.kept, larger(product(launch.folded), 1)])
    counts = [product(view.shape) for view in views_of(launch)]
    if isinstance(launch, launches.MatMul):
        counts.append(counts[0] * launch.x.shape[-1] // 4)
    elif isinstance(launch, launches.Conv):
        counts.append(counts[0] * product(launch.weight.shape[1:]) // 4)
    return reduce(larger, counts)


def is_empty(shape: Numbers) -> bool:
    return not product(shape)


def stored_sizes(view: View[Number]) -> Numbers:
    """The shape, with 1 for each axis along which the view is broadcast."""
    return tuple([size if stride else 1 for size, stride in zip(view.shape, view.strides, strict=True)])


def shaped(launch: launches.Launch[Number], space: Workspace) -> list[Shaped]:
    if isinstance(launch, Chain):
        return _chain(launch, space)
    if isinstance(launch, OpenFused):
        return [part for closed in _closed(launch) for part in shaped(closed, space)]
    if isinstance(launch, Fused):
        return [*_fused(launch, space)]
    if isinstance(launch, Gather | launches.Scatter):
        return _indexing(launch, space)
    if is_empty(launch.out.shape):
        return []
    if isinstance(launch, launches.MatMul | launches.Conv):
        depth = launch.x.shape[-1] if isinstance(launch, launches.MatMul) else launch.x.shape[1]
        if not depth:
            return [copy(Element(0, launch.out.dtype), launch.out)]
    return [_with_short_steps(launch) if isinstance(launch, launches.Conv) else launch]


def _chain(chain: Chain[Number], space: Workspace) -> list[Shaped]:
    """One that stays whole has no empty operand, and its axes are as the planner left them."""
    products = [part for part in chain.parts if not isinstance(part, Fused)]
    if not space.tuned or any(is_empty(view.shape) for part in products for view in (part.out, part.x)):
        return apart(chain, space)
    parts = [
        part._replace(body=rounded(part.body))
        if isinstance(part, Fused)
        else _with_short_steps(part)
        if isinstance(part, launches.Conv)
        else part
        for part in chain.parts
    ]
    return [Chain(tuple(parts))]


def apart(chain: Chain[Number], space: Workspace) -> list[Shaped]:
    """Launches that do the same one after another. The last product of attention keeps its epilogue."""
    steps: list[launches.Launch[Number]] = list(chain.parts)
    if len(steps) == 4:
        steps[2:] = [Chain(chain.parts[2:])]
    for step in steps[:-1]:
        space.place(written_by(step)[0])
    return [each for step in steps for each in shaped(step, space)]


def _with_short_steps(conv: launches.Conv[Number]) -> launches.Conv[Number]:
    strides = _steps_taken(conv.strides, conv.out.shape[2:])
    return conv._replace(strides=strides, dilations=_steps_taken(conv.dilations, conv.weight.shape[2:]))


def _steps_taken(steps: Numbers, counts: Numbers) -> Numbers:
    """One that is never taken may be of any length, and would overflow what a kernel works out from it."""
    return tuple(
        [1 if step > _LONG_STEP and count == 1 else step for step, count in zip(steps, counts, strict=True)]
    )


def _fused(fused: Fused[Number], space: Workspace) -> list[Fused[Number]]:
    if is_empty(fused.kept):
        return []
    if is_empty(fused.folded):
        fused = _with_empty_rows(fused)
    if not fused.stores:
        return []
    return [merged(fused._replace(body=rounded(fused.body)))] if space.tuned else unfused(fused, space)


def _with_empty_rows(fused: Fused[Number]) -> Fused[Number]:
    """Each reduction is its identity, and only what is stored once for a row is left."""
    nodes, scalars, rank = list(fused.body.nodes), list(fused.scalars), len(fused.kept)
    for number, node in enumerate(nodes):
        if node.kind == "reduce":
            nodes[number] = Node("scalar", "", node.dtype, (len(scalars),))
            scalars.append(Element(identity(node.function, node.dtype), node.dtype))

    def per_row(view: View[Number]) -> View[Number]:
        return view._replace(shape=fused.kept, strides=view.strides[:rank])

    written = [(result, per_row(view)) for result, view in stores_of(fused) if not moves_in_rows(view, rank)]
    return pruned(nodes, fused.kept, (), list(map(per_row, fused.loads)), scalars, written)


def _closed(launch: OpenFused[Number]) -> list[Fused[Number]]:
    """A launch for each set of axes that is folded. The first also makes the stores that fold none."""
    space, axes = launch.space, range(len(launch.space))
    groups: dict[tuple[int, ...], list[Store]] = {}
    whole: list[Store] = []
    for result, view in zip(launch.body.results, launch.stores, strict=True):
        if launch.body.nodes[result].kind != "reduce":
            whole.append((result, view))
            continue
        folded = tuple([axis for axis in axes if view.shape[axis] != space[axis]])
        strides = tuple([0 if axis in folded else view.strides[axis] for axis in axes])
        groups.setdefault(folded, []).append((result, view._replace(strides=strides)))
    next(iter(groups.values())).extend(whole)
    return [_folding(launch, folded, stores) for folded, stores in groups.items()]


def _folding(launch: OpenFused[Number], folded: tuple[int, ...], stores: list[Store]) -> Fused[Number]:
    order = [axis for axis in range(len(launch.space)) if axis not in folded] + list(folded)
    whole = pruned(launch.body.nodes, launch.space, (), launch.loads, launch.scalars, stores)
    return rearranged(whole, order, len(order) - len(folded))


def _indexing(launch: Gather[Number] | launches.Scatter[Number], space: Workspace) -> list[Shaped]:
    index, axis = launch.indices, launch.axis
    table, moved = (launch.x, launch.out) if isinstance(launch, Gather) else (launch.out, launch.updates)
    if not is_empty(moved.shape):
        walks = zip(index.shape, moved.shape, index.strides, strict=True)
        strides = [
            stride if size is target else where(size == 1, 0, stride) for size, target, stride in walks
        ]
        return [launch._replace(indices=index._replace(shape=moved.shape, strides=tuple(strides)))]
    if is_empty(index.shape):
        return []
    # Nothing moves, but an index must still be in range. A gather from a stand-in tests that.
    shape = (*index.shape[:axis], table.shape[axis], *index.shape[axis + 1 :])
    stand_in = space.temporary((), "uint8")._replace(shape=shape, strides=(0,) * len(shape))
    return [Gather(space.temporary(index.shape, "uint8"), stand_in, index, axis, launch.origin)]
