format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    require:
      # sound: - {id: rank, that: x.rank >= 2}
      - id: square
        that: x.shape[-1] == x.shape[-2]  # finds: partial
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
