format: 1
dialect: paddle

# Normalisations with the additions before them, and the rounding to 8 bits after them, in one op.
helpers:
  quantized_dtype(dtype, scale, max_bound):
    doc: A scale above 0 asks for a result of 8 bits, and the bound tells which kind.
    require:
      - id: quant-bound
        when: scale > 0
        that: max_bound == 127 or max_bound == 448
        else: quant_max_bound is {max_bound}, but must be 127 for int8 or 448 for float8
    return: dtype if scale <= 0 else int8 if max_bound == 127 else float8_e4m3fn

  quantized_result(x, dtype, scale, round_type, low, high):
    doc: x as the dtype that `quantized_dtype` gave. The round type 0 sends ties to even, and any other away from 0.
    let:
      steps: x * (high * scale)
    return: >-
      prim.cast(x, dtype) if scale <= 0 else unsupported('there are no kernels for float8') if dtype != int8
      else prim.cast(clipped(prim.round(steps) if round_type == 0 else rounded_outward(steps), max(low, -128), high), int8)

  rounded_outward(x):
    let:
      whole: prim.trunc(x)
    return: whole + prim.where(prim.abs(x - whole) >= 0.5, prim.sign(x), 0)

  last_size(name, x):
    require:
      - id: last-axis
        that: x.rank >= 1
        else: "{name} must have an axis"
    return: x.shape[-1]

  last_axis_norm_gradients(total, scale, epsilon, y_grad):
    doc: The gradients of a layer norm over the last axis, for its input and for each use of its scale.
    let:
      axes: "[total.rank - 1]"
      standard: standardised(widened(total), axes, epsilon)
      pull: scaled_and_shifted(widened(y_grad), scale, None, total.shape[-1:])
      across: centred(pull, axes) - standard * mean_along(pull * standard, axes)
    return: "[across * inverse_rms(centred(widened(total), axes), axes, epsilon), widened(y_grad) * standard]"

templates:
  # The result has the dtype of the scale.
  scaled_rows:
    types: {T: floats, W: floats}
    inputs: {x: T, scale: W}
    attrs: {epsilon: float}
    let:
      axes: "[x.rank - 1]"
      rows: x.shape[:-1]
      samples: widened(x)
      factor: inverse_rms(samples, axes, epsilon)
    require:
      - use: shaped_as('scale', scale, [last_size('x', x)])
      - id: epsilon
        that: epsilon >= 0
        else: epsilon is {epsilon}, which is below 0

  # An heir gives the `total` that is normalised, and the `normalised` result.
  residual_norm:
    types: {T: floats}
    inputs:
      x: T
      bias: {type: T, optional: true}
      residual: {type: T, optional: true}
      norm_weight: {type: floats, optional: true}
      norm_bias: {type: floats, optional: true}
    let:
      axes: range(begin_norm_axis, x.rank)
      inner: x.shape[begin_norm_axis:]
      # The kernels add the bias only along with a residual.
      biased: scaled_and_shifted(widened(x), None, bias, inner)
      gain: quant_scale
    require:
      - id: axis-range
        that: 0 <= begin_norm_axis < x.rank
        else: begin_norm_axis is {begin_norm_axis}, but must name an axis of {x.shape} from the front
      - use: shaped_as('residual', residual, x.shape)
      - use: norm_parameters(x, [bias, norm_weight, norm_bias], ['bias', 'norm_weight', 'norm_bias'], [prod(inner)])
    outputs:
      out: {shape: x.shape, dtype: "quantized_dtype(T, gain, quant_max_bound)"}
      residual_out: {when: residual is not None, shape: x.shape, dtype: T}
    compute:
      out: quantized_result(normalised, out.dtype, gain, quant_round_type, quant_min_bound, quant_max_bound)
      residual_out: prim.cast(total, T)

ops:
  fast_rms_norm:
    extends: scaled_rows
    doc: rms_norm over the last axis, with a result of the scale's dtype.
    outputs:
      y: {shape: x.shape, dtype: W}
      invvar: {shape: rows, dtype: float32}
    compute:
      y: prim.cast(scaled_and_shifted(samples * factor, scale, None, scale.shape), W)
      invvar: prim.cast(prim.reshape(factor, rows), float32)
    examples:
      - {given: {x: "float16[b, n, 8]", scale: "float32[8]", epsilon: 0.1}, gives: ["float32[b, n, 8]", "float32[b, n]"]}
      - {given: {x: "float16[2, 8]", scale: "float16[4]", epsilon: 0.1}, breaks: operand-shape}

  fused_rms_norm_ext:
    extends: fast_rms_norm
    doc: fast_rms_norm, whose factors come as one vector.
    let: {rows: "[prod(x.shape[:-1])]"}
    examples:
      - {given: {x: "float16[b, 2, 8]", scale: "float16[8]", epsilon: 0.1}, gives: ["float16[b, 2, 8]", "float32[2 * b]"]}

  fast_ln:
    extends: scaled_rows
    doc: layer_norm over the last axis, with a result of the scale's dtype. It gives the means and the inverse deviations.
    inputs: {bias: W}
    let:
      samples: centred(widened(x), axes)
    require:
      - use: shaped_as('bias', bias, scale.shape)
    outputs:
      y: {shape: x.shape, dtype: W}
      mean: {shape: rows, dtype: float32}
      invvar: {shape: rows, dtype: float32}
    compute:
      y: prim.cast(scaled_and_shifted(samples * factor, scale, bias, scale.shape), W)
      mean: prim.cast(mean_over(widened(x), axes, False), float32)
      invvar: prim.cast(prim.reshape(factor, rows), float32)
    examples:
      - given: {x: "bfloat16[n, 8]", scale: "bfloat16[8]", bias: "bfloat16[8]", epsilon: 0.1}
        gives: ["bfloat16[n, 8]", "float32[n]", "float32[n]"]

  fused_bias_residual_layernorm:
    extends: residual_norm
    doc: >-
      layer_norm of x, or of x + bias + residual_alpha * residual, which it also gives. With a residual and neither
      parameter of the norm, the result is just that sum. A quant_scale above 0 rounds the result to 8 bits.
    attrs:
      {epsilon: float, residual_alpha: float, begin_norm_axis: int, quant_scale: float, quant_round_type: int,
       quant_max_bound: float, quant_min_bound: float}
    let:
      only_adds: residual is not None and norm_weight is None and norm_bias is None
      gain: 0.0 if only_adds else quant_scale
      total: widened(x) if residual is None else biased + residual_alpha * widened(residual)
      normalised: total if only_adds else scaled_and_shifted(standardised(total, axes, epsilon), norm_weight, norm_bias, inner)
      rows: "[prod(x.shape[:begin_norm_axis])]"
    outputs:
      mean: {shape: rows, dtype: float32}
      variance: {shape: rows, dtype: float32}
    compute:
      mean: prim.cast(prim.reshape(mean_along(total, axes), rows), float32)
      variance: prim.cast(prim.reshape(mean_square(centred(total, axes), axes), rows), float32)
    examples:
      - given:
          {x: "float16[n, 3, 8]", residual: "float16[n, 3, 8]", norm_weight: "float32[8]", epsilon: 0.1, residual_alpha: 1,
           begin_norm_axis: 2, quant_scale: 0.5, quant_round_type: 0, quant_max_bound: 127, quant_min_bound: -127}
        gives: ["int8[n, 3, 8]", "float16[n, 3, 8]", "float32[3 * n]", "float32[3 * n]"]

  fused_rms_norm_quant:
    extends: residual_norm
    doc: >-
      rms_norm of x, or of x + bias + residual, which it also gives, and then plus norm_bias. A quant_scale above 0
      rounds the result to 8 bits.
    inputs: {norm_weight: floats}
    attrs:
      {epsilon: float, begin_norm_axis: int, quant_scale: float, quant_round_type: int, quant_max_bound: float,
       quant_min_bound: float}
    let:
      total: widened(x) if residual is None else biased + widened(residual)
      factor: inverse_rms(total, axes, epsilon)
      normalised: scaled_and_shifted(total * factor, norm_weight, norm_bias, inner)
    outputs:
      inv_var: {shape: "x.shape[:begin_norm_axis]", dtype: float32}
    compute:
      inv_var: prim.cast(prim.reshape(factor, inv_var.shape), float32)
    examples:
      - given:
          {x: "float16[n, 3, 8]", norm_weight: "float16[8]", epsilon: 0.1, begin_norm_axis: 2, quant_scale: -1,
           quant_round_type: 0, quant_max_bound: 0, quant_min_bound: 0}
        gives: ["float16[n, 3, 8]", null, "float32[n, 3]"]

  fused_bias_dropout_residual_layer_norm:
    doc: >-
      layer_norm, over the last axis, of residual + dropout(x + bias). It also gives that sum, the mask, which is empty
      in a test, and the mean and the variance.
    types: {T: floats}
    inputs:
      x: T
      residual: T
      bias: {type: T, optional: true}
      ln_scale: {type: floats, optional: true}
      ln_bias: {type: floats, optional: true}
    attrs:
      dropout_rate: {type: float, default: 0.5}
      is_test: {type: bool, default: false}
      dropout_fix_seed: {type: bool, default: true}
      dropout_seed: {type: int, default: 1}
      dropout_implementation: {type: str, default: downgrade_in_infer, choices: [downgrade_in_infer, upscale_in_train]}
      ln_epsilon: {type: float, default: 1.0e-5}
    let:
      width: "[last_size('x', x)]"
      axes: "[x.rank - 1]"
      rows: "[prod(x.shape[:-1])]"
      gain: dropout_gain(dropout_rate, is_test, dropout_implementation)
      kept: kept_elements(dropout_key(None, dropout_fix_seed, dropout_seed), x.shape, dropout_rate)
      scaled: scaled_and_shifted(widened(x), None, bias, width) * gain
      total: widened(residual) + (scaled if is_test else prim.where(kept, scaled, 0))
      # The gradients go by the saved sum and mask, as another draw would give another mask.
      parts: last_axis_norm_gradients(bias_dropout_residual_out, ln_scale, ln_epsilon, y_grad)
      by_statistics: >-
        prim.reshape(ln_mean_grad, x.shape[:-1] + [1])
        + 2 * prim.reshape(ln_variance_grad, x.shape[:-1] + [1]) * centred(widened(bias_dropout_residual_out), axes)
      total_grad: parts[0] + widened(bias_dropout_residual_out_grad) + by_statistics / width[0]
      dropped_grad: total_grad * gain if is_test else prim.where(dropout_mask_out != 0, total_grad * gain, 0)
    require:
      - use: dropout_settings(dropout_rate, None)
      - use: shaped_as('residual', residual, x.shape)
      - use: norm_parameters(x, [bias, ln_scale, ln_bias], ['bias', 'ln_scale', 'ln_bias'], width)
    outputs:
      y: {shape: x.shape, dtype: T}
      bias_dropout_residual_out: {shape: x.shape, dtype: T}
      dropout_mask_out: {shape: "[0] if is_test else x.shape", dtype: uint8}
      ln_mean: {shape: rows, dtype: working_dtype(T)}
      ln_variance: {shape: rows, dtype: working_dtype(T)}
    compute:
      y: prim.cast(scaled_and_shifted(standardised(total, axes, ln_epsilon), ln_scale, ln_bias, width), T)
      bias_dropout_residual_out: prim.cast(total, T)
      dropout_mask_out: prim.full([0], 0, uint8) if is_test else prim.cast(kept, uint8)
      ln_mean: prim.reshape(mean_along(total, axes), rows)
      ln_variance: prim.reshape(mean_square(centred(total, axes), axes), rows)
    grad: {x: dropped_grad, residual: total_grad, bias: dropped_grad, ln_scale: "parts[1]", ln_bias: widened(y_grad)}
    examples:
      - given: {x: "float16[n, 3, 8]", residual: "float16[n, 3, 8]", ln_scale: "float32[8]"}
        gives: ["float16[n, 3, 8]", "float16[n, 3, 8]", "uint8[n, 3, 8]", "float32[3 * n]", "float32[3 * n]"]

  sync_batch_norm:
    extends: batch_norm
    doc: batch_norm whose statistics span all devices. A run is that of a single device.
    aliases: [sync_batch_norm_]
    inputs: {scale: floats, bias: floats}
    examples:
      - given:
          {x: "float32[n, 3]", mean: "float32[3]", variance: "float32[3]", scale: "float32[3]", bias: "float32[3]",
           is_test: false, momentum: 0.9, epsilon: 0.1, data_format: NCHW, use_global_stats: false, trainable_statistics: false}
        gives: ["float32[n, 3]", "float32[3]", "float32[3]", "float32[3]", "float32[3]", "uint8[0]"]

backward:
  fast_ln_grad:
    takes: [x, scale, mean, invvar, y_grad]
    gives: [x_grad, scale_grad, bias_grad]
    let: {bias: scale}

  fused_rms_norm_quant_grad:
    takes: [x, bias, residual, norm_weight, norm_bias, inv_var, out_grad]
    gives: [x_grad, norm_weight_grad, norm_bias_grad]
    attrs:
      quant_round_type: {type: int, default: 0}
      quant_max_bound: {type: float, default: 0.0}
      quant_min_bound: {type: float, default: 0.0}

  fused_bias_dropout_residual_layer_norm_grad:
    takes: [x, residual, bias, ln_scale, ln_bias, ln_mean, ln_variance, bias_dropout_residual_out, dropout_mask_out,
            y_grad]
    gives: [x_grad, residual_grad, bias_grad, ln_scale_grad, ln_bias_grad]
    let:
      parts: last_axis_norm_gradients(bias_dropout_residual_out, ln_scale, ln_epsilon, y_grad)
      scaled: parts[0] * dropout_gain(dropout_rate, is_test, dropout_implementation)
      dropped: scaled if is_test else prim.where(dropout_mask_out != 0, scaled, 0)
    compute:
      x_grad: prim.cast(dropped, T)
      residual_grad: prim.cast(parts[0], T)
      bias_grad: prim.cast(prim.sum_to(dropped, bias.shape), T)
      ln_scale_grad: prim.cast(prim.sum_to(parts[1], ln_scale.shape), ln_scale.dtype)
      ln_bias_grad: prim.cast(prim.sum_to(widened(y_grad), ln_bias.shape), ln_bias.dtype)

  sync_batch_norm_grad:
    takes: [x, scale, bias, saved_mean, saved_variance, reserve_space, out_grad]
    gives: [x_grad, scale_grad, bias_grad]
    inputs:
      reserve_space: {type: every, optional: true}
    let:
      mean: saved_mean
      variance: 1 / (saved_variance * saved_variance) - epsilon
