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
      out: paddle.mean(x, axis=[1], keepdim=True)
    grad:
      x: prim.expand(out_grad, x.shape) / x.shape[0]  # finds: grad-value  # sound: x: prim.expand(out_grad, x.shape) / x.shape[1]
