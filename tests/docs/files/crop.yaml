# The rule that docs/lint.md finds a fault in: nothing keeps the margins within the signal.
format: 1
dialect: demo

ops:
  crop:
    doc: A signal without its first and last `margin` elements.
    types: {T: floats}
    inputs: {x: T}
    attrs: {margin: int}
    require:
      - id: rank
        that: x.rank == 1 and x.shape[0] > 0
      - id: margin
        that: margin >= 0
    outputs:
      out:
        dtype: T
        shape: "[x.shape[0] - 2 * margin]"
