import numpy as np
import pytest

import infermeta as im
from infermeta.formats.load import load
from infermeta.formats.paddle.pdmodel_forms import forms
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.support.errors import InputError
from support.model_files import old_op, paddle_weights, save_pdmodel, wiring

X, Y = {"X": "x"}, {"Out": "y"}


@pytest.fixture
def read(tmp_path):
    return lambda *ops, **parts: load(save_pdmodel(tmp_path / "net.pdmodel", ops, **parts))


@pytest.mark.parametrize(
    ("op", "name", "inputs", "attrs"),
    [
        (
            old_op("transpose2", X, Y | {"XShape": "s"}, axis=[1, 0], use_mkldnn=False),
            "transpose",
            ("x",),
            {"perm": (1, 0)},
        ),
        (old_op("cast", X, Y, in_dtype=5, out_dtype=3), "cast", ("x",), {"dtype": "int64"}),
        (old_op("reduce_sum", X, Y, dim=[1], reduce_all=False, out_dtype=-1), "sum", ("x",), {"axis": (1,)}),
        (old_op("reduce_sum", X, Y, dim=[0], reduce_all=True), "sum", ("x",), {}),
        (old_op("reshape2", X | {"ShapeTensor": "x x"}, Y, shape=[-1, 2]), "reshape", ("x", ("x", "x")), {}),
        (old_op("concat", X, Y, axis=1), "concat", (("x",),), {"axis": 1}),
        (old_op("round", X, Y, decimals=2), "round", ("x",), {"decimals": 2}),
        (old_op("thresholded_relu", X, Y, value=-5.0), "thresholded_relu", ("x",), {"value": -5}),
        (
            old_op("cumprod", X, Y, exclusive=True, reverse=True),
            "cumprod",
            ("x",),
            {"exclusive": True, "reverse": True},
        ),
        (
            old_op("relu", X, Y, use_cudnn=True, out_threshold=3.5, Scale_x=1.0, fuse_alpha=0.0),
            "relu",
            ("x",),
            {},
        ),
        (old_op("tril_triu", X, Y, lower=False), "triu", ("x",), {}),
        (
            old_op("fill_constant", {}, Y, str_value="16777217", value=16777216.0),
            "full",
            (),
            {"value": 16777217},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_old_op_becomes_todays(read, op, name, inputs, attrs):
    graph = read(op)
    assert (wiring(graph), graph.nodes[0].attrs) == ([(f"paddle.{name}", inputs, ("y",))], attrs)


@pytest.mark.parametrize("old", forms())
def test_a_form_fits_the_rule_that_it_calls(old):
    for form in filter(None, [step for each in forms()[old] for step in (each, each.first)]):
        rule = DEFAULT.rule(f"paddle.{form.op}")
        assert {*form.attrs, *form.presets} <= rule.signature.positions.keys()
        assert len(form.outputs) <= len(rule.outputs)
        operands = rule.signature.operands[len(form.inputs) :]
        assert operands[: len(form.fed)] == list(form.fed)


def test_a_recurrent_op_on_ragged_rows_is_checked(read):
    slots = {"Input": "x", "Weight": "w"}, {"BatchGate": "gates", "Hidden": "y"}
    report = im.check(
        read(old_op("gru", *slots, is_test=True), shapes={"x": [-1, 6], "w": [2, 6]}, saved=["w"])
    )
    assert report.complete and report.values["y"].shape == (report.values["x"].shape[0], 2)
    report = im.check(read(old_op("gru", *slots), shapes={"x": [-1, 5], "w": [2, 6]}, saved=["w"]))
    assert [each.code for each in report.diagnostics] == ["operand-shape"]


def test_an_op_with_no_exact_form_keeps_its_old_name(read):
    assert read(old_op("hard_swish", X, Y, offset=2.0)).nodes[0].op == "paddle_old.hard_swish"
    assert wiring(read(old_op("relu", X | {"Extra": "x x"}, Y))) == [
        ("paddle_old.relu", (("x", "x"), "x"), ("y",))
    ]


@pytest.mark.parametrize(
    "attrs",
    [
        {"head_number": 2},
        {"Scale_out": 0.5},
        {"Scale_x": 0.0},
        {"fused_transpose_X": [1, 0]},
        {"novel": True},
    ],
)
def test_an_attribute_that_may_change_the_result_is_not_dropped(read, attrs):
    assert read(old_op("matmul", X | {"Y": "x"}, Y, alpha=1.0, **attrs)).nodes[0].op == "paddle_old.matmul"


def test_one_hot_gives_the_dtype_that_it_was_saved_with(read):
    assert [node.op for node in read(old_op("one_hot_v2", X, Y, depth=3, dtype=5)).nodes] == [
        "paddle.one_hot"
    ]
    assert [(node.op, node.attrs) for node in read(old_op("one_hot_v2", X, Y, depth=3, dtype=3)).nodes] == [
        ("paddle.one_hot", {"num_classes": 3}),
        ("paddle.cast", {"dtype": "int64"}),
    ]


def test_when_one_bound_is_fed_the_other_becomes_a_constant(read):
    graph = read(old_op("slice", {"Input": "x", "EndsTensor": "x"}, Y, axes=[0], starts=[2], ends=[-1]))
    _, starts, ends = graph.nodes[0].inputs
    assert (graph.constants[starts].meta.value, ends) == ((2,), "x")


def test_an_elementwise_axis_appends_dims(read):
    graph = read(
        old_op("elementwise_add", X | {"Y": "b"}, Y, axis=1),
        shapes={"x": [2, 3, 4, 5], "b": [3]},
        saved=["b"],
    )
    assert [(node.op, node.attrs) for node in graph.nodes] == [
        ("paddle.unsqueeze", {"axis": (1, 2)}),
        ("paddle.add", {}),
    ]


def test_a_variable_written_twice_has_two_values(read):
    graph = read(old_op("exp", X, Y), old_op("relu", {"X": "y"}, Y))
    assert (wiring(graph)[1], graph.outputs) == (("paddle.relu", ("y",), ("y#2",)), ["y#2"])


def test_two_conditional_blocks_are_one_if(read):
    graph = read(
        old_op("conditional_block", {"Cond": "x"}, {"Out": "a"}, sub_block=1, is_scalar_condition=True),
        old_op("logical_not", X, {"Out": "not"}),
        old_op("conditional_block", {"Cond": "not"}, {"Out": "b"}, sub_block=2, is_scalar_condition=True),
        old_op("select_input", {"X": "b a", "Mask": "x"}, Y),
        blocks=[[old_op("sin", X, {"Out": "a"})], [old_op("cos", X, {"Out": "b"})]],
    )
    assert wiring(graph)[1] == ("paddle.if", ("x",), ("y",))
    assert {name: each.outputs for name, each in graph.nodes[1].attrs.items()} == {
        "then_branch": ["a"],
        "else_branch": ["b"],
    }


def test_a_block_may_not_hold_itself(read):
    loop = old_op("while", {"Condition": "x"}, Y, sub_block=1)
    with pytest.raises(InputError, match="names block 1, which is not its own"):
        read(loop, blocks=[[loop]])


@pytest.mark.parametrize("weights", ["__params__", "w"])
def test_the_oldest_layouts(tmp_path, weights):
    save_pdmodel(tmp_path / "__model__", [old_op("exp", {"X": "w"}, Y)], {"w": [2]}, ["w"])
    (tmp_path / weights).write_bytes(paddle_weights(np.float32([1, 2])))
    assert load(tmp_path).constants["w"].read().tolist() == [1, 2]
