format: 1
dialect: paddle

templates:
  running_extreme:
    types: {T: real_numbers}
    inputs: {x: T}
    attrs:
      axis: {type: int, default: -1}
      dtype: {type: dtype, default: int64, choices: [int32, int64]}
    let:
      at: axis_in(axis, max(x.rank, 1))
      rows: prim.reshape(x, x.shape or [1])
      best: prim.scan(rows, at, function)
      winners: prim.scan(prim.where((rows == best) | (rows != rows), prim.iota_along(rows.shape, at), 0), at, 'max')
    require:
      - use: at
    data: {x: {distinct: "True"}}
    outputs:
      out: {shape: x.shape, dtype: T}
      indices: {shape: x.shape, dtype: dtype}
    compute:
      out: prim.reshape(best, x.shape)
      indices: prim.cast(prim.reshape(winners, x.shape), dtype)

ops:
  cumsum:
    doc: The running sum along an axis, or with flatten along all of x as a vector.
    aliases: [cumsum_]
    types: {T: all_numbers}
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
      out: prim.reshape(running_total(prim.reshape(x, lined_up), at, 'sum', exclusive, reverse), out.shape)
    examples:
      - {given: {x: "int32[n, 3]", axis: 0}, gives: ["int32[n, 3]"]}
      - {given: {x: "float32[n, 3]", flatten: true}, gives: ["float32[3 * n]"]}
      - {given: {x: "float32[]", axis: 1}, breaks: axis-range}

  logcumsumexp:
    extends: cumsum
    doc: log(cumsum(exp(x))), without overflow or underflow.
    types: {T: floats}
    operands: [x]
    let:
      step: -1 if reverse else 1
      rows: prim.reshape(widened(x), lined_up)
      terms: shifted_along(rows, at, step, -inf) if exclusive else rows
    compute:
      out: prim.cast(prim.reshape(running_logsumexp(terms, at, step), out.shape), T)
    examples:
      - {given: {x: "float32[n, 3]", axis: 0}, gives: ["float32[n, 3]"]}

  cumprod:
    extends: same_shape
    doc: The running product along the axis dim.
    aliases: [cumprod_]
    types: {T: all_numbers}
    attrs:
      dim: int
      exclusive: {type: bool, default: false}
      reverse: {type: bool, default: false}
    let:
      at: axis_in(dim, max(x.rank, 1))
    require:
      - use: at
    compute:
      out: prim.reshape(running_total(prim.reshape(x, x.shape or [1]), at, 'prod', exclusive, reverse), x.shape)
    examples:
      - {given: {x: "float32[n, 3]", dim: -1}, gives: ["float32[n, 3]"]}

  cummax:
    extends: running_extreme
    doc: The greatest element so far along an axis, and the last position where it stood.
    let: {function: "'max'"}
    examples:
      - {given: {x: "float32[n, 3]"}, gives: ["float32[n, 3]", "int64[n, 3]"]}

  cummin:
    extends: running_extreme
    doc: The least element so far along an axis, and the last position where it stood.
    let: {function: "'min'"}
    examples:
      - {given: {x: "float32[n, 3]"}, gives: ["float32[n, 3]", "int64[n, 3]"]}
