format: 1
dialect: paddle

# Ops on many parameters at once. A state is a list, with one tensor for each parameter.
helpers:
  one_each(params, lists, names):
    require:
      - id: no-parameter
        that: len(params) >= 1
        else: there must be one parameter or more
      - id: one-for-each
        for: items, name in zip(lists, names)
        when: items is not None
        that: len(items) == len(params)
        else: "{name} has {len(items)} items, but there are {len(params)} parameters"

  item_of(items, at):
    return: None if items is None else items[at]

  lars_step(param, grad, velocity, learning_rate, master_param, decay, mu, coeff, epsilon, rescale):
    doc: The new parameter, in the dtype that it is worked out in, and the new velocity.
    let:
      precise: working_dtype(param.dtype)
      start: prim.cast(param if master_param is None else master_param, precise)
      slope: prim.cast(grad, precise) * rescale
      size: euclidean_norm(start)
      steepness: euclidean_norm(slope)
      trust: >-
        prim.where((size > 0) & (steepness > 0), coeff * size / (steepness + decay * size + epsilon), 1) if decay > 0 else 1
      speed: mu * prim.cast(velocity, precise) + as_scalar(learning_rate, precise) * trust * (slope + decay * start)
    return: "[start - speed, speed]"

templates:
  # An heir lists in `steps` the results for each parameter.
  merged_velocity:
    types: {T: floats}
    inputs:
      param: &params {type: T, list: true}
      grad: &list {type: floats, list: true}
      velocity: *list
      learning_rate: *list
      master_param: &optional_list {type: floats, list: true, optional: true}
    attrs: {mu: float}
    require:
      - use: one_each(param, [grad, velocity, master_param], ['grad', 'velocity', 'master_param'])
    outputs:
      param_out: &new_params {for: one in param, shape: one.shape, dtype: T}
      velocity_out: {for: one in velocity, shape: one.shape, dtype: one.dtype}
      master_param_out: &new_masters {when: master_param is not None, for: one in master_param, shape: one.shape, dtype: one.dtype}

ops:
  merged_momentum:
    extends: merged_velocity
    doc: momentum for each parameter. They may share one learning rate.
    aliases: [merged_momentum_]
    attrs:
      use_nesterov: &off {type: bool, default: false}
      regularization_method: {type: "list[str]", default: []}
      regularization_coeff: {type: "list[float]", default: []}
      multi_precision: *off
      rescale_grad: {type: float, default: 1.0}
    let:
      is_plain: len(regularization_method) == 0
      steps: >-
        [paddle.momentum(param[at], grad[at], velocity[at], learning_rate[at if len(learning_rate) > 1 else 0],
                         item_of(master_param, at), mu, use_nesterov, '' if is_plain else regularization_method[at],
                         0.0 if is_plain else regularization_coeff[at], multi_precision, rescale_grad)
         for at in range(len(param))]
    require:
      - use: one_each(param, [None if len(learning_rate) == 1 else learning_rate], ['learning_rate'])
      - id: regularization
        that: is_plain or len(regularization_method) == len(regularization_coeff) == len(param)
        else: there must be a regularization_method and a regularization_coeff for each of the {len(param)} parameters
      - use: steps
    compute:
      param_out: "[step[0] for step in steps]"
      velocity_out: "[step[1] for step in steps]"
      master_param_out: "[step[2] for step in steps]"
    flops: 4 * sum(one.numel for one in param)
    examples:
      - given: {param: &two [&v "float32[3]", &w "float32[2, 2]"], grad: *two, velocity: *two, learning_rate: [&one "float32[1]"], mu: 0.9}
        gives: [*v, *w, *v, *w, null]
      - {given: {param: *two, grad: [*v], velocity: *two, learning_rate: [*one], mu: 0.9}, breaks: one-for-each}
      - {given: {param: *two, grad: [*w, *v], velocity: *two, learning_rate: [*one], mu: 0.9}, breaks: state-shape}
      - given: {param: *two, grad: *two, velocity: *two, learning_rate: [*one], mu: 0.9, regularization_method: [l2_decay]}
        breaks: regularization

  lars_momentum:
    extends: merged_velocity
    doc: >-
      A step with momentum and weight decay for each parameter. With a decay, the rate is scaled by lars_coeff times the
      norm of the parameter, over that of its gradient and its decay.
    aliases: [lars_momentum_]
    attrs:
      lars_coeff: {type: float, default: 0.001}
      lars_weight_decay: {type: "list[float]", default: [0.0005]}
      epsilon: {type: float, default: 0.0}
      multi_precision: *off
      rescale_grad: {type: float, default: 1.0}
    let:
      steps: >-
        [lars_step(param[at], grad[at], velocity[at], learning_rate[at], item_of(master_param, at) if multi_precision else None,
                   lars_weight_decay[at], mu, lars_coeff, epsilon, rescale_grad)
         for at in range(len(param))]
    require:
      - use: one_each(param, [learning_rate], ['learning_rate'])
      - use: one_each(param, [lars_weight_decay], ['lars_weight_decay'])
      - use: single_numbers(learning_rate, ['learning_rate'] * len(param))
      - use: >-
          [shaped_like_param(param[at], [grad[at], velocity[at], item_of(master_param, at)], ['grad', 'velocity', 'master_param'])
           for at in range(len(param))]
    compute:
      param_out: "[prim.cast(step[0], T) for step in steps]"
      velocity_out: "[prim.cast(step[1], one.dtype) for step, one in zip(steps, velocity)]"
      master_param_out: >-
        [prim.cast(step[0], one.dtype) for step, one in zip(steps, master_param)] if multi_precision else master_param
    flops: 11 * sum(one.numel for one in param)
    examples:
      - {given: {param: [*v], grad: [*v], velocity: [*v], learning_rate: [*one], mu: 0.9}, gives: [*v, *v, null]}

  merged_adam:
    doc: adam for each parameter, at a learning rate of its own.
    aliases: [merged_adam_]
    types: {T: floats}
    inputs:
      {param: *params, grad: *list, learning_rate: *list, moment1: *list, moment2: *list, moment2_max: *optional_list,
       beta1_pow: *list, beta2_pow: *list, master_param: *optional_list}
    attrs:
      beta1: {type: float, default: 0.9}
      beta2: {type: float, default: 0.999}
      epsilon: {type: float, default: 1.0e-8}
      multi_precision: *off
      use_global_beta_pow: *off
      amsgrad: *off
    operands:
      [param, grad, learning_rate, moment1, moment2, moment2_max, beta1_pow, beta2_pow, master_param, beta1, beta2, epsilon]
    let:
      steps: >-
        [paddle.adam(param[at], grad[at], learning_rate[at], moment1[at], moment2[at], item_of(moment2_max, at),
                     beta1_pow[at], beta2_pow[at], item_of(master_param, at), None, beta1, beta2, epsilon,
                     multi_precision=multi_precision, use_global_beta_pow=use_global_beta_pow, amsgrad=amsgrad)
         for at in range(len(param))]
    require:
      - use: >-
          one_each(param, [grad, learning_rate, moment1, moment2, moment2_max, beta1_pow, beta2_pow, master_param],
                       ['grad', 'learning_rate', 'moment1', 'moment2', 'moment2_max', 'beta1_pow', 'beta2_pow', 'master_param'])
      - use: steps
    data: {moment2: &positive {above: "0"}, moment2_max: *positive, beta1_pow: &fraction {above: "0", below: "1"}, beta2_pow: *fraction}
    outputs:
      param_out: *new_params
      moment1_out: {for: one in moment1, shape: one.shape, dtype: one.dtype}
      moment2_out: {for: one in moment2, shape: one.shape, dtype: one.dtype}
      moment2_max_out: {when: moment2_max is not None, for: one in moment2_max, shape: one.shape, dtype: one.dtype}
      beta1_pow_out: {for: one in beta1_pow, shape: one.shape, dtype: one.dtype}
      beta2_pow_out: {for: one in beta2_pow, shape: one.shape, dtype: one.dtype}
      master_param_out: *new_masters
    compute:
      param_out: "[step[0] for step in steps]"
      moment1_out: "[step[1] for step in steps]"
      moment2_out: "[step[2] for step in steps]"
      moment2_max_out: "[step[3] for step in steps]"
      beta1_pow_out: "[step[4] for step in steps]"
      beta2_pow_out: "[step[5] for step in steps]"
      master_param_out: "[step[6] for step in steps]"
    flops: 12 * sum(one.numel for one in param)
    examples:
      - given: {param: [*v], grad: [*v], learning_rate: [*one], moment1: [*v], moment2: [*v], beta1_pow: [*one], beta2_pow: [*one]}
        gives: [*v, *v, *v, null, *one, *one, null]

  fused_adam:
    doc: adam for each parameter at one learning rate; with use_adamw, adamw with the weight_decay.
    aliases: [fused_adam_]
    types: {T: floats}
    inputs:
      {params: *params, grads: *list, learning_rate: floats, moments1: *list, moments2: *list,
       moments2_max: *optional_list, beta1_pows: *list, beta2_pows: *list, master_params: *optional_list,
       skip_update: {type: bool, optional: true}}
    attrs:
      {beta1: float, beta2: float, epsilon: float, chunk_size: int, weight_decay: float, use_adamw: bool,
       multi_precision: bool, use_global_beta_pow: bool, amsgrad: *off}
    operands:
      [params, grads, learning_rate, moments1, moments2, moments2_max, beta1_pows, beta2_pows, master_params, skip_update,
       beta1, beta2, epsilon]
    let:
      steps: >-
        [paddle.adamw(params[at], grads[at], learning_rate, moments1[at], moments2[at], item_of(moments2_max, at),
                      beta1_pows[at], beta2_pows[at], item_of(master_params, at), skip_update, beta1, beta2, epsilon,
                      coeff=weight_decay, with_decay=use_adamw, multi_precision=multi_precision,
                      use_global_beta_pow=use_global_beta_pow, amsgrad=amsgrad)
         for at in range(len(params))]
    require:
      - use: >-
          one_each(params, [grads, moments1, moments2, moments2_max, beta1_pows, beta2_pows, master_params],
                       ['grads', 'moments1', 'moments2', 'moments2_max', 'beta1_pows', 'beta2_pows', 'master_params'])
      - use: steps
    data: {moments2: *positive, moments2_max: *positive, beta1_pows: *fraction, beta2_pows: *fraction}
    outputs:
      params_out: {for: one in params, shape: one.shape, dtype: T}
      moments1_out: {for: one in moments1, shape: one.shape, dtype: one.dtype}
      moments2_out: {for: one in moments2, shape: one.shape, dtype: one.dtype}
      moments2_max_out: {when: moments2_max is not None, for: one in moments2_max, shape: one.shape, dtype: one.dtype}
      beta1_pows_out: {for: one in beta1_pows, shape: one.shape, dtype: one.dtype}
      beta2_pows_out: {for: one in beta2_pows, shape: one.shape, dtype: one.dtype}
      master_params_out: {when: master_params is not None, for: one in master_params, shape: one.shape, dtype: one.dtype}
    compute:
      params_out: "[step[0] for step in steps]"
      moments1_out: "[step[1] for step in steps]"
      moments2_out: "[step[2] for step in steps]"
      moments2_max_out: "[step[3] for step in steps]"
      beta1_pows_out: "[step[4] for step in steps]"
      beta2_pows_out: "[step[5] for step in steps]"
      master_params_out: "[step[6] for step in steps]"
    flops: 12 * sum(one.numel for one in params)
    examples:
      - given:
          {params: [*v], grads: [*v], learning_rate: *one, moments1: [*v], moments2: [*v], beta1_pows: [*one],
           beta2_pows: [*one], beta1: 0.9, beta2: 0.999, epsilon: 1.0e-8, chunk_size: 65536, weight_decay: 0.01,
           use_adamw: true, multi_precision: false, use_global_beta_pow: false}
        gives: [*v, *v, *v, null, *one, *one, null]

  coalesce_tensor:
    doc: >-
      The tensors, and a vector that holds them one after another. With use_align, each is padded to a multiple of
      align_size bytes; by default of 4,096, as on Paddle's CPU. With set_constant and no copy_data, all elements are the
      constant. Here the results share no memory.
    aliases: [coalesce_tensor_]
    types: {T: numbers}
    inputs: {input: *params}
    attrs:
      dtype: dtype
      copy_data: *off
      set_constant: *off
      persist_output: *off
      constant: {type: float, default: 0.0}
      use_align: {type: bool, default: true}
      align_size: {type: int, default: -1}
      size_of_dtype: {type: int, default: -1}
      concated_shapes: {type: "list[int]", default: []}
      concated_ranks: {type: "list[int]", default: []}
    let:
      width: bits(T) // 8 if size_of_dtype == -1 else size_of_dtype
      block: align_size if align_size > 0 else 4096
      lengths: "[ceil_div(one.numel * width, block) * block // width if use_align else one.numel for one in input]"
      is_filled: set_constant and not copy_data
    require:
      - id: no-input
        that: len(input) >= 1
        else: there must be one tensor or more
      - id: same-dtype
        that: dtype == T
        raise: TypeError
        else: dtype is {dtype}, but the tensors are {T}
      - id: not-empty
        for: one in input
        that: one.numel > 0
        else: a tensor of {one.shape} has no elements
      - id: element-size
        that: width >= 1 or not use_align
        else: size_of_dtype must be -1 or above 0, not {size_of_dtype}
    outputs:
      output: {for: one in input, shape: one.shape, dtype: T}
      fused_output: {shape: "[sum(lengths)]", dtype: T}
    compute:
      output: "[prim.full_like(one, constant) if is_filled else one for one in input]"
      fused_output: >-
        prim.full(fused_output.shape, constant, T) if is_filled
        else prim.concat([prim.concat([prim.reshape(one, [one.numel]), prim.full([length - one.numel], 0, T)], 0)
                          for one, length in zip(input, lengths)], 0)
    flops: "0"
    examples:
      - {given: {input: *two, dtype: float32, use_align: false}, gives: [*v, *w, "float32[7]"]}
      - {given: {input: *two, dtype: float32}, gives: [*v, *w, "float32[2048]"]}
      - {given: {input: *two, dtype: float64}, breaks: same-dtype}
      - {given: {input: ["float32[0]"], dtype: float32}, breaks: not-empty}
      - {given: {input: *two, dtype: float32, size_of_dtype: 0}, breaks: element-size}
