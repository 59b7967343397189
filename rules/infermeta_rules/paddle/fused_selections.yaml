format: 1
dialect: paddle

# Searches, counts and ops on images for which Paddle has only a GPU kernel.
helpers:
  antialiased_axis(x, at, count, scale, cubic, align_corners):
    doc: One axis resampled by a filter that widens as the axis shrinks. The scale is the one that gave the count, or 0.
    let:
      size: x.shape[at]
      step: >-
        prim.full([], size - 1 if count > 1 else 0, x.dtype) / max(count - 1, 1) if align_corners
        else prim.full([], 1 / scale, x.dtype) if scale > 0 else prim.full([], size, x.dtype) / count
      distances: along_axis(prim.iota(size, x.dtype) + 0.5, 0, 2) - (prim.iota(count, x.dtype) + 0.5) * step
      weights: tap_weight(distances / prim.maximum(step, 1), cubic, -0.5)
      totals: prim.reduce(weights, [0], 'sum', True)
    return: prim.swap_axes(product_of(prim.swap_axes(x, at, 3), weights / prim.where(totals == 0, 1, totals)), at, 3)

ops:
  max_with_index:
    doc: The greatest element along an axis, or with flatten in all of x, and where it first stands.
    types: {T: real_numbers}
    inputs: {x: T}
    attrs:
      dim: int
      keepdim: {type: bool, default: false}
      flatten: {type: bool, default: false}
    let:
      function: "'max'"
      named: axis_in(dim, max(x.rank, 1))
      source: prim.reshape(x, [x.numel]) if flatten or x.rank == 0 else x
      at: 0 if flatten else named
      shape: reduced_shape(x.shape, range(x.rank) if flatten else [named], keepdim)
      found: prim.arg_reduce(source, at, function)
    require:
      - use: named
      - use: has_extreme(source, [at])
    data: {x: {distinct: "True"}}
    outputs:
      values: {shape: shape, dtype: T}
      indices: {shape: shape, dtype: int64}
    compute:
      values: prim.reshape(prim.gather(source, found, at), shape)
      indices: prim.reshape(found, shape)
    flops: x.numel
    examples:
      - {given: {x: "float32[n, 3]", dim: -1}, gives: ["float32[n]", "int64[n]"]}
      - {given: {x: "float32[2, 3]", dim: 0, keepdim: true, flatten: true}, gives: ["float32[1, 1]", "int64[1, 1]"]}
      - {given: {x: "float32[2, 0]", dim: 1}, breaks: empty-axis}

  min_with_index:
    extends: max_with_index
    doc: The least element along an axis, or with flatten in all of x, and where it first stands.
    let: {function: "'min'"}

  int_bincount:
    doc: >-
      How often x holds each integer from low up to high, which is left out. dtype is Paddle's number for int32 or
      int64: 7 and 9, or 2 and 3 in its older numbering.
    inputs: {x: indices}
    attrs:
      low: int
      high: int
      dtype: {type: int, choices: [2, 3, 7, 9]}
    let:
      flat: prim.reshape(prim.cast(x, int64), [x.numel])
      # One more bin takes the rest.
      bins: prim.where((flat >= low) & (flat < high), flat - low, high - low)
      counter: int32 if dtype in [2, 7] else int64
    require:
      - id: bounds
        that: low < high
        else: there is no integer from {low} up to {high}
    outputs:
      out: {shape: "[high - low]", dtype: counter}
    compute:
      out: >-
        prim.narrow(prim.scatter(prim.full([high - low + 1], 0, counter), bins, prim.full([x.numel], 1, counter), 0, 'sum'),
                    0, 0, high - low)
    flops: x.numel
    examples:
      - {given: {x: "int32[n, 2]", low: 1, high: 5, dtype: 9}, gives: ["int64[4]"]}

  restrict_nonzero:
    doc: >-
      nonzero for a caller who knows the count. Paddle takes it on trust; here a count that is too low gives the first
      rows, and one that is too high adds rows of 0.
    inputs: {condition: runnable}
    attrs: {total_true_num: int}
    let:
      flat: prim.reshape(prim.cast(condition, bool), [condition.numel])
      rows: prim.minimum(prim.where(flat, prim.scan(prim.cast(flat, int64), 0, 'sum') - 1, total_true_num), total_true_num)
      placed: prim.scatter(prim.full([total_true_num + 1], 0, int64), rows, prim.iota(condition.numel), 0)
      sizes: "[max(dim, 1) for dim in condition.shape]"
      strides: literal([prod(sizes[at + 1:]) for at in range(len(sizes))], [len(sizes)], int64)
    outputs:
      out: {shape: "valid_shape([total_true_num, condition.rank])", dtype: int64}
    compute:
      out: along_axis(prim.narrow(placed, 0, 0, total_true_num), 0, 2) // strides % literal(sizes, [len(sizes)], int64)
    flops: condition.numel
    examples:
      - {given: {condition: "bool[n, 3]", total_true_num: 5}, gives: ["int64[5, 2]"]}

  top_p_sampling:
    doc: >-
      Draws a token for each row of probabilities, among the likeliest that add up to ps, and gives its probability and
      its id. With k above 0 it also gives the k likeliest. Like Paddle, it refuses the default of mode.
    types: {T: floats}
    inputs:
      x: T
      ps: T
      threshold: {type: T, optional: true}
      topp_seed: {type: int64, optional: true}
    attrs:
      seed: {type: int, default: -1}
      k: {type: int, default: 0}
      mode: {type: str, default: truncate}
    require:
      - id: mode
        that: mode in ['truncated', 'non-truncated']
        else: mode is {mode}, but must be truncated or non-truncated
      - use: of_rank('x', x, [2])
      - use: one_for_each('ps', ps, x.shape[0])
      - use: one_for_each('threshold', threshold, x.shape[0])
      - use: one_for_each('topp_seed', topp_seed, x.shape[0])
    outputs:
      out: {shape: "[x.shape[0], 1]", dtype: T}
      ids: {shape: "[x.shape[0], 1]", dtype: int64}
      topk_scores: {when: k > 0, shape: "[x.shape[0], k]", dtype: T}
      topk_ids: {when: k > 0, shape: "[x.shape[0], k]", dtype: int64}
    flops: x.numel
    examples:
      - given: {x: "float32[n, 9]", ps: "float32[n, 1]", k: 2, mode: truncated}
        gives: ["float32[n, 1]", "int64[n, 1]", "float32[n, 2]", "int64[n, 2]"]

  interp_antialias:
    extends: interpolation
    doc: >-
      Resizes images as bilinear_interp does, but widens the filter where they shrink, and scales its weights to add up
      to 1. The cubic filter has a = -0.5.
    types: {T: floats}
    attrs:
      data_format: {type: str, default: NCHW, choices: [NCHW, NHWC]}
      interp_method: {type: str, default: bilinear, choices: [bilinear, bicubic]}
    let:
      space: "2"
      axes: image_axes(2, data_format)[2:]
      gains: scales + [0.0, 0.0]
      once: antialiased_axis(widened(x), axes[0], sizes[0], gains[0], interp_method == 'bicubic', align_corners)
    drop: [space-axes]
    compute:
      output: prim.cast(antialiased_axis(once, axes[1], sizes[1], gains[1], interp_method == 'bicubic', align_corners), T)
    examples:
      - {given: {x: "float32[n, 3, h, w]", out_h: 2, out_w: 3}, gives: ["float32[n, 3, 2, 3]"]}

  decode_jpeg:
    doc: The image, as [channels, height, width], that the bytes of a JPEG file hold.
    inputs: {x: uint8}
    attrs:
      mode: {type: str, choices: [unchanged, gray, rgb]}
    require:
      - use: of_rank('x', x, [1])
    outputs:
      out: {shape: "[1 if mode == 'gray' else 3 if mode == 'rgb' else unknown, unknown, unknown]", dtype: uint8}
    examples:
      - {given: {x: "uint8[n]", mode: rgb}, gives: ["uint8[3, -1, -1]"]}

backward:
  max_with_index_grad: &picked
    takes: [x, values, indices, values_grad]
    gives: [x_grad]
    let:
      # Paddle's op is not told of it. Only then is there one result, from a tensor that the axis does not fold to one.
      flatten: values.rank != (x.rank if keepdim else max(x.rank - 1, 0)) or (keepdim and all(size == 1 for size in values.shape))

  min_with_index_grad: *picked
