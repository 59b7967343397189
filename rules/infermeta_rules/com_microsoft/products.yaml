format: 1
dialect: com_microsoft

helpers:
  transposed_if(x, flag):
    return: prim.swap_axes(x) if flag and x.rank >= 2 else x

  gemm_shape(left, right, added, transA, transB):
    let:
      shape: >-
        matmul_shape([left.shape[1], left.shape[0]] if transA else [left.shape[0], left.shape[1]],
                     [right.shape[1], right.shape[0]] if transB else [right.shape[0], right.shape[1]])
    require:
      - id: rank
        that: left.rank == 2 and right.rank == 2
        else: A and B must be matrices, not {left.shape} and {right.shape}
      - use: added is None or spreads_to(added.shape, shape)
    return: shape

  operand_axes(rank, batch_first, transposed):
    doc: The axes of an operand of FusedMatMul, in the order in which it is multiplied.
    let:
      axes: range(1, rank - 1) + [0, rank - 1] if batch_first else range(rank)
    return: axes[:-2] + [axes[-1], axes[-2]] if transposed and rank >= 2 else axes

templates:
  gemm:
    attrs:
      alpha: {type: float, default: 1.0}
      beta: {type: float, default: 1.0}
      transA: {type: int, default: 0}
      transB: {type: int, default: 0}
    flops: Y.numel * (2 * A.shape[0 if transA else 1] + (0 if C is None else 1))

ops:
  FusedMatMul:
    doc: >-
      alpha * A @ B. `transBatchA` first moves the first axis of A to the last but one, and `transA` then swaps its last
      two; likewise for B.
    types: {T: floats}
    inputs: {A: T, B: T}
    attrs:
      alpha: {type: float, default: 1.0}
      transA: {type: int, default: 0}
      transB: {type: int, default: 0}
      transBatchA: {type: int, default: 0}
      transBatchB: {type: int, default: 0}
    let:
      left_axes: operand_axes(A.rank, transBatchA, transA)
      right_axes: operand_axes(B.rank, transBatchB, transB)
      left: "[A.shape[at] for at in left_axes]"
    require:
      - id: batch-rank
        when: transBatchA or transBatchB
        that: A.rank == B.rank >= 3
        else: to transpose a batch, the operands need one rank, of 3 or more, unlike {A.shape} and {B.shape}
    outputs:
      Y: {shape: "matmul_shape(left, [B.shape[at] for at in right_axes])", dtype: T}
    compute:
      Y: prim.cast(scaled_by(product_of(prim.transpose(A, left_axes), prim.transpose(B, right_axes)), alpha), T)
    flops: 2 * Y.numel * left[-1]
    examples:
      - {given: {A: "float32[b, h, s, 8]", B: "float32[b, h, t, 8]", transB: 1, alpha: 0.5}, gives: ["float32[b, h, s, t]"]}
      - {given: {A: "float32[s, b, 8]", B: "float32[t, b, 8]", transBatchA: 1, transBatchB: 1, transB: 1}, gives: ["float32[b, s, t]"]}
      - {given: {A: "float32[s, b, 8]", B: "float32[8, 4]", transBatchA: 1}, breaks: batch-rank}

  TransposeMatMul:
    extends: FusedMatMul
    doc: The older name of FusedMatMul, which transposes no batch.
    attrs: {transBatchA: null, transBatchB: null}
    let: {transBatchA: "0", transBatchB: "0"}
    drop: [batch-rank]
    examples:
      - {given: {A: "float32[b, 8, n]", B: "float32[8, 4]", transA: 1}, gives: ["float32[b, n, 4]"]}

  FusedMatMulActivation:
    extends: FusedMatMul
    doc: FusedMatMul, and then an activation.
    attrs:
      activation: str
      activation_alpha: {type: float, default: null}
      activation_beta: {type: float, default: null}
      activation_gamma: {type: float, default: null}
      activation_axis: {type: int, default: null}
    compute: {Y: null}
    examples:
      - {given: {A: "float16[b, n, 8]", B: "float16[8, 4]", activation: Softmax}, gives: ["float16[b, n, 4]"]}

  FusedGemm:
    extends: gemm
    doc: Gemm, and then an activation, whose parameters must all be given.
    types: {T: ieee_floats}
    inputs: {A: T, B: T, C: {type: T, optional: true}}
    attrs:
      activation:
        type: str
        choices: [Relu, Sigmoid, Softplus, Softsign, Tanh, Celu, Elu, LeakyRelu, ThresholdedRelu, HardSigmoid, ParametricSoftplus,
                  ScaledTanh, Selu]
      activation_alpha: {type: float, default: null}
      activation_beta: {type: float, default: null}
      activation_gamma: {type: float, default: null}
    let:
      parameters: "[activation_alpha, activation_gamma if activation == 'Selu' else activation_beta][:parameter_count(activation)]"
      product: scaled_by(product_of(widened(transposed_if(A, transA)), widened(transposed_if(B, transB))), alpha)
    require:
      - id: activation-parameters
        that: all(parameter is not None for parameter in parameters)
        else: "{activation} needs {len(parameters)} parameters, and has {parameters}"
    outputs:
      Y: {shape: "gemm_shape(A, B, C, transA, transB)", dtype: T}
    compute:
      Y: >-
        prim.cast(named_activation(product if C is None or beta == 0 else product + scaled_by(widened(C), beta), activation,
                                   parameters), T)
    examples:
      - {given: {A: "float32[n, 8]", B: "float32[4, 8]", C: "float32[4]", transB: 1, activation: Relu}, gives: ["float32[n, 4]"]}
      - {given: {A: "float32[b, n, 8]", B: "float32[8, 4]", activation: Relu}, breaks: rank}
      - {given: {A: "float32[n, 8]", B: "float32[8, 4]", activation: LeakyRelu}, breaks: activation-parameters}

  GemmFloat8:
    extends: gemm
    doc: Gemm whose operands and result may be 8-bit floats, each with a scale.
    types:
      TA: [scale_floats, float8_e4m3fn, float8_e5m2]
      TB: [scale_floats, float8_e4m3fn, float8_e5m2]
    inputs:
      A: TA
      B: TB
      C: {type: scale_floats, optional: true}
      scaleA: {type: float32, optional: true}
      scaleB: {type: float32, optional: true}
      scaleY: {type: float32, optional: true}
    attrs:
      beta: {type: float, default: 0.0}
      activation: {type: str, default: NONE, choices: [NONE, RELU, GELU]}
      dtype: {type: int, default: 1, choices: [1, 10, 16, 17, 19]}
    outputs:
      Y: {shape: "gemm_shape(A, B, C, transA, transB)", dtype: element_type(dtype)}
    examples:
      - {given: {A: "float8_e4m3fn[n, 8]", B: "float8_e4m3fn[4, 8]", transB: 1, dtype: 10}, gives: ["float16[n, 4]"]}

  SparseToDenseMatMul:
    extends: TransposeMatMul
    doc: alpha * A @ B, where A is a sparse matrix, which is read as a dense one. Integers are not scaled.
    types: {T: [float32, float64, int32, int64, uint32, uint64]}
    require:
      - id: rank
        that: A.rank == 2 and B.rank == 2
        else: A and B must be matrices, not {A.shape} and {B.shape}
    compute:
      Y: scaled_by(product_of(transposed_if(A, transA), transposed_if(B, transB)), alpha if T in floats else 1)
    examples:
      - {given: {A: "float32[5, 8]", B: "float32[8, n]"}, gives: ["float32[5, n]"]}
      - {given: {A: "float32[5, 8]", B: "float32[8]"}, breaks: rank}

  CDist:
    doc: The distance of each row of A from each row of B, or its square.
    types: {T: [float32, float64]}
    inputs: {A: T, B: T}
    attrs:
      metric: {type: str, default: sqeuclidean, choices: [sqeuclidean, euclidean]}
    let:
      gaps: prim.reshape(A, with_new_axes(A.shape, [1])) - B
      squares: prim.reduce(gaps * gaps, [2], 'sum')
    outputs:
      C: {shape: "gemm_shape(A, B, None, 0, 1)", dtype: T}
    compute:
      C: root_of_squares(squares) if metric == 'euclidean' else squares
    flops: 3 * C.numel * A.shape[1]
    examples:
      - {given: {A: "float32[n, 8]", B: "float32[5, 8]"}, gives: ["float32[n, 5]"]}
      - {given: {A: "float32[n, 8]", B: "float32[5, 7]"}, breaks: inner-size}

  Inverse:
    doc: The inverse of each matrix on the last two axes.
    types: {T: ieee_floats}
    inputs: {X: T}
    let:
      size: square_side(X)
      # A singular matrix is no error here, as it would be for prim.solve.
      factors: prim.lu(widened(X))
    require:
      - use: size
    data:
      X: {well_conditioned: "True"}
    outputs:
      Y: {shape: X.shape, dtype: T}
    compute:
      Y: prim.cast(lu_solution(factors[0], factors[1], identity_like(factors[0])), T)
    grad:
      X: -(prim.swap_axes(Y) @ Y_grad @ prim.swap_axes(Y))
    flops: 2 * X.numel * size
    examples:
      - {given: {X: "float32[b, 3, 3]"}, gives: ["float32[b, 3, 3]"]}
      - {given: {X: "float32[2, 3]"}, breaks: square}
