"""Random ONNX models whose nodes ask things of the sizes, and what onnxruntime does with them.

A model grows a step at a time, and keeps a step only if onnxruntime runs it at the model's own sizes. So it is valid
somewhere, and nothing here rests on the rules.
"""

import math
import random
from contextlib import suppress

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

FAR = 2**63 - 1
_MAX_ELEMENTS = 3000
_STATE = onnxruntime.capi.onnxruntime_pybind11_state
REFUSALS = (
    _STATE.Fail,
    _STATE.InvalidArgument,
    _STATE.InvalidGraph,
    _STATE.RuntimeException,
    _STATE.NotImplemented,
)


class Unfit(Exception):
    """The step cannot be taken from this value."""


def need(condition):
    if not condition:
        raise Unfit


class RandomModel:
    """`home` are sizes at which it runs, and `shapes` those of its float values there."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick, self.between = self.random.choice, self.random.randint
        self.home = {name: self.pick([2, 3, 4, 4, 6, 8, 9, 12]) for name in "abc"}
        self.inputs, self.constants, self.nodes, self.shapes = {}, [], [], {}
        self._count = 0
        self.last = self.input(
            [self.pick(["a", "a", "b", "c", 1, 2, 4]) for _ in range(self.between(0, 3))] + ["b"]
        )
        wanted, taken = self.between(2, 7), 0
        for _ in range(40):
            taken += taken < wanted and self._grow()

    def _grow(self):
        before = dict(self.inputs), list(self.constants), list(self.nodes), dict(self.shapes)
        x = self.last if self.random.random() < 0.75 else self.pick(list(self.shapes))
        with suppress(Unfit, *REFUSALS):
            y = self.pick(STEPS)(self, x, self.shapes[x])
            (array,) = run(session_of(self.proto([y])), self.inputs, self.home)
            need(0 < array.size <= _MAX_ELEMENTS and 1 <= array.ndim <= 5)
            self.last, self.shapes[y] = y, array.shape
            return True
        self.inputs, self.constants, self.nodes, self.shapes = before
        return False

    def proto(self, outputs=None):
        graph = helper.make_graph(
            self.nodes,
            "random",
            [
                helper.make_tensor_value_info(name, TensorProto.FLOAT, dims)
                for name, dims in self.inputs.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in outputs or self.shapes],
            self.constants,
        )
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])

    def name(self):
        self._count += 1
        return f"v{self._count}"

    def input(self, dims):
        name = self.name()
        self.inputs[name], self.shapes[name] = dims, tuple(self.home.get(dim, dim) for dim in dims)
        return name

    def constant(self, elements, dtype="int64"):
        self.constants.append(numpy_helper.from_array(np.asarray(elements, dtype), self.name()))
        return self.constants[-1].name

    def weight(self, shape):
        return self.constant(np.ones(shape), "float32")

    def op(self, op, *operands, results=1, **attrs):
        """A list or a number among the operands becomes a constant."""
        names = [each if isinstance(each, str) else self.constant(each) for each in operands]
        outputs = [self.name() for _ in range(results)]
        self.nodes.append(helper.make_node(op, names, outputs, outputs[0], **attrs))
        return self.pick(outputs) if op == "Split" else outputs[0]

    def axis(self, shape):
        return self.random.randrange(-len(shape), len(shape))

    def like(self, shape):
        """An earlier value, an input or a weight that has this shape at home, and perhaps nowhere else."""
        alike = [name for name, own in self.shapes.items() if own == tuple(shape)]
        if alike and self.random.random() < 0.6:
            return self.pick(alike)
        if self.random.random() < 0.3:
            return self.weight(shape)
        return self.input(
            [self.pick([n for n, size in self.home.items() if size == dim] or [dim]) for dim in shape]
        )

    def size(self, x=None, axis=None):
        """A list of one size."""
        x = x or self.pick(list(self.shapes))
        at = self.random.randrange(len(self.shapes[x])) if axis is None else axis % len(self.shapes[x])
        return self.op("Shape", x, start=at, end=at + 1)

    def formula(self):
        """A list of one number, worked out from sizes."""
        value, kind = self.size(), self.random.random()
        if kind < 0.3:
            value = self.op("Cast", value, to=TensorProto.FLOAT)
            for _ in range(self.between(1, 2)):
                number = self.constant(self.pick([0.5, 1.5, 2, 3, 0.6, 0.7, 0.3, 0.59, 1 / 3]), "float32")
                value = self.op(self.pick(["Mul", "Mul", "Div", "Add", "Sub"]), value, number)
            value = self.op(self.pick(["Floor", "Ceil", "Round", "Identity"]), value)
            return self.op("Cast", value, to=TensorProto.INT64)
        for _ in range(self.between(0, 2)):
            op = self.pick(["Add", "Sub", "Sub", "Mul", "Div", "Mod", "Min", "Max"])
            value = self.op(
                op, value, self.formula() if self.random.random() < 0.25 else [self.between(1, 4)]
            )
        return (
            self.op("Cast", self.op("Cast", value, to=TensorProto.INT32), to=TensorProto.INT64)
            if kind > 0.9
            else value
        )

    def number(self, low, high):
        return self.formula() if self.random.random() < 0.4 else self.constant([self.between(low, high)])

    def body(self, inputs, make):
        """A sub-graph of the nodes that `make` adds, which gives its outputs."""
        outer, self.nodes = self.nodes, []
        try:
            outputs = [self.op("Identity", name) for name in make()]
            return helper.make_graph(
                self.nodes, "body", inputs, list(map(helper.make_empty_tensor_value_info, outputs))
            )
        finally:
            self.nodes = outer


def session_of(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads, options.enable_mem_reuse = 4, 1, False
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def run(session, inputs, sizes):
    given = {
        name: np.ones([sizes.get(dim, dim) for dim in dims], np.float32) for name, dims in inputs.items()
    }
    return session.run(None, given)


def _windows(m, x, shape):
    need(3 <= len(shape) <= 4)
    count, op = len(shape) - 2, m.pick(["Conv", "Conv", "ConvTranspose", "MaxPool", "AveragePool", "LpPool"])
    kernel = [m.between(1, 4) for _ in range(count)]
    attrs = {"strides": [m.between(1, 3) for _ in range(count)]}
    if m.random.random() < 0.25:
        attrs["auto_pad"] = m.pick(["SAME_UPPER", "SAME_LOWER", "VALID"])
    else:
        attrs |= {
            "pads": [m.between(0, size - 1) for size in kernel * 2],
            "dilations": [m.pick([1, 1, 2])] * count,
        }
    if "Pool" in op:
        return m.op(op, x, kernel_shape=kernel, ceil_mode=m.pick([0, 0, 1]), **attrs)
    channels = [m.between(1, 2), shape[1]]
    return m.op(op, x, m.weight((channels if op == "Conv" else channels[::-1]) + kernel), **attrs)


def _resize(m, x, shape):
    at = m.axis(shape) % len(shape)
    if m.random.random() < 0.3:
        return m.op("Resize", x, "", "", m.formula(), axes=[at])
    scale = m.pick([0.5, 2, 2, 1.5, 0.6, 0.7, 0.3, 0.59])
    return m.op("Resize", x, "", m.constant([scale if k == at else 1 for k in range(len(shape))], "float32"))


def _broadcast(m, x, shape):
    other = m.like([m.pick([dim, dim, dim, 1]) for dim in shape[m.pick([0, 0, m.axis(shape)]) :]])
    if m.random.random() < 0.2:
        return m.op("Where", m.op("Less", x, other), x, m.like(shape[-1:]))
    return m.op(m.pick(["Add", "Mul", "Max", "PRelu"]), x, other)


def _with_an_earlier_value(m, x, shape):
    other = m.pick(list(m.shapes))
    op = m.pick(["Add", "MatMul", "Concat"])
    return m.op(op, x, other, **{"axis": m.axis(shape)} if op == "Concat" else {})


def _concat(m, x, shape):
    at = m.axis(shape) % len(shape)
    return m.op(
        "Concat", x, m.like([m.pick([dim, 2]) if k == at else dim for k, dim in enumerate(shape)]), axis=at
    )


def _product(m, x, shape):
    other = m.like([shape[-1], m.pick([1, 3, shape[0]])])
    if len(shape) == 2 and m.random.random() < 0.5:
        return m.op("Gemm", x, other, m.like(m.pick([[1], [shape[0], 1]])))
    return (
        m.op("MatMul", x, other)
        if m.random.random() < 0.7
        else m.op("Einsum", x, other, equation="...i,ij->...j")
    )


def _reshape(m, x, shape):
    factor = m.pick([size for size in range(1, 13) if math.prod(shape) % size == 0])
    parts = [m.pick([[factor], [factor], [0], m.formula(), m.size(x, 0)]) for _ in range(m.between(1, 3))]
    parts.insert(m.between(0, len(parts)), m.pick([[-1], [-1], [-1], m.formula()]))
    return m.op("Reshape", x, m.op("Concat", *parts, axis=0), allowzero=m.pick([0, 0, 1]))


def _slice(m, x, shape):
    step = m.pick([1, 1, 2, 3, -1, -2])
    end = m.number(-4, 6) if m.random.random() < 0.6 else [FAR if step > 0 else -FAR]
    return m.op("Slice", x, m.number(-4, 3), end, [m.axis(shape)], [step])


def _indices(m, size):
    kind = m.random.random()
    if kind < 0.4:
        return m.constant([m.between(-size, size - 1) for _ in range(m.pick([1, 2, 20]))])
    if kind < 0.7:
        return m.op(m.pick(["Add", "Sub", "Mul"]), list(range(m.pick([1, 3, 12]))), m.formula())
    steps = m.op("Range", m.between(-2, 1), m.op("Squeeze", m.formula()), m.between(1, 2))
    return m.pick([steps, m.op(m.pick(["Add", "Mul", "Div", "Mod"]), steps, m.between(1, 3))])


def _gather(m, x, shape):
    at = m.axis(shape) % len(shape)
    indices = _indices(m, shape[at])
    if m.random.random() < 0.6:
        return m.op("Gather", x, indices, axis=at)
    if m.random.random() < 0.5:
        return m.op("GatherND", x, m.op("Unsqueeze", indices, [1]))
    others = [k for k in range(len(shape)) if k != at]
    return m.op("GatherElements", x, m.op("Unsqueeze", indices, others) if others else indices, axis=at)


def _scatter(m, x, shape):
    indices = _indices(m, shape[0])
    updates = m.op("Gather", m.like(shape), m.op("Mul", indices, 0))
    return m.op("ScatterND", x, m.op("Unsqueeze", indices, [1]), updates)


def _pad(m, x, shape):
    pads = m.op("Concat", m.number(-2, 3), m.number(-2, 3), axis=0)
    return m.op(
        "Pad", x, pads, "", [m.axis(shape)], mode=m.pick(["constant", "constant", "reflect", "edge", "wrap"])
    )


def _split(m, x, shape):
    at, parts = m.axis(shape), m.between(2, 3)
    if m.random.random() < 0.5:
        return m.op("Split", x, results=parts, axis=at, num_outputs=parts)
    first = m.number(1, 3)
    rest = m.op("Sub", m.size(x, at), first) if m.random.random() < 0.7 else m.number(1, 3)
    return m.op("Split", x, m.op("Concat", first, rest, axis=0), results=2, axis=at)


def _layout(m, x, shape):
    return m.pick(
        [
            lambda: m.op("Transpose", x, perm=m.random.sample(range(len(shape)), len(shape))),
            lambda: m.op("Unsqueeze", x, [m.between(0, len(shape))]),
            lambda: m.op("Squeeze", x, [m.axis(shape)]),
            lambda: m.op("Flatten", x, axis=m.axis(shape)),
            lambda: m.op(m.pick(["DepthToSpace", "SpaceToDepth"]), x, blocksize=2),
            lambda: m.op("Trilu", x),
        ]
    )()


def _spread(m, x, shape):
    if m.random.random() < 0.5:
        return m.op("Tile", x, m.op("Concat", *[[1]] * (len(shape) - 1), m.number(1, 2), axis=0))
    return m.op("Expand", x, m.op("Concat", m.number(1, 3), m.pick([[1], [shape[-1]], m.formula()]), axis=0))


def _reduce(m, x, shape):
    at = m.axis(shape)
    return m.pick(
        [
            lambda: m.op(m.pick(["ReduceSum", "ReduceMax", "ReduceMean"]), x, [at], keepdims=m.between(0, 1)),
            lambda: m.op("Cast", m.op("ArgMax", x, axis=at), to=TensorProto.FLOAT),
            lambda: m.op("TopK", x, m.number(1, 4), results=2, axis=at),
            lambda: m.op(m.pick(["GlobalAveragePool", "GlobalMaxPool"]), x),
            lambda: m.op("Softmax", x, axis=at),
            lambda: m.op("CumSum", x, at),
        ]
    )()


def _normalize(m, x, shape):
    if len(shape) < 3 or m.random.random() < 0.4:
        return m.op("LayerNormalization", x, m.like(shape[-1:]))
    parts = [m.like(shape[1:2]) for _ in range(4)]
    return (
        m.op("BatchNormalization", x, *parts)
        if m.random.random() < 0.5
        else m.op("InstanceNormalization", x, *parts[:2])
    )


def _from_sizes(m, x, shape):
    if m.random.random() < 0.5:
        return m.op("ConstantOfShape", m.op("Concat", m.formula(), m.size(x), axis=0))
    ends = [m.op("Squeeze", m.number(-2, 5)) for _ in range(2)]
    return m.op("Cast", m.op("Range", *ends, m.pick([1, 2, -1])), to=TensorProto.FLOAT)


def _branch(m, x, shape):
    condition = m.op(m.pick(["Less", "Equal", "Greater"]), m.formula(), [m.between(1, 5)])
    arms = [m.body([], lambda: [m.pick(_INNER)(m, x, shape)]) for _ in range(2)]
    return m.op("If", condition, then_branch=arms[0], else_branch=arms[1])


def _loop(m, x, shape):
    turn, going, state = m.name(), m.name(), m.name()
    kinds = {turn: TensorProto.INT64, going: TensorProto.BOOL, state: TensorProto.FLOAT}
    inputs = [helper.make_tensor_value_info(n, kind, None if n == state else []) for n, kind in kinds.items()]
    step = m.pick(
        [
            lambda: m.op("Add", state, m.op("Gather", x, turn)),
            lambda: m.op("Concat", state, m.like(shape), axis=0),
            lambda: m.op("Slice", state, [1], [FAR]),
            lambda: m.op("Add", state, m.op("Gather", state, m.op("Mul", turn, turn))),
        ]
    )
    body = m.body(inputs, lambda: [going, step()])
    return m.op("Loop", m.op("Squeeze", m.number(1, 3)), m.constant(True, "bool"), x, body=body)


_INNER = [_windows, _resize, _broadcast, _concat, _product, _reshape, _slice, _gather, _pad, _layout, _spread]
STEPS = [
    *_INNER,
    *_INNER,
    _windows,
    _with_an_earlier_value,
    _with_an_earlier_value,
    _scatter,
    _split,
    _reduce,
    _reduce,
]
STEPS += [_normalize, _from_sizes, _branch, _loop]
