format: 1
dialect: paddle

helpers:
  running(x, at, function, exclusive, reverse):
    doc: A running sum or product along an axis. An exclusive one leaves each element out of its own result.
    let:
      identity: 0 if function == 'sum' else 1
      terms: shifted_along(x, at, -1 if reverse else 1, identity) if exclusive else x
    return: scan_back(terms, at, function) if reverse else prim.scan(terms, at, function)

ops:
  cumsum:
    doc: The running sum along an axis, or with flatten along all of x as a vector.
    aliases: [cumsum_]
    types: {T: real_numbers}
    inputs: {x: T}
    attrs:
      axis: {type: int, default: -1, operand: indices}
      flatten: {type: bool, default: false}
      exclusive: {type: bool, default: false}
      reverse: {type: bool, default: false}
    operands: [x, axis]
    let:
      lined_up: "[x.numel] if flatten or x.rank == 0 else x.shape"
      at: axis_in(axis, len(lined_up))
    require:
      - use: at
    outputs:
      out: {shape: lined_up if flatten else x.shape, dtype: T}
    compute:
      out: prim.reshape(running(prim.reshape(x, lined_up), at, 'sum', exclusive, reverse), out.shape)
    examples:
      - {given: {x: "int32[n, 3]", axis: 0}, gives: ["int32[n, 3]"]}
      - {given: {x: "float32[n, 3]", flatten: true}, gives: ["float32[3 * n]"]}
      - {given: {x: "float32[]", axis: 1}, breaks: axis-range}

  cumprod:
    extends: same_shape
    doc: The running product along the axis dim.
    aliases: [cumprod_]
    types: {T: real_numbers}
    attrs:
      dim: int
      exclusive: {type: bool, default: false}
      reverse: {type: bool, default: false}
    let:
      at: axis_in(dim, max(x.rank, 1))
    require:
      - use: at
    compute:
      out: prim.reshape(running(prim.reshape(x, x.shape or [1]), at, 'prod', exclusive, reverse), x.shape)
    examples:
      - {given: {x: "float32[n, 3]", dim: -1}, gives: ["float32[n, 3]"]}
