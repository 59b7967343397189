format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    require:
      - id: rank
        that: x.rank in [1, 2]  # sound: that: x.rank in [1, 2, 3]
      - id: channels
        when: x.rank == 3
        that: x.shape[2] == 4  # finds: never-fires
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
