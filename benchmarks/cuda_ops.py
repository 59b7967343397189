"""Single ops on the GPU beside PyTorch: python benchmarks/cuda_ops.py [WORD ...]

A word is `memory` or `products` for a whole table, or a part of the names of cases.
Bandwidth counts each input and output once, and is a share of what
a plain copy reaches in the same run.
"""

import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from cuda_racing import STAND_IN, call_time, generator, normal, on_both, on_host, race, start
from timing import print_heading, print_row
from torch.nn import functional

import infermeta as im

ROWS, COLUMNS, TABLE_WIDTH, SIDE = (64, 64, 8, 72) if STAND_IN else (14_648, 4096, 64, 4096)
IMAGES = (1, 9, 4, 4) if STAND_IN else (32, 64, 56, 56)
ops = im.ops.paddle


class Case(NamedTuple):
    name: str
    arrays: list[Any]
    ours: Callable[..., Any]
    theirs: Callable[..., Any]


def swiglu(x: Any, y: Any) -> Any:
    return functional.silu(x) * y


def swiglu_grad(x: Any, y: Any, grad: Any) -> Any:
    """From the same operands as ours. PyTorch's own backward pass would have kept the silu, and be faster."""
    return torch.ops.aten.silu_backward(grad * y, x), grad * functional.silu(x)


def memory_cases() -> Iterator[Case]:
    x, y, grad = (normal(ROWS, COLUMNS) for _ in range(3))
    row, bias = normal(COLUMNS), normal(COLUMNS)
    yield Case("add", [x, y], ops.add, torch.add)
    yield Case("add, of a row", [x, row], ops.add, torch.add)
    yield Case("subtract, of a column", [x, normal(ROWS, 1)], ops.subtract, torch.subtract)
    odd = np.ascontiguousarray(x[:, 1:])
    yield Case("add, of a row of odd length", [odd, row[1:]], ops.add, torch.add)
    yield Case("transpose", [x], lambda x: ops.transpose(x, [1, 0]), lambda x: x.t().contiguous())
    yield Case("atan2", [x, y], ops.atan2, torch.atan2)
    for name, axes in (("inner", [1]), ("outer", [0]), ("full", [0, 1])):
        yield Case(f"sum, {name}", [x], partial(ops.sum, axis=axes), partial(torch.sum, dim=axes))
    yield Case(
        "frobenius_norm", [x], lambda x: ops.frobenius_norm(x, [0, 1], False, False), torch.linalg.norm
    )
    yield Case("swiglu", [x, y], ops.swiglu, swiglu)
    yield Case("swiglu gradient", [x, y, grad], ops.swiglu_grad, swiglu_grad)
    for name, rows in (
        ("softmax", x),
        ("softmax, odd rows", odd),
        ("softmax, float16", x.astype(np.float16)),
    ):
        yield Case(name, [rows], lambda x: ops.softmax(x, -1), lambda x: torch.softmax(x, -1))
    yield Case(
        "layer_norm",
        [x, row, bias],
        lambda *arrays: ops.layer_norm(*arrays)[0],
        lambda x, *affine: functional.layer_norm(x, [COLUMNS], *affine),
    )
    table, updates = x.reshape(-1, TABLE_WIDTH), y.reshape(-1, TABLE_WIDTH)
    distinct, repeating = generator.permutation(len(table)), generator.integers(0, len(table), len(table))
    yield Case("gather, of rows", [table, repeating], ops.gather, lambda x, index: x.index_select(0, index))
    yield Case(
        "scatter, overwriting", [table, distinct, updates], ops.scatter, lambda x, *a: x.index_copy(0, *a)
    )
    yield Case(
        "scatter, adding",
        [table, repeating, updates],
        lambda *arrays: ops.scatter(*arrays, False),
        lambda x, index, updates: x.index_fill(0, index, 0).index_add_(0, index, updates),
    )


def dense_layer(rows: int, depth: int) -> Case:
    """Our function fixes the sizes of the weights, as a model does."""
    arrays = [normal(rows, depth), normal(depth, SIDE) / depth**0.5, normal(SIDE)]
    return Case(
        f"dense layer with relu, float16, {rows} x {depth} x {SIDE}",
        [each.astype(np.float16) for each in arrays],
        im.jit(
            lambda x, w, b: ops.relu(ops.matmul(x, ops.reshape(w, [depth, SIDE])) + ops.reshape(b, [SIDE]))
        ),
        lambda x, weight, bias: torch.addmm(bias, x, weight).relu_(),
    )


def other_cases() -> Iterator[tuple[Case, int]]:
    """With the number of calls that are timed together."""
    for shape in ((SIDE, SIDE), (SIDE // 8, SIDE // 8, SIDE // 8)):
        name = "matmul, " + " x ".join(map(str, shape))
        yield Case(name, [normal(*shape), normal(*shape)], ops.matmul, torch.matmul), 5
    # The second and the third lie on either side of the depth from which cuBLAS takes over.
    for rows, depth in ((SIDE, SIDE // 16), (SIDE, SIDE // 4), (SIDE, SIDE // 4 + 64), (1, SIDE), (8, SIDE)):
        yield dense_layer(rows, depth), 5
    for dtype in ("float32", "float16"):
        arrays = [normal(*IMAGES).astype(dtype), normal(IMAGES[1], IMAGES[1], 3, 3).astype(dtype)]
        ours, theirs = partial(ops.conv2d, paddings=[1, 1]), partial(functional.conv2d, padding=1)
        yield Case(f"conv2d, 3 x 3, {dtype}, " + " x ".join(map(str, IMAGES)), arrays, ours, theirs), 5
    yield Case("eager add of 8 elements", [normal(8), normal(8)], ops.add, torch.add), 1000


def is_chosen(table: str, case: Case) -> bool:
    return len(sys.argv) == 1 or any(word == table or word in case.name for word in sys.argv[1:])


def contenders(case: Case) -> dict[str, Callable[[], Any]]:
    ours, theirs = zip(*map(on_both, case.arrays), strict=True)
    return {"infermeta": partial(case.ours, *ours), "PyTorch": partial(case.theirs, *theirs)}


def copy_bandwidth() -> float:
    """In bytes read and written per second."""
    _, source = on_both(normal(ROWS, COLUMNS))
    return 2 * source.nbytes / call_time({"copy": partial(source.clone().copy_, source)}, 20)["copy"]


def with_compiled(case: Case, calls: dict[str, Callable[[], Any]]) -> dict[str, Callable[[], Any]]:
    """Unless torch.compile does not work here, as without Triton."""
    torch.compiler.reset()
    compiled = torch.compile(
        lambda *arrays: case.theirs(*arrays), backend="eager" if STAND_IN else "inductor"
    )
    call = partial(compiled, *[on_both(array)[1] for array in case.arrays])
    try:
        call()
    except Exception:
        traceback.print_exc()
        return calls
    return calls | {"compiled": call}


def memory_cells(case: Case, bandwidth: float) -> list[object]:
    calls = with_compiled(case, contenders(case))
    ours, theirs, *compiled = race(case.name, calls, 20).values()
    moved = sum(each.nbytes for each in case.arrays + on_host(calls["PyTorch"]()))
    return [ours * 1e3, 100 * moved / ours / bandwidth, theirs / ours, compiled[0] / ours if compiled else ""]


def product_cells(case: Case, batch: int) -> list[object]:
    ours, theirs = race(case.name, contenders(case), batch).values()
    return [ours * 1e6, theirs * 1e6, theirs / ours]


def print_rows(rows: Mapping[str, Callable[[], list[object]]], *titles: str) -> bool:
    """Whether all ran. A case that fails does not stop the next."""
    passed = True
    if rows:
        print_heading("op", *titles)
    for name, cells in rows.items():
        try:
            print_row([name, *cells()])
        except Exception:
            traceback.print_exc()
            print_row([name, *["failed"] * len(titles)])
            passed = False
    return passed


def main() -> None:
    start()
    bandwidth = copy_bandwidth()
    print(f"On {ROWS * COLUMNS:,} elements, a copy moves {bandwidth / 1e9:.3g} GB/s.")
    memory = {x.name: partial(memory_cells, x, bandwidth) for x in memory_cases() if is_chosen("memory", x)}
    products = {
        x.name: partial(product_cells, x, batch) for x, batch in other_cases() if is_chosen("products", x)
    }
    passed = print_rows(
        memory, "infermeta, ms", "bandwidth, %", "speed over PyTorch eager", "over torch.compile"
    )
    passed &= print_rows(products, "infermeta, µs", "PyTorch, µs", "speed over PyTorch")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
