"""The planner: what it fuses, what it never copies, and what it does once for all sizes."""

import gc
import math
import pickle
import random
import weakref

import numpy as np
import pytest

from infermeta.ir import dataflow
from infermeta.planner import launches
from infermeta.planner.memory import width_of
from infermeta.planner.plan import Segment, all_stages
from infermeta.planner.size_program.assembler import assemble
from infermeta.symbolic.conditions import any_of, at_most, equal
from support.programs import Builder, folded, sample
from support.random_functions import RandomFunction
from support.random_programs import random_program


@pytest.fixture(params=["numbers", "symbols"])
def b(request):
    """A builder, with the sizes of a batch of sequences."""
    builder = Builder()
    builder.batch, builder.length = (8, 50) if request.param == "numbers" else builder.symbols("n m", hint=30)
    builder.whole = (builder.batch, builder.length, 128)
    return builder


def segments(plan):
    return [stage for stage in all_stages(plan.stages) if isinstance(stage, Segment)]


def kinds(plan):
    return [type(launch).__name__ for segment in segments(plan) for launch in segment.launches]


def slots(plan):
    return [slot for segment in segments(plan) for slot in segment.slots]


def assert_one_kernel(plan, kind="Fused"):
    assert (kinds(plan), slots(plan)) == ([kind], [])


def test_softmax_is_one_kernel(b):
    x = b.map("add", b.parameter(b.whole), b.parameter((b.batch, 1, 128)))
    raised = b.map("exp", b.map("subtract", x, b.reduce("max", x, 2)))
    assert_one_kernel(b.plan(b.map("divide", raised, b.reduce("sum", raised, 2))))


def test_layer_norm_is_one_kernel_through_reshapes(b):
    x, scale, height = b.parameter(b.whole), b.parameter((128,)), b.batch * b.length
    rows, count = b.reshape(x, height, 128), b.fill(128)
    centred = b.map("subtract", rows, b.map("divide", b.reduce("sum", rows, 1), count))
    variance = b.map("divide", b.reduce("sum", b.map("multiply", centred, centred), 1), count)
    normal = b.map("divide", centred, b.map("sqrt", b.map("add", variance, b.fill(1e-5))))
    assert_one_kernel(
        b.plan(b.map("multiply", b.reshape(normal, *b.whole), scale), b.reshape(variance, height))
    )


def test_the_halves_of_a_gradient_are_written_by_one_kernel(b):
    x, grad = b.parameter(b.whole), b.parameter((b.batch, b.length, 64))
    gate, value = b.slice(x, 2, 0, 64), b.slice(x, 2, 64, 64)
    shared = b.map("multiply", b.map("sigmoid", gate), grad)
    halves = b.map("multiply", shared, value), b.map("multiply", shared, gate)
    padded = [b.pad(half, b.fill(0), b.whole, (0, 0, 64 * k), (1, 1, 1)) for k, half in enumerate(halves)]
    for whole in (b.concat(2, *halves), b.map("add", *padded)):
        assert_one_kernel(b.plan(whole))


def test_an_open_broadcast_and_its_gradient_are_one_kernel_each(b):
    (rows,) = b.symbols("rows")
    b.require(any_of([equal(rows, 1), equal(rows, b.length)]))
    x, y = b.parameter(b.whole), b.parameter((b.batch, rows, 128))
    product = b.map("multiply", b.map("exp", x), y, shape=b.whole)
    assert_one_kernel(b.plan(b.map("tanh", product)))
    assert_one_kernel(b.plan(b.reduce_to("sum", product, y.shape)), "OpenFused")


def test_views_copy_nothing_and_dead_steps_go(b):
    x, half = b.parameter(b.whole), (b.length + 1) // 2
    b.scan("sum", x, 0)
    heads = b.transpose(b.reshape(b.slice(x, 1, b.length - 1, half, -2), b.batch, half, 8, 16), 0, 2, 1, 3)
    assert_one_kernel(b.plan(b.matmul(heads, b.transpose(heads, 0, 1, 3, 2))), "MatMul")


def test_a_scatter_into_a_value_that_nothing_else_reads_copies_nothing(b):
    x, index = b.parameter(b.whole), b.parameter((b.batch, 1, 1), "int64")
    first = b.scatter("assign", b.map("exp", x), index, x, 0)
    second = b.scatter("sum", first, index, x, 0)
    assert kinds(b.plan(second)) == ["Fused", "Scatter", "Scatter"]
    assert kinds(b.plan(first, second)) == ["Fused", "Scatter", "Fused", "Scatter"]


def test_the_arms_of_a_branch_write_an_output_themselves(b):
    x, (flag,) = b.parameter(b.whole), b.symbols("flag")
    b.parameter((flag,))
    (y,) = b.branch(equal(flag, 1), lambda: [b.map("exp", x)], lambda: [b.scan("sum", x, 0)])
    assert kinds(b.plan(y)) == ["Fused", "Scan"]


def test_a_chain_takes_turns_in_two_buffers(b):
    x = b.parameter(b.whole)
    for _ in range(10):
        x = b.scan("max", x, 0)
    sizes = [{math.prod(each.shape) * width_of(each.dtype) for each in slot} for slot in slots(b.plan(x))]
    assert sizes == [{4 * math.prod(b.whole)}] * 2


def test_a_plan_is_tuned_by_what_is_large_at_every_size():
    b = Builder()
    (n,) = b.symbols("n", hint=1 << 20)
    x = b.parameter((n, 128))
    assert not b.plan(b.map("exp", x)).tuned
    assert b.plan(b.matmul(x, b.constant(sample((128, 128), "float32")))).tuned


def test_no_launch_writes_a_buffer_that_it_reads():
    seen = set()
    for seed in range(150):
        function = RandomFunction(random.Random(seed))
        for builder, outputs in (random_program(random.Random(seed)), (function.builder, function.results())):
            plan = builder.plan(*outputs)
            for launch in [launch for segment in segments(plan) for launch in segment.launches]:
                places = [plan.places.get(view.buffer) for view in launches.views_of(launch)]
                written = len(launch.stores) if hasattr(launch, "stores") else 1
                assert set(places[:written]).isdisjoint(places[written:]), seed
                seen.add(type(launch).__name__)
    assert seen == {"Fused", "OpenFused", "MatMul", "Gather", "Scatter", "Scan", "ArgSort", "Conv"}


def recurrence(turns):
    b = Builder()
    (n,) = b.symbols("n")
    turns = b.symbols("turns", hint=10**6)[0] if turns is None else turns
    steps, weight = b.parameter((turns, n, 8)), b.constant(sample((8, 8), "float32"))

    def body(turn, state):
        step = b.reshape(b.slice(steps, 0, turn, 1), n, 8)
        return [b.map("tanh", b.map("add", b.matmul(state, weight), step))] * 2

    return b.plan(*b.loop(turns, body, [b.fill(0, shape=(n, 8))])[:2])


def test_planning_a_loop_does_not_depend_on_its_count():
    plans = [recurrence(turns) for turns in (3, 10**6, None)]
    assert kinds(plans[0]) == kinds(plans[1]) == kinds(plans[2])
    assert kinds(plans[0]).count("MatMul") == 1
    few, many, any_number = (len(assemble(plan).words) for plan in plans)
    assert few == many and any_number < 1.25 * few


def test_a_plan_can_be_sent_to_another_process():
    plan = recurrence(None)
    assert assemble(pickle.loads(pickle.dumps(plan))).words == assemble(plan).words


def op_names(function):
    return [type(op).__name__ for op in dataflow.all_ops(function.body)]


def test_what_depends_on_weights_alone_is_folded_once_for_all_sizes():
    b, weight = Builder(), sample((5,), "float32")
    (n,) = b.symbols("n")
    derived = b.map("multiply", b.map("exp", b.constant(weight)), b.fill(3.0))
    rows = b.view(derived, (n, 5), (-1, 0), (0, 1), (0,))
    function = folded(b.function(b.map("add", b.parameter((n, 5)), rows), b.map("add", derived, b.fill(n))))
    assert op_names(function) == ["Weight", "AsStrided", "Map", "Fill", "Map"]
    np.testing.assert_allclose(function.body.ops[0].constant.read(), 3 * np.exp(weight), rtol=1e-6)


def test_a_weight_is_folded_inside_a_branch_but_an_index_into_it_is_not():
    b = Builder()
    (n,) = b.symbols("n")
    x, table, stray = b.parameter((n,)), b.constant(np.ones(2, np.float32)), b.constant(np.array([7]))
    (y,) = b.branch(at_most(n, 3), lambda: [b.gather(b.map("exp", table), stray, 0)], lambda: [x])
    assert op_names(folded(b.function(y))) == ["Weight", "If", "Weight", "Gather"]


def test_a_weight_lives_for_as_long_as_a_function_uses_it():
    b, weight = Builder(), sample((5,), "float32")
    x, constant = b.parameter((5,)), b.constant(weight)
    runs = [b.build(b.map("add", x, constant)), b.build(b.map("subtract", x, constant))]
    reference, expected = weakref.ref(weight), -weight
    del b, weight, runs[0]
    gc.collect()
    np.testing.assert_array_equal(runs[0](np.zeros(5, np.float32))[0], expected)
    assert reference() is not None
    runs.clear()
    gc.collect()
    assert reference() is None
