"""Single ops beside NumPy, PyTorch eager and Paddle: python benchmarks/cpu_ops.py [WORD ...]

Words choose the cases whose names hold one. Every result is compared with NumPy's. A framework's gradient is
its backward pass alone, over a graph that is kept.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from timing import best_times, geometric_mean, print_heading, print_row, processor, same_threads

THREADS = same_threads()

import numpy as np  # noqa: E402
import paddle  # noqa: E402
import torch  # noqa: E402

import infermeta as im  # noqa: E402

NAMES = ("infermeta", "NumPy", "PyTorch", "Paddle")
# A case is its arrays and, for each of NAMES, a function of them.
Case = tuple[str, list[Any], list[Callable[..., Any]]]

ops = im.ops.paddle
generator = np.random.default_rng(0)


class Backward:
    """The gradients of `forward` by its inputs. The last operand is the cotangent."""

    def __init__(self, forward: Callable[..., Any]) -> None:
        self.forward = forward

    def __call__(self, *tensors: Any) -> Callable[[], Any]:
        *inputs, cotangent = tensors
        grad = torch.autograd.grad if isinstance(cotangent, torch.Tensor) else paddle.grad
        result = self.forward(*(tensor.requires_grad_() for tensor in inputs))
        return lambda: grad([result], inputs, [cotangent], retain_graph=True)


def normal(*shape: int) -> Any:
    return generator.standard_normal(shape, np.float32)


def numpy_swiglu_grad(x: Any, y: Any, grad: Any) -> Any:
    gate = 1 / (1 + np.exp(-x))
    scaled = grad * gate
    return scaled * y * (1 + x * (1 - gate)), scaled * x


def numpy_atan2_grad(x: Any, y: Any, grad: Any) -> Any:
    scaled = grad / (x * x + y * y)
    return scaled * y, -(scaled * x).sum(0)


def numpy_scatter(x: Any, index: Any, updates: Any, overwrite: bool) -> Any:
    result = x.copy()
    result[index] = updates if overwrite else 0
    if not overwrite:
        np.add.at(result, index, updates)
    return result


def numpy_softmax(x: Any) -> Any:
    raised = np.exp(x - x.max(-1, keepdims=True))
    raised /= raised.sum(-1, keepdims=True)
    return raised


def numpy_layer_norm(x: Any, scale: Any, bias: Any) -> Any:
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-5) * scale + bias


def torch_swiglu(x: Any, y: Any) -> Any:
    return torch.nn.functional.silu(x) * y


def memory_cases(side: int) -> Iterator[Case]:
    x, y, grad, row, bias = (
        normal(side, side),
        normal(side, side),
        normal(side, side),
        normal(side),
        normal(side),
    )
    swiglu = paddle.nn.functional.swiglu
    yield "swiglu", [x, y], [ops.swiglu, lambda x, y: x / (1 + np.exp(-x)) * y, torch_swiglu, swiglu]
    yield (
        "swiglu gradient",
        [x, y, grad],
        [ops.swiglu_grad, numpy_swiglu_grad, Backward(torch_swiglu), Backward(swiglu)],
    )
    yield "add, of a row", [x, row], [ops.add, np.add, torch.add, paddle.add]
    yield (
        "subtract, of a column",
        [x, row[:, None]],
        [ops.subtract, np.subtract, torch.subtract, paddle.subtract],
    )
    yield "atan2", [x, y], [ops.atan2, np.arctan2, torch.atan2, paddle.atan2]
    backward = [Backward(torch.atan2), Backward(paddle.atan2)]
    yield "atan2 gradient, of a row", [x, row, grad], [ops.atan2_grad, numpy_atan2_grad, *backward]
    norms = [np.linalg.norm, torch.linalg.norm, lambda x: paddle.linalg.norm(x, "fro", [0, 1])]
    yield "frobenius_norm", [x], [lambda x: ops.frobenius_norm(x, [0, 1], False, False), *norms]
    softmaxes = [numpy_softmax, lambda x: torch.softmax(x, -1), paddle.nn.functional.softmax]
    yield "softmax", [x], [lambda x: ops.softmax(x, -1), *softmaxes]
    norms = [
        lambda x, *affine: torch.nn.functional.layer_norm(x, [side], *affine),
        lambda x, *affine: paddle.nn.functional.layer_norm(x, [side], *affine),
    ]
    yield "layer_norm", [x, row, bias], [lambda *a: ops.layer_norm(*a)[0], numpy_layer_norm, *norms]

    table, updates = x.reshape(-1, 64), y.reshape(-1, 64)
    distinct, repeating = generator.permutation(len(table)), generator.integers(0, len(table), len(table))
    gathers = [lambda x, index: x.take(index, 0), lambda x, index: x.index_select(0, index), paddle.gather]
    yield "gather, rows of 64", [table, repeating], [ops.gather, *gathers]
    yield (
        "scatter, overwriting",
        [table, distinct, updates],
        [ops.scatter, lambda *a: numpy_scatter(*a, True), lambda x, *a: x.index_copy(0, *a), paddle.scatter],
    )
    yield (
        "scatter, adding",
        [table, repeating, updates],
        [
            lambda *a: ops.scatter(*a, False),
            lambda *a: numpy_scatter(*a, False),
            lambda x, index, updates: x.index_fill(0, index, 0).index_add_(0, index, updates),
            lambda *a: paddle.scatter(*a, False),
        ],
    )


def matmul_cases() -> Iterator[Case]:
    for batch, side in ((64, 64), (64, 512)):
        arrays = [normal(batch, side, side) / side**0.5, normal(batch, side, side)]
        yield (
            f"matmul, {batch} of {side} x {side}",
            arrays,
            [ops.matmul, np.matmul, torch.matmul, paddle.matmul],
        )


def tiny_cases() -> Iterator[Case]:
    yield "eager add", [normal(8), normal(8)], [ops.add, np.add, torch.add, paddle.add]
    softmaxes = [numpy_softmax, lambda x: torch.softmax(x, -1), lambda x: paddle.nn.functional.softmax(x, -1)]
    yield "eager softmax", [normal(8)], [lambda x: ops.softmax(x, -1), *softmaxes]


def as_arrays(result: Any) -> list[Any]:
    parts = result if isinstance(result, (tuple, list)) else [result]
    return [im.to_numpy(part) for part in parts]


def race(case: Case, batch: int = 1) -> list[float]:
    """The time of each of NAMES."""
    name, arrays, functions = case
    calls = {}
    for library, function, convert in zip(
        NAMES, functions, (np.array, np.array, torch.tensor, paddle.to_tensor), strict=True
    ):
        operands = [convert(array) for array in arrays]
        bound = function(*operands) if isinstance(function, Backward) else partial(function, *operands)
        calls[library] = bound
    expected = as_arrays(calls["NumPy"]())
    for library, call in calls.items():
        for actual, wanted in zip(as_arrays(call()), expected, strict=True):
            # Some peers sum millions of float32 one after the other.
            bound = 1e-4 if wanted.size > 1 else 2e-2
            assert np.allclose(actual, wanted, rtol=bound, atol=bound), (
                f"{name}: {library} differs from NumPy"
            )
    return list(best_times(calls, batch=batch).values())


def chosen(cases: Iterator[Case]) -> Iterator[Case]:
    return (case for case in cases if len(sys.argv) == 1 or any(word in case[0] for word in sys.argv[1:]))


def report(cases: Iterator[Case]) -> list[float]:
    speeds = []
    for case in chosen(cases):
        times = race(case)
        speeds.append(min(times[1:]) / times[0])
        print_row([case[0], f"{case[1][0].size:,}", *(time * 1e3 for time in times), speeds[-1]])
    return speeds


def main() -> None:
    torch.set_num_threads(THREADS)
    paddle.base.core.set_num_threads(THREADS)
    print(f"float32, {THREADS} threads, {processor()}")
    print_heading("op", "elements", *(f"{name}, ms" for name in NAMES), "speed over the fastest peer")
    speeds = report(memory_cases(512)) + report(memory_cases(4096))
    report(matmul_cases())
    if speeds:
        print(f"\nWithout matmul: geometric mean {geometric_mean(speeds):.2f}, least {min(speeds):.2f}.")
    print_heading("one call on 8 elements", *(f"{name}, µs" for name in NAMES), "speed over Paddle")
    for case in chosen(tiny_cases()):
        times = race(case, batch=1000)
        print_row([case[0], *(time * 1e6 for time in times), times[-1] / times[0]])


if __name__ == "__main__":
    main()
