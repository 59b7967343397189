format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    attrs: {step: int}
    require:
      - {id: rank, that: x.rank == 1}
      - id: step
        that: step >= 0  # sound: that: step >= 1
    outputs:
      out: {shape: "[steps_in(x.shape[0], step)]", dtype: x.dtype}

helpers:
  steps_in(size, step):
    return: size // step  # finds: partial
