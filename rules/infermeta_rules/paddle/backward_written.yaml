format: 1
dialect: paddle

# The gradient ops of Paddle that lack a parameter of their forward op, or have one more.
helpers:
  row_sums(x, axis):
    return: x if x.rank == 0 else prim.reduce(x, [axis], 'sum', True)

  seed_or_zeros(seed, shape, other):
    doc: Stands in for an input, of which a second-order op has at most the seed. `other` has its dtype.
    require:
      - id: no-seed
        that: seed is not None or other is not None
        else: at least one seed must be given
    return: prim.full(shape, 0, other.dtype) if seed is None else seed

templates:
  in_terms_of_out:
    let: {x: out}

  # It gets the result of the first-order op in place of the cotangent.
  given_first_gradient:
    inputs: {grad_x: T}
    types: {T: inexact}
    let: {grad_out: grad_x}

  aligned_at_the_end:
    attrs:
      axis: {type: int, default: -1, choices: [-1]}

  flagging_full_reductions:
    attrs:
      reduce_all: {type: bool, default: false}
    require:
      - id: reduce-all
        when: reduce_all
        that: out_grad.numel == 1
        else: reduce_all is set, but the axes leave {out_grad.shape}

backward:
  abs_triple_grad:
    takes: [x, grad_out_grad_grad]
    gives: [grad_x_grad_grad]
    gradient_of: abs

  add_grad:
    takes: [x, y, out_grad]
    gives: [x_grad, y_grad]
    extends: aligned_at_the_end

  add_triple_grad:
    takes: [grad_grad_x, grad_grad_y, grad_grad_out_grad]
    gives: [grad_grad_x_grad, grad_grad_y_grad]
    extends: aligned_at_the_end
    gradient_of: add

  amax_grad:
    takes: [x, out, out_grad]
    gives: [x_grad]
    extends: flagging_full_reductions

  amin_grad:
    takes: [x, out, out_grad]
    gives: [x_grad]
    extends: flagging_full_reductions

  assign_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: out_grad}

  batch_norm_double_grad:
    takes: [x, scale, out_mean, out_variance, saved_mean, saved_variance, grad_out, grad_x_grad, grad_scale_grad,
            grad_bias_grad]
    gives: [x_grad, scale_grad, grad_out_grad]
    inputs:
      out_mean: {type: floats, optional: true}
      out_variance: {type: floats, optional: true}
    let: {mean_out: out_mean, variance_out: out_variance}

  batch_norm_grad:
    takes: [x, scale, bias, mean_out, variance_out, saved_mean, saved_variance, reserve_space, out_grad]
    gives: [x_grad, scale_grad, bias_grad]
    inputs:
      mean_out: {type: floats, optional: true}
      variance_out: {type: floats, optional: true}
      reserve_space: {type: every, optional: true}
    let:
      # They count only where they are frozen, and the op then hands them on as they came.
      mean: saved_mean if mean_out is None else mean_out
      variance: saved_variance if variance_out is None else variance_out

  cast_grad:
    takes: [x, out_grad]
    gives: [x_grad]
    let: {dtype: out_grad.dtype}

  ceil_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: out_grad}

  channel_shuffle_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: out_grad}

  cross_entropy_with_softmax_grad:
    takes: [label, softmax, loss_grad]
    gives: [input_grad]
    let:
      input: softmax
      at: axis_in(axis, softmax.rank)
      chances: widened(softmax)
      weights: class_weights(softmax, label, at, soft_label, ignore_index)
      slopes: >-
        chances * prim.reduce(weights, [at], 'sum', True) - weights if use_softmax
        else -weights / prim.where(weights == 0, 1, chances)
    compute: {input_grad: "prim.cast(slopes * widened(loss_grad), softmax.dtype)"}

  divide_double_grad:
    takes: [y, out, grad_out, grad_x, grad_x_grad, grad_y_grad]
    gives: [y_grad, out_grad, grad_out_grad]
    inputs: {grad_x: {type: inexact, optional: true}}

  divide_grad:
    takes: [x, y, out, out_grad]
    gives: [x_grad, y_grad]
    extends: aligned_at_the_end
    let:
      quotient: out_grad / prim.conj(prim.cast(y, out.dtype))
    compute:
      x_grad: prim.cast(prim.sum_to(quotient, x.shape), x.dtype)
      y_grad: prim.cast(prim.sum_to(-quotient * prim.conj(out), y.shape), y.dtype)

  dropout_grad:
    takes: [mask, out_grad, p]
    gives: [x_grad]
    let:
      x: out_grad
      seed_tensor: None
      gain: dropout_gain(p, is_test, mode)
    compute: {x_grad: "out_grad * gain if is_test else prim.where(mask != 0, out_grad * gain, 0)"}

  einsum_grad:
    takes: [x_shape, inner_cache, out_grad]
    gives: [x_grad]
    inputs:
      x_shape: {type: inexact, list: true}
      inner_cache: {type: every, list: true, optional: true}
    let: {x: x_shape}

  exp_grad:
    takes: [out, out_grad]
    gives: [x_grad]
    extends: in_terms_of_out
    compute: {x_grad: out_grad * prim.conj(out)}

  expand_as_grad:
    takes: [x, out_grad]
    gives: [x_grad]
    let: {y: out_grad}

  expm1_grad:
    takes: [out, out_grad]
    gives: [x_grad]
    extends: in_terms_of_out
    compute: {x_grad: out_grad * prim.conj(out + 1)}

  flatten_grad:
    takes: [x, out_grad]
    gives: [x_grad]
    gradient_of: prim.reshape
    let: {shape: out_grad.shape}

  flip_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: out_grad}

  floor_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: out_grad}

  hardsigmoid_grad:
    takes: [out, out_grad]
    gives: [x_grad]
    extends: in_terms_of_out
    compute: {x_grad: "prim.where((out > 0) & (out < 1), out_grad * slope, 0)"}

  index_add_double_grad:
    takes: [index, grad_out, grad_x_grad, grad_add_value_grad]
    gives: [grad_out_grad]
    let: {add_value: "paddle.index_select(grad_out, index, axis)"}

  index_add_grad:
    takes: [index, add_value, out_grad]
    gives: [x_grad, add_value_grad]
    let: {x: out_grad}

  linear_v2_double_grad:
    takes: [input, weight, grad_out, grad_input_grad, grad_weight_grad, grad_bias_grad]
    gives: [input_grad, weight_grad, grad_out_grad]
    let: {bias: "seed_or_zeros(grad_bias_grad, [], input)"}

  log_softmax_grad:
    takes: [out, out_grad]
    gives: [x_grad]
    extends: in_terms_of_out
    compute: {x_grad: "out_grad - prim.exp(out) * row_sums(out_grad, axis)"}

  masked_fill_double_grad:
    takes: [mask, grad_x_grad, grad_value_grad]
    gives: [grad_out_grad]
    let:
      x: seed_or_zeros(grad_x_grad, mask.shape, grad_value_grad)
      value: seed_or_zeros(grad_value_grad, [], x)

  max_grad:
    takes: [x, out, out_grad, axis]
    gives: [x_grad]
    extends: flagging_full_reductions

  mean_grad:
    takes: [x, out_grad, axis]
    gives: [x_grad]
    extends: flagging_full_reductions

  min_grad:
    takes: [x, out, out_grad, axis]
    gives: [x_grad]
    extends: flagging_full_reductions

  multiply_grad:
    takes: [x, y, out_grad]
    gives: [x_grad, y_grad]
    extends: aligned_at_the_end

  pixel_shuffle_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: "paddle.pixel_unshuffle(out_grad, factor, data_format)"}

  pixel_unshuffle_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: "paddle.pixel_shuffle(out_grad, factor, data_format)"}

  reciprocal_grad:
    takes: [out, out_grad]
    gives: [x_grad]
    extends: in_terms_of_out
    compute: {x_grad: -out_grad * prim.conj(out) * prim.conj(out)}

  relu6_grad:
    takes: [out, out_grad]
    gives: [x_grad]
    extends: in_terms_of_out
    compute: {x_grad: "prim.where((out > 0) & (out < 6), out_grad, 0)"}

  relu_grad:
    takes: [out, out_grad]
    gives: [x_grad]
    extends: in_terms_of_out
    compute: {x_grad: "prim.where(out > 0, out_grad, 0)"}

  reshape_grad:
    takes: [x, out_grad]
    gives: [x_grad]
    gradient_of: prim.reshape
    let: {shape: out_grad.shape}

  rint_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: out_grad}

  rnn_grad:
    takes: [x, pre_state, weight_list, sequence_length, out, dropout_state_out, reserve, out_grad, state_grad]
    gives: [x_grad, pre_state_grad, weight_list_grad]
    inputs:
      dropout_state_out: {type: every, optional: true, scratch: true}
      reserve: {type: every, optional: true, scratch: true}
    let: {dropout_state_in: dropout_state_out}

  round_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: out_grad}

  rrelu_grad:
    takes: [x, noise, out_grad]
    gives: [x_grad]
    compute: {x_grad: out_grad * noise}

  rsqrt_double_grad:
    takes: [out, grad_x, grad_x_grad]
    gives: [out_grad, grad_out_grad]
    extends: given_first_gradient
    compute: {out_grad: 3 * grad_x_grad * grad_x / out}

  rsqrt_grad:
    takes: [out, out_grad]
    gives: [x_grad]
    extends: in_terms_of_out
    compute: {x_grad: -0.5 * out_grad * out * out * out}

  scale_grad:
    takes: [out_grad, scale]
    gives: [x_grad]
    let: {x: out_grad}

  scatter_grad:
    takes: [index, updates, out_grad]
    gives: [x_grad, updates_grad]
    let: {x: out_grad}

  scatter_nd_add_grad:
    takes: [index, updates, out_grad]
    gives: [x_grad, updates_grad]
    let: {x: out_grad}

  selu_grad:
    takes: [out, out_grad]
    gives: [x_grad]
    extends: in_terms_of_out
    compute: {x_grad: "out_grad * prim.where(out > 0, scale, out + scale * alpha)"}

  set_value_grad:
    takes: [out_grad]
    gives: [x_grad]
    gradient_of: assign
    let: {x: out_grad}

  set_value_with_tensor_grad:
    takes: [values, out_grad, starts, ends, steps]
    gives: [x_grad, values_grad]
    let: {x: out_grad}

  sigmoid_grad:
    takes: [out, out_grad]
    gives: [x_grad]
    extends: in_terms_of_out
    compute: {x_grad: out_grad * prim.conj(out) * prim.conj(1 - out)}

  sign_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: out_grad}
    compute: {x_grad: "prim.full_like(out_grad, 0)"}

  softmax_grad:
    takes: [out, out_grad]
    gives: [x_grad]
    extends: in_terms_of_out
    compute: {x_grad: "out * (out_grad - row_sums(out_grad * out, axis))"}

  split_with_num_grad:
    takes: [out_grad, axis]
    gives: [x_grad]
    let: {x: "paddle.concat(out_grad, axis)", num: len(out_grad)}

  sqrt_double_grad:
    takes: [out, grad_x, grad_x_grad]
    gives: [out_grad, grad_out_grad]
    extends: given_first_gradient
    compute: {out_grad: -prim.conj(grad_x_grad) * grad_x / prim.conj(out)}

  sqrt_grad:
    takes: [out, out_grad]
    gives: [x_grad]
    extends: in_terms_of_out
    compute: {x_grad: 0.5 * out_grad / prim.conj(out)}

  subtract_grad:
    takes: [x, y, out_grad]
    gives: [x_grad, y_grad]
    extends: aligned_at_the_end

  sum_grad:
    takes: [x, out_grad, axis]
    gives: [x_grad]
    extends: flagging_full_reductions
    let: {dtype: out_grad.dtype}

  tanh_grad:
    takes: [out, out_grad]
    gives: [x_grad]
    extends: in_terms_of_out
    compute: {x_grad: out_grad * prim.conj(1 - out * out)}

  transpose_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: "paddle.transpose(out_grad, order(axes_in(perm, len(perm))))"}

  tril_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: out_grad}

  triu_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: out_grad}

  trunc_grad:
    takes: [out_grad]
    gives: [input_grad]
    let: {input: out_grad}

  unbind_grad:
    takes: [out_grad]
    gives: [input_grad]
    let: {x: "paddle.stack(out_grad, axis)"}

  unstack_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: "paddle.stack(out_grad, axis)"}

  where_double_grad:
    takes: [condition, grad_x_grad, grad_y_grad]
    gives: [grad_out_grad]
    let:
      x: seed_or_zeros(grad_x_grad, condition.shape, grad_y_grad)
      y: seed_or_zeros(grad_y_grad, condition.shape, x)
