format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    require:
      - id: rank
        that: x.rank <= 6  # sound: that: x.rank < 6
    outputs:
      out:
        shape: "[[1, 2, 3, 4, 5, 6][x.rank]]"  # finds: partial
        dtype: x.dtype
