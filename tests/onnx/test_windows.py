"""Pools, convolutions, resizes and recurrent ops on random settings, against onnxruntime."""

import random

import numpy as np
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import infermeta as im
from infermeta import onnx_backend
from infermeta.symbolic.conditions import holds
from infermeta.symbolic.dims import evaluate

DRAWS = 25


def floats(rng, *shape):
    return np.random.default_rng(rng.getrandbits(32)).standard_normal(shape).astype(np.float32)


def window(rng):
    space = rng.randint(1, 2)
    taps = [rng.randint(1, 3) for _ in range(space)]
    attrs = {"kernel_shape": taps, "strides": [rng.randint(1, 3) for _ in taps]}
    if rng.random() < 0.3:
        attrs["auto_pad"] = rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])
    else:
        attrs["pads"] = [rng.randrange(width) for width in taps * 2]
        attrs["dilations"] = [rng.randint(1, 2) for _ in taps]
    return [rng.randint(1, 7) for _ in taps], attrs


def pool(rng, op):
    sizes, attrs = window(rng)
    attrs["ceil_mode"] = rng.randint(0, 1)
    attrs[{"MaxPool": "storage_order", "AveragePool": "count_include_pad", "LpPool": "p"}[op]] = rng.randint(
        0, 1
    ) + (op == "LpPool")
    return [floats(rng, 2, 2, *sizes)], attrs, 1 + (op == "MaxPool")


def conv(rng, op):
    sizes, attrs = window(rng)
    group = attrs["group"] = rng.randint(1, 2)
    if op == "ConvTranspose":
        attrs["output_padding"] = [rng.randrange(stride) for stride in attrs["strides"]]
        if rng.random() < 0.3:
            attrs["output_shape"] = [
                size * stride + rng.randint(-1, 1)
                for size, stride in zip(sizes, attrs["strides"], strict=True)
            ]
    rows = (3 * group, 2) if op == "Conv" else (2 * group, 3)
    weight = floats(rng, *rows, *attrs["kernel_shape"])
    return [floats(rng, 2, 2 * group, *sizes), weight, floats(rng, 3 * group)], attrs, 1


def resize(rng, op):
    transforms = [
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "tf_crop_and_resize",
    ]
    attrs = {
        "mode": rng.choice(["nearest", "linear", "cubic"]),
        "coordinate_transformation_mode": rng.choice(transforms),
        "nearest_mode": rng.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]),
        "axes": [2, 3],
    }
    attrs["antialias"] = int(attrs["mode"] != "nearest" and rng.random() < 0.3)
    attrs["exclude_outside"] = int(attrs["mode"] == "cubic" and rng.random() < 0.3)
    x, roi = floats(rng, 1, 2, rng.randint(4, 10), rng.randint(4, 10)), np.float32([0.1, 0.25, 0.8, 1.2])
    if rng.random() < 0.5:
        return [x, roi, np.float32([rng.choice([0.5, 0.7, 1, 1.3, 2, 3]) for _ in range(2)])], attrs, 1
    attrs["keep_aspect_ratio_policy"] = rng.choice(["stretch", "not_larger", "not_smaller"])
    return [x, roi, None, np.int64([rng.randint(1, 12), rng.randint(1, 12)])], attrs, 1


def recurrent(rng, op):
    gates, functions = {"RNN": (1, 1), "GRU": (3, 2), "LSTM": (4, 3)}[op]
    attrs = {"direction": rng.choice(["forward", "reverse", "bidirectional"]), "hidden_size": 2}
    ways = 1 + (attrs["direction"] == "bidirectional")
    if rng.random() < 0.5:
        names = [
            "Tanh",
            "Sigmoid",
            "Softsign",
            "HardSigmoid",
            "LeakyRelu",
            "ScaledTanh",
            "Elu",
            "Softplus",
            "Affine",
        ]
        attrs["activations"] = rng.choices(names, k=functions * ways)
        attrs["activation_alpha"], attrs["activation_beta"] = [0.3] * 6, [0.4] * 6
    if rng.random() < 0.3:
        attrs["clip"] = 0.8
    if op != "RNN":
        attrs["input_forget" if op == "LSTM" else "linear_before_reset"] = rng.randint(0, 1)
    inputs = [floats(rng, 3, 2, 4), floats(rng, ways, 2 * gates, 4), floats(rng, ways, 2 * gates, 2)]
    lengths = np.int32([rng.randint(0, 3), rng.randint(1, 3)])
    optional = [floats(rng, ways, 4 * gates), lengths, floats(rng, ways, 2, 2)]
    optional += [floats(rng, ways, 2, 2), floats(rng, ways, 6)] if op == "LSTM" else []
    return inputs + [rng.choice([array, None]) for array in optional], attrs, 2 + (op == "LSTM")


@pytest.mark.parametrize(
    ("op", "gates", "attrs"),
    [("RNN", 1, {"layout": 1}), ("GRU", 3, {}), ("GRU", 3, {"linear_before_reset": 1}), ("LSTM", 4, {})],
)
def test_both_directions_in_one_loop_give_what_each_gives_alone(op, gates, attrs):
    rng, layout = random.Random(0), attrs.get("layout", 0)
    shapes = {"W": (3 * gates, 4), "R": (3 * gates, 3), "B": (6 * gates,)} | (
        {"P": (9,)} if op == "LSTM" else {}
    )
    weights = {name: floats(rng, 2, *shape) for name, shape in shapes.items()}
    x, start = floats(rng, 5, 5, 4), floats(rng, 2, 5, 3)

    def run(direction, ways):
        def history(x, recurrent):
            own = {name: each[ways] for name, each in weights.items()} | {"R": recurrent}
            own["initial_h"] = start[ways].swapaxes(0, layout)
            return getattr(im.ops.onnx, op)(X=x, **own, direction=direction, **attrs)[0]

        result, pullback = im.vjp(history, x, weights["R"][ways])
        return result, *pullback(result)

    together = run("bidirectional", slice(2))
    ys, dxs, drs = zip(run("forward", slice(1)), run("reverse", slice(1, 2)), strict=True)
    apart = np.concatenate(ys, 1 + layout), sum(dxs), np.concatenate(drs)
    for actual, expected in zip(together, apart, strict=True):
        np.testing.assert_allclose(actual, expected, 1e-4, 1e-4)


def grid_sample(rng, op):
    attrs = {
        "mode": rng.choice(["nearest", "linear", "cubic"]),
        "padding_mode": rng.choice(["zeros", "border", "reflection"]),
        "align_corners": rng.randint(0, 1),
    }
    return [floats(rng, 2, 2, rng.randint(2, 5), rng.randint(2, 5)), 1.5 * floats(rng, 2, 3, 2, 2)], attrs, 1


def region_pool(rng, op):
    low = 4 * np.abs(floats(rng, 3, 2))
    rois, images = np.hstack([low, low + 5 * np.abs(floats(rng, 3, 2))]), np.int64([1, 0, 1])
    x, attrs = floats(rng, 2, 2, 6, 7), {"spatial_scale": rng.choice([1.0, 0.5])}
    if op == "MaxRoiPool":
        return [x, np.column_stack([images, rois]).astype(np.float32)], {**attrs, "pooled_shape": [2, 3]}, 1
    attrs |= {"output_height": 2, "sampling_ratio": rng.randint(0, 2), "mode": rng.choice(["avg", "max"])}
    attrs["coordinate_transformation_mode"] = rng.choice(["half_pixel", "output_half_pixel"])
    return [x, rois, images], attrs, 1


def suppression(rng, op):
    limits = [np.int64([rng.randint(0, 9)]), np.float32([rng.random() / 2]), np.float32([rng.random() - 1])]
    boxes = np.abs(floats(rng, 2, 7, 4))
    return [boxes, floats(rng, 2, 3, 7), *limits], {"center_point_box": rng.randint(0, 1)}, 1


DRAWERS = {
    **dict.fromkeys(["MaxPool", "AveragePool", "LpPool"], pool),
    **dict.fromkeys(["Conv", "ConvTranspose"], conv),
    **dict.fromkeys(["RNN", "GRU", "LSTM"], recurrent),
    **dict.fromkeys(["RoiAlign", "MaxRoiPool"], region_pool),
    "Resize": resize,
    "GridSample": grid_sample,
    "NonMaxSuppression": suppression,
}


def model_of(op, arrays, attrs, output_count):
    """The first input has a name for each dim, and the others are constants."""
    names = ["" if array is None else f"in{at}" for at, array in enumerate(arrays)]
    outputs = [f"out{at}" for at in range(output_count)]
    graph = helper.make_graph(
        [helper.make_node(op, names, outputs, **attrs)],
        op,
        [helper.make_tensor_value_info("in0", 1, [f"d{axis}" for axis in range(arrays[0].ndim)])],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [
            numpy_helper.from_array(array, name)
            for name, array in zip(names[1:], arrays[1:], strict=True)
            if name
        ],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def onnxruntime_outputs(model, x):
    """None where it refuses."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    onnxruntime.set_default_logger_severity(4)
    try:
        return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {"in0": x})
    except Exception:  # its errors share no other base
        return None


def compare(op, seed):
    """Whether onnxruntime ran the draw."""
    arrays, attrs, output_count = DRAWERS[op](random.Random(seed), op)
    model, x = model_of(op, arrays, attrs, output_count), arrays[0]
    expected = onnxruntime_outputs(model, x)
    if expected is None:
        return False
    story = f"draw {seed}: {x.shape} {attrs}"
    report = im.check(onnx_backend.read_model(model))
    sizes = {f"d{axis}": size for axis, size in enumerate(x.shape)}
    assert report.ok and all(holds(guard.condition, sizes) for guard in report.constraints), story
    for name, got, wanted in zip(report.outputs, onnx_backend.run_model(model, x), expected, strict=True):
        for dim, size in zip(report.values[name].shape, wanted.shape, strict=True):
            if isinstance(dim, int) or dim.symbols <= sizes.keys():
                assert evaluate(dim, sizes) == size, story
        np.testing.assert_allclose(got, wanted, 1e-3, 1e-4, err_msg=story, strict=True)
    return True


@pytest.mark.parametrize("op", DRAWERS)
def test_shapes_and_values_agree(op):
    assert sum(compare(op, seed) for seed in range(DRAWS)) > DRAWS // 2


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool", "Conv", "ConvTranspose", "Resize"])
def test_an_empty_batch_gives_an_empty_result(op):
    arrays, attrs, output_count = DRAWERS[op](random.Random(0), op)
    prepared = onnx_backend.prepare(model_of(op, arrays, attrs, output_count))
    full, empty = prepared.run(arrays[0]), prepared.run(arrays[0][:0])
    assert [array.shape for array in empty] == [(0, *array.shape[1:]) for array in full]


def test_a_box_that_is_widened_to_one_pixel_is_sampled_once_wherever_it_starts():
    starts = np.arange(0, 2.5, 0.01, dtype=np.float32)
    boxes = np.stack([starts, starts[::-1], starts + 0.25, starts[::-1] + 0.5], 1)
    image = (np.arange(16, dtype=np.float32) ** 2).reshape(1, 1, 4, 4)
    settings = {"coordinate_transformation_mode": "output_half_pixel"}
    found = im.ops.onnx.RoiAlign(image, boxes, np.zeros(len(boxes), np.int64), **settings)
    # Bilinear between the pixels around the box's centre.
    rows = [np.interp(starts + 0.5, range(4), row) for row in image[0, 0]]
    wanted = [
        np.interp(y + 0.5, range(4), column)
        for y, column in zip(starts[::-1], np.transpose(rows), strict=True)
    ]
    np.testing.assert_allclose(found.ravel(), wanted, rtol=1e-5)
