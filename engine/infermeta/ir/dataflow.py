"""What each op reads and defines, and the removal of the ops that nothing needs."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from infermeta.ir import ops
from infermeta.ir.ops import Block, Op, Value


def operands(op: Op) -> tuple[Value, ...]:
    """Those that the op names itself, without what its blocks read."""
    match op:
        case ops.Map():
            return op.operands
        case ops.Concat():
            return op.parts
        case ops.Reshape() | ops.AsStrided() | ops.Reduce() | ops.Scan() | ops.ArgSort() | ops.Read():
            return (op.x,)
        case ops.Pad():
            return op.x, op.filler
        case ops.MatMul():
            return op.x, op.y
        case ops.Gather():
            return op.x, op.index
        case ops.Scatter():
            return op.x, op.index, op.updates
        case ops.Conv():
            return op.x, op.weight
        case ops.Loop():
            return tuple([each.first for each in op.carried])
        case ops.Extern():
            return op.inputs
    return ()


def outputs(op: Op) -> tuple[Value, ...]:
    match op:
        case ops.Primitive():
            return (op.out,)
        case ops.If() | ops.Extern():
            return op.outputs
        case ops.Loop():
            return *[each.last for each in op.carried], *op.stacked
    return ()


def bound_symbols(op: Op) -> tuple[str, ...]:
    """Those that are seen after the op."""
    match op:
        case ops.Let():
            return (op.symbol,)
        case ops.Read() | ops.If():
            return op.symbols
        case ops.Loop():
            return op.count, *[each.last for each in op.sizes]
    return ()


def blocks(op: Op) -> tuple[Block, ...]:
    return (
        (op.then, op.otherwise) if isinstance(op, ops.If) else (op.body,) if isinstance(op, ops.Loop) else ()
    )


def all_ops(block: Block) -> Iterator[Op]:
    """Those of nested blocks too."""
    for op in block.ops:
        yield op
        for inner in blocks(op):
            yield from all_ops(inner)


def rewritten(block: Block, change: Callable[[Op], list[Op]]) -> Block:
    """The block with other ops in place of each that holds no block, at any depth."""

    def changed(op: Op) -> list[Op]:
        if isinstance(op, ops.If):
            return [replace(op, then=rewritten(op.then, change), otherwise=rewritten(op.otherwise, change))]
        return [replace(op, body=rewritten(op.body, change))] if isinstance(op, ops.Loop) else change(op)

    return replace(block, ops=[new for op in block.ops for new in changed(op)])


def uses(op: Op) -> list[Value]:
    """The values from outside the op that it or its blocks read, each as often as it is read."""
    found = list(operands(op))
    for block in blocks(op):
        defined = {value for inner in block.ops for value in outputs(inner)}
        defined.update(each.inside for each in (op.carried if isinstance(op, ops.Loop) else ()))
        read = [*[value for inner in block.ops for value in uses(inner)], *block.results]
        found += [value for value in read if value not in defined]
    return found


def without_dead_ops(block: Block) -> Block:
    """Checks and reads stay, as they may refuse a call."""
    needed, kept = set(block.results), []
    for op in reversed(block.ops):
        if isinstance(op, ops.If):
            op = _pruned_if(op, needed)
        elif isinstance(op, ops.Loop):
            op = _pruned_loop(op, needed)
        if not _can_go(op) or not needed.isdisjoint(outputs(op)):
            needed.update(uses(op))
            kept.append(op)
    return replace(block, ops=kept[::-1])


def _can_go(op: Op) -> bool:
    """Whether it does nothing but give its outputs."""
    if isinstance(op, ops.If):
        return not (op.symbols or op.then.ops or op.otherwise.ops)
    return isinstance(op, ops.Primitive | ops.Extern)


def _pruned_if(op: ops.If, needed: set[Value]) -> ops.If:
    wanted = [at for at, value in enumerate(op.outputs) if value in needed]
    then, otherwise = (
        without_dead_ops(replace(block, results=tuple([block.results[at] for at in wanted])))
        for block in blocks(op)
    )
    return replace(op, then=then, otherwise=otherwise, outputs=tuple([op.outputs[at] for at in wanted]))


def _pruned_loop(op: ops.Loop, needed: set[Value]) -> ops.Loop:
    """A carried value stays if it is needed after the loop, or by anything else that stays."""
    width = len(op.carried)
    stacked = [at for at, value in enumerate(op.stacked) if value in needed]
    carried = [at for at, each in enumerate(op.carried) if each.last in needed]
    while True:
        results = [op.body.results[at] for at in (*carried, *[width + at for at in stacked])]
        body = without_dead_ops(replace(op.body, results=tuple(results)))
        read = {*results, *[value for inner in body.ops for value in uses(inner)]}
        wanted = [at for at, each in enumerate(op.carried) if at in carried or each.inside in read]
        if wanted == carried:
            kept = tuple([op.carried[at] for at in carried])
            return replace(op, carried=kept, body=body, stacked=tuple([op.stacked[at] for at in stacked]))
        carried = wanted
