import numpy as np
import pytest
import sympy

import infermeta as im
from infermeta.sharding import search
from support.command import as_json, command, refusal
from support.rule_text import load_rules


def floats(*shape):
    return im.Meta(shape, "float32")


def ints(*shape):
    return im.Meta(shape, "int64")


def text(sharding):
    inputs = [" ".join(each) if isinstance(each, list) else each for each in sharding.inputs.values()]
    return " ".join([*inputs, "->", *sharding.outputs])


def listed(op, *positional, **named):
    return {text(each): each for each in im.shardings(op, *positional, **named)}


def cuts(op, *positional, **named):
    """Those whose inputs are not partial."""
    return [line for line in listed(op, *positional, **named) if "P" not in line.partition("->")[0]]


def own_op(folder, compute, shape="x.shape"):
    load_rules(
        folder,
        f"""
        ops:
          own:
            inputs: {{x: float32}}
            outputs:
              out: {{shape: "{shape}", dtype: float32}}
            compute: {{out: "{compute}"}}
        """,
    )
    return "demo.own"


@pytest.mark.parametrize("sizes", [(2, 4, 6, 8), ("b", "s", "k", "n"), (-1, -1, -1, -1)])
def test_a_product_passes_its_outer_axes_and_sums_the_inner(sizes):
    assert cuts("paddle.matmul", floats(*sizes[:3]), floats(*sizes[2:])) == [
        "S(0) R -> S(0)",
        "S(1) R -> S(1)",
        "S(2) S(0) -> P(sum)",
        "R S(1) -> S(2)",
    ]


@pytest.mark.parametrize("fold", ["sum", "mean", "max", "min", "prod"])
def test_a_folded_axis_gives_a_partial_that_the_same_fold_takes(fold):
    found = listed(f"onnx.Reduce{fold.title()}", floats("n", 4), axes=[0])
    assert {f"S(0) -> P({fold})", "S(1) -> S(1)", f"P({fold}) -> P({fold})"} <= set(found)
    assert ("P(sum) -> P(sum)" in found) == (fold in ("sum", "mean"))


def test_partial_sums_pass_only_what_is_linear():
    x = floats(3)
    assert "P(sum) -> P(sum)" in listed("paddle.scale", x, scale=2.0)
    assert "P(sum) -> P(sum)" not in listed("paddle.scale", x, scale=2.0, bias=1.0)
    assert "P(mean) -> P(mean)" in listed("paddle.scale", x, scale=2.0, bias=1.0)
    assert "P(sum) R -> P(sum)" not in listed("paddle.add", x, x)
    # y may hold an infinity.
    assert "P(sum) R -> P(sum)" not in listed("paddle.multiply", x, x)
    assert list(listed("paddle.exp", x)) == ["S(0) -> S(0)"]
    assert "P(sum) -> P(sum)" not in listed("paddle.cast", im.Meta([3], "int32"), "int64")


def test_a_size_that_is_used_as_a_number_is_not_cut(tmp_path):
    assert cuts("paddle.mean_grad", x=floats(4, 6), out_grad=floats(6), axis=[0]) == ["S(1) S(0) -> S(1)"]
    assert cuts("onnx.Size", floats("n", 3)) == ["S(0) -> P(sum)", "S(1) -> P(sum)"]
    assert cuts(own_op(tmp_path, "x / sqrt(x.shape[1])"), floats(4, 4)) == ["S(0) -> S(0)"]


def test_positions_are_not_cut():
    assert cuts("paddle.tril", floats(2, 4, 4), diagonal=0) == ["S(0) -> S(0)"]
    assert cuts("paddle.argmax", floats(2, 4), axis=1) == ["S(0) -> S(0)"]
    assert cuts("paddle.flip", floats(2, 4), axis=[1]) == ["S(0) -> S(0)"]


def test_the_gradient_of_a_convolution_is_cut_by_batch_channels_and_filters():
    found = cuts(
        "paddle.conv2d_grad", input=floats(2, 4, 5, 5), filter=floats(6, 4, 3, 3), out_grad=floats(2, 6, 3, 3)
    )
    assert found == ["S(0) R S(0) -> S(0) P(sum)", "S(1) S(1) R -> S(1) S(1)", "R S(0) S(1) -> P(sum) S(0)"]


def test_a_check_of_the_data_does_not_stand_in_the_way():
    assert "S(0) S(0) -> S(0)" in listed("paddle.bce_loss", floats("n"), floats("n"))


def test_a_reshape_cuts_only_the_outermost_of_the_axes_that_it_joins():
    assert cuts("paddle.flatten", floats(4, 6), 0, 1) == ["S(0) -> S(0)"]


def test_attributes_that_hold_a_size_shrink_with_it():
    heads = listed("paddle.reshape", floats("n", 12), shape=[0, 4, 3])["S(1) -> S(1)"]
    assert [parts for parts in range(1, 13) if heads.fits(parts)] == [1, 2, 4]
    assert heads.local_attrs(2) == {"shape": [0, 2, 3]}
    assert heads.local_attrs(1) == {}
    with pytest.raises(im.InputError, match="does not fit 3 parts"):
        heads.local_attrs(3)
    depthwise = listed("onnx.Conv", floats(1, 6, 5), floats(6, 1, 3), group=6)["S(1) S(0) -> S(1)"]
    assert depthwise.local_attrs(3) == {"group": 2}


def test_an_attribute_may_be_symbolic_or_a_tensor_of_known_elements():
    n = sympy.Symbol("n")
    rows = listed("onnx.Reshape", floats(n, 6), shape=[n, 2, 3])["S(0) -> S(0)"]
    assert str(rows.local_attrs(4)) == "{'shape': [n // 4, 2, 3]}"
    rows = listed("onnx.Reshape", floats(4, 6), shape=im.Meta([3], "int64", [4, 2, 3]))["S(0) -> S(0)"]
    assert rows.local_attrs(2) == {"shape": [2, 2, 3]}


def test_a_part_must_not_take_another_way_through_the_rule():
    """A part of one row would lose that axis."""
    rows = listed("paddle.squeeze", floats(4, 1), axis=[])["S(0) -> S(0)"]
    assert (rows.fits(2), rows.fits(4)) == (True, False)


def test_a_symbol_is_cut_only_where_that_holds_at_all_its_sizes():
    assert cuts("paddle.add", floats("n"), floats("m")) == ["S(0) S(0) -> S(0)"]
    assert cuts("paddle.reshape", floats("n"), shape=[-1, 2]) == []
    assert cuts("paddle.reshape", floats("n", 4), shape=[-1, 2]) == ["S(0) -> S(0)"]


def test_a_size_with_no_small_divisor():
    (rows,) = im.shardings("paddle.relu", np.ones(11, np.float32))[:1]
    assert [parts for parts in range(2, 30) if rows.fits(parts)] == [11]


def test_what_is_drawn_or_sized_by_data_is_not_cut():
    assert cuts("paddle.bernoulli", floats(4, 4)) == []
    assert cuts("paddle.nonzero", floats(4, 4)) == []


def test_a_routine_is_cut_on_the_axes_that_it_does_not_work_along():
    assert cuts("prim.solve", floats(4, 4), floats(2, 4, 4)) == ["R S(0) -> S(0)", "R S(2) -> S(2)"]
    assert cuts("prim.fft", im.Meta([2, 4, 6], "complex64"), 1) == ["S(0) -> S(0)", "S(2) -> S(2)"]


def test_a_loop_is_cut_across_its_turns_and_not_along_them(tmp_path):
    first = "[prim.full(x.shape[1:], 0, float32)]"
    loop = f"loop([[state[0] + row[0], state[0]] for turn in range(x.shape[0])], state={first}, row=[x])[1]"
    assert list(listed(own_op(tmp_path, loop), floats("t", "n"))) == [
        "S(1) -> S(1)",
        "P(sum) -> P(sum)",
        "P(mean) -> P(mean)",
    ]


def test_a_state_that_only_later_turns_spoil_is_not_partial(tmp_path):
    loop = "loop([[state[0] * state[0] + x] for turn in range(3)], state=[prim.full(x.shape, 0, float32)])[0]"
    assert list(listed(own_op(tmp_path, loop), floats(4))) == ["S(0) -> S(0)"]


def test_a_branch_must_go_the_same_way_in_a_part(tmp_path):
    op = own_op(tmp_path, "prim.exp(x) if x.shape[0] > 2 else prim.sin(x)")
    assert cuts(op, floats("n", "m")) == ["S(1) -> S(1)"]
    rows = listed(op, floats(8, 1))["S(0) -> S(0)"]
    assert (rows.fits(2), rows.fits(4)) == (True, False)


def test_a_gradient_op_of_ones_own_gets_them_from_the_grad(tmp_path):
    own_op(tmp_path, "prim.softmax(x, -1)")
    assert cuts("demo.own_grad", x=floats("n", 4), out_grad=floats("n", 4)) == ["S(0) S(0) -> S(0)"]


def test_a_helper_that_calls_itself_on_an_attribute_ends():
    assert cuts("paddle.matrix_power", floats(4, 2, 2), n=13) == ["S(0) -> S(0)"]


def test_a_long_list_is_placed_as_one():
    rows, *_ = im.shardings("paddle.concat", x=[floats(2, 2)] * 30, axis=1)
    assert (rows.inputs, rows.outputs) == ({"x": ["S(0)"] * 30}, ["S(0)"])


def test_a_search_that_was_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(search, "MAX_TRIES", 3)
    with pytest.warns(UserWarning, match="ended after 3 tries"):
        im.shardings("paddle.add", floats(2, 2), floats(2, 2))
    assert as_json("shardings", "paddle.add", "[2,2]", "[2,2]")["complete"] is False


def test_bad_calls_are_refused():
    with pytest.raises(im.RuleError, match="inner"):
        im.shardings("paddle.matmul", floats(2, 3), floats(4, 2))
    with pytest.raises(im.InputError, match="need the rank and the dtype of x"):
        im.shardings("paddle.relu", im.Meta(None, "float32"))
    for parts in (0, 2.0, "2", True):
        with pytest.raises(im.InputError, match="whole number of 1 or more"):
            im.shardings("paddle.relu", floats(4))[0].fits(parts)
    assert "2 or more" in refusal("shardings", "paddle.relu", "[4]", "--parts", "1")
    assert "x is missing" in refusal("shardings", "paddle.relu")
    assert "only tensors" in refusal("shardings", "onnx.SequenceLength", "sequence(float32[2])")


def test_an_op_without_a_compute_is_refused(tmp_path):
    load_rules(
        tmp_path, "ops: {own: {inputs: {x: float32}, outputs: {out: {shape: x.shape, dtype: float32}}}}"
    )
    with pytest.raises(im.InputError, match="no compute"):
        im.shardings("demo.own", floats(4))


def test_the_command_gives_json():
    assert as_json("shardings", "paddle.expand", "int64[1]", "shape=[n]", "--parts", "2")["complete"]
    printed = as_json("shardings", "paddle.expand", "bool[1]", "shape=[6]")
    fits = [{"parts": parts, "local_attrs": {"shape": [6 // parts]}} for parts in (2, 3, 6)]
    assert printed["shardings"] == [{"inputs": {"x": "R"}, "outputs": ["S(0)"], "fits": fits}]
    assert (
        command("shardings", "paddle.exp", "[4]", "--parts", "3").out
        == "no way to cut this call in 3 is proved\n"
    )
    assert as_json("shardings", "paddle.add", "[2]", "[3]")["error"]["check"] == "broadcast"
