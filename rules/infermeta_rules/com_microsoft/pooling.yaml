format: 1
dialect: com_microsoft

ops:
  NhwcMaxPool:
    extends: common.pool
    doc: MaxPool of bytes, with the channels last.
    types: {T: bytes}
    inputs: {X: null, x: T}
    attrs:
      ceil_mode: {type: bool, default: false}
      dilations: {type: "list[int]", default: null}
    let: {X: channels_to_front(x), ceil_mode: null, dilations: null}
    outputs:
      Y: null
      y: {shape: "[x.shape[0]] + (agreed if keeps_size else counts) + [x.shape[-1]]", dtype: T}
    compute:
      y: channels_to_back(prim.reduce(pool_windows(X, lowest(T), counts, taps, steps, spacing, before), tap_axes, 'max'))
    flops: y.numel * prod(taps)
    examples:
      - {given: {x: "uint8[n, h, 8, 3]", kernel_shape: [3, 2], strides: [1, 2]}, gives: ["uint8[n, max(h - 2, 0), 4, 3]"]}

  MaxpoolWithMask:
    extends: common.pool
    doc: >-
      MaxPool in which each row of a window ends at the first 0 of the mask. As in onnxruntime, the first element of an
      image with several axes is never masked, and an image's mask starts at its own offset modulo the number of masks.
    types: {T: float32}
    inputs: {M: int32}
    attrs:
      storage_order: {type: int, default: 0}
    let:
      area: prod(extents)
      images: X.shape[0] * X.shape[1]
      places: prim.reshape(prim.iota(images) * area % max(M.shape[0] * M.shape[1], 1), [images, 1]) + prim.iota(area)
      zeros: prim.take(prim.reshape(M, [M.numel]), places, 0) == 0
      stops: prim.reshape(prim.cast(zeros if space == 1 else zeros & (prim.iota(area) > 0), int32), X.shape)
      ended: prim.scan(pool_windows(stops, 0, counts, taps, steps, spacing, before), tap_axes[-1], 'max') > 0
      least: "-3.4028234663852886e38"
    require:
      - id: mask-shape
        that: M.rank == X.rank and M.shape[2:] == extents and (is_empty(X.shape[:2]) or not is_empty(M.shape[:2]))
        else: the mask is {M.shape}, but must hold one image or more of the size of those in {X.shape}
    compute:
      Y: prim.reduce(prim.where(ended, least, pool_windows(X, least, counts, taps, steps, spacing, before)), tap_axes, 'max')
    examples:
      - {given: {X: "float32[n, 3, 4, 6]", M: "int32[1, 1, 4, 6]", kernel_shape: [2, 2], strides: [2, 2]}, gives: ["float32[n, 3, 2, 3]"]}
      - {given: {X: "float32[1, 3, 4, 6]", M: "int32[4, 6]", kernel_shape: [2, 2]}, breaks: mask-shape}

  QLinearAveragePool:
    extends: common.pool
    doc: AveragePool of a quantised tensor, quantised anew. The channels may be last.
    types: {T: bytes}
    inputs:
      X: {type: T, as: image}
      x_scale: float32
      x_zero_point: T
      y_scale: float32
      y_zero_point: {type: T, optional: true}
    attrs:
      ceil_mode: {type: bool, default: false}
      channels_last: {type: bool, default: false}
      count_include_pad: {type: bool, default: false}
    let:
      X: channels_to_front(image) if channels_last else image
      ceil_mode: null
      shape: "[X.shape[0], X.shape[1]] + counts"
      zero_padded: pool_windows(dequantized(X, x_scale, x_zero_point), 0, counts, taps, steps, spacing, before)
      # Unlike AveragePool, this counts what a last window has beyond the padding.
      divisor: >-
        prod(taps) if count_include_pad
        else prim.maximum(window_sizes(extents, counts, taps, steps, spacing, before, after, False, float32), 1)
      means: quantized(prim.reduce(zero_padded, tap_axes, 'sum') / divisor, y_scale, y_zero_point, T)
    require:
      - use: all_scalars([x_scale, x_zero_point, y_scale, y_zero_point])
    data: {x_scale: {above: "0"}, y_scale: {above: "0"}}
    outputs:
      Y: {shape: with_channels_last(shape) if channels_last else shape, dtype: T}
    compute:
      Y: channels_to_back(means) if channels_last else means
    examples:
      - given:
          {X: "uint8[n, 8, 6, 3]", x_scale: "float32[]", x_zero_point: "uint8[]", y_scale: "float32[]", kernel_shape: [2, 2],
           strides: [2, 2], channels_last: true}
        gives: ["uint8[n, 4, 3, 3]"]

  QLinearGlobalAveragePool:
    doc: The mean of each channel of a quantised tensor, quantised anew. The channels may be last.
    types: {T: bytes}
    inputs: {X: T, x_scale: float32, x_zero_point: T, y_scale: float32, y_zero_point: T}
    attrs:
      channels_last: {type: bool, default: false}
    let:
      space_axes: range(1, X.rank - 1) if channels_last else range(2, X.rank)
      total: prim.reduce(centred_operand(X, x_zero_point, -1), space_axes, 'sum', True)
    require:
      - id: rank
        that: X.rank >= 3
        else: the input is {X.shape}, but must have a batch axis, a channel axis and a space axis
      - id: empty-space
        for: at in space_axes
        that: X.shape[at] >= 1
        else: an image of {X.shape} has no element to take the mean of
      - use: per_tensor([x_scale, x_zero_point, y_scale, y_zero_point])
    data: {x_scale: {above: "0"}, y_scale: {above: "0"}}
    outputs:
      Y: {shape: "reduced_shape(X.shape, space_axes, True)", dtype: T}
    compute:
      Y: >-
        saturated(prim.round(prim.cast(total, float32) * (x_scale / (y_scale * folded_count(X, space_axes))))
                  + prim.cast(y_zero_point, float32), T)
    flops: X.numel
    examples:
      - given: {X: "uint8[n, 8, h, w]", x_scale: "float32[]", x_zero_point: "uint8[]", y_scale: "float32[]", y_zero_point: "uint8[]"}
        gives: ["uint8[n, 8, 1, 1]"]
      - given: {X: "uint8[n, 8]", x_scale: "float32[]", x_zero_point: "uint8[]", y_scale: "float32[]", y_zero_point: "uint8[]"}
        breaks: rank
      - given: {X: "uint8[1, 8, 0]", x_scale: "float32[]", x_zero_point: "uint8[]", y_scale: "float32[]", y_zero_point: "uint8[]"}
        breaks: empty-space
