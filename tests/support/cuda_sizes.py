"""Functions of a matrix of any size, to try one plan on the device `cuda` at several.

Each takes a builder, a float32 matrix x and its sizes, and returns the outputs.
"""

import random

import numpy as np

import infermeta as im
from infermeta.runtime import devices
from infermeta.support.errors import RuleIndexError
from infermeta.symbolic.conditions import at_most
from support.grids import check_sizes, grid
from support.plan_reference import run_function
from support.programs import Builder, assert_close, sample
from support.random_functions import RandomFunction

# Empty, of one element, with and without whole vectors, and long enough to be split, or scanned in two levels.
SHAPES = [(3, 8), (0, 4), (3, 0), (1, 1), (1, 5), (5, 1), (2, 6), (2, 70), (67, 4), (3, 8)]


def elements(builder, x, rows, columns):
    """With positions, and scalars that only the call knows."""
    place = builder.map("multiply", builder.iota(columns, "float32"), builder.fill(rows + 1))
    turned = builder.map("negative", builder.transpose(x, 1, 0))
    flat = builder.map("add", builder.iota(rows * columns), builder.fill(-columns, "int64"))
    return [builder.map("add", x, place), turned, flat, builder.fill(rows - 2, "int8", (rows,))]


def softmax(builder, x, rows, columns):
    raised = builder.map("exp", builder.map("subtract", x, builder.reduce("max", x, 1)))
    return [builder.map("divide", raised, builder.reduce("sum", raised, 1))]


def reductions(builder, x, rows, columns):
    return [builder.reduce("sum", x, 0), builder.reduce("max", x, 1), builder.reduce("sum", x, 0, 1)]


def products(builder, x, rows, columns):
    turned = builder.transpose(x, 1, 0)
    return [builder.matmul(x, turned), builder.matmul(builder.slice(turned, 0, 0, (columns + 8) // 9, 9), x)]


def indexing(builder, x, rows, columns):
    index = builder.reshape(builder.map("negative", builder.iota(rows)), rows, 1)
    scattered = [builder.scatter(function, x, index, x, 0) for function in ("assign", "sum")]
    return [builder.gather(x, index, 0), *scattered]


def sequences(builder, x, rows, columns):
    return [builder.scan("sum", x, 1), builder.argsort(x, 1, True)]


def branch(builder, x, rows, columns):
    """On a size, and then on data."""
    (y,) = builder.branch(
        at_most(rows, 2), lambda: [builder.map("negative", x)], lambda: [builder.transpose(x, 1, 0)]
    )
    positive = builder.cast(builder.map("greater", x, builder.fill(0.0)), "int64")
    (count,) = builder.read(builder.reduce("sum", positive, 0, 1))
    return builder.branch(at_most(count, 4), lambda: [builder.map("abs", y)], lambda: [y])


def loop(builder, x, rows, columns):
    """It may end early, so its stack grows as it goes."""

    def body(turn, total):
        builder.break_if(at_most(4, turn))
        total = builder.map("add", total, builder.slice(x, 0, turn, 1))
        return [total, builder.map("negative", total)]

    return builder.loop(rows, body, [builder.fill(1.0, shape=(1, columns))])[:2]


SIZED = {
    function.__name__: function
    for function in (elements, softmax, reductions, products, indexing, sequences, branch, loop)
}


def of_matrix(make):
    """The builder, and the outputs that `make` gives it."""
    builder = Builder()
    sizes = builder.symbols("rows columns")
    return builder, make(builder, builder.parameter(sizes), *sizes)


def checker(make):
    """A function of a shape and a seed that runs one and the same plan, and compares it with NumPy."""
    builder, outputs = of_matrix(make)
    run, function = builder.build(*outputs, device="cuda"), builder.function(*outputs)

    def check(shape, seed=0):
        x = sample(shape, "float32", seed)
        for result, expected in zip(
            run(devices.to_device(x, "cuda")), run_function(function, [x]), strict=True
        ):
            assert_close(devices.to_numpy(result), expected, 20)

    return check


def check_sized(name):
    # A product of 11 rows is already one of tiles, and the simulator takes milliseconds for each.
    most = 11 if name == "products" else 70
    points = [{"rows": min(rows, most), "columns": min(columns, most)} for rows, columns in SHAPES]
    check_sizes(*of_matrix(SIZED[name]), points, 20, "cuda")


class _ForGpu(RandomFunction):
    def moves(self):
        """The extern is a function of the host's arrays."""
        return [move for move in super().moves() if move != self.extern]


def check_random(seed):
    rng = random.Random(seed)
    function = _ForGpu(rng)
    outputs = function.results(6)
    points = [function.completed(each) for each in rng.sample(grid(n=(0, 1, 4), m=(0, 1, 2, 3), k=(1, 2)), 4)]
    check_sizes(function.builder, outputs, points, device="cuda")


def decoding(first, last, width=8):
    """Takes a step of attention with a growing cache before each yield. After the last, it checks all the results."""
    builder, table = Builder(), sample((5, width), "float32")
    (length,) = builder.symbols("length")
    past, token = builder.parameter((length, width)), builder.parameter((1, 1), "int64")
    x = builder.gather(builder.constant(table), token, 0)
    keys = builder.concat(0, past, x)
    (odds,) = softmax(builder, builder.matmul(x, builder.transpose(keys, 1, 0)), 1, length)
    outputs = keys, builder.map("add", builder.matmul(odds, keys), x)
    run, function = builder.build(*outputs, device="cuda"), builder.function(*outputs)
    expected = sample((first, width), "float32")
    cache, pairs = devices.to_device(expected, "cuda"), []
    for step in range(first, last):
        token = np.array([[step % 5]])
        cache, result = run(cache, devices.to_device(token, "cuda"))
        expected, wanted = run_function(function, [expected, token])
        pairs.append((result, wanted))
        yield
    for result, wanted in pairs:
        assert_close(devices.to_numpy(result), wanted, 20)


def fault_before_read():
    """What a call raises whose size comes from a bad index, and what the next call gives."""
    builder = Builder()
    table, index = builder.parameter(builder.symbols("rows"), "int64"), builder.parameter((1,), "int64")
    (size,) = builder.read(builder.gather(table, index, 0))
    run = builder.build(builder.iota(builder.let(size * size)), device="cuda")
    try:
        run(devices.to_device([1, 2, 3], "cuda"), devices.to_device([7], "cuda"))
    except RuleIndexError as error:
        (result,) = run(devices.to_device([1, 2], "cuda"), devices.to_device([-1], "cuda"))
        return str(error), devices.to_numpy(result).tolist()
    return None


def turned_bits(numbers):
    """Complex arithmetic on the device, and its one routine."""
    function = im.jit(lambda z: im.ops.prim.bitcast(im.ops.paddle.conj(z) * 2j, "float32"))
    return devices.to_numpy(function(devices.to_device(numbers, "cuda")))
