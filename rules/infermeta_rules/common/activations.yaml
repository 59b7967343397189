format: 1
dialect: common

helpers:
  softplus_of(x):
    doc: log(1 + exp(x)). No exponent is above 0, and the arm that is not taken adds no NaN to a gradient.
    let:
      positive: x > 0
    return: prim.where(positive, x, 0) + prim.log1p(prim.exp(prim.where(positive, -x, x)))

  gelu_of(x, approximate):
    doc: With `tanh`, (1 + tanh(u)) / 2 is worked out as sigmoid(2 * u), which keeps its digits far below 0.
    return: >-
      x * prim.sigmoid(x * (sqrt(8 / pi) + sqrt(8 / pi) * 0.044715 * x * x)) if approximate == 'tanh'
      else 0.5 * x * (1 + prim.erf(x * sqrt(0.5)))

  elu_of(x, gain, exponent):
    doc: x above 0, and gain * (exp(exponent) - 1) elsewhere. The arm that is not taken stays finite, for the gradient.
    return: prim.where(x > 0, x, gain * prim.expm1(prim.where(x > 0, 0, exponent)))
