format: 1
dialect: common

helpers:
  softplus_of(x):
    doc: log(1 + exp(x)). No exponent is above 0, and the arm that is not taken adds no NaN to a gradient.
    let:
      positive: prim.real(x) > 0
    return: prim.where(positive, x, 0) + prim.log1p(prim.exp(prim.where(positive, -x, x)))

  swish_of(x, alpha):
    return: x * prim.sigmoid(x if alpha == 1 else alpha * x)

  gelu_of(x, approximate):
    doc: With `tanh`, (1 + tanh(u)) / 2 is worked out as sigmoid(2 * u), which keeps its digits far below 0.
    return: >-
      x * prim.sigmoid(x * (sqrt(8 / pi) + sqrt(8 / pi) * 0.044715 * x * x)) if approximate == 'tanh'
      else 0.5 * x * (1 + prim.erf(x * sqrt(0.5)))

  elu_of(x, gain, exponent):
    doc: x above 0, and gain * (exp(exponent) - 1) elsewhere. The arm that is not taken stays finite, for the gradient.
    return: prim.where(x > 0, x, gain * prim.expm1(prim.where(x > 0, 0, exponent)))

  parameter_count(name):
    doc: How many parameters `named_activation` reads.
    return: >-
      1 if name in ['Celu', 'Elu', 'LeakyRelu', 'ThresholdedRelu']
      else 2 if name in ['Affine', 'Clip', 'HardSigmoid', 'ParametricSoftplus', 'ScaledTanh', 'Selu'] else 0

  named_activation(x, name, parameters):
    doc: An activation that a recurrent cell or a fused op calls by the name of its ONNX op. With None, x itself.
    let:
      alpha: parameters[0]
      beta: parameters[1]
    return: >-
      x if name is None else prim.sigmoid(x) if name in ['Sigmoid', 'sigmoid'] else prim.tanh(x) if name in ['Tanh', 'tanh']
      else prim.maximum(x, 0) if name in ['Relu', 'relu'] else x * clipped(x / 6 + 0.5, 0, 1) if name == 'HardSwish'
      else prim.where(x < 0, alpha * x, x) if name == 'LeakyRelu' else prim.where(x > alpha, x, 0) if name == 'ThresholdedRelu'
      else alpha * x + beta if name == 'Affine' else clipped(alpha * x + beta, 0, 1) if name == 'HardSigmoid'
      else clipped(x, alpha, beta) if name == 'Clip' else alpha * prim.tanh(beta * x) if name == 'ScaledTanh'
      else elu_of(x, alpha, x) if name == 'Elu' else elu_of(x, alpha, x / alpha) if name == 'Celu'
      else beta * elu_of(x, alpha, x) if name == 'Selu' else x / (1 + prim.abs(x)) if name == 'Softsign'
      else alpha * softplus_of(beta * x) if name == 'ParametricSoftplus' else softplus_of(x)
