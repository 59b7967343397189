format: 1
dialect: prim

helpers:
  front_axis(x, axis):
    doc: A kernel takes its axis counted from the front.
    require:
      - id: axis-range
        that: 0 <= axis < x.rank
        else: there is no axis {axis} in a rank of {x.rank}

  shifted_along(x, axis, count, filler):
    doc: x moved up an axis by `count` places, or down for a negative one. The filler comes in behind it.
    let:
      none: "[0] * x.rank"
    return: prim.border(x, filler, with_size(none, axis, count), with_size(none, axis, -count))

  scan_back(x, axis, function):
    return: prim.flip(prim.scan(prim.flip(x, [axis]), axis, function), [axis])

  product_of_others(x, axes):
    doc: For each element, the product of all the others along the axes. It divides by nothing, so 0 is safe.
    let:
      at: axes[0]
      before: shifted_along(prim.scan(x, at, 'prod'), at, 1, 1)
      after: shifted_along(scan_back(x, at, 'prod'), at, -1, 1)
    return: before * after * product_of_others(prim.reduce(x, [at], 'prod', True), axes[1:]) if axes else 1

  doubled(reach, turn):
    doc: A reach above 0, once it has been doubled so many times.
    return: max(floor(reach * 2.0 ** turn), 1)

  running_product_grad(x, carried, axis, reach):
    doc: >-
      Solves r[i] = carried[i] + x[i] * r[i + reach] along the axis, by doubling the reach. It divides by nothing,
      so 0 is safe.
    return: >-
      loop([[state[0] + state[1] * shifted_along(state[0], axis, -doubled(reach, turn), 0),
             state[1] * shifted_along(state[1], axis, -doubled(reach, turn), 0)]
            for turn in range(63) if doubled(reach, turn) < x.shape[axis]], state=[carried, x])[0]

ops:
  scan:
    doc: The running sum, product, greatest or least along an axis, each element included.
    types: {T: [numbers, complexes]}
    inputs: {x: T}
    attrs:
      axis: int
      function: {type: str, choices: [sum, prod, max, min]}
    let:
      winners: prim.scan(prim.where(x == out, prim.iota_along(x.shape, axis), 0), axis, 'max')
    require:
      - use: front_axis(x, axis)
    outputs:
      out: {shape: x.shape, dtype: T}
    kernel:
      kind: scan
      complex: >-
        prim.as_complex(prim.scan(prim.as_real(x), axis, function)) if function == 'sum'
        else running_complex_product(x, axis) if function == 'prod' else unsupported('complex numbers have no order')
    grad:
      x: >-
        scan_back(out_grad, axis, 'sum') if function == 'sum'
        else shifted_along(out, axis, 1, 1) * running_product_grad(shifted_along(x, axis, -1, 0), out_grad, axis, 1)
        if function == 'prod'
        else prim.scatter(prim.full_like(x, 0), winners, out_grad, axis, 'sum')

  argsort:
    doc: The positions that sort an axis. Equal elements keep their order, and NaN is the greatest.
    inputs: {x: runnable}
    attrs:
      axis: int
      descending: {type: bool, default: false}
    require:
      - use: front_axis(x, axis)
    outputs:
      out: {shape: x.shape, dtype: int64}
    kernel: {kind: argsort}

  true_positions:
    doc: The row-major positions of the elements that are true.
    inputs: {mask: bool}
    let:
      flat: prim.reshape(mask, [mask.numel])
      ranks: prim.scan(prim.cast(flat, int64), 0, 'sum')
      # Each false element lands in one spare place at the end.
      placed: prim.scatter(prim.full([count + 1], 0, int64), prim.where(flat, ranks - 1, count), prim.iota(mask.numel), 0)
    sizes:
      count: {max: mask.numel, from: count_true(mask)}
    outputs:
      out: {shape: "[count]", dtype: int64}
    compute:
      out: prim.narrow(placed, 0, 0, count)
    examples:
      - given: {mask: "bool[2, n]"}
        gives: ["int64[-1]"]
