format: 1
dialect: paddle

# Whole parts of a transformer in one op. They are checked, but not run. A scratch result that the settings leave
# unwritten is empty.
helpers:
  scratch(wanted, shape):
    return: shape if wanted else [0]

  kv_cache_fits(cache, batch, heads, width):
    require:
      - id: cache-shape
        when: cache is not None
        that: cache.rank == 5 and without_axes(cache.shape, [3]) == [2, batch, heads, width]
        else: a cache is {cache.shape}, but must be [2, {batch}, {heads}, length, {width}]

ops:
  fused_attention:
    doc: >-
      Self-attention with its projections, its dropouts and its residual, and a layer norm before or after them. The
      weight is [3, heads, width, features], or with transpose_qkv_wb a matrix. The result is the last output.
    types: {T: floats}
    inputs:
      x: T
      ln_scale: &parameter {type: floats, optional: true}
      ln_bias: *parameter
      qkv_weight: T
      qkv_bias: &optional {type: T, optional: true}
      cache_kv: *optional
      src_mask: *optional
      out_linear_weight: T
      out_linear_bias: *optional
      ln_scale_2: *parameter
      ln_bias_2: *parameter
    attrs:
      num_heads: int
      transpose_qkv_wb: bool
      pre_layer_norm: bool
      epsilon: float
      attn_dropout_rate: float
      is_test: bool
      attn_dropout_fix_seed: bool
      attn_dropout_seed: int
      attn_dropout_implementation: &dropout_mode {type: str, choices: [downgrade_in_infer, upscale_in_train]}
      dropout_rate: float
      dropout_fix_seed: bool
      dropout_seed: int
      dropout_implementation: *dropout_mode
      ln_epsilon: float
      add_residual: bool
      ring_id: int
    let:
      hidden: x.shape[2]
      heads: num_heads if transpose_qkv_wb else qkv_weight.shape[1]
      width: part_size('qkv_weight', qkv_weight.shape[1], 3 * heads) if transpose_qkv_wb else qkv_weight.shape[2]
      packed: "[3 * heads * width] if transpose_qkv_wb else [3, heads, width]"
      scores: self_attention_scores(x, heads, cache_kv)
      rows: "[x.shape[0] * x.shape[1]]"
    require:
      - use: of_rank('x', x, [3])
      - use: of_rank('qkv_weight', qkv_weight, [2 if transpose_qkv_wb else 4])
      - use: shaped_as('qkv_weight', qkv_weight, [hidden] + packed if transpose_qkv_wb else packed + [hidden])
      - use: shaped_as('qkv_bias', qkv_bias, packed)
      - use: kv_cache_fits(cache_kv, x.shape[0], heads, width)
      - use: score_bias('src_mask', src_mask, scores)
      - use: shaped_as('out_linear_weight', out_linear_weight, [heads * width, hidden])
      - use: >-
          norm_parameters(x, [out_linear_bias, ln_scale, ln_bias, ln_scale_2, ln_bias_2],
                          ['out_linear_bias', 'ln_scale', 'ln_bias', 'ln_scale_2', 'ln_bias_2'], [hidden])
      - use: dropout_settings(attn_dropout_rate, None)
      - use: dropout_settings(dropout_rate, None)
    outputs:
      ln_mean: &before {shape: "scratch(pre_layer_norm, rows)", dtype: working_dtype(T)}
      ln_var: *before
      ln_out: {shape: "scratch(pre_layer_norm, x.shape)", dtype: T}
      qkv_out: {shape: "x.shape[:2] + packed", dtype: T}
      qkv_bias_out: {shape: "scratch(qkv_bias is not None, x.shape[:2] + packed)", dtype: T}
      transpose_out_2: {shape: "[3] + scores[:3] + [width]", dtype: T}
      qk_out: {shape: scores, dtype: T}
      qktv_out: {shape: "scores[:3] + [width]", dtype: T}
      softmax_out: {shape: scores, dtype: T}
      attn_dropout_mask_out: {shape: "scratch(not is_test, scores)", dtype: uint8}
      attn_dropout_out: {shape: scores, dtype: T}
      src_mask_out: {shape: "scratch(src_mask is not None, scores)", dtype: T}
      fmha_out: {shape: "x.shape[:2] + [heads, width]", dtype: T}
      out_linear_out: {shape: x.shape, dtype: T}
      dropout_mask_out: {shape: "scratch(not is_test, x.shape)", dtype: uint8}
      ln_mean_2: &after {shape: "scratch(not pre_layer_norm, rows)", dtype: working_dtype(T)}
      ln_var_2: *after
      bias_dropout_residual_out: {shape: "scratch(not pre_layer_norm, x.shape)", dtype: T}
      cache_kv_out: {when: cache_kv is not None, shape: "with_size(cache_kv.shape, 3, scores[3])", dtype: T}
      out: {shape: x.shape, dtype: T}
    flops: 2 * rows[0] * (qkv_weight.numel + out_linear_weight.numel) + attention_flops(scores, width, width)
    examples:
      - given:
          {x: "float32[b, 5, 6]", qkv_weight: "float32[3, 2, 3, 6]", cache_kv: "float32[2, b, 2, 4, 3]",
           out_linear_weight: "float32[6, 6]", num_heads: 2, transpose_qkv_wb: false, pre_layer_norm: true, epsilon: 0.1,
           attn_dropout_rate: 0, is_test: true, attn_dropout_fix_seed: false, attn_dropout_seed: 0,
           attn_dropout_implementation: upscale_in_train, dropout_rate: 0, dropout_fix_seed: false, dropout_seed: 0,
           dropout_implementation: upscale_in_train, ln_epsilon: 0.1, add_residual: true, ring_id: -1}
        gives:
          ["float32[5 * b]", "float32[5 * b]", "float32[b, 5, 6]", "float32[b, 5, 3, 2, 3]", "float32[0]",
           "float32[3, b, 2, 5, 3]", "float32[b, 2, 5, 9]", "float32[b, 2, 5, 3]", "float32[b, 2, 5, 9]", "uint8[0]",
           "float32[b, 2, 5, 9]", "float32[0]", "float32[b, 5, 2, 3]", "float32[b, 5, 6]", "uint8[0]", "float32[0]",
           "float32[0]", "float32[0]", "float32[2, b, 2, 9, 3]", "float32[b, 5, 6]"]

  fused_feedforward:
    doc: Two linear layers with their activation, their dropouts and their residual, and a layer norm before or after them.
    types: {T: floats}
    inputs:
      x: T
      dropout1_seed: {type: int32, optional: true}
      dropout2_seed: {type: int32, optional: true}
      linear1_weight: T
      linear1_bias: *optional
      linear2_weight: T
      linear2_bias: *optional
      ln1_scale: *parameter
      ln1_bias: *parameter
      ln2_scale: *parameter
      ln2_bias: *parameter
    attrs:
      pre_layer_norm: bool
      ln1_epsilon: float
      ln2_epsilon: float
      act_method: {type: str, choices: [relu, gelu]}
      dropout1_prob: float
      dropout2_prob: float
      dropout1_implementation: *dropout_mode
      dropout2_implementation: *dropout_mode
      is_test: bool
      dropout1_fix_seed: bool
      dropout2_fix_seed: bool
      dropout1_seed_val: int
      dropout2_seed_val: int
      add_residual: bool
      ring_id: int
    let:
      inner: matmul_shape(x.shape, linear1_weight.shape)
      rows: "[prod(x.shape[:-1])]"
    require:
      - use: operand_ranks(linear1_weight, linear2_weight, 2, 2)
      - use: shaped_as('linear1_bias', linear1_bias, inner[-1:])
      - use: shaped_as('linear2_weight', linear2_weight, [inner[-1], x.shape[-1]])
      - use: >-
          norm_parameters(x, [linear2_bias, ln1_scale, ln1_bias, ln2_scale, ln2_bias],
                          ['linear2_bias', 'ln1_scale', 'ln1_bias', 'ln2_scale', 'ln2_bias'], x.shape[-1:])
      - use: dropout_settings(dropout1_prob, dropout1_seed)
      - use: dropout_settings(dropout2_prob, dropout2_seed)
    outputs:
      out: {shape: x.shape, dtype: T}
      dropout1_mask: {shape: "scratch(not is_test, inner)", dtype: uint8}
      dropout2_mask: {shape: "scratch(not is_test, x.shape)", dtype: uint8}
      ln1_mean: *before
      ln1_variance: *before
      ln2_mean: *after
      ln2_variance: *after
      linear1_out: {shape: inner, dtype: T}
      ln1_out: {shape: "scratch(pre_layer_norm, x.shape)", dtype: T}
      dropout1_out: {shape: inner, dtype: T}
      dropout2_out: {shape: x.shape, dtype: T}
    flops: 4 * rows[0] * linear1_weight.numel
    examples:
      - given:
          {x: "float16[n, 4]", linear1_weight: "float16[4, 8]", linear2_weight: "float16[8, 4]", pre_layer_norm: false,
           ln1_epsilon: 0.1, ln2_epsilon: 0.1, act_method: relu, dropout1_prob: 0, dropout2_prob: 0,
           dropout1_implementation: upscale_in_train, dropout2_implementation: upscale_in_train, is_test: false,
           dropout1_fix_seed: false, dropout2_fix_seed: false, dropout1_seed_val: 0, dropout2_seed_val: 0,
           add_residual: true, ring_id: -1}
        gives:
          ["float16[n, 4]", "uint8[n, 8]", "uint8[n, 4]", "float32[0]", "float32[0]", "float32[n]", "float32[n]",
           "float16[n, 8]", "float16[0]", "float16[n, 8]", "float16[n, 4]"]

backward:
  fused_attention_grad:
    takes: [out_grad, x, qkv_weight, qkv_bias, qkv_bias_out, src_mask, src_mask_out, out_linear_weight, out_linear_bias,
            ln_scale, ln_bias, ln_scale_2, ln_bias_2, ln_out, ln_mean, ln_var, ln_mean_2, ln_var_2,
            bias_dropout_residual_out, qkv_out, transpose_out_2, qk_out, qktv_out, softmax_out, attn_dropout_mask_out,
            attn_dropout_out, fmha_out, out_linear_out, dropout_mask_out]
    gives: [qkv_bias_grad, qkv_bias_out_grad, src_mask_out_grad, out_linear_bias_grad, ln_scale_grad, ln_bias_grad,
            ln_scale_2_grad, ln_bias_2_grad, x_grad, qkv_weight_grad, out_linear_weight_grad, ln_out_grad,
            bias_dropout_residual_out_grad, qkv_out_grad, qktv_out_grad, transpose_out_2_grad, qk_out_grad,
            softmax_out_grad, attn_dropout_out_grad, fmha_out_grad, out_linear_out_grad]
    inputs:
      {qkv_bias_out: *optional, src_mask_out: *optional, ln_out: *optional, ln_mean: *parameter, ln_var: *parameter,
       ln_mean_2: *parameter, ln_var_2: *parameter, bias_dropout_residual_out: *optional}
    let: {cache_kv: None}
    outputs:
      qkv_bias_out_grad: {when: qkv_bias_out is not None, like: qkv_bias_out}
      src_mask_out_grad: {when: src_mask_out is not None, like: src_mask_out}
      ln_out_grad: {when: ln_out is not None, like: ln_out}
      bias_dropout_residual_out_grad: {when: bias_dropout_residual_out is not None, like: bias_dropout_residual_out}
      qkv_out_grad: {like: qkv_out}
      qktv_out_grad: {like: qktv_out}
      transpose_out_2_grad: {like: transpose_out_2}
      qk_out_grad: {like: qk_out}
      softmax_out_grad: {like: softmax_out}
      attn_dropout_out_grad: {like: attn_dropout_out}
      fmha_out_grad: {like: fmha_out}
      out_linear_out_grad: {like: out_linear_out}

  fused_feedforward_grad:
    takes: [out_grad, x, linear1_weight, linear1_bias, linear2_weight, dropout1_mask, dropout2_mask, linear1_out,
            dropout1_out, dropout2_out, ln1_scale, ln1_bias, ln1_out, ln1_mean, ln1_variance, ln2_scale, ln2_bias,
            ln2_mean, ln2_variance, linear2_bias]
    gives: [x_grad, linear1_weight_grad, linear1_bias_grad, linear2_weight_grad, linear2_bias_grad, ln1_scale_grad,
            ln1_bias_grad, ln2_scale_grad, ln2_bias_grad]
    inputs:
      {dropout2_out: *optional, ln1_out: *optional, ln1_mean: *parameter, ln1_variance: *parameter, ln2_mean: *parameter,
       ln2_variance: *parameter}
    let: {dropout1_seed: None, dropout2_seed: None}
