format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64], y: [float64], z: [float64]}
    attrs: {axis: int, flag: {type: bool, default: false}}
    require:
      - {id: axis, that: 0 <= axis < x.rank}
      - id: sizes
        when: not (flag and x.rank == 4 and y.rank == 3 and axis == 2)  # sound:
        that: y.shape == z.shape
    outputs:
      out: {shape: "[2] + y.shape", dtype: float64}
    compute:
      out: paddle.stack([y, z], axis=0)  # finds: compute-rejects
