format: 1
dialect: demo

ops:
  op:  # finds: unexamined
    inputs: {x: floats}
    attrs: {key: str}
    require:
      - id: key
        that: len(key) == 40  # sound: that: len(key) == 5
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
