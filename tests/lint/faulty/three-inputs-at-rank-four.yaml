format: 1
dialect: demo

ops:
  op:
    inputs: {q: [float64], k: [float64], v: [float64]}
    require:
      - {id: rank, that: q.rank == k.rank == v.rank >= 2}
      - {id: batch, that: "q.shape[:-2] == k.shape[:-2] == v.shape[:-2]"}
      - {id: depth, that: "q.shape[-1] == k.shape[-1]"}
      - id: length
        when: q.rank != 4  # sound:
        that: k.shape[-2] == v.shape[-2]
    outputs:
      out: {shape: "q.shape[:-1] + v.shape[-1:]", dtype: float64}
    compute:
      out: paddle.matmul(paddle.matmul(q, k, transpose_y=True), v)  # finds: compute-rejects
