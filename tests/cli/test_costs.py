import random
from math import prod

import pytest

from infermeta.report.costs import abbreviated, short_formula
from infermeta.symbolic.dims import symbol
from support.command import TAGGER, as_json, command, refusal
from support.rule_text import node, write_graph, write_rules


def costs(folder, inputs, nodes, constants=None, flags=()):
    return as_json("check", write_graph(folder, inputs, nodes, constants), *flags)["costs"]


def f32(**shapes):
    return {name: f"float32[{shape}]" for name, shape in shapes.items()}


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "flops"),
    [
        ("onnx.Relu", f32(x="n, 3"), {}, "3*n"),
        ("onnx.Transpose", f32(x="n, 3"), {}, 0),
        ("onnx.Flatten", f32(x="n, 3"), {}, 0),
        ("onnx.ReduceMax", f32(x="n, 3"), {}, "3*n"),
        ("onnx.MatMul", f32(a="7, n, 3", b="3, 5"), {}, "210*n"),
        ("onnx.Gemm", f32(a="3, n", b="3, 5", c="5"), {"transA": 1}, "35*n"),
        ("onnx.Conv", f32(x="n, 4, 8, 8", w="6, 2, 3, 3"), {"group": 2}, f"{2 * 6 * 36 * 18}*n"),
        ("onnx.ConvTranspose", f32(x="n, 4, 5", w="4, 3, 2"), {"strides": [2]}, "240*n"),
        ("onnx.MaxPool", f32(x="n, 1, 7"), {"kernel_shape": [3]}, "15*n"),
        ("onnx.AveragePool", f32(x="n, 1, 7"), {"kernel_shape": [99], "strides": [99]}, "7*n"),
        ("onnx.LpPool", f32(x="n, 1, 7"), {"kernel_shape": [9], "strides": [20], "dilations": [2]}, "4*n"),
        (
            "paddle.pool2d",
            f32(x="n, 1, 4, 4"),
            {"kernel_size": [9, 2], "strides": [9, 2], "paddings": [0, 0], "pooling_type": "avg"},
            "16*n",
        ),
        ("onnx.Einsum", f32(a="7, n, 3", b="3, 5"), {"equation": "...ij,jk->...ik"}, "210*n"),
        ("onnx.Attention", f32(q="1, 2, n, 4", k="1, 2, n, 4", v="1, 2, n, 6"), {}, "40*n*n"),
        ("onnx.LSTM", f32(x="n, 1, 3", w="1, 8, 3", r="1, 8, 2"), {"hidden_size": 2}, "80*n"),
        ("paddle.matmul", f32(x="3, n", y="3, 5"), {"transpose_x": True}, "30*n"),
        ("paddle.conv2d", f32(x="n, 4, 8, 8", w="6, 4, 3, 3"), {}, f"{2 * 6 * 36 * 36}*n"),
        (
            "paddle.pool2d",
            f32(x="n, 1, 4, 4"),
            {"kernel_size": [3, 3], "strides": [1, 1], "paddings": [0, 0], "pooling_type": "max"},
            "36*n",
        ),
        ("paddle.transpose", f32(x="n, 3"), {"perm": [1, 0]}, 0),
    ],
)
def test_flops_of_an_op(tmp_path, op, inputs, attrs, flops):
    found = costs(tmp_path, inputs, [node(op, " ".join(inputs), "out", **attrs)])
    assert (found["flops"]["expr"], found["uncounted"]) == (str(flops), [])


def test_a_small_network_by_hand(tmp_path):
    nodes = [
        node("onnx.Transpose", "w", "turned"),
        node("onnx.MatMul", "x turned", "wide"),
        node("onnx.Shape", "wide", "shape"),
        node("onnx.Mul", "wide half", "scaled"),
        node("onnx.Reshape", "scaled shape", "same"),
        node("onnx.ReduceSum", "same axes", "total"),
        node("onnx.Add", "total x", "y"),
    ]
    constants = {"w": "float32[10, 4]", "half": "float32[] = 0.5", "axes": "int64[1] = [1]"}
    assert costs(tmp_path, f32(x="n, 4"), nodes, constants) == {
        "parameters": 40,
        "flops": {"expr": f"{80 + 10 + 10 + 4}*n", "at_example": 208},
        # x waits for the last node, while two tensors of 10 columns are alive.
        "peak_bytes": {"expr": f"{4 * (4 + 10 + 10)}*n", "at_example": 192},
        "uncounted": [],
    }


def test_the_tagger_has_the_parameters_of_its_layers():
    assert as_json("check", TAGGER)["costs"]["parameters"] == (50 + 32) * 16 + 3 * 17 * 16 + 2 * 16 + 17 * 5


def random_network(rng):
    names, nodes = ["x"], []
    for at in range(rng.randint(4, 14)):
        source = rng.choice(names[-3:])
        op, inputs, attrs = rng.choice(
            [
                ("onnx.Relu", source, {}),
                ("onnx.MaxPool", source, {"kernel_shape": [1, 1], "strides": [rng.randint(1, 3), 2]}),
                ("onnx.Concat", f"{source} {source}", {"axis": rng.randint(1, 3)}),
                ("onnx.Einsum", f"{source} {source}", {"equation": "abij,abkj->abik"}),
                ("onnx.GlobalMaxPool", source, {}),
            ]
        )
        names.append(f"v{at}")
        nodes.append(node(op, inputs, names[-1], **attrs))
    return nodes


@pytest.mark.parametrize("seed", range(25))
def test_the_peak_formula_is_the_greatest_total_at_all_sizes(tmp_path, seed):
    rng = random.Random(seed)
    nodes = random_network(rng)
    report = as_json("check", write_graph(tmp_path, f32(x="n, 2, h, w"), nodes))
    names = ["x", *[one["name"] for one in nodes]]
    for _ in range(12):
        sizes = {name: rng.choice([1, 1, 2, 3, 5, 17, 400]) for name in "nhw"}
        held = {
            name: 4 * prod(eval(str(dim), sizes) for dim in report["values"][name]["shape"]) for name in names
        }
        totals = []
        for at in range(len(nodes)):
            needed = {name for later in nodes[at:] for name in later["inputs"]} | {names[at + 1]}
            totals.append(sum(held[name] for name in names[: at + 2] if name in needed))
        assert eval(report["costs"]["peak_bytes"]["expr"], sizes) == max(totals)


def test_a_product_of_many_sums_is_not_written_out(tmp_path):
    nodes = [node("onnx.Concat", "x x", "twice", axis=0), node("onnx.Pad", "twice pads", "y")]
    found = costs(tmp_path, f32(x=", ".join("?" * 30)), nodes, {"pads": "int64[60] = 1"})
    assert found["uncounted"] == ["y"]
    assert "FLOPs       at least 0" in command("check", tmp_path / "graph.yaml").out


def test_a_size_from_data_has_no_value_at_the_example(tmp_path):
    found = costs(tmp_path, f32(x="n"), [node("onnx.NonZero", "x", "y")])
    assert found["peak_bytes"]["at_example"] is None


def test_a_model_with_errors_has_no_costs(tmp_path):
    assert costs(tmp_path, f32(a="2, 3", b="4, 5"), [node("onnx.MatMul", "a b", "y")]) is None


RULE = """
    ops:
      sort:
        inputs: {{x: float32}}
        outputs: {{out: {{shape: x.shape, dtype: float32}}}}
        flops: {}
"""


@pytest.mark.parametrize(
    ("stated", "expr", "uncounted"), [("out.numel * x.shape[0]", "n*n", []), ("x.shape[3]", "0", ["y"])]
)
def test_a_rule_states_its_flops(tmp_path, stated, expr, uncounted):
    flags = "--rules", write_rules(tmp_path, RULE.format(stated))
    found = costs(tmp_path, f32(x="n"), [node("demo.sort", "x", "y")], flags=flags)
    assert (found["flops"]["expr"], found["uncounted"]) == (expr, uncounted)


def test_flops_must_be_a_count(tmp_path):
    assert "flops must be an int" in refusal("ops", "--rules", write_rules(tmp_path, RULE.format("x.shape")))


def test_a_long_formula_is_shown_by_its_main_terms():
    height, width = symbol("height"), symbol("width")
    levels = sum(4**at * 100 * ((height + 1) // 2**at) * ((width + 1) // 2**at) for at in range(1, 5))
    assert short_formula([levels + 7]) == "about 400*height*width"
    assert short_formula([levels + height * height * width]) == "about height*width*(height + 400)"
    assert short_formula([2 * height, 3 * width]) == "max(2*height, 3*width)"


def test_numbers_keep_three_digits():
    assert [abbreviated(n, "B") for n in (0, 999, 999_600, 1234, 10**25)] == [
        *("0 B", "999 B", "1 MB", "1.23 kB", "1e25 B")
    ]
