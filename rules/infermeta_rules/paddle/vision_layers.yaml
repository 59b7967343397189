format: 1
dialect: paddle

helpers:
  fractional_windows(size, count, width, fraction):
    doc: >-
      The positions in each window of one axis, as [windows, taps], and whether each window has any. With a width of 0
      the windows tile the axis; a short one repeats its last position. Paddle works these out in float32.
    let:
      step: prim.full([], size - width, float32) / (count if width == 0 else max(count - 1, 1))
      base: size // count
      # Tiles stay within one of the least width, and end with the axis.
      shift: fraction * prim.minimum((base + 2) / step - 1, (size + 1 - base) / step - (count - 1)) if width == 0 else fraction
      edges: prim.cast((prim.iota(count + 1, float32) + shift) * step, int64) - prim.cast(shift * step, int64)
      starts: prim.reshape(prim.narrow(edges, 0, 0, count), [count, 1])
      ends: prim.minimum(prim.reshape(prim.narrow(edges, 0, 1, count), [count, 1]) if width == 0 else starts + width, size)
    return: "[prim.maximum(prim.minimum(starts + prim.iota(base + 2 if width == 0 else width), ends - 1), 0), starts < ends]"

  flat_images(x):
    return: prim.reshape(x, x.shape[:2] + [prod(x.shape[2:])])

  sent_to_places(gradient, places, shape):
    doc: Images of the shape, with each element of the gradient added at its row-major place. A place of -1 is none.
    let:
      area: prod(shape[2:])
      sums: prim.scatter(prim.full(shape[:2] + [area + 1], 0, gradient.dtype), flat_images(places), flat_images(gradient), 2, 'sum')
    return: prim.reshape(prim.narrow(sums, 2, 0, area), shape)

templates:
  # An heir gives the number of `space` axes.
  unpooling:
    types: {T: [floats, int64]}
    inputs: {x: T, indices: indices}
    let:
      dims: image_shape(x, space, 'NCHW')
      area: prod(valid_shape(output_size))
      blank: prim.full(dims[:2] + [area], 0, T)
    require:
      - use: shaped_as('the indices', indices, dims)
      - id: axis-count
        that: len(ksize) == len(output_size) == space
        else: "{ksize} and {output_size} must have one entry for each of the {space} space axes"
      - use: indexable(tensor([area], T), 0, indices)
    data:
      indices: {indexes: area, min: "0"}
    outputs:
      out: {shape: "dims[:2] + output_size", dtype: T}
    compute:
      out: prim.reshape(prim.scatter(blank, flat_images(counted_from_front(indices, area)), flat_images(x), 2), out.shape)
    flops: "0"

  # Each run may draw other windows, so the gradient is that of the run which gave the mask.
  by_mask:
    compute:
      x_grad: sent_to_places(out_grad, mask, x.shape)

ops:
  deformable_conv:
    doc: conv2d in which each tap of each window is moved by an offset, read by linear interpolation, and scaled by a mask.
    types: {T: [float32, float64]}
    inputs:
      x: T
      offset: T
      filter: T
      mask: {type: T, optional: true}
    attrs: {strides: "list[int]", paddings: "list[int]", dilations: "list[int]", deformable_groups: int, groups: int, im2col_step: int}
    let:
      dims: image_shape(x, 2, 'NCHW')
      taps: filter.shape[2:]
      slack: >-
        [size + 2 * padding - gap * (width - 1) - 1 for size, padding, gap, width in zip(dims[2:], paddings, dilations, taps)]
      counts: "[max(room, 0) // stride + 1 for room, stride in zip(slack, strides)]"
    require:
      - use: dims
      - use: grouped_channels(x, filter, groups)
      - id: channels
        that: dims[1] == filter.shape[1] * groups
        else: the input has {dims[1]} channels, but the filter expects {filter.shape[1] * groups}
      - use: window_settings(2, [taps, strides, dilations], [])
      - id: padding-count
        that: len(paddings) == 2
        else: "{paddings} must hold one count for each space axis"
      - id: window-fits
        for: room, stride in zip(slack, strides)
        that: room > -stride
        else: a window overhangs the padded image by {-room}, which must be less than the stride {stride}
      - id: offset-groups
        that: deformable_groups >= 1 and dims[1] % deformable_groups == 0 and filter.shape[0] % deformable_groups == 0
        else: "{dims[1]} channels and {filter.shape[0]} filters cannot be dealt to {deformable_groups} groups of offsets"
      - id: im2col-step
        that: im2col_step >= 1 and (dims[0] <= im2col_step or dims[0] % im2col_step == 0)
        else: a batch of {dims[0]} cannot be cut into steps of {im2col_step}
      - use: shaped_as('the offset', offset, [dims[0], 2 * deformable_groups * prod(taps)] + counts)
      - use: shaped_as('the mask', mask, [dims[0], deformable_groups * prod(taps)] + counts)
    outputs:
      out: {shape: "[dims[0], filter.shape[0]] + counts", dtype: T}
    compute:
      out: >-
        prim.full(out.shape, 0, T) if is_empty(dims[2:])
        else deformably_filtered(x, filter, offset, mask, counts, strides, dilations, paddings, deformable_groups, groups)
    flops: 2 * out.numel * prod(filter.shape[1:])
    examples:
      - given: &deforming
          {x: "float32[n, 2, 3, 2]", offset: "float32[n, 4, 2, 2]", filter: "float32[3, 2, 2, 1]", strides: [1, 1], paddings: [0, 0],
           dilations: [1, 1], deformable_groups: 1, groups: 1, im2col_step: 1}
        gives: ["float32[n, 3, 2, 2]"]
      - {given: {<<: *deforming, filter: "float32[3, 1, 2, 1]"}, breaks: channels}
      - {given: {<<: *deforming, dilations: [3, 1]}, breaks: window-fits}
      - {given: {<<: *deforming, deformable_groups: 2}, breaks: offset-groups}
      - {given: {<<: *deforming, im2col_step: 0}, breaks: im2col-step}

  lp_pool2d:
    extends: pool2d
    doc: >-
      The sum of the elements' powers in each window, to the power of 1 / norm_type. No absolute value is taken. With an
      infinite norm_type, or a pooling_type of max or avg, it is pool2d.
    attrs:
      strides: {type: "list[int]", default: [1, 1]}
      paddings: {type: "list[int]", default: [0, 0]}
      pooling_type: {type: str, default: "", choices: ["", lp, max, avg]}
      norm_type: {type: float, default: 0}
    operands: [x]
    let:
      method: "'max' if norm_type == inf else pooling_type"
      powers: widened(image) ** norm_type
      sums: >-
        prim.reduce(pool_windows(powers, 0, counts, kernel_size, strides, ones, pads[0]), [4, 5], 'sum') if sliding
        else adaptive_pool(powers, counts, 'sum')
      # The root is kept away from 0, where its slope would spoil the gradient.
      roots: >-
        sums if norm_type == 1
        else prim.where(sums == 0, 0 if norm_type > 0 else inf, prim.where(sums == 0, 1, sums) ** (1 / norm_type))
    drop: [empty-image]
    require:
      - id: norm-type
        that: norm_type != 0 or method in ['max', 'avg']
        else: norm_type cannot be 0
    data:
      x: {above: "0"}
      norm_type: {min: "-2", max: "8"}
    compute:
      out: >-
        prim.full(out.shape, 0, T) if is_empty(sizes)
        else paddle.pool2d(x, kernel_size, strides, paddings, ceil_mode, exclusive, data_format, method, global_pooling, adaptive,
                           padding_algorithm) if method in ['max', 'avg']
        else to_format(prim.cast(roots, T), data_format)
    examples:
      - given: {x: "float32[n, 3, 4, 5]", kernel_size: [2, 2], strides: [2, 1], pooling_type: lp, norm_type: 2.0}
        gives: ["float32[n, 3, 2, 4]"]
      - {given: {x: "float32[1, 3, 4, 5]", kernel_size: [2, 2], pooling_type: lp}, breaks: norm-type}

  fractional_max_pool2d:
    doc: >-
      A max pool whose windows are a fractional step apart, and the row-major position in its image of each element that
      it took. random_u shifts the windows; for 0, each run draws it. Along an axis whose kernel_size is 0, they do not
      overlap.
    types: {T: floats}
    inputs: {x: T}
    attrs:
      output_size: list[int]
      kernel_size: {type: "list[int]", default: [0, 0]}
      random_u: {type: float, default: 0}
      return_mask: {type: bool, default: true}
    let:
      space: "2"
      dims: image_shape(x, space, 'NCHW')
      shape: dims[:2] + output_size
      fraction: prim.cast(random_fractions(entropy(), [], 24), float32) if random_u == 0 else prim.full([], random_u, float32)
      axes: "[fractional_windows(size, count, width, fraction) for size, count, width in zip(dims[2:], output_size, kernel_size)]"
      # Below, [*windows, *taps].
      spread: >-
        [[prim.reshape(part, for_each_axis(2 * space, [at, space + at], part.shape, 1)) for part in axis] for at, axis in enumerate(axes)]
      sources: sum(axis[0] * prod(dims[at + 3:]) for at, axis in enumerate(spread))
      table: prim.reshape(sources, [1, 1, prod(output_size), prod(sources.shape[space:])])
      pixels: prim.reshape(x, dims[:2] + [1, prod(dims[2:])])
      places: prim.gather(table, prim.arg_reduce(prim.gather(pixels, table, 3), 3, 'max'), 3)
      is_filled: prim.reshape(prod(axis[1] for axis in spread), output_size)
    require:
      - use: dims
      - use: window_settings(space, [output_size], [kernel_size])
      - id: window-fits
        for: size, count, width in zip(dims[2:], output_size, kernel_size)
        that: size >= count - 1 + width or is_empty(dims)
        else: "{count} windows of {width} do not fit in a size of {size}"
      - id: random-u
        that: 0 <= random_u < 1
        else: random_u is {random_u}, but must be from 0 to below 1
    data:
      random_u: {above: "0"}
    outputs:
      out: {shape: shape, dtype: T}
      mask: {shape: shape, dtype: int32}
    compute:
      out: >-
        prim.full(shape, nan, T) if is_empty(dims)
        else prim.where(is_filled, prim.reshape(prim.gather(pixels, places, 3), shape), lowest(float32))
      mask: prim.full(shape, 0, int32) if is_empty(dims) else prim.cast(prim.where(is_filled, prim.reshape(places, shape), -1), int32)
    grad:
      x: sent_to_places(out_grad, mask, dims)
    flops: x.numel if min(kernel_size) == 0 else out.numel * prod(kernel_size)
    examples:
      - given: {x: "float32[n, 3, 5, 4]", output_size: [3, 2], random_u: 0.3}
        gives: ["float32[n, 3, 3, 2]", "int32[n, 3, 3, 2]"]
      - {given: {x: "float32[1, 1, 5, 4]", output_size: [3, 4], kernel_size: [2, 2]}, breaks: window-fits}
      - {given: {x: "float32[1, 1, 5, 4]", output_size: [3, 2], random_u: 1.5}, breaks: random-u}

  fractional_max_pool3d:
    extends: fractional_max_pool2d
    doc: fractional_max_pool2d over three space axes.
    attrs:
      kernel_size: {type: "list[int]", default: [0, 0, 0]}
    let: {space: "3"}
    examples:
      - given: {x: "float32[n, 1, 3, 3, 4]", output_size: [2, 1, 2], random_u: 0.3}
        gives: ["float32[n, 1, 2, 1, 2]", "int32[n, 1, 2, 1, 2]"]

  unpool:
    extends: unpooling
    doc: >-
      Images of zeros, with each element of x at the row-major place that its index gives. The channels come first,
      whatever data_format says.
    attrs: {ksize: "list[int]", strides: "list[int]", padding: "list[int]", output_size: "list[int]", data_format: str}
    operands: [x, indices, output_size]
    let: {space: "2"}
    examples:
      - given: &unpooling
          {x: "float32[n, 3, 2, 1]", indices: "int32[n, 3, 2, 1]", ksize: [2, 2], strides: [2, 2], padding: [0, 0], output_size: [4, 3],
           data_format: NCHW}
        gives: ["float32[n, 3, 4, 3]"]
      - {given: {<<: *unpooling, output_size: [4]}, breaks: axis-count}

  unpool3d:
    extends: unpooling
    doc: unpool over three space axes.
    attrs:
      ksize: list[int]
      strides: {type: "list[int]", default: [1, 1, 1]}
      paddings: {type: "list[int]", default: [0, 0, 0]}
      output_size: {type: "list[int]", default: [0, 0, 0]}
      data_format: {type: str, default: NCDHW}
    let: {space: "3"}
    examples:
      - given: {x: "float32[n, 3, 1, 2, 1]", indices: "int32[n, 3, 1, 2, 1]", ksize: [2, 2, 2], output_size: [2, 4, 2]}
        gives: ["float32[n, 3, 2, 4, 2]"]

  temporal_shift:
    doc: >-
      For clips of seg_num frames each, a part of the channels comes from the frame before, and as many again from the
      frame after. Zeros come in at the ends.
    types: {T: floats}
    inputs: {x: T}
    attrs:
      seg_num: int
      shift_ratio: {type: float, default: 0.25}
      data_format: {type: str, default: NCHW, choices: [NCHW, NHWC]}
    let:
      dims: image_shape(x, 2, data_format)
      clips: prim.reshape(x, [dims[0] // seg_num, seg_num] + x.shape[1:])
      channel: prim.iota_along(clips.shape, 4 if is_channels_last(data_format) else 2)
      part: prim.full([], dims[1], float32) * shift_ratio
    require:
      - id: segments
        that: seg_num >= 1 and dims[0] % seg_num == 0
        else: "{dims[0]} frames cannot be cut into clips of {seg_num}"
      - id: shift-ratio
        that: 0 < shift_ratio < 0.5
        else: shift_ratio is {shift_ratio}, but must be above 0 and below 0.5
    outputs:
      out: {shape: x.shape, dtype: T}
    compute:
      out: >-
        prim.reshape(prim.where(channel < prim.cast(part, int64), shifted_along(clips, 1, 1, 0),
                                prim.where(channel < prim.cast(2 * part, int64), shifted_along(clips, 1, -1, 0), clips)), x.shape)
    flops: "0"
    examples:
      - {given: {x: "float32[n, 4, h, w]", seg_num: 2}, gives: ["float32[n, 4, h, w]"]}
      - {given: {x: "float32[3, 4, 1, 1]", seg_num: 2}, breaks: segments}
      - {given: {x: "float32[2, 4, 1, 1]", seg_num: 2, shift_ratio: 0.5}, breaks: shift-ratio}

backward:
  fractional_max_pool2d_grad: {takes: [x, mask, out_grad], gives: [x_grad], extends: by_mask}
  fractional_max_pool3d_grad: {takes: [x, mask, out_grad], gives: [x_grad], extends: by_mask}

  temporal_shift_grad:
    takes: [out_grad]
    gives: [x_grad]
    let: {x: out_grad}
