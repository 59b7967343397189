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

  running_mean(old, new, keep):
    doc: keep * old + (1 - keep) * new, in the dtype of new. Paddle's kernels get `keep` as a float32.
    return: stored(keep, float32) * prim.cast(old, new.dtype) + (1 - stored(keep, float32)) * new

  euclidean_norm(x):
    return: root_of_squares(prim.reduce(x * x, range(x.rank), 'sum'))

  is_skipped(skip_update):
    return: prim.full([], False, bool) if skip_update is None else prim.reshape(skip_update, [])

templates:
  # An heir says what the parameter becomes in `stepped`. With multi_precision, it steps from a float32 copy.
  stepping:
    types: {T: floats}
    let:
      precise: working_dtype(T)
      has_master: multi_precision and master_param is not None
      start: prim.cast(master_param if has_master else param, precise)
      slope: prim.cast(grad, precise)
      new_master: prim.cast(stepped, master_param.dtype) if has_master else master_param
    require:
      - use: shaped_like_param(param, [grad, master_param], ['grad', 'master_param'])
    compute:
      param_out: prim.cast(stepped, T)
      master_param_out: new_master

  optimizer:
    extends: stepping
    let: {rate: "as_scalar(learning_rate, precise)"}
    require:
      - use: single_numbers([learning_rate], ['learning_rate'])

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
      skips: is_skipped(skip_update)
      first: beta1 * prim.cast(moment1, precise) + (1 - beta1) * slope
      second: beta2 * prim.cast(moment2, precise) + (1 - beta2) * slope * slope
      greatest: prim.maximum(second, prim.cast(moment2_max, precise)) if amsgrad else second
      deviation: prim.sqrt(greatest) / prim.sqrt(1 - as_scalar(beta2_pow, precise)) + epsilon
      decayed: start
      stepped: prim.where(skips, start, decayed - rate / (1 - as_scalar(beta1_pow, precise)) * first / deviation)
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
      rate: as_scalar(learning_rate, precise) * lr_ratio
      decayed: start * (1 - rate * coeff) if with_decay else start
    examples:
      - given:
          {param: "float32[3]", grad: "float32[3]", learning_rate: "float32[]", moment1: "float32[3]",
           moment2: "float32[3]", beta1_pow: "float32[1]", beta2_pow: "float32[1]", with_decay: true}
        gives: ["float32[3]", "float32[3]", "float32[3]", null, "float32[1]", "float32[1]", null]

  asgd:
    extends: optimizer
    doc: A step along the mean of the last n gradients. Their sum is d, in which the gradient takes the place of y.
    aliases: [asgd_]
    types: {M: floats}
    inputs:
      param: T
      grad: floats
      learning_rate: floats
      d: M
      y: M
      n: numbers
      master_param: {type: floats, optional: true}
    attrs:
      multi_precision: {type: bool, default: false}
    let:
      total: prim.cast(d, precise) - prim.cast(y, precise) + slope
      stepped: start - rate / as_scalar(n, precise) * total
    require:
      - use: single_numbers([n], ['n'])
      - use: shaped_like_param(param, [d, y], ['d', 'y'])
    data: {n: {min: "1"}}
    outputs:
      param_out: {shape: param.shape, dtype: T}
      d_out: {shape: param.shape, dtype: M}
      y_out: {shape: param.shape, dtype: M}
      master_param_out: {when: master_param is not None, shape: param.shape, dtype: master_param.dtype}
    compute:
      d_out: prim.cast(total, M)
      y_out: prim.cast(grad, M)
    flops: 4 * param.numel
    examples:
      - given: {param: &v "float32[3]", grad: *v, learning_rate: "float32[]", d: *v, y: *v, n: "int64[1]"}
        gives: [*v, *v, *v, null]

  average_accumulates:
    doc: >-
      Adds the parameter to sum 1, which moves to sum 2 every 16,384 updates. When the window is full, the two become
      sum 3 and a new window begins. It is average_window times the updates so far, held between the two limits.
    aliases: [average_accumulates_]
    types: {T: floats}
    inputs:
      {param: T, in_sum_1: T, in_sum_2: T, in_sum_3: T, in_num_accumulates: int64, in_old_num_accumulates: int64,
       in_num_updates: int64}
    attrs:
      average_window: {type: float, default: 0.0}
      max_average_window: {type: int, default: 9223372036854775807}
      min_average_window: {type: int, default: 10000}
    let:
      updates: prim.reshape(in_num_updates, [1]) + 1
      count: prim.reshape(in_num_accumulates, [1]) + 1
      window: prim.minimum(prim.cast(prim.cast(updates, float32) * average_window, int64), max_average_window)
      is_full: count >= prim.maximum(window, min_average_window)
      restarts: prim.reshape(is_full, [])
      moves: prim.reshape(updates % 16384 == 0, [])
      recent: in_sum_1 + param
    require:
      - use: shaped_like_param(param, [in_sum_1, in_sum_2, in_sum_3], ['in_sum_1', 'in_sum_2', 'in_sum_3'])
      - use: >-
          single_numbers([in_num_accumulates, in_old_num_accumulates, in_num_updates],
                         ['in_num_accumulates', 'in_old_num_accumulates', 'in_num_updates'])
      - id: window
        that: min_average_window <= max_average_window
        else: min_average_window is {min_average_window}, above the max_average_window of {max_average_window}
    outputs:
      out_sum_1: &sum {shape: param.shape, dtype: T}
      out_sum_2: *sum
      out_sum_3: *sum
      out_num_accumulates: &count {shape: "[1]", dtype: int64}
      out_old_num_accumulates: *count
      out_num_updates: *count
    compute:
      out_sum_1: prim.where(restarts | moves, 0, recent)
      out_sum_2: prim.where(restarts, 0, prim.where(moves, in_sum_2 + recent, in_sum_2))
      out_sum_3: prim.where(restarts, in_sum_2 + recent, in_sum_3)
      out_num_accumulates: prim.where(is_full, 0, count)
      out_old_num_accumulates: prim.where(is_full, count, prim.reshape(in_old_num_accumulates, [1]))
      out_num_updates: updates
    examples:
      - given:
          {param: *v, in_sum_1: *v, in_sum_2: *v, in_sum_3: *v, in_num_accumulates: &n "int64[1]",
           in_old_num_accumulates: *n, in_num_updates: *n}
        gives: [*v, *v, *v, *n, *n, *n]
      - given:
          {param: *v, in_sum_1: *v, in_sum_2: *v, in_sum_3: *v, in_num_accumulates: *n, in_old_num_accumulates: *n,
           in_num_updates: *n, max_average_window: 4}
        breaks: window
