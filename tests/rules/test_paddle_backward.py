"""Paddle's own gradient ops, against the nodes that Paddle put into programs and ran.

paddle_results/record_backward.py adds to the data. INFERMETA_TEST_ALL=1 runs all calls, on kernels and not with NumPy.
"""

import re

import numpy as np
import pytest

import infermeta as im
from infermeta.language.evaluate.rule import DEFAULT, Registry
from infermeta.language.loading import load_files
from infermeta.language.syntax.specs import backward_name
from support.kernels import TEST_ALL
from support.paddle_results import BACKWARD, FOLDER, arrays_of, assert_as_recorded, read_calls, spelt_out

pytestmark = pytest.mark.usefixtures("without_compiling")
CALLS = read_calls(BACKWARD)
KNOWN_DIFFERENCES = {
    ("divide_double_grad", 100): "for complex numbers Paddle leaves out the conjugates",
    ("spectral_norm_grad", 0): "Paddle's formula has no sum over the cotangent, so it is no gradient",
    **dict.fromkeys(
        [("pad_double_grad", 2), ("pad_double_grad", 3), ("pad3d_double_grad", 2)],
        "Paddle fills the border with pad_value, where the gradient is 0",
    ),
    **dict.fromkeys(
        [("einsum_grad", 1), ("einsum_grad", 2)],
        "its operands are scratch results, which Paddle's einsum fills in another way than the rule",
    ),
}
FORWARD_CALLS = [call for path in sorted(FOLDER.glob("*.jsonl")) for call in read_calls(path)]


def forward_of(op):
    return re.sub("(_double|_triple|_grad)?_grad$", "", op)


OPS = [op.removeprefix("paddle.") for op in DEFAULT.names("backward") if DEFAULT.find(forward_of(op))]
# test_paddle_formulas.py has the ops that Paddle cannot run on a CPU.
RECORDED_FORWARD = {call["op"] for call in FORWARD_CALLS}
NOT_RECORDED = sorted(
    {
        op
        for op in OPS
        if DEFAULT.rule(f"paddle.{forward_of(op)}").name.removeprefix("paddle.") in RECORDED_FORWARD
    }
    - {call["op"] for call in CALLS}
)
TESTED_APART = {
    "exponential__grad",
    "random_grad",
    "abs_triple_grad",
    "index_elementwise_get_double_grad",
    "rms_norm_grad",
    "roi_align_grad",
}


def rule_of(op):
    return DEFAULT.rule(f"paddle.{backward_name(op)}")


def results_of(op, arguments):
    results = getattr(im.ops.paddle, op)(**arguments)
    names = DEFAULT.rule(f"paddle.{op}").output_names
    return dict(zip(names, results if len(names) > 1 else [results], strict=True))


def test_each_gradient_op_of_an_op_with_a_rule_has_one():
    assert len(OPS) > 240
    for op in OPS:
        entry, rule = DEFAULT.backward_entry(f"paddle.{op}"), rule_of(op)
        assert (rule.signature.operands, rule.output_names) == (list(entry.takes), list(entry.gives)), op


def chosen_calls():
    """By default, one for each op that is only derived, since the forward op's own calls test the rest."""
    seen = set()
    for call in CALLS:
        op, reason = call["op"], KNOWN_DIFFERENCES.get((call["op"], call["id"]))
        is_written = DEFAULT.backward_entry(f"paddle.{op}").stated != {"takes", "gives"}
        if TEST_ALL or reason or is_written or op not in seen:
            marks = [pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True)] if reason else []
            yield pytest.param(call, id=f"{op}-{call['id']}", marks=marks)
        seen.add(op)


@pytest.mark.parametrize("call", list(chosen_calls()))
def test_results(call):
    assert rule_of(call["op"]).signature.operands == list(call["inputs"])
    arguments = {name: arrays_of(text) for name, text in call["inputs"].items()}
    results = results_of(backward_name(call["op"]), arguments | call["attrs"])
    assert list(results) == list(call["outputs"])
    for name, text in call["outputs"].items():
        if text is not None:
            assert_as_recorded(results[name], text)


@pytest.mark.parametrize("op", [op for op in NOT_RECORDED if op not in TESTED_APART])
def test_an_op_that_no_program_held_agrees_with_the_derived_op(op):
    """Paddle writes these as other ops, or has no CPU kernel for them."""
    forward, random = DEFAULT.rule(forward_of(f"paddle.{op}")), np.random.default_rng(0)
    calls = [call for call in FORWARD_CALLS if f"paddle.{call['op']}" == forward.name and "grads" in call]
    call = next(call for call in calls if "= []" not in str(call["inputs"]))

    def like(value):
        is_list = isinstance(value, list)
        return [*map(like, value)] if is_list else random.uniform(-2, 2, value.shape).astype(value.dtype)

    values = {name: arrays_of(text) for name, text in call["inputs"].items()} | call["attrs"]
    values |= results_of(call["op"], values)
    values["out_grad"] = values["grad_out"] = like(values["out"])
    values |= {f"grad_{name}_grad": like(values[name]) for name in call["grads"]}
    derived, backward = (
        results_of(name, {key: value for key, value in values.items() if key in rule.signature.positions})
        for name in (op, backward_name(op))
        for rule in [DEFAULT.rule(f"paddle.{name}")]
    )
    if op == "exp_double_grad":
        backward["x_grad"] = backward.pop("out_grad") * values["out"].conj()
    for name, result in backward.items():
        wanted = derived[name if name in derived else "x_grad"]
        for ours, theirs in zip(spelt_out(result), spelt_out(wanted), strict=True):
            np.testing.assert_allclose(ours, theirs, 1e-6, 1e-6, err_msg=name, strict=True)


def test_the_third_gradient_of_abs_is_its_first():
    x, seed = np.array([-2.0, 3.0]), np.array([5.0, 7.0])
    assert im.ops.paddle.abs_triple_grad(x=x, grad_out_grad_grad=seed).tolist() == [-5, 7]


def test_what_a_draw_replaces_has_no_gradient():
    seed = np.ones(2)
    assert im.ops.paddle.exponential__backward(seed).tolist() == [0, 0]
    assert im.ops.paddle.random_backward(seed, 0, 5).tolist() == [0, 0]


def test_the_second_gradient_of_strided_indexing_indexes_its_seed():
    walk = {"input_dims": [2], "input_strides": [0], "index_dims": [3, -1, 2, -1], "index_stride": [8]}
    given = {"index": [np.array([2, 0])], "x_grad_grad": np.array([5.0, 6.0, 7.0])}
    assert im.ops.paddle.index_elementwise_get_double_backward(**given, **walk).tolist() == [7, 5]


def test_rms_norm():
    x, scale, y_grad = np.array([[3.0, 4.0]]), np.array([1.0, 2.0]), np.array([[1.0, -1.0]])
    results = im.ops.paddle.rms_norm_backward(x, scale, im.ops.paddle.rms_norm(x, scale)[1], y_grad)
    for ours, theirs in zip(results, im.ops.paddle.rms_norm_grad(x, scale, y_grad), strict=True):
        np.testing.assert_allclose(ours, theirs)


def test_an_op_that_does_not_run_has_its_gradient_checked(tmp_path):
    (tmp_path / "rules.yaml").write_text(
        "format: 1\ndialect: paddle\nops: {gelu: {inputs: {x: floats}, outputs: {out: {like: x}}}}"
    )
    im.load_rules(tmp_path / "rules.yaml")
    x = im.Meta(["n", 3], "float32")
    assert im.infer("paddle.gelu_backward", x=x, out_grad=x).outputs[0] == x
    assert not rule_of("gelu_grad").runs


def test_a_call_of_a_derived_op_keeps_its_meaning_and_paddle_s_names_reach_paddle_s_op():
    x, ones = np.array([0.5, -1.0]), np.ones(2)
    out, tanh_grad = np.tanh(x), im.ops.paddle.tanh_grad
    for result in (tanh_grad(x, ones), tanh_grad(x=x, out_grad=ones), tanh_grad(out=out, out_grad=ones)):
        np.testing.assert_allclose(result, 1 - out**2)
    given = {"out_grad": im.Meta([2, "n"], "float32"), "perm": [1, 0]}
    assert str(im.infer("paddle.transpose_grad", **given).outputs[0]) == "float32[n, 2]"
    with pytest.raises(im.RuleError, match=r"paddle.tanh_grad.*x is missing"):
        tanh_grad(out_grad=ones)


def test_so_does_a_yaml_graph(tmp_path):
    (tmp_path / "graph.yaml").write_text("""
format: 1
inputs: {x: "float64[n]", g: "float64[n]"}
nodes:
  - {op: paddle.tanh, inputs: x, outputs: y}
  - {op: paddle.tanh_grad, inputs: [x, g], outputs: a}
  - {op: paddle.tanh_grad, inputs: {x: x, out_grad: g}, outputs: b}
  - {op: paddle.tanh_grad, inputs: {out: y, out_grad: g}, outputs: c}
outputs: [a, b, c]
""")
    results = im.compile(im.load(tmp_path / "graph.yaml"))({"x": np.array([0.5]), "g": np.ones(1)})
    np.testing.assert_allclose(results, [[1 - np.tanh(0.5) ** 2]] * 3)


@pytest.mark.parametrize(
    ("op", "shapes", "attrs", "check"),
    [
        ("softmax", [[2, 3], [2, 3]], {"axis": 2}, "axis-range"),
        ("tanh", [[2, 3], [3]], {}, "out-grad-shape"),
        ("add", [[2], [3], [3]], {}, "broadcast"),
        ("add", [[3], [3], [3]], {"axis": 0}, "axis"),
        ("sum", [[2, 3], [2]], {"axis": [1], "reduce_all": True}, "reduce-all"),
        ("swiglu", [[0, 3], None, [0, 1]], {}, "even-size"),
        ("where_double", [], {"condition": im.Meta([2], "bool")}, "no-seed"),
    ],
)
def test_checks(op, shapes, attrs, check):
    with pytest.raises(im.RuleError) as caught:
        im.infer(f"paddle.{op}_backward", *[shape and im.Meta(shape, "float32") for shape in shapes], **attrs)
    assert caught.value.check == check


def test_they_have_gradients_of_their_own():
    out, seed = np.array([0.5]), np.array([2.0])
    gradients = im.ops.paddle.tanh_double_backward_grad(out, seed, seed, seed, None)
    assert [gradient.tolist() for gradient in gradients] == [[-16], [-4], [-4]]


RULES = """
format: 1
dialect: paddle
ops:
  %s:
    inputs: {%s: floats}
    outputs: {out: {like: %s}}
    compute: {out: 2 * %s}
"""


def registry_with(tmp_path, op, name):
    (tmp_path / "rules.yaml").write_text(RULES % (op, name, name, name))
    registry = Registry()
    load_files(registry, [tmp_path / "rules.yaml"])
    return registry


def test_a_new_rule_brings_its_gradient_op_if_it_has_paddle_s_names(tmp_path):
    assert registry_with(tmp_path, "polygamma", "x").rule("paddle.polygamma_backward").output_names == [
        "x_grad"
    ]
    assert registry_with(tmp_path, "polygamma", "value").find("paddle.polygamma_backward") is None


def test_a_user_s_rule_for_a_gradient_op_serves_programs(tmp_path):
    assert registry_with(tmp_path, "tanh_grad", "x").rule("paddle.tanh_backward").name == "paddle.tanh_grad"
