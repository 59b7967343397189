"""Calls at sizes never seen before: python benchmarks/changing_sizes.py

It prints the time of an eager op at a new size beside that of a repeated one, the memory of the process while sizes
keep changing, and the time to plan a loop. Results are compared with NumPy's.
"""

import resource
import statistics
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product

from timing import print_heading, print_row, processor, same_threads

THREADS = same_threads()

import numpy as np  # noqa: E402
import onnx.parser  # noqa: E402
from numpy.typing import NDArray  # noqa: E402

import infermeta as im  # noqa: E402
from infermeta.onnx_backend import read_model  # noqa: E402

Array = NDArray[np.float32]
ops = im.ops.paddle
generator = np.random.default_rng(0)


def numpy_softmax(x: Array) -> Array:
    raised = np.exp(x - x.max(-1, keepdims=True))
    return raised / raised.sum(-1, keepdims=True)


@im.jit
def attention(x: Array) -> Array:
    return ops.matmul(ops.softmax(ops.matmul(x, x, False, True), -1), x)


CASES: dict[str, tuple[Callable[[Array], Array], Callable[[Array], Array]]] = {
    "add": (lambda x: ops.add(x, x), lambda x: x + x),
    "softmax": (lambda x: ops.softmax(x, -1), numpy_softmax),
    "sum of rows": (lambda x: ops.sum(x, [1]), lambda x: x.sum(1)),
    "transpose": (lambda x: ops.transpose(x, [1, 0]), np.transpose),
    "matmul": (lambda x: ops.matmul(x, x, False, True), lambda x: x @ x.T),
    "attention, under jit": (attention, lambda x: numpy_softmax(x @ x.T) @ x),
}


def shuffled_shapes(side: int) -> list[tuple[int, ...]]:
    return list(map(tuple, generator.permutation(list(product(range(1, side + 1), repeat=2))).tolist()))


def normal(shape: tuple[int, ...]) -> Array:
    return generator.standard_normal(shape, np.float32)


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def median_microseconds(function: Callable[[Array], Array], arrays: Iterable[Array]) -> float:
    return 1e6 * statistics.median([seconds(partial(function, x)) for x in arrays])


def new_sizes() -> None:
    print_heading("call, on up to 24 x 24 elements", "new size, µs", "the same size again, µs")
    for name, (function, reference) in CASES.items():
        arrays = [normal(shape) for shape in shuffled_shapes(24)]
        new = median_microseconds(function, arrays)
        again = []
        for x in arrays:
            np.testing.assert_allclose(function(x), reference(x), rtol=1e-3, atol=1e-4)
            again.append(median_microseconds(function, [x] * 3))
        print_row([name, new, statistics.median(again)])


def memory() -> None:
    print_heading("different sizes, each given to all those calls", "peak memory of the process, MB")
    for count, shape in enumerate(shuffled_shapes(100), 1):
        for function, _ in CASES.values():
            function(normal(shape))
        if count in (1000, 2000, 5000, 10_000):
            print_row([f"{count:,}", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.1f}"])


def first_call_of_a_loop(turns: int) -> float:
    text = f"""<ir_version: 10, opset_import: ["" : 21]> g (float[n] x) => (y) <int64 turns = {{{turns}}}> {{
        y = Loop(turns, "", x) <body = turn (int64 i, bool go, s) => (on, t) {{
            on = Identity(go)  t = Add(s, x) }}> }}"""
    graph, x = read_model(onnx.parser.parse_model(text)), np.ones(4, np.float32)
    assert im.compile(graph)({"x": x})[0].tolist() == [turns + 1] * 4
    return min(seconds(lambda: im.compile(graph)({"x": x})) for _ in range(5))


def main() -> None:
    print(f"float32, {THREADS} threads, {processor()}")
    new_sizes()
    memory()
    print_heading("turns of a loop", "to plan it and run it once, ms")
    for turns in (10, 10_000):
        print_row([f"{turns:,}", 1e3 * first_call_of_a_loop(turns)])


if __name__ == "__main__":
    main()
