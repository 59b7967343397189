format: 1
dialect: demo
ops:
  op:
    inputs: {x: float32, y: float32}
    require:
      - {id: ranks, that: x.rank == 1 and y.rank == 1}
      - {id: lengths, that: x.numel == y.numel}
    outputs:
      out: {shape: x.shape, dtype: float32}
    compute:
      out: x if x.numel > y.numel else x + y  # finds: dead-branch  # sound: out: x + y
