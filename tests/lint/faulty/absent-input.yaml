format: 1
dialect: demo

ops:
  op:
    inputs:
      x: floats
      bias: {type: floats, optional: true}
    require:
      - id: bias
        # sound: when: bias is not None
        that: bias.rank == 1  # finds: partial
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
