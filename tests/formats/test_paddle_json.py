import math

import numpy as np
import pytest

import infermeta as im
from infermeta.formats.load import load
from infermeta.meta import Meta
from infermeta.support.errors import InputError
from support.model_files import (
    json_block,
    json_op,
    json_parameter,
    json_type,
    paddle_weights,
    save_paddle_json,
    wiring,
)

VECTOR = {"#": "0.t_vec", "D": [json_type([2]), json_type([2])]}
FIRST, SECOND = np.float32([1, 2]), np.float32([[3], [4], [5]])


@pytest.fixture
def read(tmp_path):
    return lambda *ops: load(save_paddle_json(tmp_path / "net.json", *ops))


def fetch(operand, col=0):
    return json_op("1.fetch", [operand], [100 + col], col=col)


def test_names_ports_and_attributes(read):
    attrs = {"struct_name": "/Net/", "place": {"#": "1.a_place", "D": [1, 0, ""]}, "axes": [0, 1]}
    attrs |= {"dtype": {"#": "1.a_dtype", "D": "Undefined(ALL_DTYPE)"}, "low": {"#": "0.a_f32", "VD": "-INF"}}
    graph = read(
        json_op("1.batch_norm_", [1, 0], [2, (3, {"#": "NULL"}), (4, json_type([]))], **attrs),
        fetch(1, 1),
        fetch(2, 0),
    )
    assert wiring(graph) == [("paddle.batch_norm", ("x", None), ("%2", None, "%4"))]
    assert (graph.nodes[0].name, graph.nodes[0].attrs) == (
        "/Net/batch_norm_%2",
        {"axes": (0, 1), "low": -math.inf},
    )
    assert (graph.inputs, graph.outputs) == ({"x": Meta([-1, 4], "float32")}, ["%2", "x"])
    assert graph.stored == {"%2": Meta([-1, 4], "float32")}


def test_complex_values_are_read_as_their_parts(read):
    values = {"#": "0.a_array", "D": [{"#": "0.a_c64", "D": pair} for pair in ([1.0, 2.0], [0.0, -1.0])]}
    attrs = {"shape": [2], "dtype": {"#": "1.a_dtype", "D": "complex64"}, "values": values}
    graph = read(json_op("1.assign_value", [], [(2, json_type([2], "complex64"))], **attrs), fetch(2))
    assert im.compile(graph)({"x": np.ones((1, 4), np.float32)})[0].tolist() == [1 + 2j, -1j]


def test_an_op_whose_own_name_ends_in_an_underscore(read):
    graph = read(json_op("1.exponential_", [1], [2], lam=2.0), fetch(2))
    assert (im.compile(graph)({"x": -np.ones((1, 4), np.float32)})[0] > 0).all()


def test_vectors_become_tuple_ports(read):
    graph = read(
        json_op("1.split", [1], [(2, VECTOR)]),
        json_op("0.split", [2], [3, 4]),
        json_op("0.combine", [4, 1], [(5, VECTOR)]),
        json_op("1.meshgrid", [5], [(6, VECTOR)]),
        json_op("1.concat", [6], [7]),
        json_op("0.split", [5], [8, 9]),
    )
    assert wiring(graph) == [
        ("paddle.split", ("x",), (("%3", "%4"),)),
        ("paddle.meshgrid", (("%4", "x"),), (("%6[0]", "%6[1]"),)),
        ("paddle.concat", (("%6[0]", "%6[1]"),), ("%7",)),
        ("paddle.assign", ("%4",), ("%8",)),
        ("paddle.assign", ("x",), ("%9",)),
    ]


def test_later_readers_see_what_was_written_in_place(read):
    graph = read(
        json_op("1.exp", [1], [2]), json_op("1.relu_", [2], [3]), json_op("1.sin_", [3], [4]), fetch(2)
    )
    assert ([node.inputs for node in graph.nodes], graph.outputs) == ([("x",), ("%2",), ("%3",)], ["%4"])


def test_what_a_branch_overwrites_becomes_a_result(read):
    then = json_block(json_op("1.assign_out_", [1, 2], [3]), json_op("2.yield", [2]))
    branches = json_op("1.if", [1], [4], [then, json_block(json_op("2.yield", [1]))])
    graph = read(json_op("1.exp", [1], [2]), branches, fetch(2))
    node = graph.nodes[1]
    assert (node.outputs, graph.outputs) == (("%4", "%2#2"), ["%2#2"])
    assert wiring(node.attrs["then_branch"]) == [("paddle.assign", ("x",), ("%3",))]
    assert [node.attrs[name].outputs for name in ("then_branch", "else_branch")] == [
        ["%3", "%3"],
        ["x", "%2"],
    ]


def test_what_a_loop_overwrites_is_carried(read):
    body = json_block(json_op("1.add_", [2, -1], [3]), json_op("2.yield", [1, -1]), args=[-1])
    graph = read(json_op("1.exp", [1], [2]), json_op("1.while", [1, 1], [4], [body]), fetch(2))
    assert wiring(graph)[1] == ("paddle.while", ("x", "x", "%2"), ("%4", "%2#3"))
    inner = graph.nodes[1].attrs["body"]
    assert (list(inner.inputs), inner.outputs, graph.outputs) == (
        ["%-1", "%2#2"],
        ["x", "%-1", "%3"],
        ["%2#3"],
    )
    assert wiring(inner) == [("paddle.add", ("%2#2", "%-1"), ("%3",))]


@pytest.fixture
def parameters(read):
    ops = json_parameter(2, "w_2", [3, 1]), json_parameter(3, "state", [], 0), json_parameter(4, "w_10", [2])
    return read(*ops).constants


def test_weights_are_in_the_sorted_order_of_their_names(parameters, tmp_path):
    (tmp_path / "net.pdiparams").write_bytes(paddle_weights(FIRST, SECOND))
    assert [each.read().tolist() for each in parameters.values()] == [SECOND.tolist(), 0, FIRST.tolist()]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, r"net\.pdiparams' is missing"),
        (b"", "has 0 tensors, and it needs 2"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"not weights, but some other file", "not Paddle weights"),
        (paddle_weights(FIRST, SECOND)[:-1], "cut off inside 'w_2'"),
        (paddle_weights(FIRST, SECOND, FIRST), "more than its 2 tensors"),
        (paddle_weights(FIRST, SECOND.T), r"'w_2' is float32\[3, 1\], and the file has float32\[1, 3\]"),
        (paddle_weights(np.int32(FIRST), SECOND), r"the file has int32\[2\]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_weights_that_do_not_match(parameters, tmp_path, content, words):
    if content is not None:
        (tmp_path / "net.pdiparams").write_bytes(content)
    with pytest.raises(InputError, match=words):
        parameters["%4"].read()


def test_faulty_programs(read):
    with pytest.raises(InputError, match="nothing defines the value '%7'"):
        read(json_op("1.exp", [7], [2]))
    with pytest.raises(InputError, match=r"op number 2 \('1.fetch'\) is malformed: it lacks 'col'"):
        read(json_op("1.fetch", [1], [2]))
    nested = json_op("1.exp", [1], [2])
    for _ in range(40):
        nested = json_op("1.while", [1], [], [json_block(nested)])
    with pytest.raises(InputError, match="nested deeper than the limit"):
        read(nested)


def test_a_gradient_op_has_paddle_s_operands(read):
    graph = read(json_op("1.tanh", [1], [2]), json_op("1.tanh_grad", [2, 1], [3]), fetch(3))
    assert wiring(graph)[1] == ("paddle.tanh_backward", ("%2", "x"), ("%3",))
    x = np.float32([[0.5, -1, 2, 0]])
    np.testing.assert_allclose(im.compile(graph)({"x": x})[0], x * (1 - np.tanh(x) ** 2), rtol=1e-5)
    assert im.check(graph, grad=2).diagnostics == []


@pytest.mark.parametrize(("operands", "results"), [([1], [2]), ([1, 1, 1], [2]), ([1, 1], [2, 3])])
def test_a_gradient_op_with_other_operands_is_refused(read, operands, results):
    with pytest.raises(InputError, match=r"tanh_grad.*takes out, out_grad and gives x_grad"):
        read(json_op("1.tanh_grad", operands, results))


def test_a_gradient_op_that_paddle_lacks_is_not_taken_for_the_derived_one(read):
    report = im.check(read(json_op("1.softmax_double_grad", [1, 1, 1], [2, 3], axis=1)))
    assert "no rule for paddle.softmax_double_backward" in report.diagnostics[0].message


def persistable(number, name, shape):
    flag = {"N": "persistable", "AT": {"#": "0.a_array", "D": [{"#": "0.a_bool", "D": True}]}}
    return json_op("1.data", [], [(number, json_type(shape))], name=name) | {"OA": [flag]}


def test_a_persistable_value_is_a_weight_that_a_caller_may_replace(read, tmp_path):
    ops = [
        persistable(2, "state", [2]),
        json_parameter(3, "w", [3, 1]),
        json_op("1.add", [2, 3], [4]),
        fetch(4),
    ]
    x, weights = {"x": np.zeros((1, 4), np.float32)}, tmp_path / "net.pdiparams"
    weights.write_bytes(paddle_weights(FIRST, SECOND))
    graph = read(*ops)
    assert (list(graph.inputs), list(graph.defaults)) == (["x"], ["state"])
    np.testing.assert_array_equal(im.compile(graph)(x)[0], FIRST + SECOND)
    np.testing.assert_array_equal(im.compile(graph)(x | {"state": -FIRST})[0], SECOND - FIRST)
    weights.write_bytes(paddle_weights(SECOND))
    np.testing.assert_array_equal(im.compile(read(*ops))(x | {"state": FIRST})[0], FIRST + SECOND)
    with pytest.raises(InputError, match="lack the persistable value 'state'; give it as an input"):
        im.compile(read(*ops))(x)


def test_later_readers_get_what_an_optimizer_wrote(read):
    graph = read(
        persistable(2, "velocity", [2]),
        json_parameter(3, "w", [2]),
        json_op("0.combine", [1], [(4, VECTOR)]),
        json_op("1.check_finite_and_unscale_", [4, 2], [(5, {"#": "0.t_vec", "D": [json_type([2])]}), 6]),
        json_op("1.momentum_", [3, 1, 2, 2, 0], [7, 8, (9, {"#": "NULL"})]),
        fetch(3),
        fetch(2, 1),
    )
    assert (graph.nodes[1].inputs[:3], graph.outputs) == (("%3", "%5[0]", "velocity"), ["%7", "%8"])
