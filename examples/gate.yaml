format: 1
dialect: demo

ops:
  gate:
    doc: The first half of the last axis, times the sigmoid of the second half.
    types: {T: floats}
    inputs: {x: T}
    let:
      half: x.shape[-1] // 2
      signal: prim.narrow(x, -1, 0, half)
      opening: prim.sigmoid(prim.narrow(x, -1, half, half))
    require:
      - id: rank
        that: x.rank >= 1
        else: x needs an axis to halve
      - id: even
        that: x.shape[-1] % 2 == 0
        else: the last axis has the odd size {x.shape[-1]}
    outputs:
      out: {shape: "x.shape[:-1] + [half]", dtype: T}
    compute:
      out: signal * opening
    flops: 2 * out.numel
    examples:
      - given: {x: "float32[n, 6]"}
        gives: ["float32[n, 3]"]
      - given: {x: "float32[5]"}
        breaks: even
