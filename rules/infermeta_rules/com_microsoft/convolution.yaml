format: 1
dialect: com_microsoft

# The checks of an op with its channels last see its input with them second, and their messages show it so.
ops:
  FusedConv:
    extends: common.activated_filtering
    doc: Conv, plus Z, and then an activation.
    types: {T: ieee_floats}
    inputs: {X: T, W: T, B: {type: T, optional: true}, Z: {type: T, optional: true}}
    compute: {Y: result}
    examples:
      - given: {X: "float32[n, 3, h, 8]", W: "float32[4, 3, 3, 3]", pads: [1, 0, 1, 0], activation: Clip, activation_params: [0, 6]}
        gives: ["float32[n, 4, h, 6]"]
      - {given: {X: "float32[1, 3, 8]", W: "float32[4, 3, 3]", activation: LeakyRelu}, breaks: activation-parameters}
      - {given: {X: "float32[1, 3, 8]", W: "float32[4, 3, 3]", Z: "float32[1, 4, 8]"}, breaks: operand-shape}

  NhwcFusedConv:
    extends: common.activated_filtering
    doc: FusedConv with the channels last in X, Z and the result. The weight is that of Conv.
    types: {T: [float16, float32]}
    inputs: {X: {type: T, as: image}, W: T, B: {type: T, optional: true}, Z: {type: T, optional: true, as: added}}
    let:
      X: channels_to_front(image)
      Z: None if added is None else channels_to_front(added)
    outputs:
      Y: {shape: with_channels_last(result_shape), dtype: T}
    compute: {Y: channels_to_back(result)}
    examples:
      - {given: {X: "float32[n, h, 8, 3]", W: "float32[4, 3, 3, 3]", activation: Relu}, gives: ["float32[n, h - 2, 6, 4]"]}

  NhwcConv:
    extends: NhwcFusedConv
    doc: Conv with the channels last in X, in the weight and in the result.
    types: {T: ieee_floats}
    inputs: {W: {type: T, as: weight}, Z: null}
    attrs: {activation: null, activation_params: null}
    let: {W: channels_to_front(weight), Z: None, result: "prim.cast(sums, T)"}
    drop: [activation-parameters]
    examples:
      - {given: {X: "float16[n, h, 8, 3]", W: "float16[4, 1, 5, 3]"}, gives: ["float16[n, h, 4, 4]"]}

  QLinearConv:
    extends: common.quantized_filtering
    doc: ONNX's QLinearConv, which may have the channels last in x and in the result.
    inputs: {x: {type: T1, as: image}}
    attrs:
      channels_last: {type: bool, default: false}
    let:
      X: channels_to_front(image) if channels_last else image
    outputs:
      y: {shape: with_channels_last(result_shape) if channels_last else result_shape, dtype: T3}
    compute:
      y: saturated(channels_to_back(levels) if channels_last else levels, T3)
    examples:
      - given:
          {x: "uint8[n, 8, 3]", x_scale: "float32[]", x_zero_point: "uint8[]", w: "int8[4, 3, 3]", w_scale: "float32[4]",
           w_zero_point: "int8[]", y_scale: "float32[]", y_zero_point: "uint8[]", channels_last: true}
        gives: ["uint8[n, 6, 4]"]

  ConvTransposeWithDynamicPads:
    extends: common.transposed_filtering
    doc: ConvTranspose, whose padding is an input.
    types: {T: ieee_floats}
    attrs:
      pads: null
      output_shape: null
      Pads: {type: "list[int]", operand: int64, as: pads}
    operands: [X, W, Pads, B]
    let: {output_shape: "[]"}
    drop: [output-shape]
    examples:
      - given: {X: "float32[n, 8, w]", W: "float32[8, 2, 4]", Pads: "int64[2] = [1, 1]", strides: [2]}
        gives: ["float32[n, 2, 2 * w]"]

  WordConvEmbedding:
    doc: >-
      A vector for each word. Its characters are looked up in C and convolved, and each filter keeps its greatest tanh.
      A character of 0 is padding, and a word that begins with one gives zeros.
    inputs: {Sequence: int32, W: float32, B: float32, C: float32}
    attrs:
      char_embedding_size: {type: int, default: null}
      conv_window_size: {type: int, default: null}
      embedding_size: {type: int, default: null}
    let:
      filters: W.shape[0] if embedding_size is None else embedding_size
      width: W.shape[2] if conv_window_size is None else conv_window_size
      depth: C.shape[1] if char_embedding_size is None else char_embedding_size
      lengths: prim.reduce(prim.cast(Sequence > 0, int64), [1], 'sum', True)
      letters: prim.swap_axes(rows_at(C, Sequence))
      sums: prim.conv(letters, prim.swap_axes(prim.reshape(W, [filters, width, depth])), [1], [1], [0], [0])
      within: prim.iota_along(sums.shape, 2) <= prim.reshape(prim.maximum(lengths - width, 0), lengths.shape + [1])
    require:
      - id: rank
        that: Sequence.rank == 2 and W.rank == 4 and C.rank == 2
        else: the ranks must be 2, 4 and 2, not those of {Sequence.shape}, {W.shape} and {C.shape}
      - use: shaped_as('W', W, [filters, 1, width, depth])
      - use: shaped_as('B', B, [filters])
      - use: shaped_as('C', C, [C.shape[0], depth])
      - id: window-fits
        that: 1 <= width <= Sequence.shape[1]
        else: a window of {width} does not fit in words of {Sequence.shape[1]} characters
      - use: indexable(C, 0, Sequence)
    data:
      Sequence: {indexes: "C.shape[0]", min: "0"}
    outputs:
      Y: {shape: "[Sequence.shape[0], filters]", dtype: float32}
    compute:
      Y: prim.where(prim.narrow(Sequence, 1, 0, 1) > 0, prim.tanh(prim.reduce(prim.where(within, sums, -inf), [2], 'max') + B), 0)
    flops: 2 * Y.numel * (Sequence.shape[1] - width + 1) * width * depth
    examples:
      - {given: {Sequence: "int32[n, 5]", W: "float32[4, 1, 2, 3]", B: "float32[4]", C: "float32[9, 3]"}, gives: ["float32[n, 4]"]}
      - {given: {Sequence: "int32[5]", W: "float32[4, 1, 2, 3]", B: "float32[4]", C: "float32[9, 3]"}, breaks: rank}
      - {given: {Sequence: "int32[n, 1]", W: "float32[4, 1, 2, 3]", B: "float32[4]", C: "float32[9, 3]"}, breaks: window-fits}
