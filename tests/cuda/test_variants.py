"""How often Python must write a launch again as sizes vary. No kernel is compiled or run."""

import random
from itertools import count

import numpy as np
import pytest

from infermeta.planner import planner
from infermeta.runtime.executable import build
from infermeta_numba.gpu import calls
from infermeta_numba.gpu.commands import PRODUCT, records_in
from infermeta_numba.gpu.device import CudaBackend
from infermeta_numba.gpu.machine import Geometry
from support.cuda_sizes import SIZED, of_matrix
from support.mock_gpu import Interface


class CountingMachine:
    geometry = Geometry(32, 256, 132 * 2048, 1 << 20)
    is_simulated = False

    def __init__(self):
        self.sources, self.launched, self._addresses = {}, [], count(1 << 40, 1 << 40)

    def allocate(self, size):
        return next(self._addresses)

    def has_blas(self):
        return True

    def kernel_number(self, source):
        return self.sources.setdefault(source, len(self.sources))

    def segment(self):
        return lambda queue: self.launched.extend(n for n, _, _ in records_in(memoryview(queue).cast("q")))

    def fill(self, *_):
        pass

    accept = copy = fill


@pytest.fixture
def counted(monkeypatch):
    """`counted(name)` gives a function of a shape, which tells how many launches Python wrote, and the kernels."""
    monkeypatch.setattr(planner, "TUNED_FROM", 0)
    written, records_of = [], calls.records_of
    monkeypatch.setattr(calls, "records_of", lambda *given: written.append(given) or records_of(*given))

    def counting(name):
        machine, (builder, outputs) = CountingMachine(), of_matrix(SIZED[name])
        backend = CudaBackend(machine)
        run = build(builder.function(*outputs), backend, builder.hints)

        def call(shape, address=256):
            written.clear()
            machine.launched.clear()
            run(backend.adopt(Interface(address, shape)))
            sources = list(machine.sources)
            return len(written), [sources[number] for number in machine.launched if number != PRODUCT]

        return call

    return counting


@pytest.mark.parametrize("name", [name for name in SIZED if name != "branch"])
def test_variants_stay_few_as_sizes_vary(counted, name):
    call, rng = counted(name), random.Random(0)
    written = [call([int(2 ** rng.uniform(0, 14)) for _ in range(2)])[0] for _ in range(3000)]
    assert np.count_nonzero(written) < 60 and np.count_nonzero(written[2000:]) < 5


@pytest.mark.parametrize("name", ["elements", "softmax", "products", "indexing"])
def test_a_like_size_is_served_without_python(counted, name):
    call = counted(name)
    assert call((96, 64))[0]
    assert not any(call(shape)[0] for shape in [(112, 64), (16, 640), (304, 32)])


def test_each_call_chooses_its_own_accesses_and_indices(counted):
    call = counted("softmax")
    for _ in range(2):
        (wide,), (narrow,), (far,) = (call(*each)[1] for each in [[(9, 64)], [(9, 64), 260], [(1 << 25, 64)]])
        assert "load_float32x4" in wide and "load_float32x" not in narrow and "load_float32x4" in far
        assert "mad_int64" not in wide + narrow and "mad_int32" not in far
