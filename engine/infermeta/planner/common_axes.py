"""Splits the axes of launches, so that two that walk one buffer under different shapes have the same."""

from infermeta.ir.ops import Sizes
from infermeta.planner.launches import MatMul
from infermeta.planner.layout import View
from infermeta.planner.proofs import Prover, quotient
from infermeta.symbolic.dims import Size


def refined(first: Sizes, second: Sizes, prover: Prover) -> Sizes | None:
    """The fewest axes into which both shapes split."""
    ours, theirs = ([size for size in shape if size != 1] for shape in (first, second))
    sizes: list[Size] = []
    while ours and theirs:
        a, b = ours.pop(), theirs.pop()
        if prover.same(a, b):
            sizes.append(a)
        elif (rest := quotient(a, b)) is not None:
            sizes.append(b)
            ours.append(rest)
        elif (rest := quotient(b, a)) is not None:
            sizes.append(a)
            theirs.append(rest)
        else:
            return None
    return None if ours or theirs else tuple(sizes[::-1])


def _with_rows(view: View[Size], rows: Sizes, prover: Prover) -> View[Size] | None:
    """With these axes in place of all but its last."""
    strides = prover.reshaped(view._replace(shape=view.shape[:-1], strides=view.strides[:-1]), rows)
    if strides is None:
        return None
    return view._replace(shape=(*rows, view.shape[-1]), strides=(*strides, view.strides[-1]))


def product_over(product: MatMul[Size], rows: Sizes, prover: Prover) -> MatMul[Size] | None:
    y = product.y
    by_row = y._replace(shape=product.out.shape, strides=(*y.strides[:-2], 0, y.strides[-1]))
    out, x, right = (_with_rows(view, rows, prover) for view in (product.out, product.x, by_row))
    if out is None or x is None or right is None or right.strides[-2] != 0:
        return None
    y = y._replace(shape=rows[:-1] + y.shape[-2:], strides=right.strides[:-2] + y.strides[-2:])
    return product._replace(out=out, x=x, y=y)
