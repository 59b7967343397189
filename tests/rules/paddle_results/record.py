"""Asks Paddle for the results of each call in this folder that has no "outputs" yet. It needs Paddle 3.3.

To add a call, write a line with its op, id, inputs and attrs, and run this from the tests folder:

    {"op":"selu","id":3,"inputs":{"x":"float64[2,3]"},"attrs":{"alpha":2.0},"grads":{"x":null}}
    python -m rules.paddle_results.record

A tensor without elements gets random ones. "grads" names the inputs whose gradients are wanted.
"""

import zlib
from functools import partial

import numpy as np
import paddle

from infermeta.explore.calls import OpCall
from infermeta.fuzz.paddle_ops import ModuleMember, Paddle
from infermeta.language.evaluate.rule import Registry
from support.paddle_results import FOLDER, arrays_of, parsed, read_calls, spelt_out, text_of, write_calls

OPS, REGISTRY = paddle._C_ops, Registry()
STATIC_ONLY = {"lars_momentum"}
# The output that gets a cotangent, where that is not the first.
SEEDED_OUTPUT = {"cross_entropy_with_softmax": 1}


def backward(forward, tensors, cotangent, again=False):
    for tensor in tensors:
        tensor.stop_gradient = False
    return paddle.grad(forward(*tensors), tensors, cotangent, create_graph=again)


def double_backward(forward, x, y, grad_out, grad_x_grad, grad_y_grad):
    grad_out.stop_gradient = False
    pairs = zip(backward(forward, [x, y], grad_out, again=True), [grad_x_grad, grad_y_grad], strict=True)
    total = sum((gradient * seed).sum() for gradient, seed in pairs if seed is not None)
    return paddle.grad(total, [x, y, grad_out], allow_unused=True)


def matmul_grad(x, y, out_grad, **attrs):
    return backward(partial(paddle.matmul, **attrs), [x, y], out_grad)


def matmul_double_grad(x, y, grad_out, grad_x_grad, grad_y_grad, **attrs):
    return double_backward(partial(paddle.matmul, **attrs), x, y, grad_out, grad_x_grad, grad_y_grad)


def subtract_double_grad(y, grad_out, grad_x_grad, grad_y_grad):
    x = paddle.zeros_like(grad_out if grad_x_grad is None else grad_x_grad)
    return double_backward(OPS.subtract, x, y, grad_out, grad_x_grad, grad_y_grad)[2]


def scatter_grad(index, updates, out_grad, overwrite):
    tensors = [paddle.zeros_like(out_grad), updates]
    return backward(lambda x, rows: OPS.scatter(x, index, rows, overwrite), tensors, out_grad)


def frobenius_norm_grad(x, out, out_grad, axis, keep_dim, reduce_all):
    np.testing.assert_allclose(out.numpy(), OPS.frobenius_norm(x, axis, keep_dim, reduce_all).numpy())
    return backward(lambda x: OPS.frobenius_norm(x, axis, keep_dim, reduce_all), [x], out_grad)


def quantize_linear(**given):
    """Only a static program has this op, and its kernel writes only what it learns."""
    rule = REGISTRY.rule("paddle.quantize_linear")
    feed = {name: given[name].numpy() for name in rule.spec.inputs}
    attrs = {attribute.name: attribute.default for attribute in rule.signature.attributes}
    attrs = {name: given.get(name, default) for name, default in attrs.items()}
    written = [0] if attrs["is_test"] else range(4) if attrs["quant_axis"] < 0 else [0, 3]
    paddle.enable_static()
    with paddle.static.program_guard(paddle.static.Program()):
        fed = [paddle.static.data(name, array.shape, array.dtype.name) for name, array in feed.items()]
        results = OPS.quantize_linear(*fed, *attrs.values())[0].get_defining_op().results()
        arrays = iter(paddle.static.Executor().run(feed=feed, fetch_list=[results[at] for at in written]))
    paddle.disable_static()
    return [paddle.to_tensor(next(arrays)) if at in written else None for at in range(4)]


# Python cannot call these ops by themselves, so autograd does, or the in-place form.
INDIRECT = {
    # The kernel is handed operands that Paddle's Python layer has broadcast.
    "atan2": paddle.atan2,
    "unique": lambda x, axis, **attrs: paddle.unique(x, axis=axis[0] if axis else None, **attrs),
    "assign_value": lambda shape, dtype, values: OPS.assign_value_(
        paddle.empty(shape, dtype), shape, getattr(paddle, dtype), values, paddle.CPUPlace()
    ),
    "random": lambda x, **bounds: OPS.random_(x, bounds["from"], bounds["to"]),
    "quantize_linear": quantize_linear,
    # In a static program, it runs the kernel of quantize_linear.
    "dequantize_linear": lambda x, scale, zero_point, in_accum, in_state, **attrs: (
        paddle._legacy_C_ops.dequantize_linear(x, scale, zero_point, *spelt_out(list(attrs.items())))
    ),
    "atan2_grad": lambda x, y, out_grad: backward(OPS.atan2, [x, y], out_grad),
    "subtract_grad": lambda x, y, out_grad: backward(OPS.subtract, [x, y], out_grad),
    **{
        function.__name__: function
        for function in (
            matmul_grad,
            matmul_double_grad,
            subtract_double_grad,
            scatter_grad,
            frobenius_norm_grad,
        )
    },
}


def filled(value, random):
    if isinstance(value, list):
        return [filled(item, random) for item in value]
    if value is None or parsed(value)[2] is not None:
        return value
    dtype, shape, _ = parsed(value)
    elements = random.uniform(-3, 3, shape)
    if dtype.startswith("complex"):
        elements = elements + 1j * random.uniform(-3, 3, shape)
    return text_of(elements.round(2).astype(dtype))


def tensors_of(value, watched=False):
    if isinstance(value, list):
        return [tensors_of(item, watched) for item in value]
    return value and paddle.to_tensor(arrays_of(value), stop_gradient=not watched)


def texts_of(value):
    if isinstance(value, list):
        return [texts_of(item) for item in value]
    return text_of(value.numpy()) if value is not None and value._is_initialized() else None


def passed(argument):
    if isinstance(argument, ModuleMember):
        member = getattr(paddle, argument.name)
        return member() if argument.is_class else member
    return argument


def in_a_program(function, arguments):
    feed = {}

    def fed(value):
        if isinstance(value, list | tuple):
            return list(map(fed, value))
        if not isinstance(value, np.ndarray):
            return value
        feed[name := f"x{len(feed)}"] = value
        return paddle.static.data(name, value.shape, value.dtype.name)

    arrays = paddle.utils.map_structure(lambda x: x.numpy() if paddle.is_tensor(x) else x, arguments)
    paddle.enable_static()
    with paddle.static.program_guard(program := paddle.static.Program()):
        results = [
            value
            for value in spelt_out(function(*fed(arrays)))
            if isinstance(value, paddle.pir.Value) and value.initialized()
        ]
    results = paddle.static.Executor().run(program, feed, results)
    paddle.disable_static()
    return list(map(paddle.to_tensor, results))


def outputs_of(op, given):
    if op in INDIRECT:
        return spelt_out(INDIRECT[op](**given))
    rule = REGISTRY.rule(f"paddle.{op}")
    arguments = tuple(given.get(parameter.name, parameter.default) for parameter in rule.signature.parameters)
    request = Paddle().request(OpCall(rule, arguments), arguments)
    # An optimizer exists only in place.
    function = getattr(OPS, request.op if hasattr(OPS, request.op) else f"{request.op}_")
    arguments = list(map(passed, request.arguments))
    return in_a_program(function, arguments) if op in STATIC_ONLY else spelt_out(function(*arguments))


def recorded(call):
    random, wanted = (
        np.random.default_rng([zlib.crc32(call["op"].encode()), call["id"]]),
        call.pop("grads", ()),
    )
    call["inputs"] = {name: filled(value, random) for name, value in call["inputs"].items()}
    tensors = {name: tensors_of(value, name in wanted) for name, value in call["inputs"].items()}
    outputs = outputs_of(call["op"], tensors | call["attrs"])
    call["outputs"] = texts_of(outputs)
    if wanted:
        at = SEEDED_OUTPUT.get(call["op"], 0)
        call["cotangents"] = [*[None] * at, filled(call["outputs"][at].partition(" = ")[0], random)]
        paddle.autograd.backward([outputs[at]], tensors_of(call["cotangents"][at:]))
        call["grads"] = {name: texts_of(gradient_of(tensors[name])) for name in wanted}
    return call


def gradient_of(value):
    return [tensor.grad for tensor in value] if isinstance(value, list) else value.grad


if __name__ == "__main__":
    paddle.set_device("cpu")
    for path in sorted(FOLDER.glob("*.jsonl")):
        write_calls(path, [call if "outputs" in call else recorded(call) for call in read_calls(path)])
