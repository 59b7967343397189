format: 1
dialect: demo

ops:
  op:
    inputs: {count: [int64]}
    require:
      - {id: rank, that: count.rank == 0}
      - id: count
        that: count.value[0] >= 0  # sound: that: count.value[0] >= 1
    outputs:
      out:
        shape: "[count.value[0] - 1]"  # finds: negative-dim
        dtype: float32
