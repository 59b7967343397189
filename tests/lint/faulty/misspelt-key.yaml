format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    requires: []  # finds: schema  # sound: require: []
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
