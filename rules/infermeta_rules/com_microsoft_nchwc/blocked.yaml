format: 1
dialect: com_microsoft_nchwc

# Images whose channels lie in memory in blocks. Their shapes still read [batch, channels, height, width], with the
# channels padded to whole blocks. A block has 8 or 16 channels, by the processor that the model was optimised on. The
# model does not say which, so these ops are checked and not run.
helpers:
  is_image(x):
    require:
      - id: image-rank
        that: x.rank == 4
        else: the input is {x.shape}, but must have 4 axes

  is_blocked(x):
    require:
      - use: is_image(x)
      - id: whole-blocks
        that: x.shape[1] % 8 == 0
        else: "{x.shape[1]} channels are no whole number of blocks"

templates:
  blocked_pool:
    extends: common.pool
    types: {T: float32}
    attrs:
      ceil_mode: {type: bool, default: false}
      dilations: {type: "list[int]", default: null}
    let: {ceil_mode: null, dilations: null}
    require:
      - use: is_blocked(X)

  blocked_global_pool:
    inputs: {X: float32}
    require:
      - use: is_blocked(X)
    outputs:
      Y: {shape: "[X.shape[0], X.shape[1], 1, 1]", dtype: float32}
    flops: X.numel

ops:
  ReorderInput:
    doc: Puts an image's channels in blocks, and pads them to a whole number of those.
    inputs: {X: float32}
    attrs:
      channels_last: {type: bool, default: false}
    let:
      dims: "[X.shape[at] for at in ([0, 3, 1, 2] if channels_last else range(4))]"
      least: ceil_div(dims[1], 8)
    require:
      - use: is_image(X)
      - id: channel-count
        that: dims[1] % 4 == 0
        else: the {dims[1]} channels are no multiple of 4
    sizes:
      eights: {min: least, max: least + least % 2}
    outputs:
      Y: {shape: "with_size(dims, 1, 8 * (least if least % 2 == 0 else eights))", dtype: float32}
    flops: "0"
    examples:
      - {given: {X: "float32[n, h, w, 28]", channels_last: true}, gives: ["float32[n, 32, h, w]"]}
      - {given: {X: "float32[n, 24, h, w]"}, gives: ["float32[n, -1, h, w]"]}
      - {given: {X: "float32[n, 16, h]"}, breaks: image-rank}
      - {given: {X: "float32[n, 3, h, w]"}, breaks: channel-count}

  ReorderOutput:
    doc: Undoes ReorderInput, and keeps so many channels.
    inputs: {X: float32}
    attrs:
      channels: int
      channels_last: {type: bool, default: false}
    let:
      dims: "[X.shape[0], channels, X.shape[2], X.shape[3]]"
    require:
      - use: is_blocked(X)
      - id: channel-count
        that: channels >= 1 and 0 <= X.shape[1] - channels < 16
        else: "{channels} channels are not padded to {X.shape[1]}"
    outputs:
      Y: {shape: with_channels_last(dims) if channels_last else dims, dtype: float32}
    flops: "0"
    examples:
      - {given: {X: "float32[n, 32, h, w]", channels: 30, channels_last: true}, gives: ["float32[n, h, w, 30]"]}
      - {given: {X: "float32[n, 32, h, w]", channels: 33}, breaks: channel-count}
      - {given: {X: "float32[n, 30, h, w]", channels: 30}, breaks: whole-blocks}

  Conv:
    extends: common.activated_filtering
    doc: Conv, plus Sum, and then an activation. An input of fewer channels than a block is not in blocks.
    inputs: {X: float32, W: float32, B: {type: float32, optional: true}, Sum: {type: float32, optional: true, as: Z}}
    require:
      - use: is_image(X)
      - id: whole-blocks
        that: filters >= 8 and filters % 8 == 0
        else: "{filters} filters are no whole number of blocks"
    examples:
      - {given: {X: "float32[n, 3, h, 8]", W: "float32[16, 3, 3, 3]", activation: Relu}, gives: ["float32[n, 16, h - 2, 6]"]}
      - {given: {X: "float32[n, 3, 8, 8]", W: "float32[4, 3, 3, 3]"}, breaks: whole-blocks}

  MaxPool:
    extends: blocked_pool
    doc: The greatest element of each window.
    attrs:
      storage_order: {type: int, default: 0}
    examples:
      - {given: {X: "float32[n, 16, 8, 6]", kernel_shape: [2, 2], strides: [2, 2]}, gives: ["float32[n, 16, 4, 3]"]}

  AveragePool:
    extends: blocked_pool
    doc: The mean of each window.
    attrs:
      count_include_pad: {type: bool, default: false}
    examples:
      - {given: {X: "float32[n, 16, 7, 6]", kernel_shape: [2, 2], strides: [2, 2], ceil_mode: true}, gives: ["float32[n, 16, 4, 3]"]}

  GlobalMaxPool:
    extends: blocked_global_pool
    doc: The greatest element of each channel.
    examples:
      - {given: {X: "float32[n, 16, h, w]"}, gives: ["float32[n, 16, 1, 1]"]}

  GlobalAveragePool:
    extends: blocked_global_pool
    doc: The mean of each channel.
    examples:
      - {given: {X: "float32[n, 16, h, w]"}, gives: ["float32[n, 16, 1, 1]"]}

  Upsample:
    doc: Enlarges the height and the width by whole factors.
    inputs: {X: float32}
    attrs:
      scales: "list[int]"
      mode: {type: str, default: nearest, choices: [nearest, linear]}
      coordinate_transformation_mode: {type: str, default: asymmetric, choices: [asymmetric, align_corners, half_pixel]}
    require:
      - use: is_blocked(X)
      - id: scales
        that: len(scales) == 4 and scales[:2] == [1, 1] and min(scales[2:]) >= 1
        else: the scales are {scales}, but must be 1 for the batch and the channels, and 1 or more for the other two axes
      - id: nearest-mode
        that: mode == 'linear' or coordinate_transformation_mode == 'asymmetric'
        else: the mode nearest goes only with asymmetric coordinates
    outputs:
      Y: {shape: "[X.shape[at] * scales[at] for at in range(4)]", dtype: float32}
    examples:
      - {given: {X: "float32[n, 16, h, w]", scales: [1, 1, 2, 3]}, gives: ["float32[n, 16, 2 * h, 3 * w]"]}
      - {given: {X: "float32[n, 16, h, w]", scales: [1, 2, 2, 2]}, breaks: scales}
      - {given: {X: "float32[n, 16, h, w]", scales: [1, 1, 2, 2], coordinate_transformation_mode: half_pixel}, breaks: nearest-mode}
