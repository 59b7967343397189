format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    require:
      - {id: rank, that: x.rank == 2}
      - id: length
        that: x.shape[1] <= 513  # sound: that: x.shape[1] <= 512
    outputs:
      out:
        shape: "[x.shape[0], 512 - x.shape[1]]"  # finds: negative-dim
        dtype: x.dtype
