format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    attrs: {axis: int}
    require:
      - {id: axis, that: -x.rank <= axis < x.rank}
      - id: rank
        that: x.rank >= 1  # finds: never-fires  # sound: that: x.shape[axis] != 777
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
