format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    attrs: {axis: int}
    require:
      - id: axis
        that: -x.rank <= axis <= x.rank  # sound: that: -x.rank <= axis < x.rank
    outputs:
      out:
        shape: "[x.shape[axis]]"  # finds: partial
        dtype: x.dtype
