format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    attrs: {taps: int, stride: int, padding: int, dilation: int}
    require:
      - {id: rank, that: x.rank == 3}
      - {id: settings, that: taps >= 1 and stride >= 1 and padding >= 0 and dilation >= 1}
      - id: fits
        that: x.shape[2] + 2 * padding >= taps  # sound: that: x.shape[2] + 2 * padding > dilation * (taps - 1)
    outputs:
      out:
        shape: x.shape[:2] + [(x.shape[2] + 2 * padding - dilation * (taps - 1) - 1) // stride + 1]  # finds: negative-dim
        dtype: x.dtype
