"""Records the gradient ops that Paddle puts into a program. It needs Paddle 3.3.

For each op that is named, it takes the first calls in this folder, differentiates each three times in a static program,
runs that, and writes down every gradient op of the op with its real operands, attributes and results. From the tests
folder:

    python -m rules.paddle_results.record_backward tanh softmax
"""

import re
import sys
from itertools import count

import numpy as np
import paddle
from paddle.autograd.ir_backward import grad

from infermeta.explore.calls import OpCall
from infermeta.fuzz.paddle_ops import Paddle
from rules.paddle_results.record import OPS, REGISTRY, passed
from support.paddle_results import BACKWARD, FOLDER, arrays_of, read_calls, spelt_out, text_of, write_calls

CALLS_OF_AN_OP = 3
# By op and order. On operands of two shapes, these kernels write out of bounds.
NEVER_BROADCAST = {("atan2", 1), ("atan2", 2), ("atan2", 3), ("multiply", 3)}
SCRATCH = {"reserve_space", "reserve", "dropout_state_out"}
NO_MEANING = {"stop_gradient", "op_callstack", "struct_name"}


class Program:
    def __init__(self):
        self.feed, self.watched, self.numbers = {}, [], count()
        self.random = np.random.default_rng(0)

    def fed(self, array, watched):
        if isinstance(array, list):
            return [self.fed(item, watched) for item in array]
        if array is None:
            return None
        name = f"fed{next(self.numbers)}"
        self.feed[name], value = array, paddle.static.data(name, array.shape, array.dtype.name)
        value.stop_gradient = not watched
        self.watched += [value] * watched
        return value

    def differentiated(self, results):
        results = [each for each in results if each is not None and not each.stop_gradient]
        by, seeds = list(self.watched), []
        for result in results:
            dtype = paddle.base.data_feeder.convert_dtype(result.dtype)
            shape = self.run([result])[0].shape
            seed = self.random.uniform(-2, 2, shape)
            if dtype.startswith("complex"):
                seed = seed + 1j * self.random.uniform(-2, 2, shape)
            seeds.append(self.fed(np.asarray(seed.round(1), dtype), True))
        return grad(results, by, seeds, create_graph=True, allow_unused=True)

    def run(self, values):
        return paddle.static.Executor().run(feed=self.feed, fetch_list=values)

    def texts(self, *sides):
        """Of mappings from names to values. All come from one run, as an op may draw numbers."""
        sides = [
            {name: None if name in SCRATCH else members(value) for name, value in side} for side in sides
        ]
        values = [value for side in sides for value in spelt_out(list(side.values())) if value is not None]
        arrays = iter(self.run(values))

        def text(value):
            if isinstance(value, list):
                return [text(item) for item in value]
            array = None if value is None else next(arrays)
            return None if array is None else text_of(array)

        return [{name: text(value) for name, value in side.items()} for side in sides]


def members(value):
    """A list for a vector, and None for a value that is absent."""
    if value is None or not value.initialized():
        return None
    if not str(value.type()).startswith("vec"):
        return value
    maker = value.get_defining_op()
    is_joined = maker.name() == "builtin.combine"
    return [*map(members, maker.operands_source() if is_joined else paddle._pir_ops.builtin_split(value))]


def plain(attribute):
    is_dtype = isinstance(attribute, paddle.pir.core.DataType)
    return paddle.base.data_feeder.convert_dtype(attribute) if is_dtype else attribute


def gradient_ops(call, order):
    program, rule = Program(), REGISTRY.rule(f"paddle.{call['op']}")
    given = {
        name: program.fed(arrays_of(text), name in call["grads"]) for name, text in call["inputs"].items()
    }
    given |= call["attrs"]
    arguments = tuple(given.get(parameter.name, parameter.default) for parameter in rule.signature.parameters)
    request = Paddle().request(OpCall(rule, arguments), arguments)
    outputs = spelt_out(getattr(OPS, request.op)(*map(passed, request.arguments)))
    results = [output for output, seed in zip(outputs, call["cotangents"], strict=False) if seed]
    for _ in range(order):
        results = program.differentiated(results)
    suffix = ["_grad", "_(double|grad)_grad", "_triple_grad"][order - 1]
    ops = paddle.static.default_main_program().global_block().ops
    for op in [op for op in ops if re.fullmatch(rf"pd_op\.{call['op']}{suffix}", op.name())][:1]:
        inputs, outputs = program.texts(
            zip(op.get_input_names(), op.operands_source(), strict=True),
            zip(op.get_output_names(), op.results(), strict=True),
        )
        attrs = {name: plain(value) for name, value in op.attrs().items() if name not in NO_MEANING}
        name = op.name().removeprefix("pd_op.")
        yield {"op": name, "id": call["id"], "inputs": inputs, "attrs": attrs, "outputs": outputs}


def broadcast(inputs):
    arrays = np.broadcast_arrays(*map(arrays_of, inputs.values()))
    return dict(zip(inputs, map(text_of, arrays), strict=True))


def recorded(op):
    calls = [call for path in sorted(FOLDER.glob("*.jsonl")) for call in read_calls(path)]
    calls = [call for call in calls if call["op"] == op and "grads" in call]
    calls.sort(key=lambda call: "= []" in str(call["inputs"]))
    for order in (1, 2, 3):
        for call in calls[:CALLS_OF_AN_OP]:
            if (op, order) in NEVER_BROADCAST:
                call = {**call, "inputs": broadcast(call["inputs"])}
            with paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
                try:
                    yield from gradient_ops(call, order)
                except Exception as error:
                    if "has no grad op" not in str(error):
                        print(f"{op} {call['id']}, order {order}: {' '.join(str(error).split())[-160:]}")


if __name__ == "__main__":
    paddle.set_device("cpu")
    paddle.enable_static()
    for name in sys.argv[1:]:
        print(name, flush=True)
        new = list(recorded(name))
        renewed = {call["op"] for call in new}
        kept = [call for call in read_calls(BACKWARD) if call["op"] not in renewed]
        write_calls(BACKWARD, sorted(kept + new, key=lambda call: (call["op"], call["id"])))
