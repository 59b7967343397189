"""Paddle's fused, collective and older ops. Paddle gives no results for most of them on a CPU, so NumPy does."""

import json

import numpy as np
import pytest

import infermeta as im
from infermeta.language.evaluate.infer import read_arguments
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.language.syntax.specs import backward_name
from infermeta.support.errors import UnsupportedError
from support.paddle_formulas import FORMULAS, drawn

pytestmark = pytest.mark.usefixtures("without_compiling")
BACKWARD = {op.removeprefix("paddle.").removesuffix("_grad") for op in DEFAULT.names("backward")}
ONLY_CHECKED = [op for op in sorted(BACKWARD) if (rule := DEFAULT.find(f"paddle.{op}")) and not rule.runs]
# For the ops that have no example of their own.
CALLS = {
    "global_gather": {"x": "float32[n, 3]", "local_count": "int64[4]", "global_count": "int64[4]"},
    "mp_allreduce_sum": {"x": "float32[n, 3]"},
}


def results_of(op, arguments):
    results = getattr(im.ops.paddle, op)(**arguments)
    names = DEFAULT.rule(f"paddle.{op}").output_names
    return dict(zip(names, results if len(names) > 1 else [results], strict=True))


def assert_close(result, expected, name):
    tolerance = {"float16": 4e-3, "bfloat16": 2e-2}.get(result.dtype.name, 1e-5)
    expected = np.asarray(expected, np.float64)
    np.testing.assert_allclose(
        result.astype(np.float64), expected, tolerance, tolerance, err_msg=name, strict=True
    )


def each_of(formulas):
    return pytest.mark.parametrize("formula", formulas, ids=lambda formula: formula.op)


@each_of([formula for formula in FORMULAS if formula.results])
def test_results(formula):
    results = results_of(formula.op, formula.arguments)
    for (name, result), expected in zip(results.items(), formula.results, strict=False):
        if expected is not None:
            assert_close(result, expected, name)


@each_of(
    [
        formula
        for formula in FORMULAS
        if formula.op in BACKWARD and formula.arguments.get("quant_scale", 0) <= 0
    ]
)
def test_paddle_s_gradient_op_gives_the_gradient_of_the_rule(formula):
    op, arguments = backward_name(f"{formula.op}_grad"), formula.arguments
    rule, results = DEFAULT.rule(f"paddle.{op}"), results_of(formula.op, arguments)
    seeds = {
        name: drawn(*result.shape, dtype=result.dtype)
        for name, result in results.items()
        if result is not None and f"{name}_grad" in rule.signature.positions
    }
    primals = {name: value for name, value in arguments.items() if f"{name}_grad" in rule.output_names}
    primals.pop("scatter_index", None)

    def seeded(given):
        results = results_of(formula.op, arguments | given)
        return [results[name] for name in seeds]

    expected = im.vjp(seeded, primals)[1](list(seeds.values()))[0]
    values = results | arguments | {f"{name}_grad": seed for name, seed in seeds.items()}
    gradients = results_of(
        op, {name: value for name, value in values.items() if name in rule.signature.positions}
    )
    if formula.op == "moe_combine":
        gradients["combine_weights_grad"] = gradients["combine_weights_grad"].sum(-1)
    assert expected
    for name, gradient in expected.items():
        assert_close(gradients[f"{name}_grad"], gradient, name)


@pytest.mark.parametrize("op", ONLY_CHECKED)
def test_the_gradient_op_of_an_op_that_is_only_checked_takes_its_results(op):
    forward, backward = DEFAULT.rule(f"paddle.{op}"), DEFAULT.rule(f"paddle.{op}_backward")
    call = CALLS.get(op) or next(e.given for e in DEFAULT.definition(forward.name).examples if e.gives)
    # No gradient goes through a cache, or to an 8-bit float.
    call = {name: value for name, value in call.items() if name != "cache_kv"}
    arguments = read_arguments(forward, json.loads(json.dumps(call).replace("float8_e4m3fn", "float16")))
    given = dict(zip(forward.signature.positions, arguments, strict=True))
    results = dict(zip(forward.output_names, im.infer(forward.name, **given).outputs, strict=True))
    values = given | results | {f"{name}_grad": result for name, result in results.items()}
    taken = {name: value for name, value in values.items() if name in backward.signature.positions}
    gradients = dict(zip(backward.output_names, im.infer(backward.name, **taken).outputs, strict=True))
    pairs = [(meta, gradients.get(f"{name}_grad")) for name, meta in given.items() if meta is not None]
    pairs = [(meta, gradient) for meta, gradient in pairs if gradient is not None]
    assert pairs
    for meta, gradient in pairs:
        assert (gradient.dtype, gradient.shape[1:]) == (meta.dtype, meta.shape[1:])


def test_a_dropout_in_training_keeps_or_scales_each_element():
    x, y = np.ones((40, 50), np.float32), np.full((40, 50), 10, np.float32)
    out, _ = im.ops.paddle.fused_dropout_add(
        x, y, p=0.75, is_test=False, mode="upscale_in_train", fix_seed=True
    )
    assert set(out.ravel()) == {10, 14}
    assert (out == 14).mean() == pytest.approx(0.25, abs=0.04)
    settings = {"dropout_rate": 0.75, "dropout_implementation": "upscale_in_train"}
    _, total, mask, *_ = im.ops.paddle.fused_bias_dropout_residual_layer_norm(x, y, **settings)
    np.testing.assert_array_equal(total, 10 + 4 * mask)
    assert mask.mean() == pytest.approx(0.25, abs=0.04)


def test_attention_with_dropout_is_refused_and_not_run_without_it():
    x = drawn(1, 2, 1, 4, dtype=np.float16)
    with pytest.raises(UnsupportedError, match="dropout"):
        im.ops.paddle.flash_attn(x, x, x, dropout=0.5)


def test_an_op_with_no_results_is_checked_in_a_graph(tmp_path):
    (tmp_path / "graph.yaml").write_text("""
format: 1
inputs: {x: "float32[n, 3]"}
nodes:
  - {op: paddle.all_gather, inputs: x, outputs: y, attrs: {nranks: 2}}
  - {op: paddle.partial_send, inputs: y, outputs: [], attrs: {num: 4}}
outputs: [y]
""")
    report = im.check(im.load(tmp_path / "graph.yaml"))
    assert str(report.values["y"]) == "float32[2*n, 3]"
    assert [each["expr"] for each in report.to_json()["constraints"]] == ["(3*n) % 2 == 0"]
