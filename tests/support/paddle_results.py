"""The calls in tests/rules/paddle_results, with what Paddle 3.3.1 gave for them.

Each line is a call. A tensor is the text `dtype[sizes] = [elements]`, and has no elements where they may be anything.
A complex element is two numbers in that list.

op, id              the id is one of its own among the op's
inputs, attrs       by name. An input is a tensor, a list of tensors or null
outputs             lists are spelt out. One that is null, or past the last, is absent or Paddle's scratch space
cotangents, grads   for the first outputs, where null is none; the gradients that they give, by input
seeds, grads2       by input; the gradients of the sum of <seed, gradient>, for each of `grads` and then each cotangent
"""

import json
import re
from pathlib import Path

import numpy as np

from infermeta.support.dtypes import PARTS

FOLDER = Path(__file__).parents[1] / "rules" / "paddle_results"
# Gradient ops as they stand in a program. Their outputs are by name.
BACKWARD = FOLDER / "backward" / "calls.jsonl"
TOLERANCES = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-6, "complex64": 1e-4, "complex128": 1e-6}


def read_calls(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_calls(path, calls):
    path.write_text("".join(json.dumps(call, separators=(",", ":")) + "\n" for call in calls))


def parsed(text):
    """The dtype, the shape, and the array or None."""
    dtype, shape, elements = re.fullmatch(r"(\w+)(\[.*?\])(?: = (.*))?", text).groups()
    shape = tuple(json.loads(shape))
    return (
        dtype,
        shape,
        elements and np.array(json.loads(elements), PARTS.get(dtype, dtype)).view(dtype).reshape(shape),
    )


def arrays_of(value):
    if isinstance(value, list):
        return [arrays_of(item) for item in value]
    return value and parsed(value)[2]


def text_of(array):
    flat = array.ravel().view(PARTS.get(array.dtype.name, array.dtype))
    elements = flat.tolist()
    if flat.dtype.kind == "f":
        elements = [float(f"{element:.{10 if flat.itemsize == 8 else 7}g}") for element in elements]
    sizes, elements = (json.dumps(part, separators=(",", ":")) for part in (array.shape, elements))
    return f"{array.dtype}{sizes} = {elements}"


def spelt_out(value):
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in spelt_out(item)]
    return [value]


def assert_as_recorded(results, texts):
    for at, (result, text) in enumerate(zip(spelt_out(results), spelt_out(texts), strict=True)):
        if text is None:
            continue
        dtype, shape, expected = parsed(text)
        assert (result.dtype.name, result.shape) == (dtype, shape), f"result {at}"
        if expected is not None and dtype in TOLERANCES:
            np.testing.assert_allclose(result, expected, *[TOLERANCES[dtype]] * 2, err_msg=f"result {at}")
        elif expected is not None:
            np.testing.assert_array_equal(result, expected, f"result {at}")
