"""Registered kernels of numba.cuda: on a GPU or the simulator, and as compiled PTX on the stand-in."""

import struct
from contextlib import nullcontext

import numpy as np
import pytest
from numba import cuda
from numba.cuda.cudadrv import devices

import infermeta as im
from support import cuda_user_kernels as checks
from support.cuda_devices import STAND_IN
from support.ptx_machine import Launch, Program
from support.rule_text import load_rules


@pytest.mark.skipif(STAND_IN, reason="the stand-in knows only the machine code of our own kernels")
@pytest.mark.parametrize(
    "check",
    [
        checks.bare_kernel,
        checks.function_that_launches,
        checks.between_guards,
        checks.kernels_of_the_other_device,
    ],
)
def test_on_the_device(on_device, check, tmp_path):
    on_device(checks.with_rules, check, tmp_path, tuned=False)


def words_of(argument):
    """As numba passes an argument to a kernel."""
    if isinstance(argument, float):
        return struct.unpack("Q", struct.pack("d", argument))
    address = argument.__cuda_array_interface__["data"][0]
    return 0, 0, argument.size, argument.dtype.itemsize, address, *argument.shape, *argument.strides


def test_numba_gets_arrays_over_the_plans_memory_and_a_grid_that_covers_them(gpu, monkeypatch, tmp_path):
    grids = []

    def interpreted(kernel, grid):
        def launch(*arguments):
            assert gpu.depth, "our context is not current"
            types = tuple(map(kernel.typeof_pyval, arguments))
            program = Program(cuda.compile_ptx(kernel.py_func, types, cc=(9, 0), launch_bounds=grid[1])[0])
            gpu.drain()
            Launch(program, *grid, [word for each in arguments for word in words_of(each)], gpu.memory).run()

        grids.append(grid)
        return launch

    # numba reaches the driver by ways of its own, which the stand-in does not cover.
    kernel = checks.axpy_kernel()
    monkeypatch.setattr(type(kernel), "__getitem__", interpreted)
    monkeypatch.setattr(devices._runtime, "ensure_context", nullcontext)
    monkeypatch.setattr(cuda.api, "current_context", lambda: None)
    load_rules(tmp_path, checks.RULES)
    im.register_kernel("demo.axpy", kernel, "cuda")
    x = checks.on_gpu(range(129))
    result = im.ops.demo.axpy(x, x, 2.0)
    assert (grids, gpu.calls["MemcpyDtoH"]) == ([(2, 128)], 0)
    np.testing.assert_array_equal(im.to_numpy(result), 3 * np.arange(129))
