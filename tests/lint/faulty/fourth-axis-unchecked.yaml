format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64], y: [float64]}
    require:
      - {id: rank, that: x.rank == y.rank}
      - id: sizes
        that: x.shape[:3] == y.shape[:3]  # sound: that: x.shape == y.shape
    outputs:
      out: {shape: "[2] + x.shape", dtype: float64}
    compute:
      out: paddle.stack([x, y], axis=0)  # finds: compute-rejects
