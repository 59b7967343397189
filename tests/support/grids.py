"""Holds one built function against the reference at many sizes."""

import itertools

import numpy as np

from infermeta.ir.printer import function_text
from infermeta.runtime import devices
from infermeta.support.errors import InfermetaError
from infermeta.symbolic.dims import evaluate
from support.plan_reference import run_function
from support.programs import assert_close, sample

LAYOUTS = {
    "columns": lambda array: array.T.copy().T,
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "spaced": lambda array: np.stack([array, array], -1)[..., 1],
}


def grid(**sizes):
    """Every combination of the symbols' values."""
    return [dict(zip(sizes, point, strict=True)) for point in itertools.product(*sizes.values())]


def arrays_at(builder, sizes):
    """An input that was given an array keeps it."""
    return [
        builder.expected[value]
        if value in builder.expected
        else sample([evaluate(size, sizes) for size in value.shape], value.dtype, seed)
        for seed, value in enumerate(builder.inputs)
    ]


def outcome(function, *arguments):
    """What it gives, or its refusal."""
    try:
        return function(*arguments)
    except InfermetaError as error:
        return error


def check_sizes(builder, outputs, points, scale=1, device="cpu"):
    """Each point is run with dense inputs, and with strided ones. Gives how many points were refused."""
    run, function, refused = builder.build(*outputs, device=device), builder.written(*outputs), 0

    def on_device(arrays):
        return list(map(devices.to_numpy, run(*[devices.to_device(array, device) for array in arrays])))

    layouts = itertools.cycle(LAYOUTS.values())
    for sizes in points:
        dense = arrays_at(builder, sizes)
        expected = outcome(run_function, function, dense)
        refused += isinstance(expected, InfermetaError)
        for arrays in (dense, [next(layouts)(array) if array.ndim else array for array in dense]):
            before = [array.tobytes() for array in arrays]
            try:
                _assert_same(outcome(on_device, arrays), expected, scale)
                assert [array.tobytes() for array in arrays] == before, "an input was written"
            except AssertionError as error:
                strides = [array.strides for array in arrays]
                raise AssertionError(f"at {sizes} with {strides}:\n{function_text(function)}") from error
    return refused


def _assert_same(actual, expected, scale):
    if isinstance(actual, InfermetaError) or isinstance(expected, InfermetaError):
        assert (type(actual), str(actual)) == (type(expected), str(expected))
        return
    for result, wanted in zip(actual, expected, strict=True):
        assert_close(result, wanted, scale)
