format: 1
dialect: demo

ops:
  op:
    inputs:
      x: [float32, float64, int64]  # sound: x: [float32, float64]
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
    compute:
      out: prim.exp(x)  # finds: compute-rejects
