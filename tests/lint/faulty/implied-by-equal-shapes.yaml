format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats, y: floats}
    require:
      - {id: shapes, that: x.shape == y.shape}
      - id: count
        that: x.numel == y.numel  # finds: never-fires  # sound: that: x.numel < 2**31
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
