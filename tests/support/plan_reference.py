"""Runs the fused launches of a plan with NumPy, to test the planner apart from any compiler."""

import math

import numpy as np

from support.programs import FOLDS, FUNCTIONS


def run_plan(plan, inputs):
    arena = np.full(plan.arena_bytes, 0xFF, np.uint8)
    outputs = [np.full(math.prod(shape), -1, dtype) for shape, dtype in plan.outputs]
    regions = {"input": inputs, "constant": plan.constants, "output": outputs}

    def locate(view):
        region, position = plan.places[view.buffer]
        memory = (
            arena[position:].view(view.dtype) if region == "arena" else regions[region][position].reshape(-1)
        )
        walks = zip(np.indices(view.shape), view.strides, strict=True)
        return memory, np.asarray(view.offset + sum(along * stride for along, stride in walks))

    for launch in plan.launches:
        run_fused(launch, locate)
    return [flat.reshape(shape) for flat, (shape, _) in zip(outputs, plan.outputs, strict=True)]


def run_fused(fused, locate):
    shape, values = fused.kept + fused.folded, []
    for kind, function, dtype, arguments in fused.body.nodes:
        if kind == "load":
            memory, positions = locate(fused.loads[arguments[0]])
            assert positions.min() >= 0
            value = memory[positions]
        elif kind == "scalar":
            value = np.array(fused.scalars[arguments[0]], dtype)
        elif kind == "map":
            value = (FUNCTIONS.get(function) or getattr(np, function))(*(values[k] for k in arguments))
        else:
            value = FOLDS[function].reduce(
                values[arguments[0]], tuple(range(len(fused.kept), len(shape))), keepdims=True
            )
        values.append(np.broadcast_to(value, shape))
    read = {view.buffer for view in fused.loads}
    for result, view in zip(fused.body.results, fused.stores, strict=True):
        assert view.buffer not in read
        memory, positions = locate(view)
        memory[positions] = values[result]
        assert np.array_equal(memory[positions], values[result]), "an element is given two values"
