format: 1
dialect: paddle

# The gradient ops of Paddle 3.3, with their operands and results in the order of a saved program. Each becomes an op as
# soon as its forward op has a rule. One that needs more than these names moves to backward_written.yaml.
backward:
  abs_double_grad: {takes: [x, grad_x_grad], gives: [grad_out_grad]}
  abs_grad: {takes: [x, out_grad], gives: [x_grad]}
  acos_double_grad: {takes: [x, grad_out, grad_x_grad], gives: [x_grad, grad_out_grad]}
  acos_grad: {takes: [x, out_grad], gives: [x_grad]}
  acosh_grad: {takes: [x, out_grad], gives: [x_grad]}
  add_double_grad: {takes: [y, grad_out, grad_x_grad, grad_y_grad], gives: [grad_out_grad]}
  add_position_encoding_grad: {takes: [x, out_grad], gives: [x_grad]}
  addmm_grad: {takes: [input, x, y, out_grad], gives: [input_grad, x_grad, y_grad]}
  affine_channel_grad: {takes: [x, scale, bias, out_grad], gives: [x_grad, scale_grad, bias_grad]}
  affine_grid_grad: {takes: [input, output_grad, output_shape], gives: [input_grad]}
  angle_grad: {takes: [x, out_grad], gives: [x_grad]}
  argsort_grad: {takes: [indices, x, out_grad], gives: [x_grad]}
  as_strided_grad: {takes: [input, out_grad], gives: [input_grad]}
  asin_grad: {takes: [x, out_grad], gives: [x_grad]}
  asinh_grad: {takes: [x, out_grad], gives: [x_grad]}
  assign_out__grad: {takes: [out_grad], gives: [x_grad]}
  atan2_grad: {takes: [x, y, out_grad], gives: [x_grad, y_grad]}
  atan_grad: {takes: [x, out_grad], gives: [x_grad]}
  atanh_grad: {takes: [x, out_grad], gives: [x_grad]}
  baddbmm_grad: {takes: [input, x, y, out_grad], gives: [input_grad, x_grad, y_grad]}
  batch_fc_grad: {takes: [input, w, bias, out_grad], gives: [input_grad, w_grad, bias_grad]}
  bce_loss_grad: {takes: [input, label, out_grad], gives: [input_grad]}
  bicubic_interp_grad: {takes: [x, out_size, size_tensor, scale_tensor, output_grad], gives: [x_grad]}
  bilinear_interp_grad: {takes: [x, out_size, size_tensor, scale_tensor, output_grad], gives: [x_grad]}
  bmm_double_grad: {takes: [x, y, grad_out, grad_x_grad, grad_y_grad], gives: [x_grad, y_grad, grad_out_grad]}
  bmm_grad: {takes: [x, y, out_grad], gives: [x_grad, y_grad]}
  broadcast_tensors_grad: {takes: [input, out_grad], gives: [input_grad]}
  c_embedding_grad: {takes: [weight, x, out_grad], gives: [weight_grad]}
  celu_double_grad: {takes: [x, grad_out, grad_x_grad], gives: [x_grad, grad_out_grad]}
  celu_grad: {takes: [x, out_grad], gives: [x_grad]}
  cholesky_solve_grad: {takes: [x, y, out, out_grad], gives: [x_grad, y_grad]}
  clip_double_grad: {takes: [x, grad_x_grad, min, max], gives: [grad_out_grad]}
  clip_grad: {takes: [x, out_grad, min, max], gives: [x_grad]}
  complex_grad: {takes: [real, imag, out_grad], gives: [real_grad, imag_grad]}
  concat_double_grad: {takes: [grad_x_grad, axis], gives: [grad_out_grad]}
  concat_grad: {takes: [x, out_grad, axis], gives: [x_grad]}
  conv2d_grad: {takes: [input, filter, out_grad], gives: [input_grad, filter_grad]}
  conv2d_grad_grad:
    takes: [input, filter, grad_out, grad_input_grad, grad_filter_grad]
    gives: [input_grad, filter_grad, grad_out_grad]
  conv2d_transpose_double_grad:
    takes: [x, filter, grad_out, grad_x_grad, grad_filter_grad, output_size]
    gives: [x_grad, filter_grad, grad_out_grad]
  conv2d_transpose_grad: {takes: [x, filter, out_grad, output_size], gives: [x_grad, filter_grad]}
  conv3d_double_grad:
    takes: [input, filter, grad_out, grad_input_grad, grad_filter_grad]
    gives: [input_grad, filter_grad, grad_out_grad]
  conv3d_grad: {takes: [input, filter, out_grad], gives: [input_grad, filter_grad]}
  conv3d_transpose_grad: {takes: [x, filter, out_grad], gives: [x_grad, filter_grad]}
  copysign_grad: {takes: [x, y, out_grad], gives: [x_grad, y_grad]}
  correlation_grad: {takes: [input1, input2, out_grad], gives: [input1_grad, input2_grad]}
  cos_double_grad: {takes: [x, grad_out, grad_x_grad], gives: [x_grad, grad_out_grad]}
  cos_grad: {takes: [x, out_grad], gives: [x_grad]}
  cos_triple_grad:
    takes: [x, grad_out_forward, grad_x_grad_forward, grad_x_grad, grad_out_grad_grad]
    gives: [x_grad, grad_out_forward_grad, grad_x_grad_forward_grad]
  cosh_grad: {takes: [x, out_grad], gives: [x_grad]}
  cross_grad: {takes: [x, y, out_grad], gives: [x_grad, y_grad]}
  cudnn_lstm_grad:
    takes: [x, init_h, init_c, weight_list, sequence_length, out, reserve, state_out, out_grad, last_h_grad,
            last_c_grad]
    gives: [x_grad, init_h_grad, init_c_grad, weight_list_grad]
  cummax_grad: {takes: [x, indices, out_grad], gives: [x_grad]}
  cummin_grad: {takes: [x, indices, out_grad], gives: [x_grad]}
  cumprod_grad: {takes: [x, out, out_grad], gives: [x_grad]}
  cumsum_grad: {takes: [x, out_grad, axis], gives: [x_grad]}
  cvm_grad: {takes: [x, cvm, out_grad], gives: [x_grad]}
  deformable_conv_grad:
    takes: [x, offset, filter, mask, out_grad]
    gives: [x_grad, offset_grad, filter_grad, mask_grad]
  depthwise_conv2d_bias_grad: {takes: [input, filter, bias, out_grad], gives: [input_grad, filter_grad, bias_grad]}
  depthwise_conv2d_double_grad:
    takes: [input, filter, grad_out, grad_input_grad, grad_filter_grad]
    gives: [input_grad, filter_grad, grad_out_grad]
  depthwise_conv2d_grad: {takes: [input, filter, out_grad], gives: [input_grad, filter_grad]}
  depthwise_conv2d_transpose_grad: {takes: [x, filter, out_grad, output_size], gives: [x_grad, filter_grad]}
  depthwise_conv3d_bias_grad: {takes: [input, filter, bias, out_grad], gives: [input_grad, filter_grad, bias_grad]}
  det_grad: {takes: [x, out, out_grad], gives: [x_grad]}
  diag_grad: {takes: [x, out_grad], gives: [x_grad]}
  diagonal_grad: {takes: [x, out_grad], gives: [x_grad]}
  digamma_grad: {takes: [x, out_grad], gives: [x_grad]}
  disable_check_model_nan_inf_grad: {takes: [out_grad], gives: [x_grad]}
  dist_grad: {takes: [x, y, out, out_grad], gives: [x_grad, y_grad]}
  dot_grad: {takes: [x, y, out_grad], gives: [x_grad, y_grad]}
  elementwise_pow_grad: {takes: [x, y, out_grad], gives: [x_grad, y_grad]}
  elu_double_grad: {takes: [x, grad_out, grad_x_grad], gives: [x_grad, grad_out_grad]}
  elu_grad: {takes: [x, out, out_grad], gives: [x_grad]}
  embedding_grad: {takes: [x, weight, out_grad], gives: [weight_grad]}
  embedding_sparse_grad: {takes: [x, weight, out_grad], gives: [weight_grad]}
  embedding_with_scaled_gradient_grad: {takes: [x, weight, out_grad], gives: [weight_grad]}
  enable_check_model_nan_inf_grad: {takes: [out_grad], gives: [x_grad]}
  erf_grad: {takes: [x, out_grad], gives: [x_grad]}
  exp_double_grad: {takes: [out, grad_out, grad_x_grad], gives: [out_grad, grad_out_grad]}
  expand_double_grad: {takes: [grad_x_grad, shape], gives: [grad_out_grad]}
  expand_grad: {takes: [x, out_grad, shape], gives: [x_grad]}
  fast_rms_norm_grad: {takes: [x, scale, invvar, y_grad], gives: [x_grad, scale_grad]}
  fft_r2c_grad: {takes: [x, out_grad], gives: [x_grad]}
  flashmask_attention_v2_grad:
    takes: [q, k, v, out, softmax_lse, startend_row_indices, block_mask, out_grad]
    gives: [q_grad, k_grad, v_grad]
  fmax_grad: {takes: [x, y, out_grad], gives: [x_grad, y_grad]}
  fmin_grad: {takes: [x, y, out_grad], gives: [x_grad, y_grad]}
  fold_grad: {takes: [x, out_grad], gives: [x_grad]}
  frame_grad: {takes: [x, out_grad], gives: [x_grad]}
  frobenius_norm_grad: {takes: [x, out, out_grad, axis], gives: [x_grad]}
  fused_batch_norm_act_grad:
    takes: [x, scale, bias, out, saved_mean, saved_variance, reserve_space, out_grad]
    gives: [x_grad, scale_grad, bias_grad]
  fused_bn_add_activation_grad:
    takes: [x, scale, bias, out, saved_mean, saved_variance, reserve_space, out_grad]
    gives: [x_grad, z_grad, scale_grad, bias_grad]
  fused_elemwise_activation_grad: {takes: [x, y, out, intermediate_out, out_grad], gives: [x_grad, y_grad]}
  fused_elemwise_add_activation_grad: {takes: [x, y, out, intermediate_out, out_grad], gives: [x_grad, y_grad]}
  fused_gate_attention_grad:
    takes: [query, key, query_weight, key_weight, value_weight, qkv_weight, nonbatched_bias, src_mask, gate_weight,
            gate_bias, out_linear_weight, out_linear_bias, query_transpose_out, key_transpose_out, value_transpose_out,
            qkv_transpose_out, softmax_out, softmax_lse, fmha_out, gate_out, out_grad]
    gives: [query_grad, key_grad, query_weight_grad, key_weight_grad, value_weight_grad, qkv_weight_grad,
            nonbatched_bias_grad, gate_weight_grad, gate_bias_grad, out_linear_weight_grad, out_linear_bias_grad]
  fused_rms_norm_ext_grad: {takes: [x, scale, invvar, y_grad], gives: [x_grad, scale_grad]}
  fused_seqpool_cvm_grad: {takes: [x, cvm, out_grad], gives: [x_grad, cvm_grad]}
  gammaincc_grad: {takes: [x, y, out_grad], gives: [y_grad]}
  gammaln_grad: {takes: [x, out_grad], gives: [x_grad]}
  gather_double_grad: {takes: [index, grad_x_grad, axis], gives: [grad_out_grad]}
  gather_grad: {takes: [x, index, out_grad, axis], gives: [x_grad]}
  gather_nd_double_grad: {takes: [grad_out, index, grad_x_grad], gives: [grad_out_grad]}
  gather_nd_grad: {takes: [x, index, out_grad], gives: [x_grad]}
  gelu_grad: {takes: [x, out_grad], gives: [x_grad]}
  grid_sample_grad: {takes: [x, grid, out_grad], gives: [x_grad, grid_grad]}
  group_norm_grad: {takes: [x, scale, bias, y, mean, variance, y_grad], gives: [x_grad, scale_grad, bias_grad]}
  gru_grad:
    takes: [input, h0, weight, bias, batch_gate, batch_reset_hidden_prev, batch_hidden, hidden, hidden_grad]
    gives: [input_grad, h0_grad, weight_grad, bias_grad]
  gru_unit_grad:
    takes: [input, hidden_prev, weight, bias, gate, reset_hidden_prev, hidden_grad]
    gives: [input_grad, hidden_prev_grad, weight_grad, bias_grad]
  hardshrink_grad: {takes: [x, out_grad], gives: [x_grad]}
  hardswish_grad: {takes: [x, out_grad], gives: [x_grad]}
  hardtanh_grad: {takes: [x, out_grad], gives: [x_grad]}
  heaviside_grad: {takes: [x, y, out_grad], gives: [x_grad, y_grad]}
  hinge_loss_grad: {takes: [logits, labels, loss_grad], gives: [logits_grad]}
  hsigmoid_loss_grad: {takes: [x, w, label, path, code, bias, pre_out, out_grad], gives: [x_grad, w_grad, bias_grad]}
  i0_grad: {takes: [x, out_grad], gives: [x_grad]}
  i0e_grad: {takes: [x, out, out_grad], gives: [x_grad]}
  i1_grad: {takes: [x, out, out_grad], gives: [x_grad]}
  i1e_grad: {takes: [x, out, out_grad], gives: [x_grad]}
  identity_loss_grad: {takes: [x, out_grad], gives: [x_grad]}
  im2sequence_grad: {takes: [x, y, out_grad], gives: [x_grad]}
  index_elementwise_get_grad: {takes: [x, index, out_grad], gives: [x_grad]}
  index_elementwise_put_with_tensor_double_grad:
    takes: [grad_out, value, index, grad_x_grad, grad_value_grad]
    gives: [grad_out_grad]
  index_elementwise_put_with_tensor_grad: {takes: [x, index, value, out_grad], gives: [x_grad, value_grad]}
  index_put_double_grad: {takes: [x, indices, value, grad_x_grad, grad_value_grad], gives: [grad_out_grad]}
  index_put_grad: {takes: [x, indices, value, out_grad], gives: [x_grad, value_grad]}
  index_sample_grad: {takes: [x, index, out_grad], gives: [x_grad]}
  index_select_double_grad: {takes: [index, grad_x_grad], gives: [grad_out_grad]}
  index_select_grad: {takes: [x, index, out_grad], gives: [x_grad]}
  index_select_strided_grad: {takes: [x, out_grad], gives: [x_grad]}
  instance_norm_double_grad:
    takes: [x, scale, saved_mean, saved_variance, grad_y, grad_x_grad, grad_scale_grad, grad_bias_grad]
    gives: [x_grad, scale_grad, grad_y_grad]
  instance_norm_grad:
    takes: [x, scale, bias, saved_mean, saved_variance, y_grad]
    gives: [x_grad, scale_grad, bias_grad]
  interp_antialias_grad: {takes: [x, out_size, size_tensor, scale_tensor, output_grad], gives: [x_grad]}
  kldiv_loss_grad: {takes: [x, label, out_grad], gives: [x_grad]}
  kron_grad: {takes: [x, y, out_grad], gives: [x_grad, y_grad]}
  kthvalue_grad: {takes: [x, indices, out_grad], gives: [x_grad]}
  l1_norm_grad: {takes: [x, out_grad], gives: [x_grad]}
  layer_norm_grad: {takes: [x, scale, bias, mean, variance, out_grad], gives: [x_grad, scale_grad, bias_grad]}
  leaky_relu_double_grad: {takes: [x, grad_x_grad], gives: [grad_out_grad]}
  leaky_relu_grad: {takes: [x, out_grad], gives: [x_grad]}
  legacy_matmul_grad: {takes: [x, y, out_grad], gives: [x_grad, y_grad]}
  lerp_grad: {takes: [x, y, weight, out, out_grad], gives: [x_grad, y_grad]}
  lgamma_grad: {takes: [x, out_grad], gives: [x_grad]}
  linear_interp_grad: {takes: [x, out_size, size_tensor, scale_tensor, output_grad], gives: [x_grad]}
  linear_v2_grad: {takes: [input, weight, bias, out_grad], gives: [input_grad, weight_grad, bias_grad]}
  log10_grad: {takes: [x, out_grad], gives: [x_grad]}
  log1p_grad: {takes: [x, out_grad], gives: [x_grad]}
  log2_grad: {takes: [x, out_grad], gives: [x_grad]}
  log_double_grad: {takes: [x, grad_out, grad_x_grad], gives: [x_grad, grad_out_grad]}
  log_grad: {takes: [x, out_grad], gives: [x_grad]}
  log_loss_grad: {takes: [input, label, out_grad], gives: [input_grad]}
  logcumsumexp_grad: {takes: [x, out, out_grad], gives: [x_grad]}
  logit_grad: {takes: [x, out_grad], gives: [x_grad]}
  logsigmoid_grad: {takes: [x, out_grad], gives: [x_grad]}
  logsumexp_grad: {takes: [x, out, out_grad], gives: [x_grad]}
  lookup_table_grad: {takes: [w, ids, out_grad], gives: [w_grad]}
  lookup_table_sparse_grad: {takes: [w, ids, out_grad], gives: [w_grad]}
  lp_pool2d_grad: {takes: [x, out, out_grad], gives: [x_grad]}
  lrn_grad: {takes: [x, out, mid_out, out_grad], gives: [x_grad]}
  lstm_grad:
    takes: [input, h0, c0, weight, bias, hidden, cell, batch_gate, batch_cell_pre_act, hidden_grad]
    gives: [input_grad, h0_grad, c0_grad, weight_grad, bias_grad]
  lu_grad: {takes: [x, out, pivots, out_grad], gives: [x_grad]}
  lu_solve_grad: {takes: [b, lu, pivots, out, out_grad], gives: [b_grad, lu_grad]}
  lu_unpack_grad: {takes: [x, y, l, u, pmat, l_grad, u_grad], gives: [x_grad]}
  margin_cross_entropy_grad: {takes: [logits, label, softmax, loss_grad], gives: [logits_grad]}
  masked_fill_grad: {takes: [x, mask, value, out_grad], gives: [x_grad, value_grad]}
  masked_select_double_grad: {takes: [mask, grad_x_grad], gives: [grad_out_grad]}
  masked_select_grad: {takes: [x, mask, out_grad], gives: [x_grad]}
  match_matrix_tensor_grad: {takes: [x, y, w, tmp, out_grad], gives: [x_grad, y_grad, w_grad]}
  matmul_double_grad: {takes: [x, y, grad_out, grad_x_grad, grad_y_grad], gives: [x_grad, y_grad, grad_out_grad]}
  matmul_grad: {takes: [x, y, out_grad], gives: [x_grad, y_grad]}
  matmul_triple_grad:
    takes: [x, y, grad_out, grad_grad_x, grad_grad_y, grad_x_grad, grad_y_grad, grad_grad_out_grad]
    gives: [x_grad, y_grad, grad_out_grad, grad_grad_x_grad, grad_grad_y_grad]
  matmul_with_flatten_grad: {takes: [x, y, out_grad], gives: [x_grad, y_grad]}
  matrix_power_grad: {takes: [x, out, out_grad], gives: [x_grad]}
  max_pool2d_v2_grad: {takes: [x, out, saved_idx, out_grad], gives: [x_grad]}
  max_pool2d_with_index_grad: {takes: [x, mask, out_grad], gives: [x_grad]}
  max_pool3d_with_index_grad: {takes: [x, mask, out_grad], gives: [x_grad]}
  maximum_grad: {takes: [x, y, out_grad], gives: [x_grad, y_grad]}
  maxout_grad: {takes: [x, out, out_grad], gives: [x_grad]}
  mean_all_grad: {takes: [x, out_grad], gives: [x_grad]}
  mean_double_grad: {takes: [grad_x_grad, axis], gives: [grad_out_grad]}
  median_grad: {takes: [x, out, medians, out_grad], gives: [x_grad]}
  meshgrid_grad: {takes: [inputs, out_grad], gives: [inputs_grad]}
  minimum_grad: {takes: [x, y, out_grad], gives: [x_grad, y_grad]}
  mish_grad: {takes: [x, out_grad], gives: [x_grad]}
  mode_grad: {takes: [x, indices, out_grad], gives: [x_grad]}
  moe_combine_no_weight_grad: {takes: [x, combine_weight, scatter_index, y_grad], gives: [x_grad]}
  multi_dot_grad: {takes: [x, out_grad], gives: [x_grad]}
  multiplex_grad: {takes: [inputs, index, out_grad], gives: [inputs_grad]}
  multiply_double_grad: {takes: [x, y, grad_out, grad_x_grad, grad_y_grad], gives: [x_grad, y_grad, grad_out_grad]}
  multiply_triple_grad:
    takes: [x, y, fwd_grad_out, fwd_grad_grad_x, fwd_grad_grad_y, grad_x_grad, grad_y_grad, grad_grad_out_grad]
    gives: [x_grad, y_grad, fwd_grad_out_grad, fwd_grad_grad_x_grad, fwd_grad_grad_y_grad]
  mv_grad: {takes: [x, vec, out_grad], gives: [x_grad, vec_grad]}
  nanmedian_grad: {takes: [x, out, medians, out_grad], gives: [x_grad]}
  nce_grad:
    takes: [input, label, bias, weight, sample_logits, sample_labels, sample_weight, custom_dist_probs,
            custom_dist_alias, custom_dist_alias_probs, cost_grad]
    gives: [input_grad, bias_grad, weight_grad]
  nce_sr_grad:
    takes: [input, label, bias, weight, sample_logits, sample_labels, sample_weight, custom_dist_probs,
            custom_dist_alias, custom_dist_alias_probs, cost_grad]
    gives: [input_grad, bias_grad, weight_grad]
  nearest_interp_grad: {takes: [x, out_size, size_tensor, scale_tensor, output_grad], gives: [x_grad]}
  nll_loss_grad: {takes: [input, label, weight, total_weight, out_grad], gives: [input_grad]}
  norm_grad: {takes: [x, norm, out_grad], gives: [x_grad]}
  overlap_add_grad: {takes: [x, out_grad], gives: [x_grad]}
  p_norm_grad: {takes: [x, out, out_grad], gives: [x_grad]}
  pad3d_double_grad: {takes: [grad_x_grad, paddings], gives: [grad_out_grad]}
  pad3d_grad: {takes: [x, out_grad, paddings], gives: [x_grad]}
  pad_double_grad: {takes: [grad_x_grad, pad_value], gives: [grad_out_grad]}
  pad_grad: {takes: [x, out_grad, pad_value], gives: [x_grad]}
  partial_concat_grad: {takes: [x, out_grad], gives: [x_grad]}
  partial_sum_grad: {takes: [x, out_grad], gives: [x_grad]}
  polygamma_grad: {takes: [x, out_grad], gives: [x_grad]}
  pool2d_double_grad: {takes: [x, grad_x_grad, kernel_size], gives: [grad_out_grad]}
  pool2d_grad: {takes: [x, out, out_grad, kernel_size], gives: [x_grad]}
  pool3d_grad: {takes: [x, out, out_grad], gives: [x_grad]}
  pow_double_grad: {takes: [x, grad_out, grad_x_grad], gives: [x_grad, grad_out_grad]}
  pow_grad: {takes: [x, out_grad], gives: [x_grad]}
  pow_triple_grad:
    takes: [x, grad_out, grad_grad_x, grad_x_grad, grad_grad_out_grad]
    gives: [x_grad, grad_out_grad, grad_grad_x_grad]
  prelu_grad: {takes: [x, alpha, out_grad], gives: [x_grad, alpha_grad]}
  prod_grad: {takes: [x, out, out_grad, axis], gives: [x_grad]}
  psroi_pool_grad: {takes: [x, boxes, boxes_num, out_grad], gives: [x_grad]}
  put_along_axis_double_grad: {takes: [arr, indices, values, grad_values_grad, grad_arr_grad], gives: [grad_out_grad]}
  put_along_axis_grad: {takes: [arr, indices, values, out, out_grad], gives: [arr_grad, values_grad]}
  pyramid_hash_grad: {takes: [x, w, drop_pos, x_temp_out, out_grad], gives: [x_grad]}
  qr_grad: {takes: [x, q, r, q_grad, r_grad], gives: [x_grad]}
  rank_attention_grad: {takes: [x, rank_offset, rank_param, input_help, ins_rank, out_grad], gives: [rank_param_grad]}
  reduce_as_grad: {takes: [x, target, out_grad], gives: [x_grad]}
  relu_double_grad: {takes: [out, grad_x_grad], gives: [grad_out_grad]}
  remainder_grad: {takes: [x, y, out_grad], gives: [x_grad, y_grad]}
  renorm_grad: {takes: [x, out_grad], gives: [x_grad]}
  repeat_interleave_double_grad: {takes: [grad_x_grad], gives: [grad_out_grad]}
  repeat_interleave_grad: {takes: [x, out_grad], gives: [x_grad]}
  repeat_interleave_with_tensor_index_double_grad: {takes: [repeats, grad_x_grad], gives: [grad_out_grad]}
  repeat_interleave_with_tensor_index_grad: {takes: [x, repeats, out_grad], gives: [x_grad]}
  reshape_double_grad: {takes: [grad_out, grad_x_grad], gives: [grad_out_grad]}
  resnet_basic_block_grad:
    takes: [x, filter1, conv1, scale1, bias1, saved_mean1, saved_invstd1, filter2, conv2, conv2_input, scale2, bias2,
            saved_mean2, saved_invstd2, filter3, conv3, scale3, bias3, saved_mean3, saved_invstd3, max_input1,
            max_filter1, max_input2, max_filter2, max_input3, max_filter3, out, out_grad]
    gives: [x_grad, filter1_grad, scale1_grad, bias1_grad, filter2_grad, scale2_grad, bias2_grad, filter3_grad,
            scale3_grad, bias3_grad]
  resnet_unit_grad:
    takes: [x, filter_x, conv_x, scale_x, bias_x, saved_mean_x, saved_invstd_x, z, filter_z, conv_z, scale_z, bias_z,
            saved_mean_z, saved_invstd_z, out, bit_mask, out_grad]
    gives: [x_grad, filter_x_grad, scale_x_grad, bias_x_grad, z_grad, filter_z_grad, scale_z_grad, bias_z_grad]
  rms_norm_grad: {takes: [x, scale, invvar, y_grad], gives: [x_grad, scale_grad]}
  roi_align_grad: {takes: [x, boxes, boxes_num, out_grad], gives: [x_grad]}
  roi_pool_grad: {takes: [x, boxes, boxes_num, arg_max, out_grad], gives: [x_grad]}
  roll_grad: {takes: [x, out_grad, shifts], gives: [x_grad]}
  row_conv_grad: {takes: [x, filter, out_grad], gives: [x_grad, filter_grad]}
  send_uv_grad: {takes: [x, y, src_index, dst_index, out_grad], gives: [x_grad, y_grad]}
  sequence_conv_grad: {takes: [x, padding_data, filter, out_grad], gives: [x_grad, padding_data_grad, filter_grad]}
  sequence_expand_grad: {takes: [x, y, out_grad], gives: [x_grad]}
  sequence_pool_grad: {takes: [x, max_index, out_grad], gives: [x_grad]}
  sequence_softmax_grad: {takes: [x, out, out_grad], gives: [x_grad]}
  shuffle_batch_grad: {takes: [shuffle_idx, out_grad], gives: [x_grad]}
  sigmoid_cross_entropy_with_logits_grad: {takes: [x, label, pos_weight, out_grad], gives: [x_grad]}
  sigmoid_double_grad: {takes: [out, grad_out, grad_x_grad], gives: [out_grad, grad_out_grad]}
  sigmoid_triple_grad:
    takes: [out, fwd_grad_out, grad_grad_x, grad_out_grad, grad_grad_out_grad]
    gives: [out_grad, fwd_grad_out_grad, grad_grad_x_grad]
  silu_double_grad: {takes: [x, out, grad_out, grad_x_grad], gives: [x_grad, grad_out_grad]}
  silu_grad: {takes: [x, out, out_grad], gives: [x_grad]}
  sin_double_grad: {takes: [x, grad_out, grad_x_grad], gives: [x_grad, grad_out_grad]}
  sin_grad: {takes: [x, out_grad], gives: [x_grad]}
  sin_triple_grad:
    takes: [x, grad_out_forward, grad_x_grad_forward, grad_x_grad, grad_out_grad_grad]
    gives: [x_grad, grad_out_forward_grad, grad_x_grad_forward_grad]
  sinh_grad: {takes: [x, out_grad], gives: [x_grad]}
  slice_double_grad: {takes: [grad_input_grad, starts, ends], gives: [grad_out_grad]}
  slice_grad: {takes: [input, out_grad, starts, ends], gives: [input_grad]}
  slogdet_grad: {takes: [x, out, out_grad], gives: [x_grad]}
  slogdet_v2_grad: {takes: [x, sign, logdet, sign_grad, logdet_grad], gives: [x_grad]}
  soft_relu_grad: {takes: [x, out, out_grad], gives: [x_grad]}
  softplus_double_grad: {takes: [x, grad_out, grad_x_grad], gives: [x_grad, grad_out_grad]}
  softplus_grad: {takes: [x, out_grad], gives: [x_grad]}
  softshrink_grad: {takes: [x, out_grad], gives: [x_grad]}
  softsign_grad: {takes: [x, out_grad], gives: [x_grad]}
  solve_grad: {takes: [x, y, out, out_grad], gives: [x_grad, y_grad]}
  sparse_weight_embedding_grad: {takes: [x, weight, out_grad], gives: [weight_grad]}
  sparse_weight_embedding_sparse_grad: {takes: [x, weight, out_grad], gives: [weight_grad]}
  spectral_norm_grad: {takes: [weight, u, v, out_grad], gives: [weight_grad]}
  square_double_grad: {takes: [x, grad_out, grad_x_grad], gives: [x_grad, grad_out_grad]}
  square_grad: {takes: [x, out_grad], gives: [x_grad]}
  squared_l2_norm_grad: {takes: [x, out_grad], gives: [x_grad]}
  squeeze_double_grad: {takes: [grad_x_grad, axis], gives: [grad_out_grad]}
  squeeze_grad: {takes: [x, out_grad, axis], gives: [x_grad]}
  stack_double_grad: {takes: [grad_x_grad], gives: [grad_out_grad]}
  stack_grad: {takes: [x, out_grad], gives: [x_grad]}
  stanh_grad: {takes: [x, out_grad], gives: [x_grad]}
  std_grad: {takes: [x, out, out_grad], gives: [x_grad]}
  stft_grad: {takes: [x, window, out_grad], gives: [x_grad]}
  straight_through_estimator_grad: {takes: [out_grad], gives: [x_grad]}
  strided_slice_grad: {takes: [x, out_grad, starts, ends, strides], gives: [x_grad]}
  subtract_double_grad: {takes: [y, grad_out, grad_x_grad, grad_y_grad], gives: [grad_out_grad]}
  sum_double_grad: {takes: [grad_x_grad, axis], gives: [grad_out_grad]}
  svdvals_grad: {takes: [x, s_grad], gives: [x_grad]}
  swiglu_grad: {takes: [x, y, out_grad], gives: [x_grad, y_grad]}
  swish_grad: {takes: [x, out_grad], gives: [x_grad]}
  take_along_axis_double_grad: {takes: [indices, grad_arr_grad], gives: [grad_out_grad]}
  take_along_axis_grad: {takes: [arr, indices, out_grad], gives: [arr_grad]}
  tan_grad: {takes: [x, out_grad], gives: [x_grad]}
  tanh_double_grad: {takes: [out, grad_out, grad_x_grad], gives: [out_grad, grad_out_grad]}
  tanh_shrink_grad: {takes: [x, out_grad], gives: [x_grad]}
  tanh_triple_grad:
    takes: [out, grad_out_forward, grad_x_grad_forward, grad_out_new_grad, grad_out_grad_grad]
    gives: [out_grad, grad_out_forward_grad, grad_x_grad_forward_grad]
  thresholded_relu_grad: {takes: [x, out_grad], gives: [x_grad]}
  tile_double_grad: {takes: [grad_x_grad, repeat_times], gives: [grad_out_grad]}
  tile_grad: {takes: [x, out_grad, repeat_times], gives: [x_grad]}
  topk_grad: {takes: [x, indices, out_grad, k], gives: [x_grad]}
  trace_grad: {takes: [x, out_grad], gives: [x_grad]}
  trans_layout_grad: {takes: [x, out_grad], gives: [x_grad]}
  transpose_double_grad: {takes: [grad_x_grad], gives: [grad_out_grad]}
  triangular_solve_grad: {takes: [x, y, out, out_grad], gives: [x_grad, y_grad]}
  trilinear_interp_grad: {takes: [x, out_size, size_tensor, scale_tensor, output_grad], gives: [x_grad]}
  unfold_grad: {takes: [x, out_grad], gives: [x_grad]}
  unpool3d_grad: {takes: [x, indices, out, out_grad], gives: [x_grad]}
  unpool_grad: {takes: [x, indices, out, out_grad, output_size], gives: [x_grad]}
  unsqueeze_double_grad: {takes: [grad_x_grad, axis], gives: [grad_out_grad]}
  unsqueeze_grad: {takes: [x, out_grad, axis], gives: [x_grad]}
  var_grad: {takes: [x, out_grad], gives: [x_grad]}
  view_dtype_grad: {takes: [input, out_grad], gives: [input_grad]}
  view_shape_double_grad: {takes: [grad_input_grad], gives: [grad_out_grad]}
  view_shape_grad: {takes: [input, out_grad], gives: [input_grad]}
  weight_only_linear_grad: {takes: [x, weight, bias, weight_scale, out_grad], gives: [x_grad]}
  where_grad: {takes: [condition, x, y, out_grad], gives: [x_grad, y_grad]}
  yolo_loss_grad:
    takes: [x, gt_box, gt_label, gt_score, objectness_mask, gt_match_mask, loss_grad]
    gives: [x_grad, gt_box_grad, gt_label_grad, gt_score_grad]
