format: 1
dialect: onnx

helpers:
  folded_groups(x, axes):
    doc: For each element of a reduction's result, the elements of x that go into it.
    let:
      inner: positions([dim if at in axes else 1 for at, dim in enumerate(x.shape)])
    return: >-
      unknown if not known(followed(x)) else [x.value] if len(axes) == x.rank
      else [[element(x, [a + b for a, b in zip(outer, offset)]) for offset in inner]
            for outer in positions(reduced_shape(x.shape, axes, True))]

  running_groups(x, axis, exclusive, reverse):
    doc: For each element of a scan's result, the elements of x that go into it.
    return: >-
      [[element(x, with_size(at, axis, step))
        for step in (range(at[axis] + exclusive, x.shape[axis]) if reverse else range(at[axis] + 1 - exclusive))]
       for at in positions(x.shape)]

  finite_or_zero(x):
    doc: What to take out of exponents. An infinity would leave NaN behind.
    return: prim.stop_gradient(prim.where(prim.abs(x) == inf, 0, x))

templates:
  reduction:
    types: {T: wide_numbers_1}
    inputs: {data: T}
    attrs:
      axes: {type: "list[int]", default: null, operand: int64, ranks: [1]}
      keepdims: {type: bool, default: true}
    let:
      folds_all: not axes
      folded: range(data.rank) if folds_all else axes_in(axes or [], data.rank)
      exact: reduced_shape(data.shape, folded, keepdims)
      # Axes whose values are not known still tell the rank.
      shape: exact if known(exact) else [] if folds_all and not keepdims else [unknown] * (data.rank - len(folded))
      groups: folded_groups(data, folded)
      x: widened(data)
    require:
      - use: folded
    outputs:
      reduced: {shape: shape, dtype: T}
    flops: data.numel
    variants:
      - {since: 13, types: {T: wide_numbers_13}}
      - since: 18
        operands: [data, axes]
        attrs:
          noop_with_empty_axes: {type: bool, default: false}
        let: {folds_all: not axes and not noop_with_empty_axes}

  extreme_reduction:
    extends: reduction
    let:
      from_extremes: known(data.extremes) and prod(shape) == 1 and data.numel > 0
    variants:
      - {since: 12, types: {T: [wide_numbers_1, int8, uint8]}}
      - {since: 13, types: {T: [wide_numbers_13, int8, uint8]}}
      - {since: 20, types: {T: [wide_numbers_13, int8, uint8, bool]}}

  log_reduction:
    extends: reduction
    let: {x: as_real(data)}
    variants:
      - {since: 28, types: {T: floats}}

  arg_reduction:
    types: {T: numbers_1}
    inputs: {data: T}
    attrs:
      axis: {type: int, default: 0}
      keepdims: {type: bool, default: true}
    let:
      at: axis_in(axis, data.rank)
      found: first_extreme(data, at, function)
    require:
      - id: empty-axis
        that: data.shape[at] > 0 or is_empty(without_axes(data.shape, [at]))
        else: axis {axis} of {data} is empty, so it has no {function}
    outputs:
      reduced: {shape: "reduced_shape(data.shape, [at], keepdims)", dtype: int64}
    compute:
      reduced: prim.reshape(found, reduced.shape)
    flops: data.numel
    variants:
      - since: 12
        attrs:
          select_last_index: {type: bool, default: false}
        let:
          found: >-
            data.shape[at] - 1 - first_extreme(prim.flip(data, [at]), at, function) if select_last_index
            else first_extreme(data, at, function)
      - {since: 13, types: {T: numbers}}

  cumulative:
    types: {T: wide_numbers_13}
    inputs: {x: T}
    attrs:
      axis: {type: int, operand: indices, ranks: [0, 1]}
      exclusive: {type: int, default: 0, choices: [0, 1]}
      reverse: {type: int, default: 0, choices: [0, 1]}
    operands: [x, axis]
    let:
      at: axis_in(axis, x.rank)
      groups: running_groups(x, at, exclusive, reverse) if x.numel <= 16 else unknown
    require:
      - use: at

ops:
  ReduceSum:
    extends: reduction
    doc: The sum over the axes. With no axes it is over all of them, or with noop_with_empty_axes over none.
    outputs:
      reduced: {shape: shape, dtype: T, value: "[sum(group) for group in order_free(groups, T)]"}
    compute:
      reduced: prim.cast(prim.reduce(x, folded, 'sum', keepdims), T)
    variants:
      - since: 13
        operands: [data, axes]
        attrs:
          noop_with_empty_axes: {type: bool, default: false}
        let: {folds_all: not axes and not noop_with_empty_axes}
    examples:
      - given: {data: "float32[a, b, c]", axes: "int64[2] = [0, -1]", keepdims: 0}
        gives: ["float32[b]"]
      - given: {data: "int64[2, 2] = [a, 1, b, 2]", axes: [0]}
        gives: ["int64[1, 2] = [a + b, 3]"]
      - given: {data: "float32[2, 3]", noop_with_empty_axes: 1}
        gives: ["float32[2, 3]"]
      - given: {data: "float32[2, 3, 4]", axes: "int64[1]", keepdims: 0}
        gives: ["float32[-1, -1]"]
      - given: {data: "float32[2, 1]", axes: "int64[k]"}
        gives: ["float32[-1, 1]"]
      - given: {data: "float32[...]", keepdims: 0}
        gives: ["float32[]"]
      - given: {data: "float32[2]", axes: [1]}
        breaks: axis-range

  ReduceProd:
    extends: reduction
    doc: The product over the axes.
    outputs:
      reduced: {shape: shape, dtype: T, value: "[prod(group) for group in order_free(groups, T)]"}
    compute:
      reduced: prim.cast(prim.reduce(x, folded, 'prod', keepdims), T)
    examples:
      - given: {data: "int64[3] = [a, b, 4]", keepdims: 0}
        gives: ["int64[] = [4 * a * b]"]

  ReduceMax:
    extends: extreme_reduction
    doc: The greatest element over the axes. Over nothing, it is the least that the dtype has.
    outputs:
      reduced:
        shape: shape
        dtype: T
        value: "[data.extremes[1]] if from_extremes else [max(group) for group in groups]"
    compute:
      reduced: prim.reduce(data, folded, 'max', keepdims)
    examples:
      - given: {data: "int64[2] = [n, 3]"}
        gives: ["int64[1] = [max(n, 3)]"]

  ReduceMin:
    extends: extreme_reduction
    doc: The least element over the axes. Over nothing, it is the greatest that the dtype has.
    outputs:
      reduced:
        shape: shape
        dtype: T
        value: "[data.extremes[0]] if from_extremes else [min(group) for group in groups]"
    compute:
      reduced: prim.reduce(data, folded, 'min', keepdims)
    examples:
      - given: {data: "int64[2, 2] = [1, 4, 3, 2]", axes: [1], keepdims: 0}
        gives: ["int64[2] = [1, 2]"]

  ReduceMean:
    extends: reduction
    doc: The mean over the axes. For integers it rounds toward 0.
    let:
      x: prim.cast(data, int64 if T == int32 else uint64) if T in [int32, uint32] else widened(data)
    compute:
      reduced: prim.cast(prim.reduce(x, folded, 'sum', keepdims) / folded_count(data, folded), T)
    examples:
      - given: {data: "float32[b, s, 8]", axes: [-1]}
        gives: ["float32[b, s, 1]"]
        version: 13

  ReduceL1:
    extends: reduction
    doc: The sum of the magnitudes over the axes.
    data: {data: {nonzero: "True"}}
    compute:
      reduced: prim.cast(prim.reduce(prim.abs(x), folded, 'sum', keepdims), T)
    examples:
      - {given: {data: "float32[n, 4]"}, gives: ["float32[1, 1]"]}

  ReduceSumSquare:
    extends: reduction
    doc: The sum of the squares over the axes.
    compute:
      reduced: prim.cast(prim.reduce(x * x, folded, 'sum', keepdims), T)
    examples:
      - {given: {data: "float32[n, 4]", axes: [0]}, gives: ["float32[1, 4]"]}

  ReduceL2:
    extends: reduction
    doc: The root of the sum of the squares over the axes.
    let: {x: as_real(data)}
    data: {data: {nonzero: "True"}}
    compute:
      reduced: prim.cast(root_of_squares(prim.reduce(x * x, folded, 'sum', keepdims)), T)
    examples:
      - {given: {data: "float32[n, 4]", axes: [1]}, gives: ["float32[n, 1]"]}

  ReduceLogSum:
    extends: log_reduction
    doc: The logarithm of the sum over the axes.
    data: {data: {above: "0"}}
    compute:
      reduced: prim.cast(prim.log(prim.reduce(x, folded, 'sum', keepdims)), T)
    examples:
      - {given: {data: "float32[n, 4]", keepdims: 0}, gives: ["float32[]"]}

  ReduceLogSumExp:
    extends: log_reduction
    doc: The logarithm of the sum of the exponentials over the axes, without their overflow.
    let:
      top: finite_or_zero(prim.reduce(x, folded, 'max', True))
    compute:
      reduced: prim.reshape(prim.cast(top + prim.log(prim.reduce(prim.exp(x - top), folded, 'sum', True)), T), shape)
    examples:
      - {given: {data: "float32[n, 4]", axes: [1], keepdims: 0}, gives: ["float32[n]"]}

  ArgMax:
    extends: arg_reduction
    doc: Where the greatest element along the axis first stands, or last.
    let: {function: "'max'"}
    examples:
      - {given: {data: "float32[n, 4]", axis: -1, keepdims: 0}, gives: ["int64[n]"]}
      - {given: {data: "float32[0, 4]"}, breaks: empty-axis}

  ArgMin:
    extends: arg_reduction
    doc: Where the least element along the axis first stands, or last.
    let: {function: "'min'"}
    examples:
      - {given: {data: "float32[3, n]", select_last_index: 1}, gives: ["int64[1, n]"]}

  CumSum:
    extends: cumulative
    doc: The running sum along the axis, from its start or its end. With exclusive, an element leaves itself out.
    since: 11
    types: {T: [wide_integers, float32, float64]}
    outputs:
      y: {shape: x.shape, dtype: T, value: "[sum(group) for group in order_free(groups, T)]"}
    compute:
      y: prim.cast(running_total(widened(x), at, 'sum', exclusive, reverse), T)
    variants:
      - {since: 14, types: {T: wide_numbers_13}}
    examples:
      - given: {x: "int64[3] = [a, b, 2]", axis: "int32[] = [0]"}
        gives: ["int64[3] = [a, a + b, a + b + 2]"]
      - given: {x: "int64[3] = [a, b, 2]", axis: -1, exclusive: 1, reverse: 1}
        gives: ["int64[3] = [b + 2, 2, 0]"]
      - given: {x: "float32[]", axis: 0}
        breaks: axis-range

  CumProd:
    extends: cumulative
    doc: As CumSum, with products.
    since: 26
    outputs:
      y: {shape: x.shape, dtype: T, value: "[prod(group) for group in order_free(groups, T)]"}
    compute:
      y: prim.cast(running_total(widened(x), at, 'prod', exclusive, reverse), T)
    examples:
      - given: {x: "int64[3] = [a, b, 2]", axis: 0, exclusive: 1}
        gives: ["int64[3] = [1, a, a * b]"]

  LogCumSumExp:
    extends: of_x_22
    doc: The logarithm of the running sum of exponentials along the axis, without their overflow.
    since: 29
    attrs:
      axis: {type: int, default: 0}
    let:
      at: axis_in(axis, X.rank)
    require:
      - use: at
    compute:
      Y: prim.cast(running_logsumexp(x, at, 1), T)
    examples:
      - {given: {X: "float32[n, 4]", axis: 1}, gives: ["float32[n, 4]"]}
