format: 1
dialect: prim

helpers:
  first_extreme(x, at, function):
    doc: Where the least or greatest element first stands. A NaN counts as both.
    let:
      best: prim.reduce(x, [at], function, True)
      hit: (x == best) | prim.isnan(x) if x.dtype in floats else x == best
    return: prim.reduce(prim.where(hit, prim.iota_along(x.shape, at), x.shape[at]), [at], 'min', True)

ops:
  fold:
    doc: >-
      Folds x down to a shape of the same rank: each axis that the shape has as 1 is folded. Over nothing, the
      result is the function's identity. Ties of max and min share the gradient.
    types: {T: computable}
    inputs: {x: T}
    attrs:
      shape: list[int]
      function: {type: str, choices: [sum, prod, max, min]}
    let:
      ties: prim.cast(x == out, T)
      # An axis that keeps its size is left out, so that it need not be known whether that size is 1.
      folded: "[at for at, dim in enumerate(shape) if (fixed(dim) and dim == 1) or dim != x.shape[at]]"
    require:
      - use: one_for_each_axis(x, [shape])
      - use: spreads_to(shape, x.shape)
    outputs:
      out: {shape: shape, dtype: T}
    kernel:
      kind: reduce
      complex: >-
        prim.as_complex(prim.fold(prim.as_real(x), shape + [2], function)) if function == 'sum'
        else complex_fold(x, folded) if function == 'prod' else unsupported('complex numbers have no order')
    grad:
      x: >-
        prim.expand(out_grad, x.shape) if function == 'sum'
        else out_grad * product_of_others(x, folded) if function == 'prod'
        else ties * out_grad / prim.fold(ties, shape, 'sum')
    flops: x.numel
    examples:
      - given: {x: "float32[n, 4]", shape: [1, 4], function: sum}
        gives: ["float32[1, 4]"]
      - given: {x: "float32[6]", shape: [2], function: sum}
        breaks: broadcast

  reduce:
    doc: Folds the axes, and with `keep` leaves each as a 1. With no axes, nothing is folded.
    types: {T: computable}
    inputs: {x: T}
    attrs:
      axes: list[int]
      function: {type: str, choices: [sum, prod, max, min]}
      keep: {type: bool, default: false}
    let:
      folded: axes_in(axes, x.rank)
      kept: prim.fold(x, reduced_shape(x.shape, folded, True), function)
    require:
      - use: folded
    outputs:
      out: {shape: "reduced_shape(x.shape, folded, keep)", dtype: T}
    compute:
      out: kept if keep else prim.reshape(kept, out.shape)
    flops: x.numel
    examples:
      - given: {x: "float32[a, b, c]", axes: [-1, 0], function: max}
        gives: ["float32[b]"]

  sum_to:
    doc: Undoes a broadcast. Which axes are summed need not be known before the run.
    types: {T: [numbers, complexes]}
    inputs: {x: T}
    attrs: {shape: "list[int]"}
    require:
      - use: spreads_to(shape, x.shape)
    outputs:
      out: {shape: shape, dtype: T}
    compute:
      out: prim.reshape(prim.fold(x, padded_shape(shape, x.rank), 'sum'), shape)
    grad:
      x: prim.expand(out_grad, x.shape)
    flops: 0 if out.numel == x.numel else x.numel
    examples:
      - given: {x: "float32[2, n, 4]", shape: [m, 1]}
        gives: ["float32[m, 1]"]

  arg_reduce:
    doc: The position of the first least or greatest element along an axis, which is left as a 1.
    inputs: {x: runnable}
    attrs:
      axis: int
      function: {type: str, choices: [max, min]}
    let:
      at: axis_in(axis, x.rank)
    require:
      - id: empty-axis
        that: x.shape[at] > 0 or is_empty(without_axes(x.shape, [at]))
        else: axis {axis} of x is empty, so it has no {function}
    outputs:
      out: {shape: "with_size(x.shape, at, 1)", dtype: int64}
    compute:
      out: first_extreme(x, at, function)
    flops: x.numel

  softmax:
    doc: exp(x), scaled to add up to 1 along an axis.
    types: {T: floats}
    inputs: {x: T}
    attrs: {axis: int}
    let:
      at: axis_in(axis, x.rank)
      shifted: x - prim.stop_gradient(prim.reduce(x, [at], 'max', True))
      total: prim.reduce(prim.exp(shifted), [at], 'sum', True)
    require:
      - use: at
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: prim.exp(shifted) * (1 / total)
    grad:
      x: out * (out_grad - prim.reduce(out_grad * out, [at], 'sum', True))

  log_softmax:
    extends: softmax
    doc: The logarithm of softmax, without its underflow.
    let:
      tops: prim.cast(shifted == 0, T)
      # The total less 1. It is summed without that 1, so that a probability near 1 keeps its digits.
      excess: prim.reduce(prim.exp(shifted) - tops, [at], 'sum', True) + (prim.reduce(tops, [at], 'sum', True) - 1)
    compute:
      out: shifted - prim.log1p(excess)
    grad:
      x: out_grad - prim.exp(out) * prim.reduce(out_grad, [at], 'sum', True)

  first_max:
    doc: The greatest element over `count` axes from `axis` on. Of equal ones, the first alone gets the gradient.
    types: {T: numbers}
    inputs: {x: T}
    attrs: {axis: int, count: int}
    let:
      lines: prim.reshape(x, x.shape[:axis] + [prod(x.shape[axis:axis + count])] + x.shape[axis + count:])
      winners: prim.iota_along(lines.shape, axis) == first_extreme(lines, axis, 'max')
    require:
      - id: axis-range
        that: axis >= 0 and 1 <= count <= x.rank - axis
        else: there are no {count} axes from {axis} on in a rank of {x.rank}
    outputs:
      out: {shape: "x.shape[:axis] + x.shape[axis + count:]", dtype: T}
    compute:
      out: prim.reduce(x, range(axis, axis + count), 'max')
    grad:
      x: prim.reshape(prim.where(winners, prim.reshape(out_grad, with_size(lines.shape, axis, 1)), 0), x.shape)
    examples:
      - given: {x: "float32[n, 2, 3, 4]", axis: 1, count: 2}
        gives: ["float32[n, 4]"]
      - given: {x: "float32[2]", axis: 0, count: 2}
        breaks: axis-range
