"""Saves a training step with Paddle 3.3: its program, its state, and what one run of it gives in training.npz."""

from pathlib import Path

import numpy as np
import paddle
from paddle import nn, static

PATH = Path(__file__).with_name("training")

paddle.enable_static()
paddle.seed(0)
main, start, random = static.Program(), static.Program(), np.random.default_rng(0)
with static.program_guard(main, start):
    x, label = static.data("x", [-1, 4]), static.data("label", [-1, 1], "int64")
    first = nn.Linear(4, 3)
    loss = nn.functional.cross_entropy(paddle.tanh(first(x)), label)
    paddle.optimizer.AdamW(0.1, weight_decay=0.5).minimize(loss)
    # Both are read after the optimizer has overwritten the weight.
    for column, value in enumerate([loss, first.weight, first.weight * 2]):
        paddle._pir_ops.fetch(value, f"fetched{column}", column)
executor = static.Executor()
executor.run(start)
paddle.core.serialize_pir_program(main, f"{PATH}.json", True, False, True)
static.pir_io.save_vars_pir(str(PATH.parent), main, filename=f"{PATH.name}.pdiparams")
feed = {"x": random.normal(size=(5, 4)).astype("float32"), "label": random.integers(0, 3, (5, 1))}
(loss_value,) = executor.run(main, feed, [loss])[:1]
np.savez(
    PATH,
    **feed,
    loss=loss_value,
    weight=np.array(static.global_scope().find_var(first.weight.name).get_tensor()),
)
