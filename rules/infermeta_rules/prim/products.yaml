format: 1
dialect: prim

helpers:
  matmul_shape(left, right):
    doc: The shape of a product as NumPy has it. Batch axes broadcast, and a 1-D operand leaves no axis.
    let:
      inner: right[-2] if len(right) > 1 else right[0]
    require:
      - id: operand-rank
        that: len(left) >= 1 and len(right) >= 1
        else: a product needs operands with one axis or more, not {left} and {right}
      - id: inner-size
        that: left[-1] == inner
        else: the inner sizes differ, {left[-1]} against {inner}
    return: broadcast(left[:-2], right[:-2]) + left[-2:-1] + (right[-1:] if len(right) > 1 else [])

  product_of(x, y):
    doc: The product whose shape `matmul_shape` gives.
    let:
      rank: max(x.rank, y.rank, 2)
      columns: y.shape if y.rank > 1 else y.shape + [1]
      # Against a plain matrix, the batch axes are just more rows.
      left: prim.reshape(x, padded_shape(x.shape, rank) if y.rank > 2 else [prod(x.shape[:-1]), x.shape[-1]])
      right: prim.reshape(y, padded_shape(columns, left.rank))
    return: prim.reshape(prim.matmul(left, right), matmul_shape(x.shape, y.shape))

ops:
  matmul:
    doc: Matrix products. Both operands have the same rank, of 2 or more, and their batch axes broadcast.
    types: {T: [numbers, complexes]}
    inputs: {x: T, y: T}
    require:
      - id: same-rank
        that: x.rank == y.rank >= 2
        else: the operands must have one rank, of 2 or more
    outputs:
      out: {shape: "matmul_shape(x.shape, y.shape)", dtype: T}
    kernel:
      kind: matmul
      complex: >-
        prim.complex(prim.matmul(prim.real(x), prim.real(y)) - prim.matmul(prim.imag(x), prim.imag(y)),
                     prim.matmul(prim.real(x), prim.imag(y)) + prim.matmul(prim.imag(x), prim.real(y)))
    grad:
      x: prim.matmul(out_grad, prim.swap_axes(y))
      y: prim.matmul(prim.swap_axes(x), out_grad)
    flops: 2 * out.numel * x.shape[-1]
    examples:
      - given: {x: "float32[1, n, 3]", y: "float32[b, 3, 4]"}
        gives: ["float32[b, n, 4]"]
      - given: {x: "float32[2, 3]", y: "float32[4, 2]"}
        breaks: inner-size

  broadcast_matmul:
    doc: The operator @, as NumPy has it. The ranks may differ, batch axes broadcast, and a 1-D operand leaves no axis.
    types: {T: [inexact, int32, int64]}
    inputs: {x: T, y: T}
    outputs:
      out: {shape: "matmul_shape(x.shape, y.shape)", dtype: T}
    compute: {out: "product_of(x, y)"}
    flops: 2 * out.numel * x.shape[-1]
    examples:
      - {given: {x: "float32[b, 1, n, 3]", y: "float32[2, 3, 4]"}, gives: ["float32[b, 2, n, 4]"]}
      - {given: {x: "int64[3]", y: "int64[3]"}, gives: ["int64[]"]}
      - {given: {x: "float32[]", y: "float32[3]"}, breaks: operand-rank}
