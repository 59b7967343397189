# The ops of .pdmodel programs, as calls of today's ops. An entry is one form, or a list of forms of which the
# first that fits is taken. A form fits if its `when` holds and it uses every input that the op was given.
# None fits if the op has an attribute that its entry does not name, unless that is `harmless` or `unset`.
#
#   op       today's name; by default the old one
#   inputs   the old slots in today's order; by default [X]. A * marks a list, and _ is the result of `first`
#   outputs  likewise; by default [Out]. A _ is a result that is not kept
#   keep     attributes that are the same today
#   attrs    today's attribute: the old one. `a | b` is the first that is not empty, and `dtype a`, `number a`,
#            `pair a` and `declared SLOT` give a dtype's name, the number in a text, [a, a] and a slot's dtype
#   set      attribute values, for where the old op gives none
#   fed      attributes that a program may feed as operands, in order, each with its slots by precedence
#   when     the values that an old attribute may have, if it is there
#   ignore   old attributes that change no result of this op
#   first    a form to call before this one
#   aligned  Y lines up with the dims of X from `axis` on, and not with its last ones

# Attributes that change no result, whatever their value. A * stands for any text.
harmless:
  # Which kernel runs, and where
  - [use_cudnn, use_mkldnn, use_onednn, use_addto, use_quantizer, exhaustive_search, workspace_size_MB, force_cpu,
     place_type, inplace, is_test, in_dtype, x_data_format, y_data_format]
  # How a table is trained
  - [is_sparse, is_distributed, remote_prefetch, grad_inplace, entry, entry_config, table_class, table_names, trainer_id,
     slot, epmap, height_sections]
  # Notes for the tools that quantize a model
  - ["*_threshold", Input_scale, X_scale, Y_scale, Out_scale, Output_scale, activation_bits, weight_bits, bit_length,
     quantization_type, skip_quant, enable_int8]

# The values at which an attribute does nothing. For one that is not listed, they are false, 0, "" and [].
unset:
  head_number: [1]
  mkldnn_data_type: [float32, ""]
  onednn_data_type: [float32, ""]
  out_dtype: [-1]
  Scale_*: [1, [1]]
  scale_out: [1]
  scale_x: [1]
  scale_y: [[1]]

# From X to Out, with these attributes.
unchanged:
  abs: []
  acos: []
  acosh: []
  add_position_encoding: [alpha, beta]
  angle: []
  as_complex: []
  as_real: []
  asin: []
  asinh: []
  assign: []
  atan: []
  atanh: []
  bitwise_not: []
  ceil: []
  celu: [alpha]
  channel_shuffle: [groups, data_format]
  clip_by_norm: [max_norm]
  conj: []
  cos: []
  cosh: []
  cumprod: [dim, exclusive, reverse]
  cumsum: [axis, flatten, exclusive, reverse]
  digamma: []
  elu: [alpha]
  erf: []
  erfinv: []
  exp: []
  expm1: []
  fft_c2c: [axes, normalization, forward]
  fft_c2r: [axes, normalization, forward, last_dim_size]
  fft_r2c: [axes, normalization, forward, onesided]
  flip: [axis]
  floor: []
  frame: [frame_length, hop_length, axis]
  gelu: [approximate]
  imag: []
  is_empty: []
  lgamma: []
  log: []
  log10: []
  log1p: []
  log2: []
  log_softmax: [axis]
  logcumsumexp: [axis, flatten, exclusive, reverse]
  logical_not: []
  logit: [eps]
  logsigmoid: []
  logsumexp: [axis, keepdim, reduce_all]
  lrn: [n, k, alpha, beta, data_format]
  matrix_power: [n]
  maxout: [groups, axis]
  memcpy: [dst_place_type]
  memcpy_d2h: [dst_place_type]
  memcpy_h2d: [dst_place_type]
  norm: [axis, epsilon, is_test]
  overlap_add: [hop_length, axis]
  p_norm: [porder, axis, epsilon, keepdim, asvector]
  pad: [paddings, pad_value]
  pixel_shuffle: [upscale_factor, data_format]
  pixel_unshuffle: [downscale_factor, data_format]
  real: []
  reciprocal: []
  relu: []
  reverse: [axis]
  round: [decimals]
  rsqrt: []
  selu: [scale, alpha]
  sequence_pool: [is_test, pooltype, pad_value]
  sequence_softmax: []
  sigmoid: []
  sign: []
  silu: []
  sin: []
  sinh: []
  softplus: [beta, threshold]
  softsign: []
  sqrt: []
  square: []
  squared_l2_norm: []
  stanh: [scale_a, scale_b]
  tan: []
  tanh: []
  tanh_shrink: []
  temporal_shift: [seg_num, shift_ratio, data_format]
  thresholded_relu: [threshold, value]
  trunc: []

# From X and Y to Out, with an `axis`.
binary:
  bitwise_and: bitwise_and
  bitwise_or: bitwise_or
  bitwise_xor: bitwise_xor
  elementwise_add: add
  elementwise_div: divide
  elementwise_floordiv: floor_divide
  elementwise_fmax: fmax
  elementwise_fmin: fmin
  elementwise_heaviside: heaviside
  elementwise_max: maximum
  elementwise_min: minimum
  elementwise_mod: remainder
  elementwise_mul: multiply
  elementwise_pow: elementwise_pow
  elementwise_sub: subtract
  equal: equal
  greater_equal: greater_equal
  greater_than: greater_than
  less_equal: less_equal
  less_than: less_than
  logical_and: logical_and
  logical_or: logical_or
  logical_xor: logical_xor
  not_equal: not_equal

ops:
  # Elementwise
  atan2: {inputs: [X1, X2]}
  brelu: {op: hardtanh, keep: [t_min, t_max]}
  cast: {attrs: {dtype: dtype out_dtype}}
  clip: {keep: [min, max], fed: {min: [Min], max: [Max]}}
  dropout:
    keep: [is_test, seed, fix_seed]
    inputs: [X, Seed]
    attrs: {p: dropout_prob, mode: dropout_implementation}
    set: {p: 0.5, is_test: false, mode: downgrade_in_infer, seed: 0, fix_seed: false}
  hard_shrink: {op: hardshrink, keep: [threshold]}
  hard_sigmoid: {op: hardsigmoid, keep: [slope, offset]}
  hard_swish: {op: hardswish, when: {threshold: [6], scale: [6], offset: [3]}}
  increment: {op: scale, attrs: {bias: step}, set: {bias: 1.0}}
  isfinite_v2: {op: isfinite}
  isinf_v2: {op: isinf}
  isnan_v2: {op: isnan}
  lerp: {inputs: [X, Y, Weight]}
  leaky_relu: {attrs: {negative_slope: alpha}}
  mish: {attrs: {lambda: threshold}, set: {lambda: 20.0}}
  pow: {attrs: {y: factor}}
  prelu: {inputs: [X, Alpha], keep: [data_format, mode], set: {data_format: NCHW}}
  relu6: {when: {threshold: [6]}}
  scale: {keep: [scale, bias, bias_after_scale], fed: {scale: [ScaleTensor]}}
  share_data: {op: assign}
  softshrink: {attrs: {threshold: lambda}}
  sum: {op: add_n, inputs: [X*]}
  swish: {op: silu, when: {beta: [1]}}
  where: {inputs: [Condition, X, Y]}

  # Reductions and orderings
  arg_max: &arg
    op: argmax
    keep: [axis, keepdims, flatten]
    attrs: {dtype: dtype dtype}
  arg_min: {<<: *arg, op: argmin}
  argsort: {outputs: [Out, Indices], keep: [axis, descending, stable]}
  frobenius_norm: {keep: [keep_dim, reduce_all], attrs: {axis: dim}}
  kthvalue: {outputs: [Out, Indices], keep: [k, axis, keepdim]}
  mean: {}
  reduce_all:
    - &some {op: all, when: {reduce_all: [false]}, attrs: {axis: dim, keepdim: keep_dim}}
    - &every {op: all, attrs: {keepdim: keep_dim}}
  reduce_amax: [{<<: *some, op: amax}, {<<: *every, op: amax}]
  reduce_amin: [{<<: *some, op: amin}, {<<: *every, op: amin}]
  reduce_any: [{<<: *some, op: any}, {<<: *every, op: any}]
  reduce_max: [{<<: *some, op: max}, {<<: *every, op: max}]
  reduce_mean: [{<<: *some, op: mean}, {<<: *every, op: mean}]
  reduce_min: [{<<: *some, op: min}, {<<: *every, op: min}]
  reduce_prod: {op: prod, keep: [reduce_all], attrs: {axis: dim, keepdim: keep_dim}}
  reduce_sum:
    - {<<: *some, op: sum, attrs: {axis: dim, keepdim: keep_dim, dtype: dtype out_dtype}}
    - {op: sum, attrs: {keepdim: keep_dim, dtype: dtype out_dtype}}
  softmax: {keep: [axis], ignore: [data_format], set: {axis: -1}}
  top_k: {op: topk, outputs: [Out, Indices], keep: [k], fed: {k: [K]}}
  top_k_v2: {op: topk, outputs: [Out, Indices], keep: [k, axis, largest, sorted], fed: {k: [K]}}

  # Products
  addmm: {inputs: [Input, X, Y], attrs: {alpha: Alpha, beta: Beta}}
  bilinear_tensor_product: {op: bilinear, inputs: [X, Y, Weight, Bias]}
  bmm: {inputs: [X, Y]}
  dot: {inputs: [X, Y]}
  einsum: {inputs: [Operands*], keep: [equation]}
  fc: {inputs: [Input, W, Bias], keep: [in_num_col_dims, activation_type, padding_weights]}
  inverse: {inputs: [Input], outputs: [Output]}
  kron: {inputs: [X, Y]}
  matmul:
    - &matmul
      op: matmul
      inputs: [X, Y]
      attrs: {transpose_x: transpose_X, transpose_y: transpose_Y}
      when: {alpha: [1]}
    - {first: {<<: *matmul, when: {}}, op: scale, inputs: [_], attrs: {scale: alpha}}
  matmul_v2: {op: matmul, inputs: [X, Y], attrs: {transpose_x: trans_x, transpose_y: trans_y}}
  mul:
    when: {y_num_col_dims: [1]}
    first: {op: flatten, attrs: {start_axis: x_num_col_dims}, set: {stop_axis: -1}}
    op: matmul
    inputs: [_, Y]

  # Layers
  affine_channel: {inputs: [X, Scale, Bias], keep: [data_layout]}
  affine_grid: {inputs: [Theta], outputs: [Output], keep: [output_shape, align_corners], fed: {output_shape: [OutputShape]}}
  batch_norm: &batch_norm
    op: batch_norm
    inputs: [X, Mean, Variance, Scale, Bias]
    outputs: [Y]
    keep: [is_test, momentum, epsilon, use_global_stats, trainable_statistics]
    attrs: {data_format: data_layout}
    set: {is_test: false, momentum: 0.9, epsilon: 1e-5, data_format: NCHW, use_global_stats: false,
          trainable_statistics: false}
    when: {fuse_with_relu: [false]}
  sync_batch_norm: *batch_norm
  bicubic_interp_v2: &interp
    op: bicubic_interp
    inputs: [X, OutSize, SizeTensor*, Scale]
    keep: [out_d, out_h, out_w, scale, interp_method, align_corners, align_mode]
    attrs: {data_format: data_layout}
  bilinear_interp_v2: {<<: *interp, op: bilinear_interp}
  linear_interp_v2: {<<: *interp, op: linear_interp}
  nearest_interp_v2: {<<: *interp, op: nearest_interp}
  trilinear_interp_v2: {<<: *interp, op: trilinear_interp}
  # The first version samples at in / out and the second at 1 / scale, which agree for a whole scale.
  bilinear_interp:
    - &to_size
      inputs: [X, OutSize, SizeTensor*]
      keep: [out_h, out_w, interp_method, align_corners, align_mode]
      attrs: {data_format: data_layout}
      when: {scale: [0, -1]}
      ignore: [out_d]
    - &by_scale
      keep: [interp_method, align_corners, align_mode]
      attrs: {data_format: data_layout, scale: pair scale}
      when: {scale: [1, 2, 3, 4, 8, 16, 32]}
  nearest_interp: [*to_size, *by_scale]
  conv2d: &conv
    inputs: [Input, Filter]
    outputs: [Output]
    keep: [strides, paddings, padding_algorithm, dilations, groups, data_format]
    when: {fuse_activation: [""], fuse_relu: [false], fuse_relu_before_depthwise_conv: [false]}
  conv3d: *conv
  depthwise_conv2d: *conv
  conv2d_transpose: &transposed
    <<: *conv
    keep: [strides, paddings, output_padding, output_size, padding_algorithm, dilations, groups, data_format]
  conv3d_transpose: *transposed
  deformable_conv: &deformable
    op: deformable_conv
    inputs: [Input, Offset, Filter, Mask]
    outputs: [Output]
    keep: [strides, paddings, dilations, deformable_groups, groups, im2col_step]
  deformable_conv_v1: *deformable
  depthwise_conv2d_transpose: {<<: *transposed, op: conv2d_transpose}
  fold: {outputs: [Y], keep: [output_sizes, kernel_sizes, strides, paddings, dilations]}
  grid_sampler: {op: grid_sample, inputs: [X, Grid], outputs: [Output], keep: [mode, padding_mode, align_corners]}
  group_norm: {inputs: [X, Scale, Bias], outputs: [Y], keep: [epsilon, groups], attrs: {data_format: data_layout}}
  instance_norm: {inputs: [X, Scale, Bias], outputs: [Y], keep: [epsilon]}
  layer_norm: {inputs: [X, Scale, Bias], outputs: [Y], keep: [epsilon, begin_norm_axis]}
  lookup_table:
    first: {op: squeeze, inputs: [Ids], set: {axis: [-1]}}
    op: embedding
    inputs: [_, W]
    keep: [padding_idx]
  lookup_table_v2: {op: embedding, inputs: [Ids, W], keep: [padding_idx]}
  max_pool2d_with_index: &with_index
    outputs: [Out, Mask]
    keep: [strides, paddings, global_pooling, adaptive, ceil_mode]
    attrs: {kernel_size: ksize}
  max_pool3d_with_index: *with_index
  pool2d: &pool
    keep: [strides, paddings, ceil_mode, exclusive, data_format, pooling_type, global_pooling, adaptive,
           padding_algorithm]
    attrs: {kernel_size: ksize}
    set: {ceil_mode: false, exclusive: true, data_format: NCHW, global_pooling: false, adaptive: false,
          padding_algorithm: EXPLICIT}
  pool3d:
    <<: *pool
    set: {ceil_mode: false, exclusive: true, data_format: NCDHW, global_pooling: false, adaptive: false,
          padding_algorithm: EXPLICIT}
  rnn:
    inputs: [Input, PreState*, WeightList*, SequenceLength]
    outputs: [Out, DropoutState, State*]
    keep: [dropout_prob, is_bidirec, input_size, hidden_size, num_layers, mode, seed, is_test]
  spectral_norm: {inputs: [Weight, U, V], keep: [dim, power_iters, eps]}
  stft: {inputs: [X, Window], keep: [n_fft, hop_length, normalized, onesided]}
  unfold: {outputs: [Y], keep: [kernel_sizes, strides, paddings, dilations]}

  # Quantization. Where there is no qmax, the levels are those of bit_length.
  dequantize_linear: &linear
    inputs: [X, Scale, ZeroPoint, InAccum, InState]
    outputs: [Y]
    keep: [quant_axis, qmin, qmax, round_type, is_test, only_observer]
    when: {bit_length: [8]}
    ignore: [moving_rate]
  quantize_linear: *linear
  fake_channel_wise_quantize_dequantize_abs_max: {outputs: [Out, OutScale], keep: [bit_length, round_type, quant_axis]}
  fake_quantize_dequantize_abs_max: {outputs: [Out, OutScale], keep: [bit_length, round_type]}
  fake_quantize_dequantize_moving_average_abs_max:
    inputs: [X, InScale, InAccum, InState]
    outputs: [Out, OutScale]
    keep: [moving_rate, bit_length, is_test, round_type]

  # Detection
  anchor_generator:
    inputs: [Input]
    outputs: [Anchors, Variances]
    keep: [anchor_sizes, aspect_ratios, variances, stride, offset]
  bipartite_match:
    inputs: [DistMat]
    outputs: [ColToRowMatchIndices, ColToRowMatchDist]
    keep: [match_type, dist_threshold]
  box_clip: {inputs: [Input, ImInfo], outputs: [Output]}
  box_coder:
    inputs: [PriorBox, PriorBoxVar, TargetBox]
    outputs: [OutputBox]
    keep: [code_type, box_normalized, axis, variance]
  collect_fpn_proposals:
    inputs: [MultiLevelRois*, MultiLevelScores*, MultiLevelRoIsNum*]
    outputs: [FpnRois, RoisNum]
    attrs: {post_nms_topn: post_nms_topN}
  correlation:
    inputs: [Input1, Input2]
    outputs: [Output]
    keep: [pad_size, kernel_size, max_displacement, stride1, stride2, corr_type_multiply]
  distribute_fpn_proposals:
    inputs: [FpnRois, RoisNum]
    outputs: [MultiFpnRois*, MultiLevelRoIsNum*, RestoreIndex]
    keep: [min_level, max_level, refer_level, refer_scale, pixel_offset]
    set: {pixel_offset: true}
  generate_proposals_v2:
    op: generate_proposals
    inputs: [Scores, BboxDeltas, ImShape, Anchors, Variances]
    outputs: [RpnRois, RpnRoiProbs, RpnRoisNum]
    keep: [nms_thresh, min_size, eta, pixel_offset]
    attrs: {pre_nms_top_n: pre_nms_topN, post_nms_top_n: post_nms_topN}
  matrix_nms:
    inputs: [BBoxes, Scores]
    outputs: [Out, Index, RoisNum]
    keep: [score_threshold, nms_top_k, keep_top_k, post_threshold, use_gaussian, gaussian_sigma, background_label,
           normalized]
  # The first two versions give a row of -1 where they find nothing, so they are other ops.
  multiclass_nms3:
    inputs: [BBoxes, Scores, RoisNum]
    outputs: [Out, Index, NmsRoisNum]
    keep: [score_threshold, nms_top_k, keep_top_k, nms_threshold, normalized, nms_eta, background_label]
  nms: {inputs: [Boxes], outputs: [KeepBoxesIdxs], attrs: {threshold: iou_threshold}}
  prior_box:
    inputs: [Input, Image]
    outputs: [Boxes, Variances]
    keep: [min_sizes, max_sizes, aspect_ratios, variances, flip, clip, step_w, step_h, offset,
           min_max_aspect_ratios_order]
  psroi_pool: {inputs: [X, ROIs, RoisNum], keep: [pooled_height, pooled_width, output_channels, spatial_scale]}
  roi_align: {inputs: [X, ROIs, RoisNum], keep: [pooled_height, pooled_width, spatial_scale, sampling_ratio, aligned]}
  roi_pool: {inputs: [X, ROIs, RoisNum], keep: [pooled_height, pooled_width, spatial_scale]}
  yolo_box:
    inputs: [X, ImgSize]
    outputs: [Boxes, Scores]
    keep: [anchors, class_num, conf_thresh, downsample_ratio, clip_bbox, scale_x_y, iou_aware, iou_aware_factor]

  # Sequences
  beam_search:
    inputs: [pre_ids, pre_scores, ids, scores]
    outputs: [selected_ids, selected_scores, parent_idx]
    keep: [level, beam_size, end_id, is_accumulated]
  crf_decoding: {inputs: [Emission, Transition, Label, Length], outputs: [ViterbiPath]}
  ctc_align: {inputs: [Input, InputLength], outputs: [Output, OutputLength], keep: [blank, merge_repeated, padding_value]}
  gather_tree: {inputs: [Ids, Parents]}
  gru:
    inputs: [Input, H0, Weight, Bias]
    outputs: [_, _, _, Hidden]
    keep: [activation, gate_activation, is_reverse, origin_mode, is_test]
  gru_unit:
    inputs: [Input, HiddenPrev, Weight, Bias]
    outputs: [Gate, ResetHiddenPrev, Hidden]
    keep: [activation, gate_activation, origin_mode]
  im2sequence: {inputs: [X, Y], keep: [kernels, strides, paddings, out_stride]}
  lod_reset: {inputs: [X, Y], keep: [target_lod, append]}
  lstm:
    inputs: [Input, H0, C0, Weight, Bias]
    outputs: [Hidden, Cell]
    keep: [use_peepholes, is_reverse, is_test, gate_activation, cell_activation, candidate_activation]
  row_conv: {inputs: [X, Filter]}
  sequence_conv:
    inputs: [X, PaddingData, Filter]
    attrs: {context_length: contextLength, padding_trainable: paddingTrainable, context_start: contextStart,
            context_stride: contextStride}
  sequence_expand: {inputs: [X, Y], keep: [ref_level]}
  sequence_mask: {outputs: [Y], attrs: {max_len: maxlen, out_dtype: dtype out_dtype}, fed: {max_len: [MaxLenTensor]}}
  viterbi_decode: {inputs: [Input, Transition, Length], outputs: [Scores, Path], keep: [include_bos_eos_tag]}

  # Shapes
  concat: {inputs: [X*], keep: [axis], fed: {axis: [AxisTensor]}}
  crop_tensor: {op: crop, keep: [shape, offsets], fed: {shape: [Shape, ShapeTensor*], offsets: [Offsets, OffsetsTensor*]}}
  diagonal: {inputs: [Input], keep: [offset, axis1, axis2]}
  expand: {op: tile, attrs: {repeat_times: expand_times}, fed: {repeat_times: [ExpandTimes, expand_times_tensor*]}}
  expand_as_v2: {op: expand_as, inputs: [X, Y], keep: [target_shape]}
  expand_v2: {op: expand, keep: [shape], fed: {shape: [Shape, expand_shapes_tensor*]}}
  flatten: &to_matrix {op: flatten, when: {axis: [1]}, set: {start_axis: 1, stop_axis: -1}}
  flatten2: *to_matrix
  flatten_contiguous_range: {op: flatten, keep: [start_axis, stop_axis]}
  meshgrid: {inputs: [X*], outputs: [Out*]}
  pad3d: {keep: [paddings, mode, data_format], attrs: {pad_value: value}, fed: {paddings: [Paddings]}}
  reshape: &reshape {op: reshape, keep: [shape], fed: {shape: [ShapeTensor*, Shape]}}
  reshape2: *reshape
  roll: {keep: [shifts, axis], fed: {shifts: [ShiftsTensor]}}
  shape: {inputs: [Input]}
  shuffle_channel: {op: channel_shuffle, attrs: {groups: group}}
  size: {op: numel, inputs: [Input]}
  split:
    - when: {num: [0]}
      outputs: [Out*]
      keep: [sections, axis]
      fed: {sections: [SectionsTensorList*], axis: [AxisTensor]}
    - {op: split_with_num, outputs: [Out*], keep: [num, axis], fed: {axis: [AxisTensor]}}
  squeeze: &squeeze {op: squeeze, attrs: {axis: axes}}
  squeeze2: *squeeze
  stack: {inputs: [X*], outputs: [Y], keep: [axis]}
  tile: {keep: [repeat_times], fed: {repeat_times: [RepeatTimes, repeat_times_tensor*]}}
  transpose: &transpose {op: transpose, attrs: {perm: axis}, ignore: [data_format]}
  transpose2: *transpose
  unbind: {outputs: [Out*], keep: [axis]}
  unsqueeze: &unsqueeze {op: unsqueeze, attrs: {axis: axes}, fed: {axis: [AxesTensorList*, AxesTensor]}}
  unsqueeze2: *unsqueeze
  unstack: {outputs: [Y*], keep: [axis, num]}

  # Indexing
  gather: {inputs: [X, Index], keep: [axis], ignore: [overwrite], fed: {axis: [Axis]}}
  gather_nd: {inputs: [X, Index]}
  index_sample: {inputs: [X, Index]}
  index_select: {inputs: [X, Index], attrs: {axis: dim}}
  masked_select: {inputs: [X, Mask], outputs: [Y]}
  one_hot_v2:
    - &one_hot {op: one_hot, attrs: {num_classes: depth}, fed: {num_classes: [depth_tensor]}, when: {dtype: [5]}}
    - {first: {<<: *one_hot, when: {}}, op: cast, inputs: [_], attrs: {dtype: dtype dtype}}
  put_along_axis:
    inputs: [Input, Index, Value]
    outputs: [Result]
    attrs: {axis: Axis, reduce: Reduce, include_self: Include_self}
  scatter: {inputs: [X, Ids, Updates], keep: [overwrite]}
  scatter_nd_add: {inputs: [X, Index, Updates]}
  set_value:
    - inputs: [Input]
      keep: [starts, ends, steps, axes, decrease_axes, none_axes, shape]
      attrs: {values: values | fp32_values | fp64_values | int32_values | int64_values | bool_values}
      ignore: [dtype]
      fed: &steps {starts: [StartsTensorList*], ends: [EndsTensorList*], steps: [StepsTensorList*]}
    - op: set_value_with_tensor
      inputs: [Input, ValueTensor]
      keep: [starts, ends, steps, axes, decrease_axes, none_axes]
      fed: *steps
  slice:
    inputs: [Input]
    keep: [axes, starts, ends, infer_flags, decrease_axis]
    set: {infer_flags: [], decrease_axis: []}
    fed: {starts: [StartsTensor, StartsTensorList*], ends: [EndsTensor, EndsTensorList*]}
  strided_slice:
    - &strided
      op: strided_slice
      inputs: [Input]
      keep: [axes, starts, ends, strides]
      fed: {starts: [StartsTensor, StartsTensorList*], ends: [EndsTensor, EndsTensorList*],
            strides: [StridesTensor, StridesTensorList*]}
      when: {decrease_axis: [[]]}
      ignore: [infer_flags]
    - {first: {<<: *strided, when: {}}, op: squeeze, inputs: [_], attrs: {axis: decrease_axis}}
  take_along_axis: {inputs: [Input, Index], outputs: [Result], attrs: {axis: Axis}}
  tril_triu:
    - {op: tril, keep: [diagonal], when: {lower: [true]}}
    - {op: triu, keep: [diagonal]}
  where_index: {op: nonzero, inputs: [Condition]}

  # New tensors
  assign_value:
    inputs: []
    keep: [shape]
    attrs:
      dtype: dtype dtype
      values: values | fp32_values | fp64_values | int32_values | int64_values | bool_values
  eye: {inputs: [], keep: [num_rows, num_columns], attrs: {dtype: dtype dtype}}
  fill_any_like: {op: full_like, keep: [value], attrs: {dtype: dtype dtype}}
  fill_constant:
    - &full {op: full, inputs: [], keep: [shape], attrs: {value: number str_value | value, dtype: dtype dtype}}
    - {<<: *full, op: full_with_tensor, fed: {value: [ValueTensor], shape: [ShapeTensor, ShapeTensorList*]}}
  fill_constant_batch_size_like:
    op: full_batch_size_like
    inputs: [Input]
    keep: [shape, input_dim_idx, output_dim_idx]
    attrs: {value: number str_value | value, dtype: dtype dtype}
  fill_zeros_like: {op: full_like, set: {value: 0.0}}
  gaussian_random:
    op: gaussian
    inputs: []
    keep: [shape, mean, std, seed]
    attrs: {dtype: dtype dtype}
    fed: {shape: [ShapeTensor, ShapeTensorList*]}
  linspace: {inputs: [Start, Stop, Num], attrs: {dtype: dtype dtype}}
  range: {op: arange, inputs: [Start, End, Step], attrs: {dtype: declared Out}}
  uniform_random:
    op: uniform
    inputs: []
    keep: [shape, min, max, seed]
    attrs: {dtype: dtype dtype}
    fed: {shape: [ShapeTensor, ShapeTensorList*]}
    when: {diag_num: [0]}
    ignore: [diag_step, diag_val]

  # Tensor arrays
  lod_array_length: {op: array_length}
  read_from_array: {op: array_read, inputs: [X, I]}
  tensor_array_to_tensor: {op: array_to_tensor, outputs: [Out, OutIndex], keep: [axis, use_stack]}
  write_to_array: {op: array_write, inputs: [Out, X, I]}
