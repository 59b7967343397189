format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64]}
    outputs:
      out: {shape: x.shape, dtype: float64}
    compute:
      out: prim.sqrt(x)
    grad:
      x: out_grad / out  # finds: grad-value  # sound: x: out_grad / (2 * out)
