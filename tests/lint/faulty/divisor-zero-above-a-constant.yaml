format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    require:
      - {id: rank, that: x.rank == 1}
      - id: length
        that: x.shape[0] <= 4096  # sound: that: x.shape[0] < 4096
    outputs:
      out:
        shape: "[100 // (4096 - x.shape[0])]"  # finds: partial
        dtype: x.dtype
