format: 1
dialect: com_microsoft

helpers:
  last_size(name, x):
    require:
      - id: rank
        that: x.rank >= 1
        else: "{name} must have an axis"
    return: x.shape[-1]

  plus(x, bias):
    doc: x with a bias that may be absent, which takes the dtype of x.
    return: x if bias is None else x + prim.cast(bias, x.dtype)

  clamped_swiglu(gate, linear, alpha, beta, limit):
    doc: The gate is held below the limit, and the linear half on both sides. The limit may be None.
    return: swish_of(clipped(gate, None, limit), alpha) * (clipped(linear, None if limit is None else -limit, limit) + beta)

templates:
  activation:
    types: {T: floats}
    inputs: {X: T}
    outputs:
      Y: {shape: X.shape, dtype: T}

  # An heir gives the tensor that is `thinned`.
  fused_dropout:
    types: {T: floats, T1: floats}
    attrs:
      seed: {type: int, default: null}
    let:
      flag: scalar_operand(training_mode, 'training_mode')
      given: scalar_operand(ratio, 'ratio')
      share: prim.where(False if flag is None else flag, prim.full([], 0.5, float64) if given is None else prim.cast(given, float64), 0)
      kept: random_fractions(random_key(seed), data.shape, 53) >= share
      kept_share: prim.cast(1 - share, thinned.dtype)
      result: prim.where(kept, thinned / kept_share, 0)
      word_count: ceil_div(data.numel, 32)
      flags: fitted_to(prim.cast(prim.reshape(kept, [data.numel]), uint32), 0, 32 * word_count)
      words: prim.reduce(prim.reshape(flags, [word_count, 32]) << prim.cast(prim.iota(32), uint32), [1], 'sum')
      # A gradient goes by the mask that was given, since another run draws another.
      bit_rows: (prim.reshape(mask, [word_count, 1]) >> prim.cast(prim.iota(32), uint32)) & 1
      marked: mask if mask.dtype == bool else prim.reshape(fitted_to(prim.reshape(bit_rows, [32 * word_count]), 0, data.numel) != 0, data.shape)
      thinned_grad: prim.where(marked, widened(output_grad) / kept_share, 0)
    require:
      - use: "[flag, given]"
    grad:
      data: thinned_grad
      ratio: >-
        None if flag is None
        else prim.reshape(prim.where(flag, prim.sum_to(thinned_grad * thinned / kept_share, []), 0), ratio.shape)
    data: {ratio: {min: "0", below: "1"}}
    outputs:
      output: {shape: data.shape, dtype: T}

  biased_dropout:
    extends: fused_dropout
    inputs:
      data: T
      bias: T
      residual: {type: T, optional: true}
      ratio: {type: T1, optional: true}
      training_mode: {type: bool, optional: true}
    let: {thinned: widened(data) + widened(bias)}
    require:
      - id: bias-shape
        that: bias.shape == data.shape or bias.shape == data.shape[-1:]
        else: the bias is {bias.shape}, which is neither {data.shape} nor its last axis
      - use: shaped_as('the residual', residual, data.shape)
    compute:
      output: prim.cast(result if residual is None else result + widened(residual), T)
    grad: {bias: thinned_grad, residual: output_grad}

ops:
  Gelu:
    extends: activation
    doc: X times the normal distribution function of X.
    compute:
      Y: prim.cast(gelu_of(widened(X), 'none'), T)
    examples:
      - {given: {X: "float32[n, 4]"}, gives: ["float32[n, 4]"]}

  BiasGelu:
    doc: Gelu(A + B), where B runs along the last axis.
    types: {T: floats}
    inputs: {A: T, B: T}
    require:
      - use: shaped_as('the bias', B, [last_size('A', A)])
    outputs:
      C: {shape: A.shape, dtype: T}
    compute:
      C: prim.cast(gelu_of(plus(widened(A), B), 'none'), T)
    examples:
      - {given: {A: "float32[n, s, 4]", B: "float32[4]"}, gives: ["float32[n, s, 4]"]}
      - {given: {A: "float32[n, 4]", B: "float32[1]"}, breaks: operand-shape}
      - {given: {A: "float32[]", B: "float32[1]"}, breaks: rank}

  FastGelu:
    extends: activation
    doc: The tanh approximation of Gelu, of X and a bias that runs along its last axis.
    inputs: {bias: {type: T, optional: true}}
    require:
      - use: shaped_as('the bias', bias, [last_size('X', X)])
    compute:
      Y: prim.cast(gelu_of(plus(widened(X), bias), 'tanh'), T)
    examples:
      - {given: {X: "float16[n, 4]", bias: "float16[4]"}, gives: ["float16[n, 4]"]}
      - {given: {X: "float32[n, 4]", bias: "float32[1, 4]"}, breaks: operand-shape}

  QuickGelu:
    extends: activation
    doc: X * sigmoid(alpha * X).
    attrs:
      alpha: {type: float, default: 1.702}
    compute:
      Y: prim.cast(swish_of(widened(X), alpha), T)
    examples:
      - {given: {X: "float32[n, 4]", alpha: 1.0}, gives: ["float32[n, 4]"]}

  ScaledSiLU:
    extends: activation
    doc: Z * sigmoid(Z), where Z is X times the scale, or else times alpha. Each step is rounded to the dtype of X.
    types: {T: scale_floats, M: scale_floats}
    inputs: {scale: {type: M, optional: true}}
    attrs:
      alpha: {type: float, default: 1.0}
    let:
      scaled: prim.cast(widened(X) * (alpha if scale is None else widened(scale)), T)
    require:
      - use: shaped_as('the scale', scale, [])
    compute:
      Y: scaled * prim.sigmoid(scaled)
    examples:
      - {given: {X: "float16[n, 4]", scale: "float32[]"}, gives: ["float16[n, 4]"]}
      - {given: {X: "float32[n, 4]", scale: "float32[4]"}, breaks: operand-shape}

  GatedAdd:
    doc: X + Y * gate, with one gate for each row. With a weight, the gate is sigmoid(gate @ gate_weight).
    types: {T: scale_floats}
    inputs: {X: T, Y: T, gate: T, gate_weight: {type: T, optional: true}}
    let:
      rate: gate if gate_weight is None else prim.sigmoid(gate @ gate_weight)
    require:
      - id: width
        that: last_size('X', X) >= 1
        else: the rows of {X.shape} are empty
      - use: shaped_as('Y', Y, X.shape)
      - use: shaped_as('the gate', gate, X.shape[:-1] + [1 if gate_weight is None else last_size('the gate', gate)])
      - use: shaped_as('gate_weight', gate_weight, [gate.shape[-1], 1])
    outputs:
      output: {shape: X.shape, dtype: T}
    compute:
      output: X + Y * rate
    flops: 2 * X.numel + (0 if gate_weight is None else 2 * gate.numel)
    examples:
      - {given: {X: "float32[n, s, 8]", Y: "float32[n, s, 8]", gate: "float32[n, s, 1]"}, gives: ["float32[n, s, 8]"]}
      - given: {X: "bfloat16[n, 8]", Y: "bfloat16[n, 8]", gate: "bfloat16[n, 4]", gate_weight: "bfloat16[4, 1]"}
        gives: ["bfloat16[n, 8]"]
      - {given: {X: "float32[2, 8]", Y: "float32[2, 8]", gate: "float32[1, 1]"}, breaks: operand-shape}
      - {given: {X: "float32[2, 0]", Y: "float32[2, 0]", gate: "float32[2, 1]"}, breaks: width}

  BiasAdd:
    extends: activation
    doc: X + bias + skip, where the bias runs along the last axis.
    types: {T: [float16, float32]}
    inputs: {bias: T, skip: T}
    require:
      - use: of_rank('X', X, [3])
      - use: shaped_as('the bias', bias, X.shape[2:])
      - use: shaped_as('skip', skip, X.shape)
    flops: 2 * X.numel
    examples:
      - {given: {X: "float16[n, s, 320]", bias: "float16[320]", skip: "float16[n, s, 320]"}, gives: ["float16[n, s, 320]"]}

  BiasSplitGelu:
    doc: Adds the bias, and multiplies the first half of the last axis by Gelu of the second.
    types: {T: [float16, float32]}
    inputs: {X: T, bias: T}
    require:
      - use: of_rank('X', X, [3])
      - use: shaped_as('the bias', bias, X.shape[2:])
    outputs:
      Y: {shape: "X.shape[:2] + [part_size('X', X.shape[2], 2)]", dtype: T}
    examples:
      - {given: {X: "float16[n, s, 2560]", bias: "float16[2560]"}, gives: ["float16[n, s, 1280]"]}
      - {given: {X: "float16[n, s, 5]", bias: "float16[5]"}, breaks: equal-parts}

  SwiGLU:
    doc: Swish of the gate, times `up`, each within a limit. Without `up`, that is the second half of the gate's last axis.
    types: {T: scale_floats}
    inputs: {gate: T, up: {type: T, optional: true}}
    attrs:
      activation_alpha: {type: float, default: 1.0}
      activation_beta: {type: float, default: 0.0}
      limit: {type: float, default: 0.0}
      round_activation: {type: bool, default: false}
    require:
      - use: shaped_as('up', up, gate.shape)
    outputs:
      output:
        shape: gate.shape[:-1] + [part_size('the gate', last_size('the gate', gate), 2)] if up is None else gate.shape
        dtype: T
    examples:
      - {given: {gate: "float16[n, 8]"}, gives: ["float16[n, 4]"]}
      - {given: {gate: "float16[n, 8]", up: "float16[n, 8]"}, gives: ["float16[n, 8]"]}

  GemmFastGelu:
    doc: FastGelu(X @ W + bias).
    types: {T: scale_floats}
    inputs: {X: T, W: T, bias: {type: T, optional: true}}
    require:
      - use: of_rank('W', W, [2])
      - use: shaped_as('W', W, [last_size('X', X), W.shape[1]])
      - use: shaped_as('the bias', bias, W.shape[1:])
    outputs:
      Y: {shape: "X.shape[:-1] + W.shape[1:]", dtype: T}
    flops: 2 * Y.numel * W.shape[0]
    examples:
      - {given: {X: "float16[n, s, 4]", W: "float16[4, 6]"}, gives: ["float16[n, s, 6]"]}

  BiasSoftmax:
    doc: The softmax of data + bias over the axes from `axis` on. The rows of the bias are repeated to fill the data.
    types: {T: ieee_floats}
    inputs: {data: T, bias: T}
    attrs:
      axis: {type: int, default: 1}
      is_inner_broadcast: bool
    require:
      - use: axis_in(axis, data.rank)
      - use: spreads_to(bias.shape, data.shape)
    outputs:
      output: {shape: data.shape, dtype: T}
    examples:
      - given: {data: "float32[n, 2, s, s]", bias: "float32[n, 1, 1, s]", axis: 3, is_inner_broadcast: true}
        gives: ["float32[n, 2, s, s]"]

  BiasDropout:
    extends: biased_dropout
    doc: Dropout(data + bias) + residual, and the mask of what was kept.
    outputs:
      mask: {shape: data.shape, dtype: bool}
    compute: {mask: kept}
    examples:
      - {given: {data: "float32[n, 4]", bias: "float32[4]"}, gives: ["float32[n, 4]", "bool[n, 4]"]}
      - {given: {data: "float32[2, 4]", bias: "float32[2]"}, breaks: bias-shape}

  BitmaskDropout:
    extends: fused_dropout
    doc: Dropout, with one bit of the mask for each element.
    inputs: {data: T, ratio: {type: T1, optional: true}, training_mode: {type: bool, optional: true}}
    let: {thinned: widened(data)}
    outputs:
      mask: {shape: "[word_count]", dtype: uint32}
    compute: {output: "prim.cast(result, T)", mask: words}
    examples:
      - {given: {data: "float32[9, 4]"}, gives: ["float32[9, 4]", "uint32[2]"]}

  BitmaskBiasDropout:
    extends: biased_dropout
    doc: As BiasDropout, with one bit of the mask for each element.
    outputs:
      mask: {shape: "[word_count]", dtype: uint32}
    compute: {mask: words}
    examples:
      - {given: {data: "float32[9, 4]", bias: "float32[4]"}, gives: ["float32[9, 4]", "uint32[2]"]}

  QOrderedGelu:
    doc: Gelu of quantised levels.
    inputs: {X: int8, scale_X: float32, scale_Y: float32}
    attrs:
      order_X: {type: int, default: null}
      order_Y: {type: int, default: null}
    require:
      - use: "[one_or_each(single, 1) for single in [scale_X, scale_Y]]"
    outputs:
      Y: {shape: X.shape, dtype: int8}
    examples:
      - {given: {X: "int8[n, 4]", scale_X: "float32[]", scale_Y: "float32[]"}, gives: ["int8[n, 4]"]}
