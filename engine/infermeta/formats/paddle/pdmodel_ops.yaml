# The ops of .pdmodel programs, as calls of today's ops. An entry is one form, or a list of forms of which the
# first that fits is taken. A form fits if its `when` holds and it uses every input that the op was given.
# None fits if the op has an attribute that its entry does not name, unless that is `harmless` or `unset`.
#
#   op       today's name; by default the old one
#   inputs   the old slots in today's order; by default [X]. A * marks a list, and _ is the result of `first`
#   outputs  likewise; by default [Out]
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
  asin: []
  asinh: []
  assign: []
  atan: []
  atanh: []
  bitwise_not: []
  ceil: []
  celu: [alpha]
  cos: []
  cosh: []
  cumprod: [dim, exclusive, reverse]
  cumsum: [axis, flatten, exclusive, reverse]
  elu: [alpha]
  erf: []
  exp: []
  expm1: []
  flip: [axis]
  floor: []
  gelu: [approximate]
  log: []
  log10: []
  log1p: []
  log2: []
  log_softmax: [axis]
  logical_not: []
  logsigmoid: []
  logsumexp: [axis, keepdim, reduce_all]
  p_norm: [porder, axis, epsilon, keepdim, asvector]
  pad: [paddings, pad_value]
  pixel_shuffle: [upscale_factor, data_format]
  pixel_unshuffle: [downscale_factor, data_format]
  channel_shuffle: [groups, data_format]
  reciprocal: []
  relu: []
  round: [decimals]
  rsqrt: []
  selu: [scale, alpha]
  sigmoid: []
  sign: []
  silu: []
  sin: []
  sinh: []
  softplus: [beta, threshold]
  softsign: []
  sqrt: []
  square: []
  tan: []
  tanh: []
  tanh_shrink: []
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
  mean: {}
  reduce_all:
    - &some {op: all, when: {reduce_all: [false]}, attrs: {axis: dim, keepdim: keep_dim}}
    - &every {op: all, attrs: {keepdim: keep_dim}}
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
  bmm: {inputs: [X, Y]}
  dot: {inputs: [X, Y]}
  einsum: {inputs: [Operands*], keep: [equation]}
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
  depthwise_conv2d_transpose: {<<: *transposed, op: conv2d_transpose}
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
  pool2d:
    keep: [strides, paddings, ceil_mode, exclusive, data_format, pooling_type, global_pooling, adaptive,
           padding_algorithm]
    attrs: {kernel_size: ksize}
    set: {ceil_mode: false, exclusive: true, data_format: NCHW, global_pooling: false, adaptive: false,
          padding_algorithm: EXPLICIT}
  rnn:
    inputs: [Input, PreState*, WeightList*, SequenceLength]
    outputs: [Out, DropoutState, State*]
    keep: [dropout_prob, is_bidirec, input_size, hidden_size, num_layers, mode, seed, is_test]

  # Shapes
  concat: {inputs: [X*], keep: [axis], fed: {axis: [AxisTensor]}}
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
  fill_zeros_like: {op: full_like, set: {value: 0.0}}
  linspace: {inputs: [Start, Stop, Num], attrs: {dtype: dtype dtype}}
  range: {op: arange, inputs: [Start, End, Step], attrs: {dtype: declared Out}}

  # Tensor arrays
  lod_array_length: {op: array_length}
  read_from_array: {op: array_read, inputs: [X, I]}
  tensor_array_to_tensor: {op: array_to_tensor, outputs: [Out, OutIndex], keep: [axis, use_stack]}
  write_to_array: {op: array_write, inputs: [Out, X, I]}
