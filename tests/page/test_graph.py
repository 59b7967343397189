"""The drawing and the details."""

from onnx.helper import make_node

from support.command import save_model
from support.page import drawn, listed, texts

BRANCHES = """g (float[n, 4] x, bool flag) => (float[] y) {
  [pick] y = If(flag) <
    then_branch = a () => (float[] long) { [twice] wide = Concat<axis = 1>(x, x)  [turn] long = Transpose(wide) },
    else_branch = b () => (float[] same) { [keep] same = Relu(x) }>
}"""
WHILE = """
format: 1
inputs:
  go: bool[]
  state: float32[n, 4]
nodes:
  - name: repeat
    op: paddle.while
    inputs: [go, state]
    outputs: last
    attrs:
      body:
        inputs:
          carried: float32[n, 4]
        nodes:
          - {name: step, op: paddle.tanh, inputs: carried, outputs: next}
        outputs: [go, next]
outputs: [last]
"""


def test_an_if_opens_into_its_branches_and_back(open_report):
    page = open_report(BRANCHES)
    drawn(page, "pick").locator(".op").click()
    assert listed(page, "Sub-graphs", "li") == ["then_branch 2 nodes", "else_branch 1 node"]
    assert listed(page, "Read by its sub-graphs") == ["x"]
    page.click("#details button:text('then_branch')")
    assert texts(page, "#path button") == ["model", "pick", "then_branch"]
    assert listed(page, "2 nodes", ".shape") == ["float32[n, 8] = [2, 8]", "float32[8, n] = [8, 2]"]
    assert texts(page, "#drawing .node .minor") == ["twice", "turn"]
    assert texts(page, "#drawing .shape") == ["float32[n, 4]", "float32[n, 8]", "float32[8, n]"]
    page.click("#details button:text('else_branch')")
    assert texts(page, "#drawing .node .minor") == ["keep"]
    page.click("#path button:text('pick')")
    assert texts(page, "#drawing .node .minor") == ["pick"]


def test_a_branch_that_is_never_taken_says_so(open_report):
    page = open_report(BRANCHES, "--value", "flag=true")
    page.click("#details button:text('else_branch')")
    assert texts(page, "#drawing .shape") == ["float32[n, 4]", "not reached"]


def test_a_while_opens_into_its_body(open_report, tmp_path):
    (path := tmp_path / "loop.yaml").write_text(WHILE)
    page = open_report(path)
    page.click("#drawing text:text('open body')")
    assert listed(page, "Inputs", "li") == ["carriedfloat32[n, 4] = [2, 4]"]
    assert listed(page, "Outputs") == ["go", "next"] and texts(page, "#drawing .node .minor") == ["step"]


def test_every_reader_of_a_value_can_be_reached(open_report, tmp_path):
    names = [f"reader{at}" for at in range(40)]
    nodes = [make_node("Relu", ["shared"], [f"v{at}"], name) for at, name in enumerate(names)]
    save_model(
        tmp_path / "m.onnx", [make_node("Neg", ["x"], ["shared"], "maker"), *nodes], {"x": ["n"]}, ["v0"]
    )
    page = open_report(tmp_path / "m.onnx")
    assert texts(page, "#drawing .more") == ["36 more readers"]
    drawn(page, "shared").click()
    assert listed(page, "40 readers") == [*names[:24], "and 16 more"]
    page.click("#details .more button")
    assert listed(page, "40 readers") == names
    page.click("#details button:text('reader39')")
    assert page.inner_text("#focus") == "reader39 (onnx.Relu)"


def test_operands_are_in_the_order_of_the_op(open_report):
    page = open_report("""g (float[2] a, float[2] b, float[2] c) => (float[] y) {
      [late] p = Relu(a)
      [early] q = Neg(b)
      [one] r = Sub(q, p)
      [two] s = Div(c, r)
      [three] t = Sub(p, s)
      [twice] y = Concat<axis = 0>(t, q, t)
    }""")
    page.select_option("#reach", "4")
    operands = {"one": "qp", "two": "cr", "three": "ps", "twice": "tqt"}
    # Each wire into a node, from left to right, as the name of the value where it starts.
    arrivals = """(node) => {
        const box = (group) => group.querySelector("rect").getBBox();
        const touches = (point, { x, y, width, height }) =>
            point.x >= x && point.x <= x + width && point.y >= y - 0.1 && point.y <= y + height + 0.1;
        const values = [...document.querySelectorAll("#drawing .value")];
        return [...document.querySelectorAll("#drawing .wire")]
            .map((wire) => [wire.getPointAtLength(0), wire.getPointAtLength(wire.getTotalLength())])
            .filter(([, end]) => touches(end, box(node)))
            .sort(([, first], [, second]) => first.x - second.x)
            .map(([start]) => values.find((value) => touches(start, box(value))).textContent[0]).join("");
    }"""
    for focus, names in operands.items():
        drawn(page, focus).click()
        assert "".join(listed(page, "Operands")) == names
        assert {node: drawn(page, node).evaluate(arrivals) for node in operands} == operands
    assert listed(page, "Operands", "li > .quiet") == ["inputs[0]", "inputs[1]", "inputs[2]"]
    assert listed(page, "Attributes", "li") == ["axis = 0"]
    drawn(page, "one").click()
    assert listed(page, "Operands", "li > .quiet") == ["A", "B"]
    for left, right in ("qp", "cr"):
        assert drawn(page, left).bounding_box()["x"] < drawn(page, right).bounding_box()["x"]
