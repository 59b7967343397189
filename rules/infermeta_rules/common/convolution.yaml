format: 1
dialect: common

# Tensors here are [batch, channels, *space], with any number of space axes.
helpers:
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
        prim.reshape(prim.transpose(parted, [0] + range(4, parted.rank, 2) + [2, 1] + range(3, parted.rank, 2)),
                     [shape[1] * prod(steps), x.shape[1] // group] + widths)
      phases: prim.conv(x, prim.flip(filters, range(2, x.rank)), ones, ones, margins, margins, group)
      # With the filters after the phases, a result whose channels are last is all but woven already.
      woven: >-
        prim.transpose(prim.reshape(phases, [shape[0], group] + steps + [weight.shape[1]] + phases.shape[2:]),
                       [0, 1, 2 + space] + [axis for at in range(2, x.rank) for axis in [at + space + 1, at]])
      sizes: "[count * step for count, step in zip(phases.shape[2:], steps)]"
    return: >-
      prim.border(prim.reshape(woven, shape[:2] + sizes), 0, [0, 0] + [-low for low in before],
                  [0, 0] + [wanted + low - size for wanted, low, size in zip(shape[2:], before, sizes)])

  transposed_filtered(x, weight, shape, steps, spacing, before, after, group):
    doc: A transposed convolution whose result has that shape.
    return: >-
      transposed_by_phase(x, weight, steps, before, shape, group) if max(spacing) == 1
      else prim.conv_transpose(x, weight, steps, spacing, before, after, group)

  deformably_filtered(x, weight, offset, mask, counts, steps, spacing, before, offset_groups, groups):
    doc: >-
      A convolution with so many windows, in which each tap of each is moved by an offset, read by linear interpolation
      and scaled by the mask. The result is widened.
    let:
      taps: weight.shape[2:]
      space: len(taps)
      extents: x.shape[2:]
      depth: prod(weight.shape[1:])
      # Below, [batch, offset groups, channels of one, taps * windows].
      laid: "[x.shape[0], offset_groups, 1, prod(taps + counts)]"
      shifts: prim.reshape(widened(offset), [x.shape[0], offset_groups, prod(taps), space, prod(counts)])
      regular: >-
        [prim.expand(prim.iota_along(taps + counts, at) * spacing[at] - before[at]
                     + prim.iota_along(taps + counts, space + at) * steps[at], taps + counts) for at in range(space)]
      moved: >-
        [taps_around(prim.reshape(prim.narrow(shifts, 3, at, 1), laid) + prim.cast(along_axis(places, 3, 4), shifts.dtype),
                     extents[at], 'linear', 'zeros', False) for at, places in enumerate(regular)]
      read: sum(tapped(prim.reshape(widened(x), laid[:2] + [x.shape[1] // offset_groups, prod(extents)]), extents, moved))
      patches: read if mask is None else read * prim.reshape(widened(mask), laid)
      sums: >-
        prim.matmul(prim.reshape(widened(weight), [1, groups, weight.shape[0] // groups, depth]),
                    prim.reshape(patches, [x.shape[0], groups, depth, prod(counts)]))
    return: prim.reshape(sums, [x.shape[0], weight.shape[0]] + counts)

templates:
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
    types: {T1: bytes, T2: bytes}
    let:
      sums: >-
        filtered(less_zero_point(X, x_zero_point, 1), less_zero_point(W, w_zero_point, 0), result_shape, steps, spacing,
                 before, after, group)
    require:
      - use: one_or_each(x_zero_point, 1)
      - use: one_or_each(w_zero_point, filters)

  quantized_filtering:
    extends: integer_filtering
    types: {T3: bytes}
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

  transposed_filtering:
    extends: filtering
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
      sums: transposed_filtered(widened(X), widened(W), result_shape, steps, spacing, before, after, group)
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

  # An heir gives the inputs X, W, B and Z, which is added before the activation.
  activated_filtering:
    extends: filtering
    attrs:
      activation: {type: str, default: null, choices: [Relu, Sigmoid, Tanh, HardSwish, LeakyRelu, Clip, HardSigmoid]}
      activation_params: {type: "list[float]", default: null}
    let:
      sums: with_channel_bias(filtered(widened(X), widened(W), result_shape, steps, spacing, before, after, group), B)
      result: >-
        prim.cast(named_activation(sums if Z is None else sums + widened(Z), activation,
                                   [] if activation_params is None else activation_params), X.dtype)
    require:
      - id: activation-parameters
        when: activation is not None and parameter_count(activation) > 0
        that: activation_params is not None and len(activation_params) == parameter_count(activation)
        else: "{activation} needs {parameter_count(activation)} parameters, and has {activation_params}"
      - use: shaped_as('what is added to the result', Z, result_shape)
    outputs:
      Y: {shape: result_shape, dtype: X.dtype}
    flops: 2 * Y.numel * prod(W.shape[1:])
