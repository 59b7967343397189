"""A rule's mistake is a RuleFault, whatever the values. A mistake of the engine is never taken for one."""

from contextlib import suppress
from itertools import product

import pytest

import infermeta as im
from infermeta.graph.model import Graph
from infermeta.language.evaluate.builtins import BUILTINS
from infermeta.language.evaluate.compiler import Scope
from infermeta.language.evaluate.context import Context
from infermeta.language.evaluate.fields import FIELDS
from infermeta.language.evaluate.frames import new_frame
from infermeta.language.evaluate.operators import PLAIN
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.language.syntax.parser import parse
from infermeta.language.syntax.places import Location
from infermeta.language.syntax.tree import NameExpr, Source, nodes
from infermeta.meta import Meta, OptionalMeta, SequenceMeta
from infermeta.support.errors import InfermetaError
from infermeta.symbolic.conditions import at_most
from infermeta.symbolic.dims import symbol
from infermeta.symbolic.reals import Real
from infermeta.symbolic.unknown import UNKNOWN
from support.command import command
from support.rule_text import load_rules, node, write_graph, write_rules

N = symbol("n")
X = Meta([N, 2], "float32")
VALUES = [
    *(None, True, 0, -3, 1.5, float("nan"), "int8", N, at_most(N, 3), Real("/", (N, 2)), UNKNOWN),
    *((), (2, 1), (N, UNKNOWN), ("a", None), ((1, 2), (3,)), (X, X)),
    *(X, Meta([2], "int64", [1, N]), SequenceMeta(X), OptionalMeta(X), Graph("body", {}, [], [])),
]
EXPRESSIONS = [
    *[f"a {sign} b" for sign in (*PLAIN, "in", "and")],
    *("-a", "~a", "not a", "a[b]", "a[::b]", "[*a, b]", "[i for i, j in a]", "a if n > 2 else b"),
    *("settle(a, s=b)", "prim.reshape(a, b)", "paddle.concat(a, b)"),
    *[f"a.{field}" for field in FIELDS],
    *[
        f"{name}({', '.join('abc'[:count])})"
        for name, builtin in BUILTINS.items()
        for count in range(max(len(builtin.parameters), 2) + 1)
        if builtin.takes(count)
    ],
]


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_operands_of_any_type_give_a_value_or_an_error_of_ours(text):
    """The type checker cannot see into a helper's parameters or a tensor's elements, so these can all happen."""
    tree = parse(text)
    names = sorted({part.name for part in nodes(tree) if isinstance(part, NameExpr)} & set("abc"))
    code = Scope(DEFAULT, frozenset("abcn"), {}).code(Source(tree, text, Location("", ())))
    for values in product(VALUES, repeat=len(names)):
        context = Context(DEFAULT)
        context.facts.declare("n")
        with suppress(InfermetaError):
            code(new_frame(context, [("n", N), *zip(names, values, strict=True)]))


def rules(shape):
    return f"ops: {{op: {{inputs: {{x: every}}, outputs: {{out: {{shape: '{shape}', dtype: x.dtype}}}}}}}}"


def check(folder, shape):
    graph = write_graph(folder, {"x": "int8[n]"}, [node("demo.op", "x", "y")])
    return command("check", graph, "--rules", write_rules(folder, rules(shape)))


def test_a_fault_of_a_rule_is_a_warning(tmp_path):
    status, out, _ = check(tmp_path, "[x.shape[3]]")
    assert status == 0
    assert "1 warning" in out and "no position 3" in out


def test_a_fault_in_an_open_arm_leaves_its_value_unknown(tmp_path):
    load_rules(tmp_path, rules("[x.shape[3] if x.shape[0] > 4 else 1]"))
    assert str(im.infer("demo.op", Meta(["n"], "int8")).outputs[0]) == "int8[size_0]"


@pytest.mark.parametrize("shape", ["[bits(x.dtype)]", "[bits(x.dtype) if x.shape[0] > 4 else 1]"])
@pytest.mark.parametrize(
    "error", [TypeError, AttributeError, KeyError, IndexError, ValueError, ZeroDivisionError]
)
def test_an_error_of_the_engine_fails_the_command(tmp_path, monkeypatch, shape, error):
    def broken(*_):
        raise error("a slip")

    monkeypatch.setitem(BUILTINS, "bits", BUILTINS["bits"]._replace(function=broken))
    status, out, err = check(tmp_path, shape)
    assert (status, out) == (3, "")
    assert "Traceback" in err and f"internal error: {error.__name__}" in err
