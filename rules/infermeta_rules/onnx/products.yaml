format: 1
dialect: onnx

templates:
  product:
    types: {T: ieee_floats}
    variants:
      - {since: 9, types: {T: wide_numbers_1}}
      - {since: 13, types: {T: wide_numbers_13}}

ops:
  MatMul:
    extends: product
    doc: The matrix product, as in NumPy. Batch axes broadcast, and a 1-D operand leaves no axis.
    inputs: {A: T, B: T}
    outputs:
      Y: {shape: "matmul_shape(A.shape, B.shape)", dtype: T}
    compute:
      Y: product_of(A, B)
    flops: 2 * Y.numel * A.shape[-1]
    examples:
      - given: {A: "float32[b, s, 8]", B: "float32[8, 4]"}
        gives: ["float32[b, s, 4]"]
      - given: {A: "float32[3]", B: "float32[3]"}
        gives: ["float32[]"]
      - given: {A: "float32[2, 3]", B: "float32[4, 2]"}
        breaks: inner-size

  Gemm:
    extends: product
    doc: alpha * A @ B + beta * C, where A and B may first be transposed. C broadcasts to the product.
    inputs: {A: T, B: T, C: T}
    attrs:
      alpha: {type: float, default: 1.0}
      beta: {type: float, default: 1.0}
      transA: {type: int, default: 0}
      transB: {type: int, default: 0}
      broadcast: {type: bool, default: false}
    let:
      swaps: transA != 0 and A.rank >= 2
      left: "[A.shape[1], A.shape[0]] if transA else [A.shape[0], A.shape[1]]"
      right: "[B.shape[1], B.shape[0]] if transB else [B.shape[0], B.shape[1]]"
      shape: matmul_shape(left, right)
      product: >-
        scaled_by(product_of(widened(prim.swap_axes(A) if swaps else A), widened(prim.swap_axes(B) if transB else B)), alpha)
      # Integers stay exact unless a factor makes floats of them.
      term: scaled_by(widened(C), beta)
      total: product + term if product.dtype == term.dtype else as_real(product) + as_real(term)
    require:
      - id: a-rank
        that: A.rank == 2
        else: A must be a matrix, not {A.shape}
      - id: b-rank
        that: B.rank == 2
        else: B must be a matrix, not {B.shape}
      - use: shape
      - use: C is None or spreads_to(C.shape, shape)
      - id: same-shape
        that: broadcast or C.shape == shape
        else: before opset 7, C must be {shape} unless `broadcast` is set, but is {C.shape}
    outputs:
      Y: {shape: shape, dtype: T}
    compute:
      Y: prim.cast(product if C is None or beta == 0 else total, T)
    flops: Y.numel * (2 * left[-1] + (0 if C is None else 1))
    variants:
      - {since: 7, attrs: {broadcast: null}, drop: [same-shape]}
      - since: 11
        inputs:
          C: {type: T, optional: true}
      - since: 29
        let:
          left: A.shape[:-2] + [A.shape[-1], A.shape[-2]] if swaps else A.shape
        require:
          - id: a-rank
            that: A.rank >= 1
            else: A must have one axis or more
    examples:
      - given: {A: "float32[n, 8]", B: "float32[4, 8]", C: "float32[4]", transB: 1}
        gives: ["float32[n, 4]"]
      - given: {A: "float32[b, 8, n]", B: "float32[8, 4]", transA: 1}
        gives: ["float32[b, n, 4]"]
      - given: {A: "float32[...]", B: "float32[8, 4]"}
        gives: ["float32[-1, 4]"]
        version: 13
      - given: {A: "float32[b, n, 8]", B: "float32[8, 4]"}
        breaks: a-rank
        version: 13
      - given: {A: "float32[n, 8]", B: "float32[8]"}
        breaks: b-rank
      - given: {A: "float32[n, 8]", B: "float32[8, 4]", C: "float32[8]"}
        breaks: broadcast
      - {given: {A: "float32[2, 3]", B: "float32[3, 4]", C: "float32[4]"}, breaks: same-shape, version: 6}

  GroupedMatMul:
    doc: Each row of the input, times each of the weight matrices that its indices pick, plus that one's bias.
    since: 29
    types: {T: floats}
    inputs:
      input: T
      weights: T
      group_indices: indices
      bias: {type: T, optional: true}
    attrs:
      transB: {type: int, default: 0}
    let:
      groups: weights.shape[0]
      inner: weights.shape[2 if transB else 1]
      columns: weights.shape[1 if transB else 2]
      products: product_of(widened(input), widened(prim.swap_axes(weights) if transB else weights))
      biased: products if bias is None else products + prim.reshape(widened(bias), [groups, 1, columns])
      picks: prim.reshape(counted_from_front(group_indices, groups), group_indices.shape + [1])
    require:
      - id: ranks
        that: input.rank == 2 and weights.rank == 3 and group_indices.rank == 2
        else: the ranks must be 2, 3 and 2, not those of {input.shape}, {weights.shape} and {group_indices.shape}
      - id: inner-size
        that: input.shape[1] == inner
        else: the inner sizes differ, {input.shape[1]} against {inner}
      - id: row-count
        that: group_indices.shape[0] == input.shape[0]
        else: there are {group_indices.shape[0]} rows of indices for {input.shape[0]} rows of input
      - id: bias-shape
        when: bias is not None
        that: bias.shape == [groups, columns]
        else: the bias must be {[groups, columns]}, not {bias.shape}
      - use: indexable(weights, 0, group_indices)
    data:
      group_indices: {indexes: groups, min: "0"}
    outputs:
      output: {shape: "[input.shape[0], group_indices.shape[1], columns]", dtype: T}
    compute:
      output: prim.cast(prim.gather(prim.swap_axes(biased, 0, 1), picks, 1), T)
    flops: 2 * output.numel * inner
    examples:
      - {given: {input: "float32[m, 8]", weights: "float32[4, 6, 8]", group_indices: "int64[m, 2]", transB: 1}, gives: ["float32[m, 2, 6]"]}
      - {given: {input: "float32[m, 8]", weights: "float32[8, 6]", group_indices: "int64[m, 2]"}, breaks: ranks}
      - {given: {input: "float32[m, 8]", weights: "float32[4, 6, 8]", group_indices: "int64[m, 2]"}, breaks: inner-size}
      - {given: {input: "float32[3, 8]", weights: "float32[4, 8, 6]", group_indices: "int64[2, 2]"}, breaks: row-count}
      - {given: {input: "float32[m, 8]", weights: "float32[4, 8, 6]", group_indices: "int64[m, 2]", bias: "float32[6]"}, breaks: bias-shape}

  Det:
    extends: of_x_22
    doc: The determinant of each matrix on the last two axes.
    since: 11
    require:
      - use: square_side(X)
    outputs:
      Y: {shape: "X.shape[:-2]", dtype: T}
    compute: {Y: prim.det(X)}
    flops: 2 * X.numel * X.shape[-1] // 3
    examples:
      - {given: {X: "float32[b, 3, 3]"}, gives: ["float32[b]"]}
      - {given: {X: "float32[2, 3]"}, breaks: square}
