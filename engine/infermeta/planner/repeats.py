"""Has a product read a right matrix where it lies, when all that a copy does is to repeat it along the batch.

Models with grouped heads repeat their cache so, for each head of queries.
"""

from infermeta.planner.common_axes import product_over, refined
from infermeta.planner.launches import MatMul
from infermeta.planner.layout import View, merge_axes, row_major
from infermeta.planner.proofs import Prover
from infermeta.symbolic.dims import Size


def reading_source(product: MatMul[Size], source: View[Size], prover: Prover) -> MatMul[Size] | None:
    """Its y is a view of the dense copy of `source`. It is None unless each run that the copy moves is one matrix."""
    runs, walks = merge_axes(source.shape, [source.strides, row_major(source.shape)])
    batch = refined(product.out.shape[:-2], runs[:-1], prover) if walks[0][-1:] == (1,) else None
    split = None if batch is None else product_over(product, (*batch, product.out.shape[-2]), prover)
    if batch is None or split is None:
        return None
    read, written = (
        prover.reshaped(source._replace(shape=runs[:-1], strides=walk[:-1]), batch) for walk in walks
    )
    y = split.y
    if read is None or written != y.strides[:-2]:
        return None
    return split._replace(
        y=View(source.buffer, y.dtype, y.shape, read + y.strides[-2:], source.offset + y.offset)
    )
