format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64]}
    let:
      count: min(x.shape[0], 64)  # sound: count: x.shape[0]
    require:
      - {id: vector, that: "x.rank == 1 and x.shape[0] > 0"}
    outputs:
      out: {shape: "[]", dtype: float64}
    compute:
      out: paddle.mean(x)
    grad:
      x: prim.expand(out_grad, x.shape) / count  # finds: grad-value
