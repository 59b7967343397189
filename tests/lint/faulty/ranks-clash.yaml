format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats, y: floats}
    require:
      - {id: x-rank, that: x.rank == 2}
      - id: y-rank
        that: y.rank == 1  # sound: that: y.rank <= 2
      - {id: shapes, that: x.shape == y.shape}  # finds: never-holds
    outputs:
      out: {shape: x.shape, dtype: x.dtype}
