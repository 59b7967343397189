format: 1
dialect: demo

ops:
  op:  # finds: compute-rejects
    inputs: {x: [float64]}
    require:
      - id: rank
        that: x.rank <= 2  # sound: that: x.rank <= 1
    outputs:
      out: {shape: x.shape, dtype: float64}
    compute:
      out: x if x.rank < 2 else demo.op(x + 1)  # sound: out: x
