"""A branch or a loop costs what the nodes that it runs would cost on their own."""

import pytest

import infermeta as im
from support.onnx_text import FILLED, checked, model_of, number
from support.rule_text import node, write_graph

# One arm takes 2*a*a*b + a*a + a*b FLOPs, and the other 9*a*b.
SQUARE = "t = Transpose(x)  big = MatMul(x, t)  top = ReduceMax(big)  first = Add(x, top)"
CHAIN = "c0 = Relu(x) " + " ".join(f"c{at + 1} = Neg(c{at})" for at in range(7)) + " other = Abs(c7)"
BRANCH = f"""y = If(flag) <then_branch = g1 () => (first) {{ {SQUARE} }},
                           else_branch = g2 () => (other) {{ {CHAIN} }}>"""
BODY = (
    """<body = g3 (int64 turn, bool go, float[] h) => (more, next) {{ more = {} r = Relu(h) next = {} }}>"""
)


def costs(nodes, inputs="", **options):
    found = im.costs(checked(model_of(nodes, inputs=inputs), **options))
    assert not found.uncounted
    return found


def at(sizes, found):
    return number(found.flops, sizes), max(number(total, sizes) for total in found.peak_bytes)


def alone(nodes, result):
    return costs(f"{nodes} y = Identity({result})")


@pytest.mark.parametrize(("flag", "nodes", "result"), [(True, SQUARE, "first"), (False, CHAIN, "other")])
def test_a_branch_that_is_taken_costs_what_its_nodes_do(flag, nodes, result):
    found = costs(BRANCH, "bool flag", values={"flag": flag})
    assert found.flops == alone(nodes, result).flops


def test_the_values_of_a_branch_count_in_the_peak():
    found = costs(BRANCH, "bool flag", values={"flag": True})
    # x, its transpose and their product.
    assert at({"a": 50, "b": 2}, found)[1] == 4 * (100 + 100 + 2500)


def test_the_sizes_pick_one_branch_and_the_data_the_dearer():
    by_sizes, by_data = costs(f"flag = Greater(rows, two) {BRANCH}"), costs(BRANCH, "bool flag")
    arms = alone(SQUARE, "first"), alone(CHAIN, "other")
    for sizes in FILLED:
        first, second = (number(arm.flops, sizes) for arm in arms)
        assert number(by_sizes.flops, sizes) == (first if sizes["a"] > 2 else second)
        assert number(by_data.flops, sizes) == max(first, second)


@pytest.mark.parametrize(
    ("limit", "values", "flops"),
    [
        ("rows", {}, "2*a*a*b"),
        ("two", {}, "4*a*b"),
        ("zero", {}, "0"),
        ("m", {"m": 100}, "200*a*b"),
        ("m", {"m": "k"}, "2*a*b*k"),
    ],
)
def test_a_loop_costs_its_body_for_each_turn(limit, values, flops):
    loop = f"y = Loop({limit}, yes, x) " + BODY.format("Identity(go)", "Add(r, h)")
    assert str(costs(loop, "int64 m", values=values).flops) == flops


def test_loops_nest_and_scan():
    inner = """Loop(columns, yes, r)
        <body = g4 (int64 i, bool on, float[] k) => (still, n) { still = Identity(on) n = Neg(k) }>"""
    nested = costs("y = Loop(rows, yes, x) " + BODY.format("Identity(go)", inner))
    assert str(nested.flops) == "a*a*b + a*a*b*b"
    scan = (
        "y = Scan(x) <num_scan_inputs = 1, body = g5 (float[] row) => (out) { r = Relu(row) out = Neg(r) }>"
    )
    assert str(costs(scan).flops) == "2*a*b"


def test_where_the_data_ends_a_loop_its_turns_are_a_size():
    going = "Identity(flag)"
    report = checked(model_of("y = Loop(rows, yes, x) " + BODY.format(going, "Neg(r)"), inputs="bool flag"))
    flops = im.costs(report).flops
    (turns,) = (size for size in report.data_sizes if size.name in flops.symbols)
    assert (str(flops), str(turns.greatest)) == (f"2*a*b*{turns.name}", "a")


def test_turns_that_differ_are_not_counted_as_alike():
    growing = "y = Loop(rows, yes, x) " + BODY.format("Identity(go)", "Concat<axis = 0>(r, x)")
    found = im.costs(checked(model_of(growing)))
    assert (found.flops, len(found.uncounted)) == (0, 1)


def test_paddles_branches_count_too(tmp_path):
    arms = {
        "then_branch": {
            "nodes": [node("paddle.relu", "x", "a"), node("paddle.relu", "a", "b")],
            "outputs": ["b"],
        },
        "else_branch": {"nodes": [node("paddle.relu", "x", "c")], "outputs": ["c"]},
    }
    graph = im.load(
        write_graph(tmp_path, {"x": "float32[n]", "flag": "bool[]"}, [node("paddle.if", "flag", "y", **arms)])
    )
    given = [{"flag": True}, {"flag": False}, {}]
    assert [str(im.costs(im.check(graph, values=values)).flops) for values in given] == ["2*n", "n", "2*n"]
