"""What the runtime writes and plans, as a test sees it."""

from typing import NamedTuple

import numpy as np

from infermeta.ir import dataflow
from infermeta.runtime import functions


class Excuse(NamedTuple):
    reason: str
    call: tuple


_ONES, _INDEX, _SCALES = np.ones((2, 2)), np.zeros((1, 1), np.int64), np.ones(2, np.float32)
_TALL = np.ones((2, 3, 1))
_ADDRESSED = "the last size of the indices says how many axes they address"
_SQUEEZED = "the rank of the result hangs on which sizes are 1"
_PIECES = "a size is the number of results"
# The only shipped ops that may need another plan at other sizes, with a call that shows it.
SPECIALIZED = {
    "com_microsoft.GatherND": Excuse(_ADDRESSED, (_ONES, _INDEX)),
    "onnx.GatherND": Excuse(_ADDRESSED, (_ONES, _INDEX)),
    "onnx.ScatterND": Excuse(_ADDRESSED, (_ONES, _INDEX, _ONES[:1])),
    "onnx.Squeeze": Excuse(_SQUEEZED, (_ONES,)),
    "paddle.gather_nd": Excuse(_ADDRESSED, (_ONES, _INDEX)),
    "paddle.lstsq": Excuse("a batch of one leaves no axis, and only a tall x has residuals", (_TALL, _TALL)),
    "paddle.scatter_nd_add": Excuse(_ADDRESSED, (_ONES, _INDEX, _ONES[:1])),
    "paddle.solve": Excuse("the sizes of y say whether it holds vectors", (np.eye(2)[None], _ONES)),
    "paddle.squeeze": Excuse(_SQUEEZED, (_ONES, [0])),
    "paddle.swiglu": Excuse(
        "of two operands of different ranks, the empty one gives its rank", (_ONES, np.ones(0))
    ),
    "paddle.unbind": Excuse(_PIECES, (_ONES,)),
    "paddle.unstack": Excuse(_PIECES, (_ONES,)),
    **dict.fromkeys(
        [f"paddle.{method}_interp" for method in ("bicubic", "bilinear", "linear", "nearest", "trilinear")],
        Excuse(
            "scale_tensor holds one factor, or one for each axis: two plans",
            (_ONES[None, None], None, None, _SCALES),
        ),
    ),
}


def functions_built(monkeypatch):
    """A list that gains each function of the IR that is planned from now on."""
    built, build = [], functions.build
    monkeypatch.setattr(
        functions, "build", lambda function, *rest: built.append(function) or build(function, *rest)
    )
    return built


def op_count(function, kind):
    return sum(isinstance(op, kind) for op in dataflow.all_ops(function.body))
