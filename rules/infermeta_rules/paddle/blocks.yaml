format: 1
dialect: paddle

# Ops that move the elements of images between their channels and their space.
helpers:
  block_counts(sizes, taps, strides, paddings, dilations):
    doc: How many blocks each of two space axes has. The paddings are top, left, bottom and right.
    require:
      - use: window_settings(2, [taps, strides, dilations], [paddings[:2], paddings[2:]])
    return: window_counts(sizes, taps, strides, dilations, paddings[:2], paddings[2:])

templates:
  # An heir cuts the image into the axes `apart`, puts them in the order `perm`, and merges them to the `target`.
  shuffling:
    extends: rearranging
    let:
      dims: image_shape(x, 2, data_format)
    require:
      - use: dims
    outputs:
      out: {shape: "formatted_shape(target, data_format)", dtype: T}
    compute:
      out: >-
        to_format(prim.reshape(prim.transpose(prim.reshape(to_channels_first(x, data_format), apart), perm), target), data_format)

ops:
  pixel_shuffle:
    extends: shuffling
    doc: Lays out each group of factor * factor channels as a square of pixels.
    attrs:
      upscale_factor: {type: int, default: 1, as: factor}
      data_format: &format {type: str, default: NCHW, choices: [NCHW, NHWC]}
    let:
      target: "[dims[0], dims[1] // (factor * factor), dims[2] * factor, dims[3] * factor]"
      apart: target[:2] + [factor, factor] + dims[2:]
      perm: "[0, 1, 4, 2, 5, 3]"
    require:
      - id: factor
        that: factor >= 1 and dims[1] % (factor * factor) == 0
        else: "{dims[1]} channels do not make squares of {factor} by {factor}"
    examples:
      - given: {x: "float32[n, 12, h, 5]", upscale_factor: 2}
        gives: ["float32[n, 3, 2 * h, 10]"]
      - given: {x: "float32[1, 6, 2, 2]", upscale_factor: 2}
        breaks: factor

  pixel_unshuffle:
    extends: shuffling
    doc: Undoes pixel_shuffle.
    attrs:
      downscale_factor: {type: int, default: 1, as: factor}
      data_format: *format
    let:
      target: "[dims[0], dims[1] * factor * factor, dims[2] // factor, dims[3] // factor]"
      apart: dims[:2] + [target[2], factor, target[3], factor]
      perm: "[0, 1, 3, 5, 2, 4]"
    require:
      - id: factor
        that: factor >= 1 and dims[2] % factor == 0 and dims[3] % factor == 0
        else: an image of {dims[2:]} cannot be cut into squares of {factor} by {factor}
    examples:
      - given: {x: "float32[n, 4, 6, 3]", downscale_factor: 2, data_format: NHWC}
        gives: ["float32[n, 2, 3, 12]"]
      - given: {x: "float32[1, 1, 3, 2]", downscale_factor: 2}
        breaks: factor

  channel_shuffle:
    extends: shuffling
    doc: Deals the channels to groups, and takes one from each group in turn.
    attrs:
      groups: int
      data_format: *format
    let:
      target: dims
      apart: "[dims[0], groups, dims[1] // groups] + dims[2:]"
      perm: "[0, 2, 1, 3, 4]"
    require:
      - id: groups
        that: groups >= 1 and dims[1] % groups == 0
        else: "{dims[1]} channels cannot be dealt to {groups} groups"
    examples:
      - given: {x: "float32[n, 6, h, w]", groups: 3}
        gives: ["float32[n, 6, h, w]"]
      - given: {x: "float32[1, 5, 2, 2]", groups: 2}
        breaks: groups

  unfold:
    doc: Each sliding block of an image as a column, in a result of [batch, channels * taps, blocks].
    types: {T: inexact}
    inputs: {x: T}
    attrs: {kernel_sizes: "list[int]", strides: "list[int]", paddings: "list[int]", dilations: "list[int]"}
    let:
      dims: image_shape(x, 2, 'NCHW')
      counts: block_counts(dims[2:], kernel_sizes, strides, paddings, dilations)
      windows: prim.windows(x, 0, strides, dilations, paddings[:2], paddings[2:], kernel_sizes)
    require:
      - use: counts
    outputs:
      out: {shape: "[dims[0], dims[1] * prod(kernel_sizes), prod(counts)]", dtype: T}
    compute:
      out: prim.reshape(prim.transpose(windows, [0, 1, 4, 5, 2, 3]), out.shape)
    flops: "0"
    examples:
      - given: {x: "float32[n, 3, 4, 4]", kernel_sizes: [2, 2], strides: [1, 2], paddings: [1, 0, 0, 0], dilations: [1, 1]}
        gives: ["float32[n, 12, 8]"]

  fold:
    doc: The adjoint of unfold. Adds each column to its block of an image of output_sizes.
    types: {T: inexact}
    inputs: {x: T}
    attrs:
      {output_sizes: "list[int]", kernel_sizes: "list[int]", strides: "list[int]", paddings: "list[int]", dilations: "list[int]"}
    let:
      blocks: prod(block_counts(output_sizes, kernel_sizes, strides, paddings, dilations))
    require:
      - use: window_settings(2, [output_sizes, kernel_sizes], [])
      - id: columns
        that: x.rank == 3 and x.shape[1] % prod(kernel_sizes) == 0 and x.shape[2] == blocks
        else: "{x.shape} is not [batch, channels * {prod(kernel_sizes)}, {blocks}]"
    outputs:
      out: {shape: "[x.shape[0], x.shape[1] // prod(kernel_sizes)] + output_sizes", dtype: T}
    compute:
      out: pullback(paddle.unfold(prim.full(out.shape, 0, T), kernel_sizes, strides, paddings, dilations), [x])[0]
    grad:
      x: paddle.unfold(out_grad, kernel_sizes, strides, paddings, dilations)
    examples:
      - given: {x: "float32[n, 12, 4]", output_sizes: [4, 4], kernel_sizes: [2, 2], strides: [2, 2], paddings: [0, 0, 0, 0], dilations: [1, 1]}
        gives: ["float32[n, 3, 4, 4]"]
      - given: {x: "float32[n, 12, 5]", output_sizes: [4, 4], kernel_sizes: [2, 2], strides: [2, 2], paddings: [0, 0, 0, 0], dilations: [1, 1]}
        breaks: columns
