"""Programs that between them reach every CUDA kernel. Each function fills a builder and returns the outputs.

`unit` is about the number of threads in a block, so that rows outgrow a warp and a block on any machine.
"""

import random

import numpy as np

from infermeta.runtime import devices
from infermeta.support.dtypes import FLOATS
from infermeta.support.errors import RuleIndexError
from support.formula_cases import formulas
from support.programs import Builder, assert_close, sample
from support.random_programs import random_program


def indices(shape, size, dtype="int64"):
    return np.random.default_rng(0).integers(-size, size, shape).astype(dtype)


def broadcasts(builder, unit):
    x, row, column = (builder.input(sample(shape, "float32")) for shape in ((5, unit), (unit,), (5, 1)))
    turned = builder.transpose(builder.input(sample((unit, 5), "float32")), 1, 0)
    total = builder.map("multiply", builder.map("add", x, row), builder.map("subtract", turned, column))
    return [builder.map("add", total, builder.fill(0.5))]


def flat_with_a_tail(builder, unit):
    return [builder.map("negative", builder.input(sample((8 * unit + 3,), "float32")))]


def odd_last_axis(builder, unit):
    x, row, column = (
        builder.input(sample(shape, "float32")) for shape in ((9, unit - 1), (unit - 1,), (9, 1))
    )
    x = builder.map("add", builder.map("multiply", x, column), row)
    return [builder.map("add", x, builder.iota(unit - 1, "float32"))]


def transposes(builder, unit):
    side = unit // 8 + 3
    x, flags = (builder.input(sample((2, side, side + 2), dtype)) for dtype in ("float64", "bool"))
    other, halves = builder.input(sample((side,), "float64")), builder.input(sample((side, side), "float16"))
    chosen = builder.map("where", builder.transpose(flags, 0, 2, 1), builder.transpose(x, 0, 2, 1), other)
    return [chosen, builder.transpose(halves, 1, 0)]


def narrow_vectors(builder, unit):
    small, half = (builder.input(sample((size,), dtype)) for size, dtype in ((48, "int8"), (24, "float16")))
    return [builder.map("abs", small), builder.map("less", half, builder.fill(0.25, "float16"))]


def pieces(builder, unit):
    x = builder.input(sample((2, 3), "int16"))
    padded = builder.pad(x, builder.fill(-3, "int16"), (4, 7), (1, 5), (1, -2))
    return [builder.concat(1, x, x), padded, builder.iota(unit + 5, "float32"), builder.iota(0)]


def _softmax(builder, x):
    raised = builder.map("exp", builder.map("subtract", x, builder.reduce("max", x, 1)))
    return builder.map("divide", raised, builder.reduce("sum", raised, 1))


def softmax(builder, unit):
    return [
        _softmax(builder, builder.input(sample(shape, "float32")))
        for shape in ((3, 4 * unit + 8), (unit + 1, 8))
    ]


def odd_rows(builder, unit):
    """Rows that are held, and one that is too long for that. The mask is aligned like no row but the first."""
    outputs = []
    for shape in ((5, 2 * unit + 15), (3, 32 * unit + 7)):
        x, mask = builder.input(sample(shape, "float32")), builder.input(sample(shape[1:], "float32"))
        outputs.append(_softmax(builder, builder.map("add", x, mask)))
    return [
        *outputs,
        builder.reduce("max", builder.slice(builder.input(sample((3, 70), "int16")), 1, 3, 67), 1),
    ]


def rounded_products(builder, unit):
    """Exactly 0, unless the product and the difference become one instruction."""
    large = sample((8,), "float32") * np.float32(1e15)
    x, square = builder.input(large), builder.input(large * large)
    return [builder.map("subtract", builder.map("multiply", x, x), square)]


def layer_norm(builder, unit):
    x, scale = builder.input(sample((7, 22), "float32")), builder.input(sample((22,), "float32"))

    def mean(value):
        return builder.map("multiply", builder.reduce("sum", value, 1), builder.fill(1 / 22))

    centred = builder.map("subtract", x, centre := mean(x))
    spread = builder.map("sqrt", mean(builder.map("multiply", centred, centred)))
    return [builder.map("multiply", builder.map("divide", centred, spread), scale), centre]


def outer_sums(builder, unit):
    shapes = ((20, 4 * unit), (8 * unit + 1, 8))
    return [builder.reduce("sum", builder.input(sample(shape, "float32")), 0) for shape in shapes]


def full_sum(builder, unit):
    return [builder.reduce("sum", builder.input(sample((256 * unit + 3,), "float32")), 0)]


def other_reductions(builder, unit):
    with_nan = sample((3, 5, unit + 1), "float64")
    with_nan[1, 2, 3] = np.nan
    return [
        builder.reduce("min", builder.input(with_nan), 0, 2),
        builder.reduce("prod", builder.input(sample((3, 7), "int8") | 1), 1),
        builder.reduce("max", builder.input(np.eye(unit + 1, 3, dtype=bool)), 1),
        builder.reduce("sum", builder.input(sample((9, 3), "bfloat16")), 0),
    ]


def gathers(builder, unit):
    x = builder.input(sample((6, 8), "float32"))
    rows, elements = builder.input(indices((unit, 1), 6)), builder.input(indices((6, 3), 8, "int32"))
    return [builder.gather(x, rows, 0), builder.gather(x, elements, 1)]


def _scatter(builder, function, dtype, index_shape, width):
    x = builder.input(sample((5, width), dtype))
    updates = builder.input(sample((index_shape[0], width), dtype, 1))
    return builder.scatter(function, x, builder.input(indices(index_shape, 5)), updates, 0)


def last_update_wins(builder, unit):
    return [_scatter(builder, "assign", "float32", (3 * unit, columns), 8) for columns in (1, 8)]


def merging_scatters(builder, unit):
    cases = [("sum", "float32"), ("sum", "int64"), ("prod", "int8"), ("max", "float16"), ("min", "float64")]
    return [_scatter(builder, function, dtype, (12, 1), 3) for function, dtype in cases]


def scans(builder, unit):
    x, short = builder.input(sample((2, 1100), "float32")), builder.input(sample((5, 3), "int8"))
    return [builder.scan("sum", x, 1), builder.scan("prod", short, 0)]


def sorts(builder, unit):
    values = np.float32([np.nan, -np.nan, np.inf, -np.inf, 0, -0.0, 1, -2])
    x = builder.input(np.random.default_rng(0).choice(values, (2, 131)))
    return [builder.argsort(x, 1, False), builder.argsort(x, 1, True)]


def integer_product(builder, unit):
    rows = 4 * int(unit**0.5) + 3
    x, y = builder.input(sample((2, 1, rows, 5), "int8")), builder.input(sample((1, 2, 9, 5), "int8"))
    return [builder.matmul(x, builder.transpose(y, 0, 1, 3, 2))]


def float_products(builder, unit):
    x, weight = builder.input(sample((2, 9, 10), "float32")), builder.constant(sample((1, 10, 9), "float32"))
    turned = builder.transpose(x, 0, 2, 1)
    return [builder.matmul(*pair) for pair in [(x, weight), (x, turned), (turned, x)]]


def dense_layer(builder, x, weight):
    bias = builder.input(sample(weight.shape[-1:], x.dtype, 2))
    shifted = builder.map("add", builder.matmul(x, weight), bias)
    return builder.map("maximum", shifted, builder.fill(-1.0, x.dtype))


def few_rows(builder, unit):
    """Four rows at a time, and one column."""
    x, weight = builder.input(sample((8, 1, 12), "float16")), builder.constant(sample((1, 12, 36), "float16"))
    row, turned = builder.slice(x, 0, 1, 1), builder.transpose(weight, 0, 2, 1)
    column = builder.matmul(turned, builder.transpose(row, 0, 2, 1))
    return [dense_layer(builder, x, weight), column]


def half_product(builder, unit):
    """Its operands move as vectors, and there is more than one tile each way."""
    rows, columns, depth = (8 * (unit // 32 + 5), 8 * (unit // 16 + 5), 40) if unit > 4 else (9, 10, 3)
    x, y = (
        builder.input(sample((rows, depth), "float16")),
        builder.input(sample((depth, columns), "float16", 1)),
    )
    return [dense_layer(builder, x, y)]


def odd_half_product(builder, unit):
    """Its operands are transposed, and move element by element."""
    depth = unit // 8 + 3
    x, y = builder.input(sample((depth, 9), "bfloat16")), builder.input(sample((11, depth), "bfloat16", 1))
    return [dense_layer(builder, builder.transpose(x, 1, 0), builder.transpose(y, 1, 0))]


def convolutions(builder, unit):
    """In tiles, with groups and an epilogue; depthwise; and pointwise, which is a plain product."""

    def convolved(shape, weight, *settings, dtype="float32"):
        return builder.conv(
            builder.input(sample(shape, dtype)), builder.input(sample(weight, dtype, 1)), *settings
        )

    grouped = convolved((3, 4, 5, 4), (18, 2, 2, 2), (2, 1), (1, 2), 2, (1, 0), (0, 1))
    return [
        builder.map("add", grouped, builder.input(sample(grouped.shape[1:], "float32"))),
        convolved((1, 4, 11), (9, 4, 2), (1,), (1,), 1, (0,), (0,), dtype="float16"),
        convolved((2, 3, 4, 4), (3, 1, 3, 3), (1, 1), (1, 1), 3, (1, 1), (1, 1)),
        convolved((2, 3, 3, 3), (9, 3, 1, 1), (1, 1), (1, 1), 1, (0, 0), (0, 0)),
    ]


PROGRAMS = {
    function.__name__: function
    for function in (
        *(broadcasts, flat_with_a_tail, odd_last_axis, transposes, narrow_vectors, pieces, softmax, odd_rows),
        *(layer_norm, outer_sums, full_sum, other_reductions, gathers, last_update_wins, merging_scatters),
        *(
            scans,
            sorts,
            integer_product,
            float_products,
            few_rows,
            half_product,
            odd_half_product,
            convolutions,
            rounded_products,
        ),
    )
}


def every_kind(builder, dtype):
    """Each kind of step, at its smallest."""
    x, index = builder.input(sample((3, 3), dtype)), builder.input(indices((3, 3), 3))
    arithmetic = [builder.matmul(x, x), builder.iota(3, dtype)] if dtype != "bool" else []
    return [
        *(builder.reduce("max", x, 0), builder.scan("sum", x, 1), builder.argsort(x, 0, True)),
        *(builder.scatter(function, x, index, x, 1) for function in ("assign", "sum", "min")),
        *(
            builder.gather(x, index, 0),
            builder.cast(x, "int8" if dtype in FLOATS else "float32"),
            *arithmetic,
        ),
    ]


def every_formula(builder, dtype):
    return list(formulas(builder, dtype).values())


def index_faults(kind, bad):
    """What reading each of four results raises: a good call's, a bad one's twice, and one made from that."""
    builder, array, good = Builder(), sample((4, 8), "float32"), np.zeros((4, 1), np.int64)
    x, index = builder.input(array), builder.input(good)
    output = builder.gather(x, index, 0) if kind == "gather" else builder.scatter(kind, x, index, x, 0)
    run = builder.build(output, device="cuda")
    array, good, stray = (devices.to_device(each, "cuda") for each in (array, good, [[0], [1], [bad], [2]]))
    (failed,), (fine,) = run(array, stray), run(array, good)
    messages = []
    for result in (fine, failed, failed, *run(failed, good)):
        try:
            assert_close(devices.to_numpy(result), builder.expected[output])
            messages.append(None)
        except RuleIndexError as error:
            messages.append(str(error))
    return messages


def check(name, *arguments):
    """Runs a program on the device `cuda`, and compares it with NumPy."""

    if name == "random":
        builder, outputs = random_program(random.Random(*arguments), sizes=(1, 2, 3, 4))
    else:
        builder = Builder()
        makers = {"every_kind": every_kind, "every_formula": every_formula}
        outputs = (
            makers[name](builder, *arguments)
            if arguments
            else PROGRAMS[name](builder, devices.backend("cuda").machine.geometry.block)
        )
    builder.check(*outputs, scale=20, device="cuda")
