format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64], y: [float64]}
    require:
      - {id: rank, that: x.rank == y.rank == 1}
    outputs:
      out:
        shape: "[min(x.shape[0] + y.shape[0], 70000)]"  # sound: shape: "[x.shape[0] + y.shape[0]]"
        dtype: float64
    compute:
      out: paddle.concat([x, y], axis=0)  # finds: compute-meta
