"""Registered kernels. Most are plain functions, which cost no compiling and can say what they were given."""

import traceback

import numba
import numpy as np
import pytest

import infermeta as im
from infermeta.testing import check_kernel
from support.plans import functions_built
from support.rule_text import graph_of, load_rules, node

RULES = """
ops:
  scale:
    types: {T: [floats, complexes]}
    inputs: {x: T}
    attrs: {gain: {type: float, operand: float64}}
    operands: [x, gain]
    require: [{id: rank, that: x.rank >= 1}]
    outputs: {out: {shape: x.shape, dtype: T}}
  scale_by_rule:
    extends: scale
    compute: {out: x * gain}
  square:
    inputs: {x: float64}
    outputs: {out: {shape: x.shape, dtype: float64}}
    grad: {x: 2 * x * out_grad}
  mean:
    inputs: {x: float64}
    outputs: {out: {shape: "[]", dtype: float64}}
    compute: {out: "demo.total(demo.scale(x, 1 / max(x.numel, 1)), x.numel, x.numel > 2)"}
  total:
    inputs: {x: float64}
    attrs: {count: int, many: bool}
    outputs: {out: {shape: "[]", dtype: float64}}
  mixed:
    inputs: {parts: {type: float64, list: true}, bias: {type: float64, optional: true}}
    attrs: {axes: "list[int]", mode: {type: str, default: fast}}
    outputs:
      copies: {for: part in parts, shape: part.shape, dtype: float64}
      extra: {when: bias is not None, shape: bias.shape, dtype: float64}
  pick:
    inputs: {x: float64, index: int64}
    require: [{id: rank, that: x.rank == 1}]
    data: {index: {indexes: "x.shape[0]"}}
    outputs: {out: {shape: index.shape, dtype: float64}}
  pick_pairs:
    inputs: {x: float64, index: int64}
    require: [{id: rank, that: "x.rank == index.rank == 2 and index.shape[1] == 2"}]
    data: {index: {indexes: x.shape, min: "0"}}
    outputs: {out: {shape: "index.shape[:1]", dtype: float64}}
  masked:
    inputs: {x: float64, mask: bool}
    require: [{id: shape, that: x.shape == mask.shape}]
    sizes: {count: {max: mask.numel, from: count_true(mask)}}
    outputs: {out: {shape: "[count]", dtype: float64}}
"""
X = np.arange(6.0).reshape(2, 3)
demo = None


@pytest.fixture(autouse=True)
def rules(tmp_path):
    global demo
    load_rules(tmp_path, RULES)
    demo = im.ops.demo


def scale(x, gain, out):
    out[...] = x * gain


def square(x, out):
    out[...] = x * x


def never(*arguments):
    raise AssertionError("the kernel was called")


def test_a_numba_kernel_serves_every_size_with_one_plan(monkeypatch):
    kernel = numba.njit(lambda x, gain, out: out.fill(x.size * gain))
    im.register_kernel("demo.scale", kernel)
    built, function = functions_built(monkeypatch), im.jit(lambda x: demo.scale(-x, 2.0))
    for shape in [(2, 3), (1, 1), (0, 4), (40, 7)]:
        np.testing.assert_array_equal(function(np.ones(shape)), np.full(shape, 2.0 * np.prod(shape)))
    assert len(built) == len(kernel.signatures) == 1


def test_a_numba_kernel_may_list_its_signatures():
    im.register_kernel("demo.square", numba.njit("void(f8[::1], f8[::1])")(lambda x, out: out.fill(x[1])))
    assert demo.square(np.arange(2.0)).tolist() == [1, 1]


def test_the_rule_refuses_before_the_kernel_is_called():
    im.register_kernel("demo.scale", never)
    with pytest.raises(im.RuleError, match=r"\[rank\]"):
        demo.scale(np.array(1.0), 2.0)


def test_the_kernel_is_skipped_only_when_all_outputs_are_empty():
    im.register_kernel("demo.scale", never)
    assert demo.scale(np.ones((0, 3)), 2.0).shape == (0, 3)
    im.register_kernel("demo.total", lambda x, count, many, out: out.fill(x.size + 7))
    assert demo.total(np.ones(0), 0, False) == 7


@pytest.mark.parametrize("x", [X.T, X[:, ::-2], np.broadcast_to(X[0], (4, 3)), X * 1j, (X + 1j).T])
def test_inputs_arrive_dense_and_read_only(x):
    def kernel(x, gain, out):
        assert x.flags.c_contiguous and not x.flags.writeable
        scale(x, gain, out)

    im.register_kernel("demo.scale", kernel)
    np.testing.assert_array_equal(demo.scale(x, 3.0), 3 * x)


def test_lists_are_tuples_and_what_is_absent_is_none():
    seen = []

    def kernel(parts, bias, axes, mode, copies, extra):
        seen.append((type(parts), bias is None, axes, mode, type(copies), extra is None))
        for source, target in zip((*parts, bias), (*copies, extra), strict=True):
            if source is not None:
                target[...] = source

    im.register_kernel("demo.mixed", kernel)
    copies, extra = demo.mixed([X, X[0]], axes=[1, 0])
    assert ([copy.tolist() for copy in copies], extra) == ([X.tolist(), [0, 1, 2]], None)
    assert demo.mixed([X[:0]], X[1], [], "exact")[1].tolist() == [3, 4, 5]
    assert seen == [(tuple, True, (1, 0), "fast", tuple, True), (tuple, False, (), "exact", tuple, False)]


def test_attributes_that_hang_on_sizes_need_no_other_plan(monkeypatch):
    seen = []
    im.register_kernel("demo.scale", scale)
    im.register_kernel("demo.total", lambda x, *rest: seen.append(repr(rest[:2])) or rest[2].fill(x.sum()))
    built = functions_built(monkeypatch)
    assert [demo.mean(np.arange(count, dtype=float)) for count in (2, 4)] == [0.5, 1.5]
    assert (seen, len(built)) == (["(2, False)", "(4, True)"], 1)


def test_a_size_may_come_from_data():
    im.register_kernel("demo.masked", lambda x, mask, out: np.copyto(out, x[mask]))
    assert [demo.masked(X, bound < X).tolist() for bound in (3, 9)] == [[4, 5], []]


def test_a_graph_runs_it_with_an_attribute_that_is_fed(tmp_path, monkeypatch):
    graph = graph_of(tmp_path, {"x": "float64[n, 3]", "g": "float64[]"}, [node("demo.scale", "x g", "y")])
    with pytest.raises(im.InputError, match=r"no compute for: demo.scale"):
        im.compile(graph)
    im.register_kernel("demo.scale", scale)
    model, built = im.compile(graph), functions_built(monkeypatch)
    for x, gain in ((X, 2.0), (X[:1], -0.5)):
        np.testing.assert_array_equal(model({"x": x, "g": np.array(gain)})[0], x * gain)
    assert len(built) == 1


def test_registering_again_reaches_functions_that_were_planned(tmp_path):
    model = im.compile(
        graph_of(tmp_path, {"x": "float64[2, 3]"}, [node("demo.scale_by_rule", "x", "y", gain=2.0)])
    )
    jitted = im.jit(lambda x: demo.scale_by_rule(x, 2.0))
    for kernel, wanted in (
        (lambda x, g, out: out.fill(1), 1),
        (lambda x, g, out: out.fill(2), 2),
        (None, 10),
    ):
        im.register_kernel("demo.scale_by_rule", kernel)
        for _ in range(2):
            results = demo.scale_by_rule(X, 2.0), jitted(X), model({"x": X})[0]
            assert [result[1, 2] for result in results] == [wanted] * 3


def test_a_kernel_outlives_a_reloaded_rule_that_has_its_parameters(tmp_path):
    im.register_kernel("demo.scale", scale)
    load_rules(tmp_path, RULES)
    assert demo.scale(X, 2.0)[1, 2] == 10
    load_rules(tmp_path, RULES.replace("gain", "factor"))
    with pytest.raises(im.InputError, match=r"registered for \(x, gain, out\), but the rule now has"):
        demo.scale(X, 2.0)


def test_other_dtypes_and_devices_are_left_to_compute():
    for op in ("demo.scale", "demo.scale_by_rule"):
        im.register_kernel(op, never, dtypes=np.float32)
        im.register_kernel(op, never, "cuda")
    assert demo.scale_by_rule(X, 2.0)[1, 2] == 10
    with pytest.raises(im.InputError, match="no compute, and no kernel is registered for float64 on cpu"):
        demo.scale(X, 2.0)


def test_half_floats_reach_only_a_kernel_that_asks_for_them():
    im.register_kernel("demo.scale", scale)
    with pytest.raises(im.InputError, match="no kernel is registered for float16"):
        demo.scale(X.astype(np.float16), 2.0)
    im.register_kernel("demo.scale", scale, dtypes=["float16"])
    assert demo.scale(X.astype(np.float16), 2.0)[1, 2] == 10


def slope(function):
    return lambda x: im.vjp(function, x)[1](1.0)[0]


def test_gradients_come_from_grad_or_from_compute(tmp_path):
    im.register_kernel("demo.square", square)
    im.register_kernel("demo.scale_by_rule", scale)
    function = slope(lambda x: demo.square(demo.scale_by_rule(x, 2.0)))
    for each in (function, im.jit(function)):
        np.testing.assert_array_equal(each(X), 8 * X)
    np.testing.assert_array_equal(demo.square_grad(X, X), 2 * X * X)
    assert im.check(graph_of(tmp_path, {"x": "float64[n]"}, [node("demo.square", "x", "y")]), grad=1).ok


def test_the_kernel_of_a_gradient_op_gives_the_first_order_and_the_rule_the_rest():
    im.register_kernel("demo.square", square)
    im.register_kernel("demo.square_grad", lambda x, out_grad, x_grad: x_grad.fill(-1))
    for transform in (lambda function: function, im.jit):
        assert (transform(slope(demo.square))(X) == -1).all()
        assert (transform(slope(slope(demo.square)))(X) == 2).all()
    assert (slope(lambda x: demo.square_grad(x, X))(X) == 2 * X).all()


def test_two_kernels_need_neither_grad_nor_compute():
    im.register_kernel("demo.scale", scale)
    function = slope(lambda x: demo.scale(x, 3.0))
    with pytest.raises(im.InputError, match="has no grad for x"):
        function(X)
    im.register_kernel("demo.scale_grad", lambda x, out_grad, gain, x_grad: scale(out_grad, gain, x_grad))
    assert (function(X) == 3).all()


def test_an_index_out_of_range_never_reaches_a_kernel(monkeypatch):
    im.register_kernel("demo.pick", lambda x, index, out: np.copyto(out, x[index]))
    im.register_kernel("demo.pick_grad", never)
    im.register_kernel("demo.pick_pairs", lambda x, index, out: np.copyto(out, x[tuple(index.T)]))
    built = functions_built(monkeypatch)
    assert demo.pick(X[1], np.array([-3, 2])).tolist() == [3, 5]
    assert demo.pick(np.ones(0), np.zeros(0, np.int64)).shape == (0,)
    assert demo.pick_pairs(X, np.array([[1, 2], [0, 0]])).tolist() == [5, 0]
    for op, *arguments in (
        (demo.pick, X[1], np.array([0, 3])),
        (demo.pick, X[1], np.array([-4])),
        (demo.pick, X[1], np.array([np.iinfo(np.int64).min])),
        (demo.pick_pairs, X, np.array([[2, 1]])),
        (demo.pick_pairs, X, np.array([[1, -1]])),
    ):
        with pytest.raises(IndexError, match=r"\[index-range\]: index runs from"):
            op(*arguments)
    assert len(built) == 2
    with pytest.raises(IndexError, match=r"\[index-range\]"):
        demo.pick_grad(X[1], np.array([3]), np.ones(1))


def test_an_error_of_the_kernel_is_passed_on_and_keeps_no_array():
    def kernel(x, out):
        if x.size == 6:
            raise KeyError("six")
        square(x, out)

    im.register_kernel("demo.square", kernel)
    with pytest.raises(KeyError, match="six") as raised:
        demo.square(X)
    assert raised.value.__notes__ == ["in the cpu kernel that is registered for demo.square"]
    frames = [frame for frame, _ in traceback.walk_tb(raised.tb)]
    assert (frames[-1].f_code.co_name, frames[-1].f_locals) == ("kernel", {})
    assert demo.square(X[:1]).tolist() == [[0, 1, 4]]


def test_a_kernel_may_return_its_outputs_and_nothing_else():
    im.register_kernel("demo.square", np.square)
    assert demo.square(X)[1, 2] == 25
    im.register_kernel("demo.square", lambda x, out: x * x)
    with pytest.raises(im.InputError, match="must write into its last arguments, but this one returns a new"):
        demo.square(X)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((scale, scale), {}, "an op is given by its name"),
        (("demo.scale", "scale"), {}, "a kernel is a function, not a str"),
        (("demo.scale", numba.njit(square)), {}, r"with \(x, gain, out\), but this one takes \(x, out\)"),
        (("demo.scale", scale, "gpu"), {}, "there is no device 'gpu', only cpu, cuda"),
        (("demo.scale", scale), {"dtypes": []}, "dtypes is empty"),
        (("demo.scale", scale), {"dtypes": ["int4"]}, "no kernel can take int4"),
        (("onnx.If", never), {}, "it takes a sub-graph"),
    ],
)
def test_a_kernel_that_could_never_be_called_is_refused(arguments, options, message):
    with pytest.raises(im.InputError, match=message):
        im.register_kernel(*arguments, **options)


def test_check_kernel_does_not_hold_a_registered_kernel_against_itself():
    im.register_kernel("demo.scale_by_rule", lambda x, gain, out: out.fill(99))
    with pytest.raises(AssertionError, match="result 0"):
        check_kernel("demo.scale_by_rule", demo.scale_by_rule, dtypes=["float64"], examples=10)
