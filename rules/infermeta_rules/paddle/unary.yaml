format: 1
dialect: paddle

helpers:
  logarithm_to(x, base):
    doc: Worked out in float64, so that in a narrower dtype a power of the base gives a whole number.
    return: prim.cast(prim.log(prim.cast(x, complex128 if x.dtype in complexes else float64)) / log(base), x.dtype)

templates:
  # A function of real numbers. Integers give float32.
  real_function:
    inputs: {x: real_numbers}
    let:
      dtype: x.dtype if x.dtype in inexact else float32
      real: prim.cast(x, dtype)
    outputs:
      out: {shape: x.shape, dtype: dtype}

  analytic_function:
    extends: real_function
    inputs: {x: all_numbers}

  number_function:
    extends: same_shape
    types: {T: real_numbers}

ops:
  sqrt:
    extends: analytic_function
    doc: The square root of x.
    aliases: [sqrt_]
    data: {x: {above: "0"}}
    compute: {out: prim.sqrt(real)}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  rsqrt:
    extends: real_function
    doc: 1 / sqrt(x).
    aliases: [rsqrt_]
    data: {x: {above: "0"}}
    compute: {out: 1 / prim.sqrt(real)}
    grad: {x: -0.5 * out_grad * out * out * out}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  reciprocal:
    extends: analytic_function
    doc: 1 / x.
    aliases: [reciprocal_]
    data: {x: {nonzero: "True"}}
    compute: {out: 1 / real}
    grad: {x: -out_grad * out * out}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  exp:
    extends: analytic_function
    doc: e to the power x.
    aliases: [exp_]
    compute: {out: prim.exp(real)}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  expm1:
    extends: analytic_function
    doc: exp(x) - 1, accurate near 0.
    aliases: [expm1_]
    compute: {out: prim.expm1(real)}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  log:
    extends: analytic_function
    doc: The natural logarithm of x.
    aliases: [log_]
    data: {x: {above: "0"}}
    compute: {out: prim.log(real)}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  log2:
    extends: analytic_function
    doc: The logarithm of x to base 2.
    aliases: [log2_]
    data: {x: {above: "0"}}
    compute: {out: "logarithm_to(real, 2)"}
    grad: {x: out_grad / (x * log(2))}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  log10:
    extends: analytic_function
    doc: The logarithm of x to base 10.
    aliases: [log10_]
    data: {x: {above: "0"}}
    compute: {out: "logarithm_to(real, 10)"}
    grad: {x: out_grad / (x * log(10))}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  log1p:
    extends: analytic_function
    doc: log(1 + x), accurate near 0.
    aliases: [log1p_]
    data: {x: {above: "-1"}}
    compute: {out: prim.log1p(real)}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  sin:
    extends: analytic_function
    doc: The sine of x.
    aliases: [sin_]
    compute: {out: prim.sin(real)}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  cos:
    extends: analytic_function
    doc: The cosine of x.
    aliases: [cos_]
    compute: {out: prim.cos(real)}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  tan:
    extends: analytic_function
    doc: The tangent of x.
    aliases: [tan_]
    data: {x: {above: "-1.5", below: "1.5"}}
    compute: {out: prim.tan(real)}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  asin:
    extends: analytic_function
    doc: The inverse sine of x.
    aliases: [asin_]
    data: {x: {above: "-1", below: "1"}}
    compute: {out: prim.asin(real)}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  acos:
    extends: analytic_function
    doc: The inverse cosine of x.
    aliases: [acos_]
    data: {x: {above: "-1", below: "1"}}
    compute: {out: prim.acos(real)}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  atan:
    extends: analytic_function
    doc: The inverse tangent of x.
    aliases: [atan_]
    compute: {out: prim.atan(real)}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  sinh:
    extends: analytic_function
    doc: The hyperbolic sine of x.
    aliases: [sinh_]
    compute: {out: prim.sinh(real)}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  cosh:
    extends: analytic_function
    doc: The hyperbolic cosine of x.
    aliases: [cosh_]
    compute: {out: prim.cosh(real)}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  tanh:
    extends: analytic_function
    doc: The hyperbolic tangent of x.
    aliases: [tanh_]
    compute: {out: prim.tanh(real)}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  asinh:
    extends: analytic_function
    doc: The inverse hyperbolic sine of x.
    aliases: [asinh_]
    compute: {out: prim.asinh(real)}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  acosh:
    extends: analytic_function
    doc: The inverse hyperbolic cosine of x.
    aliases: [acosh_]
    data: {x: {above: "1"}}
    compute: {out: prim.acosh(real)}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  atanh:
    extends: analytic_function
    doc: The inverse hyperbolic tangent of x.
    aliases: [atanh_]
    data: {x: {above: "-1", below: "1"}}
    compute: {out: prim.atanh(real)}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  erf:
    extends: real_function
    doc: The error function of x.
    aliases: [erf_]
    compute: {out: prim.erf(real)}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  sigmoid:
    extends: analytic_function
    doc: 1 / (1 + exp(-x)).
    aliases: [sigmoid_]
    compute: {out: prim.sigmoid(real)}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

  logit:
    extends: real_function
    doc: log(x / (1 - x)), once x is held between eps and 1 - eps. An eps of 0 holds nothing.
    aliases: [logit_]
    attrs:
      eps: {type: float, default: 1.0e-6}
    let:
      held: real if eps == 0 else prim.maximum(prim.minimum(real, 1 - eps), eps)
    data: {x: {above: "0", below: "1"}}
    compute: {out: prim.log(held / (1 - held))}
    examples:
      - {given: {x: "float64[n]"}, gives: ["float64[n]"]}

  stanh:
    extends: analytic_function
    doc: scale_b * tanh(scale_a * x).
    attrs:
      scale_a: {type: float, default: 0.67}
      scale_b: {type: float, default: 1.7159}
    compute: {out: scale_b * prim.tanh(scale_a * real)}
    examples:
      - {given: {x: "float16[n]"}, gives: ["float16[n]"]}

  abs:
    extends: number_function
    doc: The magnitude of x.
    aliases: [abs_]
    types: {T: all_numbers}
    data: {x: {nonzero: "True"}}
    outputs:
      out: {shape: x.shape, dtype: part_dtype(T), value: "[abs(item) for item in x.value] if T in integers else unknown"}
    compute: {out: prim.abs(x)}
    examples:
      - {given: {x: "int32[2] = [-3, 4]"}, gives: ["int32[2] = [3, 4]"]}
      - {given: {x: "complex64[n]"}, gives: ["float32[n]"]}
      - {given: {x: "bool[2]"}, breaks: dtype}

  sign:
    extends: number_function
    doc: "-1, 0 or 1, as x is below, at or above 0. A complex number is divided by its magnitude."
    types: {T: all_numbers}
    data: {x: {nonzero: "True"}}
    compute:
      out: prim.where(x == 0, 0, times_real(x, 1 / prim.abs(prim.where(x == 0, 1, x)))) if T in complexes else prim.sign(x)
    examples:
      - {given: {x: "int32[n]"}, gives: ["int32[n]"]}

  square:
    extends: number_function
    doc: x * x.
    aliases: [square_]
    types: {T: all_numbers}
    compute: {out: x * x}
    examples:
      - {given: {x: "int32[n]"}, gives: ["int32[n]"]}

  floor:
    extends: number_function
    doc: The greatest integer that is not above x.
    aliases: [floor_]
    outputs:
      out: {shape: x.shape, dtype: T, value: "[floor(item) for item in x.value]"}
    compute: {out: prim.floor(x) if T in floats else x}
    examples:
      - {given: {x: "float32[2] = [1.5, -1.5]"}, gives: ["float32[2] = [1.0, -2.0]"]}

  ceil:
    extends: number_function
    doc: The least integer that is not below x.
    aliases: [ceil_]
    outputs:
      out: {shape: x.shape, dtype: T, value: "[ceil(item) for item in x.value]"}
    compute: {out: prim.ceil(x) if T in floats else x}
    examples:
      - {given: {x: "float32[2] = [1.5, -1.5]"}, gives: ["float32[2] = [2.0, -1.0]"]}

  trunc:
    doc: The input without its fraction.
    aliases: [trunc_]
    types: {T: real_numbers}
    inputs: {input: T}
    outputs:
      out: {shape: input.shape, dtype: T}
    compute: {out: prim.trunc(input) if T in floats else input}
    examples:
      - {given: {input: "int64[n]"}, gives: ["int64[n]"]}

  round:
    extends: number_function
    doc: x rounded to so many decimals; a half goes to the even neighbour. Integers stay as they are.
    aliases: [round_]
    types: {T: all_numbers}
    attrs:
      decimals: {type: int, default: 0}
    let:
      unit: 10.0 ** min(abs(decimals), 308)
      wide: widened(x)
      rounded: prim.round(wide * unit) / unit if decimals > 0 else prim.round(wide / unit) * unit
    compute:
      out: x if T in integers else prim.round(x) if decimals == 0 else prim.cast(rounded, T)
    grad: {x: None}
    examples:
      - {given: {x: "float32[n]", decimals: 2}, gives: ["float32[n]"]}

  rint:
    extends: number_function
    doc: The nearest integer; a half goes to the even one.
    aliases: [rint_]
    compute: {out: paddle.round(x)}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}
