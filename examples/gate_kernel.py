import math

import numba

import infermeta as im


@numba.njit
def gate_rows(x, out):
    rows, half = out.shape
    for row in range(rows):
        for at in range(half):
            out[row, at] = x[row, at] / (1 + math.exp(-x[row, half + at]))


def gate(x, out):
    gate_rows(x.reshape(-1, x.shape[-1]), out.reshape(-1, out.shape[-1]))


im.register_kernel("demo.gate", gate)
