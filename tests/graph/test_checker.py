import pytest

import infermeta as im
from infermeta.graph.model import Graph, Node
from support.rule_text import graph_of, load_rules, node

RULES = """
ops:
  need:
    inputs: {x: every}
    attrs: {least: {type: int, default: 0}, most: {type: int, default: null}, step: {type: int, default: 1}}
    require:
      - {id: least, that: "x.shape[0] >= least", else: "{x.shape[0]} is below {least}"}
      - {id: most, when: most is not None, that: "x.shape[0] <= most"}
      - {id: step, that: "x.shape[0] % step == 0"}
    outputs: {out: {shape: x.shape, dtype: x.dtype}}
  halve:
    inputs: {x: every}
    require: [{id: size, that: "x.shape[0] >= 2"}]
    outputs: {out: {shape: "[x.shape[0] // 2]", dtype: x.dtype}}
  skip:
    inputs: {low: every, high: every}
    require: [{id: size, that: "2 * low.shape[0] == high.shape[0]"}]
    outputs: {out: {shape: "[2 * low.shape[0]]", dtype: low.dtype}}
  odd_total:
    inputs: {x: every, y: every, z: every}
    require: [{id: odd, that: "(x.shape[0] + y.shape[0] + z.shape[0]) % 2 == 1"}]
    outputs: {out: {shape: x.shape, dtype: x.dtype}}
"""


@pytest.fixture
def check(tmp_path):
    load_rules(tmp_path, RULES)
    return lambda shapes, nodes, **options: im.check(graph_of(tmp_path, shapes, nodes), **options)


def contract(report):
    return [(str(guard), guard.node) for guard in report.constraints]


def test_implied_guards_are_dropped(check):
    nodes = [node("demo.need", "x", "a", most=512), node("demo.need", "a", "b", most=64, least=1)]
    assert contract(check({"x": "int8[n]"}, nodes)) == [("n <= 64", "b")]


def test_halving_and_doubling_reads_as_divisibility(check):
    down = [node("demo.halve", f"d{level}", f"d{level + 1}") for level in range(4)]
    up = [
        node("demo.skip", f"{'u' if level < 3 else 'd'}{level + 1} d{level}", f"u{level}")
        for level in (3, 2, 1, 0)
    ]
    report = check({"d0": "int8[h]"}, down + up)
    assert contract(report) == [("h % 16 == 0", "u0")]
    assert [str(report.values[name]) for name in ("d4", "u0")] == ["int8[h // 16]", "int8[h]"]
    assert report.example == {"h": 16}


def test_guards_that_clash_are_an_error_that_names_both_nodes(check):
    nodes = [node("demo.need", "x", "short", most=4), node("demo.need", "short", "long", least=9)]
    (error,) = check({"x": "int8[n]"}, nodes).errors
    assert (error.node, error.code) == ("long", "least")
    assert error.notes == [
        "axis 0 of short is n, from axis 0 of the input x",
        "short (demo.need) needs n <= 4",
    ]


def test_a_clash_that_only_the_solver_sees_names_its_nodes(check):
    nodes = [node("demo.need", name, f"{name}2", step=2) for name in "xyz"] + [
        node("demo.odd_total", "x y z", "odd")
    ]
    (error,) = check(dict.fromkeys("xyz", "int8[-1]"), nodes).errors
    assert error.code == "no-valid-input"
    assert all(f"{name} (demo." in error.message for name in ("x2", "y2", "z2", "odd"))


def test_checking_goes_on_past_an_error_without_a_cascade(check):
    nodes = [
        node("prim.add", "x y", "bad"),
        node("demo.halve", "bad", "after"),
        node("demo.halve", "x", "fine"),
    ]
    report = check({"x": "int8[4]", "y": "int8[3]"}, nodes)
    assert [(error.node, error.op, error.code, error.values) for error in report.errors] == [
        ("bad", "prim.add", "broadcast", ["bad"])
    ]
    assert report.values["fine"].shape == (2,)


def test_an_op_with_no_rule_gives_one_warning(check):
    report = check({"x": "int8[4]"}, [node("my.op", "x", "a"), node("my.op", "a", "b")])
    (warning,) = report.diagnostics
    assert (report.ok, warning.values, report.values["b"].shape) == (True, ["a", "b"], None)
    assert "--rules" in warning.message
    assert not report.complete
    assert [(entry.reason, entry.nodes) for entry in report.unchecked] == [("no-rule", ["a", "b"])]


def test_pinning_a_dim_pins_it_in_every_input(check):
    shapes, nodes = {"x": "int8[n]", "y": "int8[n, ?]"}, [node("demo.halve", "x", "a")]
    report = check(shapes, nodes, inputs={"x": [6]})
    assert [str(report.values[name]) for name in "ya"] == ["int8[6, y_1]", "int8[3]"]
    with pytest.raises(im.InputError, match="2 dims, not 1"):
        check(shapes, nodes, inputs={"y": [6]})


def test_assumptions(check):
    shapes, nodes = {"x": "int8[past]", "y": "int8[seq]"}, [node("demo.need", "x", "a", least=1, most=200)]
    assert contract(check(shapes, nodes, assume=["past <= 128"])) == []
    report = check(shapes, nodes, assume=["past >= 0"])
    assert list(map(str, report.assumptions)) == ["seq >= 1", "past >= 0"]
    assert contract(report) == contract(check(shapes, nodes, allow_empty=True))
    assert sorted(text for text, _ in contract(report)) in (
        ["1 <= past <= 200"],
        ["past <= 200", "past >= 1"],
    )
    for text, words in (
        ("pats > 1", "did you mean past"),
        ("past", "no condition"),
        ("past < 1", "contradicts"),
    ):
        with pytest.raises(im.InputError, match=words):
            check(shapes, nodes, assume=[text])


def test_a_size_that_data_fixes_has_a_name_and_bounds(check):
    nodes = [
        node("prim.true_positions", "x", "a"),
        node("prim.true_positions", "y", "b"),
        node("demo.halve", "a", "c"),
    ]
    report = check({"x": "bool[n]", "y": "bool[n]"}, nodes).to_json()
    assert [report["values"][name]["shape"] for name in "abc"] == [["count_0"], ["count_1"], ["count_0 // 2"]]
    assert report["data_sizes"]["count_0"] == {"min": 0, "max": "n", "node": "a", "from_data": True}
    assert (report["constraints"], report["data_constraints"][0]["expr"]) == ([], "count_0 >= 2")


def test_a_stored_shape_is_compared_and_never_trusted():
    nodes = [Node("prim.exp", "exp", ("x",), ("y",))]
    graph = Graph("g", {"x": im.Meta(["n"], "float32")}, nodes, ["y"], stored={"y": im.Meta([1], "float32")})
    report = im.check(graph)
    assert (str(report.values["y"]), [d.code for d in report.diagnostics]) == ("float32[n]", ["stale-shape"])


def test_a_long_chain_needs_no_recursion():
    nodes = [Node("prim.exp", f"n{at}", (f"v{at}",), (f"v{at + 1}",)) for at in range(20_000)]
    nodes.append(Node("prim.matmul", "last", ("v20000", "v0"), ("out",)))
    (error,) = im.check(Graph("g", {"v0": im.Meta([2, 3], "float32")}, nodes, ["out"])).errors
    assert "axis 1 of v20000 is 3, from axis 1 of the input v0" in error.notes
