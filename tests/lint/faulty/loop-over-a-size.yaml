format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64]}
    attrs: {count: int}
    require:
      - id: count
        that: 1 <= count <= 20  # sound: that: 1 <= count <= 19
      - {id: rank, that: x.rank == 1}
    outputs:
      out:
        for: at in range(count)
        shape: "[18 - at]"  # finds: negative-dim
        dtype: float64
