format: 1
dialect: paddle

# Ops that Paddle 3 no longer builds, but that published programs hold.
helpers:
  matrix_shape(x, split):
    doc: The rows and the columns of x, where its first axes count as rows.
    require:
      - id: axis-range
        that: 1 <= split < x.rank
        else: "{x.shape} cannot be cut into rows and columns after {split} axes"
    return: "[prod(x.shape[:split]), prod(x.shape[split:])]"

  batch_like_shape(input, shape, input_axis, output_axis):
    require:
      - id: axis-range
        that: 0 <= input_axis < input.rank and 0 <= output_axis < len(shape)
        else: axis {input_axis} of {input.shape} cannot give its size to axis {output_axis} of {shape}
    return: valid_shape(with_size(shape, output_axis, input.shape[input_axis]))

templates:
  handing_on:
    types: {T: computable}
    inputs: {x: T}
    outputs:
      out: {shape: x.shape, dtype: T, value: x.value, extremes: x.extremes}
    compute: {out: x}
    flops: "0"

ops:
  memcpy:
    extends: handing_on
    doc: x on another device.
    attrs: {dst_place_type: int}

  memcpy_d2h:
    extends: memcpy
    doc: x on the host.

  memcpy_h2d:
    extends: memcpy
    doc: x on a device.

  copy_to:
    extends: handing_on
    doc: x on another device.
    attrs: {blocking: bool}

  npu_identity:
    extends: handing_on
    doc: x in another storage format.
    attrs:
      format: {type: int, default: -1}

  depend:
    extends: handing_on
    doc: x, once the other tensors are computed.
    inputs:
      dep: {type: every, list: true}

  print:
    extends: handing_on
    doc: Its input. A run prints nothing.
    inputs:
      x: null
      in: {type: T, as: x}
    attrs:
      first_n: int
      message: str
      summarize: int
      print_tensor_name: &shown {type: bool, default: true}
      print_tensor_type: *shown
      print_tensor_shape: *shown
      print_tensor_layout: *shown
      print_tensor_lod: *shown
      print_phase: {type: str, default: BOTH}
      is_forward: *shown

  legacy_reshape:
    extends: reshape
    doc: reshape under its first name.

  reverse:
    extends: flip
    doc: flip under its first name.
    operands: [x, axis]

  shuffle_channel:
    doc: channel_shuffle of [batch, channels, height, width].
    types: {T: floats}
    inputs: {x: T}
    attrs:
      group: {type: int, default: 1}
    outputs:
      out: {like: "paddle.channel_shuffle(x, group)"}
    compute: {out: "paddle.channel_shuffle(x, group)"}
    flops: "0"
    examples:
      - {given: {x: "float32[n, 4, h, w]", group: 2}, gives: ["float32[n, 4, h, w]"]}

  lookup_table:
    doc: embedding of ids whose last axis has one element, and takes the row.
    types: {T: [floats, int8]}
    inputs: {w: T, ids: int64}
    attrs:
      is_sparse: &off {type: bool, default: false}
      is_distributed: *off
      padding_idx: {type: int, default: -1}
      remote_prefetch: *off
      entry_config: {type: str, default: ""}
      is_test: *off
      entry: {type: str, default: none}
      table_class: {type: str, default: none}
      table_names: {type: "list[str]", default: []}
      trainer_id: &zero {type: int, default: 0}
      slot: *zero
      grad_inplace: *off
      epmap: {type: "list[str]", default: []}
      height_sections: {type: "list[int]", default: []}
    let:
      rows: paddle.embedding(prim.reshape(ids, ids.shape[:-1]), w, padding_idx)
    require:
      - use: shaped_as('ids', ids, ids.shape[:-1] + [1])
    data:
      ids: {indexes: "w.shape[0] if w.rank > 0 else 0", min: "0"}
    outputs:
      out: {like: rows}
    compute: {out: rows}
    flops: "0"
    examples:
      - {given: {w: "float32[9, 4]", ids: "int64[n, 1]"}, gives: ["float32[n, 4]"]}

  legacy_matmul:
    extends: matmul
    doc: alpha * matmul(x, y).
    types: {T: floats}
    attrs:
      alpha: {type: float, default: 1.0}
    compute:
      out: prim.cast(scaled_by(paddle.matmul(x, y, transpose_x, transpose_y), alpha), T)

  matmul_with_flatten:
    doc: The product of two tensors, each taken as a matrix whose rows are so many of its first axes.
    types: {T: floats}
    inputs: {x: T, y: T}
    attrs:
      x_num_col_dims: {type: int, default: 1}
      y_num_col_dims: {type: int, default: 1}
    let:
      product: prim.matmul(prim.reshape(x, matrix_shape(x, x_num_col_dims)), prim.reshape(y, matrix_shape(y, y_num_col_dims)))
    require:
      - use: product
    outputs:
      out: {shape: "x.shape[:x_num_col_dims] + y.shape[y_num_col_dims:]", dtype: T}
    compute: {out: "prim.reshape(product, out.shape)"}
    flops: 2 * out.numel * prod(y.shape[:y_num_col_dims])
    examples:
      - {given: {x: "float32[n, 2, 3]", y: "float32[6, 4]"}, gives: ["float32[n, 4]"]}

  fc:
    doc: act(input @ w + bias), where the first axes of the input are its rows. padding_weights leaves out 4 rows and 4 columns of w.
    types: {T: floats}
    inputs:
      input: T
      w: T
      bias: {type: T, optional: true}
    attrs:
      in_num_col_dims: {type: int, default: 1}
      activation_type: {type: str, default: "", choices: ["", relu]}
      padding_weights: *off
    let:
      weight: corner(w, valid_shape([size - 4 for size in w.shape])) if padding_weights else w
      product: paddle.matmul_with_flatten(input, weight, in_num_col_dims)
      total: scaled_and_shifted(product, None, bias, weight.shape[1:])
    require:
      - use: of_rank('w', w, [2])
      - id: bias-shape
        when: bias is not None
        that: bias.shape == weight.shape[1:] or bias.shape == [1, weight.shape[1]]
        else: the bias is {bias.shape}, but must be one row of {weight.shape[1]}
    outputs:
      out: {shape: product.shape, dtype: T}
    compute:
      out: prim.maximum(total, 0) if activation_type == 'relu' else total
    flops: out.numel * (2 * weight.shape[0] + 1)
    examples:
      - {given: {input: "float32[n, 2, 3]", w: "float32[3, 4]", bias: "float32[4]", in_num_col_dims: 2}, gives: ["float32[n, 2, 4]"]}

  affine_channel:
    doc: Scales and shifts each channel.
    aliases: [affine_channel_]
    types: {T: floats}
    inputs: {x: T, scale: T, bias: T}
    attrs:
      data_layout: &layout {type: str, default: AnyLayout, choices: [NCHW, NHWC, AnyLayout]}
    let:
      # Unlike other ops, it takes a layout that was left open to have the channels last.
      at: 1 if data_layout == 'NCHW' else x.rank - 1
    require:
      - use: channel_ranks(x)
      - use: shaped_as('scale', scale, [x.shape[at]])
      - use: shaped_as('bias', bias, [x.shape[at]])
    outputs:
      out: {shape: x.shape, dtype: T}
    compute: {out: "scaled_and_shifted(x, scale, bias, axis_layout(x, at))"}
    examples:
      - {given: {x: "float32[n, 3, h, w]", scale: "float32[3]", bias: "float32[3]", data_layout: NCHW}, gives: ["float32[n, 3, h, w]"]}

  lrn:
    doc: x / mid_out ** beta, where mid_out is k plus alpha times the sum of squares over n neighbouring channels.
    types: {T: floats}
    inputs: {x: T}
    attrs:
      n: {type: int, default: 5}
      k: {type: float, default: 2.0}
      alpha: {type: float, default: 0.0001}
      beta: {type: float, default: 0.75}
      data_format: *layout
    let:
      squares: widened(x) * widened(x)
      mid: k + alpha * sum(shifted_along(squares, channel_axis_of(x, data_format), step - n // 2, 0) for step in range(n))
    require:
      - use: of_rank('x', x, [4])
      - id: window
        that: n >= 1 and n % 2 == 1
        else: n is {n}, but must be odd and above 0
      - id: settings
        that: min(k, alpha, beta) >= 0
        else: none of k, alpha and beta may be below 0, but they are {k}, {alpha} and {beta}
    outputs:
      out: {shape: x.shape, dtype: T}
      mid_out: {shape: x.shape, dtype: T}
    compute:
      out: prim.cast(widened(x) * mid ** -beta, T)
      mid_out: prim.cast(mid, T)
    examples:
      - {given: {x: "float32[b, 3, h, w]", n: 3}, gives: ["float32[b, 3, h, w]", "float32[b, 3, h, w]"]}

  full_batch_size_like:
    doc: full, with one size of the shape taken from the input.
    inputs: {input: every}
    attrs: {shape: "list[int]", dtype: dtype, value: number, input_dim_idx: int, output_dim_idx: int}
    let:
      filled: paddle.full(batch_like_shape(input, shape, input_dim_idx, output_dim_idx), value, dtype)
    outputs:
      out: {like: filled}
    compute: {out: filled}
    flops: "0"
    examples:
      - {given: {input: "float32[n, 3]", shape: [-1, 2], dtype: int64, value: 1, input_dim_idx: 0, output_dim_idx: 0}, gives: ["int64[n, 2]"]}

  uniform_random_batch_size_like:
    doc: uniform, with one size of the shape taken from the input.
    inputs: {input: every}
    attrs:
      shape: list[int]
      input_dim_idx: *zero
      output_dim_idx: *zero
      min: {type: float, default: -1.0}
      max: {type: float, default: 1.0}
      seed: *zero
      diag_num: *zero
      diag_step: *zero
      diag_val: {type: float, default: 1.0}
      dtype: {type: dtype, default: float32, choices: [float16, bfloat16, float32, float64]}
    outputs:
      out: {shape: "batch_like_shape(input, shape, input_dim_idx, output_dim_idx)", dtype: dtype}
    examples:
      - {given: {input: "float32[n, 3]", shape: [-1, 2]}, gives: ["float32[n, 2]"]}

  add_position_encoding:
    doc: alpha * x plus beta times the sines, and then the cosines, of each position of [batch, length, features].
    types: {T: floats}
    inputs: {x: T}
    attrs:
      alpha: {type: float, default: 1.0}
      beta: {type: float, default: 1.0}
    require:
      - use: of_rank('x', x, [2, 3])
      - use: part_size('the last axis', x.shape[-1], 2)
    outputs:
      out: {shape: x.shape, dtype: T}
    examples:
      - {given: {x: "float32[b, n, 4]"}, gives: ["float32[b, n, 4]"]}

  correlation:
    doc: FlowNet's products of the patches of two images, with a channel for each displacement.
    types: {T: floats}
    inputs: {input1: T, input2: T}
    attrs:
      pad_size: int
      kernel_size: int
      max_displacement: int
      stride1: int
      stride2: int
      corr_type_multiply: {type: int, default: 1}
    let:
      reach: (some_count('kernel_size', kernel_size) - 1) // 2 + max_displacement
      shifts: max_displacement // some_count('stride2', stride2) * 2 + 1
      sizes: "[ceil_div(size + 2 * (pad_size - reach), some_count('stride1', stride1)) for size in input1.shape[2:]]"
    require:
      - use: of_rank('input1', input1, [4])
      - use: shaped_as('input2', input2, input1.shape)
    outputs:
      out: {shape: "valid_shape([input1.shape[0], shifts * shifts] + sizes)", dtype: T}
    flops: 2 * out.numel * input1.shape[1] * kernel_size * kernel_size
    examples:
      - given:
          {input1: "float32[n, 3, h, w]", input2: "float32[n, 3, h, w]", pad_size: 4, kernel_size: 1, max_displacement: 4,
           stride1: 1, stride2: 1}
        gives: ["float32[n, 81, h, w]"]

backward:
  print_grad:
    takes: [out_grad]
    gives: [in_grad]
    let: {in: out_grad, x: out_grad}

  reverse_grad:
    takes: [out_grad, axis]
    gives: [x_grad]
    let: {x: out_grad}

  legacy_reshape_grad:
    takes: [x, out_grad]
    gives: [x_grad]
    let: {shape: out_grad.shape}

  shuffle_channel_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: out_grad}
