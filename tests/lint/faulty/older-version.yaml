format: 1
dialect: demo

ops:
  op:
    since: 1
    inputs: {x: [float64]}
    outputs:
      out:
        shape: x.shape[:5]  # sound: shape: x.shape
        dtype: float64
    compute:
      out: x  # finds: compute-meta
    variants:
      - since: 7
        outputs:
          out: {shape: x.shape, dtype: float64}
