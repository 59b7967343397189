format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64]}
    let:
      last: min(x.rank - 1, 2)  # sound: last: x.rank - 1
    require:
      - {id: rank, that: x.rank >= 1}
    outputs:
      out: {shape: x.shape, dtype: float64}
    compute:
      out: paddle.softmax(x, -1)
    grad:
      x: out * (out_grad - paddle.sum(out_grad * out, axis=[last], keepdim=True))  # finds: grad-value
