format: 1
dialect: paddle

# What stands between a backward pass and an optimizer: clipping, loss scaling, and the search for NaNs.
helpers:
  if_all_finite(strays, result):
    require:
      - id: finite
        that: strays.value[0] == 0
        else: the tensor holds a NaN or an infinity
    return: result

ops:
  clip_by_norm:
    doc: x, scaled down so that the root of the sum of its squares is at most max_norm.
    types: {T: floats}
    inputs: {x: T}
    attrs: {max_norm: float}
    require:
      - id: max-norm
        that: max_norm > 0
        else: max_norm must be above 0, not {max_norm}
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: prim.cast(widened(x) * (max_norm / prim.maximum(euclidean_norm(widened(x)), max_norm)), T)
    flops: 3 * x.numel
    examples:
      - {given: {x: "float32[n, 3]", max_norm: 1}, gives: ["float32[n, 3]"]}
      - {given: {x: "float32[3]", max_norm: 0}, breaks: max-norm}

  check_numerics:
    doc: >-
      How many elements are NaN, infinite and 0; and the greatest, the least and the mean. The first two of those pass
      over NaNs, unless one comes first. At level 0 and with no output_dir, a NaN or an infinity ends the run. Nothing
      is printed or written.
    inputs: {tensor: floats}
    attrs:
      op_type: {type: str, default: ""}
      var_name: {type: str, default: ""}
      check_nan_inf_level: {type: int, default: 0}
      stack_height_limit: {type: int, default: -1}
      output_dir: {type: str, default: ""}
    let:
      flat: prim.reshape(widened(tensor), [tensor.numel])
      nans: count_true(prim.isnan(flat))
      infinities: count_true(prim.abs(flat) == inf)
      counts: stacked_along([nans, infinities, count_true(flat == 0)], 0)
      ordered: prim.where(prim.isnan(flat), prim.narrow(flat, 0, 0, 1), flat)
      figures: >-
        [prim.reduce(ordered, [0], 'max'), prim.reduce(ordered, [0], 'min'), prim.reduce(flat / tensor.numel, [0], 'sum')]
    outputs:
      stats: {shape: "[3]", dtype: int64}
      values: {shape: "[3]", dtype: float32}
    compute:
      stats: if_all_finite(nans + infinities, counts) if check_nan_inf_level == 0 and output_dir == '' else counts
      values: prim.cast(stacked_along(figures, 0), float32) if tensor.numel > 0 else prim.full([3], 0, float32)
    flops: 6 * tensor.numel
    examples:
      - {given: {tensor: "float16[n, 3]"}, gives: ["int64[3]", "float32[3]"]}

  check_finite_and_unscale:
    doc: Each tensor over the scale, and whether any of them holds an infinity or a NaN.
    aliases: [check_finite_and_unscale_]
    inputs:
      x: {type: floats, list: true}
      scale: floats
    let:
      strays: "[count_true(prim.isnan(one - one)) for one in x]"
    require:
      - use: single_numbers([scale], ['scale'])
    data: {scale: {above: "0"}}
    outputs:
      out: {for: one in x, shape: one.shape, dtype: one.dtype}
      found_infinite: {shape: "[1]", dtype: bool}
    compute:
      out: "[prim.cast(widened(one) / as_scalar(scale, working_dtype(one.dtype)), one.dtype) for one in x]"
      found_infinite: sum([prim.full([1], 0, int64)] + strays) > 0
    flops: sum(one.numel for one in x)
    examples:
      - {given: {x: ["float16[2]", "float16[n]"], scale: "float32[1]"}, gives: ["float16[2]", "float16[n]", "bool[1]"]}

  update_loss_scaling:
    doc: >-
      Zeroes the tensors if an infinity was found, and counts the good or the bad steps in a row. After so many, the
      scaling grows or shrinks by its ratio; it stays finite and at least 1.
    aliases: [update_loss_scaling_]
    inputs:
      x: {type: floats, list: true}
      found_infinite: bool
      prev_loss_scaling: [float32, float64]
      in_good_steps: int32
      in_bad_steps: int32
    attrs:
      incr_every_n_steps: int
      decr_every_n_nan_or_inf: int
      incr_ratio: float
      decr_ratio: float
      stop_update: {type: bool, default: false}
    operands: [x, found_infinite, prev_loss_scaling, in_good_steps, in_bad_steps, stop_update]
    let:
      found: prim.reshape(found_infinite, [])
      good: prim.where(found, 0, prim.reshape(in_good_steps, []) + 1)
      bad: prim.where(found, prim.reshape(in_bad_steps, []) + 1, 0)
      grows: (good == stored(incr_every_n_steps, int32)) & (good != 0)
      shrinks: (bad == stored(decr_every_n_nan_or_inf, int32)) & found
      grown: prev_loss_scaling * incr_ratio
      scaling: >-
        prim.where(shrinks, prim.maximum(prev_loss_scaling * decr_ratio, 1),
                   prim.where(grows & (prim.abs(grown) < inf), grown, prev_loss_scaling))
    require:
      - use: >-
          single_numbers([found_infinite, prev_loss_scaling, in_good_steps, in_bad_steps],
                         ['found_infinite', 'prev_loss_scaling', 'in_good_steps', 'in_bad_steps'])
    outputs:
      out: {for: one in x, shape: one.shape, dtype: one.dtype}
      loss_scaling: {shape: "[1]", dtype: prev_loss_scaling.dtype}
      out_good_steps: {shape: "[1]", dtype: int32}
      out_bad_steps: {shape: "[1]", dtype: int32}
    compute:
      out: "[prim.where(found, 0, one) for one in x]"
      loss_scaling: prim.reshape(prev_loss_scaling if stop_update else scaling, [1])
      out_good_steps: prim.reshape(in_good_steps if stop_update else prim.where(grows, 0, good), [1])
      out_bad_steps: prim.reshape(in_bad_steps if stop_update else prim.where(shrinks, 0, bad), [1])
    flops: "0"
    examples:
      - given:
          {x: ["float32[n]"], found_infinite: "bool[1]", prev_loss_scaling: "float32[1]", in_good_steps: "int32[1]",
           in_bad_steps: "int32[1]", incr_every_n_steps: 3, decr_every_n_nan_or_inf: 2, incr_ratio: 2, decr_ratio: 0.5}
        gives: ["float32[n]", "float32[1]", "int32[1]", "int32[1]"]
      - given:
          {x: ["float32[n]"], found_infinite: "bool[]", prev_loss_scaling: "float32[]", in_good_steps: "int32[]",
           in_bad_steps: "int32[1, 1]", incr_every_n_steps: 3, decr_every_n_nan_or_inf: 2, incr_ratio: 2, decr_ratio: 0.5}
        gives: ["float32[n]", "float32[1]", "int32[1]", "int32[1]"]
