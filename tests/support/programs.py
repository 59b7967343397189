"""Builds programs by hand, and computes with NumPy what each step must give."""

import itertools
import math

import numpy as np
import scipy.special

from infermeta.runtime import devices
from infermeta.runtime.executable import build
from infermeta.runtime.planning.planner import make_plan, without_dead_steps
from infermeta.runtime.planning.views import identity
from infermeta.runtime.program import Origin, Program, Slot, Step
from infermeta.support.dtypes import FLOATS, numpy_dtype


def _truncating_divide(a, b):
    if a.dtype.kind == "f":
        return a / b
    return np.where(b == 0, 0, (a - np.fmod(a, b)) // b)


def _power(a, b):
    if a.dtype.kind != "i":
        return a**b
    return np.where(b >= 0, a ** np.maximum(b, 0), np.where(np.abs(a) == 1, a ** (b & 1), 0))


FUNCTIONS = {
    "erf": scipy.special.erf,
    "sigmoid": scipy.special.expit,
    "round": lambda a: np.rint(a) if a.dtype.kind == "f" else a,
    "divide": _truncating_divide,
    "power": _power,
    "bit_and": np.bitwise_and,
    "bit_or": np.bitwise_or,
    "bit_xor": np.bitwise_xor,
    "shift_left": np.left_shift,
    "shift_right": np.right_shift,
}
FOLDS = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}


def is_float(array):
    return array.dtype.name in FLOATS


def widened(array):
    return array.astype(np.float64) if is_float(array) else array


def sample(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    if dtype in FLOATS:
        return np.asarray(rng.standard_normal(shape)).astype(numpy_dtype(dtype))
    return np.asarray(rng.integers(0, 2, shape) if dtype == "bool" else rng.integers(-9, 10, shape)).astype(
        dtype
    )


def assert_close(actual, expected, scale=1):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if not is_float(expected):
        np.testing.assert_array_equal(actual, expected)
        return
    bound = (
        scale * {"float64": 1e-12, "float32": 2e-6, "float16": 2e-3, "bfloat16": 2e-2}[expected.dtype.name]
    )
    np.testing.assert_allclose(widened(actual), widened(expected), rtol=bound, atol=bound)


class Builder:
    """Values are numbers. `expected[value]` is NumPy's answer."""

    def __init__(self):
        self.expected, self.inputs, self.constants, self.steps = [], [], {}, []

    def _value(self, array):
        self.expected.append(np.asarray(array))
        return len(self.expected) - 1

    def step(self, kind, inputs, result, **attrs):
        self.steps.append(
            Step(kind, tuple(inputs), self._value(result), attrs, Origin("test." + kind, "node"))
        )
        return self.steps[-1].output

    def shape(self, value):
        return self.expected[value].shape

    def input(self, array):
        self.inputs.append(self._value(array))
        return self.inputs[-1]

    def constant(self, array):
        self.constants[self._value(array)] = array
        return len(self.expected) - 1

    def fill(self, value, dtype="float32", shape=()):
        return self.step("fill", (), np.full(shape, value, numpy_dtype(dtype)), value=value)

    def iota(self, size, dtype="int64"):
        return self.step("iota", (), np.arange(size).astype(numpy_dtype(dtype)))

    def map(self, function, *inputs):
        arrays = [self.expected[value] for value in inputs]
        with np.errstate(all="ignore"):
            result = np.asarray((FUNCTIONS.get(function) or getattr(np, function))(*map(widened, arrays)))
            result = result if result.dtype == bool else result.astype(arrays[-1].dtype)
        return self.step("map", inputs, result, function=function)

    def cast(self, x, dtype):
        with np.errstate(all="ignore"):
            return self.step(
                "map", [x], widened(self.expected[x]).astype(numpy_dtype(dtype)), function="cast"
            )

    def reshape(self, x, *shape):
        return self.step("reshape", [x], self.expected[x].reshape(shape))

    def view(self, x, shape, axes, steps, starts):
        positions = [np.full(shape, start) for start in starts]
        for along, axis, step in zip(np.indices(shape), axes, steps, strict=True):
            if axis >= 0:
                positions[axis] += along * step
        result = np.broadcast_to(self.expected[x][tuple(positions)], shape)
        return self.step("view", [x], result, axes=tuple(axes), steps=tuple(steps), starts=tuple(starts))

    def transpose(self, x, *axes):
        return self.view(
            x, tuple(self.shape(x)[axis] for axis in axes), axes, [1] * len(axes), [0] * len(axes)
        )

    def slice(self, x, axis, start, size, step=1):
        shape, steps, starts = list(self.shape(x)), [1] * len(self.shape(x)), [0] * len(self.shape(x))
        shape[axis], steps[axis], starts[axis] = size, step, start
        return self.view(x, tuple(shape), range(len(shape)), steps, starts)

    def concat(self, axis, *inputs):
        return self.step(
            "concat", inputs, np.concatenate([self.expected[v] for v in inputs], axis), axis=axis
        )

    def pad(self, x, filler, shape, starts, steps):
        result = np.full(shape, self.expected[filler])
        places = zip(starts, steps, self.shape(x), strict=True)
        result[np.ix_(*(start + step * np.arange(size) for start, step, size in places))] = self.expected[x]
        return self.step("pad", [x, filler], result, starts=tuple(starts), steps=tuple(steps))

    def reduce(self, function, x, *axes):
        array = widened(self.expected[x])
        start = array.dtype.type(identity(function, array.dtype.name))
        with np.errstate(all="ignore"):
            result = FOLDS[function].reduce(array, axes, array.dtype, keepdims=True, initial=start)
            return self.step(
                "reduce", [x], np.asarray(result).astype(self.expected[x].dtype), function=function
            )

    def matmul(self, x, y):
        result = widened(self.expected[x]) @ widened(self.expected[y])
        return self.step("matmul", [x, y], result.astype(self.expected[x].dtype))

    def gather(self, x, index, axis):
        result = np.take_along_axis(self.expected[x], self.expected[index], axis)
        return self.step("gather", [x, index], result, axis=axis)

    def scatter(self, function, x, index, updates, axis):
        result, shape = widened(self.expected[x]).copy(), self.shape(updates)
        places = list(np.indices(shape))
        places[axis] = np.broadcast_to(self.expected[index], shape)
        if function == "assign":
            result[tuple(places)] = self.expected[updates]
        else:
            FOLDS[function].at(result, tuple(places), widened(self.expected[updates]))
        result = result.astype(self.expected[x].dtype)
        return self.step("scatter", [x, index, updates], result, function=function, axis=axis)

    def scan(self, function, x, axis):
        array = widened(self.expected[x])
        result = FOLDS[function].accumulate(array, axis, array.dtype).astype(self.expected[x].dtype)
        return self.step("scan", [x], result, function=function, axis=axis)

    def argsort(self, x, axis, descending):
        array = widened(self.expected[x])
        ranks = np.unique(array, return_inverse=True)[1].reshape(array.shape)
        result = np.argsort(-ranks if descending else ranks, axis, stable=True)
        return self.step("argsort", [x], result, axis=axis, descending=descending)

    def conv(self, x, weight, strides, dilations, groups, before, after):
        padded = np.pad(widened(self.expected[x]), [(0, 0), (0, 0), *zip(before, after, strict=True)])
        taps = widened(self.expected[weight])
        axes = list(zip(padded.shape[2:], taps.shape[2:], strides, dilations, strict=True))
        space = [(size - (count - 1) * dilation - 1) // stride + 1 for size, count, stride, dilation in axes]
        result = np.zeros((len(padded), groups, len(taps) // groups, math.prod(space)))
        for tap in itertools.product(*map(range, taps.shape[2:])):
            walks = zip(tap, dilations, strides, space, strict=True)
            window = padded[
                (..., *(slice(at * gap, at * gap + size * by, by) for at, gap, by, size in walks))
            ]
            filters = taps[(..., *tap)].reshape(groups, len(taps) // groups, taps.shape[1])
            result += filters @ window.reshape(len(padded), groups, taps.shape[1], math.prod(space))
        result = result.reshape(len(padded), len(taps), *space).astype(self.expected[x].dtype)
        attrs = {
            "strides": strides,
            "dilations": dilations,
            "groups": groups,
            "before": before,
            "after": after,
        }
        return self.step("conv", [x, weight], result, **attrs)

    def program(self, *outputs, backend=None):
        slots = {value: Slot(array.shape, array.dtype.name) for value, array in enumerate(self.expected)}
        constants = {value: backend.upload(a) if backend else a for value, a in self.constants.items()}
        return Program(slots, tuple(self.inputs), constants, tuple(self.steps), outputs)

    def plan(self, *outputs):
        return make_plan(
            without_dead_steps(self.program(*outputs)), dict.fromkeys([*self.inputs, *self.constants])
        )

    def build(self, *outputs, device="cpu"):
        backend = devices.backend(device)
        return build(self.program(*outputs, backend=backend), backend)

    def run(self, *outputs, device="cpu"):
        arrays = [devices.to_device(self.expected[value], device) for value in self.inputs]
        return [devices.to_numpy(result) for result in self.build(*outputs, device=device)(*arrays)]

    def check(self, *outputs, scale=1, device="cpu"):
        for value, result in zip(outputs, self.run(*outputs, device=device), strict=True):
            assert_close(result, self.expected[value], scale)
