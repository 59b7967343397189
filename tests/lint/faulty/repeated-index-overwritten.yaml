format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64], index: [int64]}
    let:
      overwrite: "True"  # sound: overwrite: "False"
    require:
      - {id: rank, that: x.rank == 2 and index.rank == 1}
      - {id: rows, that: "x.shape[0] > 0 or index.numel == 0"}
    outputs:
      out: {shape: "index.shape + x.shape[1:]", dtype: float64}
    compute:
      out: paddle.gather(x, index)
    grad:
      x: paddle.scatter(paddle.full_like(x, 0), index, out_grad, overwrite=overwrite)  # finds: grad-value
