format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    require:
      - {id: rank, that: x.rank >= 1}
      - {id: blocks, that: "x.shape[0] % 96 == 0"}
      - id: range  # finds: never-holds
        that: 1000 < x.shape[0] < 1050  # sound: that: 1000 < x.shape[0] < 1060
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
