format: 1
dialect: paddle

helpers:
  is_channels_last(data_format):
    return: data_format in ['NHWC', 'NDHWC', 'NWC']

  image_shape(x, space, data_format):
    doc: The shape of a batch of images with so many space axes, as [batch, channels, *space].
    require:
      - id: rank
        that: x.rank == space + 2
        else: "{x} must have a batch axis, a channel axis and {space} space axes"
    return: "[x.shape[at] for at in image_axes(space, data_format)]"

  image_axes(space, data_format):
    return: "[0, space + 1] + range(1, space + 1) if is_channels_last(data_format) else range(space + 2)"

  formatted_shape(shape, data_format):
    doc: A shape of [batch, channels, *space] in the order of the format.
    return: with_channels_last(shape) if is_channels_last(data_format) else shape

  to_channels_first(x, data_format):
    return: prim.transpose(x, image_axes(x.rank - 2, data_format)) if is_channels_last(data_format) else x

  to_format(x, data_format):
    return: prim.transpose(x, formatted_shape(range(x.rank), data_format)) if is_channels_last(data_format) else x

  window_padding(sizes, taps, strides, paddings, algorithm):
    doc: >-
      The padding before and the padding after each space axis. The paddings hold one count for each axis, or a pair.
      SAME pads so that there are ceil(size / stride) windows, with the odd element at the end.
    require:
      - id: padding-count
        that: len(paddings) in [len(sizes), 2 * len(sizes)]
        else: "{paddings} must hold one or two counts for each of the {len(sizes)} space axes"
      - id: negative-padding
        that: algorithm != 'EXPLICIT' or min(paddings) >= 0
        else: "{paddings} holds a count below 0"
    return: >-
      ([paddings, paddings] if len(paddings) == len(sizes) else [paddings[::2], paddings[1::2]]) if algorithm == 'EXPLICIT'
      else [[0] * len(sizes)] * 2 if algorithm == 'VALID'
      else halved_padding(same_padding(sizes, taps, strides, [1] * len(sizes)), False)

  same_counts(sizes, strides):
    doc: How many windows each axis has under SAME padding.
    return: "[window_count(size, 1, stride, 1, 0) for size, stride in zip(sizes, strides)]"

templates:
  # An heir gives the number of `space` axes, and names its input `image`.
  filtering:
    types: {T: floats}
    attrs:
      strides: {type: "list[int]", default: [1, 1]}
      paddings: {type: "list[int]", default: [0, 0]}
    let:
      space: "2"
      dims: image_shape(image, space, data_format)
      taps: "[filter.shape[at] for at in range(2, space + 2)]"
      # SAME ignores the dilations.
      spacing: "[1] * space if padding_algorithm == 'SAME' else dilations"
      pads: window_padding(dims[2:], taps, strides, paddings, padding_algorithm)
    require:
      - use: dims
      - id: filter-rank
        that: filter.rank == space + 2
        else: the filter must have {space + 2} axes, not {filter.shape}
      - id: groups
        that: groups >= 1 and filter.shape[0] % groups == 0
        else: the first axis of the filter, of size {filter.shape[0]}, cannot be dealt to {groups} groups
      - use: window_settings(space, [taps, strides, dilations], [])
      - use: pads

  convolving:
    extends: filtering
    inputs:
      input: {type: T, as: image}
      filter: T
    attrs:
      padding_algorithm: {type: str, default: EXPLICIT, choices: [EXPLICIT, SAME, VALID]}
    let:
      counts: >-
        same_counts(dims[2:], strides) if padding_algorithm == 'SAME'
        else window_counts(dims[2:], taps, strides, dilations, pads[0], pads[1])
    require:
      - id: channels
        that: dims[1] == filter.shape[1] * groups
        else: the input has {dims[1]} channels, but the filter expects {filter.shape[1] * groups}
    outputs:
      out: {shape: "formatted_shape([dims[0], filter.shape[0]] + counts, data_format)", dtype: T}
    compute:
      out: >-
        to_format(prim.conv(to_channels_first(image, data_format), filter, strides, spacing, pads[0], pads[1], groups),
                  data_format)
    flops: 2 * out.numel * prod(filter.shape[1:])

ops:
  conv2d:
    extends: convolving
    doc: Cross-correlates a batch of images with a filter of [out channels, channels / groups, height, width].
    attrs:
      dilations: {type: "list[int]", default: [1, 1]}
      groups: {type: int, default: 1}
      data_format: {type: str, default: NCHW, choices: [NCHW, NHWC, AnyLayout]}
    examples:
      - given: {input: "float32[n, 4, 8, 8]", filter: "float32[6, 2, 3, 3]", paddings: [1, 0, 0, 0], groups: 2}
        gives: ["float32[n, 6, 7, 6]"]
      - given: {input: "float32[1, h, 5, 3]", filter: "float32[8, 3, 3, 3]", strides: [2, 1], padding_algorithm: SAME, data_format: NHWC}
        gives: ["float32[1, (h + 1) // 2, 5, 8]"]
      - given: {input: "float32[3, 8, 8]", filter: "float32[6, 3, 3, 3]"}
        breaks: rank
      - given: {input: "float32[1, 3, 8, 8]", filter: "float32[6, 3, 3]"}
        breaks: filter-rank
      - given: {input: "float32[1, 4, 8, 8]", filter: "float32[5, 2, 3, 3]", groups: 2}
        breaks: groups
      - given: {input: "float32[1, 4, 8, 8]", filter: "float32[6, 3, 3, 3]"}
        breaks: channels
      - given: {input: "float32[1, 3, 2, 8]", filter: "float32[6, 3, 3, 3]"}
        breaks: window-fits

  depthwise_conv2d:
    extends: convolving
    doc: conv2d under the name that programs use when each channel is a group.
    attrs:
      groups: {type: int, default: 1}
      dilations: {type: "list[int]", default: [1, 1]}
      data_format: {type: str, default: NCHW, choices: [NCHW, NHWC, AnyLayout]}
    examples:
      - given: {input: "float32[n, 4, 8, 8]", filter: "float32[8, 1, 3, 3]", groups: 4}
        gives: ["float32[n, 8, 6, 6]"]

  conv3d:
    extends: depthwise_conv2d
    doc: Cross-correlates a batch of volumes with a filter of [out channels, channels / groups, depth, height, width].
    attrs: &volume
      strides: {type: "list[int]", default: [1, 1, 1]}
      paddings: {type: "list[int]", default: [0, 0, 0]}
      dilations: {type: "list[int]", default: [1, 1, 1]}
      data_format: {type: str, default: NCDHW, choices: [NCDHW, NDHWC, NCHW, NHWC]}
    let: {space: "3"}
    examples:
      - given: {input: "float32[n, 3, 4, 8, 8]", filter: "float32[6, 3, 1, 3, 3]"}
        gives: ["float32[n, 6, 4, 6, 6]"]

  conv2d_transpose:
    extends: filtering
    doc: >-
      The adjoint of conv2d, with a filter of [channels, out channels / groups, height, width]. Several sizes give
      the same one under a stride; output_size, or else output_padding, picks among them.
    inputs:
      x: {type: T, as: image}
      filter: T
    attrs:
      output_padding: {type: "list[int]", default: []}
      output_size: {type: "list[int]", default: []}
      padding_algorithm: {type: str, default: EXPLICIT, choices: [EXPLICIT, SAME, VALID]}
      groups: {type: int, default: 1}
      dilations: {type: "list[int]", default: [1, 1]}
      data_format: {type: str, default: NCHW, choices: [NCHW, NHWC, AnyLayout]}
    operands: [x, filter, output_size]
    let:
      least: >-
        [(size - 1) * stride + gap * (width - 1) + 1 - low - high
         for size, stride, gap, width, low, high in zip(dims[2:], strides, spacing, taps, pads[0], pads[1])]
      sizes: >-
        [output_size[at] if len(output_size) > 0 else size + sum(output_padding[at:at + 1]) for at, size in enumerate(least)]
      after: "[high + size - wanted for high, size, wanted in zip(pads[1], least, sizes)]"
    require:
      - id: channels
        that: dims[1] == filter.shape[0]
        else: the input has {dims[1]} channels, but the filter expects {filter.shape[0]}
      - id: output-lists
        that: len(output_size) in [0, space] and len(output_padding) in [0, space]
        else: "{output_size} and {output_padding} must be empty, or have an entry for each of the {space} space axes"
      - id: output-padding
        for: extra, stride, gap in zip(output_padding, strides, spacing)
        that: 0 <= extra < max(stride, gap)
        else: an output padding of {extra} must be below the stride {stride} or the dilation {gap}
      - id: output-size
        for: wanted, size, stride in zip(output_size, least, strides)
        that: size <= wanted < size + stride
        else: the output size must be from {size} to {size + stride - 1}, not {wanted}
      - id: empty-image
        that: all(size >= 1 for size in dims[2:] + sizes)
        else: an image of {dims[2:]} would give one of {sizes}
    outputs:
      out: {shape: "formatted_shape([dims[0], filter.shape[1] * groups] + sizes, data_format)", dtype: T}
    compute:
      out: >-
        to_format(transposed_filtered(to_channels_first(image, data_format), filter, [dims[0], filter.shape[1] * groups] + sizes,
                                      strides, spacing, pads[0], after, groups), data_format)
    flops: 2 * image.numel * prod(filter.shape[1:])
    examples:
      - given: {x: "float32[n, 4, h, 3]", filter: "float32[4, 3, 2, 2]", strides: [2, 2], output_padding: [0, 1]}
        gives: ["float32[n, 3, 2 * h, 7]"]
      - given: {x: "float32[1, 3, 2, 2]", filter: "float32[4, 3, 2, 2]"}
        breaks: channels
      - given: {x: "float32[1, 4, 2, 2]", filter: "float32[4, 3, 2, 2]", output_size: [3]}
        breaks: output-lists
      - given: {x: "float32[1, 4, 2, 2]", filter: "float32[4, 3, 2, 2]", output_padding: [1, 0]}
        breaks: output-padding
      - given: {x: "float32[1, 4, 2, 2]", filter: "float32[4, 3, 2, 2]", strides: [2, 2], output_size: [4, 6]}
        breaks: output-size
      - given: {x: "float32[1, 4, 1, 1]", filter: "float32[4, 3, 2, 2]", paddings: [1, 1]}
        breaks: empty-image

  depthwise_conv2d_transpose:
    extends: conv2d_transpose
    doc: conv2d_transpose under the name that programs use when each channel is a group.

  conv3d_transpose:
    extends: conv2d_transpose
    doc: The adjoint of conv3d, with a filter of [channels, out channels / groups, depth, height, width].
    attrs: *volume
    let: {space: "3"}
    examples:
      - given: {x: "float32[n, 4, 2, 3, 3]", filter: "float32[4, 3, 2, 2, 2]", strides: [2, 2, 2]}
        gives: ["float32[n, 3, 4, 6, 6]"]
