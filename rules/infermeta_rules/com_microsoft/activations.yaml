format: 1
dialect: com_microsoft

ops:
  Gelu:
    doc: x times the normal distribution function of x.
    types: {T: floats}
    inputs: {X: T}
    outputs:
      Y: {shape: X.shape, dtype: T}
    compute:
      Y: prim.cast(gelu_of(widened(X), 'none'), T)
    examples:
      - {given: {X: "float32[n, 4]"}, gives: ["float32[n, 4]"]}
