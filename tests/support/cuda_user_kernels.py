"""Checks of registered kernels, for the process whose `cuda` is a GPU or the simulator."""

import numba
import numpy as np
import pytest
from numba import cuda

import infermeta as im
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.runtime import devices
from infermeta.testing.guarded import Poison, Request, guarded_call
from support.rule_text import load_rules

RULES = """
ops:
  axpy:
    types: {T: [float32, complex64]}
    inputs: {x: T, y: {type: T, optional: true}}
    attrs: {gain: float}
    require: [{id: shape, that: x.rank == 1 and (y is None or y.shape == x.shape)}]
    outputs: {out: {shape: x.shape, dtype: T}}
    grad: {x: gain * out_grad, y: out_grad}
"""


def axpy_kernel():
    @cuda.jit
    def axpy(x, y, gain, out):
        at = cuda.grid(1)
        if at < out.size:
            out[at] = gain * x[at] + y[at]

    return axpy


def on_gpu(numbers, dtype="float32"):
    return im.to_device(np.array(numbers, dtype), "cuda")


def with_rules(check, folder):
    load_rules(folder, RULES)
    try:
        check()
    finally:
        DEFAULT.forget_files()


def bare_kernel():
    im.register_kernel("demo.axpy", axpy_kernel(), "cuda")
    function = im.jit(lambda x: im.ops.demo.axpy(-x, x, 3.0))
    for size in (0, 3, 129):
        assert im.to_numpy(function(on_gpu(range(size)))).tolist() == [-2 * at for at in range(size)]
    z = on_gpu([1j, 2], "complex64")
    assert im.to_numpy(im.ops.demo.axpy(z, z, 2.0)).tolist() == [3j, 6]
    x = on_gpu([1, 2])
    assert im.to_numpy(im.vjp(function, x)[1](x)[0]).tolist() == [-2, -4]
    with pytest.raises(im.InputError, match="cannot pass None to a kernel; register a Python function"):
        im.ops.demo.axpy(x, None, 2.0)


def function_that_launches():
    kernel = axpy_kernel()

    def launch(x, y, gain, out):
        kernel[out.size, 1](x, x if y is None else y, gain, out)

    im.register_kernel("demo.axpy", launch, "cuda")
    assert im.to_numpy(im.ops.demo.axpy(on_gpu([1, 2]), None, 2.0)).tolist() == [3, 6]


def between_guards():
    x, poison = np.float32([1, 2]), Poison(3, 4, 5)
    request = Request((x, x, 2.0, im.Meta([2], "float32")), poison)
    given, _, out = guarded_call(devices.backend("cuda"), axpy_kernel(), request)
    assert (given.array.tolist(), out.array.tolist()) == ([1, 2], [3, 6])
    assert (set(given.after), set(out.before), set(out.after)) == ({3}, {4}, {4})


def kernels_of_the_other_device():
    im.register_kernel("demo.axpy", axpy_kernel(), "cpu")
    im.register_kernel("demo.axpy", numba.njit(lambda x, y, gain, out: None), "cuda")
    for x, right in ((np.ones(1, np.float32), "cuda"), (on_gpu([1]), "cpu")):
        with pytest.raises(im.InputError, match=f'register it with device="{right}"'):
            im.ops.demo.axpy(x, x, 2.0)
