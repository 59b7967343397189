format: 1
dialect: demo
ops:
  op:
    inputs: {x: float32}
    attrs: {keep: bool}
    outputs:
      out: {shape: x.shape, dtype: float32}
      kept: {when: keep, shape: x.shape, dtype: float32}  # finds: compute-meta  # sound: kept: {when: "False", shape: x.shape, dtype: float32}
    compute:
      out: x * 2
