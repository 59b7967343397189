format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    require:
      - {id: rank, that: x.rank <= 9}
      - id: kernel-rank
        that: x.rank < 10  # finds: never-fires  # sound: that: x.rank < 9
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
