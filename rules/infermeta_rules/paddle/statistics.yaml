format: 1
dialect: paddle

helpers:
  bucket_totals(buckets, weights, count):
    return: prim.scatter(prim.full([count], 0, weights.dtype), buckets, weights, 0, 'sum')

  axes_last(rank, axes):
    return: without_axes(range(rank), axes) + [at for at in range(rank) if at in axes]

templates:
  # An heir names the `axes`. Each row of `lines` holds the elements behind one result.
  order_statistic:
    types: {T: [floats, int32, int64]}
    inputs: {x: T}
    let:
      shape: reduced_shape(x.shape, axes, keepdim)
      size: folded_count(x, axes)
      turned: prim.transpose(x, axes_last(x.rank, axes))
      lines: prim.reshape(turned, [prod(shape), size])
      places: prim.argsort(lines, 1)
    data:
      x: {distinct: "True"}
    outputs:
      out: {shape: shape, dtype: T}
    flops: x.numel

  # One element of each line, and its place.
  picking_one:
    extends: order_statistic
    let:
      axes: reduced_axes(x, [axis], False)
    outputs:
      indices: {shape: shape, dtype: int64}

  # An heir gives the ranks `low` and `high` of the middle elements, and the places that are `reported` for them.
  middle:
    extends: order_statistic
    attrs:
      axis: {type: "list[int]", default: []}
      keepdim: {type: bool, default: true}
      mode: {type: str, default: avg, choices: [avg, min]}
    let:
      axes: reduced_axes(x, axis, False)
      numbers_in_line: prim.reduce(prim.cast(lines == lines, int64), [1], 'sum', True)
      picked: prim.gather(places, prim.concat([low, high], 1) if mode == 'avg' else low, 1)
      values: prim.gather(widened(lines), picked, 1)
      lower: prim.narrow(values, 1, 0, 1)
      middle: prim.where(low == high, lower, prim.reduce(values, [1], 'sum', True) / 2) if mode == 'avg' else lower
      at_middle: prim.scatter(prim.full(lines.shape, 0, int64), picked, prim.cast(reported >= 0, int64), 1, 'max') > 0
      is_equal: lines == prim.reshape(out, [prod(shape), 1])
      sharers: prim.cast(prim.where(prim.reduce(is_equal, [1], 'max', True), is_equal, at_middle) if mode == 'avg' else at_middle, T)
      shares: sharers * prim.reshape(out_grad, [prod(shape), 1]) / prim.maximum(prim.reduce(sharers, [1], 'sum', True), 1)
    outputs:
      medians: {shape: "shape + [2] if mode == 'avg' else shape", dtype: int64}
    compute:
      out: prim.full(shape, nan if T in floats else lowest(T), T) if size == 0 else prim.cast(prim.reshape(middle, shape), T)
      medians: prim.full(medians.shape, 0, int64) if size == 0 else prim.reshape(reported, medians.shape)
    grad:
      x: prim.full_like(x, 0) if size == 0 else prim.transpose(prim.reshape(shares, turned.shape), order(axes_last(x.rank, axes)))

ops:
  kthvalue:
    extends: picking_one
    doc: The k-th least element along an axis, and where it stands. NaN is the greatest.
    attrs:
      k: {type: int, default: 1}
      axis: {type: int, default: -1}
      keepdim: {type: bool, default: false}
    let:
      picked: prim.narrow(places, 1, k - 1, 1)
    require:
      - id: k-range
        that: 1 <= k <= size
        else: k is {k}, but the axis has {size} elements
    compute:
      out: prim.reshape(prim.gather(lines, picked, 1), shape)
      indices: prim.reshape(picked, shape)
    examples:
      - {given: {x: "float32[n, 3]", k: 2}, gives: ["float32[n]", "int64[n]"]}
      - {given: {x: "float32[2, 3]", k: 4}, breaks: k-range}

  mode:
    extends: picking_one
    doc: The least of the most frequent elements along an axis, and where it last stands. Both are 0 for an empty axis.
    attrs:
      axis: {type: int, default: -1}
      keepdim: {type: bool, default: false}
    let:
      ordered: prim.gather(lines, places, 1)
      rank: prim.iota(size)
      run_start: prim.scan(prim.where(ordered != shifted_along(ordered, 1, 1, 0), rank, 0), 1, 'max')
      picked: prim.gather(places, prim.arg_reduce(rank - run_start, 1, 'max'), 1)
    require:
      - id: empty-axis
        when: keepdim
        that: size >= 1
        else: axis {axis} of {x} is empty, so it cannot be kept
    compute:
      out: prim.full(shape, 0, T) if size == 0 else prim.reshape(prim.gather(lines, picked, 1), shape)
      indices: prim.full(shape, 0, int64) if size == 0 else prim.reshape(picked, shape)
    examples:
      - {given: {x: "float32[n, 3]", axis: 0, keepdim: true}, gives: ["float32[1, 3]", "int64[1, 3]"]}
      - {given: {x: "float32[2, 0]", keepdim: true}, breaks: empty-axis}

  median:
    extends: middle
    doc: >-
      The middle element over the axes, or NaN if there is one; an empty list means all axes. Of an even number, it is
      the mean of the middle two or the lesser. `medians` says where they stand. With avg, ties share the gradient.
    let:
      # NaN is sorted to the end.
      low: prim.where(numbers_in_line < size, numbers_in_line, (size - 1) // 2)
      high: prim.where(numbers_in_line < size, numbers_in_line, size // 2)
      reported: picked
    examples:
      - {given: {x: "float32[n, 3]", axis: [1]}, gives: ["float32[n, 1]", "int64[n, 1, 2]"]}
      - {given: {x: "int64[n, 3]", keepdim: false, mode: min}, gives: ["int64[]", "int64[]"]}

  nanmedian:
    extends: middle
    doc: As median, of the elements that are not NaN. Where there are none, it is NaN and stands at -1.
    let:
      low: prim.maximum(numbers_in_line - 1, 0) // 2
      high: numbers_in_line // 2
      reported: prim.where(numbers_in_line == 0, -1, picked)
    examples:
      - {given: {x: "float32[n, 3, m]", axis: [2, 0], keepdim: false}, gives: ["float32[3]", "int64[3, 2]"]}

  nansum:
    extends: sum
    doc: As sum, with 0 in place of each NaN.
    types: {T: [reals_or_bool, complexes]}
    operands: [x]
    compute: {out: "prim.reduce(prim.cast(prim.where(x != x, 0, x) if T in inexact else x, total), axes, 'sum', keepdim)"}
    examples:
      - {given: {x: "float32[n, 3]", axis: [1]}, gives: ["float32[n]"]}
      - {given: {x: "int32[2] = [3, 4]"}, gives: ["int64[] = [7]"]}

  var:
    extends: folding_axes
    doc: >-
      The sum of the squared distances from the mean over the axes, divided by their number less the correction. It is
      0 if that is negative, and NaN over nothing. `unbiased` has no effect.
    types: {T: floats}
    attrs:
      unbiased: {type: bool, default: true}
      correction: {type: float, default: 1.0}
    let:
      count: prim.full([], folded_count(x, axes), wide.dtype)
      factor: prim.where(count == 0, nan, prim.where(count < correction, 0, 1 / (count - correction)))
      deviation: centred(wide, axes)
      variance: prim.reduce(deviation * deviation, axes, 'sum', keepdim) * factor
    compute: {out: "prim.cast(variance, T)"}
    flops: 4 * x.numel
    examples:
      - {given: {x: "float32[n, 3]", axis: [1]}, gives: ["float32[n]"]}

  std:
    extends: var
    doc: The root of var. Where it is 0, so is its gradient.
    compute: {out: "prim.cast(root_of_squares(variance), T)"}
    examples:
      - {given: {x: "float32[n, 3]", keepdim: true}, gives: ["float32[1, 1]"]}

  bincount:
    doc: How often each of 0, 1, 2 and so on occurs in x, or the total of its weights. There are at least minlength.
    inputs:
      x: indices
      weights: {type: [float32, float64, int32, int64], optional: true}
    attrs:
      minlength: {type: int, default: 0, operand: indices}
    operands: [x, weights, minlength]
    let:
      dtype: int64 if weights is None else float32 if weights.dtype == float32 else float64
      least: max(minlength, min(x.numel, 1))
      amounts: prim.full(x.shape, 1, dtype) if weights is None else prim.cast(weights, dtype)
    require:
      - use: laid_out_as('x', x, 'samples')
      - use: shaped_as('weights', weights, x.shape)
      - id: negative-count
        that: minlength >= 0
        else: minlength is {minlength}, which is below 0
    data:
      x: {min: "0"}
    sizes:
      length: {min: least, from: "prim.maximum(prim.cast(prim.reduce(x, [0], 'max'), int64) + 1, least)"}
    outputs:
      out: {shape: "[length]", dtype: dtype}
    compute:
      out: bucket_totals(counted_from_front(x, length), amounts, length)
    flops: x.numel
    examples:
      - {given: {x: "int32[n]", weights: "int32[n]"}, gives: ["float64[-1]"]}
      - {given: {x: "int32[2]", minlength: -1}, breaks: negative-count}

  histogram:
    doc: >-
      How many elements, or how much weight, fall in each of the equal bins from min to max. If those are equal, the
      bins span the data, or reach 1 to each side of its only value. A density has an integral of 1.
    types: {T: [float32, float64, int32, int64]}
    inputs:
      input: T
      weight: {type: T, optional: true}
    attrs:
      bins: {type: int, default: 100}
      min: {type: float, default: 0.0}
      max: {type: float, default: 0.0}
      density: {type: bool, default: false}
    let:
      dtype: float32 if density or weight is not None else int64
      line: prim.reshape(input, [input.numel])
      # Paddle holds the ends as float32, and then casts them to the dtype of the input.
      given: "[prim.cast(prim.full([], end, float32), T) for end in [min, max]]"
      found: >-
        [prim.where(given[0] == given[1], prim.reduce(prim.where(line == line, line, neutral), [0], function), end)
         for end, function, neutral in zip(given, ['min', 'max'], [highest(T), lowest(T)])]
      margin: prim.cast(found[0] == found[1], T)
      low: found[0] - margin
      high: found[1] + margin
      span: stopping_at(~(prim.cast(high, float64) - prim.cast(low, float64) < highest(T)), high - low, 'the range is too wide')
      is_inside: (line >= low) & (line <= high)
      offsets: prim.cast(prim.where(is_inside, line - low, 0), T if T in floats else int64)
      bucket: clipped(prim.cast(offsets * bins / prim.cast(span, offsets.dtype), int64), 0, bins - 1)
      amounts: prim.cast(is_inside if weight is None else prim.where(is_inside, prim.reshape(weight, line.shape), 0), dtype)
      totals: bucket_totals(bucket, amounts, bins)
    require:
      - id: no-bins
        that: bins >= 1
        else: there are {bins} bins, but must be at least 1
      - id: range-order
        that: min <= max
        else: min is {min}, which is above max, {max}
      - use: shaped_as('weight', weight, input.shape)
    data:
      weight: {above: "0"}
    outputs:
      out: {shape: "[bins]", dtype: dtype}
    compute:
      out: >-
        prim.full([bins], 0, dtype) if input.numel == 0
        else totals * (bins / prim.cast(span, float32) / total_of(totals)) if density else totals
    flops: input.numel
    examples:
      - {given: {input: "float64[n, 3]", bins: 4}, gives: ["int64[4]"]}
      - {given: {input: "float64[n]", weight: "float64[n]", bins: 4}, gives: ["float32[4]"]}
      - {given: {input: "float32[2]", bins: 0}, breaks: no-bins}
      - {given: {input: "float32[2]", min: 1.0}, breaks: range-order}

backward:
  nansum_grad:
    takes: [x, out_grad]
    gives: [x_grad]
    extends: flagging_full_reductions
    let: {dtype: out_grad.dtype}
