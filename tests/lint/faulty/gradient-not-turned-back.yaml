format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64]}
    require:
      - {id: rank, that: x.rank == 3}
    outputs:
      out: {shape: "x.shape[1:] + x.shape[:1]", dtype: float64}
    compute:
      out: paddle.transpose(x, [1, 2, 0])
    grad:
      x: paddle.transpose(out_grad, [1, 2, 0])  # finds: grad-meta  # sound: x: paddle.transpose(out_grad, [2, 0, 1])
