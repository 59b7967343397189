format: 1
dialect: demo

ops:
  op:
    inputs: {x: [float64]}
    require:
      - {id: rank, that: x.rank == 3}
      - id: count
        that: x.numel <= 2**31  # sound: that: x.numel < 2**31
    outputs:
      out:
        shape: "[2**31 - 1 - x.numel]"  # finds: negative-dim
        dtype: float64
