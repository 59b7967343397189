format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    require:
      - {id: rank, that: x.rank == 2}
      - id: not-scalar
        that: x.rank > 0  # finds: never-fires
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
    silence:
      - code: never-fires
        check: rank  # sound: check: not-scalar
        reason: the kernel's own assertion, kept for the reader
