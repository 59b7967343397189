"""Single ops on the GPU beside PyTorch: python benchmarks/cuda_ops.py [WORD ...]

Words choose the cases whose names hold one. Bandwidth counts each input and output once, and is a share of what
a plain copy reaches in the same run.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
from cuda_racing import SIMULATED, call_time, generator, normal, on_both, on_host, race, start
from timing import print_heading, print_row
from torch.nn import functional

import infermeta as im

ROWS, COLUMNS, TABLE_WIDTH, SIDE = (4, 16, 8, 8) if SIMULATED else (14_648, 4096, 64, 4096)
ops = im.ops.paddle


class Case(NamedTuple):
    name: str
    arrays: list[Any]
    ours: Callable[..., Any]
    theirs: Callable[..., Any]
    # Whether torch.compile is timed too.
    compiled: bool = False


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
    yield Case("atan2", [x, y], ops.atan2, torch.atan2)
    for name, axes in (("inner", [1]), ("outer", [0]), ("full", [0, 1])):
        yield Case(f"sum, {name}", [x], partial(ops.sum, axis=axes), partial(torch.sum, dim=axes))
    yield Case(
        "frobenius_norm", [x], lambda x: ops.frobenius_norm(x, [0, 1], False, False), torch.linalg.norm
    )
    yield Case("swiglu", [x, y], ops.swiglu, swiglu, compiled=True)
    yield Case("swiglu gradient", [x, y, grad], ops.swiglu_grad, swiglu_grad, compiled=True)
    yield Case("softmax", [x], lambda x: ops.softmax(x, -1), lambda x: torch.softmax(x, -1))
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


def other_cases() -> Iterator[tuple[Case, int]]:
    """With the number of calls that are timed together."""
    for shape in ((SIDE, SIDE), (SIDE // 8, SIDE // 8, SIDE // 8)):
        name = "matmul, " + " x ".join(map(str, shape))
        yield Case(name, [normal(*shape), normal(*shape)], ops.matmul, torch.matmul), 5
    yield Case("eager add of 8 elements", [normal(8), normal(8)], ops.add, torch.add), 1000


def is_chosen(case: Case) -> bool:
    return len(sys.argv) == 1 or any(word in case.name for word in sys.argv[1:])


def contenders(case: Case) -> dict[str, Callable[[], Any]]:
    ours, theirs = zip(*map(on_both, case.arrays), strict=True)
    calls = {"infermeta": partial(case.ours, *ours), "PyTorch": partial(case.theirs, *theirs)}
    if case.compiled and not SIMULATED:
        calls["compiled"] = partial(torch.compile(case.theirs), *theirs)
    return calls


def copy_bandwidth() -> float:
    """In bytes read and written per second."""
    _, source = on_both(normal(ROWS, COLUMNS))
    return 2 * source.nbytes / call_time({"copy": partial(source.clone().copy_, source)}, 20)["copy"]


def main() -> None:
    start()
    bandwidth = copy_bandwidth()
    print(f"{ROWS * COLUMNS:,} elements; a copy moves {bandwidth / 1e9:.3g} GB/s")
    print_heading("op", "infermeta, ms", "bandwidth, %", "speed over PyTorch eager", "over torch.compile")
    for case in filter(is_chosen, memory_cases()):
        calls = contenders(case)
        times = race(case.name, calls, 20)
        ours, moved = (
            times["infermeta"],
            sum(each.nbytes for each in case.arrays + on_host(calls["PyTorch"]())),
        )
        compiled = times["compiled"] / ours if "compiled" in times else ""
        print_row([case.name, ours * 1e3, 100 * moved / ours / bandwidth, times["PyTorch"] / ours, compiled])
    print_heading("op", "infermeta, µs", "PyTorch, µs", "speed over PyTorch")
    for case, batch in other_cases():
        if is_chosen(case):
            ours, theirs = race(case.name, contenders(case), batch).values()
            print_row([case.name, ours * 1e6, theirs * 1e6, theirs / ours])


if __name__ == "__main__":
    main()
