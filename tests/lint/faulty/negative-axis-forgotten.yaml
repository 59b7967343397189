format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64]}
    attrs: {axis: int, keep: {type: bool, default: false}}
    let:
      at: axis  # sound: at: axis % x.rank
    require:
      - {id: axis, that: -x.rank <= axis < x.rank}
    outputs:
      out: {shape: "x.shape[:at] + ([1] if keep else []) + x.shape[at + 1:]", dtype: float64}
    compute:
      out: paddle.sum(x, axis=[axis], keepdim=keep)  # finds: compute-meta
