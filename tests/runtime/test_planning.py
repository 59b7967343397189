"""The planner: what it fuses, what it never copies, and that its plans mean what the program means."""

import gc
import random
import weakref

import numpy as np
import pytest

from infermeta.runtime.planning import planner
from infermeta.runtime.planning.constants import fold_constants
from infermeta.runtime.planning.plan import Fused
from support.plan_reference import run_plan
from support.programs import Builder, sample
from support.random_programs import random_program

SHAPE = (8, 50, 128)


def start(*shapes):
    builder = Builder()
    return builder, *(builder.input(sample(shape, "float32")) for shape in shapes)


def kinds(plan):
    return ["fused" if isinstance(launch, Fused) else launch.kind for launch in plan.launches]


@pytest.mark.parametrize("tuned_from", [0, 1 << 62])
@pytest.mark.parametrize("sizes", [(1, 2, 3, 4, 6), (0, 1, 2, 2, 3, 4)])
def test_plans_of_random_programs_give_the_right_values(monkeypatch, tuned_from, sizes):
    monkeypatch.setattr(planner, "TUNED_FROM", tuned_from)
    for seed in range(300):
        builder, outputs = random_program(random.Random(seed), sizes=sizes)
        results = run_plan(builder.plan(*outputs), [builder.expected[value] for value in builder.inputs])
        for value, result in zip(outputs, results, strict=True):
            np.testing.assert_array_equal(result, builder.expected[value], f"seed {seed}")


def test_softmax_is_one_kernel():
    b, x, mask = start(SHAPE, (8, 1, 128))
    x = b.map("add", x, mask)
    raised = b.map("exp", b.map("subtract", x, b.reduce("max", x, 2)))
    plan = b.plan(b.map("divide", raised, b.reduce("sum", raised, 2)))
    assert (kinds(plan), plan.arena_bytes) == (["fused"], 0)


def test_layer_norm_is_one_kernel_through_reshapes():
    b, x, scale = start(SHAPE, (128,))
    rows, count = b.reshape(x, 400, 128), b.fill(128)
    centred = b.map("subtract", rows, b.map("divide", b.reduce("sum", rows, 1), count))
    variance = b.map("divide", b.reduce("sum", b.map("multiply", centred, centred), 1), count)
    normal = b.map("divide", centred, b.map("sqrt", b.map("add", variance, b.fill(1e-5))))
    plan = b.plan(b.map("multiply", b.reshape(normal, *SHAPE), scale), b.reshape(variance, 400))
    assert (kinds(plan), plan.arena_bytes) == (["fused"], 0)


def test_the_halves_of_a_gradient_are_written_by_one_kernel():
    b, x, grad = start(SHAPE, (8, 50, 64))
    gate, value = b.slice(x, 2, 0, 64), b.slice(x, 2, 64, 64)
    shared = b.map("multiply", b.map("sigmoid", gate), grad)
    halves = b.map("multiply", shared, value), b.map("multiply", shared, gate)
    padded = [b.pad(half, b.fill(0), SHAPE, (0, 0, 64 * k), (1, 1, 1)) for k, half in enumerate(halves)]
    for whole in (b.concat(2, *halves), b.map("add", *padded)):
        plan = b.plan(whole)
        assert (kinds(plan), plan.arena_bytes) == (["fused"], 0)


def test_views_copy_nothing_and_dead_steps_go():
    b, x = start(SHAPE)
    b.scan("sum", x, 0)
    heads = b.transpose(b.reshape(b.slice(x, 1, 49, 25, -2), 8, 25, 8, 16), 0, 2, 1, 3)
    assert kinds(b.plan(b.matmul(heads, b.transpose(heads, 0, 1, 3, 2)))) == ["matmul"]


def test_a_scatter_into_a_value_that_nothing_else_reads_copies_nothing():
    b, x = start(SHAPE)
    index = b.input(np.zeros((8, 1, 1), np.int64))
    first = b.scatter("assign", b.map("exp", x), index, x, 0)
    second = b.scatter("sum", first, index, x, 0)
    assert kinds(b.plan(second)) == ["fused", "scatter", "scatter"]
    assert kinds(b.plan(first, second)) == ["fused", "scatter", "fused", "scatter"]


def test_small_programs_are_not_fused():
    b, x = start((2, 3))
    plan = b.plan(b.map("exp", b.map("negative", x)))
    assert (plan.tuned, kinds(plan)) == (False, ["fused", "fused"])


def test_a_chain_takes_turns_in_two_buffers():
    b, x = start((64, 64))
    for _ in range(10):
        x = b.scan("max", x, 0)
    assert b.plan(x).arena_bytes == 2 * 64 * 64 * 4


def test_a_folded_constant_is_shared_for_as_long_as_a_program_uses_it():
    weight, runs = sample((5,), "float32"), []

    def folded(rows, scale):
        b, x = start((rows, 5))
        derived = b.map("multiply", b.map("exp", b.constant(weight)), b.fill(scale))
        program = b.program(b.map("add", x, b.view(derived, (rows, 5), (-1, 0), (0, 1), (0,))))
        program = fold_constants(program, lambda part: runs.append(part) or [b.expected[derived].copy()])
        assert [step.kind for step in program.steps] == ["view", "map"]
        return program.constants[derived]

    first = folded(2, 3.0)
    assert folded(7, 3.0) is first and len(runs) == 1
    assert folded(2, 4.0) is not first
    reference = weakref.ref(first)
    del first
    gc.collect()
    assert reference() is None
