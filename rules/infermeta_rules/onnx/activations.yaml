format: 1
dialect: onnx

templates:
  gated:
    types: {T: floats}
    inputs: {A: T, B: T}
    require:
      - id: same-shape
        that: A.shape == B.shape
        else: the gate is {A.shape} and the value is {B.shape}; they do not broadcast
    outputs:
      Y: {shape: A.shape if known(A.shape) else B.shape, dtype: T}

  # Before opset 13, all axes from `axis` on count as one.
  along_classes:
    extends: of_input_13
    attrs:
      axis: {type: int, default: 1}
    let:
      at: axis_in(axis, input.rank)
      rows: prim.reshape(widened(input), input.shape[:at] + [prod(input.shape[at:])])
    require:
      - use: at
    variants:
      - since: 13
        attrs:
          axis: {type: int, default: -1}
        let: {rows: widened(input)}

ops:
  Relu:
    extends: of_x_13
    doc: Each element, or 0 for one below 0.
    data: {X: {nonzero: "True"}}
    outputs:
      Y:
        shape: X.shape
        dtype: T
        value: "[max(item, 0) for item in followed(X)]"
        extremes: "[max(end, 0) for end in X.extremes]"
    compute:
      Y: prim.maximum(X, 0)
    grad:
      X: prim.where(X > 0, Y_grad, 0)
    variants:
      - {since: 14, types: {T: [signed, floats]}}
    examples:
      - given: {X: "int64[2] = [n, -2]"}
        gives: ["int64[2] = [n, 0]"]

  LeakyRelu:
    extends: of_x_22
    doc: X, times alpha where it is below 0.
    attrs:
      alpha: {type: float, default: 0.009999999776482582}
    data: {X: {nonzero: "True"}}
    compute:
      Y: prim.cast(prim.where(x < 0, alpha * x, x), T)
    variants:
      - {since: 16, types: {T: floats}}
    examples:
      - {given: {X: "float32[n]", alpha: 0.2}, gives: ["float32[n]"]}

  PRelu:
    doc: X, times the slope where it is below 0. The slope broadcasts to X.
    types: {T: ieee_floats}
    inputs:
      X: T
      slope: {type: T, as: given}
    let:
      # Before opset 7, a vector has one slope for each channel.
      slope: prim.reshape(given, given.shape + [1] * (X.rank - 2)) if given.rank == 1 else given
    require:
      - use: spreads_to(slope.shape, X.shape)
    data: {X: {nonzero: "True"}}
    outputs:
      Y: {shape: X.shape, dtype: T}
    compute:
      Y: prim.where(X < 0, slope * X, X)
    variants:
      - {since: 7, inputs: {slope: T}, let: {slope: null}}
      - {since: 9, types: {T: wide_numbers_1}}
      - {since: 16, types: {T: wide_numbers_13}}
    examples:
      - given: {X: "float32[n, 3, h, w]", slope: "float32[3, 1, 1]"}
        gives: ["float32[n, 3, h, w]"]
      - given: {X: "float32[2, 3, 4]", slope: "float32[3]"}
        breaks: broadcast

  ThresholdedRelu:
    extends: of_x_22
    doc: X where it is above alpha, and 0 elsewhere. Before opset 10 only onnxruntime has it.
    attrs:
      alpha: {type: float, default: 1.0}
    compute:
      Y: prim.where(x > alpha, X, 0)
    examples:
      - {given: {X: "float32[n]"}, gives: ["float32[n]"]}

  Shrink:
    doc: 0 within lambd of 0. Any other element moves toward 0 by the bias.
    since: 9
    types: {T: numbers_1}
    inputs: {input: T}
    attrs:
      bias: {type: float, default: 0.0}
      lambd: {type: float, default: 0.5}
    let:
      x: as_real(input)
    outputs:
      output: {shape: input.shape, dtype: T}
    compute:
      output: prim.cast(prim.where(x < -lambd, x + bias, prim.where(x > lambd, x - bias, 0)), T)
    examples:
      - {given: {input: "int8[n]", bias: 1.5}, gives: ["int8[n]"]}

  Elu:
    extends: of_x_22
    doc: X above 0, and alpha * (exp(X) - 1) elsewhere.
    attrs:
      alpha: {type: float, default: 1.0}
    compute:
      Y: prim.cast(elu_of(x, alpha, x), T)
    examples:
      - {given: {X: "float32[n]"}, gives: ["float32[n]"]}

  Selu:
    extends: of_x_22
    doc: Elu, times gamma.
    attrs:
      alpha: {type: float, default: 1.6732}
      gamma: {type: float, default: 1.0507}
    compute:
      Y: prim.cast(gamma * elu_of(x, alpha, x), T)
    variants:
      - since: 6
        attrs:
          alpha: {type: float, default: 1.6732631921768188}
          gamma: {type: float, default: 1.0507010221481323}
    examples:
      - {given: {X: "float32[n]"}, gives: ["float32[n]"]}

  Celu:
    doc: X above 0, and alpha * (exp(X / alpha) - 1) elsewhere.
    since: 12
    types: {T: float32}
    inputs: {X: T}
    attrs:
      alpha: {type: float, default: 1.0}
    require:
      - id: alpha
        that: alpha != 0
        else: alpha divides X, so it cannot be 0
    outputs:
      Y: {shape: X.shape, dtype: T}
    compute:
      Y: prim.cast(elu_of(widened(X), alpha, widened(X) / alpha), T)
    variants:
      - {since: 28, types: {T: floats}}
    examples:
      - {given: {X: "float32[n]", alpha: 2}, gives: ["float32[n]"]}
      - {given: {X: "float32[n]", alpha: 0}, breaks: alpha}

  Sigmoid:
    extends: of_x_13
    doc: 1 / (1 + exp(-X)).
    compute: {Y: prim.sigmoid(X)}
    examples:
      - {given: {X: "float32[n]"}, gives: ["float32[n]"]}

  HardSigmoid:
    extends: of_x_22
    doc: alpha * X + beta, held between 0 and 1.
    attrs:
      alpha: {type: float, default: 0.20000000298023224}
      beta: {type: float, default: 0.5}
    compute:
      Y: prim.cast(clipped(alpha * x + beta, 0, 1), T)
    examples:
      - {given: {X: "float32[n]"}, gives: ["float32[n]"]}

  HardSwish:
    extends: of_x_22
    doc: X times X / 6 + 1 / 2, the latter held between 0 and 1.
    since: 14
    compute:
      Y: prim.cast(x * clipped(x * (1 / 6) + 0.5, 0, 1), T)
    examples:
      - {given: {X: "float32[n]"}, gives: ["float32[n]"]}

  Swish:
    extends: of_x_22
    doc: X * sigmoid(alpha * X).
    since: 24
    attrs:
      alpha: {type: float, default: 1.0}
    compute:
      Y: prim.cast(swish_of(x, alpha), T)
    examples:
      - {given: {X: "bfloat16[n]"}, gives: ["bfloat16[n]"]}

  Softplus:
    extends: of_x_22
    doc: log(1 + exp(X)).
    compute:
      Y: prim.cast(softplus_of(x), T)
    examples:
      - {given: {X: "float32[n]"}, gives: ["float32[n]"]}

  Mish:
    extends: of_x_22
    doc: X * tanh(softplus(X)).
    since: 18
    compute:
      Y: prim.cast(x * prim.tanh(softplus_of(x)), T)
    examples:
      - {given: {X: "float32[n]"}, gives: ["float32[n]"]}

  Softsign:
    extends: of_input_22
    doc: input / (1 + |input|).
    let: {x: widened(input)}
    compute:
      output: prim.cast(x / (1 + prim.abs(x)), T)
    examples:
      - {given: {input: "float32[n]"}, gives: ["float32[n]"]}

  Gelu:
    extends: of_x_13
    doc: X times the normal distribution's share below X, exact or by way of tanh.
    since: 20
    attrs:
      approximate: {type: str, default: none, choices: [none, tanh]}
    compute:
      Y: prim.cast(gelu_of(x, approximate), T)
    examples:
      - {given: {X: "float32[n]", approximate: tanh}, gives: ["float32[n]"]}
      - {given: {X: "float32[n]", approximate: fast}, breaks: approximate}

  SwiGLU:
    extends: gated
    doc: Swish(A) * B.
    since: 28
    attrs:
      alpha: {type: float, default: 1.0}
    compute:
      Y: prim.cast(swish_of(widened(A), alpha) * widened(B), T)
    examples:
      - {given: {A: "float32[n, 4]", B: "float32[n, 4]"}, gives: ["float32[n, 4]"]}
      - {given: {A: "float32[n, 4]", B: "float32[n, 1]"}, breaks: same-shape}

  GeGLU:
    extends: gated
    doc: Gelu(A) * B.
    since: 29
    attrs:
      approximate: {type: str, default: none, choices: [none, tanh]}
    compute:
      Y: prim.cast(gelu_of(widened(A), approximate) * widened(B), T)
    examples:
      - {given: {A: "float16[n, 4]", B: "float16[n, 4]"}, gives: ["float16[n, 4]"]}

  Softmax:
    extends: along_classes
    doc: exp(input), scaled to add up to 1 along the axis. Before opset 13, the axes after it count too.
    compute:
      output: prim.reshape(prim.cast(prim.softmax(rows, at), T), input.shape)
    examples:
      - {given: {input: "float32[n, 4]"}, gives: ["float32[n, 4]"]}
      - {given: {input: "float32[n]"}, breaks: axis-range, version: 11}

  LogSoftmax:
    extends: along_classes
    doc: The logarithm of Softmax.
    compute:
      output: prim.reshape(prim.cast(prim.log_softmax(rows, at), T), input.shape)
    examples:
      - {given: {input: "float32[n, 4, 2]", axis: 1}, gives: ["float32[n, 4, 2]"], version: 11}

  Hardmax:
    extends: along_classes
    doc: 1 at the first greatest element along the axis, else 0. Before opset 13, the axes after it count too.
    compute:
      output: prim.reshape(prim.cast(prim.iota_along(rows.shape, at) == first_extreme(rows, at, 'max'), T), input.shape)
    examples:
      - {given: {input: "float32[n, 4]", axis: 0}, gives: ["float32[n, 4]"]}
