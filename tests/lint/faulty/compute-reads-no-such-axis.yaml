format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64]}
    require:
      - id: rank
        that: x.rank >= 1  # sound: that: x.rank >= 2
    outputs:
      out: {shape: x.shape, dtype: float64}
    compute:
      out: x * x.shape[1]  # finds: compute-rejects
