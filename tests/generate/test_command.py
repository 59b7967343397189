import ast
import runpy
from pathlib import Path

import pytest

import infermeta as im
from support.command import as_json, command, refusal
from support.rule_text import write_rules

OWN = Path(__file__).parent / "own_rules.yaml"


def one_op(folder, outputs="{out: {shape: x.shape, dtype: x.dtype}}", inputs="{x: floats}", more=""):
    return write_rules(folder, f"ops:\n  op:\n    inputs: {inputs}\n    outputs: {outputs}\n    {more}\n")


def test_helpers_stay_functions_and_checks_keep_their_class():
    text = command("generate", "paddle.scatter", "paddle.gather", "--to", "phi").out
    assert text.count("inline Value Indexable(") == 1
    assert "inline void ScatterInferMeta(" in text and "inline void GatherInferMeta(" in text
    assert 'common::errors::OutOfRange(\n          "axis %s of %s is empty, so no index is in range"' in text


def test_the_support_code_can_have_a_file_of_its_own(tmp_path):
    (tmp_path / "ops").mkdir()
    header, support = tmp_path / "ops" / "relu.h", tmp_path / "support.h"
    assert command("generate", "paddle.relu", "--to", "phi", "-o", header, "--support", support) == (
        0,
        "",
        "",
    )
    assert '#include "../support.h"' in header.read_text() and "class Value" not in header.read_text()
    assert "class Value" in support.read_text()


@pytest.mark.parametrize(
    ("target", "parts", "reason"),
    [
        ("phi", {"more": "attrs: {body: graph}"}, "the attribute body is a graph"),
        ("phi", {"inputs": "{x: {type: floats, kinds: [sequence]}}"}, "the input x is a sequence"),
        ("phi", {"inputs": "{x: int4}"}, "Paddle has none of the dtypes of the input x"),
        ("phi", {"outputs": "{out: {shape: '[1]', dtype: int4}}"}, "Paddle has no dtype int4"),
        ("phi", {"outputs": "{out: {like: 'sequence([x], float32)'}}"}, "rules.yaml:6:28: it calls sequence"),
        ("phi", {"outputs": "{out: {like: 'sum([x, x])'}}"}, "the sum of a list of tensors"),
        (
            "custom-op",
            {"outputs": "{out: {shape: '[bits(x.dtype)]', dtype: bool}}"},
            "shape of out depends on a dtype",
        ),
        (
            "custom-op",
            {"outputs": "{out: {shape: '[]', dtype: 'bool if x.rank else int8'}}"},
            "depends on a shape",
        ),
        ("custom-op", {"outputs": "{out: {for: n in x.shape, shape: '[n]', dtype: bool}}"}, "out is a list"),
        ("custom-op", {"outputs": "{out: {when: x.rank > 0, like: x}}"}, "out may be absent"),
        ("custom-op", {"more": "attrs: {n: {type: int, default: null}}"}, "n may be None"),
        ("custom-op", {"outputs": "{out: {shape: unknown, dtype: bool}}"}, "out is `unknown`"),
        ("pytest", {"more": "attrs: {body: graph}"}, "it holds a sub-graph"),
    ],
)
def test_what_cannot_be_written_out_is_refused(target, parts, reason, tmp_path):
    output = tmp_path / "out"
    message = refusal(
        "generate", "demo.op", "--to", target, "--rules", one_op(tmp_path, **parts), "-o", output
    )
    assert "demo.op cannot be written out" in message and reason in message
    assert not output.exists()


def test_a_check_that_a_custom_op_cannot_make_is_named(tmp_path):
    rules = one_op(
        tmp_path, more="require: [{id: aligned, when: x.dtype == float16, that: x.numel % 8 == 0}]"
    )
    status, out, err = command("generate", "demo.op", "--to", "custom-op", "--rules", rules)
    assert status == 0 and "demo.op [aligned] is left to the kernel" in err
    assert "// The kernel must check aligned" in out


def test_bad_arguments(tmp_path):
    rules = one_op(tmp_path)
    assert "is read by this command" in refusal(
        "generate", "demo.op", "--to", "phi", "--rules", rules, "-o", rules
    )
    assert "did you mean paddle.relu" in refusal("generate", "paddle.rellu", "--to", "phi")
    assert "would have one name" in refusal("generate", "paddle.exp", "prim.exp", "--to", "phi")
    assert "--module does not go with" in refusal("generate", "paddle.exp", "--to", "phi", "--module", "m")
    assert "not the name of a Python module" in refusal(
        "generate", "paddle.exp", "--to", "pytest", "--module", "a;b"
    )


def generated_tests(path):
    return {name: test for name, test in runpy.run_path(str(path)).items() if name.startswith("test_")}


def test_generated_tests_pass_and_cover_each_check(tmp_path, without_compiling):
    path = tmp_path / "test_own.py"
    outcome = command("generate", "own.gate", "own.keywords", "--to", "pytest", "--rules", OWN, "-o", path)
    assert outcome == (0, "", "")
    tests = generated_tests(path)
    wanted = [f"test_gate_refuses_{check}" for check in ("rank", "even", "bias", "ratio", "dtype")]
    assert {*wanted, "test_gate_accepts_1", "test_keywords_refuses_text", "test_keywords_accepts_1"} <= set(
        tests
    )
    for test in tests.values():
        test()


def test_generated_tests_find_a_missing_check_and_a_wrong_shape(tmp_path):
    rules = one_op(tmp_path, more="require: [{id: rank, that: x.rank == 2}, {id: implied, that: x.rank > 1}]")
    path = tmp_path / "test_op.py"
    assert (
        "breaks demo.op [implied]"
        in command("generate", "demo.op", "--to", "pytest", "--rules", rules, "-o", path).err
    )
    tests = generated_tests(path)
    im.load_rules(one_op(tmp_path, "{out: {shape: 'x.shape + [1]', dtype: x.dtype}}"))
    with pytest.raises(AssertionError):
        tests["test_op_accepts_1"]()
    with pytest.raises(pytest.fail.Exception):
        tests["test_op_refuses_rank"]()


def test_tests_for_paddle_need_nothing_of_ours(tmp_path):
    text = as_json(
        "generate", "demo.op", "--to", "pytest", "--module", "my.ops", "--rules", one_op(tmp_path)
    )["text"]
    imported = {
        alias.name
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Import)
        for alias in node.names
    }
    assert imported == {"numpy", "paddle", "pytest", "my.ops"}
    assert "return custom_ops.op(" in text
