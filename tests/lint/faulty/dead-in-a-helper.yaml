format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    require:
      - use: matrix(x)
    outputs:
      out: {shape: x.shape, dtype: x.dtype}

helpers:
  matrix(x):
    require:
      - {id: rank, that: x.rank == 2}
      - id: size
        that: x.shape[0] >= 0  # finds: never-fires  # sound: that: x.shape[0] >= 1
