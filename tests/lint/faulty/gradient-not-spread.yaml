format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64]}
    require:
      - {id: rank, that: x.rank == 2}
    outputs:
      out: {shape: "[x.shape[0], 1]", dtype: float64}
    compute:
      out: paddle.sum(x, axis=[1], keepdim=True)
    grad:
      x: out_grad  # finds: grad-meta  # sound: x: prim.expand(out_grad, x.shape)
