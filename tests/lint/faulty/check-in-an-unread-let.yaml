format: 1
dialect: demo
ops:
  op:
    inputs: {x: float32}
    attrs: {axis: int}
    let: {at: "axis_in(axis, x.rank)"}  # finds: unused  # sound: require: [{use: "axis_in(axis, x.rank)"}]
    outputs:
      out: {shape: x.shape, dtype: float32}
