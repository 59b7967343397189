format: 1
dialect: paddle

helpers:
  turned_shape(shape, turned):
    doc: The shape with its last two sizes exchanged, if it is turned and has as many.
    return: shape[:-2] + [shape[-1], shape[-2]] if turned and len(shape) > 1 else shape

  turned_matrices(x, turned):
    return: prim.swap_axes(x) if turned and x.rank > 1 else x

  operand_ranks(x, y, x_rank, y_rank):
    require:
      - id: operand-rank
        that: x.rank == x_rank and y.rank == y_rank
        else: the factors must have ranks of {x_rank} and {y_rank}, but are {x.shape} and {y.shape}

ops:
  matmul:
    doc: Matrix products, whose batch axes broadcast. A 1-D operand ignores its transpose flag and leaves no axis.
    types: {T: [inexact, int32, int64]}
    inputs: {x: T, y: T}
    attrs:
      transpose_x: {type: bool, default: false}
      transpose_y: {type: bool, default: false}
    outputs:
      out:
        shape: matmul_shape(turned_shape(x.shape, transpose_x), turned_shape(y.shape, transpose_y))
        dtype: T
    compute:
      out: product_of(turned_matrices(x, transpose_x), turned_matrices(y, transpose_y))
    flops: 2 * out.numel * turned_shape(x.shape, transpose_x)[-1]
    examples:
      - {given: {x: "float32[1, n, 3]", y: "float32[b, 4, 3]", transpose_y: true}, gives: ["float32[b, n, 4]"]}
      - {given: {x: "float32[3]", y: "float32[3]", transpose_x: true}, gives: ["float32[]"]}
      - {given: {x: "float32[]", y: "float32[3]"}, breaks: operand-rank}
      - {given: {x: "float32[2, 3]", y: "float32[2, 3]"}, breaks: inner-size}
      - {given: {x: "float32[3, 2, 3]", y: "float32[2, 3, 2]"}, breaks: broadcast}
      - {given: {x: "float32[3]", y: "float64[3]"}, breaks: dtype}

  bmm:
    doc: The products of two equally long batches of matrices.
    types: {T: floats}
    inputs: {x: T, y: T}
    require:
      - use: operand_ranks(x, y, 3, 3)
      - id: batch-size
        that: x.shape[0] == y.shape[0]
        else: the batch sizes differ, {x.shape[0]} against {y.shape[0]}
    outputs:
      out: {shape: "matmul_shape(x.shape, y.shape)", dtype: T}
    compute: {out: "prim.matmul(x, y)"}
    flops: 2 * out.numel * x.shape[-1]
    examples:
      - {given: {x: "float32[b, 2, 3]", y: "float32[b, 3, 4]"}, gives: ["float32[b, 2, 4]"]}
      - {given: {x: "float32[2, 3]", y: "float32[3, 4]"}, breaks: operand-rank}
      - {given: {x: "float32[1, 2, 3]", y: "float32[2, 3, 4]"}, breaks: batch-size}

  mv:
    doc: The product of a matrix and a vector.
    types: {T: floats}
    inputs: {x: T, vec: T}
    require:
      - use: operand_ranks(x, vec, 2, 1)
    outputs:
      out: {shape: "matmul_shape(x.shape, vec.shape)", dtype: T}
    compute: {out: "product_of(x, vec)"}
    flops: 2 * x.numel
    examples:
      - {given: {x: "float32[n, 3]", vec: "float32[3]"}, gives: ["float32[n]"]}

  dot:
    doc: The inner product of two vectors, or of each row of x with the same row of y. Neither is conjugated.
    types: {T: [inexact, int32, int64]}
    inputs: {x: T, y: T}
    require:
      - id: rank
        that: 1 <= x.rank <= 2
        else: x must have one or two axes, but is {x.shape}
      - id: same-shape
        that: x.shape == y.shape
        else: "{x.shape} and {y.shape} differ, and nothing broadcasts here"
    outputs:
      out: {shape: "x.shape[:-1]", dtype: T}
    compute: {out: "prim.cast(prim.reduce(widened(x) * widened(y), [-1], 'sum'), T)"}
    flops: 2 * x.numel
    examples:
      - {given: {x: "float32[n, 3]", y: "float32[n, 3]"}, gives: ["float32[n]"]}
      - {given: {x: "float32[]", y: "float32[]"}, breaks: rank}
      - {given: {x: "float32[4]", y: "float32[1]"}, breaks: same-shape}

  addmm:
    doc: beta * input + alpha * x @ y, for matrices. The input broadcasts to the product. A factor of 0 ignores its term.
    aliases: [addmm_]
    types: {T: floats}
    inputs: {input: T, x: T, y: T}
    attrs:
      beta: {type: float, default: 1.0}
      alpha: {type: float, default: 1.0}
    let:
      factors: operand_ranks(x, y, 2, 2)
      shape: matmul_shape(x.shape, y.shape)
      product: prim.full(shape, 0, T) if alpha == 0 else prim.matmul(x, y) if alpha == 1 else alpha * prim.matmul(x, y)
    require:
      - use: factors
      - id: input-rank
        that: input.rank >= x.rank - 1
        else: the input may lack only the first axis of {shape}, but is {input.shape}
      - use: spreads_to(input.shape, shape)
    outputs:
      out: {shape: shape, dtype: T}
    compute:
      out: product if beta == 0 else product + (input if beta == 1 else beta * input)
    flops: out.numel * (2 * x.shape[-1] + 1)
    examples:
      - {given: {input: "float32[4]", x: "float32[n, 3]", y: "float32[3, 4]"}, gives: ["float32[n, 4]"]}
      - {given: {input: "float32[2, 4]", x: "float32[1, 3]", y: "float32[3, 4]"}, breaks: broadcast}
      - {given: {input: "float32[]", x: "float32[1, 3]", y: "float32[3, 4]"}, breaks: input-rank}

  baddbmm:
    extends: addmm
    doc: As addmm, for two equally long batches of matrices.
    aliases: [baddbmm_]
    let:
      factors: paddle.bmm(x, y)
    examples:
      - {given: {input: "float32[1, 4]", x: "float32[b, 2, 3]", y: "float32[b, 3, 4]"}, gives: ["float32[b, 2, 4]"]}

  linear_v2:
    doc: input @ weight + bias, where the weight is a matrix and the bias broadcasts to the product.
    types: {T: floats}
    inputs: {input: T, weight: T, bias: T}
    attrs:
      transpose_weight: {type: bool, default: false}
    let:
      product: paddle.matmul(input, weight, False, transpose_weight)
    require:
      - id: weight-rank
        that: weight.rank == 2
        else: the weight must be a matrix, but is {weight.shape}
      - id: bias-rank
        that: bias.rank <= 1
        else: the bias must be a vector or one number, but is {bias.shape}
      - use: spreads_to(bias.shape, product.shape)
    outputs:
      out: {shape: product.shape, dtype: T}
    compute: {out: product + bias}
    flops: out.numel * (2 * input.shape[-1] + 1)
    examples:
      - {given: {input: "float32[b, n, 3]", weight: "float32[3, 4]", bias: "float32[4]"}, gives: ["float32[b, n, 4]"]}
      - {given: {input: "float32[3]", weight: "float32[3]", bias: "float32[]"}, breaks: weight-rank}
      - {given: {input: "float32[2, 3]", weight: "float32[3, 4]", bias: "float32[1, 4]"}, breaks: bias-rank}

  einsum:
    extends: common.einsum
    doc: >-
      Sums of products, written as an equation such as `bij,bjk->bik`, as in onnx.Einsum. The two lists are scratch
      results of Paddle's backward pass, and hold just the operands.
    types: {T: [inexact, int32, int64]}
    inputs:
      x: {type: T, list: true}
    let: {operands: x}
    outputs:
      out: {shape: shape, dtype: T}
      inner_cache: {like: x, list: true}
      xshape: {like: x, list: true}
    compute: {out: product, inner_cache: x, xshape: x}
    examples:
      - given: {x: ["float32[n, 3]"], equation: "ij->ji"}
        gives: ["float32[3, n]", "float32[n, 3]", "float32[n, 3]"]
