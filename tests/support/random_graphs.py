"""Random graphs with named dims, and what NumPy gives for them in a sequence of calls.

Each value is computed for all the calls as soon as its node is drawn. So a dim is simply its sizes in the calls,
a node fits if it fits in each of them, and nothing here rests on the engine's symbolic sizes.
"""

import json
import math
import random
from dataclasses import dataclass

import numpy as np

import infermeta as im

CALLS = 8
FAR = 2**63 - 1
# Past this, a plan takes the fused and tuned kernels.
LARGE = 16_384


@dataclass(eq=False)
class Value:
    """`exact` says that no rounding lies behind it, so that a comparison of it has one right answer."""

    name: str
    arrays: list
    exact: bool = True

    @property
    def dims(self):
        return list(zip(*[array.shape for array in self.arrays], strict=True))

    @property
    def rank(self):
        return self.arrays[0].ndim

    @property
    def dtype(self):
        return self.arrays[0].dtype.name


def fixed(size):
    return (size,) * CALLS


def times(*dims):
    return tuple(map(math.prod, zip(fixed(1), *dims, strict=True)))


class RandomGraph:
    """A large one has few nodes, as each fused kernel must be compiled, and over LARGE elements in most calls."""

    def __init__(self, seed, large=False):
        self.random, self._data = random.Random(seed), np.random.default_rng(seed)
        self.dtype = "float64" if large or seed % 2 else "int64"
        self.inputs, self.constants, self.nodes, self.values = {}, {}, [], []
        self._names, self._limit = {}, 16 * LARGE if large else LARGE // 8
        self.named = self._large_dims() if large else self._small_dims()
        first = self.named if large else [self.some_dim() for _ in range(self.random.randint(1, 3))]
        self.results = [self.input(self.random.sample(first, len(first)))]
        count = self.random.randint(3, 5) if large else self.random.randint(4, 10)
        while len(self.results) <= count:
            self._grow()
        # An input may be an output, and a value may be given twice.
        self.outputs = [self.results[-1], *self.random.choices(self.results, k=self.random.randint(0, 2))]

    def _small_dims(self):
        draw = self.random.choice
        calls = [[draw([2, 3, 4, 5, 7]) for _ in range(3)] for _ in range(2)]
        calls += [[draw([1, 1, 2, 6]) for _ in range(3)], [1, 1, 1], [0, 0, 0]]
        calls += [self.random.sample([0, draw([1, 2, 5]), draw([0, 3, 4])], 3) for _ in range(2)]
        return self._with_a_repeat(calls)

    def _large_dims(self):
        draw, mixed = self.random.randint, lambda *sizes: self.random.sample(sizes, 3)
        calls = [[draw(26, 36) for _ in range(3)], mixed(draw(2, 5), 64, draw(129, 140))]
        calls += [mixed(1, draw(130, 150), draw(130, 150)), mixed(1, 1, LARGE + draw(1, 99))]
        calls += [mixed(0, draw(130, 150), draw(130, 150)), mixed(2, 3, 5), mixed(2, 3, 3000)]
        return self._with_a_repeat(calls)

    def _with_a_repeat(self, calls):
        """Any of them may be the call that a plan is made in."""
        self.random.shuffle(calls)
        at = self.random.randrange(len(calls))
        calls.insert(self.random.choice([at, len(calls)]), calls[at])
        return list(zip(*calls, strict=True))

    def _grow(self):
        before = dict(self.inputs), dict(self.constants), list(self.nodes), list(self.values)
        x = self.results[-1] if self.random.random() < 0.7 else self.random.choice(self.results)
        try:
            self.results.append((self.random.choice(STEPS) if x.rank else _expand)(self, x))
        except _Unfit:
            self.inputs, self.constants, self.nodes, self.values = before

    def some_dim(self):
        return self.random.choice([*self.named, *self.named, fixed(self.random.randint(1, 4))])

    def axis(self, x):
        """It may count from the end."""
        return self.random.randrange(-x.rank, x.rank)

    def need_room(self, dims):
        # An empty axis counts as 1, since a reduction may take it away.
        if len(dims) > 5 or max(times(*[[size or 1 for size in dim] for dim in dims])) > self._limit:
            raise _Unfit

    def _value(self, arrays, exact=True):
        self.values.append(Value(f"v{len(self.values)}", [np.asarray(array) for array in arrays], exact))
        return self.values[-1]

    def given(self, arrays):
        """An input. Its dim may have a name of its own though another always has the same size."""
        value = self._value(arrays)
        names = [
            str(dim[0])
            if dim == fixed(dim[0])
            else f"{value.name}_{axis}"
            if self.random.random() < 0.15
            else self._names.setdefault(dim, f"n{len(self._names)}")
            for axis, dim in enumerate(value.dims)
        ]
        self.inputs[value.name] = f"{value.dtype}[{', '.join(names)}]"
        return value

    def input(self, dims):
        shapes = [[dim[call] for dim in dims] for call in range(CALLS)]
        return self.given([self._data.integers(-4, 5, shape).astype(self.dtype) for shape in shapes])

    def indices(self, dim, dims, distinct=False):
        """Into an axis of the sizes `dim`, from either end."""
        arrays = []
        for size, *shape in zip(dim, *dims, strict=True):
            drawn = self._data.choice(size or 1, shape, replace=not distinct)
            arrays.append(drawn - size * self._data.integers(0, 2, shape))
        return self.given(arrays)

    def constant(self, elements, dtype="int64"):
        array = np.asarray(elements, dtype)
        value = self._value([array] * CALLS)
        self.constants[value.name] = {"dtype": dtype, "shape": array.shape, "value": array.ravel().tolist()}
        return value

    def number(self, number):
        return self.constant(number, self.dtype)

    def operand(self, dims):
        """An earlier result of these dims, or else a new input or weight."""
        self.need_room(dims)
        alike = [value for value in self.results if value.dims == dims]
        if alike and self.random.random() < 0.6:
            return self.random.choice(alike)
        if all(dim == fixed(dim[0]) for dim in dims) and self.random.random() < 0.6:
            return self.constant(self._data.integers(-4, 5, [dim[0] for dim in dims]), self.dtype)
        return self.input(dims)

    def apply(self, op, reference, *operands, exact=True, **attrs):
        """`reference` takes the arrays of the operands."""
        arrays = [reference(*call) for call in zip(*[x.arrays for x in operands], strict=True)]
        value = self._value(arrays, exact and all(x.exact for x in operands))
        self.need_room(value.dims)
        names = [x.name for x in operands]
        self.nodes.append(_node(op, names, value.name, **attrs))
        return value

    def size_of(self, x, axis):
        """As a list of one."""
        at = axis % x.rank
        size = self.apply("Shape", lambda a: np.array([a.shape[at]]), x, start=at, end=at + 1)
        size.exact = True
        return size

    def held_dims(self):
        """Each dim that some value has, with that value and the axis."""
        return {dim: (x, axis) for x in reversed(self.values) for axis, dim in enumerate(x.dims)}

    def shape_of(self, parts):
        """A tensor of sizes. Each part is a list of the dims whose product it is."""
        held, sizes = self.held_dims(), []
        for part in parts:
            factors = [
                self.constant([dim[0]]) if dim == fixed(dim[0]) else self.size_of(*held[dim]) for dim in part
            ]
            size = factors[0]
            for factor in factors[1:]:
                size = self.apply("Mul", np.multiply, size, factor)
            sizes.append(size)
        return self.apply("Concat", lambda *arrays: np.concatenate(arrays), *sizes, axis=0)

    def text(self):
        outputs = [value.name for value in self.outputs]
        nodes = ",\n  ".join(map(json.dumps, self.nodes))
        return (
            f"format: 1\nopset: 21\ninputs: {json.dumps(self.inputs)}\n"
            f"constants: {json.dumps(self.constants)}\nnodes: [\n  {nodes}]\noutputs: {json.dumps(outputs)}\n"
        )


class _Unfit(Exception):
    """The step cannot be taken from this value, or would make too much of it."""


def _node(op, inputs, output, **attrs):
    return {"op": f"onnx.{op}", "inputs": inputs, "outputs": [output], "attrs": attrs}


BINARY = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Max": np.maximum}


def _combine(graph, x, y):
    op = graph.random.choice(list(BINARY))
    return graph.apply(op, BINARY[op], *graph.random.sample([x, y], 2))


def _unary(graph, x):
    if graph.random.random() < 0.5:
        return graph.apply("Neg", np.negative, x)
    return _combine(graph, x, graph.number(graph.random.randint(-2, 3)))


def _broadcast(graph, x):
    dims = [graph.random.choice([dim, dim, fixed(1)]) for dim in x.dims]
    dims = [graph.some_dim() if own == fixed(1) else dim for own, dim in zip(x.dims, dims, strict=True)]
    graph.need_room([max(pair, key=max) for pair in zip(x.dims, dims, strict=True)])
    return _combine(graph, x, graph.operand(dims[graph.random.choice([0, 0, graph.axis(x)]) :]))


def _open_broadcast(graph, x):
    """Which side is stretched, if any, differs from call to call."""
    draw, dims = graph.random.choice, x.dims
    for axis in {graph.axis(x), graph.axis(x)}:
        dims[axis] = tuple(draw([0, 1, 3]) if size == 1 else draw([1, size]) for size in x.dims[axis])
    return _combine(graph, x, graph.input(dims))


def _where(graph, x):
    tested = x if x.exact else graph.input(x.dims)
    mask = graph.apply("Greater", np.greater, tested, graph.number(0))
    return graph.apply("Where", np.where, mask, x, graph.operand(x.dims[graph.axis(x) :]))


def _reduced(graph, x, op, axes, keep=True):
    def reference(a, _):
        if op == "ReduceSum":
            return a.sum(tuple(axes), keepdims=keep)
        least = -np.inf if graph.dtype == "float64" else -FAR - 1
        return a.max(tuple(axes), keepdims=keep, initial=least)

    total = graph.apply(op, reference, x, graph.constant(axes), keepdims=int(keep))
    # The greatest of nothing is -inf, which would turn what follows into NaN, the colour of poison.
    return total if op == "ReduceSum" else graph.apply("Max", np.maximum, total, graph.number(-9))


def _some_axes(graph, x):
    if graph.random.random() < 0.5:
        return list(range(graph.random.randrange(x.rank), x.rank))
    return graph.random.sample(range(-x.rank, 0), graph.random.randint(1, x.rank))


def _reduce(graph, x):
    op = graph.random.choice(["ReduceSum", "ReduceSum", "ReduceMax"])
    return _reduced(graph, x, op, _some_axes(graph, x), keep=graph.random.random() < 0.5)


def _normalize(graph, x):
    axes = _some_axes(graph, x)
    shifted = graph.apply("Sub", np.subtract, x, _reduced(graph, x, "ReduceMax", axes))
    return _combine(graph, shifted, _reduced(graph, shifted, "ReduceSum", axes))


def _softmax(graph, x):
    # Of large numbers, it would magnify their rounding.
    if graph.dtype != "float64" or max(abs(array).max(initial=0) for array in x.arrays) > 1000:
        raise _Unfit
    axis = graph.random.choice([-1, graph.axis(x)])

    def reference(a):
        powers = np.exp(a - a.max(axis, keepdims=True, initial=-np.inf))
        return powers / powers.sum(axis, keepdims=True)

    return graph.apply("Softmax", reference, x, exact=False, axis=axis)


def _sizes_as_elements(graph, x):
    size = graph.size_of(x, -1)
    if graph.random.random() < 0.5:
        end = graph.apply("Squeeze", np.squeeze, size)
        size = graph.apply("Range", np.arange, graph.constant(0), end, graph.constant(1))
    to = {"int64": 7, "float64": 11}[graph.dtype]
    return _combine(graph, x, graph.apply("Cast", lambda a: a.astype(graph.dtype), size, to=to))


def _reshaped(graph, x, parts):
    return graph.apply("Reshape", np.reshape, x, graph.shape_of(parts), allowzero=1)


def _merge(graph, x):
    dims, at = x.dims, graph.random.randrange(x.rank)
    end = graph.random.randint(min(at + 2, x.rank), x.rank)
    return _reshaped(graph, x, [*zip(dims[:at]), dims[at:end], *zip(dims[end:])])


def _split(graph, x):
    """The factors need not be those that were merged, nor in their order."""
    known = list(dict.fromkeys([*graph.held_dims(), fixed(2), fixed(3)]))
    known = [dim for dim in known if dim != fixed(1)]
    ways = [(at, a, b) for a in known for b in known for at, dim in enumerate(x.dims) if times(a, b) == dim]
    if not ways:
        raise _Unfit
    at, a, b = graph.random.choice(ways)
    return _reshaped(graph, x, list(zip([*x.dims[:at], a, b, *x.dims[at + 1 :]])))


def _regroup(graph, x):
    """A reshape to the same dims in another order, which is no transpose."""
    return _reshaped(graph, x, list(zip(graph.random.sample(x.dims, x.rank))))


def _merge_and_split(graph, x):
    return _split(graph, graph.random.choice([_unary, _broadcast, _cumsum])(graph, _merge(graph, x)))


def _transpose(graph, x):
    order = graph.random.sample(range(x.rank), x.rank)
    return graph.apply("Transpose", lambda a: a.transpose(order), x, perm=order)


def _sliced(graph, x, axis, start, end, step):
    def reference(a, starts, ends, *_):
        # Going backward, ONNX moves a start before the front up to it, where Python gives nothing.
        first = max(starts[0], -a.shape[axis]) if step < 0 else starts[0]
        return a.take(np.arange(a.shape[axis])[first : ends[0] : step], axis)

    return graph.apply("Slice", reference, x, start, end, graph.constant([axis]), graph.constant([step]))


def _slice(graph, x):
    draw = graph.random.choice
    step = draw([1, 1, 2, 3, -1, -2])
    start = draw([0, 0, 1, 2, -3] if step > 0 else [-1, FAR, -2, 3])
    end = draw([FAR, FAR, -1, 4] if step > 0 else [-FAR, -FAR, 0])
    return _sliced(graph, x, graph.axis(x), graph.constant([start]), graph.constant([end]), step)


def _concat(graph, x):
    axis, parts = graph.axis(x), [x]
    for _ in range(graph.random.randint(1, 2)):
        dims = x.dims
        dims[axis] = graph.random.choice([dims[axis], graph.some_dim()])
        parts.insert(graph.random.randint(0, len(parts)), graph.operand(dims))
    return graph.apply("Concat", lambda *arrays: np.concatenate(arrays, axis), *parts, axis=axis)


def _pad(graph, x):
    widths = graph.constant([graph.random.choice([0, 0, 1, 2]) for _ in range(2 * x.rank)])

    def reference(a, pads, value):
        return np.pad(a, pads.reshape(2, -1).T, constant_values=value)

    return graph.apply("Pad", reference, x, widths, graph.number(graph.random.choice([0, 5])))


def _expand(graph, x):
    at = graph.random.randint(0, x.rank)
    dims = [*x.dims[:at], graph.random.choice([*graph.held_dims(), fixed(2)]), *x.dims[at:]]
    graph.need_room(dims)
    x = graph.apply("Unsqueeze", lambda a, _: np.expand_dims(a, at), x, graph.constant([at]))
    return graph.apply("Expand", np.broadcast_to, x, graph.shape_of(list(zip(dims))))


def _matmul(graph, x):
    draw, other = graph.random.choice, graph.some_dim()
    batch = draw([[], x.dims[:-2], [draw([dim, fixed(1)]) for dim in x.dims[:-2]]])
    if x.rank > 1 and graph.random.random() < 0.3:
        graph.need_room([*x.dims[:-2], other, x.dims[-1]])
        return graph.apply("MatMul", np.matmul, graph.operand([*batch, other, x.dims[-2]]), x)
    graph.need_room([*x.dims[:-1], other])
    dims = draw([[*batch, x.dims[-1], other]] * 4 + [x.dims[-1:]])
    return graph.apply("MatMul", np.matmul, x, graph.operand(dims))


def _count_into(graph, dim):
    """How many indices a call has: none for an empty axis."""
    return tuple(count if size else 0 for count, size in zip(graph.some_dim(), dim, strict=True))


def _gather(graph, x):
    axis = graph.axis(x)
    dims = [_count_into(graph, x.dims[axis]), *graph.random.choice([[], [], [fixed(2)]])]
    graph.need_room([*dims, *x.dims[: axis % x.rank], *x.dims[axis % x.rank + 1 :]])
    indices = graph.indices(x.dims[axis], dims)
    return graph.apply("Gather", lambda a, at: a.take(at, axis), x, indices, axis=axis)


def _scatter_rows(graph, x):
    adds, rows = graph.random.random() < 0.5, x.dims[0]
    count = _count_into(graph, rows) if adds else tuple(map(min, graph.some_dim(), rows))

    def reference(a, at, updates):
        result = a.copy()
        if adds:
            np.add.at(result, at[:, 0], updates)
        else:
            result[at[:, 0]] = updates
        return result

    updates = graph.operand([count, *x.dims[1:]])
    indices = graph.indices(rows, [count, fixed(1)], distinct=not adds)
    return graph.apply("ScatterND", reference, x, indices, updates, reduction="add" if adds else "none")


def _scatter_elements(graph, x):
    axis, dims = graph.axis(x), x.dims
    dims[axis] = _count_into(graph, dims[axis])

    def reference(a, at, updates):
        result, places = a.copy(), list(np.indices(at.shape))
        places[axis] = at
        np.add.at(result, tuple(places), updates)
        return result

    updates, indices = graph.operand(dims), graph.indices(x.dims[axis], dims)
    return graph.apply("ScatterElements", reference, x, indices, updates, axis=axis, reduction="add")


def _cumsum(graph, x):
    axis, exclusive, reverse = graph.axis(x), graph.random.randint(0, 1), graph.random.randint(0, 1)

    def reference(a, _):
        sums = np.flip(np.flip(a, axis).cumsum(axis), axis) if reverse else a.cumsum(axis)
        return sums - a if exclusive else sums

    return graph.apply("CumSum", reference, x, graph.constant(axis), exclusive=exclusive, reverse=reverse)


def _compress(graph, x):
    """The size comes from data, which the graph may have computed."""
    axis = graph.random.randrange(x.rank)
    others = [other for other in range(x.rank) if other != axis]
    if not x.exact:
        tested = graph.input([x.dims[axis]])
    else:
        tested = _reduced(graph, x, "ReduceSum", others, keep=False) if others else x
    mask = graph.apply("Greater", np.greater, tested, graph.number(-1))
    return graph.apply("Compress", lambda a, kept: a.compress(kept, axis), x, mask, axis=axis)


def _slice_by_data(graph, x):
    axis = graph.axis(x)
    ends = graph.given([[graph.random.choice([size, size // 2, 1, -1, 9])] for size in x.dims[axis]])
    return _sliced(graph, x, axis, graph.constant([0]), ends, graph.random.choice([1, 2]))


def _branch_on_a_size(graph, x):
    mask = graph.apply("Greater", np.greater, graph.size_of(x, graph.axis(x)), graph.constant(2))
    y = graph.operand(x.dims)
    value = graph.apply("If", lambda taken, a, b: a + b if taken[0] else a * b, mask, x, y)
    branches = {
        key: {"nodes": [_node(op, [x.name, y.name], value.name + op)], "outputs": [value.name + op]}
        for key, op in [("then_branch", "Add"), ("else_branch", "Mul")]
    }
    graph.nodes[-1] = _node("If", [mask.name], value.name, **branches)
    return value


def _loop_over_a_size(graph, x):
    axis = graph.axis(x)
    if max(x.dims[axis]) > 40:
        raise _Unfit
    turns = graph.apply("Squeeze", np.squeeze, graph.size_of(x, axis))
    y = graph.operand(x.dims[graph.axis(x) :])
    value = graph.apply("Loop", lambda count, a, b: a + count * b, turns, x, y)
    turn, going, state, later = (f"{value.name}_{role}" for role in ("turn", "going", "state", "later"))
    body = {
        "inputs": {turn: "int64[]", going: "bool[]", state: f"{graph.dtype}[...]"},
        "nodes": [_node("Add", [state, y.name], later)],
        "outputs": [going, later],
    }
    graph.nodes[-1] = _node("Loop", [turns.name, None, x.name], value.name, body=body)
    return value


STEPS = [
    *[_unary, _broadcast, _broadcast, _open_broadcast, _open_broadcast, _where, _sizes_as_elements],
    *[_reduce, _reduce, _normalize, _softmax, _cumsum, _matmul, _matmul],
    *[_merge, _split, _regroup, _merge_and_split, _transpose, _transpose, _slice, _slice],
    *[_concat, _pad, _expand, _expand, _gather, _scatter_rows, _scatter_elements],
    *[_compress, _slice_by_data, _branch_on_a_size, _loop_over_a_size],
]


def _laid_out(array, draw):
    """A copy, which is often not dense."""
    if array.ndim == 0:
        return array.copy()
    return draw(
        [
            array.copy,
            array.copy,
            lambda: array.copy(order="F"),
            lambda: array[::-1].copy()[::-1],
            lambda: array.repeat(2, -1)[..., ::2],
            lambda: np.concatenate([array, array], -1)[..., array.shape[-1] :],
        ]
    )()


def check_graph(seed, folder, large=False):
    """Compiles the graph once, and holds each call against NumPy. The graph is left in the folder."""
    graph, path = RandomGraph(seed, large), folder / "graph.yaml"
    path.write_text(graph.text())
    compiled, kept = im.compile(im.load(path)), []
    for call in range(CALLS):
        arrays = {x.name: x.arrays[call] for x in graph.values if x.name in graph.inputs}
        given = {name: _laid_out(array, graph.random.choice) for name, array in arrays.items()}
        story = f"call {call} of {path}, with { {name: array.shape for name, array in given.items()} }"
        try:
            kept.append((call, story, compiled(given)))
        except Exception as error:
            error.add_note(story)
            raise
        for name, array in given.items():
            np.testing.assert_array_equal(array, arrays[name], f"{name} was written in {story}")
            assert not any(np.may_share_memory(array, result) for result in kept[-1][2]), story
    # Only now, so that a later call that writes into an earlier one's results shows too.
    for call, story, results in kept:
        scale = max(abs(x.arrays[call]).max(initial=1) for x in graph.results)
        for result, value in zip(results, graph.outputs, strict=True):
            expected, message = value.arrays[call], f"{value.name} in {story}"
            if graph.dtype == "int64" or (value.exact and scale < 2**32):
                np.testing.assert_array_equal(result, expected, message, strict=True)
            else:
                np.testing.assert_allclose(result, expected, 1e-9, 1e-10 * scale, False, message, strict=True)


def failures(seeds, folder, large=False):
    """Each of the seeds whose graph fails, with the error. The graph is left in a folder named after the seed."""
    for seed in seeds:
        own = folder / str(seed)
        own.mkdir(parents=True, exist_ok=True)
        try:
            check_graph(seed, own, large)
        except Exception as error:
            yield seed, error
        else:
            (own / "graph.yaml").unlink()
            own.rmdir()
