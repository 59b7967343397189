"""Every sharding of a drawn call gives the whole result, in 2 parts and in 3."""

from collections import Counter
from contextlib import suppress
from random import Random

import numpy as np

from infermeta.explore.calls import Drawer, OpCall
from infermeta.explore.data import draw_data
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.language.evaluate.signature import Input
from infermeta.language.evaluate.tensor import leaves, map_leaves
from infermeta.meta import Meta
from infermeta.sharding.search import derive
from infermeta.support.errors import InputError
from support.sharded_calls import assert_gives_whole, run_call

# Between them they use most ops of the IR, sizes as numbers, random draws and routines.
SAMPLE = (
    "prim.concat", "onnx.CumSum", "onnx.Expand", "onnx.Gather", "onnx.MatMul", "onnx.ReduceMax",
    "onnx.ReduceMean", "onnx.Reshape", "onnx.ScatterElements", "onnx.Size", "onnx.Trilu", "onnx.Where",
    "paddle.argsort", "paddle.bernoulli", "paddle.cholesky", "paddle.flip", "paddle.mean_grad",
    "paddle.squeeze", "prim.fft", "prim.pad", "prim.view_grad",
)  # fmt: skip
_MOST_ELEMENTS = 3000


def axes_to_cut(call):
    return sum(
        len(meta.shape) for meta in leaves(call.arguments, Meta) if meta.value is None and 0 not in meta.shape
    )


def enlarged(call, random):
    """Drawn sizes are mostly 1, 2 and 3. Equal ones grow alike, so that the call often stays valid."""
    metas = [meta for meta in leaves(call.arguments, Meta) if meta.value is None]
    sizes = sorted({size for meta in metas for size in meta.shape if size})
    for _ in range(6):
        grown = {size: random.choice([size, 6, 6, 4, 3]) for size in sizes}
        arguments = map_leaves(
            lambda meta, grown=grown: (
                Meta([grown.get(size, 0) for size in meta.shape], meta.dtype) if meta.value is None else meta
            ),
            call.arguments,
            Meta,
        )
        with suppress(InputError):
            larger = OpCall.of(call.rule, arguments)
            if larger.breaks is None and larger.is_small(_MOST_ELEMENTS):
                return larger
    return call


def with_names(call):
    """The call with a symbol for each size of an input."""

    def named(meta):
        return (
            Meta([f"n{size}" if size > 1 else size for size in meta.shape], meta.dtype)
            if meta.value is None
            else meta
        )

    return tuple(
        map_leaves(named, argument, Meta) if isinstance(parameter, Input) else argument
        for parameter, argument in zip(call.rule.signature.parameters, call.arguments, strict=True)
    )


def can_be_cut(call, sharding, parts):
    pairs = zip(call.rule.signature.parameters, call.arguments, strict=True)
    placed = [
        pair
        for parameter, argument in pairs
        if (given := sharding.inputs.get(parameter.name))
        for pair in zip(leaves(argument, Meta), given if isinstance(given, list) else [given], strict=True)
    ]
    return all(meta.shape[int(name[2:-1])] % parts == 0 for meta, name in placed if name[0] == "S")


def try_op(name, seed):
    """How many shardings were run, by the number of parts."""
    rule, random, generator = DEFAULT.rule(name), Random(f"{name} {seed}"), np.random.default_rng(seed)
    drawer = Drawer(rule, ("float64", "int64", "bool"))
    calls = [
        drawer.valid(random, lambda call: call.can_run() and "16" not in str(call.given)) for _ in range(3)
    ]
    call = enlarged(max(calls, key=axes_to_cut), random)
    data = draw_data(rule, call.arguments, generator)
    wholes = run_call(rule, data, generator)
    cases = {}
    # What is proved on symbols must hold at these sizes too.
    for arguments in (call.arguments, with_names(call)):
        for sharding, _ in derive(rule, arguments).found:
            # Any number fits a sharding that cuts nothing, and one is enough.
            for parts in (2, 3) if "S(" in str(sharding) else (3,):
                if sharding.fits(parts) and can_be_cut(call, sharding, parts):
                    cases[f"{sharding} {sharding.local_attrs(parts)}", parts] = sharding
    for (_, parts), sharding in cases.items():
        assert_gives_whole(rule, data, wholes, sharding, parts, generator)
    return Counter(parts for _, parts in cases)


def test_a_sample_of_ops():
    tried = sum((try_op(name, 0) for name in SAMPLE), Counter())
    assert min(tried[2], tried[3]) >= len(SAMPLE)
