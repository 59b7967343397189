format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    let:
      rows: (x.shape[0] + 2 * max(x.shape[1], 3) - 3 * (x.shape[2] - 1) + 7 * x.shape[2]) // 2 + 1
      columns: (x.shape[0] + 2 * max(x.shape[1], 3) - 3 * (x.shape[2] - 1) + 7 * x.shape[2]) // 2 + 1  # finds: duplicate  # sound: columns: rows
    require:
      - {id: rank, that: x.rank == 3}
    outputs:
      out: {shape: "[rows, columns]", dtype: x.dtype}
