format: 1
dialect: prim

# Tensors here are [batch, channels, *space], with any number of space axes.
helpers:
  window_settings(space, lists, pads):
    require:
      - id: axis-count
        for: items in lists + pads
        that: len(items) == space
        else: "{items} must have one entry for each of the {space} space axes"
      - id: positive
        for: items in lists
        that: all(item >= 1 for item in items)
        else: "{items} holds a number below 1"
      - id: negative-padding
        that: all(count >= 0 for items in pads for count in items)
        else: the padding {pads} holds a number below 0

  window_counts(sizes, taps, strides, dilations, before, after):
    return: >-
      [window_count(size, width, stride, dilation, low + high)
       for size, width, stride, dilation, low, high in zip(sizes, taps, strides, dilations, before, after)]

  grouped_channels(x, weight, groups):
    require:
      - id: same-rank
        that: x.rank == weight.rank >= 3
        else: the input and the weight must have one rank, of 3 or more
      - id: groups
        that: groups >= 1 and weight.shape[0] % groups == 0
        else: "{weight.shape[0]} filters cannot be dealt to {groups} groups"

templates:
  sliding:
    attrs: {strides: "list[int]", dilations: "list[int]", before: "list[int]", after: "list[int]"}

ops:
  windows:
    extends: sliding
    doc: >-
      The sliding windows of x, once it is padded with the filler, as [batch, channels, *positions, *taps].
      A pool is a `reduce` of the last axes.
    types: {T: computable}
    inputs: {x: T, filler: T}
    attrs: {taps: "list[int]"}
    let:
      space: range(2, x.rank)
    require:
      - id: ranks
        that: x.rank >= 3 and filler.rank == 0
        else: x needs a space axis, and the filler must be 0-D
      - use: window_settings(x.rank - 2, [taps, strides, dilations], [before, after])
    outputs:
      out:
        shape: x.shape[:2] + window_counts(x.shape[2:], taps, strides, dilations, before, after) + taps
        dtype: T
    compute:
      out: >-
        prim.view(prim.border(x, filler, [0, 0] + before, [0, 0] + after), out.shape, [0, 1] + space + space,
                  [1, 1] + strides + dilations, [0] * x.rank)
    flops: "0"
    examples:
      - given: {x: "float32[1, 3, n]", filler: "float32[]", taps: [3], strides: [2], dilations: [1], before: [1], after: [1]}
        gives: ["float32[1, 3, (n + 1) // 2, 3]"]
      - given: {x: "float32[1, 1, 2]", filler: "float32[]", taps: [3], strides: [1], dilations: [1], before: [0], after: [0]}
        breaks: window-fits

  conv:
    extends: sliding
    doc: Cross-correlates x, padded with zeros, with a weight of [filters, channels / groups, *taps].
    types: {T: [floats, int32]}
    inputs: {x: T, weight: T}
    attrs:
      groups: {type: int, default: 1}
    let:
      taps: weight.shape[2:]
      counts: window_counts(x.shape[2:], taps, strides, dilations, before, after)
      depth: prod(weight.shape[1:])
      patches: >-
        prim.transpose(prim.windows(x, 0, strides, dilations, before, after, taps),
                       [0, 1] + range(x.rank, 2 * x.rank - 2) + range(2, x.rank))
    require:
      - use: grouped_channels(x, weight, groups)
      - id: channels
        that: x.shape[1] == weight.shape[1] * groups
        else: the input has {x.shape[1]} channels, but the weight expects {weight.shape[1] * groups}
      - use: window_settings(x.rank - 2, [taps, strides, dilations], [before, after])
    outputs:
      out: {shape: "[x.shape[0], weight.shape[0]] + counts", dtype: T}
    # A device that has no kernel for it takes the compute, and so does the gradient.
    kernel: {kind: conv}
    compute:
      out: >-
        prim.reshape(prim.matmul(prim.reshape(weight, [1, groups, weight.shape[0] // groups, depth]),
                                 prim.reshape(patches, [x.shape[0], groups, depth, prod(counts)])), out.shape)
    flops: 2 * out.numel * prod(weight.shape[1:])
    examples:
      - given: {x: "float32[n, 4, 8]", weight: "float32[6, 2, 3]", strides: [1], dilations: [2], before: [0], after: [1], groups: 2}
        gives: ["float32[n, 6, 5]"]
      - given: {x: "float32[1, 4, 8]", weight: "float32[6, 3, 3]", strides: [1], dilations: [1], before: [0], after: [0]}
        breaks: channels

  conv_transpose:
    extends: sliding
    doc: >-
      The adjoint of conv, with a weight of [channels, filters / groups, *taps]. `before` and `after` are cut from
      the full result; a negative one adds zeros.
    types: {T: floats}
    inputs: {x: T, weight: T}
    attrs:
      groups: {type: int, default: 1}
    let:
      taps: weight.shape[2:]
      none: "[0] * len(taps)"
      reach: "[dilation * (width - 1) for dilation, width in zip(dilations, taps)]"
      full: "[(size - 1) * stride + 1 + extra for size, stride, extra in zip(x.shape[2:], strides, reach)]"
      spaced: >-
        prim.pad(x, 0, x.shape[:2] + [size + extra for size, extra in zip(full, reach)], [0, 0] + reach, [1, 1] + strides)
      by_group: prim.reshape(weight, [groups, weight.shape[0] // groups] + weight.shape[1:])
      turned: >-
        prim.flip(prim.reshape(prim.swap_axes(by_group, 1, 2), [weight.shape[1] * groups, weight.shape[0] // groups] + taps),
                  range(2, x.rank))
    require:
      - use: grouped_channels(x, weight, groups)
      - id: channels
        that: x.shape[1] == weight.shape[0]
        else: the input has {x.shape[1]} channels, but the weight expects {weight.shape[0]}
      - use: window_settings(x.rank - 2, [taps, strides, dilations, x.shape[2:]], [])
      - id: padding-count
        that: len(before) == len(after) == x.rank - 2
        else: the padding must have one entry for each space axis
    outputs:
      out:
        shape: >-
          valid_shape([x.shape[0], weight.shape[1] * groups] + [size - low - high for size, low, high in zip(full, before, after)])
        dtype: T
    compute:
      out: >-
        prim.border(prim.conv(spaced, turned, [1] * len(taps), dilations, none, none, groups), 0,
                    [0, 0] + [-count for count in before], [0, 0] + [-count for count in after])
    flops: 2 * x.numel * prod(weight.shape[1:])
    examples:
      - given: {x: "float32[1, 4, n]", weight: "float32[4, 3, 2]", strides: [2], dilations: [1], before: [0], after: [0]}
        gives: ["float32[1, 3, 2 * n]"]
