format: 1
dialect: paddle

# Products, activations, masks and losses with the steps around them, in one op.
dtypes:
  half_floats: [float16, bfloat16]

helpers:
  computing_dtype(x, compute_dtype):
    doc: The floats that an op works in. An x of int32 holds the sums of an 8-bit product, and needs them named.
    let:
      named: float16 if compute_dtype == 'fp16' else bfloat16 if compute_dtype == 'bf16' else float32
    require:
      - id: compute-dtype
        that: x.dtype != int32 if compute_dtype == 'default' else x.dtype in [int32, named]
        raise: TypeError
        else: a compute_dtype of {compute_dtype} does not suit an x of {x.dtype}
    return: x.dtype if compute_dtype == 'default' else named

  of_dtype(names, parts, dtype):
    require:
      - id: operand-dtype
        for: name, part in zip(names, parts)
        when: part is not None
        that: part.dtype == dtype
        raise: TypeError
        else: "{name} is {part.dtype}, but must be {dtype}"

  as_rows(x):
    return: prim.reshape(x, [prod(x.shape[:-1]), x.shape[-1]])

  dropped_by_seed(x, seed_offset, p, is_test, mode):
    let:
      scaled: x * dropout_gain(p, is_test, mode)
    return: scaled if is_test else prim.where(kept_elements(slab(seed_offset, 0), x.shape, p), scaled, 0)

  softmax_input_grad(out, out_grad):
    let:
      pull: widened(out) * widened(out_grad)
    return: prim.cast(pull - widened(out) * prim.reduce(pull, [-1], 'sum', True), out.dtype)

ops:
  fused_dropout_add:
    doc: dropout(x) + y. seed_offset holds the seed of the mask, from which the gradient draws it again.
    types: {T: floats}
    inputs:
      x: T
      y: T
      seed_tensor: {type: int32, optional: true}
    attrs:
      p: float
      is_test: bool
      mode: {type: str, choices: [downgrade_in_infer, downscale_in_infer, upscale_in_train]}
      seed: {type: int, default: 0}
      fix_seed: {type: bool, default: false}
    let:
      key: prim.cast(dropout_key(seed_tensor, fix_seed or is_test, seed), int64)
      state: prim.concat([prim.reshape(key, [1]), prim.full([1], 0, int64)], 0)
    require:
      - use: dropout_settings(p, seed_tensor)
      - use: shaped_as('y', y, x.shape)
    outputs:
      out: {shape: x.shape, dtype: T}
      seed_offset: {shape: "[2]", dtype: int64}
    compute:
      out: dropped_by_seed(x, state, p, is_test, mode) + y
      seed_offset: state
    grad:
      x: dropped_by_seed(out_grad, seed_offset, p, is_test, mode)
      y: out_grad
    examples:
      - given: {x: "float32[n, 3]", y: "float32[n, 3]", p: 0.5, is_test: false, mode: upscale_in_train}
        gives: ["float32[n, 3]", "int64[2]"]

  fused_bias_act:
    doc: >-
      (act(x * dequant_scales + bias) + shift) * smooth. geglu and swiglu multiply the activated first half of the last
      axis by the second. A quant_scale above 0 rounds the result to 8 bits.
    inputs:
      x: [scale_floats, int32]
      bias: {type: scale_floats, optional: true}
      dequant_scales: {type: float32, optional: true}
      shift: {type: scale_floats, optional: true}
      smooth: {type: scale_floats, optional: true}
    attrs:
      act_method: {type: str, default: gelu, choices: [gelu, relu, geglu, swiglu]}
      compute_dtype: {type: str, default: default, choices: [default, fp16, bf16, fp32]}
      quant_scale: {type: float, default: -1.0}
      quant_round_type: {type: int, default: 1}
      quant_max_bound: {type: float, default: 127.0}
      quant_min_bound: {type: float, default: -127.0}
    let:
      real: computing_dtype(x, compute_dtype)
      gated: act_method in ['geglu', 'swiglu']
      width: part_size('the last axis', x.shape[-1], 2 if gated else 1)
      total: scaled_and_shifted(prim.cast(x, float32), dequant_scales, bias, x.shape[-1:])
      first: prim.narrow(total, -1, 0, width)
      active: >-
        prim.maximum(first, 0) if act_method == 'relu' else swish_of(first, 1) if act_method == 'swiglu' else gelu_of(first, 'none')
      product: active * prim.narrow(total, -1, width, width) if gated else active
      smoothed: product if shift is None else (product + widened(shift)) * widened(smooth)
    require:
      - id: rank
        that: x.rank >= 2
        else: x must have at least two axes, but is {x.shape}
      - use: of_dtype(['bias', 'shift', 'smooth'], [bias, shift, smooth], real)
      - use: given_if(x.dtype == int32, 'dequant_scales', dequant_scales, 'an x of int32')
      - use: given_together('shift and smooth', [shift, smooth])
      - use: shaped_as('bias', bias, x.shape[-1:])
      - use: shaped_as('dequant_scales', dequant_scales, x.shape[-1:])
      - use: shaped_as('shift', shift, [width])
      - use: shaped_as('smooth', smooth, [width])
    outputs:
      out: {shape: "x.shape[:-1] + [width]", dtype: "quantized_dtype(real, quant_scale, quant_max_bound)"}
    compute:
      out: quantized_result(smoothed, out.dtype, quant_scale, quant_round_type, quant_min_bound, quant_max_bound)
    examples:
      - {given: {x: "float32[n, 8]", bias: "float32[8]", act_method: swiglu}, gives: ["float32[n, 4]"]}
      - {given: {x: "int32[n, 8]", dequant_scales: "float32[8]", compute_dtype: bf16}, gives: ["bfloat16[n, 8]"]}
      - {given: {x: "float16[2, 7]", act_method: geglu}, breaks: equal-parts}
      - {given: {x: "float16[2, 8]", compute_dtype: fp32}, breaks: compute-dtype}
      - {given: {x: "float16[2, 8]", quant_scale: 1, quant_max_bound: 100}, breaks: quant-bound}

  fused_swiglu_weighted_bwd:
    doc: The gradients of swiglu(o1) * unzipped_probs for the cotangent do2_s, and then that product itself.
    inputs: {o1: bfloat16, do2_s: bfloat16, unzipped_probs: float32}
    let:
      width: part_size('the last axis', last_size('o1', o1), 2)
      gate: prim.narrow(widened(o1), -1, 0, width)
      signal: prim.narrow(widened(o1), -1, width, width)
      opening: prim.sigmoid(gate)
      product: gate * opening * signal
      pull: widened(do2_s) * unzipped_probs * opening
    require:
      - use: shaped_as('do2_s', do2_s, o1.shape[:-1] + [width])
      - use: shaped_as('unzipped_probs', unzipped_probs, o1.shape[:-1] + [1])
    outputs:
      do1: {shape: o1.shape, dtype: bfloat16}
      probs_grad: {shape: unzipped_probs.shape, dtype: float32}
      o2_s: {shape: do2_s.shape, dtype: bfloat16}
    compute:
      do1: prim.cast(prim.concat([pull * signal * (1 + gate * (1 - opening)), pull * gate], o1.rank - 1), bfloat16)
      probs_grad: prim.reduce(widened(do2_s) * product, [-1], 'sum', True)
      o2_s: prim.cast(product * unzipped_probs, bfloat16)
    examples:
      - given: {o1: "bfloat16[n, 4]", do2_s: "bfloat16[n, 2]", unzipped_probs: "float32[n, 1]"}
        gives: ["bfloat16[n, 4]", "float32[n, 1]", "bfloat16[n, 2]"]

  fused_gemm_epilogue:
    doc: >-
      act(x @ y + bias), where gelu is the form with tanh. reserve_space holds what the gradient needs: the sum for gelu,
      and where it is above 0 for relu.
    types: {T: floats}
    inputs: {x: T, y: T, bias: T}
    attrs:
      trans_x: bool
      trans_y: bool
      activation: {type: str, choices: [none, relu, gelu]}
    let:
      product: paddle.matmul(x, y, trans_x, trans_y)
      total: product + bias
      multiple: 128 if activation == 'relu' else 8 if activation == 'gelu' else 1
    require:
      - id: operand-rank
        that: y.rank == 2 and (x.rank == 2 if trans_x else x.rank >= 2)
        else: y must be a matrix, and x one or, unless it is turned, a batch of them, but they are {y.shape} and {x.shape}
      - use: shaped_as('bias', bias, product.shape[-1:])
      - id: width
        that: bias.shape[0] % multiple == 0
        else: "{activation} needs a multiple of {multiple} columns, not {bias.shape[0]}"
    outputs:
      out: {shape: product.shape, dtype: T}
      reserve_space: {when: activation != 'none', shape: product.shape, dtype: bool if activation == 'relu' else T}
    compute:
      out: >-
        total if activation == 'none' else prim.maximum(total, 0) if activation == 'relu'
        else prim.cast(gelu_of(widened(total), 'tanh'), T)
      reserve_space: total > 0 if activation == 'relu' else total
    flops: out.numel * (2 * x.shape[0 if trans_x else -1] + 1)
    examples:
      - given: {x: "float32[b, n, 3]", y: "float32[8, 3]", bias: "float32[8]", trans_x: false, trans_y: true, activation: gelu}
        gives: ["float32[b, n, 8]", "float32[b, n, 8]"]
      - given: {x: "float32[2, 3]", y: "float32[3, 8]", bias: "float32[8]", trans_x: false, trans_y: false, activation: relu}
        breaks: width

  fused_linear_param_grad_add:
    doc: The gradients of a linear layer's weight and bias, added to those so far. multi_precision holds them as float32.
    types: {T: floats}
    inputs:
      x: T
      dout: T
      dweight: {type: floats, optional: true}
      dbias: {type: floats, optional: true}
    attrs:
      multi_precision: {type: bool, default: true}
      has_bias: {type: bool, default: true}
    let:
      held: working_dtype(T) if multi_precision else T
      shape: "[last_size('x', x), last_size('dout', dout)]"
      slopes: as_rows(widened(dout))
    require:
      - id: row-count
        that: prod(x.shape[:-1]) == prod(dout.shape[:-1])
        else: "{x.shape} and {dout.shape} must have equally many rows"
      - use: shaped_as('dweight', dweight, shape)
      - use: shaped_as('dbias', dbias, shape[1:])
      - use: of_dtype(['dweight', 'dbias'], [dweight, dbias], held)
    outputs:
      dweight_out: {shape: shape, dtype: held}
      dbias_out: {when: has_bias, shape: "shape[1:]", dtype: held}
    compute:
      dweight_out: prim.cast(scaled_and_shifted(prim.matmul(prim.swap_axes(as_rows(widened(x))), slopes), None, dweight, shape), held)
      dbias_out: prim.cast(scaled_and_shifted(prim.reduce(slopes, [0], 'sum'), None, dbias, shape[1:]), held)
    flops: 2 * x.numel * shape[1]
    examples:
      - {given: {x: "float16[b, n, 3]", dout: "float16[b, n, 5]"}, gives: ["float32[3, 5]", "float32[5]"]}

  embedding_grad_add_to:
    doc: The gradient so far of an embedding's weight, with each row of out_grad added at its token's id.
    inputs: {token_indices: indices, main_grad_: float32, out_grad: bfloat16}
    let:
      ids: along_axis(from_front_only(token_indices, main_grad_.shape[0]), 0, 2)
    require:
      - use: of_rank('main_grad_', main_grad_, [2])
      - use: shaped_as('out_grad', out_grad, token_indices.shape + main_grad_.shape[1:])
      - use: indexable(main_grad_, 0, token_indices)
    data:
      token_indices: {indexes: "main_grad_.shape[0]", min: "0"}
    outputs:
      main_grad_out: {shape: main_grad_.shape, dtype: float32}
    compute:
      main_grad_out: prim.scatter(main_grad_, ids, as_rows(widened(out_grad)), 0, 'sum')
    flops: out_grad.numel
    examples:
      - {given: {token_indices: "int64[n]", main_grad_: "float32[9, 4]", out_grad: "bfloat16[n, 4]"}, gives: ["float32[9, 4]"]}

  depthwise_conv2d_bias:
    extends: depthwise_conv2d
    doc: depthwise_conv2d, plus a bias for each channel.
    inputs:
      bias: {type: T, optional: true}
    require:
      - id: depthwise
        that: filter.shape[1] == 1
        else: each filter must read one channel, but they are {filter.shape}
      - use: shaped_as('bias', bias, filter.shape[:1])
    compute:
      out: >-
        to_format(with_channel_bias(prim.conv(to_channels_first(image, data_format), filter, strides, spacing, pads[0],
                                              pads[1], groups), bias), data_format)
    examples:
      - given: {input: "float32[n, 2, 4, 4]", filter: "float32[4, 1, 3, 3]", bias: "float32[4]", groups: 2}
        gives: ["float32[n, 4, 2, 2]"]

  depthwise_conv3d_bias:
    extends: depthwise_conv2d_bias
    doc: conv3d with a group and a bias for each channel.
    attrs:
      strides: {type: "list[int]", default: [1, 1, 1]}
      paddings: {type: "list[int]", default: [0, 0, 0]}
      dilations: {type: "list[int]", default: [1, 1, 1]}
      data_format: {type: str, default: NCDHW, choices: [NCDHW, NDHWC]}
    let: {space: "3"}
    examples:
      - given: {input: "float32[n, 2, 3, 4, 4]", filter: "float32[2, 1, 1, 3, 3]", bias: "float32[2]", groups: 2}
        gives: ["float32[n, 2, 3, 2, 2]"]

  fused_softmax_mask:
    doc: softmax(x + mask) along the last axis of [batch, heads, queries, keys]. All heads share the mask.
    types: {T: floats}
    inputs: {x: T, mask: floats}
    require:
      - use: of_rank('x', x, [4])
      - use: norm_parameters(x, [mask], ['mask'], with_size(x.shape, 1, 1))
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: prim.cast(prim.softmax(widened(x) + widened(mask), -1), T)
    examples:
      - {given: {x: "float16[b, 2, n, 4]", mask: "float16[b, 1, n, 4]"}, gives: ["float16[b, 2, n, 4]"]}

  fused_softmax_mask_upper_triangle:
    doc: A softmax along each row of square matrices, [batch, heads, n, n], over the elements up to the diagonal.
    types: {T: floats}
    inputs: {X: T}
    require:
      - use: of_rank('X', X, [4])
      - id: square
        that: X.shape[2] == X.shape[3]
        else: the matrices of {X.shape} must be square
    outputs:
      Out: {shape: X.shape, dtype: T}
    compute:
      Out: prim.cast(prim.softmax(prim.where(key_leads(X.shape) > 0, -inf, widened(X)), -1), T)
    examples:
      - {given: {X: "float32[b, 2, n, n]"}, gives: ["float32[b, 2, n, n]"]}

  margin_cross_entropy:
    doc: >-
      The softmax and the cross entropy of scale * logits, where the logits are cosines and that of the label becomes
      cos(margin1 * angle + margin2) - margin3. The classes may be spread over nranks devices; it runs for one.
    types: {T: floats}
    inputs: {logits: T, label: indices}
    attrs:
      return_softmax: {type: bool, default: false}
      ring_id: {type: int, default: 0}
      rank: {type: int, default: 0}
      nranks: {type: int, default: 1}
      margin1: {type: float, default: 1.0}
      margin2: {type: float, default: 0.5}
      margin3: {type: float, default: 0.0}
      scale: {type: float, default: 64.0}
    let:
      cosines: widened(logits) if nranks == 1 else unsupported('the classes are spread over several devices')
      target: along_axis(from_front_only(label, logits.shape[1]), 0, 2)
      own: prim.gather(cosines, target, 1)
      moved: (own if margin1 == 1 and margin2 == 0 else prim.cos(margin1 * prim.acos(own) + margin2)) - margin3
      logs: prim.log_softmax(scale * prim.scatter(cosines, target, moved, 1), 1)
    require:
      - use: of_rank('logits', logits, [2])
      - id: label-shape
        that: label.shape == logits.shape[:1] or label.shape == [logits.shape[0], 1]
        else: there must be one label for each row of {logits.shape}, not {label.shape}
      - use: device_in(rank, nranks)
      - id: no-class
        when: nranks == 1
        that: logits.shape[1] > 0 or logits.shape[0] == 0
        else: "{logits.shape} has no class for a label to name"
    data:
      logits: {above: "-1", below: "1"}
      label: {indexes: "logits.shape[1] if nranks == 1 else 2**31", min: "0"}
    outputs:
      softmax: {shape: logits.shape, dtype: T}
      loss: {shape: "[logits.shape[0], 1]", dtype: T}
    compute:
      softmax: prim.cast(prim.exp(logs), T)
      loss: prim.cast(-prim.gather(logs, target, 1), T)
    examples:
      - {given: {logits: "float32[n, 5]", label: "int64[n]"}, gives: ["float32[n, 5]", "float32[n, 1]"]}

  cross_entropy_with_softmax_bwd_w_downcast:
    doc: The gradient of a cross entropy for its logits, as bfloat16. A label of -100 is passed over.
    types: {T: floats}
    inputs: {label: indices, softmax: T, loss_grad: T}
    let:
      each_row: softmax.shape[:-1] + [1]
      labels: prim.reshape(prim.cast(label, int64), each_row)
      misses: widened(softmax) - prim.cast(prim.iota(softmax.shape[-1]) == labels, working_dtype(T))
    require:
      - use: last_size('softmax', softmax)
      - id: one-for-each-row
        for: part in [label, loss_grad]
        that: part.shape == each_row or part.shape == each_row[:-1]
        else: "{part.shape} must have one element for each row of {softmax.shape}"
    outputs:
      input_grad: {shape: softmax.shape, dtype: bfloat16}
    compute:
      input_grad: prim.cast(prim.where(labels == -100, 0, misses * prim.reshape(widened(loss_grad), each_row)), bfloat16)
    examples:
      - {given: {label: "int64[n, 1]", softmax: "float32[n, 5]", loss_grad: "float32[n, 1]"}, gives: ["bfloat16[n, 5]"]}

backward:
  fused_dropout_add_grad:
    takes: [seed_offset, out_grad]
    gives: [x_grad, y_grad]
    let: {x: out_grad, y: out_grad, seed_tensor: None}
    compute: {x_grad: "dropped_by_seed(out_grad, seed_offset, p, is_test, mode)", y_grad: out_grad}

  fused_softmax_mask_grad:
    takes: [out, out_grad]
    gives: [x_grad]
    let:
      x: out
      mask: prim.full(with_size(out.shape, 1, 1), 0, out.dtype)
    compute: {x_grad: "softmax_input_grad(out, out_grad)"}

  fused_softmax_mask_upper_triangle_grad:
    takes: [Out, Out_grad]
    gives: [X_grad]
    let: {X: Out}
    compute: {X_grad: "softmax_input_grad(Out, Out_grad)"}
