format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64]}
    require:
      - {id: rank, that: x.rank == 2}
    outputs:
      out: {shape: "x.shape[:1]", dtype: float64}
    compute:
      out: paddle.sum(x * x, axis=[1])
    grad:
      x: 2 * x * out_grad  # finds: grad-rejects  # sound: x: 2 * x * paddle.unsqueeze(out_grad, [1])
