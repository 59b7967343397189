format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64]}
    attrs: {perm: "list[int]"}
    require:
      - {id: axes, that: len(perm) == x.rank and all(0 <= at < x.rank for at in perm)}
      # sound: - {id: distinct, that: distinct(perm)}
    outputs:
      out: {shape: "[x.shape[at] for at in perm]", dtype: float64}
    compute:
      out: paddle.transpose(x, perm)  # finds: compute-rejects
