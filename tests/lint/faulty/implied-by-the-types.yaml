format: 1
dialect: demo

ops:
  op:
    types: {T: [float32, float64]}
    inputs: {x: T, y: T, z: [float32, float64]}
    require:
      - id: dtypes
        that: x.dtype == y.dtype  # finds: never-fires  # sound: that: x.dtype == z.dtype
    outputs:
      out: {shape: x.shape, dtype: T}
