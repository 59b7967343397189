format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64]}
    require:
      - {id: rank, that: x.rank == 2}
      - id: even
        when: x.shape[1] < 1000  # sound:
        that: x.shape[1] % 2 == 0
      - {id: rows, that: "x.shape[0] > 0 and x.shape[1] > 1"}
    outputs:
      out: {shape: "[x.shape[0], 2, x.shape[1] // 2]", dtype: float64}
    compute:
      out: paddle.reshape(x, out.shape)  # finds: compute-rejects
