"""How often Python must write a launch again as sizes vary. No kernel is compiled or run."""

import random

import numpy as np
import pytest

from infermeta.planner import planner
from infermeta.runtime.executable import build
from infermeta_numba.gpu import calls
from infermeta_numba.gpu.device import CudaBackend
from support.cuda_devices import IdleMachine
from support.cuda_sizes import SIZED, of_matrix


@pytest.fixture
def counted(monkeypatch):
    """`counted(name)` gives a function of a shape, which tells how many launches Python wrote, and the kernels."""
    monkeypatch.setattr(planner, "TUNED_FROM", 0)
    written, records_of = [], calls.records_of
    monkeypatch.setattr(calls, "records_of", lambda *given: written.append(given) or records_of(*given))

    def counting(name):
        machine, (builder, outputs) = IdleMachine(), of_matrix(SIZED[name])
        backend = CudaBackend(machine)
        run = build(builder.function(*outputs), backend, builder.hints)

        def call(shape, address=256):
            written.clear()
            machine.launched.clear()
            run(backend.adopt((address, tuple(shape), np.dtype(np.float32))))
            return len(written), machine.launched[:]

        return call

    return counting


@pytest.mark.parametrize("name", [name for name in SIZED if name != "branch"])
def test_variants_stay_few_as_sizes_vary(counted, name):
    call, rng = counted(name), random.Random(0)
    written = [call([int(2 ** rng.uniform(0, 14)) for _ in range(2)])[0] for _ in range(3000)]
    assert np.count_nonzero(written) < 80 and np.count_nonzero(written[2000:]) < 5


@pytest.mark.parametrize("name", ["elements", "softmax", "products", "indexing"])
def test_a_like_size_is_served_without_python(counted, name):
    call = counted(name)
    assert call((96, 400))[0]
    assert not any(call(shape)[0] for shape in [(112, 400), (48, 432), (304, 352)])


def test_each_call_chooses_its_own_accesses_and_indices(counted):
    call = counted("softmax")
    for _ in range(2):
        (wide,), (narrow,), (far,) = (call(*each)[1] for each in [[(9, 64)], [(9, 64), 260], [(1 << 25, 64)]])
        assert "load_float32x4" in wide and "load_float32x" not in narrow and "load_float32x4" in far
        assert "mad_int64" not in wide + narrow and "mad_int32" not in far
