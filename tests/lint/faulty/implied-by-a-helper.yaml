format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats, index: [int64]}
    require:
      - {id: rank, that: x.rank >= 1}
      - use: indexable(x, 0, index)
      - id: rows
        when: index.numel > 0  # sound:
        that: x.shape[0] >= 1  # finds: never-fires
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
