format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    attrs: {share: {type: float, default: 0.5}}
    require:
      - {id: rank, that: x.rank == 1}
      - id: share
        that: share >= 0  # sound: that: 0 <= share <= 1
    outputs:
      out:
        shape: "[x.shape[0] - floor(x.shape[0] * share)]"  # finds: negative-dim
        dtype: x.dtype
