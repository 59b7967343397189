format: 1
dialect: prim

helpers:
  gamma_density(shape, x):
    let:
      power: (shape - 1) * prim.log(prim.where((shape == 1) & (x == 0), 1, x))
    return: prim.exp(power - x - prim.special(shape, 'lgamma'))

  gammaincc_slope(shape, x):
    doc: By the shape. That has no closed form, so it is a central difference of order 4, good to about 10 digits.
    let:
      wide: prim.cast(shape, float64)
      step: prim.stop_gradient(prim.minimum(wide, prim.sqrt(wide)) / 1000)
      near: "[prim.special_of_two(wide + count * step, prim.cast(x, float64), 'gammaincc') for count in [-2, -1, 1, 2]]"
    return: prim.cast((8 * (near[2] - near[1]) - (near[3] - near[0])) / (12 * step), shape.dtype)

ops:
  special:
    extends: unary
    doc: >-
      A special function of each element. lgamma is log|gamma|, and polygamma of order 0 its slope. bessel_i is the
      modified Bessel function of the first kind, and bessel_ie that times exp(-|x|). ndtr is the normal distribution
      function, and ndtri its inverse.
    types: {T: [float32, float64]}
    attrs:
      function: {type: str, choices: [lgamma, polygamma, bessel_i, bessel_ie, erfinv, ndtr, ndtri]}
      order: {type: int, default: 0}
    let:
      neighbours: (prim.special(x, function, abs(order - 1)) + prim.special(x, function, order + 1)) / 2
    require:
      - id: order
        that: order >= 0
        else: the order is {order}, which is below 0
    data: {x: {above: "0", below: "1"}}
    kernel: {kind: library, function: special, along: "[[]]"}
    grad:
      x: >-
        out_grad * (prim.special(x, 'polygamma') if function == 'lgamma'
                    else prim.special(x, function, order + 1) if function == 'polygamma'
                    else neighbours if function == 'bessel_i'
                    else neighbours - prim.where(x < 0, -out, out) if function == 'bessel_ie'
                    else sqrt(pi) / 2 * prim.exp(out * out) if function == 'erfinv'
                    else prim.exp(-x * x / 2) / sqrt(2 * pi) if function == 'ndtr'
                    else sqrt(2 * pi) * prim.exp(out * out / 2))
    examples:
      - {given: {x: "float32[n]", function: polygamma, order: 2}, gives: ["float32[n]"]}
      - {given: {x: "float32[2]", function: polygamma, order: -1}, breaks: order}

  special_of_two:
    extends: binary
    doc: >-
      gammaincc is the share of a gamma distribution of shape x that lies above y. nextafter is the float that follows
      x on the way to y.
    types: {T: [float32, float64]}
    attrs:
      function: {type: str, choices: [gammaincc, nextafter]}
    data: {x: {above: "0"}, y: {above: "0"}}
    kernel: {kind: library, function: special_of_two, along: "[[], []]"}
    grad:
      x: out_grad * gammaincc_slope(x, y) if function == 'gammaincc' else out_grad
      y: -out_grad * gamma_density(x, y) if function == 'gammaincc' else None
    examples:
      - {given: {x: "float32[n, 1]", y: "float32[3]", function: nextafter}, gives: ["float32[n, 3]"]}
