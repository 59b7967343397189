format: 1
dialect: onnx

helpers:
  scaled_by(x, factor):
    return: x if factor == 1 else as_real(x) * factor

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
    since: 7
    inputs: {A: T, B: T, C: T}
    attrs:
      alpha: {type: float, default: 1.0}
      beta: {type: float, default: 1.0}
      transA: {type: int, default: 0}
      transB: {type: int, default: 0}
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
    outputs:
      Y: {shape: shape, dtype: T}
    compute:
      Y: prim.cast(product if C is None or beta == 0 else total, T)
    variants:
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
