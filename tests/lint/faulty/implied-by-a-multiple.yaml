format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    require:
      - {id: rank, that: x.rank >= 1}
      - {id: blocks, that: "x.shape[-1] % 128 == 0"}
      - id: pairs
        that: x.shape[-1] % 64 == 0  # finds: never-fires  # sound: that: x.shape[-1] % 256 == 0
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
