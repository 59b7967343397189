format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    require:
      - {id: enough, that: x.rank >= 7}
      - id: few  # finds: never-holds
        that: x.rank < 7  # sound: that: x.rank < 8
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
