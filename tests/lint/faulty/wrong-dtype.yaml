format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64, float32]}
    outputs:
      out:
        shape: x.shape
        dtype: float64  # sound: dtype: x.dtype
    compute:
      out: paddle.sigmoid(x)  # finds: compute-meta
