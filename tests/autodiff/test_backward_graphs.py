"""`check --grad` on each op alone, as its rule's examples call it, and on the patterns that exporters write."""

import numpy as np
import pytest

import infermeta as im
from infermeta.graph.model import Graph, Node
from infermeta.language.evaluate.infer import infer_call, read_arguments
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.language.evaluate.tensor import leaves, map_leaves
from infermeta.meta import Meta, OptionalMeta, SequenceMeta
from infermeta.support.dtypes import FLOATS
from infermeta.support.errors import RuleError, UnsupportedError
from infermeta.symbolic.dims import Dim
from support.onnx_text import checked, model_of

METAS = (Meta, SequenceMeta, OptionalMeta)
OPS = [name for name in DEFAULT.names("ops") if not name.startswith("prim.")]


def graph_of_one(rule, arguments):
    """None where the call has no float to differentiate, or needs what a node cannot say."""
    graph, signature = Graph("one", {}, [], []), rule.signature
    given = {parameter.name: value for parameter, value in zip(signature.parameters, arguments, strict=True)}
    attrs = {each.name: given[each.name] for each in signature.attributes if given[each.name] is not None}
    tensors = arguments[: len(signature.inputs)]
    if leaves(tuple(attrs.values()), (Dim, *METAS)) or leaves(
        tensors, (int, float, SequenceMeta, OptionalMeta)
    ):
        return None

    def port(meta):
        name = f"x{len(graph.inputs)}"
        graph.inputs[name] = meta
        return name

    inputs = [
        map_leaves(port, given[name], Meta) if name in rule.spec.inputs else None
        for name in signature.operands
    ]
    results = infer_call(rule, arguments).outputs
    graph.outputs = [f"y{at}" for at, meta in enumerate(results) if meta is not None]
    outputs = [None if meta is None else f"y{at}" for at, meta in enumerate(results)]
    if any(output.is_list for output in rule.outputs[:-1]):
        return None
    graph.nodes.append(Node(rule.name, "one", tuple(inputs), tuple(outputs), attrs, rule.spec.since))
    metas = [*graph.inputs.values(), *filter(None, results)]
    if not all(isinstance(meta, Meta) and meta.shape is not None for meta in metas):
        return None
    return graph if any(meta.dtype in FLOATS for meta in graph.inputs.values()) else None


def example_graphs(op):
    """Each example at each version of the op that accepts it."""
    for version in DEFAULT.versions(op):
        rule = DEFAULT.find(op, version)
        for example in rule.spec.examples if rule is not None and rule.runs else ():
            try:
                graph = example.gives and graph_of_one(rule, read_arguments(rule, example.given))
            except RuleError:
                continue
            if graph:
                yield graph


def test_every_op_has_a_clean_backward_graph_at_every_version():
    graphs = [graph for op in OPS for graph in example_graphs(op)]
    assert len(graphs) > 600
    for graph in graphs:
        report, node = im.check(graph, grad=1), graph.nodes[0]
        assert not report.diagnostics, (node, report.diagnostics)
        for name, meta in graph.inputs.items():
            if meta.dtype in FLOATS and not report.constraints:
                assert report.values[f"{name}@GRAD"].shape == report.inputs[name].shape, node


MASK = "mask = Greater(x, half)"
CHANNELS = "scale = ReduceMax<keepdims = 0>(x, front)"
PATTERNS = {
    "an optional": ("boxed = Optional(x)  y = OptionalGetElement(boxed)", 21),
    "columns by a constant mask": ("picked = NonZero(flags)  y = Gather<axis = 1>(x, picked)", 21),
    "elements by a mask": (
        f"{MASK} at = NonZero(mask)  rows_first = Transpose(at)  y = GatherND(x, rows_first)",
        21,
    ),
    "two readers of one mask": (
        f"{MASK} flat = Reshape(mask, last)  p = Compress(x, flat)  q = Compress(x, flat)  y = Mul(p, q)",
        21,
    ),
    "distinct elements": ("y, at, back, counts = Unique(x)", 21),
    "a count from data": ("top = ArgMax<keepdims = 0>(x)  k = ReduceMax(top)  y, at = TopK(x, k)", 21),
    "a range from data": ("top = ReduceMax<keepdims = 0>(x)  y = Range(half, top, half)", 21),
    "a mask in a branch": (
        f"""{MASK} tall = Greater(rows, columns) y = If(tall) <then_branch = first () => (p) {{
        flat = Reshape(mask, last)  p = Compress(x, flat) }},
        else_branch = second () => (q) {{ q = Reshape(x, last) }}>""",
        21,
    ),
    "equal parts": ("twice = Concat<axis = 1>(x, x)  y, rest = Split<axis = 1>(twice)", 13),
    "a batch norm": (f"{CHANNELS} y = BatchNormalization(x, scale, scale, scale, scale)", 21),
    "a batch norm in training": (
        f"{CHANNELS} y, mean, var = BatchNormalization<training_mode = 1>(x, scale, scale, scale, scale)",
        21,
    ),
    "attention at its first opset": ("q = Unsqueeze(x, pair)  y = Attention(q, q, q)", 23),
    "a squeeze that a reader settles": (
        """single = Equal(columns, one)  flat = If(single) <then_branch = first () => (p) { p = Squeeze(x, last) },
        else_branch = second () => (q) { q = Identity(x) }>  y = Transpose<perm = [0]>(flat)""",
        21,
    ),
}
CONSTANTS = "float half = {0.5}, bool[4] flags = {1, 0, 1, 1}, int64[2] pair = {0, 1}"


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_has_a_clean_backward_graph(name, order):
    nodes, opset = PATTERNS[name]
    model = model_of(nodes, CONSTANTS, opset=opset)
    forward, report = checked(model), checked(model, grad=order)
    assert not report.diagnostics
    shape = report.values["x@GRAD" + "2" * (order - 1)].shape
    assert list(map(str, shape)) == ["a", "1" if "squeeze" in name else "b"]
    assert list(map(str, report.constraints)) == list(map(str, forward.constraints))


def test_a_gradient_op_is_that_of_its_own_version():
    x, seed = np.zeros((1, 2, 2), np.float32), np.float32([[[1, 0], [0, 0]]])
    # Before opset 13, a softmax goes over all axes from `axis` on.
    old, new = (getattr(im.ops.onnx, f"Softmax_grad@{opset}")(x, seed, axis=1) for opset in (11, 13))
    np.testing.assert_allclose(old.ravel(), np.float32([3, -1, -1, -1]) / 16)
    np.testing.assert_allclose(new.ravel(), np.float32([1, 0, -1, 0]) / 4)


@pytest.mark.parametrize(
    ("nodes", "inputs", "message"),
    [
        (
            "parts = SplitToSequence(x)  y = SequenceAt(parts, zero)",
            "",
            "SplitToSequence_5: a backward pass follows a sequence",
        ),
        ("y = SequenceAt(parts, zero)", "seq(float[2]) parts", "the sequence input parts"),
        ("y = Add(x, other)", "float[] other", "the rank of the input other"),
        ("y = Mystery(x)", "", "needs a rule for onnx.Mystery"),
    ],
)
def test_what_has_no_backward_graph_is_named(nodes, inputs, message):
    model = model_of(nodes, inputs=inputs)
    model.opset_import.add(domain="ai.onnx.ml", version=1)
    with pytest.raises(UnsupportedError, match=message):
        checked(model, grad=1)
