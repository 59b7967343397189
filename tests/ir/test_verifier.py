"""Each kind of malformed function is refused. Each is a sound one with one thing changed."""

import numpy as np
import pytest

from infermeta.ir import ops
from infermeta.ir.ops import Value
from infermeta.ir.verifier import MalformedFunction, verify
from infermeta.symbolic.conditions import equal
from infermeta.symbolic.dims import symbol
from infermeta.symbolic.reals import Real
from support.programs import Builder

N, STRANGER = symbol("n"), symbol("stranger")


class Sound:
    """A function with an op of each kind. An attribute in capitals is an op."""

    def __init__(self):
        b = Builder()
        b.symbols("n")
        self.x, self.index, self.one = b.parameter((N, 4)), b.parameter((N, 1), "int64"), b.parameter(())
        self.image, self.mask = b.parameter((N, 4, 5)), b.parameter((N, 4), "bool")
        x, square = self.x, b.parameter((4, 4))
        makers = {
            "WEIGHT": lambda: b.constant(np.ones((2, 2, 3), np.float32)),
            "FILL": lambda: b.fill(N),
            "IOTA": lambda: b.iota(2),
            "MAP": lambda: b.map("add", x, self.one),
            "LESS": lambda: b.map("less", x, x),
            "WHERE": lambda: b.map("where", self.mask, x, x),
            "RESHAPE": lambda: b.reshape(square, 2, 8),
            "VIEW": lambda: b.slice(square, 1, 1, 3),
            "CONCAT": lambda: b.concat(1, x, x),
            "PAD": lambda: b.pad(square, self.one, (4, 6), (0, 2), (1, 1)),
            "REDUCE": lambda: b.reduce("sum", x, 1),
            "MATMUL": lambda: b.matmul(x, square),
            "GATHER": lambda: b.gather(x, self.index, 1),
            "SCATTER": lambda: b.scatter("assign", x, self.index, x, 1),
            "SCAN": lambda: b.scan("max", x, 1),
            "SORT": lambda: b.argsort(x, 1, False),
            "CONV": lambda: b.conv(self.image, self.WEIGHT.out, (1,), (1,), 2, (0,), (0,)),
            "CHECK": lambda: b.require(equal(N, 2)),
            "LET": lambda: b.let(N + 1),
            "READ": lambda: b.read(self.IOTA.out, 2),
            "IF": lambda: b.branch(equal(N, 2), lambda: [b.map("exp", x), b.let(N)], lambda: [x, 0]),
            "LOOP": lambda: b.loop(N, lambda turn, y, k: [b.map("exp", y), x, k + turn], [x], [0]),
        }
        for name, make in makers.items():
            make()
            setattr(self, name, b.ops[-1])
        self.function = b.written(x)
        self.ops = self.function.body.ops


def changed(part, **fields):
    for name, value in fields.items():
        setattr(part, name, value)


UNFIT = {
    "weight shape": lambda f: changed(f.WEIGHT.out, shape=(2, 2, 1)),
    "weight dtype": lambda f: changed(f.WEIGHT.out, dtype="float64"),
    "fill of a 16-bit formula": lambda f: changed(f.FILL.out, dtype="float16"),
    "fill of a float in an integer": lambda f: changed(
        f.FILL, value=Real("sqrt", (N,)), out=Value((), "int64")
    ),
    "iota rank": lambda f: changed(f.IOTA.out, shape=(1, 2)),
    "iota dtype": lambda f: changed(f.IOTA.out, dtype="int32"),
    "map count": lambda f: changed(f.MAP, operands=(f.x,)),
    "map dtypes": lambda f: changed(f.MAP, operands=(f.x, f.mask)),
    "map broadcast": lambda f: changed(f.MAP.out, shape=(N, 3)),
    "map rank": lambda f: changed(f.MAP.out, shape=(4,)),
    "less dtype": lambda f: changed(f.LESS.out, dtype="float32"),
    "where condition": lambda f: changed(f.WHERE, operands=(f.x, f.x, f.x)),
    "reshape count": lambda f: changed(f.RESHAPE.out, shape=(3, 5)),
    "view past the end": lambda f: changed(f.VIEW, starts=(0, 2)),
    "view before the start": lambda f: changed(f.VIEW, steps=(1, -1)),
    "view axis": lambda f: changed(f.VIEW, axes=(0, 2)),
    "view starts": lambda f: changed(f.VIEW, starts=(0,)),
    "concat length": lambda f: changed(f.CONCAT, parts=(f.x,)),
    "concat other axes": lambda f: changed(f.CONCAT.out, shape=(N + 1, 8)),
    "concat axis": lambda f: changed(f.CONCAT, axis=-1),
    "pad past the end": lambda f: changed(f.PAD, starts=(0, 3)),
    "pad filler": lambda f: changed(f.PAD, filler=f.x),
    "reduce function": lambda f: changed(f.REDUCE, function="assign"),
    "reduce of an axis that is not stated": lambda f: changed(f.REDUCE, axes=()),
    "reduce axis": lambda f: changed(f.REDUCE, axes=(1, 2)),
    "reduce axis twice": lambda f: changed(f.REDUCE, open_axes=(1,)),
    "matmul depth": lambda f: changed(f.MATMUL, y=f.RESHAPE.out, out=Value((N, 8), "float32")),
    "matmul rank": lambda f: changed(f.MATMUL, x=f.image),
    "gather index dtype": lambda f: changed(f.GATHER, index=f.REDUCE.out),
    "gather other axes": lambda f: changed(f.GATHER, axis=0),
    "scatter shape": lambda f: changed(f.SCATTER.out, shape=(N, 5)),
    "scatter updates": lambda f: changed(f.SCATTER, updates=f.REDUCE.out, axis=0),
    "scan axis": lambda f: changed(f.SCAN, axis=2),
    "scan shape": lambda f: changed(f.SCAN.out, shape=(N, 1)),
    "argsort dtype": lambda f: changed(f.SORT.out, dtype="int32"),
    "conv groups": lambda f: changed(f.CONV, groups=1),
    "conv stride": lambda f: changed(f.CONV, strides=(0,)),
    "conv padding": lambda f: changed(f.CONV, before=(-1,), after=(1,)),
    "conv past the end": lambda f: changed(f.CONV, dilations=(2,)),
    "read count": lambda f: changed(f.READ, symbols=f.READ.symbols[:1]),
    "read dtype": lambda f: changed(f.READ, x=f.one, symbols=f.READ.symbols[:1]),
    "if dtype": lambda f: changed(f.IF.otherwise, results=(f.mask,)),
    "if shape": lambda f: changed(f.IF.otherwise, results=(f.CONCAT.out,)),
    "if results": lambda f: changed(f.IF.otherwise, results=()),
    "if sizes": lambda f: changed(f.IF.then, sizes=()),
    "loop first": lambda f: changed(f.LOOP, carried=(f.LOOP.carried[0]._replace(first=f.mask),)),
    "loop last": lambda f: changed(f.LOOP.carried[0].last, shape=(N, 5)),
    "loop next": lambda f: changed(f.LOOP.body, results=(f.CONCAT.out, f.x)),
    "loop stack": lambda f: changed(f.LOOP.stacked[0], shape=(N, 4)),
    "loop items": lambda f: changed(f.LOOP, stacked=()),
    "loop sizes": lambda f: changed(f.LOOP.body, sizes=()),
    "break outside a loop": lambda f: f.ops.append(ops.Break(True)),
    "break in an arm": lambda f: f.LOOP.body.ops.append(
        ops.If(True, ops.Block([ops.Break(True)]), ops.Block(), (), ())
    ),
}
UNDEFINED = {
    "before its op": lambda f: changed(f.MAP, operands=(f.x, f.SCAN.out)),
    "its own output": lambda f: changed(f.SCAN, x=f.SCAN.out),
    "of the other arm": lambda f: changed(f.IF.otherwise, results=f.IF.then.results),
    "after its loop": lambda f: changed(f.function.body, results=(f.LOOP.carried[0].inside,)),
    "last, inside its loop": lambda f: changed(f.LOOP.body, results=(f.LOOP.carried[0].last, f.x)),
}
UNBOUND = {
    "in a shape": lambda f: changed(f.FILL.out, shape=(STRANGER,)),
    "in a float": lambda f: changed(f.FILL, value=Real("sqrt", (STRANGER,))),
    "in a step": lambda f: changed(f.VIEW, steps=(1, STRANGER)),
    "before its let": lambda f: changed(f.CHECK, condition=equal(symbol(f.LET.symbol), 1)),
    "after its arm": lambda f: changed(f.LOOP, limit=f.IF.then.sizes[0]),
    "turn in the limit": lambda f: changed(f.LOOP, limit=symbol(f.LOOP.turn)),
    "count in the body": lambda f: changed(f.LOOP.body, sizes=(symbol(f.LOOP.count),)),
    "in the state": lambda f: changed(f.LOOP.carried[0].inside, shape=(STRANGER, 4)),
}
TWICE = {
    "a value": lambda f: f.ops.append(f.MAP),
    "a value of the block around": lambda f: f.IF.then.ops.append(f.MAP),
    "an input": lambda f: changed(f.function, inputs=f.function.inputs * 2),
    "a symbol": lambda f: changed(f.LET, symbol="n"),
    "a symbol in one op": lambda f: changed(f.READ, symbols=f.READ.symbols[:1] * 2),
    "a turn": lambda f: changed(f.LOOP, turn="n"),
    "a state": lambda f: changed(f.LOOP, carried=(f.LOOP.carried[0]._replace(inside=f.x),)),
}
NO_RANGE = {
    "input": lambda f: f.function.ranges.pop("n"),
    "let": lambda f: f.function.ranges.pop(f.LET.symbol),
    "turn": lambda f: f.function.ranges.pop(f.LOOP.turn),
}
FAULTS = {
    "do not fit it": UNFIT,
    "not defined there": UNDEFINED,
    "unbound symbols": UNBOUND,
    "twice": TWICE,
    "no range": NO_RANGE,
    "is a formula": {"input": lambda f: changed(f.one, shape=(N + 1,))},
    "negative size": {"fill": lambda f: changed(f.FILL.out, shape=(-1,))},
}


@pytest.mark.parametrize(
    ("message", "name"), [(message, name) for message in FAULTS for name in FAULTS[message]]
)
def test_a_malformed_function_is_refused(message, name):
    sound = Sound()
    verify(sound.function)
    FAULTS[message][name](sound)
    with pytest.raises(MalformedFunction, match=message):
        verify(sound.function)
