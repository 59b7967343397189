format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64], y: [float64]}
    let:
      size: max(x.shape[0], y.shape[0])  # sound: size: y.shape[0] if x.shape[0] == 1 else x.shape[0]
    require:
      - {id: rank, that: x.rank == y.rank == 1}
      - {id: sizes, that: "x.shape == y.shape or 1 in x.shape + y.shape"}
    outputs:
      out: {shape: "[size]", dtype: float64}
    compute:
      out: x + y  # finds: compute-meta
