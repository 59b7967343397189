import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import infermeta as im
from infermeta.language.evaluate.rule import Rule
from support.plans import functions_built
from support.rule_text import graph_of, node

prim = im.ops.prim


def counted(function):
    calls = []
    return im.jit(lambda *arguments: (calls.append(None), function(*arguments))[1]), calls


def test_jit_traces_once_for_all_sizes_an_empty_one_too():
    merged, traces = counted(lambda x: prim.reshape(x + 1, [x.shape[0] * x.shape[1]]))
    for shape in ((2, 3), (1, 1), (5, 2)):
        np.testing.assert_array_equal(merged(np.zeros(shape)), np.ones(shape).ravel(), strict=True)
    assert merged(np.zeros((0, 3))).shape == (0,)
    assert len(traces) == 1


def test_python_may_branch_on_a_size_or_on_data():
    by_size, traces = counted(lambda x: x * 2 if x.shape[0] > 2 else x * x.shape[0] ** -1.0)
    assert [by_size(np.ones(size))[0] for size in (3, 9, 2, 1, 2)] == [2, 2, 0.5, 1, 0.5]
    assert len(traces) == 3
    by_data, traces = counted(lambda x: x * 2 if x > 0 else -x)
    assert [by_data(np.array(value)) for value in (3.0, -1.0, 4.0, -5.0)] == [6, 1, 8, 5]
    assert len(traces) == 2


def test_a_size_that_data_fixes_needs_no_new_trace():
    positions, traces = counted(lambda x: prim.true_positions(x > 0) * 10)
    assert positions(np.array([1, 0, 1])).tolist() == [0, 20]
    assert positions(np.array([0, 1, 1, 1])).tolist() == [10, 20, 30]
    assert len(traces) == 1
    assert positions(np.array([0, 0])).tolist() == []


def test_jit_keeps_its_own_copy_of_an_array_that_it_closes_over():
    offset = np.ones(2)
    shifted = im.jit(lambda x: x + offset)
    shifted(np.zeros(2))
    offset[:] = 5
    assert shifted(np.zeros(2)).tolist() == [1, 1]


@pytest.fixture
def model(tmp_path):
    nodes = [node("prim.add", "x y", "sum"), node("prim.matmul", "sum w", "out", name="product")]
    inputs = {"x": "float64[n, k]", "y": "float64[n, 1]"}
    return graph_of(tmp_path, inputs, nodes, {"w": "float64[3, 20] = 1"})


def test_a_compiled_graph_runs_no_rule_for_new_sizes(model, monkeypatch):
    run = im.compile(model)
    run({"x": np.ones((2, 3)), "y": np.ones((2, 1))})
    monkeypatch.delattr(Rule, "validate")
    np.testing.assert_array_equal(run({"x": np.ones((7, 3)), "y": np.ones((7, 1))})[0], np.full((7, 20), 6.0))


def test_a_broken_contract_fails_with_the_message_of_check(model):
    (error,) = im.check(model, inputs={"x": [2, 4]}).errors
    run, bad = im.compile(model), {"x": np.ones((2, 4)), "y": np.ones((2, 1))}
    for _ in ("before a plan exists", "from the plan's guard"):
        with pytest.raises(ValueError) as caught:
            run(bad)
        assert str(caught.value) == error.message
        run({"x": np.ones((2, 3)), "y": np.ones((2, 1))})


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"x": np.ones((2, 3))}, r"needs the input y \(float64\[n, 1\]\)"),
        ({"xx": np.ones((2, 3))}, "did you mean x?"),
        ({"x": np.ones((2, 3)), "y": np.ones((4, 1))}, "where n is 2"),
        ({"x": np.ones(3), "y": np.ones((2, 1))}, r"x is float64\[3\], but the model takes float64\[n, k\]"),
        ({"x": np.ones((2, 3), "f"), "y": np.ones((2, 1))}, "x is float32"),
    ],
)
def test_inputs_that_do_not_fit_are_named(model, inputs, words):
    with pytest.raises(im.InfermetaError, match=words):
        im.compile(model)(inputs)


def test_every_op_that_cannot_run_is_listed_at_compile_time(tmp_path):
    graph = graph_of(tmp_path, {"x": "float32[2]"}, [node("my.first", "x", "a"), node("my.second", "a", "b")])
    with pytest.raises(im.InputError, match=r"my\.first, my\.second"):
        im.compile(graph)


def test_threads_share_a_compiled_graph(model):
    run = im.compile(model)

    def call(size):
        return run({"x": np.full((size, 3), float(size)), "y": np.zeros((size, 1))})[0].sum()

    sizes = [1, 5, 0, 9] * 25
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, sizes)) == [60 * size * size for size in sizes]


def test_the_plan_of_an_op_is_not_reused_for_another_attribute_or_number():
    assert [np.signbit(prim.full([1], zero, "float32"))[0] for zero in (0.0, -0.0) * 2] == [False, True] * 2
    assert [prim.add(np.ones(1), number)[0] for number in (1, 2, 1, 2)] == [2, 3, 2, 3]
    with pytest.raises(TypeError, match="must be int64"):
        prim.add(np.arange(2), 0.5)


@pytest.mark.parametrize(
    ("use", "is_symbolic"),
    [
        (abs, True),
        (lambda n: divmod(n, 3)[0] + divmod(9, n)[1] + 1, True),
        (lambda n: (n >> 1) + (n << 2) + ~n + round(n) + math.ceil(+n), True),
        (np.sqrt, False),
        (math.sqrt, False),
        (lambda n: (1 << n) + n.bit_length() + len(f"{n:03}"), False),
        (lambda n: np.float64(2) * n, False),
    ],
)
def test_a_dim_inside_jit_does_what_an_int_does(use, is_symbolic):
    scaled, traces = counted(lambda x: x / use(x.shape[-1]))
    for size in (4, 9):
        np.testing.assert_allclose(scaled(np.ones(size)), np.ones(size) / use(size))
    assert len(traces) == 1 or not is_symbolic


def test_an_op_is_planned_once_for_all_sizes_and_broadcasts(monkeypatch):
    built = functions_built(monkeypatch)
    for left, right in [((2, 3), (2, 3)), ((1, 5), (4, 1)), ((0, 1), (1, 7)), ((1, 1), (1, 1))]:
        x, y = np.full(left, 3, np.uint16), np.ones(right, np.uint16)
        np.testing.assert_array_equal(prim.bit_xor(x, y), x ^ y, strict=True)
    assert len(built) <= 1
    with pytest.raises(ValueError, match=r"\[2, 3\] and \[2, 4\] do not broadcast: 3 against 4"):
        prim.bit_xor(np.ones((2, 3), np.uint16), np.ones((2, 4), np.uint16))


def test_a_model_runs_inside_jit_and_grad(model):
    run, y = im.compile(model), np.ones((2, 1))
    total = im.jit(im.grad(lambda x: prim.reduce(run({"x": x, "y": y})[0], [0, 1], "sum")))
    np.testing.assert_array_equal(total(np.ones((2, 3))), np.full((2, 3), 20.0))
    with pytest.raises(ValueError, match=r"y is float64\[2, 1\], but the model takes"):
        total(np.ones((5, 3)))
