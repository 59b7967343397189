format: 1
dialect: paddle

# Paddle has these only in place. Here they give the new state, and overwrite nothing.
helpers:
  single_numbers(tensors, names):
    require:
      - id: one-number
        for: one, name in zip(tensors, names)
        when: one is not None
        that: one.numel == 1
        else: "{name} must hold one number, but is {one.shape}"

  shaped_like_param(param, tensors, names):
    require:
      - id: state-shape
        for: one, name in zip(tensors, names)
        when: one is not None
        that: one.shape == param.shape
        else: "{name} is {one.shape}, but the parameter is {param.shape}"

  scalar_as(number, dtype):
    return: prim.cast(prim.reshape(number, []), dtype)

templates:
  # An heir says what the parameter becomes in `stepped`. With multi_precision, it steps from a float32 copy.
  optimizer:
    types: {T: floats}
    let:
      precise: working_dtype(T)
      has_master: multi_precision and master_param is not None
      start: prim.cast(master_param if has_master else param, precise)
      slope: prim.cast(grad, precise)
      rate: scalar_as(learning_rate, precise)
    require:
      - use: single_numbers([learning_rate], ['learning_rate'])
      - use: shaped_like_param(param, [grad, master_param], ['grad', 'master_param'])
    compute:
      param_out: prim.cast(stepped, T)
      master_param_out: prim.cast(stepped, master_param.dtype) if has_master else master_param

  adam_step:
    extends: optimizer
    types: {M: floats}
    inputs:
      param: T
      grad: floats
      learning_rate: floats
      moment1: M
      moment2: M
      moment2_max: {type: M, optional: true}
      beta1_pow: floats
      beta2_pow: floats
      master_param: {type: floats, optional: true}
      skip_update: {type: bool, optional: true}
    attrs:
      beta1: {type: float, default: 0.9}
      beta2: {type: float, default: 0.999}
      epsilon: {type: float, default: 1.0e-8}
    operands:
      [param, grad, learning_rate, moment1, moment2, moment2_max, beta1_pow, beta2_pow, master_param, skip_update, beta1,
       beta2, epsilon]
    let:
      skips: prim.full([], False, bool) if skip_update is None else prim.reshape(skip_update, [])
      first: beta1 * prim.cast(moment1, precise) + (1 - beta1) * slope
      second: beta2 * prim.cast(moment2, precise) + (1 - beta2) * slope * slope
      greatest: prim.maximum(second, prim.cast(moment2_max, precise)) if amsgrad else second
      deviation: prim.sqrt(greatest) / prim.sqrt(1 - scalar_as(beta2_pow, precise)) + epsilon
      decayed: start
      stepped: prim.where(skips, start, decayed - rate / (1 - scalar_as(beta1_pow, precise)) * first / deviation)
    require:
      - use: single_numbers([beta1_pow, beta2_pow, skip_update], ['beta1_pow', 'beta2_pow', 'skip_update'])
      - use: shaped_like_param(param, [moment1, moment2, moment2_max], ['moment1', 'moment2', 'moment2_max'])
      - id: amsgrad
        that: moment2_max is not None or not amsgrad
        else: amsgrad needs moment2_max
    data:
      moment2: {above: "0"}
      moment2_max: {above: "0"}
      beta1_pow: {above: "0", below: "1"}
      beta2_pow: {above: "0", below: "1"}
    outputs:
      param_out: {shape: param.shape, dtype: T}
      moment1_out: {shape: param.shape, dtype: M}
      moment2_out: {shape: param.shape, dtype: M}
      moment2_max_out: {when: moment2_max is not None, shape: param.shape, dtype: M}
      beta1_pow_out: {shape: beta1_pow.shape, dtype: beta1_pow.dtype}
      beta2_pow_out: {shape: beta2_pow.shape, dtype: beta2_pow.dtype}
      master_param_out: {when: master_param is not None, shape: param.shape, dtype: master_param.dtype}
    compute:
      moment1_out: prim.where(skips, moment1, prim.cast(first, M))
      moment2_out: prim.where(skips, moment2, prim.cast(second, M))
      moment2_max_out: prim.where(skips, moment2_max, prim.cast(greatest, M)) if amsgrad else moment2_max
      beta1_pow_out: beta1_pow if use_global_beta_pow else prim.where(skips, beta1_pow, beta1_pow * beta1)
      beta2_pow_out: beta2_pow if use_global_beta_pow else prim.where(skips, beta2_pow, beta2_pow * beta2)
    flops: 12 * param.numel

ops:
  sgd:
    extends: optimizer
    doc: param - learning_rate * grad.
    aliases: [sgd_]
    inputs:
      param: T
      learning_rate: floats
      grad: floats
      master_param: {type: floats, optional: true}
    attrs:
      multi_precision: {type: bool, default: false}
    let: {stepped: start - rate * slope}
    outputs:
      param_out: {shape: param.shape, dtype: T}
      master_param_out: {when: master_param is not None, shape: param.shape, dtype: master_param.dtype}
    flops: 2 * param.numel
    examples:
      - {given: {param: "float32[3]", learning_rate: "float32[]", grad: "float32[3]"}, gives: ["float32[3]", null]}
      - {given: {param: "float32[3]", learning_rate: "float32[3]", grad: "float32[3]"}, breaks: one-number}
      - {given: {param: "float32[3]", learning_rate: "float32[]", grad: "float32[1]"}, breaks: state-shape}

  momentum:
    extends: optimizer
    doc: A step along the velocity, which is mu times the last one plus the gradient.
    aliases: [momentum_]
    inputs:
      param: T
      grad: floats
      velocity: floats
      learning_rate: floats
      master_param: {type: floats, optional: true}
    attrs:
      mu: float
      use_nesterov: {type: bool, default: false}
      regularization_method: {type: str, default: ""}
      regularization_coeff: {type: float, default: 0.0}
      multi_precision: {type: bool, default: false}
      rescale_grad: {type: float, default: 1.0}
    let:
      scaled: slope * rescale_grad
      pull: scaled + regularization_coeff * start if regularization_method == 'l2_decay' else scaled
      speed: mu * prim.cast(velocity, precise) + pull
      stepped: start - rate * (pull + mu * speed if use_nesterov else speed)
    require:
      - use: shaped_like_param(param, [velocity], ['velocity'])
    outputs:
      param_out: {shape: param.shape, dtype: T}
      velocity_out: {shape: param.shape, dtype: velocity.dtype}
      master_param_out: {when: master_param is not None, shape: param.shape, dtype: master_param.dtype}
    compute: {velocity_out: "prim.cast(speed, velocity.dtype)"}
    flops: 4 * param.numel
    examples:
      - given:
          {param: "float16[3]", grad: "float16[3]", velocity: "float32[3]", learning_rate: "float32[]",
           master_param: "float32[3]", mu: 0.9, multi_precision: true}
        gives: ["float16[3]", "float32[3]", "float32[3]"]

  adam:
    extends: adam_step
    doc: >-
      A step along the running mean of the gradient, over the root of that of its square. With amsgrad that is the
      greatest so far. Where skip_update is true, nothing changes.
    aliases: [adam_]
    attrs:
      lazy_mode: {type: bool, default: false}
      min_row_size_to_use_multithread: {type: int, default: 1000}
      multi_precision: {type: bool, default: false}
      use_global_beta_pow: {type: bool, default: false}
      amsgrad: {type: bool, default: false}
    examples:
      - given:
          {param: "float32[3]", grad: "float32[3]", learning_rate: "float32[]", moment1: "float32[3]",
           moment2: "float32[3]", beta1_pow: "float32[1]", beta2_pow: "float32[1]"}
        gives: ["float32[3]", "float32[3]", "float32[3]", null, "float32[1]", "float32[1]", null]
      - given:
          {param: "float32[3]", grad: "float32[3]", learning_rate: "float32[]", moment1: "float32[3]",
           moment2: "float32[3]", beta1_pow: "float32[1]", beta2_pow: "float32[1]", amsgrad: true}
        breaks: amsgrad

  adamw:
    extends: adam_step
    doc: adam at lr_ratio times the rate. With with_decay, the parameter first shrinks by that rate times coeff.
    aliases: [adamw_]
    attrs:
      lr_ratio: {type: float, default: 1.0}
      coeff: {type: float, default: 0.01}
      with_decay: {type: bool, default: false}
      lazy_mode: {type: bool, default: false}
      min_row_size_to_use_multithread: {type: int, default: 1000}
      multi_precision: {type: bool, default: false}
      use_global_beta_pow: {type: bool, default: false}
      amsgrad: {type: bool, default: false}
    let:
      rate: scalar_as(learning_rate, precise) * lr_ratio
      decayed: start * (1 - rate * coeff) if with_decay else start
    examples:
      - given:
          {param: "float32[3]", grad: "float32[3]", learning_rate: "float32[]", moment1: "float32[3]",
           moment2: "float32[3]", beta1_pow: "float32[1]", beta2_pow: "float32[1]", with_decay: true}
        gives: ["float32[3]", "float32[3]", "float32[3]", null, "float32[1]", "float32[1]", null]

  check_finite_and_unscale:
    doc: Each tensor over the scale, and whether any of them holds an infinity or a NaN.
    aliases: [check_finite_and_unscale_]
    inputs:
      x: {type: floats, list: true}
      scale: floats
    let:
      strays: "[prim.reduce(prim.cast(prim.isnan(one - one), int64), range(one.rank), 'sum') for one in x]"
    require:
      - use: single_numbers([scale], ['scale'])
    data: {scale: {above: "0"}}
    outputs:
      out: {for: one in x, shape: one.shape, dtype: one.dtype}
      found_infinite: {shape: "[1]", dtype: bool}
    compute:
      out: "[prim.cast(widened(one) / scalar_as(scale, working_dtype(one.dtype)), one.dtype) for one in x]"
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
      loss_scaling: {shape: prev_loss_scaling.shape, dtype: prev_loss_scaling.dtype}
      out_good_steps: {shape: in_good_steps.shape, dtype: int32}
      out_bad_steps: {shape: in_bad_steps.shape, dtype: int32}
    compute:
      out: "[prim.where(found, 0, one) for one in x]"
      loss_scaling: prev_loss_scaling if stop_update else scaling
      out_good_steps: in_good_steps if stop_update else prim.reshape(prim.where(grows, 0, good), in_good_steps.shape)
      out_bad_steps: in_bad_steps if stop_update else prim.reshape(prim.where(shrinks, 0, bad), in_bad_steps.shape)
    flops: "0"
    examples:
      - given:
          {x: ["float32[n]"], found_infinite: "bool[1]", prev_loss_scaling: "float32[1]", in_good_steps: "int32[1]",
           in_bad_steps: "int32[1]", incr_every_n_steps: 3, decr_every_n_nan_or_inf: 2, incr_ratio: 2, decr_ratio: 0.5}
        gives: ["float32[n]", "float32[1]", "int32[1]", "int32[1]"]
