format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64]}
    outputs:
      out: {shape: x.shape, dtype: float64}
    compute:
      out: prim.minimum(prim.maximum(x, 0), 6)
    grad:
      x: prim.where(x > 0, out_grad, 0)  # finds: grad-value  # sound: x: prim.where((x > 0) & (x < 6), out_grad, 0)
