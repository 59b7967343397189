"""Cuts a call's arrays as a sharding says, runs each part on the NumPy reference, and compares with the whole."""

from functools import reduce

import numpy as np

from infermeta.autodiff.pullback import pullback_form
from infermeta.ir.lowering import Lowering
from infermeta.ir.storage import as_complex, as_pairs
from infermeta.language.evaluate.infer import hashable
from infermeta.language.evaluate.tensor import leaves, map_leaves
from infermeta.meta import Meta
from infermeta.runtime import devices
from support.plan_reference import run_function

_MERGES = {
    "P(sum)": np.add,
    "P(mean)": np.add,
    "P(max)": np.maximum,
    "P(min)": np.minimum,
    "P(prod)": np.multiply,
}


def run_call(rule, arguments, random):
    """It is lowered at the arrays' own sizes, so it shares no symbol with what the sharding was proved on."""
    arrays = leaves(arguments, np.ndarray)
    stored = [as_pairs(array) if array.dtype.kind == "c" else array for array in arrays]
    seed = np.array(random.integers(1 << 60))

    def run(function):
        return run_function(function, [*stored, seed][: len(function.inputs)])

    lowering = Lowering(
        rule.registry,
        pullback_form,
        devices.backend("cpu"),
        None,
        {},
        lambda function: run(function)[0].tolist(),
    )
    given = map_leaves(
        lambda array: lowering.builder.new_input(Meta(array.shape, array.dtype)), arguments, np.ndarray
    )
    tensors = leaves(lowering.recorder.apply(rule, given))
    return [
        as_complex(np.ascontiguousarray(array)) if "complex" in tensor.dtype else array
        for tensor, array in zip(tensors, run(lowering.function(tensors)), strict=True)
    ]


def shares(array, placement, parts, random):
    if placement == "R":
        return [array] * parts
    if placement.startswith("S"):
        return np.split(array, parts, int(placement[2:-1]))
    noise = random.integers(1, 4, (parts, *array.shape)).astype(array.dtype)
    owner = random.integers(parts, size=array.shape) == np.indices(noise.shape)[0]
    balanced = noise - owner * noise.sum(0, array.dtype)
    stack = {
        "P(sum)": owner * array + balanced,
        "P(mean)": array + balanced,
        "P(max)": np.where(owner, array, array - noise),
        "P(min)": np.where(owner, array, array + noise),
        "P(prod)": np.where(owner, array, 1) * (-1 if parts % 2 == 0 else 1),
    }[placement]
    return [np.asarray(share, array.dtype) for share in stack]


def merged(pieces, placement):
    """All that must equal the whole."""
    if placement == "R":
        return pieces
    if placement.startswith("S"):
        return [np.concatenate(pieces, int(placement[2:-1]))]
    total = reduce(_MERGES[placement], pieces)
    return [total / len(pieces) if placement == "P(mean)" else total]


def assert_gives_whole(rule, arguments, wholes, sharding, parts, random, local_attrs=None):
    """`arguments` are bound, with an array for each tensor."""
    local_attrs = sharding.local_attrs(parts) if local_attrs is None else local_attrs
    columns = []
    for parameter, argument in zip(rule.signature.parameters, arguments, strict=True):
        placement = sharding.inputs.get(parameter.name)
        if parameter.name in local_attrs:
            columns.append([hashable(local_attrs[parameter.name])] * parts)
        elif isinstance(placement, list) and isinstance(argument[0], np.ndarray):
            items = [shares(*pair, parts, random) for pair in zip(argument, placement, strict=True)]
            columns.append(list(zip(*items, strict=True)))
        else:
            columns.append(shares(argument, placement if isinstance(placement, str) else "R", parts, random))
    results = [run_call(rule, part, random) for part in zip(*columns, strict=True)]
    for whole, placement, *pieces in zip(wholes, sharding.outputs, *results, strict=True):
        for got in merged(pieces, placement):
            message = f"{rule.name}: {sharding} in {parts}, with {local_attrs}"
            assert got.shape == whole.shape, message
            np.testing.assert_allclose(got, whole, rtol=1e-4, atol=1e-4, err_msg=message)
