format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    require:
      - {id: rank, that: x.rank == 2}
      - {id: square, that: "x.shape[0] == x.shape[1]"}
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
    examples:
      - given: {x: "float32[3]"}  # finds: example  # sound: - given: {x: "float32[3, 2]"}
        breaks: square
