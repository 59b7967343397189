format: 1
dialect: prim

templates:
  unary:
    types: {T: floats}
    inputs: {x: T}
    outputs:
      out: {shape: x.shape, dtype: T}

ops:
  negative:
    extends: unary
    doc: "-x."
    types: {T: [numbers, complexes]}
    kernel:
      kind: map
      function: negative
      complex: prim.as_complex(-prim.as_real(x))
    grad: {x: -out_grad}

  abs:
    extends: unary
    doc: The magnitude of x.
    types: {T: [numbers, complexes]}
    data: {x: {nonzero: "True"}}
    outputs:
      out: {shape: x.shape, dtype: part_dtype(T)}
    kernel:
      kind: map
      function: abs
      complex: complex_magnitude(x)
    grad: {x: out_grad * prim.sign(x)}

  sign:
    extends: unary
    doc: "-1, 0 or 1, as x is below, at or above 0."
    types: {T: numbers}
    data: {x: {nonzero: "True"}}
    kernel: {kind: map, function: sign}
    grad: {x: None}

  sqrt:
    extends: unary
    doc: The square root of x.
    types: {T: inexact}
    data: {x: {above: "0"}}
    kernel:
      kind: map
      function: sqrt
      complex: complex_root(x)
    grad: {x: out_grad / (2 * out)}

  exp:
    extends: unary
    doc: e to the power x.
    types: {T: inexact}
    kernel:
      kind: map
      function: exp
      complex: complex_exp(x)
    grad: {x: out_grad * out}

  expm1:
    extends: unary
    doc: exp(x) - 1, accurate near 0.
    types: {T: inexact}
    kernel:
      kind: map
      function: expm1
      complex: complex_expm1(x)
    grad: {x: out_grad * (out + 1)}

  log:
    extends: unary
    doc: The natural logarithm of x.
    types: {T: inexact}
    data: {x: {above: "0"}}
    kernel:
      kind: map
      function: log
      complex: prim.complex(prim.log(prim.abs(x)), prim.angle(x))
    grad: {x: out_grad / x}

  log1p:
    extends: unary
    doc: log(1 + x), accurate near 0.
    types: {T: inexact}
    data: {x: {above: "-1"}}
    kernel:
      kind: map
      function: log1p
      complex: complex_log1p(x)
    grad: {x: out_grad / (1 + x)}

  sin:
    extends: unary
    doc: The sine of x.
    types: {T: inexact}
    kernel:
      kind: map
      function: sin
      complex: over_i(complex_sinh(times_i(x)))
    grad: {x: out_grad * prim.cos(x)}

  cos:
    extends: unary
    doc: The cosine of x.
    types: {T: inexact}
    kernel:
      kind: map
      function: cos
      complex: complex_cosh(times_i(x))
    grad: {x: -out_grad * prim.sin(x)}

  tan:
    extends: unary
    doc: The tangent of x.
    types: {T: inexact}
    data: {x: {above: "-1.5", below: "1.5"}}
    kernel:
      kind: map
      function: tan
      complex: over_i(complex_tanh(times_i(x)))
    grad: {x: out_grad * (1 + out * out)}

  asin:
    extends: unary
    doc: The inverse sine of x.
    types: {T: inexact}
    data: {x: {above: "-1", below: "1"}}
    kernel:
      kind: map
      function: asin
      complex: over_i(complex_asinh(times_i(x)))
    grad: {x: out_grad / prim.sqrt(1 - x * x)}

  acos:
    extends: unary
    doc: The inverse cosine of x.
    types: {T: inexact}
    data: {x: {above: "-1", below: "1"}}
    kernel:
      kind: map
      function: acos
      complex: pi / 2 - prim.asin(x)
    grad: {x: -out_grad / prim.sqrt(1 - x * x)}

  atan:
    extends: unary
    doc: The inverse tangent of x.
    types: {T: inexact}
    kernel:
      kind: map
      function: atan
      complex: over_i(prim.atanh(times_i(x)))
    grad: {x: out_grad / (1 + x * x)}

  sinh:
    extends: unary
    doc: The hyperbolic sine of x.
    types: {T: inexact}
    kernel:
      kind: map
      function: sinh
      complex: complex_sinh(x)
    grad: {x: out_grad * prim.cosh(x)}

  cosh:
    extends: unary
    doc: The hyperbolic cosine of x.
    types: {T: inexact}
    kernel:
      kind: map
      function: cosh
      complex: complex_cosh(x)
    grad: {x: out_grad * prim.sinh(x)}

  tanh:
    extends: unary
    doc: The hyperbolic tangent of x.
    types: {T: inexact}
    kernel:
      kind: map
      function: tanh
      complex: complex_tanh(x)
    grad: {x: out_grad * (1 - out * out)}

  asinh:
    extends: unary
    doc: The inverse hyperbolic sine of x.
    types: {T: inexact}
    kernel:
      kind: map
      function: asinh
      complex: complex_asinh(x)
    grad: {x: out_grad / prim.sqrt(x * x + 1)}

  acosh:
    extends: unary
    doc: The inverse hyperbolic cosine of x.
    types: {T: inexact}
    data: {x: {above: "1"}}
    kernel:
      kind: map
      function: acosh
      complex: prim.log(x + prim.sqrt(shifted_real(x, 1)) * prim.sqrt(shifted_real(x, -1)))
    grad: {x: out_grad / prim.sqrt(x * x - 1)}

  atanh:
    extends: unary
    doc: The inverse hyperbolic tangent of x.
    types: {T: inexact}
    data: {x: {above: "-1", below: "1"}}
    kernel:
      kind: map
      function: atanh
      complex: times_real(prim.log1p(x) - prim.log1p(-x), 0.5)
    grad: {x: out_grad / (1 - x * x)}

  erf:
    extends: unary
    doc: The error function of x.
    kernel: {kind: map, function: erf}
    grad: {x: out_grad * (2 / sqrt(pi)) * prim.exp(-x * x)}

  sigmoid:
    extends: unary
    doc: 1 / (1 + exp(-x)).
    types: {T: inexact}
    let:
      damped: prim.exp(prim.where(prim.real(x) < 0, x, -x))
    kernel:
      kind: map
      function: sigmoid
      complex: prim.where(prim.real(x) < 0, damped, 1) / (1 + damped)
    grad: {x: out_grad * out * (1 - out)}

  floor:
    extends: unary
    doc: The greatest integer that is not above x.
    kernel: {kind: map, function: floor}
    grad: {x: None}

  ceil:
    extends: unary
    doc: The least integer that is not below x.
    kernel: {kind: map, function: ceil}
    grad: {x: None}

  round:
    extends: unary
    doc: The nearest integer; a half goes to the even one.
    types: {T: inexact}
    kernel:
      kind: map
      function: round
      complex: prim.as_complex(prim.round(prim.as_real(x)))
    grad: {x: None}

  trunc:
    extends: unary
    doc: x without its fraction.
    kernel: {kind: map, function: trunc}
    grad: {x: None}

  invert:
    extends: unary
    doc: Every bit of x flipped; `not` for a bool.
    types: {T: [bool, integers]}
    kernel: {kind: map, function: invert}

  isnan:
    extends: unary
    doc: Whether x is NaN.
    types: {T: inexact}
    outputs:
      out: {shape: x.shape, dtype: bool}
    kernel:
      kind: map
      function: isnan
      complex: prim.isnan(prim.real(x)) | prim.isnan(prim.imag(x))

  convert:
    doc: >-
      x as another dtype. A float loses its fraction, and a complex number its imaginary part; a bool says whether x
      is not 0. Only a model's weight may have one of the narrow dtypes, and it is converted as it is read.
    inputs: {x: [computable, narrows]}
    attrs: {dtype: dtype}
    require:
      - id: dtype
        that: dtype in computable
        raise: TypeError
        else: there are no kernels for {dtype}
    outputs:
      out: {shape: x.shape, dtype: dtype, value: x.value}
    kernel:
      kind: map
      function: cast
      complex: >-
        prim.complex(prim.cast(prim.real(x), part_dtype(dtype)), prim.cast(prim.imag(x), part_dtype(dtype)))
        if x.dtype in complexes and dtype in complexes
        else prim.complex(prim.cast(x, part_dtype(dtype)), 0) if dtype in complexes
        else x != 0 if dtype == bool else prim.cast(prim.real(x), dtype)
    grad: {x: out_grad}
    flops: "0"
    examples:
      - given: {x: "float32[2] = [1.5, -2.5]", dtype: int32}
        gives: ["int32[2] = [1, -2]"]
      - given: {x: "float32[2]", dtype: string}
        breaks: dtype

  cast:
    extends: convert
    doc: As convert, but free where x has that dtype already.
    kernel: null
    compute:
      out: x if x.dtype == dtype else prim.convert(x, dtype)

  identity:
    extends: unary
    doc: x itself.
    types: {T: movable}
    compute: {out: x}
    flops: "0"

  fingerprint:
    doc: An integer for each string. In one run, two are equal only if their strings are.
    inputs: {x: string}
    outputs:
      out: {shape: x.shape, dtype: int64}
    kernel: {kind: reshape}
    flops: "0"

  stop_gradient:
    extends: identity
    doc: x itself, as a constant. No gradient passes through it.
    grad: {x: None}
    silence:
      - {code: grad-value, reason: The gradient is cut on purpose.}
