"""The contract of random models, held to both sides against onnxruntime.

Sizes that a complete report accepts must run, the example among them. Sizes that any report refuses must not. Where
they run, each stated shape must be the real one. INFERMETA_SEEDS=1000:3000 tries those seeds in place of the usual few.
onnxruntime itself crashes on about one model in 2,000, such as that of seed 216.
"""

import os
import re
from collections import Counter

import onnx

import infermeta as im
from infermeta.onnx_backend import read_model
from infermeta.symbolic.dims import evaluate, symbols_of
from support.random_models import REFUSALS, RandomModel, run, session_of

# The last few each found a fault: a divisor of 0, an empty pool, a Resize to 0, and a loop of no turns.
USUAL_SEEDS = [*range(50), 150, 665, 63, 156, 1362]
# What onnxruntime refuses and the rules accept, by its message.
STRICTER = {
    "Conv node.*Invalid input shape": "with SAME padding, an empty axis has 0 windows by the specification",
    "LayerNormalization node.*must be at least 1": "the norm of no elements is an empty tensor",
    "Pad node.*zero effective input extent": "an axis that is cut to nothing needs no border, as at a batch of 0",
    "Pad node.*Unexpected mode of 3": "it has no code to wrap an empty tensor",
    "MaxPool node.*padding values must be non-negative": "its SAME padding is negative if the stride passes the window",
}


def is_laxer(report):
    """Whether the first error, at sizes that onnxruntime runs, is one that it is known to let pass."""
    if report.ok:
        return False
    error = report.errors[0]
    has_empty_operand = re.search(r"float32\[[^\]]*\b0\b", error.message)
    return {
        # It broadcasts both ways, where the specification lets only the slope be stretched.
        ("onnx.PRelu", "broadcast"): True,
        # It leaves out an empty operand without a look at its shape.
        ("onnx.Concat", "other-axes"): has_empty_operand,
    }.get((error.op, error.code))


def tried_sizes(model, report):
    near = [model.home | {name: size} for name in report.dims for size in (1, model.home[name] + 1)]
    far = [{name: model.between(1, 13) for name in model.home} for _ in range(6)]
    alike = [dict.fromkeys(model.home, size) for size in (1, 2, 3, 16)]
    return [model.home, model.home | (report.example or {}), *near, *far, *alike]


def differences(seed, tally):
    """What the report and onnxruntime disagree on, but for the known differences, which are counted."""
    model = RandomModel(seed)
    proto = model.proto()
    graph, session = read_model(proto), session_of(proto)
    report = im.check(graph)
    tally["complete" if report.complete else "partial"] += 1
    for sizes in tried_sizes(model, report):
        accepted = report.ok and all(eval(str(line), {}, sizes) for line in report.constraints)
        try:
            arrays = run(session, model.inputs, sizes)
        except REFUSALS as error:
            is_example = report.example and report.example.items() <= sizes.items()
            if not accepted:
                tally["refused"] += 1
            elif any(re.search(pattern, str(error), re.DOTALL) for pattern in STRICTER):
                tally["stricter"] += 1
            elif is_example or (report.complete and not report.data_constraints):
                yield sizes, f"accepted, but: {error}"
            continue
        wrong = [
            f"{name} is {array.shape}, not {report.values[name]}"
            for name, array in zip(model.shapes, arrays, strict=True)
            if accepted and not has_shape(report.values[name], array.shape, sizes)
        ]
        if accepted and not wrong:
            tally["accepted"] += 1
            continue
        pinned = {name: [sizes.get(dim, dim) for dim in dims] for name, dims in model.inputs.items()}
        if is_laxer(again := im.check(graph, inputs=pinned)):
            tally["laxer"] += 1
        else:
            yield sizes, wrong[0] if wrong else f"it runs, but is refused: {again.errors[:1]}"


def has_shape(meta, shape, sizes):
    if meta.shape is None or len(meta.shape) != len(shape):
        return meta.shape is None
    pairs = zip(meta.shape, shape, strict=True)
    return all(evaluate(dim, sizes) == size for dim, size in pairs if symbols_of(dim) <= sizes.keys())


def test_the_contract_is_what_onnxruntime_takes():
    tally = Counter()
    chosen = os.environ.get("INFERMETA_SEEDS")
    seeds = range(*map(int, chosen.split(":"))) if chosen else USUAL_SEEDS
    for seed in seeds:
        for sizes, difference in differences(seed, tally):
            model = onnx.printer.to_text(RandomModel(seed).proto())
            raise AssertionError(f"seed {seed} at {sizes}: {difference}\n{model}")
    # A check that refused everything, or called everything partial, would pass the above.
    assert tally["complete"] > 3 * tally["partial"]
    assert min(tally["accepted"], tally["refused"]) > 3 * len(seeds)
