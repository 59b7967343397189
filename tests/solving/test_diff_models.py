"""diff on two models."""

import itertools
import json

import onnx
import pytest
from onnx import parser

from support.command import ROOT, TAGGER, UNET, as_json, command, refusal
from support.onnx_text import model_of, real_runs

GRID = [{"a": a, "b": b} for a in range(1, 7) for b in range(1, 9)]
CONSTANTS = "int64[2] halves = {-1, 2}, int64[2] quarters = {-1, 4}, int64[3] pairs = {0, -1, 2}"
VERSIONS = [
    "y = Relu(x)",
    "y = Transpose(x)",
    "y = Reshape(x, halves)",
    "y = Reshape(x, quarters)",
    "p = Reshape(x, pairs)  y = Reshape(p, halves)",
    "p = Gather(x, two)  y = Relu(x)",
]


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """Each model's path, and the shape that onnxruntime gives at each size that it takes."""
    found = []
    for nodes in VERSIONS:
        onnx.save(model := model_of(nodes, CONSTANTS), path := tmp_path_factory.mktemp("v") / "model.onnx")
        found.append((path, {x.shape: y.shape for _, x, y in real_runs(model, GRID) if y is not None}))
    return found


def test_sizes_and_shapes_change_where_real_runs_do(versions):
    for (old, before), (new, after) in itertools.product(versions, repeat=2):
        wanted = {
            "refused": before.keys() - after.keys(),
            "accepted": after.keys() - before.keys(),
            "differs": {shape for shape in before.keys() & after.keys() if before[shape] != after[shape]},
        }
        status, out, _ = command("diff", old, new, "--strict", "--format", "json")
        found = json.loads(out)
        assert found["complete"]
        assert {change["kind"] for change in found["changes"]} == {kind for kind in wanted if wanted[kind]}
        for change in found["changes"]:
            assert tuple(change["counterexample"]["x"]) in wanted[change["kind"]]
        assert status == bool(wanted["refused"] or wanted["differs"])


def diff(folder, old, new, *flags):
    for name, text in (("old", old), ("new", new)):
        onnx.save(
            parser.parse_model(f'<ir_version: 9, opset_import: ["": 17, "acme": 1]> g {text}'),
            folder / f"{name}.onnx",
        )
    words = "diff", folder / "old.onnx", folder / "new.onnx", *flags
    return command(*words), as_json(*words)


def relu(inputs, outputs="float[] y", nodes="y = Relu(x)"):
    return f"({inputs}) => ({outputs}) {{ {nodes} }}"


def lookup(size):
    return (
        f"(int64[n] x) => (float[] y) <float[{size}] t = {{{', '.join('0' * size)}}}> {{ y = Gather(t, x) }}"
    )


PLAIN, BOTH = relu("float[n, m] x"), "y = Relu(x)  z = Neg(x)"


@pytest.mark.parametrize(
    ("old", "new", "kinds", "status"),
    [
        (PLAIN, relu("float[m, n] x"), [], 0),
        (PLAIN, relu("float[?, ?] x"), [], 0),
        (PLAIN, relu("float[n, 3] x"), ["refused"], 1),
        (PLAIN, relu("float[n, n] x"), ["refused"], 1),
        (relu("float[2, 3] x"), PLAIN, ["accepted", "accepted"], 0),
        (relu("float[2, 3] x"), relu("float[2, 4] x"), ["refused", "accepted"], 1),
        (PLAIN, relu("double[n, m] x", "double[] y"), ["changed", "changed"], 1),
        (PLAIN, relu("float[n] x"), ["changed", "changed"], 1),
        (PLAIN, relu("float[n, m] w", nodes="y = Relu(w)"), ["renamed"], 1),
        (PLAIN, relu("float[n, m] x, float w"), ["added"], 1),
        (relu("float[n, m] x, float w"), PLAIN, ["removed"], 1),
        (relu("float[n, m] x, float w"), relu("float[n, m] x, float w = {1}"), ["optional"], 0),
        (PLAIN, relu("float[n, m] x", "float[] y, float[] z", BOTH), ["added"], 0),
        (PLAIN, relu("float[n, m] x", "float[] z, float[] y", BOTH), ["added", "reordered"], 1),
        (relu("float[n, m] x", "float[] y, float[] z", BOTH), PLAIN, ["removed"], 1),
        (PLAIN, relu("float[n, m] x", nodes="y = Softmax<axis = 4>(x)"), ["broken"], 1),
        (lookup(5), lookup(4), ["narrowed", "narrowed"], 1),
        (lookup(4), lookup(5), ["widened", "widened"], 0),
    ],
)
def test_each_kind_of_change(tmp_path, old, new, kinds, status):
    outcome, found = diff(tmp_path, old, new)
    assert ([change["kind"] for change in found["changes"]], outcome.status) == (kinds, status)


@pytest.mark.parametrize(
    ("old", "new", "doubt"),
    [
        (PLAIN, relu("float[n, m] x", nodes="y = acme.Secret(x)"), "the new model is partial"),
        (relu("float[n, m] x", nodes="y = Softmax<axis = 4>(x)"), PLAIN, "the old model has errors"),
        (relu("float[n] x"), relu("float[n] x", nodes="y = Unique(x)"), "which may differ"),
        (relu("int64[n] x", nodes="y = Cast<to = 1>(x)"), lookup(4), "no bound was found before"),
    ],
)
def test_what_is_not_proved_is_said_and_fails_a_strict_gate(tmp_path, old, new, doubt):
    outcome, found = diff(tmp_path, old, new)
    assert (outcome.status, found["complete"]) == (0, False)
    assert doubt in outcome.out and "the same" not in outcome.out
    assert diff(tmp_path, old, new, "--strict")[0].status == 1


def test_the_change_in_cost_is_at_the_same_inputs(tmp_path):
    outcome, found = diff(
        tmp_path, PLAIN, relu("float[m, n] x", nodes="r = Relu(x)  y = Neg(r)"), "--at", "n=3,m=5"
    )
    assert "FLOPs       15 -> 30 (+100.0%)" in outcome.out and outcome.status == 0
    assert found["costs"]["new"]["example"] == {"m": 3, "n": 5}


def test_assumptions_narrow_what_is_compared(tmp_path):
    new = relu("float[n, m] x", nodes="i = Constant<value_int = 3>()  p = Gather(x, i)  y = Relu(x)")
    assert [diff(tmp_path, PLAIN, new, *flags)[0].status for flags in ((), ("--assume", "n >= 4"))] == [1, 0]


@pytest.mark.parametrize("model", [UNET, TAGGER, TAGGER / "tagger"])
def test_models_of_each_format_are_told_from_rules(model):
    status, out, _ = command("diff", model, model, "--strict")
    assert status == 0 and out.endswith("the same inputs, outputs and contract\n")


def test_a_mistake_is_named():
    rules = ROOT / "examples" / "gate.yaml"
    assert "give two models, or rules twice" in refusal("diff", rules, UNET)
    assert "no such file" in refusal("diff", UNET, "missing.yaml")
    assert "--at is for models" in refusal("diff", rules, rules, "--at", "n=1")
    assert "the old model refuses height 3" in refusal("diff", UNET, UNET, "--at", "height=3")
