"""Saves training programs with Paddle 3.3, and in NAME.npz the feeds, losses and last state of ten steps."""

from pathlib import Path

import numpy as np
import paddle
from paddle import nn, optimizer, static

FOLDER, STEPS, OPS = Path(__file__).parent, 10, paddle._C_ops


def adam_steps(label):
    """Batch norm, clipping, weight decay and a scheduler."""
    layers = nn.Sequential(nn.Linear(4, 3, bias_attr=False), nn.BatchNorm1D(3), nn.Tanh())
    loss = nn.functional.cross_entropy(layers(static.data("x", [-1, 4])), label)
    rate, clip = optimizer.lr.StepDecay(0.1, 4, 0.5), nn.ClipGradByGlobalNorm(0.5)
    optimizer.Adam(rate, weight_decay=0.01, grad_clip=clip).minimize(loss)
    return loss


def lstm_steps(label):
    steps = paddle.unsqueeze(static.data("x", [-1, 4]), -1)
    loss = nn.functional.cross_entropy(nn.LSTM(1, 3)(steps)[0].sum(1), label)
    optimizer.SGD(0.3).minimize(loss)
    return loss


def persistable(name, shape, number, dtype="float32"):
    return paddle.pir.core.create_persistable_value(
        dtype, shape, name, initializer=nn.initializer.Constant(number)
    )


def mixed_steps(label, as_on_a_gpu=False):
    """A float16 weight with a float32 master, and a loss scaling that overflows now and then.

    On the CPU, Paddle has no float16 product or optimizer, so this is assembled from its ops. It runs adam_ on the
    master and casts that. The saved program has the one adam_ with multi_precision that a GPU would run.
    """
    weight = paddle.create_parameter(
        [4, 3], "float16", "weight", default_initializer=nn.initializer.Constant(0.25)
    )
    master, scaling = persistable("master", [4, 3], 0.25), persistable("scaling", [1], 2.0**19)
    moments = [persistable(name, [4, 3], 0) for name in ("moment1", "moment2")]
    powers = [persistable("power1", [1], 0.9), persistable("power2", [1], 0.999)]
    counts = [persistable(name, [1], 0, "int32") for name in ("good", "bad")]
    x = static.data("x", [-1, 4]).astype("float16")
    scores = paddle.matmul(x.astype("float32"), weight.astype("float32")).astype("float16")
    loss = nn.functional.cross_entropy(scores.astype("float32"), label)
    grads = [grad.astype("float32") for grad in static.gradients([loss * scaling], [weight])]
    _, found = OPS.check_finite_and_unscale_(grads, scaling)
    OPS.update_loss_scaling_(grads, found, scaling, *counts, 2, 1, 2.0, 0.5, False)
    operands = [
        persistable("rate", [], 0.05),
        *moments,
        None,
        *powers,
        master if as_on_a_gpu else None,
        found,
    ]
    results = OPS.adam_(master, *grads, *operands, 0.9, 0.999, 1e-8, False, 1000, as_on_a_gpu, False, False)
    if as_on_a_gpu:
        results[0].get_defining_op().operand(0).set_source(weight)
        results[0].set_type(weight.type())
    else:
        paddle.assign(master.astype("float16"), weight)
    return loss


def built(model, **options):
    paddle.seed(0)
    main, start = static.Program(), static.Program()
    with static.program_guard(main, start), paddle.utils.unique_name.guard():
        loss = model(static.data("label", [-1, 1], "int64"), **options)
        paddle._pir_ops.fetch(loss, "loss", 0)
    return main, start, loss


def record(model, **saved_with):
    path, random, arrays = FOLDER / model.__name__, np.random.default_rng(0), {}
    paddle.core.serialize_pir_program(built(model, **saved_with)[0], f"{path}.json", True, False, True)
    (main, start, loss), executor = built(model), static.Executor()
    executor.run(start)
    static.pir_io.save_vars_pir(str(FOLDER), main, filename=f"{path.name}.pdiparams")
    for step in range(STEPS):
        batch = 4 + step % 3
        feed = {
            "x": random.normal(size=(batch, 4)).astype("float32"),
            "label": random.integers(0, 3, (batch, 1)),
        }
        arrays |= {f"{step}/{name}": array for name, array in feed.items()}
        arrays[f"loss/{step}"] = executor.run(main, feed, [loss])[0]
        if hasattr(main, "lr_scheduler"):
            arrays[f"{step}/{main.lr_name}"] = np.float32(main.lr_scheduler())
            main.lr_scheduler.step()
    for values in static.pir_io.get_pir_parameters(main):
        for value in values:
            arrays[f"last/{value.name}"] = np.array(static.global_scope().find_var(value.name).get_tensor())
    np.savez_compressed(path, **arrays)


paddle.enable_static()
for each, options in ((adam_steps, {}), (lstm_steps, {}), (mixed_steps, {"as_on_a_gpu": True})):
    with static.scope_guard(static.Scope()):
        record(each, **options)
