format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64]}
    attrs: {heads: int}
    require:
      - {id: rank, that: x.rank == 3}
      - id: heads
        that: heads >= 1 and x.shape[2] >= heads  # sound: that: heads >= 1 and x.shape[2] % heads == 0
    outputs:
      out: {shape: "x.shape[:2] + [heads, x.shape[2] // heads]", dtype: float64}
    compute:
      out: paddle.reshape(x, out.shape)  # finds: compute-rejects
