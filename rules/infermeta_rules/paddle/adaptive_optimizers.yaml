format: 1
dialect: paddle

# Optimizers that give each element a rate of its own. adam and adamw are in optimizers.yaml.
helpers:
  first_two(x, dtype):
    return: "[as_scalar(prim.narrow(prim.reshape(x, [x.numel]), 0, at, 1), dtype) for at in range(2)]"

templates:
  two_moments:
    extends: optimizer
    types: {M: floats}
    let:
      first: running_mean(moment1, slope, beta1)
      second: running_mean(moment2, slope * slope, beta2)
      power2: prim.cast(beta2_pow, precise) * stored(beta2, float32)
    require:
      - use: shaped_like_param(param, [moment1, moment2], ['moment1', 'moment2'])
    data: {moment2: {above: "0"}, beta2_pow: {above: "0", below: "1"}}
    compute:
      moment1_out: prim.cast(first, M)
      moment2_out: prim.cast(second, M)
      beta2_pow_out: prim.cast(power2, M)

ops:
  adagrad:
    extends: optimizer
    doc: A step along the gradient, over the root of the sum of its squares so far.
    aliases: [adagrad_]
    inputs:
      param: T
      grad: floats
      moment: floats
      learning_rate: floats
      master_param: &master {type: floats, optional: true}
    attrs:
      epsilon: {type: float, default: 1.0e-6}
      multi_precision: &off {type: bool, default: false}
    let:
      squares: prim.cast(moment, precise) + slope * slope
      stepped: start - rate * slope / (prim.sqrt(squares) + epsilon)
    require:
      - use: shaped_like_param(param, [moment], ['moment'])
    data: {moment: &positive {above: "0"}}
    outputs:
      param_out: &new_param {shape: param.shape, dtype: T}
      moment_out: {shape: param.shape, dtype: moment.dtype}
      master_param_out: &new_master {when: master_param is not None, shape: param.shape, dtype: master_param.dtype}
    compute: {moment_out: "prim.cast(squares, moment.dtype)"}
    flops: 7 * param.numel
    examples:
      - given: {param: &v "float32[3]", grad: *v, moment: *v, learning_rate: &one "float32[1]"}
        gives: [*v, *v, null]

  adadelta:
    extends: optimizer
    doc: >-
      A step along the gradient, times the root of the running mean of the squared steps, over that of the squared
      gradients. moment_out and inf_norm_out are the new avg_squared_grad and avg_squared_update.
    aliases: [adadelta_]
    types: {M: floats}
    inputs:
      {param: T, grad: floats, avg_squared_grad: M, avg_squared_update: M, learning_rate: floats, master_param: *master}
    attrs:
      rho: {type: float, default: 0.95}
      epsilon: {type: float, default: 1.0e-6}
      multi_precision: *off
    let:
      squares: running_mean(avg_squared_grad, slope * slope, rho)
      update: prim.sqrt(prim.cast(avg_squared_update, precise) + epsilon) / prim.sqrt(squares + epsilon) * slope
      stepped: start - rate * update
    require:
      - use: shaped_like_param(param, [avg_squared_grad, avg_squared_update], ['avg_squared_grad', 'avg_squared_update'])
    data: {avg_squared_grad: *positive, avg_squared_update: *positive}
    outputs:
      param_out: *new_param
      moment_out: &new_state {shape: param.shape, dtype: M}
      inf_norm_out: *new_state
      master_param_out: *new_master
    compute:
      moment_out: prim.cast(squares, M)
      inf_norm_out: prim.cast(running_mean(avg_squared_update, update * update, rho), M)
    flops: 16 * param.numel
    examples:
      - given: {param: *v, grad: *v, avg_squared_grad: *v, avg_squared_update: *v, learning_rate: *one}
        gives: [*v, *v, *v, null]

  rmsprop:
    extends: optimizer
    doc: >-
      A step with momentum along the gradient, over the root of the running mean of its square; if centered, over the
      root of its running variance.
    aliases: [rmsprop_]
    types: {M: floats}
    inputs:
      param: T
      mean_square: M
      grad: floats
      moment: M
      learning_rate: floats
      mean_grad: {type: M, optional: true}
      master_param: *master
    attrs:
      epsilon: {type: float, default: 1.0e-10}
      decay: {type: float, default: 0.9}
      momentum: {type: float, default: 0.0}
      centered: *off
      multi_precision: *off
    let:
      squares: running_mean(mean_square, slope * slope, decay)
      centre: running_mean(mean_grad, slope, decay)
      variance: squares - centre * centre if centered else squares
      speed: momentum * prim.cast(moment, precise) + rate * slope / prim.sqrt(variance + epsilon)
      stepped: start - speed
    require:
      - use: shaped_like_param(param, [mean_square, moment], ['mean_square', 'moment'])
      - id: centered
        when: centered
        that: mean_grad is not None and mean_grad.shape == param.shape
        else: centered needs a mean_grad of the shape {param.shape}
    data: {mean_square: {above: "1"}, mean_grad: {above: "-1", below: "1"}}
    outputs:
      param_out: *new_param
      moment_out: *new_state
      mean_square_out: *new_state
      mean_grad_out: {when: mean_grad is not None, shape: mean_grad.shape, dtype: M}
      master_param_outs: *new_master
    compute:
      moment_out: prim.cast(speed, M)
      mean_square_out: prim.cast(squares, M)
      mean_grad_out: prim.cast(centre, M) if centered else mean_grad
      master_param_out: null
      master_param_outs: new_master
    flops: 11 * param.numel
    examples:
      - {given: {param: *v, mean_square: *v, grad: *v, moment: *v, learning_rate: *one}, gives: [*v, *v, *v, null, null]}
      - {given: {param: *v, mean_square: *v, grad: *v, moment: *v, learning_rate: *one, centered: true}, breaks: centered}

  adamax:
    extends: optimizer
    doc: >-
      A step along the running mean of the gradient, over its greatest magnitude so far, which fades by beta2. The
      program itself brings beta1_pow up to date.
    aliases: [adamax_]
    types: {M: floats}
    inputs:
      {param: T, grad: floats, learning_rate: floats, moment: M, inf_norm: M, beta1_pow: floats, master_param: *master}
    attrs:
      beta1: &beta1 {type: float, default: 0.9}
      beta2: &beta2 {type: float, default: 0.999}
      epsilon: &epsilon {type: float, default: 1.0e-8}
      multi_precision: *off
    let:
      first: running_mean(moment, slope, beta1)
      greatest: prim.maximum(prim.abs(slope), beta2 * prim.cast(inf_norm, precise) + epsilon)
      stepped: start - rate / (1 - as_scalar(beta1_pow, precise)) * first / greatest
    require:
      - use: single_numbers([beta1_pow], ['beta1_pow'])
      - use: shaped_like_param(param, [moment, inf_norm], ['moment', 'inf_norm'])
    data: {inf_norm: *positive, beta1_pow: &fraction {above: "0", below: "1"}}
    outputs: {param_out: *new_param, moment_out: *new_state, inf_norm_out: *new_state, master_param_out: *new_master}
    compute:
      moment_out: prim.cast(first, M)
      inf_norm_out: prim.cast(greatest, M)
    flops: 10 * param.numel
    examples:
      - given: {param: *v, grad: *v, learning_rate: *one, moment: *v, inf_norm: *v, beta1_pow: *one}
        gives: [*v, *v, *v, null]

  nadam:
    extends: two_moments
    doc: adam with Nesterov's momentum, which rises toward beta1 as momentum_decay_pow falls by 0.96 in each step.
    aliases: [nadam_]
    inputs:
      {param: T, grad: floats, learning_rate: floats, momentum_decay_pow: M, beta2_pow: M, mu_product: M, moment1: M,
       moment2: M, master_param: *master}
    attrs:
      beta1: *beta1
      beta2: *beta2
      epsilon: *epsilon
      momentum_decay: {type: float, default: 0.004}
      multi_precision: *off
    let:
      fading: prim.cast(momentum_decay_pow, precise) * 0.96
      mu: beta1 * (1 - 0.5 * fading ** momentum_decay)
      next_mu: beta1 * (1 - 0.5 * (fading * 0.96) ** momentum_decay)
      product: prim.cast(mu_product, precise) * mu
      ahead: next_mu * first / (1 - product * next_mu) + (1 - mu) * slope / (1 - product)
      stepped: start - rate * ahead / (prim.sqrt(second / (1 - power2)) + epsilon)
    require:
      - use: >-
          shaped_like_param(param, [momentum_decay_pow, beta2_pow, mu_product],
                            ['momentum_decay_pow', 'beta2_pow', 'mu_product'])
    data: {momentum_decay_pow: *fraction, mu_product: *fraction}
    outputs:
      {param_out: *new_param, momentum_decay_pow_out: *new_state, beta2_pow_out: *new_state, mu_product_out: *new_state,
       moment1_out: *new_state, moment2_out: *new_state, master_param_out: *new_master}
    compute:
      momentum_decay_pow_out: prim.cast(fading, M)
      mu_product_out: prim.cast(product, M)
    flops: 32 * param.numel
    examples:
      - given:
          {param: *v, grad: *v, learning_rate: *one, momentum_decay_pow: *v, beta2_pow: *v, mu_product: *v, moment1: *v,
           moment2: *v}
        gives: [*v, *v, *v, *v, *v, *v, null]

  radam:
    extends: two_moments
    doc: >-
      adam, slowed while the mean of the squares is of few steps. Until it is of more than 5, as the first element of
      rho tells, the step is along the mean of the gradient alone.
    aliases: [radam_]
    inputs:
      {param: T, grad: floats, learning_rate: floats, beta1_pow: M, beta2_pow: M, rho: M, moment1: M, moment2: M,
       master_param: *master}
    attrs: {beta1: *beta1, beta2: *beta2, epsilon: *epsilon, multi_precision: *off}
    let:
      power1: prim.cast(beta1_pow, precise) * stored(beta1, float32)
      longest: 2 / (1 - prim.full([], stored(beta2, float32), precise)) - 1
      lag: (prim.cast(rho, precise) * (stored(beta2, float32) - power2) + power2) / (1 - power2)
      length: longest - 2 * prim.reduce(prim.narrow(prim.reshape(lag, [rho.numel]), 0, 0, min(rho.numel, 1)), [0], 'sum')
      # Where it is not used, it must still have a root.
      settled: prim.maximum(length, 5)
      trust: (settled - 4) * (settled - 2) * longest / ((longest - 4) * (longest - 2) * settled)
      gain: prim.where(length > 5, prim.sqrt(prim.abs(trust) * (1 - power2)) / (prim.sqrt(second) + epsilon), 1)
      stepped: start - rate * first / (1 - power1) * gain
    require:
      - use: shaped_like_param(param, [beta1_pow, beta2_pow, rho], ['beta1_pow', 'beta2_pow', 'rho'])
    data: {beta1_pow: *fraction}
    outputs:
      {param_out: *new_param, beta1_pow_out: *new_state, beta2_pow_out: *new_state, rho_out: *new_state,
       moment1_out: *new_state, moment2_out: *new_state, master_param_out: *new_master}
    compute:
      beta1_pow_out: prim.cast(power1, M)
      rho_out: prim.cast(lag, M)
    flops: 26 * param.numel
    examples:
      - given: {param: *v, grad: *v, learning_rate: *one, beta1_pow: *v, beta2_pow: *v, rho: *v, moment1: *v, moment2: *v}
        gives: [*v, *v, *v, *v, *v, *v, null]

  lamb:
    extends: two_moments
    doc: >-
      adam's step plus the weight decay. With a decay, or always_adapt, it is scaled to the norm of the parameter.
      Where skip_update is true, nothing changes.
    aliases: [lamb_]
    inputs:
      {param: T, grad: floats, learning_rate: floats, moment1: M, moment2: M, beta1_pow: M, beta2_pow: M,
       master_param: *master, skip_update: {type: bool, optional: true}}
    attrs:
      weight_decay: float
      beta1: *beta1
      beta2: *beta2
      epsilon: {type: float, default: 1.0e-6}
      always_adapt: *off
      multi_precision: *off
    let:
      power1: prim.cast(beta1_pow, precise) * stored(beta1, float32)
      # Paddle's kernel moves the powers on with an element, so not for an empty parameter.
      skips: is_skipped(skip_update) if param.numel > 0 else prim.full([], True, bool)
      deviation: prim.sqrt(second / (1 - as_scalar(beta2_pow, precise))) + epsilon
      update: first / (1 - as_scalar(beta1_pow, precise)) / deviation + weight_decay * start
      norms: "[euclidean_norm(start), euclidean_norm(update)]"
      trust: prim.where((norms[0] > 0) & (norms[1] > 0), norms[0] / norms[1], 1) if weight_decay > 0 or always_adapt else 1
      stepped: prim.where(skips, start, start - rate * trust * update)
    require:
      - use: single_numbers([beta1_pow, beta2_pow, skip_update], ['beta1_pow', 'beta2_pow', 'skip_update'])
    data: {beta1_pow: *fraction}
    outputs:
      param_out: *new_param
      moment1_out: *new_state
      moment2_out: *new_state
      beta1_pow_out: {shape: beta1_pow.shape, dtype: M}
      beta2_pow_out: {shape: beta2_pow.shape, dtype: M}
      master_param_outs: *new_master
    compute:
      moment1_out: prim.where(skips, moment1, prim.cast(first, M))
      moment2_out: prim.where(skips, moment2, prim.cast(second, M))
      beta1_pow_out: prim.where(skips, beta1_pow, prim.cast(power1, M))
      beta2_pow_out: prim.where(skips, beta2_pow, prim.cast(power2, M))
      master_param_out: null
      master_param_outs: new_master
    flops: 20 * param.numel
    examples:
      - given:
          {param: *v, grad: *v, learning_rate: *one, moment1: *v, moment2: *v, beta1_pow: *one, beta2_pow: *one,
           weight_decay: 0.01}
        gives: [*v, *v, *v, *one, *one, null]

  rprop:
    extends: stepping
    doc: >-
      A step by the sign of the gradient, at a rate for each element. Where the sign stays, the rate grows by etas[1].
      Where it turns, the rate shrinks by etas[0] and the element rests. The rates stay within learning_rate_range.
    aliases: [rprop_]
    inputs:
      {param: T, grad: floats, prev: floats, learning_rate: floats, master_param: *master, learning_rate_range: floats,
       etas: floats}
    attrs: {multi_precision: *off}
    let:
      agreement: slope * prim.cast(prev, precise)
      factors: first_two(etas, precise)
      ends: first_two(learning_rate_range, precise)
      rate: >-
        clipped(prim.cast(learning_rate, precise) * prim.where(agreement > 0, factors[1], prim.where(agreement < 0, factors[0], 1)),
                ends[0], ends[1])
      followed: prim.where(agreement < 0, 0, slope)
      stepped: start - prim.sign(followed) * rate
    require:
      - use: shaped_like_param(param, [prev, learning_rate], ['prev', 'learning_rate'])
      - id: two-numbers
        that: learning_rate_range.numel >= 2 and etas.numel >= 2
        else: learning_rate_range and etas need two numbers each, but are {learning_rate_range.shape} and {etas.shape}
    data:
      learning_rate_range: {sorted: "True"}
    outputs:
      param_out: *new_param
      prev_out: {shape: param.shape, dtype: prev.dtype}
      learning_rate_out: {shape: param.shape, dtype: learning_rate.dtype}
      master_param_out: *new_master
    compute:
      prev_out: prim.cast(followed, prev.dtype)
      learning_rate_out: prim.cast(rate, learning_rate.dtype)
    flops: 7 * param.numel
    examples:
      - given: {param: *v, grad: *v, prev: *v, learning_rate: *v, learning_rate_range: "float32[1, 2]", etas: "float32[2]"}
        gives: [*v, *v, *v, null]
      - given: {param: *v, grad: *v, prev: *v, learning_rate: *v, learning_rate_range: *one, etas: *one}
        breaks: two-numbers
