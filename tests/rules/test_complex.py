"""The prim ops on complex numbers, against NumPy."""

import numpy as np
import pytest

import infermeta as im
from infermeta.support.errors import UnsupportedError

prim = im.ops.prim
RANDOM = np.random.default_rng(0)


def drawn(*shape):
    return RANDOM.normal(size=shape) + 1j * RANDOM.normal(size=shape)


FUNCTIONS = {
    **{
        name: getattr(np, name)
        for name in ("negative", "abs", "sqrt", "exp", "expm1", "log", "log1p", "round")
    },
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: getattr(np, name) for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh")},
    **{name: getattr(np, name) for name in ("real", "imag", "angle", "conj")},
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}
# Both sides of the branch cuts, which lie on the axes.
ON_THE_AXES = np.array(
    [
        complex(*pair[::way])
        for size in (-2, -0.5, 0.5, 2)
        for pair in ((size, 0.0), (size, -0.0))
        for way in (1, -1)
    ]
)


def assert_gradient(function, *arrays):
    """Against finite differences of the real number that the cotangent makes of the result."""
    result, pullback = im.vjp(function, *arrays)
    seed = drawn(*result.shape) if np.iscomplexobj(result) else RANDOM.normal(size=result.shape)
    for at, gradient in enumerate(pullback(np.asarray(seed))):
        way = drawn(*gradient.shape) if np.iscomplexobj(arrays[at]) else RANDOM.normal(size=gradient.shape)
        ends = [function(*arrays[:at], arrays[at] + step * way, *arrays[at + 1 :]) for step in (1e-6, -1e-6)]
        slope = np.vdot(seed, (ends[0] - ends[1]) / 2e-6).real
        assert gradient.dtype == arrays[at].dtype
        assert np.vdot(gradient, way).real == pytest.approx(slope, rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_of_each_element(name):
    x = np.concatenate([drawn(20) * 2, ON_THE_AXES, [0]])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(getattr(prim, name)(x), FUNCTIONS[name](x), atol=1e-12)
    assert_gradient(getattr(prim, name), x[:20])


def test_small_and_large_numbers_keep_their_digits():
    small, large = np.array([1e-20 + 2e-20j]), np.array([3e200 + 4e200j])
    for name in ("expm1", "log1p", "asinh", "atanh", "tanh"):
        np.testing.assert_allclose(getattr(prim, name)(small), small)
    np.testing.assert_allclose(prim.abs(large), 5e200)
    np.testing.assert_allclose(prim.divide(large, large), 1)
    np.testing.assert_allclose(prim.asinh(-large), np.asinh(-large))


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide", "power"])
def test_arithmetic_broadcasts(name):
    x, y = drawn(3, 1), drawn(2)
    np.testing.assert_allclose(getattr(prim, name)(x, y), getattr(np, name)(x, y))
    assert_gradient(getattr(prim, name), x, y)


INDEX = np.array([2, 0, 2])
CALLS = {
    "transpose": (lambda x: prim.transpose(x, [1, 0]), lambda x: x.T),
    "border": (
        lambda x: prim.border(x, 2, [1, 0], [0, 0]),
        lambda x: np.pad(x, [(1, 0), (0, 0)], constant_values=2),
    ),
    "concat": (lambda x: prim.concat([x, x], 1), lambda x: np.hstack([x, x])),
    "take": (lambda x: prim.take(x, INDEX, 1), lambda x: x[:, INDEX]),
    "sum": (lambda x: prim.reduce(x, [1], "sum"), lambda x: x.sum(1)),
    "prod": (lambda x: prim.reduce(x, [0, 1], "prod"), np.prod),
    "running prod": (lambda x: prim.scan(x, 1, "prod"), lambda x: x.cumprod(1)),
    "matmul": (lambda x: prim.matmul(x, prim.swap_axes(x)), lambda x: x @ x.T),
    "where": (
        lambda x: prim.where(prim.less(prim.real(x), 0), x, 1.5),
        lambda x: np.where(x.real < 0, x, 1.5),
    ),
    "cast": (lambda x: prim.cast(prim.cast(x, "float64"), "complex128"), lambda x: x.real + 0j),
    "fft": (lambda x: prim.fft(x, 1), np.fft.fft),
    "inverse fft": (lambda x: prim.fft(x, 0, True), lambda x: np.fft.ifft(x, axis=0, norm="forward")),
}


@pytest.mark.parametrize("name", CALLS)
def test_an_op_on_axes(name):
    function, expected = CALLS[name]
    x = drawn(4, 5)
    np.testing.assert_allclose(function(x), expected(x))
    np.testing.assert_allclose(function(x[::-1, 1:]), expected(x[::-1, 1:]))
    assert_gradient(function, x)


def test_a_second_gradient():
    def first(x):
        return im.vjp(lambda x: prim.abs(prim.fft(x * x, 0)), x)[1](np.arange(3.0))[0]

    assert_gradient(first, drawn(3))


def test_a_compiled_function_holds_complex_constants_and_takes_any_size():
    turn = np.array(1j, np.complex64)
    function = im.jit(lambda x: prim.fft(x * turn + 1, 0))
    for size in (3, 1, 0):
        x = drawn(size).astype(np.complex64)
        result = function(x)
        assert result.dtype == np.complex64
        np.testing.assert_allclose(result, np.fft.fft(x * 1j + 1) if size else x, rtol=1e-5)


def test_complex_numbers_have_no_greatest():
    with pytest.raises(UnsupportedError, match="no order"):
        prim.reduce(drawn(2), [0], "max")
