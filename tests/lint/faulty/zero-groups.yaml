format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    attrs: {groups: {type: int, default: 1}}
    require:
      - {id: rank, that: x.rank == 2}
      - id: groups
        that: groups >= 0  # sound: that: groups > 0
      - id: divides
        that: x.shape[1] % groups == 0  # finds: partial
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
