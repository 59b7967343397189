format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    attrs: {rate: {type: float, default: 0.1}}
    require:
      - {id: rate, that: 0 <= rate <= 1}
      - id: not-all
        that: rate < 2  # finds: never-fires  # sound: that: rate != 1
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
