"""How the ops of domains other than the default one find their rules."""

import subprocess
import sys

import onnx
import pytest

import infermeta as im

LOADED = """
import sys
import infermeta as im
from infermeta.language.registry import shipped

load, loaded = shipped.load_dialect, set()
shipped.load_dialect = lambda name: loaded.add(name) or load(name)
im.check(im.load(sys.argv[1]))
print(*sorted(loaded - {"common", "prim"}))
"""


def saved(folder, op, version=1):
    path = folder / "model.onnx"
    head = (
        f'<ir_version: 10, opset_import: ["": 17, "com.microsoft": {version}, "ai.onnx.ml": 3, "my.ops": 1]>'
    )
    onnx.save(onnx.parser.parse_model(f"{head} g (float[n, 4] x) => (y) {{ y = {op}(x) }}"), path)
    return path


@pytest.mark.parametrize(
    ("op", "dialects"), [("Relu", ["onnx"]), ("com.microsoft.Gelu", ["com_microsoft"]), ("my.ops.Other", [])]
)
def test_a_check_loads_only_the_dialects_that_the_model_uses(tmp_path, op, dialects):
    command = [sys.executable, "-c", LOADED, saved(tmp_path, op)]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.split() == dialects


@pytest.mark.parametrize(("version", "shape"), [(1, (1,)), (2, (2,))])
def test_a_rule_of_a_user_replaces_a_shipped_one_at_the_version_of_its_domain(tmp_path, version, shape):
    (tmp_path / "mine.yaml").write_text(
        "format: 1\ndialect: com_microsoft\nops:\n  Gelu:\n    inputs: {x: float32}\n"
        "    outputs: {y: {shape: '[1]', dtype: float32}}\n"
        "    variants: [{since: 2, outputs: {y: {shape: '[2]', dtype: float32}}}]\n"
    )
    im.load_rules(tmp_path / "mine.yaml")
    assert im.check(im.load(saved(tmp_path, "com.microsoft.Gelu", version))).values["y"].shape == shape
