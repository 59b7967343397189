format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    outputs:
      out: {shape: x.shape, dtype: float64}
    compute:
      out: prim.cast(x, float64)
    silence:
      - code: grad-values  # finds: schema  # sound: - code: grad-value
        reason: the gradient passes straight through
