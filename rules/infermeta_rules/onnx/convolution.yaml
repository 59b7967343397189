format: 1
dialect: onnx

# Tensors here are [batch, channels, *space], with any number of space axes.
helpers:
  split_padding(totals, auto_pad):
    doc: The totals as `pads` lists them. An odd one out goes to the end for SAME_UPPER, and otherwise to the front.
    let:
      ends: halved_padding(totals, auto_pad != 'SAME_UPPER')
    return: ends[0] + ends[1]

  per_channel(x, rank):
    doc: A 1-D or 0-D tensor, laid along the channel axis.
    return: along_axis(x, 1, rank)

  with_channel_bias(x, bias):
    return: x if bias is None else x + per_channel(prim.cast(bias, x.dtype), x.rank)

  filtered(x, weight, shape, steps, spacing, before, after, group):
    doc: A convolution whose result has that shape. An empty one has no window, which prim.conv would refuse.
    return: prim.full(shape, 0, x.dtype) if is_empty(shape[1:]) else prim.conv(x, weight, steps, spacing, before, after, group)

  transposed_by_phase(x, weight, steps, before, shape, group):
    doc: >-
      An undilated transposed convolution whose result has that shape. The places that are a stride apart use the same
      taps, so each such phase is a plain convolution of x, and no zeros are put between its elements.
    let:
      space: len(steps)
      ones: "[1] * space"
      widths: "[ceil_div(taps, step) for taps, step in zip(weight.shape[2:], steps)]"
      margins: "[width - 1 for width in widths]"
      whole: >-
        prim.border(weight, 0, [0] * x.rank, [0, 0] + [width * step - taps for width, step, taps in zip(widths, steps, weight.shape[2:])])
      parted: >-
        prim.reshape(whole, [group, x.shape[1] // group, weight.shape[1]] + [dim for pair in zip(widths, steps) for dim in pair])
      filters: >-
        prim.reshape(prim.transpose(parted, [0, 2] + range(4, parted.rank, 2) + [1] + range(3, parted.rank, 2)),
                     [shape[1] * prod(steps), x.shape[1] // group] + widths)
      phases: prim.conv(x, prim.flip(filters, range(2, x.rank)), ones, ones, margins, margins, group)
      woven: >-
        prim.transpose(prim.reshape(phases, shape[:2] + steps + phases.shape[2:]),
                       [0, 1] + [axis for at in range(2, x.rank) for axis in [at + space, at]])
      sizes: "[count * step for count, step in zip(phases.shape[2:], steps)]"
    return: >-
      prim.border(prim.reshape(woven, shape[:2] + sizes), 0, [0, 0] + [-low for low in before],
                  [0, 0] + [wanted + low - size for wanted, low, size in zip(shape[2:], before, sizes)])

  one_or_each(x, count):
    doc: A quantisation parameter serves the whole tensor, or has one element for each of `count` filters.
    require:
      - id: parameter-shape
        when: x is not None
        that: x.rank <= 1 and x.numel in [1, count]
        else: "{x} must hold one number, or one for each of {count} channels"

  less_zero_point(x, zero_point, axis):
    doc: In float64, whose sums of such products are exact.
    let:
      wide: prim.cast(x, float64)
    return: wide if zero_point is None else wide - along_axis(prim.cast(zero_point, float64), axis, x.rank)

templates:
  # An heir gives `space`, the number of space axes, `taps` and `spacing`.
  windowed:
    extends: floats_22
    attrs:
      auto_pad: {type: str, default: NOTSET, choices: [NOTSET, SAME_UPPER, SAME_LOWER, VALID]}
      pads: {type: "list[int]", default: null}
      strides: {type: "list[int]", default: null}
    let:
      steps: "[1] * space if strides is None else strides"
      spacing: "[1] * space if dilations is None else dilations"
      extents: "[X.shape[at + 2] for at in range(space)]"
      keeps_size: auto_pad in ['SAME_UPPER', 'SAME_LOWER']
      stated_pads: pads if pads is not None and auto_pad == 'NOTSET' else [0] * (2 * space)
      padding: split_padding(same_padding(extents, taps, steps, spacing), auto_pad) if keeps_size else stated_pads
      before: padding[:space]
      after: padding[space:]
    require:
      - id: rank
        that: space >= 1 and X.rank == space + 2
        else: the input is {X.shape}, but must have a batch axis, a channel axis and one for each of the window's {taps}
      - id: axis-count
        that: len(steps) == space and len(spacing) == space and len(stated_pads) == 2 * space
        else: >-
          the strides {steps}, the dilations {spacing} and the pads {stated_pads} do not fit {space} space axes
      - id: positive
        that: min(taps + steps + spacing) >= 1
        else: the window {taps}, the strides {steps} and the dilations {spacing} must all be 1 or more
      - id: negative-padding
        that: min(stated_pads) >= 0
        else: the padding {pads} holds a number below 0

  filtering:
    extends: windowed
    attrs:
      dilations: {type: "list[int]", default: null}
      group: {type: int, default: 1}
      kernel_shape: {type: "list[int]", default: null}
    let:
      taps: W.shape[2:] if kernel_shape is None else kernel_shape
      space: len(taps)
      filters: W.shape[0]
      counts: >-
        [ceil_div(size, step) for size, step in zip(extents, steps)] if keeps_size
        else window_counts(extents, taps, steps, spacing, before, after)
      result_shape: "[X.shape[0], filters] + counts"
    require:
      - id: two-paddings
        when: auto_pad != 'NOTSET' and pads
        that: max(pads) == 0
        else: pads is {pads}, but auto_pad is {auto_pad}; only one of them may say how to pad
      - id: kernel-shape
        that: W.shape[2:] == taps
        else: kernel_shape is {kernel_shape}, but the weight is {W.shape}
      - id: groups
        that: group >= 1 and W.shape[0] % group == 0
        else: the {W.shape[0]} rows of the weight cannot be dealt to {group} groups
      - id: channels
        that: X.shape[1] == W.shape[1] * group
        else: the input has {X.shape[1]} channels, but the weight expects {W.shape[1] * group}
      - id: bias-shape
        when: B is not None
        that: B.shape == [filters]
        else: the bias is {B.shape}, but there are {filters} filters

  integer_filtering:
    extends: filtering
    since: 10
    types: {T: null, T1: [int8, uint8], T2: [int8, uint8]}
    let:
      sums: >-
        filtered(less_zero_point(X, x_zero_point, 1), less_zero_point(W, w_zero_point, 0), result_shape, steps, spacing,
                 before, after, group)
    require:
      - use: one_or_each(x_zero_point, 1)
      - use: one_or_each(w_zero_point, filters)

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
    extends: filtering
    doc: The adjoint of Conv, with a weight of [channels, filters / group, *taps]. The padding is cut from the result.
    inputs: {X: T, W: T, B: {type: T, optional: true}}
    attrs:
      output_padding: {type: "list[int]", default: null}
      output_shape: {type: "list[int]", default: null}
    let:
      filters: W.shape[1] * group
      extra: output_padding if output_padding else [0] * space
      uncut: >-
        [(size - 1) * step + gap * (width - 1) + 1 + more
         for size, step, gap, width, more in zip(extents, steps, spacing, taps, extra)]
      counts: >-
        output_shape[-space:] if output_shape
        else [min(size * step, whole) for size, step, whole in zip(extents, steps, uncut)] if keeps_size
        else [whole - low - high for whole, low, high in zip(uncut, stated_pads[:space], stated_pads[space:])]
      padding: >-
        split_padding([max(whole - count, 0) for whole, count in zip(uncut, counts)], auto_pad)
        if output_shape or keeps_size else stated_pads
      after: "[whole - more - low - count for whole, more, low, count in zip(uncut, extra, before, counts)]"
      sums: >-
        transposed_by_phase(widened(X), widened(W), steps, before, result_shape, group) if max(spacing) == 1
        else prim.conv_transpose(widened(X), widened(W), steps, spacing, before, after, group)
    require:
      - id: channels
        that: X.shape[1] == W.shape[0]
        else: the input has {X.shape[1]} channels, but the weight expects {W.shape[0]}
      - id: output-padding
        that: len(extra) == space and all(0 <= more < max(step, gap) for more, step, gap in zip(extra, steps, spacing))
        else: output_padding {extra} needs one entry for each space axis, from 0 to below its stride or dilation
      - id: output-shape
        when: output_shape
        that: len(output_shape) in [space, space + 2]
        else: output_shape {output_shape} does not fit {space} space axes
      - id: empty-space
        for: size in extents + counts
        that: size >= 1
        else: the space {extents} would become {counts}, and neither may be empty
    outputs:
      Y: {shape: result_shape, dtype: T}
    compute:
      Y: prim.cast(with_channel_bias(sums, B), T)
    flops: 2 * X.numel * prod(W.shape[1:])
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
      y: prim.cast(prim.cast(sums, int64), int32)
    flops: 2 * y.numel * prod(W.shape[1:])
    examples:
      - given: {x: "uint8[n, 3, 8]", w: "int8[4, 3, 3]", w_zero_point: "int8[4]"}
        gives: ["int32[n, 4, 6]"]
      - {given: {x: "uint8[1, 3, 8]", w: "int8[4, 3, 3]", x_zero_point: "uint8[3]"}, breaks: parameter-shape}

  QLinearConv:
    extends: integer_filtering
    doc: Conv of quantised tensors, with an int32 bias, whose result is quantised again.
    types: {T3: [int8, uint8]}
    inputs:
      x: {type: T1, as: X}
      x_scale: float32
      x_zero_point: T1
      w: {type: T2, as: W}
      w_scale: float32
      w_zero_point: T2
      y_scale: float32
      y_zero_point: T3
      B: {type: int32, optional: true}
    let:
      gain: per_channel(x_scale * w_scale / y_scale, X.rank)
      levels: with_channel_bias(prim.round(prim.cast(with_channel_bias(sums, B), float32) * gain), y_zero_point)
    require:
      - use: "[one_or_each(single, 1) for single in [x_scale, y_scale, y_zero_point]]"
      - use: one_or_each(w_scale, filters)
    data: {x_scale: {above: "0"}, w_scale: {above: "0"}, y_scale: {above: "0"}}
    outputs:
      y: {shape: result_shape, dtype: T3}
    compute:
      y: saturated(levels, T3)
    flops: 2 * y.numel * prod(W.shape[1:])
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
      sums: with_channel_bias(filtered(widened(history), widened(weight), input.shape, [1], [dilation], [0], [0], channels), bias)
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
      output: prim.cast(sums if activation == 'none' else sums * prim.sigmoid(sums), T)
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
