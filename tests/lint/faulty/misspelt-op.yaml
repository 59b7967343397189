format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64]}
    outputs:
      out: {shape: x.shape, dtype: float64}
    compute:
      out: paddle.sigmod(x)  # finds: unknown-name  # sound: out: paddle.sigmoid(x)
