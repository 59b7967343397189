format: 1
dialect: paddle

helpers:
  principal_softplus(x):
    doc: log(1 + exp(x)). For a complex x, the imaginary part is from -pi to pi.
    let:
      found: softplus_of(x)
      turned: prim.imag(found)
    return: prim.complex(prim.real(found), prim.atan2(prim.sin(turned), prim.cos(turned))) if x.dtype in complexes else found

templates:
  # An activation with a corner or a step at 0.
  kinked:
    extends: same_shape
    data: {x: {nonzero: "True"}}

  shrinking:
    extends: same_shape
    attrs:
      threshold: {type: float, default: 0.5}

  normalising_exponentials:
    extends: same_shape
    let:
      axes: reduced_axes(x, [axis], False)
      # A 0-D x counts as one element on one axis.
      rows: widened(x if x.rank > 0 else prim.reshape(x, [1]))
    require:
      - use: axes

ops:
  relu:
    extends: kinked
    doc: max(x, 0). The gradient at 0 is 0.
    aliases: [relu_]
    compute: {out: "prim.maximum(x, 0)"}
    grad: {x: "prim.where(out > 0, out_grad, 0)"}
    examples:
      - {given: {x: "float32[n, 3]"}, gives: ["float32[n, 3]"]}
      - {given: {x: "int32[2]"}, breaks: dtype}

  relu6:
    extends: kinked
    doc: x held between 0 and 6.
    compute: {out: "paddle.hardtanh(x, 0, 6)"}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}

  hardtanh:
    extends: kinked
    doc: x held between t_min and t_max. Unlike that of clip, the gradient stops at both ends.
    aliases: [hardtanh_]
    attrs:
      t_min: {type: float, default: 0}
      t_max: {type: float, default: 24}
    compute: {out: "prim.minimum(prim.maximum(x, t_min), t_max)"}
    grad: {x: "prim.where((x > t_min) & (x < t_max), out_grad, 0)"}
    examples:
      - {given: {x: "float32[n]", t_min: -1, t_max: 1}, gives: ["float32[n]"]}

  leaky_relu:
    extends: kinked
    doc: negative_slope * x below 0, and x elsewhere.
    aliases: [leaky_relu_]
    attrs:
      negative_slope: {type: float, default: 0.02}
    compute: {out: "prim.where(x < 0, x * negative_slope, x)"}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}

  prelu:
    extends: kinked
    doc: x above 0, and alpha * x elsewhere. There is one alpha in all, for each channel, or for each element of a sample.
    inputs: {x: T, alpha: T}
    attrs:
      data_format: {type: str, default: NCHW, choices: [NCHW, NHWC]}
      mode: {type: str, default: all, choices: [all, channel, element]}
    let:
      slopes: "[] if mode == 'all' else x.shape[1:] if mode == 'element' else per_channel_shape(x, data_format)"
    require:
      - id: rank
        when: mode != 'all'
        that: x.rank >= (2 if mode == 'channel' else 1)
        else: "{x.shape} has too few axes for the mode {mode}"
      - id: alpha-rank
        when: mode == 'element'
        that: alpha.rank == x.rank
        else: in the mode element alpha must have the rank of x, but is {alpha.shape} beside {x.shape}
      - id: alpha-count
        that: alpha.numel == prod(slopes)
        else: the mode {mode} takes {prod(slopes)} slopes for {x.shape}, but alpha has {alpha.numel}
    compute: {out: "prim.where(x > 0, x, x * prim.reshape(alpha, slopes))"}
    examples:
      - {given: {x: "float32[n, 3, h, w]", alpha: "float32[3]", mode: channel}, gives: ["float32[n, 3, h, w]"]}
      - {given: {x: "float32[3]", alpha: "float32[3]", mode: channel}, breaks: rank}
      - {given: {x: "float32[2, 3]", alpha: "float32[3]", mode: element}, breaks: alpha-rank}
      - {given: {x: "float32[2, 3]", alpha: "float32[3]"}, breaks: alpha-count}

  thresholded_relu:
    extends: same_shape
    doc: x above the threshold, and the value elsewhere.
    aliases: [thresholded_relu_]
    attrs:
      threshold: {type: float, default: 1.0}
      value: {type: float, default: 0.0}
    compute: {out: "prim.where(x > threshold, x, value)"}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}

  elu:
    extends: kinked
    doc: x above 0, and alpha * (exp(x) - 1) elsewhere.
    aliases: [elu_]
    attrs:
      alpha: {type: float, default: 1.0}
    compute: {out: "elu_of(x, alpha, x)"}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}

  celu:
    extends: elu
    doc: x above 0, and alpha * (exp(x / alpha) - 1) elsewhere.
    require:
      - id: alpha
        that: alpha != 0
        else: alpha must not be 0
    compute: {out: "elu_of(x, alpha, x / alpha)"}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}
      - {given: {x: "float32[2]", alpha: 0}, breaks: alpha}

  selu:
    extends: kinked
    doc: scale * elu(x, alpha).
    attrs:
      scale: {type: float, default: 1.0507009873554805}
      alpha: {type: float, default: 1.6732632423543772}
    compute: {out: "scale * paddle.elu(x, alpha)"}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}

  gelu:
    extends: same_shape
    doc: x times the normal distribution function of x, or its approximation by tanh.
    attrs:
      approximate: {type: bool, default: false}
    compute:
      out: gelu_of(x, 'tanh' if approximate else 'none')
    examples:
      - {given: {x: "float32[n]", approximate: true}, gives: ["float32[n]"]}

  silu:
    extends: same_shape
    doc: x * sigmoid(x).
    aliases: [silu_, swish]
    types: {T: inexact}
    compute: {out: x * prim.sigmoid(x)}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}

  hardsigmoid:
    extends: same_shape
    doc: slope * x + offset, held between 0 and 1.
    attrs:
      slope: {type: float, default: 0.2}
      offset: {type: float, default: 0.5}
    compute: {out: "paddle.hardtanh(x * slope + offset, 0, 1)"}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}

  hardswish:
    extends: same_shape
    doc: x * relu6(x + 3) / 6. A complex number is compared by its real part.
    types: {T: inexact}
    let:
      gate: >-
        prim.where(prim.real(x) < -3, 0, prim.where(prim.real(x) > 3, 6, x + 3)) if T in complexes else paddle.relu6(x + 3)
    compute: {out: x * (gate * (1 / 6))}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}

  softplus:
    extends: same_shape
    doc: log(1 + exp(beta * x)) / beta, and just x where beta * x is above the threshold.
    types: {T: inexact}
    attrs:
      beta: {type: float, default: 1.0}
      threshold: {type: float, default: 20.0}
    let:
      scaled: x * beta
    compute: {out: "prim.where(prim.real(scaled) > threshold, x, principal_softplus(scaled) / beta)"}
    grad: {x: "prim.where(scaled > threshold, out_grad, out_grad * prim.sigmoid(scaled))"}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}

  logsigmoid:
    extends: same_shape
    doc: log(sigmoid(x)), without its underflow.
    types: {T: inexact}
    compute: {out: -principal_softplus(-x)}
    grad: {x: out_grad * prim.sigmoid(-x)}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}

  mish:
    extends: same_shape
    doc: x * tanh(softplus(x)), where lambda is the threshold of softplus.
    attrs:
      lambda: {type: float, as: threshold}
    compute: {out: "x * prim.tanh(paddle.softplus(x, 1, threshold))"}
    examples:
      - {given: {x: "float32[n]", lambda: 20}, gives: ["float32[n]"]}

  softsign:
    extends: kinked
    doc: x / (1 + |x|).
    types: {T: inexact}
    compute: {out: "x / prim.cast(1 + prim.abs(x), T)"}
    grad: {x: out_grad / ((1 + prim.abs(x)) * (1 + prim.abs(x)))}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}

  hardshrink:
    extends: shrinking
    doc: x, or 0 where it lies within the threshold of 0.
    compute: {out: "prim.where(prim.abs(x) <= threshold, 0, x)"}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}

  softshrink:
    extends: shrinking
    doc: x moved toward 0 by the threshold, and not past it.
    require:
      - id: threshold
        that: threshold >= 0
        else: the threshold is {threshold}, which is below 0
    compute: {out: "prim.where(prim.abs(x) <= threshold, 0, x - threshold * prim.sign(x))"}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}
      - {given: {x: "float32[2]", threshold: -1}, breaks: threshold}

  tanh_shrink:
    extends: same_shape
    doc: x - tanh(x).
    compute: {out: x - prim.tanh(x)}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}

  maxout:
    extends: same_shape
    doc: The greatest of each run of `groups` neighbouring channels of an image. The first of equals gets the gradient.
    attrs:
      groups: int
      axis: {type: int, default: 1, choices: [1, 3, -1]}
    let:
      at: axis % 4
      runs: x.shape[at] // groups
    require:
      - id: rank
        that: x.rank == 4
        else: x must have 4 axes, but is {x.shape}
      - id: groups
        that: groups >= 2 and x.shape[at] % groups == 0
        else: "{x.shape[at]} channels cannot be cut into runs of {groups}, which must be 2 or more"
    data: {x: {distinct: "True"}}
    outputs:
      out: {shape: "with_size(x.shape, at, runs)", dtype: T}
    compute:
      out: prim.first_max(prim.reshape(x, x.shape[:at] + [runs, groups] + x.shape[at + 1:]), at + 1, 1)
    examples:
      - {given: {x: "float32[n, 6, h, w]", groups: 2}, gives: ["float32[n, 3, h, w]"]}
      - {given: {x: "float32[2, 6]", groups: 2}, breaks: rank}
      - {given: {x: "float32[1, 6, 1, 1]", groups: 4}, breaks: groups}

  swiglu:
    doc: >-
      silu(x) * y. Without y, the two halves of the last axis of x play both parts. The shapes of x and y are equal,
      unless one is empty: the result is then like that one, or like x if both are.
    types: {T: floats}
    inputs:
      x: T
      y: {type: T, optional: true}
    let:
      half: x.shape[-1] // 2
    require:
      - id: last-axis
        when: y is None
        that: x.rank > 0
        else: without y, x needs a last axis to halve
      - id: even-size
        when: y is None
        that: x.shape[-1] % 2 == 0
        else: without y, the last size of x is halved, but {x.shape[-1]} is odd
      - id: same-shape
        when: y is not None
        that: x.shape == y.shape or is_empty(x.shape) or is_empty(y.shape)
        else: x is {x.shape} and y is {y.shape}, and nothing broadcasts here
    outputs:
      out:
        shape: x.shape[:-1] + [half] if y is None else x.shape if is_empty(x.shape) else y.shape
        dtype: T
    compute:
      out: >-
        paddle.silu(prim.narrow(x, -1, 0, half)) * prim.narrow(x, -1, half, half) if y is None
        else paddle.silu(x) * y if x.shape == y.shape else prim.full(out.shape, 0, T)
    examples:
      - {given: {x: "float32[n, 6]"}, gives: ["float32[n, 3]"]}
      - {given: {x: "float32[n, 3]", y: "float32[n, 3]"}, gives: ["float32[n, 3]"]}
      - {given: {x: "float32[2, 3]", y: "float32[0, 4]"}, gives: ["float32[0, 4]"]}
      - {given: {x: "float32[]"}, breaks: last-axis}
      - {given: {x: "float32[0, 3]"}, breaks: even-size}
      - {given: {x: "float32[2, 3]", y: "float32[1, 3]"}, breaks: same-shape}

  softmax:
    extends: normalising_exponentials
    doc: exp(x), scaled to add up to 1 along an axis.
    aliases: [softmax_]
    attrs: {axis: int}
    compute: {out: "prim.cast(prim.reshape(prim.softmax(rows, axis), x.shape), T)"}
    examples:
      - {given: {x: "float32[n, 0]", axis: -1}, gives: ["float32[n, 0]"]}
      - {given: {x: "float32[]", axis: 0}, gives: ["float32[]"]}
      - {given: {x: "float32[2]", axis: 1}, breaks: axis-range}

  log_softmax:
    extends: normalising_exponentials
    doc: The logarithm of softmax, without its underflow.
    attrs:
      axis: {type: int, default: -1}
    compute: {out: "prim.cast(prim.reshape(prim.log_softmax(rows, axis), x.shape), T)"}
    examples:
      - {given: {x: "float32[n, 4]"}, gives: ["float32[n, 4]"]}
