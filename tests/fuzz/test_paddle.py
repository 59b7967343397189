"""Against the real Paddle, where it is installed."""

import shutil
import subprocess
import sys
from importlib import metadata, util
from pathlib import Path

import pytest

import infermeta
from infermeta.fuzz.fuzzer import fuzz_op
from infermeta.fuzz.isolation import Isolated
from infermeta.fuzz.paddle_custom import PaddleCustom
from infermeta.fuzz.paddle_ops import Paddle
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.meta import parse_meta
from infermeta.support.errors import InputError

pytestmark = pytest.mark.skipif(
    not util.find_spec("paddle") or metadata.version("paddlepaddle") != "3.3.1",
    reason="these are the faults of paddlepaddle 3.3.1",
)


@pytest.fixture(scope="module")
def findings():
    with Isolated(Paddle()) as child:
        yield lambda op: fuzz_op(DEFAULT, child, f"paddle.{op}", 50, 0).findings


def accepted(found, check):
    return [each.counterexample for each in found if (each.kind, each.check) == ("accepts", check)]


def test_scatter_takes_a_short_index_and_an_empty_axis(findings):
    found = findings("scatter")
    shapes = [
        [parse_meta(call[name]).shape for name in ("index", "updates")]
        for call in accepted(found, "index-length")
    ]
    assert any((0,) < index[:1] < updates[:1] for index, updates in shapes)
    assert accepted(found, "empty-axis")


@pytest.mark.parametrize(("op", "check"), [("gather", "empty-axis"), ("swiglu_grad", "out-grad-shape")])
def test_a_check_that_paddle_lacks(findings, op, check):
    assert accepted(findings(op), check)


@pytest.mark.parametrize("op", ["tanh_grad", "tanh_double_grad"])
def test_a_gradient_op_that_no_file_lists_goes_through_autograd(op):
    with Isolated(Paddle()) as child:
        outcome = fuzz_op(DEFAULT, child, f"paddle.{op}", 10, 0)
    assert outcome.calls > 0
    # Paddle's second gradient differs for complex numbers.
    assert all(found.check or "complex" in found.counterexample["x"] for found in outcome.findings)


def test_infermeta_takes_minus_one_for_a_number():
    with Isolated(Paddle(static=True)) as child:
        diag, swiglu, relu = (
            fuzz_op(DEFAULT, child, f"paddle.{op}", 20, 0) for op in ("diag", "swiglu", "relu")
        )
    assert [(found.kind, found.counterexample["x"]) for found in diag.findings] == [("shape", "float32[-1]")]
    assert ("refuses", {"x": "float32[-1]"}) in [
        (found.kind, found.counterexample) for found in swiglu.findings
    ]
    assert relu.calls > 0 and not relu.findings
    assert "AssertionError" in stderr_of(diag.findings[0].script)


def stderr_of(script):
    return subprocess.run([sys.executable, "-I", "-c", script], capture_output=True, text=True).stderr


COPIES = """
format: 1
dialect: demo
ops:
  copies:
    inputs: {x: float32}
    attrs: {times: int}
    require:
      - {id: vector, that: x.rank == 1}
      - {id: times, that: times >= 1}
    outputs: {out: {shape: "[x.shape[0] * times]", dtype: float32}}
    compute: {out: "paddle.tile(x, [times])"}
  faulty_copies: {extends: copies}
  narrow: {inputs: {x: float32}, outputs: {out: {like: x}}}
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if not shutil.which("g++"):
        pytest.skip("it needs g++")
    paddle, built = Path(util.find_spec("paddle").origin).parent, tmp_path_factory.mktemp("ops") / "ops.so"
    headers = [f"-I{paddle}/include", f"-I{paddle}/include/third_party", "-DPADDLE_NO_PYTHON"]
    links = [f"-L{paddle}/base", "-l:libpaddle.so", f"-Wl,-rpath,{paddle}/base"]
    source = Path(__file__).with_name("custom_ops.cc")
    subprocess.run(
        ["g++", "-std=c++17", "-w", "-shared", "-fPIC", source, "-o", built, *headers, *links], check=True
    )
    return built


@pytest.mark.parametrize(
    ("static", "faults"), [(True, {("shape", None)}), (False, {("value", None), ("accepts", "vector")})]
)
def test_custom_ops(library, tmp_path, static, faults):
    (tmp_path / "rules.yaml").write_text(COPIES)
    infermeta.load_rules(tmp_path / "rules.yaml")
    with Isolated(PaddleCustom(library, static)) as child:
        names = child.framework.full_names
        assert names(DEFAULT, []) == ["demo.copies", "demo.faulty_copies"]
        with pytest.raises(InputError, match="has no op copis; did you mean copies"):
            names(DEFAULT, ["narrow=copis"])
        ops = names(DEFAULT, ["copies", "faulty_copies", "narrow=copies", "copies_grad"])
        sound, faulty, narrow, gradient = (fuzz_op(DEFAULT, child, op, 10, 0) for op in ops)
    assert sound.calls > 0 and not sound.findings
    assert {(finding.kind, finding.check) for finding in faulty.findings} == faults
    assert "AssertionError" in stderr_of(faulty.findings[0].script)
    # The backward kernel takes the first copy's cotangent alone.
    assert (
        "autograd" in gradient.skipped if static else "value" in [found.kind for found in gradient.findings]
    )
    assert narrow.skipped == "the custom op takes (X, times), and the rule (x)"


def test_a_file_that_is_no_library():
    with pytest.raises(InputError, match=r"Paddle cannot load .*test_paddle\.py"):
        Isolated(PaddleCustom(Path(__file__)))


@pytest.mark.skipif(sys.platform != "linux", reason="a kernel is declared only on Linux")
def test_the_infermeta_of_an_op_for_the_gpu_is_reached():
    with Isolated(Paddle(static=True)) as child:
        outcome = fuzz_op(DEFAULT, child, "paddle.moe_gate_dispatch", 5, 0)
    wrong = next(finding for finding in outcome.findings if finding.kind == "shape")
    assert stderr_of(wrong.script).splitlines()[-1] == "AssertionError"
