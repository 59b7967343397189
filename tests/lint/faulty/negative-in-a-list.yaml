format: 1
dialect: demo

ops:
  op:
    inputs: {x: floats}
    attrs: {pads: "list[int]"}
    require:
      - {id: count, that: len(pads) == 2 * x.rank}
      - id: pads
        that: all(pad >= 0 for pad in pads[:6])  # sound: that: all(pad >= 0 for pad in pads)
    outputs:
      out:
        shape: "[dim + pads[2 * at] + pads[2 * at + 1] for at, dim in enumerate(x.shape)]"  # finds: negative-dim
        dtype: x.dtype
