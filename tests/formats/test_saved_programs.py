"""Programs that Paddle saved in both of its formats, against its own results."""

from pathlib import Path

import numpy as np
import pytest

import infermeta as im
from infermeta.formats.paddle.pdmodel_forms import forms
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.language.evaluate.signature import REQUIRED

SAVED = Path(__file__).with_name("saved")


@pytest.mark.parametrize("ending", [".json", ".pdmodel"])
@pytest.mark.parametrize(("name", "shape"), [("flow", "float32[2*n, 2]"), ("layers", "float32[n, 5]")])
def test_check_and_run(name, ending, shape):
    graph = im.load(SAVED / f"{name}{ending}")
    with np.load(SAVED / f"{name}.npz") as recorded:
        x, y = recorded["x"], recorded["y"]
    report = im.check(graph, inputs={"x": im.Meta(["n", *x.shape[1:]], "float32")})
    assert (report.diagnostics, str(report.values[graph.outputs[0]])) == ([], shape)
    np.testing.assert_allclose(im.compile(graph)({"x": x})[0], y, rtol=1e-4, strict=True)


def test_each_old_form_fits_the_rule_of_its_op():
    steps = [step for entry in forms().values() for form in entry for step in (form, form.first) if step]
    rules = [(form, rule) for form in steps if (rule := DEFAULT.find(f"paddle.{form.op}"))]
    assert len(rules) > 150
    for form, rule in rules:
        signature, given = rule.signature, {*form.attrs, *form.presets}
        required = {each.name for each in signature.attributes if each.default is REQUIRED}
        assert required <= given <= signature.positions.keys(), rule.name
        assert signature.operands[len(form.inputs) :][: len(form.fed)] == list(form.fed), rule.name
        assert len(form.outputs) <= len(rule.output_names), rule.name


def test_a_training_step():
    graph = im.load(SAVED / "training.json")
    report = im.check(graph)
    assert (report.diagnostics, list(report.inputs)) == ([], ["x", "label"])
    assert not im.check(graph, inputs={"x": [4, 4], "label": [3, 1]}).ok
    with np.load(SAVED / "training.npz") as recorded:
        results = im.compile(graph)({name: recorded[name] for name in ("x", "label")})
        for result, wanted in zip(
            results, [recorded["loss"], recorded["weight"], 2 * recorded["weight"]], strict=True
        ):
            np.testing.assert_allclose(result, wanted, rtol=1e-4, atol=1e-6, strict=True)
