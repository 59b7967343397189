format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64]}
    outputs:
      out: {shape: x.shape, dtype: float64}
    compute:
      out: prim.erf(x)
    grad:
      x: out_grad * prim.exp(-x * x) * 1.13  # finds: grad-value  # sound: x: out_grad * prim.exp(-x * x) * (2 / sqrt(pi))
