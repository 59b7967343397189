"""The HTML report, in a real browser."""

import random

from onnx.helper import make_node

from infermeta.report.formula_table import FormulaTable
from infermeta.symbolic.conditions import all_of, any_of, at_most, choice, equal, extremum
from infermeta.symbolic.dims import symbol
from support.command import UNET, save_model
from support.page import texts


def test_typing_a_size_updates_shapes_costs_and_contract(open_report):
    page = open_report(UNET)
    assert page.inner_text("#verdict") == "ok (5 nodes)"
    page.fill("#search", "coarse")
    page.fill("[data-dim=height]", "100")
    page.fill("[data-dim=width]", "50")
    assert texts(page, "#rows .row > span")[3:] == ["[2, 8, 50, 25]", "80 kB"]
    assert texts(page, "#costs dd:not(.code)") == ["504", "6.32 M", "1.28 MB"]
    assert page.inner_text("#fit") == "These sizes meet the contract"
    page.check("#numbers")
    assert "[2, 16, 100, 50]" in texts(page, "#drawing text")
    page.fill("[data-dim=width]", "51")
    assert texts(page, "#contract .mark")[:2] == ["✓", "✗"] and "break the contract" in page.inner_text(
        "#fit"
    )
    page.fill("[data-dim=width]", "wide")
    assert texts(page, "#contract .mark")[:2] == ["✓", "?"]
    assert texts(page, "#rows .row > span")[3:] == ["[2, 8, 50, width // 2]", ""]


def test_the_drawing_opens_at_the_error_and_follows_clicks(open_report):
    page = open_report(UNET, "--input", "image=1,3,33,64")
    assert texts(page, "#drawing .error.chosen text") == ["onnx.Concat", "join"]
    assert {"float32[1, 8, 33, 64]", "float32[1, 8, 32, 64]"} < set(texts(page, "#drawing .value text"))
    assert "axis 2 of risen is 32" in page.inner_text("#diagnostics")
    boxes = [rect.bounding_box() for rect in page.locator("#drawing rect").all()]
    for at, one in enumerate(boxes):
        for other in boxes[:at]:
            assert any(
                a[start] + a[extent] <= b[start]
                for a, b in ((one, other), (other, one))
                for start, extent in (("x", "width"), ("y", "height"))
            )
    page.click("#drawing .node:has-text('onnx.MaxPool')")
    assert page.inner_text("#focus") == "down (onnx.MaxPool)"
    page.click("#rows .row:has-text('mask')")
    assert page.inner_text("#focus") == "mask"
    assert texts(page, "#details [aria-label='Made by'] button") == ["head"]
    page.click("#diagnostics button")
    assert page.inner_text("#focus") == "join (onnx.Concat)"


def test_a_large_model_draws_only_what_is_in_sight(open_report, tmp_path):
    nodes = [make_node("Add", [f"v{at}", "v0"], [f"v{at + 1}"]) for at in range(6000)]
    save_model(tmp_path / "long.onnx", nodes, {"v0": ["n"]}, ["v6000"])
    page = open_report(tmp_path / "long.onnx")
    assert page.inner_text("#count") == "6,001"
    assert page.locator("#rows .row").count() <= 100 and page.locator("#drawing .node").count() < 40
    page.eval_on_selector("#scroller", "scroller => scroller.scrollTop = scroller.scrollHeight")
    page.wait_for_selector("#rows .row:has-text('v6000')")
    page.fill("#search", "ADD v599")
    assert page.inner_text("#count") == "11 of 6,001"


def test_names_reach_the_page_as_text(open_report, tmp_path):
    name = "</script><!--<img src=x onerror=console.log(1)> $data ${1} \"'&amp;"
    nodes = [make_node("MatMul", [name, name], ["__proto__"], name), make_node(name, [name], ["y"])]
    save_model(tmp_path / "m.onnx", nodes, {name: [2, 3], "x": ["constructor"]})
    page = open_report(tmp_path / "m.onnx")
    assert page.locator("img").count() == 0 and page.locator("script").count() == 2
    assert texts(page, "#inputs button")[0] == texts(page, "#diagnostics button")[0] == name
    page.click("#inputs button")
    page.fill("#search", name)
    page.reload()
    assert texts(page, "#focus") == [name] and page.input_value("#search") == name
    assert texts(page, "#rows .row > span")[0] == name and page.locator("img").count() == 0


def test_a_graph_without_nodes_has_a_page(open_report, tmp_path):
    save_model(tmp_path / "m.onnx", [], {"x": ["n"]}, ["x"])
    assert texts(open_report(tmp_path / "m.onnx"), "#rows .row > span")[:2] == ["x", "input"]


def test_the_interpreter_agrees_with_python(open_report):
    a, b = symbol("a"), symbol("b")
    formulas = [
        (a - 7 * b) // 3,
        (a - 20) % 6,
        (a - 9) // (b - 50),
        (a - 9) % (b - 50),
        a * a * a * b + 10**30,
        extremum("min", a, 2 * b) - extremum("max", b // 2, 5),
        choice(equal(a % 2, 1), b, a + b),
        all_of([at_most(a, 12), any_of([equal(b % 3, 0), at_most(a + 2, b)])]),
    ]
    table, rng, page = FormulaTable(), random.Random(0), open_report(UNET)
    places = list(map(table.add, formulas))
    samples = [{name: rng.choice([rng.randrange(30), 10**12 + 1]) for name in "ab"} for _ in range(200)]
    results = page.evaluate(
        """([entries, places, samples]) => samples.map((sample) => {
            const sizes = new Map(Object.entries(sample).map(([name, size]) => [name, BigInt(size)]));
            return places.map((at) => String(evaluateAll(entries, sizes)[at]));
        })""",
        [table.entries, places, samples],
    )
    assert results == [[str(eval(str(one), dict(sizes))).lower() for one in formulas] for sizes in samples]
