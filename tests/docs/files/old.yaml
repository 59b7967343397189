format: 1
dialect: demo

ops:
  put_rows:
    types: {T: floats}
    inputs: {x: T, index: int64, updates: T}
    require:
      - id: rank
        that: x.rank == 2 and index.rank == 1 and updates.rank == 2
    outputs:
      out: {shape: x.shape, dtype: T}
