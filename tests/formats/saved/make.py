"""Saves the programs in this folder, with Paddle's own results in NAME.npz.

Run it with Paddle 2.6 for the .pdmodel files, and then with Paddle 3.3 for the .json files.
"""

from pathlib import Path

import numpy as np
import paddle
from paddle import nn
from paddle.nn import functional

FOLDER = Path(__file__).parent


class Flow(nn.Layer):
    spec, shape = (-1, 4), (3, 4)

    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 4)

    def forward(self, x):
        step, y = paddle.zeros([1], "int64"), self.linear(x)
        while step < 3:
            y = y * 0.5 if y.sum() > 1 else y + paddle.abs(x)
            step = step + 1
        left, right = paddle.split(y, 2, axis=1)
        return paddle.concat([right, left], axis=0)


class Layers(nn.Layer):
    spec, shape = (-1, 2, -1, -1), (2, 2, 8, 6)

    def __init__(self):
        super().__init__()
        self.image = nn.Sequential(
            nn.Conv2D(2, 3, 3, padding=1), nn.BatchNorm2D(3), nn.Hardswish(), nn.MaxPool2D(2)
        )
        self.head = nn.Sequential(nn.LayerNorm(3), nn.Linear(3, 5), nn.Softmax())

    def forward(self, x):
        y = functional.interpolate(self.image(x), scale_factor=2)
        y = y.reshape([paddle.shape(x)[0], 3, -1]).transpose([0, 2, 1])
        return self.head(y[:, 1:]).mean(1)


def drop_call_stacks(path):
    """They hold the paths of the machine that saved the program."""
    program = paddle.base.proto.framework_pb2.ProgramDesc.FromString(path.read_bytes())
    for attr in (attr for block in program.blocks for op in block.ops for attr in op.attrs):
        if attr.name == "op_callstack":
            del attr.strings[:]
    path.write_bytes(program.SerializeToString())


for kind in (Flow, Layers):
    path, net, random = FOLDER / kind.__name__.lower(), kind(), np.random.default_rng(0)
    for parameter in net.parameters():
        parameter.set_value(random.uniform(0.1, 1, parameter.shape).astype("float32"))
    net.eval()
    x = random.normal(size=kind.shape).astype("float32")
    np.savez(path, x=x, y=net(paddle.to_tensor(x)).numpy())
    spec = paddle.static.InputSpec(kind.spec, name="x")
    paddle.jit.save(paddle.jit.to_static(net, input_spec=[spec], full_graph=True), str(path))
    path.with_suffix(".pdiparams.info").unlink(missing_ok=True)
    drop_call_stacks(path.with_suffix(".pdmodel"))
