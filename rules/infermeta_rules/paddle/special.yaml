format: 1
dialect: paddle

templates:
  # An heir names the `function` of prim.special.
  special_function:
    extends: real_function
    let: {degree: "0"}
    compute: {out: "prim.cast(prim.special(widened(real), function, degree), dtype)"}
    examples:
      - {given: {x: "int64[n]"}, gives: ["float32[n]"]}

ops:
  lgamma:
    extends: special_function
    doc: The logarithm of the magnitude of the gamma function.
    aliases: [lgamma_]
    let: {function: "'lgamma'"}
    data: {x: {above: "0"}}

  gammaln:
    extends: lgamma
    doc: As lgamma, but not of integers.
    aliases: [gammaln_]
    inputs: {x: floats}
    examples:
      - {given: {x: "float32[n]"}, gives: ["float32[n]"]}

  digamma:
    extends: special_function
    doc: The slope of lgamma.
    aliases: [digamma_]
    let: {function: "'polygamma'"}
    data: {x: {above: "0"}}

  polygamma:
    extends: digamma
    doc: The derivative of order n of digamma.
    aliases: [polygamma_]
    attrs: {n: int}
    let: {degree: n}
    require:
      - id: order
        that: n >= 0
        else: n is {n}, which is below 0
    examples:
      - {given: {x: "float32[m]", n: 1}, gives: ["float32[m]"]}
      - {given: {x: "float32[2]", n: -1}, breaks: order}

  erfinv:
    extends: special_function
    doc: The inverse of erf.
    aliases: [erfinv_]
    let: {function: "'erfinv'"}
    data: {x: {above: "-1", below: "1"}}

  i0:
    extends: special_function
    doc: The modified Bessel function of the first kind, of order 0.
    aliases: [i0_]
    let: {function: "'bessel_i'"}

  i1:
    extends: special_function
    doc: The modified Bessel function of the first kind, of order 1.
    let: {function: "'bessel_i'", degree: "1"}

  i0e:
    extends: special_function
    doc: i0(x) * exp(-|x|).
    let: {function: "'bessel_ie'"}
    data: {x: {nonzero: "True"}}

  i1e:
    extends: special_function
    doc: i1(x) * exp(-|x|).
    let: {function: "'bessel_ie'", degree: "1"}
    data: {x: {nonzero: "True"}}

  gammaincc:
    doc: The regularised upper incomplete gamma function. It is the share above y of a gamma distribution of shape x.
    aliases: [gammaincc_]
    types: {T: [float32, float64]}
    inputs: {x: T, y: T}
    data: {x: {above: "0"}, y: {above: "0"}}
    outputs:
      out: {shape: "broadcast(x.shape, y.shape)", dtype: T}
    compute: {out: "prim.special_of_two(x, y, 'gammaincc')"}
    examples:
      - {given: {x: "float32[n, 3]", y: "float32[3]"}, gives: ["float32[n, 3]"]}

  nextafter:
    extends: promoting_floats
    doc: The float that follows x on the way to y, broadcast.
    inputs: {x: [float32, float64], y: [float32, float64]}
    compute: {out: "prim.special_of_two(left, right, 'nextafter')"}
    examples:
      - {given: {x: "float32[n]", y: "float64[1]"}, gives: ["float64[n]"]}

backward:
  erfinv_grad:
    takes: [out, out_grad]
    gives: [x_grad]
    extends: in_terms_of_out
    compute: {x_grad: out_grad * (sqrt(pi) / 2) * prim.exp(out * out)}
