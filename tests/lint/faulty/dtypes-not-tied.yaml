format: 1
dialect: demo

ops:
  op:
    types: {T: [float32, float64]}
    inputs:
      x: T
      y: [float32, float64]  # sound: y: T
    outputs:
      out: {shape: "broadcast(x.shape, y.shape)", dtype: T}
    compute:
      out: x * y  # finds: compute-rejects
