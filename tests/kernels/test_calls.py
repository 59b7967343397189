"""What a call holds while it runs, and gives back however it ends."""

import gc
import signal
import sys
import threading
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

from infermeta.support.errors import RuleIndexError, RuleValueError
from infermeta.symbolic.conditions import equal, negate
from infermeta_numba.cpu import device
from infermeta_numba.shared.loaded_program import LoadedProgram
from support.grids import arrays_at, outcome
from support.plan_reference import run_function
from support.programs import Builder

LENGTH = 50_000


def failing(interrupt):
    """Its second input picks how it fails: 1 by a check, 2 by an index, 3 in a foreign kernel, or 0 not at all."""
    b = Builder()
    (n,) = b.symbols("n")
    x, choice = b.parameter((n,), "int64"), b.parameter((1,), "int64")
    (way,) = b.read(choice)
    b.require(negate(equal(way, 1)), "refused")
    (y,) = b.extern(interrupt, [choice, b.map("negative", x)], ((n,), "int64"))
    index = b.map("multiply", b.cast(b.map("equal", choice, b.fill(2, "int64")), "int64"), b.fill(n, "int64"))
    return b, (b.map("abs", y), b.gather(x, index, 0))


def interrupted_at_3(choice, x, out):
    if choice[0] == 3:
        raise KeyboardInterrupt
    out[...] = x


@pytest.mark.parametrize("step", [1, 2], ids=["dense", "strided"])
@pytest.mark.parametrize(
    ("way", "error"), [(0, None), (1, RuleValueError), (2, RuleIndexError), (3, KeyboardInterrupt)]
)
def test_a_call_leaks_no_output_no_frame_and_no_reference(way, error, step):
    b, outputs = failing(interrupted_at_3)
    run, x, choice = b.build(*outputs), np.arange(step * LENGTH)[::step], np.array([way])

    def call():
        try:
            run(x, choice)
        except (KeyboardInterrupt, RuleValueError, RuleIndexError) as raised:
            return type(raised)

    def counts():
        gc.collect()
        return len(device._frames), *map(
            sys.getrefcount, (x, choice, x.dtype, run, run.__self__, *run.__self__)
        )

    assert call() is error
    tracemalloc.start()
    try:
        before, held = counts(), tracemalloc.get_traced_memory()[0]
        for _ in range(300):
            assert call() is error
        assert counts() == before
        assert tracemalloc.get_traced_memory()[0] - held < 300 * 16
    finally:
        tracemalloc.stop()
    assert run(x, np.array([0]))[0].tolist() == x.tolist()


def test_outputs_and_inputs_go_with_their_last_user():
    b, outputs = failing(interrupted_at_3)
    run, x = b.build(*outputs), np.arange(LENGTH)
    references = [weakref.ref(each) for each in (x, *run(x, np.array([0])))]
    del x
    assert [reference() for reference in references] == [None] * 3


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer that sends a signal")
@pytest.mark.parametrize("length", [0, 3, LENGTH])
def test_ctrl_c_ends_a_loop_that_never_would(length):
    b = Builder()
    x, (turns,) = b.parameter(b.symbols("n"), "int64"), b.read(b.parameter((1,), "int64"))
    run = b.build(b.loop(turns, lambda turn, state: [b.map("negative", state)], [x])[0])
    array = np.arange(length)
    run(array, np.array([2]))
    frames, handler = len(device._frames), signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            # It comes again, in case a callback of the collector swallows the first.
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.02, 5)
            run(array, np.array([2**62]))
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, handler)
    assert (run(array, np.array([3]))[0].tolist(), len(device._frames)) == ((-array).tolist(), frames)


def test_ctrl_c_while_a_variant_is_added_leaves_the_function_sound(monkeypatch):
    b, outputs = failing(interrupted_at_3)
    run, place, attempts = b.build(*outputs), LoadedProgram._place, []

    def every_other_time(*given):
        attempts.append(given[1])
        if len(attempts) % 2:
            raise KeyboardInterrupt
        return place(*given)

    monkeypatch.setattr(LoadedProgram, "_place", every_other_time)
    for x in (np.arange(3), np.arange(1), np.arange(LENGTH)):
        results = None
        while results is None:
            with suppress(KeyboardInterrupt):
                results = run(x, np.array([0]))
        assert [each.tolist() for each in results] == [x.tolist(), [0]]
    assert len(attempts) > 6


def test_threads_at_different_sizes_share_one_function_from_its_first_call():
    b = Builder()
    n, m = b.symbols("n m")
    x = b.parameter((n, m), "int64")
    b.require(negate(equal(n, 4)), "not ", n, " by ", m)

    def body(turn, state):
        shifted = b.map("add", b.scan("sum", state, 1), b.fill(turn + m, "int64"))
        return [b.gather(shifted, b.fill(n - 1 + m // 5000, "int64", (n, 1)), 0), b.reduce("sum", shifted, 1)]

    outputs = b.loop(n, body, [x])[:2]
    run, function, together = b.build(*outputs), b.written(*outputs), threading.Barrier(4)
    calls = [arrays_at(b, {"n": n, "m": m}) for n in (0, 1, 4, 7) for m in (0, 1, 9, 4999, 5000)]
    calls += [[np.asfortranarray(x)] for (x,) in calls]
    expected = [comparable(outcome(run_function, function, arrays)) for arrays in calls]

    def work(first):
        together.wait()
        order = [(first + 7 * turn) % len(calls) for turn in range(3 * len(calls))]
        return [at for at in order if comparable(outcome(run, *calls[at])) != expected[at]]

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(work, (0, 11, 22, 33))) == [[]] * 4


def comparable(result):
    return str(result) if isinstance(result, Exception) else [(each.shape, each.tobytes()) for each in result]
