format: 1
dialect: demo
ops:
  op:
    inputs: {x: float32, index: int64}
    require:
      - {id: ranks, that: x.rank >= 1 and index.rank == 1}
    data:
      index: {indexes: "x.shape[1]"}  # finds: partial  # sound: index: {indexes: "x.shape[0]"}
    outputs:
      out: {shape: "index.shape + x.shape[1:]", dtype: float32}
