format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64]}
    attrs: {step: int}
    require:
      - {id: rank, that: x.rank == 1}
      - {id: step, that: step >= 1}
    outputs:
      out:
        shape: "[x.shape[0] // step]"  # sound: shape: "[ceil_div(x.shape[0], step)]"
        dtype: float64
    compute:
      out: prim.slice(x, [0], [ceil_div(x.shape[0], step)], [step])  # finds: compute-meta
