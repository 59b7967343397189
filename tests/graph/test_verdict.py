"""A report says what it left out, what it took for granted, and who asks for each line of its contract."""

import pytest
from onnx import parser

import infermeta as im
from infermeta.onnx_backend import read_model
from infermeta.report.summary import summarise
from support.command import command
from support.rule_text import graph_of, load_rules, node, write_graph

CONSTANTS = """int64 zero = {0}, int64 one = {1}, bool yes = {1}, int64[1] front = {0}, float[1, 1, 3] taps = {1, 1, 1},
    float[3] odd = {1, 1, 0.59}, float[3] twice = {1, 1, 2}, float half = {0.5}, float[4] four = {1, 2, 3, 4}"""


def check(declared, nodes, outputs="y", constants="", **options):
    header = '<ir_version: 10, opset_import: ["": 18, "acme": 1]>'
    text = (
        f"{header} g ({declared}) => ({outputs}) <{CONSTANTS}{constants and ', ' + constants}> {{ {nodes} }}"
    )
    return im.check(read_model(parser.parse_model(text)), **options)


def left_out(report):
    assert report.complete == (not report.unchecked)
    return [(entry.reason, entry.nodes) for entry in report.unchecked]


def accepts(report, **sizes):
    return all(eval(str(guard), {}, sizes) for guard in report.constraints)


@pytest.mark.parametrize(
    ("op", "first_line", "contract", "strict"),
    [
        ("onnx.Relu", "ok (1 node)", "any sizes", 0),
        (
            "acme.Mystery",
            "partial, 1 warning (1 node, 1 not fully checked)",
            "none found in what was checked",
            1,
        ),
    ],
)
def test_the_first_line_and_strict_tell_a_partial_check(tmp_path, op, first_line, contract, strict):
    graph = write_graph(tmp_path, {"x": "float32[n]"}, [node(op, "x", "y")])
    status, out, _ = command("check", graph)
    assert (status, out.splitlines()[0]) == (0, first_line) and f"contract    {contract}\n" in out
    assert command("check", graph, "--strict").status == strict


def test_strict_fails_on_a_partial_check_that_has_no_warning(tmp_path):
    graph = write_graph(tmp_path, {"x": "float32[...]"}, [node("onnx.Softmax", "x", "y")])
    status, out, _ = command("check", graph, "--strict")
    assert status == 1 and out.startswith("partial (1 node, 1 not") and "state it with --input" in out
    assert command("check", graph, "--strict", "--input", "x=[n, 4]").status == 0


def test_all_that_follows_an_op_without_a_rule_is_listed():
    report = check("float[n] x", "[a] h = acme.Mystery(x) [b] r = Relu(h) [c] y = Relu(h) [d] z = Relu(x)")
    assert left_out(report) == [("no-rule", ["a"]), ("unknown-operand", ["b", "c"])]


def test_an_op_without_a_rule_is_listed_in_a_branch_too():
    branches = (
        "then_branch = t () => (a) { [odd] a = acme.Mystery(x) }, else_branch = e () => (b) { b = Relu(x) }"
    )
    assert ("no-rule", ["odd"]) in left_out(check("float[n] x, bool c", f"y = If<{branches}>(c)"))


def test_a_check_of_what_is_not_known_is_listed_for_each_node():
    nodes = "[a] r = Resize(x, , s) [b] y = Resize(x, , s)"
    report = check("float[1, 1, h] x, float[3] s", nodes)
    assert left_out(report) == [("unknown-value", ["a", "b"])] and report.unchecked[0].check == "positive"
    assert all(size.from_data for size in report.data_sizes)


def test_a_rule_s_fault_in_an_open_case_is_listed(tmp_path):
    check_ = '{id: far, when: "x.shape[0] > 4", that: "x.shape[3] > 0"}'
    load_rules(
        tmp_path, f"ops: {{op: {{inputs: {{x: every}}, require: [{check_}], outputs: {{y: {{like: x}}}}}}}}"
    )
    report = im.check(
        graph_of(tmp_path, {"x": "int8[n]"}, [node("demo.op", "x", "a"), node("demo.op", "x", "b")])
    )
    assert (
        left_out(report) == [("fault-in-branch", ["a", "b"])] and "position 3" in report.unchecked[0].message
    )


def test_what_the_turns_of_a_counted_loop_ask_is_in_the_contract():
    body = "b (int64 turn, bool going) => (bool more, float item) { more = Identity(going)  item = Gather(z, turn) }"
    report = check(
        "float[n] x, float[m] z", f"s = Shape(x)  rows = Gather(s, zero)  y = Loop<body = {body}>(rows, yes)"
    )
    assert report.complete and accepts(report, n=3, m=3) and not accepts(report, n=3, m=2)


def test_a_carried_value_keeps_a_size_that_the_contract_makes_equal_in_all_turns():
    body = """b (int64 turn, bool going, state) => (bool more, next) {
        more = Identity(going)  both = Concat<axis = 1>(x, state)  next = Neg(x) }"""
    report = check(
        "float[n, 1] x, float[m, 1] z", f"two = Add(one, one)  y = Loop<body = {body}>(two, yes, z)"
    )
    assert [str(guard) for guard in report.constraints] in (["n == m"], ["m == n"])
    assert report.values["state"].shape == report.values["next"].shape == report.values["y"].shape


def test_a_later_turn_that_only_data_leads_to_is_listed():
    body = "b (int64 turn, bool going) => (bool more, float item) { more = Identity(c) [pick] item = Gather(x, turn) }"
    assert left_out(check("float[n] x, bool c", f"y = Loop<body = {body}>(, yes)")) == [
        ("open-branch", ["pick"])
    ]


TABLE = f"int64[300] table = {{{', '.join(str(at % 4) for at in range(300))}}}, int64[300] far = {{{'9, ' * 299}0}}"


@pytest.mark.parametrize(
    ("nodes", "listed"),
    [
        ("i = Cast<to = 7>(x)", False),
        ("i = Slice(table, front, s)", False),
        ("i = Slice(far, front, s)", True),
        ("c = Slice(table, front, s)  i = CumSum(c, zero)", True),
    ],
)
def test_an_index_is_listed_unless_it_is_data_or_known_to_fit(nodes, listed):
    report = check("float[n] x", f"s = Shape(x)  {nodes}  [pick] y = Gather(four, i)", constants=TABLE)
    assert left_out(report) == [("unknown-index", ["pick"])] * listed


def test_a_size_without_a_formula_is_not_said_to_come_from_data():
    report = check("float[b, 1, h] x", "[shrink] r = Resize(x, , odd)  [window] y = Conv(r, taps)")
    assert left_out(report) == [("no-formula", ["shrink"]), ("unknown-size", ["window"])]
    sections = summarise(report, None).sections
    assert "no formula" in sections and not {"from data", "data needs"} & sections.keys()


@pytest.mark.parametrize(
    ("source", "from_data"), [("m = Identity(x)", True), ("s = Shape(x)  m = ConstantOfShape(s)", False)]
)
def test_a_count_is_from_data_only_if_what_is_counted_is(source, from_data):
    report = check("float[n] x", f"{source}  y = NonZero(m)")
    assert [size.from_data for size in report.data_sizes] == [from_data] and report.complete == from_data


@pytest.mark.parametrize(
    ("nodes", "example"),
    [
        ("r = Resize(x, , odd)  y = Conv(r, taps)", {"b": 2, "h": 8}),
        (
            "f = Gather(x, zero)  n = NonZero(f)  c = Cast<to = 1>(n)  u = Unsqueeze(c, one)  y = Conv(u, taps)",
            {"b": 2, "h": 4},
        ),
        ("r = Resize(x, , odd)  y = MatMul(r, four)", {"b": 2, "h": 8}),
        ("r = Resize(x, , odd)  j = Concat<axis = 1>(r, x)  y = Relu(j)", None),
    ],
)
def test_the_example_is_one_that_no_node_refuses(nodes, example):
    report = check("float[b, 1, h] x", nodes)
    assert report.example == example
    assert (
        example is None or check("float[b, 1, h] x", nodes, inputs={"x": [example["b"], 1, example["h"]]}).ok
    )


@pytest.mark.parametrize(
    ("nodes", "granted"),
    [
        ("i = Cast<to = 6>(s)  l = Cast<to = 7>(i)  y = ConstantOfShape(l)", ("n <= 2147483647", "int32")),
        (
            "f = Cast<to = 1>(s)  g = Mul(f, half)  l = Cast<to = 7>(g)  y = ConstantOfShape(l)",
            ("n <= 16777216", "float32"),
        ),
        ("f = Cast<to = 1>(s)  g = Div(half, f)  y = Mul(x, g)", None),
    ],
)
def test_what_is_taken_for_granted_is_stated_where_the_model_relies_on_it(nodes, granted):
    report = check("float[n] x", f"s = Shape(x)  {nodes}")
    listed = [(one["expr"], one["dtype"]) for one in report.to_json()["taken_for_granted"]]
    assert listed == ([granted] if granted else [])
    assert list(map(str, report.assumptions)) == ["n >= 1", *[expr for expr, _ in listed]]
    assert not check("float[n] x", f"s = Shape(x)  {nodes}", assume=["n <= 4096"]).taken_for_granted


def test_a_line_lists_the_nodes_that_were_merged_into_it_and_those_that_repeat_it():
    pool = "MaxPool<kernel_shape = [2], strides = [2], ceil_mode = 1>"
    nodes = f"""a = {pool}(x)  b = {pool}(a)  c = Resize(b, , twice)  [inner] d = Concat<axis = 1>(c, a)
        e = Resize(d, , twice)  [outer] y = Concat<axis = 1>(e, x)  [again] z = Concat<axis = 1>(e, x)
        [first] p = MatMul(w, four)  [second] q = MatMul(w, four)  [other] r = Relu(w)"""
    lines = {str(guard): guard.nodes for guard in check("float[1, 1, h] x, float[k] w", nodes).constraints}
    assert lines.keys() == {"h % 4 == 0", "k == 4"}
    assert lines["k == 4"] == ["first", "second"]
    assert [name for name in lines["h % 4 == 0"] if "Pool" not in name] == ["inner", "outer", "again"]


@pytest.mark.parametrize("count", [26, 45])
def test_a_long_formula_stays_in_the_contract(count):
    inputs = ", ".join(f"float[a{k}] s{k}" for k in range(count))
    adds = " ".join(f"t{k} = Add({f't{k - 1}' if k > 1 else 's0'}, s{k})" for k in range(1, count))
    report, ones = check(inputs, adds, f"t{count - 1}"), {f"a{k}": 1 for k in range(count)}
    assert report.complete and not report.data_sizes
    for other in (1, count // 2, count - 1):
        assert accepts(report, **ones | {"a0": 2, f"a{other}": 2})
        assert not accepts(report, **ones | {"a0": 2, f"a{other}": 3})
    assert eval(str(report.values[f"t{count - 1}"].shape[0]), {}, ones | {"a7": 5}) == 5


@pytest.mark.parametrize(
    ("declared", "options", "warned"),
    [
        ("b", {}, True),
        ("other", {}, False),
        ("b", {"inputs": {"x": [2, 3, "w"]}}, False),
        ("b", {"assume": ["b == 2"]}, False),
    ],
)
def test_an_output_that_should_follow_an_input_and_does_not_gets_a_warning(declared, options, warned):
    nodes, baked = (
        "r = Reshape(x, baked)  y = ReduceMean<keepdims = 0>(r, last)",
        "int64[3] baked = {2, 3, -1}, int64[1] last = {2}",
    )
    report = check("float[b, 3, w] x", nodes, f"float[{declared}, 3] y", baked, **options)
    assert [(one.code, one.values) for one in report.diagnostics] == [("fixed-size", ["y"])] * warned


def test_a_size_at_which_a_check_is_only_passed_over_is_no_example():
    """Three scales would do. Of very many, the check cannot tell that they are too many."""
    report = check("float[4, 4, 4] x, float[k] scales", "y = Resize(x, , scales)")
    assert not report.complete and report.example in (None, {"k": 3})


def test_the_example_leaves_no_value_empty():
    report = check(
        "float[n] x", "y = Slice(x, five, far)", constants="int64[1] five = {5}, int64[1] far = {999}"
    )
    assert (report.constraints, report.example) == ([], {"n": 6})


@pytest.mark.parametrize("op", ["Div", "Mod"])
def test_a_divisor_that_comes_from_sizes_must_not_be_0(op):
    report = check("float[n] x", f"s = Shape(x)  d = Sub(s, one)  y = {op}(s, d)")
    assert not accepts(report, n=1) and accepts(report, n=2)


def test_a_loop_that_is_proved_to_take_no_turn_gives_its_first_state():
    body = "b (int64 turn, bool going, float[] a) => (bool more, float[] b) { more = Identity(going)  b = Neg(a) }"
    report = check(
        "float[n] x",
        f"s = Shape(x)  rows = Gather(s, zero)  left = Sub(one, rows)  y = Loop<body = {body}>(left, yes, x)",
    )
    assert report.complete and str(report.values["y"]) == "float32[n]"
