format: 1
dialect: onnx

# Tensors here are [batch, channels, *space], with any number of space axes.
templates:
  windowed:
    extends: common.windowed
    types: {T: ieee_floats}
    variants:
      - {since: 22, types: {T: floats}}

  filtering:
    extends: common.filtering
    types: {T: ieee_floats}
    variants:
      - {since: 22, types: {T: floats}}

  integer_filtering:
    extends: common.integer_filtering
    since: 10

ops:
  Conv:
    extends: filtering
    doc: Cross-correlates X with the filters W, of [filters, channels / group, *taps], and adds a bias to each.
    inputs: {X: T, W: T, B: {type: T, optional: true}}
    outputs:
      Y: {shape: result_shape, dtype: T}
    compute:
      Y: >-
        prim.cast(with_channel_bias(filtered(widened(X), widened(W), Y.shape, steps, spacing, before, after, group), B), T)
    flops: 2 * Y.numel * prod(W.shape[1:])
    examples:
      - given: {X: "float32[n, 3, h, 8]", W: "float32[16, 3, 3, 3]", B: "float32[16]", strides: [2, 1], pads: [1, 0, 1, 0]}
        gives: ["float32[n, 16, (h + 1) // 2, 6]"]
      - given: {X: "float16[1, 4, w]", W: "float16[6, 2, 5]", group: 2, auto_pad: SAME_LOWER, strides: [3]}
        gives: ["float16[1, 6, (w + 2) // 3]"]
      - given: {X: "float32[...]", W: "float32[6, 2, 5]"}
        gives: ["float32[-1, 6, -1]"]
      - {given: {X: "float32[3, 8, 8]", W: "float32[4, 3, 1, 1]"}, breaks: rank}
      - {given: {X: "float32[1, 3, 8]", W: "float32[4, 3, 1]", pads: [1]}, breaks: axis-count}
      - {given: {X: "float32[1, 3, 8]", W: "float32[4, 3, 1]", strides: [0]}, breaks: positive}
      - {given: {X: "float32[1, 3, 8]", W: "float32[4, 3, 1]", strides: []}, breaks: axis-count}
      - {given: {X: "float32[1, 3, 8]", W: "float32[4, 3, 1]", dilations: []}, breaks: axis-count}
      - {given: {X: "float32[1, 3, 8]", W: "float32[4, 3, 1]", pads: []}, breaks: axis-count}
      - {given: {X: "float32[1, 3, 8]", W: "float32[4, 3, 1]", kernel_shape: []}, breaks: rank}
      - {given: {X: "float32[1, 3, 8]", W: "float32[4, 3, 1]", pads: [0, -1]}, breaks: negative-padding}
      - {given: {X: "float32[1, 3, 8]", W: "float32[4, 3, 3]", pads: [1, 1], auto_pad: VALID}, breaks: two-paddings}
      - {given: {X: "float32[1, 3, 8]", W: "float32[4, 3, 1]", kernel_shape: [3]}, breaks: kernel-shape}
      - {given: {X: "float32[1, 4, 8]", W: "float32[3, 2, 1]", group: 2}, breaks: groups}
      - {given: {X: "float32[1, 3, 8]", W: "float32[4, 2, 1]"}, breaks: channels}
      - {given: {X: "float32[1, 3, 8]", W: "float32[4, 3, 1]", B: "float32[3]"}, breaks: bias-shape}
      - {given: {X: "float32[1, 3, 2]", W: "float32[4, 3, 3]"}, breaks: window-fits}

  ConvTranspose:
    extends: common.transposed_filtering
    doc: The adjoint of Conv, with a weight of [channels, filters / group, *taps]. The padding is cut from the result.
    types: {T: ieee_floats}
    variants:
      - {since: 22, types: {T: floats}}
    examples:
      - given: {X: "float32[n, 8, w]", W: "float32[8, 2, 4]", strides: [2], pads: [1, 1], group: 2}
        gives: ["float32[n, 4, 2 * w]"]
      - given: {X: "float32[1, 1, 3]", W: "float32[1, 2, 3]", strides: [3], output_shape: [10]}
        gives: ["float32[1, 2, 10]"]
      - {given: {X: "float32[1, 2, 3]", W: "float32[1, 2, 3]"}, breaks: channels}
      - {given: {X: "float32[1, 1, 3]", W: "float32[1, 2, 3]", output_padding: [1]}, breaks: output-padding}
      - {given: {X: "float32[1, 1, 3]", W: "float32[1, 2, 3]", output_shape: [5, 5]}, breaks: output-shape}
      - {given: {X: "float32[1, 1, 1]", W: "float32[1, 2, 3]", pads: [2, 1]}, breaks: empty-space}

  ConvInteger:
    extends: integer_filtering
    doc: Conv of 8-bit integers, each less its zero point, summed as int32.
    inputs:
      x: {type: T1, as: X}
      w: {type: T2, as: W}
      x_zero_point: {type: T1, optional: true}
      w_zero_point: {type: T2, optional: true}
    drop: [bias-shape]
    outputs:
      y: {shape: result_shape, dtype: int32}
    compute:
      y: sums
    flops: 2 * y.numel * prod(W.shape[1:])
    examples:
      - given: {x: "uint8[n, 3, 8]", w: "int8[4, 3, 3]", w_zero_point: "int8[4]"}
        gives: ["int32[n, 4, 6]"]
      - {given: {x: "uint8[1, 3, 8]", w: "int8[4, 3, 3]", x_zero_point: "uint8[3]"}, breaks: parameter-shape}

  QLinearConv:
    extends: common.quantized_filtering
    doc: Conv of quantised tensors, with an int32 bias, whose result is quantised again.
    since: 10
    examples:
      - given:
          {x: "uint8[n, 3, 8]", x_scale: "float32[]", x_zero_point: "uint8[]", w: "int8[4, 3, 3]", w_scale: "float32[4]",
           w_zero_point: "int8[4]", y_scale: "float32[]", y_zero_point: "uint8[]", B: "int32[4]"}
        gives: ["uint8[n, 4, 6]"]

  CausalConvWithState:
    doc: >-
      A depthwise convolution along the last axis that sees only the past, which a state carries from call to call.
    since: 27
    types: {T: [float16, bfloat16, float32]}
    inputs: {input: T, weight: T, bias: {type: T, optional: true}, past_state: {type: T, optional: true}}
    attrs:
      activation: {type: str, default: none, choices: [none, silu, swish]}
    let:
      dilation: "1"
      channels: input.shape[1]
      state_shape: "[input.shape[0], channels, (weight.shape[2] - 1) * dilation]"
      history: prim.concat([prim.full(state_shape, 0, T) if past_state is None else past_state, input], 2)
    require:
      - id: rank
        that: input.rank == 3 and weight.rank == 3
        else: the input and the weight must be 3-D, not {input.shape} and {weight.shape}
      - id: weight-shape
        that: weight.shape[:2] == [channels, 1] and weight.shape[2] >= 1
        else: the weight is {weight.shape}, but must be [{channels}, 1, taps] with one tap or more
      - use: shaped_as('the bias', bias, [channels])
      - id: positive
        that: dilation >= 1
        else: the dilation is {dilation}, but must be 1 or more
      - use: shaped_as('past_state', past_state, state_shape)
    outputs:
      output: {shape: input.shape, dtype: T}
      present_state: {shape: state_shape, dtype: T}
    compute:
      output: prim.cast(causally_filtered(history, weight, bias, dilation, activation, input.shape), T)
      present_state: prim.narrow(history, 2, input.shape[2], state_shape[2])
    flops: 2 * input.numel * weight.shape[-1]
    variants:
      - since: 29
        attrs: {dilation: {type: int, default: 1}}
        let: {dilation: null}
    examples:
      - given: {input: "float32[n, 8, t]", weight: "float32[8, 1, 4]", dilation: 2}
        gives: ["float32[n, 8, t]", "float32[n, 8, 6]"]
      - {given: {input: "float32[8, 5]", weight: "float32[8, 1, 4]"}, breaks: rank}
      - {given: {input: "float32[1, 8, 5]", weight: "float32[8, 2, 4]"}, breaks: weight-shape}
      - {given: {input: "float32[1, 8, 5]", weight: "float32[8, 1, 4]", dilation: 0}, breaks: positive}
      - {given: {input: "float32[1, 8, 5]", weight: "float32[8, 1, 4]", past_state: "float32[1, 8, 4]"}, breaks: operand-shape}
